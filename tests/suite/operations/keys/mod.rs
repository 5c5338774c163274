//! Rotating the master key, and the keys under it.

mod contents;
mod reencryption;
mod retired_keys;
mod secrecy;

use std::{fs, path::PathBuf};

use cordon_tests::*;

use super::{expect_failure, expect_success, start_single_server};

deployment_tests!(
    a_rotation_survives_a_kill_at_any_step,
    a_rotation_to_another_file_does_not_modify_the_old_one,
    a_server_without_the_new_key_serves_nothing_until_it_has_it,
);

/// Asserts that the command succeeds, and returns its stderr.
#[track_caller]
fn rotate_key(deployment: &Deployment, flags: &[&str]) -> String {
    let output = deployment.build_command(&["operator", "rotate-key"]).args(flags).output().unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{stderr}");
    stderr
}

fn create_backup(deployment: &Deployment, file_name: &str) -> PathBuf {
    expect_success(deployment.build_command(&["backup", file_name]));
    deployment.directory().join(file_name)
}

/// Makes every batch of `tables` fail, in place of those that were paused before.
fn pause_reencryption(database: &mut Database, tables: &[&str]) {
    let condition = format!("NEW.table_name IN ('{}')", tables.join("', '"));
    let trigger = format!("TRIGGER pause BEFORE UPDATE ON reencryption FOR EACH ROW WHEN ({condition})");
    let script = match database {
        Database::Sqlite(_) => format!(
            "BEGIN IMMEDIATE; DROP TRIGGER IF EXISTS pause;
            CREATE {trigger} BEGIN SELECT RAISE(ABORT, 'paused'); END; COMMIT"
        ),
        Database::Postgres(_) => format!(
            "CREATE OR REPLACE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''paused''; END';
            DROP TRIGGER IF EXISTS pause ON reencryption; CREATE {trigger} EXECUTE FUNCTION fail()"
        ),
    };
    database.execute(&script);
}

fn resume_reencryption(database: &mut Database) {
    pause_reencryption(database, &[]);
}

fn is_key_accepted(deployment: &Deployment, key: &[u8]) -> bool {
    let file = deployment.directory().join("tried.key");
    fs::write(&file, key).unwrap();
    deployment.build_command(&["operator", "withheld"]).env("CORDON_KEY_FILE", file).output().unwrap().status.success()
}

fn a_rotation_survives_a_kill_at_any_step(kind: DeploymentKind) {
    let mut deployment = Deployment::new(kind);
    start_single_server(&mut deployment, &[]);
    let alice = deployment.create_tenant().create_admin();
    let (memory_id, first_key) = (alice.create_memory(CONTACT_NOTE), fs::read(deployment.key_file()).unwrap());
    for step in ["key-written", "key-committed", "key-committed", "key-written"] {
        let mut crashing_command = deployment.build_command(&["operator", "rotate-key"]);
        crashing_command.env("CORDON_CRASH_AT", step);
        expect_failure(crashing_command);
        expect_success(deployment.build_command(&["operator", "withheld"]));
    }
    expect_success(deployment.build_command(&["operator", "rotate-key"]));
    assert_eq!(
        alice.get_original(memory_id).expect_status(200)["content"],
        CONTACT_NOTE,
        "a running server must keep working after a rotation"
    );
    assert!(
        is_key_accepted(&deployment, &fs::read(deployment.key_file()).unwrap())
            && !is_key_accepted(&deployment, &first_key)
    );
    let is_retired = |path: &PathBuf| path.to_string_lossy().contains("master.key.retired-");
    let retired: Vec<_> =
        deployment.list_files().into_iter().filter(is_retired).map(|path| fs::read(path).unwrap()).collect();
    assert!(retired.contains(&first_key), "the first key must be kept for earlier backups");

    start_single_server(&mut deployment, &[]);
    assert_eq!(alice.search_ids("courier"), [memory_id]);
    assert_eq!(alice.get_audit_events("action=key.rotate").len(), 3, "one for each rotation that committed");
    assert_eq!(alice.get("/audit/verification").expect_status(200)["intact"], true);
}

fn a_rotation_to_another_file_does_not_modify_the_old_one(kind: DeploymentKind) {
    let deployment = Deployment::start(kind);
    let alice = deployment.create_tenant().create_person("alice");
    let memory_id = alice.create_memory(CONTACT_NOTE);
    let old_key = fs::read(deployment.key_file()).unwrap();
    assert!(
        expect_failure(deployment.build_command(&["operator", "rotate-key", "--to", "master.key"]))
            .contains("in use already")
    );
    expect_success(deployment.build_command(&["operator", "rotate-key", "--to", "new.key"]));
    assert_eq!(fs::read(deployment.key_file()).unwrap(), old_key);
    assert!(
        is_key_accepted(&deployment, &fs::read(deployment.directory().join("new.key")).unwrap())
            && !is_key_accepted(&deployment, &old_key)
    );
    assert_eq!(alice.search_ids("courier"), [memory_id], "a running server must find the new key file");

    let mut command = deployment.build_command(&["operator", "rotate-key", "--to", "master.key"]);
    command.env("CORDON_KEY_FILE", "new.key");
    assert!(expect_failure(command).contains("has retired"));
}

fn a_server_without_the_new_key_serves_nothing_until_it_has_it(kind: DeploymentKind) {
    let mut deployment = Deployment::new(kind);
    start_single_server(&mut deployment, &[]);
    let alice = deployment.create_tenant().create_person("alice");
    let memory_id = alice.create_memory(CONTACT_NOTE);

    // The trigger hides the new key's path, which on another machine would name no file.
    let mut database = deployment.connect_database();
    let script = match database {
        Database::Sqlite(_) => {
            "CREATE TRIGGER forget AFTER UPDATE OF sealed_keys ON store BEGIN UPDATE store SET key_file = NULL; END"
        }
        Database::Postgres(_) => {
            "CREATE FUNCTION forget() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.key_file = NULL; RETURN NEW; END';
            CREATE TRIGGER forget BEFORE UPDATE ON store FOR EACH ROW EXECUTE FUNCTION forget()"
        }
    };
    database.execute(script);
    rotate_key(&deployment, &["--no-wait", "--to", "new.key"]);

    alice.get_memory(memory_id).expect_error(503, "unavailable");
    alice.post("/memories", json!({"content": PLAIN_NOTE})).expect_error(503, "unavailable");
    assert_eq!(reqwest::blocking::get(format!("{}/readyz", deployment.url())).unwrap().status(), 503);
    assert!(deployment.nodes[0].read_log().contains("serves nothing until the new key is in"));

    fs::rename(deployment.directory().join("new.key"), deployment.key_file()).unwrap();
    assert_eq!(alice.list_memory_ids(), [memory_id]);
    assert_eq!(alice.get_original(memory_id).expect_status(200)["content"], CONTACT_NOTE);
}
