//! The connections page: a user's accounts at external providers, and the OAuth callback with its confirmation.

use askama::Template;
use axum::{
    extract::{Path, rejection::PathRejection},
    routing::{get, post},
};
use cordon_core::{
    ApiError, Name,
    api::{Connection, ConnectionList, ConnectionResponse, NewConnection},
};

use crate::console::{
    error::PageResult,
    html,
    layout::redirect_to_external_url,
    redirect::redirect_with_notice,
    request::{ConsoleRequest, ConsoleRouter, FormSubmission},
};

const CONNECTIONS_PATH: &str = "/console/connections";

pub(super) fn build_router() -> ConsoleRouter {
    ConsoleRouter::new()
        .route(CONNECTIONS_PATH, get(list_connections).post(begin_connection))
        .route("/console/connections/removal", post(remove_connection))
        .route("/console/connections/{provider}/callback", get(handle_oauth_callback).post(confirm_connection))
}

#[derive(Template)]
#[template(path = "connections.html")]
struct ConnectionsPage<'a> {
    request: &'a ConsoleRequest,
    overview: ConnectionList,
}

impl ConnectionsPage<'_> {
    fn find_connection(&self, provider: &Name) -> Option<&Connection> {
        self.overview.connections.iter().find(|connection| connection.provider == *provider)
    }
}

async fn list_connections(request: ConsoleRequest) -> PageResult {
    let overview = request.service.list_connections(&request.caller).await?;
    request.render_page("Connections", &ConnectionsPage { request: &request, overview }).await
}

async fn begin_connection(FormSubmission { request, form }: FormSubmission) -> PageResult {
    match request
        .service
        .create_connection(&request.caller, &form.parse_required("name")?, NewConnection::default())
        .await?
    {
        ConnectionResponse::AuthorizationRequired { authorize_url } => {
            Ok(redirect_to_external_url(&authorize_url.parse().map_err(|_| ApiError::not_found("provider"))?))
        }
        ConnectionResponse::Connected { .. } => Ok(redirect_with_notice(CONNECTIONS_PATH, "connected")),
    }
}

#[derive(Template)]
#[template(path = "connection_confirmation.html")]
struct ConfirmationPage<'a> {
    request: &'a ConsoleRequest,
    provider: Name,
}

async fn handle_oauth_callback(request: ConsoleRequest, provider: Result<Path<Name>, PathRejection>) -> PageResult {
    let Path(provider) = provider.map_err(|_| ApiError::not_found("provider"))?;
    let (state, has_code) = (request.query.get_text("state"), !request.query.get_text("code").is_empty());
    request.service.check_connection_callback(&request.caller, &provider, state, has_code).await?;
    request.render_page("Confirm connection", &ConfirmationPage { request: &request, provider }).await
}

async fn confirm_connection(
    provider: Result<Path<Name>, PathRejection>,
    FormSubmission { request, form }: FormSubmission,
) -> PageResult {
    let Path(provider) = provider.map_err(|_| ApiError::not_found("provider"))?;
    let state = form.get_text("state");
    if form.has_value("cancel", "true") {
        request.service.cancel_connection(&request.caller, &provider, state).await?;
        return Ok(redirect_with_notice(CONNECTIONS_PATH, "cancelled"));
    }
    request.service.finish_connection(&request.caller, &provider, state, form.get_text("code").to_owned()).await?;
    Ok(redirect_with_notice(CONNECTIONS_PATH, "connected"))
}

async fn remove_connection(FormSubmission { request, form }: FormSubmission) -> PageResult {
    request.service.delete_connection(&request.caller, &form.parse_required("name")?).await?;
    Ok(redirect_with_notice(CONNECTIONS_PATH, "disconnected"))
}
