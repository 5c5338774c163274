//! Everything that was stored before a rotation works during and after re-encryption.

use std::{
    collections::BTreeSet,
    fs,
    sync::atomic::{AtomicBool, Ordering},
    thread,
};

use cordon_tests::*;

use super::{
    contents::{TenantContents, build_memory_body},
    create_backup, expect_failure, expect_success, pause_reencryption, resume_reencryption, rotate_key,
    start_single_server,
};
use crate::operations::skip_replay;

deployment_tests!(
    everything_works_at_each_stage_and_every_value_is_rewritten,
    requests_succeed_during_concurrent_rotations,
    the_command_resumes_after_a_kill_and_backups_of_each_stage_restore,
    a_corrupt_value_does_not_stop_reencryption,
);

/// Every value of each sealed column and each digest column.
fn read_keyed_values(database: &mut Database) -> Vec<(String, BTreeSet<Vec<u8>>)> {
    let mut columns = database.list_columns();
    columns.retain(|name| name.contains(".sealed_") || name.ends_with("digest"));
    let read_column = |name: String| {
        let (table, column) = name.split_once('.').unwrap();
        let rows = database.query_rows(&format!("SELECT {column} FROM {table} WHERE {column} IS NOT NULL"));
        (name, rows.into_iter().flatten().collect())
    };
    columns.into_iter().map(read_column).collect()
}

fn measure_store_keys(database: &mut Database) -> usize {
    database.query_rows("SELECT sealed_keys FROM store")[0][0].len()
}

fn everything_works_at_each_stage_and_every_value_is_rewritten(kind: DeploymentKind) {
    let deployment = Deployment::start(kind);
    let mut database = deployment.connect_database();
    let contents = TenantContents::create(&deployment);
    let (alice, identity) = (&contents.alice, contents.get_federated_identity());
    let earlier_values = read_keyed_values(&mut database);

    // Each rotation starts while the one before it is unfinished, and stops after the table before the paused one.
    let mut memory_ids = vec![contents.memory_id];
    for (finished_table, paused_table) in [("tokens", "sign_ins"), ("memories", "tags"), ("tokens", "sign_ins")] {
        pause_reencryption(&mut database, &[paused_table, "tags"]);
        rotate_key(&deployment, &["--no-wait"]);
        let finished_row = format!("reencryption WHERE table_name = '{finished_table}' AND finished");
        wait_until("re-encryption reaches the paused table", || database.count_rows(&finished_row) == 1);
        let suffix = memory_ids.len().to_string();
        memory_ids.push(alice.create_memory_with(CONTACT_NOTE, build_memory_body(&suffix)));
        contents.check_all();
        assert_eq!(contents.get_federated_identity(), identity);
        let page = alice.get("/memories?tag=shelf&order=oldest").expect_status(200);
        assert_eq!(parse_ids(&page["memories"]), memory_ids);
    }
    let doctor_output = deployment.build_command(&["doctor"]).output().unwrap().stdout;
    assert!(String::from_utf8_lossy(&doctor_output).contains("rows are re-encrypted"));

    let size_with_retired_keys = measure_store_keys(&mut database);
    resume_reencryption(&mut database);
    wait_until("the servers have re-encrypted the store", || database.count_rows("reencryption") == 0);
    assert_eq!(measure_store_keys(&mut database), size_with_retired_keys - 3 * 32, "three keys must be deleted");
    for ((column, earlier), (_, later)) in earlier_values.iter().zip(read_keyed_values(&mut database)) {
        assert!(!earlier.is_empty(), "{column} is not tested: give it a value in `TenantContents`");
        assert!(earlier.is_disjoint(&later), "{column} was not re-encrypted");
    }
    contents.check_all();
    contents.check_handle();
    assert_eq!(contents.get_federated_identity(), identity);
    for (index, memory_id) in memory_ids.into_iter().enumerate().skip(1) {
        contents.check_memory(memory_id, &index.to_string());
    }
    assert!(deployment.nodes.iter().any(|node| node.read_log().contains("re-encrypting the store")));
}

fn requests_succeed_during_concurrent_rotations(kind: DeploymentKind) {
    let deployment = Deployment::start(kind);
    let contents = TenantContents::create(&deployment);
    let is_done = AtomicBool::new(false);
    let write_and_check = |thread_index| {
        let mut written = Vec::new();
        while written.is_empty() || !is_done.load(Ordering::Relaxed) {
            let suffix = format!("{thread_index}-{}", written.len());
            // On two servers, the token is issued by one and first used on the other.
            contents.alice.create_agent().get("/me").expect_status(200);
            let memory_id = contents.alice.create_memory_with(CONTACT_NOTE, build_memory_body(&suffix));
            contents.check_memory(memory_id, &suffix);
            written.push((memory_id, suffix));
        }
        written
    };
    let written = thread::scope(|scope| {
        let writers = scope.spawn(|| run_concurrently(2, write_and_check));
        let rotations = scope.spawn(|| run_concurrently(2, |_| rotate_key(&deployment, &[]))).join();
        is_done.store(true, Ordering::Relaxed);
        rotations.unwrap();
        writers.join().unwrap()
    });
    assert_eq!(deployment.connect_database().count_rows("reencryption"), 0);
    written.iter().flatten().for_each(|(memory_id, suffix)| contents.check_memory(*memory_id, suffix));
    contents.check_all();
    assert_eq!(contents.alice.get_audit_events("action=key.rotate").len(), 2);
    for node in &deployment.nodes {
        assert!(!node.read_log().contains("ERROR"), "{}", node.read_log());
    }
}

fn the_command_resumes_after_a_kill_and_backups_of_each_stage_restore(kind: DeploymentKind) {
    let mut deployment = Deployment::new(kind);
    start_single_server(&mut deployment, &[]);
    let alice = deployment.create_tenant().create_admin();
    // These take several batches, in a table whose key includes the digest.
    let tags: Vec<String> = (0..20).map(|index| format!("shelf-{index}")).collect();
    let memory_ids = alice.create_memories(vec![json!({"content": CONTACT_NOTE, "tags": tags}); 8]);
    deployment.stop();
    let mut backups = vec![(create_backup(&deployment, "earlier.backup"), fs::read(deployment.key_file()).unwrap())];

    assert!(rotate_key(&deployment, &["--no-wait"]).contains("rows left"));
    let mut database = deployment.connect_database();
    while database.count_rows("reencryption WHERE table_name = 'tags' AND done_count > 0") == 0 {
        let mut crashing_command = deployment.build_command(&["operator", "rotate-key", "--resume"]);
        crashing_command.env("CORDON_CRASH_AT", "batch-reencrypted");
        assert!(expect_failure(crashing_command).contains("Re-encrypted "));
    }
    assert_eq!(database.count_rows("reencryption WHERE table_name = 'tags' AND done_count = 64 AND NOT finished"), 1);
    backups.push((create_backup(&deployment, "midway.backup"), fs::read(deployment.key_file()).unwrap()));

    let check_store = |deployment: &mut Deployment| {
        assert!(rotate_key(deployment, &["--resume"]).contains("retired keys are deleted"));
        assert_eq!(deployment.connect_database().count_rows("reencryption"), 0);
        start_single_server(deployment, &[]);
        let alice = deployment.create_tenant().create_caller(&alice.token);
        for tag in &tags {
            let page = alice.get(&format!("/memories?tag={tag}&order=oldest")).expect_status(200);
            assert_eq!(parse_ids(&page["memories"]), memory_ids);
        }
        assert_eq!(sorted(alice.search_ids("courier")), memory_ids);
        assert_eq!(alice.get_original(memory_ids[0]).expect_status(200)["content"], CONTACT_NOTE);
        assert_eq!(alice.get("/audit/verification").expect_status(200)["intact"], true);
        deployment.stop();
    };
    check_store(&mut deployment);
    for (file, key) in backups {
        let is_embedded = kind == DeploymentKind::Embedded;
        let mut target =
            Deployment::new(if is_embedded { DeploymentKind::ScaledOut } else { DeploymentKind::Embedded });
        fs::write(target.key_file(), key).unwrap();
        expect_success(target.build_command(&["restore", file.to_str().unwrap()]));
        skip_replay(&target);
        check_store(&mut target);
    }
}

fn a_corrupt_value_does_not_stop_reencryption(kind: DeploymentKind) {
    let deployment = Deployment::start(kind);
    let alice = deployment.create_tenant().create_person("alice");
    let [corrupt_id, intact_id] = [PLAIN_NOTE, CONTACT_NOTE].map(|content| alice.create_memory(content));
    let mut database = deployment.connect_database();
    let (id, garbage) = (database.format_id_literal(corrupt_id), database.format_blob_literal(&[7; 40]));
    database.execute(&format!("UPDATE originals SET sealed_original = {garbage} WHERE memory_id = {id}"));
    rotate_key(&deployment, &[]);
    assert_eq!(alice.get_original(intact_id).expect_status(200)["content"], CONTACT_NOTE);
    assert_eq!(alice.get_content(corrupt_id), PLAIN_NOTE);
}
