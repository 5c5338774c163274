//! Verification of the tables that the audit's filters and statistics read.

use cordon_tests::*;

deployment_tests!(verification_detects_an_edit_of_what_filters_read, verification_covers_every_batch);

/// Each statement, and the `broken_part` that it must cause. `{own}` selects the tenant's rows, `{read}` is the
/// sequence number of a read of the memory `{memory}`, and `{other}` is an unused id.
const TAMPERING: &[(&str, &str)] = &[
    ("DELETE FROM audit_memories WHERE {own} AND sequence = {read}", "memory_index"),
    ("UPDATE audit_memories SET memory_id = {other} WHERE {own} AND sequence = {read}", "memory_index"),
    ("UPDATE audit_memories SET sequence = 1 WHERE {own} AND sequence = {read}", "memory_index"),
    ("UPDATE audit_memories SET tenant = 'nobody' WHERE {own} AND sequence = {read}", "memory_index"),
    ("INSERT INTO audit_memories VALUES ({other}, {tenant}, {read})", "memory_index"),
    ("INSERT INTO audit_memories VALUES ({memory}, {tenant}, 0)", "memory_index"),
    ("INSERT INTO audit_memories VALUES ({memory}, {tenant}, 9000)", "memory_index"),
    ("DELETE FROM audit_days WHERE {own}", "daily_totals"),
    ("UPDATE audit_days SET day = day - 7 WHERE {own}", "daily_totals"),
    ("UPDATE audit_days SET first_sequence = {read} + 1 WHERE {own}", "daily_totals"),
    ("UPDATE audit_days SET writes = 0 WHERE {own}", "daily_totals"),
    ("UPDATE audit_days SET refusals = -1 WHERE {own}", "daily_totals"),
    ("UPDATE audit_days SET decided_later = 1 WHERE {own}", "daily_totals"),
    ("INSERT INTO audit_days VALUES ({tenant}, 1, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0)", "daily_totals"),
    ("INSERT INTO audit_days VALUES ({tenant}, 900000, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0)", "daily_totals"),
    ("INSERT INTO audit (tenant, sequence, {columns}) SELECT tenant, 0, {columns} {read_row}", "events"),
    ("INSERT INTO audit (tenant, sequence, {columns}) SELECT tenant, 9000, {columns} {read_row}", "events"),
    // This row also makes chaining fail.
    ("INSERT INTO audit (tenant, sequence, {columns}) SELECT tenant, {next}, {columns} {read_row}", "events"),
];

/// SQLite stores a value of any type in any column, and an id stored as text matches no filter.
const SQLITE_TAMPERING: &[(&str, &str)] = &[
    ("UPDATE audit_memories SET memory_id = CAST(memory_id AS TEXT) WHERE {own} AND sequence = {read}", "memory_index"),
    ("UPDATE audit_memories SET sequence = sequence + 0.5 WHERE {own} AND sequence = {read}", "memory_index"),
    ("UPDATE audit SET request_id = CAST(request_id AS TEXT) WHERE {own} AND request_id IS NOT NULL", "events"),
];

fn verification_detects_an_edit_of_what_filters_read(kind: DeploymentKind) {
    let deployment = Deployment::start(kind);
    let mut database = deployment.connect_database();
    let other_tenant_admin = deployment.create_tenant().create_admin();
    let sqlite_tampering = if kind == DeploymentKind::Embedded { SQLITE_TAMPERING } else { &[] };
    for (template, expected_part) in sqlite_tampering.iter().chain(TAMPERING) {
        let tenant = deployment.create_tenant();
        let adam = tenant.create_admin();
        let memory_id = adam.create_memory(CONTACT_NOTE);
        adam.request_access(memory_id);
        adam.get_memory(memory_id).expect_status(200);
        assert_eq!(adam.get("/audit/verification").expect_status(200)["intact"], true);
        let read_events = adam.get_audit_events(&format!("memory_id={memory_id}&action=memory.read"));
        let substitutions = [
            ("{read_row}", "FROM audit WHERE {own} AND sequence = {read}".to_owned()),
            ("{next}", "(SELECT sequence + 1 FROM audit_heads WHERE {own})".to_owned()),
            ("{columns}", "id, event, link, at, action, refused".to_owned()),
            ("{own}", "tenant = {tenant}".to_owned()),
            ("{tenant}", format!("'{}'", tenant.name)),
            ("{read}", read_events[0]["sequence"].to_string()),
            ("{memory}", database.format_id_literal(memory_id)),
            ("{other}", database.format_id_literal(Uuid::new_v4())),
        ];
        let sql = substitutions.iter().fold((*template).to_owned(), |sql, (name, value)| sql.replace(name, value));
        assert!(database.execute(&sql) > 0, "{template}");
        for _ in 0..2 {
            let verification = adam.get("/audit/verification").expect_status(200);
            assert_eq!(
                [&verification["intact"], &verification["broken_part"]],
                [&json!(false), &json!(expected_part)],
                "{template}"
            );
        }
    }
    assert_eq!(other_tenant_admin.get("/audit/verification").expect_status(200)["intact"], true);
}

fn verification_covers_every_batch(kind: DeploymentKind) {
    let deployment = Deployment::start(kind);
    let adam = deployment.create_tenant().create_admin();
    let memory_id = adam.create_memory(PLAIN_NOTE);
    // Verification runs while other threads extend the chain and today's totals.
    run_concurrently(9, |thread_index| {
        for _ in 0..if thread_index == 0 { 10 } else { 65 } {
            match thread_index {
                0 => assert_eq!(adam.get("/audit/verification").expect_status(200)["intact"], true),
                _ => drop(adam.get_memory(memory_id).expect_status(200)),
            }
        }
    });
    let last_read = adam.get_audit_events("action=memory.read").pop().unwrap()["sequence"].as_u64().unwrap();
    assert!(last_read > 500);
    assert_eq!(
        deployment.connect_database().execute(&format!("DELETE FROM audit_memories WHERE sequence = {last_read}")),
        1
    );
    assert_eq!(
        adam.get("/audit/verification").expect_status(200),
        json!({"intact": false, "lines": last_read - 1, "broken_at": last_read, "broken_part": "memory_index"})
    );
    let output = adam.build_command(&["audit", "verify"]).output().unwrap();
    assert!(!output.status.success() && String::from_utf8(output.stderr).unwrap().contains("memory filter"));
}
