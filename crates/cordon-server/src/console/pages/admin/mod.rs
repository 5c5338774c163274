//! The admin pages.

mod directory;
mod overview;
mod policy;

use crate::console::request::ConsoleRouter;

pub(super) fn build_router() -> ConsoleRouter {
    overview::build_router().merge(directory::build_router()).merge(policy::build_router())
}
