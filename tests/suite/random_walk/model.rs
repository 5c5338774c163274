//! A reference model of visibility, written from the documented rules. It shares no code with the server.

use std::collections::BTreeSet;

use cordon_tests::Uuid;

pub type Name = &'static str;

pub const USERS: [Name; 4] = ["alice", "bob", "carol", GUEST];
pub const GUEST: Name = "gus";
/// The values of `project` and `thread`, and the terms that the policy can list.
pub const LABELS: [Name; 6] = ["heron", "osprey", "plover", "curlew", "avocet", "dunlin"];
/// The host of every memory's email address.
pub const MASKED_HOST: &str = "fernhill-mail.com";
pub const CHANNELS: [Name; 2] = ["eng", "ops"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Room {
    Person,
    Direct,
    Sharing,
    Channel(Name),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Actor {
    pub user: Name,
    pub room: Room,
    /// Each room has one conversation.
    pub is_in_conversation: bool,
}

impl Actor {
    pub fn in_person(user: Name) -> Self {
        Self { user, room: Room::Person, is_in_conversation: false }
    }

    pub fn channel(&self) -> Option<Name> {
        if let Room::Channel(name) = self.room { Some(name) } else { None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audience {
    Private,
    Conversation(Option<Name>),
    Channel(Name),
    Workspace,
}

#[derive(Clone, Debug)]
pub struct Memory {
    pub id: Uuid,
    pub owner: Name,
    pub audience: Audience,
    /// A word of the projection, shared only with copies.
    pub canary: String,
    pub project: Name,
    pub thread: Name,
    pub derived_from: Option<Uuid>,
    pub copied_from: Option<Uuid>,
    pub replaces: Option<Uuid>,
    pub is_replaced: bool,
    /// It began as a copy of a memory that has been corrected since.
    pub is_withdrawn: bool,
    pub is_erased: bool,
}

impl Memory {
    pub fn is_current(&self) -> bool {
        !self.is_replaced && !self.is_withdrawn
    }

    pub fn is_personal(&self) -> bool {
        matches!(self.audience, Audience::Private | Audience::Conversation(_))
    }

    /// An old version is read only by its owner in person, and a copy of one by nobody.
    fn is_served_to(&self, actor: Actor) -> bool {
        let is_withdrawn_copy = self.is_withdrawn && self.copied_from.is_some();
        self.is_current() || (actor == Actor::in_person(self.owner) && !is_withdrawn_copy)
    }
}

#[derive(Default)]
pub struct Model {
    pub memories: Vec<Memory>,
    pub members: BTreeSet<(Name, Name)>,
    pub external: BTreeSet<Name>,
    pub deactivated: BTreeSet<Name>,
    pub terms: BTreeSet<Name>,
    /// The users whose `show_in_private` lists `contact`.
    pub users_showing_contact: BTreeSet<Name>,
}

/// Returns the first sentence of a memory. Each run of six words in it holds `canary`.
pub fn format_sentence(canary: &str) -> String {
    format!("The crate is labelled {canary} on the lid.")
}

/// Returns the email address in a memory, which is unique to `canary` and does not contain it.
pub fn format_address(canary: &str) -> String {
    format!("{}@{MASKED_HOST}", canary.replacen("zo", "ve", 1))
}

impl Model {
    pub fn is_member(&self, user: Name, channel: Name) -> bool {
        self.members.contains(&(user, channel))
    }

    /// Returns the error code that every request by `actor` gets, if any.
    pub fn get_rejection_code(&self, actor: Actor) -> Option<&'static str> {
        if self.deactivated.contains(actor.user) {
            return Some("unauthenticated");
        }
        actor.channel().filter(|channel| !self.is_member(actor.user, channel)).map(|_| "not_a_member")
    }

    pub fn get_memory(&self, id: Uuid) -> &Memory {
        self.memories.iter().find(|memory| memory.id == id).unwrap()
    }

    pub fn can_see(&self, actor: Actor, memory: &Memory) -> bool {
        self.is_in_audience(actor, memory) && memory.is_served_to(actor)
    }

    pub fn is_in_audience(&self, actor: Actor, memory: &Memory) -> bool {
        let is_own = memory.owner == actor.user;
        let is_in_audience = match (memory.audience, actor.room) {
            (Audience::Private, Room::Person | Room::Direct) | (Audience::Conversation(_), Room::Person) => is_own,
            (Audience::Conversation(None), Room::Direct) => is_own && actor.is_in_conversation,
            (Audience::Conversation(Some(channel)), Room::Channel(room)) => channel == room && actor.is_in_conversation,
            (Audience::Channel(channel), Room::Person) => self.is_member(actor.user, channel),
            (Audience::Channel(channel), Room::Channel(room)) => channel == room,
            (Audience::Workspace, Room::Channel(room)) => !self.is_member(GUEST, room) && !self.external.contains(room),
            (Audience::Workspace, _) => actor.user != GUEST,
            _ => false,
        };
        is_in_audience && !memory.is_erased && self.get_rejection_code(actor).is_none()
    }

    /// Whether the projection of `memory` holds its address. A copy has none.
    pub fn shows_address(&self, memory: &Memory) -> bool {
        memory.audience == Audience::Private
            && memory.copied_from.is_none()
            && self.users_showing_contact.contains(memory.owner)
    }

    pub fn gets_pointer(&self, actor: Actor, memory: &Memory) -> bool {
        let in_person = Actor::in_person(actor.user);
        actor.room == Room::Direct && matches!(memory.audience, Audience::Channel(_)) && self.can_see(in_person, memory)
    }

    pub fn is_owner_with_person_token(&self, actor: Actor, memory: &Memory) -> bool {
        actor.room == Room::Person && actor.user == memory.owner && !memory.is_erased
    }

    pub fn may_read_original(&self, actor: Actor, memory: &Memory) -> bool {
        self.is_owner_with_person_token(actor, memory) && memory.is_served_to(actor)
    }

    /// Whether `actor` may read `memory` under a grant that was approved for it.
    pub fn may_read_grant(&self, actor: Actor, memory: &Memory) -> bool {
        actor.channel().is_none() && self.can_see(Actor::in_person(actor.user), memory) && memory.is_served_to(actor)
    }

    /// Returns the version that a correction of `named` replaces, if `actor` may write one.
    pub fn find_version_to_correct(&self, actor: Actor, named: &Memory) -> Option<Uuid> {
        if actor.user != named.owner || !self.is_in_audience(actor, named) {
            return None;
        }
        self.list_versions(named.id).last().filter(|latest| latest.is_current()).map(|latest| latest.id)
    }

    /// Returns the versions of the memory `id`, oldest first.
    pub fn list_versions(&self, id: Uuid) -> Vec<&Memory> {
        let first = self.list_versions_up_to(id).last().copied();
        let find_next = |version: &&Memory| self.memories.iter().find(|next| next.replaces == Some(version.id));
        std::iter::successors(first, find_next).collect()
    }

    /// Newest first.
    fn list_versions_up_to(&self, id: Uuid) -> Vec<&Memory> {
        std::iter::successors(Some(self.get_memory(id)), |version| Some(self.get_memory(version.replaces?))).collect()
    }

    /// Marks `old_id` as replaced, and withdraws its copies with their corrections and their own copies.
    pub fn replace(&mut self, old_id: Uuid) {
        let mut withdrawn_ids = BTreeSet::new();
        // A memory follows those that it was made from.
        for memory in &mut self.memories {
            memory.is_replaced |= memory.id == old_id;
            let parent_id = memory.copied_from.or(memory.replaces);
            if memory.copied_from == Some(old_id) || parent_id.is_some_and(|id| withdrawn_ids.contains(&id)) {
                memory.is_withdrawn = true;
                withdrawn_ids.insert(memory.id);
            }
        }
    }

    pub fn may_delete(&self, actor: Actor, memory: &Memory) -> bool {
        self.is_owner_with_person_token(actor, memory) || (actor.user == memory.owner && self.can_see(actor, memory))
    }

    pub fn may_write(&self, actor: Actor, audience: Audience) -> bool {
        match (audience, actor.room) {
            (Audience::Private, Room::Person | Room::Direct) => true,
            (Audience::Conversation(channel), _) => actor.is_in_conversation && channel == actor.channel(),
            (Audience::Channel(channel), Room::Person) => self.is_member(actor.user, channel),
            (Audience::Channel(channel), Room::Channel(room)) => channel == room,
            (Audience::Workspace, Room::Person | Room::Sharing) => actor.user != GUEST,
            _ => false,
        }
    }

    pub fn may_derive(source: Audience, audience: Audience) -> bool {
        match (source, audience) {
            (Audience::Workspace, _) | (Audience::Private, Audience::Conversation(None)) => true,
            (Audience::Channel(channel), Audience::Conversation(room)) => room == Some(channel),
            _ => source == audience,
        }
    }

    /// Returns a memory with its earlier versions, and their copies and derivatives.
    pub fn collect_erasure_closure(&self, id: Uuid) -> BTreeSet<Uuid> {
        let version_ids: BTreeSet<Uuid> = self.list_versions_up_to(id).iter().map(|version| version.id).collect();
        let child_ids = self.select_ids(|memory| {
            memory.derived_from.or(memory.copied_from).is_some_and(|source_id| version_ids.contains(&source_id))
        });
        let mut ids = &self.collect_dependents(child_ids, true) | &version_ids;
        ids.retain(|id| !self.get_memory(*id).is_erased);
        ids
    }

    pub fn delete(&mut self, id: Uuid) -> usize {
        self.erase(self.collect_erasure_closure(id))
    }

    pub fn deactivate(&mut self, user: Name) -> usize {
        self.deactivated.insert(user);
        self.erase(
            self.collect_dependents(self.select_ids(|memory| memory.owner == user && memory.is_personal()), false),
        )
    }

    pub fn end_conversation(&mut self, actor: Actor) -> usize {
        self.erase(self.select_ids(|memory| {
            matches!(memory.audience, Audience::Conversation(_)) && self.is_in_audience(actor, memory)
        }))
    }

    pub fn select_ids(&self, predicate: impl Fn(&Memory) -> bool) -> BTreeSet<Uuid> {
        self.memories.iter().filter(|memory| predicate(memory)).map(|memory| memory.id).collect()
    }

    fn collect_dependents(&self, mut reached: BTreeSet<Uuid>, includes_copies: bool) -> BTreeSet<Uuid> {
        loop {
            let count = reached.len();
            for memory in &self.memories {
                let parents = [memory.derived_from, memory.replaces, memory.copied_from.filter(|_| includes_copies)];
                if reached.contains(&memory.id) || parents.iter().flatten().any(|parent| reached.contains(parent)) {
                    reached.extend(memory.replaces.into_iter().chain([memory.id]));
                }
            }
            if reached.len() == count {
                return reached;
            }
        }
    }

    fn erase(&mut self, ids: BTreeSet<Uuid>) -> usize {
        let to_erase = self.memories.iter_mut().filter(|memory| !memory.is_erased && ids.contains(&memory.id));
        to_erase.map(|memory| memory.is_erased = true).count()
    }
}
