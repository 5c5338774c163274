//! A TCP proxy on loopback that simulates outages of a test's own PostgreSQL or RabbitMQ.

use std::net::SocketAddr;

use reqwest::Url;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

use crate::block_on;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ProxyState {
    Forwarding,
    /// Existing and new connections are closed.
    Down,
    /// Connections stay open, and no bytes are forwarded.
    Stalled,
}

pub struct TcpProxy {
    /// The upstream URL, with the proxy's host and port.
    pub url: String,
    state: watch::Sender<ProxyState>,
}

impl TcpProxy {
    pub fn start(upstream_url: &str) -> Self {
        let mut url: Url = upstream_url.parse().unwrap();
        let upstream = url.socket_addrs(|| None).unwrap()[0];
        let (state, state_receiver) = watch::channel(ProxyState::Forwarding);
        let port = block_on(async {
            let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
            let port = listener.local_addr().unwrap().port();
            tokio::spawn(accept_connections(listener, upstream, state_receiver));
            port
        });
        url.set_host(Some("127.0.0.1")).unwrap();
        url.set_port(Some(port)).unwrap();
        Self { url: url.into(), state }
    }

    pub fn set_state(&self, state: ProxyState) {
        self.state.send_replace(state);
    }
}

async fn accept_connections(
    listener: TcpListener,
    upstream: SocketAddr,
    mut state_receiver: watch::Receiver<ProxyState>,
) {
    loop {
        tokio::select! {
            Ok((client, _)) = listener.accept() => {
                tokio::spawn(forward_connection(client, upstream, state_receiver.clone()));
            }
            changed = state_receiver.changed() => if changed.is_err() { return },
        }
    }
}

async fn forward_connection(
    mut client: TcpStream,
    upstream: SocketAddr,
    mut state_receiver: watch::Receiver<ProxyState>,
) -> Option<()> {
    let mut upstream = TcpStream::connect(upstream).await.ok()?;
    client.set_nodelay(true).and(upstream.set_nodelay(true)).ok()?;
    let mut copy_future = std::pin::pin!(tokio::io::copy_bidirectional(&mut client, &mut upstream));
    loop {
        let state = *state_receiver.borrow_and_update();
        if state == ProxyState::Down {
            return None;
        }
        tokio::select! {
            biased;
            changed = state_receiver.changed() => changed.ok()?,
            _ = &mut copy_future, if state == ProxyState::Forwarding => return None,
        }
    }
}
