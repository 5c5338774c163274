//! Issues, lists, rotates and revokes tokens.

use std::collections::HashMap;

use cordon_core::{
    ApiError, AuditRecord, Caller, ErrorCode, Name, PrincipalKind, Roles, Viewer,
    api::{AuditAction, Identity, IssuedToken, NewToken, PageQuery, TokenKind, TokenPage, TokenSummary},
    authz::{self, token::TokenBinding},
    limits,
};
use cordon_store::{GuestSource, StoredToken, Transaction};
use uuid::Uuid;

use crate::{
    error::{Result, not_a_member_error},
    pagination::parse_cursor,
    policy::{check_name, is_protected_name},
    service::Service,
};

/// The default lifetime of a token that an app issues.
const APP_ISSUED_TTL_SECONDS: u32 = 3600;
/// The default lifetime of a token that a person issues.
const PERSON_ISSUED_TTL_SECONDS: u32 = 90 * 86_400;

impl Service {
    pub async fn issue_token(&self, caller: &Caller, request: NewToken) -> Result<IssuedToken> {
        self.run_audited(AuditRecord::new(caller, AuditAction::TokenIssue), async |audit| {
            let TokenBinding { user, project, role_mask } = authz::token::authorize_issue(caller, &request)?;
            if let Some(project) = &project {
                let policy = self.context.policies.get(&caller.tenant).await?;
                let rules = (!authz::project::can_bind_masked_name(caller, project)).then_some(&*policy.rules);
                check_name("project", Some(project), rules)?;
            }
            let default_ttl_seconds =
                if caller.app().is_some() { APP_ISSUED_TTL_SECONDS } else { PERSON_ISSUED_TTL_SECONDS };
            let ttl_seconds = limits::check_range("ttl_seconds", request.ttl_seconds, 1..=limits::MAX_TTL_SECONDS)?
                .unwrap_or(default_ttl_seconds);

            let mut transaction = self.begin_transaction(caller).await?;
            if caller.app().is_some() {
                provision_user(&mut transaction, &caller.tenant, &user, request.guest).await?;
            }
            if let Some(channel) = &request.channel {
                let state = transaction.get_channel_state(&caller.tenant, channel, Some(&user)).await?;
                if !state.is_some_and(|state| state.is_member) {
                    return Err(not_a_member_error());
                }
            }
            let mut expires_at = transaction.now.plus_seconds(ttl_seconds);
            if let Some(issuer_expires_at) = caller.token_expires_at {
                expires_at = expires_at.min(issuer_expires_at);
            }
            let summary = TokenSummary {
                id: Uuid::now_v7(),
                kind: request.kind,
                user: Some(user),
                app: caller.app().map(|app| app.name.clone()),
                agent: request.agent.clone(),
                channel: request.channel.clone(),
                conversation: request.conversation.clone(),
                share: request.share.unwrap_or(false),
                project,
                issuer_id: Some(caller.token_id),
                created_at: transaction.now,
                expires_at: Some(expires_at),
            };
            let token = StoredToken { tenant: caller.tenant.clone(), summary, role_mask };
            let secret = transaction.add_token(&token).await?;
            audit.event.target = Some(token.summary.id.to_string());
            audit.commit(transaction).await?;
            Ok(IssuedToken { id: token.summary.id, token: secret.expose(), expires_at: token.summary.expires_at })
        })
        .await
    }

    pub async fn list_tokens(&self, caller: &Caller, query: PageQuery) -> Result<TokenPage> {
        self.run_audited_on_error(AuditRecord::new(caller, AuditAction::TokenList), async |_| {
            caller.require_app_or_person()?;
            let cursor = parse_cursor(query.cursor.as_deref())?;
            let limit = limits::resolve_page_size(query.limit)?;
            let mut page = self.store.reader().list_tokens(caller, cursor, limit).await?;
            let policy = self.context.policies.get(&caller.tenant).await?;
            let mut is_masked_by_name = HashMap::new();
            let mut is_masked = |name: &Name| {
                *is_masked_by_name.entry(name.clone()).or_insert_with(|| is_protected_name(name, Some(&policy.rules)))
            };
            for token in &mut page.items {
                if !authz::token::can_see_project(caller, token) || token.project.as_ref().is_some_and(&mut is_masked) {
                    token.project = None;
                }
            }
            Ok(TokenPage { next: page.next_cursor(), tokens: page.items })
        })
        .await
    }

    /// Also revokes the tokens that the token `id` issued.
    pub async fn revoke_token(&self, caller: &Caller, id: Uuid) -> Result<()> {
        let record = AuditRecord::new(caller, AuditAction::TokenRevoke).with_target(id);
        self.run_audited(record, async |audit| {
            caller.require_app_or_person()?;
            let mut transaction = self.begin_transaction(caller).await?;
            let token = transaction.get_token(caller, id).await?.ok_or_else(|| ApiError::not_found("token"))?;
            transaction.revoke_token(&token).await?;
            audit.commit(transaction).await
        })
        .await
    }

    pub async fn rotate_token(&self, caller: &Caller, id: Uuid) -> Result<IssuedToken> {
        let record = AuditRecord::new(caller, AuditAction::TokenRotate).with_target(id);
        self.run_audited(record, async |audit| {
            let mut transaction = self.begin_transaction(caller).await?;
            let token = transaction.get_token(caller, id).await?.ok_or_else(|| ApiError::not_found("token"))?;
            authz::token::check_can_rotate(caller, &token.summary)?;
            if transaction.is_federated_token(&token).await? {
                return Err(ErrorCode::Invalid.with_detail("Only its identity provider can renew this token."));
            }
            let secret = transaction.rotate_token(&token).await?;
            audit.commit(transaction).await?;
            Ok(IssuedToken { id, token: secret.expose(), expires_at: token.summary.expires_at })
        })
        .await
    }

    pub fn get_identity(&self, caller: &Caller) -> Identity {
        let viewer = caller.viewer();
        let (kind, roles) = match viewer.map(|viewer| &viewer.kind) {
            None => (TokenKind::App, Roles::NONE),
            Some(PrincipalKind::Person(roles)) => (TokenKind::Person, *roles),
            Some(PrincipalKind::Agent(_)) => (TokenKind::Agent, Roles::NONE),
        };
        Identity {
            tenant: caller.tenant.clone(),
            token_id: caller.token_id,
            kind,
            user: caller.user().cloned(),
            app: caller.app().map(|app| app.name.clone()),
            roles: roles.to_vec(),
            guest: viewer.is_some_and(|viewer| viewer.is_guest),
            agent: viewer.and_then(Viewer::agent_name).cloned(),
            channel: viewer.and_then(Viewer::channel).cloned(),
            conversation: viewer.and_then(Viewer::conversation).cloned(),
            share: viewer.is_some_and(Viewer::is_sharing),
            project: viewer.and_then(|viewer| viewer.project.clone()),
            expires_at: caller.token_expires_at,
        }
    }
}

/// Creates `user` the first time that an app requests a token for them, and sets their guest flag if it is given.
async fn provision_user(
    transaction: &mut Transaction<'_>,
    tenant: &Name,
    user: &Name,
    is_guest: Option<bool>,
) -> Result<()> {
    let users = std::slice::from_ref(user);
    match transaction.get_user(tenant, user).await? {
        None => transaction.add_users(tenant, users).await?,
        Some(existing) if existing.active => {}
        Some(_) => {
            let detail = "That user is deactivated. Only the operator can reactivate them.";
            return Err(ErrorCode::Unauthenticated.with_detail(detail));
        }
    }
    if let Some(is_guest) = is_guest {
        transaction.mark_guests(tenant, users, is_guest, GuestSource::App).await?;
    }
    Ok(())
}
