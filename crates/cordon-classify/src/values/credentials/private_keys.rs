//! ASCII-armoured private keys.

use std::ops::Range;

use crate::text::str_ext::StrExt;
use crate::values::shapes::is_base64_byte;

const MIN_KEY_LINE_BYTES: usize = 16;

/// Matches the private key whose armour line contains `marker`, starting no earlier than `min_start`. The other armour
/// line may be missing.
pub(crate) fn match_private_key(text: &str, marker: Range<usize>, min_start: usize) -> Option<Range<usize>> {
    let name_start = text.find_run_start(marker.start, 32, |byte| byte.is_ascii_alphanumeric() || byte == b' ');
    let armour_start = text.find_run_start(name_start, 5, |byte| byte == b'-').max(min_start);
    let armour_end = text.find_run_end(marker.end, 5, |byte| byte == b'-');
    if text.slice(name_start..marker.start).trim_start().starts_with("END") {
        let body_start = text.find_run_start(armour_start, armour_start - min_start, |byte| {
            is_base64_byte(byte) || b"\r\n\\".contains(&byte)
        });
        return (armour_start - body_start >= 2 * MIN_KEY_LINE_BYTES).then_some(body_start..armour_end);
    }
    let mut offset = armour_end;
    let mut body_end = None;
    loop {
        // Quotes, escapes, indentation and reply markers may separate the lines of a pasted key.
        let next = text
            .find_run_end(offset, 80, |byte| !is_base64_byte(byte) && byte != b'-' && byte != b'[' && byte.is_ascii());
        let line_start = next + usize::from(text.byte_before(next, 1) == b'\\' && b"nr".contains(&text.byte_at(next)));
        let dashes_end = text.find_run_end(line_start, 6, |byte| byte == b'-' || byte == b' ');
        if dashes_end > line_start && text.matches_at(dashes_end, "END ") {
            let name_end = text.find_run_end(dashes_end, 40, |byte| byte.is_ascii_alphanumeric() || byte == b' ');
            return body_end.map(|_| armour_start..text.find_run_end(name_end, 5, |byte| byte == b'-'));
        }
        let is_header = ["Proc-Type:", "DEK-Info:", "Version:", "Comment:"]
            .iter()
            .any(|header| text.matches_at(line_start, header));
        let end = if is_header {
            text.find_run_end(line_start, 100, |byte| byte != b'\n' && byte != b'\\')
        } else {
            text.find_run_end(line_start, usize::MAX, is_base64_byte)
        };
        let is_last_line = || {
            text.byte_before(end, 1) == b'='
                || text.window_after(end, 24).contains("--")
                || text.byte_at(line_start) == b'='
        };
        let is_body =
            end - line_start >= MIN_KEY_LINE_BYTES || (end > line_start && body_end.is_some() && is_last_line());
        if is_body && !is_header {
            body_end = Some(end);
        } else if end == offset
            || (end > line_start && !is_header && (body_end.is_some() || end - line_start > 2))
            || end > body_end.unwrap_or(armour_end) + 400
        {
            return body_end.map(|end| armour_start..end);
        }
        offset = end;
    }
}
