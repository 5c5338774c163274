//! Who may issue, list, revoke and rotate a token.

use uuid::Uuid;

use super::project;
use crate::{
    Actor, ApiError, Caller, ErrorCode, Name, Role, Roles, Viewer,
    api::{NewToken, TokenKind, TokenSummary},
};

/// The tokens of a tenant that a caller may list and revoke.
#[derive(Debug, PartialEq, Eq)]
pub enum TokenScope<'a> {
    All,
    /// Those that this app holds or issued.
    OfApp {
        app: &'a Name,
    },
    OfUser {
        user: &'a Name,
    },
    /// Only the caller's own token.
    Single {
        id: Uuid,
    },
}

pub fn get_scope(caller: &Caller) -> TokenScope<'_> {
    match &caller.actor {
        Actor::App(app) => TokenScope::OfApp { app: &app.name },
        Actor::User(viewer) if viewer.has_role(Role::Admin) => TokenScope::All,
        Actor::User(viewer) if viewer.is_person() => TokenScope::OfUser { user: &viewer.user },
        Actor::User(_) => TokenScope::Single { id: caller.token_id },
    }
}

/// What a new token is bound to.
#[derive(Debug)]
pub struct TokenBinding {
    pub user: Name,
    pub project: Option<Name>,
    /// Those of its user's roles that it may hold.
    pub role_mask: Roles,
}

/// Checks that `caller` may issue the token that `request` describes. Channel membership is checked later, inside
/// the transaction.
pub fn authorize_issue(caller: &Caller, request: &NewToken) -> Result<TokenBinding, ApiError> {
    let binding = match &caller.actor {
        Actor::App(app) => {
            if request.kind == TokenKind::Person && !app.issues_person_tokens {
                return Err(ErrorCode::RoleRequired
                    .with_detail("The operator has not allowed this app to issue person tokens."));
            }
            TokenBinding {
                user: request.user.clone().ok_or_else(|| ApiError::invalid("user", "is required"))?,
                project: request.project.clone(),
                role_mask: if request.kind == TokenKind::Person { app.roles } else { Roles::NONE },
            }
        }
        Actor::User(_) => {
            let person = caller.require_person()?;
            check_is_own_agent(person, request)?;
            let project = project::resolve_for_write(person, request.project.as_ref())?;
            TokenBinding { user: person.user.clone(), project, role_mask: Roles::NONE }
        }
    };
    check_room_fields(request)?;
    Ok(binding)
}

fn check_is_own_agent(person: &Viewer, request: &NewToken) -> Result<(), ApiError> {
    let app_only_operation = if request.user.as_ref().is_some_and(|user| *user != person.user) {
        "get a token for another user"
    } else if request.kind == TokenKind::Person {
        "issue a person token"
    } else if request.guest.is_some() {
        "mark a guest"
    } else if request.channel.is_some() && request.conversation.is_some() {
        "put an agent in a channel's conversation"
    } else {
        return Ok(());
    };
    Err(ErrorCode::RoleRequired.with_detail(format!("Only an app can {app_only_operation}.")))
}

fn check_room_fields(request: &NewToken) -> Result<(), ApiError> {
    let is_sharing = request.share == Some(true);
    match request.kind {
        TokenKind::App => Err(ErrorCode::RoleRequired.with_detail("Only the operator makes apps.")),
        TokenKind::Agent if request.agent.is_none() => Err(ApiError::invalid("agent", "is required")),
        TokenKind::Agent if is_sharing && request.channel.is_some() => {
            Err(ApiError::invalid("share", "is only for a direct room"))
        }
        // A direct conversation's memories may be derived from private ones, which this agent could then republish.
        TokenKind::Agent if is_sharing && request.conversation.is_some() => {
            Err(ApiError::invalid("share", "cannot go with `conversation`"))
        }
        TokenKind::Agent => Ok(()),
        TokenKind::Person => {
            for (field, is_set) in [
                ("agent", request.agent.is_some()),
                ("channel", request.channel.is_some()),
                ("conversation", request.conversation.is_some()),
                ("share", is_sharing),
            ] {
                if is_set {
                    return Err(ApiError::invalid(field, "is only for an agent token"));
                }
            }
            Ok(())
        }
    }
}

/// For a token in the caller's scope.
pub fn check_can_rotate(caller: &Caller, token: &TokenSummary) -> Result<(), ApiError> {
    if token.id != caller.token_id && token.issuer_id != Some(caller.token_id) {
        return Err(
            ErrorCode::RoleRequired.with_detail("Only a token's holder or issuer can rotate it. You can revoke it.")
        );
    }
    Ok(())
}

/// A project's name is its user's text, which the admin role does not open.
pub fn can_see_project(caller: &Caller, token: &TokenSummary) -> bool {
    caller.user().is_none_or(|user| token.user.as_ref() == Some(user))
}

/// Checks a request for a console sign-in link for `user`. An app must also pass [`authorize_issue`].
pub fn check_can_create_sign_in_link(caller: &Caller, user: Option<&Name>) -> Result<(), ApiError> {
    caller.require_app_or_person()?;
    if caller.app().is_none() && user.is_some() && user != caller.user() {
        return Err(ErrorCode::RoleRequired.with_detail("Only an app can get a link for another user."));
    }
    Ok(())
}
