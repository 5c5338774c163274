//! Every access rule, as a pure function of the caller and the resource's attributes.
//!
//! `can_*` and `is_*` functions return a decision, and `check_*` functions the error for the caller. A `get_scope`
//! function describes the rows that a list may hold, for the store to select by index. `tests/rules/grid` snapshots
//! all of them.

pub mod access_request;
pub mod audit;
pub mod channel;
pub mod memory;
mod principal;
pub mod project;
pub mod provider;
pub mod publication;
pub mod token;
