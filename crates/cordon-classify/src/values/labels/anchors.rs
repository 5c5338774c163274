//! A single pass that finds anchors: label aliases, and the markers of values that need no label.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::Anchored;
use aho_corasick::automaton::Automaton as _;
use aho_corasick::nfa::contiguous::NFA;
use unicode_normalization::UnicodeNormalization;

use super::definitions::{LABELS, Label};
use crate::text::bytes::{BLOCK_BYTES, compute_bitmask, find_positions, iter_set_bits, split_into_blocks};
use crate::text::chars::{has_non_ascii, is_accent, is_letter};
use crate::text::str_ext::StrExt;
use crate::values::words::is_after_escape;

/// The automaton stores only this prefix of each alias, which keeps it small enough to stay in the CPU cache.
const ANCHOR_PREFIX_CHARS: usize = 8;
const WORD_SEPARATORS: [&str; 4] = [" ", "_", "-", ""];

#[derive(Clone, Copy)]
pub(crate) enum Anchor {
    Label(&'static Label),
    Marker(Marker),
}

#[derive(Clone, Copy)]
pub(crate) enum Marker {
    AtSign,
    ObfuscatedEmail,
    Url,
    CommandFlag,
    LoginLine,
    PasswordHash,
    PrivateKey,
    PostBox,
    NumberedList,
    Escape,
}

const MARKERS: &[(Marker, &str)] = &[
    (Marker::AtSign, "@"),
    (
        Marker::ObfuscatedEmail,
        "(at)|[at]|{at}|<at>|_at_|dot |(dot)|[dot]|at gmail|at yahoo|at outlook|at hotmail|at proton|arroba ",
    ),
    (Marker::Url, "://"),
    (Marker::CommandFlag, "-p|-u|-a |-w |-k |--user|--auth"),
    (Marker::LoginLine, ":5432:|chpasswd|sudo -s|auth=(|auth(|credential(|login("),
    (Marker::PasswordHash, "$2a$|$2b$|$2y$|$1$|$5$|$6$|$y$|$apr1$|$argon2|$scrypt$|$pbkdf2|pbkdf2_sha256$"),
    (Marker::PrivateKey, "private key-|private key -|private key block-|private-lines:|static key v1-"),
    (
        Marker::PostBox,
        "po box|p.o. box|p.o.box|p o box|post box|postfach|postbus|apartado|caixa postal|boîte postale|psc ",
    ),
    (Marker::NumberedList, "1. |1) "),
    (Marker::Escape, "%2|%3|%4|\\u00|&#"),
];

struct Alias {
    anchor: Anchor,
    text: String,
    allows_prefix: bool,
    allows_suffix: bool,
    is_uppercase: bool,
}

struct AnchorMatcher {
    anchors: NFA,
    prefilter: PrefixFilter,
    /// For each automaton pattern, the aliases that start with it.
    aliases: Vec<Vec<Alias>>,
}

static ASCII_MATCHER: LazyLock<AnchorMatcher> = LazyLock::new(|| AnchorMatcher::build(true));
static INFIX_FILTER: LazyLock<InfixFilter> = LazyLock::new(InfixFilter::build);
static NON_ASCII_MATCHER: LazyLock<AnchorMatcher> = LazyLock::new(|| AnchorMatcher::build(false));

/// Calls `visit` with each anchor and its span: first the ASCII anchors in order, then the non-ASCII ones in order.
pub(crate) fn visit_anchors(text: &str, mut visit: impl FnMut(Anchor, Range<usize>)) {
    ASCII_MATCHER.visit_anchors(text, find_ascii_candidates(text, &INFIX_FILTER), &mut visit);
    if has_non_ascii(text, char::is_alphabetic) {
        let candidates = find_positions(text, |byte| byte.is_ascii_alphabetic() | (byte >= 0xC0));
        NON_ASCII_MATCHER.visit_anchors(text, candidates, &mut visit);
    }
}

/// Returns the offsets where an anchor could start: at a word, an upper-case letter or a marker byte, or inside a word
/// with at least five letters remaining.
fn find_ascii_candidates<'a>(text: &'a str, infix_filter: &'a InfixFilter) -> impl Iterator<Item = usize> {
    let is_marker_start =
        |byte: u8| b"$%&(-12:<@[\\_{".iter().fold(false, |is_match, lead_byte| is_match | (byte == *lead_byte));
    iter_set_bits(split_into_blocks(text).enumerate().map(move |(index, block)| {
        let letters = compute_bitmask(&block, |byte| byte.is_ascii_alphabetic());
        let escaped = compute_bitmask(&block, |byte| byte == b'\\') << 2 | 0b10;
        let near_word_end = (1..5).fold(0, |near, distance| near | !letters >> distance);
        let mut candidates = letters & (!(letters << 1) | escaped)
            | compute_bitmask(&block, |byte| byte.is_ascii_uppercase() | is_marker_start(byte));
        let mut mid_word = letters & !candidates & !near_word_end;
        while mid_word != 0 {
            let bit = mid_word.trailing_zeros();
            candidates |= u64::from(infix_filter.may_match(text, index * BLOCK_BYTES + bit as usize)) << bit;
            mid_word &= mid_word - 1;
        }
        candidates
    }))
}

/// A hash filter on the first four letters of the aliases that may start inside a word. Small enough to stay in the CPU
/// cache.
struct InfixFilter(Box<[bool; 1 << 12]>);

impl InfixFilter {
    fn build() -> Self {
        let mut table = Box::new([false; 1 << 12]);
        let aliases =
            LABELS.iter().flat_map(|label| label.aliases.split('|')).filter_map(|alias| alias.strip_prefix('*'));
        for anchor in aliases.flat_map(expand_variants).flat_map(|alias| build_anchor_prefixes(&alias)) {
            if let Some(entry) = table.get_mut(Self::compute_hash(&anchor, 0)) {
                *entry = true;
            }
        }
        Self(table)
    }

    #[inline]
    fn compute_hash(text: &str, offset: usize) -> usize {
        let prefix = text.as_bytes().get(offset..).and_then(<[u8]>::first_chunk).copied().unwrap_or_default();
        ((u32::from_le_bytes(prefix) | 0x2020_2020).wrapping_mul(0x9E37_79B1) >> 20) as usize
    }

    #[inline]
    fn may_match(&self, text: &str, offset: usize) -> bool {
        self.0.get(Self::compute_hash(text, offset)) == Some(&true)
    }
}

/// A prefilter on the first four bytes of the aliases. It rejects most offsets before they reach the automaton.
///
/// The table is indexed by five bits of each of the first three bytes. An entry has a bit for each fourth byte: the low
/// 32 bits for lower-case letters, and the high 32 bits for other bytes.
struct PrefixFilter(Vec<u64>);

impl PrefixFilter {
    fn build(aliases_by_anchor: &BTreeMap<String, Vec<Alias>>) -> Self {
        let mut table = vec![0; 1 << 15];
        for (anchor, aliases) in aliases_by_anchor {
            let (table_index, fourth_byte_bit) = Self::compute_key(anchor, 0);
            let is_whole_word = aliases.iter().all(|alias| alias.text.len() == 3 && !alias.allows_suffix);
            let fourth_byte_mask = match anchor.len() {
                3 if is_whole_word && anchor.bytes().all(|byte| byte.is_ascii_lowercase()) => {
                    u64::MAX << 32 | 1 << (b's' & 31)
                }
                ..=3 => u64::MAX,
                _ => fourth_byte_bit | fourth_byte_bit.rotate_left(32),
            };

            let unknown_bits = 5 * 3_usize.saturating_sub(anchor.len());
            table.iter_mut().skip(table_index).take(1 << unknown_bits).for_each(|entry| *entry |= fourth_byte_mask);
        }
        Self(table)
    }

    #[inline]
    fn compute_key(text: &str, offset: usize) -> (usize, u64) {
        let prefix = text.as_bytes().get(offset..).and_then(<[u8]>::first_chunk).copied();
        let [first, second, third, fourth] =
            prefix.unwrap_or_else(|| [0, 1, 2, 3].map(|index| text.byte_at(offset + index)));
        let table_index = usize::from(first & 31) << 10 | usize::from(second & 31) << 5 | usize::from(third & 31);
        (table_index, 1 << (fourth & 31 | u8::from(!fourth.is_ascii_lowercase()) << 5))
    }

    #[inline]
    fn may_match(&self, text: &str, offset: usize) -> bool {
        let (table_index, fourth_byte_bit) = Self::compute_key(text, offset);
        self.0.get(table_index).is_some_and(|entry| entry & fourth_byte_bit != 0)
    }
}

impl AnchorMatcher {
    fn build(is_ascii: bool) -> Self {
        let mut aliases_by_anchor: BTreeMap<String, Vec<Alias>> = BTreeMap::new();
        for &(marker, patterns) in MARKERS {
            for text in patterns.split('|').filter(|text| text.is_ascii() == is_ascii) {
                aliases_by_anchor.entry(text.to_owned()).or_default().push(Alias::new(Anchor::Marker(marker), text));
            }
        }
        for label in LABELS {
            for notation in
                label.aliases.split('|').flat_map(expand_variants).filter(|text| text.is_ascii() == is_ascii)
            {
                for anchor in build_anchor_prefixes(notation.trim_matches('*')) {
                    aliases_by_anchor.entry(anchor).or_default().push(Alias::new(Anchor::Label(label), &notation));
                }
            }
        }
        let build_result =
            NFA::builder().ascii_case_insensitive(true).prefilter(false).dense_depth(3).build(aliases_by_anchor.keys());
        #[expect(clippy::expect_used, reason = "the anchors are constants, far below the library's size limit")]
        let anchors = build_result.expect("the anchors compile");
        Self {
            anchors,
            prefilter: PrefixFilter::build(&aliases_by_anchor),
            aliases: aliases_by_anchor.into_values().collect(),
        }
    }

    fn visit_anchors(
        &self,
        text: &str,
        candidates: impl Iterator<Item = usize>,
        visit: &mut impl FnMut(Anchor, Range<usize>),
    ) {
        for start in candidates.filter(|&offset| self.prefilter.may_match(text, offset)) {
            self.visit_anchors_at(text, start, visit);
        }
    }

    fn visit_anchors_at(&self, text: &str, start: usize, visit: &mut impl FnMut(Anchor, Range<usize>)) {
        let Ok(mut state) = self.anchors.start_state(Anchored::Yes) else { return };
        for end in start + 1..=text.len() {
            state = self.anchors.next_state(Anchored::Yes, state, text.byte_at(end - 1));
            if self.anchors.is_dead(state) {
                return;
            }
            let match_count = if self.anchors.is_match(state) { self.anchors.match_len(state) } else { 0 };
            let anchors = (0..match_count).map(|index| self.anchors.match_pattern(state, index));
            let full_matches = anchors.filter(|&anchor| self.anchors.pattern_len(anchor) == end - start);
            for alias in full_matches.filter_map(|anchor| self.aliases.get(anchor.as_usize())).flatten() {
                let end = match alias.anchor {
                    Anchor::Marker(_) => Some(end),
                    Anchor::Label(_) => alias.match_word_end(text, start),
                };
                if let Some(end) = end {
                    visit(alias.anchor, start..end);
                }
            }
        }
    }
}

/// The automaton ignores only ASCII case, so a non-ASCII alias is expanded to its case, unaccented and decomposed
/// variants.
fn expand_variants(alias: &str) -> Vec<String> {
    let mut variants = vec![alias.to_owned()];
    if !alias.is_ascii() {
        let mut letters = alias.chars();
        let capitalised = letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect();
        let unaccented: String = alias.nfd().filter(|&component| !is_accent(component)).nfc().collect();
        variants.extend([capitalised, alias.to_uppercase(), unaccented, alias.nfd().collect()]);
        variants.retain(|variant| !variant.is_ascii() || variant.bytes().any(|byte| byte.is_ascii_lowercase()));
        variants.sort_by_key(|variant| variant.to_ascii_lowercase());
        variants.dedup_by_key(|variant| variant.to_ascii_lowercase());
    }
    variants
}

fn build_anchor_prefixes(alias: &str) -> Vec<String> {
    let start: String = alias.to_ascii_lowercase().chars().take(ANCHOR_PREFIX_CHARS).collect();
    let mut anchors = WORD_SEPARATORS.map(|separator| start.trim_end().replace(' ', separator)).to_vec();
    anchors.dedup();
    anchors
}

impl Alias {
    fn new(anchor: Anchor, notation: &str) -> Self {
        Self {
            anchor,
            text: notation.trim_matches('*').to_owned(),
            allows_prefix: notation.starts_with('*'),
            allows_suffix: notation.ends_with('*'),
            is_uppercase: notation.bytes().all(|byte| byte.is_ascii_uppercase()),
        }
    }

    /// Returns the end offset of this alias if it occurs at `start` as a word or as a component of an identifier.
    fn match_word_end(&self, text: &str, start: usize) -> Option<usize> {
        if !self.allows_prefix && is_inside_word(text, start) && !is_after_escape(text, start) {
            return None;
        }
        let mut end = start;
        for expected in self.text.bytes() {
            match (expected, text.byte_at(end)) {
                (b' ', b' ' | b'_' | b'-') => end += 1,
                (b' ', _) => {}
                (_, actual) if actual.eq_ignore_ascii_case(&expected) => end += 1,
                _ => return None,
            }
        }
        if self.is_uppercase && text.slice(start..end) != self.text && !is_field_name(text, end) {
            return None;
        }
        if self.allows_suffix {
            return Some(text.find_char_run_end(end, 24, is_letter));
        }
        let is_plural = text.byte_at(end) == b's' || (text.byte_at(end) == b'S' && self.text.len() > 4);
        let end = end + usize::from(is_plural);
        (!is_inside_word(text, end)).then(|| end - usize::from(self.text.ends_with(':')))
    }
}

fn is_inside_word(text: &str, offset: usize) -> bool {
    let (before, after) = (text.byte_before(offset, 1), text.byte_at(offset));
    if before.is_ascii() && after.is_ascii() {
        let is_camel_case_boundary = after.is_ascii_uppercase()
            && (before.is_ascii_lowercase() || text.byte_at(offset + 1).is_ascii_lowercase());
        return before.is_ascii_alphabetic() && after.is_ascii_alphabetic() && !is_camel_case_boundary;
    }
    is_letter(text.char_before(offset)) && is_letter(text.char_at(offset))
}

/// Whether the word that ends at `offset` is assigned a value, is followed by a number, or is a column heading.
fn is_field_name(text: &str, offset: usize) -> bool {
    let next = text.find_run_end(offset, 2, |byte| byte == b'"' || byte == b' ');
    let is_heading = matches!(text.byte_at(offset), b';' | b',' | b'\t') && text.byte_at(offset + 1) > b' ';
    b":=|".contains(&text.byte_at(next))
        || is_heading
        || next > offset && text.find_run_end(next, 3, |byte| byte.is_ascii_digit()) == next + 3
}
