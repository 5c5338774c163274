//! A mock OAuth provider on loopback that rotates refresh tokens, and can echo, redirect, stall and fail.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use cordon_tests::axum::extract::{Form, Query, Request, State};
use cordon_tests::axum::http::{StatusCode, header};
use cordon_tests::axum::response::{IntoResponse, Redirect, Response};
use cordon_tests::axum::routing::{get, post};
use cordon_tests::axum::{self, Json, Router};
use cordon_tests::base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use cordon_tests::{EMAIL, HEALTH_NOTE, Tenant, Uuid, aws_lc_rs, block_on, json, tokio};

type Fields = HashMap<String, String>;

#[derive(Default)]
pub struct MockState {
    /// Each API call's path and query, and its bearer token.
    pub calls: Vec<(String, String)>,
    pub refresh_count: usize,
    pub revoked_tokens: Vec<String>,
    /// The only valid refresh token and access token.
    pub refresh_token: String,
    pub access_token: String,
    pub token_endpoint: TokenEndpointMode,
    /// A token for which the API returns 403.
    pub forbidden_token: String,
    code_challenge: String,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum TokenEndpointMode {
    #[default]
    Healthy,
    Down,
    /// Blocks each refresh until the mode changes.
    Stalled,
    /// Errors have status 200, and the user's token is nested under a bot's.
    SlackStyle,
}

#[derive(Clone)]
pub struct MockProvider {
    pub url: String,
    state: Arc<Mutex<MockState>>,
}

impl MockProvider {
    /// Starts the provider, and registers it in `tenant` as `calendar`.
    pub fn start(tenant: &Tenant, extra_arguments: &[&str]) -> Self {
        let listener = block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let provider = Self { url: format!("http://{}", listener.local_addr().unwrap()), state: Arc::default() };
        let routes = Router::new().route("/authorize", get(handle_authorize)).route("/token", post(handle_token));
        let routes = routes.route("/revoke", post(handle_revoke)).fallback(handle_api).with_state(provider.clone());
        block_on(async { drop(tokio::spawn(axum::serve(listener, routes).into_future())) });

        let mut command =
            tenant.build_command(&["operator", "add-provider", &tenant.name, "calendar", "--client-id", "cordon"]);
        for (option, path) in
            [("--api", "api"), ("--authorize-url", "authorize"), ("--token-url", "token"), ("--revoke-url", "revoke")]
        {
            command.args([option, &format!("{}/{path}", provider.url)]);
        }
        assert!(
            command
                .args(extra_arguments)
                .env("CORDON_CLIENT_SECRET", generate_token("client"))
                .output()
                .unwrap()
                .status
                .success()
        );
        provider
    }

    pub fn lock_state(&self) -> MutexGuard<'_, MockState> {
        self.state.lock().unwrap()
    }

    /// Returns a new access token and refresh token, and invalidates the previous pair.
    pub fn rotate_tokens(&self) -> (String, String) {
        let mut state = self.lock_state();
        (state.access_token, state.refresh_token) = (generate_token("access"), generate_token("refresh"));
        (state.access_token.clone(), state.refresh_token.clone())
    }
}

/// Uses only lowercase letters, so that the classifier cannot detect the token and only the adapter can remove it.
pub fn generate_token(kind: &str) -> String {
    let letters: String = Uuid::new_v4().as_bytes().iter().take(8).map(|byte| char::from(b'a' + byte % 26)).collect();
    format!("{kind}/{letters}")
}

async fn handle_authorize(State(provider): State<MockProvider>, Query(query): Query<Fields>) -> Redirect {
    assert_eq!(query["code_challenge_method"], "S256");
    provider.lock_state().code_challenge.clone_from(&query["code_challenge"]);
    Redirect::to(&format!("{}?code=granted&state={}", query["redirect_uri"], query["state"]))
}

async fn handle_token(State(provider): State<MockProvider>, Form(form): Form<Fields>) -> Response {
    let is_valid = if let Some(verifier) = form.get("code_verifier") {
        let digest = aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, verifier.as_bytes());
        form["code"] == "granted" && BASE64_URL_SAFE_NO_PAD.encode(digest) == provider.lock_state().code_challenge
    } else {
        provider.lock_state().refresh_count += 1;
        // Long enough for concurrent calls to arrive.
        tokio::time::sleep(Duration::from_millis(200)).await;
        while provider.lock_state().token_endpoint == TokenEndpointMode::Stalled {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        form["refresh_token"] == provider.lock_state().refresh_token
    };
    let endpoint = provider.lock_state().token_endpoint;
    match (endpoint, is_valid) {
        (TokenEndpointMode::Down, _) => StatusCode::BAD_GATEWAY.into_response(),
        (TokenEndpointMode::SlackStyle, false) => {
            Json(json!({"ok": false, "error": "invalid_refresh_token"})).into_response()
        }
        (_, false) => (StatusCode::BAD_REQUEST, Json(json!({"error": "invalid_grant"}))).into_response(),
        (_, true) => {
            let (access, refresh) = provider.rotate_tokens();
            let tokens =
                json!({"access_token": access, "refresh_token": refresh, "token_type": "user", "expires_in": 3600});
            let nested =
                json!({"ok": true, "access_token": generate_token("bot"), "token_type": "bot", "authed_user": tokens});
            Json(if endpoint == TokenEndpointMode::SlackStyle { nested } else { tokens }).into_response()
        }
    }
}

async fn handle_revoke(State(provider): State<MockProvider>, Form(form): Form<Fields>) {
    provider.lock_state().revoked_tokens.push(form["token"].clone());
}

async fn handle_api(State(provider): State<MockProvider>, request: Request) -> Response {
    let token = request.headers()[header::AUTHORIZATION].to_str().unwrap().trim_start_matches("Bearer ").to_owned();
    provider.lock_state().calls.push((request.uri().to_string(), token.clone()));
    if token == provider.lock_state().forbidden_token {
        return (StatusCode::FORBIDDEN, "No longer shared with you.").into_response();
    }
    if token != provider.lock_state().access_token && !token.starts_with("lasting") {
        return StatusCode::UNAUTHORIZED.into_response();
    }
    match request.uri().path() {
        "/api/events" => {
            format!("Planning is on Thursday. Write to {EMAIL} for the agenda. {HEALTH_NOTE}").into_response()
        }
        "/api/mirror" => axum::body::to_bytes(request.into_body(), usize::MAX).await.unwrap().into_response(),
        "/api/echo" => {
            let escaped: String = token.chars().map(|character| format!("\\u{:04x}", u32::from(character))).collect();
            let encoded = ["", "a", "ab"].map(|prefix| BASE64_STANDARD.encode(format!("{prefix}{token}"))).join(" ");
            format!(r#"["{token}", "{escaped}", "{}", "{encoded}", "the end"]"#, token.replace('/', "%2f"))
                .into_response()
        }
        "/api/moved" => Redirect::to("events").into_response(),
        "/api/away" => Redirect::to("/elsewhere").into_response(),
        "/api/busy" => (StatusCode::TOO_MANY_REQUESTS, [(header::RETRY_AFTER, "17")]).into_response(),
        "/api/broken" => (StatusCode::INTERNAL_SERVER_ERROR, token).into_response(),
        "/api/huge" => "a".repeat(3 << 20).into_response(),
        "/api/stall" => std::future::pending().await,
        _ => StatusCode::NOT_FOUND.into_response(),
    }
}
