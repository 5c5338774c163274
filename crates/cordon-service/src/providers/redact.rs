//! Redacts secrets from a provider's response that echoes them, verbatim or encoded.

use aho_corasick::{AhoCorasick, MatchKind};
use base64::{
    Engine,
    prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD},
};

const PLACEHOLDER: &str = "[credential]";
/// A shorter encoding would also match by chance.
const MIN_ENCODING_BYTES: usize = 8;

/// Returns `None` if redaction fails, in which case `text` must not be shown.
pub(super) fn redact_secrets(secrets: &[String], text: String) -> Option<String> {
    let patterns = secrets
        .iter()
        .flat_map(|secret| list_encodings(secret))
        .chain(secrets.iter().cloned())
        .filter(|pattern| !pattern.is_empty());
    let matcher = AhoCorasick::builder()
        .ascii_case_insensitive(true)
        .match_kind(MatchKind::LeftmostLongest)
        .build(patterns)
        .ok()?;
    matcher.try_replace_all(&normalize_json_escapes(text), &vec![PLACEHOLDER; matcher.patterns_len()]).ok()
}

/// JSON can write any character as an escape sequence, which would hide a token or a protected value from matching.
fn normalize_json_escapes(text: String) -> String {
    if !text.contains("\\u") && !text.contains("\\/") {
        return text;
    }
    serde_json::from_str::<serde_json::Value>(&text).map_or(text, |json| json.to_string())
}

fn list_encodings(secret: &str) -> Vec<String> {
    let url_encoded: String = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
    let json_escaped = secret.replace('/', "\\/");
    let html_escaped = secret.replace('&', "&amp;").replace('/', "&#x2F;");
    let mut encodings =
        vec![url_encoded.replace("%7E", "~"), url_encoded.replace("%2F", "/"), url_encoded, json_escaped, html_escaped];
    // Inside longer base64 text, `secret` can start at any of three byte offsets. Its complete 3-byte groups encode
    // independently of the surrounding bytes.
    for offset in 0..3 {
        let groups = secret.as_bytes().get(offset..).unwrap_or_default().as_chunks::<3>().0.as_flattened();
        encodings.extend([BASE64_STANDARD_NO_PAD.encode(groups), BASE64_URL_SAFE_NO_PAD.encode(groups)]);
    }
    encodings.retain(|encoding| encoding.len() >= MIN_ENCODING_BYTES);
    encodings
}
