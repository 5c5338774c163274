//! One running process of the binary.

use std::fs::{self, File};
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use crate::caller::HTTP;
use crate::wait_until;

/// Allows for the model download at the first start on a machine.
const STARTUP_TIMEOUT: Duration = Duration::from_mins(3);

/// Returns `CORDON_TEST_BINARY` if it is set, or else the binary that cargo built for these tests.
pub fn get_binary_path() -> PathBuf {
    let path = std::env::var_os("CORDON_TEST_BINARY").or_else(|| std::env::var_os("CARGO_BIN_EXE_cordon"));
    path.expect("run the tests with cargo, or set CORDON_TEST_BINARY").into()
}

/// Killed on drop.
pub struct Node {
    process: Child,
    /// Such as `http://127.0.0.1:40123`.
    pub url: String,
    log_path: PathBuf,
}

impl Node {
    /// Starts the command with a free loopback port in `CORDON_LISTEN`, without waiting for it.
    pub fn spawn(mut command: Command, log_path: PathBuf) -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let output = File::options().create(true).append(true).open(&log_path).unwrap();
        command.env("CORDON_LISTEN", address.to_string());
        command.stdin(Stdio::null()).stdout(output.try_clone().unwrap()).stderr(output);
        Self { process: command.spawn().unwrap(), url: format!("http://{address}"), log_path }
    }

    pub fn wait_until_ready(&mut self) {
        let deadline = Instant::now() + STARTUP_TIMEOUT;
        while !HTTP.get(format!("{}/readyz", self.url)).send().is_ok_and(|response| response.status() == 200) {
            assert!(self.is_running(), "the server exited during startup:\n{}", self.read_log());
            assert!(
                Instant::now() < deadline,
                "the server was not ready after {STARTUP_TIMEOUT:?}:\n{}",
                self.read_log()
            );
            std::thread::sleep(Duration::from_millis(25));
        }
    }

    pub fn is_running(&mut self) -> bool {
        self.process.try_wait().unwrap().is_none()
    }

    /// Waits for the process to exit, without signalling it.
    #[track_caller]
    pub fn wait_for_exit(&mut self) -> ExitStatus {
        wait_until("the process exits", || !self.is_running());
        self.process.wait().unwrap()
    }

    /// Sends a signal by name, such as `TERM`.
    pub fn send_signal(&self, signal: &str) {
        let script = format!("kill -{signal} {}", self.process_id());
        assert!(Command::new("sh").args(["-c", &script]).status().unwrap().success());
    }

    pub fn process_id(&self) -> u32 {
        self.process.id()
    }

    /// Returns the combined stdout and stderr.
    pub fn read_log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log_path).unwrap_or_default()).into_owned()
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}
