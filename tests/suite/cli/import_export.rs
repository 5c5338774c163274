//! Import (contents, audience and deduplication) and export.

use std::os::unix::fs::PermissionsExt;

use cordon_tests::*;

use super::{CliFixture, list_contents, list_originals};

tenant_tests!(
    a_large_import_is_searchable_ordered_and_idempotent,
    duplicate_rows_are_kept_and_a_longer_file_adds_only_its_new_rows,
    originals_round_trip_through_export_and_import,
    an_import_widens_the_audience_only_on_request,
    an_invalid_row_is_named_and_aborts_the_import_unless_skipped,
    a_dry_run_shows_the_masks_and_stores_nothing,
    an_erased_row_is_skipped_unless_restored_and_is_restored_once,
    a_corrected_row_is_not_imported_again,
);

fn to_json_lines(bodies: impl IntoIterator<Item = Value>) -> String {
    bodies.into_iter().map(|body| format!("{body}\n")).collect()
}

fn a_large_import_is_searchable_ordered_and_idempotent(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    let cli = CliFixture::with_token(&alice);
    let turns: Vec<_> = (0..1100).map(|index| format!("Turn n{index}.")).collect();
    let file = to_json_lines(turns.iter().map(|turn| json!({"content": turn, "thread": "t1"})));
    assert_eq!(cli.run_with_stdin(&["import", "-", "--json"], &file).parse_json()["imported"], 1100);
    assert!(!alice.search_keyword_ids("n1099").is_empty());
    assert_eq!(list_contents(&alice), turns);

    let second_import = cli.run_with_stdin(&["import", "-", "--json"], &file).parse_json();
    assert_eq!((&second_import["imported"], &second_import["already_there"]), (&json!(0), &json!(1100)));
    let exported = cli.run(&["export"]).parse_json_lines();
    assert!(exported.len() == 1100 && exported.iter().all(|memory| memory["status"] == "ready"));
}

fn duplicate_rows_are_kept_and_a_longer_file_adds_only_its_new_rows(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    let cli = CliFixture::with_profile(&alice);
    cli.write_file("a.csv", "content\nYes.\nYes.\n");
    cli.run(&["import", "a.csv"]).expect_success();
    cli.write_file("b.csv", "content\nNo.\nYes.\nYes.\nYes.\n");
    cli.run(&["import", "b.csv"]).expect_success();
    assert_eq!(list_contents(&alice), ["Yes.", "Yes.", "No.", "Yes."]);
    assert_eq!(
        CliFixture::with_token(&alice)
            .run(&["import", cli.resolve_path("b.csv").to_str().unwrap(), "--json"])
            .parse_json()["imported"],
        0
    );
}

fn originals_round_trip_through_export_and_import(tenant: &Tenant) {
    let (alice, other_tenant_user) =
        (tenant.create_person("alice"), tenant.create_sibling_tenant().create_person("alice"));
    let fields = json!({
        "title": " Café ", "summary": "a\r\nb\0", "tags": ["x, y", " z"], "project": "atlas", "thread": "t1",
        "occurred_at": "2024-02-29T10:00:00.123Z",
    });
    alice.create_memory_with(CONTACT_NOTE, fields);
    alice.create_memory_with(PLAIN_NOTE, json!({"protect": true, "occurred_at": "2025-01-01"}));
    let cli = CliFixture::with_token(&alice);
    cli.run(&["export", "--originals", "mine.jsonl"]).expect_success();
    assert_eq!(cli.resolve_path("mine.jsonl").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    cli.run(&["export", "mine.jsonl"]).expect_failure("--force");
    assert!(!cli.run(&["export"]).expect_success().contains(EMAIL));

    let import =
        CliFixture::with_token(&other_tenant_user).run_with_stdin(&["import", "-"], cli.read_file("mine.jsonl"));
    assert!(import.expect_success().contains("Imported 2") && import.stderr.is_empty(), "{import:?}");
    assert_eq!(list_originals(&other_tenant_user), list_originals(&alice));
}

fn an_import_widens_the_audience_only_on_request(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    alice.create_workspace_memory(PLAIN_NOTE);
    let export = CliFixture::with_token(&alice).run(&["export", "--originals"]).stdout;
    let build_file = |audience| to_json_lines([json!({"content": PLAIN_NOTE, "audience": audience})]);
    let cases: [(&str, &[&str], &str); 6] = [
        (&export, &[], "private"),
        (&export, &["--keep-audience"], "workspace"),
        (&export, &["--audience", "workspace"], "workspace"),
        (&build_file(None), &[], "private"),
        (&build_file(Some("workspace")), &[], "workspace"),
        (&build_file(Some("workspace")), &["--audience", "private"], "private"),
    ];
    for (index, (file, options, audience)) in cases.into_iter().enumerate() {
        let person = tenant.create_person(&format!("user{index}"));
        CliFixture::with_token(&person).run_with_stdin(&[&["import", "-"], options].concat(), file).expect_success();
        assert_eq!(list_originals(&person)[0]["audience"], audience, "case {index}");
    }
    CliFixture::with_token(&alice)
        .run_with_stdin(&["import", "-", "--audience", "workspace"], build_file(Some("private")))
        .expect_failure("line 1: `audience`");
    CliFixture::with_profile(&alice)
        .run_with_stdin(&["import", "-"], build_file(Some("workspace")))
        .expect_failure("person_required");
    CliFixture::with_token(&alice.create_agent_with(json!({"share": true})))
        .run_with_stdin(&["import", "-"], build_file(None))
        .expect_failure("room_forbids");
}

fn an_invalid_row_is_named_and_aborts_the_import_unless_skipped(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    let cli = CliFixture::with_token(&alice);
    let invalid_row = json!({"content": "Four.", "thread": EMAIL});
    cli.write_file(
        "a.jsonl",
        format!("{{\"content\":\"One.\"}}\n\n{{\"content\": walnut\n{invalid_row}\n{{\"text\":\"Five.\"}}"),
    );
    let failed_import = cli.run(&["import", "a.jsonl"]);
    failed_import.expect_failure("a.jsonl, line 3");
    assert!(!failed_import.stderr.contains("walnut") && alice.list_memory_ids().is_empty());

    let partial_import = cli.run(&["import", "a.jsonl", "--skip-bad", "--json"]);
    assert!(
        partial_import.parse_json()["skipped"] == 2
            && partial_import.stderr.contains("line 3")
            && partial_import.stderr.contains("line 4")
    );
    assert_eq!(list_contents(&alice), ["One.", "Five."]);
}

fn a_dry_run_shows_the_masks_and_stores_nothing(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    let file = to_json_lines([json!({"content": PLAIN_NOTE}), json!({"content": CONTACT_NOTE})]);
    let output = CliFixture::with_token(&alice).run_with_stdin(&["import", "-", "--dry-run"], file);
    assert!(
        output.expect_success().contains("line 2")
            && output.stdout.contains("[contact:1]")
            && !output.stdout.contains(EMAIL),
        "{output:?}"
    );
    assert!(!output.stdout.contains("line 1") && alice.list_memory_ids().is_empty());
}

fn an_erased_row_is_skipped_unless_restored_and_is_restored_once(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    let cli = CliFixture::with_token(&alice);
    let rows =
        [json!({"content": "One."}), json!({"content": "Two."}), json!({"content": "Three.", "idempotency_key": "3"})];
    cli.write_file("a.jsonl", to_json_lines(rows));
    let import_counts = |options: &[&str]| {
        let summary = cli.run(&[&["import", "a.jsonl", "--json"], options].concat()).parse_json();
        ["imported", "already_there", "skipped", "erased"].map(|field| summary[field].as_u64().unwrap())
    };
    assert_eq!(import_counts(&[]), [3, 0, 0, 0]);
    for _round in 0..2 {
        for memory_id in &alice.list_memory_ids()[1..] {
            alice.delete_memory(*memory_id).expect_status(200);
        }
        assert_eq!(import_counts(&[]), [0, 1, 2, 2]);
        let output = cli.run(&["import", "a.jsonl"]);
        assert!(
            output.expect_success().contains("2 skipped as erased") && output.stderr.contains("line 2"),
            "{output:?}"
        );
        assert_eq!(list_contents(&alice), ["One."]);

        assert_eq!(import_counts(&["--restore-erased"]), [2, 1, 0, 0]);
        assert_eq!(import_counts(&["--restore-erased"]), [0, 3, 0, 0]);
        assert_eq!(list_contents(&alice), ["One.", "Two.", "Three."]);
    }
}

fn a_corrected_row_is_not_imported_again(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    let cli = CliFixture::with_token(&alice.create_agent());
    cli.write_file("a.csv", "content\nOne.\n");
    cli.run(&["import", "a.csv"]).expect_success();
    alice.create_memory_with("Two.", json!({"replaces": alice.list_memory_ids()[0]}));
    assert_eq!(cli.run(&["import", "a.csv", "--json"]).parse_json()["already_there"], 1);
    assert_eq!(list_contents(&alice), ["Two."]);
}
