//! The operations that read memories.

use cordon_tests::*;

use super::Step;
use super::model::{MASKED_HOST, Memory, Room};

impl Step<'_> {
    pub fn get_memory(&mut self, memory: &Memory) {
        let (model, projection) = (&self.fixture.model, self.caller.get_memory(memory.id));
        if self.check_response(&projection, model.can_see(self.actor, memory)) {
            assert!(projection.body_contains(&memory.canary), "{projection}");
            assert_eq!(projection.body_contains(MASKED_HOST), model.shows_address(memory), "{projection}");
            self.check_names(memory, &projection.json());
        }
        let model = &self.fixture.model;
        let original = self.caller.get_original(memory.id);
        if self.check_response(&original, model.may_read_original(self.actor, memory)) {
            assert_eq!(original.body_contains(MASKED_HOST), memory.copied_from.is_none(), "{original}");
        }
    }

    pub fn get_history(&mut self, memory: &Memory) {
        let (model, response) = (&self.fixture.model, self.caller.get(&format!("/memories/{}/history", memory.id)));
        if self.check_response(&response, model.can_see(self.actor, memory)) {
            let versions = model.list_versions(memory.id);
            let visible = versions.iter().filter(|version| model.can_see(self.actor, version));
            let expected: Vec<Uuid> = visible.map(|version| version.id).collect();
            assert_eq!(parse_ids(&response.json()["memories"]), expected);
            let has_hidden_version = expected.len() < versions.len();
            self.fixture.record_case("a history with a hidden version", has_hidden_version);
            self.fixture.record_case("a history with an old version", expected.len() > 1);
        }
    }

    pub fn preview_erasure(&self, memory: &Memory) {
        let (model, response) = (&self.fixture.model, self.caller.get(&format!("/memories/{}/erasure", memory.id)));
        if self.check_response(&response, self.actor.room == Room::Person && model.may_delete(self.actor, memory)) {
            let other_ids = model.collect_erasure_closure(memory.id).into_iter().filter(|id| *id != memory.id);
            let (visible_ids, hidden_ids): (Vec<Uuid>, Vec<Uuid>) =
                other_ids.partition(|id| model.can_see(self.actor, model.get_memory(*id)));
            assert_eq!(sorted(parse_ids(&response.json()["memories"])), visible_ids);
            assert_eq!(response.json()["others"], hidden_ids.len());
        }
    }

    pub fn list_memories(&self) {
        let (model, response) = (&self.fixture.model, self.caller.get("/memories?limit=1000"));
        if self.check_response(&response, true) {
            let expected = model.select_ids(|memory| model.can_see(self.actor, memory) && memory.is_current());
            assert_eq!(sorted(parse_ids(&response.json()["memories"])), sorted(expected));
        }
    }

    pub fn search(&self, canary: &str) {
        let (model, response) =
            (&self.fixture.model, self.caller.search(canary, json!({"mode": "keyword", "limit": 100})));
        if self.check_response(&response, true) {
            let is_match = |memory: &Memory| memory.canary == canary && memory.is_current();
            let results = model.select_ids(|memory| is_match(memory) && model.can_see(self.actor, memory));
            let pointers = model.select_ids(|memory| is_match(memory) && model.gets_pointer(self.actor, memory));
            assert_eq!(sorted(parse_ids(&response.json()["results"])), sorted(results));
            assert_eq!(sorted(parse_ids(&response.json()["pointers"])), sorted(pointers));
        }
        self.check_response(&self.caller.search("crate", json!({"limit": 100})), true);
        self.check_response(&self.caller.post("/context", json!({"query": format!("crate {canary}")})), true);
    }
}
