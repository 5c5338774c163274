//! Findings and projections, as the API returns them.

use cordon_tests::*;

tenant_tests!(
    no_route_serves_a_value_from_any_field,
    a_topic_category_is_visible_only_to_authorised_callers,
    a_value_inside_a_withheld_sentence_is_its_own_finding,
    protect_withholds_all_of_the_text,
    metadata_fields_cannot_expose_protected_text,
    dismissing_a_finding_keeps_the_other_numbers,
    classifying_stores_nothing,
    a_name_cannot_contain_a_topic_or_a_tenant_term,
);

fn get_categories(memory: &Value) -> Vec<&str> {
    memory["findings"].as_array().unwrap().iter().map(|finding| finding["category"].as_str().unwrap()).collect()
}

fn no_route_serves_a_value_from_any_field(tenant: &Tenant) {
    let (alice, secret) = (tenant.create_person("alice"), generate_credential());
    let agent = alice.create_agent();
    for field in ["title", "summary", "content", "tags"] {
        let mut body = json!({"title": "Release bot", "content": "It deploys the storefront."});
        body[field] = if field == "tags" { json!([secret]) } else { json!(format!("It uses {secret} now")) };
        let write_response = agent.post("/memories", body);
        let memory_id = parse_id(&write_response.expect_stored());
        assert_eq!(
            agent.wait_until_classified(memory_id)["findings"],
            json!([{"number": 1, "category": "credential", "field": field}])
        );
        assert!(
            agent.get_memory(memory_id).body_contains("[credential:1]")
                && agent.search_ids("release bot storefront").contains(&memory_id)
        );
        for response in [
            write_response,
            alice.get_memory(memory_id),
            agent.get("/memories"),
            agent.get(&format!("/memories/{memory_id}/history")),
            alice.get(&format!("/memories/{memory_id}/erasure")),
            agent.search("release bot storefront", json!({})),
            agent.post("/context", json!({"query": "release bot storefront"})),
        ] {
            assert!(response.status < 300 && !response.body_contains(&secret[4..16]), "{response}");
        }
        assert!(alice.get_original(memory_id).body_contains(&secret));
    }
    assert!(agent.search_keyword_ids(&secret).is_empty());
    assert!(agent.search_ids_with("release bot", json!({"tags": [secret]})).is_empty());
    assert!(agent.get_all_pages(&format!("/memories?tag={secret}"), "memories").is_empty());
}

fn a_topic_category_is_visible_only_to_authorised_callers(tenant: &Tenant) {
    let (alice, bob, rita) = (tenant.create_person("alice"), tenant.create_person("bob"), tenant.create_reviewer());
    let text = format!("{PLAIN_NOTE} {HEALTH_NOTE}");
    let (shared_id, private_id) = (alice.create_workspace_memory(&text), alice.create_memory(&text));
    assert_eq!(bob.get_content(shared_id), format!("{PLAIN_NOTE} [withheld:1]"));
    assert_eq!(get_categories(&alice.get_memory(shared_id).expect_status(200)), ["health"]);
    for caller in [&bob, &alice.create_agent(), &rita, &tenant.create_admin()] {
        assert_eq!(get_categories(&caller.get_memory(shared_id).expect_status(200)), ["withheld"]);
    }
    assert!(bob.search_keyword_ids("health insulin").is_empty());

    let request = bob.request_access(shared_id);
    assert_eq!(get_categories(&bob.get(&request.path()).expect_status(200)), ["withheld"]);
    assert_eq!(get_categories(&rita.get(&request.path()).expect_status(200)), ["health"]);

    assert_eq!(alice.create_agent().get_content(private_id), format!("{PLAIN_NOTE} [health:1]"));
    assert_eq!(alice.create_agent().search_keyword_ids("health"), [private_id]);
}

fn a_value_inside_a_withheld_sentence_is_its_own_finding(tenant: &Tenant) {
    let (alice, bob) = (tenant.create_person("alice"), tenant.create_person("bob"));
    let memory_id = alice
        .create_workspace_memory(&format!("Priya was diagnosed with diabetes and her nurse is at {EMAIL} all week."));
    let memory = alice.get_memory(memory_id).expect_status(200);
    assert_eq!(sorted(get_categories(&memory)), ["contact", "health"]);
    let topic = memory["findings"].as_array().unwrap().iter().find(|finding| finding["category"] == "health").unwrap();
    let request = bob.request_access(memory_id);
    alice.decide_request(&request, json!({"findings": [topic["number"]]})).expect_status(200);
    let released = bob.read_protected(&request);
    assert!(
        released.body_contains("diabetes") && released.body_contains("[contact:") && !released.body_contains(EMAIL),
        "{released}"
    );
}

fn protect_withholds_all_of_the_text(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    let fields = json!({"audience": "workspace", "protect": true, "title": "Marzipan", "summary": "Kumquat", "tags": ["quokka"]});
    let memory_id = alice.create_memory_with(PLAIN_NOTE, fields);
    let bob = tenant.create_person("bob");
    for word in ["marzipan", "kumquat", "quokka", "walnut"] {
        assert!(!bob.get_memory(memory_id).body_contains(word) && bob.search_keyword_ids(word).is_empty(), "{word}");
    }
    assert!(
        get_categories(&alice.get_memory(memory_id).expect_status(200)).iter().all(|category| *category == "custom")
    );
}

fn metadata_fields_cannot_expose_protected_text(tenant: &Tenant) {
    let (alice, secret) = (tenant.create_person("alice"), generate_credential());
    for field in ["project", "thread"] {
        for value in [secret.as_str(), EMAIL, "two words"] {
            let detail =
                alice.post("/memories", json!({"content": PLAIN_NOTE, field: value})).expect_error(422, "invalid");
            assert!(detail.contains(field) && !detail.contains(value), "{detail}");
        }
    }
    alice
        .post("/memories", json!({"content": PLAIN_NOTE, "provenance": {&secret: "as a name"}}))
        .expect_error(422, "invalid");
    let provenance = json!({"tool": "marzipan", "key": secret});
    let memory_id = alice.create_memory_with(PLAIN_NOTE, json!({"audience": "workspace", "provenance": provenance}));
    for reader in [&alice.create_agent(), &tenant.create_person("bob"), &tenant.create_admin()] {
        assert!(
            !reader.get_memory(memory_id).body_contains("marzipan")
                && !reader.search("walnut", json!({})).body_contains("marzipan")
        );
    }
    assert!(alice.get_memory(memory_id).body_contains("marzipan"));
    let entries = tenant.create_investigator().get("/entries");
    assert!(entries.body_contains("marzipan") && !entries.body_contains(&secret[4..16]), "{entries}");
}

fn dismissing_a_finding_keeps_the_other_numbers(tenant: &Tenant) {
    let (alice, bob) = (tenant.create_person("alice"), tenant.create_person("bob"));
    let memory_id = alice.create_workspace_memory(CONTACT_NOTE);
    assert_eq!(bob.get_content(memory_id), "Courier contact is [contact:1] or call [contact:2] at the gate.");
    let finding_path = format!("/memories/{memory_id}/findings/1");
    bob.delete(&finding_path).expect_error(404, "not_found");
    alice.create_agent().delete(&finding_path).expect_error(403, "person_required");
    tenant
        .create_person_with_roles("adam", &["admin", "reviewer", "investigator"])
        .delete(&finding_path)
        .expect_error(404, "not_found");
    alice.delete(&finding_path).expect_status(200);
    assert_eq!(bob.get_content(memory_id), format!("Courier contact is {EMAIL} or call [contact:2] at the gate."));
    assert_eq!(bob.search_keyword_ids("fernhill"), [memory_id]);
    alice.delete(&format!("/memories/{memory_id}/findings/9")).expect_error(404, "not_found");
}

fn classifying_stores_nothing(tenant: &Tenant) {
    let agent = tenant.create_person("alice").create_agent();
    let response = agent.post("/classify", json!({"title": EMAIL, "content": PLAIN_NOTE})).expect_status(200);
    assert_eq!(
        response["projection"],
        json!({"title": "[contact:1]", "summary": "", "content": PLAIN_NOTE, "tags": []})
    );
    assert_eq!(get_categories(&response), ["contact"]);
    assert!(agent.list_memory_ids().is_empty());
}

fn a_name_cannot_contain_a_topic_or_a_tenant_term(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    tenant.create_admin().put("/policy", json!({"terms": ["bluebird"]})).expect_status(200);
    alice.post("/memories", json!({"content": PLAIN_NOTE, "project": "bluebird"})).expect_error(422, "invalid");
    alice.post("/memories", json!({"content": PLAIN_NOTE, "thread": "dana_has_HIV"})).expect_error(422, "invalid");
    alice.create_memory_with(PLAIN_NOTE, json!({"project": "payroll-service", "thread": "1712345678.123456"}));
}
