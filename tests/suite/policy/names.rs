//! How policy applies to `project` and `thread`.

use cordon_tests::*;

tenant_tests!(
    a_new_term_masks_names_until_it_is_removed,
    no_filter_confirms_a_masked_name,
    project_scope_applies_to_a_masked_name,
    a_copy_never_shows_a_name_that_its_source_masked,
    a_correction_masks_the_names_that_it_inherits,
);

fn create_named_memory(owner: &Caller, audience: &str) -> Uuid {
    owner.create_memory_with(PLAIN_NOTE, json!({"audience": audience, "project": "bluebird", "thread": "bluebird-2"}))
}

fn set_terms(admin: &Caller, terms: &[&str]) {
    admin.put("/policy", json!({"terms": terms})).expect_status(200);
}

fn get_names(caller: &Caller, memory_id: Uuid) -> Value {
    let memory = caller.get_memory(memory_id).expect_status(200);
    json!([memory["project"], memory["thread"]])
}

fn get_packed_ids(caller: &Caller, field: &str, name: &str) -> Value {
    caller.post("/context", json!({"query": "walnut", field: name})).expect_status(200)["memory_ids"].clone()
}

fn a_new_term_masks_names_until_it_is_removed(tenant: &Tenant) {
    let (alice, adam) = (tenant.create_person("alice"), tenant.create_admin());
    let memory_id = create_named_memory(&alice, "workspace");
    alice.create_agent_with(json!({"project": "bluebird"}));
    set_terms(&adam, &["bluebird"]);
    for response in [
        adam.get_memory(memory_id),
        adam.get("/memories"),
        adam.search("walnut", json!({})),
        adam.post("/context", json!({"query": "walnut"})),
        alice.get(&format!("/memories/{memory_id}/history")),
    ] {
        assert!(response.body_contains("walnut") && !response.body_contains("bluebird"), "{response}");
    }
    assert!(alice.get("/tokens").body_contains("helper") && !alice.get("/tokens").body_contains("bluebird"));
    assert_eq!(alice.get_original(memory_id).expect_status(200)["project"], "bluebird");

    set_terms(&adam, &[]);
    assert_eq!(get_names(&adam, memory_id), json!(["bluebird", "bluebird-2"]));
    assert_eq!(adam.search_ids_with("walnut", json!({"project": "bluebird"})), [memory_id]);
    assert_eq!(parse_ids(&adam.get("/memories?project=bluebird").expect_status(200)["memories"]), [memory_id]);
    assert!(alice.get("/tokens").body_contains("bluebird"));
}

fn no_filter_confirms_a_masked_name(tenant: &Tenant) {
    let (alice, adam) = (tenant.create_person("alice"), tenant.create_admin());
    create_named_memory(&alice, "workspace");
    create_named_memory(&alice, "workspace");
    set_terms(&adam, &["bluebird"]);
    let apply_filters = |project: &str, thread: &str| {
        json!([
            adam.get(&format!("/memories?project={project}&limit=1")).expect_status(200),
            adam.search("walnut", json!({"project": project})).expect_status(200),
            get_packed_ids(&adam, "project", project),
            get_packed_ids(&adam, "within_project", project),
            get_packed_ids(&adam, "except_thread", thread),
        ])
    };
    assert_eq!(apply_filters("bluebird", "bluebird-2"), apply_filters("heron", "heron-2"));
    adam.post("/tokens", json!({"kind": "agent", "agent": "helper", "project": "bluebird"}))
        .expect_error(422, "invalid");
}

fn project_scope_applies_to_a_masked_name(tenant: &Tenant) {
    let (alice, adam) = (tenant.create_person("alice"), tenant.create_admin());
    let memory_id = create_named_memory(&alice, "private");
    let [bound, other] = ["bluebird", "heron"].map(|project| alice.create_agent_with(json!({"project": project})));
    set_terms(&adam, &["bluebird"]);
    let app_issued = tenant.create_app().create_agent_with(json!({"user": "alice", "project": "bluebird"}));
    for agent in [&bound, &app_issued] {
        assert_eq!(get_names(agent, memory_id), json!([null, null]));
        assert_eq!([agent.list_memory_ids(), agent.search_keyword_ids("walnut")], [[memory_id]; 2]);
        assert_eq!(get_packed_ids(agent, "within_project", "bluebird"), json!([memory_id]));
    }
    let written = bound.post("/memories", json!({"content": PLAIN_NOTE})).expect_stored();
    assert_eq!(written["project"], Value::Null);
    bound.wait_until_classified(parse_id(&written));
    other.get_memory(memory_id).expect_error(404, "not_found");
    assert!(other.list_memory_ids().is_empty() && other.search_keyword_ids("walnut").is_empty());
}

fn a_copy_never_shows_a_name_that_its_source_masked(tenant: &Tenant) {
    let (alice, adam) = (tenant.create_person("alice"), tenant.create_admin());
    let source_id = create_named_memory(&alice, "private");
    let older_copy_id = alice.copy_memory(source_id, json!({"audience": "workspace"}));
    set_terms(&adam, &["bluebird"]);
    let copy_id = alice.copy_memory(source_id, json!({"audience": "workspace"}));
    assert_eq!(get_names(&adam, older_copy_id), json!([null, null]));

    set_terms(&adam, &[]);
    let second_copy_id = adam.copy_memory(copy_id, json!({"audience": "private"}));
    for memory_id in [copy_id, second_copy_id] {
        assert_eq!(get_names(&adam, memory_id), json!([null, null]));
        adam.create_agent_with(json!({"project": "heron"})).get_memory(memory_id).expect_error(404, "not_found");
    }
    assert_eq!(adam.get_original(second_copy_id).expect_status(200)["project"], Value::Null);
    assert_eq!(get_names(&adam, older_copy_id), json!(["bluebird", "bluebird-2"]));
}

fn a_correction_masks_the_names_that_it_inherits(tenant: &Tenant) {
    let adam = tenant.create_admin();
    let memory_id = create_named_memory(&adam, "workspace");
    set_terms(&adam, &["bluebird"]);
    let body = json!({"content": PLAIN_NOTE, "audience": "workspace", "replaces": memory_id});
    let pending =
        TestResponse::send(adam.build_request("POST", "/v1/memories").header("Prefer", "respond-async").json(&body));
    assert!(!pending.body_contains("bluebird"), "{pending}");
    let correction_id = parse_id(&pending.expect_status(202));
    adam.wait_until_classified(correction_id);
    set_terms(&adam, &[]);
    assert_eq!(get_names(&adam, correction_id), json!([null, null]));
}
