//! The integration tests of the `cordon` binary, as one test target with a module per topic. `tests/src/lib.rs` shows
//! how to write one. Run it with `scripts/test`, or with `cargo test -p cordon --test suite` while the services are
//! running.

#![expect(
    clippy::expect_used,
    clippy::indexing_slicing,
    clippy::panic,
    clippy::string_slice,
    clippy::unwrap_used,
    reason = "a panic is how a test fails"
)]

mod access;
mod access_races;
mod at_rest;
mod audit;
mod audit_verification;
mod bad_input;
mod bus;
mod channels;
mod cli;
mod console;
mod corrections;
mod dry_run;
mod erasure;
mod faults;
mod findings;
mod growth;
mod identity;
mod index_files;
mod large_families;
mod lineage;
mod mcp;
mod non_interference;
mod operations;
mod pipeline;
mod policy;
mod project_scope;
mod publication;
mod random_walk;
mod readme;
mod redact;
mod replies;
mod rooms;
mod scheduling;
mod search;
mod sign_on;
mod stale_search;
mod startup;
mod tokens;
mod tombstones;
mod vault;
mod writes;
mod wrong_callers;
