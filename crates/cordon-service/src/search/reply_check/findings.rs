//! Whether a reply has a finding that the destination is not already shown.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use cordon_core::{
    AudienceKind, Category, Finding, Text,
    authz::memory::{Permission, is_excluded_by_room},
};
use cordon_index::{Fingerprint, Literals};
use uuid::Uuid;

use super::evidence::{Matcher, ReplyCheck, Side};
use crate::error::Result;

/// A shorter value, such as a card's security code, can occur by chance. It counts only in a memory that shows a value.
const MIN_DISTINCTIVE_CHARACTERS: usize = 8;
/// What one check may load to find the reply's findings. Past it, a finding counts as not shown.
const LOAD_BUDGET_BYTES: u64 = 32 << 20;
/// Each memory is charged at least this much, which bounds their number.
const MIN_CHARGED_BYTES: u64 = 16 << 10;
const RECORDS_PER_LOAD: usize = 100;

struct FindingSearch {
    matcher: Matcher,
    /// The fingerprints of the findings that are shorter than `MIN_DISTINCTIVE_CHARACTERS`.
    short_fingerprints: HashSet<Fingerprint>,
    shown: HashSet<Fingerprint>,
    examined_ids: HashSet<Uuid>,
    loaded_bytes: u64,
}

impl ReplyCheck<'_> {
    /// Whether each of `findings` occurs unmasked in a memory that both the caller and the destination can read.
    /// `named_ids` are tried first.
    pub(super) async fn are_findings_shown(
        &mut self,
        text: &str,
        findings: &[Finding],
        named_ids: &[Uuid],
    ) -> Result<bool> {
        if findings.iter().any(|finding| finding.category == Category::Credential) {
            return Ok(false);
        }
        let mut literals = Literals::default();
        let mut seen = HashMap::new();
        let mut required = Vec::new();
        for finding in findings {
            let literal = text.get(finding.start as usize..finding.end as usize).unwrap_or(text);
            let fingerprint = literals.insert(literal);
            if seen.insert(fingerprint, is_short(literal)).is_none() {
                required.push((fingerprint, literal));
            }
        }
        let mut search = FindingSearch {
            matcher: Arc::new(move |field| literals.find_matches(field)),
            short_fingerprints: seen.into_iter().filter(|(_, is_short)| *is_short).map(|(key, _)| key).collect(),
            shown: HashSet::new(),
            examined_ids: HashSet::new(),
            loaded_bytes: 0,
        };
        for (fingerprint, literal) in required {
            if !self.find_in_memories(&mut search, fingerprint, named_ids).await? {
                let candidate_ids = self.find_literal_candidates(literal).await?;
                if !self.find_in_memories(&mut search, fingerprint, &candidate_ids).await? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// Returns the findings of `text` that policy alone does not show at the destination.
    ///
    /// A reply rewords what it recalls, so a topic of `show_in_private` passes in a private room in any wording. A
    /// value has one form, and passes only if a memory shows it.
    pub(super) async fn list_masked_findings(&self, text: &str) -> Result<Vec<Finding>> {
        let shared = self.service.classify_shared_text(&self.viewer.tenant, Text::from_content(text)).await?;
        let mut findings: Vec<Finding> = shared.findings.into_iter().filter(Finding::is_masked).collect();
        let has_topic = findings.iter().any(|finding| !finding.category.is_value());
        if has_topic && !is_excluded_by_room(self.destination, AudienceKind::Private) {
            let private = self.service.classify_private_text(self.destination, Text::from_content(text)).await?;
            findings.retain(|finding| finding.category.is_value());
            findings.extend(private.findings.into_iter().filter(Finding::is_masked));
        }
        Ok(findings)
    }

    async fn find_literal_candidates(&self, literal: &str) -> Result<Vec<Uuid>> {
        let (literal, bound_project) = (literal.to_owned(), self.viewer.project.clone());
        let scope = self.load_scope(Side::Visible).await?;
        let lookup = self.service.indexer.run_query(scope, &self.permit, move |index, partitions| {
            index.find_literal_candidates(partitions, &literal, bound_project.as_deref())
        });
        lookup.await
    }

    /// Examines the memories of `ids` until one shows `fingerprint`, and returns whether any examined memory has.
    async fn find_in_memories(
        &mut self,
        search: &mut FindingSearch,
        fingerprint: Fingerprint,
        ids: &[Uuid],
    ) -> Result<bool> {
        let ids: Vec<Uuid> = ids.iter().copied().filter(|id| !search.examined_ids.contains(id)).collect();
        for ids in ids.chunks(RECORDS_PER_LOAD) {
            if search.shown.contains(&fingerprint) {
                break;
            }
            for record in self.select_records(Side::Visible, ids).await? {
                if search.shown.contains(&fingerprint) || search.loaded_bytes > LOAD_BUDGET_BYTES {
                    return Ok(search.shown.contains(&fingerprint));
                }
                search.loaded_bytes += record.size_bytes.max(MIN_CHARGED_BYTES);
                search.examined_ids.insert(record.id);
                self.examine_memory(search, record.id).await?;
            }
        }
        Ok(search.shown.contains(&fingerprint))
    }

    async fn examine_memory(&mut self, search: &mut FindingSearch, id: Uuid) -> Result<()> {
        let batch = self.service.store.reader().load_memories(self.destination, Permission::Read, &[id]).await?;
        for memory in batch.memories {
            let shows_value = memory
                .findings()
                .iter()
                .any(|finding| finding.category.is_value() && !finding.is_masked() && finding.start < finding.end);
            let mut found = HashSet::new();
            self.verify_matches(Side::Visible, memory, &search.matcher, &mut found).await?;
            found.retain(|fingerprint| shows_value || !search.short_fingerprints.contains(fingerprint));
            search.shown.extend(found);
        }
        Ok(())
    }
}

fn is_short(literal: &str) -> bool {
    literal.chars().filter(|character| character.is_alphanumeric()).count() < MIN_DISTINCTIVE_CHARACTERS
}
