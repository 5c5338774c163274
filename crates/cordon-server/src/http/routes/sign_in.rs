//! The route that issues console sign-in links.

use axum::{Json, http::StatusCode};
use cordon_core::api::{AuditAction, NewSignInLink, SignInLink};
use utoipa_axum::routes;

use crate::http::{openapi::ApiRouter, problem::Problem, request::UnauthenticatedRequest};

pub(super) fn build_router() -> ApiRouter {
    ApiRouter::new().routes(routes!(issue_sign_in_link))
}

/// Issue a single-use link that signs a person in to the console
#[utoipa::path(
    post, path = "/v1/sign-in-links", tag = "directory",
    request_body = Option<NewSignInLink>,
    responses((status = 201, body = SignInLink))
)]
async fn issue_sign_in_link(request: UnauthenticatedRequest) -> Result<(StatusCode, Json<SignInLink>), Problem> {
    let mut request = request.authenticate(AuditAction::SignInLink).await?;
    let body = request.parse_optional_json_body().await?;
    Ok((StatusCode::CREATED, Json(request.service.create_sign_in_link(&request.caller, body).await?)))
}
