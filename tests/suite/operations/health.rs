//! Readiness, metrics, logs, shutdown, database outages, and withheld records.

use cordon_tests::*;

use super::{expect_failure, expect_success, find_free_address, start_single_server};

deployment_tests!(
    a_withheld_memory_is_listed_and_retried,
    a_retry_ends_grants_whatever_the_clock,
    a_stopping_server_completes_in_flight_requests
);

fn http_get(url: &str) -> Option<(u16, String)> {
    let response = reqwest::blocking::Client::builder().no_proxy().build().unwrap().get(url).send().ok()?;
    Some((response.status().as_u16(), response.text().ok()?))
}

fn get_readiness(deployment: &Deployment) -> (u16, String) {
    http_get(&format!("{}/readyz", deployment.url())).unwrap()
}

#[test]
fn metrics_and_logs_report_activity_without_names_or_text() {
    let mut deployment = Deployment::new(DeploymentKind::ScaledOut);
    let (server_metrics_address, worker_metrics_address, tenant) =
        (find_free_address(), find_free_address(), deployment.create_tenant());
    let alice = tenant.create_person("alice");
    deployment.set_env("CORDON_LOG", "debug");
    deployment.set_env("CORDON_LOG_FORMAT", "json");
    start_single_server(&mut deployment, &["--no-stages", "--metrics-listen", &server_metrics_address]);
    let wait_for_metric = |address: &str, line: &str| {
        wait_until(line, || {
            http_get(&format!("http://{address}/metrics"))
                .is_some_and(|(_, text)| text.lines().any(|actual_line| actual_line == line))
        });
    };
    let memory_id = alice.create_memory_async(json!({"content": PLAIN_NOTE}));
    alice.get("/channels/walnut").expect_error(404, "not_found");
    wait_for_metric(&server_metrics_address, "cordon_backlog_memories 1");
    wait_for_metric(&server_metrics_address, r#"cordon_refusals_total{code="not_found"} 1"#);
    wait_for_metric(&server_metrics_address, r#"cordon_calls_total{route="/v1/memories",status="202"} 1"#);
    wait_for_metric(&server_metrics_address, "cordon_dead_letters 0");
    assert_eq!(http_get(&format!("{}/metrics", deployment.url())).unwrap().0, 404, "the public address serves metrics");

    let _worker =
        deployment.spawn(deployment.build_command(&["worker", "--metrics-listen", &worker_metrics_address]), "worker");
    alice.wait_until_classified(memory_id);
    wait_for_metric(&worker_metrics_address, r#"cordon_stage_memories_total{stage="classify"} 1"#);
    wait_for_metric(&server_metrics_address, "cordon_backlog_memories 0");
    assert_eq!(http_get(&format!("http://{worker_metrics_address}/readyz")).unwrap(), (200, "ok".to_owned()));

    let (metrics, log) =
        (http_get(&format!("http://{server_metrics_address}/metrics")).unwrap().1, deployment.nodes[0].read_log());
    assert!(!["walnut", "alice", &tenant.name].iter().any(|word| metrics.contains(word) || log.contains(word)));
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).expect(line)).collect();
    assert!(lines.iter().any(|line| line["route"] == "/v1/memories" && line["status"] == 202));
}

#[test]
fn a_database_outage_returns_503_and_the_server_recovers() {
    let mut deployment = Deployment::new(DeploymentKind::ScaledOut);
    let alice = deployment.create_tenant().create_person("alice");
    let proxy = TcpProxy::start(deployment.database_url().unwrap());
    deployment.set_env("CORDON_DATABASE_URL", &proxy.url);
    deployment.set_env("CORDON_DATABASE_TIMEOUT", "5");
    start_single_server(&mut deployment, &[]);
    let mut memory_ids = Vec::new();
    for proxy_state in [ProxyState::Stalled, ProxyState::Down] {
        memory_ids.extend(run_concurrently(12, |_| alice.create_memory(PLAIN_NOTE)));
        proxy.set_state(proxy_state);
        for response in run_concurrently(24, |_| alice.search("walnut", json!({}))) {
            response.expect_error(503, "unavailable");
        }
        assert_eq!(get_readiness(&deployment).0, 503);
        proxy.set_state(ProxyState::Forwarding);
        wait_until("the server is ready", || get_readiness(&deployment).0 == 200);
        assert_eq!(sorted(alice.search_keyword_ids("walnut")), sorted(memory_ids.clone()));
    }

    // A database restart closes the pool's idle connections in the same way. Later requests must still succeed.
    let server_connections = "pg_stat_activity WHERE datname = current_database() AND application_name = 'cordon'";
    deployment
        .connect_database()
        .query_rows(&format!("SELECT pg_terminate_backend(pid, 5000) FROM {server_connections}"));
    std::thread::sleep(std::time::Duration::from_millis(100));
    assert!(
        run_concurrently(12, |_| alice.search_keyword_ids("walnut").len())
            .iter()
            .all(|result_count| *result_count == memory_ids.len())
    );
}

#[test]
fn readiness_reports_a_broker_outage_and_a_failing_audit_write() {
    let mut deployment = Deployment::new(DeploymentKind::ScaledOut);
    let (alice, proxy) = (deployment.create_tenant().create_person("alice"), TcpProxy::start(&Broker::get_url()));
    deployment.set_env("CORDON_AMQP_URL", &proxy.url);
    start_single_server(&mut deployment, &[]);
    proxy.set_state(ProxyState::Down);
    wait_until(
        "/readyz reports the broker outage",
        || matches!(get_readiness(&deployment), (200, text) if text.contains("broker")),
    );
    proxy.set_state(ProxyState::Forwarding);
    wait_until("/readyz reports ok", || get_readiness(&deployment).1 == "ok");

    deployment.connect_database().execute("ALTER TABLE audit_inbox ADD CONSTRAINT full_disk CHECK (FALSE) NOT VALID");
    alice.search("walnut", json!({})).expect_error(503, "unavailable");
    assert_eq!(get_readiness(&deployment).0, 503);
    deployment.connect_database().execute("ALTER TABLE audit_inbox DROP CONSTRAINT full_disk");
    alice.search_ids("walnut");
    assert_eq!(get_readiness(&deployment).0, 200);
}

fn a_stopping_server_completes_in_flight_requests(kind: DeploymentKind) {
    let mut deployment = Deployment::new(kind);
    start_single_server(&mut deployment, &["--no-stages"]);
    let alice = deployment.create_tenant().create_person("alice");
    let written = std::thread::scope(|scope| {
        let write_thread = scope.spawn(|| alice.post("/memories", json!({"content": PLAIN_NOTE})));
        wait_until("the write is in the outbox", || deployment.connect_database().count_rows("outbox") == 1);
        deployment.nodes[0].send_signal("TERM");
        write_thread.join().unwrap().expect_status(202)
    });
    assert!(deployment.nodes[0].wait_for_exit().success() && !deployment.nodes[0].read_log().contains("running tasks"));
    start_single_server(&mut deployment, &[]);
    assert_eq!(alice.wait_until_classified(parse_id(&written))["status"], "ready");
}

fn a_withheld_memory_is_listed_and_retried(kind: DeploymentKind) {
    let mut deployment = Deployment::new(kind);
    start_single_server(&mut deployment, &["--no-stages"]);
    let tenant = deployment.create_tenant();
    let alice = tenant.create_person("alice");
    let memory_id = alice.create_memory_async(json!({"content": CONTACT_NOTE}));
    let mut database = deployment.connect_database();
    let valid_ciphertext = database.query_rows("SELECT sealed_original FROM originals").remove(0).remove(0);
    let mut store_original = |bytes: &[u8]| {
        database.execute(&format!("UPDATE originals SET sealed_original = {}", database.format_blob_literal(bytes)))
    };
    store_original(&valid_ciphertext[1..]);
    start_single_server(&mut deployment, &[]);
    assert_eq!(alice.wait_until_classified(memory_id)["status"], "withheld");
    assert!(
        expect_success(tenant.build_command(&["operator", "withheld"]))
            .starts_with(&format!("{}\t{memory_id}\talice\t", tenant.name))
    );

    store_original(&valid_ciphertext);
    assert!(expect_failure(tenant.build_command(&["operator", "retry", "nobody"])).contains("no tenant"));
    expect_success(tenant.build_command(&["operator", "retry", &tenant.name]));
    assert_eq!(alice.wait_until_classified(memory_id)["status"], "ready");
    assert_eq!(alice.search_ids("courier"), [memory_id]);
    assert_eq!(expect_success(tenant.build_command(&["operator", "withheld"])), "");
    assert!(
        expect_failure(tenant.build_command(&["operator", "retry", &tenant.name, &memory_id.to_string()]))
            .contains("no withheld memory")
    );
}

fn a_retry_ends_grants_whatever_the_clock(kind: DeploymentKind) {
    let deployment = Deployment::start(kind);
    let tenant = deployment.create_tenant();
    let (alice, bob) = (tenant.create_person("alice"), tenant.create_person("bob"));
    let memory_id = alice.create_workspace_memory(CONTACT_NOTE);
    let request = bob.request_access(memory_id);
    alice.approve_request(&request).expect_status(200);
    // As if the memory were withheld by a later reprojection, and the operator's clock were one day behind.
    deployment.connect_database().execute(
        "UPDATE requests SET created_at = created_at + 86400000, expires_at = expires_at + 86400000;
        UPDATE memories SET status = 'withheld'; DELETE FROM projections",
    );
    expect_success(tenant.build_command(&["operator", "retry", &tenant.name]));
    assert_eq!(alice.wait_until_classified(memory_id)["status"], "ready");
    bob.read_protected(&request).expect_error(410, "expired");
    assert_eq!(alice.get_audit_events("action=access.expire").len(), 1);
}
