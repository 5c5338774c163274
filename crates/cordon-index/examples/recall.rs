//! Measures recall@k with the real classifier, model and index: the mean fraction of a query's relevant memories that
//! are among its top k results.
//!
//!     cargo run --release -p cordon-index --example recall -- SET.json [--masked] [--mixed OTHER.json]

#[path = "../tests/index/key.rs"]
mod key;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use clap::Parser;
use cordon_classify::{Classifier, Options};
use cordon_core::{Category, Text};
use cordon_embed::Embedder;
use cordon_index::{Change, Document, Index, Query, pool_passage_vectors};
use jiff::Timestamp;
use serde::Deserialize;
use strum::VariantArray;
use uuid::Uuid;

const RECALL_CUTOFFS: [usize; 2] = [5, 10];

#[derive(Parser)]
struct Arguments {
    /// A list of stores, each {"memories": [memory bodies], "queries": [{"query", "relevant": [positions]}]}
    set: PathBuf,
    /// Mask as the default policy does. Without this, only credentials are masked
    #[arg(long)]
    masked: bool,
    /// Add the memories of another set's first store to each store
    #[arg(long)]
    mixed: Option<PathBuf>,
    #[arg(long, env = "CORDON_MODEL_DIR")]
    model_dir: Option<PathBuf>,
}

#[derive(Deserialize)]
struct Store {
    memories: Vec<Memory>,
    queries: Vec<LabelledQuery>,
}

#[derive(Deserialize)]
struct Memory {
    #[serde(flatten)]
    text: Text,
    thread: Option<String>,
    occurred_at: Option<Timestamp>,
}

#[derive(Deserialize)]
struct LabelledQuery {
    query: String,
    relevant: BTreeSet<u128>,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let embedder = Arc::new(Embedder::load(arguments.model_dir.as_deref())?);
    let classifier = Classifier::with_model(Arc::clone(&embedder));
    let shown = if arguments.masked { &[] } else { Category::VARIANTS };
    let options = Options { name_topics: true, shown, ..Options::default() };
    let now = Timestamp::now().as_millisecond();
    let classify = |memory: &Memory| -> Result<Document> {
        let classified = classifier.classify(&memory.text, &options)?;
        Ok(Document {
            id: Uuid::nil(),
            vectors: pool_passage_vectors(&classified.projection, &classified.sentences),
            projection: classified.projection,
            project: None,
            thread: memory.thread.clone(),
            occurred_at: memory.occurred_at.map_or(now, Timestamp::as_millisecond),
        })
    };
    let other_stores = arguments.mixed.as_deref().map(read_dataset).transpose()?.unwrap_or_default();
    let distractors =
        other_stores.iter().take(1).flat_map(|store| &store.memories).map(classify).collect::<Result<Vec<_>>>()?;

    let directory = tempfile::tempdir()?;
    let index = Index::open(directory.path(), Uuid::nil(), usize::MAX)?;
    let (mut recall_sums, mut query_count) = (RECALL_CUTOFFS.map(|_| 0.0), 0.0);
    for store in read_dataset(&arguments.set)? {
        let documents = store.memories.iter().map(classify).collect::<Result<Vec<_>>>()?;
        let numbered = (0..).map(Uuid::from_u128).zip(documents.into_iter().chain(distractors.clone()));
        let partition = key::create_partition();
        index.apply(
            &partition,
            0,
            1,
            numbered.map(|(id, document)| Change::Put(Document { id, ..document })).collect(),
        )?;
        for LabelledQuery { query, relevant } in store.queries {
            let vector = embedder.embed(&query)?.vector;
            let query = Query { text: &query, vector: Some(&vector), limit: 10, now, ..Query::default() };
            let hits = index.search(std::slice::from_ref(&partition), &query)?;
            for (recall_sum, cutoff) in recall_sums.iter_mut().zip(RECALL_CUTOFFS) {
                let relevant_hit_count =
                    hits.iter().take(cutoff).filter(|hit| relevant.contains(&hit.id.as_u128())).count();
                *recall_sum += relevant_hit_count as f64 / relevant.len() as f64;
            }
            query_count += 1.0;
        }
    }
    RECALL_CUTOFFS
        .iter()
        .zip(recall_sums)
        .for_each(|(cutoff, recall_sum)| println!("recall@{cutoff} {:.3}", recall_sum / query_count));
    Ok(())
}

fn read_dataset(path: &Path) -> Result<Vec<Store>> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    serde_json::from_slice(&bytes).with_context(|| format!("{} is not a valid retrieval dataset", path.display()))
}
