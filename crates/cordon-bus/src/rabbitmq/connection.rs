//! Maintains one broker connection, reconnecting with exponential backoff.

use std::sync::Arc;
use std::time::Duration;

use lapin::protocol::constants::REPLY_SUCCESS;
use lapin::uri::AMQPUri;
use lapin::{Channel, Connection, ConnectionProperties};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::topology::{self, TopologyNames};
use crate::error::BusError;

/// A connection with no traffic for two heartbeat intervals is considered dead.
const HEARTBEAT_SECONDS: u16 = 10;
const CONNECT_TIMEOUT_MILLISECONDS: u64 = 5_000;
const CALL_TIMEOUT: Duration = Duration::from_secs(5);
/// Longer than `CALL_TIMEOUT`, because declaring a quorum queue runs a leader election.
const OPEN_TIMEOUT: Duration = Duration::from_secs(20);
const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);
const INITIAL_BACKOFF: Duration = Duration::from_millis(100);
const MAX_BACKOFF: Duration = Duration::from_secs(3);

pub(super) struct Endpoint {
    uri: AMQPUri,
    pub names: TopologyNames,
    /// Distinguishes this process's notifications from those of other processes.
    pub process_id: Uuid,
    pub shutdown: CancellationToken,
}

impl Endpoint {
    pub fn new(url: &str, store_id: Uuid) -> Result<Self, BusError> {
        let mut uri: AMQPUri = url.parse().map_err(|_| BusError::InvalidUrl)?;
        // A trailing slash parses as the empty virtual host; treat it as the default one.
        if uri.vhost.is_empty() {
            uri.vhost = "/".to_owned();
        }
        uri.query.heartbeat.get_or_insert(HEARTBEAT_SECONDS);
        uri.query.connection_timeout.get_or_insert(CONNECT_TIMEOUT_MILLISECONDS);
        Ok(Self {
            uri,
            names: TopologyNames::for_store(store_id),
            process_id: Uuid::new_v4(),
            shutdown: CancellationToken::new(),
        })
    }
}

pub(super) struct BrokerConnection {
    pub connection: Connection,
    pub channel: Channel,
}

impl BrokerConnection {
    /// Declares the queues every time, since the broker may have lost them.
    async fn open(endpoint: &Endpoint, role: &str) -> Result<Self, BusError> {
        let properties = ConnectionProperties::default().with_connection_name(format!("cordon {role}").into());
        let connection = Connection::connect_uri(endpoint.uri.clone(), properties).await?;
        let channel = connection.create_channel().await?;
        topology::declare_topology(&channel, &endpoint.names).await?;
        Ok(Self { connection, channel })
    }
}

/// The task that uses a connection: publisher, listener or consumer.
pub(super) trait ConnectionRole: Send + 'static {
    const NAME: &'static str;

    /// Uses the connection. After an `Err` it is called again with a new connection; `Ok` ends the task.
    fn serve(
        &mut self,
        broker: &BrokerConnection,
        endpoint: &Endpoint,
    ) -> impl Future<Output = Result<(), BusError>> + Send;

    fn on_disconnect(&mut self) {}
}

pub(super) async fn keep_connected<R: ConnectionRole>(endpoint: Arc<Endpoint>, mut role: R) {
    let mut backoff = INITIAL_BACKOFF;
    loop {
        let started_at = Instant::now();
        let result = connect_and_serve(&endpoint, &mut role).await;
        role.on_disconnect();
        let Err(error) = result else { return };
        backoff = if started_at.elapsed() > MAX_BACKOFF { INITIAL_BACKOFF } else { (backoff * 2).min(MAX_BACKOFF) };
        let authority = &endpoint.uri.authority;
        tracing::warn!(role = R::NAME, host = authority.host, port = authority.port, %error, "reconnecting to RabbitMQ");
        if endpoint.shutdown.run_until_cancelled(sleep(backoff)).await.is_none() {
            return;
        }
    }
}

async fn connect_and_serve<R: ConnectionRole>(endpoint: &Endpoint, role: &mut R) -> Result<(), BusError> {
    let open_future = timeout(OPEN_TIMEOUT, BrokerConnection::open(endpoint, R::NAME));
    let Some(open_result) = endpoint.shutdown.run_until_cancelled(open_future).await else { return Ok(()) };
    let broker = open_result.map_err(|_| BusError::TimedOut)??;
    tracing::debug!(role = R::NAME, "connected to RabbitMQ");
    let result = endpoint.shutdown.run_until_cancelled(role.serve(&broker, endpoint)).await;
    timeout(CLOSE_TIMEOUT, broker.connection.close(REPLY_SUCCESS, "done".into())).await.ok();
    result.unwrap_or(Ok(()))
}

/// Limits `call` to `CALL_TIMEOUT`: without that, it never returns while the broker is stalled.
pub(super) async fn call_with_timeout<T, E: Into<BusError>>(
    call: impl Future<Output = Result<T, E>>,
) -> Result<T, BusError> {
    timeout(CALL_TIMEOUT, call).await.map_err(|_| BusError::TimedOut)?.map_err(Into::into)
}
