//! `project` and `thread` under the policy's terms.

use cordon_tests::*;

use super::Step;
use super::model::{Memory, Room};

impl Step<'_> {
    /// Asserts that `response` holds no term of the policy, except in a name that is shown to its owner in person.
    #[track_caller]
    pub fn check_names_disclosure(&self, response: &TestResponse) {
        if response.status < 300 && response.request_line.ends_with("/original") {
            return;
        }
        let mut body = response.json();
        if self.actor.room == Room::Person {
            remove_own_memories(&mut body, self.actor.user);
        }
        let text = body.to_string();
        assert!(!self.fixture.model.terms.iter().any(|term| text.contains(term)), "a term leaked: {response}");
    }

    /// Asserts that `view` has each name of `memory` that is not a term now. A name is refused while it is a term, so
    /// the memory is older than the term, and removing the term restores the name.
    #[track_caller]
    pub fn check_names(&mut self, memory: &Memory, view: &Value) {
        for (field, name) in [("project", memory.project), ("thread", memory.thread)] {
            let is_term = self.fixture.model.terms.contains(name);
            // A copy may have been filed while the name was a term.
            if !is_term && memory.copied_from.is_none() {
                assert_eq!(view[field], name, "{memory:?}");
            }
            self.fixture.record_case("a name that is a term", is_term);
        }
    }
}

fn remove_own_memories(value: &mut Value, user: &str) {
    match value {
        Value::Object(fields) if fields.get("owner").is_some_and(|owner| owner == user) => fields.clear(),
        Value::Object(fields) => fields.values_mut().for_each(|field| remove_own_memories(field, user)),
        Value::Array(items) => items.iter_mut().for_each(|item| remove_own_memories(item, user)),
        _ => {}
    }
}
