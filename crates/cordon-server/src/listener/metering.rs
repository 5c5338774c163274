//! Middleware for every request (API, MCP and console): charges request and response bodies to the service's memory
//! limits, and records latency and status metrics.

use std::time::{Duration, Instant};

use axum::{
    body::{Body, Bytes, HttpBody},
    extract::{MatchedPath, Request, State},
    middleware::Next,
    response::Response,
};
use cordon_core::limits::MAX_REQUEST_BYTES;
use cordon_service::{QuotaPermit, RequestPermit};
use futures_util::{StreamExt, stream};

use super::timeout::TimeoutBody;

/// Bodies up to this size are sufficiently bounded by the connection limit.
const MAX_SMALL_BODY_BYTES: usize = 32 << 10;

pub(super) async fn meter_request(State(client_timeout): State<Duration>, request: Request, next: Next) -> Response {
    let start_time = Instant::now();
    // Use the route pattern, never the request path, which contains names and secrets.
    let route = request.extensions().get::<MatchedPath>().map_or("none", MatchedPath::as_str).to_owned();
    let (parts, body) = request.into_parts();
    let (body, body_bytes) = estimate_body_bytes(Body::new(TimeoutBody::new(body, client_timeout))).await;
    let permit = RequestPermit::new(body_bytes);
    let response = permit.scope(next.run(Request::from_parts(parts, body))).await;

    let status = response.status();
    let elapsed = start_time.elapsed();
    tracing::debug!(route, status = status.as_u16(), micros = elapsed.as_micros(), "request completed");
    metrics::histogram!("cordon_call_seconds", "route" => route.clone()).record(elapsed);
    metrics::counter!("cordon_calls", "route" => route, "status" => status.as_str().to_owned()).increment(1);
    charge_response_until_sent(response, &permit).await
}

/// Returns `body` and the maximum number of its bytes that a handler will buffer. A body of unknown length counts as
/// `MAX_REQUEST_BYTES`, unless it ends within `MAX_SMALL_BODY_BYTES`.
async fn estimate_body_bytes(body: Body) -> (Body, usize) {
    if let Some(length) = body.size_hint().exact() {
        // A body over `MAX_REQUEST_BYTES` is rejected without being buffered, so it counts as 0.
        return (body, usize::try_from(length).ok().filter(|length| *length <= MAX_REQUEST_BYTES).unwrap_or(0));
    }
    let mut chunks = body.into_data_stream();
    let mut prefix = Vec::new();
    while prefix.len() <= MAX_SMALL_BODY_BYTES {
        match chunks.next().await {
            Some(Ok(chunk)) => prefix.extend_from_slice(&chunk),
            Some(Err(error)) => return (Body::from_stream(stream::iter([Err::<Bytes, _>(error)])), 0),
            None => {
                let length = prefix.len();
                return (prefix.into(), length);
            }
        }
    }
    (Body::from_stream(stream::iter([Ok(prefix.into())]).chain(chunks)), MAX_REQUEST_BYTES)
}

/// Charges a response body over `MAX_SMALL_BODY_BYTES` to its tenant until it is sent, because a slow client keeps it
/// in memory.
async fn charge_response_until_sent(response: Response, permit: &RequestPermit) -> Response {
    let length = response.body().size_hint().exact().and_then(|length| usize::try_from(length).ok());
    let Some(reservation) =
        length.filter(|length| *length > MAX_SMALL_BODY_BYTES).and_then(|length| permit.charge_response(length))
    else {
        return response;
    };
    let (parts, body) = response.into_parts();
    let bytes = axum::body::to_bytes(body, usize::MAX).await.unwrap_or_default();
    Response::from_parts(parts, Bytes::from_owner(ChargedBytes { bytes, _reservation: reservation }).into())
}

struct ChargedBytes {
    bytes: Bytes,
    _reservation: QuotaPermit,
}

impl AsRef<[u8]> for ChargedBytes {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}
