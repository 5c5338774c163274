//! Small HTML components for templates. Each escapes its arguments.

use std::fmt;

use askama::Template;
use cordon_core::{Field, Text, Time, api::MemoryOriginal};

use super::{
    findings::{render_highlighted_text, render_masked_text},
    format::{format_duration, format_label, get_current_time},
    markup::Markup,
};

pub fn render_hidden_field(name: &str, value: &str) -> Markup {
    Markup::from_literal("<input type=\"hidden\" name=\"")
        .append_escaped(name)
        .append_literal("\" value=\"")
        .append_escaped(value)
        .append_literal("\">")
}

/// Renders `status` as a badge. Its name is also the CSS class that sets the colour.
pub fn render_status(status: impl fmt::Display) -> Markup {
    let name = status.to_string();
    let label = if name == "exhausted" { "Read".to_owned() } else { format_label(&name) };
    Markup::from_literal("<span class=\"status ")
        .append_escaped(name)
        .append_literal("\">")
        .append_escaped(label)
        .append_literal("</span>")
}

/// Renders `time` as, for example, "3 minutes ago", or as a date if it is at least 30 days old.
pub fn render_time_ago(time: &Time) -> Markup {
    let relative_time = match (get_current_time().millis() - time.millis()) / 1000 {
        ..60 => "just now".to_owned(),
        seconds @ ..2_592_000 => format!("{} ago", format_duration(seconds)),
        _ => time.format_date(),
    };
    Markup::from_literal("<time datetime=\"")
        .append_escaped(time)
        .append_literal("\">")
        .append_escaped(relative_time)
        .append_literal("</time>")
}

/// Renders a countdown to `time`, such as "3 minutes left". `console.js` updates it.
pub fn render_time_left(time: &Time) -> Markup {
    let seconds = (time.millis() - get_current_time().millis()).max(0) / 1000;
    let opening_tag = Markup::from_literal("<time datetime=\"")
        .append_escaped(time)
        .append_literal("\" data-seconds-left=\"")
        .append_escaped(seconds);
    opening_tag.append_literal("\">").append_escaped(format_duration(seconds)).append_literal(" left</time>")
}

/// Renders an error's `detail`, with each backtick-quoted field name in a `<code>` element.
pub fn render_error_detail(detail: &str) -> Markup {
    let mut markup = Markup::default();
    for (index, segment) in detail.split('`').enumerate() {
        markup = if index % 2 == 0 {
            markup.append_escaped(segment)
        } else {
            markup.append_literal("<code>").append_escaped(segment).append_literal("</code>")
        };
    }
    markup
}

#[derive(Template)]
#[template(path = "partials/pager.html")]
struct Pager {
    first_url: Option<String>,
    next_url: Option<String>,
}

pub fn render_pager(first_url: Option<String>, next_url: Option<String>) -> Markup {
    Markup::from_template(&Pager { first_url, next_url })
}

#[derive(Template)]
#[template(path = "partials/text_fields.html")]
struct TextFields {
    title: Markup,
    summary: Markup,
    content: Markup,
    tags: Vec<Markup>,
}

/// Renders the four fields of a projection, with each placeholder as a chip.
pub fn render_projection(text: &Text) -> Markup {
    let [title, summary, content] = [&text.title, &text.summary, &text.content].map(|field| render_masked_text(field));
    Markup::from_template(&TextFields {
        title,
        summary,
        content,
        tags: text.tags.iter().map(|tag| render_masked_text(tag)).collect(),
    })
}

/// Renders the four fields of an original, with its findings highlighted.
pub fn render_original(original: &MemoryOriginal) -> Markup {
    let render_field = |text: &str, field, tag| {
        render_highlighted_text(
            text,
            original.spans.iter().filter(|span| span.finding.field == field && span.tag == tag),
        )
    };
    Markup::from_template(&TextFields {
        title: render_field(&original.title, Field::Title, 0),
        summary: render_field(&original.summary, Field::Summary, 0),
        content: render_field(&original.content, Field::Content, 0),
        tags: original.tags.iter().zip(0..).map(|(tag, tag_index)| render_field(tag, Field::Tags, tag_index)).collect(),
    })
}
