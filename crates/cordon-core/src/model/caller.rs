//! The authenticated caller. Every field comes from the bearer token.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantArray};
use utoipa::ToSchema;
use uuid::Uuid;

use super::{name::Name, time::Time};

#[derive(Clone, Debug)]
pub struct Caller {
    pub tenant: Name,
    pub token_id: Uuid,
    pub token_expires_at: Option<Time>,
    pub actor: Actor,
}

#[derive(Clone, Debug)]
pub enum Actor {
    App(App),
    User(Viewer),
}

/// A trusted gateway. It issues tokens and mirrors channels, and touches no memory.
#[derive(Clone, Debug)]
pub struct App {
    pub name: Name,
    pub issues_person_tokens: bool,
    /// The upper bound on the roles of the person tokens that it issues.
    pub roles: Roles,
}

/// A user, in person or through an agent.
#[derive(Clone, Debug)]
pub struct Viewer {
    pub tenant: Name,
    pub user: Name,
    pub is_guest: bool,
    /// The project that the token is bound to.
    pub project: Option<Name>,
    pub kind: PrincipalKind,
}

#[derive(Clone, Debug)]
pub enum PrincipalKind {
    Person(Roles),
    Agent(Agent),
}

#[derive(Clone, Debug)]
pub struct Agent {
    pub name: Name,
    pub room: Room,
    pub conversation: Option<Name>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Room {
    /// Only the user sees the reply.
    Direct,
    /// A direct room whose agent writes to the workspace, and so sees nothing private.
    Sharing,
    Channel {
        name: Name,
        has_outsiders: bool,
    },
}

impl Room {
    pub fn channel(&self) -> Option<&Name> {
        match self {
            Self::Channel { name, .. } => Some(name),
            Self::Direct | Self::Sharing => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, Display, EnumString, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    Admin = 1,
    Reviewer = 2,
    Investigator = 4,
}

/// A set of roles, stored as its bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Roles(pub i64);

impl Roles {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self(7);

    pub fn has(self, role: Role) -> bool {
        self.0 & role as i64 != 0
    }

    pub fn to_vec(self) -> Vec<Role> {
        Role::VARIANTS.iter().copied().filter(|role| self.has(*role)).collect()
    }
}

impl FromIterator<Role> for Roles {
    fn from_iter<I: IntoIterator<Item = Role>>(roles: I) -> Self {
        Self(roles.into_iter().fold(0, |bits, role| bits | role as i64))
    }
}

impl Caller {
    /// The acting user. `None` for an app.
    pub fn viewer(&self) -> Option<&Viewer> {
        match &self.actor {
            Actor::User(viewer) => Some(viewer),
            Actor::App(_) => None,
        }
    }

    pub fn user(&self) -> Option<&Name> {
        self.viewer().map(|viewer| &viewer.user)
    }

    pub fn app(&self) -> Option<&App> {
        match &self.actor {
            Actor::App(app) => Some(app),
            Actor::User(_) => None,
        }
    }

    /// A person becomes an agent of this name in a direct room, without roles. Other callers stay as they are.
    #[must_use]
    pub fn into_agent(mut self, name: Name) -> Self {
        if let Actor::User(viewer) = &mut self.actor
            && viewer.is_person()
        {
            viewer.kind = PrincipalKind::Agent(Agent { name, room: Room::Direct, conversation: None });
        }
        self
    }
}

impl Viewer {
    pub fn is_person(&self) -> bool {
        self.agent().is_none()
    }

    pub fn has_role(&self, role: Role) -> bool {
        matches!(self.kind, PrincipalKind::Person(roles) if roles.has(role))
    }

    pub fn agent(&self) -> Option<&Agent> {
        match &self.kind {
            PrincipalKind::Agent(agent) => Some(agent),
            PrincipalKind::Person(_) => None,
        }
    }

    pub fn agent_name(&self) -> Option<&Name> {
        self.agent().map(|agent| &agent.name)
    }

    pub fn channel(&self) -> Option<&Name> {
        self.agent().and_then(|agent| agent.room.channel())
    }

    pub fn conversation(&self) -> Option<&Name> {
        self.agent().and_then(|agent| agent.conversation.as_ref())
    }

    pub fn is_sharing(&self) -> bool {
        self.agent().is_some_and(|agent| agent.room == Room::Sharing)
    }

    /// The same user, as they would see things in person and without any role.
    #[must_use]
    pub fn to_person(&self) -> Self {
        Self { kind: PrincipalKind::Person(Roles::NONE), ..self.clone() }
    }

    /// The same user's agent, in another room.
    #[must_use]
    pub fn to_agent_in(&self, room: Room, conversation: Option<Name>) -> Self {
        let name = self.agent_name().unwrap_or(&self.user).clone();
        Self { kind: PrincipalKind::Agent(Agent { name, room, conversation }), ..self.clone() }
    }
}
