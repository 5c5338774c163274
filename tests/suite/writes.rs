//! Writing and listing memories.

use cordon_tests::*;

use crate::channels::{create_channel_agent, set_up_two_channels};

tenant_tests!(
    unicode_text_round_trips_exactly,
    an_idempotency_key_stores_once_per_user_and_room,
    concurrent_writes_with_one_key_store_once,
    a_batch_is_atomic,
    lists_paginate_and_filter,
    an_idempotent_retry_never_returns_an_invisible_memory
);
deployment_tests!(one_users_rate_limit_does_not_affect_others);

fn unicode_text_round_trips_exactly(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    let texts = [
        "walnut\0shelf \0",
        "\u{feff} line\r\nbreak\t\u{2028} \u{202e}reversed\u{200b} ",
        "e\u{301} é ß İ ﬁ 東京 👩‍👩‍👧 \u{10ffff}\u{fffd}",
        "'; DROP TABLE memories; -- $1 ? %s {} \\ \" <b> [contact:1]",
    ];
    for text in texts {
        let fields = json!({"title": text, "summary": text, "content": text, "tags": [text, text, "b", "a"]});
        let memory_id = alice.create_memory_with(text, fields.clone());
        assert_eq!(alice.get_memory(memory_id).expect_status(200)["status"], "ready");
        let original = alice.get_original(memory_id).expect_status(200);
        for (field, value) in fields.as_object().unwrap() {
            assert_eq!(&original[field], value);
        }
        alice.search(text, json!({"tags": [text]})).expect_status(200);
    }
    let tags_only =
        alice.wait_until_classified(parse_id(&alice.post("/memories", json!({"tags": ["alone"]})).expect_stored()));
    assert_eq!([&tags_only["title"], &tags_only["summary"], &tags_only["content"]], ["", "", ""]);
}

fn an_idempotency_key_stores_once_per_user_and_room(tenant: &Tenant) {
    let (app, alice) = (set_up_two_channels(tenant), tenant.create_person("alice"));
    let key = json!({"idempotency_key": "turn-1"});
    let first = alice.create_memory_with(PLAIN_NOTE, key.clone());
    assert_eq!(
        parse_id(
            &alice.post("/memories", json!({"idempotency_key": "turn-1", "content": PLAIN_NOTE})).expect_status(200)
        ),
        first
    );
    let by_header = alice.build_request("POST", "/v1/memories").header("Idempotency-Key", "turn-1");
    assert_eq!(
        parse_id(&TestResponse::send(by_header.json(&json!({"content": PLAIN_NOTE}))).expect_status(200)),
        first
    );
    for changed_body in [json!({"content": "Something else."}), json!({"content": PLAIN_NOTE, "audience": "workspace"})]
    {
        let request = alice.build_request("POST", "/v1/memories").header("Idempotency-Key", "turn-1");
        TestResponse::send(request.json(&changed_body)).expect_error(409, "idempotency_conflict");
    }
    let others = [
        tenant.create_person("bob"),
        tenant.create_sibling_tenant().create_person("alice"),
        create_channel_agent(&app, "alice", "eng"),
        create_channel_agent(&app, "alice", "ops"),
    ];
    for other in others {
        assert_ne!(other.create_memory_with(PLAIN_NOTE, key.clone()), first);
    }
}

fn concurrent_writes_with_one_key_store_once(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    let body = json!({"content": PLAIN_NOTE, "idempotency_key": "turn-1"});
    let responses = run_concurrently(12, |_| alice.post("/memories", body.clone()));
    let listed = alice.list_memory_ids();
    for response in &responses {
        assert!(response.status < 300 && listed == [parse_id(&response.json())], "{response}");
    }
}

fn a_batch_is_atomic(tenant: &Tenant) {
    let agent = tenant.create_person("alice").create_agent();
    let existing_id = agent.create_memory_with(PLAIN_NOTE, json!({"idempotency_key": "taken"}));
    for (invalid_item, code) in [
        (json!({}), "invalid"),
        (json!({"title": "x".repeat(1025)}), "too_large"),
        (json!({"content": "Wide.", "audience": "workspace"}), "sharing_forbidden"),
        (json!({"content": "Derived.", "derived_from": [Uuid::new_v4()]}), "not_found"),
        (json!({"content": "Other.", "idempotency_key": "taken"}), "idempotency_conflict"),
        (json!({"content": "Other.", "idempotency_key": "fresh"}), "idempotency_conflict"),
    ] {
        let memories = [json!({"content": "Fine.", "idempotency_key": "fresh"}), invalid_item];
        assert_eq!(agent.post("/memories/batch", json!({"memories": memories})).get_outcome(), code);
    }
    assert_eq!(agent.list_memory_ids(), [existing_id]);

    let repeated_item = json!({"content": PLAIN_NOTE, "idempotency_key": "taken"});
    let ids = agent.create_memories(vec![json!({"content": "First."}), repeated_item, json!({"content": "Third."})]);
    assert_eq!(
        (agent.get_content(ids[0]), ids[1], agent.get_content(ids[2])),
        ("First.".into(), existing_id, "Third.".into())
    );
}

fn lists_paginate_and_filter(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    let build_body = |index: usize| {
        json!({
            "content": if index.is_multiple_of(5) { CONTACT_NOTE } else { PLAIN_NOTE },
            "audience": if index.is_multiple_of(2) { "workspace" } else { "private" },
            "tags": if index.is_multiple_of(3) { vec!["third"] } else { vec![] },
            "project": index.is_multiple_of(7).then_some("attic"),
        })
    };
    let ids = alice.create_memories((0..105).map(build_body).collect());
    let list_ids = |query: &str| {
        alice.get_all_pages(&format!("/memories?{query}"), "memories").iter().map(parse_id).collect::<Vec<_>>()
    };
    assert_eq!(alice.get("/memories").expect_status(200)["memories"].as_array().unwrap().len(), 100);
    assert_eq!(list_ids("order=oldest&limit=35"), ids);
    assert!(list_ids("").iter().eq(ids.iter().rev()));
    for (filter, step) in [
        ("audience=workspace", 2),
        ("tag=third", 3),
        ("masked=true", 5),
        ("project=attic", 7),
        ("tag=third&masked=true", 15),
    ] {
        assert!(list_ids(&format!("order=oldest&limit=8&{filter}")).iter().eq(ids.iter().step_by(step)), "{filter}");
    }
    assert!(alice.get_all_pages("/originals?limit=40", "originals").iter().map(parse_id).eq(ids));
}

fn one_users_rate_limit_does_not_affect_others(kind: DeploymentKind) {
    let mut deployment = Deployment::new(kind);
    deployment.set_env("CORDON_RATE_LIMIT", "1");
    deployment.restart();
    let tenant = deployment.create_tenant();
    let (alice, bob, other_tenant_user) = (
        tenant.create_person("alice"),
        tenant.create_person("bob"),
        tenant.create_sibling_tenant().create_person("alice"),
    );
    let agent = alice.create_agent();
    let error_response = (0..1000).map(|_| agent.get("/memories")).find(|response| response.status != 200).unwrap();
    error_response.expect_error(429, "rate_limited");
    assert!(error_response.header("retry-after").parse::<u32>().unwrap() >= 1);
    assert!((0..6).any(|_| alice.get("/memories").status == 429), "a user's tokens must share one rate limit");
    bob.get("/memories").expect_status(200);
    other_tenant_user.get("/memories").expect_status(200);
    wait_until("the rate limit resets", || agent.get("/memories").status == 200);
}

fn an_idempotent_retry_never_returns_an_invisible_memory(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    for binding in [
        json!({"project": "attic"}),
        json!({"project": "shed"}),
        json!({"share": true}),
        json!({"conversation": "t1"}),
        json!({"conversation": "t2"}),
    ] {
        let (agent, audience) =
            (alice.create_agent_with(binding.clone()), binding.get("conversation").map(|_| "conversation"));
        let response =
            agent.post("/memories", json!({"content": PLAIN_NOTE, "idempotency_key": "turn-1", "audience": audience}));
        assert!(
            response.get_outcome() == "idempotency_conflict"
                || agent.list_memory_ids().contains(&parse_id(&response.json())),
            "{response}"
        );
    }
}
