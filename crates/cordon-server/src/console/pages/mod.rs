//! The console's pages, each with its routes, handlers and template types.

mod access_requests;
mod admin;
mod audit;
mod connections;
mod entries;
mod inbox;
mod memories;
mod publications;
mod see_as;
mod sign_in;
mod sign_in_link;
mod sso;
mod tokens;

use super::request::ConsoleRouter;

pub(super) fn build_router() -> ConsoleRouter {
    ConsoleRouter::new()
        .merge(sign_in::build_router())
        .merge(sign_in_link::build_router())
        .merge(sso::build_router())
        .merge(inbox::build_router())
        .merge(access_requests::build_router())
        .merge(publications::build_router())
        .merge(memories::build_router())
        .merge(see_as::build_router())
        .merge(audit::build_router())
        .merge(tokens::build_router())
        .merge(connections::build_router())
        .merge(entries::build_router())
        .merge(admin::build_router())
}
