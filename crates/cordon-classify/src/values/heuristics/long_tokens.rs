//! The pass over long unbroken tokens: vendor keys, unknown keys by their shape, wallet addresses and base64.

use std::ops::Range;
use std::sync::LazyLock;

use cordon_core::Category;
use regex::Regex;

use crate::text::bytes;
use crate::text::str_ext::StrExt;
use crate::values::credentials::secrets::SECRET_PREFIXES;
use crate::values::credentials::token::is_public_id;
use crate::values::credentials::vendor_keys::{MIN_RUN_BYTES, find_vendor_keys, is_run_byte, match_wrapped_key};
use crate::values::credentials::vendors::Alphabet;
use crate::values::encoded;
use crate::values::harmless::has_harmless_label;
use crate::values::hit::Hit;
use crate::values::identifiers::wallets::is_wallet;
use crate::values::patterns::compile_regex;
use crate::values::proximity::LabelProximity;
use crate::values::scan_options::ScanOptions;
use crate::values::shapes::{
    MAX_TOKEN_BYTES, has_random_case_changes, is_base64_byte, is_dummy_value, is_mostly_words, is_random_looking,
    is_redacted,
};
use crate::values::word_set::WordSet;
use crate::values::words::{get_clause_before, is_after_escape};

const MIN_UNLABELLED_KEY_BYTES: usize = 24;

static PUBLIC_TOKEN_WORDS: WordSet = WordSet::new(
    "id ids public pubkey publickey publishable fingerprint hash digest checksum integrity sha etag nonce cursor
    commit certificate cert signature cid ipfs dkim verification ssh recipient encoded",
);

/// Key formats that have no fixed prefix.
static STRUCTURED_KEY_REGEX: LazyLock<Regex> = LazyLock::new(|| {
    compile_regex(concat!(
        r"(?-u)[0-9]{8,10}:AA[\w-]{30,}",              // Telegram
        r"|[0-9a-f]{32}-us[0-9]{1,2}\b",               // Mailchimp
        r"|\w{14}\.atlasv1\.[\w-]{40,}",               // Terraform Cloud
        r"|[\w~.-]{3}[0-9]Q~[\w~.-]{30,}[\w~-]",       // Microsoft Entra
        r"|\b[MNO][\w-]{22,27}\.[\w-]{6}\.[\w-]{27,}", // Discord
        r"|\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w.-]*[\w-]",   // any JSON Web Token
        r"|\b00D\w{12,15}![\w.]{40,}",                 // Salesforce session
    ))
});

pub(crate) fn scan_long_tokens(text: &str, options: ScanOptions, hits: &mut Vec<Hit>) {
    for run in bytes::find_long_runs(text, MIN_RUN_BYTES, |block| bytes::compute_bitmask(block, is_run_byte)) {
        if !is_plain_word_run(text.slice(run.clone())) {
            scan_run(text, run.start + usize::from(is_after_escape(text, run.start + 1))..run.end, options, hits);
        }
    }
    for line_end in bytes::find_positions(text, |byte| byte == b'\n') {
        let end = line_end - usize::from(text.byte_before(line_end, 1) == b'\r');
        hits.extend(match_wrapped_key(text, end).map(Hit::credential));
    }
}

/// Most long runs are URLs, paths and identifiers, which consist of short lower-case words.
fn is_plain_word_run(run: &str) -> bool {
    let mut segment_length = 0;
    let mut max_segment_length = 0;
    let mut uppercase_and_digit_count = 0;
    for byte in run.bytes() {
        segment_length = (segment_length + 1) * usize::from(byte.is_ascii_alphanumeric());
        max_segment_length = max_segment_length.max(segment_length);
        uppercase_and_digit_count += usize::from(byte.is_ascii_uppercase() | byte.is_ascii_digit());
    }
    max_segment_length < 12 && uppercase_and_digit_count * 10 < run.len() * 3
}

fn scan_run(text: &str, run: Range<usize>, options: ScanOptions, hits: &mut Vec<Hit>) {
    let run_text = text.slice(run.clone());
    let scanned_end = find_vendor_keys(text, run.clone(), hits);

    if run_text.len() >= 34 {
        let keys = STRUCTURED_KEY_REGEX
            .find_iter(run_text)
            .filter(|key| !is_mostly_words(key.as_str()) && !is_redacted(key.as_str()));
        hits.extend(keys.map(|key| Hit::credential(run.start + key.start()..run.start + key.end())));
    }
    let is_url = run_text.contains("://")
        || run_text.starts_with("www.")
        || text.byte_before(run.start, 1) == b'?'
        || text.byte_before(run.start, 1) == b'&';
    let mut offset = run.start;
    while offset < run.end {
        let body_end = text.find_run_end(offset, run.end - offset, |byte| {
            byte != b'=' && (is_base64_byte(byte) || byte == b'_' || byte == b'-')
        });
        let padded_end = text.find_run_end(body_end, 2, |byte| byte == b'=');
        let end = if text.byte_at(padded_end).is_ascii_alphanumeric() { body_end } else { padded_end };
        let is_path = is_url && b".:".contains(&text.byte_before(offset, 1)) && text.slice(offset..end).contains('/');
        if end - offset >= MIN_RUN_BYTES && offset >= scanned_end && !is_path {
            hits.extend(classify_token(text, offset..end, options, is_url));
        }
        offset = end + 1;
    }
}

fn classify_token(text: &str, span: Range<usize>, options: ScanOptions, is_url: bool) -> Option<Hit> {
    let token = text.slice(span.clone());
    if is_plain_word_run(token) || !is_random_looking(token.window_after(0, MAX_TOKEN_BYTES), MIN_RUN_BYTES) {
        return None;
    }
    if let Some(decoded) = encoded::decode_base64_text(token) {
        return encoded::classify_decoded_text(&decoded, options).map(|category| Hit { span, category });
    }
    if is_wallet(token)
        && !has_harmless_label(text, span.start, 0, LabelProximity::SameSentence)
        && !get_clause_before(text, span.start, 40).contains("ontract")
    {
        return Some(Hit { span, category: Category::FinancialAccount });
    }
    (!is_url && is_high_entropy_key(text, &span, options)).then(|| {
        Hit::credential(
            text.find_run_start(span.start, 64, |byte| byte == b'.' || Alphabet::UrlSafe.contains(byte))..span.end,
        )
    })
}

/// Whether the token has no harmless context and is too random to be anything but a key.
fn is_high_entropy_key(text: &str, span: &Range<usize>, options: ScanOptions) -> bool {
    let token = text.slice(span.clone());
    if token.len() < 20 || token.len() > 200 || is_dummy_value(token) || is_public_id(token) {
        return false;
    }
    let body = token.rsplit(['_', '-']).next().unwrap_or(token);
    let prefix = token.slice(0..token.len() - body.len());
    if prefix.len() <= 24
        && SECRET_PREFIXES.matches_any_word_in(prefix)
        && is_random_looking(body, 20)
        && !has_harmless_label(text, span.start, 0, LabelProximity::SameSentence)
    {
        return true;
    }
    let has_type_prefix = !prefix.is_empty() && prefix.len() <= 12 && !prefix.contains(char::is_uppercase);
    let min_length = if has_type_prefix { prefix.len() + 30 } else { MIN_UNLABELLED_KEY_BYTES };
    let is_name_part = b"/\\@#".contains(&text.byte_before(span.start, 1))
        || text.byte_at(span.end) == b'.' && text.byte_at(span.end + 1).is_ascii_alphabetic();
    !options.is_name
        && token.len() >= min_length
        && has_random_case_changes(token)
        && !is_name_part
        && !["AAAA", "MII", "Qm", "_Z", "_R"].iter().any(|start| token.starts_with(start))
        && !is_encoded_block_line(text, span)
        && !has_harmless_label(text, span.start, 0, LabelProximity::SameSentence)
        && !PUBLIC_TOKEN_WORDS.matches_any_word_in(get_clause_before(text, span.start, 48))
}

/// Whether `span` is a line of a certificate or another line-wrapped encoding.
pub(crate) fn is_encoded_block_line(text: &str, span: &Range<usize>) -> bool {
    let is_gap = |byte: u8| b"\r\n\\ \"/!*".contains(&byte);
    let previous_line_end =
        text.find_run_start(span.start - usize::from(is_after_escape(text, span.start)), 16, is_gap);
    let next_line_start = text.find_run_end(span.end, 16, is_gap);
    let is_full_line_length = |length: usize| matches!(length, 60 | 64 | 65 | 70 | 72 | 76 | 77);
    is_full_line_length(previous_line_end - text.find_run_start(previous_line_end, 100, is_base64_byte))
        || text.window_before(previous_line_end, 5) == "-----"
        || is_full_line_length(span.len())
            && text.find_run_end(next_line_start, 100, is_base64_byte) - next_line_start >= 4
            && text.slice(span.end..next_line_start).contains(['\n', '\\'])
            && !text.window_after(next_line_start, 24).contains(' ')
}
