//! Channels, their members and guests.

use cordon_tests::*;

tenant_tests!(
    membership_is_checked_on_every_call,
    only_apps_change_an_apps_channel,
    only_members_change_a_persons_channel,
    a_creator_changes_the_channel_until_someone_else_removes_them,
    an_admin_removes_members_and_cannot_join,
    an_omitted_field_keeps_its_value,
    a_guest_neither_reads_nor_writes_the_workspace,
    a_guest_or_external_channel_cannot_read_the_workspace,
    only_an_app_puts_an_agent_in_a_channels_conversation,
    deleting_a_channel_erases_its_memories_permanently,
    a_name_may_contain_a_slash,
);

/// Returns an app that has created `eng`, with Alice and Bob, and `ops`, with Alice only.
pub fn set_up_two_channels(tenant: &Tenant) -> Caller {
    let app = tenant.create_app();
    app.put("/channels/eng", json!({"members": ["alice", "bob"]})).expect_status(200);
    app.put("/channels/ops", json!({"members": ["alice"]})).expect_status(200);
    app
}

pub fn create_channel_agent(app: &Caller, user: &str, channel: &str) -> Caller {
    app.create_agent_with(json!({"user": user, "channel": channel}))
}

fn membership_is_checked_on_every_call(tenant: &Tenant) {
    let (app, bob) = (set_up_two_channels(tenant), tenant.create_person("bob"));
    let (agent, direct_agent) = (create_channel_agent(&app, "bob", "eng"), bob.create_agent());
    let memory_id = create_channel_agent(&app, "alice", "eng").create_memory(PLAIN_NOTE);
    assert_eq!((agent.search_ids("walnut"), bob.search_ids("walnut")), (vec![memory_id], vec![memory_id]));

    app.delete("/channels/eng/members/bob").expect_status(204);
    let write_body = json!({"content": "Planted.", "audience": "channel", "channel": "eng"});
    for response in
        [agent.search("walnut", json!({})), agent.get_memory(memory_id), agent.post("/memories", write_body.clone())]
    {
        response.expect_error(403, "not_a_member");
    }
    bob.post("/memories", write_body).expect_error(403, "not_a_member");
    bob.get_memory(memory_id).expect_error(404, "not_found");
    assert_eq!(direct_agent.search("walnut", json!({})).expect_status(200)["pointers"], json!([]));

    app.put("/channels/eng/members/bob", Value::Null).expect_status(204);
    assert_eq!(agent.search_ids("walnut"), [memory_id]);
    app.put("/channels/eng", json!({"members": ["alice"]})).expect_status(200);
    agent.get("/memories").expect_error(403, "not_a_member");
}

fn only_apps_change_an_apps_channel(tenant: &Tenant) {
    let (app, alice, adam) = (set_up_two_channels(tenant), tenant.create_person("alice"), tenant.create_admin());
    for person in [&alice, &adam] {
        person.put("/channels/eng", json!({"members": ["alice", "adam"]})).expect_error(403, "role_required");
        person.put("/channels/eng/members/adam", Value::Null).expect_error(403, "role_required");
        person.put("/channels/new", json!({"members": ["alice", "adam"]})).expect_error(403, "role_required");
    }
    alice.delete("/channels/eng/members/bob").expect_error(403, "role_required");
    alice.delete("/channels/eng").expect_error(403, "role_required");
    assert_eq!(app.get("/channels/eng").expect_status(200)["members"], json!(["alice", "bob"]));
}

fn only_members_change_a_persons_channel(tenant: &Tenant) {
    let (alice, bob, adam) = (tenant.create_person("alice"), tenant.create_person("bob"), tenant.create_admin());
    alice.put("/channels/garden", json!({"members": ["alice"]})).expect_status(200);
    let memory_id = alice.create_memory_with(PLAIN_NOTE, json!({"audience": "channel", "channel": "garden"}));
    for (non_member, name) in [(&bob, "bob"), (&adam, "adam"), (&tenant.create_app(), "bob")] {
        non_member.put(&format!("/channels/garden/members/{name}"), Value::Null).expect_error(403, "role_required");
        non_member.put("/channels/garden", json!({"members": [name]})).expect_error(403, "role_required");
    }
    bob.post("/tokens", json!({"kind": "agent", "agent": "helper", "channel": "garden"}))
        .expect_error(403, "not_a_member");
    alice.put("/channels/garden/members/bob", Value::Null).expect_status(204);
    assert_eq!(bob.create_agent_with(json!({"channel": "garden"})).search_ids("walnut"), [memory_id]);
}

fn a_creator_changes_the_channel_until_someone_else_removes_them(tenant: &Tenant) {
    let (alice, bob, adam) = (tenant.create_person("alice"), tenant.create_person("bob"), tenant.create_admin());
    bob.put("/channels/garden", json!({"members": ["alice"]})).expect_status(200);
    let memory_id = alice.create_memory_with(PLAIN_NOTE, json!({"audience": "channel", "channel": "garden"}));
    bob.get_memory(memory_id).expect_error(404, "not_found");
    bob.get("/channels/garden").expect_status(200);
    bob.put("/channels/garden/members/bob", Value::Null).expect_status(204);
    bob.delete("/channels/garden/members/bob").expect_status(204);
    bob.put("/channels/garden", json!({"members": []})).expect_status(200);
    bob.put("/channels/garden", json!({"members": ["bob"]})).expect_status(200);
    bob.get_memory(memory_id).expect_status(200);

    type Removal<'a> = &'a dyn Fn(&str) -> TestResponse;
    let removals: [(&[&str], Removal<'_>); 5] = [
        (&["alice", "bob"], &|path| alice.put(path, json!({"members": ["alice"]}))),
        (&["alice", "bob"], &|path| alice.delete(&format!("{path}/members/bob"))),
        (&["alice"], &|path| alice.delete(&format!("{path}/members/bob"))),
        (&["bob"], &|path| adam.delete(&format!("{path}/members/bob"))),
        (&[], &|_| adam.delete("/users/bob")),
    ];
    for (index, (members, remove_creator)) in removals.into_iter().enumerate() {
        let path = format!("/channels/c{index}");
        bob.put(&path, json!({"members": members})).expect_status(200);
        assert_eq!(remove_creator(&path).get_outcome(), "ok", "{path}");
        let former_creator = tenant.create_person("bob");
        former_creator.put(&format!("{path}/members/bob"), Value::Null).expect_error(403, "role_required");
        former_creator.get(&path).expect_error(404, "not_found");
    }
}

fn an_admin_removes_members_and_cannot_join(tenant: &Tenant) {
    let (app, adam, bob) = (set_up_two_channels(tenant), tenant.create_admin(), tenant.create_person("bob"));
    let memory_id = create_channel_agent(&app, "alice", "eng").create_memory(PLAIN_NOTE);
    adam.delete("/apps/bot").expect_status(204);
    bob.get_memory(memory_id).expect_status(200);
    adam.delete("/channels/eng/members/bob").expect_status(204);
    bob.get_memory(memory_id).expect_error(404, "not_found");
    let fields = [("name", "eng"), ("user", "alice")];
    assert_eq!(adam.create_console_session().post("/console/admin/members", &fields).status, 303);
    adam.put("/channels/eng/members/adam", Value::Null).expect_error(403, "role_required");
    adam.put("/channels/eng", json!({"members": ["adam"]})).expect_error(403, "role_required");
    assert_eq!(adam.get("/channels/eng").expect_status(200)["members"], json!([]));
    tenant.create_app().put("/channels/eng/members/bob", Value::Null).expect_status(204);
    bob.get_memory(memory_id).expect_status(200);
}

fn an_omitted_field_keeps_its_value(tenant: &Tenant) {
    let app = tenant.create_app();
    app.put("/channels/eng", json!({"members": ["alice", "gus"], "guests": ["gus"], "external": true}))
        .expect_status(200);
    let channel = app.put("/channels/eng", json!({"members": ["alice", "bob", "gus"]})).expect_status(200);
    assert_eq!((&channel["guests"], &channel["external"]), (&json!(["gus"]), &json!(true)));
    let channel = app.put("/channels/eng", json!({"external": false})).expect_status(200);
    assert_eq!((&channel["members"], &channel["guests"]), (&json!(["alice", "bob", "gus"]), &json!(["gus"])));
    app.put("/channels/eng/members/gus", Value::Null).expect_status(204);
    assert_eq!(app.get("/channels/eng").expect_status(200)["guests"], json!(["gus"]));
}

fn a_guest_neither_reads_nor_writes_the_workspace(tenant: &Tenant) {
    let (app, memory_id) = (tenant.create_app(), tenant.create_person("alice").create_workspace_memory(PLAIN_NOTE));
    let (gus, earlier_agent) = (tenant.create_guest("gus"), app.create_agent_with(json!({"user": "gwen"})));
    assert_eq!(earlier_agent.search_ids("walnut"), [memory_id]);
    let guest_agent = app.create_agent_with(json!({"user": "gwen", "guest": true}));
    for guest in
        [&gus, &gus.create_agent(), &guest_agent, &earlier_agent, &app.create_agent_with(json!({"user": "gwen"}))]
    {
        assert!(guest.search_ids("walnut").is_empty() && guest.list_memory_ids().is_empty());
        guest.get_memory(memory_id).expect_error(404, "not_found");
        guest.search("walnut", json!({"audiences": ["workspace"]})).expect_error(403, "room_forbids");
    }
    gus.post("/memories", json!({"content": "Planted.", "audience": "workspace"})).expect_error(403, "room_forbids");
    let own_id = gus.create_memory("The gate opens at six.");
    gus.post(&format!("/memories/{own_id}/copies"), json!({"audience": "workspace"})).expect_error(403, "room_forbids");
}

fn a_guest_or_external_channel_cannot_read_the_workspace(tenant: &Tenant) {
    let (app, memory_id) =
        (set_up_two_channels(tenant), tenant.create_person("alice").create_workspace_memory(PLAIN_NOTE));
    let agent = create_channel_agent(&app, "alice", "eng");
    let is_workspace_visible = || {
        let is_found = agent.search_ids("walnut") == [memory_id];
        assert_eq!(agent.get_memory(memory_id).status, if is_found { 200 } else { 404 });
        is_found
    };
    assert!(is_workspace_visible());
    app.put("/channels/eng/members/gus", json!({"guest": true})).expect_status(204);
    assert!(!is_workspace_visible());
    app.delete("/channels/eng/members/gus").expect_status(204);
    assert!(is_workspace_visible());
    app.put("/channels/eng", json!({"external": true})).expect_status(200);
    assert!(!is_workspace_visible());
    app.put("/channels/eng", json!({"external": false})).expect_status(200);
    assert!(is_workspace_visible());
    tenant.create_guest("bob");
    assert!(!is_workspace_visible(), "the workspace is still visible after a member became a guest of the tenant");
}

fn only_an_app_puts_an_agent_in_a_channels_conversation(tenant: &Tenant) {
    let (app, alice) = (set_up_two_channels(tenant), tenant.create_person("alice"));
    let binding = json!({"kind": "agent", "agent": "helper", "channel": "eng", "conversation": "t1"});
    alice.post("/tokens", binding).expect_error(403, "role_required");
    alice.create_agent_with(json!({"conversation": "t1"}));
    app.create_agent_with(json!({"user": "alice", "channel": "eng", "conversation": "t1"}));
    let sharing_channel_binding = json!({"kind": "agent", "agent": "helper", "channel": "eng", "share": true});
    alice.post("/tokens", sharing_channel_binding).expect_error(422, "invalid");
}

fn deleting_a_channel_erases_its_memories_permanently(tenant: &Tenant) {
    let (app, adam, alice) = (set_up_two_channels(tenant), tenant.create_admin(), tenant.create_person("alice"));
    let conversation_agent = app.create_agent_with(json!({"user": "alice", "channel": "eng", "conversation": "t1"}));
    conversation_agent.create_memory(PLAIN_NOTE);
    conversation_agent.create_memory_with(PLAIN_NOTE, json!({"audience": "conversation"}));
    let kept_id = create_channel_agent(&app, "alice", "ops").create_memory(PLAIN_NOTE);
    assert_eq!(adam.delete("/channels/eng").expect_status(200)["erased"], 2);
    conversation_agent.get("/memories").expect_error(403, "not_a_member");

    app.put("/channels/eng", json!({"members": ["alice"]})).expect_status(200);
    assert_eq!((alice.search_ids("walnut"), alice.list_memory_ids()), (vec![kept_id], vec![kept_id]));
    let new_id = create_channel_agent(&app, "alice", "eng").create_memory(PLAIN_NOTE);
    assert_eq!(create_channel_agent(&app, "alice", "eng").search_ids("walnut"), [new_id]);
}

fn a_name_may_contain_a_slash(tenant: &Tenant) {
    let app = tenant.create_app();
    app.put("/channels/team%2Feng", json!({"members": ["idp|a+b@x.io"]})).expect_status(200);
    let agent = create_channel_agent(&app, "idp|a+b@x.io", "team/eng");
    assert_eq!(agent.get_memory(agent.create_memory(PLAIN_NOTE)).expect_status(200)["channel"], "team/eng");
    app.delete("/channels/team%2Feng/members/idp%7Ca%2Bb@x.io").expect_status(204);
    agent.get("/memories").expect_error(403, "not_a_member");
}
