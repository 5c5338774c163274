//! Derivatives, filed copies and corrections.

use std::sync::atomic::{AtomicBool, Ordering};

use cordon_tests::*;

use crate::channels::{create_channel_agent, set_up_two_channels};

tenant_tests!(
    a_derivative_is_no_wider_than_any_source,
    a_copy_has_a_new_owner_and_only_the_projection,
    a_copy_is_masked_further_for_its_new_audience,
    a_correction_replaces_earlier_versions,
    a_correction_requires_the_same_audience_and_delete_permission,
    a_correction_inherits_lineage,
    concurrent_corrections_leave_one_live_version,
    a_list_has_one_live_version_during_corrections
);

fn a_derivative_is_no_wider_than_any_source(tenant: &Tenant) {
    let (app, alice) = (set_up_two_channels(tenant), tenant.create_person("alice"));
    let channel_conversation_agent =
        app.create_agent_with(json!({"user": "alice", "channel": "eng", "conversation": "t1"}));
    let direct_conversation_agent = alice.create_agent_with(json!({"conversation": "t1"}));
    let audiences = [
        ("workspace", &alice, json!({"audience": "workspace"})),
        ("eng", &alice, json!({"audience": "channel", "channel": "eng"})),
        ("ops", &alice, json!({"audience": "channel", "channel": "ops"})),
        ("channel conversation", &channel_conversation_agent, json!({"audience": "conversation"})),
        ("private", &alice, json!({"audience": "private"})),
        ("direct conversation", &direct_conversation_agent, json!({"audience": "conversation"})),
    ];
    let is_allowed = |source: &str, target: &str| {
        source == "workspace"
            || source == target
            || [("eng", "channel conversation"), ("private", "direct conversation")].contains(&(source, target))
    };
    let workspace_memory_id = alice.create_workspace_memory(PLAIN_NOTE);
    for (source_audience, owner, fields) in &audiences {
        let source = owner.create_memory_with(PLAIN_NOTE, fields.clone());
        for (target_audience, writer, fields) in &audiences {
            let mut body = fields.clone();
            (body["content"], body["derived_from"]) = (json!("A summary."), json!([workspace_memory_id, source]));
            let expected = match writer.get_memory(source).status {
                200 if is_allowed(source_audience, target_audience) => "ok",
                200 => "sharing_forbidden",
                _ => "not_found",
            };
            assert_eq!(
                writer.post("/memories", body).get_outcome(),
                expected,
                "from {source_audience} to {target_audience}"
            );
        }
    }
}

fn a_copy_has_a_new_owner_and_only_the_projection(tenant: &Tenant) {
    let (app, bob, carol) = (set_up_two_channels(tenant), tenant.create_person("bob"), tenant.create_person("carol"));
    let channel_memory_id = create_channel_agent(&app, "alice", "eng")
        .create_memory_with(CONTACT_NOTE, json!({"provenance": {"tool": "marzipan"}}));
    let copies_path = format!("/memories/{channel_memory_id}/copies");
    bob.post(&copies_path, json!({"audience": "channel", "channel": "ops"})).expect_error(403, "not_a_member");
    carol.post(&copies_path, json!({"audience": "workspace"})).expect_error(404, "not_found");

    let copy = bob.copy_memory(channel_memory_id, json!({"audience": "workspace"}));
    assert_eq!(carol.get_memory(copy).expect_status(200)["owner"], "bob");
    assert_eq!(carol.get_content(copy), bob.get_content(channel_memory_id));
    assert!(bob.get_original(copy).expect_status(200)["content"].as_str().unwrap().contains("Courier"));
    for response in [bob.get_original(copy), bob.get_memory(copy), bob.get("/originals")] {
        assert!(!response.body_contains(EMAIL) && !response.body_contains("marzipan"), "{response}");
    }
    carol.try_request_access(copy, json!({})).expect_error(409, "nothing_releasable");
}

fn a_copy_is_masked_further_for_its_new_audience(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    alice.put("/me/policy", json!({"show_in_private": ["contact"]})).expect_status(200);
    let memory_id = alice.create_memory(&format!("{CONTACT_NOTE} {HEALTH_NOTE}"));
    assert!(alice.get_content(memory_id).contains(EMAIL) && alice.get_content(memory_id).contains("[health:"));
    let copy = tenant.create_person("bob").get_memory(alice.copy_memory(memory_id, json!({"audience": "workspace"})));
    assert!(copy.body_contains("courier") && !copy.body_contains(EMAIL) && !copy.body_contains("health"), "{copy}");
}

fn a_correction_replaces_earlier_versions(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    let first_id = alice.create_memory("The lantern demo is on Monday at 10.");
    let second_id =
        alice.create_agent().create_memory_with("The lantern demo is on Monday at 11.", json!({"replaces": first_id}));
    let third_id = alice.create_memory_with("The lantern demo is on Monday at 11.", json!({"replaces": second_id}));
    assert_eq!((alice.search_ids("lantern demo"), alice.list_memory_ids()), (vec![third_id], vec![third_id]));
    assert_eq!(
        parse_ids(&alice.get(&format!("/memories/{third_id}/history")).expect_status(200)["memories"]),
        [first_id, second_id, third_id]
    );

    assert_eq!(alice.delete_memory(third_id).expect_status(200)["erased"], 3);
    assert!(alice.search_ids("lantern demo").is_empty());
    for response in
        [alice.get_memory(first_id), alice.get_original(first_id), alice.get(&format!("/memories/{second_id}/history"))]
    {
        response.expect_error(404, "not_found");
    }
}

fn a_correction_requires_the_same_audience_and_delete_permission(tenant: &Tenant) {
    let (alice, bob) = (tenant.create_person("alice"), tenant.create_person("bob"));
    let (private_id, shared_id) = (alice.create_memory(PLAIN_NOTE), alice.create_workspace_memory(PLAIN_NOTE));
    let post_correction = |writer: &Caller, old_id: Uuid, audience: &str| {
        writer.post("/memories", json!({"content": "It arrives on Friday.", "audience": audience, "replaces": old_id}))
    };
    post_correction(&alice, private_id, "workspace").expect_error(422, "invalid");
    post_correction(&alice, shared_id, "private").expect_error(422, "invalid");
    post_correction(&bob, shared_id, "workspace").expect_error(403, "role_required");
    post_correction(&tenant.create_admin(), private_id, "private").expect_error(404, "not_found");
    assert_eq!(alice.list_memory_ids(), sorted([private_id, shared_id]));
}

fn a_correction_inherits_lineage(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    let source = alice.create_memory(PLAIN_NOTE);
    let summary_id = alice.create_memory_with("Walnut delivery this week.", json!({"derived_from": [source]}));
    let corrected_id = alice.create_memory_with("Walnut delivery next week.", json!({"replaces": summary_id}));
    alice.create_memory_with("Walnut plans.", json!({"derived_from": [corrected_id]}));
    assert_eq!(alice.delete_memory(source).expect_status(200)["erased"], 4);
    assert!(alice.list_memory_ids().is_empty());
}

fn concurrent_corrections_leave_one_live_version(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    let first_id = alice.create_memory("The lantern demo is in room 0.");
    let responses = run_concurrently(8, |index| {
        assert_eq!(alice.search_ids("lantern demo").len(), 1);
        let response = alice.post(
            "/memories",
            json!({"content": format!("The lantern demo is in room {index}."), "replaces": first_id}),
        );
        assert_eq!(alice.search_ids("lantern demo").len(), 1);
        response
    });
    assert!(responses.iter().all(|response| response.status < 500));
    let correction_ids: Vec<Uuid> =
        responses.iter().filter(|response| response.status < 300).map(|response| parse_id(&response.json())).collect();
    correction_ids.iter().for_each(|id| drop(alice.wait_until_classified(*id)));
    let live_ids = alice.list_memory_ids();
    assert!(live_ids.len() == 1 && correction_ids.contains(&live_ids[0]));
    assert_eq!(alice.search_ids("lantern demo"), live_ids);
}

fn a_list_has_one_live_version_during_corrections(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    let first_id = alice.create_memory("The lantern demo is in room 0.");
    let is_done = AtomicBool::new(false);
    run_concurrently(3, |thread_index| {
        if thread_index == 0 {
            let post_correction = |old_id, room| {
                alice.create_memory_with(&format!("The lantern demo is in room {room}."), json!({"replaces": old_id}))
            };
            let outcome = std::panic::catch_unwind(|| (1..25).fold(first_id, post_correction));
            is_done.store(true, Ordering::Relaxed);
            outcome.unwrap();
        }
        while !is_done.load(Ordering::Relaxed) {
            let listed = alice.get_all_pages("/memories", "memories");
            assert_eq!(listed.iter().filter(|memory| memory["status"] == "ready").count(), 1, "{listed:?}");
            assert_eq!(alice.search_keyword_ids("lantern").len(), 1);
        }
    });
}
