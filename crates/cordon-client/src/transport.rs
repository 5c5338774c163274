//! Builds, sends and retries HTTP requests, and decodes their responses.

use std::time::{Duration, Instant};

use cordon_core::ApiError;
use reqwest::{
    Method, RequestBuilder, Response, StatusCode,
    header::{AUTHORIZATION, ETAG, HeaderValue, RETRY_AFTER},
    redirect,
};
use serde::{Serialize, de::DeserializeOwned};
use url::{Host, Url};

use crate::{Error, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Well above the maximum long-poll duration of 60 seconds.
const READ_TIMEOUT: Duration = Duration::from_mins(5);
const DEFAULT_RETRY_TIMEOUT: Duration = Duration::from_secs(30);
const MIN_RETRY_DELAY: Duration = Duration::from_millis(100);

/// A client for one server and one token. Cloning is cheap.
#[derive(Clone, Debug)]
pub struct Client {
    http: reqwest::Client,
    server: Url,
    authorization: HeaderValue,
    retry_timeout: Duration,
}

impl Client {
    /// Opens no connection. `url` may have a path, for a server behind a proxy.
    pub fn new(url: &str, token: &str) -> Result<Self> {
        let has_no_credentials_or_query =
            |url: &Url| url.username().is_empty() && url.password().is_none() && url.query().is_none();
        let server = Url::parse(url)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https") && has_no_credentials_or_query(url))
            .ok_or(Error::RequestNotSent("the server's address must look like http://127.0.0.1:7411"))?;

        // A redirect would resend the body, which may contain a handle, to an address that the caller did not choose.
        let mut builder = reqwest::Client::builder()
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(READ_TIMEOUT);
        if is_loopback(&server) {
            builder = builder.no_proxy();
            if server.scheme() == "http" {
                // Loading the platform's certificates takes longer than a local search.
                builder = builder.tls_certs_only([]);
            }
        }
        let http =
            builder.build().map_err(|_| Error::RequestNotSent("the platform's TLS certificates cannot be loaded"))?;
        Ok(Self { http, server, authorization: build_bearer_header(token)?, retry_timeout: DEFAULT_RETRY_TIMEOUT })
    }

    /// Returns a client for another `token` that shares this client's connection pool.
    pub fn with_token(&self, token: &str) -> Result<Self> {
        Ok(Self { authorization: build_bearer_header(token)?, ..self.clone() })
    }

    /// Sets how long one request is retried while the server sends `Retry-After`. The default is 30 seconds, and zero
    /// disables retries.
    ///
    /// `rate_limited` is always retried, because the request had no effect. `unavailable` is retried only for
    /// idempotent requests: reads, `PUT`s, and writes that have an idempotency key.
    #[must_use]
    pub fn with_retry_timeout(self, retry_timeout: Duration) -> Self {
        Self { retry_timeout, ..self }
    }

    /// The server's URL, without a trailing slash.
    pub fn url(&self) -> &str {
        self.server.as_str().trim_end_matches('/')
    }

    pub(crate) fn get(&self, path: &[&str]) -> Result<ApiRequest<'_>> {
        Ok(self.build_request(Method::GET, path)?.with_idempotent(true))
    }

    pub(crate) fn put(&self, path: &[&str], body: &impl Serialize) -> Result<ApiRequest<'_>> {
        Ok(self.build_request(Method::PUT, path)?.map_builder(|builder| builder.json(body)).with_idempotent(true))
    }

    pub(crate) fn post(&self, path: &[&str], body: &impl Serialize) -> Result<ApiRequest<'_>> {
        Ok(self.build_request(Method::POST, path)?.map_builder(|builder| builder.json(body)))
    }

    pub(crate) fn delete(&self, path: &[&str]) -> Result<ApiRequest<'_>> {
        self.build_request(Method::DELETE, path)
    }

    pub(crate) fn build_request(&self, method: Method, path: &[&str]) -> Result<ApiRequest<'_>> {
        // URL normalisation removes these segments even if escaped, so the request would reach another route.
        if path.iter().any(|segment| matches!(*segment, "." | "..")) {
            return Err(Error::RequestNotSent("the names `.` and `..` cannot be sent in a path"));
        }
        let mut url = self.server.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(path);
        }
        let builder = self.http.request(method, url).header(AUTHORIZATION, self.authorization.clone());
        Ok(ApiRequest { client: self, builder, is_idempotent: false })
    }

    fn build_transport_error(&self, source: reqwest::Error) -> Error {
        // The URL is removed because its query string may contain a tag.
        Error::Unreachable { server: self.url().to_owned(), source: source.without_url() }
    }

    async fn decode_response<T: DeserializeOwned>(&self, response: Response) -> Result<T> {
        let status = response.status().as_u16();
        let body = response.bytes().await.map_err(|error| self.build_transport_error(error))?;
        serde_json::from_slice(&body).map_err(|_| Error::UnexpectedResponse { server: self.url().to_owned(), status })
    }
}

pub(crate) struct ApiRequest<'a> {
    client: &'a Client,
    builder: RequestBuilder,
    is_idempotent: bool,
}

impl ApiRequest<'_> {
    pub fn with_query(self, query: &impl Serialize) -> Self {
        self.map_builder(|builder| builder.query(query))
    }

    pub fn with_respond_async(self) -> Self {
        self.map_builder(|builder| builder.header("prefer", "respond-async"))
    }

    pub fn with_idempotent(self, is_idempotent: bool) -> Self {
        Self { is_idempotent, ..self }
    }

    pub fn map_builder(self, transform: impl FnOnce(RequestBuilder) -> RequestBuilder) -> Self {
        Self { builder: transform(self.builder), ..self }
    }

    pub async fn receive_json<T: DeserializeOwned>(self) -> Result<T> {
        self.client.decode_response(self.send().await?).await
    }

    /// Also returns the response's `ETag`.
    pub async fn receive_json_with_etag<T: DeserializeOwned>(self) -> Result<(T, Option<String>)> {
        let response = self.send().await?;
        let etag = response.headers().get(ETAG).and_then(|value| value.to_str().ok()).map(str::to_owned);
        Ok((self.client.decode_response(response).await?, etag))
    }

    pub async fn receive_empty(self) -> Result<()> {
        self.send().await.map(drop)
    }

    async fn send(&self) -> Result<Response> {
        let started_at = Instant::now();
        loop {
            let request = self.builder.try_clone().ok_or(Error::RequestNotSent("the request cannot be encoded"))?;
            let response = request.send().await.map_err(|error| self.client.build_transport_error(error))?;
            if response.status().is_success() {
                return Ok(response);
            }
            match self.get_retry_delay(&response) {
                Some(delay) if delay <= self.client.retry_timeout.saturating_sub(started_at.elapsed()) => {
                    tokio::time::sleep(delay).await;
                }
                _ => return Err(self.client.decode_response::<ApiError>(response).await?.into()),
            }
        }
    }

    fn get_retry_delay(&self, response: &Response) -> Option<Duration> {
        let may_retry = match response.status() {
            StatusCode::TOO_MANY_REQUESTS => true,
            StatusCode::SERVICE_UNAVAILABLE => self.is_idempotent,
            _ => false,
        };
        let seconds = response.headers().get(RETRY_AFTER)?.to_str().ok()?.parse().ok()?;
        may_retry.then(|| Duration::from_secs(seconds).max(MIN_RETRY_DELAY))
    }
}

fn build_bearer_header(token: &str) -> Result<HeaderValue> {
    let mut value = HeaderValue::try_from(format!("Bearer {}", token.trim()))
        .map_err(|_| Error::RequestNotSent("the token contains characters that are invalid in an HTTP header"))?;
    value.set_sensitive(true);
    Ok(value)
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}
