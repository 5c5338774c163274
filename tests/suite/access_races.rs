//! Concurrent calls on one access request, and its expiry.

use std::thread::sleep;
use std::time::Duration;

use cordon_tests::*;

use crate::access::set_up_contact_memory;

tenant_tests!(
    exactly_one_concurrent_decision_succeeds,
    concurrent_reads_do_not_exceed_the_grant,
    repeated_approvals_by_one_decider_count_once,
    an_expiry_is_audited_once,
);
deployment_tests!(a_request_that_expires_during_its_approval_is_not_approved);

fn count_outcomes(responses: &[TestResponse], outcome: &str) -> usize {
    responses.iter().filter(|response| response.get_outcome() == outcome).count()
}

fn exactly_one_concurrent_decision_succeeds(tenant: &Tenant) {
    let (memory_id, agent, rita) = set_up_contact_memory(tenant);
    let deciders = [rita, tenant.create_person("alice")];
    for _round in 0..3 {
        let request = agent.request_access(memory_id);
        let decisions = run_concurrently(16, |index| {
            deciders[index % 2]
                .decide_request(&request, json!({"decision": if index < 8 { "approve" } else { "deny" }}))
        });
        assert_eq!((count_outcomes(&decisions, "ok"), count_outcomes(&decisions, "already_decided")), (1, 15));
        let winner_index = decisions.iter().position(|response| response.status == 200).unwrap();
        assert_eq!(agent.read_protected(&request).get_outcome(), if winner_index < 8 { "ok" } else { "denied" });
    }
}

fn concurrent_reads_do_not_exceed_the_grant(tenant: &Tenant) {
    let (memory_id, agent, rita) = set_up_contact_memory(tenant);
    let (request, ivan) = (agent.request_access(memory_id), tenant.create_investigator());
    rita.decide_request(&request, json!({"reads": 3})).expect_status(200);
    let reads = run_concurrently(24, |_| agent.read_protected(&request));
    assert_eq!((count_outcomes(&reads, "ok"), count_outcomes(&reads, "exhausted")), (3, 21));
    assert_eq!(sorted(reads.iter().filter_map(|response| response.json()["reads_left"].as_u64())), [0, 1, 2]);
    let events = ivan.get_audit_events(&format!("request_id={}&action=access.read", request.id));
    assert_eq!((events.len(), events.iter().filter(|event| event["outcome"] == "ok").count()), (24, 3));
}

fn repeated_approvals_by_one_decider_count_once(tenant: &Tenant) {
    let (memory_id, agent, rita) = set_up_contact_memory(tenant);
    tenant.create_admin().put("/policy", json!({"approvals": {"contact": 2}})).expect_status(200);
    let request = agent.request_access(memory_id);
    let approvals = run_concurrently(8, |_| rita.approve_request(&request));
    assert_eq!((count_outcomes(&approvals, "ok"), count_outcomes(&approvals, "already_decided")), (1, 7));
    agent.read_protected(&request).expect_error(409, "pending");
}

fn an_expiry_is_audited_once(tenant: &Tenant) {
    let (memory_id, agent, rita) = set_up_contact_memory(tenant);
    let ivan = tenant.create_investigator();
    let unread_grant = agent.request_access(memory_id);
    let [undecided, untouched] = [(); 2].map(|()| agent.request_access_with(memory_id, json!({"ttl_seconds": 1})));
    rita.decide_request(&unread_grant, json!({"ttl_seconds": 1})).expect_status(200);
    sleep(Duration::from_millis(1050));
    let responses = run_concurrently(12, |index| {
        if index < 6 { rita.approve_request(&undecided) } else { agent.read_protected(&unread_grant) }
    });
    assert_eq!(count_outcomes(&responses, "expired"), 12);

    let list_expired_request_ids =
        || sorted(ivan.get_audit_events("action=access.expire").iter().map(|event| event["request_id"].to_string()));
    wait_until("the untouched request expires too", || list_expired_request_ids().len() >= 3);
    assert_eq!(
        list_expired_request_ids(),
        sorted([unread_grant.id, undecided.id, untouched.id].map(|id| json!(id).to_string()))
    );
    assert_eq!(agent.get(&untouched.path()).expect_status(200)["status"], "expired");
}

fn a_request_that_expires_during_its_approval_is_not_approved(kind: DeploymentKind) {
    let deployment = Deployment::start(kind);
    let (memory_id, agent, rita) = set_up_contact_memory(&deployment.create_tenant());
    let mut database = deployment.connect_database();
    let request = agent.request_access_with(memory_id, json!({"ttl_seconds": 2}));
    // The approval arrives before the expiry, and then blocks on this transaction.
    database.execute(match kind {
        DeploymentKind::Embedded => "BEGIN IMMEDIATE",
        DeploymentKind::ScaledOut => "BEGIN; LOCK TABLE requests",
    });
    let decision = std::thread::scope(|scope| {
        let approval_thread = scope.spawn(|| rita.approve_request(&request));
        sleep(Duration::from_millis(2100));
        database.execute("COMMIT");
        approval_thread.join().unwrap()
    });
    decision.expect_error(410, "expired");
    agent.read_protected(&request).expect_error(410, "expired");
}
