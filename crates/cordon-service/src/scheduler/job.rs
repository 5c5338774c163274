//! Admits CPU-bound jobs, and runs their tasks on the cores that are free.

use std::{
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU64, AtomicUsize, Ordering},
    },
    time::Duration,
};

use cordon_classify::{Executor, Interrupted};
use cordon_core::Name;
use cordon_store::SizeClass;
use tokio_util::sync::CancellationToken;

use super::{
    cores::{CallReservation, CoreScheduler, CoreSlot},
    fair_queue::Capacity,
    semaphore::{FairPermit, FairSemaphore},
    submitter::{JobMode, UserKey},
};
use crate::{blocking::run_blocking, error::Result};

/// A job up to this size starts at once, and needs a slot only after `INTERACTIVE_EXEMPT_DURATION`.
const MAX_INTERACTIVE_BYTES: u64 = 4 << 10;
const INTERACTIVE_EXEMPT_DURATION: Duration = Duration::from_millis(10);
/// Each text counts as at least this, so that a batch of tiny memories is not interactive.
const MIN_TEXT_BYTES: u64 = 1 << 10;
const MIN_TASKS_PER_THREAD: usize = 32;

pub(crate) struct Scheduler {
    cores: Arc<CoreScheduler>,
    inline_jobs: Admission,
    queued_jobs: Admission,
    write_locks: Arc<FairSemaphore>,
}

/// Bounds the jobs in progress, and so their threads and memory. A user, and a tenant, always leaves room for another.
struct Admission {
    interactive: Arc<FairSemaphore>,
    short: Arc<FairSemaphore>,
    medium: Arc<FairSemaphore>,
    long: Arc<FairSemaphore>,
}

/// An admitted job.
pub(crate) struct Job {
    executor: Arc<JobExecutor>,
    permit: FairPermit,
    exempt_duration: Duration,
}

struct JobExecutor {
    cores: Arc<CoreScheduler>,
    key: UserKey,
    /// That of the thread that runs the job. `None` before and after.
    main_slot: Mutex<Option<CoreSlot>>,
    /// How much more text it may embed.
    remaining_bytes: AtomicU64,
    interruption: CancellationToken,
}

impl Scheduler {
    pub fn new() -> Self {
        let core_count = std::thread::available_parallelism().map_or(1, usize::from);
        Self {
            cores: CoreScheduler::new(core_count),
            inline_jobs: Admission::new(core_count),
            queued_jobs: Admission::new(core_count),
            write_locks: FairSemaphore::new(Capacity { total: usize::MAX, per_tenant: usize::MAX, per_user: 1 }),
        }
    }

    pub fn core_count(&self) -> usize {
        self.cores.core_count
    }

    pub fn reserve_core_for_call(&self, key: UserKey) -> CallReservation<'_> {
        self.cores.reserve_for_call(key)
    }

    /// To be held while waiting for a tenant's write lock, which is first in, first out. A user then has one
    /// transaction in its queue, however many connections they use.
    pub async fn acquire_write_lock_permit(&self, key: &UserKey) -> Result<FairPermit> {
        self.write_locks.acquire(key).await
    }

    /// Waits until the current task's user may start a job on texts of `text_sizes` bytes.
    pub async fn admit_job(&self, tenant: &Name, text_sizes: &[u64]) -> Result<Job> {
        let (key, mode) = (UserKey::get_current(tenant), JobMode::get_current());
        let is_interactive =
            text_sizes.iter().map(|size| size.max(&MIN_TEXT_BYTES)).sum::<u64>() <= MAX_INTERACTIVE_BYTES;
        let admission = if mode == JobMode::Queued { &self.queued_jobs } else { &self.inline_jobs };
        let semaphore = match SizeClass::from_bytes(text_sizes.iter().copied().max().unwrap_or(0)) {
            SizeClass::Short if is_interactive => &admission.interactive,
            SizeClass::Short => &admission.short,
            SizeClass::Medium => &admission.medium,
            SizeClass::Long => &admission.long,
        };
        let permit = match mode {
            JobMode::Queued => semaphore.acquire_without_timeout(&key).await?,
            JobMode::Inline | JobMode::Bounded => semaphore.acquire(&key).await?,
        };
        let executor = Arc::new(JobExecutor {
            cores: self.cores.clone(),
            key,
            main_slot: Mutex::default(),
            remaining_bytes: (if mode == JobMode::Bounded { SizeClass::MAX_SHORT_BYTES } else { u64::MAX }).into(),
            interruption: CancellationToken::new(),
        });
        let exempt_duration = if is_interactive { INTERACTIVE_EXEMPT_DURATION } else { Duration::ZERO };
        Ok(Job { executor, permit, exempt_duration })
    }
}

impl Admission {
    fn new(core_count: usize) -> Self {
        // One more than the cores, so that all of them stay busy while a job loads its texts.
        let per_user = core_count + 1;
        let short_capacity = Capacity { total: per_user + 16, per_tenant: per_user + 8, per_user };
        Self {
            interactive: FairSemaphore::new(short_capacity),
            short: FairSemaphore::new(short_capacity),
            medium: FairSemaphore::new(Capacity { total: 8, per_tenant: 6, per_user: 2 }),
            // One long job can use every core.
            long: FairSemaphore::new(Capacity { total: 4, per_tenant: 3, per_user: 1 }),
        }
    }
}

impl Job {
    /// For the classifier that the job's `work` uses.
    pub fn executor(&self) -> Arc<dyn Executor> {
        self.executor.clone()
    }

    /// Runs `work` on a blocking thread. Dropping the future interrupts the executor.
    pub async fn run<T: Send + 'static>(self, work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
        let Self { executor, permit, exempt_duration } = self;
        let _interrupt_on_drop = executor.interruption.clone().drop_guard();
        // The closure owns the permit, so it stays held for as long as `work` runs.
        run_blocking(move || {
            let _permit = permit;
            let mut slot = executor.cores.create_slot(executor.key.clone(), exempt_duration);
            slot.checkpoint();
            *executor.lock_main_slot() = Some(slot);
            let result = work();
            executor.lock_main_slot().take();
            result
        })
        .await
    }
}

impl JobExecutor {
    fn is_interrupted(&self) -> bool {
        self.interruption.is_cancelled()
    }

    fn lock_main_slot(&self) -> MutexGuard<'_, Option<CoreSlot>> {
        self.main_slot.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Executor for JobExecutor {
    fn run_tasks(
        &self,
        task_count: usize,
        text_bytes: usize,
        task: &(dyn Fn(usize) + Sync),
    ) -> Result<(), Interrupted> {
        if self.remaining_bytes.fetch_sub(text_bytes as u64, Ordering::Relaxed) < text_bytes as u64 {
            self.interruption.cancel();
        }
        let next_index = AtomicUsize::new(0);
        let run_remaining_tasks = |slot: &mut CoreSlot| {
            while next_index.load(Ordering::Relaxed) < task_count && !self.is_interrupted() {
                slot.checkpoint();
                let index = next_index.fetch_add(1, Ordering::Relaxed);
                if index < task_count {
                    task(index);
                }
            }
        };
        let mut main_slot = self.lock_main_slot();
        let main_slot = main_slot.as_mut().filter(|_| !self.is_interrupted()).ok_or(Interrupted)?;
        let thread_count = self.cores.core_count.min(task_count / MIN_TASKS_PER_THREAD);
        if thread_count <= 1 {
            // Even without a task, so that the rules' passes over a long text are separate time slices.
            main_slot.checkpoint();
            run_remaining_tasks(main_slot);
        } else {
            // The other threads are joined without a slot, since they may be waiting for one.
            main_slot.release();
            let run_thread = || run_remaining_tasks(&mut self.cores.create_slot(self.key.clone(), Duration::ZERO));
            std::thread::scope(|scope| {
                for _ in 1..thread_count {
                    // If a thread cannot be created, the others run its tasks.
                    let _ = std::thread::Builder::new().spawn_scoped(scope, run_thread);
                }
                run_thread();
            });
            main_slot.checkpoint();
        }
        if self.is_interrupted() { Err(Interrupted) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    async fn admit_job(scheduler: &Scheduler, mode: JobMode) -> Job {
        mode.scope(scheduler.admit_job(&"acme".parse().unwrap(), &[1 << 20])).await.unwrap()
    }

    #[tokio::test]
    async fn every_task_runs_once_unless_a_bounded_job_exceeds_its_budget() {
        let scheduler = Scheduler::new();
        for (mode, text_bytes, expected_run_count) in
            [(JobMode::Queued, 1 << 20, 1), (JobMode::Bounded, 16 << 10, 1), (JobMode::Bounded, (16 << 10) + 1, 0)]
        {
            let job = admit_job(&scheduler, mode).await;
            let executor = job.executor();
            let work = move || {
                let run_counts: Vec<AtomicUsize> = (0..5000).map(|_| 0.into()).collect();
                let task = |index: usize| _ = run_counts[index].fetch_add(1, Ordering::Relaxed);
                let is_complete = executor.run_tasks(run_counts.len(), text_bytes, &task).is_ok();
                (is_complete, run_counts.into_iter().map(AtomicUsize::into_inner).collect::<Vec<_>>())
            };
            assert_eq!(job.run(work).await.unwrap(), (expected_run_count == 1, vec![expected_run_count; 5000]));
        }
    }

    #[tokio::test]
    async fn dropping_a_job_interrupts_it_and_frees_its_permit() {
        let scheduler = Scheduler::new();
        let job = admit_job(&scheduler, JobMode::Queued).await;
        let executor = job.executor();
        let (sender, receiver) = mpsc::channel();
        let endless_job = job.run(move || sender.send(executor.run_tasks(usize::MAX / 2, 0, &|_| {}).is_err()));
        assert!(tokio::time::timeout(Duration::from_millis(20), endless_job).await.is_err());
        assert!(receiver.recv().unwrap());
        admit_job(&scheduler, JobMode::Queued).await;
    }
}
