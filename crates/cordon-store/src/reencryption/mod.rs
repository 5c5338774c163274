//! Rewrites the rows that were stored before a key rotation, and then deletes the retired keys.
//!
//! `tables` lists what is rewritten. Each batch commits with its cursor, so any process can resume the work.

mod batch;
mod progress;
mod tables;
#[cfg(test)]
mod tests;

pub use progress::ReencryptionProgress;
