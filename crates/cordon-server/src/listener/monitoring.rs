//! Metrics and health checks, served on a separate address. No metric label contains a tenant, a user or any
//! caller-supplied value.

use std::sync::Arc;

use axum::{Router, http::header, routing::get};
use cordon_service::Workers;
use tokio_util::sync::CancellationToken;

use super::accept::Listener;
use crate::http::problem::Problem;

const PROMETHEUS_CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

pub async fn serve_metrics(
    listener: Listener,
    workers: Arc<Workers>,
    render_metrics: impl Fn() -> String + Clone + Send + Sync + 'static,
    shutdown: CancellationToken,
) {
    let router = Router::new()
        .route("/metrics", get(async move || ([(header::CONTENT_TYPE, PROMETHEUS_CONTENT_TYPE)], render_metrics())))
        .route("/healthz", get(async || "ok"))
        .route("/readyz", get(async move || workers.check_ready().await.map_err(Problem)));
    listener.serve_router(router, shutdown).await;
}
