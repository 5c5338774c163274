//! Signing in and out.

use std::sync::Arc;

use askama::Template;
use axum::{
    extract::{RawQuery, State},
    response::{IntoResponse, Redirect, Response},
    routing::{get, post},
};
use cordon_core::{
    ApiError, ErrorCode,
    api::{AuditAction, NewSignInLink},
};
use cordon_service::{Service, SignOnAvailability};

use super::sign_in_link::{redirect_to_confirmation, resolve_next_page};
use crate::console::{
    cookies::{build_set_cookie_header, get_session_cookie_name},
    error::PageResult,
    form::FormFields,
    html::Markup,
    layout::render_signed_out_page,
    paths::SIGN_IN_PATH,
    request::{ConsoleRouter, FormSubmission},
    signed_out_form::SignedOutForm,
};

pub(super) fn build_router() -> ConsoleRouter {
    ConsoleRouter::new()
        .route(SIGN_IN_PATH, get(get_sign_in_page).post(sign_in_with_token))
        .route("/console/sign-out", post(sign_out))
}

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignInPage<'a> {
    next: &'a str,
    sso_form: Option<Markup>,
}

pub(super) async fn render_sign_in_page(service: &Service, error: Option<&ApiError>, next: &str) -> Response {
    let next = resolve_next_page(next);
    render_signed_out_page(error, "Sign in", &SignInPage { next, sso_form: render_sso_form(service, next).await })
}

async fn get_sign_in_page(State(service): State<Arc<Service>>, RawQuery(query): RawQuery) -> Response {
    render_sign_in_page(&service, None, FormFields::parse(query.unwrap_or_default().as_bytes()).get_text("next")).await
}

async fn sign_in_with_token(State(service): State<Arc<Service>>, SignedOutForm(form): SignedOutForm) -> Response {
    let link = async {
        let caller = service.authenticate(form.get_text("token").trim(), AuditAction::SignInLink).await?;
        if caller.require_person().is_err() {
            service.audit_rejected_request(&caller, AuditAction::SignInLink, ErrorCode::PersonRequired).await;
            return Err(
                ErrorCode::PersonRequired.with_detail("That token is an agent's or an app's. Only a person signs in.")
            );
        }
        service.create_sign_in_link(&caller, NewSignInLink::default()).await
    };
    match link.await {
        Ok(link) => redirect_to_confirmation(link.url.rsplit('/').next().unwrap_or_default(), form.get_text("next")),
        Err(error) => render_sign_in_page(&service, Some(&error), form.get_text("next")).await,
    }
}

async fn sign_out(FormSubmission { request, .. }: FormSubmission) -> PageResult {
    request.service.delete_session(&request.caller, &request.session_secret).await?;
    let cookie = build_set_cookie_header(&request.service, &get_session_cookie_name(&request.service), "", "/", 0);
    Ok((cookie, Redirect::to(SIGN_IN_PATH)).into_response())
}

#[derive(Template)]
#[template(path = "partials/sso_form.html")]
struct SsoForm<'a> {
    has_tenant_field: bool,
    next: &'a str,
}

/// Renders the single sign-on form, or returns `None` if no tenant has an identity provider.
async fn render_sso_form(service: &Service, next: &str) -> Option<Markup> {
    let offer = service.get_sign_on_availability().await.ok().filter(|offer| *offer != SignOnAvailability::None)?;
    Some(Markup::from_template(&SsoForm { has_tenant_field: offer == SignOnAvailability::SeveralTenants, next }))
}
