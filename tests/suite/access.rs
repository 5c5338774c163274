//! Protected access: requests, decisions and reads.

use cordon_core::Time;
use cordon_tests::*;

use crate::channels::{create_channel_agent, set_up_two_channels};

tenant_tests!(
    a_grant_restores_only_what_was_approved,
    a_decider_cannot_widen_a_request,
    a_handle_is_bound_to_its_requester,
    only_the_owner_or_another_reviewer_decides,
    a_request_for_an_owners_private_memory_is_decided_only_by_the_owner,
    deciders_see_no_values_and_only_their_audiences,
    an_agent_lists_only_its_own_requests_of_this_room,
    credentials_are_never_released,
    a_read_requires_a_direct_room_and_current_visibility,
    an_investigator_needs_a_grant_and_the_role,
    several_approvals_give_the_narrowest_grant,
    denial_and_revocation_are_final,
    a_long_poll_returns_on_a_decision,
    a_long_poll_ends_when_its_token_is_revoked,
    a_protected_memory_needs_the_highest_topic_approval_count,
);

/// Returns Alice's workspace memory with two findings, Bob's agent, and a reviewer.
pub fn set_up_contact_memory(tenant: &Tenant) -> (Uuid, Caller, Caller) {
    (
        tenant.create_person("alice").create_workspace_memory(CONTACT_NOTE),
        tenant.create_person("bob").create_agent(),
        tenant.create_reviewer(),
    )
}

fn get_seconds_until_expiry(request: &Value, start_field: &str) -> i64 {
    let get_millis = |field: &str| request[field].as_str().unwrap().parse::<Time>().unwrap().millis();
    (get_millis("expires_at") - get_millis(start_field)) / 1000
}

pub fn get_grant_seconds(request: &Value) -> i64 {
    get_seconds_until_expiry(request, "decided_at")
}

fn a_grant_restores_only_what_was_approved(tenant: &Tenant) {
    let (memory_id, agent, rita) = set_up_contact_memory(tenant);
    let request = agent.request_access(memory_id);
    assert_eq!(get_seconds_until_expiry(&agent.get(&request.path()).expect_status(200), "created_at"), 3600);
    agent.read_protected(&request).expect_error(409, "pending");
    assert_eq!(
        get_grant_seconds(&rita.decide_request(&request, json!({"findings": [2], "reads": 2})).expect_status(200)),
        900
    );
    for reads_left in [1, 0] {
        let released = agent.read_protected(&request).expect_status(200);
        assert_eq!(released["content"], CONTACT_NOTE.replace(EMAIL, "[contact:1]"));
        assert_eq!(released["reads_left"], reads_left);
    }
    agent.read_protected(&request).expect_error(410, "exhausted");
    assert_eq!(agent.get(&request.path()).expect_status(200)["status"], "exhausted");
    assert!(!agent.get_memory(memory_id).body_contains(PHONE) && agent.search_keyword_ids("123456").is_empty());
}

fn a_decider_cannot_widen_a_request(tenant: &Tenant) {
    let (memory_id, agent, rita) = set_up_contact_memory(tenant);
    for options in
        [json!({"findings": [3]}), json!({"ttl_seconds": 0}), json!({"ttl_seconds": 86_401}), json!({"reason": " "})]
    {
        agent.try_request_access(memory_id, options).expect_error(422, "invalid");
    }
    let request = agent.request_access_with(memory_id, json!({"findings": [1]}));
    for terms in [json!({"findings": [1, 2]}), json!({"reads": 0}), json!({"reads": 4}), json!({"ttl_seconds": 3601})] {
        rita.decide_request(&request, terms).expect_error(422, "invalid");
    }
    rita.approve_request(&request).expect_status(200);
    let released = agent.read_protected(&request);
    assert!(released.body_contains(EMAIL) && !released.body_contains(PHONE) && released.json()["reads_left"] == 0);
}

fn a_handle_is_bound_to_its_requester(tenant: &Tenant) {
    let (memory_id, agent, rita) = set_up_contact_memory(tenant);
    let (request, bob) = (agent.request_access(memory_id), tenant.create_person("bob"));
    rita.approve_request(&request).expect_status(200);
    let other_tenant_user = tenant.create_sibling_tenant().create_person("bob").create_agent();
    for other in
        [&rita, &rita.create_agent(), &bob, &bob.create_agent_with(json!({"agent": "another"})), &other_tenant_user]
    {
        other.read_protected(&request).expect_error(404, "not_found");
    }
    tenant.create_caller(&request.handle).read_protected(&request).expect_error(401, "unauthenticated");
    for response in [agent.get(&request.path()), rita.get("/access-requests"), bob.get("/audit")] {
        assert!(response.status == 200 && !response.body_contains(&request.handle), "{response}");
    }
    assert!(bob.create_agent().read_protected(&request).body_contains(EMAIL));
}

fn only_the_owner_or_another_reviewer_decides(tenant: &Tenant) {
    let (memory_id, agent, rita) = set_up_contact_memory(tenant);
    let (request, alice) = (agent.request_access(memory_id), tenant.create_person("alice"));
    for caller in [&agent, &alice.create_agent(), &rita.create_agent()] {
        caller.approve_request(&request).expect_error(403, "person_required");
    }
    tenant.create_person("bob").approve_request(&request).expect_error(403, "role_required");
    let unrelated_user = tenant.create_person_with_roles("carol", &["admin", "investigator"]);
    for response in [
        unrelated_user.approve_request(&request),
        unrelated_user.get(&request.path()),
        unrelated_user.delete(&request.path()),
    ] {
        response.expect_error(404, "not_found");
    }
    rita.approve_request(&rita.create_agent().request_access(memory_id)).expect_error(403, "self_approval");
    rita.approve_request(&rita.request_access(memory_id)).expect_error(403, "self_approval");
    agent.read_protected(&request).expect_error(409, "pending");
    alice.approve_request(&request).expect_status(200);
    rita.deny_request(&request).expect_error(409, "already_decided");
}

fn a_request_for_an_owners_private_memory_is_decided_only_by_the_owner(tenant: &Tenant) {
    let (alice, rita) = (tenant.create_person_with_roles("alice", &["admin"]), tenant.create_reviewer());
    alice.put("/policy", json!({"approvals": {"contact": 2}})).expect_status(200);
    let agent = alice.create_agent_with(json!({"conversation": "t1"}));
    for audience in ["private", "conversation"] {
        let request = agent.request_access(agent.create_memory_with(CONTACT_NOTE, json!({"audience": audience})));
        assert!(rita.get_all_pages("/access-requests", "requests").is_empty());
        rita.approve_request(&request).expect_error(404, "not_found");
        assert_eq!(alice.approve_request(&request).expect_status(200)["status"], "approved");
        assert_eq!(agent.read_protected(&request).expect_status(200)["content"], CONTACT_NOTE);
    }
}

fn deciders_see_no_values_and_only_their_audiences(tenant: &Tenant) {
    let (app, rita, secret) = (set_up_two_channels(tenant), tenant.create_reviewer(), generate_credential());
    let memory_id = create_channel_agent(&app, "alice", "eng").create_memory(CONTACT_NOTE);
    let request = create_channel_agent(&app, "bob", "eng")
        .request_access_with(memory_id, json!({"reason": format!("to book with {secret} today")}));
    let (non_member_view, member_view) =
        (rita.get(&request.path()), tenant.create_person("alice").get(&request.path()));
    assert_eq!(non_member_view.expect_status(200)["reason"], "to book with [credential:1] today");
    assert!(
        !non_member_view.body_contains("gate") && !rita.get("/access-requests").body_contains("gate"),
        "{non_member_view}"
    );
    assert!(member_view.body_contains("gate") && !member_view.body_contains(EMAIL), "{member_view}");
    let decided = rita.decide_request(&request, json!({"reason": format!("fine, but drop {secret} now")}));
    assert!(decided.status == 200 && !decided.body_contains(&secret) && !decided.body_contains("gate"), "{decided}");
}

fn an_agent_lists_only_its_own_requests_of_this_room(tenant: &Tenant) {
    let (app, memory_id) =
        (set_up_two_channels(tenant), tenant.create_person("alice").create_workspace_memory(CONTACT_NOTE));
    let agents = [
        app.create_agent_with(json!({"user": "alice"})),
        app.create_agent_with(json!({"user": "alice", "agent": "another"})),
        app.create_agent_with(json!({"user": "alice", "share": true})),
        create_channel_agent(&app, "alice", "eng"),
        create_channel_agent(&app, "alice", "ops"),
        create_channel_agent(&app, "bob", "eng"),
    ];
    let requests = agents.each_ref().map(|agent| agent.request_access(memory_id));
    for (agent, request) in agents.iter().zip(&requests) {
        assert_eq!(parse_ids(&agent.get("/access-requests").expect_status(200)["requests"]), [request.id]);
    }
    agents[3].get(&requests[0].path()).expect_error(404, "not_found");
}

fn credentials_are_never_released(tenant: &Tenant) {
    let (alice, bob, secret) = (tenant.create_person("alice"), tenant.create_person("bob"), generate_credential());
    let text = format!("The release bot uses {secret} to push.");
    for memory_id in [alice.create_workspace_memory(&text), alice.create_workspace_memory(PLAIN_NOTE)] {
        bob.try_request_access(memory_id, json!({})).expect_error(409, "nothing_releasable");
    }
    let mixed_id = alice.create_workspace_memory(&format!("{text} {CONTACT_NOTE}"));
    bob.try_request_access(mixed_id, json!({"findings": [1]})).expect_error(409, "nothing_releasable");
    for memory_id in [mixed_id, alice.create_memory_with(&text, json!({"audience": "workspace", "protect": true}))] {
        let request = bob.request_access(memory_id);
        alice.approve_request(&request).expect_status(200);
        let released = bob.read_protected(&request);
        assert!(released.body_contains("release bot") && !released.body_contains(&secret[4..16]), "{released}");
    }
}

fn a_read_requires_a_direct_room_and_current_visibility(tenant: &Tenant) {
    let (app, rita) = (set_up_two_channels(tenant), tenant.create_reviewer());
    let memory_id = create_channel_agent(&app, "alice", "eng").create_memory(CONTACT_NOTE);
    let (channel_agent, direct_agent) =
        (create_channel_agent(&app, "bob", "eng"), app.create_agent_with(json!({"user": "bob"})));
    let request = channel_agent.request_access(memory_id);
    rita.decide_request(&request, json!({"reads": 2})).expect_status(200);
    channel_agent.read_protected(&request).expect_error(403, "room_forbids");
    assert_eq!(direct_agent.read_protected(&request).expect_status(200)["reads_left"], 1);
    app.delete("/channels/eng/members/bob").expect_status(204);
    direct_agent.read_protected(&request).expect_error(404, "not_found");
}

fn an_investigator_needs_a_grant_and_the_role(tenant: &Tenant) {
    let memory_id = tenant.create_person("alice").create_memory(PLAIN_NOTE);
    let (ivan, rita) =
        (tenant.create_person_with_roles("ivan", &["investigator", "reviewer"]), tenant.create_reviewer());
    ivan.create_agent().try_request_access(memory_id, json!({})).expect_error(404, "not_found");
    let request = ivan.request_access(memory_id);
    ivan.approve_request(&request).expect_error(403, "self_approval");
    assert!(!ivan.get(&request.path()).body_contains("walnut") && !rita.get(&request.path()).body_contains("walnut"));
    rita.decide_request(&request, json!({"reads": 2})).expect_status(200);
    assert_eq!(ivan.read_protected(&request).expect_status(200)["content"], PLAIN_NOTE);
    ivan.get_memory(memory_id).expect_error(404, "not_found");
    tenant.create_admin().delete("/users/ivan/roles/investigator").expect_status(204);
    ivan.read_protected(&request).expect_error(404, "not_found");
}

fn several_approvals_give_the_narrowest_grant(tenant: &Tenant) {
    let (memory_id, agent, rita) = set_up_contact_memory(tenant);
    let alice = tenant.create_person("alice");
    tenant.create_admin().put("/policy", json!({"approvals": {"contact": 2}})).expect_status(200);
    let (granted, denied_request) = (agent.request_access(memory_id), agent.request_access(memory_id));

    let first_terms = json!({"findings": [1], "reads": 3, "ttl_seconds": 60});
    assert_eq!(rita.decide_request(&granted, first_terms).expect_status(200)["status"], "pending");
    tenant.create_reviewer().approve_request(&granted).expect_error(409, "already_decided");
    agent.read_protected(&granted).expect_error(409, "pending");
    assert_eq!(
        get_grant_seconds(&alice.decide_request(&granted, json!({"reads": 2, "ttl_seconds": 600})).expect_status(200)),
        60
    );
    let released = agent.read_protected(&granted);
    assert!(
        released.body_contains(EMAIL) && !released.body_contains(PHONE) && released.json()["reads_left"] == 1,
        "{released}"
    );

    rita.approve_request(&denied_request).expect_status(200);
    alice.deny_request(&denied_request).expect_status(200);
    agent.read_protected(&denied_request).expect_error(403, "denied");
}

fn denial_and_revocation_are_final(tenant: &Tenant) {
    let (memory_id, agent, rita) = set_up_contact_memory(tenant);
    let [denied, withdrawn, revoked_grant] = [(); 3].map(|()| agent.request_access(memory_id));
    assert_eq!(rita.deny_request(&denied).expect_status(200)["status"], "denied");
    rita.approve_request(&denied).expect_error(409, "already_decided");
    agent.read_protected(&denied).expect_error(403, "denied");

    assert_eq!(agent.delete(&withdrawn.path()).expect_status(200)["status"], "revoked");
    rita.approve_request(&withdrawn).expect_error(410, "revoked");
    rita.approve_request(&revoked_grant).expect_status(200);
    rita.delete(&revoked_grant.path()).expect_status(200);
    agent.read_protected(&revoked_grant).expect_error(410, "revoked");
    assert_eq!(parse_ids(&rita.get("/access-requests?status=denied").expect_status(200)["requests"]), [denied.id]);
    assert!(rita.get_all_pages("/access-requests?status=pending", "requests").is_empty());
}

fn a_long_poll_returns_on_a_decision(tenant: &Tenant) {
    let (memory_id, agent, rita) = set_up_contact_memory(tenant);
    let request = agent.request_access(memory_id);
    assert_eq!(agent.get(&(request.path() + "?wait=1")).expect_status(200)["status"], "pending");
    agent.get(&(request.path() + "?wait=61")).expect_error(422, "invalid");
    let responses = run_concurrently(3, |thread_index| match thread_index {
        0 => agent.get(&(request.path() + "?wait=60")),
        1 => agent.post("/protected-reads", json!({"handle": request.handle, "wait": 60})),
        _ => {
            std::thread::sleep(std::time::Duration::from_millis(200));
            rita.decide_request(&request, json!({"reads": 2}))
        }
    });
    assert_eq!(responses[0].expect_status(200)["status"], "approved");
    assert_eq!(responses[1].expect_status(200)["content"], CONTACT_NOTE);
}

fn a_long_poll_ends_when_its_token_is_revoked(tenant: &Tenant) {
    let (memory_id, agent, rita) = set_up_contact_memory(tenant);
    let (request, bob, token_id) = (agent.request_access(memory_id), tenant.create_person("bob"), agent.get_token_id());
    let responses = run_concurrently(2, |thread_index| match thread_index {
        0 => agent.post("/protected-reads", json!({"handle": request.handle, "wait": 60})),
        _ => {
            std::thread::sleep(std::time::Duration::from_millis(200));
            bob.delete(&format!("/tokens/{token_id}")).expect_status(204);
            rita.approve_request(&request)
        }
    });
    responses[0].expect_error(401, "unauthenticated");
    assert_eq!(bob.create_agent().read_protected(&request).expect_status(200)["content"], CONTACT_NOTE);
}

fn a_protected_memory_needs_the_highest_topic_approval_count(tenant: &Tenant) {
    tenant.create_admin().put("/policy", json!({"approvals": {"health": 2}})).expect_status(200);
    let memory_id = tenant
        .create_person("alice")
        .create_memory_with(HEALTH_NOTE, json!({"audience": "workspace", "protect": true}));
    assert_eq!(
        tenant
            .create_reviewer()
            .approve_request(&tenant.create_person("bob").request_access(memory_id))
            .expect_status(200)["status"],
        "pending"
    );
}
