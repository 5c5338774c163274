//! Invalid input gets a typed error that names the cause and quotes nothing, and nothing is stored.

use cordon_tests::rand::rngs::StdRng;
use cordon_tests::rand::seq::IndexedRandom;
use cordon_tests::rand::{RngExt, SeedableRng};
use cordon_tests::*;

tenant_tests!(
    a_body_that_is_not_json_is_malformed,
    an_error_names_the_field_and_omits_the_value,
    each_size_limit_is_exact,
    invalid_paths_and_queries_are_rejected,
    no_edge_value_causes_a_server_error,
);

fn post_bytes(caller: &Caller, body: impl Into<Vec<u8>>) -> TestResponse {
    TestResponse::send(
        caller.build_request("POST", "/v1/memories").header("Content-Type", "application/json").body(body.into()),
    )
}

fn a_body_that_is_not_json_is_malformed(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    let bodies: [&[u8]; 5] =
        [b"", b"{\"content\": \"marzipan", b"marzipan", b"{\"content\": \"\xff\"}", b"{\"content\": \"a\"} marzipan"];
    for body in bodies {
        assert!(!post_bytes(&alice, body).expect_error(400, "malformed").contains("marzipan"));
    }
    let deeply_nested = format!("{{\"tags\": {}{}}}", "[".repeat(19_000), "]".repeat(19_000));
    for body in
        [r#"["marzipan"]"#, "null", r#"{"content": "\ud800"}"#, r#"{"content": "a", "content": "b"}"#, &deeply_nested]
    {
        let response = post_bytes(&alice, body);
        assert!(matches!(response.status, 400 | 413 | 422) && !response.body_contains("marzipan"), "{response}");
    }
    assert!(alice.list_memory_ids().is_empty());
    post_bytes(&alice, "\u{feff}{\r\n\"content\": \"Saved with a byte order mark.\"\r\n}\r\n").expect_stored();
}

fn an_error_names_the_field_and_omits_the_value(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    let text = "marzipan, expected marzipan";
    for (field, value) in [
        ("audience", json!(text)),
        ("channel", json!(text)),
        ("title", json!([text])),
        ("tags", json!(text)),
        ("occurred_at", json!(text)),
        ("ttl_seconds", json!(text)),
        ("ttl_seconds", json!(0)),
        ("ttl_seconds", json!(-1)),
        ("ttl_seconds", json!(u32::MAX)),
        ("derived_from", json!([text])),
        ("replaces", json!("marzipan")),
        ("protect", json!(text)),
        ("provenance", json!({"marzipan": 7})),
        ("project", json!("m".repeat(129))),
    ] {
        let detail = alice.post("/memories", json!({"content": "Fine.", field: value})).expect_error(422, "invalid");
        assert!(detail.contains(field) && !detail.contains("marzipan"), "{detail}");
    }
    assert!(!alice.post("/memories", json!({EMAIL: "as a key"})).expect_error(422, "invalid").contains(EMAIL));
    for body in [json!({}), json!({"content": " \n", "tags": [""]}), json!({"content": "Fine.", "audience": "channel"})]
    {
        alice.post("/memories", body).expect_error(422, "invalid");
    }
    for options in [json!({"query": ""}), json!({"limit": 0}), json!({"limit": 101}), json!({"mode": "psychic"})] {
        alice.search("walnut", options).expect_error(422, "invalid");
    }
    assert!(alice.list_memory_ids().is_empty());
}

fn each_size_limit_is_exact(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    // Limits count bytes, and whitespace is cheap to classify.
    let build_text = |bytes: usize| format!("é{}", " ".repeat(bytes - 2));
    let build_tags = |count: usize| (0..count).map(|number| format!("t{number}")).collect::<Vec<_>>();
    for (field, at_limit, over_limit) in [
        ("content", json!(build_text(1 << 20)), json!(build_text((1 << 20) + 1))),
        ("summary", json!(build_text(16 << 10)), json!(build_text((16 << 10) + 1))),
        ("title", json!(build_text(1 << 10)), json!(build_text((1 << 10) + 1))),
        ("tags", json!([build_text(256)]), json!([build_text(257)])),
        ("tags", json!(build_tags(64)), json!(build_tags(65))),
    ] {
        assert!(alice.post("/memories", json!({field: over_limit})).expect_error(413, "too_large").contains(field));
        alice.post("/memories", json!({field: at_limit})).expect_stored();
    }
    alice.search(&build_text(8 << 10), json!({})).expect_status(200);
    alice.search(&build_text((8 << 10) + 1), json!({})).expect_error(413, "too_large");
    alice
        .post("/memories/batch", json!({"memories": vec![json!({"content": "Fine."}); 1001]}))
        .expect_error(413, "too_large");
    post_bytes(&alice, format!("{{\"content\": \"a\"}}{}", " ".repeat(16 << 20))).expect_error(413, "too_large");
    assert_eq!(alice.list_memory_ids().len(), 5);
}

fn invalid_paths_and_queries_are_rejected(tenant: &Tenant) {
    let adam = tenant.create_admin();
    for query in ["limit=0", "limit=1001", "limit=marzipan", "cursor=marzipan", "cursor=%00", "user_id=marzipan"] {
        for resource in
            ["memories", "originals", "entries", "tokens", "access-requests", "audit", "publications", "published"]
        {
            assert!(!adam.get(&format!("/{resource}?{query}")).expect_error(422, "invalid").contains("marzipan"));
        }
    }
    for path in ["/memories/marzipan", "/memories/%ff", "/channels/marzipan%20%00", "/marzipan", "/access-requests/0"] {
        let response = adam.get(path);
        assert!(matches!(response.status, 400 | 404 | 422) && !response.body_contains("marzipan"), "{response}");
    }
    for path in
        ["/audit?action=%00", "/users?cursor=%00", "/channels?cursor=%00", "/apps?cursor=%00", "/memories?tag=%00"]
    {
        assert!(adam.get(path).status < 500, "{path}");
    }
    assert_eq!(adam.send_json("PATCH", "/memories", json!({})).status, 405);
}

/// Starts from a valid body for each route, and sets each documented field to edge-case values of every JSON type.
fn no_edge_value_causes_a_server_error(tenant: &Tenant) {
    let alice = tenant.create_person_with_roles("alice", &["admin", "reviewer", "investigator"]);
    let memory_id = alice.create_workspace_memory(CONTACT_NOTE);
    let request = alice.request_access(memory_id);
    let specification = TestResponse::send(alice.build_request("GET", "/openapi.json")).expect_status(200);
    let edge_values = json!([
        null, true, 0, 1, -1, 1.5, 4_294_967_295_u32, u64::MAX, "", " ", "\0", "a", "workspace", "9999-12-30T00:00:00Z",
        "0000-01-01T00:00:00Z", memory_id, [], [0], [1, 1], [""], ["\0"], ["a", "a"],
        [memory_id, memory_id], [null], {}, {"\0": "\0"},
    ]);
    let mut rng = StdRng::seed_from_u64(1);
    for (method, path, schema, valid_body) in [
        ("POST", "/memories".into(), "NewMemory", json!({"content": "Fine."})),
        ("POST", "/search".into(), "SearchRequest", json!({"query": "courier"})),
        ("POST", "/context".into(), "ContextRequest", json!({"query": "courier"})),
        ("POST", "/replies/check".into(), "ReplyCheckRequest", json!({"text": "Fine."})),
        ("POST", "/tokens".into(), "NewToken", json!({"kind": "agent", "agent": "helper"})),
        ("PUT", "/channels/eng".into(), "ChannelUpdate", json!({"members": ["alice"]})),
        ("POST", "/access-requests".into(), "NewAccessRequest", json!({"memory_id": memory_id, "reason": "Fine."})),
        ("POST", request.path() + "/decision", "AccessDecision", json!({"decision": "approve"})),
        ("PUT", "/policy".into(), "PolicyUpdate", json!({})),
    ] {
        for field in specification["components"]["schemas"][schema]["properties"].as_object().unwrap().keys() {
            let count = rng.random_range(6..10);
            for value in edge_values.as_array().unwrap().sample(&mut rng, count) {
                let mut body = valid_body.clone();
                body[field] = value.clone();
                let response = alice.send_json(method, &path, body);
                assert!(response.status < 500, "with {field} = {value}, {response}");
            }
        }
    }
}
