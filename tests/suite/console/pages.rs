//! Invariants of every page: unauthorised callers get no data, text is escaped, and the page is accessible.

use cordon_tests::*;

use super::{XSS_PAYLOAD, assert_markup_is_escaped};

tenant_tests!(every_page_rejects_unauthorised_callers);

/// Each page or form, and the status for a signed-in user who has no access to the fixture's data. With 200 or 303 that
/// user gets their own, empty, data.
const ROUTES: &[(&str, u16)] = &[
    ("GET /console", 200),
    ("GET /console/changes", 200),
    ("GET /console/requests", 200),
    ("GET /console/requests/{request}", 404),
    ("POST /console/requests/{request}/decision", 404),
    ("POST /console/requests/{request}/revocation", 404),
    ("POST /console/requests/{request}/read", 404),
    ("GET /console/publications", 200),
    ("POST /console/publications/{publication}/decision", 403),
    ("POST /console/publications/{publication}/withdrawal", 404),
    ("GET /console/memories", 200),
    ("POST /console/memories", 303),
    ("GET /console/memories/new", 200),
    ("POST /console/memories/new", 403),
    ("GET /console/memories/{memory}", 404),
    ("GET /console/memories/{memory}/correction", 404),
    ("POST /console/memories/{memory}/correction", 404),
    ("GET /console/memories/{memory}/erasure", 404),
    ("POST /console/memories/{memory}/erasure", 404),
    ("POST /console/memories/{memory}/requests", 404),
    ("POST /console/memories/{memory}/copies", 404),
    ("POST /console/memories/{memory}/dismissal", 404),
    ("POST /console/memories/{memory}/publication", 404),
    ("GET /console/see-as", 200),
    ("GET /console/see-as?room=%23eng", 403),
    ("POST /console/see-as", 303),
    ("GET /console/audit", 200),
    ("GET /console/audit/export", 200),
    ("POST /console/audit/verification", 403),
    ("GET /console/tokens", 200),
    ("POST /console/tokens", 404),
    ("GET /console/connections", 200),
    ("POST /console/connections", 404),
    ("POST /console/connections/removal", 404),
    ("GET /console/connections/calendar/callback", 404),
    ("POST /console/connections/calendar/callback", 404),
    ("GET /console/entries", 403),
    ("GET /console/admin", 403),
    ("GET /console/admin/users", 403),
    ("POST /console/admin/users", 403),
    ("GET /console/admin/users/erasure?name=bob", 403),
    ("POST /console/admin/roles?role=admin", 403),
    ("GET /console/admin/apps", 403),
    ("POST /console/admin/apps", 403),
    ("GET /console/admin/channels", 403),
    ("POST /console/admin/channels", 403),
    ("GET /console/admin/channels/erasure?name=eng", 403),
    ("POST /console/admin/members", 404),
    ("GET /console/admin/policy", 403),
    ("POST /console/admin/policy", 403),
    ("POST /console/admin/policy/trial", 403),
];

/// Alice has every role, and every field that a page can show contains markup.
struct PageFixture {
    alice: Caller,
    ids: [(&'static str, Uuid); 3],
}

impl PageFixture {
    fn new(tenant: &Tenant) -> Self {
        let (alice, bob) = (
            tenant.create_person_with_roles("alice", &["admin", "reviewer", "investigator"]),
            tenant.create_person("bob"),
        );
        tenant.create_app().put("/channels/eng", json!({"members": ["alice", "bob"]})).expect_status(200);
        alice.put("/policy", json!({"terms": ["<b class=planted>never"], "allow": [XSS_PAYLOAD]})).expect_status(200);
        let build_fields = |audience: Value| {
            let text = json!({
                "title": XSS_PAYLOAD, "summary": XSS_PAYLOAD, "tags": [XSS_PAYLOAD], "provenance": {"by": XSS_PAYLOAD},
            });
            text.as_object().unwrap().clone().into_iter().chain(audience.as_object().unwrap().clone()).collect()
        };
        let content = format!("{CONTACT_NOTE} {XSS_PAYLOAD} {}", "long".repeat(40));
        let memory = alice.create_memory_with(&content, build_fields(json!({"channel": "eng"})));
        let shared_id = bob.create_memory_with(&content, build_fields(json!({"audience": "workspace"})));
        alice
            .decide_request(&bob.request_access(memory), json!({"decision": "approve", "reason": XSS_PAYLOAD}))
            .expect_status(200);
        let request = bob
            .create_agent_with(json!({"channel": "eng"}))
            .request_access_with(memory, json!({"reason": XSS_PAYLOAD}))
            .id;
        let publication = parse_id(
            &bob.post("/publications", json!({"memory_id": shared_id, "reason": XSS_PAYLOAD})).expect_status(201),
        );
        Self { alice, ids: [("{memory}", memory), ("{request}", request), ("{publication}", publication)] }
    }

    fn resolve_path(&self, pattern: &str) -> String {
        self.ids.iter().fold(pattern.to_owned(), |path, (name, id)| path.replace(name, &id.to_string()))
    }
}

fn every_page_rejects_unauthorised_callers(tenant: &Tenant) {
    let fixture = PageFixture::new(tenant);
    let (guest, token) =
        (tenant.create_guest("sam").create_console_session(), fixture.alice.get_token_id().to_string());
    let other_tenant_user = tenant
        .create_sibling_tenant()
        .create_person_with_roles("alice", &["admin", "reviewer", "investigator"])
        .create_console_session();
    let mut anonymous = guest.clone();
    anonymous.cookie.clear();
    for (route, expected) in ROUTES {
        let (method, pattern) = route.split_once(' ').unwrap();
        let name = if pattern.ends_with("tokens") { &token } else { "1" };
        let fields = [
            ("decision", "deny"),
            ("findings", "1"),
            ("reason", "Why not."),
            ("publish_reason", "Why not."),
            ("content", "Planted."),
            ("destination", "#eng"),
            ("name", name),
            ("user", "bob"),
        ];
        let send = |session: &ConsoleSession| match method {
            "GET" => session.get(&fixture.resolve_path(pattern)),
            _ => session.post(&fixture.resolve_path(pattern), &fields),
        };
        assert!(send(&anonymous).header("location").starts_with("/console/sign-in"), "{route}");
        let response = send(&guest);
        assert_eq!(response.status, *expected, "{route}");
        assert!(
            !response.body_contains("Courier")
                && !response.body_contains("class=planted")
                && !response.body_contains("alice"),
            "{route}"
        );
        assert_eq!(response.header("cache-control"), "no-store", "{route}");
        let content_security_policy = response.header("content-security-policy");
        assert!(
            content_security_policy.contains("default-src 'none'")
                && content_security_policy.contains("frame-ancestors 'none'")
                && !content_security_policy.contains("unsafe")
        );
        if pattern.contains('{') {
            assert_eq!(send(&other_tenant_user).status, 404, "{route}");
        }
    }
}

#[test]
fn every_page_is_accessible_responsive_and_escaped() {
    let tenant = Deployment::get_shared(DeploymentKind::Embedded).create_tenant();
    let fixture = PageFixture::new(&tenant);
    let browser = Browser::start_signed_in(&fixture.alice);
    let pages = ROUTES.iter().filter_map(|(route, _)| route.strip_prefix("GET "));
    let pages = pages.filter(|page| !page.ends_with("/export") && !page.ends_with("/changes"));
    let shared_path = format!(
        "/console/memories/{}",
        fixture.alice.search_ids_with("courier", json!({"audiences": ["workspace"]}))[0]
    );
    let mut violations = Vec::new();
    for page in
        pages.chain([&shared_path, "/console/sign-in", "/console/nowhere", "/console/audit?user=\"><b class=planted>"])
    {
        browser.open_url(&fixture.resolve_path(page));
        assert_markup_is_escaped(&browser);
        for (width, scheme) in [(1280, "light"), (360, "dark")] {
            browser.emulate_display(width, scheme);
            violations.extend(
                browser
                    .find_accessibility_violations()
                    .into_iter()
                    .map(|violation| format!("{page}, {scheme}: {violation}")),
            );
            if browser.run_script("return document.documentElement.scrollWidth > innerWidth") == true {
                violations.push(format!("{page} is wider than {width}"));
            }
        }
    }
    assert!(violations.is_empty(), "{}", violations.join("\n"));
}
