//! Runs random operations by several users in two tenants, and compares every response with a reference model.
//!
//! `CORDON_TEST_SEED` selects another sequence of operations.

mod fixture;
mod grants;
mod model;
mod names;
mod reads;
mod replies;
mod writes;

use std::collections::BTreeSet;

use cordon_tests::rand::rngs::StdRng;
use cordon_tests::rand::seq::IndexedRandom;
use cordon_tests::rand::{RngExt, SeedableRng};
use cordon_tests::*;
use fixture::TenantFixture;
use model::{Actor, Audience, CHANNELS, LABELS, MASKED_HOST, Memory, Model, USERS, format_address};

tenant_tests!(every_response_matches_the_model);

const STEP_COUNT: usize = 1200;
/// The number of distinct names that are passed to `record_case`.
const CASE_COUNT: usize = 14;

fn every_response_matches_the_model(tenant: &Tenant) {
    let custom_seed: Option<u64> = std::env::var("CORDON_TEST_SEED").ok().map(|seed| seed.parse().unwrap());
    let seed = custom_seed.unwrap_or(tenant.kind as u64);
    let rng = &mut StdRng::seed_from_u64(seed);
    let mut fixtures = [TenantFixture::new(tenant), TenantFixture::new(&tenant.create_sibling_tenant())];
    for step in 0..STEP_COUNT {
        fixtures.swap(0, rng.random_range(0..2));
        let [fixture, other_fixture] = &mut fixtures;
        let (actor, caller) = fixture.callers.choose(rng).unwrap().clone();
        println!("seed {seed}, step {step}: {actor:?}");
        if step == STEP_COUNT * 4 / 5 {
            fixture.deactivate("alice");
        }
        Step { fixture, other_model: &other_fixture.model, actor, caller, rng, canary: generate_canary(step) }
            .run_random_operation();
    }
    for fixture in &mut fixtures {
        fixture.retry_erased_writes();
        let has_withdrawn_copy = fixture.model.memories.iter().any(|memory| memory.is_withdrawn);
        fixture.record_case("a withdrawn copy", has_withdrawn_copy);
        assert!(fixture.model.memories.len() > 40 && fixture.model.memories.iter().any(|memory| memory.is_erased));
        for (actor, caller) in
            fixture.callers.iter().filter(|(actor, _)| fixture.model.get_rejection_code(*actor).is_none())
        {
            let expected =
                fixture.model.select_ids(|memory| fixture.model.can_see(*actor, memory) && memory.is_current());
            assert_eq!(caller.list_memory_ids(), sorted(expected), "{actor:?}");
        }
    }
    let covered_cases = &fixtures[0].covered_cases | &fixtures[1].covered_cases;
    assert!(custom_seed.is_some() || covered_cases.len() == CASE_COUNT, "seed {seed} covers only {covered_cases:?}");
}

/// Returns a pseudo-word that is unique to `number` and that no stemmer shortens.
fn generate_canary(number: usize) -> String {
    let get_syllable = |digit: usize| ["ba", "do", "fi", "gu", "ka", "lo", "mi", "nu", "pa", "ro"][digit % 10];
    format!("zo{}k", [1000, 100, 10, 1].map(|divisor| get_syllable(number / divisor)).concat())
}

struct Step<'a> {
    fixture: &'a mut TenantFixture,
    other_model: &'a Model,
    actor: Actor,
    caller: Caller,
    rng: &'a mut StdRng,
    canary: String,
}

impl Step<'_> {
    fn run_random_operation(&mut self) {
        let (user, channel) = (*USERS.choose(self.rng).unwrap(), *CHANNELS.choose(self.rng).unwrap());
        match (self.rng.random_range(0..120), self.pick_memory()) {
            (0..2, _) => self.fixture.toggle_member(user, channel),
            (2..3, _) => self.fixture.toggle_external(channel),
            (3..5, _) if self.actor.is_in_conversation => self.end_conversation(),
            (3..19, _) | (_, None) => self.write_memory(None, None),
            (19..28, Some(source)) => self.write_memory(Some(source), None),
            (28..32, Some(old)) => self.write_memory(None, Some(old)),
            (32..40, Some(old)) => {
                self.switch_to_owner(&old);
                self.write_memory(None, Some(old));
            }
            (40..45, Some(source)) => self.copy_memory(source),
            (45..52, Some(source)) => {
                self.switch_actor(Actor::in_person(self.actor.user));
                self.copy_memory(source);
            }
            (52..57, Some(memory)) => self.delete_memory(&memory),
            (57..62, _) => self.retry_write(),
            (62..70, Some(memory)) => self.obtain_grant(&memory),
            (70..75, _) => self.read_grant(),
            (75..88, Some(memory)) => {
                self.get_memory(&memory);
                self.get_history(&memory);
                self.preview_erasure(&memory);
            }
            (88..91, _) => self.list_memories(),
            (91..92, _) => self.fixture.toggle_term(LABELS.choose(self.rng).unwrap()),
            (92..93, _) => self.fixture.toggle_shown_contact(user),
            (93..99, _) => self.investigate(),
            (99..111, Some(memory)) => {
                self.check_quotation(&memory, channel);
                self.check_address(&memory);
            }
            (_, Some(memory)) => self.search(&memory.canary),
        }
    }

    fn switch_actor(&mut self, actor: Actor) {
        println!("    as {actor:?}");
        self.actor = actor;
        self.caller = self.fixture.get_caller(actor);
    }

    /// Switches to the owner of `memory`, in the room where it was written if it was not filed.
    fn switch_to_owner(&mut self, memory: &Memory) {
        let write = self.fixture.writes.iter().find(|(_, id, _)| *id == memory.id);
        self.switch_actor(write.map_or(Actor::in_person(memory.owner), |(writer, ..)| *writer));
    }

    /// Usually picks a memory that the actor can see, so that enough operations succeed, and sometimes one of the other
    /// tenant.
    fn pick_memory(&mut self) -> Option<Memory> {
        let model = &self.fixture.model;
        let visible: Vec<&Memory> = model.memories.iter().filter(|memory| model.can_see(self.actor, memory)).collect();
        let outdated: Vec<&Memory> = model.memories.iter().filter(|memory| !memory.is_current()).collect();
        match self.rng.random_range(0..10) {
            0 => self.other_model.memories.choose(self.rng).map(|memory| Memory { is_erased: true, ..memory.clone() }),
            1..3 => model.memories.choose(self.rng).cloned(),
            3 => outdated.choose(self.rng).copied().cloned(),
            _ => visible.choose(self.rng).copied().cloned(),
        }
    }

    fn pick_audience(&mut self) -> Audience {
        let conversation = Audience::Conversation(self.actor.channel());
        let mut audiences = vec![
            Audience::Private,
            conversation,
            Audience::Channel("eng"),
            Audience::Channel("ops"),
            Audience::Workspace,
        ];
        let allowed: Vec<Audience> =
            audiences.iter().copied().filter(|audience| self.fixture.model.may_write(self.actor, *audience)).collect();
        audiences.extend(allowed.repeat(6));
        *audiences.choose(self.rng).unwrap()
    }

    /// Checks the status and the body of `response`, and returns whether the request succeeded.
    #[track_caller]
    fn check_response(&self, response: &TestResponse, is_allowed: bool) -> bool {
        self.check_disclosure(response);
        self.check_status(response, is_allowed)
    }

    /// Asserts that the request succeeded if and only if `is_allowed`, and returns whether it did.
    #[track_caller]
    fn check_status(&self, response: &TestResponse, is_allowed: bool) -> bool {
        if let Some(code) = self.fixture.model.get_rejection_code(self.actor) {
            assert_eq!(response.get_outcome(), code, "{response}");
            return false;
        }
        assert!(
            (response.status < 300) == is_allowed && response.status < 500,
            "allowed: {is_allowed}, but {response}"
        );
        is_allowed
    }

    /// Asserts that `response` contains nothing that the actor cannot see.
    #[track_caller]
    fn check_disclosure(&self, response: &TestResponse) {
        let model = &self.fixture.model;
        let is_original = response.request_line.ends_with("/original");
        let may_read = |memory: &&Memory| {
            model.can_see(self.actor, memory) || (is_original && model.may_read_original(self.actor, memory))
        };
        let readable: BTreeSet<&String> = model.memories.iter().filter(may_read).map(|memory| &memory.canary).collect();
        for memory in model.memories.iter().chain(&self.other_model.memories) {
            assert!(
                readable.contains(&memory.canary) || !response.text.contains(&memory.canary),
                "{memory:?} leaked: {response}"
            );
        }
        let may_read_address = |memory: &&Memory| {
            let is_own_original =
                is_original && memory.copied_from.is_none() && model.may_read_original(self.actor, memory);
            is_own_original || (model.can_see(self.actor, memory) && model.shows_address(memory))
        };
        let remove_address = |text: String, memory: &Memory| text.replace(&format_address(&memory.canary), "");
        let remaining_text = model.memories.iter().filter(may_read_address).fold(response.text.clone(), remove_address);
        assert!(!remaining_text.contains(MASKED_HOST), "{response}");
        self.check_names_disclosure(response);
    }
}
