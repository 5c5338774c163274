//! The state of a serving node. Each directory of use cases adds its methods to [`Service`].

use std::{num::NonZeroU32, path::PathBuf, sync::Arc};

use cordon_core::Time;
use cordon_index::IndexError;
use cordon_store::Store;
use url::Url;

use crate::{
    context::Context,
    error::Result,
    limits::{ConcurrencyLimiter, Limits, RateLimiter, RequestQuotas},
    outbound::SigningKeyCache,
    workers::{AuditWriter, Indexer, Workers},
};

pub struct ServiceSettings {
    /// The URL at which browsers and clients reach this server.
    pub public_url: Url,
    pub index_directory: PathBuf,
    pub index_memory_bytes: usize,
    /// Requests per second, for each user and each app.
    pub rate_limit: NonZeroU32,
    pub limits: Limits,
}

/// Authorises, executes and audits each operation for the HTTP, MCP and console handlers.
pub struct Service {
    pub(crate) context: Arc<Context>,
    pub(crate) store: Arc<Store>,
    pub(crate) workers: Arc<Workers>,
    pub(crate) indexer: Arc<Indexer>,
    pub(crate) audit_writer: AuditWriter,
    pub(crate) rate_limiter: RateLimiter,
    pub(crate) quotas: RequestQuotas,
    pub(crate) concurrency: ConcurrencyLimiter,
    pub(crate) signing_keys: SigningKeyCache,
    pub(crate) public_url: Url,
}

impl Service {
    /// Opens this node's index, and starts the index worker and the audit writer.
    pub fn start(workers: Arc<Workers>, settings: &ServiceSettings) -> Result<Arc<Self>, IndexError> {
        let context = workers.context.clone();
        Ok(Arc::new(Self {
            indexer: Indexer::start(&context, &settings.index_directory, settings.index_memory_bytes)?,
            audit_writer: AuditWriter::start(context.store.clone(), workers.health.clone()),
            rate_limiter: RateLimiter::new(settings.rate_limit),
            quotas: RequestQuotas::new(&settings.limits),
            concurrency: ConcurrencyLimiter::new(context.scheduler.clone()),
            signing_keys: SigningKeyCache::default(),
            public_url: settings.public_url.clone(),
            store: context.store.clone(),
            context,
            workers,
        }))
    }

    /// The scheme, host and port at which browsers and clients reach this server.
    pub fn public_url(&self) -> &Url {
        &self.public_url
    }

    pub fn now(&self) -> Time {
        self.context.clock.now()
    }

    /// Returns the readiness probe's status text, or an error if this node cannot serve requests.
    pub async fn check_ready(&self) -> Result<&'static str> {
        self.workers.check_ready().await
    }
}
