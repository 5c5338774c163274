//! The result and error types of the console's handlers.

use axum::{
    Extension,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use cordon_core::ApiError;

pub(super) type PageResult = Result<Response, ConsoleError>;

/// A handler's error. Its response has no body: the middleware renders the error page from the response extension.
pub(super) struct ConsoleError(pub ApiError);

impl From<ApiError> for ConsoleError {
    fn from(error: ApiError) -> Self {
        Self(error)
    }
}

impl IntoResponse for ConsoleError {
    fn into_response(self) -> Response {
        (get_status_code(&self.0), Extension(self.0)).into_response()
    }
}

pub(super) fn get_status_code(error: &ApiError) -> StatusCode {
    StatusCode::from_u16(error.code.http_status()).unwrap_or(StatusCode::SERVICE_UNAVAILABLE)
}
