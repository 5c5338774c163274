//! A string type for HTML that is safe to embed without escaping.

use std::fmt;

use askama::{Template, filters::HtmlSafe};

/// Safe HTML: rendered by a template, or concatenated from literals and escaped text.
#[derive(Default)]
pub struct Markup(String);

impl Markup {
    pub fn from_template(template: &impl Template) -> Self {
        // Rendering fails only if a `Display` implementation fails, and none in the templates does.
        Self(template.render().unwrap_or_default())
    }

    pub(super) fn from_literal(literal: &'static str) -> Self {
        Self(literal.to_owned())
    }

    pub(super) fn append_literal(mut self, literal: &'static str) -> Self {
        self.0 += literal;
        self
    }

    pub(super) fn append_escaped(mut self, text: impl fmt::Display) -> Self {
        use fmt::Write;
        let Ok(escaped) = askama::filters::escape(text, askama::filters::Html);
        let _ = write!(self.0, "{escaped}");
        self
    }
}

impl fmt::Display for Markup {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl HtmlSafe for Markup {}
