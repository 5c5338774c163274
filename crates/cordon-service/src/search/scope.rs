//! Describes which audiences a search covered, so that an agent does not mistake "not searched" for "nothing known".

use cordon_core::{AudienceKind, ErrorCode, Viewer, api::WithheldAudience, authz};
use strum::VariantArray;

pub(super) fn list_withheld_audiences(viewer: &Viewer) -> Vec<WithheldAudience> {
    let excluded = AudienceKind::VARIANTS.iter().filter(|kind| authz::memory::is_excluded_by_room(viewer, **kind));
    excluded.map(|&audience| WithheldAudience { audience, code: ErrorCode::RoomForbids }).collect()
}

/// `requested` is the search's `audiences` filter.
pub(super) fn describe_scope(viewer: &Viewer, requested: Option<&[AudienceKind]>) -> String {
    let mut searched = Vec::new();
    let mut skipped = Vec::new();
    for &kind in AudienceKind::VARIANTS {
        let is_requested = requested.is_none_or(|requested| requested.contains(&kind));
        if is_requested && !authz::memory::is_excluded_by_room(viewer, kind) {
            searched.push(describe_audience(viewer, kind));
        } else {
            skipped.push(describe_audience(viewer, kind));
        }
    }
    skipped
        .push(if viewer.channel().is_some() { "other channels" } else { "other people's private memory" }.to_owned());
    let searched = if searched.is_empty() { "nothing".to_owned() } else { searched.join(" and ") };
    let project = if viewer.project.is_some() { ", within this token's project" } else { "" };
    let has_pointers = requested.is_none() && authz::memory::can_see_pointers(viewer);
    let pointers = if has_pointers { "; a match in a channel comes only as a pointer, and opens there" } else { "" };
    format!("Searched {searched}{project}, but not {}{pointers}.", skipped.join(" or "))
}

fn describe_audience(viewer: &Viewer, kind: AudienceKind) -> String {
    let user = &viewer.user;
    match (kind, viewer.channel()) {
        (AudienceKind::Private, _) => format!("{user}'s private memory"),
        (AudienceKind::Conversation, _) if viewer.conversation().is_some() => "this conversation".to_owned(),
        (AudienceKind::Conversation, _) => format!("{user}'s conversations"),
        (AudienceKind::Channel, Some(channel)) => format!("the channel {channel}"),
        (AudienceKind::Channel, None) => format!("{user}'s channels"),
        (AudienceKind::Workspace, _) => "the workspace".to_owned(),
    }
}
