//! Redirects within the console, and the notices that they carry.

use axum::response::{IntoResponse, Redirect, Response};
use cordon_core::api::is_console_page;

use super::{
    form::FormFields,
    paths::{INBOX_PATH, SIGN_IN_PATH},
};

/// Confirmation messages by key. The URL carries only the key, so a crafted link cannot inject text into a page.
const NOTICES: &[(&str, &str)] = &[
    ("approved", "Approved. The requester can read it now."),
    ("counted", "Your approval is counted. The request waits for another person."),
    ("denied", "Denied."),
    ("revoked", "Revoked. It no longer works."),
    ("published", "Approved. It is in the public feed now."),
    ("withdrawn", "Withdrawn."),
    ("removed", "Removed."),
    ("saved", "Saved."),
    ("asked", "Your request is made."),
    ("filed", "Filed. This is the copy."),
    ("dismissed", "Dismissed. Agents now see that text."),
    ("erased", "Deleted for good."),
    ("connected", "Connected. Your agents can use it in direct messages."),
    ("cancelled", "Cancelled. Nothing was connected."),
    ("disconnected", "Disconnected."),
    ("deactivated", "Deactivated."),
];

pub(super) fn find_notice(notice_key: &str) -> Option<&'static str> {
    NOTICES.iter().find(|(key, _)| *key == notice_key).map(|(_, message)| *message)
}

/// Redirects to `path`, which then displays the message for `notice_key` in [`NOTICES`].
pub(super) fn redirect_with_notice(path: &str, notice_key: &'static str) -> Response {
    Redirect::to(&format!("{path}?done={notice_key}")).into_response()
}

/// Redirects to the sign-in page, which continues to `return_path` if that is a console page.
pub(super) fn redirect_to_sign_in(return_path: &str) -> Response {
    let query = FormFields::default().encode_with("next", return_path);
    let has_next = return_path != INBOX_PATH && is_console_page(return_path);
    Redirect::to(&if has_next { format!("{SIGN_IN_PATH}?{query}") } else { SIGN_IN_PATH.to_owned() }).into_response()
}
