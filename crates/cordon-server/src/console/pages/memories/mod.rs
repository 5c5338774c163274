//! The pages that list, display and write memories.

mod destinations;
mod detail;
mod list;
pub(super) mod rows;
mod write;

use crate::console::request::ConsoleRouter;

pub(super) fn build_router() -> ConsoleRouter {
    list::build_router().merge(detail::build_router()).merge(write::build_router())
}
