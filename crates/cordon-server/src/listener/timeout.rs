//! Minimum transfer rate: fails a request body or response write that the client makes too slow.

use std::{
    io::{self, IoSlice},
    pin::Pin,
    task::{Context, Poll},
    time::Duration,
};

use axum::body::{Body, Bytes, HttpBody};
use hyper::body::{Frame, SizeHint};
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    time::Sleep,
};

/// The bytes that must be transferred within each timeout period, so that a trickle cannot keep a connection open.
const MIN_BYTES_PER_TIMEOUT: usize = 256 << 10;

struct TransferTimer {
    timeout: Duration,
    transferred_bytes: usize,
    /// Set when the transfer first returns `Poll::Pending`.
    deadline: Option<Pin<Box<Sleep>>>,
}

impl TransferTimer {
    fn new(timeout: Duration) -> Self {
        Self { timeout, transferred_bytes: 0, deadline: None }
    }

    fn record_progress(&mut self, byte_count: usize) {
        self.transferred_bytes += byte_count;
        if self.transferred_bytes >= MIN_BYTES_PER_TIMEOUT {
            *self = Self::new(self.timeout);
        }
    }

    /// Converts a pending `poll_result` to a `TimedOut` error once the deadline has passed.
    fn check_deadline<T>(
        &mut self,
        context: &mut Context<'_>,
        poll_result: Poll<io::Result<T>>,
    ) -> Poll<io::Result<T>> {
        if poll_result.is_ready() {
            return poll_result;
        }
        let deadline = self.deadline.get_or_insert_with(|| Box::pin(tokio::time::sleep(self.timeout)));
        deadline.as_mut().poll(context).map(|()| Err(io::ErrorKind::TimedOut.into()))
    }
}

pub(super) struct TimeoutBody {
    body: Body,
    timer: TransferTimer,
}

impl TimeoutBody {
    pub fn new(body: Body, timeout: Duration) -> Self {
        Self { body, timer: TransferTimer::new(timeout) }
    }
}

impl HttpBody for TimeoutBody {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        let poll_result =
            Pin::new(&mut self.body).poll_frame(context).map(|frame| frame.transpose().map_err(io::Error::other));
        if let Poll::Ready(Ok(Some(frame))) = &poll_result {
            self.timer.record_progress(frame.data_ref().map_or(0, Bytes::len));
        }
        self.timer.check_deadline(context, poll_result).map(Result::transpose)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

pub(super) struct WriteTimeoutStream<Stream> {
    stream: Stream,
    timer: TransferTimer,
}

impl<Stream> WriteTimeoutStream<Stream> {
    pub fn new(stream: Stream, timeout: Duration) -> Self {
        Self { stream, timer: TransferTimer::new(timeout) }
    }
}

impl<Stream: AsyncRead + Unpin> AsyncRead for WriteTimeoutStream<Stream> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}

impl<Stream: AsyncWrite + Unpin> AsyncWrite for WriteTimeoutStream<Stream> {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let poll_result = Pin::new(&mut self.stream).poll_write_vectored(context, slices);
        if let Poll::Ready(Ok(written_bytes)) = poll_result {
            self.timer.record_progress(written_bytes);
        }
        self.timer.check_deadline(context, poll_result)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    /// A completed flush means that no output is buffered, so the timer is reset for the next response.
    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        let poll_result = Pin::new(&mut self.stream).poll_flush(context);
        if poll_result.is_ready() {
            self.timer = TransferTimer::new(self.timer.timeout);
        }
        self.timer.check_deadline(context, poll_result)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        let poll_result = Pin::new(&mut self.stream).poll_shutdown(context);
        self.timer.check_deadline(context, poll_result)
    }
}
