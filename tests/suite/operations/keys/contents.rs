//! A tenant with a value in every sealed column and every digest column, and the checks that they all still work.

use cordon_tests::*;

use crate::vault::provider::{MockProvider, generate_token};

pub struct TenantContents {
    pub tenant: Tenant,
    pub alice: Caller,
    pub memory_id: Uuid,
    pub session: ConsoleSession,
    project_agent: Caller,
    federated_user: Caller,
    request: AccessRequest,
    provider: MockProvider,
    access_token: String,
    _identity_provider: IdentityProvider,
    _webhook_receiver: Stub,
}

/// Its tag, project and idempotency key all end with `suffix`.
pub fn build_memory_body(suffix: &str) -> Value {
    json!({
        "content": CONTACT_NOTE,
        "audience": "workspace",
        "tags": ["shelf", format!("tag-{suffix}")],
        "project": format!("project-{suffix}"),
        "idempotency_key": format!("key-{suffix}"),
    })
}

fn build_erased_body() -> Value {
    json!({"content": PLAIN_NOTE, "idempotency_key": "key-erased"})
}

impl TenantContents {
    pub fn create(deployment: &Deployment) -> Self {
        let tenant = deployment.create_tenant();
        let alice = tenant.create_person_with_roles("alice", &["admin"]);
        alice.put("/policy", json!({"terms": ["marzipan"]})).expect_status(200);
        alice.put("/me/policy", json!({"show_in_private": ["health"]})).expect_status(200);
        let memory_id = alice.create_memory_with(CONTACT_NOTE, build_memory_body("first"));
        let project_agent = alice.create_agent_with(json!({"project": "project-first"}));
        let request = project_agent.request_access(memory_id);
        alice.post("/publications", json!({"memory_id": memory_id, "reason": "for the site"})).expect_status(201);

        let published_id =
            alice.create_memory_with(PLAIN_NOTE, json!({"audience": "workspace", "project": "published"}));
        let publication = alice.post("/publications", json!({"memory_id": published_id, "reason": "for the feed"}));
        let decision_path = format!("/publications/{}/decision", parse_id(&publication.expect_status(201)));
        let reviewer = tenant.create_person_with_roles("rita", &["reviewer"]);
        reviewer.post(&decision_path, json!({"decision": "approve"})).expect_status(200);
        // A shared memory keeps the policy of its write.
        alice.put("/policy", json!({"allow": ["nougat"]})).expect_status(200);
        alice.delete_memory(parse_id(&alice.post("/memories", build_erased_body()).expect_stored())).expect_status(200);

        let (provider, access_token) = (MockProvider::start(&tenant, &[]), generate_token("lasting"));
        alice.post("/connections/calendar", json!({"access_token": access_token})).expect_status(201);
        tenant.create_person("bob").post("/connections/calendar", json!({})).expect_status(200);
        let webhook_receiver = Stub::start(|_| (200, json!({})));
        tenant.run_operator_command("set-webhook", &[&webhook_receiver.url]);

        let identity_provider = IdentityProvider::start();
        tenant.run_operator_command("add-identity-provider", &["--issuer", &identity_provider.issuer, "--admit-all"]);
        let audiences: Vec<String> = deployment.nodes.iter().map(|node| format!("{}/v1", node.url)).collect();
        let claims = identity_provider.build_claims(json!({"sub": "not a name", "aud": audiences}));
        let federated_user = tenant.create_caller(&identity_provider.key.sign(&claims));
        federated_user.get("/me").expect_status(200);

        assert_eq!(alice.get("/audit/verification").expect_status(200)["intact"], true);
        Self {
            session: alice.create_console_session(),
            tenant,
            alice,
            memory_id,
            project_agent,
            federated_user,
            request,
            provider,
            access_token,
            _identity_provider: identity_provider,
            _webhook_receiver: webhook_receiver,
        }
    }

    pub fn get_federated_identity(&self) -> Value {
        self.federated_user.get("/me").expect_status(200)
    }

    pub fn check_memory(&self, memory_id: Uuid, suffix: &str) {
        let alice = &self.alice;
        assert_eq!(alice.get_original(memory_id).expect_status(200)["content"], CONTACT_NOTE);
        for filter in [format!("tag=tag-{suffix}"), format!("project=project-{suffix}")] {
            assert_eq!(
                parse_ids(&alice.get(&format!("/memories?{filter}")).expect_status(200)["memories"]),
                [memory_id]
            );
        }
        assert_eq!(alice.search_ids_with("courier", json!({"tags": [format!("tag-{suffix}")]})), [memory_id]);
        let mut body = build_memory_body(suffix);
        assert_eq!(parse_id(&alice.post("/memories", body.clone()).expect_status(200)), memory_id);
        body["content"] = json!(PLAIN_NOTE);
        alice.post("/memories", body).expect_error(409, "idempotency_conflict");
    }

    pub fn check_all(&self) {
        let Self { alice, memory_id, project_agent, .. } = self;
        self.check_memory(*memory_id, "first");
        assert_eq!(project_agent.list_memory_ids(), [*memory_id]);
        assert_eq!(alice.get("/policy").expect_status(200)["terms"], json!(["marzipan"]));
        assert_eq!(alice.get("/me/policy").expect_status(200)["show_in_private"], json!(["health"]));
        assert_eq!(alice.get(&self.request.path()).expect_status(200)["reason"], "booking the courier");
        assert!(alice.get("/publications").body_contains("for the site"));
        alice.post("/memories", build_erased_body()).expect_error(410, "erased");
        assert!(self.session.is_signed_in());
        alice.post("/tools/calendar", json!({"method": "GET", "path": "events"})).expect_status(200);
        assert!(self.provider.lock_state().calls.pop().unwrap().1.contains(&self.access_token));
        assert_eq!(alice.get("/audit/verification").expect_status(200)["intact"], true);
    }

    /// It can be called only once.
    pub fn check_handle(&self) {
        self.alice.approve_request(&self.request).expect_status(200);
        assert!(self.project_agent.read_protected(&self.request).body_contains(CONTACT_NOTE));
    }
}
