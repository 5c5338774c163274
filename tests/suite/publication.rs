//! Publication requests, which need their own approval, and the feed.

use cordon_tests::*;

tenant_tests!(
    only_another_reviewer_publishes_a_workspace_projection,
    the_feed_reports_every_kind_of_withdrawal,
    a_stricter_policy_applies_to_the_feed,
    a_correction_does_not_inherit_publication,
);

pub fn request_publication(person: &Caller, memory: Uuid) -> TestResponse {
    person.post("/publications", json!({"memory_id": memory, "reason": "for the site"}))
}

pub fn decide_publication(person: &Caller, publication: Uuid, decision: &str) -> TestResponse {
    person.post(&format!("/publications/{publication}/decision"), json!({"decision": decision, "reason": "checked"}))
}

pub fn publish_memory(requester: &Caller, reviewer: &Caller, memory: Uuid) -> Uuid {
    let publication = parse_id(&request_publication(requester, memory).expect_status(201));
    decide_publication(reviewer, publication, "approve").expect_status(200);
    publication
}

fn only_another_reviewer_publishes_a_workspace_projection(tenant: &Tenant) {
    let (alice, rita, app) =
        (tenant.create_person_with_roles("alice", &["reviewer"]), tenant.create_reviewer(), tenant.create_app());
    request_publication(&alice, alice.create_memory(PLAIN_NOTE)).expect_error(403, "sharing_forbidden");
    let (memory_id, denied_memory_id) =
        (alice.create_workspace_memory(CONTACT_NOTE), alice.create_workspace_memory(PLAIN_NOTE));
    let request = rita.request_access(memory_id);
    alice.approve_request(&request).expect_status(200);
    rita.read_protected(&request).expect_status(200);

    let [publication, denied] =
        [memory_id, denied_memory_id].map(|memory| parse_id(&request_publication(&alice, memory).expect_status(201)));
    decide_publication(&alice, publication, "approve").expect_error(403, "self_approval");
    decide_publication(&tenant.create_admin(), publication, "approve").expect_error(403, "role_required");
    decide_publication(&rita, denied, "deny").expect_status(200);
    decide_publication(&rita, denied, "approve").expect_error(409, "already_decided");
    assert!(app.get_all_pages("/published", "items").is_empty());

    decide_publication(&rita, publication, "approve").expect_status(200);
    let item =
        json!({"memory_id": memory_id, "title": "", "summary": "", "content": rita.get_content(memory_id), "tags": []});
    assert_eq!(app.get_all_pages("/published", "items"), [item]);
    assert!(tenant.create_sibling_tenant().create_app().get_all_pages("/published", "items").is_empty());
}

fn the_feed_reports_every_kind_of_withdrawal(tenant: &Tenant) {
    let (alice, bob, rita, app) =
        (tenant.create_person("alice"), tenant.create_person("bob"), tenant.create_reviewer(), tenant.create_app());
    let memory_ids = [(); 4].map(|()| alice.create_workspace_memory(PLAIN_NOTE));
    let publications = memory_ids.map(|memory_id| publish_memory(&bob, &rita, memory_id));
    let expiring_id = alice.create_memory_with(PLAIN_NOTE, json!({"audience": "workspace", "ttl_seconds": 5}));
    publish_memory(&bob, &rita, expiring_id);
    let cursor = app.get("/published").expect_status(200)["resume"].as_str().unwrap().to_owned();

    tenant.create_person("carol").delete(&format!("/publications/{}", publications[0])).expect_error(404, "not_found");
    for (person, publication) in [&bob, &alice, &rita].into_iter().zip(publications) {
        person.delete(&format!("/publications/{publication}")).expect_status(200);
    }
    alice.delete_memory(memory_ids[3]).expect_status(200);
    wait_until("the memory with a TTL expires", || alice.get_memory(expiring_id).status == 404);
    assert!(!app.get("/published").body_contains("walnut"));

    let withdrawals =
        memory_ids.iter().chain([&expiring_id]).map(|id| json!({"memory_id": id, "withdrawn": true}).to_string());
    let withdrawals = sorted(withdrawals);
    wait_until("the resumed feed lists all five withdrawals", || {
        let page = app.get(&format!("/published?cursor={cursor}")).expect_status(200);
        sorted(page["items"].as_array().unwrap().iter().map(Value::to_string)) == withdrawals
    });
}

fn a_stricter_policy_applies_to_the_feed(tenant: &Tenant) {
    let (alice, rita, app) = (tenant.create_person("alice"), tenant.create_reviewer(), tenant.create_app());
    publish_memory(&alice, &rita, alice.create_workspace_memory(PLAIN_NOTE));
    let cursor = app.get("/published").expect_status(200)["resume"].as_str().unwrap().to_owned();
    tenant.create_admin().put("/policy", json!({"terms": ["walnut"]})).expect_status(200);
    assert!(!app.get("/published").body_contains("walnut"));
    wait_until("the resumed feed lists the change", || {
        app.get(&format!("/published?cursor={cursor}")).expect_status(200)["items"] != json!([])
    });
}

fn a_correction_does_not_inherit_publication(tenant: &Tenant) {
    let (alice, rita, app) = (tenant.create_person("alice"), tenant.create_reviewer(), tenant.create_app());
    let (old, masked) = (alice.create_workspace_memory(PLAIN_NOTE), alice.create_workspace_memory(CONTACT_NOTE));
    publish_memory(&alice, &rita, old);
    publish_memory(&alice, &rita, masked);
    alice.create_memory_with("The marzipan is in the drawer.", json!({"audience": "workspace", "replaces": old}));
    alice.delete(&format!("/memories/{masked}/findings/1")).expect_status(200);
    let feed = app.get("/published");
    assert!(!feed.body_contains("marzipan") && !feed.body_contains(EMAIL), "the feed contains unreviewed text: {feed}");
}
