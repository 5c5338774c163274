//! The defaults for a token that no other token issued.

use cordon_core::{
    Time,
    api::{TokenKind, TokenSummary},
};
use uuid::Uuid;

/// Returns a summary with a new id and without a holder, bindings or expiry.
pub(crate) fn build_token_summary(kind: TokenKind, created_at: Time) -> TokenSummary {
    TokenSummary {
        id: Uuid::now_v7(),
        kind,
        user: None,
        app: None,
        agent: None,
        channel: None,
        conversation: None,
        share: false,
        project: None,
        issuer_id: None,
        created_at,
        expires_at: None,
    }
}
