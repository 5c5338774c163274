//! Runs this binary as a temporary server, with its own directory, master key and port.

use std::{
    env,
    fs::{self, File},
    net::TcpListener,
    path::Path,
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Result, bail, ensure};
use cordon_client::{Client, Role};
use tempfile::TempDir;

use crate::output::print_stderr;

const TENANT: &str = "demo";
const SLOW_START_THRESHOLD: Duration = Duration::from_secs(5);

/// Dropping a `Sandbox` stops the server and deletes its data.
pub struct Sandbox {
    pub url: String,
    server: Child,
    directory: TempDir,
}

impl Sandbox {
    pub async fn start() -> Result<Self> {
        let directory = TempDir::with_prefix("cordon-demo-")?;
        let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?.to_string();
        let log_path = directory.path().join("server.log");
        let log = File::create(&log_path)?;
        let mut command = build_isolated_command(directory.path())?;
        let server = command.args(["serve", "--listen", &address]).stdout(log.try_clone()?).stderr(log).spawn()?;
        let mut sandbox = Self { url: format!("http://{address}"), server, directory };

        let probe = Client::new(&sandbox.url, "")?;
        let mut notice_timer = Some(Instant::now());
        while probe.check_readiness().await.is_err() {
            if sandbox.server.try_wait()?.is_some() {
                let log = fs::read_to_string(&log_path)?;
                bail!("the demo's server did not start:\n{}", log.trim_end());
            }
            if notice_timer.take_if(|start| start.elapsed() > SLOW_START_THRESHOLD).is_some() {
                print_stderr("Starting a server. The first start on a machine fetches the model.");
            }
            tokio::time::sleep(Duration::from_millis(25)).await;
        }
        Ok(sandbox)
    }

    /// Runs `cordon operator add-user`, and returns the new person token.
    pub fn add_user(&self, name: &str, roles: &[Role]) -> Result<String> {
        let mut command = build_isolated_command(self.directory.path())?;
        command.args(["operator", "add-user", TENANT, name]).args(roles.iter().map(|role| format!("--role={role}")));
        let output = command.output()?;
        ensure!(output.status.success(), "cannot add a user: {}", String::from_utf8_lossy(&output.stderr));
        Ok(String::from_utf8(output.stdout)?.trim().to_owned())
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

/// Builds a `cordon` command that cannot reach the user's store, broker or profile. Only the model is shared.
fn build_isolated_command(directory: &Path) -> Result<Command> {
    let mut command = Command::new(env::current_exe()?);
    for (name, _) in env::vars_os() {
        if name.as_encoded_bytes().starts_with(b"CORDON_") && name != "CORDON_MODEL_DIR" {
            command.env_remove(name);
        }
    }
    command.env("CORDON_DATA", directory.join("data")).env("CORDON_KEY_FILE", directory.join("master.key"));
    command.env("XDG_CONFIG_HOME", directory.join("config")).stdin(Stdio::null());
    Ok(command)
}
