//! `authz::access_request` and `authz::publication`.

use std::collections::BTreeSet;

use cordon_core::api::Policy;
use cordon_core::authz::memory::Permission;
use cordon_core::authz::{access_request, publication};
use cordon_core::{
    AccessRequestAttributes, AccessState, Category, ErrorCode, Field, Finding, FindingOrigin, FindingState, Time,
    Viewer,
};

use super::fixtures::{format_flags, format_result, list_memories, list_viewers, parse_name};

const REQUESTERS: [&str; 4] =
    ["in person", "in person, investigator", "direct agent in conversation t1", "agent in eng"];
const MEMORIES: [&str; 6] = [
    "alice: private",
    "alice: direct conversation t1",
    "alice: workspace",
    "bob: private",
    "bob: channel eng",
    "bob: workspace, project shed",
];

fn build_finding(number: u32, category: Category, origin: FindingOrigin, state: FindingState) -> Finding {
    Finding {
        number,
        category,
        other_topics: Vec::new(),
        field: Field::Content,
        tag: 0,
        start: number,
        end: number + 1,
        origin,
        state,
        is_pinned: false,
    }
}

/// The attributes of a request by the viewer labelled `viewer_label` about the memory labelled `memory_label`.
fn build_request(viewer_label: &str, memory_label: &str) -> AccessRequestAttributes {
    let (_, viewer) = list_viewers().into_iter().find(|(label, _)| *label == viewer_label).unwrap();
    let memory = list_memories().into_iter().find(|memory| memory.label == memory_label).unwrap();
    access_request::build_attributes(&viewer, &memory.attributes())
}

#[test]
fn access_requests_of_each_caller() {
    let tenant_finding = build_finding(1, Category::Custom, FindingOrigin::Tenant, FindingState::Masked);
    let mut requesters = list_viewers();
    requesters.retain(|(label, _)| REQUESTERS.contains(label));
    let carol = Viewer { user: parse_name("carol"), ..requesters[0].1.clone() };
    requesters.push(("carol", carol));
    let mut memories = list_memories();
    memories.retain(|memory| MEMORIES.contains(&memory.label.as_str()));

    let mut lines = vec!["The caller is alice. A request that is not listed under a caller is not_found.".to_owned()];
    for (label, viewer) in list_viewers() {
        lines.push(format!("\n{label}"));
        for (requester_label, requester) in &requesters {
            for memory in memories.iter().filter(|memory| memory.is_permitted(requester, Permission::RequestAccess)) {
                let request = access_request::build_attributes(requester, &memory.attributes());
                let mut results = Vec::new();
                if access_request::can_view(&viewer, &request, &memory.audience) {
                    results.push(format_flags([
                        ("view", true),
                        ("+topics", access_request::can_see_topic_categories(&viewer, &request, &memory.audience)),
                        ("+terms", access_request::can_see_finding(&viewer, &request, &tenant_finding)),
                    ]));
                    if viewer.is_person() {
                        results.push(format!(
                            "decide={}",
                            format_result(access_request::check_can_decide(&viewer, &request))
                        ));
                    }
                }
                if access_request::is_requester(&viewer, &request) {
                    let read = access_request::check_can_read(&viewer, Some(&memory.attributes()));
                    let is_readable = read.is_ok();
                    results.push(format!("read={}", format_result(read)));
                    if is_readable && !access_request::can_read_shown_findings(&viewer, &memory.attributes()) {
                        results.push("-shown".to_owned());
                    }
                }
                if !results.is_empty() {
                    lines.push(format!("    by {requester_label:33}{:32}{}", memory.label, results.join(" ")));
                }
            }
        }
    }
    insta::assert_snapshot!(lines.join("\n"));
}

#[test]
fn publications_of_each_person() {
    let mut lines = Vec::new();
    for (label, person) in list_viewers().into_iter().filter(|(_, viewer)| viewer.is_person()) {
        let flags = format_flags([
            ("decides_own", publication::can_decide(&person, &parse_name("alice"))),
            ("decides_others", publication::can_decide(&person, &parse_name("bob"))),
            ("views_others", publication::can_view(&person, &parse_name("bob"), &parse_name("bob"), None)),
            (
                "views_own_in_shed",
                publication::can_view(&person, &person.user, &person.user, Some(&parse_name("shed"))),
            ),
        ]);
        lines.push(format!("{label:36}{:?} {flags}", publication::get_scope(&person)).trim_end().to_owned());
    }
    for memory in list_memories().iter().filter(|memory| *memory.owner == *"alice") {
        lines.push(format!(
            "publish {:34}{}",
            memory.label,
            format_result(publication::check_audience(&memory.audience))
        ));
    }
    insta::assert_snapshot!(lines.join("\n"));
}

#[test]
fn the_strictest_category_sets_the_approval_count() {
    let policy = Policy { approvals: [(Category::Health, 3), (Category::Contact, 2)].into(), ..Policy::default() };
    let masked = |category, origin| build_finding(1, category, origin, FindingState::Masked);
    let contact = masked(Category::Contact, FindingOrigin::Classifier);
    let health = masked(Category::Health, FindingOrigin::Classifier);
    let legal = masked(Category::Legal, FindingOrigin::Classifier);
    let two_topics = Finding { other_topics: vec![Category::Health], ..legal.clone() };
    let protected = masked(Category::Custom, FindingOrigin::Writer);

    let shared = build_request("in person", "bob: workspace");
    for (findings, expected) in [
        (vec![], 1),
        (vec![&legal], 1),
        (vec![&legal, &contact], 2),
        (vec![&contact, &health], 3),
        (vec![&two_topics], 3),
        (vec![&protected], 3),
    ] {
        assert_eq!(access_request::count_required_approvals(&shared, findings, &policy), expected);
    }
    let owner_only = build_request("direct agent", "alice: private");
    assert_eq!(access_request::count_required_approvals(&owner_only, [&health], &policy), 1);
}

#[test]
fn an_investigator_selects_by_number_only_what_the_entry_lists() {
    let findings = [
        build_finding(1, Category::Contact, FindingOrigin::Classifier, FindingState::Masked),
        build_finding(2, Category::Custom, FindingOrigin::Tenant, FindingState::Masked),
        build_finding(3, Category::Health, FindingOrigin::Classifier, FindingState::Shown),
        build_finding(4, Category::Legal, FindingOrigin::Classifier, FindingState::Dismissed),
    ];
    let select = |numbers: Option<&[u32]>, is_investigation| {
        let selected = access_request::select_findings(&findings, numbers, is_investigation);
        selected
            .map(|selected| selected.iter().map(|finding| finding.number).collect::<Vec<_>>())
            .map_err(|error| error.code)
    };
    assert_eq!(select(None, false), Ok(vec![1, 2]));
    assert_eq!(select(None, true), Ok(vec![1, 2, 3]));
    assert_eq!(select(Some(&[2]), false), Ok(vec![2]));
    assert_eq!(select(Some(&[2]), true), Err(ErrorCode::Invalid));
    assert_eq!(select(Some(&[3]), false), Err(ErrorCode::Invalid));
    assert_eq!(select(Some(&[4]), true), Err(ErrorCode::Invalid));
}

#[test]
fn only_an_investigation_may_release_no_finding() {
    let check = |request| format_result(access_request::check_grant_not_empty(&request, &BTreeSet::new()));
    assert_eq!(check(build_request("in person, investigator", "bob: private")), "ok");
    assert_eq!(check(build_request("in person, investigator", "bob: workspace")), "nothing_releasable");
}

#[test]
fn a_grant_does_not_restore_a_finding_that_gained_a_stricter_topic() {
    let policy = Policy { approvals: [(Category::Health, 2)].into(), ..Policy::default() };
    let requested =
        [1, 2].map(|number| build_finding(number, Category::Legal, FindingOrigin::Classifier, FindingState::Masked));
    let mut current = requested.clone();
    current[0].other_topics = vec![Category::Health];
    let request = build_request("in person", "bob: workspace");
    for (approval_count, expected) in [(1, vec![2]), (2, vec![1, 2])] {
        let state = AccessState { approval_count, ..AccessState::new([1, 2].into(), Time::from_millis(0)) };
        assert_eq!(access_request::select_restored_numbers(&request, &state, &requested, &current, &policy), expected);
    }
}
