//! A stored memory, with and without its text.

use std::{ops::Deref, sync::Arc};

use cordon_core::{
    Finding, MaskedNames, MemoryMetadata, Name, Projection, Provenance, Time, Viewer,
    api::MemoryStatus,
    authz::{
        self,
        memory::{MemoryAttributes, Permission, VersionState},
    },
};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{Result, StoredAudience, db::Row};

/// The columns of `memories m` that [`MemoryRecord::from_row`] reads, apart from `is_member`.
pub(super) const RECORD_COLUMNS: &str = "m.id, m.owner, m.status, m.sealed_details, m.family_id, m.generation,
    m.withdrawn,
    m.replaces, m.replaced_by, m.revision, m.rules_version, m.size, m.created_at, m.occurred_at, m.expires_at,
    m.policy_revision";

/// A memory that is neither erased nor expired, without its text.
#[derive(Clone)]
pub struct MemoryRecord {
    pub id: Uuid,
    pub stored_audience: Arc<StoredAudience>,
    pub owner: Name,
    pub status: MemoryStatus,
    pub metadata: MemoryMetadata,
    /// The id of its first version.
    pub family_id: Uuid,
    /// Its position among its family's versions, from 0.
    pub generation: i64,
    pub replaces: Option<Uuid>,
    pub replaced_by: Option<Uuid>,
    /// Whether it is a filed copy, or a correction of one, whose source has been corrected.
    pub is_withdrawn: bool,
    /// Its audience's revision when it was projected.
    pub revision: i64,
    /// The classifier's version when it was projected.
    pub rules_version: u32,
    /// The revision of the tenant's policy at its write. `None` for a private memory, and for one from format 1.
    pub policy_revision: Option<i64>,
    /// The size of its sealed original.
    pub size_bytes: u64,
    pub created_at: Time,
    pub occurred_at: Option<Time>,
    pub expires_at: Option<Time>,
    /// Whether the user for whom it was loaded is a member of its audience's channel.
    is_member: bool,
}

/// A memory with its masked text.
pub struct StoredMemory {
    pub record: MemoryRecord,
    /// `None` unless its status is `Ready`.
    pub projected: Option<StoredProjection>,
}

/// Sealed as JSON, so the field names are a stored format.
#[derive(Clone, Serialize, Deserialize)]
pub struct StoredProjection {
    pub projection: Projection,
    pub findings: Vec<Finding>,
    /// Masked, like the text.
    pub provenance: Provenance,
    #[serde(default)]
    pub masked_names: MaskedNames,
}

impl MemoryRecord {
    pub(super) fn from_row(row: &Row, stored_audience: Arc<StoredAudience>) -> Result<Self> {
        let id: Uuid = row.get("id")?;
        let opened = stored_audience.key.open_json("details", &[id.as_bytes()], row.get("sealed_details")?);
        let (status, metadata) = match opened {
            Ok(metadata) => (row.parse("status")?, metadata),
            Err(_) => (report_corruption(id), MemoryMetadata::default()),
        };
        Ok(Self {
            id,
            stored_audience,
            owner: row.get("owner")?,
            status,
            metadata,
            family_id: row.get_optional("family_id")?.unwrap_or(id),
            generation: row.get("generation")?,
            replaces: row.get_optional("replaces")?,
            replaced_by: row.get_optional("replaced_by")?.filter(|successor_id| *successor_id != id),
            is_withdrawn: row.get("withdrawn")?,
            revision: row.get("revision")?,
            rules_version: row.get("rules_version")?,
            policy_revision: row.get_optional("policy_revision")?,
            size_bytes: row.get("size")?,
            created_at: row.get("created_at")?,
            occurred_at: row.get_optional("occurred_at")?,
            expires_at: row.get_optional("expires_at")?,
            is_member: row.get("is_member")?,
        })
    }

    /// Their `is_member` holds only for the user for whom this record was loaded.
    pub fn attributes(&self) -> MemoryAttributes<'_> {
        MemoryAttributes {
            audience: &self.stored_audience.audience,
            owner: &self.owner,
            project: self.metadata.project.as_ref(),
            is_member: self.is_member,
            is_ready: self.status == MemoryStatus::Ready,
            version_state: match (self.is_current(), self.is_withdrawn && self.metadata.is_copy) {
                (true, _) => VersionState::Current,
                (false, false) => VersionState::Outdated,
                (false, true) => VersionState::WithdrawnCopy,
            },
        }
    }

    pub fn is_permitted(&self, viewer: &Viewer, permission: Permission) -> bool {
        self.stored_audience.tenant == viewer.tenant
            && authz::memory::is_permitted(viewer, permission, &self.attributes())
    }

    /// Whether it is neither replaced nor withdrawn.
    pub fn is_current(&self) -> bool {
        self.replaced_by.is_none() && !self.is_withdrawn
    }

    /// Whether it is ready and the latest version, and so belongs in the index.
    pub fn is_live(&self) -> bool {
        self.status == MemoryStatus::Ready && self.is_current()
    }
}

impl StoredMemory {
    pub(super) fn from_sealed_projection(mut record: MemoryRecord, sealed_projection: Option<Vec<u8>>) -> Self {
        let mut projected = None;
        // Corrupt metadata makes a record withheld while its projection is still stored.
        if let Some(sealed) = sealed_projection
            && record.status != MemoryStatus::Withheld
        {
            match record.stored_audience.key.open_json("projection", &[record.id.as_bytes()], sealed) {
                Ok(projection) => projected = Some(projection),
                Err(_) => record.status = report_corruption(record.id),
            }
        }
        Self { record, projected }
    }

    /// Without a projection, names show only while the check at their write is current.
    pub fn get_masked_names(&self) -> MaskedNames {
        let is_unchecked = self.metadata.names_checked_at_revision != Some(self.stored_audience.revision);
        let default = MaskedNames { project: is_unchecked, thread: is_unchecked };
        self.projected.as_ref().map_or(default, |projected| projected.masked_names)
    }

    pub fn findings(&self) -> &[Finding] {
        self.projected.as_ref().map_or(&[], |projected| &projected.findings)
    }
}

impl Deref for StoredMemory {
    type Target = MemoryRecord;

    fn deref(&self) -> &MemoryRecord {
        &self.record
    }
}

/// Logs a memory that cannot be decrypted, and returns the status to treat it as. As a withheld memory it fails no
/// query, and can still be deleted.
fn report_corruption(id: Uuid) -> MemoryStatus {
    tracing::error!(memory = %id, "a memory's sealed data cannot be decrypted");
    MemoryStatus::Withheld
}
