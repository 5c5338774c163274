//! `authz::memory` and `authz::project`.

use cordon_core::AudienceKind;
use cordon_core::authz::memory::{self, Permission, VersionState};
use cordon_core::authz::{access_request, project};
use strum::VariantArray;

use super::fixtures::{format_flags, format_result, list_memories, list_viewers, parse_name};

#[test]
fn permissions_of_each_caller() {
    let mut lines = vec![
        "The caller is alice. A memory that is not listed under a caller is not_found for every permission.".into(),
    ];
    for (label, viewer) in list_viewers() {
        lines.push(format!("\n{label}"));
        for memory in list_memories() {
            let granted = Permission::VARIANTS.iter().filter(|permission| memory.is_permitted(&viewer, **permission));
            let granted: Vec<String> = granted.map(|permission| format!("{permission:?}")).collect();
            if granted.is_empty() {
                continue;
            }
            let fields = format_flags([
                ("+topics", memory::can_see_topic_categories(&viewer, &memory.audience, &memory.owner)),
                ("+provenance", memory::can_see_provenance(&viewer, &memory.owner)),
                ("+entry_details", memory::can_see_entry_details(&viewer)),
            ]);
            let deletion = format_result(memory::check_can_delete(&viewer, &memory.attributes()));
            let line = format!("    {:34}delete={deletion:17}{} {fields}", memory.label, granted.join(" "));
            lines.push(line.trim_end().to_owned());
        }
    }
    insta::assert_snapshot!(lines.join("\n"));
}

#[test]
fn write_audiences_of_each_caller() {
    let mut lines = vec!["Membership of a channel is checked afterwards.".to_owned()];
    for (label, viewer) in list_viewers() {
        lines.push(format!("\n{label}"));
        for (target, kind, channel) in [
            ("by default", None, None),
            ("private", Some(AudienceKind::Private), None),
            ("conversation", Some(AudienceKind::Conversation), None),
            ("channel eng", Some(AudienceKind::Channel), Some(parse_name("eng"))),
            ("channel ops", Some(AudienceKind::Channel), Some(parse_name("ops"))),
            ("workspace", Some(AudienceKind::Workspace), None),
        ] {
            let result = memory::resolve_write_audience(&viewer, kind, channel.as_ref())
                .map_or_else(|error| error.code.to_string(), |audience| format!("-> {}", audience.kind()));
            lines.push(format!("    {target:16}{result}"));
        }
    }
    insta::assert_snapshot!(lines.join("\n"));
}

#[test]
fn filters_and_projects_of_each_caller() {
    let mut lines = Vec::new();
    let shed = parse_name("shed");
    for (label, viewer) in list_viewers() {
        lines.push(format!("\n{label}"));
        for kind in AudienceKind::VARIANTS {
            lines.push(format!(
                "    audience={:16}{}",
                kind.to_string(),
                format_result(memory::check_room(&viewer, *kind))
            ));
        }
        let default_project = project::resolve_for_write(&viewer, None).unwrap();
        lines.push(format!(
            "    project=shed             {}",
            format_result(project::check_filter(&viewer, Some(&shed)))
        ));
        lines.push(format!(
            "    write to project shed    {}",
            format_result(project::resolve_for_write(&viewer, Some(&shed)))
        ));
        lines.push(format!("    default project          {}", default_project.as_deref().unwrap_or("none")));
        lines.push(format!("    correct without project  {}", format_result(project::check_correction(&viewer, None))));
        let ending = memory::check_can_end_conversation(&viewer, &parse_name("t1"));
        lines.push(format!("    end conversation t1      {}", format_result(ending)));
    }
    insta::assert_snapshot!(lines.join("\n"));
}

#[test]
fn audiences_derivable_from_each_source() {
    let mut memories = list_memories();
    memories.retain(|memory| *memory.owner == *"alice" && !memory.label.contains(','));
    let mut lines = Vec::new();
    for source in &memories {
        lines.push(format!("\n{}", source.label));
        for derived in &memories {
            if memory::check_derivation(&source.audience, &derived.audience).is_ok() {
                lines.push(format!("    {}", derived.label));
            }
        }
    }
    insta::assert_snapshot!(lines.join("\n"));
}

#[test]
fn an_agent_never_has_more_permissions_than_its_user_in_person() {
    for (label, agent) in list_viewers().into_iter().filter(|(_, viewer)| !viewer.is_person()) {
        for memory in list_memories() {
            // The one exception: a channel's conversation is shared by its agents, and has no view in person.
            if memory.audience.conversation().is_some() && memory.audience.channel().is_some() {
                continue;
            }
            for &permission in Permission::VARIANTS {
                let is_subset =
                    memory.is_permitted(&agent.to_person(), permission) || !memory.is_permitted(&agent, permission);
                assert!(is_subset, "{label}, {permission:?}, {}", memory.label);
            }
        }
    }
}

#[test]
fn only_its_owner_in_person_gets_text_of_an_outdated_version() {
    let text_permissions =
        [Permission::Read, Permission::ReadPointer, Permission::ReadOriginal, Permission::RequestAccess];
    for (label, viewer) in list_viewers() {
        for memory in list_memories() {
            let attributes = memory.attributes();
            let is_owner_in_person = viewer.is_person() && viewer.user == memory.owner;
            let is_current = attributes.version_state == VersionState::Current;
            assert_eq!(memory::check_is_current("id", &attributes).is_ok(), is_current, "{}", memory.label);
            if is_current || (attributes.version_state == VersionState::Outdated && is_owner_in_person) {
                continue;
            }
            for permission in text_permissions {
                assert!(!memory.is_permitted(&viewer, permission), "{label}, {permission:?}, {}", memory.label);
            }
            assert!(access_request::check_can_read(&viewer, Some(&attributes)).is_err(), "{label}, {}", memory.label);
        }
    }
}

#[test]
fn a_shared_room_sees_no_private_memory() {
    for (label, agent) in list_viewers() {
        if agent.channel().is_none() && !agent.is_sharing() {
            continue;
        }
        for memory in list_memories() {
            let is_private = memory.audience.owner().is_some() && memory.audience.channel().is_none();
            let is_visible = memory.is_permitted(&agent, Permission::ReadPointer);
            assert!(!(is_private && is_visible), "{label} sees {}", memory.label);
        }
    }
}
