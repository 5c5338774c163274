//! The policy's size limits, preview and `ETag`, and changes of retention.

use cordon_tests::*;

tenant_tests!(
    a_list_past_its_limits_is_refused,
    hundreds_of_patterns_with_unicode_classes_are_accepted,
    a_stale_if_match_is_a_conflict,
    a_preview_counts_and_classifies_without_saving,
    the_console_asks_before_a_retention_erases,
);
deployment_tests!(a_retention_change_reaches_every_batch_and_is_resumed);

fn a_list_past_its_limits_is_refused(tenant: &Tenant) {
    let adam = tenant.create_admin();
    let before = adam.get("/policy").expect_status(200);
    for (field, count, entry_bytes, expected_size, limit) in [
        ("terms", 10_001, 1, 10_001, 10_000),
        ("allow", 10_001, 1, 10_001, 10_000),
        ("patterns", 1001, 1, 1001, 1000),
        ("terms", 300, 1000, 300_000, 262_144),
        ("allow", 300, 1000, 300_000, 262_144),
        ("patterns", 70, 1000, 70_000, 65_536),
    ] {
        let policy = json!({field: vec!["x".repeat(entry_bytes); count]});
        let detail = adam.put("/policy", policy.clone()).expect_error(413, "too_large");
        for expected in [field.to_owned(), expected_size.to_string(), limit.to_string()] {
            assert!(detail.replace(',', "").contains(&expected), "{detail}");
        }
        adam.post("/policy/preview", json!({"policy": policy})).expect_error(413, "too_large");
    }
    adam.put("/policy", json!({"patterns": vec![r"\w".repeat(500); 11]})).expect_error(422, "invalid");
    assert_eq!(adam.get("/policy").expect_status(200), before);
}

fn hundreds_of_patterns_with_unicode_classes_are_accepted(tenant: &Tenant) {
    let adam = tenant.create_admin();
    let patterns: Vec<String> = (0..300).map(|number| format!(r"ab{number}-\w{{8}}")).collect();
    adam.put("/policy", json!({"patterns": patterns})).expect_status(200);
    let memory_id = adam.create_workspace_memory("Shelf ab299-größerés is full. Shelf ab299-short is empty.");
    assert_eq!(adam.get_content(memory_id), "[withheld:1] Shelf ab299-short is empty.");
}

fn a_stale_if_match_is_a_conflict(tenant: &Tenant) {
    let adam = tenant.create_admin();
    let put_term = |etag: &str, term: &str| {
        TestResponse::send(
            adam.build_request("PUT", "/v1/policy").header("If-Match", etag).json(&json!({"terms": [term]})),
        )
    };
    let first_etag = adam.get("/policy").header("etag").to_owned();
    let responses = run_concurrently(4, |index| put_term(&first_etag, &format!("heron{index}")));
    assert_eq!(sorted(responses.iter().map(TestResponse::get_outcome)), ["conflict", "conflict", "conflict", "ok"]);
    let saved = responses.iter().find(|response| response.status == 200).unwrap();
    put_term("not a tag", "stork").expect_error(409, "conflict");
    let current = adam.get("/policy");
    assert_eq!((current.json(), current.header("etag")), (saved.json(), saved.header("etag")));
    put_term(&format!("{first_etag}, {}", current.header("etag")), "stork").expect_status(200);
    put_term("*", "crane").expect_status(200);
}

fn preview_erased_count(admin: &Caller, retention_seconds: Value) -> Value {
    let body = json!({"policy": {"retention_seconds": retention_seconds}});
    admin.post("/policy/preview", body).expect_status(200)["erased"].clone()
}

fn a_preview_counts_and_classifies_without_saving(tenant: &Tenant) {
    let (alice, adam) = (tenant.create_person("alice"), tenant.create_admin());
    tenant.create_sibling_tenant().create_person("alice").create_memory(PLAIN_NOTE);
    let saved = adam.put("/policy", json!({"allow": [EMAIL]})).expect_status(200);
    let memory_ids =
        [alice.create_memory(PLAIN_NOTE), alice.create_memory(PLAIN_NOTE), alice.create_workspace_memory(PLAIN_NOTE)];
    wait_until("each memory is 1 s old", || preview_erased_count(&adam, json!({"private": 1, "workspace": 1})) == 3);
    assert_eq!(preview_erased_count(&adam, json!({"private": 1, "workspace": 3600, "channel": 1})), 2);

    let body = json!({"policy": {"terms": ["walnut"]}, "text": format!("{PLAIN_NOTE} Write to {EMAIL}.")});
    let preview = adam.post("/policy/preview", body).expect_status(200);
    let content = format!("[withheld:2] Write to {EMAIL}.");
    assert_eq!(preview["projection"], json!({"title": "", "summary": "", "content": content, "tags": []}));
    assert_eq!(preview["erased"], 0);
    adam.post("/policy/preview", json!({"policy": {"patterns": ["("]}})).expect_error(422, "invalid");
    assert_eq!(adam.get("/policy").expect_status(200), saved);
    assert_eq!(memory_ids.map(|id| alice.get_content(id)), [PLAIN_NOTE; 3]);
}

fn the_console_asks_before_a_retention_erases(tenant: &Tenant) {
    let adam = tenant.create_admin();
    let (memory_id, session) = (adam.create_memory(PLAIN_NOTE), adam.create_console_session());
    wait_until("the memory is 1 s old", || preview_erased_count(&adam, json!({"private": 1})) == 1);
    // 0.00001 days round to 1 second.
    let save = |revision, confirmed| {
        let fields = [("private", "0.00001"), ("revision", revision), ("confirmed_retention", confirmed)];
        session.post("/console/admin/policy", &fields)
    };
    for confirmed in ["", "private=86400;"] {
        let page = save("0", confirmed);
        assert!(
            page.status == 200 && page.body_contains("Erase 1 memory?") && page.body_contains("private=1;"),
            "{page}"
        );
    }
    assert_eq!(save("7", "private=1;").status, 409);
    adam.get_memory(memory_id).expect_status(200);
    assert_eq!(save("0", "private=1;").status, 303);
    adam.get_memory(memory_id).expect_error(404, "not_found");
}

fn a_retention_change_reaches_every_batch_and_is_resumed(kind: DeploymentKind) {
    let deployment = Deployment::start(kind);
    let (tenant, mut database) = (deployment.create_tenant(), deployment.connect_database());
    let adam = tenant.create_admin();
    adam.create_workspace_memory(PLAIN_NOTE);
    let batch = json!({"memories": vec![json!({"content": "Noon."}); 600]});
    let request = adam.build_request("POST", "/v1/memories/batch").header("Prefer", "respond-async").json(&batch);
    TestResponse::send(request).expect_status(202);

    adam.put("/policy", json!({"retention_seconds": {"private": 3600}})).expect_status(200);
    wait_until("the change is applied", || database.count_rows("retention_changes") == 0);
    assert_eq!(database.count_rows("memories WHERE expires_at = created_at + 3600000"), 600);
    assert_eq!(database.count_rows("memories WHERE expires_at IS NULL"), 1);

    // The row that a server leaves if it stops right after removing the retention.
    let nil_id = database.format_id_literal(Uuid::nil());
    database.execute(&format!("INSERT INTO retention_changes VALUES ('{}', 'private', NULL, {nil_id})", tenant.name));
    wait_until("the worker applies the change", || database.count_rows("memories WHERE expires_at IS NULL") == 601);
}
