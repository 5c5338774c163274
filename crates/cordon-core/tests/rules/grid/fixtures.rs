//! The callers and memories that the grids combine.

use cordon_core::authz::memory::{MemoryAttributes, Permission, VersionState, is_permitted};
use cordon_core::{Actor, Agent, ApiError, App, Audience, Caller, Name, PrincipalKind, Role, Roles, Room, Viewer};
use uuid::Uuid;

pub const CALLER_TOKEN_ID: Uuid = Uuid::from_u128(1);

pub fn parse_name(text: &str) -> Name {
    text.parse().unwrap()
}

/// The user is always alice, who is a member of `eng` and `ops` and not of `legal`.
pub fn list_viewers() -> Vec<(&'static str, Viewer)> {
    let (tenant, user) = (parse_name("acme"), parse_name("alice"));
    let alice = |kind| Viewer { tenant: tenant.clone(), user: user.clone(), is_guest: false, project: None, kind };
    let person = |roles: &[Role]| alice(PrincipalKind::Person(roles.iter().copied().collect()));
    let agent = |room, conversation: Option<&str>| {
        alice(PrincipalKind::Agent(Agent {
            name: parse_name("helper"),
            room,
            conversation: conversation.map(parse_name),
        }))
    };
    let eng = |has_outsiders| Room::Channel { name: parse_name("eng"), has_outsiders };
    let attic = Some(parse_name("attic"));
    vec![
        ("in person", person(&[])),
        ("in person, admin", person(&[Role::Admin])),
        ("in person, reviewer", person(&[Role::Reviewer])),
        ("in person, reviewer, project attic", Viewer { project: attic.clone(), ..person(&[Role::Reviewer]) }),
        ("in person, investigator", person(&[Role::Investigator])),
        ("in person, guest", Viewer { is_guest: true, ..person(&[]) }),
        ("direct agent", agent(Room::Direct, None)),
        ("direct agent, guest", Viewer { is_guest: true, ..agent(Room::Direct, None) }),
        ("direct agent, project attic", Viewer { project: attic, ..agent(Room::Direct, None) }),
        ("direct agent in conversation t1", agent(Room::Direct, Some("t1"))),
        ("sharing agent", agent(Room::Sharing, None)),
        ("agent in eng", agent(eng(false), None)),
        ("agent in eng, with outsiders", agent(eng(true), None)),
        ("agent in eng's conversation t1", agent(eng(false), Some("t1"))),
    ]
}

/// The viewers, and two apps.
pub fn list_callers() -> Vec<(&'static str, Caller)> {
    let app = |issues_person_tokens, roles| Actor::App(App { name: parse_name("bot"), issues_person_tokens, roles });
    let mut actors = vec![
        ("app", app(false, Roles::NONE)),
        ("app with person tokens, reviewer", app(true, Roles::from_iter([Role::Reviewer]))),
    ];
    actors.extend(list_viewers().into_iter().map(|(label, viewer)| (label, Actor::User(viewer))));
    let build_caller =
        |actor| Caller { tenant: parse_name("acme"), token_id: CALLER_TOKEN_ID, token_expires_at: None, actor };
    actors.into_iter().map(|(label, actor)| (label, build_caller(actor))).collect()
}

pub struct MemoryFixture {
    pub label: String,
    pub audience: Audience,
    pub owner: Name,
    pub project: Option<Name>,
    is_ready: bool,
    version_state: VersionState,
}

impl MemoryFixture {
    pub fn attributes(&self) -> MemoryAttributes<'_> {
        MemoryAttributes {
            audience: &self.audience,
            owner: &self.owner,
            project: self.project.as_ref(),
            is_member: self.audience.channel().is_some_and(|channel| **channel != *"legal"),
            is_ready: self.is_ready,
            version_state: self.version_state,
        }
    }

    pub fn is_permitted(&self, viewer: &Viewer, permission: Permission) -> bool {
        is_permitted(viewer, permission, &self.attributes())
    }
}

pub fn list_memories() -> Vec<MemoryFixture> {
    let mut memories = Vec::new();
    for owner in ["alice", "bob"].map(parse_name) {
        let channel = |channel| Audience::Channel { name: parse_name(channel) };
        let conversation = |channel: Option<&str>, conversation| Audience::Conversation {
            owner: owner.clone(),
            channel: channel.map(parse_name),
            name: parse_name(conversation),
        };
        for (label, audience, project, is_ready) in [
            ("private", Audience::Private { owner: owner.clone() }, None, true),
            ("direct conversation t1", conversation(None, "t1"), None, true),
            ("eng's conversation t1", conversation(Some("eng"), "t1"), None, true),
            ("eng's conversation t2", conversation(Some("eng"), "t2"), None, true),
            ("channel eng", channel("eng"), None, true),
            ("channel ops", channel("ops"), None, true),
            ("channel legal", channel("legal"), None, true),
            ("workspace", Audience::Workspace, None, true),
            ("workspace, project shed", Audience::Workspace, Some(parse_name("shed")), true),
            ("workspace, pending", Audience::Workspace, None, false),
        ] {
            let label = format!("{owner}: {label}");
            memories.push(MemoryFixture {
                label,
                audience,
                owner: owner.clone(),
                project,
                is_ready,
                version_state: VersionState::Current,
            });
        }
        for (label, audience, version_state) in [
            ("workspace, outdated", Audience::Workspace, VersionState::Outdated),
            ("channel eng, outdated", channel("eng"), VersionState::Outdated),
            ("workspace, withdrawn copy", Audience::Workspace, VersionState::WithdrawnCopy),
        ] {
            let label = format!("{owner}: {label}");
            memories.push(MemoryFixture {
                label,
                audience,
                owner: owner.clone(),
                project: None,
                is_ready: true,
                version_state,
            });
        }
    }
    memories
}

/// `ok`, or the error's code.
pub fn format_result<T>(result: Result<T, ApiError>) -> String {
    result.map_or_else(|error| error.code.to_string(), |_| "ok".to_owned())
}

/// The labels whose condition holds.
pub fn format_flags<const COUNT: usize>(flags: [(&str, bool); COUNT]) -> String {
    flags.iter().filter(|(_, is_set)| *is_set).map(|(label, _)| *label).collect::<Vec<_>>().join(" ")
}
