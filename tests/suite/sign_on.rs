//! Single sign-on for the console.

use std::collections::HashMap;

use cordon_tests::base64::prelude::*;
use cordon_tests::jsonwebtoken::{Algorithm, get_current_timestamp};
use cordon_tests::reqwest::Url;
use cordon_tests::reqwest::blocking::Client;
use cordon_tests::reqwest::redirect::Policy;
use cordon_tests::*;

tenant_tests!(
    a_person_signs_on_with_the_roles_that_the_mapping_gives,
    a_callback_works_once_and_only_in_the_initiating_browser,
    an_invalid_id_token_is_rejected,
    a_sign_on_replaces_no_session_until_it_is_confirmed,
);

const CLIENT_ID: &str = "console";
const CLIENT_SECRET: &str = "quiet-harbour";

struct SsoFixture<'a> {
    tenant: &'a Tenant,
    provider: IdentityProvider,
    http: Client,
}

/// The state of a browser that has been redirected to the provider.
struct SignOnAttempt {
    cookie: String,
    query: HashMap<String, String>,
}

impl<'a> SsoFixture<'a> {
    fn register(tenant: &'a Tenant) -> Self {
        let provider = IdentityProvider::start();
        let mut command = tenant.build_command(&["operator", "add-identity-provider", &tenant.name]);
        command.args(["--issuer", &provider.issuer, "--client-id", CLIENT_ID, "--scope", "groups"]);
        command.args(["--admit", "groups=staff", "--role", "reviewer:groups=privacy"]);
        assert!(command.env("CORDON_CLIENT_SECRET", CLIENT_SECRET).status().unwrap().success());
        let http = Client::builder().no_proxy().tls_certs_only([]).redirect(Policy::none()).build().unwrap();
        Self { tenant, provider, http }
    }

    fn get(&self, path: &str, cookie: &str) -> TestResponse {
        TestResponse::send(self.tenant.create_caller("").build_request("GET", path).header("cookie", cookie))
    }

    fn start_sign_on(&self, next: &str) -> SignOnAttempt {
        let page = self.get(&format!("/console/sso?tenant={}&next={next}", self.tenant.name), "");
        let url: Url = page.header("refresh").strip_prefix("0; url=").unwrap().parse().unwrap();
        assert!(url.as_str().starts_with(&format!("{}/authorize?", self.provider.issuer)));
        assert!(page.header("set-cookie").contains("HttpOnly"));
        SignOnAttempt { cookie: get_new_cookie(&page).unwrap(), query: url.query_pairs().into_owned().collect() }
    }

    fn build_id_token_claims(&self, attempt: &SignOnAttempt, overrides: Value) -> Value {
        let mut claims = json!({"aud": CLIENT_ID, "nonce": attempt.query["nonce"], "groups": ["staff"]});
        claims.as_object_mut().unwrap().extend(overrides.as_object().unwrap().clone());
        self.provider.build_claims(claims)
    }

    fn issue_authorization_code(&self, attempt: &SignOnAttempt, overrides: Value) -> String {
        self.provider
            .issue_code(&attempt.query, self.provider.key.sign(&self.build_id_token_claims(attempt, overrides)))
    }

    /// Sends the callback and, if it succeeds, confirms the sign-in.
    fn send_callback(&self, attempt: &SignOnAttempt, cookie: &str, query: &[(&str, &str)]) -> TestResponse {
        let response = self.send_unconfirmed_callback(attempt, cookie, query);
        if response.status != 303 {
            return response;
        }
        confirm_link(&(get_origin(&attempt.query["redirect_uri"]) + response.header("location")))
    }

    fn send_unconfirmed_callback(&self, attempt: &SignOnAttempt, cookie: &str, query: &[(&str, &str)]) -> TestResponse {
        let request = self.http.get(&attempt.query["redirect_uri"]).query(&[("state", &attempt.query["state"])]);
        TestResponse::send(request.query(query).header("cookie", cookie))
    }

    fn complete_sign_on(&self, overrides: Value) -> TestResponse {
        let attempt = self.start_sign_on("/console");
        self.send_callback(&attempt, &attempt.cookie, &[("code", &self.issue_authorization_code(&attempt, overrides))])
    }
}

/// Returns the cookie that `response` sets, ignoring any that it clears.
fn get_new_cookie(response: &TestResponse) -> Option<String> {
    let cookies =
        response.headers.get_all("set-cookie").iter().map(|line| line.to_str().unwrap().split(';').next().unwrap());
    cookies.map(str::to_owned).find(|pair| !pair.ends_with('='))
}

#[track_caller]
fn assert_rejected(response: &TestResponse) {
    assert!(response.status == 401 && get_new_cookie(response).is_none(), "{response}");
}

fn a_person_signs_on_with_the_roles_that_the_mapping_gives(tenant: &Tenant) {
    let (sso, admin) = (SsoFixture::register(tenant), tenant.create_admin());
    let bob = tenant.create_person("bob");
    bob.create_agent()
        .request_access_with(bob.create_workspace_memory(CONTACT_NOTE), json!({"reason": "booking the courier"}));
    assert!(sso.get("/console/sign-in", "").body_contains("action=\"/console/sso\""));

    let attempt = sso.start_sign_on("/console/requests");
    let parameters =
        ["response_type", "client_id", "scope", "code_challenge_method"].map(|key| attempt.query[key].as_str());
    assert_eq!(parameters, ["code", CLIENT_ID, "openid groups", "S256"]);
    let code = sso.issue_authorization_code(&attempt, json!({"groups": ["staff", "privacy"]}));
    let callback = sso.send_callback(&attempt, &attempt.cookie, &[("code", &code), ("iss", &sso.provider.issuer)]);
    assert_eq!((callback.status, callback.header("location")), (303, "/console/requests"));
    let credentials = format!("Basic {}", BASE64_STANDARD.encode(format!("{CLIENT_ID}:{CLIENT_SECRET}")));
    assert_eq!(sso.provider.lock_state().client_credentials, credentials);

    let reviewer_cookie = get_new_cookie(&callback).unwrap();
    let member_cookie = get_new_cookie(&sso.complete_sign_on(json!({"sub": "sam"}))).unwrap();
    assert!(sso.get("/console", &reviewer_cookie).body_contains("booking the courier"));
    let inbox = sso.get("/console", &member_cookie);
    assert!(inbox.status == 200 && !inbox.body_contains("booking the courier"));

    admin.delete("/users/alice").expect_status(200);
    assert_eq!(sso.get("/console", &reviewer_cookie).status, 303);
    assert_rejected(&sso.complete_sign_on(json!({})));
    tenant.run_operator_command("remove-identity-provider", &[]);
    assert_eq!(sso.get("/console", &member_cookie).status, 303);
}

fn a_callback_works_once_and_only_in_the_initiating_browser(tenant: &Tenant) {
    let other_tenant = tenant.create_sibling_tenant();
    let (sso, other_sso) = (SsoFixture::register(tenant), SsoFixture::register(&other_tenant));
    let (attempt, other) = (sso.start_sign_on("https://elsewhere.example"), sso.start_sign_on("/console"));
    let code = sso.issue_authorization_code(&attempt, json!({}));
    for cookie in ["", &other.cookie, &attempt.cookie.replacen("=1", "=2", 1)] {
        assert_rejected(&sso.send_callback(&attempt, cookie, &[("code", &code)]));
    }
    assert_rejected(&sso.send_callback(
        &attempt,
        &attempt.cookie,
        &[("code", &code), ("iss", &other_sso.provider.issuer)],
    ));
    let other_tenant_callback_path =
        format!("/console/sso/{}?state={}&code={code}", other_tenant.name, attempt.query["state"]);
    assert_rejected(&sso.get(&other_tenant_callback_path, &attempt.cookie));
    let declined =
        sso.send_callback(&attempt, &attempt.cookie, &[("error", "access_denied"), ("error_description", EMAIL)]);
    assert_rejected(&declined);
    assert!(!declined.body_contains(EMAIL));
    assert!([&sso, &other_sso].iter().all(|sso| sso.provider.lock_state().client_credentials.is_empty()));

    // A code from another browser's sign-on does not match this attempt's PKCE verifier.
    assert_rejected(&sso.send_callback(
        &attempt,
        &attempt.cookie,
        &[("code", &sso.issue_authorization_code(&other, json!({})))],
    ));
    assert_eq!(sso.send_callback(&attempt, &attempt.cookie, &[("code", &code)]).header("location"), "/console");
    assert_rejected(&sso.send_callback(&attempt, &attempt.cookie, &[("code", &code)]));
}

fn an_invalid_id_token_is_rejected(tenant: &Tenant) {
    let sso = SsoFixture::register(tenant);
    for invalid_claims in [
        json!({"nonce": "another"}),
        json!({"nonce": null}),
        json!({"aud": "another"}),
        json!({"aud": [CLIENT_ID, "another"]}),
        json!({"azp": "another"}),
        json!({"iss": "https://elsewhere.example"}),
        json!({"exp": get_current_timestamp() - 5}),
        json!({"groups": ["visitors"]}),
    ] {
        assert_rejected(&sso.complete_sign_on(invalid_claims));
    }
    let attempt = sso.start_sign_on("/console");
    let claims = sso.build_id_token_claims(&attempt, json!({}));
    let forged = sso.provider.issue_code(&attempt.query, SigningKey::generate(Algorithm::ES256).sign(&claims));
    assert_rejected(&sso.send_callback(&attempt, &attempt.cookie, &[("code", &forged)]));
    assert_eq!(tenant.create_admin().get_all_pages("/users", "users").len(), 1);

    tenant.create_caller(&sso.provider.key.sign(&claims)).get("/me").expect_error(401, "unauthenticated");
    assert_eq!(sso.complete_sign_on(json!({"aud": [CLIENT_ID, "another"], "azp": CLIENT_ID})).status, 303);
}

fn a_sign_on_replaces_no_session_until_it_is_confirmed(tenant: &Tenant) {
    let session = tenant.create_sibling_tenant().create_person("bob").create_console_session();
    let sso = SsoFixture::register(tenant);
    let attempt = sso.start_sign_on("/console");
    let code = sso.issue_authorization_code(&attempt, json!({}));
    let cookies = format!("{}; {}", attempt.cookie, session.cookie);
    let callback = sso.send_unconfirmed_callback(&attempt, &cookies, &[("code", &code)]);
    assert_eq!((callback.status, get_new_cookie(&callback)), (303, None));
    let page = session.get(callback.header("location"));
    assert!(["Switch to alice", &tenant.name, "Stay signed in as bob"].iter().all(|text| page.body_contains(text)));
    assert!(get_new_cookie(&page).is_none() && session.is_signed_in());
}
