//! Builds and sends the HTTP request of a provider call, and checks the response's status.

use cordon_core::{ApiError, ErrorCode, Name, api::ProviderCall, limits};
use cordon_store::Provider;
use reqwest::{Method, Response, StatusCode, header};
use serde_json::Value;
use url::Url;

use super::target_url::{is_inside_api, resolve_target_url};
use crate::{
    error::{Result, unavailable_error},
    outbound::client::{REQUEST_TIMEOUT, get_http_client},
};

const MAX_REDIRECTS: usize = 3;

pub(super) struct ProviderRequest {
    method: Method,
    url: Url,
    body: Option<String>,
}

pub(super) fn build_request(provider: &Provider, call: ProviderCall) -> Result<ProviderRequest> {
    let method_name = call.method.unwrap_or_else(|| "GET".to_owned()).to_ascii_uppercase();
    let method = match method_name.parse::<Method>() {
        Ok(method) if provider.methods.contains(&method_name) => method,
        _ => {
            let allowed_methods = provider.methods.join(", ");
            let problem = format!("must be one that the operator allows for this provider: {allowed_methods}");
            return Err(ApiError::invalid("method", problem));
        }
    };
    let mut url = resolve_target_url(provider, &call.path)?;
    for (key, values) in call.query.iter().flatten() {
        for value in values.as_array().map_or(std::slice::from_ref(values), Vec::as_slice) {
            match value {
                Value::String(text) => url.query_pairs_mut().append_pair(key, text),
                Value::Number(_) | Value::Bool(_) => url.query_pairs_mut().append_pair(key, &value.to_string()),
                _ => return Err(ApiError::invalid("query", "takes strings, numbers, booleans, and lists of those")),
            };
        }
    }
    limits::check_bytes("query", url.query().unwrap_or_default(), limits::MAX_QUERY_BYTES)?;
    let body = call.body.map(|body| body.to_string());
    limits::check_bytes("body", body.as_deref().unwrap_or_default(), limits::MAX_CONTENT_BYTES)?;
    Ok(ProviderRequest { method, url, body })
}

/// Returns `None` if the request fails, or takes longer than `REQUEST_TIMEOUT` including its redirects.
pub(super) async fn send_request(
    provider: &Provider,
    request: &ProviderRequest,
    access_token: &str,
) -> Option<Response> {
    tokio::time::timeout(REQUEST_TIMEOUT, send_following_redirects(provider, request, access_token)).await.ok()?
}

/// Follows the redirects of a GET while they stay inside the provider's API. Any other redirect is returned.
async fn send_following_redirects(
    provider: &Provider,
    request: &ProviderRequest,
    access_token: &str,
) -> Option<Response> {
    let http_client = get_http_client().ok()?;
    let mut url = request.url.clone();
    let mut redirect_count = 0;
    loop {
        let mut builder = http_client.request(request.method.clone(), url.clone()).bearer_auth(access_token);
        if let Some(body) = &request.body {
            builder = builder.header(header::CONTENT_TYPE, "application/json").body(body.clone());
        }
        let response = builder.send().await.ok()?;
        if !response.status().is_redirection() || request.method != Method::GET || redirect_count >= MAX_REDIRECTS {
            return Some(response);
        }
        match get_header(&response, "location").and_then(|location| url.join(location).ok()) {
            Some(next_url) if is_inside_api(provider, &next_url) => url = next_url,
            _ => return Some(response),
        }
        redirect_count += 1;
    }
}

/// Converts a rate limit or a server error into an `ApiError`. Any other status is passed on to the caller.
pub(super) fn check_response_status(provider_name: &Name, response: &Response) -> Result<()> {
    let status = response.status();
    let retry_after = get_header(response, "retry-after").and_then(|seconds| seconds.parse().ok());
    // GitHub reports a rate limit with status 403.
    let has_rate_limit_header = retry_after.is_some() || get_header(response, "x-ratelimit-remaining") == Some("0");
    let error = if status == StatusCode::TOO_MANY_REQUESTS || (status == StatusCode::FORBIDDEN && has_rate_limit_header)
    {
        ErrorCode::RateLimited
            .with_detail(format!("{provider_name} is rate-limiting this user's calls. Try again later."))
    } else if status.is_server_error() {
        unavailable_error(&format!("{provider_name} failed with status {}.", status.as_u16()))
    } else {
        return Ok(());
    };
    Err(ApiError { retry_after: retry_after.or(error.retry_after), ..error })
}

fn get_header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}
