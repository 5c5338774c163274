//! Selects the memories that may decide a reply check, and verifies the index's candidates against their text.
//!
//! Only memories that the caller can see count. Otherwise a caller could test a guess by checking it as a reply.

use std::{
    collections::{HashMap, HashSet},
    ops::Range,
    sync::Arc,
};

use cordon_core::{
    Text, Viewer,
    authz::memory::{Permission, Visibility, get_visibility},
};
use cordon_index::{Fingerprint, PhraseMatch};
use cordon_store::{MemoryRecord, StoredMemory};
use uuid::Uuid;

use crate::{
    blocking::run_blocking,
    error::Result,
    projection::is_stale,
    service::Service,
    workers::{IndexScope, SearchPermit},
};

/// An excerpt has this much text on each side of a match, which is more than the classifier's longest sentence.
const EXCERPT_MARGIN_BYTES: usize = 512;
/// What one check may classify of stale projections. Past it, a match counts against the reply.
const EXCERPT_BUDGET_BYTES: usize = 32 << 10;

/// Finds phrases in one field of a memory.
pub(super) type Matcher = Arc<dyn Fn(&str) -> Vec<PhraseMatch> + Send + Sync>;

/// Whether the destination can read a memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Hidden,
    Visible,
}

pub(super) struct ReplyCheck<'a> {
    pub service: &'a Service,
    pub viewer: &'a Viewer,
    pub destination: &'a Viewer,
    pub permit: SearchPermit,
    /// The current projection of each excerpt, by whether it is private and by its text.
    masked_excerpts: HashMap<(bool, String), String>,
    classified_bytes: usize,
}

/// Matches in one field, and the range of it that decides whether the current policy masks them.
struct Excerpt {
    field_index: usize,
    span: Range<usize>,
    fingerprints: HashSet<Fingerprint>,
}

impl<'a> ReplyCheck<'a> {
    pub fn new(service: &'a Service, viewer: &'a Viewer, destination: &'a Viewer, permit: SearchPermit) -> Self {
        Self { service, viewer, destination, permit, masked_excerpts: HashMap::new(), classified_bytes: 0 }
    }

    pub async fn load_scope(&self, side: Side) -> Result<IndexScope> {
        let mut audiences = Vec::new();
        for (stored, visibility) in self.service.list_searchable_audiences(self.viewer).await? {
            let is_visible = get_visibility(self.destination, &stored.audience, true) == Visibility::Projection;
            let is_selected = match side {
                Side::Hidden => !is_visible && visibility == Visibility::Projection,
                Side::Visible => is_visible,
            };
            if is_selected {
                audiences.push(stored);
            }
        }
        Ok(audiences.into())
    }

    /// Returns the live memories of `ids` that count on `side`.
    ///
    /// Where the caller gets only pointers, a memory counts if it is a filed copy of one that the caller can read,
    /// since the caller then knows its text.
    pub async fn select_records(&self, side: Side, ids: &[Uuid]) -> Result<Vec<MemoryRecord>> {
        let mut reader = self.service.store.reader();
        let mut records = reader.load_records(self.viewer, Permission::ReadPointer, ids).await?;
        records.retain(|record| {
            record.is_live() && record.is_permitted(self.destination, Permission::Read) == (side == Side::Visible)
        });
        let (mut selected, mut copies): (Vec<_>, Vec<_>) =
            records.into_iter().partition(|record| record.is_permitted(self.viewer, Permission::Read));
        copies.retain(|record| side == Side::Visible && record.metadata.is_copy);
        for copy in copies {
            let sources = reader.load_lineage_sources(&[copy.id]).await?.into_values().flatten();
            let source_ids: Vec<Uuid> = sources.filter(|source| source.is_copy).map(|source| source.id).collect();
            if !reader.load_records(self.viewer, Permission::Read, &source_ids).await?.is_empty() {
                selected.push(copy);
            }
        }
        Ok(selected)
    }

    /// Adds to `found` the phrases of `matcher` that `memory` shows under the current policy.
    ///
    /// A stale projection is not rebuilt, since it may be long. Only the excerpts around its matches are classified
    /// again, so that text which is now masked matches nothing.
    pub async fn verify_matches(
        &mut self,
        side: Side,
        memory: StoredMemory,
        matcher: &Matcher,
        found: &mut HashSet<Fingerprint>,
    ) -> Result<()> {
        let Some(projected) = memory.projected else { return Ok(()) };
        let text = projected.projection.into_text();
        let find_matches = matcher.clone();
        let (excerpts, text) = run_blocking(move || (find_excerpts(&text, &find_matches), text)).await?;
        let is_private = memory.record.stored_audience.audience.is_private();
        for Excerpt { field_index, span, mut fingerprints } in excerpts {
            if is_stale(&memory.record) && !fingerprints.is_subset(found) {
                let excerpt = text.parts().nth(field_index).and_then(|field| field.get(span)).unwrap_or_default();
                match self.mask_excerpt(is_private, excerpt).await? {
                    Some(masked) => {
                        let shown = matcher(&masked).into_iter().map(|phrase| phrase.fingerprint);
                        fingerprints = shown.filter(|fingerprint| fingerprints.contains(fingerprint)).collect();
                    }
                    None if side == Side::Visible => continue,
                    None => {}
                }
            }
            found.extend(fingerprints);
        }
        Ok(())
    }

    /// Returns `None` if `excerpt` exceeds the remainder of `EXCERPT_BUDGET_BYTES`.
    async fn mask_excerpt(&mut self, is_private: bool, excerpt: &str) -> Result<Option<String>> {
        let key = (is_private, excerpt.to_owned());
        if !self.masked_excerpts.contains_key(&key) && self.classified_bytes + excerpt.len() <= EXCERPT_BUDGET_BYTES {
            self.classified_bytes += excerpt.len();
            let text = Text::from_content(excerpt);
            let classified = match is_private {
                true => self.service.classify_private_text(self.viewer, text).await?,
                false => self.service.classify_shared_text(&self.viewer.tenant, text).await?,
            };
            self.masked_excerpts.insert(key.clone(), classified.projection.into_text().content);
        }
        Ok(self.masked_excerpts.get(&key).cloned())
    }
}

/// Matches that start within one margin of each other share an excerpt.
fn find_excerpts(text: &Text, matcher: &Matcher) -> Vec<Excerpt> {
    let mut excerpts: Vec<Excerpt> = Vec::new();
    for (field_index, field) in text.parts().enumerate() {
        let mut matches = matcher(field);
        matches.sort_unstable_by_key(|phrase| phrase.span.start);
        for PhraseMatch { fingerprint, span } in matches {
            let start = field.floor_char_boundary(span.start.saturating_sub(EXCERPT_MARGIN_BYTES));
            let end = field.ceil_char_boundary(span.end + EXCERPT_MARGIN_BYTES);
            match excerpts.last_mut() {
                Some(last) if last.field_index == field_index && start < last.span.start + EXCERPT_MARGIN_BYTES => {
                    last.span.end = last.span.end.max(end);
                    last.fingerprints.insert(fingerprint);
                }
                _ => excerpts.push(Excerpt { field_index, span: start..end, fingerprints: [fingerprint].into() }),
            }
        }
    }
    excerpts
}
