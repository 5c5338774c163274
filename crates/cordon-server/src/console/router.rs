//! Assembles the console's routes and middleware.

use std::sync::Arc;

use axum::{
    Router,
    middleware::from_fn_with_state,
    response::Redirect,
    routing::{any, get},
};
use cordon_core::ApiError;
use cordon_service::Service;

use super::{assets, error::ConsoleError, middleware::apply_console_middleware, pages, paths::INBOX_PATH};

pub(crate) fn build_router(service: Arc<Service>) -> Router {
    assets::build_router()
        .merge(pages::build_router())
        .route("/", get(async || Redirect::to(INBOX_PATH)))
        .route("/console/", get(async || Redirect::to(INBOX_PATH)))
        .route("/console/{*unknown}", any(async || ConsoleError(ApiError::not_found("page"))))
        .route_layer(from_fn_with_state(service.clone(), apply_console_middleware))
        .with_state(service)
}
