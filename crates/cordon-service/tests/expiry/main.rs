//! Each default and stated lifetime, checked one second before its end and at its end.
#![cfg(test)]

mod harness;

use cordon_core::{
    AccessRequestStatus, ApiError, Caller, ErrorCode, Role,
    api::{AuditAction, CreatedAccessRequest},
};
use harness::{Harness, parse_body};
use serde_json::json;

fn get_error_code<T>(result: Result<T, ApiError>) -> Option<ErrorCode> {
    result.err().map(|error| error.code)
}

/// Returns the memory's owner, the requester, and a pending request.
async fn create_request(harness: &Harness) -> (Caller, Caller, CreatedAccessRequest) {
    let owner = harness.create_person("alice", &[]).await;
    let requester = harness.create_person("bob", &[]).await;
    let memory = json!({"content": "Write to dana@example.org about the parcel.", "audience": "workspace"});
    let body = json!({"memory_id": harness.create_memory(&owner, memory).await, "reason": "to book it"});
    let request = harness.service.create_access_request(&requester, parse_body(body)).await.unwrap();
    (owner, requester, request)
}

#[tokio::test]
async fn a_request_expires_after_an_hour_and_is_audited_once() {
    let harness = Harness::start().await;
    let service = &harness.service;
    let (owner, requester, request) = create_request(&harness).await;

    harness.advance_seconds(3599);
    let status = service.get_access_request(&requester, request.id, None).await.unwrap().status;
    assert_eq!(status, AccessRequestStatus::Pending);

    harness.advance_seconds(1);
    let decision = service.decide_access_request(&owner, request.id, parse_body(json!({"decision": "approve"}))).await;
    assert_eq!(get_error_code(decision), Some(ErrorCode::Expired));
    for _ in 0..2 {
        let page = service.list_audit_events(&owner, parse_body(json!({"action": "access.expire"}))).await.unwrap();
        assert_eq!(page.events.iter().map(|event| event.request_id).collect::<Vec<_>>(), [Some(request.id)]);
    }
}

#[tokio::test]
async fn a_grant_expires_fifteen_minutes_after_its_approval() {
    let harness = Harness::start().await;
    let service = &harness.service;
    let (owner, requester, request) = create_request(&harness).await;
    let read = || service.read_protected(&requester, parse_body(json!({"handle": request.handle})));

    harness.advance_seconds(3000);
    service
        .decide_access_request(&owner, request.id, parse_body(json!({"decision": "approve", "reads": 3})))
        .await
        .unwrap();
    harness.advance_seconds(899);
    assert_eq!(read().await.unwrap().content, "Write to dana@example.org about the parcel.");
    harness.advance_seconds(1);
    assert_eq!(get_error_code(read().await), Some(ErrorCode::Expired));
}

#[tokio::test]
async fn a_memory_expires_at_the_earlier_of_its_ttl_and_the_retention() {
    let harness = Harness::start().await;
    let service = &harness.service;
    let alice = harness.create_person("alice", &[Role::Admin]).await;
    service
        .update_policy(&alice, parse_body(json!({"retention_seconds": {"private": 2_592_000}})), None)
        .await
        .unwrap();
    let by_ttl =
        harness.create_memory(&alice, json!({"content": "The walnut shelf is late.", "ttl_seconds": 86_400})).await;
    let by_retention =
        harness.create_memory(&alice, json!({"content": "The walnut desk is here.", "ttl_seconds": 9_000_000})).await;
    let count_hits =
        async || service.search(&alice, parse_body(json!({"query": "walnut"}))).await.unwrap().results.len();

    harness.advance_seconds(86_399);
    assert_eq!(count_hits().await, 2);
    harness.advance_seconds(1);
    assert_eq!(count_hits().await, 1);
    assert_eq!(get_error_code(service.get_memory(&alice, by_ttl).await), Some(ErrorCode::NotFound));

    harness.advance_seconds(2_592_000 - 86_400 - 1);
    assert_eq!(get_error_code(service.get_memory(&alice, by_retention).await), None);
    harness.advance_seconds(1);
    assert_eq!(get_error_code(service.get_memory(&alice, by_retention).await), Some(ErrorCode::NotFound));
    assert_eq!(count_hits().await, 0);
}

#[tokio::test]
async fn an_agent_token_from_a_person_expires_after_ninety_days() {
    let harness = Harness::start().await;
    let alice = harness.create_person("alice", &[]).await;
    let issued =
        harness.service.issue_token(&alice, parse_body(json!({"kind": "agent", "agent": "helper"}))).await.unwrap();
    let authenticate = || harness.service.authenticate(&issued.token, AuditAction::CallAdmit);

    harness.advance_seconds(90 * 86_400 - 1);
    assert_eq!(get_error_code(authenticate().await), None);
    harness.advance_seconds(1);
    assert_eq!(get_error_code(authenticate().await), Some(ErrorCode::Unauthenticated));
}
