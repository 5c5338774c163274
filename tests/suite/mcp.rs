//! MCP, through the official client.

use std::io::Write;
use std::process::Stdio;
use std::time::Duration;

use cordon_tests::*;

tenant_tests!(
    each_transport_and_revision_supports_search_and_protected_reads,
    schemas_are_flat,
    every_tool_rejects_unauthorised_callers,
    a_person_acts_only_as_an_agent,
    an_empty_result_is_distinct_from_a_forbidden_audience,
    bad_arguments_are_named_audited_and_never_quoted,
    the_endpoint_checks_token_origin_and_size,
    a_cancelled_long_poll_consumes_no_read,
    a_provider_and_a_pointer_memory_are_read_with_the_users_grant,
    stdio_responds_to_requests_received_before_eof,
);
deployment_tests!(stdio_survives_a_server_exit_and_no_request_text_is_logged);

const TRANSPORTS: [Transport; 2] = [Transport::Http, Transport::Stdio];

fn parse_access_request(response: &Value) -> AccessRequest {
    AccessRequest { id: parse_id(response), handle: response["handle"].as_str().unwrap().to_owned() }
}

fn each_transport_and_revision_supports_search_and_protected_reads(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    for (transport, revision) in
        TRANSPORTS.into_iter().flat_map(|transport| MCP_REVISIONS.map(|revision| (transport, revision)))
    {
        let agent = alice.create_agent().connect_mcp_with(transport, revision);
        let body = json!({"content": CONTACT_NOTE, "project": "depot", "ttl_seconds": 600, "channel": null});
        let memory_id = parse_id(&agent.call_tool("remember", body).expect_success());
        alice.wait_until_classified(memory_id);

        let found = agent.call_tool("search", json!({"query": "courier contact"})).expect_success();
        assert_eq!(parse_ids(&found["results"]), [memory_id]);
        assert!(found["next_step"].as_str().unwrap().contains("request_access"));
        let context =
            agent.call_tool("recall", json!({"query": "courier contact", "max_tokens": 500})).expect_success();
        let memory = agent.call_tool("get_memory", json!({"id": memory_id})).expect_success();
        for response in [found, context, memory].map(|response| response.to_string()) {
            assert!(response.contains("[contact:1]") && !response.contains(EMAIL), "{response}");
        }

        let arguments = json!({"memory_id": memory_id, "reason": "booking the courier", "findings": [1]});
        let request = parse_access_request(&agent.call_tool("request_access", arguments).expect_success());
        agent.call_tool("read_protected", json!({"handle": request.handle})).expect_error("pending");
        let released = std::thread::scope(|scope| {
            let pending_call =
                scope.spawn(|| agent.call_tool("read_protected", json!({"handle": request.handle, "wait": 60})));
            alice.approve_request(&request).expect_status(200);
            pending_call.join().unwrap().expect_success().to_string()
        });
        assert!(released.contains(EMAIL) && !released.contains(PHONE), "{released}");
        agent.call_tool("read_protected", json!({"handle": request.handle})).expect_error("exhausted");

        assert_eq!(agent.call_tool("forget", json!({"id": memory_id})).expect_success(), json!({"erased": 1}));
        agent.call_tool("get_memory", json!({"id": memory_id})).expect_error("not_found");
    }
}

fn schemas_are_flat(tenant: &Tenant) {
    fn assert_flat(schema: &Value) {
        let allowed_keywords = "type description properties required additionalProperties items enum format \
            pattern minimum maximum minLength maxLength minItems maxItems";
        assert!(schema["type"].is_string(), "{schema}");
        for keyword in schema.as_object().unwrap().keys() {
            assert!(allowed_keywords.split(' ').any(|allowed| allowed == keyword), "{keyword} in {schema}");
        }
        let fields = schema["properties"].as_object().into_iter().flat_map(|fields| fields.values());
        fields
            .chain([&schema["items"], &schema["additionalProperties"]])
            .filter(|part| part.is_object())
            .for_each(assert_flat);
    }
    let alice = tenant.create_person("alice");
    let tools = alice.connect_mcp().tools.clone();
    assert_eq!(tools, alice.connect_mcp_with(Transport::Stdio, MCP_REVISIONS[0].clone()).tools);
    for tool in tools.iter().map(|tool| json!(tool)) {
        assert_flat(&tool["inputSchema"]);
        assert_flat(&tool["outputSchema"]);
        assert!(tool["annotations"]["readOnlyHint"].is_boolean());
        for identity_field in ["user", "user_id", "tenant", "room", "agent"] {
            assert!(tool["inputSchema"]["properties"].get(identity_field).is_none());
        }
    }
}

fn every_tool_rejects_unauthorised_callers(tenant: &Tenant) {
    let (alice, app) = (tenant.create_person("alice"), tenant.create_app());
    let memory_id = alice.create_memory(CONTACT_NOTE);
    let request = alice.create_agent().request_access(memory_id);
    alice.approve_request(&request).expect_status(200);
    app.put("/channels/eng", json!({"members": ["alice", "lee"]})).expect_status(200);
    let connect_channel_client = |user| app.create_agent_with(json!({"user": user, "channel": "eng"})).connect_mcp();
    let (channel_client, former_member) = (connect_channel_client("alice"), connect_channel_client("lee"));
    app.delete("/channels/eng/members/lee").expect_status(204);
    let unrelated_clients = [
        tenant.create_person("sam").connect_mcp(),
        tenant.create_sibling_tenant().create_person("alice").connect_mcp(),
    ];
    let app_client = app.connect_mcp();

    // Each case is a tool, its arguments, the error code for an unrelated user (if the arguments name Alice's data),
    // and the error code for Alice's channel agent.
    let cases = [
        ("remember", json!({"content": "Planted.", "audience": "private"}), None, "room_forbids"),
        ("search", json!({"query": "courier", "audiences": ["private"]}), None, "room_forbids"),
        ("recall", json!({"query": "courier", "audiences": ["private"]}), None, "room_forbids"),
        ("get_memory", json!({"id": memory_id}), Some("not_found"), "not_found"),
        ("forget", json!({"id": memory_id}), Some("not_found"), "not_found"),
        ("request_access", json!({"memory_id": memory_id, "reason": "curious"}), Some("not_found"), "not_found"),
        ("read_protected", json!({"handle": request.handle}), Some("not_found"), "room_forbids"),
        ("call_provider", json!({"memory_id": memory_id}), Some("not_found"), "not_found"),
    ];
    assert_eq!(sorted(app_client.tools.iter().map(|tool| &*tool.name)), sorted(cases.iter().map(|case| case.0)));
    for (tool, arguments, unrelated_code, channel_code) in cases {
        app_client.call_tool(tool, arguments.clone()).expect_error("no_acting_user");
        former_member.call_tool(tool, arguments.clone()).expect_error("not_a_member");
        channel_client.call_tool(tool, arguments.clone()).expect_error(channel_code);
        for result in unrelated_clients.iter().map(|client| client.call_tool(tool, arguments.clone())) {
            assert!(
                !result.text.contains("Courier") && !result.text.contains(&memory_id.to_string()),
                "{}",
                result.text
            );
            match unrelated_code {
                Some(code) => drop(result.expect_error(code)),
                None => drop(result.expect_success()),
            }
        }
    }
    assert_eq!(alice.list_memory_ids(), [memory_id]);
    assert!(alice.create_agent().read_protected(&request).body_contains(EMAIL));
}

fn a_person_acts_only_as_an_agent(tenant: &Tenant) {
    let privileged_user = tenant.create_person_with_roles("boss", &["admin", "reviewer", "investigator"]);
    let other_user_memory_id = tenant.create_person("alice").create_memory(CONTACT_NOTE);
    let own_memory_id = privileged_user.create_memory_with(CONTACT_NOTE, json!({"provenance": {"origin": "notebook"}}));
    let person_request = privileged_user.request_access(own_memory_id);
    privileged_user.approve_request(&person_request).expect_status(200);
    for transport in TRANSPORTS {
        let mcp = privileged_user.connect_mcp_with(transport, MCP_REVISIONS[0].clone());
        mcp.call_tool("remember", json!({"content": "For all.", "audience": "workspace"}))
            .expect_error("sharing_forbidden");
        mcp.call_tool("forget", json!({"id": other_user_memory_id})).expect_error("not_found");
        mcp.call_tool("request_access", json!({"memory_id": other_user_memory_id, "reason": "an inquiry"}))
            .expect_error("not_found");
        mcp.call_tool("read_protected", json!({"handle": person_request.handle})).expect_error("not_found");
        assert!(mcp.call_tool("get_memory", json!({"id": own_memory_id})).expect_success().get("provenance").is_none());
    }
    let erase_events = privileged_user.get_audit_events("action=memory.erase");
    assert_eq!(erase_events.len(), 2);
    assert!(erase_events.iter().all(|event| event["agent"] == "mcp" && event["room"] == "direct"), "{erase_events:?}");
}

fn an_empty_result_is_distinct_from_a_forbidden_audience(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    alice.create_memory(PLAIN_NOTE);
    let sharing_client = alice.create_agent_with(json!({"share": true})).connect_mcp();
    for tool in ["search", "recall"] {
        let response = sharing_client.call_tool(tool, json!({"query": "walnut"})).expect_success();
        assert_eq!(response["withheld"][0], json!({"audience": "private", "code": "room_forbids"}));
        assert!(response["next_step"].as_str().unwrap().starts_with("Nothing matched"));
        let error_text = sharing_client
            .call_tool(tool, json!({"query": "walnut", "audiences": ["private"]}))
            .expect_error("room_forbids");
        assert!(error_text.contains("does not mean that nothing is stored"));
    }
}

fn bad_arguments_are_named_audited_and_never_quoted(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    let mcp = alice.connect_mcp();
    for (arguments, code, field) in [
        (json!({}), "invalid", "`query`"),
        (json!({"query": "x", "user_id": EMAIL}), "invalid", "`user_id`"),
        (json!({"query": "x", "limit": EMAIL}), "invalid", "`limit`"),
        (json!({"query": "x", "mode": EMAIL}), "invalid", "`mode`"),
        (json!({"query": "x", EMAIL: 1}), "invalid", "not a known field"),
        (json!({"query": EMAIL.repeat(300)}), "too_large", "`query`"),
    ] {
        let text = mcp.call_tool("search", arguments).expect_error(code);
        assert!(text.contains(field) && !text.contains(EMAIL), "{text}");
    }
    assert_eq!(alice.get_audit_events("action=memory.search&refused=true").len(), 6);
    mcp.call_tool("get_memory", json!({"id": EMAIL})).expect_error("not_found");
    mcp.call_tool("remember", json!({"content": "a".repeat((1 << 20) + 1)})).expect_error("too_large");
}

fn the_endpoint_checks_token_origin_and_size(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    let agent = alice.create_agent();
    let accepted = agent.post_mcp_search(&[]);
    assert_eq!((accepted.status, accepted.header("cache-control")), (200, "no-store"));
    for origin in ["https://elsewhere.example", "http://127.0.0.1:1", "null"] {
        assert_eq!(agent.post_mcp_search(&[("origin", origin)]).status, 403);
    }
    let post_body = |body: String| {
        let request = agent.build_request("POST", "/mcp").header("accept", "application/json, text/event-stream");
        TestResponse::send(request.header("content-type", "application/json").body(body))
    };
    post_body(" ".repeat((16 << 20) + 1)).expect_error(413, "too_large");
    for malformed_body in
        [format!("{{\"{EMAIL}"), json!(EMAIL).to_string(), json!({"jsonrpc": EMAIL, "id": 1}).to_string()]
    {
        let response = post_body(malformed_body);
        assert!(response.status == 400 && !response.body_contains(EMAIL), "{response}");
    }
    alice.delete(&format!("/tokens/{}", agent.get_token_id())).expect_status(204);
    for unauthenticated_caller in [agent, tenant.create_caller(""), tenant.create_caller("nonsense")] {
        let response = unauthenticated_caller.post_mcp_search(&[]);
        response.expect_error(401, "unauthenticated");
        assert!(response.header("www-authenticate").starts_with("Bearer"));
    }
}

fn a_cancelled_long_poll_consumes_no_read(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    let agent = alice.create_agent();
    let request = agent.request_access(alice.create_memory(CONTACT_NOTE));
    let params = json!({"name": "read_protected", "arguments": {"handle": request.handle, "wait": 60}});
    let pending_call = agent.build_request("POST", "/mcp").header("accept", "application/json, text/event-stream");
    let pending_call = pending_call.json(&json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}));
    assert!(pending_call.timeout(Duration::from_millis(500)).send().unwrap_err().is_timeout());
    std::thread::sleep(Duration::from_millis(500));
    alice.approve_request(&request).expect_status(200);
    std::thread::sleep(Duration::from_millis(600));
    assert!(agent.read_protected(&request).body_contains(EMAIL));
}

fn a_provider_and_a_pointer_memory_are_read_with_the_users_grant(tenant: &Tenant) {
    let calendar = Stub::start(|request| {
        assert_eq!(request.authorization, "Bearer alicesgrant");
        (200, json!({"path": request.path, "day": request.fields.get("day"), "host": EMAIL}))
    });
    tenant.run_operator_command("add-provider", &["calendar", "--api", &format!("{}/api/", calendar.url)]);
    let alice = tenant.create_person("alice");
    alice.post("/connections/calendar", json!({"access_token": "alicesgrant"})).expect_status(201);
    let (alice_client, bob_client) = (alice.connect_mcp(), tenant.create_person("bob").connect_mcp());

    let arguments = json!({"provider": "calendar", "path": "events", "query": {"day": "Thursday"}});
    let response = alice_client.call_tool("call_provider", arguments.clone()).expect_success().to_string();
    assert!(response.contains("Thursday") && !response.contains(EMAIL), "{response}");
    bob_client.call_tool("call_provider", arguments).expect_error("not_connected");

    let source = json!({"provider": "calendar", "path": "agenda"});
    let pointer = alice.create_memory_with("Planning", json!({"audience": "workspace", "source": source}));
    let found = alice_client.call_tool("search", json!({"query": "planning"})).expect_success();
    assert!(found["next_step"].as_str().unwrap().contains("memory_id"));
    assert!(
        alice_client
            .call_tool("call_provider", json!({"memory_id": pointer}))
            .expect_success()
            .to_string()
            .contains("/api/agenda")
    );
    bob_client.call_tool("call_provider", json!({"memory_id": pointer})).expect_error("not_connected");
    alice_client.call_tool("call_provider", json!({"memory_id": pointer, "path": "events"})).expect_error("invalid");
}

fn stdio_responds_to_requests_received_before_eof(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    alice.create_memory(PLAIN_NOTE);
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let params = json!({"name": "search", "arguments": {"query": "walnut"}, "_meta": meta});
    let message = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    let mut process = alice.build_command(&["mcp"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    write!(process.stdin.take().unwrap(), "{message}\r\n").unwrap();
    let output = process.wait_with_output().unwrap();
    assert!(output.status.success());
    let response: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(response["result"]["structuredContent"]["results"][0]["content"], PLAIN_NOTE);
}

fn stdio_survives_a_server_exit_and_no_request_text_is_logged(kind: DeploymentKind) {
    let mut deployment = Deployment::new(kind);
    deployment.set_env("CORDON_LOG", "trace");
    deployment.restart();
    let alice = deployment.create_tenant().create_person("alice");
    let mcp = alice.connect_mcp_with(Transport::Stdio, MCP_REVISIONS[1].clone());
    mcp.call_tool("remember", json!({"content": PLAIN_NOTE})).expect_success();
    mcp.call_tool("search", json!({"query": "walnut"})).expect_success();
    let unknown_method_request =
        alice.build_request("POST", "/mcp").header("accept", "application/json, text/event-stream");
    assert!(
        TestResponse::send(unknown_method_request.json(&json!({"jsonrpc": "2.0", "id": "walnut", "method": "walnut"})))
            .body_contains("error")
    );
    assert!(deployment.nodes.iter().all(|node| !node.read_log().contains("walnut")));

    deployment.kill();
    assert!(mcp.call_tool("search", json!({"query": "walnut"})).expect_error("unavailable").contains("cordon serve"));
    let late_client = alice.connect_mcp_with(Transport::Stdio, MCP_REVISIONS[0].clone());
    assert_eq!(late_client.tools.len(), mcp.tools.len());
}
