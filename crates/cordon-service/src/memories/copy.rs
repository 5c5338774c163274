//! Filing: copies a projection to another audience, under the person's own name.

use cordon_core::{
    AuditRecord, Caller, Provenance,
    api::{AuditAction, Memory, NewCopy},
    authz::{self, memory::Permission},
};
use cordon_store::Original;
use uuid::Uuid;

use super::{create::WriteMode, draft::MemoryDraft};
use crate::{error::Result, service::Service};

impl Service {
    /// The copy's original is the source's projection.
    pub async fn copy_memory(&self, caller: &Caller, id: Uuid, body: NewCopy) -> Result<Memory> {
        let record = AuditRecord::new(caller, AuditAction::MemoryFile).with_memory(id);
        self.run_audited(record, async |audit| {
            let person = caller.require_person()?;
            let source = self.context.load_fresh_memory(person, Permission::Read, id).await?;
            let audience = authz::memory::resolve_write_audience(person, Some(body.audience), body.channel.as_ref())?;
            source.check_ready()?;
            // Rendered again, because a private projection names its topic categories and a copy must not.
            let original = self.store.reader().load_original(&source).await?;
            // The copy's classification cannot be relied on to mask what only the source's audience is shown: it does
            // not see the masked text next to it.
            let findings = if audience == source.stored_audience.audience {
                source.findings().to_vec()
            } else {
                authz::access_request::mask_shown_findings(source.findings())
            };
            let text = cordon_classify::render(&original.text, &findings, &[], false);
            let last_number = source.findings().iter().map(|finding| finding.number).max();
            let last_number = last_number.unwrap_or(source.metadata.max_used_finding_number);
            let mut metadata = source.metadata.to_copy(last_number, source.get_masked_names());
            metadata.project = authz::project::resolve_for_write(person, metadata.project.as_ref())?;
            let draft = MemoryDraft {
                audience,
                original: Original { text, provenance: Provenance::new() },
                metadata,
                occurred_at: source.occurred_at.or(Some(source.created_at)),
                ttl_seconds: None,
                derived_from: Vec::new(),
                replaces: None,
                copied_from: Some(id),
                idempotency: None,
            };
            Ok(self.write_draft(caller, draft, WriteMode::WaitUntilSearchable, audit).await?.memory)
        })
        .await
    }
}
