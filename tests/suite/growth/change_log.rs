//! Compaction of the change log.

use std::{fs, process::Command};

use cordon_tests::rand::{RngExt, SeedableRng, rngs::StdRng};
use cordon_tests::*;

deployment_tests!(an_index_that_is_behind_the_compacted_log_converges);

fn search_with_scores(caller: &Caller) -> Vec<(Uuid, Value)> {
    let response = caller.search("walnut crate", json!({"mode": "keyword", "limit": 100})).expect_status(200);
    response["results"].as_array().unwrap().iter().map(|hit| (parse_id(hit), hit["score"].clone())).collect()
}

fn an_index_that_is_behind_the_compacted_log_converges(kind: DeploymentKind) {
    let mut deployment = Deployment::new(kind);
    let start_server =
        |deployment: &mut Deployment| deployment.restart_with(vec![deployment.build_command(&["serve"])]);
    start_server(&mut deployment);
    let (alice, mut random) = (deployment.create_tenant().create_person("alice"), StdRng::seed_from_u64(1));
    let mut live_ids =
        alice.create_memories((0..12).map(|index| json!({"content": format!("Walnut {index}.")})).collect());
    assert_eq!(search_with_scores(&alice).len(), 12);
    deployment.stop();
    let (index_directory, old_index) = (deployment.data_directory(0).join("index"), deployment.directory().join("old"));
    assert!(Command::new("cp").arg("-a").args([&index_directory, &old_index]).status().unwrap().success());

    start_server(&mut deployment);
    for step in 0..30 {
        let old_id = live_ids.swap_remove(random.random_range(0..live_ids.len()));
        let content = format!("Crate {step} is walnut.");
        if random.random_bool(0.3) {
            live_ids.push(alice.create_memory_with(&content, json!({"replaces": old_id})));
        } else {
            alice.delete_memory(old_id).expect_status(200);
            live_ids.push(alice.create_memory(&content));
        }
    }
    // The log then ends with rows that compaction deletes.
    alice.delete_memory(live_ids.pop().unwrap()).expect_status(200);
    let expected = search_with_scores(&alice);
    assert_eq!(sorted(expected.iter().map(|(id, _)| *id)), sorted(live_ids));
    let mut database = deployment.connect_database();
    wait_until("the log has one row for each memory", || {
        database.count_rows("changes") == database.count_rows("memories")
    });
    assert_eq!(search_with_scores(&alice), expected);

    for has_old_index in [true, false] {
        deployment.stop();
        fs::remove_dir_all(&index_directory).unwrap();
        if has_old_index {
            fs::rename(&old_index, &index_directory).unwrap();
        }
        start_server(&mut deployment);
        assert_eq!(search_with_scores(&alice), expected, "has_old_index={has_old_index}");
    }
}
