//! The tokens page: the user's own tokens, or all of the tenant's for an admin.

use askama::Template;
use axum::routing::get;
use cordon_core::{
    Role,
    api::{TokenKind, TokenPage},
};

use crate::console::{
    error::PageResult,
    html,
    redirect::redirect_with_notice,
    request::{ConsoleRequest, ConsoleRouter, FormSubmission},
};

const TOKENS_PATH: &str = "/console/tokens";

pub(super) fn build_router() -> ConsoleRouter {
    ConsoleRouter::new().route(TOKENS_PATH, get(list_tokens).post(revoke_token))
}

#[derive(Template)]
#[template(path = "tokens.html")]
struct TokensPage<'a> {
    request: &'a ConsoleRequest,
    page: TokenPage,
}

async fn list_tokens(request: ConsoleRequest) -> PageResult {
    let page = request.service.list_tokens(&request.caller, request.build_page_query()).await?;
    request.render_page("Tokens", &TokensPage { request: &request, page }).await
}

async fn revoke_token(FormSubmission { request, form }: FormSubmission) -> PageResult {
    request.service.revoke_token(&request.caller, form.parse_required("name")?).await?;
    Ok(redirect_with_notice(TOKENS_PATH, "revoked"))
}
