//! Assembles the API's routes, `/openapi.json` and the fallbacks.

use std::sync::Arc;

use axum::{Json, Router, middleware::map_response, routing::get};
use cordon_core::{ApiError, ErrorCode};
use cordon_service::Service;

use super::{headers::add_no_store_headers, openapi, problem::Problem, routes};

pub(crate) fn build_router(service: Arc<Service>) -> Router {
    let (router, document) = routes::build_router().split_for_parts();
    let document = Arc::new(openapi::add_common_definitions(document));
    router
        .route("/openapi.json", get(async move || Json(document.as_ref().clone())))
        .fallback(async || Problem(ApiError::not_found("route")))
        .method_not_allowed_fallback(async || {
            Problem(ErrorCode::MethodNotAllowed.with_detail("This route does not support that HTTP method."))
        })
        .layer(map_response(add_no_store_headers))
        .with_state(service)
}
