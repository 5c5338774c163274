//! A provider call uses the acting user's token, stays under the API URL, and returns masked text.

use cordon_tests::base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use cordon_tests::{Deployment, DeploymentKind, EMAIL, Tenant, json, parse_id, tenant_tests};

use super::{call_provider, connect_provider, provider::MockProvider};

tenant_tests!(
    only_the_acting_users_grant_is_used,
    a_provider_response_is_masked_like_a_private_memory,
    an_echoed_token_is_removed,
    a_call_stays_under_the_api_url,
    only_allowed_methods_are_sent,
    a_providers_failures_are_typed,
    a_pointer_memory_is_read_with_the_readers_token,
    the_commands_connect_call_and_disconnect,
    the_team_bot_reads_only_the_acting_users_calendar,
);

fn only_the_acting_users_grant_is_used(tenant: &Tenant) {
    let (provider, app, alice) = (MockProvider::start(tenant, &[]), tenant.create_app(), tenant.create_person("alice"));
    app.put("/channels/eng", json!({"members": ["alice", "bob"]})).expect_status(200);
    let token = connect_provider(&alice);
    call_provider(&alice.create_agent(), "events").expect_status(200);

    assert!(
        call_provider(&app.create_agent_with(json!({"user": "bob"})), "events")
            .expect_error(409, "not_connected")
            .contains("/console/connections")
    );
    call_provider(&app.create_agent_with(json!({"user": "alice", "channel": "eng"})), "events")
        .expect_error(403, "room_forbids");
    call_provider(&alice.create_agent_with(json!({"share": true})), "events").expect_error(403, "room_forbids");
    call_provider(&app, "events").expect_error(403, "no_acting_user");
    call_provider(&tenant.create_sibling_tenant().create_person("alice"), "events").expect_error(404, "not_found");
    assert_eq!(provider.lock_state().calls, [("/api/events".to_owned(), token.clone())]);

    let connections = alice.get("/connections");
    let calls = alice.get_audit_events("action=provider.call");
    assert_eq!(calls[0]["credential_id"], connections.expect_status(200)["connections"][0]["id"]);
    assert!(!connections.body_contains(&token) && !json!(alice.get_audit_events("")).to_string().contains(&token));
}

fn a_provider_response_is_masked_like_a_private_memory(tenant: &Tenant) {
    let (_provider, alice) = (MockProvider::start(tenant, &[]), tenant.create_person("alice"));
    connect_provider(&alice);
    let response = call_provider(&alice.create_agent(), "events").expect_status(200);
    assert_eq!(response["text"], "Planning is on Thursday. Write to [contact:1] for the agenda. [health:2]");

    alice.put("/me/policy", json!({"show_in_private": ["contact"]})).expect_status(200);
    let response = call_provider(&alice.create_agent(), "events");
    assert!(response.body_contains(EMAIL) && response.body_contains("[health:"));
}

fn an_echoed_token_is_removed(tenant: &Tenant) {
    let (_provider, alice) = (MockProvider::start(tenant, &[]), tenant.create_person("alice"));
    let token = connect_provider(&alice);
    let response = call_provider(&alice, "echo");
    assert!(response.body_contains("[credential") && !response.body_contains("\\u00"), "{response}");
    let random_suffix = &token["lasting/".len()..];
    for encoded_token in [random_suffix.to_owned()]
        .into_iter()
        .chain((0..3).map(|skip| BASE64_STANDARD_NO_PAD.encode(&random_suffix[skip..skip + 6])))
    {
        assert!(!response.body_contains(&encoded_token), "{response}");
    }
}

fn a_call_stays_under_the_api_url(tenant: &Tenant) {
    let (provider, alice) = (MockProvider::start(tenant, &[]), tenant.create_person("alice"));
    connect_provider(&alice);
    let absolute = format!("{}/token", provider.url);
    let traversal_paths = [
        "../token",
        "a/../../token",
        "%2e%2e/token",
        "%252e%252e/token",
        "..%2ftoken",
        "a%2Fb",
        "..\\token",
        "..;/token",
        ".\t./token",
    ];
    for path in
        traversal_paths.into_iter().chain(["/token", "/api-admin", &absolute, absolute.trim_start_matches("http:")])
    {
        call_provider(&alice, path).expect_error(422, "invalid");
    }
    assert!(provider.lock_state().calls.is_empty());

    assert!(call_provider(&alice, "/api/moved").body_contains("Planning"));
    assert_eq!(call_provider(&alice, "away").expect_status(200)["status"], 303);
    alice
        .post("/tools/calendar", json!({"path": "documents:get?a=1", "query": {"q": "x&y=z", "n": [1, 2]}}))
        .expect_status(200);
    let paths: Vec<String> = provider.lock_state().calls.iter().map(|(path, _)| path.clone()).collect();
    assert_eq!(paths, ["/api/moved", "/api/events", "/api/away", "/api/documents:get?a=1&n=1&n=2&q=x%26y%3Dz"]);
}

fn only_allowed_methods_are_sent(tenant: &Tenant) {
    let (provider, alice) = (MockProvider::start(tenant, &["--method", "post"]), tenant.create_person("alice"));
    connect_provider(&alice);
    call_provider(&alice, "events").expect_error(422, "invalid");
    let response =
        alice.post("/tools/calendar", json!({"method": "POST", "path": "mirror", "body": {"room": "Fjord"}}));
    assert_eq!(response.expect_status(200)["text"], r#"{"room":"Fjord"}"#);
    assert_eq!(provider.lock_state().calls.len(), 1);
}

fn a_providers_failures_are_typed(tenant: &Tenant) {
    let (_provider, alice) = (MockProvider::start(tenant, &[]), tenant.create_person("alice"));
    let token = connect_provider(&alice);
    let rate_limited = call_provider(&alice, "busy");
    rate_limited.expect_error(429, "rate_limited");
    assert_eq!(rate_limited.header("retry-after"), "17");
    assert!(!call_provider(&alice, "broken").expect_error(503, "unavailable").contains(&token));
    call_provider(&alice, "huge").expect_error(413, "too_large");
    assert_eq!(call_provider(&alice, "missing").expect_status(200)["status"], 404);
}

#[test]
fn a_stalled_call_times_out() {
    let tenant = Deployment::get_shared(DeploymentKind::Embedded).create_tenant();
    let (_provider, alice) = (MockProvider::start(&tenant, &[]), tenant.create_person("alice"));
    connect_provider(&alice);
    call_provider(&alice, "stall").expect_error(503, "unavailable");
    call_provider(&alice, "events").expect_status(200);
}

fn a_pointer_memory_is_read_with_the_readers_token(tenant: &Tenant) {
    let (provider, app) = (MockProvider::start(tenant, &[]), tenant.create_app());
    let [alice, bob, carol] = ["alice", "bob", "carol"].map(|name| tenant.create_person(name));
    app.put("/channels/eng", json!({"members": ["alice", "bob"]})).expect_status(200);
    let build_pointer_body =
        |path| json!({"title": "Roadmap", "channel": "eng", "source": {"provider": "calendar", "path": path}});
    alice.post("/memories", build_pointer_body("../token")).expect_error(422, "invalid");
    let id = parse_id(&alice.post("/memories", build_pointer_body("events")).expect_stored());
    assert_eq!(alice.wait_until_classified(id)["source"], json!({"provider": "calendar"}));
    connect_provider(&alice);
    connect_provider(&carol);

    let source = format!("/memories/{id}/source");
    bob.create_agent().get(&source).expect_error(409, "not_connected");
    carol.get(&source).expect_error(404, "not_found");
    let bob_token = connect_provider(&bob);
    bob.create_agent_with(json!({"channel": "eng"})).get(&source).expect_error(403, "room_forbids");
    assert!(provider.lock_state().calls.is_empty());
    assert!(bob.create_agent().get(&source).body_contains("Planning is on Thursday"));
    assert_eq!(provider.lock_state().calls, [("/api/events".to_owned(), bob_token.clone())]);
    assert!(bob.search_keyword_ids("planning Thursday").is_empty());

    provider.lock_state().forbidden_token = bob_token;
    assert_eq!(bob.get(&source).expect_status(200)["status"], 403);

    alice.create_memory_with("The roadmap has moved.", json!({"channel": "eng", "replaces": id}));
    for caller in [&bob, &bob.create_agent(), &alice.create_agent()] {
        caller.get(&source).expect_error(404, "not_found");
    }
    alice.get(&source).expect_status(200);
}

fn the_commands_connect_call_and_disconnect(tenant: &Tenant) {
    let (provider, alice) = (MockProvider::start(tenant, &[]), tenant.create_person("alice"));
    let run_cli = |arguments: &[&str]| {
        let output = alice.build_command(arguments).output().unwrap();
        (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    };
    assert!(matches!(run_cli(&["call", "calendar", "events"]), (false, printed) if printed.contains("not connected")));
    assert!(run_cli(&["connections", "add", "calendar"]).1.contains(&format!("{}/authorize?", provider.url)));
    connect_provider(&alice);
    assert!(run_cli(&["connections"]).1.contains("calendar: connected"));
    assert!(matches!(run_cli(&["call", "calendar", "events"]), (true, printed) if printed.contains("[contact:1]")));
    assert!(matches!(run_cli(&["call", "calendar", "missing"]), (false, printed) if printed.contains("404")));

    assert!(run_cli(&["remember", "--title", "Roadmap", "--provider", "calendar", "--path", "events"]).0);
    assert!(run_cli(&["source", &alice.list_memory_ids()[0].to_string()]).1.contains("Planning is on Thursday"));
    assert!(run_cli(&["connections", "remove", "calendar"]).0);
    assert!(run_cli(&["connections"]).1.contains("calendar: not connected"));
}

fn the_team_bot_reads_only_the_acting_users_calendar(tenant: &Tenant) {
    let calendar = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let api = format!("http://{}/", calendar.local_addr().unwrap());
    assert!(
        tenant
            .build_command(&["operator", "add-provider", &tenant.name, "calendar", "--api", &api])
            .status()
            .unwrap()
            .success()
    );
    let app = tenant.run_operator_command("add-app", &["team-bot", "--person-tokens"]);
    let (app, mut chat) = (cordon_client::Client::new(&app.pick_server_url(), &app.token).unwrap(), Vec::new());
    cordon_tests::block_on(team_bot::run_calendar_script(app, calendar, &mut chat)).unwrap();

    let chat = String::from_utf8(chat).unwrap();
    let responses: Vec<_> = chat.lines().filter_map(|line| line.trim().strip_prefix("bot: ")).collect();
    assert_eq!(responses.len(), 3, "{chat}");
    assert!(responses[0].contains("Launch planning") && responses[0].contains("[contact:1]"), "{chat}");
    assert!(responses[1].contains("room_forbids") && responses[2].contains("not_connected"), "{chat}");
}
