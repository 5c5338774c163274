//! The byte budget of pages, and the count limits of lists in a request.

use cordon_tests::*;

tenant_tests!(
    a_request_for_many_findings_is_stored_and_listed_compactly,
    a_list_counts_the_approvals_of_findings_that_it_omits,
    the_console_approves_findings_that_it_does_not_list,
    pages_of_requests_and_publications_end_at_the_byte_limit,
    lists_in_a_body_have_count_limits,
);
deployment_tests!(pages_count_stored_projections_and_audit_events);

const ADDRESS_COUNT: usize = 400;
const MAX_PAGE_BYTES: usize = 8 << 20;

fn format_address(number: usize) -> String {
    format!("guest{number}@fernhill-mail.com")
}

/// Finding `number` is `format_address(number)`.
fn create_address_list(owner: &Caller) -> Uuid {
    owner.create_workspace_memory(&(1..=ADDRESS_COUNT).map(format_address).collect::<Vec<_>>().join("\n"))
}

fn parse_numbers(request: &Value) -> Vec<usize> {
    request["findings"].as_array().unwrap().iter().map(|finding| finding["number"].as_u64().unwrap() as usize).collect()
}

fn a_request_for_many_findings_is_stored_and_listed_compactly(tenant: &Tenant) {
    let (alice, bob) = (tenant.create_person("alice"), tenant.create_person("bob"));
    let request = bob.request_access(create_address_list(&alice));
    let select = format!("SELECT sealed_file FROM requests WHERE tenant = '{}'", tenant.name);
    let stored_bytes = Deployment::get_shared(tenant.kind).connect_database().query_rows(&select)[0][0].len();
    assert!(stored_bytes < 1000, "stored_bytes={stored_bytes}");

    let get_listed = || alice.get("/access-requests").expect_status(200)["requests"][0].clone();
    assert_eq!(parse_numbers(&get_listed()), Vec::from_iter(1..=100));
    assert_eq!(get_listed()["omitted_findings"], json!({"contact": ADDRESS_COUNT - 100}));
    let complete = alice.get(&request.path()).expect_status(200);
    assert_eq!(
        (parse_numbers(&complete), &complete["omitted_findings"]),
        (Vec::from_iter(1..=ADDRESS_COUNT), &json!({}))
    );

    let approved: Vec<usize> = (1..=ADDRESS_COUNT).filter(|number| number % 3 != 0).collect();
    assert_eq!(
        parse_numbers(&alice.decide_request(&request, json!({"findings": approved})).expect_status(200)),
        approved
    );
    assert_eq!(parse_numbers(&get_listed()), approved[..100]);
    assert_eq!(get_listed()["omitted_findings"], json!({"contact": approved.len() - 100}));
    let released = bob.read_protected(&request);
    for number in 1..=ADDRESS_COUNT {
        assert_eq!(released.body_contains(&format_address(number)), approved.contains(&number), "number={number}");
    }
}

fn a_list_counts_the_approvals_of_findings_that_it_omits(tenant: &Tenant) {
    let (adam, bob) = (tenant.create_admin(), tenant.create_person("bob"));
    adam.put("/policy", json!({"approvals": {"health": 2}})).expect_status(200);
    let addresses = (1..=120).map(format_address).collect::<Vec<_>>().join("\n");
    bob.request_access(adam.create_workspace_memory(&format!("{addresses}\n\n{HEALTH_NOTE}")));
    let get_listed = |caller: &Caller| caller.get("/access-requests").expect_status(200)["requests"][0].clone();
    assert_eq!(get_listed(&adam)["approvals_needed"], 2);
    assert_eq!(get_listed(&adam)["omitted_findings"], json!({"contact": 20, "health": 1}));
    assert_eq!(get_listed(&bob)["omitted_findings"], json!({"contact": 20, "withheld": 1}));
}

fn the_console_approves_findings_that_it_does_not_list(tenant: &Tenant) {
    let (alice, bob) = (tenant.create_person("alice"), tenant.create_person("bob"));
    let (memory_id, session) = (create_address_list(&alice), alice.create_console_session());
    for (fields, expected) in [
        (vec![("findings", "2")], vec![2]),
        (vec![("findings", "2"), ("findings_after", "100")], [2].into_iter().chain(101..=ADDRESS_COUNT).collect()),
    ] {
        let request = bob.request_access(memory_id);
        let page_path = format!("/console/requests/{}", request.id);
        for page in [session.get("/console"), session.get(&page_path)] {
            assert_eq!(page.text.matches("name=\"findings\"").count(), 100);
            assert!(page.body_contains("400 protected details") && page.body_contains("and the rest: 300 contact"));
        }
        let fields = [fields, vec![("decision", "approve")]].concat();
        assert_eq!(session.post(&format!("{page_path}/decision"), &fields).status, 303);
        assert_eq!(parse_numbers(&bob.get(&request.path()).expect_status(200)), expected);
    }
}

fn pages_of_requests_and_publications_end_at_the_byte_limit(tenant: &Tenant) {
    let (alice, bob) = (tenant.create_person("alice"), tenant.create_person("bob"));
    // Each item repeats the summary, and JSON takes six bytes for a control character.
    let fields = json!({"audience": "workspace", "summary": format!("Oak {}", "\u{1}".repeat(16_000))});
    let memory_id = alice.create_memory_with(CONTACT_NOTE, fields);
    for (path, key) in [("/access-requests", "requests"), ("/publications", "publications")] {
        let create = |_| parse_id(&bob.post(path, json!({"memory_id": memory_id, "reason": "A."})).expect_status(201));
        let created_ids = sorted((0..95).map(create));
        let first_page = alice.get(path);
        assert!(first_page.expect_status(200)["next"].is_string(), "{path}");
        assert!(first_page.text.len() < MAX_PAGE_BYTES + 1000, "{path}: {} bytes", first_page.text.len());
        assert_eq!(sorted(alice.get_all_pages(path, key).iter().map(parse_id)), created_ids, "{path}");
    }
}

fn lists_in_a_body_have_count_limits(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    let memory_id = alice.create_memory(CONTACT_NOTE);
    let (numbers, names, kinds) = (vec![1; 100_001], vec!["a"; 100_001], vec!["private"; 17]);
    for (field, response) in [
        ("findings", alice.try_request_access(memory_id, json!({"findings": numbers}))),
        ("findings", alice.decide_request(&alice.request_access(memory_id), json!({"findings": numbers}))),
        ("members", alice.put("/channels/eng", json!({"members": names}))),
        ("guests", alice.put("/channels/eng", json!({"members": ["a"], "guests": names}))),
        ("audiences", alice.search("oak", json!({"audiences": kinds}))),
        ("audiences", alice.post("/context", json!({"query": "oak", "audiences": kinds}))),
    ] {
        let detail = response.expect_error(413, "too_large");
        assert!(detail.contains(&format!("`{field}` is over its limit")), "{detail}");
    }
}

/// Enlarges stored rows directly, since classifying megabytes of findings is too slow for a test.
fn pages_count_stored_projections_and_audit_events(kind: DeploymentKind) {
    let deployment = Deployment::start(kind);
    let adam = deployment.create_tenant().create_admin();
    let memory_ids = sorted((0..5).map(|_| adam.create_memory(PLAIN_NOTE)));
    assert_eq!(adam.get_audit_events("action=memory.write").len(), 5);
    let mut database = deployment.connect_database();
    let padding = " ".repeat(3 << 20);
    database.execute(&format!("UPDATE audit SET event = event || '{padding}' WHERE action = 'memory.write'"));
    let cast = if kind == DeploymentKind::Embedded { "BLOB" } else { "BYTEA" };
    database.execute(&format!("UPDATE projections SET sealed_projection = CAST('{padding}' AS {cast})"));

    // An entry's page must not depend on its projection, whose size shows whether a tenant's term matched.
    for (path, key, expected_count) in [
        ("/memories", "memories", 2),
        ("/originals", "originals", 2),
        ("/audit?action=memory.write", "events", 2),
        ("/entries", "entries", 5),
    ] {
        assert_eq!(adam.get(path).expect_status(200)[key].as_array().unwrap().len(), expected_count, "{path}");
        assert_eq!(adam.get_all_pages(path, key).len(), 5, "{path}");
    }
    assert_eq!(adam.list_memory_ids(), memory_ids);
}
