//! A tenant, and the users and apps that the operator adds to it.

use std::process::Command;
use std::sync::Arc;

use uuid::Uuid;

use crate::deployment::DeploymentContext;
use crate::{Caller, DeploymentKind};

#[derive(Clone)]
pub struct Tenant {
    pub name: String,
    pub kind: DeploymentKind,
    context: Arc<DeploymentContext>,
}

impl Tenant {
    pub(crate) fn new(kind: DeploymentKind, context: Arc<DeploymentContext>) -> Self {
        Self { name: format!("t{:08x}", Uuid::new_v4().as_fields().0), kind, context }
    }

    /// Returns another tenant on the same servers.
    pub fn create_sibling_tenant(&self) -> Self {
        Self::new(self.kind, self.context.clone())
    }

    pub fn create_person(&self, user: &str) -> Caller {
        self.create_person_with_roles(user, &[])
    }

    pub fn create_person_with_roles(&self, user: &str, roles: &[&str]) -> Caller {
        let roles = roles.iter().flat_map(|role| ["--role", role]);
        self.run_operator_command("add-user", &[user].into_iter().chain(roles).collect::<Vec<_>>())
    }

    pub fn create_guest(&self, user: &str) -> Caller {
        self.run_operator_command("add-user", &[user, "--guest"])
    }

    /// Creates the user `adam`.
    pub fn create_admin(&self) -> Caller {
        self.create_person_with_roles("adam", &["admin"])
    }

    /// Creates the user `rita`.
    pub fn create_reviewer(&self) -> Caller {
        self.create_person_with_roles("rita", &["reviewer"])
    }

    /// Creates the user `ivan`.
    pub fn create_investigator(&self) -> Caller {
        self.create_person_with_roles("ivan", &["investigator"])
    }

    /// Creates the app `bot`, which may issue only agent tokens.
    pub fn create_app(&self) -> Caller {
        self.run_operator_command("add-app", &["bot"])
    }

    /// Runs `cordon operator ACTION TENANT ARGUMENTS...`, and returns a caller with the token that it prints.
    #[track_caller]
    pub fn run_operator_command(&self, action: &str, arguments: &[&str]) -> Caller {
        let output = self.build_command(&["operator", action, &self.name]).args(arguments).output().unwrap();
        assert!(output.status.success(), "operator {action} failed: {}", String::from_utf8_lossy(&output.stderr));
        self.create_caller(String::from_utf8(output.stdout).unwrap().trim())
    }

    /// If `token` is empty, the caller sends no `Authorization` header.
    pub fn create_caller(&self, token: &str) -> Caller {
        Caller::new(self.context.clone(), token)
    }

    /// Builds a command for the binary, with the store's environment and the first server's `CORDON_URL`.
    pub fn build_command(&self, arguments: &[&str]) -> Command {
        self.context.build_command(arguments)
    }
}
