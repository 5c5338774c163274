//! Backup, restore, migration between databases, and reapplying a later audit export.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};

use cordon_tests::*;

use super::{expect_failure, expect_success, skip_replay, start_single_server};

deployment_tests!(
    a_backup_under_load_restores_into_the_other_database,
    a_truncated_or_corrupt_backup_restores_nothing,
    deletions_and_revocations_since_the_backup_are_reapplied,
);

pub(super) fn create_backup(deployment: &Deployment) -> PathBuf {
    let file = deployment.directory().join("store.backup");
    expect_success(deployment.build_command(&["backup", file.to_str().unwrap()]));
    file
}

pub(super) fn create_deployment_with_key_of(source: &Deployment, kind: DeploymentKind) -> Deployment {
    let target = Deployment::new(kind);
    fs::copy(source.key_file(), target.key_file()).unwrap();
    target
}

pub(super) fn build_restore_command(target: &Deployment, file: &PathBuf) -> Command {
    let mut command = target.build_command(&["restore"]);
    command.arg(file);
    command
}

pub(super) fn create_caller_on(target: &Deployment, caller: &Caller) -> Caller {
    target.create_tenant().create_caller(&caller.token)
}

fn a_backup_under_load_restores_into_the_other_database(kind: DeploymentKind) {
    let mut source = Deployment::new(kind);
    start_single_server(&mut source, &[]);
    let tenant = source.create_tenant();
    let (alice, bob, concurrent_writer) = (
        tenant.create_person_with_roles("alice", &["admin"]),
        tenant.create_person("bob"),
        tenant.create_sibling_tenant().create_admin(),
    );
    let shared_id = alice.create_workspace_memory(CONTACT_NOTE);
    // Together these fill several frames of the backup file.
    let build_padded_body =
        |index| json!({"content": format!("Crate {index} is oak.{}", " ".repeat(60_000)), "tags": ["wood"]});
    alice.create_memories((0..24).map(build_padded_body).collect());
    let (granted, pending_request) = (bob.request_access(shared_id), bob.request_access(shared_id));
    alice.approve_request(&granted).expect_status(200);
    let take_snapshot = |alice: &Caller| {
        let originals: Vec<Value> =
            alice.list_memory_ids().into_iter().map(|id| alice.get_original(id).expect_status(200)).collect();
        (
            alice.get_all_pages("/memories", "memories"),
            originals,
            alice.search("oak crate 7", json!({"mode": "keyword", "limit": 1})).expect_status(200)["results"][0]["id"]
                .clone(),
        )
    };
    let (before, events) = (take_snapshot(&alice), alice.get_audit_events(""));

    let (is_done, acknowledged_id) = (AtomicBool::new(false), concurrent_writer.create_memory(PLAIN_NOTE));
    let file = std::thread::scope(|scope| {
        scope.spawn(|| {
            (0..2000)
                .take_while(|_| !is_done.load(Ordering::Relaxed))
                .for_each(|_| _ = concurrent_writer.create_memory(PLAIN_NOTE))
        });
        let file = create_backup(&source);
        is_done.store(true, Ordering::Relaxed);
        file
    });
    assert!(
        !String::from_utf8_lossy(&fs::read(&file).unwrap()).contains(&tenant.name),
        "the backup contains the tenant name in plaintext"
    );
    assert!(expect_failure(source.build_command(&["backup", file.to_str().unwrap()])).contains("exists"));
    assert!(expect_failure(build_restore_command(&source, &file)).contains("a store there already"));
    source.kill();

    let mut target = create_deployment_with_key_of(
        &source,
        if kind == DeploymentKind::Embedded { DeploymentKind::ScaledOut } else { DeploymentKind::Embedded },
    );
    expect_success(build_restore_command(&target, &file));
    for table in ["memories", "requests", "tokens", "users", "audiences", "changes"] {
        assert!(target.connect_database().count_rows(table) > 0, "{table}");
    }
    skip_replay(&target);
    start_single_server(&mut target, &[]);
    let [alice, bob, concurrent_writer] =
        [alice, bob, concurrent_writer].map(|caller| create_caller_on(&target, &caller));
    assert!(take_snapshot(&alice) == before, "a memory differs");
    assert_eq!(alice.get_audit_events("")[..events.len()], events);
    assert_eq!(
        (alice.get_audit_events("action=store.restore").len(), alice.get_audit_events("action=access.expire").len()),
        (1, 2)
    );
    bob.read_protected(&granted).expect_error(410, "expired");
    alice.approve_request(&pending_request).expect_error(410, "expired");

    // The backup is a consistent snapshot: memories and their audit events match one to one.
    let written_ids = sorted(
        concurrent_writer
            .get_audit_events("action=memory.write")
            .iter()
            .map(|event| event["memory_ids"][0].as_str().unwrap().parse::<Uuid>().unwrap()),
    );
    assert!(written_ids.contains(&acknowledged_id));
    wait_until("every restored memory is classified", || {
        concurrent_writer.get("/backlog").expect_status(200)["pending"] == 0
    });
    assert_eq!(concurrent_writer.list_memory_ids(), written_ids);
    for admin in [alice, concurrent_writer] {
        assert_eq!(admin.get("/audit/verification").expect_status(200)["intact"], true);
    }
}

fn a_truncated_or_corrupt_backup_restores_nothing(kind: DeploymentKind) {
    let source = Deployment::new(DeploymentKind::Embedded);
    assert!(expect_failure(source.build_command(&["backup", "nothing"])).contains("no store"));
    source.create_tenant().create_person("alice");
    let file = create_backup(&source);
    let backup_bytes = fs::read(&file).unwrap();
    let target = Deployment::new(kind);
    assert!(expect_failure(build_restore_command(&target, &file)).contains("needs the key"));
    fs::copy(source.key_file(), target.key_file()).unwrap();

    // The last frame is 33 bytes long, so one truncation falls exactly on a frame boundary.
    let offsets = [17, 40, 100, backup_bytes.len() / 2, backup_bytes.len() - 33, backup_bytes.len() - 1];
    let truncated = offsets.map(|offset| backup_bytes[..offset].to_vec());
    let flipped = offsets
        .map(|offset| [&backup_bytes[..offset], &[backup_bytes[offset] ^ 1], &backup_bytes[offset + 1..]].concat());
    for corrupt_bytes in truncated.into_iter().chain(flipped).chain([backup_bytes.repeat(2)]) {
        fs::write(&file, corrupt_bytes).unwrap();
        assert!(expect_failure(build_restore_command(&target, &file)).contains("cut short or damaged"));
    }
    assert!(target.connect_database().list_tables().is_empty());
    fs::write(&file, "a shopping list").unwrap();
    assert!(expect_failure(build_restore_command(&target, &file)).contains("not a Cordon backup"));

    fs::write(&file, backup_bytes).unwrap();
    let mut restore_from_stdin = target.build_command(&["restore", "-"]);
    restore_from_stdin.stdin(fs::File::open(&file).unwrap());
    expect_success(restore_from_stdin);
    assert_eq!(target.connect_database().count_rows("users"), 1);
}

fn deletions_and_revocations_since_the_backup_are_reapplied(kind: DeploymentKind) {
    let mut source = Deployment::new(kind);
    start_single_server(&mut source, &[]);
    let tenant = source.create_tenant();
    let (adam, rita, app, bob) =
        (tenant.create_admin(), tenant.create_reviewer(), tenant.create_app(), tenant.create_person("bob"));
    tenant.create_person("carol");
    adam.delete("/users/carol").expect_status(200);
    let (carol, dave) = (tenant.create_person("carol"), tenant.create_person("dave"));
    let reactivated_user_memory_id = carol.create_memory(PLAIN_NOTE);
    for channel in ["eng", "old"] {
        app.put(&format!("/channels/{channel}"), json!({"members": ["bob", "rita"]})).expect_status(200);
    }
    let [eng_memory_id, old_channel_memory_id] = ["eng", "old"]
        .map(|channel| bob.create_memory_with(PLAIN_NOTE, json!({"audience": "channel", "channel": channel})));
    let (erased_id, kept_id, dave_memory_id) = (
        bob.create_workspace_memory(CONTACT_NOTE),
        bob.create_workspace_memory(PLAIN_NOTE),
        dave.create_memory(PLAIN_NOTE),
    );
    let copy_id = rita.copy_memory(erased_id, json!({"audience": "private"}));
    let (revoked, rotated, conversation_agent) =
        (bob.create_agent(), bob.create_agent(), bob.create_agent_with(json!({"conversation": "monday"})));
    let conversation_memory_id = conversation_agent.create_memory_with(PLAIN_NOTE, json!({"audience": "conversation"}));
    let file = create_backup(&source);

    bob.delete_memory(erased_id).expect_status(200);
    bob.delete(&format!("/tokens/{}", revoked.get_token_id())).expect_status(204);
    assert_eq!(
        bob.send_json("POST", &format!("/tokens/{}/rotation", rotated.get_token_id()), Value::Null).get_outcome(),
        "ok"
    );
    conversation_agent.delete("/conversations/monday").expect_status(200);
    app.put("/channels/eng", json!({"members": ["bob"]})).expect_status(200);
    for path in ["/users/dave", "/users/rita/roles/reviewer", "/channels/old", "/apps/bot"] {
        assert_eq!(adam.delete(path).get_outcome(), "ok", "{path}");
    }
    carol.delete_memory(kept_id).expect_error(403, "role_required");
    let export: String = adam.get_audit_events("").iter().map(|event| format!("{event}\r\n")).collect();
    source.kill();

    let mut target = create_deployment_with_key_of(&source, kind);
    expect_success(build_restore_command(&target, &file));
    fs::write(target.directory().join("audit.jsonl"), format!("\u{feff}{export}\r\n")).unwrap();
    let reapply = || expect_success(target.build_command(&["operator", "reapply", "audit.jsonl"]));
    assert!(!reapply().starts_with("Applied 0 ") && reapply().starts_with("Applied 0 "));
    expect_success(target.build_command(&["operator", "reapply", "--nothing-to-reapply", "--tenant", "main"]));

    start_single_server(&mut target, &[]);
    let [adam, rita, bob, carol] = [adam, rita, bob, carol].map(|caller| create_caller_on(&target, &caller));
    for revoked_caller in [revoked, rotated, dave, app] {
        create_caller_on(&target, &revoked_caller).get("/me").expect_error(401, "unauthenticated");
    }
    let entries = sorted(adam.get_all_pages("/entries", "entries").iter().map(parse_id));
    assert_eq!(
        entries,
        sorted([reactivated_user_memory_id, eng_memory_id, kept_id]),
        "must exclude {:?}",
        [erased_id, copy_id, dave_memory_id, conversation_memory_id, old_channel_memory_id]
    );
    assert_eq!(
        (rita.list_memory_ids(), rita.get("/me").expect_status(200)["roles"].clone()),
        (vec![kept_id], json!([]))
    );
    assert_eq!(bob.list_memory_ids(), sorted([eng_memory_id, kept_id]));
    carol.get_memory(reactivated_user_memory_id).expect_status(200);
    assert_eq!(adam.get("/audit/verification").expect_status(200)["intact"], true);
}
