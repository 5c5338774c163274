//! Shares one node's cores and write lock fairly: among tenants, and among each tenant's users.
//!
//! CPU-bound work runs as a [`Job`]. It is admitted by size class, which bounds memory, and then competes for the cores
//! one sentence at a time (`cores.rs`). It is charged to the [`UserKey`] of the task that submits it.

mod cores;
mod fair_queue;
mod job;
mod semaphore;
mod submitter;

pub(crate) use fair_queue::Capacity;
pub(crate) use job::Scheduler;
pub(crate) use semaphore::{FairPermit, FairSemaphore};
pub(crate) use submitter::{JobMode, UserKey};
