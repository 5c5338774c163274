//! `cordon policy set --retention`, and the units of spans.

use cordon_tests::*;

use super::CliFixture;

tenant_tests!(a_span_needs_a_unit, a_retention_that_erases_needs_confirmation);

fn a_span_needs_a_unit(tenant: &Tenant) {
    let adam = tenant.create_admin();
    let cli = CliFixture::with_token(&adam);
    for arguments in [
        &["policy", "set", "--yes", "--retention", "private=30"][..],
        &["policy", "set", "--max-grant", "30"],
        &["remember", "--ttl", "30", PLAIN_NOTE],
        &["tokens", "issue", "helper", "--ttl", "30"],
    ] {
        let output = cli.run(arguments);
        assert!(output.exit_code == Some(2) && output.stderr.contains("write 30d"), "{output:?}");
    }
    assert_eq!(adam.get("/policy").expect_status(200)["retention_seconds"], json!({}));
}

fn a_retention_that_erases_needs_confirmation(tenant: &Tenant) {
    let adam = tenant.create_admin();
    let (memory_id, cli) = (adam.create_memory(PLAIN_NOTE), CliFixture::with_token(&adam));
    let draft = json!({"policy": {"retention_seconds": {"private": 1}}});
    wait_until("the memory is 1 s old", || {
        adam.post("/policy/preview", draft.clone()).expect_status(200)["erased"] == 1
    });
    let command = ["policy", "set", "--retention", "private=1s"];
    let confirmed_command = [&command[..], &["--yes"]].concat();

    cli.run(&command).expect_failure("erases 1 memory");
    let profile_cli = CliFixture::with_profile(&adam);
    for cli in [&cli, &profile_cli] {
        assert!(cli.run_in_terminal(&command, "n\n").stdout.contains("erases 1 memory"));
    }
    profile_cli.run(&confirmed_command).expect_failure("person_required");
    adam.get_memory(memory_id).expect_status(200);

    cli.run(&confirmed_command).expect_success();
    adam.get_memory(memory_id).expect_error(404, "not_found");
}
