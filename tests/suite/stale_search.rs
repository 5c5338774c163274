//! Searches that run before a change of policy has reached every memory.

use cordon_tests::*;

use crate::replies::generate_filler;

deployment_tests!(a_long_stale_memory_is_left_out_whatever_the_query, a_search_refreshes_a_bounded_amount_of_text);

const NOTICE: &str = "Some memories were not searched";

/// Restarts without the background stages, so that only a request can reproject a memory.
fn stop_reprojection(deployment: &mut Deployment) {
    deployment.restart_with(vec![deployment.build_command(&["serve", "--no-stages"])]);
}

fn a_long_stale_memory_is_left_out_whatever_the_query(kind: DeploymentKind) {
    let mut deployment = Deployment::start(kind);
    let tenant = deployment.create_tenant();
    let alice = tenant.create_person_with_roles("alice", &["admin"]);
    alice.put("/channels/eng", json!({"members": ["alice"]})).expect_status(200);
    let (agent, bound_agent) = (alice.create_agent(), alice.create_agent_with(json!({"project": "atlas"})));
    let turn = |audience: &str| json!({"audience": audience, "thread": "chat", "project": "borealis"});
    let long_content = format!("The zeppelin needs a walnut hangar. {}", generate_filler(20_000));
    let first_id = alice.create_memory_with("The walnut lamp is lit.", turn("workspace"));
    let long_id = alice.create_memory_with(&long_content, turn("workspace"));
    let last_id = alice.create_memory_with("The zeppelin is late. The hangar has a lamp.", turn("workspace"));
    let channel_id = alice.create_memory_with(&long_content, json!({"channel": "eng", "project": "borealis"}));
    assert_eq!(agent.search("lamp", json!({})).expect_status(200)["incomplete"], false);

    stop_reprojection(&mut deployment);
    alice.put("/policy", json!({"terms": ["zeppelin"]})).expect_status(200);
    let search_all = || {
        ["walnut hangar lamp", "zeppelin hangar", "xylophone"]
            .map(|query| agent.search(query, json!({})).expect_status(200))
    };
    let stale_responses = search_all();
    assert_eq!(sorted(parse_ids(&stale_responses[0]["results"])), [first_id, last_id]);
    for response in &stale_responses {
        assert_eq!((&response["incomplete"], &response["pointers"]), (&json!(true), &json!([])));
        assert!(response["scope"].as_str().unwrap().contains(NOTICE) && !response.to_string().contains("zeppelin"));
    }
    assert_eq!(bound_agent.search("lamp", json!({})).expect_status(200)["incomplete"], false);
    assert_interfaces_report_the_omission(&alice);

    // The order and the scores are those of a store without the long memories.
    for memory_id in [long_id, channel_id] {
        alice.delete_memory(memory_id).expect_status(200);
    }
    for (response, stale_response) in search_all().iter().zip(&stale_responses) {
        assert_eq!((&response["results"], &response["incomplete"]), (&stale_response["results"], &json!(false)));
    }
}

fn assert_interfaces_report_the_omission(person: &Caller) {
    let (agent, query) = (person.create_agent(), json!({"query": "xylophone", "mode": "keyword"}));
    let pack = agent.post("/context", query.clone()).expect_status(200);
    assert!(pack["incomplete"] == true && pack["text"].as_str().unwrap().contains(NOTICE), "{pack}");
    for name in ["search", "recall"] {
        let result = agent.connect_mcp().call_tool(name, query.clone());
        assert!(result.text.contains(NOTICE) && result.expect_success()["incomplete"] == true, "{name}");
        let output = agent.build_command(&[name, "lamp"]).output().unwrap();
        assert!(String::from_utf8_lossy(&output.stdout).contains(NOTICE), "{name}");
    }
    let session = person.create_console_session();
    for path in ["/console/memories", "/console/see-as"] {
        let redirect = session.post(path, &[("words", "lamp")]);
        assert!(session.get(redirect.header("location")).body_contains(NOTICE), "{path}");
    }
}

fn a_search_refreshes_a_bounded_amount_of_text(kind: DeploymentKind) {
    let mut deployment = Deployment::start(kind);
    let alice = deployment.create_tenant().create_person_with_roles("alice", &["admin"]);
    let short_ids = alice.create_memories(vec![json!({"content": generate_filler(5000)}); 7]);
    let long_id = alice.create_memory(&generate_filler(20_000));

    stop_reprojection(&mut deployment);
    alice.put("/policy", json!({"terms": ["zeppelin"]})).expect_status(200);
    let result_counts = [(); 4].map(|()| alice.search_keyword_ids("lamp").len());
    assert_eq!(result_counts, [3, 6, 7, 7]);

    deployment.restart();
    wait_until("the reprojection ends", || alice.search("lamp", json!({})).expect_status(200)["incomplete"] == false);
    assert_eq!(sorted(alice.search_keyword_ids("lamp")), sorted(short_ids.into_iter().chain([long_id])));
}
