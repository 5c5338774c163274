//! Cryptocurrency wallet addresses.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::text::str_ext::StrExt;
use crate::values::patterns::compile_regex;
use crate::values::shapes::{is_hex, is_random_looking, is_redacted};
use crate::values::words::count_digits;

static WALLET_REGEX: LazyLock<Regex> = LazyLock::new(|| {
    compile_regex(concat!(
        r"(?-u)^(?:(?:bc1|tb1|ltc1|cosmos1|addr1|bnb1)[02-9ac-hj-np-z]{25,110}|BC1[02-9AC-HJ-NP-Z]{25,62}",
        r"|0x[0-9a-fA-F]{40}|[13LMDTrX][1-9A-HJ-NP-Za-km-z]{25,34}|[48][1-9A-HJ-NP-Za-km-z]{94}|G[A-Z2-7]{55})$",
    ))
});

pub(crate) fn is_wallet(token: &str) -> bool {
    token.len() >= 26
        && WALLET_REGEX.is_match(token)
        && !is_hex(token)
        && !is_redacted(token)
        && !token.contains("00000000")
}

/// Matches an address of any blockchain after a wallet label.
pub(crate) fn match_labelled_wallet_at(text: &str, start: usize) -> Option<Range<usize>> {
    let end = text.find_run_end(start, 120, |byte| byte.is_ascii_alphanumeric());
    let token = text.slice(start..end);
    let is_address = (26..=110).contains(&token.len())
        && (is_random_looking(token, 26) || count_digits(token) >= 2)
        && !is_hex(token.trim_start_matches("0x"));
    is_address.then_some(start..end)
}
