//! The authorization-code flow, in real browsers.

use cordon_tests::{Browser, Caller, Tenant, TestResponse, json, open_link, tenant_tests};

use super::{call_provider, provider::MockProvider};

tenant_tests!(
    a_person_connects_and_disconnects_in_the_console,
    a_forwarded_authorization_link_connects_nothing,
    a_grant_is_stored_only_after_a_confirming_post
);

fn a_person_connects_and_disconnects_in_the_console(tenant: &Tenant) {
    let (provider, alice) = (MockProvider::start(tenant, &[]), tenant.create_person("alice"));
    let browser = Browser::start_signed_in(&alice);
    browser.open_url("/console/connections");
    assert_eq!(browser.find_accessibility_violations(), [""; 0]);
    browser.click("main button.primary");
    browser.wait_for_text("h1", "Connect calendar to alice?");
    assert_eq!(browser.get_text("dd"), format!("calendar\nalice\n{}", tenant.name));
    assert_eq!(browser.find_accessibility_violations(), [""; 0]);
    call_provider(&alice, "events").expect_error(409, "not_connected");
    browser.click_and_navigate("main button.primary");
    browser.wait_for_text(".notice", "Connected");
    assert!(call_provider(&alice.create_agent(), "events").body_contains("Planning"));

    browser.click("main li > button");
    browser.click_and_navigate("main [popover] form button:not([type=button])");
    browser.wait_for_text("main", "Not connected");
    call_provider(&alice, "events").expect_error(409, "not_connected");
    assert_eq!(provider.lock_state().revoked_tokens.len(), 2);
}

fn a_forwarded_authorization_link_connects_nothing(tenant: &Tenant) {
    let (_provider, mallory, bob) =
        (MockProvider::start(tenant, &[]), tenant.create_person("mallory"), tenant.create_person("bob"));
    let start_authorization = |person: &Caller| {
        person.post("/connections/calendar", json!({})).expect_status(200)["authorize_url"].as_str().unwrap().to_owned()
    };
    let (mallory_browser, bob_browser) = (Browser::start_signed_in(&mallory), Browser::start_signed_in(&bob));

    let forwarded_url = start_authorization(&mallory);
    for browser in [&bob_browser, &mallory_browser] {
        browser.open_url(&forwarded_url);
        browser.wait_for_text("main", "Nothing was connected");
    }
    for person in [&mallory, &bob] {
        call_provider(person, "events").expect_error(409, "not_connected");
    }

    let own_url = start_authorization(&bob);
    bob_browser.open_url(&own_url);
    bob_browser.click_and_navigate("main button.primary");
    bob_browser.wait_for_text(".notice", "Connected");
    bob_browser.open_url(&own_url);
    bob_browser.wait_for_text("main", "Nothing was connected");
    call_provider(&bob, "events").expect_status(200);
}

fn a_grant_is_stored_only_after_a_confirming_post(tenant: &Tenant) {
    const CALLBACK_PATH: &str = "/console/connections/calendar/callback";
    let (_provider, alice) = (MockProvider::start(tenant, &[]), tenant.create_person("alice"));
    let session = alice.create_console_session();
    let authorize = || {
        let connection = alice.post("/connections/calendar", json!({})).expect_status(200);
        let callback_url = open_link(connection["authorize_url"].as_str().unwrap(), "").header("location").to_owned();
        for _ in 0..2 {
            assert!(open_link(&callback_url, &session.cookie).body_contains("Connect calendar to alice?"));
        }
        callback_url.rsplit("state=").next().unwrap().to_owned()
    };

    let state = authorize();
    let fields = [("state", state.as_str()), ("code", "granted")];
    assert_eq!(TestResponse::send(session.build_request("POST", CALLBACK_PATH).form(&fields)).status, 403);
    let cancellation = session.post(CALLBACK_PATH, &[fields[0], fields[1], ("cancel", "true")]);
    assert_eq!(cancellation.header("location"), "/console/connections?done=cancelled");
    assert_eq!(session.post(CALLBACK_PATH, &fields).status, 404);
    call_provider(&alice, "events").expect_error(409, "not_connected");

    let confirmation = session.post(CALLBACK_PATH, &[("state", &authorize()), ("code", "granted")]);
    assert_eq!(confirmation.header("location"), "/console/connections?done=connected");
    call_provider(&alice, "events").expect_status(200);
}
