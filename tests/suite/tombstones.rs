//! A repeated write never restores a memory that was erased or has expired.

use cordon_tests::*;

use crate::channels::set_up_two_channels;

tenant_tests!(
    every_kind_of_erasure_leaves_a_tombstone,
    a_batch_reports_erased_items_and_stores_the_rest,
    a_tombstone_is_scoped_like_its_key,
    an_mcp_retry_is_refused,
);
deployment_tests!(a_tombstone_outlives_the_purge_and_needs_a_key);

fn build_body(key: &str) -> Value {
    json!({"content": PLAIN_NOTE, "idempotency_key": key})
}

/// Writes a memory with `fields`, calls `erase` with its id, and asserts that a retry stores nothing.
#[track_caller]
fn assert_retry_is_refused(writer: &Caller, mut fields: Value, erase: impl FnOnce(Uuid)) {
    fields["content"] = json!(PLAIN_NOTE);
    fields["idempotency_key"] = json!(Uuid::new_v4());
    erase(parse_id(&writer.post("/memories", fields.clone()).expect_stored()));
    let expected_ids = writer.list_memory_ids();
    writer.post("/memories", fields.clone()).expect_error(410, "erased");
    // The same code for any body, so that a guess of the erased text cannot be confirmed.
    fields["content"] = json!("Another body.");
    writer.post("/memories", fields).expect_error(410, "erased");
    assert_eq!(writer.list_memory_ids(), expected_ids);
}

fn every_kind_of_erasure_leaves_a_tombstone(tenant: &Tenant) {
    let (app, alice, adam) = (set_up_two_channels(tenant), tenant.create_person("alice"), tenant.create_admin());
    let delete = |caller: &Caller, path: &str| drop(caller.delete(path).expect_status(200));
    assert_retry_is_refused(&alice, json!({}), |id| delete(&alice, &format!("/memories/{id}")));
    assert_retry_is_refused(&alice, json!({}), |id| delete(&adam, &format!("/memories/{id}")));
    assert_retry_is_refused(&alice, json!({}), |id| {
        delete(&alice, &format!("/memories/{}", alice.create_memory_with("A correction.", json!({"replaces": id}))));
    });
    let source_id = alice.create_memory(PLAIN_NOTE);
    assert_retry_is_refused(&alice, json!({"derived_from": [source_id]}), |_| {
        delete(&alice, &format!("/memories/{source_id}"))
    });
    assert_retry_is_refused(&alice, json!({"ttl_seconds": 1}), |id| {
        wait_until("the memory expires", || alice.get_memory(id).status == 404);
    });
    let agent = alice.create_agent_with(json!({"conversation": "t1"}));
    assert_retry_is_refused(&agent, json!({"audience": "conversation"}), |_| delete(&agent, "/conversations/t1"));
    assert_retry_is_refused(&alice, json!({"channel": "eng"}), |_| {
        delete(&app, "/channels/eng");
        app.put("/channels/eng", json!({"members": ["alice"]})).expect_status(200);
    });
}

fn a_batch_reports_erased_items_and_stores_the_rest(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    let ids = alice.create_memories(vec![build_body("erased"), build_body("kept")]);
    alice.delete_memory(ids[0]).expect_status(200);
    let bodies = ["erased", "kept", "new"].map(build_body);
    let batch = alice.post("/memories/batch", json!({"memories": bodies})).expect_stored();
    assert_eq!((&batch["memories"][0], &batch["created"]), (&json!({"id": ids[0], "status": "erased"}), &json!(1)));
    assert_eq!(alice.list_memory_ids(), sorted([ids[1], parse_id(&batch["memories"][2])]));

    let only_erased = alice.post("/memories/batch", json!({"memories": [build_body("erased")]})).expect_status(201);
    assert_eq!(only_erased["created"], 0);
    alice.post("/memories", build_body("erased")).expect_error(410, "erased");
    let events = alice.get_audit_events(&format!("action=memory.write&memory_id={}", ids[0]));
    assert_eq!(events.iter().map(|event| &event["outcome"]).collect::<Vec<_>>(), ["ok", "erased", "erased", "erased"]);
}

fn a_tombstone_is_scoped_like_its_key(tenant: &Tenant) {
    let (app, alice) = (set_up_two_channels(tenant), tenant.create_person("alice"));
    alice.delete_memory(alice.create_memory_with(PLAIN_NOTE, build_body("turn-1"))).expect_status(200);
    for writer in [
        tenant.create_person("bob"),
        tenant.create_sibling_tenant().create_person("alice"),
        app.create_agent_with(json!({"user": "alice", "channel": "eng"})),
    ] {
        writer.post("/memories", build_body("turn-1")).expect_stored();
    }
}

fn an_mcp_retry_is_refused(tenant: &Tenant) {
    let agent = tenant.create_person("alice").create_agent();
    let client = agent.connect_mcp();
    let memory = client.call_tool("remember", build_body("turn-1")).expect_success();
    client.call_tool("forget", json!({"id": memory["id"]})).expect_success();
    client.call_tool("remember", build_body("turn-1")).expect_error("erased");
    assert!(agent.list_memory_ids().is_empty());
}

fn a_tombstone_outlives_the_purge_and_needs_a_key(kind: DeploymentKind) {
    let deployment = Deployment::start(kind);
    let alice = deployment.create_tenant().create_person("alice");
    let expiring_body = json!({"content": PLAIN_NOTE, "ttl_seconds": 1, "idempotency_key": "turn-1"});
    alice.post("/memories", expiring_body.clone()).expect_stored();
    alice.delete_memory(alice.create_memory(PLAIN_NOTE)).expect_status(200);
    let mut database = deployment.connect_database();
    wait_until("the expired memory is purged", || database.count_rows("memories") == 0);
    alice.post("/memories", expiring_body).expect_error(410, "erased");
    assert_eq!(database.count_rows("tombstones"), 1);
}
