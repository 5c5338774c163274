//! Fault injection. Each fault affects only the cluster's own processes, lasts a random time, and is then repaired as
//! an operator would repair it.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::process::Command;
use std::thread;
use std::time::Duration;

use cordon_tests::rand::RngExt;
use cordon_tests::rand::rngs::StdRng;
use cordon_tests::{DeploymentKind, ProxyState, TcpProxy, wait_until};

use super::cluster::{Cluster, Services};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    Kill,
    Terminate,
    Pause,
    DeleteIndex,
    CorruptIndex,
    CorruptIndexWhileDown,
    ServerOutOfSpace,
    RestartDatabase,
    CrashDatabase,
    DatabaseOutOfSpace,
    DisconnectDatabase,
    StallDatabase,
    RestartBroker,
    WipeBroker,
    DisconnectBroker,
    StallBroker,
}

impl Fault {
    pub fn list_for(kind: DeploymentKind) -> Vec<Self> {
        use Fault::*;
        let mut faults =
            vec![Kill, Kill, Terminate, Pause, DeleteIndex, CorruptIndex, CorruptIndexWhileDown, ServerOutOfSpace];
        if kind == DeploymentKind::ScaledOut {
            faults.extend([RestartDatabase, CrashDatabase, DatabaseOutOfSpace, DisconnectDatabase, StallDatabase]);
            faults.extend([RestartBroker, WipeBroker, DisconnectBroker, StallBroker]);
        }
        faults
    }
}

impl Cluster {
    pub fn inject_fault(&mut self, fault: Fault, rng: &mut StdRng) {
        // One fault in 25 lasts longer than the leases and the timeouts.
        let duration_millis = if rng.random_ratio(1, 25) { 17_000 } else { rng.random_range(100..1500) };
        let wait_for_duration = || thread::sleep(Duration::from_millis(duration_millis));
        let (node_index, server_index) =
            (rng.random_range(0..self.nodes.len()), rng.random_range(0..self.server_count));
        let index_directory = self.deployment.data_directory(server_index).join("index");
        match fault {
            Fault::Kill | Fault::Terminate => {
                self.nodes[node_index].send_signal(if fault == Fault::Kill { "KILL" } else { "TERM" });
                self.nodes[node_index].wait_for_exit();
                self.restart_node(node_index);
            }
            Fault::Pause => {
                self.nodes[node_index].send_signal("STOP");
                wait_for_duration();
                self.nodes[node_index].send_signal("CONT");
            }
            Fault::DeleteIndex => drop(fs::remove_dir_all(index_directory)),
            Fault::CorruptIndex => corrupt_files(&index_directory, rng),
            Fault::CorruptIndexWhileDown => {
                self.nodes[server_index].send_signal("KILL");
                self.nodes[server_index].wait_for_exit();
                corrupt_files(&index_directory, rng);
                self.restart_node(server_index);
            }
            Fault::ServerOutOfSpace => {
                let pid = self.nodes[server_index].process_id().to_string();
                limit_file_size(&pid, "4096");
                wait_for_duration();
                limit_file_size(&pid, "unlimited");
            }
            _ => self.services.as_ref().unwrap().inject_fault(fault, wait_for_duration),
        }
        for (index, node) in self.nodes.iter_mut().enumerate() {
            assert!(
                node.is_running(),
                "node {index} exited unexpectedly, during {fault:?} or earlier: {}",
                node.wait_for_exit()
            );
        }
        self.wait_for_servers();
    }
}

impl Services {
    fn inject_fault(&self, fault: Fault, wait_for_duration: impl Fn()) {
        let simulate_outage = |proxy: &TcpProxy, proxy_state| {
            proxy.set_state(proxy_state);
            wait_for_duration();
            proxy.set_state(ProxyState::Forwarding);
        };
        match fault {
            Fault::DisconnectDatabase => simulate_outage(&self.database_proxy, ProxyState::Down),
            Fault::StallDatabase => simulate_outage(&self.database_proxy, ProxyState::Stalled),
            Fault::DisconnectBroker => simulate_outage(&self.broker_proxy, ProxyState::Down),
            Fault::StallBroker => simulate_outage(&self.broker_proxy, ProxyState::Stalled),
            Fault::RestartBroker => self.restart("rabbitmq", wait_for_duration),
            Fault::WipeBroker => {
                self.kill_service("rabbitmq/node.pid", "-KILL");
                self.restart("rabbitmq", || fs::remove_dir_all(self.path("rabbitmq/data")).unwrap());
            }
            Fault::RestartDatabase => self.restart("postgres", wait_for_duration),
            _ => {
                if fault == Fault::DatabaseOutOfSpace {
                    let postmaster = self.read_pid(POSTGRES_PID_FILE);
                    let backends = Command::new("pgrep").args(["-P", &postmaster]).output().unwrap().stdout;
                    String::from_utf8(backends).unwrap().lines().for_each(|backend| limit_file_size(backend, "4096"));
                    wait_for_duration();
                }
                // SIGQUIT is PostgreSQL's immediate shutdown, which forces crash recovery at the next start.
                self.kill_service(POSTGRES_PID_FILE, "-QUIT");
                self.restart("postgres", wait_for_duration);
            }
        }
    }

    fn restart(&self, service: &str, while_stopped: impl Fn()) {
        self.control_service("stop", service);
        while_stopped();
        self.control_service("start", service);
    }

    /// Returns an empty string if the service has already exited.
    fn read_pid(&self, pid_file: &str) -> String {
        fs::read_to_string(self.path(pid_file)).unwrap_or_default().lines().next().unwrap_or_default().to_owned()
    }

    fn kill_service(&self, pid_file: &str, signal: &str) {
        let pid = self.read_pid(pid_file);
        Command::new("kill").args([signal, &pid]).output().unwrap();
        wait_until("the service exits", || {
            let state = Command::new("ps").args(["-o", "stat=", "-p", &pid]).output().unwrap().stdout;
            state.is_empty() || state.starts_with(b"Z")
        });
    }
}

const POSTGRES_PID_FILE: &str = "postgres/data/postmaster.pid";

/// Runs `prlimit` as the owner of `pid`, since changing another user's limits needs a capability that root may lack.
fn limit_file_size(pid: &str, max_bytes: &str) {
    use std::os::unix::{fs::MetadataExt, process::CommandExt};
    let Ok(owner) = fs::metadata(format!("/proc/{pid}")) else { return };
    let mut command = Command::new("prlimit");
    command.args(["--pid", pid, &format!("--fsize={max_bytes}:")]).uid(owner.uid()).gid(owner.gid());
    let is_limited = command.output().unwrap().status.success();
    assert!(is_limited || !Path::new(&format!("/proc/{pid}")).exists(), "prlimit failed");
}

/// Overwrites 4 random bytes in about half of the files under `directory`.
fn corrupt_files(directory: &Path, rng: &mut StdRng) {
    for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
        if entry.path().is_dir() {
            corrupt_files(&entry.path(), rng);
        } else if let Ok(file) = File::options().write(true).open(entry.path())
            && let length @ 8.. = file.metadata().unwrap().len()
            && rng.random()
        {
            file.write_all_at(&rng.random::<[u8; 4]>(), rng.random_range(0..length - 4)).unwrap();
        }
    }
}
