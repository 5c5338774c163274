//! The list of memories that several pages embed.

use askama::Template;
use cordon_core::{
    AudienceKind,
    api::{Memory, MemoryStatus},
};

use crate::console::{
    html::{self, Markup},
    request::ConsoleRequest,
};

const MAX_EXCERPT_BYTES: usize = 280;

#[derive(Template)]
#[template(path = "memory/rows.html")]
pub(in crate::console) struct MemoryRows<'a> {
    pub request: &'a ConsoleRequest,
    pub memories: &'a [Memory],
}

impl MemoryRows<'_> {
    fn render_excerpt(&self, memory: &Memory) -> Markup {
        let text = if memory.content.is_empty() { &memory.summary } else { &memory.content };
        match text.get(..text.floor_char_boundary(MAX_EXCERPT_BYTES)).filter(|prefix| prefix.len() < text.len()) {
            // Truncate at a space if there is one, so that no placeholder is split.
            Some(prefix) => {
                let complete_words = prefix.rsplit_once(' ').map_or(prefix, |(words, _)| words);
                html::render_masked_text(&format!("{complete_words}…"))
            }
            None => html::render_masked_text(text),
        }
    }
}

/// Formats the memory's audience as `#channel`, or as the audience kind's label.
pub(super) fn format_audience(memory: &Memory) -> String {
    match (memory.audience, &memory.channel) {
        (AudienceKind::Channel, Some(channel)) => format!("#{channel}"),
        (audience, _) => html::format_label(audience),
    }
}
