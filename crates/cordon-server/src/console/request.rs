//! Extractors for a signed-in user's page requests and form submissions.

use std::sync::Arc;

use axum::{
    RequestPartsExt, Router,
    extract::{FromRequest, FromRequestParts, RawPathParams, Request},
    http::{HeaderMap, Method, Uri, request::Parts},
    response::{IntoResponse, Response},
};
use cordon_core::{
    ApiError, Caller, ErrorCode, Name, Role,
    api::{AuditAction, PageQuery},
};
use cordon_service::Service;
use uuid::Uuid;

use super::{
    cookies::{get_cookie, get_session_cookie_name},
    error::ConsoleError,
    form::FormFields,
    html::{self, Markup},
    redirect::redirect_to_sign_in,
};
use crate::http::body::RequestBody;

pub(super) type ConsoleRouter = Router<Arc<Service>>;

/// The number of items on each page of a list.
pub(super) const PAGE_SIZE: u32 = 25;

/// A request with a valid session. Extraction redirects an unauthenticated request to the sign-in page.
pub(super) struct ConsoleRequest {
    pub service: Arc<Service>,
    pub caller: Caller,
    pub user: Name,
    pub path: String,
    pub query: FormFields,
    /// The `id` path parameter. If it is absent or invalid, this is the nil UUID, which matches no record.
    pub path_id: Uuid,
    pub session_secret: String,
}

/// A form submission whose CSRF token (the `form_key` field) matches the session.
pub(super) struct FormSubmission {
    pub request: ConsoleRequest,
    pub form: FormFields,
}

impl ConsoleRequest {
    pub async fn authenticate(service: Arc<Service>, headers: &HeaderMap, uri: &Uri) -> Result<Self, ApiError> {
        let session_secret = get_cookie(headers, &get_session_cookie_name(&service)).unwrap_or_default().to_owned();
        let caller = service.authenticate_session(&session_secret).await?;
        let user = caller.require_person()?.user.clone();
        let query = FormFields::parse(uri.query().unwrap_or_default().as_bytes());
        Ok(Self { service, caller, user, path: uri.path().to_owned(), query, path_id: Uuid::nil(), session_secret })
    }

    /// Only for choosing which controls to render. The service does the authorisation.
    pub fn has_role(&self, role: Role) -> bool {
        self.caller.viewer().is_some_and(|viewer| viewer.has_role(role))
    }

    pub fn is_current_user(&self, user: &Name) -> bool {
        self.user == *user
    }

    /// Renders the hidden CSRF token field, which every POST form must include.
    pub fn render_csrf_field(&self) -> Markup {
        html::render_hidden_field("form_key", &self.service.compute_csrf_token(&self.session_secret))
    }

    pub fn build_page_query(&self) -> PageQuery {
        PageQuery { limit: Some(PAGE_SIZE), cursor: self.get_cursor() }
    }

    pub fn get_cursor(&self) -> Option<String> {
        Some(self.query.get_text("cursor").to_owned()).filter(|cursor| !cursor.is_empty())
    }

    /// Renders links to the first page of a list, and to the page at `next_cursor`.
    pub fn render_pager(&self, next_cursor: &Option<String>) -> Markup {
        let build_page_url = |cursor: &str| format!("{}?{}", self.path, self.query.encode_with("cursor", cursor));
        html::render_pager(self.get_cursor().map(|_| build_page_url("")), next_cursor.as_deref().map(build_page_url))
    }
}

impl FromRequestParts<Arc<Service>> for ConsoleRequest {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, service: &Arc<Service>) -> Result<Self, Response> {
        let path_parameters = parts.extract::<RawPathParams>().await.ok();
        let id = path_parameters.iter().flatten().find(|(name, _)| *name == "id").and_then(|(_, id)| id.parse().ok());
        match Self::authenticate(service.clone(), &parts.headers, &parts.uri).await {
            Ok(request) => Ok(Self { path_id: id.unwrap_or_default(), ..request }),
            Err(error) if error.code == ErrorCode::Unauthenticated => {
                let return_path = parts.uri.path_and_query().filter(|_| parts.method == Method::GET);
                Err(redirect_to_sign_in(return_path.map_or("", |return_path| return_path.as_str())))
            }
            Err(error) => Err(ConsoleError(error).into_response()),
        }
    }
}

impl FromRequest<Arc<Service>> for FormSubmission {
    type Rejection = Response;

    async fn from_request(http_request: Request, service: &Arc<Service>) -> Result<Self, Response> {
        let (mut parts, body) = http_request.into_parts();
        let request = ConsoleRequest::from_request_parts(&mut parts, service).await?;
        let parsed_form = RequestBody::from(body).read_to_end().await.map(|bytes| FormFields::parse(&bytes));
        let error = match parsed_form {
            Ok(form) if service.is_valid_csrf_token(&request.session_secret, form.get_text("form_key")) => {
                return Ok(Self { request, form });
            }
            Ok(_) => ErrorCode::Denied
                .with_detail("That form is from another sign-in, so nothing was done. Open the page again."),
            Err(error) => error,
        };
        service.audit_rejected_request(&request.caller, AuditAction::CallAdmit, error.code).await;
        Err(ConsoleError(error).into_response())
    }
}
