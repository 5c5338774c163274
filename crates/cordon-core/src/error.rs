//! The API's error type. An error never quotes a caller's text.

use std::fmt;

use serde::{Deserialize, Serialize};
use strum::{Display, IntoStaticStr};
use utoipa::ToSchema;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema, Display, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ErrorCode {
    Unauthenticated,
    NoActingUser,
    PersonRequired,
    RoleRequired,
    NotAMember,
    RoomForbids,
    SharingForbidden,
    SelfApproval,
    Denied,
    NotFound,
    MethodNotAllowed,
    Pending,
    AlreadyDecided,
    NothingReleasable,
    IdempotencyConflict,
    NotConnected,
    Conflict,
    Expired,
    Exhausted,
    Revoked,
    Erased,
    Malformed,
    TooLarge,
    Invalid,
    RateLimited,
    Unavailable,
}

impl ErrorCode {
    pub fn http_status(self) -> u16 {
        match self {
            Self::Malformed => 400,
            Self::Unauthenticated => 401,
            Self::NoActingUser
            | Self::PersonRequired
            | Self::RoleRequired
            | Self::NotAMember
            | Self::RoomForbids
            | Self::SharingForbidden
            | Self::SelfApproval
            | Self::Denied => 403,
            Self::NotFound => 404,
            Self::MethodNotAllowed => 405,
            Self::Pending
            | Self::AlreadyDecided
            | Self::NothingReleasable
            | Self::IdempotencyConflict
            | Self::NotConnected
            | Self::Conflict => 409,
            Self::Expired | Self::Exhausted | Self::Revoked | Self::Erased => 410,
            Self::TooLarge => 413,
            Self::Invalid => 422,
            Self::RateLimited => 429,
            Self::Unavailable => 503,
        }
    }

    pub fn with_detail(self, detail: impl Into<String>) -> ApiError {
        let retry_after = matches!(self, Self::RateLimited | Self::Unavailable).then_some(1);
        ApiError { code: self, detail: detail.into(), retry_after }
    }
}

/// Why a request failed. Over HTTP it is an RFC 9457 problem, with `type`, `title` and `status` as well.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ApiError {
    pub code: ErrorCode,
    /// A sentence that an agent can repeat to its user.
    pub detail: String,
    /// Seconds to wait before trying again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry_after: Option<u64>,
}

impl ApiError {
    /// The same error for a hidden resource and for one that never existed.
    pub fn not_found(resource: &'static str) -> Self {
        ErrorCode::NotFound.with_detail(format!("There is no such {resource}, or it is not yours to see."))
    }

    pub fn invalid(field: &str, problem: impl fmt::Display) -> Self {
        ErrorCode::Invalid.with_detail(format!("`{field}` {problem}."))
    }

    pub fn too_large(field: &str, size: usize, limit: usize, unit: &str) -> Self {
        ErrorCode::TooLarge.with_detail(format!("`{field}` is over its limit of {limit} {unit}: it has {size}."))
    }

    /// Prefixes the detail with the index of the batch item that failed.
    #[must_use]
    pub fn at_item(self, list: &str, index: usize) -> Self {
        Self { detail: format!("In `{list}[{index}]`: {}", self.detail), ..self }
    }
}

impl fmt::Display for ApiError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", self.code, self.detail)
    }
}

impl std::error::Error for ApiError {}
