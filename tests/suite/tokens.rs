//! Authentication: issuing, listing, rotating and revoking tokens.

use std::time::{Duration, SystemTime};

use cordon_core::Time;
use cordon_tests::*;

tenant_tests!(
    only_the_token_identifies_the_caller,
    a_reused_connection_does_not_keep_the_previous_identity,
    tenants_share_nothing,
    only_an_app_gets_a_token_for_another_user,
    an_apps_person_token_has_the_intersection_of_their_roles,
    a_token_has_a_default_ttl_and_never_outlives_its_issuer,
    an_expired_token_is_rejected,
    revocation_cascades_to_issued_tokens_and_rotation_does_not,
    only_the_holder_or_issuer_rotates,
    a_token_list_is_scoped_to_the_caller_and_omits_secrets,
    removing_a_role_or_an_app_takes_effect_immediately,
);

fn is_accepted(caller: &Caller) -> bool {
    let response = caller.get("/me");
    assert!(matches!(response.get_outcome().as_str(), "ok" | "unauthenticated"), "{response}");
    response.status == 200
}

fn only_the_token_identifies_the_caller(tenant: &Tenant) {
    let (alice, bob) = (tenant.create_person("alice"), tenant.create_person("bob"));
    let memory_id = alice.create_memory_with(PLAIN_NOTE, json!({"provenance": {"user": "bob"}}));
    assert_eq!(alice.get_memory(memory_id).expect_status(200)["owner"], "alice");
    for field in ["user", "user_id", "owner", "tenant"] {
        assert!(bob.search("walnut", json!({field: "alice"})).expect_error(422, "invalid").contains(field));
        bob.post("/memories", json!({"content": "Planted.", field: "alice"})).expect_error(422, "invalid");
    }
    let spoofed_request = bob.build_request("GET", &format!("/v1/memories/{memory_id}")).header("X-User", "alice");
    TestResponse::send(spoofed_request.header("X-Forwarded-User", "alice")).expect_error(404, "not_found");
    for token in ["", "nonsense", &alice.token[..alice.token.len() - 1], &format!("{}A", alice.token)] {
        tenant.create_caller(token).get_memory(memory_id).expect_error(401, "unauthenticated");
    }
}

fn a_reused_connection_does_not_keep_the_previous_identity(tenant: &Tenant) {
    let people = ["alice", "bob"].map(|user| tenant.create_person(user));
    let memory_ids = people.each_ref().map(|person| person.create_memory(PLAIN_NOTE));
    run_concurrently(4, |thread_index| {
        for iteration in thread_index..thread_index + 6 {
            assert_eq!(people[iteration % 2].search_ids("walnut"), [memory_ids[iteration % 2]]);
        }
    });
}

fn tenants_share_nothing(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    alice.put("/channels/eng", json!({"members": ["alice"]})).expect_status(200);
    let channel_memory_id = alice.create_memory_with(CONTACT_NOTE, json!({"audience": "channel", "channel": "eng"}));
    let memory_ids =
        [alice.create_memory(CONTACT_NOTE), alice.create_workspace_memory(CONTACT_NOTE), channel_memory_id];
    let request = alice.request_access(memory_ids[1]);

    let other_tenant_user =
        tenant.create_sibling_tenant().create_person_with_roles("alice", &["admin", "reviewer", "investigator"]);
    other_tenant_user.put("/channels/eng", json!({"members": ["alice"]})).expect_status(200);
    for memory_id in memory_ids {
        for response in [
            other_tenant_user.get_memory(memory_id),
            other_tenant_user.get_original(memory_id),
            other_tenant_user.try_request_access(memory_id, json!({})),
        ] {
            response.expect_error(404, "not_found");
        }
        other_tenant_user.delete_memory(memory_id).expect_error(404, "not_found");
    }
    other_tenant_user.approve_request(&request).expect_error(404, "not_found");
    other_tenant_user.read_protected(&request).expect_error(404, "not_found");
    other_tenant_user.delete(&format!("/tokens/{}", alice.get_token_id())).expect_error(404, "not_found");
    assert!(
        other_tenant_user.search_ids("courier").is_empty()
            && other_tenant_user.get_all_pages("/entries", "entries").is_empty()
    );
    assert!(other_tenant_user.get_audit_events("action=memory.write").is_empty());
    assert_eq!(other_tenant_user.delete("/channels/eng").expect_status(200)["erased"], 0);
    assert_eq!(other_tenant_user.delete("/users/alice").expect_status(200)["erased"], 0);
    assert_eq!(alice.list_memory_ids(), sorted(memory_ids));
}

fn only_an_app_gets_a_token_for_another_user(tenant: &Tenant) {
    let (app, privileged_user) =
        (tenant.create_app(), tenant.create_person_with_roles("adam", &["admin", "reviewer", "investigator"]));
    for body in
        [json!({"kind": "agent", "agent": "helper", "user": "alice"}), json!({"kind": "person", "user": "alice"})]
    {
        privileged_user.post("/tokens", body).expect_error(403, "role_required");
    }
    app.post("/tokens", json!({"kind": "person", "user": "alice"})).expect_error(403, "role_required");
    // An app's request must name a `user`, which is validated before `kind`.
    app.post("/tokens", json!({"kind": "app"})).expect_error(422, "invalid");
    privileged_user.post("/tokens", json!({"kind": "app"})).expect_error(403, "role_required");
    assert_eq!(app.create_agent_with(json!({"user": "newcomer"})).get("/me").expect_status(200)["user"], "newcomer");
    assert_eq!(privileged_user.create_agent().get("/me").expect_status(200)["roles"], json!([]));
}

fn an_apps_person_token_has_the_intersection_of_their_roles(tenant: &Tenant) {
    tenant.create_person_with_roles("rita", &["admin", "reviewer"]);
    let app = tenant
        .run_operator_command("add-app", &["bot", "--person-tokens", "--role", "reviewer", "--role", "investigator"]);
    let rita = app.issue_token(json!({"kind": "person", "user": "rita"}));
    assert_eq!(rita.get("/me").expect_status(200)["roles"], json!(["reviewer"]));
    rita.get("/entries").expect_error(403, "role_required");
    assert_eq!(
        app.issue_token(json!({"kind": "person", "user": "bob"})).get("/me").expect_status(200)["roles"],
        json!([])
    );
}

fn a_token_has_a_default_ttl_and_never_outlives_its_issuer(tenant: &Tenant) {
    let get_minutes_left = |caller: &Caller| {
        let expires_at: Time = caller.get("/me").expect_status(200)["expires_at"].as_str().unwrap().parse().unwrap();
        (expires_at.millis() - Time::from(SystemTime::now()).millis() + 59_999) / 60_000
    };
    let app = tenant.run_operator_command("add-app", &["bot", "--person-tokens"]);
    assert_eq!(get_minutes_left(&app.create_agent_with(json!({"user": "alice"}))), 60);
    assert_eq!(get_minutes_left(&tenant.create_person("alice").create_agent()), 90 * 24 * 60);
    let short_lived = app.issue_token(json!({"kind": "person", "user": "alice", "ttl_seconds": 600}));
    assert_eq!(get_minutes_left(&short_lived.create_agent_with(json!({"ttl_seconds": 86_400}))), 10);
}

fn an_expired_token_is_rejected(tenant: &Tenant) {
    let agent = tenant.create_person("alice").create_agent_with(json!({"ttl_seconds": 1}));
    std::thread::sleep(Duration::from_millis(1050));
    assert!(!is_accepted(&agent));
}

fn revocation_cascades_to_issued_tokens_and_rotation_does_not(tenant: &Tenant) {
    let app = tenant.run_operator_command("add-app", &["bot", "--person-tokens"]);
    let alice = app.issue_token(json!({"kind": "person", "user": "alice"}));
    let (id, agent, unrelated) = (alice.get_token_id(), alice.create_agent(), tenant.create_person("alice"));

    let rotated = alice.post(&format!("/tokens/{id}/rotation"), Value::Null).expect_status(200);
    let renewed = tenant.create_caller(rotated["token"].as_str().unwrap());
    assert_eq!([&alice, &renewed, &agent].map(is_accepted), [false, true, true]);

    app.delete(&format!("/tokens/{id}")).expect_status(204);
    assert_eq!([&renewed, &agent, &unrelated, &app].map(is_accepted), [false, false, true, true]);
    app.post(&format!("/tokens/{id}/rotation"), Value::Null).expect_error(404, "not_found");
}

fn only_the_holder_or_issuer_rotates(tenant: &Tenant) {
    let (alice, adam) = (tenant.create_person("alice"), tenant.create_admin());
    let agent = alice.create_agent();
    let build_rotation_path = |caller: &Caller| format!("/tokens/{}/rotation", caller.get_token_id());
    for (caller, target, status, code) in [
        (&adam, &alice, 403, "role_required"),
        (&adam, &agent, 403, "role_required"),
        (&agent, &alice, 404, "not_found"),
        (&tenant.create_app(), &alice, 404, "not_found"),
    ] {
        caller.post(&build_rotation_path(target), Value::Null).expect_error(status, code);
        assert!(is_accepted(target));
    }
    alice.post(&build_rotation_path(&agent), Value::Null).expect_status(200);
    assert!(!is_accepted(&agent));
}

fn a_token_list_is_scoped_to_the_caller_and_omits_secrets(tenant: &Tenant) {
    let (app, alice, bob, adam) =
        (tenant.create_app(), tenant.create_person("alice"), tenant.create_person("bob"), tenant.create_admin());
    let agent = app.create_agent_with(json!({"user": "alice"}));
    let (id, path) = (agent.get_token_id(), format!("/tokens/{}", agent.get_token_id()));
    let lists_token =
        |caller: &Caller| caller.get_all_pages("/tokens", "tokens").iter().any(|token| parse_id(token) == id);
    assert_eq!([&app, &alice, &adam, &bob].map(lists_token), [true, true, true, false]);
    assert!(!adam.get("/tokens").body_contains(&agent.token[20..]));
    bob.delete(&path).expect_error(404, "not_found");
    alice.delete(&path).expect_status(204);
    adam.delete(&format!("/tokens/{}", bob.get_token_id())).expect_status(204);
    assert_eq!([&agent, &bob, &alice].map(is_accepted), [false, false, true]);
}

fn removing_a_role_or_an_app_takes_effect_immediately(tenant: &Tenant) {
    let (adam, ivan, app) = (tenant.create_admin(), tenant.create_investigator(), tenant.create_app());
    let agent = app.create_agent_with(json!({"user": "alice"}));
    ivan.get("/entries").expect_status(200);
    adam.delete("/users/ivan/roles/investigator").expect_status(204);
    ivan.get("/entries").expect_error(403, "role_required");
    adam.delete("/apps/bot").expect_status(204);
    assert_eq!([&app, &agent].map(is_accepted), [false, false]);
    tenant.create_app();
    assert_eq!([&app, &agent].map(is_accepted), [false, false], "a new app with the same name reactivated old tokens");
}
