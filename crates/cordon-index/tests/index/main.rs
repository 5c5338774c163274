//! Tests the index through its public API, on real files.
#![expect(clippy::unwrap_used, clippy::indexing_slicing, reason = "test utilities may panic")]

mod key;
mod non_interference;
mod persistence;
mod quotations;
mod ranking;
mod support;
