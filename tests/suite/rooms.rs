//! What each room sees and where it may write.

use cordon_tests::*;

use crate::channels::{create_channel_agent, set_up_two_channels};

tenant_tests!(
    an_invisible_memory_is_indistinguishable_from_a_missing_one,
    a_direct_agent_gets_pointers_and_no_text,
    a_search_reports_the_audiences_it_excluded,
    an_agent_writes_only_to_its_own_room,
    a_sharing_agent_has_no_private_memory,
    a_project_token_is_restricted_to_its_project,
    a_conversation_is_keyed_by_room_and_name,
    admins_and_investigators_see_entries_without_text,
    a_reply_is_checked_against_its_destination,
    a_private_placeholder_is_rejected_in_a_channel_reply,
);

fn an_invisible_memory_is_indistinguishable_from_a_missing_one(tenant: &Tenant) {
    let hidden_id = tenant.create_person("alice").create_memory(CONTACT_NOTE);
    let bob = tenant.create_person("bob");
    for caller in [&bob, &bob.create_agent()] {
        let call_every_route = |id: Uuid| {
            let path = format!("/memories/{id}");
            let responses = [
                caller.get_memory(id),
                caller.get_original(id),
                caller.delete_memory(id),
                caller.try_request_access(id, json!({})),
                caller.get(&format!("{path}/history")),
                caller.get(&format!("{path}/erasure")),
                caller.delete(&format!("{path}/findings/1")),
                caller.post(&format!("{path}/copies"), json!({"audience": "workspace"})),
                caller.post("/memories", json!({"content": "A summary.", "derived_from": [id]})),
                caller.post("/memories", json!({"content": "A correction.", "replaces": id})),
                caller.post("/publications", json!({"memory_id": id, "reason": "for the site"})),
                caller.post("/replies/check", json!({"text": "Fine.", "memory_ids": [id]})),
            ];
            for response in &responses {
                assert!(response.status < 500, "{response}");
            }
            responses.map(|response| (response.status, response.text.replace(&id.to_string(), "ID")))
        };
        assert_eq!(call_every_route(hidden_id), call_every_route(Uuid::now_v7()));
    }
    assert!(bob.list_memory_ids().is_empty());
}

fn a_direct_agent_gets_pointers_and_no_text(tenant: &Tenant) {
    let app = set_up_two_channels(tenant);
    let channel_memory_id = create_channel_agent(&app, "alice", "eng").create_memory(PLAIN_NOTE);
    create_channel_agent(&app, "alice", "ops").create_memory(PLAIN_NOTE);
    let direct_agent = app.create_agent_with(json!({"user": "bob"}));
    let response = direct_agent.search("walnut", json!({}));
    assert_eq!(response.expect_status(200)["pointers"], json!([{"id": channel_memory_id, "channel": "eng"}]));
    assert!(response.json()["results"] == json!([]) && !response.body_contains("shelf"));
    direct_agent.get_memory(channel_memory_id).expect_error(404, "not_found");
    assert!(!direct_agent.post("/context", json!({"query": "walnut"})).body_contains("shelf"));
    assert_eq!(
        create_channel_agent(&app, "alice", "ops").search("walnut", json!({})).expect_status(200)["pointers"],
        json!([])
    );
}

fn a_search_reports_the_audiences_it_excluded(tenant: &Tenant) {
    let app = set_up_two_channels(tenant);
    app.put("/channels/ops", json!({"external": true})).expect_status(200);
    let rooms = [
        (app.create_agent_with(json!({"user": "alice"})), vec!["channel"]),
        (create_channel_agent(&app, "alice", "eng"), vec!["private"]),
        (create_channel_agent(&app, "alice", "ops"), vec!["private", "workspace"]),
        (app.create_agent_with(json!({"user": "alice", "share": true})), vec!["private"]),
    ];
    for (agent, forbidden_audiences) in rooms {
        let response = agent.search("walnut", json!({})).expect_status(200);
        assert!(response["scope"].as_str().unwrap().ends_with('.'));
        for audience in forbidden_audiences {
            let withheld = json!({"audience": audience, "code": "room_forbids"});
            assert!(response["withheld"].as_array().unwrap().contains(&withheld), "{response}");
            agent.search("walnut", json!({"audiences": [audience]})).expect_error(403, "room_forbids");
            agent.get(&format!("/memories?audience={audience}")).expect_error(403, "room_forbids");
        }
    }
}

fn an_agent_writes_only_to_its_own_room(tenant: &Tenant) {
    let app = set_up_two_channels(tenant);
    let (direct_agent, channel_agent) =
        (app.create_agent_with(json!({"user": "alice"})), create_channel_agent(&app, "alice", "eng"));
    let post_memory = |agent: &Caller, audience: &str, channel: Option<&str>| {
        agent.post("/memories", json!({"content": PLAIN_NOTE, "audience": audience, "channel": channel}))
    };
    post_memory(&direct_agent, "workspace", None).expect_error(403, "sharing_forbidden");
    post_memory(&direct_agent, "channel", Some("eng")).expect_error(403, "sharing_forbidden");
    post_memory(&channel_agent, "workspace", None).expect_error(403, "sharing_forbidden");
    post_memory(&channel_agent, "channel", Some("ops")).expect_error(403, "sharing_forbidden");
    post_memory(&channel_agent, "private", None).expect_error(403, "room_forbids");
    assert_eq!(
        direct_agent.get_memory(direct_agent.create_memory(PLAIN_NOTE)).expect_status(200)["audience"],
        "private"
    );
    let channel_memory = channel_agent.get_memory(channel_agent.create_memory(PLAIN_NOTE)).expect_status(200);
    assert_eq!(
        [&channel_memory["audience"], &channel_memory["channel"], &channel_memory["owner"]],
        ["channel", "eng", "alice"]
    );
}

fn a_sharing_agent_has_no_private_memory(tenant: &Tenant) {
    let (app, alice) = (set_up_two_channels(tenant), tenant.create_person("alice"));
    let (private_id, sharing_agent) =
        (alice.create_memory(PLAIN_NOTE), alice.create_agent_with(json!({"share": true})));
    create_channel_agent(&app, "alice", "eng").create_memory(PLAIN_NOTE);
    let response = sharing_agent.search("walnut", json!({})).expect_status(200);
    assert_eq!((&response["results"], &response["pointers"]), (&json!([]), &json!([])));
    sharing_agent.get_memory(private_id).expect_error(404, "not_found");
    sharing_agent
        .post("/memories", json!({"content": PLAIN_NOTE, "audience": "private"}))
        .expect_error(403, "room_forbids");
    let conversation_binding = json!({"kind": "agent", "agent": "helper", "share": true, "conversation": "t1"});
    alice.post("/tokens", conversation_binding).expect_error(422, "invalid");
    let shared_id = sharing_agent.create_memory("Builds run on every push.");
    assert_eq!(tenant.create_person("bob").search_ids("builds"), [shared_id]);
}

fn a_project_token_is_restricted_to_its_project(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    let (no_project_id, other_project_id) =
        (alice.create_memory(PLAIN_NOTE), alice.create_memory_with(CONTACT_NOTE, json!({"project": "shed"})));
    let agent = alice.create_agent_with(json!({"project": "attic"}));
    let own_id = agent.create_memory(PLAIN_NOTE);
    assert_eq!(alice.get_memory(own_id).expect_status(200)["project"], "attic");
    assert_eq!(sorted(agent.search_ids("walnut courier")), sorted([no_project_id, own_id]));
    assert_eq!(agent.list_memory_ids(), sorted([no_project_id, own_id]));
    for response in [
        agent.get_memory(other_project_id),
        agent.delete_memory(other_project_id),
        agent.try_request_access(other_project_id, json!({})),
    ] {
        response.expect_error(404, "not_found");
    }
    for response in [agent.search("courier", json!({"project": "shed"})), agent.get("/memories?project=shed")] {
        response.expect_error(403, "room_forbids");
        assert!(!response.body_contains(&other_project_id.to_string()));
    }
    agent.post("/memories", json!({"content": PLAIN_NOTE, "project": "shed"})).expect_error(403, "sharing_forbidden");
}

fn a_conversation_is_keyed_by_room_and_name(tenant: &Tenant) {
    let app = set_up_two_channels(tenant);
    let create_conversation_agent = |user: &str, channel: Option<&str>, name: &str| {
        app.create_agent_with(json!({"user": user, "channel": channel, "conversation": name}))
    };
    let create_conversation_memory =
        |agent: &Caller| agent.create_memory_with(PLAIN_NOTE, json!({"audience": "conversation"}));
    let (alice_in_eng, bob_in_eng) =
        (create_conversation_agent("alice", Some("eng"), "t1"), create_conversation_agent("bob", Some("eng"), "t1"));
    let alice_direct = create_conversation_agent("alice", None, "t1");
    let (alice_memory_id, bob_memory_id, direct_memory_id) = (
        create_conversation_memory(&alice_in_eng),
        create_conversation_memory(&bob_in_eng),
        create_conversation_memory(&alice_direct),
    );

    assert_eq!(sorted(bob_in_eng.search_ids("walnut")), sorted([alice_memory_id, bob_memory_id]));
    assert_eq!(alice_direct.search_ids("walnut"), [direct_memory_id]);
    assert_eq!(tenant.create_person("alice").list_memory_ids(), sorted([alice_memory_id, direct_memory_id]));
    let other_conversation_agent = create_conversation_agent("alice", Some("eng"), "t2");
    assert!(other_conversation_agent.search_ids("walnut").is_empty());
    other_conversation_agent.delete("/conversations/t1").expect_error(403, "room_forbids");
    for other_room_agent in
        [create_conversation_agent("alice", Some("ops"), "t1"), create_conversation_agent("bob", None, "t1")]
    {
        assert!(other_room_agent.search_ids("walnut").is_empty());
        assert_eq!(other_room_agent.delete("/conversations/t1").expect_status(200)["erased"], 0);
    }
    assert_eq!(bob_in_eng.delete("/conversations/t1").expect_status(200)["erased"], 2);
    assert_eq!(tenant.create_person("alice").list_memory_ids(), [direct_memory_id]);
}

fn admins_and_investigators_see_entries_without_text(tenant: &Tenant) {
    let (alice, adam, ivan) = (tenant.create_person("alice"), tenant.create_admin(), tenant.create_investigator());
    let source = alice.create_memory(PLAIN_NOTE);
    let metadata = json!({"derived_from": [source], "provenance": {"tool": "marzipan"}, "tags": ["quokka"]});
    let memory_id = alice.create_memory_with(HEALTH_NOTE, metadata);
    adam.create_memory("The gate opens at six.");

    let (admin_view, investigator_view) = (adam.get("/entries?owner=alice"), ivan.get("/entries?owner=alice"));
    assert_eq!(sorted(parse_ids(&admin_view.expect_status(200)["entries"])), sorted([source, memory_id]));
    for text in ["health", "marzipan", "derived_from"] {
        assert!(!admin_view.body_contains(text) && investigator_view.body_contains(text), "{text}");
    }
    for text in ["walnut", "insulin", "quokka"] {
        assert!(!admin_view.body_contains(text) && !investigator_view.body_contains(text), "{text}");
    }
    for privileged_user in [&adam, &ivan] {
        privileged_user.get_memory(source).expect_error(404, "not_found");
        assert!(!privileged_user.get(&format!("/memories/{source}/erasure")).body_contains("walnut"));
    }
    ivan.delete_memory(source).expect_error(404, "not_found");
    assert_eq!(adam.delete_memory(source).expect_status(200)["erased"], 2);
}

fn a_reply_is_checked_against_its_destination(tenant: &Tenant) {
    let app = set_up_two_channels(tenant);
    app.put("/channels/ops", json!({"external": true})).expect_status(200);
    let (direct_agent, channel_agent) =
        (app.create_agent_with(json!({"user": "alice"})), create_channel_agent(&app, "alice", "eng"));
    let private_text = "My design review with the platform group is on Thursday afternoon in the small library.";
    let (private_id, channel_memory_id) =
        (direct_agent.create_memory(private_text), channel_agent.create_memory("The code review rota changed."));
    let shared_id = tenant.create_person("bob").create_workspace_memory("Every review needs a ticket.");
    let check_reply = |agent: &Caller, channel: &str, text: &str, used_ids: &[Uuid]| {
        let verdict = agent
            .post("/replies/check", json!({"channel": channel, "text": text, "memory_ids": used_ids}))
            .expect_status(200);
        assert_eq!(verdict["allowed"], verdict["code"].is_null());
        verdict["code"].as_str().unwrap_or("allowed").to_owned()
    };
    assert_eq!(check_reply(&channel_agent, "eng", "The rota changed.", &[channel_memory_id, shared_id]), "allowed");
    assert_eq!(check_reply(&direct_agent, "eng", "Open a ticket.", &[shared_id]), "allowed");
    assert_eq!(check_reply(&direct_agent, "eng", "Thursday.", &[private_id]), "room_forbids");
    assert_eq!(check_reply(&channel_agent, "eng", "Thursday.", &[private_id]), "room_forbids");
    assert_eq!(check_reply(&channel_agent, "ops", "The rota changed.", &[channel_memory_id]), "room_forbids");
    assert_eq!(check_reply(&direct_agent, "ops", "Open a ticket.", &[shared_id]), "room_forbids");
    assert_eq!(check_reply(&direct_agent, "eng", &format!("As noted: {private_text}"), &[]), "room_forbids");
    assert_eq!(check_reply(&channel_agent, "eng", &format!("Write to {EMAIL} today."), &[]), "protected_text");
    // A token that cannot see the memory must not be able to detect it by guessing its text.
    assert_eq!(check_reply(&create_channel_agent(&app, "bob", "eng"), "eng", private_text, &[]), "allowed");
}

fn a_private_placeholder_is_rejected_in_a_channel_reply(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    alice.put("/channels/eng", json!({"members": ["alice"]})).expect_status(200);
    let check_reply = |text| {
        alice.create_agent().post("/replies/check", json!({"channel": "eng", "text": text})).expect_status(200)["code"]
            .clone()
    };
    assert_eq!(check_reply("Notes. [health:1]"), "room_forbids");
    assert_eq!(check_reply("Notes. [withheld:1] Ask [contact:2]."), Value::Null);
}
