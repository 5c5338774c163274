//! Binds the API and metrics listeners, with optional TLS.

use std::{path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Context, bail};
use clap::{Args, builder::BoolishValueParser, value_parser};
use cordon_server::{Listener, TlsConfig};
use cordon_service::Workers;
use metrics_exporter_prometheus::PrometheusBuilder;
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
};
use tokio_util::sync::CancellationToken;

const MAX_METRICS_CONNECTIONS: usize = 32;
/// For the store, the index, outbound requests and the connections that are being rejected.
const RESERVED_FILE_DESCRIPTORS: u64 = 1024;
const HISTOGRAM_BUCKET_SECONDS: [f64; 13] =
    [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 60.0];

#[derive(Args)]
#[command(next_help_heading = "Network")]
pub struct NetworkSettings {
    /// Serve HTTPS with this PEM certificate chain; SIGHUP reads it again
    #[arg(long, env = "CORDON_TLS_CERT", value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's PEM private key
    #[arg(long, env = "CORDON_TLS_KEY", value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Serve plain HTTP on a non-loopback address, as behind a proxy that terminates TLS
    #[arg(long, env = "CORDON_ALLOW_PLAIN_HTTP", value_parser = BoolishValueParser::new())]
    allow_plain_http: bool,
    /// Serve /metrics, /healthz and /readyz here, to anyone who can reach it
    #[arg(long, env = "CORDON_METRICS_LISTEN", value_name = "ADDR")]
    metrics_listen: Option<String>,
    /// How long a client may idle or stall before its connection is closed
    #[arg(long, env = "CORDON_CLIENT_TIMEOUT", value_name = "SECONDS", default_value_t = 30,
        value_parser = value_parser!(u32).range(1..))]
    client_timeout: u32,
}

impl NetworkSettings {
    pub async fn bind_listener(&self, address: &str, flag: &str, max_connections: usize) -> anyhow::Result<Listener> {
        let socket = TcpListener::bind(address).await;
        let socket =
            socket.with_context(|| format!("cannot listen on {address}; choose another address with {flag}"))?;
        let tls = self.tls_cert.as_ref().zip(self.tls_key.as_ref());
        let tls = tls.map(|(certificate, key)| TlsConfig::load(certificate, key)).transpose()?;
        match &tls {
            Some(tls) => reload_tls_on_sighup(tls.clone())?,
            None if self.allow_plain_http || socket.local_addr()?.ip().to_canonical().is_loopback() => {}
            None => bail!(
                "{address} is beyond loopback, where plain HTTP shows tokens to the network; set CORDON_TLS_CERT and \
                CORDON_TLS_KEY or, if a proxy ends TLS, CORDON_ALLOW_PLAIN_HTTP=true"
            ),
        }
        Ok(Listener { socket, tls, max_connections, client_timeout: Duration::from_secs(self.client_timeout.into()) })
    }

    /// Installs the recorder if `metrics_listen` is set. Returns a closure that starts serving metrics for the workers.
    pub async fn install_metrics_recorder(&self) -> anyhow::Result<impl FnOnce(Arc<Workers>) + use<>> {
        let mut exporter = None;
        if let Some(address) = &self.metrics_listen {
            let listener = self.bind_listener(address, "--metrics-listen", MAX_METRICS_CONNECTIONS).await?;
            let builder =
                PrometheusBuilder::new().with_recommended_naming(true).set_buckets(&HISTOGRAM_BUCKET_SECONDS)?;
            exporter = Some((listener, builder.install_recorder()?));
        }
        Ok(move |workers| {
            let Some((listener, recorder)) = exporter else { return };
            let scrape_handle = recorder.clone();
            // This token is never cancelled, so that metrics stay available during graceful shutdown.
            tokio::spawn(cordon_server::serve_metrics(
                listener,
                workers,
                move || scrape_handle.render(),
                CancellationToken::new(),
            ));
            // Drain histogram samples periodically, or they accumulate while nothing scrapes.
            tokio::spawn(async move {
                loop {
                    tokio::time::sleep(Duration::from_secs(5)).await;
                    recorder.run_upkeep();
                }
            });
        })
    }
}

/// Raises the open file limit, and returns how many connections, up to `requested_count`, fit under it while leaving
/// file descriptors for the store.
pub fn reserve_connection_capacity(requested_count: u32) -> anyhow::Result<usize> {
    let file_limit = rlimit::increase_nofile_limit(u64::from(requested_count) + RESERVED_FILE_DESCRIPTORS * 64)?;
    let connection_limit =
        file_limit.saturating_sub(RESERVED_FILE_DESCRIPTORS).max(file_limit / 2).min(requested_count.into());
    if connection_limit < requested_count.into() {
        tracing::warn!(
            files = file_limit,
            connections = connection_limit,
            "the limit on open files allows fewer connections than were asked for"
        );
    }
    Ok(usize::try_from(connection_limit)?)
}

fn reload_tls_on_sighup(tls: TlsConfig) -> anyhow::Result<()> {
    let mut hangups = signal(SignalKind::hangup())?;
    tokio::spawn(async move {
        while hangups.recv().await.is_some() {
            match tls.reload() {
                Ok(()) => tracing::info!("read the TLS certificate again"),
                Err(error) => tracing::error!(%error, "keeping the TLS certificate that is in use"),
            }
        }
    });
    Ok(())
}
