//! Operational features: limits, TLS, health, backups, keys and webhooks.

mod backup;
mod disk;
mod fixture;
mod health;
mod keys;
mod limits;
mod replay_gate;
mod tls;
mod webhooks;

use std::net::TcpListener;
use std::process::Command;

use cordon_tests::*;

/// Asserts that `command` succeeds, and returns its stdout.
#[track_caller]
fn expect_success(mut command: Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{:?} failed: {}", command.get_args(), String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Asserts that `command` fails, and returns its stderr.
#[track_caller]
fn expect_failure(mut command: Command) -> String {
    let output = command.output().unwrap();
    assert!(!output.status.success(), "{:?} succeeded", command.get_args());
    String::from_utf8(output.stderr).unwrap()
}

/// Lets servers start on a restored store, without an audit export.
fn skip_replay(deployment: &Deployment) {
    expect_success(deployment.build_command(&["operator", "reapply", "--nothing-to-reapply"]));
}

fn start_single_server(deployment: &mut Deployment, flags: &[&str]) {
    deployment.restart_with(vec![deployment.build_command(&[&["serve"], flags].concat())]);
}

fn find_free_address() -> String {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string()
}
