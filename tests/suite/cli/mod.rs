//! The binary as a client: commands, import and export, coding agents, the demo and the example.

mod client;
mod commands;
mod connect;
mod formats;
mod hooks;
mod import_export;
mod policy;

use std::{
    fs,
    io::Write,
    path::PathBuf,
    process::{Command, Stdio},
};

use cordon_tests::{Caller, Tenant, Value, get_binary_path, json};
use tempfile::TempDir;

/// Runs the CLI with a temporary home directory and no controlling terminal.
struct CliFixture {
    home: TempDir,
    environment: Vec<(&'static str, String)>,
}

impl CliFixture {
    fn empty() -> Self {
        Self { home: TempDir::with_prefix("cordon cli-").unwrap(), environment: Vec::new() }
    }

    /// Sets `CORDON_URL` and `CORDON_TOKEN` for `caller`.
    fn with_token(caller: &Caller) -> Self {
        Self {
            environment: vec![("CORDON_URL", caller.pick_server_url()), ("CORDON_TOKEN", caller.token.clone())],
            ..Self::empty()
        }
    }

    /// Saves a profile for `person` by running `cordon login`.
    fn with_profile(person: &Caller) -> Self {
        let cli = Self::empty();
        cli.run_with_stdin(&["login", &person.pick_server_url()], &person.token).expect_success();
        cli
    }

    fn resolve_path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    fn write_file(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.resolve_path(name).parent().unwrap()).unwrap();
        fs::write(self.resolve_path(name), bytes).unwrap();
    }

    fn read_file(&self, name: &str) -> String {
        fs::read_to_string(self.resolve_path(name)).unwrap()
    }

    /// Uses `setsid`, so that `program` cannot open the terminal of the test runner.
    fn build_isolated_command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new("setsid");
        command.arg("--wait").arg(program).current_dir(self.home.path()).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", self.home.path());
        command.envs(self.environment.iter().cloned());
        command
    }

    #[track_caller]
    fn run(&self, arguments: &[&str]) -> CommandOutput {
        self.run_with_stdin(arguments, "")
    }

    #[track_caller]
    fn run_with_stdin(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> CommandOutput {
        CommandOutput::capture(self.build_isolated_command(get_binary_path()).args(arguments), input.as_ref())
    }

    /// Runs the CLI in a pseudo-terminal, and sends it `typed_input` and a newline.
    #[track_caller]
    fn run_in_terminal(&self, arguments: &[&str], typed_input: &str) -> CommandOutput {
        let command_line = format!("'{}' '{}'", get_binary_path().display(), arguments.join("' '"));
        CommandOutput::capture(
            self.build_isolated_command("script").args(["-qec", &command_line, "/dev/null"]),
            format!("{typed_input}\n").as_bytes(),
        )
    }
}

#[derive(Debug)]
struct CommandOutput {
    exit_code: Option<i32>,
    stdout: String,
    stderr: String,
}

impl CommandOutput {
    fn capture(command: &mut Command, input: &[u8]) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        // A command may exit without reading stdin.
        child.stdin.take().unwrap().write_all(input).ok();
        let output = child.wait_with_output().unwrap();
        let decode_utf8 = |bytes| String::from_utf8(bytes).unwrap();
        Self { exit_code: output.status.code(), stdout: decode_utf8(output.stdout), stderr: decode_utf8(output.stderr) }
    }

    #[track_caller]
    fn expect_success(&self) -> &str {
        assert_eq!(self.exit_code, Some(0), "{self:?}");
        &self.stdout
    }

    #[track_caller]
    fn parse_json(&self) -> Value {
        serde_json::from_str(self.expect_success()).unwrap()
    }

    #[track_caller]
    fn parse_json_lines(&self) -> Vec<Value> {
        self.expect_success().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    fn expect_failure(&self, expected_text: &str) {
        assert!(
            self.exit_code == Some(1) && format!("{}{}", self.stdout, self.stderr).contains(expected_text),
            "{expected_text}: {self:?}"
        );
    }
}

/// Returns the originals of `person`, oldest first, with only the fields that an import preserves.
fn list_originals(person: &Caller) -> Vec<Value> {
    let fields = ["title", "summary", "content", "tags", "project", "thread", "occurred_at", "protect", "audience"];
    let select_fields =
        |original: &Value| fields.iter().map(|field| (field.to_string(), original[field].clone())).collect();
    person
        .get_all_pages("/originals", "originals")
        .iter()
        .map(|original| Value::Object(select_fields(original)))
        .collect()
}

fn list_contents(person: &Caller) -> Vec<String> {
    list_originals(person).iter().map(|original| original["content"].as_str().unwrap().to_owned()).collect()
}

cordon_tests::tenant_tests!(the_team_bot_example_matches_its_guide);

fn the_team_bot_example_matches_its_guide(tenant: &Tenant) {
    let app = tenant.create_app();
    let mut chat = Vec::new();
    cordon_tests::block_on(team_bot::run_chat_script(
        cordon_client::Client::new(&app.pick_server_url(), &app.token).unwrap(),
        &mut chat,
    ))
    .unwrap();
    let chat = String::from_utf8(chat).unwrap();
    let responses: Vec<_> = chat.lines().filter_map(|line| line.trim().strip_prefix("bot: ")).collect();
    let expected = [
        "private",
        "lighthouse",
        "found nothing",
        "found nothing",
        "room_forbids",
        "channel",
        "[contact:1]",
        "Ask me there",
        "[contact:1]",
        "found nothing",
        "not_a_member",
    ];
    assert_eq!(responses.len(), expected.len(), "{chat}");
    assert!(responses.iter().zip(expected).all(|(response, expected_text)| response.contains(expected_text)), "{chat}");
}

#[test]
fn the_demo_runs_isolated_from_the_users_settings() {
    let mut cli = CliFixture::empty();
    cli.write_file("tmp/.keep", "");
    let model_directory =
        cordon_embed::resolve_model_directory(std::env::var_os("CORDON_MODEL_DIR").map(PathBuf::from).as_deref())
            .unwrap();
    // The shared server has downloaded the model by the time it is ready.
    cordon_tests::Deployment::get_shared(cordon_tests::DeploymentKind::Embedded);
    cli.environment = vec![
        ("TMPDIR", cli.resolve_path("tmp").display().to_string()),
        ("CORDON_MODEL_DIR", model_directory.display().to_string()),
    ];
    cli.environment.extend(
        ["CORDON_DATABASE_URL", "CORDON_AMQP_URL", "CORDON_TOKEN", "CORDON_URL"].map(|name| (name, "unusable".into())),
    );

    let steps = cli.run(&["demo", "--json"]).parse_json_lines();
    let names: Vec<_> = steps.iter().map(|step| step["step"].as_str().unwrap()).collect();
    assert_eq!(names, ["stored", "masked", "found", "requested", "approved", "read", "refused", "audited"]);
    let (found, read) = (steps[2].to_string(), steps[5].to_string());
    assert!(!found.contains("@example.org") && !found.contains("chemotherapy"), "{found}");
    assert!(read.contains("@example.org") && !read.contains("chemotherapy"), "{read}");
    assert_eq!(steps[6]["answer"]["code"], json!("exhausted"));
    assert_eq!(
        fs::read_dir(cli.resolve_path("tmp")).unwrap().count(),
        1,
        "the demo left its temporary directory behind"
    );
    assert_eq!(fs::read_dir(cli.home.path()).unwrap().count(), 1, "the demo wrote to the home directory");
}
