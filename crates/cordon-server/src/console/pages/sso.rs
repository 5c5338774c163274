//! Single sign-on: the redirect to a tenant's identity provider, and its callback.

use std::sync::Arc;

use axum::{
    extract::{Path, State},
    http::{HeaderMap, Uri, header, uri::Authority},
    response::{AppendHeaders, IntoResponse, Response},
    routing::get,
};
use cordon_core::{ApiError, Name};
use cordon_service::{SIGN_ON_PATH, SIGN_ON_TTL_SECONDS, Service, SignOnCallback};

use super::{
    sign_in::render_sign_in_page,
    sign_in_link::{redirect_to_confirmation, resolve_next_page},
};
use crate::console::{
    cookies::{build_set_cookie_header, get_cookie, get_session_cookie_name},
    form::FormFields,
    layout::redirect_to_external_url,
    request::ConsoleRouter,
};

pub(super) fn build_router() -> ConsoleRouter {
    ConsoleRouter::new().route("/console/sso", get(begin_sso)).route("/console/sso/{tenant}", get(handle_sso_callback))
}

async fn begin_sso(State(service): State<Arc<Service>>, headers: HeaderMap, uri: Uri) -> Response {
    let query = FormFields::parse(uri.query().unwrap_or_default().as_bytes());
    let next = resolve_next_page(query.get_text("next"));
    // The callback goes to the public URL, which would not receive a cookie set on another loopback host name. Move to
    // the public URL first.
    let host = headers.get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    if host.is_some_and(|host| Some(host.host().to_lowercase().as_str()) != service.public_url().host_str()) {
        let mut url = service.public_url().clone();
        url.set_path(SIGN_ON_PATH);
        url.set_query(uri.query());
        return redirect_to_external_url(&url);
    }
    let result = async { service.begin_sign_on(query.parse_optional::<Name>("tenant")?.as_ref()).await };
    match result.await {
        Ok(start) => {
            let cookie_value = format!("{}~{next}", start.attempt);
            let cookie = build_set_cookie_header(
                &service,
                &get_sso_cookie_name(&service),
                &cookie_value,
                "/",
                SIGN_ON_TTL_SECONDS.into(),
            );
            (cookie, redirect_to_external_url(&start.authorize_url)).into_response()
        }
        Err(error) => render_sign_in_page(&service, Some(&error), next).await,
    }
}

async fn handle_sso_callback(
    State(service): State<Arc<Service>>,
    Path(tenant): Path<String>,
    headers: HeaderMap,
    uri: Uri,
) -> Response {
    let query = FormFields::parse(uri.query().unwrap_or_default().as_bytes());
    let cookie_value =
        get_cookie(&headers, &get_sso_cookie_name(&service)).and_then(|cookie_value| cookie_value.split_once('~'));
    let (attempt, next) = cookie_value.unwrap_or_default();
    let callback = SignOnCallback {
        attempt,
        state: query.get_text("state"),
        code: query.get_text("code"),
        issuer: query.get_text("iss"),
    };
    let link_secret = async {
        let tenant = tenant.parse().map_err(|_| ApiError::not_found("page"))?;
        service.finish_sign_on(&tenant, callback).await
    };
    let link_secret = match link_secret.await {
        Ok(link_secret) => link_secret,
        Err(error) => return render_sign_in_page(&service, Some(&error), next).await,
    };
    let expired_cookie = AppendHeaders(build_set_cookie_header(&service, &get_sso_cookie_name(&service), "", "/", 0));
    (expired_cookie, redirect_to_confirmation(&link_secret, next)).into_response()
}

fn get_sso_cookie_name(service: &Service) -> String {
    format!("{}_sign_on", get_session_cookie_name(service))
}
