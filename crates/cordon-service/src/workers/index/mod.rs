//! The index worker: keeps this node's index in sync with each audience's change log.
//!
//! A query catches its audiences up before it runs, so every node answers alike. A partition that fails is discarded
//! and rebuilt alone.

mod background;
mod permit;
mod reseal;

use std::{
    collections::{HashMap, HashSet},
    path::Path,
    sync::{
        Arc, Mutex, PoisonError, Weak,
        atomic::{AtomicU64, Ordering},
    },
    time::{Duration, Instant},
};

use cordon_index::{Change, Document, Index, IndexError, Partition, format_masked_project};
use cordon_store::{ChangePage, IndexableMemory, Store, StoredAudience, StoredMemory, abort_if_crash_point};
use uuid::Uuid;

pub(crate) use self::permit::SearchPermit;
use crate::{
    blocking::run_blocking,
    context::Context,
    error::{Result, unavailable_error},
};

const MAX_QUERY_ATTEMPTS: u32 = 3;
/// A query that has more changes than this to wait for gives up its permit meanwhile.
const MAX_CHANGES_UNDER_PERMIT: u64 = 8;
const PROGRESS_LOG_INTERVAL: Duration = Duration::from_secs(2);

type CatchUpLock = tokio::sync::Mutex<()>;

pub(crate) struct Indexer {
    store: Arc<Store>,
    index: Arc<Index>,
    /// Keeps callers from fetching the same audience's changes at once. A lock exists only while it is in use.
    catch_up_locks: Mutex<HashMap<Uuid, Weak<CatchUpLock>>>,
    /// Incremented when the whole index is emptied.
    reset_counter: Arc<AtomicU64>,
}

/// The memories that a query covers.
pub(crate) struct IndexScope {
    pub audiences: Vec<StoredAudience>,
    /// For each audience, the memories that a ranking treats as absent.
    pub suspended_ids: HashMap<Uuid, HashSet<Uuid>>,
}

enum Progress {
    Behind,
    /// `version` is the audience's, or lower if its change log was erased.
    Done {
        version: u64,
    },
}

impl From<Vec<StoredAudience>> for IndexScope {
    fn from(audiences: Vec<StoredAudience>) -> Self {
        Self { audiences, suspended_ids: HashMap::new() }
    }
}

impl Indexer {
    /// Opens the index in `directory`, and starts the background task.
    pub fn start(context: &Context, directory: &Path, memory_bytes: usize) -> Result<Arc<Self>, IndexError> {
        let indexer = Arc::new(Self {
            store: context.store.clone(),
            index: Arc::new(Index::open(directory, context.store.index_epoch(), memory_bytes)?),
            catch_up_locks: Mutex::default(),
            reset_counter: Arc::default(),
        });
        context.tasks.spawn(indexer.clone().run(context.bus.subscribe(), context.shutdown.clone()));
        reseal::start(context, indexer.index.clone(), directory);
        Ok(indexer)
    }

    /// Runs `query` once the index has reached the version that each audience of `scope` had when it was loaded.
    pub async fn run_query<T: Send + 'static>(
        &self,
        scope: IndexScope,
        permit: &SearchPermit,
        query: impl Fn(&Index, &[Partition]) -> Result<Vec<T>, IndexError> + Send + Sync + 'static,
    ) -> Result<Vec<T>> {
        let IndexScope { audiences, mut suspended_ids } = scope;
        if audiences.is_empty() {
            return Ok(Vec::new());
        }
        let mut partitions: Vec<Partition> = audiences.iter().map(build_partition).collect();
        for partition in &mut partitions {
            if let Some(ids) = suspended_ids.remove(&partition.id) {
                partition.suspended_ids = Arc::new(ids);
            }
        }
        let query = Arc::new(query);
        for _ in 0..MAX_QUERY_ATTEMPTS {
            for (audience, partition) in audiences.iter().zip(&mut partitions) {
                let missing_count = audience.version.saturating_sub(self.get_version(partition).await?);
                let catch_up = self.catch_up(audience, partition);
                partition.min_version = match missing_count > MAX_CHANGES_UNDER_PERMIT {
                    true => permit.release_during(catch_up).await?,
                    false => catch_up.await?,
                };
            }
            let (partitions, query) = (partitions.clone(), query.clone());
            if let Some(output) = self.run_on_index(move |index| query(index, &partitions)).await? {
                return Ok(output);
            }
        }
        Err(unavailable_error("The index is being rebuilt."))
    }

    /// Returns the version that a query must find.
    async fn catch_up(&self, audience: &StoredAudience, partition: &Partition) -> Result<u64> {
        let mut logged_at = Instant::now();
        let mut previous_version = None;
        let mut restart_count = 0;
        let mut target_version = audience.version;
        while restart_count < MAX_QUERY_ATTEMPTS {
            if let Progress::Done { version } = self.apply_next_page(audience, partition, &mut target_version).await? {
                return Ok(version);
            }
            let version = self.get_version(partition).await?;
            restart_count += u32::from(previous_version.replace(version).is_some_and(|previous| version <= previous));
            if logged_at.elapsed() > PROGRESS_LOG_INTERVAL {
                tracing::info!(audience = %audience.id, done = version, of = audience.version, "building the index");
                logged_at = Instant::now();
            }
        }
        Err(unavailable_error("The index is being rebuilt."))
    }

    /// `target_version` starts as the audience's version. It is raised if the change log was compacted past it.
    async fn apply_next_page(
        &self,
        audience: &StoredAudience,
        partition: &Partition,
        target_version: &mut u64,
    ) -> Result<Progress> {
        let done = Progress::Done { version: audience.version };
        let mut version = self.get_version(partition).await?;
        if version > *target_version {
            version = self.discard_if_ahead(audience, version).await?;
        }
        if version >= *target_version {
            return Ok(done);
        }
        let _guard = self.get_catch_up_lock(audience.id).lock_owned().await;
        let from = self.get_version(partition).await?;
        if from >= *target_version {
            return Ok(done);
        }
        let Some(mut page) = self.store.reader().list_changes_after(audience, from).await? else {
            return Ok(Progress::Done { version: from });
        };
        *target_version = page.pruned_version.max(*target_version);
        if page.needs_reconciliation {
            let target = partition.clone();
            let Some(indexed_ids) = self.run_on_index(move |index| index.list_memory_ids(&target)).await? else {
                return Ok(Progress::Behind);
            };
            page.removed_ids.extend(self.store.reader().filter_deleted_memory_ids(&indexed_ids).await?);
        }
        let started_at = Instant::now();
        let to = page.version;
        let target = partition.clone();
        self.run_on_index(move |index| index.apply(&target, from, to, convert_changes(page))).await?;
        metrics::histogram!("cordon_stage_seconds", "stage" => "index").record(started_at.elapsed());
        metrics::counter!("cordon_stage_memories", "stage" => "index").increment(to - from);
        abort_if_crash_point("indexed");
        Ok(if self.get_version(partition).await? >= *target_version { done } else { Progress::Behind })
    }

    fn get_catch_up_lock(&self, audience_id: Uuid) -> Arc<CatchUpLock> {
        let mut locks = self.catch_up_locks.lock().unwrap_or_else(PoisonError::into_inner);
        locks.retain(|_, lock| lock.strong_count() > 0);
        let lock = locks.get(&audience_id).and_then(Weak::upgrade).unwrap_or_default();
        locks.insert(audience_id, Arc::downgrade(&lock));
        lock
    }

    async fn get_version(&self, partition: &Partition) -> Result<u64> {
        match self.index.get_version(partition) {
            Ok(version) => Ok(version),
            Err(error) => Ok(self.run_on_index(move |_| Err(error)).await?.unwrap_or(0)),
        }
    }

    /// An index can be ahead of an audience row that was read earlier. If it is ahead of the current row, the database
    /// was restored from a backup, and the partition is invalid.
    async fn discard_if_ahead(&self, audience: &StoredAudience, version: u64) -> Result<u64> {
        let current = self.store.reader().load_audiences(&[audience.id]).await?.pop();
        if current.is_none_or(|current| current.version >= version) {
            return Ok(version);
        }
        let id = audience.id;
        self.run_on_index(move |index| index.drop_partition(id)).await.map(|_| 0)
    }

    /// Returns `None` if `work` must be repeated after catching up. The index discards a failed partition by itself;
    /// after any other error, such as a deleted directory, it is emptied.
    async fn run_on_index<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Index) -> Result<T, IndexError> + Send + 'static,
    ) -> Result<Option<T>> {
        let (index, reset_counter) = (self.index.clone(), self.reset_counter.clone());
        run_blocking(move || match work(&index) {
            Ok(output) => Some(output),
            Err(IndexError::PartitionBehind) => None,
            Err(error) => {
                tracing::warn!(%error, "the index failed, and is rebuilt from the database");
                if let Err(error) = index.reset() {
                    tracing::error!(%error, "the index could not be emptied");
                }
                reset_counter.fetch_add(1, Ordering::SeqCst);
                None
            }
        })
        .await
    }
}

fn build_partition(audience: &StoredAudience) -> Partition {
    Partition::new(audience.id, audience.index_key())
}

fn convert_changes(page: ChangePage) -> Vec<Change> {
    let mut changes: Vec<Change> = page.removed_ids.into_iter().map(Change::Remove).collect();
    for IndexableMemory { memory: StoredMemory { record, projected }, vectors } in page.live {
        let Some(projected) = projected else { continue };
        let masked = projected.masked_names;
        let format_project = if masked.project { format_masked_project } else { str::to_owned };
        changes.push(Change::Put(Document {
            id: record.id,
            projection: projected.projection,
            vectors,
            project: record.metadata.project.as_deref().map(format_project),
            thread: record.metadata.thread.filter(|_| !masked.thread).map(|name| name.to_string()),
            occurred_at: record.occurred_at.unwrap_or(record.created_at).millis(),
        }));
    }
    changes
}
