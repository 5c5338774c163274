//! Whether a reply quotes a memory that the caller can read and the destination cannot.

use std::{collections::HashSet, sync::Arc};

use cordon_core::authz::memory::Permission;
use cordon_index::{Fingerprint, PhraseQuery, ReplyPhrases};
use cordon_store::MemoryBatch;
use uuid::Uuid;

use super::evidence::{Matcher, ReplyCheck, Side};
use crate::{blocking::run_blocking, error::Result};

/// Each lookup asks for twice as many candidates for a phrase as the one before, up to this many.
const MAX_CANDIDATES_PER_PHRASE: u32 = 1024;
const RECORDS_PER_LOAD: usize = 500;

impl ReplyCheck<'_> {
    pub(super) async fn quotes_hidden_memory(&mut self, text: &str) -> Result<bool> {
        let text = text.to_owned();
        let phrases = Arc::new(run_blocking(move || ReplyPhrases::new(&text)).await?);
        let matched_phrases = phrases.clone();
        let matcher: Matcher = Arc::new(move |field| matched_phrases.find_matches(field));
        let mut hidden = self.find_quoted_phrases(Side::Hidden, &phrases, &matcher).await?;
        self.find_in_replaced_versions(&matcher, &mut hidden).await?;
        if hidden.is_empty() {
            return Ok(false);
        }
        let visible = self.find_quoted_phrases(Side::Visible, &phrases, &matcher).await?;
        Ok(phrases.discloses(&hidden, &visible))
    }

    /// Returns every one of `phrases` that a memory on `side` shows.
    ///
    /// It repeats the lookup until each phrase is verified or has no candidate left. The audiences are read again each
    /// time, so a candidate that was corrected meanwhile gives way to its correction.
    async fn find_quoted_phrases(
        &mut self,
        side: Side,
        phrases: &ReplyPhrases,
        matcher: &Matcher,
    ) -> Result<HashSet<Fingerprint>> {
        let mut found = HashSet::new();
        let mut examined_ids: Arc<HashSet<Uuid>> = Arc::default();
        let mut candidates_per_phrase = 1;
        while found.len() < phrases.fingerprints().len() {
            let fingerprints: Vec<Fingerprint> = phrases.fingerprints().difference(&found).copied().collect();
            let (bound_project, excluded_ids) = (self.viewer.project.clone(), examined_ids.clone());
            let scope = self.load_scope(side).await?;
            let lookup = self.service.indexer.run_query(scope, &self.permit, move |index, partitions| {
                let query = PhraseQuery {
                    fingerprints: &fingerprints,
                    bound_project: bound_project.as_deref(),
                    excluded_ids: &excluded_ids,
                    candidates_per_phrase,
                };
                index.find_phrase_candidates(partitions, &query)
            });
            let candidate_ids = lookup.await?;
            if candidate_ids.is_empty() {
                break;
            }
            for ids in candidate_ids.chunks(RECORDS_PER_LOAD) {
                let selected_ids = self.select_records(side, ids).await?.iter().map(|record| record.id).collect();
                self.verify_memories(side, Permission::ReadPointer, selected_ids, matcher, &mut found).await?;
            }
            Arc::make_mut(&mut examined_ids).extend(candidate_ids);
            candidates_per_phrase = MAX_CANDIDATES_PER_PHRASE.min(2 * candidates_per_phrase);
        }
        Ok(found)
    }

    /// Only its owner in person reads a replaced version, so it is hidden from every room, whatever its audience.
    async fn find_in_replaced_versions(&mut self, matcher: &Matcher, found: &mut HashSet<Fingerprint>) -> Result<()> {
        if !self.viewer.is_person() || self.destination.is_person() {
            return Ok(());
        }
        let mut after_id = Uuid::nil();
        loop {
            let ids = self.service.store.reader().list_own_replaced_ids(self.viewer, after_id).await?;
            let Some(&last_id) = ids.last() else { return Ok(()) };
            after_id = last_id;
            self.verify_memories(Side::Hidden, Permission::ReadOriginal, ids, matcher, found).await?;
        }
    }

    async fn verify_memories(
        &mut self,
        side: Side,
        permission: Permission,
        mut ids: Vec<Uuid>,
        matcher: &Matcher,
        found: &mut HashSet<Fingerprint>,
    ) -> Result<()> {
        while !ids.is_empty() {
            let MemoryBatch { memories, deferred_ids } =
                self.service.store.reader().load_memories(self.viewer, permission, &ids).await?;
            ids = deferred_ids;
            for memory in memories {
                self.verify_matches(side, memory, matcher, found).await?;
            }
        }
        Ok(())
    }
}
