//! Sign-in links and browser sessions. Each refers to a person token, and cannot be used as a bearer token itself.

use cordon_core::Time;
use uuid::Uuid;

use super::token_status::TokenStatus;
use crate::{Digest, Reader, Result, Secret, Store, Transaction};

#[derive(Clone, Copy)]
pub enum SignInKind {
    Link,
    Session,
}

impl Reader<'_> {
    /// The status of the token that an unexpired link or session refers to.
    pub async fn get_sign_in_token_status(&mut self, kind: SignInKind, secret: &str) -> Result<Option<TokenStatus>> {
        let query = "SELECT token_digest FROM sign_ins WHERE digest = ? AND expires_at > ?";
        let query = sql!(query, self.compute_sign_in_digest(kind, secret), self.now);
        // Not a join: during re-encryption, the token's row can hold a newer form of the digest.
        let Some(token_digest) = self.fetch_column::<Digest>("token_digest", query).await?.pop() else {
            return Ok(None);
        };
        self.select_token_status(sql!("WHERE t.digest = ?", token_digest)).await
    }

    fn compute_sign_in_digest(&self, kind: SignInKind, secret: &str) -> Digest {
        let purpose = match kind {
            SignInKind::Link => "sign-in link",
            SignInKind::Session => "console session",
        };
        self.keys.compute_digest(purpose, &[secret.as_bytes()])
    }
}

impl Transaction<'_> {
    pub async fn add_sign_in(&mut self, kind: SignInKind, token_id: Uuid, expires_at: Time) -> Result<Secret> {
        let secret = Secret::generate_sign_in()?;
        let insert =
            "INSERT INTO sign_ins (digest, token_digest, expires_at) SELECT ?, digest, ? FROM tokens WHERE id = ?";
        self.execute(sql!(insert, self.compute_sign_in_digest(kind, secret.as_str()), expires_at, token_id)).await?;
        Ok(secret)
    }

    /// Returns true only for the call that deletes the row.
    pub async fn delete_sign_in(&mut self, kind: SignInKind, secret: &str) -> Result<bool> {
        let digest = self.compute_sign_in_digest(kind, secret);
        self.has_rows(sql!("DELETE FROM sign_ins WHERE digest = ? RETURNING digest", digest)).await
    }
}

impl Store {
    pub async fn delete_expired_sign_ins(&self) -> Result<()> {
        let delete = sql!("DELETE FROM sign_ins WHERE expires_at < ?", self.clock.now());
        self.database.autocommit_executor().execute(delete).await
    }
}
