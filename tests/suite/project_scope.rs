//! A token that is bound to a project learns nothing of another project, and takes nothing from it.

use cordon_tests::*;

use crate::publication::{decide_publication, publish_memory, request_publication};

tenant_tests!(
    publications_follow_the_tokens_project,
    another_project_affects_no_page_of_access_requests,
    the_feed_follows_the_tokens_project,
    a_bound_token_moves_no_memory_into_its_project,
    a_handle_opens_nothing_from_another_project,
    another_project_affects_no_page_of_originals_or_entries,
    a_preview_lists_nothing_from_another_project,
);

/// Returns a person token of `user`, with all of their roles, that is bound to the project `alpha`.
fn issue_bound_token(tenant: &Tenant, user: &str) -> Caller {
    let app =
        tenant.run_operator_command("add-app", &["gateway", "--person-tokens", "--role=reviewer", "--role=admin"]);
    app.issue_token(json!({"kind": "person", "user": user, "project": "alpha"}))
}

/// Returns workspace memories in `alpha`, in no project and in `beta`, in that order.
fn create_project_memories(owner: &Caller) -> [Uuid; 3] {
    [Some("alpha"), None, Some("beta")]
        .map(|project| owner.create_memory_with(CONTACT_NOTE, json!({"audience": "workspace", "project": project})))
}

fn publications_follow_the_tokens_project(tenant: &Tenant) {
    let (alice, rita) = (tenant.create_person("alice"), tenant.create_reviewer());
    let [alpha_id, shared_id, beta_id] = create_project_memories(&alice)
        .map(|memory_id| parse_id(&request_publication(&alice, memory_id).expect_status(201)));
    let (bound_owner, bound_reviewer) = (issue_bound_token(tenant, "alice"), issue_bound_token(tenant, "rita"));
    let session = bound_reviewer.create_console_session();
    let inbox_fingerprint = session.get("/console/changes").text;
    for person in [&bound_owner, &bound_reviewer] {
        let first_page = person.get("/publications?limit=1").expect_status(200);
        assert_eq!((parse_ids(&first_page["publications"]), &first_page["next"]), (vec![shared_id], &json!(shared_id)));
        let page = person.get("/publications?limit=2").expect_status(200);
        assert_eq!((parse_ids(&page["publications"]), &page["next"]), (vec![shared_id, alpha_id], &Value::Null));
        person.delete(&format!("/publications/{beta_id}")).expect_error(404, "not_found");
    }
    decide_publication(&bound_reviewer, beta_id, "approve").expect_error(404, "not_found");
    decide_publication(&rita, beta_id, "approve").expect_status(200);
    assert_eq!(session.get("/console/changes").text, inbox_fingerprint);
    decide_publication(&bound_reviewer, alpha_id, "approve").expect_status(200);
    assert_ne!(session.get("/console/changes").text, inbox_fingerprint);
    bound_owner.delete(&format!("/publications/{shared_id}")).expect_status(200);
}

fn another_project_affects_no_page_of_access_requests(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    let [alpha_memory_id, _, beta_memory_id] = create_project_memories(&alice);
    let [alpha_agent, beta_agent] =
        ["alpha", "beta"].map(|project| alice.create_agent_with(json!({"project": project})));
    let mut alpha_ids = Vec::new();
    for _ in 0..2 {
        beta_agent.request_access(beta_memory_id);
        alpha_ids.insert(0, alpha_agent.request_access(alpha_memory_id).id);
        beta_agent.request_access(beta_memory_id);
    }
    let bound = issue_bound_token(tenant, "alice");
    let first_page = bound.get("/access-requests?limit=1").expect_status(200);
    assert_eq!((parse_ids(&first_page["requests"]), &first_page["next"]), (vec![alpha_ids[0]], &json!(alpha_ids[0])));
    let page = bound.get("/access-requests?limit=2").expect_status(200);
    assert_eq!((parse_ids(&page["requests"]), &page["next"]), (alpha_ids, &Value::Null));
}

fn the_feed_follows_the_tokens_project(tenant: &Tenant) {
    let (alice, rita) = (tenant.create_person("alice"), tenant.create_reviewer());
    let memory_ids = create_project_memories(&alice);
    for memory_id in memory_ids {
        publish_memory(&alice, &rita, memory_id);
    }
    let bound = issue_bound_token(tenant, "alice");
    let list_feed_ids = |person: &Caller| -> Value {
        person.get_all_pages("/published?limit=1", "items").iter().map(|item| item["memory_id"].clone()).collect()
    };
    assert_eq!((list_feed_ids(&bound), list_feed_ids(&alice)), (json!(memory_ids[..2]), json!(memory_ids)));
    for memory_id in memory_ids {
        alice.delete_memory(memory_id).expect_status(200);
    }
    assert_eq!((list_feed_ids(&bound), list_feed_ids(&alice)), (json!(memory_ids[..2]), json!(memory_ids)));
}

fn a_bound_token_moves_no_memory_into_its_project(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    let [alpha_id, shared_id, beta_id] = create_project_memories(&alice);
    let person = issue_bound_token(tenant, "alice");
    let post_correction = |writer: &Caller, old_id: Uuid| {
        writer.post("/memories", json!({"content": PLAIN_NOTE, "audience": "workspace", "replaces": old_id}))
    };
    for writer in [&person, &alice.create_agent_with(json!({"project": "alpha", "share": true}))] {
        post_correction(writer, shared_id).expect_error(403, "sharing_forbidden");
        post_correction(writer, beta_id).expect_error(404, "not_found");
        assert_eq!(post_correction(writer, alpha_id).expect_stored()["project"], "alpha");
    }
    // The old version is in scope, and the live one is not.
    alice.create_memory_with(PLAIN_NOTE, json!({"audience": "workspace", "replaces": alpha_id, "project": "beta"}));
    post_correction(&person, alpha_id).expect_error(404, "not_found");

    person.post(&format!("/memories/{beta_id}/copies"), json!({"audience": "private"})).expect_error(404, "not_found");
    let copy_id = person.copy_memory(shared_id, json!({"audience": "private"}));
    person.create_memory_with(PLAIN_NOTE, json!({"replaces": copy_id}));
    let source = alice.create_agent_with(json!({"project": "beta"})).get_memory(shared_id).expect_status(200);
    assert_eq!([&source["project"], &source["replaced_by"]], [&Value::Null; 2]);
}

fn a_handle_opens_nothing_from_another_project(tenant: &Tenant) {
    let (alice, bob) = (tenant.create_person("alice"), tenant.create_person("bob"));
    let agent = bob.create_agent();
    let request = agent.request_access(create_project_memories(&alice)[2]);
    alice.approve_request(&request).expect_status(200);
    bob.create_agent_with(json!({"project": "alpha"})).read_protected(&request).expect_error(404, "not_found");
    assert!(agent.read_protected(&request).body_contains(EMAIL));
}

fn another_project_affects_no_page_of_originals_or_entries(tenant: &Tenant) {
    let adam = tenant.create_admin();
    let visible_ids = [(); 2].map(|()| create_project_memories(&adam)[..2].to_vec()).concat();
    let bound = issue_bound_token(tenant, "adam");
    for (path, key) in [("/originals", "originals"), ("/entries", "entries")] {
        let page = bound.get(&format!("{path}?limit=4")).expect_status(200);
        assert_eq!((sorted(parse_ids(&page[key])), &page["next"]), (sorted(visible_ids.clone()), &Value::Null));
        let page = bound.get(&format!("{path}?limit=3")).expect_status(200);
        assert_eq!(page["next"], page[key][2]["id"]);
        assert_eq!(bound.get_all_pages(&format!("{path}?limit=1"), key).len(), 4);
    }
}

fn a_preview_lists_nothing_from_another_project(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    let source_id = alice.create_memory(PLAIN_NOTE);
    let build_body = |project| json!({"content": "A summary.", "derived_from": [source_id], "project": project});
    alice.create_memories(vec![build_body("beta"); 101]);
    let alpha_ids = alice.create_memories(vec![build_body("alpha")]);
    let preview = issue_bound_token(tenant, "alice").get(&format!("/memories/{source_id}/erasure")).expect_status(200);
    assert_eq!((parse_ids(&preview["memories"]), &preview["others"]), (alpha_ids, &json!(101)));
}
