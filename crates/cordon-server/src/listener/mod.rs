//! Accepts TCP connections, with a connection limit, optional TLS and timeouts for slow clients.
//!
//! Only HTTP/1.1 is served, so a connection carries one request at a time and the connection limit also bounds the
//! number of concurrent requests.

mod accept;
mod connection;
mod metering;
mod monitoring;
mod timeout;
mod tls;

pub use accept::Listener;
pub use monitoring::serve_metrics;
pub use tls::{TlsConfig, TlsError};
