//! Validates a write as far as possible without the database.

use cordon_core::{ApiError, Audience, MemoryMetadata, Provenance, Time, Viewer, api::NewMemory, authz, limits};
use cordon_store::{IdempotencyDigests, Original, Store};
use uuid::Uuid;

use super::idempotency;
use crate::{error::Result, policy::check_name};

pub(super) struct MemoryDraft {
    pub audience: Audience,
    pub original: Original,
    pub metadata: MemoryMetadata,
    pub occurred_at: Option<Time>,
    pub ttl_seconds: Option<u32>,
    pub derived_from: Vec<Uuid>,
    pub replaces: Option<Uuid>,
    /// The source of a filed copy.
    pub copied_from: Option<Uuid>,
    pub idempotency: Option<IdempotencyDigests>,
}

impl MemoryDraft {
    pub fn from_request(store: &Store, viewer: &Viewer, mut body: NewMemory) -> Result<Self> {
        let text = body.take_text();
        limits::check_text(&text)?;
        limits::check_range("ttl_seconds", body.ttl_seconds, 1..=limits::MAX_TTL_SECONDS)?;
        limits::check_count("derived_from", body.derived_from.as_ref().map_or(0, Vec::len), limits::MAX_MEMORY_IDS)?;
        if let Some(provenance) = &body.provenance {
            check_provenance(provenance)?;
        }
        let audience = authz::memory::resolve_write_audience(viewer, body.audience, body.channel.as_ref())?;
        body.project = authz::project::resolve_for_write(viewer, body.project.as_ref())?;
        let idempotency = match body.idempotency_key.take() {
            Some(key) => Some(idempotency::compute_digests(store, viewer, &key, &text, &body, &audience)?),
            None => None,
        };
        Ok(Self {
            audience,
            original: Original { text, provenance: body.provenance.unwrap_or_default() },
            metadata: MemoryMetadata {
                project: body.project,
                thread: body.thread,
                protect: body.protect,
                source: body.source,
                ..MemoryMetadata::default()
            },
            occurred_at: body.occurred_at,
            ttl_seconds: body.ttl_seconds,
            derived_from: body.derived_from.unwrap_or_default(),
            replaces: body.replaces,
            copied_from: None,
            idempotency,
        })
    }

    /// Returns the ids of the stored memories that this write names.
    pub fn list_referenced_ids(&self) -> Vec<Uuid> {
        self.replaces.iter().chain(&self.derived_from).chain(&self.copied_from).copied().collect()
    }
}

fn check_provenance(provenance: &Provenance) -> Result<()> {
    limits::check_count("provenance", provenance.len(), limits::MAX_PROVENANCE_CLAIMS)?;
    for (key, claim) in provenance {
        let key =
            key.parse().map_err(|error| ApiError::invalid("provenance", format_args!("has a key that is {error}")))?;
        check_name("provenance", Some(&key), None)?;
        limits::check_bytes("provenance", claim, limits::MAX_CLAIM_BYTES)?;
    }
    Ok(())
}
