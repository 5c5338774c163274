//! The audit log: what it records, who can read it, and tamper detection.

use cordon_tests::*;

use crate::channels::set_up_two_channels;

tenant_tests!(
    every_action_and_error_is_audited,
    an_event_names_the_agent_and_its_room,
    a_person_reads_their_own_events_and_those_about_their_memories,
    search_results_are_shown_only_to_the_searcher_and_investigators,
    concurrent_events_form_one_chain,
    deactivation_audits_the_requests_that_it_revokes,
);
deployment_tests!(verification_detects_an_edit_or_a_gap, no_text_is_returned_if_the_audit_write_fails);

fn format_outcomes(events: &[Value]) -> Vec<String> {
    events
        .iter()
        .map(|event| format!("{} {}", event["action"].as_str().unwrap(), event["outcome"].as_str().unwrap()))
        .collect()
}

fn every_action_and_error_is_audited(tenant: &Tenant) {
    let (alice, bob, ivan) = (tenant.create_person("alice"), tenant.create_person("bob"), tenant.create_investigator());
    let memory_id = alice.create_workspace_memory(CONTACT_NOTE);
    bob.get_memory(memory_id).expect_status(200);
    bob.search_ids("courier");
    let [read, denied, revoked] = [(); 3].map(|()| bob.request_access(memory_id));
    bob.read_protected(&read).expect_error(409, "pending");
    alice.approve_request(&read).expect_status(200);
    bob.read_protected(&read).expect_status(200);
    alice.deny_request(&denied).expect_status(200);
    bob.delete(&revoked.path()).expect_status(200);
    alice.delete_memory(memory_id).expect_status(200);
    bob.get_memory(memory_id).expect_error(404, "not_found");
    assert_eq!(
        format_outcomes(&ivan.get_audit_events(&format!("memory_id={memory_id}"))),
        [
            "memory.write ok",
            "memory.read ok",
            "memory.search ok",
            "access.request ok",
            "access.request ok",
            "access.request ok",
            "access.read pending",
            "access.approve ok",
            "access.read ok",
            "access.deny ok",
            "access.revoke ok",
            "memory.erase ok",
            "memory.read not_found",
        ]
    );
    assert_eq!(
        format_outcomes(&ivan.get_audit_events(&format!("request_id={}", denied.id))),
        ["access.request ok", "access.deny ok"]
    );

    let adam = tenant.create_admin();
    let token_id = adam.create_agent().get_token_id();
    adam.delete(&format!("/tokens/{token_id}")).expect_status(204);
    adam.put("/policy", json!({"terms": ["zeppelin"]})).expect_status(200);
    adam.post("/memories", json!({"content": 7})).expect_error(422, "invalid");
    let adam_outcomes = format_outcomes(&ivan.get_audit_events("user=adam"));
    for expected in ["token.issue ok", "token.revoke ok", "policy.change ok", "memory.write invalid"] {
        assert!(adam_outcomes.iter().any(|outcome| outcome == expected), "{expected} is not in {adam_outcomes:?}");
    }
}

fn an_event_names_the_agent_and_its_room(tenant: &Tenant) {
    let agent =
        set_up_two_channels(tenant).create_agent_with(json!({"user": "bob", "channel": "eng", "conversation": "t1"}));
    let memory_id = agent.create_memory(PLAIN_NOTE);
    let event = &tenant.create_admin().get_audit_events("action=memory.write")[0];
    let fields = ["tenant", "user", "agent", "room", "channel", "conversation"].map(|field| &event[field]);
    assert_eq!(fields, [tenant.name.as_str(), "bob", "helper", "channel", "eng", "t1"]);
    assert_eq!(event["memory_ids"], json!([memory_id]));
}

fn a_person_reads_their_own_events_and_those_about_their_memories(tenant: &Tenant) {
    let (alice, bob, rita, adam) =
        (tenant.create_person("alice"), tenant.create_person("bob"), tenant.create_reviewer(), tenant.create_admin());
    let memory_id = alice.create_workspace_memory(CONTACT_NOTE);
    bob.create_memory(PLAIN_NOTE);
    bob.search_ids("courier");
    bob.get_memory(memory_id).expect_status(200);
    let request = bob.request_access(memory_id);
    rita.approve_request(&request).expect_status(200);
    bob.read_protected(&request).expect_status(200);
    adam.delete_memory(memory_id).expect_status(200);

    let other_user_events: Vec<Value> =
        alice.get_audit_events("").into_iter().filter(|event| event["user"] != "alice").collect();
    assert_eq!(
        format_outcomes(&other_user_events),
        ["access.request ok", "access.approve ok", "access.read ok", "memory.erase ok"]
    );
    assert_eq!(format_outcomes(&alice.get_audit_events("action=memory.write")), ["memory.write ok"]);
    assert!(
        rita.get_audit_events("user=bob").is_empty()
            && rita.get_audit_events("").iter().all(|event| event["user"] == "rita")
    );
    assert_eq!(adam.get_audit_events("action=memory.write").len(), 2);
}

fn search_results_are_shown_only_to_the_searcher_and_investigators(tenant: &Tenant) {
    let (alice, bob, adam, ivan) = (
        tenant.create_person("alice"),
        tenant.create_person("bob"),
        tenant.create_admin(),
        tenant.create_investigator(),
    );
    let memory_id = alice.create_workspace_memory(PLAIN_NOTE);
    bob.create_agent().search_ids("walnut");
    bob.post("/context", json!({"query": "walnut"})).expect_status(200);
    let query = format!("user=bob&memory_id={memory_id}");
    for reader in [&bob, &ivan] {
        assert_eq!(reader.get_audit_events(&query).len(), 2);
        assert_eq!(reader.get_audit_events("action=memory.search")[0]["memory_ids"], json!([memory_id]));
    }
    assert!(adam.get_audit_events(&query).is_empty() && alice.get_audit_events(&query).is_empty());
    assert!(
        adam.get_audit_events("action=memory.search").len() == 2
            && !adam.get("/audit?user=bob").body_contains(&memory_id.to_string())
    );
}

fn concurrent_events_form_one_chain(tenant: &Tenant) {
    let (alice, adam) = (tenant.create_person("alice"), tenant.create_admin());
    run_concurrently(8, |_| {
        for _ in 0..5 {
            alice.search_keyword_ids("walnut");
            adam.get("/audit?limit=1").expect_status(200);
        }
    });
    let events = adam.get_all_pages("/audit?limit=17", "events");
    assert!(events.iter().zip(1..).all(|(event, sequence)| event["sequence"] == sequence));
    assert_eq!(events.iter().filter(|event| event["action"] == "memory.search").count(), 40);
    assert_eq!(adam.get("/audit/verification").expect_status(200)["intact"], true);
}

fn verification_detects_an_edit_or_a_gap(kind: DeploymentKind) {
    let deployment = Deployment::start(kind);
    let mut database = deployment.connect_database();
    let other_tenant_admin = deployment.create_tenant().create_admin();
    for tampering_sql in [
        "UPDATE audit SET event = replace(event, 'adam', 'eric') WHERE sequence = 3 AND TENANT_FILTER",
        "UPDATE audit SET user_name = 'eric' WHERE sequence = 3 AND TENANT_FILTER",
        "UPDATE audit SET sequence = 100 WHERE sequence = 3 AND TENANT_FILTER",
        "DELETE FROM audit WHERE sequence = 3 AND TENANT_FILTER",
        "DELETE FROM audit WHERE sequence >= 3 AND TENANT_FILTER",
        "DELETE FROM audit WHERE sequence >= 3 AND TENANT_FILTER; \
         UPDATE audit_heads SET sequence = 2 WHERE TENANT_FILTER",
    ] {
        let tenant = deployment.create_tenant();
        let adam = tenant.create_admin();
        (0..4).for_each(|_| drop(adam.search_keyword_ids("walnut")));
        assert_eq!(adam.get("/audit/verification").expect_status(200)["intact"], true);
        adam.get_audit_events("");
        assert!(database.execute(&tampering_sql.replace("TENANT_FILTER", &format!("tenant = '{}'", tenant.name))) > 0);
        let verification = adam.get("/audit/verification").expect_status(200);
        assert!(verification["intact"] == false && verification["broken_at"] == 3, "{tampering_sql}: {verification}");
        assert!(!adam.build_command(&["audit", "verify"]).output().unwrap().status.success());
    }
    assert!(other_tenant_admin.build_command(&["audit", "verify"]).output().unwrap().status.success());
}

fn no_text_is_returned_if_the_audit_write_fails(kind: DeploymentKind) {
    let deployment = Deployment::start(kind);
    let alice = deployment.create_tenant().create_person("alice");
    let memory_id = alice.create_memory(CONTACT_NOTE);
    let request = alice.request_access(memory_id);
    alice.approve_request(&request).expect_status(200);

    let mut database = deployment.connect_database();
    database.execute("ALTER TABLE audit_inbox RENAME TO renamed_audit_inbox");
    let responses = run_concurrently(7, |index| match index {
        0 => alice.get_memory(memory_id),
        1 => alice.get_original(memory_id),
        2 => alice.get("/memories"),
        3 => alice.search("courier", json!({})),
        4 => alice.post("/context", json!({"query": "courier"})),
        5 => alice.read_protected(&request),
        _ => alice.post("/memories", json!({"content": PLAIN_NOTE})),
    });
    for response in responses {
        response.expect_error(503, "unavailable");
        assert!(!response.header("retry-after").is_empty());
    }
    database.execute("ALTER TABLE renamed_audit_inbox RENAME TO audit_inbox");
    assert_eq!(
        alice.read_protected(&request).expect_status(200)["content"],
        CONTACT_NOTE,
        "the failed read was counted"
    );
    assert_eq!(alice.list_memory_ids(), [memory_id]);
}

fn deactivation_audits_the_requests_that_it_revokes(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    let request = tenant.create_person("bob").request_access(alice.create_workspace_memory(CONTACT_NOTE));
    tenant.create_admin().delete("/users/bob").expect_status(200);
    assert_eq!(alice.get(&request.path()).expect_status(200)["status"], "revoked");
    assert_eq!(alice.get_audit_events(&format!("action=access.revoke&request_id={}", request.id)).len(), 1);
}
