//! Any sequence of operations on an access request follows the documented state machine.

use std::collections::BTreeSet;

use cordon_core::{AccessRequestStatus, AccessState, ErrorCode, GrantTerms, Time};
use proptest::collection::{btree_set, vec};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

#[derive(Clone, Debug)]
enum Step {
    Approve(GrantTerms),
    Deny,
    Revoke,
    Read,
    Expire,
    AdvanceClock(u32),
}

fn generate_findings() -> impl Strategy<Value = BTreeSet<u32>> {
    btree_set(1..6_u32, 0..5)
}

fn generate_step() -> impl Strategy<Value = Step> {
    let terms = (generate_findings(), 1..=3_u32, 1..8_u32).prop_map(|(findings, read_count, ttl_seconds)| GrantTerms {
        findings,
        read_count,
        ttl_seconds,
    });
    prop_oneof![
        6 => terms.prop_map(Step::Approve),
        1 => Just(Step::Deny),
        1 => Just(Step::Revoke),
        6 => Just(Step::Read),
        2 => Just(Step::Expire),
        4 => (1..4_u32).prop_map(Step::AdvanceClock),
    ]
}

fn is_valid_transition(before: AccessRequestStatus, after: AccessRequestStatus) -> bool {
    use AccessRequestStatus::*;
    before == after
        || matches!(
            (before, after),
            (Pending, Approved | Denied | Expired | Revoked) | (Approved, Exhausted | Expired | Revoked)
        )
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_request_follows_the_state_machine(requested in generate_findings(), request_ttl_seconds in 1..12_u32, required_approvals in 1..4_usize, steps in vec(generate_step(), 0..24)) {
        let mut now = Time::from_millis(0);
        let expires_at = now.plus_seconds(request_ttl_seconds);
        let mut state = AccessState::new(requested.clone(), expires_at);
        let (mut approvals, mut granted_at, mut read_count, mut expiry_count) = (Vec::<GrantTerms>::new(), None::<Time>, 0, 0);
        let mut is_closed = false;

        for step in steps {
            let before = state.clone();
            let is_undecided = !is_closed && granted_at.is_none() && now < expires_at;
            let is_readable = !is_closed && granted_at.is_some_and(|start| {
                approvals.iter().all(|terms| read_count < terms.read_count && now < start.plus_seconds(terms.ttl_seconds))
            });
            let result = match &step {
                Step::Approve(terms) => state.approve(terms, required_approvals as u32, now),
                Step::Deny => state.deny(now),
                Step::Revoke => state.revoke(now),
                Step::Read => state.consume_read(now),
                Step::Expire => {
                    expiry_count += u32::from(state.expire(now));
                    prop_assert_eq!(state.is_open(), is_undecided || is_readable);
                    Ok(())
                }
                Step::AdvanceClock(ttl_seconds) => {
                    now = now.plus_seconds(*ttl_seconds);
                    Ok(())
                }
            };
            prop_assert!(is_valid_transition(before.status, state.status), "{:?} to {:?}", before.status, state.status);
            prop_assert!(result.is_ok() || state == before, "a failed operation changed the request");
            prop_assert!(expiry_count <= 1);

            match step {
                Step::Approve(terms) => {
                    prop_assert_eq!(result.is_ok(), is_undecided);
                    approvals.extend(is_undecided.then_some(terms));
                    granted_at = granted_at.or((approvals.len() == required_approvals).then_some(now));
                }
                Step::Deny => {
                    prop_assert_eq!(result.is_ok(), is_undecided);
                    is_closed |= is_undecided;
                }
                Step::Revoke => {
                    prop_assert!(result.is_ok() || !(is_undecided || is_readable));
                    is_closed = true;
                }
                Step::Read => {
                    prop_assert_eq!(result.is_ok(), is_readable);
                    prop_assert_eq!(result.is_err_and(|error| error.code == ErrorCode::Pending), is_undecided);
                    read_count += u32::from(is_readable);
                }
                Step::Expire | Step::AdvanceClock(_) => {}
            }
            let approved_by_all = requested.iter().filter(|number| approvals.iter().all(|terms| terms.findings.contains(number)));
            prop_assert!(state.terms.findings.iter().eq(approved_by_all));
        }
    }
}
