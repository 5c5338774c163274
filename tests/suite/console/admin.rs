//! The audit and admin pages.

use cordon_tests::*;

use super::{XSS_PAYLOAD, assert_markup_is_escaped};

tenant_tests!(
    an_admin_previews_policy_and_revokes_access,
    the_audit_filters_and_exports,
    statistics_count_only_workspace_findings
);
deployment_tests!(the_audit_page_shows_the_last_verification_result);

fn an_admin_previews_policy_and_revokes_access(tenant: &Tenant) {
    let (admin, rita, app) = (tenant.create_admin(), tenant.create_reviewer(), tenant.create_app());
    app.put("/channels/eng%2Fweb", json!({"members": ["rita"]})).expect_status(200);
    let initial_policy =
        json!({"retention_seconds": {"conversation": 7777}, "approvals": {"health": 2}, "show_in_private": ["legal"]});
    let mut policy = admin.put("/policy", initial_policy).expect_status(200);

    let browser = Browser::start_signed_in(&admin);
    browser.open_url("/console/admin/policy");
    browser.fill_field("[name=terms]", &format!("bluebird\n{XSS_PAYLOAD}"));
    browser.fill_field("[name=allow]", XSS_PAYLOAD);
    browser.fill_field("[name=patterns]", &format!("({XSS_PAYLOAD}"));
    browser.click_and_navigate("#save");
    assert!(!browser.get_text(".problem").is_empty());
    assert_markup_is_escaped(&browser);
    browser.fill_field("[name=patterns]", "");
    browser.click_and_navigate("#save");
    (policy["terms"], policy["allow"]) = (json!(["bluebird", XSS_PAYLOAD]), json!([XSS_PAYLOAD]));
    assert_eq!(admin.get("/policy").expect_status(200), policy);

    browser.fill_field("[name=sample]", &format!("Bluebird ships soon. {PLAIN_NOTE} <b class=planted>Yes</b>"));
    browser.click_and_navigate("#trial button");
    assert!(
        browser.get_text(".excerpt").starts_with("Withheld 1") && browser.get_text(".excerpt").contains(PLAIN_NOTE)
    );
    assert_markup_is_escaped(&browser);

    let click_and_confirm = |path: &str, button: &str| {
        browser.open_url(path);
        browser.click(button);
        browser.click_and_navigate(":popover-open .primary");
    };
    let confirm_erasure = |path: &str| {
        browser.open_url(path);
        browser.click_and_navigate(".rows li:last-child .actions > form button");
        assert!(browser.get_text(".caution").starts_with("This erases 0 memories"));
        browser.click_and_navigate("form.actions .primary");
    };
    let rita_agent = rita.create_agent();
    click_and_confirm("/console/tokens", ".rows li:first-child > button");
    rita_agent.get("/me").expect_error(401, "unauthenticated");
    click_and_confirm("/console/admin/users", ".rows li:last-child .actions > button");
    assert_eq!(rita.get("/me").expect_status(200)["roles"], json!([]));
    confirm_erasure("/console/admin/channels");
    app.get("/channels/eng%2Fweb").expect_error(404, "not_found");
    click_and_confirm("/console/admin/apps", ".rows li > button");
    app.get("/me").expect_error(401, "unauthenticated");
    confirm_erasure("/console/admin/users");
    rita.get("/me").expect_error(401, "unauthenticated");
}

fn the_audit_filters_and_exports(tenant: &Tenant) {
    let (admin, alice, bob) = (tenant.create_admin(), tenant.create_person("alice"), tenant.create_person("+bob"));
    for _ in 0..2 {
        alice.create_memories((0..501).map(|_| json!({"content": "Fine."})).collect());
    }
    bob.get("/policy").expect_error(403, "role_required");
    let (session, error_event) = (admin.create_console_session(), admin.get_audit_events("refused=true").remove(0));
    let today = &error_event["at"].as_str().unwrap()[..10];

    let page = session.get(&format!("/console/audit?refused=true&from={today}&to={today}"));
    assert!(page.body_contains("tried to read the policy") && !page.body_contains("wrote a memory"), "{page}");
    for date_filter in ["to=2001-01-01", "from=2999-01-01"] {
        assert!(session.get(&format!("/console/audit?{date_filter}")).body_contains("No line matches"));
    }
    assert_eq!(session.get("/console/audit?from=yesterday").status, 422);
    assert!(
        !alice.create_console_session().get("/console/audit?refused=true").body_contains("tried to read the policy")
    );

    let jsonl_text = session.get("/console/audit/export?format=jsonl&action=memory.write&from=2001-01-01").text;
    let exported: Vec<Value> = jsonl_text.lines().map(|line| line.parse().unwrap()).collect();
    assert_eq!((exported.len(), exported), (1002, admin.get_audit_events("action=memory.write")));
    let csv_text = session.get("/console/audit/export?format=csv&refused=true").text;
    assert!(
        csv_text.starts_with("sequence,at,") && csv_text.lines().count() == 2 && csv_text.contains(",'+bob,"),
        "{csv_text}"
    );
}

fn statistics_count_only_workspace_findings(tenant: &Tenant) {
    let (admin, alice, bob) = (tenant.create_admin(), tenant.create_person("alice"), tenant.create_person("bob"));
    let memory_id = alice.create_workspace_memory(CONTACT_NOTE);
    alice.create_workspace_memory(HEALTH_NOTE);
    alice.create_memory(&format!("{CONTACT_NOTE} The key is {} today.", generate_credential()));
    bob.search_ids("courier");
    bob.search_ids("shelf");
    alice.approve_request(&bob.request_access(memory_id)).expect_status(200);
    bob.get("/policy").expect_error(403, "role_required");

    let browser = Browser::start_signed_in(&admin);
    browser.open_url("/console/admin");
    assert_eq!(browser.get_text(".chart .figure"), "3\n2\n1");
    let breakdown = browser.get_text(".shares").replace('\n', " ");
    assert!(
        breakdown.starts_with("Up to 1 minute 1 Up to 5 minutes 0")
            && breakdown.ends_with("Longer 0 Contact 2 Topics 1"),
        "{breakdown}"
    );
}

fn the_audit_page_shows_the_last_verification_result(kind: DeploymentKind) {
    let deployment = Deployment::start(kind);
    let tenant = deployment.create_tenant();
    let session = tenant.create_admin().create_console_session();
    assert!(session.get("/console/audit").body_contains("Nobody has checked"));
    session.post("/console/audit/verification", &[]);
    assert!(session.get("/console/audit").body_contains(">Intact<"));
    deployment
        .connect_database()
        .execute(&format!("DELETE FROM audit WHERE tenant = '{}' AND sequence = 2", tenant.name));
    session.post("/console/audit/verification", &[]);
    assert!(session.get("/console/audit").body_contains("Line 2 is edited or missing"));
}
