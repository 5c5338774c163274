//! Users, apps and channels. An admin can list and remove them; only the operator can add users, apps and roles.

use askama::Template;
use axum::routing::{get, post};
use cordon_core::{
    Name, Role,
    api::{AppPage, AuditAction, ChannelPage, UserPage},
};

use crate::console::{
    error::PageResult,
    html,
    paths::INBOX_PATH,
    redirect::redirect_with_notice,
    request::{ConsoleRequest, ConsoleRouter, FormSubmission},
};

const USERS_PATH: &str = "/console/admin/users";
const APPS_PATH: &str = "/console/admin/apps";
const CHANNELS_PATH: &str = "/console/admin/channels";

pub(super) fn build_router() -> ConsoleRouter {
    ConsoleRouter::new()
        .route(USERS_PATH, get(list_users).post(deactivate_user))
        .route("/console/admin/users/erasure", get(confirm_user_deactivation))
        .route("/console/admin/roles", post(remove_role))
        .route(APPS_PATH, get(list_apps).post(remove_app))
        .route(CHANNELS_PATH, get(list_channels).post(delete_channel))
        .route("/console/admin/channels/erasure", get(confirm_channel_deletion))
        .route("/console/admin/members", post(remove_member))
}

/// Says how many memories an action would erase. Its form posts `name` to `list_path`.
#[derive(Template)]
#[template(path = "admin/erasure.html")]
struct ErasurePage<'a> {
    request: &'a ConsoleRequest,
    verb: &'static str,
    display_name: String,
    consequence: &'static str,
    list_path: &'static str,
    name: Name,
    memory_count: u64,
}

#[derive(Template)]
#[template(path = "admin/users.html")]
struct UsersPage<'a> {
    request: &'a ConsoleRequest,
    page: UserPage,
}

async fn list_users(request: ConsoleRequest) -> PageResult {
    let page = request.service.list_users(&request.caller, request.build_page_query()).await?;
    request.render_page("Users", &UsersPage { request: &request, page }).await
}

async fn confirm_user_deactivation(request: ConsoleRequest) -> PageResult {
    let name: Name = request.query.parse_required("name")?;
    let page = ErasurePage {
        request: &request,
        verb: "Deactivate",
        display_name: name.to_string(),
        consequence: "Their tokens and connections end, and their private and conversation memories are erased, with \
            what was derived from them. What they shared stays.",
        list_path: USERS_PATH,
        memory_count: request.service.preview_user_deactivation(&request.caller, &name).await?.erased,
        name,
    };
    request.render_page("Deactivate a user", &page).await
}

async fn deactivate_user(FormSubmission { request, form }: FormSubmission) -> PageResult {
    request.service.deactivate_user(&request.caller, &form.parse_required("name")?).await?;
    Ok(redirect_with_notice(USERS_PATH, "deactivated"))
}

async fn remove_role(FormSubmission { request, form }: FormSubmission) -> PageResult {
    let user = form.parse_required("name")?;
    let role = request.query.parse_required("role")?;
    request.service.remove_role(&request.caller, &user, role).await?;
    let is_still_admin = !request.is_current_user(&user) || role != Role::Admin;
    Ok(redirect_with_notice(if is_still_admin { USERS_PATH } else { INBOX_PATH }, "removed"))
}

#[derive(Template)]
#[template(path = "admin/apps.html")]
struct AppsPage<'a> {
    request: &'a ConsoleRequest,
    page: AppPage,
}

async fn list_apps(request: ConsoleRequest) -> PageResult {
    let page = request.service.list_apps(&request.caller, request.build_page_query()).await?;
    request.render_page("Apps", &AppsPage { request: &request, page }).await
}

async fn remove_app(FormSubmission { request, form }: FormSubmission) -> PageResult {
    request.service.remove_app(&request.caller, &form.parse_required("name")?).await?;
    Ok(redirect_with_notice(APPS_PATH, "removed"))
}

#[derive(Template)]
#[template(path = "admin/channels.html")]
struct ChannelsPage<'a> {
    request: &'a ConsoleRequest,
    page: ChannelPage,
}

async fn list_channels(request: ConsoleRequest) -> PageResult {
    // For a non-admin the service lists only the caller's channels, which this page would present as the tenant's.
    if let Err(error) = request.caller.require_any_role(&[Role::Admin]) {
        request.service.audit_rejected_request(&request.caller, AuditAction::ChannelList, error.code).await;
        return Err(error.into());
    }
    let page = request.service.list_channels(&request.caller, request.build_page_query()).await?;
    request.render_page("Channels", &ChannelsPage { request: &request, page }).await
}

async fn remove_member(FormSubmission { request, form }: FormSubmission) -> PageResult {
    let (channel, user) = (form.parse_required("name")?, form.parse_required("user")?);
    request.service.remove_member(&request.caller, &channel, &user).await?;
    Ok(redirect_with_notice(CHANNELS_PATH, "removed"))
}

async fn confirm_channel_deletion(request: ConsoleRequest) -> PageResult {
    let name: Name = request.query.parse_required("name")?;
    let page = ErasurePage {
        request: &request,
        verb: "Delete",
        display_name: format!("#{name}"),
        consequence: "All of its memories are erased, with their copies and what was derived from them.",
        list_path: CHANNELS_PATH,
        memory_count: request.service.preview_channel_deletion(&request.caller, &name).await?.erased,
        name,
    };
    request.render_page("Delete a channel", &page).await
}

async fn delete_channel(FormSubmission { request, form }: FormSubmission) -> PageResult {
    request.service.delete_channel(&request.caller, &form.parse_required("name")?).await?;
    Ok(redirect_with_notice(CHANNELS_PATH, "erased"))
}
