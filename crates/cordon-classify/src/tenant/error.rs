//! The error of an invalid tenant rule.

/// An invalid entry in a tenant's list. The message never quotes the entry, which may be confidential.
#[derive(Debug, thiserror::Error)]
#[error("{list_name}[{index}] {reason}")]
pub struct RuleError {
    list_name: &'static str,
    index: usize,
    reason: String,
}

impl RuleError {
    pub(super) fn new(list_name: &'static str, index: usize, reason: impl Into<String>) -> Self {
        Self { list_name, index, reason: reason.into() }
    }
}
