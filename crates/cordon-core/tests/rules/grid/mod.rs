//! Caller × resource × operation for every rule in `authz`, as snapshots: a change to a rule is a readable diff.

mod access_request;
mod directory;
mod fixtures;
mod memory;
