//! Builds the API's views of a stored memory. Each view is built here and nowhere else.

use cordon_core::{
    MaskedNames, Text, Viewer,
    api::{Entry, FindingSpan, FindingSummary, Investigation, Memory, MemoryOriginal, SourceSummary},
    authz,
};
use cordon_store::{LineageSource, MemoryRecord, Original, StoredMemory};

use crate::projection::FreshMemory;

pub(crate) fn build_memory_view(viewer: &Viewer, memory: FreshMemory) -> Memory {
    let show_topics = authz::memory::can_see_topic_categories(viewer, &memory.stored_audience.audience, &memory.owner);
    let show_provenance = authz::memory::can_see_provenance(viewer, &memory.owner);
    let findings = memory.summarize_masked_findings(show_topics);
    let masked_names = memory.get_masked_names();
    let StoredMemory { record, projected } = memory.into_inner();
    let (Text { title, summary, content, tags }, provenance) =
        projected.map(|projected| (projected.projection.into_text(), projected.provenance)).unwrap_or_default();
    let audience = &record.stored_audience.audience;
    Memory {
        id: record.id,
        status: record.status,
        owner: record.owner,
        audience: audience.kind(),
        channel: audience.channel().cloned(),
        conversation: audience.conversation().cloned(),
        title,
        summary,
        content,
        tags,
        findings,
        project: record.metadata.project.filter(|_| !masked_names.project),
        thread: record.metadata.thread.filter(|_| !masked_names.thread),
        created_at: record.created_at,
        occurred_at: record.occurred_at,
        expires_at: record.expires_at,
        replaces: record.replaces,
        replaced_by: record.replaced_by,
        withdrawn: record.is_withdrawn,
        text_omitted: false,
        source: record.metadata.source.map(|source| SourceSummary { provider: source.provider }),
        provenance: show_provenance.then_some(provenance),
    }
}

/// A view without anything that the memory's writer chose, so it needs no fresh projection.
pub(super) fn build_textless_view(record: &MemoryRecord) -> Memory {
    let audience = &record.stored_audience.audience;
    Memory {
        id: record.id,
        status: record.status,
        owner: record.owner.clone(),
        audience: audience.kind(),
        channel: audience.channel().cloned(),
        conversation: audience.conversation().cloned(),
        title: String::new(),
        summary: String::new(),
        content: String::new(),
        tags: Vec::new(),
        findings: Vec::new(),
        project: None,
        thread: None,
        created_at: record.created_at,
        occurred_at: record.occurred_at,
        expires_at: record.expires_at,
        replaces: record.replaces,
        replaced_by: record.replaced_by,
        withdrawn: record.is_withdrawn,
        text_omitted: true,
        source: None,
        provenance: None,
    }
}

pub(super) fn build_original_view(memory: FreshMemory, original: Original) -> MemoryOriginal {
    let mut spans = Vec::new();
    for finding in memory.masked_findings() {
        let summary = FindingSummary::new(finding, true);
        spans.push(FindingSpan { finding: summary, tag: finding.tag, start: finding.start, end: finding.end });
    }
    // A copy's names are not its owner's text.
    let masked_names = if memory.metadata.is_copy { memory.get_masked_names() } else { MaskedNames::default() };
    let record = memory.into_inner().record;
    let Text { title, summary, content, tags } = original.text;
    MemoryOriginal {
        id: record.id,
        title,
        summary,
        content,
        tags,
        spans,
        audience: record.stored_audience.audience.kind(),
        channel: record.stored_audience.audience.channel().cloned(),
        protect: record.metadata.is_protected(),
        project: record.metadata.project.filter(|_| !masked_names.project),
        thread: record.metadata.thread.filter(|_| !masked_names.thread),
        created_at: record.created_at,
        occurred_at: record.occurred_at,
        provenance: original.provenance,
        // A copy's path was written by the owner of its source.
        source: record.metadata.source.filter(|_| !record.metadata.is_copy),
    }
}

/// An admin's entry.
pub(super) fn build_entry_view(record: &MemoryRecord) -> Entry {
    let audience = &record.stored_audience.audience;
    Entry {
        id: record.id,
        status: record.status,
        owner: record.owner.clone(),
        audience: audience.kind(),
        channel: audience.channel().cloned(),
        conversation: audience.conversation().cloned(),
        created_at: record.created_at,
        expires_at: record.expires_at,
        withdrawn: record.is_withdrawn,
        investigation: None,
    }
}

/// An investigator's entry, which adds finding categories, lineage and provenance.
pub(super) fn build_detailed_entry_view(memory: &FreshMemory, sources: &[LineageSource]) -> Entry {
    let findings = memory.findings().iter().filter(|finding| finding.is_listed_in_entries());
    let investigation = Investigation {
        findings: findings.map(|finding| FindingSummary::new(finding, true)).collect(),
        derived_from: sources.iter().filter(|source| !source.is_copy).map(|source| source.id).collect(),
        copied_from: sources.iter().find(|source| source.is_copy).map(|source| source.id),
        replaces: memory.replaces,
        replaced_by: memory.replaced_by,
        provenance: memory.projected.as_ref().map(|projected| projected.provenance.clone()).unwrap_or_default(),
    };
    Entry { investigation: Some(investigation), ..build_entry_view(memory) }
}
