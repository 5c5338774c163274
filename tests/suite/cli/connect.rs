//! `connect`, `disconnect` and `doctor`, on settings files that already contain the user's own entries.

use std::{fs, os::unix::fs::symlink};

use cordon_tests::*;

use super::CliFixture;

tenant_tests!(
    connecting_twice_and_disconnecting_preserves_existing_settings,
    unparsable_or_conflicting_settings_are_not_modified,
    connecting_a_sharing_agent_warns_and_binds_its_token,
);

fn build_existing_settings() -> [(&'static str, [(&'static str, String); 2]); 3] {
    let format_pretty = |value| format!("{value:#}\n");
    let servers =
        format_pretty(json!({"theme": "dark", "mcpServers": {"other": {"command": "x", "env": {"KEY": "theirs"}}}}));
    let hooks =
        format_pretty(json!({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]}, "z": 1}));
    let flat_hooks = format_pretty(json!({"version": 1, "hooks": {"afterAgentResponse": [{"command": "say done"}]}}));
    let toml = "# mine\nmodel = 'x'  # keep\n\n[mcp_servers.other]\ncommand = \"theirs\"\n".to_owned();
    [
        ("claude-code", [(".claude.json", servers.clone()), (".claude/settings.json", hooks.clone())]),
        ("codex", [(".codex/config.toml", toml), (".codex/hooks.json", hooks)]),
        ("cursor", [(".cursor/mcp.json", servers), (".cursor/hooks.json", flat_hooks)]),
    ]
}

fn load_agent_caller(tenant: &Tenant, cli: &CliFixture, agent: &str) -> Caller {
    let saved: Value = serde_json::from_str(&cli.read_file(&format!(".config/cordon/agents/{agent}.json"))).unwrap();
    tenant.create_caller(saved["token"].as_str().unwrap())
}

fn connecting_twice_and_disconnecting_preserves_existing_settings(tenant: &Tenant) {
    let cli = CliFixture::with_token(&tenant.create_person("alice"));
    for (agent, files) in build_existing_settings() {
        files.iter().for_each(|(name, text)| cli.write_file(name, text));
        fs::rename(cli.resolve_path(files[1].0), cli.resolve_path(agent)).unwrap();
        symlink(cli.resolve_path(agent), cli.resolve_path(files[1].0)).unwrap();
        let read_settings_files = || files.each_ref().map(|(name, _)| cli.read_file(name));
        let before = read_settings_files();

        let plan = cli.run(&["connect", agent, "--capture", "--dry-run"]);
        assert!(plan.expect_success().contains("hook capture") && !plan.stdout.contains("theirs"));
        assert_eq!(read_settings_files(), before);

        cli.run(&["connect", agent, "--capture"]).expect_success();
        let (connected, first_caller) = (read_settings_files(), load_agent_caller(tenant, &cli, agent));
        assert!(connected[0].contains("CORDON_AGENT_FILE") && connected[0].contains("theirs"));
        assert!(connected[1].contains("hook recall") && connected[1].contains("say done"));
        assert!(!connected.concat().contains(&first_caller.token) && cli.resolve_path(files[1].0).is_symlink());
        let identity = first_caller.get("/me").expect_status(200);
        assert_eq!(
            (&identity["agent"], &identity["share"], &identity["channel"]),
            (&json!(agent), &json!(false), &Value::Null)
        );

        cli.run(&["connect", agent, "--capture"]).expect_success();
        assert_eq!(read_settings_files(), connected);
        first_caller.get("/me").expect_error(401, "unauthenticated");
        cli.run(&["connect", agent]).expect_success();
        assert!(!read_settings_files()[1].contains("hook capture"));
        cli.run(&["doctor"]).expect_success();

        let last_caller = load_agent_caller(tenant, &cli, agent);
        cli.run(&["disconnect", agent]).expect_success();
        assert_eq!(read_settings_files(), before);
        last_caller.get("/me").expect_error(401, "unauthenticated");
        cli.run(&["disconnect", agent]).expect_success();
    }
}

fn unparsable_or_conflicting_settings_are_not_modified(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    let cases = [
        ("claude-code", ".claude/settings.json", "{\n\"key\": theirs", "line 2"),
        ("codex", ".codex/config.toml", "a = 1\nkey = theirs", "line 2"),
        ("cursor", ".cursor/mcp.json", r#"{"mcpServers": {"cordon": {"url": "theirs"}}}"#, "did not write"),
    ];
    for (agent, name, text, expected_error) in cases {
        let cli = CliFixture::with_token(&alice);
        cli.write_file(name, text);
        let output = cli.run(&["connect", agent]);
        output.expect_failure(expected_error);
        assert!(!output.stderr.contains("theirs") && cli.read_file(name) == text);
        assert_eq!(fs::read_dir(cli.home.path()).unwrap().count(), 1);
    }
    assert_eq!(alice.get_all_pages("/tokens", "tokens").len(), 1);
}

fn connecting_a_sharing_agent_warns_and_binds_its_token(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    let mut cli = CliFixture::with_token(&alice);
    let output = cli.run(&["connect", "codex", "--share", "--project", "atlas"]);
    assert!(output.expect_success().contains("Connected") && output.stderr.contains("captured turns included"));

    // `CORDON_AGENT_FILE` takes precedence over the person token in `CORDON_TOKEN`.
    cli.environment
        .push(("CORDON_AGENT_FILE", cli.resolve_path(".config/cordon/agents/codex.json").display().to_string()));
    let identity = cli.run(&["whoami", "--json"]).parse_json();
    assert_eq!((&identity["share"], &identity["project"]), (&json!(true), &json!("atlas")));
    cli.environment.pop();

    alice.delete(&format!("/tokens/{}", identity["token_id"].as_str().unwrap())).expect_status(204);
    cli.run(&["doctor"]).expect_failure("cordon connect codex");
}
