//! Nothing that a caller wrote, and no token or handle, is readable without the master key.

use std::fs;

use cordon_tests::*;

deployment_tests!(no_canary_is_stored_in_plaintext, a_ciphertext_decrypts_only_in_its_own_row);

fn parse_listed_columns() -> Vec<String> {
    let (mut table, mut columns) = ("", Vec::new());
    for line in include_str!("columns.txt").lines().filter(|line| !line.starts_with('#')) {
        let mut words = line.split_whitespace();
        match words.next().unwrap() {
            "sealed" | "keyed-hash" | "content-free" => columns.extend(words.map(|column| format!("{table}.{column}"))),
            name => table = name,
        }
    }
    sorted(columns)
}

#[test]
fn every_column_is_listed_as_sealed_or_content_free() {
    for kind in [DeploymentKind::Embedded, DeploymentKind::ScaledOut] {
        let (actual, listed) = (Deployment::get_shared(kind).connect_database().list_columns(), parse_listed_columns());
        let unlisted: Vec<_> = actual.iter().filter(|column| !listed.contains(column)).collect();
        assert!(unlisted.is_empty(), "add these columns to tests/suite/columns.txt: {unlisted:?}");
        assert_eq!(actual, listed);
    }
}

/// Word prefixes, so that stemmed forms match too.
const CANARIES: [&str; 19] = [
    "zeppel", "marzip", "kumqua", "quokka", "whitlock", "insulin", "tamarin", "bergamo", "narwhal", "axolotl",
    "persimm", "xylogra", "gazpach", "lemming", "origami", "pangoli", "sassafr", "ukulel", "wombat",
];

/// Writes a canary to every caller-controlled field, and returns the last 20 characters of each secret that was used.
fn write_canaries(tenant: &Tenant) -> Vec<String> {
    let (alice, rita, secret_value) =
        (tenant.create_person_with_roles("alice", &["admin"]), tenant.create_reviewer(), generate_credential());
    alice
        .put("/policy", json!({"terms": ["origami"], "patterns": ["pangolin"], "allow": ["sassafras"]}))
        .expect_status(200);
    let memory_id = alice.create_memory_with(
        &format!("The zeppelin is booked through {EMAIL} with {secret_value} now. {HEALTH_NOTE}"),
        json!({
            "title": "Marzipan", "summary": "Kumquat", "tags": ["quokka"], "audience": "workspace", "project": "tamarind",
            "thread": "bergamot", "provenance": {"narwhal": "axolotl"}, "idempotency_key": "persimmon",
        }),
    );
    let agent = tenant.create_person("bob").create_agent_with(json!({"project": "tamarind"}));
    for _server_index in 0..2 {
        assert_eq!(agent.search_ids_with("zeppelin xylograph", json!({"tags": ["quokka"]})), [memory_id]);
    }
    agent.get("/memories?tag=quokka&project=tamarind").expect_status(200);
    let request = agent.request_access_with(memory_id, json!({"reason": "for the gazpacho fair"}));
    rita.decide_request(&request, json!({"reason": "the lemming agrees"})).expect_status(200);
    assert!(agent.read_protected(&request).body_contains("insulin"));
    alice.post("/publications", json!({"memory_id": memory_id, "reason": "for the ukulele site"})).expect_status(201);
    alice.copy_memory(memory_id, json!({"audience": "private"}));
    agent.post("/classify", json!({"content": "wombat"})).expect_status(200);
    agent.post("/replies/check", json!({"text": "wombat"})).expect_status(200);
    agent.post("/memories", json!({"audience": "wombat"})).expect_error(422, "invalid");
    agent.post("/memories", json!({"content": "Fine.", "wombat": 1})).expect_error(422, "invalid");
    agent.get("/wombat?wombat").expect_error(404, "not_found");
    agent.get("/memories/wombat").expect_error(404, "not_found");
    tenant.create_caller("wombat").get("/me").expect_error(401, "unauthenticated");
    let audit = alice.get("/audit?limit=1000");
    assert!(audit.status == 200 && !CANARIES.iter().any(|word| audit.body_contains(word)), "{audit}");
    let secrets = [secret_value, request.handle, agent.token, alice.token];
    secrets.iter().map(|secret| secret[secret.len() - 20..].to_lowercase()).collect()
}

fn no_canary_is_stored_in_plaintext(kind: DeploymentKind) {
    let mut deployment = Deployment::new(kind);
    deployment.set_env("CORDON_LOG", "trace");
    deployment.restart();
    let broker = (kind == DeploymentKind::ScaledOut).then(|| deployment.connect_broker());
    let notice_queue = broker.as_ref().map(Broker::subscribe_to_notices);
    let tenant = deployment.create_tenant();
    let secrets = write_canaries(&tenant);

    // A clean shutdown flushes the index. A server with `--no-stages` then leaves a message on the work queue.
    deployment.stop();
    deployment.restart_with(vec![deployment.build_command(&["serve", "--no-stages"])]);
    tenant.create_person("alice").create_memory_async(json!({"content": "The zeppelin waits."}));
    let mut locations = vec![("the database".to_owned(), deployment.connect_database().dump())];
    if let (Some(broker), Some(notice_queue)) = (broker, notice_queue) {
        for queue in [&broker.names.work_queue, &notice_queue] {
            let first = broker.wait_for_message(queue);
            locations.extend(
                std::iter::from_fn(|| broker.pop_message(queue)).chain([first]).map(|body| (queue.clone(), body)),
            );
        }
    }
    deployment.kill();
    locations.extend(deployment.list_files().iter().map(|path| (path.display().to_string(), fs::read(path).unwrap())));

    assert!(
        locations[0].1.windows(5).any(|bytes| bytes == b"alice"),
        "the database dump lacks a known plaintext value"
    );
    for (location, bytes) in locations {
        let text = String::from_utf8_lossy(&bytes).to_lowercase();
        for word in CANARIES.into_iter().chain(secrets.iter().map(String::as_str)) {
            assert!(!text.contains(word), "{word} is readable in {location}");
        }
    }
}

fn a_ciphertext_decrypts_only_in_its_own_row(kind: DeploymentKind) {
    let deployment = Deployment::start(kind);
    let tenant = deployment.create_tenant();
    let (alice, bob) = (tenant.create_person("alice"), tenant.create_person("bob"));
    let (alice_memory_id, bob_memory_id) =
        (alice.create_workspace_memory(CONTACT_NOTE), bob.create_workspace_memory(PLAIN_NOTE));
    let mut database = deployment.connect_database();
    let (source_literal, target_literal) =
        (database.format_id_literal(alice_memory_id), database.format_id_literal(bob_memory_id));
    let source_ciphertext = format!("(SELECT sealed_original FROM originals WHERE memory_id = {source_literal})");
    assert_eq!(
        database.execute(&format!(
            "UPDATE originals SET sealed_original = {source_ciphertext} WHERE memory_id = {target_literal}"
        )),
        1
    );
    bob.get_original(bob_memory_id).expect_error(503, "unavailable");
    assert_eq!(
        database.execute(&format!(
            "UPDATE projections SET sealed_projection = {source_ciphertext} WHERE memory_id = {source_literal}"
        )),
        1
    );
    let get_response = bob.get_memory(alice_memory_id);
    get_response.expect_error(404, "not_found");
    assert!(!get_response.body_contains(EMAIL) && !bob.search("courier", json!({})).body_contains(EMAIL));
    assert_eq!(
        alice.delete_memory(alice_memory_id).expect_status(200)["erased"],
        1,
        "a corrupt memory must remain deletable"
    );
}
