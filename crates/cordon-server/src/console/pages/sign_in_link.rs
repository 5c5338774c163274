//! The page of a sign-in link. Every way of signing in ends here, so a session starts only once the browser's user has
//! seen whose it is and confirmed that.

use std::sync::Arc;

use askama::Template;
use axum::{
    extract::State,
    http::{HeaderMap, Uri},
    response::{IntoResponse, Redirect, Response},
    routing::get,
};
use cordon_core::{
    ApiError, ErrorCode,
    api::{SIGN_IN_LINK_PATH, is_console_page},
};
use cordon_service::{BrowserSession, Service, SignInPreview};

use super::sign_in::render_sign_in_page;
use crate::console::{
    cookies::{build_set_cookie_header, get_cookie, get_session_cookie_name},
    form::FormFields,
    html,
    layout::render_signed_out_page,
    paths::INBOX_PATH,
    request::ConsoleRouter,
    signed_out_form::SignedOutForm,
};

pub(super) fn build_router() -> ConsoleRouter {
    ConsoleRouter::new().route("/console/enter/{link}", get(get_confirmation_page).post(confirm_sign_in))
}

/// Redirects to the confirmation page of the link `link_secret`, which then continues to `next`.
pub(super) fn redirect_to_confirmation(link_secret: &str, next: &str) -> Response {
    let query = FormFields::default().encode_with("next", resolve_next_page(next));
    Redirect::to(&format!("{SIGN_IN_LINK_PATH}{link_secret}?{query}")).into_response()
}

/// Returns `next` if that is a console page, or else the inbox.
pub(super) fn resolve_next_page(next: &str) -> &str {
    if is_console_page(next) { next } else { INBOX_PATH }
}

#[derive(Template)]
#[template(path = "sign_in_confirmation.html")]
struct ConfirmationPage {
    preview: SignInPreview,
}

struct LinkRequest<'a> {
    link_secret: &'a str,
    /// Empty if the browser has no session cookie.
    session_secret: &'a str,
    query: FormFields,
}

impl<'a> LinkRequest<'a> {
    fn parse(service: &Service, headers: &'a HeaderMap, uri: &'a Uri) -> Self {
        Self {
            link_secret: uri.path().trim_start_matches(SIGN_IN_LINK_PATH),
            session_secret: get_cookie(headers, &get_session_cookie_name(service)).unwrap_or_default(),
            query: FormFields::parse(uri.query().unwrap_or_default().as_bytes()),
        }
    }

    async fn render_confirmation_page(&self, service: &Service, error: Option<&ApiError>) -> Response {
        match service.preview_sign_in_link(self.link_secret, self.session_secret).await {
            Ok(preview) => render_signed_out_page(error, "Confirm sign-in", &ConfirmationPage { preview }),
            Err(error) => render_sign_in_page(service, Some(&error), self.query.get_text("next")).await,
        }
    }
}

async fn get_confirmation_page(State(service): State<Arc<Service>>, headers: HeaderMap, uri: Uri) -> Response {
    LinkRequest::parse(&service, &headers, &uri).render_confirmation_page(&service, None).await
}

async fn confirm_sign_in(
    State(service): State<Arc<Service>>,
    headers: HeaderMap,
    uri: Uri,
    SignedOutForm(form): SignedOutForm,
) -> Response {
    let request = LinkRequest::parse(&service, &headers, &uri);
    let next = request.query.get_text("next");
    match service.redeem_sign_in_link(request.link_secret, request.session_secret, form.get_text("form_key")).await {
        Ok(session) => start_session(&service, &session, next),
        Err(error) if error.code == ErrorCode::Denied => request.render_confirmation_page(&service, Some(&error)).await,
        Err(error) => render_sign_in_page(&service, Some(&error), next).await,
    }
}

fn start_session(service: &Service, session: &BrowserSession, next: &str) -> Response {
    let max_age_seconds = (session.expires_at.millis() - html::get_current_time().millis()) / 1000;
    let cookie =
        build_set_cookie_header(service, &get_session_cookie_name(service), &session.secret, "/", max_age_seconds);
    (cookie, Redirect::to(resolve_next_page(next))).into_response()
}
