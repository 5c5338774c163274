//! Startup on an empty store, and startup failures without the right key or a model.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use cordon_tests::*;

deployment_tests!(
    a_wrong_or_missing_key_fails_startup_and_changes_nothing,
    operator_commands_run_concurrently_on_an_empty_store
);

/// Runs `command`, asserts that it exits with an error and no panic, and returns its output.
fn expect_startup_failure(deployment: &Deployment, command: Command) -> String {
    let mut node = deployment.spawn(command, &format!("failed-{}", Uuid::new_v4()));
    assert!(!node.wait_for_exit().success() && !node.read_log().contains("panicked"), "{}", node.read_log());
    node.read_log()
}

#[test]
fn servers_start_concurrently_on_an_empty_database() {
    let mut deployment = Deployment::new(DeploymentKind::ScaledOut);
    let tenant = deployment.create_tenant();
    let build_command_with_default_key = |arguments: &[&str]| {
        let mut command = tenant.build_command(arguments);
        command.env_remove("CORDON_KEY_FILE");
        command
    };
    deployment.restart_with((0..4).map(|_| build_command_with_default_key(&["serve"])).collect());
    let key_files: Vec<_> = deployment
        .list_files()
        .into_iter()
        .filter(|path| path.extension().is_some_and(|extension| extension == "key"))
        .collect();
    assert!(key_files.len() == 1 && key_files[0].starts_with(deployment.directory().join("config")), "{key_files:?}");
    assert_eq!(fs::metadata(&key_files[0]).unwrap().permissions().mode() & 0o777, 0o600);

    deployment.set_env("CORDON_KEY_FILE", key_files[0].to_str().unwrap());
    let alice = tenant.create_person("alice");
    let memory_ids = [(); 4].map(|()| alice.create_memory(PLAIN_NOTE));
    let responses = [(); 4].map(|()| alice.search("walnut", json!({})).expect_status(200));
    assert_eq!(sorted(parse_ids(&responses[0]["results"])), sorted(memory_ids));
    assert!(responses.iter().all(|response| *response == responses[0]));
}

fn operator_commands_run_concurrently_on_an_empty_store(kind: DeploymentKind) {
    let mut deployment = Deployment::new(kind);
    let tenant = deployment.create_tenant();
    let people = run_concurrently(6, |index| tenant.create_person(&format!("user{}", index % 3)));
    deployment.restart();
    for person in people {
        person.get("/me").expect_status(200);
    }
}

fn a_wrong_or_missing_key_fails_startup_and_changes_nothing(kind: DeploymentKind) {
    let mut deployment = Deployment::start(kind);
    let alice = deployment.create_tenant().create_person("alice");
    let memory_id = alice.create_memory(CONTACT_NOTE);
    deployment.kill();
    let (key_file, before) = (deployment.key_file(), deployment.connect_database().dump());
    let key = fs::read(&key_file).unwrap();
    let other_deployment = Deployment::new(DeploymentKind::Embedded);
    other_deployment.create_tenant().create_person("sam");

    for replacement in
        [None, Some(fs::read(other_deployment.key_file()).unwrap()), Some(b"not a key".to_vec()), Some(Vec::new())]
    {
        match &replacement {
            Some(bytes) => fs::write(&key_file, bytes).unwrap(),
            None => fs::remove_file(&key_file).unwrap(),
        }
        for arguments in [&["serve"][..], &["operator", "add-user", "acme", "mallory"]] {
            let log = expect_startup_failure(&deployment, deployment.build_command(arguments));
            assert!(log.contains(key_file.to_str().unwrap()), "{log}");
        }
        assert_eq!(fs::read(&key_file).ok(), replacement);
    }
    assert!(deployment.connect_database().dump() == before, "the database was changed");

    fs::write(&key_file, key).unwrap();
    deployment.restart();
    assert_eq!(alice.get_original(memory_id).expect_status(200)["content"], CONTACT_NOTE);
}

#[test]
fn a_missing_model_fails_startup() {
    let deployment = Deployment::new(DeploymentKind::Embedded);
    deployment.set_env("CORDON_MODEL_DIR", deployment.directory().to_str().unwrap());
    assert!(expect_startup_failure(&deployment, deployment.build_command(&["serve"])).contains("model"));
}

#[test]
fn a_store_from_a_newer_version_is_not_modified() {
    let deployment = Deployment::new(DeploymentKind::Embedded);
    deployment.create_tenant().create_person("alice");
    deployment.connect_database().execute("UPDATE store SET format = format + 1");
    let before = deployment.connect_database().dump();
    assert!(expect_startup_failure(&deployment, deployment.build_command(&["serve"])).contains("newer"));
    assert!(deployment.connect_database().dump() == before, "the database was changed");
}
