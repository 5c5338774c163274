//! Values encoded with base64, percent-encoding, JSON escapes or HTML character references.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use cordon_core::Category;

use super::hit::Hit;
use super::scan_options::ScanOptions;
use super::shapes::is_dummy_value;
use crate::text::rewriter::Rewriter;
use crate::text::str_ext::StrExt;

const MAX_DECODE_DEPTH: u8 = 2;

/// Decodes `token` if it is base64-encoded text. For a truncated token, decodes its complete groups.
pub(crate) fn decode_base64_text(token: &str) -> Option<String> {
    let engine = if token.contains(['-', '_']) { URL_SAFE_NO_PAD } else { STANDARD_NO_PAD };
    let token = token.trim_end_matches('=');
    let bytes = engine.decode(token).or_else(|_| engine.decode(token.slice(0..token.len() / 4 * 4))).ok()?;
    String::from_utf8(bytes)
        .ok()
        .filter(|text| !text.contains(|character: char| character.is_control() && !character.is_whitespace()))
}

/// Returns the most sensitive category of value in `decoded`. `user:password` is HTTP Basic authentication.
pub(crate) fn classify_decoded_text(decoded: &str, options: ScanOptions) -> Option<Category> {
    let is_login = decoded.trim_end().split_once(':').is_some_and(|(user, password)| {
        user.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-@".contains(&byte))
            && password.len() >= 6
            && password.contains(char::is_alphabetic)
            && !password.contains([' ', ':', '\n'])
            && !password.starts_with("//")
            && password != "password"
            && !is_dummy_value(password)
    });
    if is_login && !options.is_name {
        return Some(Category::Credential);
    }
    let nested_options = increment_decode_depth(options)?;
    (options.rescan)(&[decoded], nested_options).into_iter().map(|detection| detection.category).min()
}

fn increment_decode_depth(options: ScanOptions) -> Option<ScanOptions> {
    (options.decode_depth < MAX_DECODE_DEPTH)
        .then_some(ScanOptions { decode_depth: options.decode_depth + 1, ..options })
}

/// Decodes and scans the unbroken segment around the escape at `offset`. Returns the segment's end offset.
pub(crate) fn scan_escaped(text: &str, offset: usize, options: ScanOptions, hits: &mut Vec<Hit>) -> usize {
    let Some(nested_options) = increment_decode_depth(options).filter(|_| decode_escape_at(text, offset).is_some())
    else {
        return offset;
    };
    let is_segment_byte = |byte: u8| byte.is_ascii_graphic() && byte != b'"';
    let start = text.find_run_start(offset, usize::MAX, is_segment_byte);
    let end = text.find_run_end(offset, usize::MAX, is_segment_byte);
    let segment = text.slice(start..end);
    let mut rewriter = Rewriter::new(segment);
    for (index, byte) in segment.bytes().enumerate() {
        let decoded = if byte == b'+' { Some((b' ', 1)) } else { decode_escape_at(segment, index) };
        if let Some((decoded_byte, length)) = decoded {
            rewriter.replace(index..index + length, char::from(decoded_byte).encode_utf8(&mut [0; 4]));
        }
    }
    let decoded = rewriter.finish();
    for detection in (options.rescan)(&[&decoded.text], nested_options) {
        let span = decoded.map_to_source(&detection.span);
        hits.push(Hit { span: start + span.start..start + span.end, category: detection.category });
    }
    end
}

/// Returns the ASCII byte that the escape at `offset` encodes, and the escape's length.
fn decode_escape_at(text: &str, offset: usize) -> Option<(u8, usize)> {
    let (prefix, radix, suffix) = match text.byte_at(offset) {
        b'%' => ("%", 16, ""),
        b'\\' => ("\\u00", 16, ""),
        b'&' if text.matches_at(offset, "&#x") => ("&#x", 16, ";"),
        b'&' => ("&#", 10, ";"),
        _ => return None,
    };
    let digits_start = offset + prefix.len();
    let decoded_byte = u8::from_str_radix(text.get(digits_start..digits_start + 2)?, radix).ok()?;
    (decoded_byte.is_ascii() && text.matches_at(offset, prefix) && text.matches_at(digits_start + 2, suffix))
        .then_some((decoded_byte, prefix.len() + 2 + suffix.len()))
}
