//! Webhooks for requests and decisions are signed, contain no text, and are retried across receiver and server outages.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

use cordon_tests::aws_lc_rs::hmac;
use cordon_tests::base64::{Engine, prelude::BASE64_STANDARD};
use cordon_tests::*;

use super::{expect_failure, expect_success, start_single_server};

tenant_tests!(requests_and_decisions_are_delivered_except_an_owners_own);
deployment_tests!(a_failed_delivery_is_retried_by_another_process);

struct WebhookReceiver {
    listener: TcpListener,
    key: hmac::Key,
}

impl WebhookReceiver {
    fn register(tenant: &Tenant, flags: &[&str]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let mut command = tenant.build_command(&[&["operator", "set-webhook", &tenant.name], flags].concat());
        command.env("CORDON_WEBHOOK_URL", format!("http://{}/hooks/marzipan", listener.local_addr().unwrap()));
        let secret = BASE64_STANDARD.decode(expect_success(command).trim().strip_prefix("whsec_").unwrap()).unwrap();
        Self { listener, key: hmac::Key::new(hmac::HMAC_SHA256, &secret) }
    }

    /// Responds to the next delivery with `status`, verifies its signature, and returns its id and body.
    fn receive_delivery(&self, status: u16) -> (String, Value) {
        let mut accepted = None;
        wait_until("a webhook delivery arrives", || {
            accepted = self.listener.accept().ok();
            accepted.is_some()
        });
        let stream = accepted.unwrap().0;
        stream.set_nonblocking(false).unwrap();
        let mut reader = BufReader::new(&stream);
        let headers = reader.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty());
        let headers: HashMap<String, String> = headers
            .filter_map(|line| line.split_once(": ").map(|(name, value)| (name.to_owned(), value.to_owned())))
            .collect();
        let mut body = String::new();
        reader.take(headers["content-length"].parse().unwrap()).read_to_string(&mut body).unwrap();
        write!(&stream, "HTTP/1.1 {status} Said\r\nContent-Length: 0\r\nConnection: close\r\n\r\n").unwrap();

        let signed = format!("{}.{}.{body}", headers["webhook-id"], headers["webhook-timestamp"]);
        let signature = BASE64_STANDARD.decode(headers["webhook-signature"].strip_prefix("v1,").unwrap()).unwrap();
        hmac::verify(&self.key, signed.as_bytes(), &signature).expect("the signature is wrong");
        assert!(!["courier", "contact", "alice", "bob"].iter().any(|word| body.contains(word)), "{body}");
        (headers["webhook-id"].clone(), serde_json::from_str(&body).unwrap())
    }
}

fn requests_and_decisions_are_delivered_except_an_owners_own(tenant: &Tenant) {
    let (alice, bob, rita) = (tenant.create_person("alice"), tenant.create_person("bob"), tenant.create_reviewer());
    assert!(
        expect_failure(tenant.build_command(&["operator", "set-webhook", &tenant.name, "http://hooks.invalid/"]))
            .contains("https")
    );
    let receiver = WebhookReceiver::register(tenant, &[]);
    let expect_delivery = |action: &str, request: Uuid, status: &str| {
        let (_, body) = receiver.receive_delivery(204);
        let data = &body["data"];
        assert_eq!(
            json!([body["type"], data["tenant"], data["request_id"], data["status"]]),
            json!([action, tenant.name, request, status])
        );
    };
    let own_request = alice.create_agent().request_access(alice.create_memory(CONTACT_NOTE));
    alice.approve_request(&own_request).expect_status(200);
    let other_tenant = tenant.create_sibling_tenant();
    other_tenant
        .create_person("bob")
        .request_access(other_tenant.create_person("alice").create_workspace_memory(CONTACT_NOTE));

    let memory_id = alice.create_workspace_memory(CONTACT_NOTE);
    let request = bob.request_access(memory_id);
    expect_delivery("access.request", request.id, "pending");
    bob.approve_request(&request).expect_error(403, "role_required");
    rita.deny_request(&request).expect_status(200);
    expect_delivery("access.deny", request.id, "denied");
    let publication = parse_id(
        &alice.post("/publications", json!({"memory_id": memory_id, "reason": "the courier"})).expect_status(201),
    );
    expect_delivery("publication.request", publication, "pending");
    rita.post(&format!("/publications/{publication}/decision"), json!({"decision": "approve"})).expect_status(200);
    expect_delivery("publication.approve", publication, "approved");
}

fn a_failed_delivery_is_retried_by_another_process(kind: DeploymentKind) {
    let mut deployment = Deployment::new(kind);
    start_single_server(&mut deployment, &[]);
    let tenant = deployment.create_tenant();
    let memory_id = tenant.create_person("alice").create_workspace_memory(CONTACT_NOTE);
    let receiver = WebhookReceiver::register(&tenant, &["--slack"]);
    tenant.create_person("bob").request_access(memory_id);
    let first_delivery = receiver.receive_delivery(500);
    assert!(first_delivery.1["text"].as_str().unwrap().contains("waits for a decision"));
    assert_eq!(receiver.receive_delivery(302), first_delivery);
    wait_until("the failure is logged", || deployment.nodes[0].read_log().contains("answered 302"));
    assert!(!deployment.nodes[0].read_log().contains("marzipan"), "the log contains the secret webhook URL");
    deployment.kill();

    let _worker = deployment.spawn(deployment.build_command(&["worker"]), "worker");
    assert_eq!(receiver.receive_delivery(200), first_delivery);
    wait_until("the delivered event is deleted", || deployment.connect_database().count_rows("announcements") == 0);
}
