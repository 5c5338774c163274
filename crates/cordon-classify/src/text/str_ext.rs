//! Non-panicking accessors for the text around a byte offset. Anything out of bounds reads as empty.

use std::ops::Range;

pub(crate) trait StrExt {
    /// Returns the byte at `offset`, or 0 if out of bounds.
    fn byte_at(&self, offset: usize) -> u8;
    /// Returns the byte at `offset - distance`, or 0 if out of bounds.
    fn byte_before(&self, offset: usize, distance: usize) -> u8;
    fn slice(&self, span: Range<usize>) -> &str;
    fn slice_from(&self, offset: usize) -> &str;
    /// Returns the whole characters within the `max_bytes` bytes before `offset`.
    fn window_before(&self, offset: usize, max_bytes: usize) -> &str;
    /// Returns the whole characters within the `max_bytes` bytes from `offset`.
    fn window_after(&self, offset: usize, max_bytes: usize) -> &str;
    /// Returns the character at `offset`, or NUL at the end of the text.
    fn char_at(&self, offset: usize) -> char;
    /// Returns the character that ends at `offset`, or NUL at the start of the text.
    fn char_before(&self, offset: usize) -> char;
    /// Returns the end of the run of bytes from `offset` that match `predicate`, reading at most `max_bytes`.
    fn find_run_end(&self, offset: usize, max_bytes: usize, predicate: impl Fn(u8) -> bool) -> usize;
    /// Returns the start of the run of bytes up to `offset` that match `predicate`, reading at most `max_bytes`.
    fn find_run_start(&self, offset: usize, max_bytes: usize, predicate: impl Fn(u8) -> bool) -> usize;
    /// Like `find_run_end`, but tests characters.
    fn find_char_run_end(&self, offset: usize, max_bytes: usize, predicate: impl Fn(char) -> bool) -> usize;
    /// Like `find_run_start`, but tests characters.
    fn find_char_run_start(&self, offset: usize, max_bytes: usize, predicate: impl Fn(char) -> bool) -> usize;
    /// Whether `expected` occurs at `offset`, ignoring ASCII case.
    fn matches_at(&self, offset: usize, expected: &str) -> bool;
}

impl StrExt for str {
    #[inline]
    fn byte_at(&self, offset: usize) -> u8 {
        self.as_bytes().get(offset).copied().unwrap_or(0)
    }

    #[inline]
    fn byte_before(&self, offset: usize, distance: usize) -> u8 {
        self.byte_at(offset.wrapping_sub(distance))
    }

    #[inline]
    fn slice(&self, span: Range<usize>) -> &str {
        self.get(span).unwrap_or_default()
    }

    #[inline]
    fn slice_from(&self, offset: usize) -> &str {
        self.get(offset..).unwrap_or_default()
    }

    fn window_before(&self, offset: usize, max_bytes: usize) -> &str {
        self.slice(self.ceil_char_boundary(offset.saturating_sub(max_bytes))..offset)
    }

    fn window_after(&self, offset: usize, max_bytes: usize) -> &str {
        self.slice(offset..self.floor_char_boundary(offset.saturating_add(max_bytes)))
    }

    #[inline]
    fn char_at(&self, offset: usize) -> char {
        self.slice_from(offset).chars().next().unwrap_or('\0')
    }

    #[inline]
    fn char_before(&self, offset: usize) -> char {
        self.slice(0..offset).chars().next_back().unwrap_or('\0')
    }

    #[inline]
    fn find_run_end(&self, offset: usize, max_bytes: usize, predicate: impl Fn(u8) -> bool) -> usize {
        let following =
            self.as_bytes().get(offset..self.len().min(offset.saturating_add(max_bytes))).unwrap_or_default();
        offset + following.iter().position(|&byte| !predicate(byte)).unwrap_or(following.len())
    }

    #[inline]
    fn find_run_start(&self, offset: usize, max_bytes: usize, predicate: impl Fn(u8) -> bool) -> usize {
        let preceding = self.as_bytes().get(offset.saturating_sub(max_bytes)..offset).unwrap_or_default();
        offset - preceding.iter().rev().position(|&byte| !predicate(byte)).unwrap_or(preceding.len())
    }

    fn find_char_run_end(&self, offset: usize, max_bytes: usize, predicate: impl Fn(char) -> bool) -> usize {
        let ascii_end = self.find_run_end(offset, max_bytes, |byte| byte.is_ascii() && predicate(char::from(byte)));
        if self.byte_at(ascii_end).is_ascii() {
            return ascii_end;
        }
        let following = self.window_after(offset, max_bytes);
        offset + following.len() - following.trim_start_matches(predicate).len()
    }

    fn find_char_run_start(&self, offset: usize, max_bytes: usize, predicate: impl Fn(char) -> bool) -> usize {
        let preceding = self.window_before(offset, max_bytes);
        offset - (preceding.len() - preceding.trim_end_matches(predicate).len())
    }

    fn matches_at(&self, offset: usize, expected: &str) -> bool {
        self.as_bytes()
            .get(offset..offset + expected.len())
            .is_some_and(|actual| actual.eq_ignore_ascii_case(expected.as_bytes()))
    }
}
