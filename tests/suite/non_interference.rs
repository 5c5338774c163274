//! A response depends, byte for byte, only on the live projections that its caller may see.

use std::fs;
use std::path::PathBuf;

use cordon_tests::rand::rngs::StdRng;
use cordon_tests::rand::seq::IndexedRandom;
use cordon_tests::rand::{RngExt, SeedableRng};
use cordon_tests::*;

use crate::channels::{create_channel_agent, set_up_two_channels};

tenant_tests!(masked_values_do_not_affect_scores);
deployment_tests!(invisible_changes_and_restarts_do_not_change_responses, a_missing_stale_or_corrupt_index_is_rebuilt);

const WORDS: [&str; 12] = [
    "walnut", "shelf", "lantern", "river", "printer", "garden", "window", "ladder", "basket", "pencil", "bridge",
    "teapot",
];
const QUERIES: [&str; 4] = ["walnut shelf", "where is the lantern", "river bridge garden ladder", "furniture"];

fn generate_body(rng: &mut StdRng, audience: &str) -> Value {
    let mut pick_word = || *WORDS.choose(rng).unwrap();
    let content = format!("The {} is beside the {} and the {}.", pick_word(), pick_word(), pick_word());
    let (tag, thread) = (pick_word(), format!("thread-{}", pick_word().len() % 2));
    let occurred_at = format!("2024-06-{:02}T00:00:00Z", rng.random_range(1..29));
    json!({"content": content, "audience": audience, "tags": [tag], "thread": thread, "occurred_at": occurred_at})
}

fn create_random_memories(writer: &Caller, rng: &mut StdRng, audience: &str, count: usize) -> Vec<Uuid> {
    writer.create_memories((0..count).map(|_| generate_body(rng, audience)).collect())
}

/// Sends each query twice, so that both servers of a scaled-out deployment respond to it.
fn run_queries(caller: &Caller) -> Vec<String> {
    let calls = QUERIES.iter().flat_map(|query| {
        [
            ("/search", json!({"query": query, "limit": 7})),
            ("/search", json!({"query": query, "mode": "keyword", "limit": 100})),
            ("/context", json!({"query": query, "max_tokens": 300})),
        ]
    });
    let run_query = |(path, body): (&str, Value)| {
        let (first, second) = (caller.post(path, body.clone()), caller.post(path, body));
        assert!(first.status == 200 && first.text == second.text, "{first}\n{second}");
        first.text
    };
    calls.map(run_query).collect()
}

fn invisible_changes_and_restarts_do_not_change_responses(kind: DeploymentKind) {
    let (mut deployment, rng) = (Deployment::start(kind), &mut StdRng::seed_from_u64(5));
    let tenant = deployment.create_tenant();
    let (app, alice, bob) = (set_up_two_channels(&tenant), tenant.create_person("alice"), tenant.create_person("bob"));
    let observer = app.create_agent_with(json!({"user": "alice", "channel": "eng", "project": "attic"}));
    create_random_memories(&observer, rng, "channel", 12);
    create_random_memories(&bob, rng, "workspace", 12);
    let expected = run_queries(&observer);
    assert!(observer.search_ids("walnut shelf").len() > 3);

    let writers = [
        (alice.clone(), "private"),
        (bob.clone(), "private"),
        (create_channel_agent(&app, "alice", "ops"), "channel"),
        (app.create_agent_with(json!({"user": "bob", "channel": "eng", "conversation": "t1"})), "conversation"),
        // The observer's own audiences, under a project that it may not see.
        (app.create_agent_with(json!({"user": "bob", "channel": "eng", "project": "shed"})), "channel"),
        (bob.create_agent_with(json!({"share": true, "project": "shed"})), "workspace"),
        (tenant.create_sibling_tenant().create_person("alice"), "workspace"),
    ];
    for (round, (writer, audience)) in writers.iter().enumerate() {
        let count = rng.random_range(3..15);
        let hidden_ids = create_random_memories(writer, rng, audience, count);
        writer.delete_memory(hidden_ids[0]).expect_status(200);
        let mut correction = generate_body(rng, audience);
        correction["replaces"] = json!(hidden_ids[1]);
        writer.create_memories(vec![correction]);
        // Memories that were visible and then deleted must not affect responses either.
        for temporary_id in create_random_memories(&bob, rng, "workspace", 2) {
            bob.delete_memory(temporary_id).expect_status(200);
        }
        if round % 4 == 2 {
            deployment.restart();
        }
        assert_eq!(run_queries(&observer), expected, "after round {round}");
    }
}

fn masked_values_do_not_affect_scores(tenant: &Tenant) {
    let secrets = [
        (EMAIL, HEALTH_NOTE),
        (
            "walnut.shelf.lantern.river@garden-furniture.org",
            "By the walnut shelf and the river bridge, Tom was diagnosed with cancer and began chemotherapy.",
        ),
    ];
    let results = secrets.map(|(address, sentence)| {
        let (alice, rng) = (tenant.create_sibling_tenant().create_person("alice"), &mut StdRng::seed_from_u64(9));
        let mut bodies: Vec<Value> = (0..8).map(|_| generate_body(rng, "workspace")).collect();
        bodies[2]["content"] = json!(format!("Ask {address} about the lantern. The ladder is in the garden."));
        bodies[5]["content"] = json!(format!("The shelf is by the window. {sentence} The teapot is blue."));
        bodies[6]["tags"] = json!([address]);
        alice.create_memories(bodies);
        QUERIES.map(|query| {
            let response = alice.search(query, json!({})).expect_status(200);
            let hits = response["results"].as_array().unwrap().iter();
            hits.map(|hit| format!("{} {} {}", hit["score"], hit["content"], hit["tags"])).collect::<Vec<_>>()
        })
    });
    assert!(results[0].concat().iter().any(|hit| hit.contains("[withheld:1]")), "{results:#?}");
    assert_eq!(results[0], results[1]);
}

/// Stops the servers cleanly, so that they flush their indexes, and returns the index files.
fn stop_and_read_index(deployment: &mut Deployment) -> Vec<(PathBuf, Vec<u8>)> {
    deployment.stop();
    let files = deployment.list_files().into_iter().filter(|path| path.iter().any(|part| part == "index"));
    let files: Vec<_> = files.map(|path| (path.clone(), fs::read(path).unwrap())).collect();
    assert!(!files.is_empty());
    files
}

fn a_missing_stale_or_corrupt_index_is_rebuilt(kind: DeploymentKind) {
    let (mut deployment, rng) = (Deployment::start(kind), &mut StdRng::seed_from_u64(7));
    let alice = deployment.create_tenant().create_person("alice");
    let initial_ids = create_random_memories(&alice, rng, "private", 12);
    run_queries(&alice);
    let stale = stop_and_read_index(&mut deployment);
    deployment.restart();
    initial_ids[..6].iter().for_each(|memory_id| drop(alice.delete_memory(*memory_id).expect_status(200)));
    create_random_memories(&alice, rng, "private", 8);
    let expected = run_queries(&alice);

    for corruption in ["stale", "flipped", "truncated", "missing"] {
        for (path, mut bytes) in stop_and_read_index(&mut deployment) {
            let middle = bytes.len() / 2;
            match corruption {
                "flipped" if path.extension().is_none_or(|extension| extension != "json") => {
                    bytes.iter_mut().skip(middle).take(4).for_each(|byte| *byte ^= 0x55)
                }
                "flipped" => {}
                "truncated" => bytes.truncate(middle),
                _ => {
                    fs::remove_file(path).unwrap();
                    continue;
                }
            }
            fs::write(path, bytes).unwrap();
        }
        for (path, bytes) in stale.iter().filter(|_| corruption == "stale") {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, bytes).unwrap();
        }
        deployment.restart();
        assert_eq!(run_queries(&alice), expected, "with a {corruption} index");
    }
}

#[test]
fn an_index_that_is_ahead_of_a_restored_database_is_rebuilt() {
    let (mut deployment, rng) = (Deployment::start(DeploymentKind::Embedded), &mut StdRng::seed_from_u64(8));
    let alice = deployment.create_tenant().create_person("alice");
    let initial_ids = create_random_memories(&alice, rng, "private", 12);
    let expected = run_queries(&alice);
    deployment.stop();
    let is_database = |path: &PathBuf| path.parent() == Some(&deployment.data_directory(0));
    let files = deployment.list_files().into_iter().filter(is_database);
    let backup: Vec<_> = files.map(|path| (fs::read(&path).unwrap(), path)).collect();

    deployment.restart();
    initial_ids[..6].iter().for_each(|memory_id| drop(alice.delete_memory(*memory_id).expect_status(200)));
    create_random_memories(&alice, rng, "private", 8);
    assert_ne!(run_queries(&alice), expected);
    deployment.stop();
    backup.into_iter().for_each(|(bytes, path)| fs::write(path, bytes).unwrap());
    deployment.restart();
    assert_eq!(run_queries(&alice), expected);
}
