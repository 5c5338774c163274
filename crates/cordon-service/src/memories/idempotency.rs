//! The digests by which a retried write is recognised. They are stored, so their input must never change.

use cordon_core::{ApiError, Audience, Text, Viewer, api::NewMemory, limits};
use cordon_store::{IdempotencyDigests, Store};
use serde_json::{Map, Value};

use crate::error::Result;

/// The fields of [`NewMemory`] in store format 1, in their order then. The digest covers these even if they are null.
const FORMAT_1_FIELDS: [&str; 16] = [
    "title",
    "summary",
    "content",
    "tags",
    "audience",
    "channel",
    "project",
    "thread",
    "occurred_at",
    "ttl_seconds",
    "derived_from",
    "replaces",
    "protect",
    "provenance",
    "idempotency_key",
    "source",
];

/// `text` and `key` have been moved out of `body`.
pub(super) fn compute_digests(
    store: &Store,
    viewer: &Viewer,
    key: &str,
    text: &Text,
    body: &NewMemory,
    audience: &Audience,
) -> Result<IdempotencyDigests> {
    limits::check_required("idempotency_key", key, limits::MAX_IDEMPOTENCY_KEY_BYTES)?;
    let room = viewer.channel().map_or("", |channel| channel);
    let key = store.compute_digest("idempotency key", &[&viewer.tenant, &viewer.user, room, key].map(str::as_bytes));
    let json = serialize_body(text, body, audience).map_err(|_| ApiError::invalid("body", "cannot be serialised"))?;
    Ok(IdempotencyDigests { key, body: store.compute_digest("idempotent body", &[&key, &json]) })
}

fn serialize_body(text: &Text, body: &impl serde::Serialize, audience: &Audience) -> serde_json::Result<Vec<u8>> {
    let mut fields: Map<String, Value> = serde_json::from_value(serde_json::to_value(body)?)?;
    let mut canonical = Map::new();
    for name in FORMAT_1_FIELDS {
        canonical.insert(name.to_owned(), fields.remove(name).unwrap_or_default());
    }
    // A later field counts only if it is set, and by name, so that adding one leaves every stored digest valid.
    fields.retain(|_, value| !value.is_null());
    fields.sort_keys();
    canonical.extend(fields);
    serde_json::to_vec(&(text, canonical, audience))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn serialize_to_string(body: &impl serde::Serialize) -> String {
        let audience = Audience::Private { owner: "alice".parse().unwrap() };
        String::from_utf8(serialize_body(&Text::from_content("A note."), body, &audience).unwrap()).unwrap()
    }

    #[test]
    fn the_digest_input_is_that_of_format_1() {
        let body = json!({"source": {"path": "/a", "provider": "drive"}, "thread": "t", "occurred_at": "2027-01-31"});
        let expected = concat!(
            r#"[{"title":"","summary":"","content":"A note.","tags":[]},"#,
            r#"{"title":null,"summary":null,"content":null,"tags":null,"audience":null,"channel":null,"project":null,"#,
            r#""thread":"t","occurred_at":"2027-01-31T00:00:00Z","ttl_seconds":null,"derived_from":null,"replaces":null,"#,
            r#""protect":null,"provenance":null,"idempotency_key":null,"source":{"provider":"drive","path":"/a"}},"#,
            r#"{"Private":{"owner":"alice"}}]"#,
        );
        assert_eq!(serialize_to_string(&serde_json::from_value::<NewMemory>(body).unwrap()), expected);
    }

    #[test]
    fn a_later_field_counts_only_if_set_and_in_any_order() {
        let without_field = serialize_to_string(&json!({"thread": "t"}));
        assert_eq!(serialize_to_string(&json!({"later": null, "thread": "t"})), without_field);
        assert_ne!(serialize_to_string(&json!({"later": 1, "thread": "t"})), without_field);
        assert_eq!(serialize_to_string(&json!({"a": 1, "b": 2})), serialize_to_string(&json!({"b": 2, "a": 1})));
    }
}
