//! Audiences. Each has its own key, change log and index partition.

use std::sync::Arc;

use cordon_core::{
    Audience, IndexKey, Name, Time, Viewer,
    authz::{self, memory::Visibility},
};
use uuid::Uuid;

use crate::{
    Digest, Reader, Result, StoreError, Transaction,
    crypto::{IndexSubkeys, KeyRing},
    db::{Row, Sql},
};

/// The columns of `audiences a` that [`Reader::decode_audience`] reads.
pub(crate) const AUDIENCE_COLUMNS: &str = "a.id AS audience_id, a.tenant, a.owner AS audience_owner,
    a.channel AS audience_channel, a.conversation AS audience_conversation, a.sealed_key, a.version,
    a.revision AS audience_revision, a.reprojecting";

pub struct StoredAudience {
    pub id: Uuid,
    pub tenant: Name,
    pub audience: Audience,
    /// The version of the last row in its change log.
    pub version: u64,
    /// A projection that was made under a lower revision is stale.
    pub revision: i64,
    /// Set with each new `revision`, and cleared once no projection is stale.
    pub is_reprojecting: bool,
    /// Whether it holds memories that have expired and are not yet purged. Only
    /// [`Reader::list_visible_audiences`] sets it.
    pub has_expired_memories: bool,
    pub(crate) key: KeyRing,
}

impl StoredAudience {
    pub fn index_key(&self) -> Arc<dyn IndexKey> {
        Arc::new(IndexSubkeys::from_audience_key(&self.key))
    }

    pub(crate) fn compute_project_digest(&self, project: &Name) -> Digest {
        self.key.compute_digest("project", &[project.as_bytes()])
    }

    pub(crate) fn compute_tag_digest(&self, tag: &str) -> Digest {
        self.key.compute_digest("tag", &[tag.to_lowercase().as_bytes()])
    }
}

impl Reader<'_> {
    /// The audiences whose visibility to `viewer` is not `Hidden`.
    pub async fn list_visible_audiences(&mut self, viewer: &Viewer) -> Result<Vec<(StoredAudience, Visibility)>> {
        let mut audiences = Vec::new();
        // The first subquery runs once, and usually saves running the second for each audience.
        let expiry_column = ", CASE WHEN (SELECT MIN(expires_at) FROM memories WHERE expires_at IS NOT NULL) <= ?
            THEN (SELECT MIN(x.expires_at) FROM memories x WHERE x.audience_id = a.id AND x.expires_at IS NOT NULL)
            END AS next_expiry";
        let columns = sql!(AUDIENCE_COLUMNS).append(sql!(expiry_column, self.now));
        for row in self.fetch_all(build_candidates_query(viewer, &columns, &sql!(""))).await? {
            let has_expired_memories = row.get_optional::<Time>("next_expiry")?.is_some_and(|time| time <= self.now);
            let stored_audience = StoredAudience { has_expired_memories, ..self.decode_audience(&row)? };
            // The query selects only the user's own channels, and authentication checked an agent's membership.
            let is_member = true;
            match authz::memory::get_visibility(viewer, &stored_audience.audience, is_member) {
                Visibility::Hidden => {}
                visibility => audiences.push((stored_audience, visibility)),
            }
        }
        Ok(audiences)
    }

    /// For background workers, which act for no caller. Erased audiences are omitted.
    pub async fn load_audiences(&mut self, ids: &[Uuid]) -> Result<Vec<StoredAudience>> {
        self.select_audiences(sql!("a.id IN ?", ids)).await
    }

    pub async fn list_audiences_changed_since(&mut self, time: Time) -> Result<Vec<Uuid>> {
        self.fetch_column("id", sql!("SELECT id FROM audiences WHERE changed_at >= ?", time)).await
    }

    pub async fn list_reprojecting_tenants(&mut self) -> Result<Vec<Name>> {
        let query = "SELECT DISTINCT tenant FROM audiences WHERE reprojecting AND sealed_key IS NOT NULL";
        self.fetch_column("tenant", sql!(query)).await
    }

    /// The first `limit` whose id is above `after`.
    pub async fn list_reprojecting_audiences(
        &mut self,
        tenant: &Name,
        after: Uuid,
        limit: u32,
    ) -> Result<Vec<StoredAudience>> {
        let condition = "a.reprojecting AND a.tenant = ? AND a.id > ? ORDER BY a.id LIMIT ?";
        self.select_audiences(sql!(condition, tenant, after, limit)).await
    }

    async fn select_audiences(&mut self, condition: Sql) -> Result<Vec<StoredAudience>> {
        self.fetch_all(build_select(condition)).await?.iter().map(|row| self.decode_audience(row)).collect()
    }

    pub(crate) fn decode_audience(&self, row: &Row) -> Result<StoredAudience> {
        let audience = decode_audience_names(row)?;
        let id = row.get("audience_id")?;
        let tenant = row.get("tenant")?;
        let key = self.keys.open_audience_key(&tenant, id, row.get("sealed_key")?)?;
        Ok(StoredAudience {
            id,
            tenant,
            audience,
            version: row.get("version")?,
            revision: row.get("audience_revision")?,
            is_reprojecting: row.get("reprojecting")?,
            has_expired_memories: false,
            key,
        })
    }
}

impl Transaction<'_> {
    pub async fn get_or_create_audience(&mut self, tenant: &Name, audience: &Audience) -> Result<StoredAudience> {
        let [owner, channel, conversation] =
            [audience.owner(), audience.channel(), audience.conversation()].map(encode_optional_name);
        let by_name = "a.tenant = ? AND a.owner = ? AND a.channel = ? AND a.conversation = ?";
        let condition = sql!(by_name, tenant, owner, channel, conversation);
        if let Some(stored_audience) = self.select_audiences(condition.clone()).await?.pop() {
            return Ok(stored_audience);
        }
        let id = Uuid::now_v7();
        let insert = "INSERT INTO audiences (id, tenant, owner, channel, conversation, sealed_key, version, revision,
            reprojecting, changed_at) VALUES (?, ?, ?, ?, ?, ?, 0, 0, FALSE, ?)";
        let sealed_key = self.keys.generate_sealed_audience_key(tenant, id)?;
        self.execute(sql!(insert, id, tenant, owner, channel, conversation, sealed_key, self.now)).await?;
        self.select_audiences(condition).await?.pop().ok_or(StoreError::Corrupt("a new audience is missing"))
    }
}

/// Selects the audiences that meet `condition` and are not erased.
fn build_select(condition: Sql) -> Sql {
    sql!("SELECT")
        .append(sql!(AUDIENCE_COLUMNS))
        .append(sql!("FROM audiences a WHERE a.sealed_key IS NOT NULL AND"))
        .append(condition)
}

/// Selects `columns`, by index, of a superset of the audiences that are visible to `viewer`. `filter` is empty or starts
/// with `AND`.
pub(crate) fn build_candidates_query(viewer: &Viewer, columns: &Sql, filter: &Sql) -> Sql {
    let Viewer { tenant, user, .. } = viewer;
    let build_branch = |source: Sql| {
        sql!("SELECT")
            .append(columns.clone())
            .append(source)
            .append(sql!("AND a.sealed_key IS NOT NULL AND a.tenant = ?", tenant))
            .append(filter.clone())
    };
    let workspace = sql!("FROM audiences a WHERE a.owner = '' AND a.channel = '' AND a.conversation = ''");
    let owned = sql!("FROM audiences a WHERE a.owner = ?", user).append_if(
        !viewer.is_person(),
        sql!("AND a.channel = '' AND a.conversation IN ('', ?)", encode_optional_name(viewer.conversation())),
    );
    let from_memberships = "FROM memberships m CROSS JOIN channels c CROSS JOIN audiences a
        WHERE m.tenant = ? AND m.user_name = ? AND c.tenant = m.tenant AND c.name = m.channel AND c.list_id = m.list_id
        AND a.owner = '' AND a.channel = m.channel AND a.conversation = ''";
    let channels = sql!(from_memberships, tenant, user).append_optional("AND m.channel = ?", viewer.channel());

    let mut sources = vec![owned, channels];
    if let Some(channel) = viewer.channel()
        && let Some(conversation) = viewer.conversation()
    {
        // A channel's conversation has one audience for each user who wrote to it.
        sources.push(sql!("FROM audiences a WHERE a.channel = ? AND a.conversation = ?", channel, conversation));
    }
    let append_branch = |query: Sql, source| query.append(sql!("UNION ALL")).append(build_branch(source));
    sources.into_iter().fold(build_branch(workspace), append_branch)
}

/// Reads the columns `audience_owner`, `audience_channel` and `audience_conversation`.
pub(crate) fn decode_audience_names(row: &Row) -> Result<Audience> {
    let owner = decode_optional_name(row, "audience_owner")?;
    let channel = decode_optional_name(row, "audience_channel")?;
    let conversation = decode_optional_name(row, "audience_conversation")?;
    match (owner, channel, conversation) {
        (Some(owner), channel, Some(name)) => Ok(Audience::Conversation { owner, channel, name }),
        (Some(owner), None, None) => Ok(Audience::Private { owner }),
        (None, Some(name), None) => Ok(Audience::Channel { name }),
        (None, None, None) => Ok(Audience::Workspace),
        _ => Err(StoreError::Corrupt("an audience has an invalid combination of names")),
    }
}

/// The table `audiences` stores a name that does not apply as the empty string.
fn encode_optional_name(name: Option<&Name>) -> &str {
    name.map_or("", |name| name)
}

fn decode_optional_name(row: &Row, column: &'static str) -> Result<Option<Name>> {
    Ok(Name::try_from(row.get::<String>(column)?).ok())
}
