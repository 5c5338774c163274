//! An HTTP stub server on loopback for an external service.

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::{Form, State};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::{Json, Router};
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

use crate::block_on;

pub struct StubRequest {
    pub path: String,
    /// The query of a GET, or the form of a POST.
    pub fields: HashMap<String, String>,
    /// Empty if the header is absent.
    pub authorization: String,
}

pub type StubResponse = (u16, Value);
type Handler = Arc<dyn Fn(StubRequest) -> StubResponse + Send + Sync>;

/// Stops listening on drop.
pub struct Stub {
    /// Such as `http://127.0.0.1:40123`.
    pub url: String,
    server: JoinHandle<()>,
}

impl Stub {
    pub fn start(handler: impl Fn(StubRequest) -> StubResponse + Send + Sync + 'static) -> Self {
        let router = Router::new().fallback(handle_request).with_state(Arc::new(handler) as Handler);
        block_on(async {
            let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
            let url = format!("http://{}", listener.local_addr().unwrap());
            Self { url, server: tokio::spawn(async { axum::serve(listener, router).await.unwrap() }) }
        })
    }
}

async fn handle_request(
    State(handler): State<Handler>,
    uri: Uri,
    headers: HeaderMap,
    Form(fields): Form<HashMap<String, String>>,
) -> (StatusCode, Json<Value>) {
    let authorization = headers.get("authorization").map_or("", |value| value.to_str().unwrap()).to_owned();
    let (status, body) = handler(StubRequest { path: uri.path().to_owned(), fields, authorization });
    (StatusCode::from_u16(status).unwrap(), Json(body))
}

impl Drop for Stub {
    fn drop(&mut self) {
        self.server.abort();
    }
}
