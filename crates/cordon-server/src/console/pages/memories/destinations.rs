//! The `destination` form field: the audience to which a memory is written or copied.

use cordon_core::{ApiError, AudienceKind, Name};

use crate::console::{form::FormFields, html, request::ConsoleRequest};

/// Returns the value and label of each audience to which the user may write or copy a memory.
pub(super) async fn list_destinations(request: &ConsoleRequest) -> Result<Vec<(String, String)>, ApiError> {
    let is_guest = request.service.get_identity(&request.caller).guest;
    let kinds = [AudienceKind::Private].into_iter().chain((!is_guest).then_some(AudienceKind::Workspace));
    let channels = request.service.list_own_channel_names(&request.caller).await?.into_iter();
    let channels = channels.map(|channel| (format!("#{channel}"), format!("#{channel}")));
    Ok(kinds.map(|kind| (kind.to_string(), html::format_label(kind))).chain(channels).collect())
}

pub(super) fn parse_destination(form: &FormFields) -> Result<(AudienceKind, Option<Name>), ApiError> {
    match form.get_text("destination").strip_prefix('#').and_then(|channel| channel.parse().ok()) {
        Some(channel) => Ok((AudienceKind::Channel, Some(channel))),
        None => Ok((form.parse_required("destination")?, None)),
    }
}
