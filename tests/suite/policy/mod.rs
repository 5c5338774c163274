//! Tenant and personal policy, and how a change applies to existing memories.

mod changes;
mod dismissals;
mod grants;
mod names;
mod settings;

use cordon_tests::*;

tenant_tests!(
    show_in_private_unmasks_only_private_memories,
    credentials_are_masked_under_any_policy,
    a_stricter_policy_applies_as_soon_as_it_is_acknowledged,
    a_looser_policy_leaves_old_shared_memories_masked,
    tenant_terms_cannot_probe_originals,
    an_invalid_policy_changes_nothing,
    policy_limits_grants,
    a_stricter_policy_applies_to_pending_writes_history_and_grants,
    an_allow_list_reveals_nothing_to_an_investigator,
    showing_one_topic_does_not_show_another_in_the_same_sentence,
);

fn show_in_private_unmasks_only_private_memories(tenant: &Tenant) {
    let (alice, bob, adam) = (tenant.create_person("alice"), tenant.create_person("bob"), tenant.create_admin());
    let (old, bob_memory_id) = (alice.create_memory(CONTACT_NOTE), bob.create_memory(CONTACT_NOTE));
    alice.put("/me/policy", json!({"show_in_private": ["contact"]})).expect_status(200);
    assert_eq!(alice.create_agent().get_content(alice.create_memory(CONTACT_NOTE)), CONTACT_NOTE);
    wait_until("the existing private memory is unmasked", || alice.get_content(old) == CONTACT_NOTE);
    let conversation_agent = alice.create_agent_with(json!({"conversation": "t1"}));
    for memory_id in [
        alice.create_workspace_memory(CONTACT_NOTE),
        conversation_agent.create_memory_with(CONTACT_NOTE, json!({"audience": "conversation"})),
    ] {
        assert!(!alice.get_memory(memory_id).body_contains(EMAIL));
    }
    assert!(!bob.get_memory(bob_memory_id).body_contains(EMAIL));

    adam.put("/policy", json!({"show_in_private": ["contact"]})).expect_status(200);
    wait_until("the tenant's policy applies to Bob's memory", || bob.get_content(bob_memory_id) == CONTACT_NOTE);
    adam.put("/policy", json!({"show_in_private": []})).expect_status(200);
    assert!(!bob.get_memory(bob_memory_id).body_contains(EMAIL) && bob.search_keyword_ids("fernhill").is_empty());
    assert_eq!(alice.get_content(old), CONTACT_NOTE);
}

fn credentials_are_masked_under_any_policy(tenant: &Tenant) {
    let (adam, secret) = (tenant.create_admin(), generate_credential());
    for path in ["/policy", "/me/policy"] {
        adam.put(path, json!({"show_in_private": ["credential"]})).expect_error(422, "invalid");
    }
    adam.put("/policy", json!({"allow": [EMAIL]})).expect_status(200);
    adam.put("/policy", json!({"allow": [EMAIL, secret]})).expect_status(200);
    let content =
        adam.get_content(adam.create_workspace_memory(&format!("{CONTACT_NOTE} The bot uses {secret} there.")));
    assert!(content.contains(EMAIL) && !content.contains(PHONE) && !content.contains(&secret), "{content}");
}

fn a_stricter_policy_applies_as_soon_as_it_is_acknowledged(tenant: &Tenant) {
    let (alice, adam) = (tenant.create_person("alice"), tenant.create_admin());
    let body =
        json!({"content": format!("The zeppelin is moored in hangar QX-41. {CONTACT_NOTE}"), "audience": "workspace"});
    let mut bodies = vec![body; 40];
    bodies[0]["tags"] = json!(["zeppelin"]);
    let memory_ids = alice.create_memories(bodies);
    let copy = alice.copy_memory(memory_ids[0], json!({"audience": "private"}));

    adam.put("/policy", json!({"terms": ["zeppelin"]})).expect_status(200);
    assert!(alice.search_keyword_ids("zeppelin hangar").is_empty());
    assert!(alice.get_all_pages("/memories?tag=zeppelin", "memories").is_empty());
    for response in [alice.get("/memories"), alice.search("courier", json!({"limit": 100})), alice.get_memory(copy)] {
        assert!(response.status == 200 && !response.body_contains("zeppelin"), "{response}");
    }
    wait_until("the reprojection ends", || adam.get("/backlog").expect_status(200)["reprojecting"] == 0);
    assert_eq!(alice.search_keyword_ids("courier").len(), 41);
    let expected = "[withheld:3] Courier contact is [contact:1] or call [contact:2] at the gate.";
    assert_eq!(adam.get_content(memory_ids[39]), expected, "existing findings must keep their numbers");

    adam.put("/policy", json!({"patterns": [r"\bgate\b"]})).expect_status(200);
    assert!(!adam.get_memory(memory_ids[1]).body_contains("courier"));
    assert_eq!(adam.get("/policy").expect_status(200)["terms"], json!(["zeppelin"]));
}

fn a_looser_policy_leaves_old_shared_memories_masked(tenant: &Tenant) {
    let (alice, adam) = (tenant.create_person("alice"), tenant.create_admin());
    adam.put("/policy", json!({"terms": ["walnut"]})).expect_status(200);
    let text = format!("{PLAIN_NOTE} {CONTACT_NOTE}");
    let old = alice.create_workspace_memory(&text);
    adam.put("/policy", json!({"terms": ["zeppelin"], "allow": [EMAIL]})).expect_status(200);
    wait_until("the reprojection ends", || adam.get("/backlog").expect_status(200)["reprojecting"] == 0);
    assert!(!adam.get_memory(old).body_contains("walnut") && !adam.get_memory(old).body_contains(EMAIL));
    let new = adam.get_memory(alice.create_workspace_memory(&text));
    assert!(new.body_contains("walnut") && new.body_contains(EMAIL), "{new}");
}

fn tenant_terms_cannot_probe_originals(tenant: &Tenant) {
    let (alice, adam) =
        (tenant.create_person("alice"), tenant.create_person_with_roles("adam", &["admin", "investigator"]));
    let shared_id = alice.create_workspace_memory(&format!("{CONTACT_NOTE} {HEALTH_NOTE}"));
    let private_id = alice.create_memory(PLAIN_NOTE);
    let get_admin_view = || (adam.get_memory(shared_id).expect_status(200), adam.get("/entries").expect_status(200));
    let before = get_admin_view();
    adam.put("/policy", json!({"terms": ["whitlock", "insulin", "walnut"], "patterns": ["7400", "fernhill"]}))
        .expect_status(200);
    wait_until("the reprojection ends", || adam.get("/backlog").expect_status(200)["reprojecting"] == 0);
    assert!(!alice.get_memory(private_id).body_contains("walnut"));
    assert_eq!(get_admin_view(), before);
}

fn an_invalid_policy_changes_nothing(tenant: &Tenant) {
    let adam = tenant.create_admin();
    let before = adam.put("/policy", json!({"terms": ["zeppelin"]})).expect_status(200);
    for (field, value) in [
        ("patterns", json!(["(marzipan"])),
        ("patterns", json!([r"(?:marzipan\w{1000}){1000}"])),
        ("show_in_private", json!(["marzipan"])),
        ("approvals", json!({"health": 0})),
        ("retention_seconds", json!({"private": 0})),
        ("max_grant_reads", json!(4)),
    ] {
        let detail = adam.put("/policy", json!({"terms": [], field: value})).expect_error(422, "invalid");
        assert!(detail.contains(field) && !detail.contains("marzipan"), "{detail}");
    }
    assert_eq!(adam.get("/policy").expect_status(200), before);
}

fn policy_limits_grants(tenant: &Tenant) {
    let (alice, bob) = (tenant.create_person_with_roles("alice", &["admin"]), tenant.create_person("bob"));
    alice.put("/policy", json!({"max_grant_reads": 1, "max_grant_seconds": 60})).expect_status(200);
    let request = bob.request_access(alice.create_workspace_memory(CONTACT_NOTE));
    alice.decide_request(&request, json!({"reads": 2})).expect_error(422, "invalid");
    alice.decide_request(&request, json!({"ttl_seconds": 61})).expect_error(422, "invalid");
    assert_eq!(crate::access::get_grant_seconds(&alice.approve_request(&request).expect_status(200)), 60);
}

fn a_stricter_policy_applies_to_pending_writes_history_and_grants(tenant: &Tenant) {
    let (alice, adam) = (tenant.create_person("alice"), tenant.create_admin());
    let text = format!("{PLAIN_NOTE} {CONTACT_NOTE}");
    let old = alice.create_workspace_memory(&text);
    let live = alice.create_memory_with(&text, json!({"audience": "workspace", "replaces": old}));
    let request = adam.request_access(live);
    alice.approve_request(&request).expect_status(200);
    let pending_ids = [(); 12].map(|()| alice.create_memory_async(json!({"content": text, "audience": "workspace"})));

    adam.put("/policy", json!({"terms": ["walnut"]})).expect_status(200);
    let released = adam.read_protected(&request);
    assert!(released.body_contains(EMAIL) && !released.body_contains("walnut"), "{released}");
    for response in [adam.get(&format!("/memories/{live}/history")), alice.get(&request.path())] {
        assert!(response.body_contains("at the gate") && !response.body_contains("walnut"), "{response}");
    }
    for memory_id in pending_ids {
        assert!(alice.wait_until_classified(memory_id)["content"].as_str().unwrap().starts_with("[withheld:"));
    }
    assert!(adam.search_keyword_ids("walnut").is_empty());
}

fn an_allow_list_reveals_nothing_to_an_investigator(tenant: &Tenant) {
    let (memory_id, investigator) = (
        tenant.create_person("alice").create_memory(CONTACT_NOTE),
        tenant.create_person_with_roles("ivan", &["admin", "investigator"]),
    );
    let get_investigator_view = || {
        let entries = investigator.get("/entries");
        entries.expect_status(200);
        investigator.try_request_access(memory_id, json!({"findings": [1]})).expect_status(201);
        entries.text
    };
    let before = get_investigator_view();
    investigator.put("/policy", json!({"allow": [EMAIL]})).expect_status(200);
    assert_eq!(get_investigator_view(), before);
}

fn showing_one_topic_does_not_show_another_in_the_same_sentence(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    let set_show_in_private =
        |categories: &[&str]| alice.put("/me/policy", json!({"show_in_private": categories})).expect_status(200);
    set_show_in_private(&["health", "personal_finance"]);
    let memory_id = alice.create_memory("I take insulin for my diabetes and I filed for bankruptcy last month.");
    assert!(alice.get_content(memory_id).contains("bankruptcy"));
    for category in ["health", "personal_finance"] {
        set_show_in_private(&[category]);
        assert!(!alice.get_content(memory_id).contains("bankruptcy"), "{category}");
    }
}
