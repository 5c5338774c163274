//! Starts the workers. They stop when the context's `shutdown` is cancelled.

use std::{sync::Arc, time::Duration};

use tokio::sync::Notify;

use super::{
    audit_chain, classify, compact, expire, health::Health, member_lists, outbox, reencrypt, reproject, retention,
    webhooks,
};
use crate::{context::Context, error::Result};

const SECOND: Duration = Duration::from_secs(1);

pub struct Workers {
    pub(crate) context: Arc<Context>,
    pub(crate) health: Arc<Health>,
    /// Wakes this process's reprojection worker.
    pub(crate) policy_changed: Arc<Notify>,
}

impl Workers {
    /// Starts the periodic jobs. Every process runs them, and each is safe to run concurrently with itself.
    pub fn start(context: Arc<Context>) -> Arc<Self> {
        let workers = Arc::new(Self { context, health: Arc::default(), policy_changed: Arc::default() });
        workers.spawn_periodic(SECOND / 2, |workers| async move { outbox::publish_due_work(&workers.context).await });
        workers.spawn_periodic(
            SECOND,
            |workers| async move { audit_chain::chain_pending_records(&workers.context).await },
        );
        workers.spawn_periodic(SECOND, |workers| async move {
            expire::expire_access_requests(&workers.context, None).await
        });
        workers.spawn_periodic(SECOND, |workers| async move { expire::expire_memories(&workers.context, None).await });
        workers.spawn_periodic(SECOND, |workers| async move { expire::purge_erased_audiences(&workers.context).await });
        workers.spawn_periodic(
            SECOND,
            |workers| async move { retention::apply_retention_changes(&workers.context).await },
        );
        workers.spawn_periodic(SECOND, |workers| async move { compact::erase_empty_audiences(&workers.context).await });
        workers.spawn_periodic(SECOND, |workers| async move { compact::compact_change_logs(&workers.context).await });
        workers.spawn_periodic(
            SECOND,
            |workers| async move { member_lists::purge_unleased_lists(&workers.context).await },
        );
        workers.spawn_periodic(SECOND, |workers| async move { workers.health.measure_backlog(&workers.context).await });
        workers.spawn_periodic(SECOND, |workers| async move { webhooks::deliver_due_events(&workers.context).await });
        workers.spawn_periodic(SECOND * 15, |workers| async move {
            expire::delete_expired_credentials(&workers.context).await
        });
        workers.spawn_periodic(SECOND, |workers| async move { reencrypt::run(&workers.context.store).await });
        workers.spawn_periodic(SECOND * 60, |workers| async move {
            Ok(workers.context.store.clear_abandoned_rotation().await?)
        });
        workers
    }

    /// Starts the classify worker and the reprojection worker.
    pub fn start_pipeline(&self) {
        let context = &self.context;
        context.tasks.spawn(classify::run(context.clone()));
        let reprojection = reproject::run(context.clone(), self.policy_changed.clone());
        context.tasks.spawn(context.shutdown.clone().run_until_cancelled_owned(reprojection));
    }

    /// Stops the workers, waits for running tasks, and closes the bus and the store.
    pub async fn shut_down(&self) {
        let context = &self.context;
        context.shutdown.cancel();
        context.tasks.close();
        context.tasks.wait().await;
        context.bus.close().await;
        context.store.close().await;
    }

    /// Returns the readiness probe's status text, or an error if this process cannot work.
    pub async fn check_ready(&self) -> Result<&'static str> {
        self.health.check_ready(&self.context).await
    }

    /// An error was logged where it arose, and the next run retries.
    fn spawn_periodic<Job>(self: &Arc<Self>, interval: Duration, job: fn(Arc<Self>) -> Job)
    where
        Job: Future<Output = Result<()>> + Send + 'static,
    {
        let workers = self.clone();
        let job_loop = async move {
            loop {
                let _ = job(workers.clone()).await;
                tokio::time::sleep(interval).await;
            }
        };
        self.context.tasks.spawn(self.context.shutdown.clone().run_until_cancelled_owned(job_loop));
    }
}
