//! Random credentials: tokens, access handles and sign-in secrets.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};

use super::key::generate_random_bytes;
use crate::Result;

/// 256 random bits after a prefix that the classifier detects. Only its digest is stored.
pub struct Secret(String);

impl Secret {
    pub(crate) fn generate_token() -> Result<Self> {
        Self::generate_with_prefix("cordon_tok_")
    }

    pub(crate) fn generate_handle() -> Result<Self> {
        Self::generate_with_prefix("cordon_hdl_")
    }

    pub(crate) fn generate_sign_in() -> Result<Self> {
        Self::generate_with_prefix("cordon_ses_")
    }

    fn generate_with_prefix(prefix: &str) -> Result<Self> {
        Ok(Self(format!("{prefix}{}", BASE64_URL_SAFE_NO_PAD.encode(generate_random_bytes::<32>()?))))
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    pub fn expose(self) -> String {
        self.0
    }
}
