//! The use cases of a memory: create, read, list, copy, dismiss a finding, and delete.

mod budget;
mod copy;
mod create;
mod delete;
mod dismiss;
mod draft;
mod get;
mod idempotency;
mod list;
mod outdated;
mod plan;
mod preview;
mod validate;
mod view;

pub(crate) use budget::ResponseBudget;
pub use create::{CreatedMemory, WriteMode};
pub(crate) use view::build_memory_view;
