//! The processes under test. A scaled-out cluster has its own PostgreSQL and RabbitMQ, so faults affect no other test.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex};

use cordon_tests::tempfile::TempDir;
use cordon_tests::{Deployment, DeploymentKind, Node, TcpProxy, Tenant};

pub struct Cluster {
    /// Servers first, then workers.
    pub nodes: Vec<Node>,
    pub server_count: usize,
    /// The servers' current URLs.
    pub urls: Arc<Mutex<Vec<String>>>,
    pub tenant: Tenant,
    pub deployment: Deployment,
    pub services: Option<Services>,
}

pub struct Services {
    pub database_proxy: TcpProxy,
    pub broker_proxy: TcpProxy,
    directory: TempDir,
}

impl Cluster {
    pub fn start(kind: DeploymentKind) -> Self {
        let deployment = Deployment::new(DeploymentKind::Embedded);
        let services = (kind == DeploymentKind::ScaledOut).then(Services::start);
        if let Some(services) = &services {
            deployment.set_env("CORDON_DATABASE_URL", &services.database_proxy.url);
            deployment.set_env("CORDON_AMQP_URL", &services.broker_proxy.url);
        }
        let (server_count, worker_count) = if services.is_some() { (2, 2) } else { (1, 0) };
        let mut cluster = Self {
            nodes: Vec::new(),
            server_count,
            urls: Arc::default(),
            tenant: deployment.create_tenant(),
            deployment,
            services,
        };
        cluster.nodes = (0..server_count + worker_count).map(|index| cluster.spawn(index)).collect();
        cluster.wait_for_servers();
        cluster
    }

    /// Kills node `index` if it is still running, and starts it again.
    pub fn restart_node(&mut self, index: usize) {
        if self.nodes[index].is_running() {
            self.nodes[index].send_signal("KILL");
            self.nodes[index].wait_for_exit();
        }
        self.nodes[index] = self.spawn(index);
        self.wait_for_servers();
    }

    pub fn wait_for_servers(&mut self) {
        let servers = &mut self.nodes[..self.server_count];
        servers.iter_mut().for_each(Node::wait_until_ready);
        *self.urls.lock().unwrap() = servers.iter().map(|server| server.url.clone()).collect();
    }

    /// The shell ignores SIGXFSZ, so that a file-size limit makes writes fail as a full disk does.
    fn spawn(&self, index: usize) -> Node {
        let cordon = self.deployment.build_command(&[if index < self.server_count { "serve" } else { "worker" }]);
        let mut command = Command::new("sh");
        command.args(["-c", "trap '' XFSZ; exec \"$@\"", "sh"]).arg(cordon.get_program()).args(cordon.get_args());
        for (name, value) in cordon.get_envs() {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command.env("CORDON_DATA", self.deployment.data_directory(index));
        self.deployment.spawn(command, &format!("node-{index}"))
    }
}

impl Services {
    fn start() -> Self {
        // Not under TMPDIR: for root, PostgreSQL runs as another user, who needs access to the directory.
        let directory = TempDir::with_prefix_in("cordon-faults-", "/tmp").unwrap();
        let exports = run_services_script(directory.path(), "start", "");
        let start_proxy = |name| TcpProxy::start(exports.lines().find_map(|line| line.split_once(name)).unwrap().1);
        Self { database_proxy: start_proxy("DATABASE_URL="), broker_proxy: start_proxy("AMQP_URL="), directory }
    }

    /// `action` is `start` or `stop`, and `service` is `postgres` or `rabbitmq`.
    pub fn control_service(&self, action: &str, service: &str) {
        run_services_script(self.directory.path(), action, service);
    }

    pub fn path(&self, relative_path: &str) -> PathBuf {
        self.directory.path().join(relative_path)
    }
}

impl Drop for Services {
    fn drop(&mut self) {
        self.control_service("stop", "");
    }
}

fn run_services_script(directory: &Path, action: &str, service: &str) -> String {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../scripts/services");
    let output = Command::new(script).arg(action).arg(directory).arg(service).output().unwrap();
    assert!(output.status.success(), "{action} {service}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
