//! Users' OAuth grants for external providers.

mod adapter;
mod browser;
mod grants;
pub mod provider;

use cordon_tests::{Caller, TestResponse, json};
use provider::generate_token;

/// Connects with a token that never expires, and returns it.
fn connect_provider(person: &Caller) -> String {
    let token = generate_token("lasting");
    person.post("/connections/calendar", json!({"access_token": token})).expect_status(201);
    token
}

fn call_provider(caller: &Caller, path: &str) -> TestResponse {
    caller.post("/tools/calendar", json!({"method": "GET", "path": path}))
}
