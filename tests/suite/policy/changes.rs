//! A shared memory shows only what both the current policy and the policy at its write allow.

use cordon_tests::*;

tenant_tests!(
    removing_a_term_restores_only_older_shared_memories,
    an_allowed_string_shows_only_if_it_was_allowed_at_the_write,
    a_looser_policy_publishes_nothing_that_was_masked_at_the_approval,
    the_policy_at_the_write_applies_to_provenance_and_after_a_dismissal,
);
deployment_tests!(the_policy_at_the_write_applies_to_a_later_classification, unused_replaced_policies_are_deleted);

fn removing_a_term_restores_only_older_shared_memories(tenant: &Tenant) {
    let (alice, adam) = (tenant.create_person("alice"), tenant.create_admin());
    let older_id = alice.create_workspace_memory(PLAIN_NOTE);
    let older_copy_id = alice.copy_memory(alice.create_memory(PLAIN_NOTE), json!({"audience": "workspace"}));
    adam.put("/policy", json!({"terms": ["walnut"]})).expect_status(200);
    let (newer_id, private_id) = (alice.create_workspace_memory(PLAIN_NOTE), alice.create_memory(PLAIN_NOTE));
    assert_eq!([adam.get_content(older_id), adam.get_content(older_copy_id)], ["[withheld:1]"; 2]);

    adam.put("/policy", json!({"max_grant_reads": 2})).expect_status(200);
    adam.put("/policy", json!({"terms": []})).expect_status(200);
    assert_eq!([older_id, older_copy_id, private_id].map(|id| alice.get_content(id)), [PLAIN_NOTE; 3]);
    assert_eq!(alice.get_content(newer_id), "[withheld:1]");
    assert_eq!(sorted(adam.search_keyword_ids("walnut")), [older_id, older_copy_id]);
}

fn an_allowed_string_shows_only_if_it_was_allowed_at_the_write(tenant: &Tenant) {
    let adam = tenant.create_admin();
    let mut memory_ids = Vec::new();
    for (allow, expected) in [
        (json!([]), vec![false]),
        (json!([EMAIL]), vec![false, true]),
        (json!([]), vec![false, false, false]),
        (json!([EMAIL]), vec![false, true, false, true]),
    ] {
        adam.put("/policy", json!({"allow": allow})).expect_status(200);
        memory_ids.push(adam.create_workspace_memory(CONTACT_NOTE));
        assert_eq!(Vec::from_iter(memory_ids.iter().map(|id| adam.get_content(*id).contains(EMAIL))), expected);
    }
}

fn the_policy_at_the_write_applies_to_provenance_and_after_a_dismissal(tenant: &Tenant) {
    let adam = tenant.create_admin();
    adam.put("/policy", json!({"terms": ["zeppelin"]})).expect_status(200);
    let fields = json!({"audience": "workspace", "provenance": {"tool": "zeppelin", "zeppelin": "yes"}});
    let memory_id = adam.create_memory_with("Priya was diagnosed with diabetes on the zeppelin.", fields);
    adam.put("/policy", json!({"terms": []})).expect_status(200);
    let dismissed = adam.delete(&format!("/memories/{memory_id}/findings/1"));
    assert_eq!(dismissed.expect_status(200)["content"], "[withheld:2]");
    assert!(!dismissed.body_contains("zeppelin"), "{dismissed}");
}

fn a_looser_policy_publishes_nothing_that_was_masked_at_the_approval(tenant: &Tenant) {
    let (adam, rita) = (tenant.create_admin(), tenant.create_reviewer());
    let [approved_before, approved_masked] = [(); 2].map(|()| adam.create_workspace_memory(PLAIN_NOTE));
    let publish = |memory_id| {
        let created = adam.post("/publications", json!({"memory_id": memory_id, "reason": "for the site"}));
        let path = format!("/publications/{}/decision", parse_id(&created.expect_status(201)));
        rita.post(&path, json!({"decision": "approve"})).expect_status(200);
    };
    publish(approved_before);
    adam.put("/policy", json!({"terms": ["walnut"]})).expect_status(200);
    assert_eq!([adam.get_content(approved_before), adam.get_content(approved_masked)], ["[withheld:1]"; 2]);
    publish(approved_masked);
    adam.put("/policy", json!({"terms": []})).expect_status(200);
    let items = adam.get_all_pages("/published", "items");
    let find_item = |memory_id| items.iter().find(|item| item["memory_id"] == json!(memory_id)).unwrap();
    assert_eq!(find_item(approved_before)["content"], PLAIN_NOTE);
    assert_eq!(find_item(approved_masked), &json!({"memory_id": approved_masked, "withdrawn": true}));
}

/// Makes a memory pending again, as if the policy had changed before a worker reached it.
fn requeue_memory(database: &mut Database, tenant: &Tenant, memory_id: Uuid) {
    let id = database.format_id_literal(memory_id);
    database.execute(&format!("DELETE FROM projections WHERE memory_id = {id}"));
    database.execute(&format!("UPDATE memories SET status = 'pending', revision = {} WHERE id = {id}", i64::MAX));
    database.execute(&format!(
        "INSERT INTO outbox (memory_id, tenant, bulk, sent, due_at, failures, weight)
        VALUES ({id}, '{}', FALSE, FALSE, 0, 0, 1)",
        tenant.name
    ));
}

fn the_policy_at_the_write_applies_to_a_later_classification(kind: DeploymentKind) {
    let deployment = Deployment::start(kind);
    let (tenant, mut database) = (deployment.create_tenant(), deployment.connect_database());
    let adam = tenant.create_admin();
    let set_terms = |terms: &[&str]| {
        adam.put("/policy", json!({"terms": terms})).expect_status(200);
        wait_until("the reprojection ends", || adam.get("/backlog").expect_status(200)["reprojecting"] == 0);
    };
    let older_id = adam.create_workspace_memory(PLAIN_NOTE);
    set_terms(&["walnut"]);
    let newer_id = adam.create_workspace_memory(PLAIN_NOTE);
    requeue_memory(&mut database, &tenant, older_id);
    assert_eq!(adam.wait_until_classified(older_id)["content"], "[withheld:1]");

    set_terms(&[]);
    requeue_memory(&mut database, &tenant, newer_id);
    assert_eq!(adam.wait_until_classified(newer_id)["content"], "[withheld:1]");
    assert_eq!(adam.get_content(older_id), PLAIN_NOTE);
}

fn unused_replaced_policies_are_deleted(kind: DeploymentKind) {
    let mut deployment = Deployment::start(kind);
    let adam = deployment.create_tenant().create_admin();
    adam.put("/policy", json!({"terms": ["walnut"]})).expect_status(200);
    let memory_id = adam.create_workspace_memory(PLAIN_NOTE);
    for term in ["heron", "stork"] {
        adam.put("/policy", json!({"terms": [term]})).expect_status(200);
    }
    assert_eq!(deployment.connect_database().count_rows("replaced_policies"), 1);
    deployment.restart();
    adam.put("/policy", json!({"terms": []})).expect_status(200);
    assert_eq!(adam.get_content(memory_id), "[withheld:1]");

    adam.delete_memory(memory_id).expect_status(200);
    adam.put("/policy", json!({"terms": ["heron"]})).expect_status(200);
    assert_eq!(deployment.connect_database().count_rows("replaced_policies"), 0);
}
