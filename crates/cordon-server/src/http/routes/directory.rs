//! Routes for tokens, users, apps and channels.

use axum::{Json, http::StatusCode};
use cordon_core::{
    Name, Role,
    api::{
        AppPage, AuditAction, Channel, ChannelPage, ChannelUpdate, DryRunQuery, ErasureResult, Identity, IssuedToken,
        MemberUpdate, NewToken, PageQuery, TokenPage, UserPage,
    },
};
use utoipa_axum::routes;

use crate::http::{
    openapi::ApiRouter,
    problem::{JsonResult, Problem},
    request::UnauthenticatedRequest,
};

pub(super) fn build_router() -> ApiRouter {
    ApiRouter::new()
        .routes(routes!(get_identity))
        .routes(routes!(issue_token, list_tokens))
        .routes(routes!(revoke_token))
        .routes(routes!(rotate_token))
        .routes(routes!(list_users))
        .routes(routes!(deactivate_user))
        .routes(routes!(remove_user_role))
        .routes(routes!(list_apps))
        .routes(routes!(remove_app))
        .routes(routes!(list_channels))
        .routes(routes!(get_channel, put_channel, delete_channel))
        .routes(routes!(put_channel_member, remove_channel_member))
}

/// Get the identity that the token authenticates
#[utoipa::path(get, path = "/v1/me", tag = "directory", responses((status = 200, body = Identity)))]
async fn get_identity(request: UnauthenticatedRequest) -> JsonResult<Identity> {
    let request = request.authenticate(AuditAction::CallAdmit).await?;
    Ok(Json(request.service.get_identity(&request.caller)))
}

/// Issue a token
#[utoipa::path(
    post, path = "/v1/tokens", tag = "directory",
    request_body = NewToken,
    responses((status = 201, body = IssuedToken))
)]
async fn issue_token(request: UnauthenticatedRequest) -> Result<(StatusCode, Json<IssuedToken>), Problem> {
    let mut request = request.authenticate(AuditAction::TokenIssue).await?;
    let body = request.parse_json_body().await?;
    Ok((StatusCode::CREATED, Json(request.service.issue_token(&request.caller, body).await?)))
}

/// List active tokens
#[utoipa::path(
    get, path = "/v1/tokens", tag = "directory",
    params(PageQuery),
    responses((status = 200, body = TokenPage))
)]
async fn list_tokens(request: UnauthenticatedRequest) -> JsonResult<TokenPage> {
    let request = request.authenticate(AuditAction::TokenList).await?;
    let query: PageQuery = request.parse_query().await?;
    Ok(Json(request.service.list_tokens(&request.caller, query).await?))
}

/// Revoke a token, and those that it issued
#[utoipa::path(
    delete, path = "/v1/tokens/{id}", tag = "directory",
    params(("id" = Uuid, Path)),
    responses((status = 204))
)]
async fn revoke_token(request: UnauthenticatedRequest) -> Result<StatusCode, Problem> {
    let mut request = request.authenticate(AuditAction::TokenRevoke).await?;
    let id = request.parse_path_id().await;
    request.service.revoke_token(&request.caller, id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Rotate a token's secret
#[utoipa::path(
    post, path = "/v1/tokens/{id}/rotation", tag = "directory",
    params(("id" = Uuid, Path)),
    responses((status = 200, body = IssuedToken))
)]
async fn rotate_token(request: UnauthenticatedRequest) -> JsonResult<IssuedToken> {
    let mut request = request.authenticate(AuditAction::TokenRotate).await?;
    let id = request.parse_path_id().await;
    Ok(Json(request.service.rotate_token(&request.caller, id).await?))
}

/// List users, as an admin or app
#[utoipa::path(
    get, path = "/v1/users", tag = "directory",
    params(PageQuery),
    responses((status = 200, body = UserPage))
)]
async fn list_users(request: UnauthenticatedRequest) -> JsonResult<UserPage> {
    let request = request.authenticate(AuditAction::UserList).await?;
    let query: PageQuery = request.parse_query().await?;
    Ok(Json(request.service.list_users(&request.caller, query).await?))
}

/// Deactivate a user, and erase their private and conversation memories
#[utoipa::path(
    delete, path = "/v1/users/{name}", tag = "directory",
    params(("name" = inline(Name), Path), DryRunQuery),
    responses((status = 200, body = ErasureResult))
)]
async fn deactivate_user(request: UnauthenticatedRequest) -> JsonResult<ErasureResult> {
    let mut request = request.authenticate(AuditAction::UserDeactivate).await?;
    let name = request.parse_path_parameter("name").await?;
    let query: DryRunQuery = request.parse_query().await?;
    if query.dry_run == Some(true) {
        return Ok(Json(request.service.preview_user_deactivation(&request.caller, &name).await?));
    }
    Ok(Json(request.service.deactivate_user(&request.caller, &name).await?))
}

/// Remove a role from a user, as an admin
#[utoipa::path(
    delete, path = "/v1/users/{name}/roles/{role}", tag = "directory",
    params(("name" = inline(Name), Path), ("role" = inline(Role), Path)),
    responses((status = 204))
)]
async fn remove_user_role(request: UnauthenticatedRequest) -> Result<StatusCode, Problem> {
    let mut request = request.authenticate(AuditAction::RoleRemove).await?;
    let name = request.parse_path_parameter("name").await?;
    let role = request.parse_path_parameter("role").await?;
    request.service.remove_role(&request.caller, &name, role).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// List apps, as an admin
#[utoipa::path(
    get, path = "/v1/apps", tag = "directory",
    params(PageQuery),
    responses((status = 200, body = AppPage))
)]
async fn list_apps(request: UnauthenticatedRequest) -> JsonResult<AppPage> {
    let request = request.authenticate(AuditAction::AppList).await?;
    let query: PageQuery = request.parse_query().await?;
    Ok(Json(request.service.list_apps(&request.caller, query).await?))
}

/// Remove an app, and revoke every token that it issued
#[utoipa::path(
    delete, path = "/v1/apps/{name}", tag = "directory",
    params(("name" = inline(Name), Path)),
    responses((status = 204))
)]
async fn remove_app(request: UnauthenticatedRequest) -> Result<StatusCode, Problem> {
    let mut request = request.authenticate(AuditAction::AppRemove).await?;
    let name = request.parse_path_parameter("name").await?;
    request.service.remove_app(&request.caller, &name).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// List the caller's channels or, as an admin or app, all channels
#[utoipa::path(
    get, path = "/v1/channels", tag = "directory",
    params(PageQuery),
    responses((status = 200, body = ChannelPage))
)]
async fn list_channels(request: UnauthenticatedRequest) -> JsonResult<ChannelPage> {
    let request = request.authenticate(AuditAction::ChannelList).await?;
    let query: PageQuery = request.parse_query().await?;
    Ok(Json(request.service.list_channels(&request.caller, query).await?))
}

/// Get a channel and its members
#[utoipa::path(
    get, path = "/v1/channels/{name}", tag = "directory",
    params(("name" = inline(Name), Path)),
    responses((status = 200, body = Channel))
)]
async fn get_channel(request: UnauthenticatedRequest) -> JsonResult<Channel> {
    let mut request = request.authenticate(AuditAction::ChannelList).await?;
    let name = request.parse_path_parameter("name").await?;
    Ok(Json(request.service.get_channel(&request.caller, &name).await?))
}

/// Create or update a channel
#[utoipa::path(
    put, path = "/v1/channels/{name}", tag = "directory",
    params(("name" = inline(Name), Path)),
    request_body = Option<ChannelUpdate>,
    responses((status = 200, body = Channel))
)]
async fn put_channel(request: UnauthenticatedRequest) -> JsonResult<Channel> {
    let mut request = request.authenticate(AuditAction::ChannelChange).await?;
    let name = request.parse_path_parameter("name").await?;
    let body = request.parse_optional_json_body().await?;
    Ok(Json(request.service.put_channel(&request.caller, &name, body).await?))
}

/// Delete a channel, and erase its memories
#[utoipa::path(
    delete, path = "/v1/channels/{name}", tag = "directory",
    params(("name" = inline(Name), Path), DryRunQuery),
    responses((status = 200, body = ErasureResult))
)]
async fn delete_channel(request: UnauthenticatedRequest) -> JsonResult<ErasureResult> {
    let mut request = request.authenticate(AuditAction::ChannelDelete).await?;
    let name = request.parse_path_parameter("name").await?;
    let query: DryRunQuery = request.parse_query().await?;
    if query.dry_run == Some(true) {
        return Ok(Json(request.service.preview_channel_deletion(&request.caller, &name).await?));
    }
    Ok(Json(request.service.delete_channel(&request.caller, &name).await?))
}

/// Add a member, or mark one as a guest
#[utoipa::path(
    put, path = "/v1/channels/{name}/members/{user}", tag = "directory",
    params(("name" = inline(Name), Path), ("user" = inline(Name), Path)),
    request_body = Option<MemberUpdate>,
    responses((status = 204))
)]
async fn put_channel_member(request: UnauthenticatedRequest) -> Result<StatusCode, Problem> {
    let mut request = request.authenticate(AuditAction::ChannelChange).await?;
    let name = request.parse_path_parameter("name").await?;
    let user = request.parse_path_parameter("user").await?;
    let body = request.parse_optional_json_body().await?;
    request.service.put_member(&request.caller, &name, &user, body).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Remove a member. An admin may, in any channel
#[utoipa::path(
    delete, path = "/v1/channels/{name}/members/{user}", tag = "directory",
    params(("name" = inline(Name), Path), ("user" = inline(Name), Path)),
    responses((status = 204))
)]
async fn remove_channel_member(request: UnauthenticatedRequest) -> Result<StatusCode, Problem> {
    let mut request = request.authenticate(AuditAction::ChannelChange).await?;
    let name = request.parse_path_parameter("name").await?;
    let user = request.parse_path_parameter("user").await?;
    request.service.remove_member(&request.caller, &name, &user).await?;
    Ok(StatusCode::NO_CONTENT)
}
