//! The basic commands, the saved profile, and confirmation prompts for person-only commands.

use std::{os::unix::fs::PermissionsExt, process::Stdio, thread};

use cordon_tests::*;

use super::{CliFixture, client::start_scripted_server};

tenant_tests!(
    a_memory_is_written_found_corrected_and_deleted,
    the_profile_acts_as_an_agent_unless_a_person_confirms,
    profile_tokens_are_sent_only_to_the_profiles_server,
    protected_access_is_requested_approved_and_read,
    stored_text_cannot_inject_terminal_escapes,
    admin_commands_manage_the_tenant,
    deleting_a_user_or_a_channel_counts_and_asks_first,
    a_publication_is_approved_and_withdrawn,
);
deployment_tests!(verify_fails_on_a_broken_chain);

fn as_string(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn a_memory_is_written_found_corrected_and_deleted(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    let cli = CliFixture::with_token(&alice);
    let first = cli
        .run_with_stdin(&["remember", "--json", "-t", "home", "--ttl", "30d"], format!("\u{feff}{PLAIN_NOTE}"))
        .parse_json();
    assert_eq!(alice.wait_until_classified(parse_id(&first))["content"], PLAIN_NOTE);
    assert!(first["expires_at"].is_string());
    assert!(cli.run(&["search", "walnut", "shelf"]).expect_success().contains(PLAIN_NOTE));
    assert!(cli.run(&["recall", "walnut"]).expect_success().contains(PLAIN_NOTE));
    assert!(cli.run(&["search", "walnut", "-t", "work"]).expect_success().contains("Nothing found"));

    let second =
        cli.run(&["remember", "--json", "--replaces", as_string(&first["id"]), "It comes on Friday."]).parse_json();
    alice.wait_until_classified(parse_id(&second));
    let id = as_string(&second["id"]);
    assert_eq!(cli.run(&["history", id, "--json"]).parse_json_lines().len(), 2);
    assert_eq!(
        cli.run(&["list", "--json"]).parse_json_lines().iter().map(parse_id).collect::<Vec<_>>(),
        [parse_id(&second)]
    );
    assert_eq!(cli.run(&["file", id, "--audience", "workspace", "--json"]).parse_json()["audience"], "workspace");
    assert!(cli.run(&["forget", id, "--dry-run"]).expect_success().contains("Nothing was erased"));
    assert_eq!(cli.run(&["forget", id]).expect_success(), "Erased 3 memories.\n");
    cli.run(&["get", id, "--json"]).expect_failure(r#""code":"not_found""#);

    cli.run(&["check-reply", "Thursday it is."]).expect_success();
    cli.run(&["check-reply", CONTACT_NOTE]).expect_failure("protected_text");
    let conversation_cli = CliFixture::with_token(&alice.create_agent_with(json!({"conversation": "c1"})));
    conversation_cli.run(&["remember", "--audience", "conversation", PLAIN_NOTE]).expect_success();
    assert_eq!(conversation_cli.run(&["end-conversation"]).expect_success(), "Erased 1 memory.\n");
}

fn the_profile_acts_as_an_agent_unless_a_person_confirms(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    let cli = CliFixture::with_profile(&alice);
    assert_eq!(cli.resolve_path(".config/cordon/profile.json").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(cli.run(&["whoami", "--json"]).parse_json()["kind"], "agent");
    let (memory, id) = (alice.create_memory(CONTACT_NOTE), alice.list_memory_ids()[0].to_string());
    let request = alice.create_agent().request_access(memory).id.to_string();

    let person_only_commands: [&[&str]; 7] = [
        &["original", &id],
        &["approve", &request],
        &["dismiss", &id, "1"],
        &["export", "--originals"],
        &["tokens", "issue", "helper"],
        &["remember", "--audience", "workspace", "Hello."],
        &["connect", "codex"],
    ];
    for arguments in person_only_commands {
        cli.run_with_stdin(arguments, "y\n").expect_failure("person_required");
        let declined = cli.run_in_terminal(arguments, "n");
        declined.expect_failure("not confirmed");
        assert!(!declined.stdout.contains(EMAIL));
    }
    assert_eq!(alice.list_memory_ids(), [memory]);
    assert!(cli.run_in_terminal(&["original", &id], "y").expect_success().contains(EMAIL));
    assert!(cli.run_in_terminal(&["approve", &request], "y").expect_success().contains("booking the courier"));

    let own_token_id = as_string(&cli.run(&["whoami", "--json"]).parse_json()["token_id"]).to_owned();
    cli.run_in_terminal(&["tokens", "rotate", &own_token_id], "y").expect_success();
    cli.run(&["get", &id]).expect_success();
    cli.run_with_stdin(&["login"], tenant.create_person("bob").token).expect_failure("--force");
    cli.run_with_stdin(&["login", "--force"], alice.create_agent().token).expect_failure("person token");
}

fn profile_tokens_are_sent_only_to_the_profiles_server(tenant: &Tenant) {
    let mut cli = CliFixture::with_profile(&tenant.create_person("alice"));
    let (other_url, request_lines) = start_scripted_server(vec![(404, "not_found")]);
    cli.environment.push(("CORDON_URL", other_url));
    cli.run(&["search", "walnut"]).expect_failure("not the profile's server");
    assert!(request_lines.lock().unwrap().is_empty());
}

fn protected_access_is_requested_approved_and_read(tenant: &Tenant) {
    let memory = tenant.create_person("alice").create_workspace_memory(CONTACT_NOTE).to_string();
    let (agent, reviewer) = (
        CliFixture::with_token(&tenant.create_person("bob").create_agent()),
        CliFixture::with_token(&tenant.create_reviewer()),
    );
    let wait_for_pending_request = || loop {
        if let Some(request_json) =
            reviewer.run(&["requests", "--status", "pending", "--wait", "30", "--json"]).parse_json_lines().pop()
        {
            return as_string(&request_json["id"]).to_owned();
        }
    };
    let request_arguments = ["request", &memory, "--reason", "booking the courier", "--wait"];

    let handle = agent.run(&request_arguments[..4]).expect_success().to_owned();
    agent.run_with_stdin(&["read"], &handle).expect_failure("pending");
    let handle_as_argument = agent.run(&["read", handle.trim()]);
    handle_as_argument.expect_failure("standard input");
    assert!(!handle_as_argument.stderr.contains(handle.trim()));
    let request = wait_for_pending_request();
    reviewer.run(&["approve", &request, "--reads", "2", "--ttl", "5m"]).expect_success();
    assert!(agent.run_with_stdin(&["read"], &handle).expect_success().contains(EMAIL));
    reviewer.run(&["revoke", &request]).expect_success();
    agent.run_with_stdin(&["read"], &handle).expect_failure("revoked");

    let run_with_decision = |verdict| {
        thread::scope(|scope| {
            let request_thread = scope.spawn(|| agent.run(&request_arguments));
            reviewer.run(&[verdict, &wait_for_pending_request()]).expect_success();
            request_thread.join().unwrap()
        })
    };
    assert!(run_with_decision("approve").expect_success().contains(EMAIL));
    run_with_decision("deny").expect_failure("denied");
}

fn stored_text_cannot_inject_terminal_escapes(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    let control_text = "walnut \u{1b}]0;owned\u{7} \u{9b}2J \r \u{202e}shelf";
    let id = alice.create_memory_with(control_text, json!({"title": control_text, "tags": [control_text]})).to_string();
    let cli = CliFixture::with_token(&alice);
    let commands: [&[&str]; 6] = [
        &["search", "walnut"],
        &["recall", "walnut"],
        &["list"],
        &["original", &id],
        &["export"],
        &["get", &id, "--json"],
    ];
    for arguments in commands {
        let output = cli.run(arguments);
        assert!(
            output.expect_success().contains("walnut")
                && !output.stdout.contains(['\u{1b}', '\u{7}', '\u{9b}', '\r', '\u{202e}']),
            "{output:?}"
        );
    }
    assert_eq!(cli.run(&["original", &id, "--json"]).parse_json()["content"], control_text);

    for arguments in [&["list"][..], &["export"], &["audit", "--format", "csv"], &["completions", "bash"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let closed_pipe_output = cli
            .build_isolated_command(get_binary_path())
            .args(arguments)
            .stdout(writer)
            .stderr(Stdio::piped())
            .output()
            .unwrap();
        assert_eq!(
            (closed_pipe_output.status.code(), closed_pipe_output.stderr.as_slice()),
            (Some(141), &b""[..]),
            "{arguments:?}"
        );
    }
}

fn admin_commands_manage_the_tenant(tenant: &Tenant) {
    let cli = CliFixture::with_token(&tenant.create_admin());
    let formula_named_user = tenant.create_person_with_roles("+1", &["reviewer"]);
    let memory_id = formula_named_user.create_workspace_memory("Project Heron starts in May.");

    cli.run(&["policy", "add", "terms", "Heron", "Stork"]).expect_success();
    cli.run(&["policy", "remove", "terms", "Stork"]).expect_success();
    let policy =
        cli.run(&["policy", "set", "--approvals", "health=2", "--retention", "channel=1d", "--json"]).parse_json();
    assert_eq!((&policy["terms"], &policy["retention_seconds"]), (&json!(["Heron"]), &json!({"channel": 86_400})));
    assert_eq!(cli.run(&["policy", "progress", "--wait", "--json"]).parse_json()["reprojecting"], 0);
    assert!(!formula_named_user.get_content(memory_id).contains("Heron"));
    assert!(cli.run(&["policy", "mine", "--show-in-private", "health"]).expect_success().contains("health"));
    assert_eq!(cli.run(&["policy", "mine", "--json", "--show-in-private"]).parse_json()["show_in_private"], json!([]));

    cli.run(&["channels", "set", "ops/eu", "--members", "adam"]).expect_success();
    cli.run(&["channels", "add", "ops/eu", "+1"]).expect_success();
    assert_eq!(cli.run(&["channels", "--json"]).parse_json_lines()[0]["member_count"], 2);
    cli.run(&["channels", "remove", "ops/eu", "+1"]).expect_success();
    assert_eq!(cli.run(&["channels", "show", "ops/eu", "--json"]).parse_json()["members"], json!(["adam"]));
    cli.run(&["channels", "delete", "ops/eu", "--yes"]).expect_success();

    let agent =
        tenant.create_caller(cli.run(&["tokens", "issue", "helper", "--project", "atlas"]).expect_success().trim());
    assert!(cli.run(&["tokens"]).expect_success().contains("project atlas"));
    cli.run(&["tokens", "revoke", &agent.get_token_id().to_string()]).expect_success();
    agent.get("/me").expect_error(401, "unauthenticated");

    let app = tenant.create_app();
    assert!(cli.run(&["apps"]).expect_success().contains("bot"));
    cli.run(&["apps", "remove", "bot"]).expect_success();
    app.get("/me").expect_error(401, "unauthenticated");
    assert!(cli.run(&["entries", "--owner", "+1"]).expect_success().contains(&memory_id.to_string()));
    cli.run(&["users", "remove-role", "+1", "reviewer"]).expect_success();
    assert!(!cli.run(&["users"]).expect_success().contains("reviewer"));
    cli.run(&["users", "deactivate", "+1", "--yes"]).expect_success();
    formula_named_user.get("/me").expect_error(401, "unauthenticated");

    let csv_export = cli.run(&["audit", "--format", "csv", "--user", "+1", "--action", "memory.write"]);
    assert!(
        csv_export.expect_success().starts_with("sequence,at,")
            && csv_export.stdout.contains(",'+1,")
            && csv_export.stdout.lines().count() == 2
    );
    assert_eq!(cli.run(&["audit", "--format", "jsonl", "-n", "3"]).parse_json_lines().len(), 3);
}

fn deleting_a_user_or_a_channel_counts_and_asks_first(tenant: &Tenant) {
    let (adam, alice) = (tenant.create_admin(), tenant.create_person("alice"));
    alice.put("/channels/eng", json!({})).expect_status(200);
    alice.create_memory_with(PLAIN_NOTE, json!({"audience": "channel", "channel": "eng"}));
    alice.create_memory(PLAIN_NOTE);
    let (cli, profile_cli) = (CliFixture::with_token(&adam), CliFixture::with_profile(&adam));
    let count_entries = || adam.get_all_pages("/entries", "entries").len();
    for command in [["channels", "delete", "eng"], ["users", "deactivate", "alice"]] {
        let (entry_count, append_flag) = (count_entries(), |flag| [&command[..], &[flag]].concat());
        assert_eq!(cli.run(&append_flag("--dry-run")).expect_success(), "This would erase 1 memory.\n");
        let unconfirmed = cli.run(&command);
        assert_eq!(unconfirmed.exit_code, Some(1));
        assert!(unconfirmed.stderr.contains("would erase 1 memory") && unconfirmed.stderr.contains("--yes"));
        assert_eq!(profile_cli.run(&append_flag("--yes")).exit_code, Some(1));
        for declined in [cli.run_in_terminal(&command, "n"), profile_cli.run_in_terminal(&command, "n")] {
            assert!(declined.exit_code == Some(1) && declined.stdout.contains("would erase 1 memory"), "{declined:?}");
        }
        assert_eq!(count_entries(), entry_count);
        assert!(cli.run_in_terminal(&command, "y").expect_success().contains("Erased 1 memory."));
        assert_eq!(count_entries(), entry_count - 1);
    }
}

fn a_publication_is_approved_and_withdrawn(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    let (memory, cli) = (alice.create_workspace_memory(PLAIN_NOTE).to_string(), CliFixture::with_token(&alice));
    let publication = cli.run(&["publications", "request", &memory, "--reason", "for the site", "--json"]).parse_json();
    let reviewer = CliFixture::with_token(&tenant.create_reviewer());
    assert!(reviewer.run(&["publications"]).expect_success().contains(PLAIN_NOTE));
    reviewer.run(&["publications", "approve", as_string(&publication["id"])]).expect_success();
    let feed = cli.run(&["feed"]);
    assert!(feed.expect_success().contains(PLAIN_NOTE));
    cli.run(&["publications", "withdraw", as_string(&publication["id"])]).expect_success();
    let cursor = feed.stderr.split_whitespace().last().unwrap();
    assert_eq!(
        cli.run(&["feed", "--since", cursor, "--json"]).parse_json_lines(),
        [json!({"memory_id": memory, "withdrawn": true})]
    );
}

fn verify_fails_on_a_broken_chain(kind: DeploymentKind) {
    let deployment = Deployment::start(kind);
    let admin = deployment.create_tenant().create_admin();
    admin.create_memory(PLAIN_NOTE);
    let cli = CliFixture::with_token(&admin);
    assert!(cli.run(&["audit", "verify"]).expect_success().contains("intact"));
    deployment.connect_database().execute("DELETE FROM audit WHERE sequence = 2");
    cli.run(&["audit", "verify"]).expect_failure("line 2");
}
