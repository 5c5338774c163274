//! An index with any write history returns results that are bit-identical to those of a new index containing only the
//! memories visible to the caller.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use cordon_core::Text;
use cordon_index::{Change, Document, Index, Partition, Query, pool_passage_vectors};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use tempfile::TempDir;
use uuid::Uuid;

use crate::support::{
    MILLISECONDS_PER_DAY, STORE_ID, apply_changes, build_keyword_query, create_document, create_id, create_note,
    create_partition, embed_text,
};

const WORDS: [&str; 14] = [
    "walnut",
    "walnxx",
    "lantern",
    "review",
    "cache",
    "Ann",
    "Bo",
    "my",
    "yesterday",
    "when",
    "kiln?",
    "parse_config",
    "[health:1]",
    "北京",
];
/// The first two partitions are visible to the caller.
const PARTITION_COUNT: usize = 3;

fn generate_phrase(rng: &mut StdRng) -> String {
    (0..rng.random_range(1..5)).map(|_| *WORDS.choose(rng).unwrap()).collect::<Vec<_>>().join(" ")
}

fn generate_document(rng: &mut StdRng) -> Document {
    let sentence_count = if rng.random_ratio(1, 30) { 90 } else { rng.random_range(1..3) };
    let speaker = *["Ann: ", "Bo: ", ""].choose(rng).unwrap();
    let content = (0..sentence_count).fold(speaker.to_owned(), |content, _| content + &generate_phrase(rng) + ". ");
    let tags = rng.random_bool(0.3).then(|| "ops".to_owned()).into_iter().collect();
    create_document(0, Text { tags, ..Text::from_content(content) })
}

/// Many memories share a text, so that ties occur at the shortlist's cutoff.
fn generate_put(rng: &mut StdRng, id: Uuid, templates: &[Document]) -> Document {
    let mut choose_name = |names: &[Option<&str>]| names.choose(rng).unwrap().map(str::to_owned);
    let (project, thread) =
        (choose_name(&[None, Some("mine"), Some("other")]), choose_name(&[None, Some("a"), Some("b")]));
    Document {
        id,
        project,
        thread,
        occurred_at: rng.random_range(0..3) * MILLISECONDS_PER_DAY,
        ..templates.choose(rng).unwrap().clone()
    }
}

fn choose_ids<'a>(rng: &mut StdRng, ids: impl Iterator<Item = &'a Uuid>) -> Arc<HashSet<Uuid>> {
    let probability = *[0.0, 0.1, 0.6].choose(rng).unwrap();
    Arc::new(ids.copied().filter(|_| rng.random_bool(probability)).collect())
}

fn search_with_score_bits(
    index: &Index,
    partitions: &[Partition],
    query: &Query<'_>,
) -> Vec<impl PartialEq + std::fmt::Debug + use<>> {
    index.search(partitions, query).unwrap().into_iter().map(|hit| (hit.id, hit.score.to_bits(), hit.passage)).collect()
}

fn assert_non_interference(seed: u64, bound_project: Option<&str>, memory_budget_bytes: usize) {
    let rng = &mut StdRng::seed_from_u64(seed);
    let templates: Vec<Document> = (0..25).map(|_| generate_document(rng)).collect();
    let partitions: Vec<Partition> = (0..PARTITION_COUNT).map(|_| create_partition()).collect();
    let directory = TempDir::new().unwrap();
    let mut index = Index::open(directory.path(), STORE_ID, memory_budget_bytes).unwrap();
    let mut live_documents = BTreeMap::new();
    for _ in 0..25 {
        let partition_index = rng.random_range(0..PARTITION_COUNT);
        let mut changes = Vec::new();
        for _ in 0..*[1, 3, 150].choose(rng).unwrap() {
            let id = create_id(rng.random_range(0..300) * PARTITION_COUNT as u32 + partition_index as u32);
            if rng.random_bool(0.3) {
                live_documents.remove(&id);
                changes.push(Change::Remove(id));
            } else {
                let document = generate_put(rng, id, &templates);
                live_documents.insert(id, (partition_index, document.clone()));
                changes.push(Change::Put(document));
            }
        }
        apply_changes(&index, &partitions[partition_index], changes);
        if rng.random_bool(0.3) {
            // Later changes and flushes then meet suspended memories.
            let suspended_ids = choose_ids(rng, live_documents.keys());
            let partition = Partition { suspended_ids, ..partitions[partition_index].clone() };
            index.search(&[partition], &build_keyword_query("walnut")).unwrap();
        }
        if rng.random_bool(0.5) {
            index.flush().unwrap();
            if rng.random_bool(0.3) {
                drop(index);
                index = Index::open(directory.path(), STORE_ID, memory_budget_bytes).unwrap();
            }
        }
    }

    let suspended_ids = choose_ids(rng, live_documents.keys());
    live_documents.retain(|id, _| !suspended_ids.contains(id));

    // The ids and keys differ too, so the partitions sort in another order and every hash differs.
    let reference_partitions = [create_partition(), create_partition()];
    let reference_directory = TempDir::new().unwrap();
    let reference_index = Index::open(reference_directory.path(), STORE_ID, usize::MAX).unwrap();
    let is_visible = |document: &Document| bound_project.is_none() || document.project.as_deref() != Some("other");
    for (partition_index, partition) in reference_partitions.iter().enumerate() {
        let visible =
            live_documents.values().filter(|(other, document)| *other == partition_index && is_visible(document));
        let mut changes: Vec<Change> = visible.map(|(_, document)| Change::Put(document.clone())).collect();
        changes.shuffle(rng);
        apply_changes(&reference_index, partition, changes);
    }

    let visible =
        [1, 0, 1].map(|index| Partition { suspended_ids: suspended_ids.clone(), ..partitions[index].clone() });
    let mut total_hit_count = 0;
    for _ in 0..12 {
        let text = generate_phrase(rng);
        let (vector, tags) = (embed_text(&text), ["ops".to_owned()]);
        let query = Query {
            vector: rng.random_bool(0.7).then_some(&vector),
            limit: *[3, 100].choose(rng).unwrap(),
            tags: if rng.random_bool(0.2) { &tags } else { &[] },
            now: 2 * MILLISECONDS_PER_DAY,
            ..build_keyword_query(&text)
        };
        let expected = search_with_score_bits(&reference_index, &reference_partitions, &query);
        assert_eq!(search_with_score_bits(&index, &visible, &Query { bound_project, ..query }), expected, "{text}");
        total_hit_count += expected.len();
    }
    assert!(total_hit_count > 0);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 16, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn hidden_and_suspended_memories_and_history_do_not_affect_results(seed: u64, is_bound: bool, has_zero_budget: bool) {
        assert_non_interference(seed, is_bound.then_some("mine"), if has_zero_budget { 0 } else { usize::MAX });
    }

    #[test]
    fn any_text_is_indexed_with_passages_on_character_boundaries(piece in "[\\PC\\[\\]:_'+#. 1aZ-]{1,60}", repeat_count in 1..90usize) {
        let content = format!("walnut {}", piece.repeat(repeat_count));
        let document = create_note(0, &content);
        let document = Document { vectors: pool_passage_vectors(&document.projection, &[]), ..document };
        let hits = crate::support::IndexFixture::new([document]).search_hits(&build_keyword_query(&format!("walnut {piece}")));
        prop_assert_eq!(hits.len(), 1);
        let passage = content.get(hits[0].passage.clone().unwrap_or(0..content.len()));
        prop_assert!(passage.is_some_and(|passage| passage.len() <= 1500));
    }
}
