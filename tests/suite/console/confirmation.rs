//! No session starts, and none is replaced, until the browser's user confirms whose it is.

use cordon_tests::*;

tenant_tests!(
    opening_a_link_names_its_user_and_spends_nothing,
    a_confirmation_requires_its_origin_and_form_key,
    another_users_session_is_replaced_only_after_a_warning,
    a_pasted_token_is_confirmed_like_a_link,
    a_sign_in_form_has_the_request_size_limit,
    a_browser_switches_user_only_on_confirmation,
);

fn opening_a_link_names_its_user_and_spends_nothing(tenant: &Tenant) {
    let alice = tenant.create_person_with_roles("alice", &["admin"]);
    let link = alice.create_sign_in_link(json!({}));
    for _ in 0..3 {
        let page = open_link(&link, "");
        assert_eq!((page.status, page.header("set-cookie")), (200, ""));
        assert!(page.body_contains("Sign in as alice") && page.body_contains(&tenant.name), "{page}");
    }
    assert!(alice.get_audit_events("action=sign_in.open").is_empty());
    assert!(alice.redeem_sign_in_link(&link).is_signed_in());
    assert_eq!(open_link(&link, "").status, 401);
}

fn a_confirmation_requires_its_origin_and_form_key(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    let [link, other_link] = [(); 2].map(|()| alice.create_sign_in_link(json!({})));
    let [form_key, other_form_key] = [&link, &other_link].map(|link| parse_form_key(&open_link(link, "")));
    let own_origin = get_origin(&link);
    for (origin, key) in [
        (None, form_key.as_str()),
        (Some("null"), &form_key),
        (Some("http://localhost:1"), &form_key),
        (Some(&own_origin), ""),
        (Some(&own_origin), &other_form_key),
    ] {
        let response = post_form(&link, origin, "", &[("form_key", key)]);
        assert_eq!((response.status, response.header("set-cookie")), (403, ""), "{origin:?}");
    }
    assert_eq!(post_form(&link, Some(&own_origin), "", &[("form_key", &form_key)]).status, 303);
}

fn another_users_session_is_replaced_only_after_a_warning(tenant: &Tenant) {
    let bob = tenant.create_person("bob");
    for other_user in [tenant.create_person("mallory"), tenant.create_sibling_tenant().create_person("bob")] {
        let (session, link) = (bob.create_console_session(), other_user.create_sign_in_link(json!({})));
        let confirm = |page: &TestResponse| {
            post_form(&link, Some(&get_origin(&link)), &session.cookie, &[("form_key", &parse_form_key(page))])
        };
        // A page that was loaded while signed out has no warning, so it cannot replace the session.
        let warning_page = confirm(&open_link(&link, ""));
        assert_eq!((warning_page.status, warning_page.header("set-cookie")), (403, ""));
        assert!(warning_page.body_contains("Stay signed in as bob") && session.is_signed_in(), "{warning_page}");
        assert_eq!(confirm(&warning_page).status, 303);
        assert!(!session.is_signed_in());
    }
    let own_page = open_link(&bob.create_sign_in_link(json!({})), &bob.create_console_session().cookie);
    assert!(own_page.body_contains("Sign in as bob") && !own_page.body_contains("Stay signed in"), "{own_page}");
}

fn a_pasted_token_is_confirmed_like_a_link(tenant: &Tenant) {
    let (mallory, session) = (tenant.create_person("mallory"), tenant.create_person("bob").create_console_session());
    let origin = mallory.pick_server_url();
    let fields = [("token", mallory.token.as_str()), ("next", "/console/audit")];
    let response = post_form(&format!("{origin}/console/sign-in"), Some(&origin), &session.cookie, &fields);
    assert_eq!((response.status, response.header("set-cookie")), (303, ""));
    let link = origin + response.header("location");
    let page = open_link(&link, &session.cookie);
    assert!(page.body_contains("Switch to mallory") && page.body_contains("Stay signed in as bob"), "{page}");
    assert_eq!(confirm_link(&link).header("location"), "/console/audit");
}

fn a_sign_in_form_has_the_request_size_limit(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    let (origin, link) = (alice.pick_server_url(), alice.create_sign_in_link(json!({})));
    let post_padded = |url: &str, padding_bytes: usize| {
        post_form(url, Some(&get_origin(url)), "", &[("token", &alice.token), ("padding", &"x".repeat(padding_bytes))])
    };
    let sign_in_url = format!("{origin}/console/sign-in");
    assert_eq!(post_padded(&sign_in_url, 3 << 20).status, 303);
    for url in [&sign_in_url, &link] {
        assert!(post_padded(url, 16 << 20).expect_error(413, "too_large").contains("16777216 bytes"));
    }
}

fn a_browser_switches_user_only_on_confirmation(tenant: &Tenant) {
    let browser = Browser::start();
    browser.open_url(&tenant.create_person("bob").create_sign_in_link(json!({})));
    assert_eq!(browser.get_text("dd"), format!("bob\n{}", tenant.name));
    assert_eq!(browser.find_accessibility_violations(), [""; 0]);
    browser.click_and_navigate("main button");

    let link = tenant.create_person("mallory").create_sign_in_link(json!({}));
    for (selector, expected_user) in [("main .primary", "bob"), ("main button", "mallory")] {
        browser.open_url(&link);
        assert!(browser.get_text(".caution").contains("signed in as bob"));
        assert_eq!(browser.find_accessibility_violations(), [""; 0]);
        browser.click_and_navigate(selector);
        assert_eq!(browser.get_text(".account strong"), expected_user);
    }
}
