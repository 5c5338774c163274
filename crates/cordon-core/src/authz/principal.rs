//! The kind of caller and the role that an operation requires.

use crate::{ApiError, Caller, ErrorCode, Role, Viewer};

impl Caller {
    /// A user, in person or through an agent.
    pub fn require_user(&self) -> Result<&Viewer, ApiError> {
        self.viewer().ok_or_else(|| {
            ErrorCode::NoActingUser
                .with_detail("An app acts for nobody. Issue an agent token for the user, and call with that.")
        })
    }

    pub fn require_person(&self) -> Result<&Viewer, ApiError> {
        let viewer = self.require_user()?;
        if !viewer.is_person() {
            return Err(
                ErrorCode::PersonRequired.with_detail("An agent cannot do this. The user must do it in person.")
            );
        }
        Ok(viewer)
    }

    /// A person who holds at least one of `roles`.
    pub fn require_any_role(&self, roles: &[Role]) -> Result<&Viewer, ApiError> {
        let person = self.require_person()?;
        if !roles.iter().any(|role| person.has_role(*role)) {
            let names: Vec<String> = roles.iter().map(Role::to_string).collect();
            return Err(ErrorCode::RoleRequired.with_detail(format!("This needs the role {}.", names.join(" or "))));
        }
        Ok(person)
    }

    pub fn require_admin(&self) -> Result<&Viewer, ApiError> {
        self.require_any_role(&[Role::Admin])
    }

    pub fn require_admin_or_investigator(&self) -> Result<&Viewer, ApiError> {
        self.require_any_role(&[Role::Admin, Role::Investigator])
    }

    pub fn require_app_or_admin(&self) -> Result<(), ApiError> {
        if self.app().is_some() { Ok(()) } else { self.require_admin().map(drop) }
    }

    pub fn require_app_or_person(&self) -> Result<(), ApiError> {
        if self.app().is_some() { Ok(()) } else { self.require_person().map(drop) }
    }
}
