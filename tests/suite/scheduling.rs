//! Long classification and reprojection delay no short write and fail no reader.

use cordon_tests::*;

tenant_tests!(a_long_memory_gets_the_findings_of_a_classify_call);
deployment_tests!(
    short_writes_overtake_long_writes_which_stop_on_erasure_and_shutdown,
    each_user_and_size_class_has_its_own_work_in_flight,
    a_long_stale_memory_is_pending_until_one_queued_job_reprojects_it,
);

/// Returns about `byte_count` bytes of distinct sentences, each of which the model must read.
fn generate_prose(byte_count: usize) -> String {
    const NOUNS: [&str; 16] = [
        "shelf", "table", "window", "ladder", "bridge", "garden", "kettle", "pencil", "carpet", "basket", "mirror",
        "candle", "bucket", "drawer", "hammer", "lantern",
    ];
    let format_sentence = |index: usize| {
        let [first, second, third, fourth] = [0, 4, 8, 12].map(|shift| NOUNS[index >> shift & 15]);
        format!("The {first} {second} follows the {third} {fourth}. ")
    };
    (0..byte_count / 46).map(format_sentence).collect()
}

fn get_status(caller: &Caller, memory_id: Uuid) -> Value {
    caller.get_memory(memory_id).expect_status(200)["status"].clone()
}

fn restart_without_stages(deployment: &mut Deployment) {
    deployment.restart_with(vec![deployment.build_command(&["serve", "--no-stages"])]);
}

fn a_long_memory_gets_the_findings_of_a_classify_call(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    let prose = generate_prose(10_000);
    let content = format!("{prose}{HEALTH_NOTE} {prose}{CONTACT_NOTE}");
    let memory = alice.get_memory(alice.create_workspace_memory(&content)).expect_status(200);
    let classification = alice.post("/classify", json!({"content": content})).expect_status(200);
    let expected =
        format!("{prose}[withheld:3] {prose}Courier contact is [contact:1] or call [contact:2] at the gate.");
    assert_eq!([&memory["content"], &classification["projection"]["content"]], [&expected, &expected]);
    assert_eq!(memory["findings"], classification["findings"]);
}

fn short_writes_overtake_long_writes_which_stop_on_erasure_and_shutdown(kind: DeploymentKind) {
    let mut deployment = Deployment::start(kind);
    let tenant = deployment.create_tenant();
    let (alice, bob) = (tenant.create_person("alice"), tenant.create_person("bob"));
    let long_body = json!({"content": generate_prose(1_000_000)});
    let long_ids = [(); 4].map(|()| alice.create_memory_async(long_body.clone()));
    for person in [&bob, &alice] {
        assert_eq!(get_status(person, person.create_memory(PLAIN_NOTE)), "ready");
    }
    assert_eq!(long_ids.map(|id| get_status(&alice, id)), ["pending"; 4]);

    // This write is in the same size class, so it is admitted only once the erased memories' jobs have ended.
    for id in long_ids {
        alice.delete_memory(id).expect_status(200);
    }
    assert_eq!(get_status(&alice, alice.create_memory(&format!("Oak.{}", " ".repeat(200_000)))), "ready");
    assert_eq!(deployment.connect_database().count_rows("projections"), 3);

    let interrupted_id = alice.create_memory_async(long_body);
    bob.create_memory(PLAIN_NOTE);
    deployment.nodes.iter().for_each(|node| node.send_signal("TERM"));
    for node in &mut deployment.nodes {
        assert!(node.wait_for_exit().success());
        assert!(!node.read_log().contains("running tasks") && !node.read_log().contains("could not be classified"));
    }
    restart_without_stages(&mut deployment);
    assert_eq!(get_status(&alice, interrupted_id), "pending");
    assert_eq!(deployment.connect_database().count_rows("outbox WHERE failures = 0"), 1);
}

fn each_user_and_size_class_has_its_own_work_in_flight(kind: DeploymentKind) {
    let mut deployment = Deployment::new(kind);
    deployment.set_env("CORDON_IN_FLIGHT", "2");
    restart_without_stages(&mut deployment);
    let tenant = deployment.create_tenant();
    for person in ["alice", "bob"].map(|user| tenant.create_person(user)) {
        for padding_bytes in [200_000, 20_000, 0] {
            for _ in 0..3 {
                person.create_memory_async(json!({"content": format!("Oak.{}", " ".repeat(padding_bytes))}));
            }
        }
    }
    let mut database = deployment.connect_database();
    for user in ["alice", "bob"] {
        let in_flight_counts = [0, 1, 2].map(|size_class| {
            database.count_rows(&format!("outbox WHERE sent AND user_name = '{user}' AND size_class = {size_class}"))
        });
        assert_eq!(in_flight_counts, [2, 1, 1], "{user}");
    }
}

fn a_long_stale_memory_is_pending_until_one_queued_job_reprojects_it(kind: DeploymentKind) {
    let mut deployment = Deployment::start(kind);
    let tenant = deployment.create_tenant();
    let (alice, bob) = (tenant.create_person("alice"), tenant.create_person_with_roles("bob", &["reviewer"]));
    let adam = tenant.create_person_with_roles("adam", &["admin", "investigator"]);
    let prose = generate_prose(24_000);
    let fields = json!({"audience": "workspace", "thread": "zeppelin"});
    let stale_id = alice.create_memory_with(&format!("The zeppelin is moored. {prose}{CONTACT_NOTE}"), fields);
    let unaffected_id = alice.create_workspace_memory(&prose);
    let short_id = alice.create_workspace_memory(&format!("The zeppelin is moored. {PLAIN_NOTE}"));
    let publication = alice.post("/publications", json!({"memory_id": stale_id, "reason": "for the site"}));
    let decision_path = format!("/publications/{}/decision", parse_id(&publication.expect_status(201)));
    bob.post(&decision_path, json!({"decision": "approve"})).expect_status(200);
    let request = bob.request_access(stale_id);
    alice.approve_request(&request).expect_status(200);
    let entries_before = adam.get("/entries").expect_status(200);

    restart_without_stages(&mut deployment);
    adam.put("/policy", json!({"terms": ["zeppelin"]})).expect_status(200);
    for response in run_concurrently(4, |_| bob.get_memory(stale_id)) {
        let memory = response.expect_status(200);
        assert_eq!([&memory["status"], &memory["content"]], ["pending", ""]);
        assert!(!response.body_contains("zeppelin"), "{response}");
    }
    let list = bob.get("/memories?order=oldest");
    let memories = list.expect_status(200)["memories"].clone();
    assert_eq!(parse_ids(&memories), [stale_id, unaffected_id, short_id]);
    assert_eq!([0, 1, 2].map(|index| &memories[index]["status"]), ["pending", "ready", "ready"]);
    for response in [list, alice.get("/access-requests"), bob.get("/publications"), bob.search("moored", json!({}))] {
        assert!(response.status == 200 && !response.body_contains("zeppelin"), "{response}");
    }
    bob.try_request_access(stale_id, json!({})).expect_error(409, "pending");
    bob.read_protected(&request).expect_error(409, "pending");
    assert_eq!(alice.get_original(stale_id).expect_status(200)["thread"], "zeppelin");
    assert_eq!(adam.get("/entries").expect_status(200), entries_before, "entries must not tell where a term occurs");
    let feed = bob.get("/published").expect_status(200);
    assert_eq!(feed["items"], json!([]));
    let backlog = adam.get("/backlog").expect_status(200);
    assert_eq!([&backlog["pending"], &backlog["reprojecting"]], [0, 1]);
    assert_eq!(deployment.connect_database().count_rows("outbox WHERE user_name = 'bob' AND NOT bulk"), 1);

    deployment.restart();
    wait_until("the reprojection ends", || adam.get("/backlog").expect_status(200)["reprojecting"] == 0);
    let content = bob.get_content(stale_id);
    assert!(content.starts_with("[withheld:3] The shelf"));
    let resumed_feed = bob.get(&format!("/published?cursor={}", feed["resume"].as_str().unwrap())).expect_status(200);
    assert_eq!(resumed_feed["items"][0]["content"], content);
    assert!(bob.read_protected(&request).body_contains(EMAIL));
    assert_eq!(deployment.connect_database().count_rows("outbox"), 0);
}
