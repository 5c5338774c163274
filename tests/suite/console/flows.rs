//! Reviewer and owner workflows, in Chromium.

use cordon_tests::*;

use super::{XSS_PAYLOAD, assert_markup_is_escaped};

tenant_tests!(
    a_reviewer_watches_the_inbox_and_decides,
    an_owner_writes_corrects_copies_and_deletes,
    a_person_requests_access_and_reads_the_value,
    see_as_shows_what_the_agent_gets,
    a_second_decider_is_shown_the_first_decision,
);

fn a_reviewer_watches_the_inbox_and_decides(tenant: &Tenant) {
    let (alice, rita, agent) =
        (tenant.create_person("alice"), tenant.create_reviewer(), tenant.create_person("bob").create_agent());
    let (memory_id, browser) = (alice.create_workspace_memory(CONTACT_NOTE), Browser::start_signed_in(&rita));
    browser.wait_for_text("main", "Nothing waits for you");

    let (first, second) =
        (agent.request_access(memory_id), agent.request_access_with(memory_id, json!({"reason": XSS_PAYLOAD})));
    browser.wait_for_text("#cards", XSS_PAYLOAD);
    browser.wait_for_text("#waiting", "2");
    assert!(browser.get_text(".excerpt").contains("Contact 1") && !browser.get_text("main").contains(EMAIL));

    // Input in one card survives an update of another card, and typing triggers no keyboard shortcut.
    let card_selector = format!("#request-{}", second.id);
    browser.fill_field(&format!("{card_selector} .note"), &format!("a d {XSS_PAYLOAD}"));
    browser.select_option(&format!("{card_selector} [name=reads]"), "2");
    alice.deny_request(&first).expect_status(200);
    browser.wait_for_text(&format!("#request-{}", first.id), "Someone else has decided this first.");
    assert_markup_is_escaped(&browser);
    browser.run_script("document.activeElement.blur()");
    browser.press_keys("ajj2");
    browser.wait_for_navigation(|| browser.press_keys("a"));
    browser.wait_for_text(".notice", "Approved");

    let released = agent.read_protected(&second);
    assert!(
        released.body_contains(EMAIL)
            && !released.body_contains(PHONE)
            && released.expect_status(200)["reads_left"] == 1,
        "{released}"
    );
    assert_eq!(agent.get(&second.path()).expect_status(200)["decisions"][0]["reason"], format!("a d {XSS_PAYLOAD}"));
    browser.click_and_navigate("#rest form button");
    agent.read_protected(&second).expect_error(410, "revoked");

    alice.post("/publications", json!({"memory_id": memory_id, "reason": XSS_PAYLOAD})).expect_status(201);
    browser.wait_for_text("#cards", "alice asks to publish");
    browser.click_and_navigate("#cards [value=approve]");
    assert_eq!(alice.get("/published").expect_status(200)["items"][0]["memory_id"], json!(memory_id));

    rita.delete(&format!("/tokens/{}", rita.get_token_id())).expect_status(204);
    wait_until("the open page redirects to sign-in", || browser.get_url().path() == "/console/sign-in");
}

fn an_owner_writes_corrects_copies_and_deletes(tenant: &Tenant) {
    let (alice, bob) = (tenant.create_person("alice"), tenant.create_person("bob"));
    let browser = Browser::start_signed_in(&alice);
    let get_current_id = || -> Uuid { browser.get_url().path().rsplit('/').next().unwrap().parse().unwrap() };
    browser.open_url("/console/memories/new");
    let content = format!("\nCafé. {CONTACT_NOTE}\n{XSS_PAYLOAD}");
    browser.fill_field("[name=content]", &content);
    browser.fill_field("[name=title]", XSS_PAYLOAD);
    browser.fill_field("[name=summary]", XSS_PAYLOAD);
    browser.fill_field("[name=tags]", &"x".repeat(257));
    browser.click_and_navigate("main .primary");
    browser.wait_for_text(".problem", "over its limit");
    assert_eq!(browser.get_value("[name=content]"), content);
    assert_markup_is_escaped(&browser);
    browser.fill_field("[name=tags]", &format!("one, two\n{XSS_PAYLOAD}"));
    browser.click_and_navigate("main .primary");
    alice.wait_until_classified(get_current_id());

    browser.open_url(&format!("/console/memories/{}/correction", get_current_id()));
    browser.fill_field("[name=title]", "Deliveries");
    browser.click_and_navigate("main .primary");
    let memory_id = get_current_id();
    alice.wait_until_classified(memory_id);
    let original = alice.get_original(memory_id).expect_status(200);
    assert_eq!((&original["content"], &original["tags"]), (&json!(content), &json!(["one, two", XSS_PAYLOAD])));
    assert_eq!(alice.list_memory_ids(), [memory_id]);

    browser.open_url(&format!("/console/memories/{memory_id}"));
    assert_eq!(browser.get_text("#original mark"), format!("{EMAIL}1\n{PHONE}2"));
    assert_eq!(browser.get_text("#projection .chip"), "Contact 1\nContact 2");
    browser.click(".rows li:nth-child(2) > button");
    browser.click_and_navigate(":popover-open .primary");
    browser.wait_for_text("#projection", PHONE);
    browser.select_option("#file select", "workspace");
    browser.click_and_navigate("#file button");
    assert_markup_is_escaped(&browser);
    bob.copy_memory(get_current_id(), json!({"audience": "private"}));

    browser.open_url("/console/memories");
    browser.fill_field("[name=words]", "courier");
    browser.click_and_navigate(".search button");
    browser.wait_for_text(".memories", "Deliveries");
    assert!(browser.get_value("[name=words]") == "courier" && !browser.get_url().as_str().contains("courier"));

    browser.open_url(&format!("/console/memories/{memory_id}/erasure"));
    browser.wait_for_text(".caution", "1 memory that is not shown");
    browser.wait_for_text("main .primary", "Delete 4 memories");
    browser.click_and_navigate("main .primary");
    assert!(alice.list_memory_ids().is_empty() && bob.list_memory_ids().is_empty());
}

fn a_person_requests_access_and_reads_the_value(tenant: &Tenant) {
    let (alice, bob) = (tenant.create_person("alice"), tenant.create_person("bob"));
    let (memory_id, browser) = (alice.create_workspace_memory(CONTACT_NOTE), Browser::start_signed_in(&bob));
    browser.open_url(&format!("/console/memories/{memory_id}"));
    assert!(!browser.get_text("main").contains(EMAIL));
    browser.click("#ask [value='2']");
    browser.fill_field("#ask [name=reason]", XSS_PAYLOAD);
    browser.click_and_navigate("#ask .primary");
    assert_markup_is_escaped(&browser);

    let path = browser.get_url().path().to_owned();
    let id = path.rsplit('/').next().unwrap();
    alice.post(&format!("/access-requests/{id}/decision"), json!({"decision": "approve"})).expect_status(200);
    // Only the requesting browser has the handle, in a cookie that scripts cannot read.
    assert_eq!(bob.create_console_session().post(&format!("{path}/read"), &[]).status, 404);
    assert_eq!(browser.run_script("return document.cookie"), "");
    browser.wait_for_text("#rest", "Read it now");
    browser.click_and_navigate("#rest .primary");
    assert!(browser.get_text("main").contains(PHONE) && !browser.get_text("main").contains(EMAIL));
    assert_eq!(browser.find_accessibility_violations(), [""; 0]);

    browser.sign_in(&alice);
    browser.open_url(&format!("/console/memories/{memory_id}"));
    browser.wait_for_text("#askers", "bob asked in person");
    assert!(browser.get_text("#askers .meta").contains("read "));
}

fn see_as_shows_what_the_agent_gets(tenant: &Tenant) {
    let (app, alice) = (tenant.create_app(), tenant.create_person_with_roles("alice", &["admin", "investigator"]));
    app.put("/channels/eng%2Fweb", json!({"members": ["alice"]})).expect_status(200);
    app.put("/channels/partners", json!({"members": ["alice"], "external": true})).expect_status(200);
    app.put("/channels/board", json!({"members": ["bob"]})).expect_status(200);
    alice.create_memory("The walnut shelf is mine.");
    alice.create_workspace_memory("The walnut desk is everyone's.");
    alice.create_memory_with("The walnut chair is the team's.", json!({"channel": "eng/web"}));

    let browser = Browser::start_signed_in(&alice);
    browser.open_url("/console/see-as");
    let rooms = [
        ("#eng/web", json!({"channel": "eng/web"})),
        ("#partners", json!({"channel": "partners"})),
        ("sharing", json!({"share": true})),
        ("", json!({})),
    ];
    for (room, binding) in rooms {
        browser.select_option("[name=room]", room);
        browser.fill_field("[name=words]", &format!("walnut {XSS_PAYLOAD}"));
        browser.click_and_navigate(".search button");
        assert_markup_is_escaped(&browser);
        let shown_ids = browser
            .run_script("return [...document.querySelectorAll('.memories a')].map(link => link.href.slice(-36))");
        assert_eq!(
            shown_ids,
            json!(alice.create_agent_with(binding).search_ids(&format!("walnut {XSS_PAYLOAD}"))),
            "in {room}"
        );
    }
    assert!(browser.get_text("#pointers").contains("#eng/web") && !browser.get_text("main").contains("chair"));
    assert_eq!(alice.create_console_session().get("/console/see-as?room=%23board").status, 403);
}

fn a_second_decider_is_shown_the_first_decision(tenant: &Tenant) {
    let (alice, rita) = (tenant.create_person("alice"), tenant.create_reviewer().create_console_session());
    let request = tenant.create_person("bob").request_access(alice.create_workspace_memory(CONTACT_NOTE));
    let path = format!("/console/requests/{}/decision", request.id);
    let without_findings = rita.post(&path, &[("decision", "approve"), ("reason", "Keep this note.")]);
    assert!(
        without_findings.body_contains("Tick at least one") && without_findings.body_contains("Keep this note."),
        "{without_findings}"
    );
    alice.deny_request(&request).expect_status(200);
    let late_decision = rita.post(&path, &[("decision", "approve"), ("findings", "1")]);
    assert!(late_decision.status == 409 && late_decision.body_contains("alice denied this first"), "{late_decision}");
}
