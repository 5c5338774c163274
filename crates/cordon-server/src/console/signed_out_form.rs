//! The extractor for a form that is submitted without a session.

use axum::{
    extract::{FromRequest, Request},
    http::header,
    response::{IntoResponse, Response},
};
use cordon_core::ErrorCode;

use super::{error::ConsoleError, form::FormFields};
use crate::http::{body::RequestBody, problem::Problem};

/// No tenant's quota covers an unauthenticated body, so only this much is buffered. The longest token has 32 KiB.
const MAX_BUFFERED_BYTES: usize = 64 << 10;

/// A form that one of the console's own pages submitted. There is no session to derive a CSRF token from, so it
/// requires `Origin`, which the middleware validates.
pub(super) struct SignedOutForm(pub FormFields);

impl<S: Sync> FromRequest<S> for SignedOutForm {
    type Rejection = Response;

    async fn from_request(request: Request, _: &S) -> Result<Self, Response> {
        let (parts, body) = request.into_parts();
        let accepted_types = parts.headers.get(header::ACCEPT).and_then(|value| value.to_str().ok());
        let bytes = match RequestBody::from(body).read_prefix(MAX_BUFFERED_BYTES).await {
            Ok(bytes) => bytes,
            Err(error) if accepted_types.is_some_and(|types| types.contains("text/html")) => {
                return Err(ConsoleError(error).into_response());
            }
            Err(error) => return Err(Problem(error).into_response()),
        };
        if !parts.headers.contains_key(header::ORIGIN) {
            let detail = "Your browser sent no `Origin` header with that form, so you were not signed in.";
            return Err(ConsoleError(ErrorCode::Denied.with_detail(detail)).into_response());
        }
        Ok(Self(FormFields::parse(&bytes)))
    }
}
