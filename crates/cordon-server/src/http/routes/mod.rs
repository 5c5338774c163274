//! The API's handlers. Each handler's name is its public OpenAPI `operationId`, and its doc comment is its summary.

mod access_requests;
mod audit;
mod directory;
mod health;
mod memories;
mod policy;
mod providers;
mod publications;
mod search;
mod sign_in;

use super::openapi::ApiRouter;

pub(super) fn build_router() -> ApiRouter {
    ApiRouter::new()
        .merge(memories::build_router())
        .merge(search::build_router())
        .merge(access_requests::build_router())
        .merge(publications::build_router())
        .merge(directory::build_router())
        .merge(sign_in::build_router())
        .merge(policy::build_router())
        .merge(providers::build_router())
        .merge(audit::build_router())
        .merge(health::build_router())
}
