//! Writes, searches, reads and erases memories.

use cordon_core::{Name, api::*};
use uuid::Uuid;

use crate::{Client, Result, transport::ApiRequest};

impl Client {
    /// Returns once the memory is searchable or, after 5 seconds, with the status `pending`.
    pub async fn create_memory(&self, memory: &NewMemory) -> Result<Memory> {
        self.build_create_request(memory)?.receive_json().await
    }

    /// Returns as soon as the memory is durable.
    pub async fn create_memory_async(&self, memory: &NewMemory) -> Result<Memory> {
        self.build_create_request(memory)?.with_respond_async().receive_json().await
    }

    /// Stores `batch` atomically, and waits as [`Self::create_memory`] does.
    pub async fn create_memory_batch(&self, batch: &NewMemoryBatch) -> Result<BatchWriteResponse> {
        self.build_create_batch_request(batch)?.receive_json().await
    }

    /// Stores `batch` atomically, and returns as soon as it is durable.
    pub async fn create_memory_batch_async(&self, batch: &NewMemoryBatch) -> Result<BatchWriteResponse> {
        self.build_create_batch_request(batch)?.with_respond_async().receive_json().await
    }

    fn build_create_request(&self, memory: &NewMemory) -> Result<ApiRequest<'_>> {
        Ok(self.post(&["v1", "memories"], memory)?.with_idempotent(memory.idempotency_key.is_some()))
    }

    fn build_create_batch_request(&self, batch: &NewMemoryBatch) -> Result<ApiRequest<'_>> {
        let all_have_keys = batch.memories.iter().all(|memory| memory.idempotency_key.is_some());
        Ok(self.post(&["v1", "memories", "batch"], batch)?.with_idempotent(all_have_keys))
    }

    pub async fn search_memories(&self, search: &SearchRequest) -> Result<SearchResponse> {
        self.post(&["v1", "search"], search)?.with_idempotent(true).receive_json().await
    }

    /// Searches, and formats the results as context for a prompt.
    pub async fn recall_context(&self, recall: &ContextRequest) -> Result<ContextPack> {
        self.post(&["v1", "context"], recall)?.with_idempotent(true).receive_json().await
    }

    /// Checks whether `reply` may be posted.
    pub async fn check_reply(&self, reply: &ReplyCheckRequest) -> Result<ReplyCheckResponse> {
        self.post(&["v1", "replies", "check"], reply)?.with_idempotent(true).receive_json().await
    }

    /// Returns what would be masked in `text`, and stores nothing.
    pub async fn classify_text(&self, text: &TextBody) -> Result<Classification> {
        self.post(&["v1", "classify"], text)?.with_idempotent(true).receive_json().await
    }

    pub async fn get_memory(&self, id: Uuid) -> Result<Memory> {
        self.get(&["v1", "memories", &id.to_string()])?.receive_json().await
    }

    pub async fn list_memories(&self, query: &MemoryQuery) -> Result<MemoryPage> {
        self.get(&["v1", "memories"])?.with_query(query).receive_json().await
    }

    /// Returns a memory's unmasked text. Requires its owner's person token.
    pub async fn get_original(&self, id: Uuid) -> Result<MemoryOriginal> {
        self.get(&["v1", "memories", &id.to_string(), "original"])?.receive_json().await
    }

    /// Lists the person's own memories unmasked, oldest first.
    pub async fn list_originals(&self, query: &PageQuery) -> Result<OriginalPage> {
        self.get(&["v1", "originals"])?.with_query(query).receive_json().await
    }

    /// Lists the versions of a memory that the caller may read, oldest first.
    pub async fn get_memory_history(&self, id: Uuid, query: &PageQuery) -> Result<MemoryPage> {
        self.get(&["v1", "memories", &id.to_string(), "history"])?.with_query(query).receive_json().await
    }

    /// Copies a memory to another audience, with the caller as the copy's owner.
    pub async fn copy_memory(&self, id: Uuid, copy: &NewCopy) -> Result<Memory> {
        self.post(&["v1", "memories", &id.to_string(), "copies"], copy)?.receive_json().await
    }

    /// Marks a finding as a false positive. Requires the owner's person token.
    pub async fn dismiss_finding(&self, id: Uuid, finding: u32) -> Result<Memory> {
        self.delete(&["v1", "memories", &id.to_string(), "findings", &finding.to_string()])?.receive_json().await
    }

    /// Returns what [`Self::delete_memory`] would erase.
    pub async fn preview_erasure(&self, id: Uuid) -> Result<ErasurePreview> {
        self.get(&["v1", "memories", &id.to_string(), "erasure"])?.receive_json().await
    }

    /// Erases a memory with its history, copies and derivatives.
    pub async fn delete_memory(&self, id: Uuid) -> Result<ErasureResult> {
        self.delete(&["v1", "memories", &id.to_string()])?.receive_json().await
    }

    /// Erases the memories of the conversation that this agent token is bound to.
    pub async fn end_conversation(&self, name: &Name) -> Result<ErasureResult> {
        self.delete(&["v1", "conversations", name])?.receive_json().await
    }
}
