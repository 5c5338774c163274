//! A store and its server processes.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, LazyLock, Mutex};

use tempfile::TempDir;

use crate::database::TempDatabase;
use crate::{Broker, Database, Node, Tenant, get_binary_path};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeploymentKind {
    /// One server, on SQLite and in-process queues.
    Embedded,
    /// Two servers, on PostgreSQL and RabbitMQ. A [`crate::Caller`] uses them round-robin.
    ScaledOut,
}

/// The directory and environment for running the binary on one store, and the current URLs of its servers.
pub(crate) struct DeploymentContext {
    directory: PathBuf,
    environment: Mutex<Vec<(String, String)>>,
    pub urls: Mutex<Vec<String>>,
}

impl DeploymentContext {
    /// Excludes the developer's own `CORDON_*` variables, profile and key. Only `CORDON_MODEL_DIR` is inherited.
    pub fn build_command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(get_binary_path());
        for (name, _) in std::env::vars_os() {
            if name.to_string_lossy().starts_with("CORDON_") && name != "CORDON_MODEL_DIR" {
                command.env_remove(name);
            }
        }
        command.args(arguments).current_dir(&self.directory).stdin(Stdio::null());
        command
            .env("XDG_CONFIG_HOME", self.directory.join("config"))
            .env("XDG_DATA_HOME", self.directory.join("share"));
        command
            .env("CORDON_DATA", self.directory.join("data-0"))
            .env("CORDON_KEY_FILE", self.directory.join("master.key"));
        // A client must never fall back to a server at the default address.
        if let Some(url) = self.urls.lock().unwrap().first() {
            command.env("CORDON_URL", url);
        }
        command.envs(self.environment.lock().unwrap().iter().cloned());
        command
    }
}

/// On drop, kills its servers and deletes its directory, database and queues.
pub struct Deployment {
    pub kind: DeploymentKind,
    pub nodes: Vec<Node>,
    context: Arc<DeploymentContext>,
    postgres: Option<TempDatabase>,
    directory: TempDir,
}

impl Deployment {
    /// Creates an empty store and starts no process.
    pub fn new(kind: DeploymentKind) -> Self {
        let directory = TempDir::with_prefix("cordon-test-").unwrap();
        let context = DeploymentContext {
            directory: directory.path().to_owned(),
            environment: Mutex::default(),
            urls: Mutex::default(),
        };
        let postgres = (kind == DeploymentKind::ScaledOut).then(TempDatabase::create);
        let deployment = Self { kind, nodes: Vec::new(), context: Arc::new(context), postgres, directory };
        if let Some(postgres) = &deployment.postgres {
            deployment.set_env("CORDON_DATABASE_URL", &postgres.url);
            deployment.set_env("CORDON_AMQP_URL", &Broker::get_url());
        }
        deployment
    }

    pub fn start(kind: DeploymentKind) -> Self {
        let mut deployment = Self::new(kind);
        deployment.restart();
        deployment
    }

    /// Returns a deployment that runs until the test process exits. A test may modify only its own tenants in it.
    pub fn get_shared(kind: DeploymentKind) -> &'static Self {
        static EMBEDDED: LazyLock<(Deployment, Child)> =
            LazyLock::new(|| start_with_cleanup_process(DeploymentKind::Embedded));
        static SCALED_OUT: LazyLock<(Deployment, Child)> =
            LazyLock::new(|| start_with_cleanup_process(DeploymentKind::ScaledOut));
        match kind {
            DeploymentKind::Embedded => &EMBEDDED.0,
            DeploymentKind::ScaledOut => &SCALED_OUT.0,
        }
    }

    /// Sets an environment variable for every later process.
    pub fn set_env(&self, name: &str, value: &str) {
        self.context.environment.lock().unwrap().push((name.to_owned(), value.to_owned()));
    }

    /// Builds a command for the binary, with this store's environment and the first server's `CORDON_URL`.
    pub fn build_command(&self, arguments: &[&str]) -> Command {
        self.context.build_command(arguments)
    }

    /// Kills the running servers, then starts the default number for `kind`.
    pub fn restart(&mut self) {
        let server_count = if self.kind == DeploymentKind::Embedded { 1 } else { 2 };
        self.restart_with((0..server_count).map(|_| self.build_command(&["serve"])).collect());
    }

    /// Kills the running servers, then starts `servers` concurrently, each with its own data directory.
    pub fn restart_with(&mut self, servers: Vec<Command>) {
        self.kill();
        for (index, mut command) in servers.into_iter().enumerate() {
            command.env("CORDON_DATA", self.data_directory(index));
            self.nodes.push(self.spawn(command, &format!("server-{index}")));
        }
        self.nodes.iter_mut().for_each(Node::wait_until_ready);
        *self.context.urls.lock().unwrap() = self.nodes.iter().map(|node| node.url.clone()).collect();
    }

    /// Starts a process that receives no caller's requests, such as a worker. It logs to `{name}.log` in the
    /// deployment's directory.
    pub fn spawn(&self, command: Command, name: &str) -> Node {
        Node::spawn(command, self.directory().join(format!("{name}.log")))
    }

    /// Sends SIGKILL to every server.
    pub fn kill(&mut self) {
        self.nodes.clear();
    }

    /// Sends SIGTERM to every server, and asserts that each exits successfully.
    pub fn stop(&mut self) {
        self.nodes.iter().for_each(|node| node.send_signal("TERM"));
        for mut node in self.nodes.drain(..) {
            assert!(node.wait_for_exit().success(), "{}", node.read_log());
        }
    }

    pub fn create_tenant(&self) -> Tenant {
        Tenant::new(self.kind, self.context.clone())
    }

    /// The first server's URL.
    pub fn url(&self) -> &str {
        &self.nodes[0].url
    }

    pub fn directory(&self) -> &Path {
        self.directory.path()
    }

    pub fn data_directory(&self, server_index: usize) -> PathBuf {
        self.directory().join(format!("data-{server_index}"))
    }

    pub fn key_file(&self) -> PathBuf {
        self.directory().join("master.key")
    }

    /// Lists the directory recursively: data, index, configuration and log files.
    pub fn list_files(&self) -> Vec<PathBuf> {
        let (mut files, mut directories) = (Vec::new(), vec![self.directory().to_owned()]);
        while let Some(directory) = directories.pop() {
            for path in fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path()) {
                if path.is_dir() { directories.push(path) } else { files.push(path) }
            }
        }
        files.sort();
        files
    }

    pub fn database_url(&self) -> Option<&str> {
        self.postgres.as_ref().map(|postgres| postgres.url.as_str())
    }

    /// Opens a separate connection to the store's database.
    pub fn connect_database(&self) -> Database {
        match &self.postgres {
            Some(postgres) => Database::connect_postgres(&postgres.url),
            None => Database::connect_sqlite(&self.find_sqlite_file()),
        }
    }

    fn find_sqlite_file(&self) -> PathBuf {
        let entries = fs::read_dir(self.data_directory(0)).expect("the store has not been created yet");
        let is_database =
            |path: &PathBuf| path.extension().is_some_and(|extension| extension == "db" || extension == "sqlite");
        entries.flatten().map(|entry| entry.path()).find(is_database).expect("no SQLite file in the data directory")
    }

    /// Connects to the store's queues.
    pub fn connect_broker(&self) -> Broker {
        Broker::connect(self.connect_database().read_store_id().expect("the store has not been created yet"))
    }

    fn print_logs(&self) {
        for log in self.list_files().iter().filter(|path| path.extension().is_some_and(|extension| extension == "log"))
        {
            let text = fs::read_to_string(log).unwrap_or_default();
            let skipped_line_count = text.lines().count().saturating_sub(25);
            eprintln!(
                "--- {}\n{}",
                log.display(),
                text.lines().skip(skipped_line_count).collect::<Vec<_>>().join("\n")
            );
        }
    }
}

impl Drop for Deployment {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            self.print_logs();
        }
        if let Some(store_uuid) = self.postgres.as_ref().and_then(TempDatabase::read_store_id) {
            Broker::connect(store_uuid).delete_queues();
        }
    }
}

/// A static is never dropped, so a shell waits for this process to exit, then kills the servers and deletes the
/// directory. It also prints the servers' logged errors, which no individual test reports.
fn start_with_cleanup_process(kind: DeploymentKind) -> (Deployment, Child) {
    let deployment = Deployment::start(kind);
    let script = r#"read -r _; kill -KILL "$@"; grep -hE 'ERROR|panicked' "$0"/*.log | tail -n 20 >&2; rm -rf "$0""#;
    let mut cleanup_process = Command::new("sh");
    cleanup_process.args(["-c", script]).arg(deployment.directory()).stdin(Stdio::piped()).stdout(Stdio::null());
    cleanup_process.args(deployment.nodes.iter().map(|node| node.process_id().to_string()));
    (deployment, cleanup_process.spawn().unwrap())
}
