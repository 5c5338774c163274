//! Uploads batches in order, each while the previous one is being classified, and waits until all are searchable.

use std::time::Duration;

use anyhow::{Context, Result};
use cordon_client::{
    Client, Error, ErrorCode,
    api::{BatchItem, Memory, MemoryStatus, NewMemory, NewMemoryBatch},
};
use indicatif::ProgressBar;
use serde::Serialize;
use tokio::sync::mpsc::Receiver;

use super::reader::ImportEntry;
use crate::output::{create_progress_bar, escape_line, format_memory_count, print_stderr};

const MAX_BATCH_MEMORIES: usize = 500;
/// A batch can exceed this by one memory of the maximum size, and still be under the request body limit.
const TARGET_BATCH_BYTES: usize = 4 << 20;
const MAX_REPORTED_ERASED_ROWS: u64 = 20;
const POLL_INTERVAL: Duration = Duration::from_millis(100);
const RETRY_TIMEOUT: Duration = Duration::from_mins(5);

#[derive(Default, Serialize)]
pub struct ImportSummary {
    pub imported: u64,
    /// Stored by an earlier run.
    pub already_there: u64,
    /// How many of the `imported` and `already_there` memories have a finding.
    pub masked: u64,
    pub withheld: u64,
    /// The rows that are invalid or `erased`.
    pub skipped: u64,
    /// Stored by an earlier run, and erased or expired since.
    pub erased: u64,
}

#[derive(Clone, Copy)]
pub struct UploadOptions {
    pub skip_bad: bool,
    pub restore_erased: bool,
}

impl ImportSummary {
    pub fn format_counts(&self) -> String {
        let counts = [
            (self.already_there, "there already"),
            (self.masked, "with something masked"),
            (self.withheld, "withheld"),
            (self.skipped - self.erased, "skipped as bad"),
            (self.erased, "skipped as erased, which --restore-erased would store again"),
        ];
        let suffix: String =
            counts.iter().filter(|(count, _)| *count > 0).map(|(count, label)| format!("; {count} {label}")).collect();
        format!("Imported {}{suffix}.", format_memory_count(self.imported))
    }
}

/// A batch request, and the source location of each of its memories.
struct UploadBatch {
    request: NewMemoryBatch,
    locations: Vec<String>,
}

impl UploadBatch {
    fn new() -> Self {
        Self { request: NewMemoryBatch { memories: Vec::new() }, locations: Vec::new() }
    }

    async fn receive_entries(entries: &mut Receiver<ImportEntry>) -> Self {
        let mut batch = Self::new();
        let mut size_bytes = 0;
        while batch.locations.len() < MAX_BATCH_MEMORIES && size_bytes < TARGET_BATCH_BYTES {
            let Some(entry) = entries.recv().await else { break };
            size_bytes += entry.size_bytes;
            batch.push(entry.memory, entry.location);
        }
        batch
    }

    fn push(&mut self, memory: NewMemory, location: String) {
        self.request.memories.push(memory);
        self.locations.push(location);
    }

    fn into_rows(self) -> impl Iterator<Item = (NewMemory, String)> {
        self.request.memories.into_iter().zip(self.locations)
    }
}

struct Uploader {
    client: Client,
    options: UploadOptions,
    progress_bar: ProgressBar,
    summary: ImportSummary,
}

pub async fn upload_entries(
    client: &Client,
    entries: &mut Receiver<ImportEntry>,
    total: u64,
    options: UploadOptions,
) -> Result<ImportSummary> {
    let client = client.clone().with_retry_timeout(RETRY_TIMEOUT);
    let mut uploader =
        Uploader { client, options, progress_bar: create_progress_bar(total), summary: ImportSummary::default() };
    let result = uploader.run(entries).await;
    uploader.progress_bar.finish_and_clear();
    let stored_count = uploader.summary.imported + uploader.summary.already_there;
    result.with_context(|| {
        format!("the import stopped after {stored_count} of {total}, and running it again resumes it")
    })?;
    Ok(uploader.summary)
}

impl Uploader {
    async fn run(&mut self, entries: &mut Receiver<ImportEntry>) -> Result<()> {
        let mut pending_batch = UploadBatch::new();
        loop {
            let next_batch = UploadBatch::receive_entries(entries).await;
            if next_batch.locations.is_empty() {
                return self.wait_until_classified(pending_batch).await;
            }
            let next_batch = self.submit_batch(next_batch).await?;
            self.wait_until_classified(std::mem::replace(&mut pending_batch, next_batch)).await?;
        }
    }

    /// Stores `batch` durably, and returns the memories whose result is not known yet.
    async fn submit_batch(&mut self, mut batch: UploadBatch) -> Result<UploadBatch> {
        let mut pending = UploadBatch::new();
        while !batch.locations.is_empty() {
            let response = match self.client.create_memory_batch_async(&batch.request).await {
                Ok(response) => response,
                Err(error) => {
                    self.skip_rejected_row(&mut batch, error)?;
                    continue;
                }
            };
            let stored_count = response.memories.iter().filter_map(BatchItem::as_memory).count();
            self.summary.imported += response.created as u64;
            self.summary.already_there += stored_count.saturating_sub(response.created) as u64;
            let sent = std::mem::replace(&mut batch, UploadBatch::new());
            for ((mut body, location), item) in sent.into_rows().zip(&response.memories) {
                match item {
                    BatchItem::Stored(memory) if self.record_if_completed(memory, &location) => {}
                    BatchItem::Stored(_) => pending.push(body, location),
                    // The key depends only on the erased memory, so every run derives the same one and stores it once.
                    BatchItem::Erased { id, .. } if self.options.restore_erased => {
                        body.idempotency_key = Some(format!("import:restored:{id}"));
                        batch.push(body, location);
                    }
                    BatchItem::Erased { .. } => self.record_erased(&location),
                }
            }
        }
        Ok(pending)
    }

    /// Removes the row that `error` names from `batch`, or returns the error if that row may not be skipped.
    fn skip_rejected_row(&mut self, batch: &mut UploadBatch, error: Error) -> Result<()> {
        let Some((index, api_error)) = parse_item_error(&error).filter(|(index, _)| *index < batch.locations.len())
        else {
            return Err(error.into());
        };
        batch.request.memories.remove(index);
        let location = batch.locations.remove(index);
        let is_row_error =
            matches!(api_error.code, ErrorCode::Invalid | ErrorCode::TooLarge | ErrorCode::IdempotencyConflict);
        if !(self.options.skip_bad && is_row_error) {
            return Err(Error::Api(api_error)).context(location);
        }
        self.summary.skipped += 1;
        self.progress_bar.inc(1);
        self.report_row(&location, &api_error.detail);
        Ok(())
    }

    /// Polls by resending `batch`: with the same idempotency keys, the server stores nothing and returns each status.
    async fn wait_until_classified(&mut self, mut batch: UploadBatch) -> Result<()> {
        while !batch.locations.is_empty() {
            let response = self.client.create_memory_batch(&batch.request).await?;
            let sent = std::mem::replace(&mut batch, UploadBatch::new());
            for ((body, location), item) in sent.into_rows().zip(&response.memories) {
                match item {
                    BatchItem::Stored(memory) if self.record_if_completed(memory, &location) => {}
                    BatchItem::Stored(_) => batch.push(body, location),
                    // It was erased, or expired, after this run counted it.
                    BatchItem::Erased { .. } => self.progress_bar.inc(1),
                }
            }
            if !batch.locations.is_empty() {
                tokio::time::sleep(POLL_INTERVAL).await;
            }
        }
        Ok(())
    }

    /// Counts a ready or withheld memory in `summary`. Returns false for one that must be polled again.
    fn record_if_completed(&mut self, memory: &Memory, location: &str) -> bool {
        let is_current = memory.replaced_by.is_none() && !memory.withdrawn;
        match memory.status {
            MemoryStatus::Pending => return false,
            // Its findings were past the response's byte limit.
            MemoryStatus::Ready if memory.text_omitted && is_current => return false,
            MemoryStatus::Ready => self.summary.masked += u64::from(!memory.findings.is_empty()),
            MemoryStatus::Withheld => {
                self.summary.withheld += 1;
                self.report_row(location, &format!("stored as {}, but withheld", memory.id));
            }
        }
        self.progress_bar.inc(1);
        true
    }

    fn record_erased(&mut self, location: &str) {
        self.summary.skipped += 1;
        self.summary.erased += 1;
        self.progress_bar.inc(1);
        if self.summary.erased <= MAX_REPORTED_ERASED_ROWS {
            self.report_row(location, "skipped, because its memory was erased or has expired");
        }
    }

    fn report_row(&self, location: &str, message: &str) {
        self.progress_bar.suspend(|| print_stderr(escape_line(&format!("{location}: {message}"))));
    }
}

/// Parses a batch error into the index of the rejected memory, and the error without that prefix.
fn parse_item_error(error: &Error) -> Option<(usize, cordon_client::ApiError)> {
    let Error::Api(api_error) = error else { return None };
    let (index, detail) = api_error.detail.strip_prefix("In `memories[")?.split_once("]`: ")?;
    Some((index.parse().ok()?, api_error.code.with_detail(detail)))
}
