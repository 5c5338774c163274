//! Access requests, and the reads of their grants after any number of other operations.

use cordon_tests::rand::RngExt;
use cordon_tests::rand::seq::IndexedRandom;
use cordon_tests::*;

use super::Step;
use super::model::{Actor, Audience, MASKED_HOST, Memory};

impl Step<'_> {
    /// Requests every finding of `memory`, and has its owner or the reviewer approve.
    pub fn obtain_grant(&mut self, memory: &Memory) {
        let model = &self.fixture.model;
        let has_masked_address = memory.copied_from.is_none() && !model.shows_address(memory);
        let response = self.caller.try_request_access(memory.id, json!({}));
        if !self.check_response(&response, model.can_see(self.actor, memory) && has_masked_address) {
            return;
        }
        let handle = response.json()["handle"].as_str().unwrap().to_owned();
        let request = AccessRequest { id: parse_id(&response.json()), handle };
        let is_owner_only = memory.is_personal() && memory.owner == self.actor.user;
        if is_owner_only {
            self.fixture.reviewer.approve_request(&request).expect_error(404, "not_found");
        }
        let decider = if is_owner_only || (self.rng.random_bool(0.5) && !model.deactivated.contains(memory.owner)) {
            self.fixture.get_caller(Actor::in_person(memory.owner))
        } else {
            self.fixture.reviewer.clone()
        };
        let decision = decider.approve_request(&request);
        decision.expect_status(200);
        assert!(!decision.body_contains(MASKED_HOST), "{decision}");
        self.fixture.grants.push((self.actor, memory.id, request));
    }

    /// Reads one of the open grants as its requester, and prefers one whose memory has been corrected since.
    pub fn read_grant(&mut self) {
        let (grants, model) = (&mut self.fixture.grants, &self.fixture.model);
        let outdated_index = grants.iter().position(|(_, memory_id, _)| !model.get_memory(*memory_id).is_current());
        // Some grants stay open, so that corrections and erasures reach them.
        let Some(index) = outdated_index.or((grants.len() > 10).then_some(0)) else { return };
        let (requester, memory_id, request) = grants.remove(index);
        self.switch_actor(requester);
        let (model, memory) = (&self.fixture.model, self.fixture.model.get_memory(memory_id));
        let response = self.caller.read_protected(&request);
        let is_released = self.check_status(&response, model.may_read_grant(requester, memory));
        assert_eq!([response.body_contains(&memory.canary), response.body_contains(MASKED_HOST)], [is_released; 2]);
        self.fixture.record_case("a grant that is read", is_released);
        self.fixture.record_case("a grant on an old version", outdated_index.is_some() && !is_released);
    }

    /// The investigator opens a memory outside their audiences, with or without its finding.
    pub fn investigate(&mut self) {
        let model = &self.fixture.model;
        let requires_shown_address = self.rng.random_bool(0.3);
        let is_candidate = |memory: &&Memory| {
            memory.audience != Audience::Workspace && (!requires_shown_address || model.shows_address(memory))
        };
        let candidates: Vec<&Memory> = model.memories.iter().filter(is_candidate).collect();
        let Some(&memory) = candidates.choose(self.rng) else { return };
        let requests_address = memory.copied_from.is_none() && self.rng.random_bool(0.4);
        let options = json!({"findings": Vec::from_iter(requests_address.then_some(1))});
        let investigator = &self.fixture.investigator;
        if memory.is_erased || !memory.is_current() {
            investigator.try_request_access(memory.id, options).expect_error(404, "not_found");
            return;
        }
        let request = investigator.request_access_with(memory.id, options);
        investigator.read_protected(&request).expect_error(409, "pending");
        let decision = self.fixture.reviewer.approve_request(&request);
        decision.expect_status(200);
        assert!(!decision.body_contains(&memory.canary) && !decision.body_contains(MASKED_HOST), "{decision}");
        let response = investigator.read_protected(&request);
        assert!(response.body_contains(&memory.canary), "{memory:?}: {response}");
        assert_eq!(response.body_contains(MASKED_HOST), requests_address, "{memory:?}: {response}");
        let withholds_shown_address = model.shows_address(memory) && !requests_address;
        self.fixture
            .record_case("an investigation without an address that its owner is shown", withholds_shown_address);
    }
}
