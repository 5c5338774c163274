//! Input handling that the format parsers share.

use std::io::{BufRead, Read};

use anyhow::Result;

pub const NOT_UTF8_MESSAGE: &str =
    "this is not UTF-8: save the file as UTF-8, or add --encoding, such as --encoding windows-1252";

/// Reads the first 64 KiB of `text` for format detection. The caller chains them in front of the remaining input.
pub fn read_head(text: &mut impl BufRead) -> Result<Vec<u8>> {
    let mut head = Vec::new();
    text.take(64 << 10).read_to_end(&mut head)?;
    Ok(head)
}

/// Whether `line` is a Markdown code fence, as left around data copied from a chat or a README.
pub fn is_code_fence(line: &[u8]) -> bool {
    line.trim_ascii().strip_prefix(b"```").is_some_and(|language| language.iter().all(u8::is_ascii_alphabetic))
}

pub fn count_line_breaks(bytes: &[u8]) -> u64 {
    bytes.iter().filter(|byte| **byte == b'\n').count() as u64
}
