//! Lets a caller schedule the model's work, which is nearly all of a classification's time.

/// Runs the tasks of a classification: one for each sentence that is embedded.
pub trait Executor: Send + Sync {
    /// Calls `task` once with each index below `task_count`, in any order and on any threads, or fails with
    /// [`Interrupted`]. `text_bytes` is the total size of the sentences.
    fn run_tasks(&self, task_count: usize, text_bytes: usize, task: &(dyn Fn(usize) + Sync))
    -> Result<(), Interrupted>;
}

/// The [`Executor`] stopped before it had run every task.
#[derive(Debug, thiserror::Error)]
#[error("the classification was interrupted")]
pub struct Interrupted;

/// Runs every task on the calling thread.
pub(crate) struct SequentialExecutor;

impl Executor for SequentialExecutor {
    fn run_tasks(&self, task_count: usize, _: usize, task: &(dyn Fn(usize) + Sync)) -> Result<(), Interrupted> {
        (0..task_count).for_each(task);
        Ok(())
    }
}
