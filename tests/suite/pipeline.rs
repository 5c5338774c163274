//! An acknowledged write survives crashes, outages and unexpected messages, and one failing record blocks no other.

use std::collections::BTreeSet;

use cordon_bus::ClassifyJob;
use cordon_tests::*;

deployment_tests!(
    a_kill_at_any_stage_boundary_loses_nothing,
    a_kill_during_concurrent_writes_loses_nothing,
    a_pending_memory_has_a_status_and_no_text,
    a_record_that_keeps_failing_is_withheld_and_blocks_nothing,
);

pub fn restart_without_stages(deployment: &mut Deployment) {
    deployment.restart_with(vec![deployment.build_command(&["serve", "--no-stages"])]);
}

/// Expires every outbox lease, to avoid waiting for it. `lost_and_dead_lettered_messages_are_redelivered` covers the
/// real timeout.
fn expire_leases(deployment: &Deployment) {
    deployment.connect_database().execute("UPDATE outbox SET due_at = 0");
}

/// The write is a correction, so that each boundary also tests that exactly one version stays live.
fn a_kill_at_any_stage_boundary_loses_nothing(kind: DeploymentKind) {
    let mut deployment = Deployment::start(kind);
    let alice = deployment.create_tenant().create_person("alice");
    let mut live_id = alice.create_memory(CONTACT_NOTE);
    let boundaries = ["intake-committed", "classified", "projection-committed", "indexed"];
    for (earlier_version_count, boundary) in (1..).zip(boundaries) {
        let mut crashing_server = deployment.build_command(&["serve"]);
        crashing_server.env("CORDON_CRASH_AT", boundary);
        deployment.restart_with(vec![crashing_server]);
        let body = json!({"content": CONTACT_NOTE, "replaces": live_id, "idempotency_key": boundary});
        alice.build_request("POST", "/v1/memories").json(&body).send().ok();
        assert!(!deployment.nodes[0].wait_for_exit().success(), "{boundary}");

        expire_leases(&deployment);
        deployment.restart();
        assert_eq!((alice.search_ids("courier").len(), alice.list_memory_ids().is_empty()), (1, false), "{boundary}");
        let retried = alice.post("/memories", body);
        assert!(matches!(retried.status, 200 | 202), "{boundary}: {retried}");
        live_id = parse_id(&retried.json());
        assert_eq!(alice.wait_until_classified(live_id)["status"], "ready", "{boundary}");
        assert_eq!(
            (alice.search_ids("courier"), alice.search_ids("courier"), alice.list_memory_ids()),
            (vec![live_id], vec![live_id], vec![live_id])
        );
        assert_eq!(deployment.connect_database().count_rows("memories"), earlier_version_count + 1, "{boundary}");
    }
}

fn a_kill_during_concurrent_writes_loses_nothing(kind: DeploymentKind) {
    let mut deployment = Deployment::start(kind);
    let alice = deployment.create_tenant().create_person_with_roles("alice", &["admin"]);
    let written_ids =
        run_concurrently(4, |_| [(); 15].map(|()| alice.create_memory_async(json!({"content": CONTACT_NOTE}))))
            .concat();
    deployment.restart();
    wait_until("every write is found", || sorted(alice.search_keyword_ids("courier")) == sorted(written_ids.clone()));
    assert_eq!(alice.get("/backlog").expect_status(200)["withheld"], 0);
    assert_eq!(alice.get_audit_events("action=memory.write").len(), written_ids.len());
    assert_eq!(alice.get("/audit/verification").expect_status(200)["intact"], true);
}

fn a_pending_memory_has_a_status_and_no_text(kind: DeploymentKind) {
    let mut deployment = Deployment::new(kind);
    restart_without_stages(&mut deployment);
    let tenant = deployment.create_tenant();
    let (alice, bob) = (tenant.create_person_with_roles("alice", &["admin"]), tenant.create_person("bob"));
    let write_response =
        alice.post("/memories", json!({"title": "Gate", "content": CONTACT_NOTE, "audience": "workspace"}));
    let memory_id = parse_id(&write_response.expect_status(202));
    for response in [write_response, alice.get_memory(memory_id), alice.get("/memories")] {
        assert!(response.body_contains("pending") && !response.body_contains("gate"), "{response}");
    }
    bob.get_memory(memory_id).expect_error(404, "not_found");
    assert!(alice.search_ids("courier").is_empty() && bob.list_memory_ids().is_empty());
    alice.try_request_access(memory_id, json!({})).expect_error(409, "pending");
    alice.post(&format!("/memories/{memory_id}/copies"), json!({"audience": "private"})).expect_error(409, "pending");
    assert_eq!(alice.get("/backlog").expect_status(200)["pending"], 1);

    deployment.restart();
    assert_eq!(alice.wait_until_classified(memory_id)["status"], "ready");
    assert_eq!(bob.search_ids("courier"), [memory_id]);
}

fn a_record_that_keeps_failing_is_withheld_and_blocks_nothing(kind: DeploymentKind) {
    let mut deployment = Deployment::start(kind);
    let tenant = deployment.create_tenant();
    let (alice, bob) = (tenant.create_person_with_roles("alice", &["admin"]), tenant.create_person("bob"));
    let old_id = alice.create_workspace_memory("The courier comes on Monday.");
    restart_without_stages(&mut deployment);
    let corrupt_id =
        alice.create_memory_async(json!({"content": CONTACT_NOTE, "audience": "workspace", "replaces": old_id}));
    let next_id = alice.create_memory_async(json!({"content": CONTACT_NOTE, "audience": "workspace"}));
    let mut database = deployment.connect_database();
    let (garbage, id) = (database.format_blob_literal(&[7; 64]), database.format_id_literal(corrupt_id));
    assert_eq!(
        database.execute(&format!("UPDATE originals SET sealed_original = {garbage} WHERE memory_id = {id}")),
        1
    );

    deployment.restart();
    let withheld = alice.wait_until_classified(corrupt_id);
    assert_eq!([&withheld["status"], &withheld["content"]], ["withheld", ""]);
    assert_eq!(alice.wait_until_classified(next_id)["status"], "ready");
    assert_eq!(
        sorted(bob.search_ids("courier")),
        sorted([old_id, next_id]),
        "a failed correction must leave the old version live"
    );
    bob.get_memory(corrupt_id).expect_error(404, "not_found");
    alice.try_request_access(corrupt_id, json!({})).expect_error(409, "nothing_releasable");
    let backlog = alice.get("/backlog").expect_status(200);
    assert_eq!([&backlog["pending"], &backlog["withheld"]], [0, 1]);
}

#[test]
fn duplicate_and_unexpected_messages_change_nothing() {
    let mut deployment = Deployment::new(DeploymentKind::ScaledOut);
    restart_without_stages(&mut deployment);
    let (alice, broker) = (deployment.create_tenant().create_person("alice"), deployment.connect_broker());
    let [kept_id, erased_id] = [(); 2].map(|()| alice.create_memory_async(json!({"content": CONTACT_NOTE})));
    alice.delete_memory(erased_id).expect_status(200);
    let unexpected_message =
        serde_json::to_vec(&ClassifyJob { memory_ids: vec![kept_id, kept_id, erased_id, Uuid::new_v4()] }).unwrap();
    (0..6).for_each(|_| broker.publish(&unexpected_message));

    let _workers = ["worker-0", "worker-1"].map(|name| deployment.spawn(deployment.build_command(&["worker"]), name));
    alice.wait_until_classified(kept_id);
    alice.delete(&format!("/memories/{kept_id}/findings/1")).expect_status(200);
    let memory_before = alice.get_memory(kept_id).expect_status(200);
    (0..6).for_each(|_| broker.publish(&unexpected_message));
    broker.publish(b"\0");
    assert_eq!(broker.wait_for_message(&broker.names.dead_letter_queue), b"\0");
    let last_id = alice.create_memory(PLAIN_NOTE);
    assert_eq!(alice.get_memory(kept_id).expect_status(200), memory_before);
    assert_eq!(
        (alice.search_keyword_ids("courier"), alice.list_memory_ids()),
        (vec![kept_id], sorted([kept_id, last_id]))
    );
}

#[test]
fn lost_and_dead_lettered_messages_are_redelivered() {
    let mut deployment = Deployment::new(DeploymentKind::ScaledOut);
    restart_without_stages(&mut deployment);
    let (alice, broker) = (deployment.create_tenant().create_person("alice"), deployment.connect_broker());
    let dead_lettered_id = alice.create_memory_async(json!({"content": PLAIN_NOTE}));
    broker.reject_until_dead_lettered();
    let lost_id = alice.create_memory_async(json!({"content": PLAIN_NOTE}));
    broker.wait_for_message(&broker.names.work_queue);

    let _worker = deployment.spawn(deployment.build_command(&["worker"]), "worker");
    for memory_id in [dead_lettered_id, lost_id] {
        assert_eq!(alice.wait_until_classified(memory_id)["status"], "ready");
    }
    assert_eq!(sorted(alice.search_ids("walnut")), sorted([dead_lettered_id, lost_id]));
}

#[test]
fn writes_and_reads_continue_while_the_broker_is_down() {
    let (mut deployment, proxy) = (Deployment::new(DeploymentKind::ScaledOut), TcpProxy::start(&Broker::get_url()));
    deployment.set_env("CORDON_AMQP_URL", &proxy.url);
    deployment.restart();
    let alice = deployment.create_tenant().create_person("alice");
    let (earlier_id, erased_id) = (alice.create_memory(PLAIN_NOTE), alice.create_memory(PLAIN_NOTE));

    proxy.set_state(ProxyState::Down);
    let outage_write_id = alice.create_memory_async(json!({"content": PLAIN_NOTE}));
    alice.delete_memory(erased_id).expect_status(200);
    assert_eq!([alice.search_ids("walnut"), alice.search_ids("walnut")], [[earlier_id], [earlier_id]]);
    deployment.connect_broker().delete_queues();
    proxy.set_state(ProxyState::Forwarding);
    expire_leases(&deployment);
    assert_eq!(alice.wait_until_classified(outage_write_id)["status"], "ready");

    let password = proxy.url.parse::<reqwest::Url>().unwrap().password().unwrap().to_owned();
    assert!(
        deployment
            .nodes
            .iter()
            .all(|node| node.read_log().contains("RabbitMQ") && !node.read_log().contains(&password))
    );
}

#[test]
fn a_database_outage_returns_unavailable_and_withholds_nothing() {
    let mut deployment = Deployment::new(DeploymentKind::ScaledOut);
    let proxy = TcpProxy::start(deployment.database_url().unwrap());
    deployment.set_env("CORDON_DATABASE_URL", &proxy.url);
    deployment.restart();
    let alice = deployment.create_tenant().create_person("alice");
    let written_ids = [(); 20].map(|()| alice.create_memory_async(json!({"content": CONTACT_NOTE})));

    proxy.set_state(ProxyState::Down);
    alice.search("courier", json!({})).expect_error(503, "unavailable");
    proxy.set_state(ProxyState::Forwarding);
    expire_leases(&deployment);
    wait_until("every write is found", || {
        let response = alice.search("courier", json!({"limit": 100}));
        response.status == 200 && sorted(parse_ids(&response.json()["results"])) == sorted(written_ids)
    });
}

#[test]
fn an_import_does_not_block_other_writes() {
    let mut deployment = Deployment::new(DeploymentKind::ScaledOut);
    deployment.set_env("CORDON_IN_FLIGHT", "20");
    restart_without_stages(&mut deployment);
    let (importer, other_tenant_user) =
        (deployment.create_tenant().create_person("alice"), deployment.create_tenant().create_person("bob"));
    let batch = json!({"memories": vec![json!({"content": PLAIN_NOTE}); 300]});
    TestResponse::send(
        importer.build_request("POST", "/v1/memories/batch").header("Prefer", "respond-async").json(&batch),
    )
    .expect_status(202);
    let single_write_ids =
        [&importer, &other_tenant_user].map(|person| person.create_memory_async(json!({"content": PLAIN_NOTE})));

    let (broker, mut queued) = (deployment.connect_broker(), BTreeSet::new());
    while !single_write_ids.iter().all(|id| queued.contains(id)) {
        queued.extend(
            serde_json::from_slice::<ClassifyJob>(&broker.wait_for_message(&broker.names.work_queue))
                .unwrap()
                .memory_ids,
        );
    }
    assert_eq!(queued.len(), 20 + single_write_ids.len());
}
