//! One tenant's callers and model, and the operations that no actor performs.

use std::collections::BTreeSet;

use cordon_tests::*;

use super::model::{self, Actor, CHANNELS, GUEST, Model, Room, USERS};

pub struct TenantFixture {
    app: Caller,
    admin: Caller,
    pub reviewer: Caller,
    pub investigator: Caller,
    pub callers: Vec<(Actor, Caller)>,
    pub model: Model,
    /// The writer, memory id and body of each write that can be retried.
    pub writes: Vec<(Actor, Uuid, Value)>,
    /// The requester, memory id and request of each approved grant that has not been read.
    pub grants: Vec<(Actor, Uuid, AccessRequest)>,
    /// The names of the rare cases that have been checked.
    pub covered_cases: BTreeSet<&'static str>,
}

impl TenantFixture {
    pub fn new(tenant: &Tenant) -> Self {
        let app = tenant.run_operator_command("add-app", &["bot", "--person-tokens"]);
        let (mut callers, mut model) = (Vec::new(), Model::default());
        for channel in CHANNELS {
            app.put(&format!("/channels/{channel}"), json!({"members": USERS})).expect_status(200);
            model.members.extend(USERS.map(|user| (user, channel)));
        }
        for user in USERS {
            let person = app.issue_token(json!({"kind": "person", "user": user, "guest": user == GUEST}));
            // Person tokens have the most permissions, so they are selected three times as often.
            callers.extend(vec![(Actor::in_person(user), person); 3]);
            let rooms = [Room::Direct, Room::Channel("eng"), Room::Channel("ops")];
            let rooms = rooms.iter().flat_map(|room| [(*room, false), (*room, true)]);
            for (room, is_in_conversation) in rooms.chain((user != GUEST).then_some((Room::Sharing, false))) {
                let actor = Actor { user, room, is_in_conversation };
                let (conversation, share) = (is_in_conversation.then_some("t1"), room == Room::Sharing);
                let binding =
                    json!({"user": user, "channel": actor.channel(), "conversation": conversation, "share": share});
                callers.push((actor, app.create_agent_with(binding)));
            }
        }
        let mut fixture = Self {
            app,
            admin: tenant.create_admin(),
            reviewer: tenant.create_reviewer(),
            investigator: tenant.create_investigator(),
            callers,
            model,
            writes: Vec::new(),
            grants: Vec::new(),
            covered_cases: BTreeSet::new(),
        };
        fixture.toggle_member(GUEST, "eng");
        fixture.toggle_shown_contact("bob");
        fixture
    }

    pub fn get_caller(&self, actor: Actor) -> Caller {
        self.callers.iter().find(|(other, _)| *other == actor).unwrap().1.clone()
    }

    pub fn record_case(&mut self, name: &'static str, is_covered: bool) {
        self.covered_cases.extend(is_covered.then_some(name));
    }

    /// Asserts that no write of an erased memory stores it again.
    pub fn retry_erased_writes(&mut self) {
        for (writer, id, body) in std::mem::take(&mut self.writes) {
            if self.model.get_memory(id).is_erased && self.model.get_rejection_code(writer).is_none() {
                self.get_caller(writer).post("/memories", body).expect_error(410, "erased");
                self.record_case("a retry of an erased memory", true);
            }
        }
    }

    pub fn toggle_member(&mut self, user: model::Name, channel: model::Name) {
        let path = format!("/channels/{channel}/members/{user}");
        if self.model.members.remove(&(user, channel)) {
            self.app.delete(&path).expect_status(204);
        } else if !self.model.deactivated.contains(user) {
            self.model.members.insert((user, channel));
            self.app.put(&path, Value::Null).expect_status(204);
        }
    }

    pub fn toggle_external(&mut self, channel: model::Name) {
        let external = !self.model.external.remove(channel) && self.model.external.insert(channel);
        self.app.put(&format!("/channels/{channel}"), json!({"external": external})).expect_status(200);
    }

    /// Adds `term` as the policy's only term, or removes the term that it has.
    pub fn toggle_term(&mut self, term: model::Name) {
        self.model.terms = if self.model.terms.is_empty() { BTreeSet::from([term]) } else { BTreeSet::new() };
        self.admin.put("/policy", json!({"terms": self.model.terms})).expect_status(200);
        self.wait_until_reprojected();
    }

    pub fn toggle_shown_contact(&mut self, user: model::Name) {
        if self.model.deactivated.contains(user) {
            return;
        }
        let users = &mut self.model.users_showing_contact;
        let categories = Vec::from_iter((!users.remove(user) && users.insert(user)).then_some("contact"));
        let person = self.get_caller(Actor::in_person(user));
        person.put("/me/policy", json!({"show_in_private": categories})).expect_status(200);
        self.wait_until_reprojected();
    }

    fn wait_until_reprojected(&self) {
        wait_until("every memory is reprojected", || {
            self.admin.get("/backlog").expect_status(200)["reprojecting"] == 0
        });
    }

    pub fn deactivate(&mut self, user: model::Name) {
        assert_eq!(
            self.app.delete(&format!("/users/{user}")).expect_status(200)["erased"],
            self.model.deactivate(user)
        );
    }
}
