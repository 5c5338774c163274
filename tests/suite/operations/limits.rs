//! Overload is rejected, is temporary, and affects only the tenant that causes it. Slow clients are disconnected.

use std::io::{Read, Write};
use std::net::TcpStream;

use cordon_tests::*;

use super::start_single_server;

tenant_tests!(
    a_body_with_too_many_json_values_is_too_large,
    a_body_of_unknown_length_is_accepted,
    values_that_the_schema_allows_are_accepted
);
deployment_tests!(a_full_backlog_rejects_only_its_own_queue, an_import_of_long_memories_puts_only_two_in_flight);

fn start_deployment(flags: &[&str]) -> Deployment {
    let mut deployment = Deployment::new(DeploymentKind::Embedded);
    start_single_server(&mut deployment, flags);
    deployment
}

fn connect_and_send(deployment: &Deployment, text: &str) -> TcpStream {
    let mut stream = TcpStream::connect(deployment.url().trim_start_matches("http://")).unwrap();
    stream.set_read_timeout(Some(TIMEOUT)).unwrap();
    stream.write_all(text.as_bytes()).unwrap();
    stream
}

fn format_request_head(caller: &Caller, method_and_path: &str, content_length: usize) -> String {
    format!(
        "{method_and_path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {}\r\n\
         Content-Length: {content_length}\r\n\r\n",
        caller.token
    )
}

/// Opens a request and never sends its body. The server responds with `100 Continue` only after admitting it.
fn start_stalled_request(deployment: &Deployment, caller: &Caller, content_length: usize) -> TcpStream {
    let head = format_request_head(caller, "POST /v1/memories", content_length)
        .replace("\r\n\r\n", "\r\nExpect: 100-continue\r\n\r\n");
    let (mut stream, mut response) = (connect_and_send(deployment, &head), [0; 12]);
    stream.read_exact(&mut response).unwrap();
    assert_eq!(&response, b"HTTP/1.1 100");
    stream
}

fn read_until_closed(mut stream: TcpStream) -> String {
    let mut response = Vec::new();
    if let Err(error) = stream.read_to_end(&mut response) {
        assert_eq!(error.kind(), std::io::ErrorKind::ConnectionReset, "the server did not close the connection");
    }
    String::from_utf8_lossy(&response).into_owned()
}

#[track_caller]
fn assert_overloaded(response: &TestResponse) {
    response.expect_error(503, "unavailable");
    assert!(response.header("retry-after").parse::<u32>().is_ok());
}

fn a_body_with_too_many_json_values_is_too_large(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    for (path, list, item) in [("/v1/memories/batch", "memories", "{}"), ("/v1/memories", "tags", r#""""#)] {
        let body = format!(r#"{{"{list}": [{}{item}]}}"#, format!("{item},").repeat(1_000_000));
        assert!(
            TestResponse::send(alice.build_request("POST", path).body(body))
                .expect_error(413, "too_large")
                .contains("values")
        );
    }
    let delimiters_in_string = json!({"query": "a", "tags": ["\\"], "mode": format!("\"{}", "[,".repeat(400_000))});
    alice.post("/search", delimiters_in_string).expect_error(422, "invalid");
}

fn a_body_of_unknown_length_is_accepted(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    for padding_bytes in [0, 200_000] {
        let json = format!(r#"{{"content": "{PLAIN_NOTE}"{}}}"#, " ".repeat(padding_bytes));
        let body = reqwest::blocking::Body::new(std::io::Cursor::new(json));
        let memory_id =
            parse_id(&TestResponse::send(alice.build_request("POST", "/v1/memories").body(body)).expect_stored());
        assert_eq!(alice.get_original(memory_id).expect_status(200)["content"], PLAIN_NOTE);
    }
}

#[test]
fn a_tenant_is_limited_to_its_share_of_requests_and_body_memory() {
    let deployment = start_deployment(&["--max-calls", "8", "--body-memory-mb", "32", "--client-timeout", "300"]);
    let tenant = deployment.create_tenant();
    let (overloading_user, colleague) = (tenant.create_person("alice"), tenant.create_person("bob"));
    let other = deployment.create_tenant().create_person("zoe");
    let stalled_requests = [(); 4].map(|()| start_stalled_request(&deployment, &overloading_user, 10));
    assert_overloaded(&overloading_user.get("/me"));
    other.create_memory(PLAIN_NOTE);
    colleague.get("/me").expect_status(200);
    drop(stalled_requests);
    wait_until("the request permits are released", || overloading_user.get("/me").status == 200);

    let stalled_requests = start_stalled_request(&deployment, &overloading_user, 16 << 20);
    assert_overloaded(&overloading_user.post("/search", json!({"query": "walnut"})));
    assert_eq!(other.search_ids("walnut").len(), 1);
    colleague.search("walnut", json!({})).expect_status(200);
    drop(stalled_requests);
    wait_until("the body memory is released", || overloading_user.search("walnut", json!({})).status == 200);
}

#[test]
fn long_polls_do_not_exhaust_request_permits() {
    let deployment = start_deployment(&["--max-calls", "4"]);
    let tenant = deployment.create_tenant();
    let (alice, bob) = (tenant.create_person("alice"), tenant.create_person("bob"));
    let request = bob.request_access(alice.create_workspace_memory(CONTACT_NOTE));
    let retry_until_admitted = |call: &dyn Fn() -> TestResponse| {
        std::iter::repeat_with(call).take(100_000).find(|response| response.status != 503).unwrap()
    };
    let responses = run_concurrently(13, |index| match index {
        0 => {
            std::thread::sleep(std::time::Duration::from_secs(2));
            retry_until_admitted(&|| alice.approve_request(&request))
        }
        _ => retry_until_admitted(&|| bob.get(&format!("{}?wait=60", request.path()))),
    });
    assert!(responses.iter().all(|response| response.expect_status(200)["status"] == "approved"));
}

#[test]
fn connections_over_the_limit_get_503_with_retry_after() {
    let deployment = start_deployment(&["--max-connections", "4", "--client-timeout", "300"]);
    let idle = [(); 4].map(|()| connect_and_send(&deployment, ""));
    let send_health_check =
        || read_until_closed(connect_and_send(&deployment, "GET /healthz HTTP/1.1\r\nConnection: close\r\n\r\n"));
    let response = send_health_check();
    assert!(
        ["HTTP/1.1 503", "retry-after: 1", "application/problem+json"].iter().all(|part| response.contains(part)),
        "{response}"
    );
    drop(idle);
    wait_until("a connection is accepted again", || send_health_check().starts_with("HTTP/1.1 200"));
}

#[test]
fn slow_clients_are_disconnected() {
    let deployment = start_deployment(&["--client-timeout", "2"]);
    let alice = deployment.create_tenant().create_person("alice");
    let memory_id = alice.create_memory_async(json!({"content": format!("Oak.{}", " ".repeat(1_000_000))}));
    let silent_connection = connect_and_send(&deployment, "");
    let partial_header = connect_and_send(&deployment, "GET /healthz HTTP/1.1\r\nHo");
    let idle = connect_and_send(&deployment, "GET /healthz HTTP/1.1\r\n\r\n");
    let partial_body = connect_and_send(&deployment, &(format_request_head(&alice, "POST /v1/memories", 100) + "{"));
    let mut never_reading = connect_and_send(
        &deployment,
        &format_request_head(&alice, &format!("GET /v1/memories/{memory_id}/original"), 0).repeat(64),
    );

    assert_eq!(read_until_closed(silent_connection) + &read_until_closed(partial_header), "");
    assert!(read_until_closed(idle).starts_with("HTTP/1.1 200"));
    assert!(read_until_closed(partial_body).contains("truncated or timed out"));
    wait_until("the server closes the connection that does not read", || never_reading.write_all(b"\r\n").is_err());
}

fn a_full_backlog_rejects_only_its_own_queue(kind: DeploymentKind) {
    let mut deployment = Deployment::new(kind);
    deployment.set_env("CORDON_MAX_BACKLOG", "20");
    start_single_server(&mut deployment, &["--no-stages"]);
    let tenant = deployment.create_tenant();
    let (alice, zoe) = (tenant.create_person("alice"), deployment.create_tenant().create_person("zoe"));
    let post_batch = |caller: &Caller| {
        let batch = json!({"memories": vec![json!({"content": PLAIN_NOTE}); 10]});
        TestResponse::send(
            caller.build_request("POST", "/v1/memories/batch").header("Prefer", "respond-async").json(&batch),
        )
    };
    wait_until("the backlog is full", || post_batch(&alice).status != 202);
    let error_response = post_batch(&alice);
    error_response.expect_error(429, "rate_limited");
    assert_eq!(error_response.header("retry-after"), "5");
    alice.create_memory_async(json!({"content": PLAIN_NOTE}));
    post_batch(&zoe).expect_status(202);
    post_batch(&tenant.create_person("bob")).expect_status(202);

    start_single_server(&mut deployment, &[]);
    wait_until("a batch is accepted again", || post_batch(&alice).status == 202);
}

fn an_import_of_long_memories_puts_only_two_in_flight(kind: DeploymentKind) {
    let mut deployment = Deployment::new(kind);
    start_single_server(&mut deployment, &["--no-stages"]);
    for (padding_bytes, expected_in_flight) in [(0, 96), (60_000, 2)] {
        let tenant = deployment.create_tenant();
        let batch = json!({"memories": vec![json!({"content": format!("Oak.{}", " ".repeat(padding_bytes))}); 100]});
        TestResponse::send(
            tenant
                .create_person("alice")
                .build_request("POST", "/v1/memories/batch")
                .header("Prefer", "respond-async")
                .json(&batch),
        )
        .expect_status(202);
        assert_eq!(
            deployment.connect_database().count_rows(&format!("outbox WHERE sent AND tenant = '{}'", tenant.name)),
            expected_in_flight
        );
    }
}

fn values_that_the_schema_allows_are_accepted(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    alice.search("walnut", json!({"limit": 10.0})).expect_status(200);
    alice.search("walnut", json!({"limit": 10.5})).expect_error(422, "invalid");
    TestResponse::send(alice.build_request("PUT", "/v1/channels/eng").body("null")).expect_status(200);
}
