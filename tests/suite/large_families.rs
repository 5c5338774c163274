//! Long histories and large erasure closures: what they store, how they are erased, and the size of their responses.

use cordon_tests::*;

use crate::channels::set_up_two_channels;
use crate::corrections::get_history_ids;

tenant_tests!(deleting_a_channel_erases_a_large_closure_outside_it, responses_about_a_family_have_a_byte_budget);
deployment_tests!(a_long_history_stores_no_extra_lineage_and_is_erased_in_batches);

const MAX_PAGE_BYTES: usize = 8 << 20;

/// Stores `bodies` in one batch, and waits until the tenant of `admin` has nothing pending.
fn create_batch(admin: &Caller, bodies: &[Value]) -> Vec<Uuid> {
    let batch = admin.post("/memories/batch", json!({"memories": bodies})).expect_stored();
    wait_until("the batch is classified", || admin.get("/backlog").expect_status(200)["pending"] == 0);
    parse_ids(&batch["memories"])
}

fn a_long_history_stores_no_extra_lineage_and_is_erased_in_batches(kind: DeploymentKind) {
    let deployment = Deployment::start(kind);
    let adam = deployment.create_tenant().create_admin();
    let source_id = adam.create_memory(PLAIN_NOTE);
    let mut version_ids = vec![adam.create_memory_with("Status zero.", json!({"derived_from": [source_id]}))];
    adam.create_memory_with("A summary.", json!({"derived_from": [version_ids[0]]}));
    version_ids.extend(create_batch(&adam, &vec![json!({"content": "Status.", "replaces": version_ids[0]}); 249]));
    let live_id = version_ids[249];
    let mut database = deployment.connect_database();
    assert_eq!(database.count_rows("lineage"), 2);
    assert_eq!(adam.search_keyword_ids("status"), [live_id]);
    assert_eq!(get_history_ids(&adam, live_id), version_ids);
    let agent_page = adam.create_agent().get(&format!("/memories/{live_id}/history?limit=1")).expect_status(200);
    assert_eq!((parse_ids(&agent_page["memories"]), &agent_page["next"]), (vec![live_id], &Value::Null));

    assert_eq!(adam.delete_memory(live_id).expect_status(200)["erased"], 251);
    assert_eq!(["memories", "lineage"].map(|table| database.count_rows(table)), [1, 0]);
    let events = adam.get_audit_events("action=memory.erase");
    let batch_sizes: Vec<usize> = events.iter().map(|event| event["memory_ids"].as_array().unwrap().len()).collect();
    assert_eq!(batch_sizes, [99, 100, 51, 1]);
    assert_eq!(events[3]["memory_ids"], json!([live_id]), "the named memory is erased last");
}

fn deleting_a_channel_erases_a_large_closure_outside_it(tenant: &Tenant) {
    let (app, alice) = (set_up_two_channels(tenant), tenant.create_person_with_roles("alice", &["admin"]));
    let source_id = alice.create_memory_with(PLAIN_NOTE, json!({"channel": "eng"}));
    let copy_id = alice.copy_memory(source_id, json!({"audience": "private"}));
    create_batch(&alice, &vec![json!({"content": "Walnut plans.", "derived_from": [copy_id]}); 150]);

    assert_eq!(app.delete("/channels/eng").expect_status(200)["erased"], 152);
    assert!(alice.list_memory_ids().is_empty() && alice.get_all_pages("/entries", "entries").is_empty());
    assert!(alice.search_keyword_ids("walnut").is_empty());
    wait_until("every erasure is audited", || {
        let events = alice.get_audit_events("action=memory.erase");
        events.iter().map(|event| event["memory_ids"].as_array().unwrap().len()).sum::<usize>() == 152
    });
}

fn responses_about_a_family_have_a_byte_budget(tenant: &Tenant) {
    let adam = tenant.create_admin();
    let first_id = adam.create_memory(PLAIN_NOTE);
    // Blank lines are quick to classify, and each takes two bytes of JSON.
    let content = format!("Status.{}", "\n".repeat(700_000));
    let build_body = |index| json!({"content": content, "replaces": first_id, "idempotency_key": format!("v{index}")});
    let bodies: Vec<Value> = (0..8).map(build_body).collect();
    let ids = create_batch(&adam, &bodies);

    let history = adam.get(&format!("/memories/{first_id}/history"));
    assert!(history.text.len() <= MAX_PAGE_BYTES && history.expect_status(200)["next"].is_string());
    assert_eq!(get_history_ids(&adam, first_id)[1..], ids);

    let preview = adam.get(&format!("/memories/{}/erasure", ids[7]));
    assert!(preview.text.len() <= MAX_PAGE_BYTES);
    assert_eq!((parse_ids(&preview.json()["memories"]).len(), &preview.json()["others"]), (6, &json!(2)));

    for repeated_bodies in [bodies.clone(), vec![bodies[7].clone(); 8]] {
        let retry = adam.post("/memories/batch", json!({"memories": repeated_bodies}));
        let items = retry.expect_status(201)["memories"].as_array().unwrap().clone();
        assert!(retry.text.len() <= MAX_PAGE_BYTES && items.iter().all(|item| item["status"] == "ready"));
        let omitted_flags: Vec<bool> = items.iter().map(|item| item["text_omitted"] == true).collect();
        assert_eq!(omitted_flags, [false, false, false, false, false, true, true, true]);
    }
}
