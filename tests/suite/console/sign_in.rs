//! Sign-in links, sessions, and the checks that apply to every page.

use cordon_tests::*;

tenant_tests!(
    a_link_works_once_and_redirects_to_the_inbox,
    a_session_ends_with_its_token_or_user,
    an_app_signs_in_its_user_with_only_the_roles_that_it_may_grant,
    sessions_and_bearer_tokens_are_not_interchangeable,
    a_form_requires_its_csrf_key_and_origin,
    only_a_person_token_signs_in,
);
deployment_tests!(links_and_sessions_expire, an_https_public_url_makes_the_cookie_secure);

fn a_link_works_once_and_redirects_to_the_inbox(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    tenant
        .create_person("bob")
        .create_agent()
        .request_access_with(alice.create_workspace_memory(CONTACT_NOTE), json!({"reason": "To book the van."}));
    let command_output = alice.build_command(&["console", "--print"]).output().unwrap();
    let link = String::from_utf8(command_output.stdout).unwrap();
    assert_eq!(link.lines().count(), 1);

    let responses = run_concurrently(4, |_| confirm_link(link.trim()));
    assert_eq!(sorted(responses.iter().map(|response| response.status)), [303, 401, 401, 401]);
    let sign_in_response = responses.iter().find(|response| response.status == 303).unwrap();
    assert_eq!(sign_in_response.header("location"), "/console");
    assert!(sign_in_response.header("set-cookie").ends_with("; HttpOnly; SameSite=Lax"), "{sign_in_response}");

    let inbox = alice.create_console_session().get("/console");
    assert!(inbox.body_contains("To book the van.") && !inbox.body_contains(EMAIL), "{inbox}");
    assert_eq!(
        confirm_link(&alice.create_sign_in_link(json!({"next": "/console/audit"}))).header("location"),
        "/console/audit"
    );
    alice.post("/sign-in-links", json!({"next": "/v1/me"})).expect_error(422, "invalid");
    assert_eq!(
        confirm_link(&(alice.create_sign_in_link(json!({})) + "?next=//elsewhere")).header("location"),
        "/console"
    );
}

fn a_session_ends_with_its_token_or_user(tenant: &Tenant) {
    let admin = tenant.create_admin();
    let revocations: [&dyn Fn(&Caller); 3] = [
        &|alice| drop(alice.delete(&format!("/tokens/{}", alice.get_token_id())).expect_status(204)),
        &|alice| {
            drop(alice.post(&format!("/tokens/{}/rotation", alice.get_token_id()), Value::Null).expect_status(200))
        },
        &|_| drop(admin.delete("/users/alice").expect_status(200)),
    ];
    for revoke in revocations {
        let alice = tenant.create_person("alice");
        let (session, unused_link) = (alice.create_console_session(), alice.create_sign_in_link(json!({})));
        revoke(&alice);
        assert!(!session.is_signed_in());
        assert_eq!(confirm_link(&unused_link).status, 401);
    }
    let (signed_out, still_signed_in) = (admin.create_console_session(), admin.create_console_session());
    signed_out.post("/console/sign-out", &[]);
    assert!(!signed_out.is_signed_in() && still_signed_in.is_signed_in());
}

fn an_app_signs_in_its_user_with_only_the_roles_that_it_may_grant(tenant: &Tenant) {
    let admin = tenant.create_person_with_roles("alice", &["admin", "investigator"]);
    tenant.create_app().post("/sign-in-links", json!({"user": "alice"})).expect_error(403, "role_required");
    let portal = tenant.run_operator_command("add-app", &["portal", "--person-tokens", "--role", "investigator"]);
    portal.post("/sign-in-links", json!({})).expect_error(422, "invalid");

    let session = portal.redeem_sign_in_link(&portal.create_sign_in_link(json!({"user": "alice"})));
    assert_eq!([session.get("/console/entries").status, session.get("/console/admin").status], [200, 403]);
    admin.delete("/apps/portal").expect_status(204);
    assert!(!session.is_signed_in());
}

fn sessions_and_bearer_tokens_are_not_interchangeable(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    let (session, link) = (alice.create_console_session(), alice.create_sign_in_link(json!({})));
    let ((name, session_secret), link_secret) =
        (session.cookie.split_once('=').unwrap(), link.rsplit('/').next().unwrap());
    session.get("/v1/me").expect_error(401, "unauthenticated");
    for secret in [session_secret, link_secret] {
        tenant.create_caller(secret).get("/me").expect_error(401, "unauthenticated");
    }
    for secret in [&alice.token, link_secret] {
        let mut forged_session = session.clone();
        forged_session.cookie = format!("{name}={secret}");
        assert!(!forged_session.is_signed_in());
    }
    assert_eq!(TestResponse::send(alice.build_request("GET", "/console")).status, 303);
}

fn a_form_requires_its_csrf_key_and_origin(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    let (session, other) = (alice.create_console_session(), alice.create_console_session());
    let build_form_post = |key: &str| {
        let fields = [("content", PLAIN_NOTE), ("destination", "private"), ("form_key", key)];
        session.build_request("POST", "/console/memories/new").form(&fields)
    };
    for forged_request in [
        build_form_post(""),
        build_form_post(&other.form_key),
        build_form_post(&session.form_key).header("origin", "http://localhost:1"),
    ] {
        assert_eq!(TestResponse::send(forged_request).status, 403);
    }
    assert_eq!(TestResponse::send(build_form_post(&session.form_key).header("host", "elsewhere.example")).status, 421);
    assert!(alice.list_memory_ids().is_empty());
    assert_eq!(TestResponse::send(build_form_post(&session.form_key)).status, 303);
    assert_eq!(alice.list_memory_ids().len(), 1);
}

fn only_a_person_token_signs_in(tenant: &Tenant) {
    let (alice, anonymous) = (tenant.create_person("alice"), tenant.create_caller(""));
    let get_sign_in_status = |token: &str| {
        let (client, request) =
            anonymous.build_request("POST", "/console/sign-in").form(&[("token", token)]).build_split();
        let mut request = request.unwrap();
        let origin = request.url().origin().ascii_serialization();
        request.headers_mut().insert("origin", origin.parse().unwrap());
        client.execute(request).unwrap().status().as_u16()
    };
    let portal = tenant.run_operator_command("add-app", &["portal", "--person-tokens"]);
    assert_eq!(
        [&alice.token, &alice.create_agent().token, &portal.token, ""].map(get_sign_in_status),
        [303, 403, 403, 401]
    );
    assert_eq!(
        TestResponse::send(anonymous.build_request("POST", "/console/sign-in").form(&[("token", &alice.token)])).status,
        403
    );
}

fn links_and_sessions_expire(kind: DeploymentKind) {
    let deployment = Deployment::start(kind);
    let alice = deployment.create_tenant().create_person("alice");
    let (session, link) = (alice.create_console_session(), alice.create_sign_in_link(json!({})));
    let advance_minutes = |minutes: u32| {
        deployment
            .connect_database()
            .execute(&format!("UPDATE sign_ins SET expires_at = expires_at - {}", minutes * 60_000))
    };
    advance_minutes(5);
    assert!(confirm_link(&link).status == 401 && session.is_signed_in());
    advance_minutes(12 * 60);
    assert!(!session.is_signed_in());
}

fn an_https_public_url_makes_the_cookie_secure(kind: DeploymentKind) {
    let mut deployment = Deployment::new(kind);
    deployment.set_env("CORDON_PUBLIC_URL", "https://memory.example");
    deployment.restart();
    let tenant = deployment.create_tenant();
    let (link, proxy) = (tenant.create_person("alice").create_sign_in_link(json!({})), tenant.create_caller(""));
    let path = link.strip_prefix("https://memory.example").unwrap();
    assert_eq!(TestResponse::send(proxy.build_request("GET", path)).status, 421);

    let page = TestResponse::send(proxy.build_request("GET", path).header("host", "memory.example"));
    let confirmation = proxy.build_request("POST", path).form(&[("form_key", parse_form_key(&page))]);
    let sign_in_response =
        TestResponse::send(confirmation.header("host", "memory.example").header("origin", "https://memory.example"));
    let cookie = sign_in_response.header("set-cookie");
    assert!(cookie.starts_with("__Host-") && cookie.ends_with("; Secure"), "{sign_in_response}");
    for _ in &deployment.nodes {
        let inbox = proxy.build_request("GET", "/console").header("host", "memory.example");
        assert_eq!(TestResponse::send(inbox.header("cookie", cookie.split(';').next().unwrap())).status, 200);
    }
}
