//! The reply check.

use cordon_tests::*;

use super::Step;
use super::model::{Actor, Memory, Name, Room, format_address, format_sentence};

impl Step<'_> {
    /// Checks a reply to `channel` that names `memory`, and one that quotes it.
    pub fn check_quotation(&mut self, memory: &Memory, channel: Name) {
        let (model, actor) = (&self.fixture.model, self.actor);
        let destination = if actor.channel() == Some(channel) {
            actor
        } else {
            Actor { user: actor.user, room: Room::Channel(channel), is_in_conversation: false }
        };
        let naming =
            self.caller.post("/replies/check", json!({"channel": channel, "text": "Fine.", "memory_ids": [memory.id]}));
        if !self.check_response(&naming, model.is_member(actor.user, channel)) {
            return;
        }
        let is_shared = model.can_see(actor, memory) && model.can_see(destination, memory);
        assert_eq!(naming.json()["code"].as_str(), (!is_shared).then_some("room_forbids"), "{memory:?}");

        // A copy has the same sentence.
        let holders: Vec<&Memory> = model.memories.iter().filter(|other| other.canary == memory.canary).collect();
        let is_read_by_actor = holders.iter().any(|holder| model.can_see(actor, holder));
        // The result depends on no memory whose text the actor does not know.
        let is_known = |holder: &Memory| {
            let is_source_read = holder.copied_from.is_some_and(|id| model.can_see(actor, model.get_memory(id)));
            model.can_see(actor, holder) || (model.gets_pointer(actor, holder) && is_source_read)
        };
        let is_read_by_destination =
            holders.iter().any(|holder| model.can_see(destination, holder) && is_known(holder));
        // The documented rules do not specify the result for an old version that the actor could read earlier.
        if !is_read_by_actor && holders.iter().any(|holder| model.is_in_audience(actor, holder)) {
            return;
        }
        let text = format!("As noted: {}", format_sentence(&memory.canary));
        let quoting = self.caller.post("/replies/check", json!({"channel": channel, "text": text})).expect_status(200);
        let is_forbidden = is_read_by_actor && !is_read_by_destination;
        assert_eq!(quoting["code"].as_str(), is_forbidden.then_some("room_forbids"), "to {channel}: {memory:?}");
        assert_eq!(quoting["allowed"], !is_forbidden);
        self.fixture.record_case("a quotation that the destination cannot see", is_forbidden);
        self.fixture.record_case("a quotation that the destination can see", is_read_by_destination);
    }

    /// Checks a reply to the actor's own room that holds the address of `memory`.
    pub fn check_address(&mut self, memory: &Memory) {
        let (model, actor) = (&self.fixture.model, self.actor);
        let body = json!({"text": format!("Please use {}.", format_address(&memory.canary))});
        let response = self.caller.post("/replies/check", body);
        if !self.check_response(&response, true) {
            return;
        }
        let is_shown = model.can_see(actor, memory) && memory.is_current() && model.shows_address(memory);
        let is_category_shown =
            matches!(actor.room, Room::Person | Room::Direct) && model.users_showing_contact.contains(actor.user);
        // The documented rules do not specify the result for another address in a room that is shown its category.
        if is_shown || !is_category_shown {
            assert_eq!(response.json()["code"].as_str(), (!is_shown).then_some("protected_text"), "{memory:?}");
        }
        self.fixture.record_case("an address that the room is shown", is_shown);
        self.fixture.record_case("an address that the room is not shown", !is_category_shown);
    }
}
