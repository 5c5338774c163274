//! The errors that several use cases return.

use cordon_core::{ApiError, ErrorCode};

pub type Result<T, E = ApiError> = std::result::Result<T, E>;

pub(crate) fn unavailable_error(detail: &str) -> ApiError {
    ErrorCode::Unavailable.with_detail(format!("{detail} Try again shortly."))
}

pub(crate) fn unauthenticated_error() -> ApiError {
    ErrorCode::Unauthenticated
        .with_detail("The token is missing, unknown, expired or revoked, or its user is deactivated.")
}

pub(crate) fn not_a_member_error() -> ApiError {
    ErrorCode::NotAMember.with_detail("The user is not a member of that channel.")
}

pub(crate) fn memory_not_found_error() -> ApiError {
    ApiError::not_found("memory")
}

pub(crate) fn policy_changing_error() -> ApiError {
    unavailable_error("A change of policy is being applied.")
}
