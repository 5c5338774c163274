//! The layout shared by all pages: navigation, notice and error banner.

use askama::Template;
use axum::{
    http::StatusCode,
    response::{Html, IntoResponse, Response},
};
use cordon_core::{ApiError, Role};
use url::Url;

use super::{
    assets::ASSET_VERSION,
    error::{PageResult, get_status_code},
    html::{self, Markup},
    navigation::{NavigationLink, build_navigation_links},
    redirect::find_notice,
    request::ConsoleRequest,
};

#[derive(Template)]
#[template(path = "layout.html")]
struct Layout<'a> {
    title: &'a str,
    request: Option<&'a ConsoleRequest>,
    links: Vec<NavigationLink>,
    roles: Vec<Role>,
    pending_count: usize,
    notice: Option<&'static str>,
    error: Option<&'a ApiError>,
    body: Markup,
    asset_version: u64,
}

impl<'a> Layout<'a> {
    fn without_navigation(title: &'a str, body: Markup) -> Self {
        Self {
            title,
            request: None,
            links: Vec::new(),
            roles: Vec::new(),
            pending_count: 0,
            notice: None,
            error: None,
            body,
            asset_version: *ASSET_VERSION,
        }
    }

    async fn with_navigation(request: &'a ConsoleRequest, title: &'a str, body: Markup) -> Self {
        let inbox_state = request.service.get_inbox_state(&request.caller, None).await.unwrap_or_default();
        Self {
            request: Some(request),
            links: build_navigation_links(request),
            roles: request.service.get_identity(&request.caller).roles,
            pending_count: inbox_state.pending_count,
            notice: find_notice(request.query.get_text("done")),
            ..Self::without_navigation(title, body)
        }
    }

    fn build_response(self) -> Response {
        (self.error.map_or(StatusCode::OK, get_status_code), Html(Markup::from_template(&self).to_string()))
            .into_response()
    }
}

impl ConsoleRequest {
    /// Renders `body` in the layout. `title` is stored in the browser's history, so it must contain no user-written
    /// text.
    pub async fn render_page(&self, title: &str, body: &(impl Template + Sync)) -> PageResult {
        self.render_page_with_error(None, title, body).await
    }

    /// Like [`Self::render_page`], with a banner and status code for `error`. Used to redisplay a submitted form.
    pub async fn render_page_with_error(
        &self,
        error: Option<&ApiError>,
        title: &str,
        body: &(impl Template + Sync),
    ) -> PageResult {
        Ok(Layout { error, ..Layout::with_navigation(self, title, Markup::from_template(body)).await }.build_response())
    }
}

/// Renders `body` in the layout without navigation, for a user who is not signed in.
pub(super) fn render_signed_out_page(error: Option<&ApiError>, title: &str, body: &impl Template) -> Response {
    Layout { error, ..Layout::without_navigation(title, Markup::from_template(body)) }.build_response()
}

#[derive(Template)]
#[template(path = "external_redirect.html")]
struct ExternalRedirectPage<'a> {
    url: &'a Url,
}

/// Navigates to the external `url` with a `Refresh` header, because the content security policy (`form-action`) forbids
/// redirecting a form submission to another origin.
pub(super) fn redirect_to_external_url(url: &Url) -> Response {
    ([("refresh", format!("0; url={url}"))], render_signed_out_page(None, "One moment", &ExternalRedirectPage { url }))
        .into_response()
}

#[derive(Template)]
#[template(path = "error.html")]
struct ErrorPage<'a> {
    heading: &'static str,
    error: &'a ApiError,
}

pub(super) async fn render_error_page(request: Option<&ConsoleRequest>, error: &ApiError) -> Response {
    let heading = match error.code.http_status() {
        401 => "You are not signed in",
        403 => "That is not open to you",
        404 => "Nothing here",
        409 | 410 => "That cannot be done now",
        429 | 503 => "Cordon is busy",
        _ => "That did not work",
    };
    let body = Markup::from_template(&ErrorPage { heading, error });
    let layout = match request {
        Some(request) => Layout { notice: None, ..Layout::with_navigation(request, heading, body).await },
        None => Layout::without_navigation(heading, body),
    };
    (get_status_code(error), layout.build_response()).into_response()
}
