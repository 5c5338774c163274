//! Resolves a token to its caller, from the current state of the directory.

use cordon_core::{
    Actor, Agent, App, Caller, Name, PrincipalKind, Roles, Room, Viewer,
    api::{TokenKind, TokenSummary},
};

use super::tokens::StoredToken;
use crate::{
    Reader, Result, StoreError,
    db::{Row, Sql},
};

const SELECT_TOKEN_STATUS: &str = "SELECT t.*, u.roles, u.guest_by, u.active, p.person_tokens, p.roles AS app_roles,
        c.external, m.user_name AS member,
        EXISTS (SELECT 1 FROM memberships o
            WHERE o.tenant = t.tenant AND o.channel = t.channel AND o.list_id = c.list_id AND o.outsider) AS has_guests
    FROM tokens t
    LEFT JOIN users u ON u.tenant = t.tenant AND u.name = t.user_name
    LEFT JOIN apps p ON p.tenant = t.tenant AND p.name = t.app
    LEFT JOIN channels c ON c.tenant = t.tenant AND c.name = t.channel
    LEFT JOIN memberships m
        ON m.tenant = t.tenant AND m.channel = t.channel AND m.list_id = c.list_id AND m.user_name = t.user_name";

pub struct TokenStatus {
    pub caller: Caller,
    /// It is neither revoked nor expired, and its user is active or its app exists.
    pub is_valid: bool,
    /// False only for an agent whose user is no longer a member of its channel.
    pub is_channel_member: bool,
}

impl Reader<'_> {
    pub async fn get_bearer_token_status(&mut self, bearer: &str) -> Result<Option<TokenStatus>> {
        self.select_token_status(sql!("WHERE t.digest = ?", self.compute_token_digest(bearer))).await
    }

    /// Reloads an authenticated caller's token, as a transaction does before it acts for them.
    pub async fn get_token_status(&mut self, caller: &Caller) -> Result<Option<TokenStatus>> {
        self.select_token_status(sql!("WHERE t.id = ?", caller.token_id)).await
    }

    /// `where_clause` selects one row of `tokens t`.
    pub(super) async fn select_token_status(&mut self, where_clause: Sql) -> Result<Option<TokenStatus>> {
        let Some(row) = self.fetch_optional(sql!(SELECT_TOKEN_STATUS).append(where_clause)).await? else {
            return Ok(None);
        };
        let StoredToken { tenant, summary: token, role_mask } = self.decode_token(&row)?;
        let is_channel_member = token.channel.is_none() || row.get_optional::<Name>("member")?.is_some();
        let is_holder_active = match token.kind {
            TokenKind::App => row.get_optional::<bool>("person_tokens")?.is_some(),
            TokenKind::Person | TokenKind::Agent => row.get("active")?,
        };
        let is_expired = token.expires_at.is_some_and(|expires_at| expires_at <= self.now);
        let is_valid = is_holder_active && !row.get::<bool>("revoked")? && !is_expired;
        let caller = Caller {
            token_id: token.id,
            token_expires_at: token.expires_at,
            actor: decode_actor(&row, &tenant, token, role_mask)?,
            tenant,
        };
        Ok(Some(TokenStatus { caller, is_valid, is_channel_member }))
    }
}

fn decode_actor(row: &Row, tenant: &Name, token: TokenSummary, role_mask: Roles) -> Result<Actor> {
    let kind = match token.kind {
        TokenKind::App => {
            return Ok(Actor::App(App {
                name: token.app.ok_or(StoreError::Corrupt("an app token has no app"))?,
                issues_person_tokens: row.get_optional("person_tokens")?.unwrap_or(false),
                roles: row.get_optional("app_roles")?.unwrap_or(Roles::NONE),
            }));
        }
        // A federated token's roles come from its identity provider, not from its user's row.
        TokenKind::Person if row.get("vouched")? => PrincipalKind::Person(role_mask),
        TokenKind::Person => PrincipalKind::Person(Roles(row.get::<Roles>("roles")?.0 & role_mask.0)),
        TokenKind::Agent => {
            let has_outsiders = row.get_optional("external")?.unwrap_or(true) || row.get("has_guests")?;
            let room = match token.channel {
                Some(name) => Room::Channel { name, has_outsiders },
                None if token.share => Room::Sharing,
                None => Room::Direct,
            };
            let name = token.agent.ok_or(StoreError::Corrupt("an agent token has no agent"))?;
            PrincipalKind::Agent(Agent { name, room, conversation: token.conversation })
        }
    };
    Ok(Actor::User(Viewer {
        tenant: tenant.clone(),
        user: token.user.ok_or(StoreError::Corrupt("a person or agent token has no user"))?,
        is_guest: row.get_optional::<String>("guest_by")?.is_some(),
        project: token.project,
        kind,
    }))
}
