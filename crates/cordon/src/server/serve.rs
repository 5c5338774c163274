//! `cordon serve` and `cordon worker`: start the store, the pipeline and the listeners, and shut them down.

use std::{net::SocketAddr, num::NonZeroU32, sync::Arc, time::Duration};

use anyhow::{Context as _, bail};
use clap::{Args, builder::BoolishValueParser, value_parser};
use cordon_service::{Context, IndexError, Limits, Service, ServiceSettings, Workers};
use cordon_store::Store;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use url::Url;

use super::{
    bootstrap::create_first_owner,
    network::{NetworkSettings, reserve_connection_capacity},
    replay_gate::{check_no_pending_replays, stop_on_restore},
    settings::{PipelineSettings, StoreSettings, connect_bus, read_broker_url, read_database_url},
};

const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_SERVERS_PER_DATA_DIRECTORY: u32 = 64;

#[derive(Args)]
pub struct ServeArgs {
    /// The address to listen on
    #[arg(long, env = "CORDON_LISTEN", value_name = "ADDR", default_value = "127.0.0.1:7411")]
    listen: String,
    /// Where browsers and clients reach this server, such as https://memory.example.com
    /// [default: the listening address]
    #[arg(long, env = "CORDON_PUBLIC_URL", value_name = "URL", value_parser = parse_origin)]
    public_url: Option<Url>,
    /// Leave classification to `cordon worker`
    #[arg(long, env = "CORDON_NO_STAGES", value_parser = BoolishValueParser::new())]
    no_stages: bool,
    /// Calls a second for each user and app, with bursts of ten seconds' worth
    #[arg(long, env = "CORDON_RATE_LIMIT", value_name = "CALLS", default_value = "2000")]
    rate_limit: NonZeroU32,
    /// The memory that the search index may keep loaded
    #[arg(long, env = "CORDON_INDEX_MEMORY_MB", value_name = "MB", default_value_t = 512)]
    index_memory_mb: usize,
    /// Open connections; further ones are answered with 503
    #[arg(long, env = "CORDON_MAX_CONNECTIONS", value_name = "COUNT", default_value_t = 4096,
        value_parser = value_parser!(u32).range(2..))]
    max_connections: u32,
    /// Concurrent calls, of which one tenant gets at most half
    #[arg(long, env = "CORDON_MAX_CALLS", value_name = "COUNT", default_value_t = 1024,
        value_parser = value_parser!(u32).range(1..))]
    max_calls: u32,
    /// Memory for request and response bodies, of which one tenant gets about half
    #[arg(long, env = "CORDON_BODY_MEMORY_MB", value_name = "MB", default_value_t = 128,
        value_parser = value_parser!(u16).range(32..))]
    body_memory_mb: u16,
    /// Memories of one tenant that may wait to be classified before its writes are answered with 429
    #[arg(long, env = "CORDON_MAX_BACKLOG", value_name = "COUNT", default_value_t = 100_000,
        value_parser = value_parser!(u64).range(1..))]
    max_backlog: u64,
    #[command(flatten)]
    network: NetworkSettings,
    #[command(flatten)]
    store: StoreSettings,
    #[command(flatten)]
    pipeline: PipelineSettings,
}

#[derive(Args)]
pub struct WorkerArgs {
    #[command(flatten)]
    network: NetworkSettings,
    #[command(flatten)]
    store: StoreSettings,
    #[command(flatten)]
    pipeline: PipelineSettings,
}

pub async fn run_server(args: ServeArgs) -> anyhow::Result<()> {
    let listener = args
        .network
        .bind_listener(&args.listen, "--listen", reserve_connection_capacity(args.max_connections)?)
        .await?;
    let serve_metrics = args.network.install_metrics_recorder().await?;
    let address = listener.socket.local_addr()?;
    let scheme = if listener.tls.is_some() { "https" } else { "http" };
    let public_url = args.public_url.clone().map_or_else(|| build_local_url(scheme, address).parse(), Ok)?;
    let store = args.store.open().await?;
    let (workers, shutdown) = start_workers(store.clone(), &args.pipeline).await?;
    let service = start_service(&workers, &args, &public_url, listener.max_connections)?;
    if !args.no_stages {
        if read_database_url().is_none() && read_broker_url().is_none() {
            store.reclaim_all_leases().await?;
        }
        workers.start_pipeline();
    }
    // A certificate is valid for the public host name, not for the listening address.
    let profile_url = if listener.tls.is_some() {
        public_url.origin().ascii_serialization()
    } else {
        build_local_url(scheme, address)
    };
    create_first_owner(&store, &profile_url).await?;
    serve_metrics(workers.clone());
    tracing::info!("listening on {scheme}://{address}");

    let server_task = tokio::spawn(cordon_server::serve_http(listener, service, shutdown.clone()));
    shutdown.cancelled().await;
    let graceful_shutdown = async {
        let _ = server_task.await;
        workers.shut_down().await;
    };
    wait_for_shutdown(graceful_shutdown).await;
    Ok(())
}

pub async fn run_worker(args: WorkerArgs) -> anyhow::Result<()> {
    let serve_metrics = args.network.install_metrics_recorder().await?;
    let (workers, shutdown) = start_workers(args.store.open().await?, &args.pipeline).await?;
    workers.start_pipeline();
    serve_metrics(workers.clone());
    tracing::info!("working");
    shutdown.cancelled().await;
    wait_for_shutdown(workers.shut_down()).await;
    Ok(())
}

async fn wait_for_shutdown(graceful_shutdown: impl Future<Output = ()>) {
    tracing::info!("stopping");
    match tokio::time::timeout(SHUTDOWN_TIMEOUT, graceful_shutdown).await {
        Ok(()) => tracing::info!("stopped"),
        Err(_) => tracing::warn!("stopped with running tasks; acknowledged writes will be processed again"),
    }
}

/// Returns the workers, and a token that SIGINT or SIGTERM cancels.
async fn start_workers(
    store: Arc<Store>,
    settings: &PipelineSettings,
) -> anyhow::Result<(Arc<Workers>, CancellationToken)> {
    check_no_pending_replays(&store).await?;
    let bus = connect_bus(&store)?;
    let embedder = settings.load_model().await?;
    let shutdown = CancellationToken::new();
    for kind in [SignalKind::interrupt(), SignalKind::terminate()] {
        let mut signals = signal(kind)?;
        let shutdown = shutdown.clone();
        tokio::spawn(async move {
            signals.recv().await;
            shutdown.cancel();
        });
    }
    tokio::spawn(stop_on_restore(store.clone(), shutdown.clone()));
    let context = Context::new(store, bus, embedder, settings.in_flight, shutdown.clone()).await?;
    Ok((Workers::start(context), shutdown))
}

/// Servers that share a PostgreSQL database may also share a data directory: each opens the first unlocked index.
fn start_service(
    workers: &Arc<Workers>,
    args: &ServeArgs,
    public_url: &Url,
    max_connections: usize,
) -> anyhow::Result<Arc<Service>> {
    let data_directory = args.store.get_data_directory()?;
    let slot_count = if read_database_url().is_some() { MAX_SERVERS_PER_DATA_DIRECTORY } else { 1 };
    for slot in 1..=slot_count {
        let settings = ServiceSettings {
            public_url: public_url.clone(),
            index_directory: data_directory.join(if slot == 1 { "index".to_owned() } else { format!("index-{slot}") }),
            index_memory_bytes: args.index_memory_mb.saturating_mul(1 << 20),
            rate_limit: args.rate_limit,
            limits: Limits {
                max_calls: args.max_calls as usize,
                max_long_polls: max_connections / 2,
                max_body_bytes: usize::from(args.body_memory_mb) << 20,
                max_backlog: args.max_backlog,
            },
        };
        match Service::start(workers.clone(), &settings) {
            Err(IndexError::Locked) => {}
            result => return result.with_context(|| format!("cannot open {}", settings.index_directory.display())),
        }
    }
    bail!("another server is running on {}; stop it, or choose another directory with --data", data_directory.display())
}

fn parse_origin(text: &str) -> Result<Url, &'static str> {
    let is_origin = |url: &Url| {
        matches!(url.scheme(), "http" | "https") && url.as_str() == url.origin().ascii_serialization() + "/"
    };
    text.parse().ok().filter(is_origin).ok_or("expected a scheme and a host, without a path")
}

fn build_local_url(scheme: &str, address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        format!("{scheme}://localhost:{}", address.port())
    } else {
        format!("{scheme}://{address}")
    }
}
