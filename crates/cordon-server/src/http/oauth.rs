//! OAuth discovery: protected-resource metadata (RFC 9728), and the `WWW-Authenticate` challenges that point to it.

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::{Request, State},
    http::{HeaderValue, StatusCode, Uri, header},
    middleware::{Next, from_fn_with_state, map_response},
    response::Response,
    routing::get,
};
use cordon_core::Name;
use cordon_service::{Resource, Service};
use serde_json::{Value, json};

use super::{
    headers::{add_no_store_headers, get_bearer_token},
    problem::Problem,
};

const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";

/// Adds the metadata route of `resource` to `router`, and a challenge to every 401 response of `router`.
pub(crate) fn add_oauth_discovery(router: Router, service: &Arc<Service>, resource: Resource) -> Router {
    let state = (service.clone(), resource);
    let metadata_route = get(get_resource_metadata).layer(map_response(add_no_store_headers)).with_state(state.clone());
    router
        .layer(from_fn_with_state(state, add_bearer_challenge))
        .route(&format!("{METADATA_PATH}{}", resource.path()), metadata_route)
}

async fn get_resource_metadata(
    State((service, resource)): State<(Arc<Service>, Resource)>,
    uri: Uri,
) -> Result<Json<Value>, Problem> {
    Ok(Json(json!({
        "resource": service.get_resource_audience(resource),
        "resource_name": "Cordon",
        "authorization_servers": [service.get_issuer(parse_tenant_hint(&uri).as_ref()).await?],
        "bearer_methods_supported": ["header"],
    })))
}

async fn add_bearer_challenge(
    State((service, resource)): State<(Arc<Service>, Resource)>,
    request: Request,
    next: Next,
) -> Response {
    let tenant = parse_tenant_hint(request.uri());
    let has_token = !get_bearer_token(request.headers()).is_empty();
    let mut response = next.run(request).await;
    if response.status() != StatusCode::UNAUTHORIZED {
        return response;
    }
    let mut url = service.public_url().clone();
    url.set_path(&format!("{METADATA_PATH}{}", resource.path()));
    if let Some(tenant) = tenant {
        url.query_pairs_mut().append_pair("tenant", &tenant);
    }
    let error_parameter = if has_token { r#"error="invalid_token", "# } else { "" };
    if let Ok(value) = HeaderValue::try_from(format!(r#"Bearer {error_parameter}resource_metadata="{url}""#)) {
        response.headers_mut().insert(header::WWW_AUTHENTICATE, value);
    }
    response
}

/// Parses the `tenant` query parameter. It only selects the identity provider to advertise: a request's tenant always
/// comes from its token.
fn parse_tenant_hint(uri: &Uri) -> Option<Name> {
    form_urlencoded::parse(uri.query()?.as_bytes()).find(|(key, _)| key == "tenant")?.1.parse().ok()
}
