//! Protected access: a finding is requested, a person decides, and the requester reads it through a handle.

mod commit;
mod create;
mod decide;
mod inbox;
mod list;
mod long_poll;
mod read;
mod view;

pub use inbox::{AccessRequestSummary, GrantLimits, InboxState};
