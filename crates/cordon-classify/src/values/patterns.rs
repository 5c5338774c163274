//! Pattern matching for the value rules: regular expressions and number layouts.

#[expect(clippy::expect_used, reason = "the patterns are constants, and the tests use each one")]
pub(crate) fn compile_regex(pattern: &str) -> regex::Regex {
    regex::Regex::new(pattern).expect("the pattern compiles")
}

/// In `layout`, `#` is a digit, `@` an upper-case letter and `?` either; `N` is a digit from 2, and `M` a digit from 6.
pub(crate) fn matches_layout(number: &str, layout: &str) -> bool {
    let matches_symbol = |(byte, symbol): (u8, u8)| match symbol {
        b'#' => byte.is_ascii_digit(),
        b'N' => (b'2'..=b'9').contains(&byte),
        b'M' => (b'6'..=b'9').contains(&byte),
        b'@' => byte.is_ascii_uppercase(),
        b'?' => byte.is_ascii_digit() || byte.is_ascii_uppercase(),
        _ => byte == symbol,
    };
    number.len() == layout.len() && number.bytes().zip(layout.bytes()).all(matches_symbol)
}
