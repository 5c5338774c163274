//! A grant is refreshed once, survives a provider outage, and is revoked on disconnection.

use std::{fs, thread};

use cordon_tests::{
    Caller, Deployment, DeploymentKind, Tenant, deployment_tests, json, run_concurrently, tenant_tests, wait_until,
};

use super::call_provider;
use super::provider::{MockProvider, TokenEndpointMode};

tenant_tests!(
    concurrent_calls_and_servers_refresh_once,
    a_rejected_token_is_refreshed,
    a_provider_outage_keeps_the_grant,
    an_invalid_grant_becomes_not_connected,
    a_nested_user_token_is_preferred_to_a_bot_token,
    disconnecting_overrides_a_refresh_in_progress,
    deactivating_deletes_and_revokes_the_grant,
);
deployment_tests!(no_token_is_readable_at_rest);

fn connect_with_expiry(expires_in_seconds: u32, person: &Caller, provider: &MockProvider) -> (String, String) {
    let (access, refresh) = provider.rotate_tokens();
    person
        .post(
            "/connections/calendar",
            json!({"access_token": access, "refresh_token": refresh, "expires_in": expires_in_seconds}),
        )
        .expect_status(201);
    (access, refresh)
}

fn concurrent_calls_and_servers_refresh_once(tenant: &Tenant) {
    let (provider, alice) = (MockProvider::start(tenant, &[]), tenant.create_person("alice"));
    connect_with_expiry(0, &alice, &provider);
    let agent = alice.create_agent();
    assert_eq!(run_concurrently(12, |_| call_provider(&agent, "events").status), [200; 12]);
    assert_eq!(provider.lock_state().refresh_count, 1);
    assert_eq!(provider.lock_state().calls.len(), 12);
}

/// The second round works only if the rotated refresh token was stored.
fn a_rejected_token_is_refreshed(tenant: &Tenant) {
    let (provider, alice) = (MockProvider::start(tenant, &[]), tenant.create_person("alice"));
    connect_with_expiry(3600, &alice, &provider);
    for round in 1..=2 {
        provider.lock_state().access_token.clear();
        assert!(call_provider(&alice, "events").body_contains("Planning"));
        assert_eq!(provider.lock_state().refresh_count, round);
    }
}

fn a_provider_outage_keeps_the_grant(tenant: &Tenant) {
    let (provider, alice) = (MockProvider::start(tenant, &[]), tenant.create_person("alice"));
    connect_with_expiry(0, &alice, &provider);
    provider.lock_state().token_endpoint = TokenEndpointMode::Down;
    call_provider(&alice, "events").expect_error(503, "unavailable");
    provider.lock_state().token_endpoint = TokenEndpointMode::Healthy;
    call_provider(&alice, "events").expect_status(200);
}

fn an_invalid_grant_becomes_not_connected(tenant: &Tenant) {
    let (provider, alice) = (MockProvider::start(tenant, &[]), tenant.create_person("alice"));
    for endpoint in [TokenEndpointMode::Healthy, TokenEndpointMode::SlackStyle] {
        connect_with_expiry(0, &alice, &provider);
        provider.rotate_tokens();
        provider.lock_state().token_endpoint = endpoint;
        call_provider(&alice, "events").expect_error(409, "not_connected");
        assert_eq!(alice.get("/connections").expect_status(200)["connections"], json!([]));
    }
}

fn a_nested_user_token_is_preferred_to_a_bot_token(tenant: &Tenant) {
    let (provider, alice) = (MockProvider::start(tenant, &[]), tenant.create_person("alice"));
    connect_with_expiry(0, &alice, &provider);
    provider.lock_state().token_endpoint = TokenEndpointMode::SlackStyle;
    assert!(call_provider(&alice, "events").body_contains("Planning"));
}

fn disconnecting_overrides_a_refresh_in_progress(tenant: &Tenant) {
    let (provider, alice) = (MockProvider::start(tenant, &[]), tenant.create_person("alice"));
    connect_with_expiry(0, &alice, &provider);
    provider.lock_state().token_endpoint = TokenEndpointMode::Stalled;
    thread::scope(|scope| {
        let call = scope.spawn(|| call_provider(&alice, "events"));
        wait_until("the refresh has begun", || provider.lock_state().refresh_count == 1);
        alice.delete("/connections/calendar").expect_status(204);
        provider.lock_state().token_endpoint = TokenEndpointMode::Healthy;
        call.join().unwrap().expect_error(409, "not_connected");
    });
    call_provider(&alice, "events").expect_error(409, "not_connected");
    let state = provider.lock_state();
    assert!(state.calls.is_empty() && state.revoked_tokens.contains(&state.refresh_token));
}

fn deactivating_deletes_and_revokes_the_grant(tenant: &Tenant) {
    let provider = MockProvider::start(tenant, &[]);
    let (access, refresh) = connect_with_expiry(3600, &tenant.create_person("alice"), &provider);
    tenant.create_admin().delete("/users/alice").expect_status(200);
    assert_eq!(provider.lock_state().revoked_tokens, [refresh, access]);
    call_provider(&tenant.create_person("alice"), "events").expect_error(409, "not_connected");
}

fn no_token_is_readable_at_rest(kind: DeploymentKind) {
    let deployment = Deployment::start(kind);
    let tenant = deployment.create_tenant();
    let (provider, alice) = (MockProvider::start(&tenant, &[]), tenant.create_person("alice"));
    let (access, refresh) = connect_with_expiry(0, &alice, &provider);
    call_provider(&alice, "echo").expect_status(200);
    let renewed = provider.lock_state().refresh_token.clone();

    let mut stored: Vec<u8> =
        deployment.list_files().iter().flat_map(|path| fs::read(path).unwrap_or_default()).collect();
    stored.extend(deployment.connect_database().dump());
    let stored = String::from_utf8_lossy(&stored);
    assert!(stored.contains("calendar"), "the stored data lacks a known plaintext value");
    assert!(![access, refresh, renewed].iter().any(|token| stored.contains(token)));
}
