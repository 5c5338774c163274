//! Runs every value detector over the parts of a record.

use cordon_core::Category;

use super::contact::addresses::match_post_box;
use super::contact::emails::{match_email_around, match_obfuscated_email};
use super::context::CandidateContext;
use super::credentials::commands::{match_flag_password, match_login_line_password};
use super::credentials::passwords::match_password_hash;
use super::credentials::phrases::{find_unlabelled_recovery_phrases, match_unlabelled_recovery_phrase_at};
use super::credentials::private_keys::match_private_key;
use super::credentials::urls::match_url_secret;
use super::encoded::scan_escaped;
use super::heuristics::long_tokens::scan_long_tokens;
use super::heuristics::repeats::scan_repeats;
use super::heuristics::unlabelled_numbers::match_unlabelled_number_at;
use super::heuristics::unlabelled_tokens::{find_candidate_tokens, is_unlabelled_key, is_unlabelled_password};
use super::hit::{Hit, ScannedPart};
use super::identifiers::digit_scan::scan_digits;
use super::kind::ValueKind;
use super::labels::anchors::{Anchor, Marker, visit_anchors};
use super::labels::lists::collect_value_list;
use super::labels::resolver::{LabelResolver, resolve_heading_label};
use super::scan_options::ScanOptions;
use crate::parts::{CONTENT_INDEX, Detection, SUMMARY_INDEX};
use crate::text::fold::fold_for_values;

/// Returns the values in `parts`, disjoint and in order. No value includes a placeholder.
pub(crate) fn find_values(parts: &[&str]) -> Vec<Detection> {
    scan_parts(parts, ScanOptions { is_name: false, decode_depth: 0, rescan: scan_parts })
}

pub(crate) fn name_contains_value(name: &str) -> bool {
    !scan_parts(&[name], ScanOptions { is_name: true, decode_depth: 0, rescan: scan_parts }).is_empty()
}

fn scan_parts(texts: &[&str], options: ScanOptions) -> Vec<Detection> {
    let folded_parts: Vec<_> = texts.iter().map(|text| fold_for_values(text)).collect();
    let mut parts: Vec<_> =
        folded_parts.iter().map(|folded| ScannedPart { text: &folded.text, hits: Vec::new() }).collect();
    let mut heading_labels = Vec::new();
    let mut has_identity_label = false;
    for (part_index, part) in parts.iter_mut().enumerate().filter(|(_, part)| !part.text.is_empty()) {
        let resolver = scan_anchors(part, options);
        has_identity_label |= resolver.has_identity_label;
        if part_index != CONTENT_INDEX {
            heading_labels.extend(resolver.unresolved_labels.into_iter().map(|label| (part_index, label)));
        }
    }
    let title = folded_parts.first().map_or("", |title| &title.text);
    for (part_index, part) in parts.iter_mut().enumerate().filter(|(_, part)| !part.text.is_empty()) {
        if part_index == SUMMARY_INDEX || part_index == CONTENT_INDEX {
            for (_, label) in heading_labels.iter().filter(|(label_part_index, _)| *label_part_index != part_index) {
                resolve_heading_label(part.text, label, &mut part.hits);
            }
        }
        let number_starts = scan_digits(part.text, has_identity_label, &mut part.hits);
        scan_long_tokens(part.text, options, &mut part.hits);
        part.merge_hits();
        if !options.is_name {
            scan_unlabelled(part, title, &number_starts, has_identity_label);
        }
    }
    scan_repeats(&mut parts);
    let mut detections = Vec::new();
    for (part_index, (part, folded)) in parts.iter().zip(&folded_parts).enumerate() {
        for hit in &part.hits {
            detections.push(Detection { part_index, span: folded.map_to_source(&hit.span), category: hit.category });
        }
    }
    detections
}

fn scan_anchors(part: &mut ScannedPart<'_>, options: ScanOptions) -> LabelResolver {
    let (text, hits) = (part.text, &mut part.hits);
    let mut resolver = LabelResolver::default();
    let mut private_key_end = 0;
    let mut decoded_end = 0;
    visit_anchors(text, |anchor, span| match anchor {
        Anchor::Label(label) => resolver.resolve_label(text, label, span, hits),
        Anchor::Marker(marker) => match marker {
            Marker::AtSign => hits.extend(match_email_around(text, span.start).map(Hit::contact)),
            Marker::ObfuscatedEmail => hits.extend(match_obfuscated_email(text, span.start).map(Hit::contact)),
            Marker::Url => hits.extend(match_url_secret(text, span.end).map(Hit::credential)),
            Marker::CommandFlag => hits.extend(match_flag_password(text, span.start).map(Hit::credential)),
            Marker::PasswordHash => hits.extend(match_password_hash(text, span).map(Hit::credential)),
            Marker::LoginLine => hits.extend(match_login_line_password(text, span).map(Hit::credential)),
            Marker::NumberedList => {
                hits.extend(match_unlabelled_recovery_phrase_at(text, span.end).map(Hit::credential))
            }
            Marker::PostBox => hits.extend(match_post_box(text, span).map(Hit::contact)),
            Marker::PrivateKey => {
                if span.start >= private_key_end
                    && let Some(key) = match_private_key(text, span, private_key_end)
                {
                    private_key_end = key.end;
                    hits.push(Hit::credential(key));
                }
            }
            Marker::Escape if span.start >= decoded_end => decoded_end = scan_escaped(text, span.start, options, hits),
            Marker::Escape => {}
        },
    });
    resolver
}

/// Applies the heuristics to the candidates that no hit covers yet. `number_starts` holds the start offsets of the
/// words with digits that `scan_digits` did not match.
fn scan_unlabelled(part: &mut ScannedPart<'_>, title: &str, number_starts: &[usize], has_identity_label: bool) {
    let context = CandidateContext { text: part.text, title };
    let find_next_hit =
        |offset: usize| part.hits.get(part.hits.partition_point(|hit| hit.span.end <= offset)).map(|hit| &hit.span);
    let mut new_hits = Vec::new();
    for span in find_candidate_tokens(part.text) {
        let overlap = find_next_hit(span.start).filter(|hit| hit.start < span.end);
        let is_covered = overlap.is_some_and(|hit| hit.start <= span.start && span.end <= hit.end);
        if !is_covered && is_unlabelled_key(context, &span)
            || overlap.is_none() && is_unlabelled_password(context, &span)
        {
            new_hits.push(Hit::credential(span));
        }
    }
    let mut scanned_end = 0;
    for &start in number_starts {
        if start < scanned_end || find_next_hit(start).is_some_and(|hit| hit.start <= start) {
            continue;
        }
        let Some(hit) = match_unlabelled_number_at(context, start, has_identity_label) else { continue };
        if hit.category == Category::Credential {
            scanned_end = collect_value_list(part.text, hit.span, ValueKind::Pin, &mut new_hits);
        } else {
            scanned_end = hit.span.end;
            new_hits.push(hit);
        }
    }
    new_hits.extend(find_unlabelled_recovery_phrases(part.text).map(Hit::credential));
    if !new_hits.is_empty() {
        part.hits.append(&mut new_hits);
        part.merge_hits();
    }
}
