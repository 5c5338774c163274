//! Extractors for API requests. The token is authenticated before the path, query or body is parsed.

use std::{convert::Infallible, str::FromStr, sync::Arc};

use axum::{
    RequestPartsExt,
    extract::{FromRequest, RawPathParams, Request},
    http::{HeaderMap, request::Parts},
};
use cordon_core::{ApiError, Caller, api, api::AuditAction};
use cordon_service::Service;
use serde::de::DeserializeOwned;
use uuid::Uuid;

use super::{body::RequestBody, headers::get_bearer_token, problem::Problem};

pub(super) struct UnauthenticatedRequest {
    service: Arc<Service>,
    parts: Parts,
    body: RequestBody,
}

/// A request with a valid token. Its parse errors are audited as failed attempts at `action`.
pub(super) struct AuthenticatedRequest {
    pub service: Arc<Service>,
    pub caller: Caller,
    action: AuditAction,
    parts: Parts,
    body: RequestBody,
}

impl FromRequest<Arc<Service>> for UnauthenticatedRequest {
    type Rejection = Infallible;

    async fn from_request(request: Request, service: &Arc<Service>) -> Result<Self, Infallible> {
        let (parts, body) = request.into_parts();
        Ok(Self { service: service.clone(), parts, body: body.into() })
    }
}

impl UnauthenticatedRequest {
    pub async fn authenticate(self, action: AuditAction) -> Result<AuthenticatedRequest, Problem> {
        let Self { service, parts, body } = self;
        let caller = service.authenticate(get_bearer_token(&parts.headers), action).await?;
        Ok(AuthenticatedRequest { service, caller, action, parts, body })
    }
}

impl AuthenticatedRequest {
    pub fn headers(&self) -> &HeaderMap {
        &self.parts.headers
    }

    pub async fn parse_json_body<T: DeserializeOwned>(&mut self) -> Result<T, Problem> {
        let parsed = self.body.read_to_end().await.and_then(|bytes| api::parse_json(&bytes));
        self.audit_if_error(parsed).await
    }

    /// Parses an empty or `null` body as `{}`.
    pub async fn parse_optional_json_body<T: DeserializeOwned>(&mut self) -> Result<T, Problem> {
        let parsed = self.body.read_to_end().await.and_then(|bytes| match bytes.trim_ascii() {
            b"" | b"null" => api::parse_json(b"{}"),
            _ => api::parse_json(&bytes),
        });
        self.audit_if_error(parsed).await
    }

    pub async fn parse_query<T: DeserializeOwned>(&self) -> Result<T, Problem> {
        let pairs = form_urlencoded::parse(self.parts.uri.query().unwrap_or_default().as_bytes());
        self.audit_if_error(api::deserialize_request(serde_urlencoded::Deserializer::new(pairs))).await
    }

    /// Parses the `id` path parameter. An invalid UUID becomes the nil UUID, which is handled like any unknown id.
    pub async fn parse_path_id(&mut self) -> Uuid {
        self.find_path_parameter("id").await.unwrap_or_default()
    }

    pub async fn parse_path_parameter<T: FromStr>(&mut self, name: &str) -> Result<T, Problem> {
        let value = self.find_path_parameter(name).await;
        self.audit_if_error(value.ok_or_else(|| ApiError::invalid(name, "has an invalid value in the path"))).await
    }

    /// Returns `None` if the path parameter `name` is absent or cannot be parsed.
    async fn find_path_parameter<T: FromStr>(&mut self, name: &str) -> Option<T> {
        let parameters = self.parts.extract::<RawPathParams>().await.ok()?;
        parameters.iter().find(|(key, _)| *key == name)?.1.parse().ok()
    }

    pub async fn audit_if_error<T>(&self, result: Result<T, ApiError>) -> Result<T, Problem> {
        if let Err(error) = &result {
            self.service.audit_rejected_request(&self.caller, self.action, error.code).await;
        }
        Ok(result?)
    }
}
