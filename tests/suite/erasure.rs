//! Erasure, and its races with operations that could restore an erased memory.

use std::thread::sleep;
use std::time::Duration;

use cordon_tests::*;

use crate::channels::{create_channel_agent, set_up_two_channels};

tenant_tests!(
    deletion_cascades_to_copies_derivatives_and_requests,
    only_the_owner_or_an_admin_deletes,
    deactivation_erases_one_users_private_memory,
    expiry_does_not_cascade,
    retention_applies_to_existing_memories_of_one_audience,
    deletion_cascades_through_an_ended_conversation,
    erasure_races_with_classification_and_indexing,
    erasure_races_with_copying_and_derivation,
    erasure_races_with_a_protected_read,
    deactivation_races_with_writes,
    a_reactivated_user_keeps_no_previous_state,
    deleting_a_correction_erases_copies_of_an_expired_version,
);
deployment_tests!(no_row_of_an_erased_memory_remains);

fn deletion_cascades_to_copies_derivatives_and_requests(tenant: &Tenant) {
    let (alice, bob, rita) = (tenant.create_person("alice"), tenant.create_person("bob"), tenant.create_reviewer());
    let memory_id = alice.create_workspace_memory(CONTACT_NOTE);
    let copy_id = bob.copy_memory(memory_id, json!({"audience": "private"}));
    let summary_id = bob.create_memory_with("A courier is coming.", json!({"derived_from": [copy_id]}));
    let kept_id = bob.create_memory("The courier parks in the yard.");
    let request = bob.request_access_with(memory_id, json!({"reason": "for the kumquat fair"}));
    rita.approve_request(&request).expect_status(200);

    let preview = alice.get(&format!("/memories/{memory_id}/erasure"));
    assert!(preview.expect_status(200)["others"] == 2 && !preview.body_contains("is coming"), "{preview}");
    assert_eq!(alice.delete_memory(memory_id).expect_status(200)["erased"], 3);
    for _server_index in 0..2 {
        assert_eq!(bob.search_ids("courier"), [kept_id]);
    }
    for response in [
        bob.get_memory(memory_id),
        bob.get_original(copy_id),
        bob.get_memory(summary_id),
        bob.read_protected(&request),
        alice.delete_memory(memory_id),
    ] {
        response.expect_error(404, "not_found");
    }
    assert!(
        !rita.get("/access-requests").body_contains("kumquat") && !bob.get(&request.path()).body_contains("kumquat")
    );
}

fn only_the_owner_or_an_admin_deletes(tenant: &Tenant) {
    let (app, alice, bob) = (set_up_two_channels(tenant), tenant.create_person("alice"), tenant.create_person("bob"));
    let (private_id, shared_id, channel_agent) = (
        alice.create_memory(PLAIN_NOTE),
        alice.create_workspace_memory(PLAIN_NOTE),
        create_channel_agent(&app, "alice", "eng"),
    );
    let channel_memory_id = channel_agent.create_memory(PLAIN_NOTE);
    for (caller, memory_id, code) in [
        (&bob, shared_id, "role_required"),
        (&create_channel_agent(&app, "bob", "eng"), channel_memory_id, "person_required"),
        (&tenant.create_reviewer(), shared_id, "role_required"),
    ] {
        caller.delete_memory(memory_id).expect_error(403, code);
    }
    channel_agent.delete_memory(private_id).expect_error(404, "not_found");
    alice.create_agent().delete_memory(channel_memory_id).expect_error(404, "not_found");
    for (caller, memory_id) in
        [(&channel_agent, channel_memory_id), (&alice.create_agent(), private_id), (&tenant.create_admin(), shared_id)]
    {
        assert_eq!(caller.delete_memory(memory_id).expect_status(200)["erased"], 1);
    }
}

fn deactivation_erases_one_users_private_memory(tenant: &Tenant) {
    let (app, alice, bob, adam) = (
        set_up_two_channels(tenant),
        tenant.create_person("alice"),
        tenant.create_person("bob"),
        tenant.create_admin(),
    );
    let conversation_agent = app.create_agent_with(json!({"user": "alice", "channel": "eng", "conversation": "t1"}));
    let (private_id, shared_id, channel_memory_id) = (
        alice.create_memory(PLAIN_NOTE),
        alice.create_workspace_memory(PLAIN_NOTE),
        conversation_agent.create_memory(PLAIN_NOTE),
    );
    let copy_id = alice.copy_memory(private_id, json!({"audience": "workspace"}));
    alice.create_memory_with(PLAIN_NOTE, json!({"derived_from": [private_id]}));
    let conversation_memory_id = conversation_agent.create_memory_with(PLAIN_NOTE, json!({"audience": "conversation"}));
    let bob_conversation_agent = app.create_agent_with(json!({"user": "bob", "channel": "eng", "conversation": "t1"}));
    bob_conversation_agent
        .create_memory_with(PLAIN_NOTE, json!({"audience": "conversation", "derived_from": [conversation_memory_id]}));
    let bob_memory_ids = [
        bob.create_memory(PLAIN_NOTE),
        bob_conversation_agent.create_memory_with(PLAIN_NOTE, json!({"audience": "conversation"})),
    ];

    assert_eq!(app.delete("/users/alice").expect_status(200)["erased"], 4);
    for caller in [&alice, &conversation_agent] {
        caller.get("/memories").expect_error(401, "unauthenticated");
    }
    let remaining = sorted([shared_id, channel_memory_id, copy_id].into_iter().chain(bob_memory_ids));
    assert_eq!(sorted(bob.search_ids("walnut")), remaining);
    assert_eq!(sorted(adam.get_all_pages("/entries", "entries").iter().map(parse_id)), remaining);
}

fn expiry_does_not_cascade(tenant: &Tenant) {
    let (alice, adam) = (tenant.create_person("alice"), tenant.create_admin());
    let expiring_id = alice.create_memory_with(CONTACT_NOTE, json!({"ttl_seconds": 5}));
    let summary_id =
        alice.create_memory_async(json!({"content": "A courier is coming.", "derived_from": [expiring_id]}));
    let request = alice.request_access(expiring_id);
    alice.approve_request(&request).expect_status(200);
    alice.wait_until_classified(summary_id);
    wait_until("the memory expires", || alice.get_memory(expiring_id).status == 404);
    assert_eq!((alice.search_ids("courier"), alice.list_memory_ids()), (vec![summary_id], vec![summary_id]));
    alice.get_original(expiring_id).expect_error(404, "not_found");
    let read_response = alice.read_protected(&request);
    read_response.expect_error(404, "not_found");
    assert!(!read_response.body_contains(EMAIL), "a grant outlived its memory");
    assert_eq!(parse_ids(&adam.get("/entries").expect_status(200)["entries"]), [summary_id]);
    wait_until("the erasure is audited", || {
        !alice.get_audit_events(&format!("action=memory.erase&memory_id={expiring_id}")).is_empty()
    });
}

fn retention_applies_to_existing_memories_of_one_audience(tenant: &Tenant) {
    let (alice, adam) = (tenant.create_person("alice"), tenant.create_admin());
    let (private_id, shared_id) = (alice.create_memory(PLAIN_NOTE), alice.create_workspace_memory(PLAIN_NOTE));
    adam.put("/policy", json!({"retention_seconds": {"workspace": 1}})).expect_status(200);
    wait_until("the old memory expires", || alice.get_memory(shared_id).status == 404);
    assert_eq!(alice.search_ids("walnut"), [private_id]);
}

fn deletion_cascades_through_an_ended_conversation(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    let (source_id, direct_conversation_agent) =
        (alice.create_memory(PLAIN_NOTE), alice.create_agent_with(json!({"conversation": "t1"})));
    let conversation_memory_id = direct_conversation_agent
        .create_memory_with("Walnut draft.", json!({"audience": "conversation", "derived_from": [source_id]}));
    let copy_id = alice.copy_memory(conversation_memory_id, json!({"audience": "workspace"}));
    assert_eq!(direct_conversation_agent.delete("/conversations/t1").expect_status(200)["erased"], 1);
    assert_eq!(alice.list_memory_ids(), sorted([source_id, copy_id]));
    assert_eq!(alice.delete_memory(source_id).expect_status(200)["erased"], 2);
    assert!(alice.list_memory_ids().is_empty());
}

fn erasure_races_with_classification_and_indexing(tenant: &Tenant) {
    let (alice, adam) = (tenant.create_person("alice"), tenant.create_admin());
    run_concurrently(4, |thread_index| {
        for round in 0..6 {
            let memory_id = alice.create_memory_async(json!({"content": PLAIN_NOTE}));
            sleep(Duration::from_millis((thread_index * 6 + round) as u64 * 2));
            assert_eq!(alice.delete_memory(memory_id).expect_status(200)["erased"], 1);
            assert!(!alice.search_keyword_ids("walnut").contains(&memory_id));
        }
    });
    let last_id = alice.create_memory(PLAIN_NOTE);
    assert_eq!((alice.search_ids("walnut"), alice.list_memory_ids()), (vec![last_id], vec![last_id]));
    assert_eq!(adam.get("/backlog").expect_status(200)["pending"], 0);
}

fn erasure_races_with_copying_and_derivation(tenant: &Tenant) {
    let (alice, bob, adam) = (tenant.create_person("alice"), tenant.create_person("bob"), tenant.create_admin());
    for round in 0..6 {
        let source_id = alice.create_workspace_memory(PLAIN_NOTE);
        let child_id = bob.create_memory_with("Walnut delivery.", json!({"derived_from": [source_id]}));
        let responses = run_concurrently(5, |thread_index| match thread_index {
            0 => {
                sleep(Duration::from_millis(round * 4));
                alice.delete_memory(source_id)
            }
            1 => bob.post(&format!("/memories/{source_id}/copies"), json!({"audience": "private"})),
            2 => bob.post("/memories", json!({"content": "Walnut plans.", "derived_from": [source_id]})),
            3 => bob.post("/memories", json!({"content": "Walnut plans.", "derived_from": [child_id]})),
            _ => bob.post("/memories", json!({"content": "Walnut delivery soon.", "replaces": child_id})),
        });
        responses[0].expect_status(200);
        for response in &responses {
            assert!(matches!(response.get_outcome().as_str(), "ok" | "not_found"), "{response}");
        }
        assert_eq!(adam.get_all_pages("/entries", "entries"), Vec::<Value>::new());
        assert!(bob.search_ids("walnut").is_empty());
    }
}

fn erasure_races_with_a_protected_read(tenant: &Tenant) {
    let (alice, bob, ivan) = (tenant.create_person("alice"), tenant.create_person("bob"), tenant.create_investigator());
    for _round in 0..5 {
        let memory_id = alice.create_workspace_memory(CONTACT_NOTE);
        let request = bob.request_access(memory_id);
        alice.decide_request(&request, json!({"reads": 3})).expect_status(200);
        let responses = run_concurrently(3, |thread_index| {
            if thread_index == 0 { alice.delete_memory(memory_id) } else { bob.read_protected(&request) }
        });
        for response in &responses[1..] {
            assert!(response.body_contains(EMAIL) || response.get_outcome() == "not_found", "{response}");
        }
        bob.read_protected(&request).expect_error(404, "not_found");
        let released_count = responses.iter().filter(|response| response.body_contains(EMAIL)).count();
        let events = ivan.get_audit_events(&format!("request_id={}&action=access.read&refused=false", request.id));
        assert_eq!(events.len(), released_count);
    }
}

fn deactivation_races_with_writes(tenant: &Tenant) {
    let (app, adam) = (tenant.create_app(), tenant.create_admin());
    for round in 0..5 {
        let agent = app.create_agent_with(json!({"user": format!("leaver{round}")}));
        let responses = run_concurrently(4, |thread_index| match thread_index {
            0 => app.delete(&format!("/users/leaver{round}")),
            _ => agent.post("/memories", json!({"content": PLAIN_NOTE})),
        });
        responses.iter().for_each(|response| assert!(response.status < 500, "{response}"));
        assert_eq!(adam.get_all_pages("/entries", "entries"), Vec::<Value>::new());
    }
}

fn no_row_of_an_erased_memory_remains(kind: DeploymentKind) {
    let deployment = Deployment::start(kind);
    let tenant = deployment.create_tenant();
    let (app, alice, bob) = (set_up_two_channels(&tenant), tenant.create_person("alice"), tenant.create_person("bob"));
    let first_id = alice.create_memory_with(CONTACT_NOTE, json!({"audience": "workspace", "tags": ["gate"]}));
    bob.request_access(first_id);
    alice.post("/publications", json!({"memory_id": first_id, "reason": "for the site"})).expect_status(201);
    let second_id = alice.create_memory_with(CONTACT_NOTE, json!({"audience": "workspace", "replaces": first_id}));
    bob.request_access(bob.create_memory_with(CONTACT_NOTE, json!({"tags": ["gate"]})));
    create_channel_agent(&app, "alice", "eng").create_memory(PLAIN_NOTE);

    alice.delete_memory(second_id).expect_status(200);
    app.delete("/users/bob").expect_status(200);
    app.delete("/channels/eng").expect_status(200);
    let mut database = deployment.connect_database();
    assert_eq!(database.count_rows("audiences WHERE sealed_key IS NOT NULL AND (owner = 'bob' OR channel = 'eng')"), 0);
    for table in ["memories", "originals", "projections", "tags", "requests", "publications", "outbox"] {
        wait_until(&format!("{table} is empty"), || database.count_rows(table) == 0);
    }
}

fn a_reactivated_user_keeps_no_previous_state(tenant: &Tenant) {
    let (app, alice, bob) = (
        set_up_two_channels(tenant),
        tenant.create_person("alice"),
        tenant.create_person_with_roles("bob", &["reviewer"]),
    );
    let shared_id = alice.create_workspace_memory(CONTACT_NOTE);
    create_channel_agent(&app, "alice", "eng").create_memory(PLAIN_NOTE);
    bob.put("/me/policy", json!({"show_in_private": ["contact"]})).expect_status(200);
    bob.create_memory_with(PLAIN_NOTE, json!({"idempotency_key": "turn-1"}));
    let (agent, granted) = (bob.create_agent(), bob.request_access(shared_id));
    alice.approve_request(&granted).expect_status(200);
    app.delete("/users/bob").expect_status(200);
    app.post("/tokens", json!({"kind": "agent", "agent": "helper", "user": "bob"}))
        .expect_error(401, "unauthenticated");

    let reactivated = tenant.create_person("bob");
    for old_caller in [&bob, &agent] {
        old_caller.get("/me").expect_error(401, "unauthenticated");
    }
    assert_eq!(
        (reactivated.list_memory_ids(), &reactivated.get("/me").expect_status(200)["roles"]),
        (vec![shared_id], &json!([]))
    );
    reactivated.read_protected(&granted).expect_error(410, "revoked");
    reactivated
        .post("/memories", json!({"content": PLAIN_NOTE, "idempotency_key": "turn-1"}))
        .expect_error(410, "erased");
    assert!(!reactivated.get_memory(reactivated.create_memory(CONTACT_NOTE)).body_contains(EMAIL));
}

#[test]
fn erased_ciphertext_and_keys_are_removed_from_the_sqlite_files() {
    let deployment = Deployment::start(DeploymentKind::Embedded);
    let tenant = deployment.create_tenant();
    let (alice, adam) = (tenant.create_person("alice"), tenant.create_admin());
    let shared_id = adam.create_workspace_memory(CONTACT_NOTE);
    alice.create_memory(CONTACT_NOTE);
    let ciphertexts = deployment.connect_database().query_rows(
        "SELECT sealed_original FROM originals UNION ALL SELECT sealed_projection FROM projections
        UNION ALL SELECT sealed_key FROM audiences WHERE owner = 'alice'",
    );
    let count_values_on_disk = || {
        let files = deployment.list_files();
        let bytes: Vec<u8> = files.iter().flat_map(|path| std::fs::read(path).unwrap_or_default()).collect();
        ciphertexts.iter().filter(|row| bytes.windows(32).any(|window| window == &row[0][..32])).count()
    };
    assert_eq!(count_values_on_disk(), 5);
    adam.delete_memory(shared_id).expect_status(200);
    adam.delete("/users/alice").expect_status(200);
    wait_until("no erased ciphertext or key is on disk", || {
        sleep(Duration::from_secs(1));
        count_values_on_disk() == 0
    });
}

fn deleting_a_correction_erases_copies_of_an_expired_version(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    let old_id = alice.create_memory_with(PLAIN_NOTE, json!({"ttl_seconds": 8}));
    let copy_id = alice.copy_memory(old_id, json!({"audience": "workspace"}));
    let new_id = alice.create_memory_with("The walnut shelf arrives on Friday.", json!({"replaces": old_id}));
    wait_until("the old version is purged", || {
        !alice.get_audit_events(&format!("action=memory.erase&memory_id={old_id}")).is_empty()
    });
    assert_eq!(alice.delete_memory(new_id).expect_status(200)["erased"], 2);
    alice.get_memory(copy_id).expect_error(404, "not_found");
}
