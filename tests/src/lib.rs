//! A black-box test harness for the `cordon` binary. The tests are in `tests/suite`.
//!
//! ```text
//! scripts/test                                         # everything
//! eval "$(scripts/services start /tmp/cordon)"         # or keep the services, and then:
//! cargo test -p cordon --test suite -- rooms::         # one topic
//! cargo test -p cordon --test suite -- ::embedded      # one deployment
//! ```
//!
//! A test is written once, and a macro runs it on both deployments:
//!
//! ```text
//! tenant_tests!(a_private_memory_is_visible_only_to_its_owner);
//!
//! fn a_private_memory_is_visible_only_to_its_owner(tenant: &Tenant) {
//!     let alice = tenant.create_person("alice");
//!     let memory_id = alice.create_memory("The walnut shelf arrives on Thursday.");
//!     assert_eq!(alice.create_agent().search_ids("walnut"), [memory_id]);
//!     tenant.create_person("bob").get_memory(memory_id).expect_error(404, "not_found");
//! }
//! ```

mod broker;
mod browser;
mod caller;
mod console;
mod database;
mod deployment;
mod identity;
mod mcp;
mod node;
mod proxy;
mod response;
mod samples;
mod stub;
mod tenant;

use std::thread;
use std::time::{Duration, Instant};

pub use broker::Broker;
pub use browser::Browser;
pub use caller::{AccessRequest, Caller};
pub use console::{ConsoleSession, confirm_link, get_origin, open_link, parse_form_key, post_form};
pub use database::Database;
pub use deployment::{Deployment, DeploymentKind};
pub use identity::{IdentityProvider, SigningKey};
pub use mcp::{MCP_REVISIONS, McpClient, ToolResult, Transport};
pub use node::{Node, get_binary_path};
pub use proxy::{ProxyState, TcpProxy};
pub use response::{TestResponse, parse_id, parse_ids};
pub use samples::*;
pub use serde_json::{Value, json};
pub use stub::{Stub, StubRequest, StubResponse};
pub use tenant::Tenant;
pub use uuid::Uuid;
pub use {
    aws_lc_rs, axum, base64, fantoccini, futures_util, insta, jsonwebtoken, lapin, rand, reqwest, rmcp, sqlx, tempfile,
    tokio,
};

/// Long enough for a loaded machine. Only a failing test reaches it.
pub const TIMEOUT: Duration = Duration::from_mins(1);

/// Runs each `fn(&Tenant)` on both deployments, in a new tenant on shared servers.
#[macro_export]
macro_rules! tenant_tests {
    ($($name:ident),+ $(,)?) => {$(
        mod $name {
            #[test]
            fn embedded() {
                super::$name(&$crate::Deployment::get_shared($crate::DeploymentKind::Embedded).create_tenant());
            }

            #[test]
            fn scaled_out() {
                super::$name(&$crate::Deployment::get_shared($crate::DeploymentKind::ScaledOut).create_tenant());
            }
        }
    )+};
}

/// Runs each `fn(DeploymentKind)` on both deployments. For tests that kill or corrupt their own [`Deployment`].
#[macro_export]
macro_rules! deployment_tests {
    ($($name:ident),+ $(,)?) => {$(
        mod $name {
            #[test]
            fn embedded() {
                super::$name($crate::DeploymentKind::Embedded);
            }

            #[test]
            fn scaled_out() {
                super::$name($crate::DeploymentKind::ScaledOut);
            }
        }
    )+};
}

/// Polls `condition` with exponential backoff, and panics with `description` after [`TIMEOUT`].
#[track_caller]
pub fn wait_until(description: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + TIMEOUT;
    let mut poll_interval = Duration::from_millis(5);
    while !condition() {
        assert!(Instant::now() < deadline, "timed out after {TIMEOUT:?} waiting until {description}");
        thread::sleep(poll_interval);
        poll_interval = (poll_interval * 2).min(Duration::from_millis(200));
    }
}

/// Runs `action(index)` on `thread_count` threads that start together, and returns the results in index order.
pub fn run_concurrently<T: Send>(thread_count: usize, action: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let barrier = std::sync::Barrier::new(thread_count);
    thread::scope(|scope| {
        let (barrier, action) = (&barrier, &action);
        let threads: Vec<_> = (0..thread_count)
            .map(|index| {
                scope.spawn(move || {
                    barrier.wait();
                    action(index)
                })
            })
            .collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

pub fn sorted<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items: Vec<T> = items.into_iter().collect();
    items.sort();
    items
}

/// Runs `future` to completion from a synchronous test.
pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    static RUNTIME: std::sync::LazyLock<tokio::runtime::Runtime> =
        std::sync::LazyLock::new(|| tokio::runtime::Runtime::new().unwrap());
    RUNTIME.block_on(future)
}

fn get_service_url(variable: &str) -> String {
    std::env::var(variable)
        .unwrap_or_else(|_| panic!("{variable} is not set: run scripts/test, which starts PostgreSQL and RabbitMQ"))
}
