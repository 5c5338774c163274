//! Serves one connection: the TLS handshake, then HTTP/1.1 with graceful shutdown.

use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
    time::timeout,
};
use tokio_util::sync::CancellationToken;

use super::{timeout::WriteTimeoutStream, tls::TlsConfig};

const MAX_HEADER_BYTES: usize = 64 << 10;

#[derive(Clone)]
pub(super) struct ConnectionHandler {
    pub router: Router,
    pub tls: Option<TlsConfig>,
    pub client_timeout: Duration,
    pub shutdown: CancellationToken,
}

impl ConnectionHandler {
    pub async fn handle_stream(self, stream: TcpStream) {
        let _ = stream.set_nodelay(true);
        let Some(tls) = &self.tls else { return self.serve_connection(stream).await };
        let handshake = timeout(self.client_timeout, tls.acceptor().accept(stream));
        if let Some(Ok(Ok(stream))) = self.shutdown.run_until_cancelled(handshake).await {
            self.serve_connection(stream).await;
        }
    }

    async fn serve_connection(&self, stream: impl AsyncRead + AsyncWrite + Unpin) {
        let stream = TokioIo::new(WriteTimeoutStream::new(stream, self.client_timeout));
        // The header timeout starts when the previous response is sent, so it also closes idle connections.
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(self.client_timeout)
            .max_buf_size(MAX_HEADER_BYTES)
            .serve_connection(stream, TowerToHyperService::new(self.router.clone()));
        let mut connection = std::pin::pin!(connection);
        if self.shutdown.run_until_cancelled(connection.as_mut()).await.is_none() {
            connection.as_mut().graceful_shutdown();
            let _ = connection.await;
        }
    }
}
