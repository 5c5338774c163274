//! Projections: built from originals, committed, and refreshed when policy or rules change.

mod build;
mod inputs;
mod refresh;
mod reproject;
mod write;

pub(crate) use build::{BuildOutcome, build_projections};
pub(crate) use refresh::{FreshMemory, LoadAuthorization, LoadError, is_stale, require_fresh};
pub(crate) use write::{has_write_conflict, write_projections};
