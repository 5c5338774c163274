//! Routes for liveness and readiness probes.

use std::sync::Arc;

use axum::extract::State;
use cordon_service::Service;
use utoipa_axum::routes;

use crate::http::{openapi::ApiRouter, problem::Problem};

pub(super) fn build_router() -> ApiRouter {
    ApiRouter::new().routes(routes!(check_health)).routes(routes!(check_readiness))
}

/// Check that the process is running
#[utoipa::path(get, path = "/healthz", tag = "health", responses((status = 200, body = String)))]
async fn check_health() -> &'static str {
    "ok"
}

/// Check that this node can serve requests
#[utoipa::path(get, path = "/readyz", tag = "health", responses((status = 200, body = String)))]
async fn check_readiness(State(service): State<Arc<Service>>) -> Result<&'static str, Problem> {
    Ok(service.check_ready().await?)
}
