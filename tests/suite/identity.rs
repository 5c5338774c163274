//! Access tokens from an identity provider, at the API and at `/mcp`.

use cordon_tests::base64::prelude::*;
use cordon_tests::jsonwebtoken::{Algorithm, get_current_timestamp};
use cordon_tests::*;

tenant_tests!(
    the_issuer_selects_the_tenant_and_the_subject_selects_the_user,
    roles_and_admission_come_only_from_the_mapping,
    an_mcp_token_acts_as_an_agent_and_is_rejected_elsewhere,
    an_invalid_token_is_rejected,
    keys_rotate_and_key_fetches_are_rate_limited,
    revocation_deactivation_and_removal_take_effect_immediately,
    subjects_that_are_invalid_names_never_collide,
    the_challenge_points_to_the_provider_metadata,
    a_registration_that_could_conflate_users_is_rejected,
);

struct OidcFixture<'a> {
    tenant: &'a Tenant,
    provider: IdentityProvider,
}

impl<'a> OidcFixture<'a> {
    fn register(tenant: &'a Tenant, arguments: &[&str]) -> Self {
        let provider = IdentityProvider::start();
        tenant.run_operator_command("add-identity-provider", &[&["--issuer", &provider.issuer], arguments].concat());
        Self { tenant, provider }
    }

    fn register_admitting_all(tenant: &'a Tenant) -> Self {
        Self::register(tenant, &["--admit-all"])
    }

    /// Lists `path` on both servers, since each has its own public URL.
    fn build_audience(&self, path: &str) -> Vec<String> {
        let anonymous = self.tenant.create_caller("");
        vec![anonymous.pick_server_url() + path, anonymous.pick_server_url() + path]
    }

    fn create_caller_signed_by(&self, key: &SigningKey, mut claims: Value) -> Caller {
        claims.as_object_mut().unwrap().entry("aud").or_insert(json!(self.build_audience("/v1")));
        self.tenant.create_caller(&key.sign(&self.provider.build_claims(claims)))
    }

    fn create_jwt_caller(&self, claims: Value) -> Caller {
        self.create_caller_signed_by(&self.provider.key, claims)
    }
}

fn get_identity(caller: &Caller) -> Value {
    caller.get("/me").expect_status(200)
}

#[track_caller]
fn expect_unauthenticated(caller: &Caller) -> String {
    caller.get("/me").expect_error(401, "unauthenticated")
}

#[track_caller]
fn expect_all_unauthenticated(callers: &[&Caller]) {
    for caller in callers {
        expect_unauthenticated(caller);
    }
}

fn the_issuer_selects_the_tenant_and_the_subject_selects_the_user(tenant: &Tenant) {
    let other_tenant = tenant.create_sibling_tenant();
    let (own_oidc, other_oidc) =
        (OidcFixture::register_admitting_all(tenant), OidcFixture::register_admitting_all(&other_tenant));
    let alice = own_oidc.create_jwt_caller(json!({"tenant": other_tenant.name}));
    let identities = run_concurrently(6, |_| get_identity(&alice));
    assert!(identities.iter().all(|identity| identity == &identities[0]));
    assert_eq!(
        [&identities[0]["tenant"], &identities[0]["user"], &identities[0]["kind"]],
        [tenant.name.as_str(), "alice", "person"]
    );
    assert_eq!(alice.get_audit_events("action=token.issue").len(), 1);

    let memory_id = alice.create_memory(PLAIN_NOTE);
    assert_eq!(own_oidc.create_jwt_caller(json!({})).create_agent().search_ids("walnut"), [memory_id]);
    other_oidc.create_jwt_caller(json!({})).get_memory(memory_id).expect_error(404, "not_found");
    expect_unauthenticated(&own_oidc.create_caller_signed_by(&other_oidc.provider.key, json!({})));
}

fn roles_and_admission_come_only_from_the_mapping(tenant: &Tenant) {
    let mapping = "--admit groups=staff --role reviewer:groups=privacy --role admin:realm.roles=owner";
    let oidc = OidcFixture::register(tenant, &mapping.split(' ').collect::<Vec<_>>());
    let admin = tenant.create_admin();
    for unadmitted_claims in [json!({}), json!({"groups": ["staffing", "privacy"]})] {
        assert!(expect_unauthenticated(&oidc.create_jwt_caller(unadmitted_claims)).contains("not admitted"));
    }
    assert_eq!(admin.get_all_pages("/users", "users").len(), 1);

    let get_roles = |claims| get_identity(&oidc.create_jwt_caller(claims))["roles"].clone();
    assert_eq!(get_roles(json!({"sub": "adam", "groups": "staff", "roles": ["admin"], "scope": "admin"})), json!([]));
    assert_eq!(get_roles(json!({"groups": ["staff"], "realm": {"roles": ["owner"]}})), json!(["admin"]));
    let reviewer = oidc.create_jwt_caller(json!({"groups": ["staff", "privacy"]}));
    assert_eq!(get_identity(&reviewer)["roles"], json!(["reviewer"]));
    assert_eq!(get_identity(&tenant.create_person("alice"))["roles"], json!([]));
    admin.delete("/users/alice/roles/reviewer").expect_status(204);
    assert_eq!(get_identity(&reviewer)["roles"], json!([]));
}

fn an_mcp_token_acts_as_an_agent_and_is_rejected_elsewhere(tenant: &Tenant) {
    let oidc = OidcFixture::register(tenant, &["--admit-all", "--role", "admin:sub=alice"]);
    let person = oidc.create_jwt_caller(json!({}));
    let both_audiences = [oidc.build_audience("/mcp"), oidc.build_audience("/v1")].concat();
    for audience in [oidc.build_audience("/mcp"), both_audiences] {
        let client = oidc.create_jwt_caller(json!({"aud": audience, "client_id": "desk-assistant"}));
        expect_unauthenticated(&client);
        client.connect_mcp().call_tool("remember", json!({"content": PLAIN_NOTE})).expect_success();
        client
            .connect_mcp()
            .call_tool("remember", json!({"content": "Hi.", "audience": "workspace"}))
            .expect_error("sharing_forbidden");
        expect_unauthenticated(&client);
    }
    let write_events = person.get_audit_events("action=memory.write");
    assert_eq!(write_events.len(), 4);
    assert!(
        write_events.iter().all(|event| event["agent"] == "desk-assistant" && event["room"] == "direct"),
        "{write_events:?}"
    );
    person.post_mcp_search(&[]).expect_error(401, "unauthenticated");
}

fn an_invalid_token_is_rejected(tenant: &Tenant) {
    let provider = IdentityProvider::start();
    let [rsa, ed25519, hmac] = [Algorithm::RS256, Algorithm::EdDSA, Algorithm::HS256].map(SigningKey::generate);
    provider.lock_state().published_keys.extend([&rsa, &ed25519, &hmac].map(|key| key.public.clone()));
    tenant.run_operator_command("add-identity-provider", &["--issuer", &provider.issuer, "--admit-all"]);
    let oidc = OidcFixture { tenant, provider };
    let now = get_current_timestamp();
    for key in [&rsa, &ed25519] {
        get_identity(&oidc.create_caller_signed_by(key, json!({"nbf": now + 20})));
    }
    for invalid_claims in [
        json!({"exp": now - 5}),
        json!({"exp": null}),
        json!({"exp": "never"}),
        json!({"nbf": now + 600}),
        json!({"aud": "https://other.example/v1"}),
        json!({"aud": oidc.build_audience("")}),
        json!({"aud": []}),
        json!({"aud": null}),
        json!({"iss": format!("{}/", oidc.provider.issuer)}),
        json!({"sub": null}),
        json!({"sub": ""}),
        json!({"client_id": "alice"}),
        json!({"cnf": {"jkt": "thumbprint"}}),
    ] {
        expect_unauthenticated(&oidc.create_jwt_caller(invalid_claims));
    }
    expect_unauthenticated(&oidc.create_caller_signed_by(&hmac, json!({})));

    // An untrusted key, with a `jku` that points to it, and then also with the provider's key id.
    let other_provider = IdentityProvider::start();
    let mut forged = SigningKey::generate(Algorithm::ES256);
    other_provider.lock_state().published_keys.push(forged.public.clone());
    forged.header.jku = Some(format!("{}/keys", other_provider.issuer));
    expect_unauthenticated(&oidc.create_caller_signed_by(&forged, json!({})));
    forged.header.kid.clone_from(&oidc.provider.key.header.kid);
    expect_unauthenticated(&oidc.create_caller_signed_by(&forged, json!({})));
    expect_unauthenticated(&oidc.create_caller_signed_by(&other_provider.key, json!({"iss": other_provider.issuer})));
    assert_eq!(other_provider.lock_state().key_fetch_count, 0);

    let valid_caller = oidc.create_jwt_caller(json!({}));
    get_identity(&valid_caller);
    let parts: Vec<&str> = valid_caller.token.split('.').collect();
    let no_algorithm = BASE64_URL_SAFE_NO_PAD.encode(r#"{"alg":"none"}"#);
    for unsigned in [parts[..2].join("."), parts[..2].join(".") + ".", format!("{no_algorithm}.{}.", parts[1])] {
        expect_unauthenticated(&tenant.create_caller(&unsigned));
    }
}

fn keys_rotate_and_key_fetches_are_rate_limited(tenant: &Tenant) {
    let oidc = OidcFixture::register_admitting_all(tenant);
    let old_key_caller = oidc.create_jwt_caller(json!({}));
    let has_status_on_each_server = |caller: &Caller, status| (0..2).map(|_| caller.get("/me").status).eq([status; 2]);
    assert!(has_status_on_each_server(&old_key_caller, 200));

    let new_key = SigningKey::generate(Algorithm::ES256);
    let new_key_caller = oidc.create_caller_signed_by(&new_key, json!({}));
    let (started, initial_fetch_count) = (std::time::Instant::now(), oidc.provider.lock_state().key_fetch_count);
    (0..40).for_each(|_| drop(expect_unauthenticated(&new_key_caller)));
    let max_new_fetches = 2 * (1 + started.elapsed().as_secs() as usize / 5);
    assert!(oidc.provider.lock_state().key_fetch_count <= initial_fetch_count + max_new_fetches);

    oidc.provider.lock_state().is_down = true;
    wait_until("an unknown key id gets 503", || new_key_caller.get("/me").status == 503);
    assert!(has_status_on_each_server(&old_key_caller, 200));

    oidc.provider.lock_state().published_keys = vec![new_key.public.clone()];
    oidc.provider.lock_state().is_down = false;
    wait_until("both servers accept the new key", || {
        (0..2).filter(|_| new_key_caller.get("/me").status == 200).count() == 2
    });
    assert!(has_status_on_each_server(&old_key_caller, 401));
}

fn revocation_deactivation_and_removal_take_effect_immediately(tenant: &Tenant) {
    let (oidc, admin) = (OidcFixture::register_admitting_all(tenant), tenant.create_admin());
    let alice = oidc.create_jwt_caller(json!({}));
    let (agent, path) = (alice.create_agent(), format!("/tokens/{}", alice.get_token_id()));
    assert_eq!(get_identity(&agent)["expires_at"], get_identity(&alice)["expires_at"]);
    alice.post(&format!("{path}/rotation"), Value::Null).expect_error(422, "invalid");
    admin.delete(&path).expect_status(204);
    expect_all_unauthenticated(&[&alice, &agent]);

    let before = oidc.create_jwt_caller(json!({}));
    get_identity(&before);
    admin.delete("/users/alice").expect_status(200);
    let after = oidc.create_jwt_caller(json!({}));
    expect_all_unauthenticated(&[&before, &after]);
    oidc.create_jwt_caller(json!({"aud": oidc.build_audience("/mcp")}))
        .post_mcp_search(&[])
        .expect_error(401, "unauthenticated");
    tenant.create_person("alice");
    expect_all_unauthenticated(&[&before, &after]);

    let reactivated = oidc.create_jwt_caller(json!({}));
    let agent = reactivated.create_agent();
    tenant.run_operator_command("remove-identity-provider", &[]);
    expect_all_unauthenticated(&[&reactivated, &agent, &oidc.create_jwt_caller(json!({}))]);
}

fn subjects_that_are_invalid_names_never_collide(tenant: &Tenant) {
    let oidc = OidcFixture::register_admitting_all(tenant);
    let get_user_name = |subject: &str| {
        get_identity(&oidc.create_jwt_caller(json!({"sub": subject})))["user"].as_str().unwrap().to_owned()
    };
    assert_eq!(get_user_name("auth0|5f7c8ec7"), "auth0|5f7c8ec7");
    let (derived_name, long_subject) = (get_user_name("Zoë Park"), "x".repeat(200));
    assert_eq!(get_user_name("Zoë Park"), derived_name);
    let subjects = [
        "Zoë Park",
        "Zoé Park",
        "Zo_ Park",
        "a\0b",
        "..",
        &derived_name,
        &long_subject,
        &long_subject[1..],
        &long_subject[..128],
    ];
    assert_eq!(subjects.map(get_user_name).into_iter().collect::<std::collections::HashSet<_>>().len(), subjects.len());

    let other_tenant = tenant.create_sibling_tenant();
    let by_email = OidcFixture::register(&other_tenant, &["--admit-all", "--user-claim", "email"]);
    assert_eq!(
        get_identity(&by_email.create_jwt_caller(json!({"email": EMAIL, "email_verified": true})))["user"],
        EMAIL
    );
    expect_unauthenticated(&by_email.create_jwt_caller(json!({"email": EMAIL, "email_verified": false})));
    expect_unauthenticated(&by_email.create_jwt_caller(json!({"email": EMAIL})));
}

fn the_challenge_points_to_the_provider_metadata(tenant: &Tenant) {
    let other_tenant = tenant.create_sibling_tenant();
    let (oidc, _other) =
        (OidcFixture::register_admitting_all(tenant), OidcFixture::register_admitting_all(&other_tenant));
    let anonymous = tenant.create_caller("");
    for (route, resource) in [("/mcp", "/mcp"), ("/v1/search", "/v1")] {
        let error_response =
            TestResponse::send(anonymous.build_request("POST", &format!("{route}?tenant={}", tenant.name)));
        let url = error_response
            .header("www-authenticate")
            .strip_prefix("Bearer resource_metadata=")
            .unwrap()
            .trim_matches('"');
        let (origin, path) = url.split_at(url.find("/.well-known/").unwrap());
        let metadata = TestResponse::send(anonymous.build_request("GET", path)).expect_status(200);
        assert!(oidc.build_audience("").contains(&origin.to_owned()));
        assert!(oidc.build_audience(resource).contains(&metadata["resource"].as_str().unwrap().to_owned()));
        assert_eq!(metadata["authorization_servers"], json!([oidc.provider.issuer]));
        let without_tenant = TestResponse::send(anonymous.build_request("GET", path.split('?').next().unwrap()));
        assert!(without_tenant.expect_error(404, "not_found").contains("?tenant="));
    }
    let challenge = tenant.create_caller("nonsense").get("/me");
    assert!(challenge.header("www-authenticate").starts_with("Bearer error=\"invalid_token\", resource_metadata="));
}

fn a_registration_that_could_conflate_users_is_rejected(tenant: &Tenant) {
    let (oidc, other) = (OidcFixture::register_admitting_all(tenant), IdentityProvider::start());
    let issuer = &oidc.provider.issuer;
    let expect_registration_error = |tenant: &Tenant, arguments: &str, expected_text: &str| {
        let mut command = tenant.build_command(&["operator", "add-identity-provider", &tenant.name, "--issuer"]);
        let output = command.args(arguments.split(' ')).output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(!output.status.success() && message.contains(expected_text), "{message}");
    };
    expect_registration_error(
        &tenant.create_sibling_tenant(),
        &format!("{issuer} --admit-all"),
        "already decides the tenant",
    );
    expect_registration_error(tenant, &format!("{} --admit-all", other.issuer), "remove-identity-provider");
    expect_registration_error(tenant, &format!("{issuer} --admit-all --user-claim email"), "remove-identity-provider");
    expect_registration_error(tenant, &format!("{issuer}/ --admit-all"), "give it exactly so");
    expect_registration_error(tenant, "ftp://127.0.0.1 --admit-all", "https");
    expect_registration_error(tenant, issuer, "--admit");

    let earlier = oidc.create_jwt_caller(json!({}));
    get_identity(&earlier);
    tenant.run_operator_command(
        "add-identity-provider",
        &["--issuer", issuer, "--admit-all", "--role", "admin:sub=alice"],
    );
    expect_unauthenticated(&earlier);
    assert_eq!(get_identity(&oidc.create_jwt_caller(json!({})))["roles"], json!(["admin"]));
}
