//! Renders memory text: placeholders as chips, and findings as highlights.

use std::cmp::Reverse;

use cordon_core::{
    Category, Field,
    api::{FindingSpan, FindingSummary, MemoryOriginal},
};

use super::{format::format_label, markup::Markup};

const MAX_SPAN_EXCERPT_CHARS: usize = 200;

/// Renders `text` with each placeholder, such as `[contact:2]`, as a chip.
pub fn render_masked_text(text: &str) -> Markup {
    let mut segments = text.split('[');
    let mut markup = Markup::default().append_escaped(segments.next().unwrap_or_default());
    for segment in segments {
        markup = match parse_placeholder(segment) {
            Some((category, number, rest)) => append_chip(markup, category, number).append_escaped(rest),
            None => markup.append_escaped('[').append_escaped(segment),
        };
    }
    markup
}

/// The chip of a sentence that has several topics names all of them.
pub fn render_chip(finding: &FindingSummary) -> Markup {
    append_chip(Markup::default(), &finding.list_category_names().join(", "), finding.number)
}

fn append_chip(markup: Markup, category: &str, number: u32) -> Markup {
    let opening_tag = markup.append_literal(if is_value_category(category) {
        "<span class=\"chip\">"
    } else {
        "<span class=\"chip topic\">"
    });
    opening_tag
        .append_escaped(format_label(category))
        .append_literal(" <b>")
        .append_escaped(number)
        .append_literal("</b></span>")
}

fn is_value_category(category: &str) -> bool {
    category.parse().is_ok_and(Category::is_value)
}

/// Parses the text after a `[`, such as `contact:2] rest`, into the category, the number and the remaining text.
fn parse_placeholder(text: &str) -> Option<(&str, u32, &str)> {
    let (placeholder, rest) = text.split_once(']')?;
    let (category, digits) = placeholder.split_once(':')?;
    let number = digits.parse::<u32>().ok().filter(|number| number.to_string() == digits)?;
    (category == "withheld" || category.parse::<Category>().is_ok()).then_some((category, number, rest))
}

/// Renders `text` with each of `spans` as a numbered `<mark>`. Nested spans produce nested marks.
pub fn render_highlighted_text<'a>(text: &str, spans: impl Iterator<Item = &'a FindingSpan>) -> Markup {
    let mut spans: Vec<&FindingSpan> = spans.collect();
    spans.sort_by_key(|span| (span.start, Reverse(span.end), is_value_category(&span.finding.category)));
    let mut markup = Markup::default();
    let mut written_offset = 0;
    let mut open_spans: Vec<&FindingSpan> = Vec::new();
    let mut append_text_until = |markup: Markup, offset: u32| {
        let end = text.ceil_char_boundary(offset as usize).max(written_offset);
        markup.append_escaped(text.get(std::mem::replace(&mut written_offset, end)..end).unwrap_or_default())
    };
    for next_span in spans.into_iter().map(Some).chain([None]) {
        let start = next_span.map_or(u32::MAX, |span| span.start);
        while let Some(closed_span) = open_spans.pop_if(|span| span.end <= start) {
            markup = append_text_until(markup, closed_span.end)
                .append_literal("<sup>")
                .append_escaped(closed_span.finding.number)
                .append_literal("</sup></mark>");
        }
        markup = append_text_until(markup, start);
        if let Some(span) = next_span {
            let category = &span.finding.category;
            let opening_tag =
                if is_value_category(category) { "<mark title=\"" } else { "<mark class=\"topic\" title=\"" };
            markup = markup.append_literal(opening_tag).append_escaped(format_label(category)).append_literal("\">");
            open_spans.push(span);
        }
    }
    markup
}

/// Returns up to `MAX_SPAN_EXCERPT_CHARS` characters of the text that `span` covers in `original`.
pub fn get_span_excerpt(original: &MemoryOriginal, span: &FindingSpan) -> String {
    let field = match span.finding.field {
        Field::Title => Some(&original.title),
        Field::Summary => Some(&original.summary),
        Field::Content => Some(&original.content),
        Field::Tags => original.tags.get(span.tag as usize),
    };
    field
        .and_then(|text| text.get(span.start as usize..span.end as usize))
        .unwrap_or_default()
        .chars()
        .take(MAX_SPAN_EXCERPT_CHARS)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn highlighting_any_two_spans_preserves_text_and_closes_marks() {
        let build_span = |start, end| {
            let finding = FindingSummary {
                number: 7,
                category: "contact".into(),
                other_categories: Vec::new(),
                field: Field::Content,
            };
            FindingSpan { finding, tag: 0, start, end }
        };
        let all_spans: Vec<FindingSpan> =
            (0..8).flat_map(|start| (start..8).map(move |end| build_span(start, end))).collect();
        for pair in all_spans.iter().flat_map(|first| all_spans.iter().map(move |second| [first, second])) {
            let html = render_highlighted_text("aé<bc", pair.into_iter()).to_string();
            let (opening_tag, closing_tag) = ("<mark title=\"Contact\">", "<sup>7</sup></mark>");
            assert_eq!([html.matches(opening_tag).count(), html.matches(closing_tag).count()], [2, 2]);
            assert_eq!(html.replace(opening_tag, "").replace(closing_tag, ""), "aé&#60;bc");
        }
    }

    #[test]
    fn renders_only_valid_placeholders_as_chips() {
        assert_eq!(
            render_masked_text("<i>[[contact:2] [x:1] [health:+3]").to_string(),
            "&#60;i&#62;[<span class=\"chip\">Contact <b>2</b></span> [x:1] [health:+3]"
        );
    }
}
