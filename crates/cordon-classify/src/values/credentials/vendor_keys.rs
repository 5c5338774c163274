//! Finds keys in the formats of `VENDORS` by their prefixes.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::vendors::{Alphabet, VENDORS};
use crate::text::str_ext::StrExt;
use crate::values::hit::Hit;
use crate::values::shapes::{
    MAX_TOKEN_BYTES, find_token_end, is_base64_byte, is_mostly_words, is_random_looking, is_redacted,
};
use crate::values::words::{count_digits, is_word_start};

pub(crate) const MIN_RUN_BYTES: usize = 16;

struct PrefixMatcher {
    automaton: AhoCorasick,
    formats: Vec<(Alphabet, usize)>,
}

static PREFIX_MATCHER: LazyLock<PrefixMatcher> = LazyLock::new(|| {
    let entries = VENDORS.iter().flat_map(|&(_, prefixes, alphabet, min_length)| {
        prefixes.split(' ').map(move |prefix| (prefix, (alphabet, min_length)))
    });
    let (prefixes, formats): (Vec<_>, Vec<_>) = entries.unzip();
    #[expect(clippy::expect_used, reason = "the prefixes are constants, far below the library's size limit")]
    PrefixMatcher {
        automaton: AhoCorasick::builder()
            .kind(Some(AhoCorasickKind::DFA))
            .build(prefixes)
            .expect("the prefixes compile"),
        formats,
    }
});

pub(crate) fn is_run_byte(byte: u8) -> bool {
    b"_+=~$!".iter().fold(byte.is_ascii_alphabetic() | (b'-'..=b':').contains(&byte), |is_match, symbol| {
        is_match | (byte == *symbol)
    })
}

/// Matches a vendor key that a mail client or a terminal has wrapped at `line_end`.
pub(crate) fn match_wrapped_key(text: &str, line_end: usize) -> Option<Range<usize>> {
    if !is_run_byte(text.byte_before(line_end, 1)) {
        return None;
    }
    let next_line = text.find_run_end(line_end, 8, |byte| b"\r\n> ".contains(&byte));
    let remainder =
        text.slice(next_line..text.find_run_end(next_line, MAX_TOKEN_BYTES, |byte| Alphabet::UrlSafe.contains(byte)));
    let is_assignment_key = b":=".contains(&text.byte_at(next_line + remainder.len()));
    if remainder.len() < 6 || is_assignment_key {
        return None;
    }
    let run = text.find_run_start(line_end, MAX_TOKEN_BYTES + 1, is_run_byte)..line_end;
    if !(MIN_RUN_BYTES / 2..=MAX_TOKEN_BYTES).contains(&run.len())
        || is_mostly_words(remainder)
        || !is_random_looking(remainder, 6)
    {
        return None;
    }
    let joined = [text.slice(run.clone()), remainder].concat();
    let mut keys = Vec::new();
    find_vendor_keys(&joined, 0..joined.len(), &mut keys);
    let key = keys.into_iter().find(|key| key.span.start < run.len() && key.span.end == joined.len())?;
    let is_another_key = PREFIX_MATCHER.automaton.find(remainder).is_some_and(|prefix| prefix.start() == 0);
    (!is_another_key).then_some(run.start + key.span.start..next_line + remainder.len())
}

/// Adds a hit for each vendor key in `run`. Returns the end offset of the last one, or 0.
pub(crate) fn find_vendor_keys(text: &str, run: Range<usize>, hits: &mut Vec<Hit>) -> usize {
    let mut scanned_end = 0;
    for prefix in PREFIX_MATCHER.automaton.find_overlapping_iter(text.slice(run.clone())) {
        let span = run.start + prefix.start()..run.start + prefix.end();
        let format = PREFIX_MATCHER.formats.get(prefix.pattern().as_usize()).filter(|_| span.start >= scanned_end);
        if let Some(key) = format.and_then(|&(alphabet, min_length)| match_vendor_key(text, span, alphabet, min_length))
        {
            scanned_end = key.end;
            hits.push(Hit::credential(key));
        }
    }
    scanned_end
}

fn match_vendor_key(text: &str, prefix: Range<usize>, alphabet: Alphabet, min_length: usize) -> Option<Range<usize>> {
    let is_distinctive = prefix.len() >= 4 && !text.byte_before(prefix.end, 1).is_ascii_alphanumeric();
    let is_inside_base64 = b"+/".contains(&text.byte_before(prefix.start, 1))
        && prefix.start - text.find_run_start(prefix.start, 40, is_base64_byte) == 40;
    if !is_distinctive && (!is_word_start(text, prefix.start) || is_inside_base64) {
        return None;
    }
    let body = text.slice(prefix.end..text.find_run_end(prefix.end, MAX_TOKEN_BYTES, |byte| alphabet.contains(byte)));
    if body.len() < min_length || is_redacted(body) {
        return None;
    }
    let is_plain_body = is_distinctive
        && body.bytes().all(|byte| byte.is_ascii_alphanumeric())
        && (body.len() >= 24 || count_digits(body) > 0);
    let is_key = is_plain_body
        || matches!(alphabet, Alphabet::Hex | Alphabet::UppercaseAlphanumeric)
        || is_random_looking(body, min_length) && (is_distinctive || !is_mostly_words(body) || count_digits(body) > 2)
        || text.matches_at(prefix.start, "cordon_") && body.len() == 43;
    is_key.then(|| prefix.start..find_token_end(text, prefix.end + body.trim_end_matches(['.', ':']).len()))
}
