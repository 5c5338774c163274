//! The accept loop, which sheds connections over the limit with a 503 response.

use std::{sync::Arc, time::Duration};

use axum::{Router, extract::Request, http::header, middleware::from_fn_with_state, response::IntoResponse};
use cordon_core::ErrorCode;
use futures_util::StreamExt;
use tokio::{
    net::{TcpListener, TcpStream},
    sync::Semaphore,
    time::timeout,
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{connection::ConnectionHandler, metering::meter_request, tls::TlsConfig};
use crate::http::problem::Problem;

/// The number of connections over `max_connections` that may be open at once, only to receive a 503 response.
const MAX_OVERFLOW_CONNECTIONS: usize = 128;
const OVERFLOW_CONNECTION_TIMEOUT: Duration = Duration::from_secs(2);
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(100);

pub struct Listener {
    pub socket: TcpListener,
    pub tls: Option<TlsConfig>,
    pub max_connections: usize,
    /// The timeout for an idle connection, a TLS handshake, request headers, and each part of a request or response
    /// body.
    pub client_timeout: Duration,
}

impl Listener {
    /// Serves `router` until `shutdown` is cancelled, then completes the requests in flight.
    pub(crate) async fn serve_router(self, router: Router, shutdown: CancellationToken) {
        let Self { socket, tls, max_connections, client_timeout } = self;
        let router = router.layer(from_fn_with_state(client_timeout, meter_request));
        let handler = ConnectionHandler { router, tls, client_timeout, shutdown };
        let overflow_handler = ConnectionHandler {
            router: Router::new().fallback(shed_request),
            client_timeout: OVERFLOW_CONNECTION_TIMEOUT,
            ..handler.clone()
        };
        let connection_permits = Arc::new(Semaphore::new(max_connections));
        let overflow_permits = Arc::new(Semaphore::new(MAX_OVERFLOW_CONNECTIONS));
        let connection_tasks = TaskTracker::new();
        let accept_loop = async {
            loop {
                let stream = accept_connection(&socket).await;
                if let Ok(permit) = connection_permits.clone().try_acquire_owned() {
                    let handler = handler.clone();
                    connection_tasks.spawn(async move {
                        metrics::gauge!("cordon_connections").increment(1);
                        handler.handle_stream(stream).await;
                        metrics::gauge!("cordon_connections").decrement(1);
                        drop(permit);
                    });
                } else if let Ok(permit) = overflow_permits.clone().acquire_owned().await {
                    let connection =
                        timeout(OVERFLOW_CONNECTION_TIMEOUT, overflow_handler.clone().handle_stream(stream));
                    connection_tasks.spawn(async move {
                        let _ = connection.await;
                        drop(permit);
                    });
                }
            }
        };
        handler.shutdown.run_until_cancelled(accept_loop).await;
        drop(socket);
        connection_tasks.close();
        connection_tasks.wait().await;
    }
}

async fn accept_connection(socket: &TcpListener) -> TcpStream {
    loop {
        match socket.accept().await {
            Ok((stream, _)) => return stream,
            Err(error) => {
                // The usual cause is file descriptor exhaustion, so an immediate retry would busy-loop.
                tracing::warn!(%error, "failed to accept a connection");
                tokio::time::sleep(ACCEPT_RETRY_DELAY).await;
            }
        }
    }
}

async fn shed_request(request: Request) -> impl IntoResponse {
    metrics::counter!("cordon_shed_calls", "limit" => "connections").increment(1);
    // Drain the body: closing with unread data would reset the connection before the client reads the response.
    request.into_body().into_data_stream().all(|chunk| std::future::ready(chunk.is_ok())).await;
    let error = ErrorCode::Unavailable.with_detail("The server has too many connections. Try again shortly.");
    ([(header::CONNECTION, "close"), (header::CACHE_CONTROL, "no-store")], Problem(error))
}
