//! Console sign-in: a single-use link is previewed, confirmed and exchanged for a session, whose token is revalidated
//! on every request. Nothing else creates a session.

use cordon_core::{
    Actor, ApiError, AuditRecord, Caller, ErrorCode, Name, Time,
    api::{AuditAction, NewSignInLink, NewToken, SIGN_IN_LINK_PATH, SignInLink, TokenKind, is_console_page},
    authz,
};
use cordon_store::{SignInKind, Transaction};
use uuid::Uuid;

use crate::{error::Result, service::Service};

const LINK_TTL_SECONDS: u32 = 300;
pub(super) const SESSION_TTL_SECONDS: u32 = 12 * 3600;

/// The value and expiry of a session cookie.
pub struct BrowserSession {
    pub secret: String,
    pub expires_at: Time,
}

#[derive(PartialEq, Eq)]
pub struct SignInAccount {
    pub tenant: Name,
    pub user: Name,
}

impl SignInAccount {
    fn from_caller(caller: &Caller) -> Result<Self> {
        Ok(Self { tenant: caller.tenant.clone(), user: caller.require_person()?.user.clone() })
    }
}

/// What a link's confirmation page states.
pub struct SignInPreview {
    pub account: SignInAccount,
    /// Whose session the browser has now, if that is another user or tenant.
    pub replaced_account: Option<SignInAccount>,
    /// Valid only for this link and this browser session, so a page that did not name a session cannot replace it.
    pub confirmation_token: String,
}

impl Service {
    pub async fn create_sign_in_link(&self, caller: &Caller, request: NewSignInLink) -> Result<SignInLink> {
        self.run_audited(AuditRecord::new(caller, AuditAction::SignInLink), async |audit| {
            caller.require_app_or_person()?;
            if request.next.as_deref().is_some_and(|next| !is_console_page(next)) {
                return Err(ApiError::invalid("next", "must be a page of the console, such as /console/memories"));
            }
            authz::token::check_can_create_sign_in_link(caller, request.user.as_ref())?;
            let token_id = match &caller.actor {
                // The new token's secret is discarded: the token is used only through the session.
                Actor::App(_) => {
                    let token = NewToken { kind: TokenKind::Person, user: request.user.clone(), ..NewToken::default() };
                    self.issue_token(caller, token).await?.id
                }
                Actor::User(_) => caller.token_id,
            };
            let mut transaction = self.begin_transaction(caller).await?;
            let (secret, expires_at) = create_link(&mut transaction, token_id).await?;
            audit.event.target = request.user.as_ref().map(ToString::to_string);
            audit.commit(transaction).await?;

            let mut url = self.public_url().clone();
            url.set_path(&format!("{SIGN_IN_LINK_PATH}{secret}"));
            if let Some(next) = &request.next {
                url.query_pairs_mut().append_pair("next", next);
            }
            Ok(SignInLink { url: url.into(), expires_at })
        })
        .await
    }

    /// Does not consume the link. `session_secret` is the browser's current session cookie, or empty.
    pub async fn preview_sign_in_link(&self, link_secret: &str, session_secret: &str) -> Result<SignInPreview> {
        let account = SignInAccount::from_caller(&self.authenticate_link(link_secret).await?)?;
        let session_caller = self.find_session_caller(session_secret).await?;
        let session_account = session_caller.as_ref().map(SignInAccount::from_caller).transpose()?;
        Ok(SignInPreview {
            replaced_account: session_account.filter(|session_account| *session_account != account),
            account,
            confirmation_token: self.compute_csrf_token(&build_confirmation_scope(link_secret, session_secret)),
        })
    }

    /// Deletes the link, ends the browser's current session, and creates a session for the link's token. Fails with
    /// `denied` unless `confirmation_token` is from a preview with the same two secrets.
    pub async fn redeem_sign_in_link(
        &self,
        link_secret: &str,
        session_secret: &str,
        confirmation_token: &str,
    ) -> Result<BrowserSession> {
        let caller = self.authenticate_link(link_secret).await?;
        self.run_audited(AuditRecord::new(&caller, AuditAction::SignInOpen), async |audit| {
            if !self.is_valid_csrf_token(&build_confirmation_scope(link_secret, session_secret), confirmation_token) {
                let detail = "This browser's session has changed since that page was loaded. Confirm again.";
                return Err(ErrorCode::Denied.with_detail(detail));
            }
            if let Some(session_caller) = self.find_session_caller(session_secret).await? {
                self.delete_session(&session_caller, session_secret).await?;
            }
            let mut transaction = self.begin_transaction(&caller).await?;
            if !transaction.delete_sign_in(SignInKind::Link, link_secret).await? {
                return Err(invalid_link_error());
            }
            let expires_at = transaction.now.plus_seconds(SESSION_TTL_SECONDS);
            let secret = transaction.add_sign_in(SignInKind::Session, caller.token_id, expires_at).await?;
            audit.commit(transaction).await?;
            Ok(BrowserSession { secret: secret.expose(), expires_at })
        })
        .await
    }

    async fn authenticate_link(&self, link_secret: &str) -> Result<Caller> {
        let status = self.store.reader().get_sign_in_token_status(SignInKind::Link, link_secret).await?;
        self.admit_call(status.ok_or_else(invalid_link_error)?, AuditAction::SignInOpen).await
    }

    async fn find_session_caller(&self, session_secret: &str) -> Result<Option<Caller>> {
        let status = self.store.reader().get_sign_in_token_status(SignInKind::Session, session_secret).await?;
        Ok(status.filter(|status| status.is_valid).map(|status| status.caller))
    }

    /// Returns the person who is signed in with `session_secret`.
    pub async fn authenticate_session(&self, session_secret: &str) -> Result<Caller> {
        let status = self.store.reader().get_sign_in_token_status(SignInKind::Session, session_secret).await?;
        let Some(status) = status.filter(|status| status.is_valid) else {
            return Err(ErrorCode::Unauthenticated.with_detail("You are not signed in."));
        };
        self.admit_call(status, AuditAction::CallAdmit).await
    }

    pub async fn delete_session(&self, caller: &Caller, session_secret: &str) -> Result<()> {
        self.run_audited(AuditRecord::new(caller, AuditAction::SignInClose), async |audit| {
            let mut transaction = self.begin_transaction(caller).await?;
            transaction.delete_sign_in(SignInKind::Session, session_secret).await?;
            audit.commit(transaction).await
        })
        .await
    }

    /// Cookies are not scoped by port, so the name includes the store's id. All nodes of one store use the same name.
    pub fn get_session_cookie_name(&self) -> String {
        format!("cordon_{:08x}", self.store.id().as_fields().0)
    }

    /// The token that a session's forms carry, to prove that they came from a page served to that session.
    pub fn compute_csrf_token(&self, session_secret: &str) -> String {
        hex::encode(self.store.compute_digest("form key", &[session_secret.as_bytes()]))
    }

    /// Compares keyed hashes, so the timing of the comparison reveals nothing about the expected token.
    pub fn is_valid_csrf_token(&self, session_secret: &str, csrf_token: &str) -> bool {
        let hash_token = |token: &str| self.store.compute_digest("form key check", &[token.as_bytes()]);
        hash_token(csrf_token) == hash_token(&self.compute_csrf_token(session_secret))
    }

    /// Encrypts a search query for use in a URL, because proxies log URLs and browsers keep them in their history.
    pub fn seal_for_url(&self, caller: &Caller, text: &str) -> Result<String> {
        Ok(self.store.seal_for_url(caller.token_id, text)?)
    }

    /// Decrypts the output of [`Self::seal_for_url`].
    pub fn open_from_url(&self, caller: &Caller, sealed: &str) -> Option<String> {
        self.store.open_from_url(caller.token_id, sealed)
    }
}

/// Creates a link for the person token `token_id`, and returns its secret and expiry.
pub(super) async fn create_link(transaction: &mut Transaction<'_>, token_id: Uuid) -> Result<(String, Time)> {
    let expires_at = transaction.now.plus_seconds(LINK_TTL_SECONDS);
    Ok((transaction.add_sign_in(SignInKind::Link, token_id, expires_at).await?.expose(), expires_at))
}

/// A valid secret contains no space, so the result equals no session's secret and no other pair's scope.
fn build_confirmation_scope(link_secret: &str, session_secret: &str) -> String {
    format!("{link_secret} {session_secret}")
}

fn invalid_link_error() -> ApiError {
    ErrorCode::Unauthenticated.with_detail("That link has been used or has expired. Each works once, for five minutes.")
}
