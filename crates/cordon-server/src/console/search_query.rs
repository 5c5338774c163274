//! Encrypts a search query for use in a URL, so that results can be linked to while logs and browser history never
//! contain the query text.

use axum::response::{IntoResponse, Redirect};
use cordon_core::limits;

use super::{
    error::PageResult,
    form::FormFields,
    request::{ConsoleRequest, FormSubmission},
};

/// Redirects a search form to its own path, with `audience`, `room` and the encrypted `words` field in the query
/// string.
pub(super) async fn redirect_with_encrypted_query(FormSubmission { request, form }: FormSubmission) -> PageResult {
    let query_text = form.get_text("words").trim();
    limits::check_bytes("query", query_text, limits::MAX_QUERY_BYTES)?;
    let encrypted_query = if query_text.is_empty() {
        String::new()
    } else {
        request.service.seal_for_url(&request.caller, query_text)?
    };
    let filters: FormFields = ["audience", "room"].into_iter().map(|name| (name, form.get_text(name))).collect();
    Ok(Redirect::to(&format!("{}?{}", request.path, filters.encode_with("search", &encrypted_query))).into_response())
}

/// Decrypts the `search` query parameter. Returns an empty string if it is absent or was encrypted for another user.
pub(super) fn decrypt_query(request: &ConsoleRequest) -> String {
    request.service.open_from_url(&request.caller, request.query.get_text("search")).unwrap_or_default()
}
