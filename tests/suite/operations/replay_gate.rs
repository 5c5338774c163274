//! A restored store does not serve until every tenant's later audit export is reapplied.

use std::fs;
use std::process::Command;

use cordon_tests::*;

use super::backup::{build_restore_command, create_backup, create_caller_on, create_deployment_with_key_of};
use super::{expect_failure, expect_success, skip_replay, start_single_server};

deployment_tests!(
    a_restored_store_serves_only_once_every_tenant_is_reapplied,
    an_incomplete_or_foreign_export_releases_no_tenant,
    unapplied_changes_must_be_accepted,
    a_restore_ends_grants_whatever_the_clock,
    an_export_matches_a_backup_whose_records_are_all_unchained,
    a_running_server_stops_when_its_database_is_restored,
);

fn start_source(kind: DeploymentKind) -> Deployment {
    let mut source = Deployment::new(kind);
    // With a tenant in the store, the first start creates none.
    create_acme(&source).create_person("founder");
    start_single_server(&mut source, &[]);
    source
}

fn create_acme(deployment: &Deployment) -> Tenant {
    let mut tenant = deployment.create_tenant();
    tenant.name = "acme".to_owned();
    tenant
}

/// Backs `source` up now, and restores that into a new deployment.
fn restore_copy(source: &Deployment) -> Deployment {
    let target = create_deployment_with_key_of(source, source.kind);
    let output = build_restore_command(&target, &create_backup(source)).output().unwrap();
    assert!(
        output.status.success() && String::from_utf8(output.stderr).unwrap().contains("cordon operator reapply FILE")
    );
    target
}

fn export_audit(admin: &Caller) -> Vec<String> {
    expect_success(admin.build_command(&["audit", "--format", "jsonl"])).lines().map(str::to_owned).collect()
}

/// Writes each of `exports` to a file of its own.
fn build_reapply_command(target: &Deployment, exports: &[&[String]]) -> Command {
    let mut command = target.build_command(&["operator", "reapply"]);
    for lines in exports {
        let file = target.directory().join(format!("{}.jsonl", Uuid::new_v4()));
        fs::write(&file, lines.join("\n")).unwrap();
        command.arg(file);
    }
    command
}

/// Asserts that neither a server nor a worker starts, and that both name exactly `tenants`.
#[track_caller]
fn assert_start_is_refused(deployment: &Deployment, tenants: &[&str]) {
    for command in ["serve", "worker"] {
        let mut node = deployment.spawn(deployment.build_command(&[command]), &Uuid::new_v4().to_string());
        assert_eq!(node.wait_for_exit().code(), Some(1));
        let log = node.read_log();
        let expected_texts =
            [&format!("tenants: {}.", tenants.join(", ")), "reapply FILE", "reapply --nothing-to-reapply"];
        assert!(expected_texts.iter().all(|text| log.contains(text)), "{log}");
    }
}

fn a_restored_store_serves_only_once_every_tenant_is_reapplied(kind: DeploymentKind) {
    let source = start_source(kind);
    let (adam, other_tenant) = (create_acme(&source).create_admin(), source.create_tenant());
    other_tenant.create_admin();
    let (memory_id, agent) = (adam.create_memory(PLAIN_NOTE), adam.create_agent());
    let first_copy = restore_copy(&source);
    adam.delete_memory(memory_id).expect_status(200);
    adam.delete(&format!("/tokens/{}", agent.get_token_id())).expect_status(204);
    assert_start_is_refused(&first_copy, &["acme", &other_tenant.name]);
    let doctor_output = first_copy.build_command(&["doctor"]).env("CORDON_URL", source.url()).output().unwrap();
    let report = String::from_utf8(doctor_output.stdout).unwrap();
    assert!(report.starts_with("FAIL  store") && report.contains("cordon operator reapply FILE"), "{report}");

    // A backup of the restored store still needs the original store's export.
    let mut target = restore_copy(&first_copy);
    assert_start_is_refused(&target, &["acme", &other_tenant.name]);
    expect_success(build_reapply_command(&target, &[&export_audit(&adam)]));
    assert_start_is_refused(&target, &[&other_tenant.name]);
    let build_skip_command =
        |tenant: &str| target.build_command(&["operator", "reapply", "--nothing-to-reapply", "--tenant", tenant]);
    assert!(expect_failure(build_skip_command("nobody")).contains("no tenant nobody"));
    assert_eq!(expect_success(build_skip_command("acme")), "");
    assert!(expect_success(build_skip_command(&other_tenant.name)).starts_with(&other_tenant.name));

    start_single_server(&mut target, &[]);
    create_caller_on(&target, &adam).get_memory(memory_id).expect_error(404, "not_found");
    create_caller_on(&target, &agent).get("/me").expect_error(401, "unauthenticated");
}

fn an_incomplete_or_foreign_export_releases_no_tenant(kind: DeploymentKind) {
    let (source, foreign_source) = (start_source(kind), start_source(DeploymentKind::Embedded));
    let [adam, foreign_adam] = [&source, &foreign_source].map(|deployment| create_acme(deployment).create_admin());
    let memory_id = adam.create_memory(PLAIN_NOTE);
    let stale_export = export_audit(&adam);
    adam.search_keyword_ids("walnut");
    let backup_count = export_audit(&adam).len();
    let mut target = restore_copy(&source);
    for admin in [&adam, &foreign_adam] {
        (0..backup_count).for_each(|_| drop(admin.search_keyword_ids("walnut")));
    }
    adam.delete_memory(memory_id).expect_status(200);
    foreign_adam.delete("/users/founder").expect_status(200);
    let (export, foreign_export) = (export_audit(&adam), export_audit(&foreign_adam));

    let last_index = export.len() - 1;
    let truncated_line = [export[last_index][..40].to_owned()];
    let cases: [(&[&[String]], &str); 9] = [
        (&[&[]], "no event of any tenant"),
        (&[&export[..last_index], &truncated_line], "is truncated, or is not an audit event"),
        (&[&export[..last_index]], "the export is truncated"),
        (&[&stale_export], "older than the backup"),
        (&[&foreign_export], "another store"),
        (&[&export, &foreign_export], "another store"),
        (&[&foreign_export[backup_count..]], "may be of another"),
        (&[&export[backup_count + 1..last_index]], &format!("lacks events {0} to {0}", backup_count + 1)),
        (&[&export[1..backup_count + 1], &export[backup_count + 3..last_index]], "lacks events"),
    ];
    for (exports, expected_message) in cases {
        let message = expect_failure(build_reapply_command(&target, exports));
        assert!(message.contains(expected_message), "expected {expected_message:?} in {message}");
    }
    assert_start_is_refused(&target, &["acme"]);
    let mut database = target.connect_database();
    assert_eq!([database.count_rows("memories"), database.count_rows("users WHERE NOT active")], [1, 0]);

    // Incremental exports may overlap, come in any order, and begin after the backup.
    let newest_first: Vec<String> = export[backup_count..backup_count + 4].iter().rev().cloned().collect();
    expect_success(build_reapply_command(&target, &[&export[backup_count + 2..], &newest_first]));
    start_single_server(&mut target, &[]);
    create_caller_on(&target, &adam).get_memory(memory_id).expect_error(404, "not_found");
}

fn unapplied_changes_must_be_accepted(kind: DeploymentKind) {
    let source = start_source(kind);
    let tenant = create_acme(&source);
    let (adam, app, sam) = (tenant.create_admin(), tenant.create_app(), tenant.create_person("sam"));
    let memory_id = adam.create_workspace_memory(PLAIN_NOTE);
    let mut target = restore_copy(&source);
    adam.put("/policy", json!({"terms": ["bluebird"]})).expect_status(200);
    app.put("/channels/eng", json!({"members": ["adam"]})).expect_status(200);
    app.put("/channels/partners", json!({"members": ["adam"], "external": true})).expect_status(200);
    app.put("/channels/visitors", json!({"members": ["vera"], "guests": ["vera"]})).expect_status(200);
    tenant.create_guest("sam");
    let export = export_audit(&adam);

    let message = expect_failure(build_reapply_command(&target, &[&export]));
    let expected_texts =
        ["policy.change", "channel.change (partners)", "channel.change (visitors)", "--accept-unapplied"];
    assert!(expected_texts.iter().all(|text| message.contains(text)) && !message.contains("(eng)"), "{message}");
    assert_start_is_refused(&target, &["acme"]);
    let mut accept_command = build_reapply_command(&target, &[&export]);
    accept_command.arg("--accept-unapplied");
    expect_success(accept_command);
    start_single_server(&mut target, &[]);
    create_caller_on(&target, &adam).get_memory(memory_id).expect_status(200);
    create_caller_on(&target, &sam).get_memory(memory_id).expect_error(404, "not_found");
}

fn a_restore_ends_grants_whatever_the_clock(kind: DeploymentKind) {
    let source = start_source(kind);
    let tenant = create_acme(&source);
    let (alice, bob) = (tenant.create_person("alice"), tenant.create_person("bob"));
    let memory_id = alice.create_workspace_memory(CONTACT_NOTE);
    let (granted, pending_request) = (bob.request_access(memory_id), bob.request_access(memory_id));
    alice.approve_request(&granted).expect_status(200);
    // As if the restoring machine's clock were one day behind.
    let shift_times = "UPDATE requests SET created_at = created_at + 86400000, expires_at = expires_at + 86400000";
    assert_eq!(source.connect_database().execute(shift_times), 2);

    let mut target = restore_copy(&source);
    assert_eq!(target.connect_database().count_rows("requests WHERE status = 'expired'"), 2);
    skip_replay(&target);
    start_single_server(&mut target, &[]);
    let [alice, bob] = [alice, bob].map(|caller| create_caller_on(&target, &caller));
    bob.read_protected(&granted).expect_error(410, "expired");
    alice.approve_request(&pending_request).expect_error(410, "expired");
    assert_eq!(alice.get_audit_events("action=access.expire").len(), 2);
}

fn a_running_server_stops_when_its_database_is_restored(kind: DeploymentKind) {
    let mut deployment = start_source(kind);
    deployment.connect_database().execute("INSERT INTO pending_replays VALUES ('acme', 0, 0, 0)");
    deployment.nodes[0].wait_for_exit();
    assert!(deployment.nodes[0].read_log().contains("cordon operator reapply FILE"));
}

fn an_export_matches_a_backup_whose_records_are_all_unchained(kind: DeploymentKind) {
    let (mut source, foreign_source) = (Deployment::new(kind), start_source(DeploymentKind::Embedded));
    let adam = create_acme(&source).create_admin();
    let target = restore_copy(&source);
    let foreign_export = export_audit(&create_acme(&foreign_source).create_admin());
    assert!(expect_failure(build_reapply_command(&target, &[&foreign_export])).contains("may be of another"));
    start_single_server(&mut source, &[]);
    expect_success(build_reapply_command(&target, &[&export_audit(&adam)]));
    assert_eq!(target.connect_database().count_rows("pending_replays"), 0);
}
