//! The operations that store or erase memories.

use cordon_tests::rand::seq::IndexedRandom;
use cordon_tests::*;

use super::Step;
use super::model::{Audience, LABELS, Memory, Model, Name, Room, format_address, format_sentence};

impl Step<'_> {
    fn record_write(
        &mut self,
        response: &TestResponse,
        audience: Audience,
        canary: String,
        [project, thread]: [Name; 2],
    ) -> &mut Memory {
        let id = parse_id(&response.expect_stored());
        if response.status == 202 {
            self.caller.wait_until_classified(id);
        }
        let memory = Memory {
            id,
            owner: self.actor.user,
            audience,
            canary,
            project,
            thread,
            derived_from: None,
            copied_from: None,
            replaces: None,
            is_replaced: false,
            is_withdrawn: false,
            is_erased: false,
        };
        self.fixture.model.memories.push_mut(memory)
    }

    pub fn write_memory(&mut self, source: Option<Memory>, old: Option<Memory>) {
        let audience = match old.as_ref().map(|old| old.audience) {
            None => self.pick_audience(),
            Some(Audience::Conversation(_)) => Audience::Conversation(self.actor.channel()),
            Some(audience) => audience,
        };
        let names = [(); 2].map(|()| *LABELS.choose(self.rng).unwrap());
        let (model, actor) = (&self.fixture.model, self.actor);
        let replaced_id = old.as_ref().and_then(|old| model.find_version_to_correct(actor, old));
        let is_allowed = model.may_write(actor, audience)
            && !names.iter().any(|name| model.terms.contains(name))
            && source.iter().all(|source| model.can_see(actor, source) && Model::may_derive(source.audience, audience))
            && old.iter().all(|old| replaced_id.is_some() && old.audience == audience);
        let (derived_from, named_id) = (source.map(|source| source.id), old.map(|old| old.id));
        let mut body = build_audience_body(audience);
        let (sentence, address) = (format_sentence(&self.canary), format_address(&self.canary));
        body["content"] = json!(format!("{sentence} Write to {address} about the crate."));
        (body["project"], body["thread"]) = (json!(names[0]), json!(names[1]));
        (body["derived_from"], body["replaces"]) = (json!(derived_from.map(|id| [id])), json!(named_id));
        body["idempotency_key"] = json!(self.canary);
        let response = self.caller.post("/memories", body.clone());
        if !self.check_status(&response, is_allowed) {
            return self.check_disclosure(&response);
        }
        let memory = self.record_write(&response, audience, self.canary.clone(), names);
        (memory.derived_from, memory.replaces) = (derived_from, replaced_id);
        let id = memory.id;
        self.fixture.writes.push((actor, id, body));
        if let Some(replaced_id) = replaced_id {
            self.fixture.model.replace(replaced_id);
            self.fixture.record_case("a correction by an old id", named_id != Some(replaced_id));
        }
        self.check_disclosure(&response);
    }

    /// Repeats an earlier write, as its writer.
    pub fn retry_write(&mut self) {
        let Some((writer, id, body)) = self.fixture.writes.choose(self.rng).cloned() else { return };
        self.switch_actor(writer);
        let response = self.caller.post("/memories", body);
        let (model, memory) = (&self.fixture.model, self.fixture.model.get_memory(id).clone());
        if self.check_response(&response, model.is_in_audience(writer, &memory)) {
            assert_eq!(parse_id(&response.expect_status(200)), id);
            assert_eq!(response.body_contains(&memory.canary), model.can_see(writer, &memory), "{response}");
            self.fixture.record_case("a retry of an old version", !memory.is_current());
        } else if memory.is_erased && model.get_rejection_code(writer).is_none() {
            response.expect_error(410, "erased");
        }
    }

    pub fn copy_memory(&mut self, source: Memory) {
        // The documented rules do not specify whether a copy of a derivative is erased when the author of its source is
        // deactivated.
        if matches!(source.audience, Audience::Conversation(_)) {
            return self.get_memory(&source);
        }
        let audience = self.pick_audience();
        let (model, actor) = (&self.fixture.model, self.actor);
        let is_allowed = actor.room == Room::Person
            && model.can_see(actor, &source)
            && source.is_current()
            && model.may_write(actor, audience);
        // Nor whether the original of a copy holds an address that only `show_in_private` unmasks.
        if is_allowed && (audience == source.audience || model.shows_address(&source)) {
            return self.get_memory(&source);
        }
        let response = self.caller.post(&format!("/memories/{}/copies", source.id), build_audience_body(audience));
        if is_allowed && [source.project, source.thread].iter().any(|name| model.terms.contains(name)) {
            // The copy is either refused or stored without that name. Deleting it gives both the same model.
            self.check_disclosure(&response);
            if response.status != 422 {
                let copy_id = parse_id(&response.expect_stored());
                self.caller.wait_until_classified(copy_id);
                let reviewer_view = self.fixture.reviewer.get_memory(copy_id);
                assert!(!model.terms.iter().any(|term| reviewer_view.body_contains(term)), "{reviewer_view}");
                self.caller.delete_memory(copy_id).expect_status(200);
            }
        } else if self.check_response(&response, is_allowed) {
            self.record_write(&response, audience, source.canary, [source.project, source.thread]).copied_from =
                Some(source.id);
        }
    }

    pub fn delete_memory(&mut self, memory: &Memory) {
        let response = self.caller.delete_memory(memory.id);
        if self.check_response(&response, self.fixture.model.may_delete(self.actor, memory)) {
            assert_eq!(response.json()["erased"], self.fixture.model.delete(memory.id), "{memory:?}");
        }
    }

    pub fn end_conversation(&mut self) {
        let response = self.caller.delete("/conversations/t1");
        if self.check_response(&response, true) {
            assert_eq!(response.json()["erased"], self.fixture.model.end_conversation(self.actor));
        }
    }
}

fn build_audience_body(audience: Audience) -> Value {
    match audience {
        Audience::Private => json!({"audience": "private"}),
        Audience::Conversation(_) => json!({"audience": "conversation"}),
        Audience::Channel(channel) => json!({"audience": "channel", "channel": channel}),
        Audience::Workspace => json!({"audience": "workspace"}),
    }
}
