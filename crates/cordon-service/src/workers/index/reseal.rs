//! Seals this node's index files with the newest key, after a key rotation. No partition is rebuilt.

use std::{fs, path::Path, sync::Arc, time::Duration};

use cordon_index::Index;
use cordon_store::Store;
use uuid::Uuid;

use super::build_partition;
use crate::{
    blocking::run_blocking,
    context::Context,
    error::{Result, unavailable_error},
};

const POLL_INTERVAL: Duration = Duration::from_secs(1);
const RETRY_INTERVAL: Duration = Duration::from_secs(10);
/// In the index's directory. It spares a restarted node from rewriting every file.
const GENERATION_FILE_NAME: &str = "key-generation";

pub(super) fn start(context: &Context, index: Arc<Index>, directory: &Path) {
    let (store, generation_file) = (context.store.clone(), directory.join(GENERATION_FILE_NAME));
    let follow_rotations = async move {
        let saved_generation = fs::read_to_string(&generation_file).ok().and_then(|text| text.parse().ok());
        let mut resealed_generation = saved_generation.unwrap_or(0);
        loop {
            let generation = store.get_key_generation();
            if generation != resealed_generation {
                if reseal_partitions(&store, &index).await.is_err() {
                    tokio::time::sleep(RETRY_INTERVAL).await;
                    continue;
                }
                resealed_generation = generation;
                // If this fails, the next start repeats the work.
                let _ = fs::write(&generation_file, generation.to_string());
                tracing::info!(generation, "the index is re-encrypted");
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    };
    context.tasks.spawn(context.shutdown.clone().run_until_cancelled_owned(follow_rotations));
}

async fn reseal_partitions(store: &Store, index: &Arc<Index>) -> Result<()> {
    let audience_ids: Vec<Uuid> = index.list_versions().into_iter().map(|(id, _)| id).collect();
    for group in audience_ids.chunks(500) {
        for audience in store.reader().load_audiences(group).await? {
            let (index, partition) = (index.clone(), build_partition(&audience));
            run_blocking(move || index.reseal_partition(&partition)).await?.map_err(|error| {
                tracing::warn!(%error, audience = %audience.id, "an index partition cannot be re-encrypted");
                unavailable_error("The index cannot be written.")
            })?;
        }
    }
    Ok(())
}
