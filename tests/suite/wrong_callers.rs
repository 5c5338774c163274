//! Calls every route in `/openapi.json` as each kind of unauthorised caller.

use cordon_tests::*;

tenant_tests!(every_route_rejects_unauthorised_callers);

/// Pairs of an unauthorised caller's name and its expected error code.
type ExpectedErrors = &'static [(&'static str, &'static str)];

const REQUIRES_USER: ExpectedErrors = &[("app", "no_acting_user")];
const REQUIRES_VISIBILITY: ExpectedErrors =
    &[("app", "no_acting_user"), ("stranger", "not_found"), ("namesake", "not_found")];
const REQUIRES_PERSON: ExpectedErrors = &[("app", "no_acting_user"), ("agent", "person_required")];
const REQUIRES_PERSON_AND_VISIBILITY: ExpectedErrors =
    &[("app", "no_acting_user"), ("agent", "person_required"), ("stranger", "not_found"), ("namesake", "not_found")];
const REQUIRES_ROLE: ExpectedErrors =
    &[("app", "no_acting_user"), ("agent", "person_required"), ("stranger", "role_required")];
const REQUIRES_APP_OR_PERSON: ExpectedErrors = &[("agent", "person_required")];
const REQUIRES_APP_OR_ROLE: ExpectedErrors = &[("agent", "person_required"), ("stranger", "role_required")];
const REQUIRES_TOKEN_OWNERSHIP: ExpectedErrors = &[("stranger", "not_found"), ("namesake", "not_found")];
/// Any token is accepted, so only the anonymous caller is rejected.
const REQUIRES_ANY_TOKEN: ExpectedErrors = &[];

/// Routes that take no token.
const PUBLIC_ROUTES: &[&str] = &["GET /healthz", "GET /readyz", "GET /openapi.json"];

/// Returns each route with a valid body and its expected errors. Every route is also called without a token.
fn build_cases(private_id: Uuid, shared_id: Uuid, handle: &str) -> Vec<(&'static str, Value, ExpectedErrors)> {
    let no_body = || Value::Null;
    let build_decision = || json!({"decision": "approve", "reason": "checked"});
    vec![
        ("GET /v1/me", no_body(), REQUIRES_ANY_TOKEN),
        ("POST /v1/tokens", json!({"kind": "agent", "agent": "helper", "user": "alice"}), REQUIRES_APP_OR_ROLE),
        ("GET /v1/tokens", no_body(), REQUIRES_APP_OR_PERSON),
        ("DELETE /v1/tokens/{id}", no_body(), REQUIRES_TOKEN_OWNERSHIP),
        ("POST /v1/tokens/{id}/rotation", no_body(), REQUIRES_TOKEN_OWNERSHIP),
        ("POST /v1/sign-in-links", json!({"user": "alice"}), REQUIRES_APP_OR_ROLE),
        ("GET /v1/users", no_body(), REQUIRES_APP_OR_ROLE),
        ("DELETE /v1/users/{name}", no_body(), REQUIRES_APP_OR_ROLE),
        ("DELETE /v1/users/{name}/roles/{role}", no_body(), REQUIRES_ROLE),
        ("GET /v1/apps", no_body(), REQUIRES_ROLE),
        ("DELETE /v1/apps/{name}", no_body(), REQUIRES_ROLE),
        ("GET /v1/channels", no_body(), REQUIRES_APP_OR_PERSON),
        (
            "GET /v1/channels/{name}",
            no_body(),
            &[("agent", "person_required"), ("stranger", "not_found"), ("namesake", "not_found")],
        ),
        ("PUT /v1/channels/{name}", json!({"members": ["sam"]}), REQUIRES_APP_OR_ROLE),
        ("DELETE /v1/channels/{name}", no_body(), REQUIRES_APP_OR_ROLE),
        ("PUT /v1/channels/{name}/members/{user}", no_body(), REQUIRES_APP_OR_ROLE),
        ("DELETE /v1/channels/{name}/members/{user}", no_body(), REQUIRES_APP_OR_ROLE),
        ("DELETE /v1/conversations/{name}", no_body(), REQUIRES_USER),
        ("GET /v1/policy", no_body(), REQUIRES_ROLE),
        ("PUT /v1/policy", json!({"terms": ["courier"]}), REQUIRES_ROLE),
        ("POST /v1/policy/preview", json!({"policy": {}}), REQUIRES_ROLE),
        ("GET /v1/me/policy", no_body(), REQUIRES_PERSON),
        ("PUT /v1/me/policy", json!({"show_in_private": ["contact"]}), REQUIRES_PERSON),
        ("GET /v1/backlog", no_body(), REQUIRES_ROLE),
        ("POST /v1/memories", json!({"content": "Planted."}), REQUIRES_USER),
        ("POST /v1/memories/batch", json!({"memories": [{"content": "Planted."}]}), REQUIRES_USER),
        ("GET /v1/memories", no_body(), REQUIRES_USER),
        ("GET /v1/memories/{id}", no_body(), REQUIRES_VISIBILITY),
        ("DELETE /v1/memories/{id}", no_body(), REQUIRES_VISIBILITY),
        ("GET /v1/memories/{id}/history", no_body(), REQUIRES_VISIBILITY),
        ("GET /v1/memories/{id}/erasure", no_body(), REQUIRES_VISIBILITY),
        ("GET /v1/memories/{id}/original", no_body(), REQUIRES_PERSON_AND_VISIBILITY),
        ("POST /v1/memories/{id}/copies", json!({"audience": "workspace"}), REQUIRES_PERSON_AND_VISIBILITY),
        ("DELETE /v1/memories/{id}/findings/{number}", no_body(), REQUIRES_PERSON_AND_VISIBILITY),
        ("GET /v1/originals", no_body(), REQUIRES_PERSON),
        ("GET /v1/entries", no_body(), REQUIRES_ROLE),
        ("POST /v1/search", json!({"query": "courier"}), REQUIRES_USER),
        ("POST /v1/context", json!({"query": "courier"}), REQUIRES_USER),
        ("POST /v1/replies/check", json!({"channel": "eng", "text": "Fine."}), REQUIRES_USER),
        ("POST /v1/classify", json!({"content": "Fine."}), REQUIRES_USER),
        ("POST /v1/access-requests", json!({"memory_id": private_id, "reason": "curious"}), REQUIRES_VISIBILITY),
        ("GET /v1/access-requests", no_body(), REQUIRES_USER),
        ("GET /v1/access-requests/{id}", no_body(), REQUIRES_VISIBILITY),
        ("DELETE /v1/access-requests/{id}", no_body(), REQUIRES_VISIBILITY),
        ("POST /v1/access-requests/{id}/decision", build_decision(), REQUIRES_PERSON_AND_VISIBILITY),
        ("POST /v1/protected-reads", json!({"handle": handle}), REQUIRES_VISIBILITY),
        ("GET /v1/audit", no_body(), REQUIRES_PERSON),
        ("GET /v1/audit/verification", no_body(), REQUIRES_ROLE),
        (
            "POST /v1/publications",
            json!({"memory_id": shared_id, "reason": "for the site"}),
            &[("app", "no_acting_user"), ("agent", "person_required"), ("namesake", "not_found")],
        ),
        ("GET /v1/publications", no_body(), REQUIRES_PERSON),
        (
            "POST /v1/publications/{id}/decision",
            build_decision(),
            &[
                ("app", "no_acting_user"),
                ("agent", "person_required"),
                ("stranger", "role_required"),
                ("namesake", "not_found"),
            ],
        ),
        ("DELETE /v1/publications/{id}", no_body(), REQUIRES_PERSON_AND_VISIBILITY),
        ("GET /v1/published", no_body(), REQUIRES_APP_OR_PERSON),
        ("GET /v1/connections", no_body(), REQUIRES_PERSON),
        ("POST /v1/connections/{provider}", json!({"access_token": "planted"}), REQUIRES_PERSON),
        ("DELETE /v1/connections/{provider}", no_body(), REQUIRES_PERSON),
        (
            "POST /v1/tools/{provider}",
            json!({"method": "GET", "path": "events"}),
            &[("app", "no_acting_user"), ("stranger", "not_connected")],
        ),
        ("GET /v1/memories/{id}/source", no_body(), REQUIRES_VISIBILITY),
    ]
}

#[test]
fn every_route_has_a_case() {
    let anonymous = Deployment::get_shared(DeploymentKind::Embedded).create_tenant().create_caller("");
    let specification = TestResponse::send(anonymous.build_request("GET", "/openapi.json")).expect_status(200);
    let documented = specification["paths"].as_object().unwrap().iter().flat_map(|(path, item)| {
        item.as_object().unwrap().keys().map(move |method| format!("{} {path}", method.to_uppercase()))
    });
    let covered: Vec<&str> = build_cases(Uuid::nil(), Uuid::nil(), "").iter().map(|case| case.0).collect();
    assert_eq!(sorted(documented.filter(|route| !PUBLIC_ROUTES.contains(&route.as_str()))), sorted(covered));
    for route in PUBLIC_ROUTES {
        assert_eq!(TestResponse::send(anonymous.build_request("GET", route.trim_start_matches("GET "))).status, 200);
    }
}

fn every_route_rejects_unauthorised_callers(tenant: &Tenant) {
    let all_roles = ["admin", "reviewer", "investigator"];
    let (app, alice) = (tenant.create_app(), tenant.create_person_with_roles("alice", &all_roles));
    app.put("/channels/eng", json!({"members": ["alice"]})).expect_status(200);
    let (private_id, shared_id) = (alice.create_memory(CONTACT_NOTE), alice.create_workspace_memory(CONTACT_NOTE));
    let request = alice.request_access(private_id);
    // No user connects to this provider, so its URL is never called.
    tenant.run_operator_command("add-provider", &["calendar", "--api", &alice.pick_server_url()]);
    let publication = parse_id(
        &alice.post("/publications", json!({"memory_id": shared_id, "reason": "for the site"})).expect_status(201),
    );
    let callers = [
        ("nobody", tenant.create_caller("")),
        ("app", app),
        // Alice has every role, so this caller is rejected only for being an agent.
        ("agent", alice.create_agent()),
        ("stranger", tenant.create_person("sam")),
        ("namesake", tenant.create_sibling_tenant().create_person_with_roles("alice", &all_roles)),
    ];
    let path_parameters = [
        ("tokens/{id}", format!("tokens/{}", alice.get_token_id())),
        ("memories/{id}", format!("memories/{private_id}")),
        ("access-requests/{id}", format!("access-requests/{}", request.id)),
        ("publications/{id}", format!("publications/{publication}")),
        ("apps/{name}", "apps/bot".into()),
        ("channels/{name}", "channels/eng".into()),
        ("{name}", "alice".into()),
        ("{user}", "alice".into()),
        ("{provider}", "calendar".into()),
        ("{role}", "admin".into()),
        ("{number}", "1".into()),
    ];
    let get_state = || {
        ["/me", "/memories", "/access-requests", "/publications", "/channels/eng", "/policy"]
            .map(|path| alice.get(path).expect_status(200))
    };
    let before = get_state();

    let mut mismatches = Vec::new();
    for (route, body, expected_errors) in build_cases(private_id, shared_id, &request.handle) {
        let (method, path) = route.split_once(" /v1").unwrap();
        let path =
            path_parameters.iter().fold(path.to_owned(), |path, (placeholder, value)| path.replace(placeholder, value));
        for (name, code) in expected_errors.iter().chain(&[("nobody", "unauthenticated")]) {
            let caller = &callers.iter().find(|caller| caller.0 == *name).unwrap().1;
            let outcome = caller.send_json(method, &path, body.clone()).get_outcome();
            if outcome != *code {
                mismatches.push(format!("{route} as {name}: expected {code}, got {outcome}"));
            }
        }
    }
    assert!(mismatches.is_empty(), "{mismatches:#?}");
    assert_eq!(get_state(), before);
}
