//! `authz::{token, channel, audit, provider}` and the role checks.

use cordon_core::api::{AuditAction, NewToken, TokenKind, TokenSummary};
use cordon_core::authz::channel::{self, ChannelAttributes};
use cordon_core::authz::{audit, project, provider, publication, token};
use cordon_core::{AuditRecord, Time};
use serde_json::json;
use uuid::Uuid;

use super::fixtures::{CALLER_TOKEN_ID, format_flags, format_result, list_callers, list_viewers, parse_name};

fn build_token(user: &str, id: Uuid, issuer_id: Option<Uuid>) -> TokenSummary {
    TokenSummary {
        id,
        kind: TokenKind::Agent,
        user: Some(parse_name(user)),
        app: None,
        agent: None,
        channel: None,
        conversation: None,
        share: false,
        project: None,
        issuer_id,
        created_at: Time::from_millis(0),
        expires_at: None,
    }
}

#[test]
fn role_checks_of_each_caller() {
    let mut lines = Vec::new();
    for (label, caller) in list_callers() {
        lines.push(format!("\n{label}"));
        for (requirement, result) in [
            ("user", format_result(caller.require_user())),
            ("person", format_result(caller.require_person())),
            ("app or person", format_result(caller.require_app_or_person())),
            ("app or admin", format_result(caller.require_app_or_admin())),
            ("admin", format_result(caller.require_admin())),
            ("admin or investigator", format_result(caller.require_admin_or_investigator())),
            ("reviewer", format_result(publication::require_reviewer(&caller))),
            ("feed of project shed", publication::is_in_feed(&caller, Some(&parse_name("shed"))).to_string()),
            ("private room", format_result(provider::require_private_room(&caller))),
        ] {
            lines.push(format!("    {requirement:24}{result}"));
        }
    }
    insta::assert_snapshot!(lines.join("\n"));
}

#[test]
fn tokens_of_each_caller() {
    let requests = [
        ("own agent", json!({"kind": "agent", "agent": "a", "user": "alice"})),
        ("bob's agent", json!({"kind": "agent", "agent": "a", "user": "bob"})),
        ("guest's agent", json!({"kind": "agent", "agent": "a", "user": "alice", "guest": true})),
        ("agent in project shed", json!({"kind": "agent", "agent": "a", "user": "alice", "project": "shed"})),
        (
            "agent in a channel's conversation",
            json!({"kind": "agent", "agent": "a", "user": "alice", "channel": "c", "conversation": "t"}),
        ),
        (
            "sharing agent in a conversation",
            json!({"kind": "agent", "agent": "a", "user": "alice", "share": true, "conversation": "t"}),
        ),
        ("person", json!({"kind": "person", "user": "alice"})),
        ("app", json!({"kind": "app", "user": "alice"})),
    ];
    let other_id = Uuid::from_u128(2);
    let tokens = [
        ("own token", build_token("alice", CALLER_TOKEN_ID, None)),
        ("issued token", build_token("alice", other_id, Some(CALLER_TOKEN_ID))),
        ("bob's token", build_token("bob", other_id, None)),
    ];
    let mut lines = Vec::new();
    for (label, caller) in list_callers() {
        lines.push(format!("\n{label}: {:?}", token::get_scope(&caller)));
        for (description, request) in &requests {
            let request: NewToken = serde_json::from_value(request.clone()).unwrap();
            let result = token::authorize_issue(&caller, &request).map_or_else(
                |error| error.code.to_string(),
                |binding| format!("ok project={:?} roles={:?}", binding.project.as_deref(), binding.role_mask.to_vec()),
            );
            lines.push(format!("    issue {description:36}{result}"));
        }
        for (description, summary) in &tokens {
            let rotation = format_result(token::check_can_rotate(&caller, summary));
            lines.push(format!(
                "    {description:16}rotate={rotation} see_project={}",
                token::can_see_project(&caller, summary)
            ));
        }
        for user in ["alice", "bob"].map(parse_name) {
            let result = format_result(token::check_can_create_sign_in_link(&caller, Some(&user)));
            lines.push(format!("    sign-in link for {user:8}{result}"));
        }
    }
    insta::assert_snapshot!(lines.join("\n"));
}

#[test]
fn channels_of_each_caller() {
    let mut lines = Vec::new();
    for (label, caller) in list_callers().into_iter().filter(|(_, caller)| caller.require_app_or_person().is_ok()) {
        lines.push(format!("\n{label}"));
        for tenant_has_app in [false, true] {
            let result = format_result(channel::check_can_create(&caller, tenant_has_app));
            lines.push(format!("    create with tenant_has_app={tenant_has_app}: {result}"));
        }
        for (is_made_by_app, is_member, is_creator) in [
            (true, true, false),
            (true, false, false),
            (false, true, false),
            (false, false, true),
            (false, false, false),
        ] {
            if (is_member || is_creator) && caller.app().is_some() {
                continue;
            }
            let attributes = ChannelAttributes { is_made_by_app, is_member, is_creator };
            lines.push(format!(
                "    is_made_by_app={is_made_by_app:6}is_member={is_member:6}is_creator={is_creator:6}\
                view={:6}update={:14}remove_member={:14}delete={}",
                channel::can_view(&caller, attributes),
                format_result(channel::check_can_update(&caller, attributes)),
                format_result(channel::check_can_remove_member(&caller, attributes)),
                format_result(channel::check_can_delete(&caller, attributes)),
            ));
        }
    }
    insta::assert_snapshot!(lines.join("\n"));
}

#[test]
fn audit_events_of_each_person() {
    let build_event = |user, action| {
        let mut event = AuditRecord::without_caller(&parse_name("acme"), action).event;
        event.user = Some(parse_name(user));
        event
    };
    let mut lines = Vec::new();
    for (label, person) in list_viewers().into_iter().filter(|(_, viewer)| viewer.is_person()) {
        let scope = audit::get_scope(&person);
        let flags = format_flags([
            ("all_events", scope.can_read_all_events),
            ("ids_of_own_search", audit::can_see_memory_ids(&scope, &build_event("alice", AuditAction::MemorySearch))),
            ("ids_of_other_search", audit::can_see_memory_ids(&scope, &build_event("bob", AuditAction::MemorySearch))),
            ("ids_of_other_list", audit::can_see_memory_ids(&scope, &build_event("bob", AuditAction::MemoryList))),
            ("ids_of_other_write", audit::can_see_memory_ids(&scope, &build_event("bob", AuditAction::MemoryWrite))),
        ]);
        lines.push(format!("{label:36}{flags}"));
    }
    insta::assert_snapshot!(lines.join("\n"));
}

#[test]
fn masked_projects_that_each_caller_may_bind() {
    let mut lines = Vec::new();
    for (label, caller) in list_callers() {
        let can_bind = |name| (name, project::can_bind_masked_name(&caller, &parse_name(name)));
        lines.push(format!("{label:36}{}", format_flags([can_bind("shed"), can_bind("attic")])).trim_end().to_owned());
    }
    insta::assert_snapshot!(lines.join("\n"));
}
