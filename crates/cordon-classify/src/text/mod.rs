//! Text utilities that the value rules and the topic classifier share.

pub(crate) mod bytes;
pub(crate) mod chars;
pub(crate) mod fold;
pub(crate) mod placeholder;
pub(crate) mod rewriter;
pub(crate) mod sentences;
pub(crate) mod spans;
pub(crate) mod str_ext;
pub(crate) mod word_class;
