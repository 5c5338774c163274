//! The index's files: a damaged partition is rebuilt alone, and erased memories are purged.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use cordon_tests::*;

use crate::replies::generate_filler;

deployment_tests!(a_damaged_file_discards_only_its_partition, an_erased_memory_leaves_the_index_files);

/// Returns the contents of the first server's segment and manifest files.
fn read_index_files(deployment: &Deployment) -> BTreeMap<PathBuf, Vec<u8>> {
    let directory = deployment.data_directory(0).join("index").join("partitions");
    let paths = deployment.list_files().into_iter().filter(|path| path.starts_with(&directory));
    paths.filter_map(|path| Some((path.clone(), fs::read(path).ok()?))).collect()
}

fn is_manifest(path: &Path) -> bool {
    path.ends_with("manifest")
}

fn start_one_server(deployment: &mut Deployment) {
    deployment.restart_with(vec![deployment.build_command(&["serve"])]);
}

fn a_damaged_file_discards_only_its_partition(kind: DeploymentKind) {
    let mut deployment = Deployment::new(kind);
    start_one_server(&mut deployment);
    let [bob, alice] = ["bob", "alice"].map(|user| deployment.create_tenant().create_person(user));
    let bob_memory_id = bob.create_memory(PLAIN_NOTE);
    assert_eq!(bob.search_ids("walnut"), [bob_memory_id]);
    deployment.stop();
    let intact_files = read_index_files(&deployment);
    assert_eq!(intact_files.len(), 2);

    start_one_server(&mut deployment);
    let memory_ids = [alice.create_memory(PLAIN_NOTE), alice.create_workspace_memory(PLAIN_NOTE)];
    for damages_manifest in [false, true] {
        assert_eq!(sorted(alice.search_ids("walnut")), memory_ids);
        deployment.stop();
        let mut files = read_index_files(&deployment);
        files.retain(|path, _| !intact_files.contains_key(path) && is_manifest(path) == damages_manifest);
        assert_eq!(files.len(), 2);
        for (path, mut bytes) in files {
            bytes[8] ^= 1;
            fs::write(path, bytes).unwrap();
        }

        start_one_server(&mut deployment);
        run_concurrently(8, |thread_index| match thread_index % 2 {
            0 => assert_eq!(sorted(alice.search_ids("walnut")), memory_ids),
            _ => assert_eq!(bob.search_ids("walnut"), [bob_memory_id]),
        });
        // A rebuilt segment has a new file name.
        let files = read_index_files(&deployment);
        assert!(intact_files.iter().all(|(path, bytes)| files.get(path) == Some(bytes)), "Bob's partition was rebuilt");
    }
}

fn an_erased_memory_leaves_the_index_files(kind: DeploymentKind) {
    let mut deployment = Deployment::new(kind);
    start_one_server(&mut deployment);
    let alice = deployment.create_tenant().create_person_with_roles("alice", &["admin"]);
    let erased_id = alice.create_memory(&generate_filler(20_000));
    let kept_id = alice.create_memory(PLAIN_NOTE);
    assert_eq!(alice.search_keyword_ids("walnut lamp").len(), 2);
    deployment.stop();
    let old_files = read_index_files(&deployment);

    // No search loads the partition after the restart.
    start_one_server(&mut deployment);
    alice.delete_memory(erased_id).expect_status(200);
    wait_until("the segment is replaced", || {
        read_index_files(&deployment).keys().all(|path| is_manifest(path) || !old_files.contains_key(path))
    });
    let count_bytes = |files: &BTreeMap<PathBuf, Vec<u8>>| files.values().map(Vec::len).sum::<usize>();
    assert!(count_bytes(&read_index_files(&deployment)) < count_bytes(&old_files) / 2);
    assert_eq!(alice.search_keyword_ids("walnut lamp"), [kept_id]);

    alice.delete_memory(kept_id).expect_status(200);
    wait_until("no segment is left", || read_index_files(&deployment).keys().all(|path| is_manifest(path)));
}
