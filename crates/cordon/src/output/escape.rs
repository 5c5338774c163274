//! Escapes stored text so that it cannot control a terminal.

use serde::Serialize;

/// Matches control characters, which start escape sequences or overwrite a line, and Unicode's line separators and
/// bidirectional overrides.
fn is_terminal_control(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{2028}' | '\u{2029}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Keeps line breaks and tabs, and escapes every other control character, as in `\u{1b}`.
pub fn escape_controls(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.replace("\r\n", "\n").chars() {
        if is_terminal_control(character) && !matches!(character, '\n' | '\t') {
            escaped.extend(character.escape_unicode());
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// Like [`escape_controls`], but returns a single line, so that `text` cannot forge a line of the command's output.
pub fn escape_line(text: &str) -> String {
    escape_controls(text).replace(['\n', '\t'], " ")
}

/// Serializes `value`, and also escapes the control characters that JSON permits unescaped. The decoded value is equal.
pub fn to_escaped_json(value: &impl Serialize) -> serde_json::Result<String> {
    let json = serde_json::to_string(value)?;
    if !json.contains(is_terminal_control) {
        return Ok(json);
    }
    let escape = |character| match is_terminal_control(character) {
        true => format!("\\u{:04x}", u32::from(character)),
        false => String::from(character),
    };
    Ok(json.chars().map(escape).collect())
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn escaping_removes_controls_and_json_round_trips(text in "[\\x00-\\xa0\u{2026}-\u{2030}\u{2064}-\u{206a}😀]{0,40}") {
            prop_assert!(!escape_line(&text).contains(char::is_control));
            let json = to_escaped_json(&text).unwrap();
            prop_assert!(!json.contains(is_terminal_control));
            prop_assert_eq!(serde_json::from_str::<String>(&json).unwrap(), text);
        }
    }
}
