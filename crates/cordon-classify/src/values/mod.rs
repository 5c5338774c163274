//! Rule-based detection of values: credentials, identifiers and contact details.
//!
//! Three fast passes find candidates: label aliases and markers, digits, and long tokens. The heuristics then score
//! the remaining candidates by their shape and the words around them. Every check reads a bounded window around its
//! offset, which keeps the scan time linear on any text.
//!
//! Each directory may import those listed before it: `contact`, `identifiers`, `credentials`, `labels`, `heuristics`.
//! `scanner` runs them all, and the other modules here are shared by them.

mod contact;
mod context;
mod credentials;
mod encoded;
mod harmless;
mod heuristics;
mod hit;
mod identifiers;
mod kind;
mod labels;
mod numbers;
mod patterns;
mod proximity;
mod scan_options;
mod scanner;
mod shapes;
#[cfg(test)]
mod tests;
mod vocabulary;
mod word_set;
mod words;

pub(crate) use scanner::{find_values, name_contains_value};
