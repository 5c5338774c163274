//! Validates a draft against stored data. This runs inside the transaction, so no source can be erased in between.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use cordon_core::{
    ApiError, Audience, Name, Viewer,
    authz::{self, memory::Permission},
};
use cordon_store::{LineageSource, MemoryInsert, MemoryRecord, ReplacedVersion, StoredAudience, Transaction};
use uuid::Uuid;

use super::draft::MemoryDraft;
use crate::{
    error::{Result, memory_not_found_error, not_a_member_error, policy_changing_error},
    policy::{is_protected_name, protected_name_error},
    policy_cache::CompiledPolicy,
    projection::is_stale,
    providers::check_source_link,
};

pub(super) struct WriteValidator<'a> {
    viewer: &'a Viewer,
    policy: Arc<CompiledPolicy>,
    /// For each of the drafts' names, whether a rule finds something in it.
    is_protected: HashMap<Name, bool>,
    stored_audiences: HashMap<Audience, Arc<StoredAudience>>,
    /// The memories in the drafts' `derived_from` that the viewer can read.
    sources: HashMap<Uuid, MemoryRecord>,
    /// The memories that the viewer is known to be allowed to correct.
    correctable: HashMap<Uuid, MemoryRecord>,
}

impl<'a> WriteValidator<'a> {
    /// Classifies the drafts' names, so call it before beginning the transaction.
    pub fn new(viewer: &'a Viewer, policy: Arc<CompiledPolicy>, drafts: &[MemoryDraft]) -> Self {
        let mut is_protected = HashMap::new();
        for (_, name) in drafts.iter().flat_map(|draft| draft.metadata.names()) {
            is_protected.entry(name.clone()).or_insert_with(|| is_protected_name(name, Some(&policy.rules)));
        }
        Self {
            viewer,
            policy,
            is_protected,
            stored_audiences: HashMap::new(),
            sources: HashMap::new(),
            correctable: HashMap::new(),
        }
    }

    /// Loads each memory that `drafts` name, once. Call it before [`Self::validate`].
    pub async fn load_references(&mut self, transaction: &mut Transaction<'_>, drafts: &[MemoryDraft]) -> Result<()> {
        let source_ids: BTreeSet<Uuid> = drafts.iter().flat_map(|draft| &draft.derived_from).copied().collect();
        let source_ids = Vec::from_iter(source_ids);
        self.sources = index_by_id(transaction.load_records(self.viewer, Permission::Read, &source_ids).await?);
        let named_ids: Vec<Uuid> = drafts.iter().filter_map(|draft| draft.replaces).collect();
        self.correctable = index_by_id(transaction.load_records(self.viewer, Permission::Correct, &named_ids).await?);
        Ok(())
    }

    pub async fn validate(&mut self, transaction: &mut Transaction<'_>, draft: MemoryDraft) -> Result<MemoryInsert> {
        // A copy's names and source link are those of its source, which the person did not choose.
        let is_copy = draft.copied_from.is_some();
        // A token's project may be older than the rule that matches it. The memory's projection masks it.
        let is_refused = |&(field, name): &(&str, &Name)| {
            self.is_protected.get(name) == Some(&true)
                && (field, Some(name)) != ("project", self.viewer.project.as_ref())
        };
        if !is_copy && let Some((field, _)) = draft.metadata.names().find(is_refused) {
            return Err(protected_name_error(field));
        }
        let stored_audience = self.get_or_create_audience(transaction, &draft.audience).await?;
        let sources = self.resolve_sources(transaction, &draft).await?;
        if !is_copy && let Some(source) = &draft.metadata.source {
            check_source_link(transaction, &self.viewer.tenant, source).await?;
        }
        let mut metadata = draft.metadata;
        let mut replaces = None;
        if let Some(id) = draft.replaces {
            let replaced = self.load_replaced_version(transaction, id, &stored_audience).await?;
            replaces = Some(ReplacedVersion { id: replaced.id, family_id: replaced.family_id });
            metadata.inherit_from(replaced.metadata);
        }
        let has_checked_names = !metadata.is_project_always_masked
            && metadata.names().all(|(_, name)| self.is_protected.get(name) == Some(&false));
        metadata.names_checked_at_revision = has_checked_names.then_some(stored_audience.revision);
        let ttl_ends_at = draft.ttl_seconds.map(|seconds| transaction.now.plus_seconds(seconds));
        let retention_seconds = self.policy.policy.retention_seconds.get(&draft.audience.kind());
        let retention_ends_at = retention_seconds.map(|seconds| transaction.now.plus_seconds(*seconds));
        Ok(MemoryInsert {
            id: Uuid::now_v7(),
            stored_audience,
            owner: self.viewer.user.clone(),
            original: draft.original,
            metadata,
            sources,
            replaces,
            idempotency: draft.idempotency,
            occurred_at: draft.occurred_at,
            ttl_ends_at,
            expires_at: ttl_ends_at.into_iter().chain(retention_ends_at).min(),
            policy_revision: (!draft.audience.is_private()).then_some(self.policy.revision),
        })
    }

    async fn get_or_create_audience(
        &mut self,
        transaction: &mut Transaction<'_>,
        audience: &Audience,
    ) -> Result<Arc<StoredAudience>> {
        if let Some(stored_audience) = self.stored_audiences.get(audience) {
            return Ok(stored_audience.clone());
        }
        let Viewer { tenant, user, .. } = self.viewer;
        if let Some(channel) = audience.channel()
            && !transaction.get_channel_state(tenant, channel, Some(user)).await?.is_some_and(|state| state.is_member)
        {
            return Err(not_a_member_error());
        }
        let stored_audience = Arc::new(transaction.get_or_create_audience(tenant, audience).await?);
        self.stored_audiences.insert(audience.clone(), stored_audience.clone());
        Ok(stored_audience)
    }

    async fn resolve_sources(
        &self,
        transaction: &mut Transaction<'_>,
        draft: &MemoryDraft,
    ) -> Result<Vec<LineageSource>> {
        if let Some(id) = draft.copied_from {
            let source = transaction.load_record(self.viewer, Permission::Read, id).await?;
            let source = source.ok_or_else(memory_not_found_error)?;
            authz::memory::check_is_current("id", &source.attributes())?;
            if is_stale(&source) {
                return Err(policy_changing_error());
            }
            return Ok(vec![LineageSource::copied_from(&source)]);
        }
        let sources: Option<Vec<&MemoryRecord>> = draft.derived_from.iter().map(|id| self.sources.get(id)).collect();
        let sources = sources.ok_or_else(memory_not_found_error)?;
        for source in &sources {
            authz::memory::check_derivation(&source.stored_audience.audience, &draft.audience)?;
        }
        Ok(sources.into_iter().map(LineageSource::derived_from).collect())
    }

    /// A correction replaces whichever version is live, so the caller must be allowed to correct that one too.
    async fn load_replaced_version(
        &mut self,
        transaction: &mut Transaction<'_>,
        id: Uuid,
        stored_audience: &StoredAudience,
    ) -> Result<MemoryRecord> {
        let mut replaced = self.load_correctable(transaction, id).await?;
        if replaced.stored_audience.id != stored_audience.id {
            let kind = replaced.stored_audience.audience.kind();
            let problem = format!("names a memory of another audience ({kind}); write the correction to that one");
            return Err(ApiError::invalid("replaces", problem));
        }
        if !replaced.is_current() {
            let current_id = transaction.find_current_version_id(replaced.family_id).await?;
            replaced = self.load_correctable(transaction, current_id.ok_or_else(memory_not_found_error)?).await?;
        }
        authz::project::check_correction(self.viewer, replaced.metadata.project.as_ref())?;
        Ok(replaced)
    }

    async fn load_correctable(&mut self, transaction: &mut Transaction<'_>, id: Uuid) -> Result<MemoryRecord> {
        if let Some(record) = self.correctable.get(&id) {
            return Ok(record.clone());
        }
        if let Some(record) = transaction.load_record(self.viewer, Permission::Correct, id).await? {
            self.correctable.insert(id, record.clone());
            return Ok(record);
        }
        if let Some(readable) = transaction.load_record(self.viewer, Permission::Read, id).await? {
            authz::memory::check_can_delete(self.viewer, &readable.attributes())?;
        }
        Err(memory_not_found_error())
    }
}

fn index_by_id(records: Vec<MemoryRecord>) -> HashMap<Uuid, MemoryRecord> {
    records.into_iter().map(|record| (record.id, record)).collect()
}
