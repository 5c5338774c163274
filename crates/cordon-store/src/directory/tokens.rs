//! Issues, lists, rotates and revokes tokens.

use cordon_core::{
    Caller, Name, Roles, Time,
    api::TokenSummary,
    authz::{self, token::TokenScope},
};
use uuid::Uuid;

use crate::{
    Digest, Page, Reader, Result, Secret, Store, Transaction,
    db::{Row, Sql},
};

pub struct StoredToken {
    pub tenant: Name,
    pub summary: TokenSummary,
    /// The upper bound on the roles that it takes from its user. A federated token holds exactly these roles.
    pub role_mask: Roles,
}

impl Reader<'_> {
    /// `None` unless the token is in the scope of `caller`, and neither revoked nor expired.
    pub async fn get_token(&mut self, caller: &Caller, id: Uuid) -> Result<Option<StoredToken>> {
        let query = self.build_scoped_token_query(caller).append(sql!("AND id = ?", id));
        self.fetch_optional(query).await?.map(|row| self.decode_token(&row)).transpose()
    }

    /// The tokens in the scope of `caller` that are neither revoked nor expired, newest first.
    pub async fn list_tokens(
        &mut self,
        caller: &Caller,
        before: Option<Uuid>,
        limit: u32,
    ) -> Result<Page<TokenSummary>> {
        let query = self
            .build_scoped_token_query(caller)
            .append_optional("AND id < ?", before)
            .append(sql!("ORDER BY id DESC LIMIT ?", limit + 1));
        let rows = self.fetch_all(query).await?;
        let tokens = rows.iter().map(|row| Ok(self.decode_token(row)?.summary)).collect::<Result<_>>()?;
        Ok(Page::new(tokens, limit, |token| token.id))
    }

    fn build_scoped_token_query(&self, caller: &Caller) -> Sql {
        let select = "SELECT * FROM tokens WHERE tenant = ? AND NOT revoked AND (expires_at IS NULL OR expires_at > ?)";
        let scope_condition = match authz::token::get_scope(caller) {
            TokenScope::All => sql!(""),
            TokenScope::OfApp { app } => sql!("AND app = ?", app),
            TokenScope::OfUser { user } => sql!("AND user_name = ?", user),
            TokenScope::Single { id } => sql!("AND id = ?", id),
        };
        sql!(select, &caller.tenant, self.now).append(scope_condition)
    }

    pub(crate) fn compute_token_digest(&self, secret: &str) -> Digest {
        self.keys.compute_digest("token", &[secret.as_bytes()])
    }

    pub(super) fn decode_token(&self, row: &Row) -> Result<StoredToken> {
        let id: Uuid = row.get("id")?;
        let project = match row.get_optional("sealed_project")? {
            Some(sealed) => Some(self.keys.wrapping.open_json("token project", &[id.as_bytes()], sealed)?),
            None => None,
        };
        let summary = TokenSummary {
            id,
            kind: row.parse("kind")?,
            user: row.get_optional("user_name")?,
            app: row.get_optional("app")?,
            agent: row.get_optional("agent")?,
            channel: row.get_optional("channel")?,
            conversation: row.get_optional("conversation")?,
            share: row.get("share")?,
            project,
            issuer_id: row.get_optional("issuer_id")?,
            created_at: row.get("created_at")?,
            expires_at: row.get_optional("expires_at")?,
        };
        Ok(StoredToken { tenant: row.get("tenant")?, summary, role_mask: row.get("role_mask")? })
    }
}

impl Transaction<'_> {
    pub async fn add_token(&mut self, token: &StoredToken) -> Result<Secret> {
        let secret = Secret::generate_token()?;
        let summary = &token.summary;
        let sealed_project = match &summary.project {
            Some(project) => Some(self.keys.wrapping.seal_json("token project", &[summary.id.as_bytes()], project)?),
            None => None,
        };
        let row = values![
            summary.id,
            self.compute_token_digest(secret.as_str()),
            &token.tenant,
            summary.kind.to_string(),
            summary.user.as_ref(),
            summary.app.as_ref(),
            summary.agent.as_ref(),
            summary.channel.as_ref(),
            summary.conversation.as_ref(),
            summary.share,
            sealed_project,
            token.role_mask,
            summary.issuer_id,
            false,
            summary.created_at,
            summary.expires_at,
        ];
        let target =
            "tokens (id, digest, tenant, kind, user_name, app, agent, channel, conversation, share, sealed_project,
            role_mask, issuer_id, revoked, created_at, expires_at)";
        self.insert_rows(target, vec![row], "").await?;
        Ok(secret)
    }

    /// Replaces the token's secret. The tokens that it issued stay valid.
    pub async fn rotate_token(&mut self, token: &StoredToken) -> Result<Secret> {
        let secret = Secret::generate_token()?;
        let digest = self.compute_token_digest(secret.as_str());
        self.execute(sql!("UPDATE tokens SET digest = ? WHERE id = ?", digest, token.summary.id)).await?;
        Ok(secret)
    }

    pub async fn revoke_token(&mut self, token: &StoredToken) -> Result<()> {
        self.revoke_tokens(&[token.summary.id]).await
    }

    /// Revokes `ids` and, transitively, every token that they issued.
    pub(crate) async fn revoke_tokens(&mut self, ids: &[Uuid]) -> Result<()> {
        self.execute(sql!("UPDATE tokens SET revoked = TRUE WHERE id IN ?", ids)).await?;
        let mut issuer_ids = ids.to_vec();
        while !issuer_ids.is_empty() {
            let update =
                sql!("UPDATE tokens SET revoked = TRUE WHERE issuer_id IN ? RETURNING id", issuer_ids.as_slice());
            issuer_ids = self.fetch_column("id", update).await?;
        }
        Ok(())
    }
}

impl Store {
    /// Deletes up to 5,000 tokens. Apps issue one for every conversation turn, so expired ones must not accumulate.
    pub async fn delete_tokens_expired_before(&self, time: Time) -> Result<()> {
        let delete = "DELETE FROM tokens WHERE id IN (SELECT id FROM tokens WHERE expires_at < ? LIMIT 5000)";
        self.database.autocommit_executor().execute(sql!(delete, time)).await
    }
}
