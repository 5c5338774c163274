//! What a grant or a copy releases of text that policy shows only in private, or that has several topics.

use cordon_tests::*;

tenant_tests!(
    an_investigator_reads_a_shown_finding_only_once_it_is_approved,
    an_investigator_reads_an_allowed_string_but_not_a_shown_term,
    an_owner_grant_keeps_what_their_private_memory_shows,
    a_copy_masks_what_only_show_in_private_unmasks,
    a_sentence_needs_the_approvals_of_its_strictest_topic,
    a_value_and_its_sentence_need_their_own_approvals,
);

/// The first has a lexicon term for each topic. Only the model finds the health topic of the second.
const TWO_TOPIC_SENTENCES: [&str; 2] = [
    "Tom was fired for misconduct after he was diagnosed with schizophrenia.",
    "Tom was fired after the doctors found a shadow on his lung.",
];

fn an_investigator_reads_a_shown_finding_only_once_it_is_approved(tenant: &Tenant) {
    let (alice, ivan, rita) = (tenant.create_person("alice"), tenant.create_investigator(), tenant.create_reviewer());
    let policy = json!({"show_in_private": ["contact"], "approvals": {"contact": 2}});
    tenant.create_admin().put("/policy", policy).expect_status(200);
    let memory_id = alice.create_memory(CONTACT_NOTE);
    assert_eq!(alice.get_content(memory_id), CONTACT_NOTE);

    let request = ivan.request_access_with(memory_id, json!({"findings": []}));
    assert_eq!(rita.approve_request(&request).expect_status(200)["status"], "approved");
    let content = &ivan.read_protected(&request).expect_status(200)["content"];
    assert_eq!(content, "Courier contact is [contact:1] or call [contact:2] at the gate.");

    let request = ivan.request_access_with(memory_id, json!({"findings": [1]}));
    let decided = rita.approve_request(&request).expect_status(200);
    assert_eq!((&decided["status"], &decided["projection"]), (&json!("pending"), &Value::Null));
    ivan.read_protected(&request).expect_error(409, "pending");
    alice.approve_request(&request).expect_status(200);
    let content = &ivan.read_protected(&request).expect_status(200)["content"];
    assert_eq!(content, &format!("Courier contact is {EMAIL} or call [contact:2] at the gate."));
}

fn an_investigator_reads_an_allowed_string_but_not_a_shown_term(tenant: &Tenant) {
    let (alice, ivan) = (tenant.create_person("alice"), tenant.create_investigator());
    tenant.create_admin().put("/policy", json!({"allow": [EMAIL], "terms": ["walnut"]})).expect_status(200);
    alice.put("/me/policy", json!({"show_in_private": ["custom", "contact"]})).expect_status(200);
    let text = format!("{CONTACT_NOTE} {PLAIN_NOTE}");
    let memory_id = alice.create_memory(&text);
    let read = |options| {
        let request = ivan.request_access_with(memory_id, options);
        alice.approve_request(&request).expect_status(200);
        ivan.read_protected(&request).expect_status(200)["content"].clone()
    };
    let expected = format!("Courier contact is {EMAIL} or call [contact:2] at the gate. [custom:3]");
    assert_eq!(read(json!({"findings": []})), expected);
    assert_eq!(read(json!({})), text);
}

fn an_owner_grant_keeps_what_their_private_memory_shows(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    alice.put("/me/policy", json!({"show_in_private": ["contact"]})).expect_status(200);
    let (agent, text) = (alice.create_agent(), format!("{CONTACT_NOTE} {HEALTH_NOTE}"));
    let request = agent.request_access(alice.create_memory(&text));
    alice.approve_request(&request).expect_status(200);
    assert_eq!(agent.read_protected(&request).expect_status(200)["content"], text);
}

fn a_copy_masks_what_only_show_in_private_unmasks(tenant: &Tenant) {
    let (alice, bob) = (tenant.create_person("alice"), tenant.create_person("bob"));
    alice.put("/me/policy", json!({"show_in_private": ["health"]})).expect_status(200);
    // The tag is a finding only next to a withheld sentence, and the copy's original does not have that sentence.
    let memory_id = alice.create_memory_with("He pleaded guilty in May.", json!({"tags": ["chemotherapy"]}));
    assert_eq!(alice.get_memory(memory_id).expect_status(200)["tags"], json!(["chemotherapy"]));
    let copy_id = alice.copy_memory(memory_id, json!({"audience": "workspace"}));
    assert_eq!(bob.get_memory(copy_id).expect_status(200)["tags"], json!(["[withheld:2]"]));
    assert!(!alice.get_original(copy_id).body_contains("chemotherapy"));
}

fn a_sentence_needs_the_approvals_of_its_strictest_topic(tenant: &Tenant) {
    let (alice, bob, rita) = (tenant.create_person("alice"), tenant.create_person("bob"), tenant.create_reviewer());
    let adam = tenant.create_admin();
    for sentence in TWO_TOPIC_SENTENCES {
        let (shared_id, private_id) = (alice.create_workspace_memory(sentence), alice.create_memory(sentence));
        let expected = json!([{"number": 1, "category": "withheld", "field": "content"}]);
        assert_eq!(bob.get_memory(shared_id).expect_status(200)["findings"], expected);
        for topic in ["health", "employment"] {
            adam.put("/policy", json!({"approvals": {topic: 2}, "show_in_private": [topic]})).expect_status(200);
            assert!(!alice.get_content(private_id).contains("Tom"), "{topic}: {sentence}");
            let request = bob.request_access_with(shared_id, json!({"findings": [1]}));
            let decided = rita.approve_request(&request);
            assert_eq!(decided.expect_status(200)["status"], "pending", "{topic}: {sentence}");
            assert!(decided.body_contains("health") && decided.body_contains("employment"), "{decided}");
            alice.approve_request(&request).expect_status(200);
            assert_eq!(bob.read_protected(&request).expect_status(200)["content"], sentence);
        }
    }
}

fn a_value_and_its_sentence_need_their_own_approvals(tenant: &Tenant) {
    let (alice, bob) = (tenant.create_person_with_roles("alice", &["admin"]), tenant.create_person("bob"));
    let memory_id = alice.create_workspace_memory(&format!("Priya was diagnosed with diabetes, so write to {EMAIL}."));
    for (strict_category, number, expected) in [
        ("health", 1, format!("[withheld:2] {EMAIL}")),
        ("contact", 2, "Priya was diagnosed with diabetes, so write to [contact:1].".to_owned()),
    ] {
        alice.put("/policy", json!({"approvals": {strict_category: 2}})).expect_status(200);
        let request = bob.request_access_with(memory_id, json!({"findings": [number]}));
        assert_eq!(alice.approve_request(&request).expect_status(200)["status"], "approved");
        assert_eq!(bob.read_protected(&request).expect_status(200)["content"], expected);
    }
}
