//! Encrypts text that the console passes in URLs.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use uuid::Uuid;

use crate::{Result, Store};

impl Store {
    /// Returns URL-safe base64 that decrypts only with the same `token_id`.
    pub fn seal_for_url(&self, token_id: Uuid, text: &str) -> Result<String> {
        let sealed = self.keys.wrapping.seal("console url", &[token_id.as_bytes()], text.as_bytes())?;
        Ok(BASE64_URL_SAFE_NO_PAD.encode(sealed))
    }

    pub fn open_from_url(&self, token_id: Uuid, encoded: &str) -> Option<String> {
        let sealed = BASE64_URL_SAFE_NO_PAD.decode(encoded).ok()?;
        String::from_utf8(self.keys.wrapping.open("console url", &[token_id.as_bytes()], sealed).ok()?).ok()
    }
}
