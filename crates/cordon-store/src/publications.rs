//! Requests to publish a memory to the feed.

use std::{collections::HashMap, sync::Arc};

use cordon_core::{
    Name, Time, Viewer,
    api::PublicationStatus,
    authz::{self, publication::PublicationScope},
};
use uuid::Uuid;

use crate::{
    MemoryRecord, Page, Reader, Result, StoredAudience, Transaction,
    db::{Row, Sql},
    page::SCAN_ROW_COUNT,
};

pub struct StoredPublication {
    pub id: Uuid,
    pub memory_id: Uuid,
    /// The memory's audience.
    pub stored_audience: Arc<StoredAudience>,
    /// The memory's project.
    pub project: Option<Name>,
    pub owner: Name,
    pub requester: Name,
    pub status: PublicationStatus,
    pub decided_by: Option<Name>,
    /// Masked, as is `decision_reason`.
    pub reason: String,
    pub decision_reason: String,
    pub created_at: Time,
}

impl Reader<'_> {
    /// `None` unless `person` may view the publication.
    pub async fn get_publication(&mut self, person: &Viewer, id: Uuid) -> Result<Option<StoredPublication>> {
        let rows = self.select_publications(person, sql!("AND p.id = ?", id)).await?;
        Ok(self.decode_visible_publications(person, &rows).await?.pop())
    }

    /// The publications that `person` may view, newest first. No other affects a page's length or its cursor.
    pub async fn list_publications(
        &mut self,
        person: &Viewer,
        status: Option<PublicationStatus>,
        mut before: Option<Uuid>,
        limit: u32,
    ) -> Result<Page<StoredPublication>> {
        let mut publications = Vec::new();
        loop {
            let condition = sql!("")
                .append_optional("AND p.status = ?", status.map(|status| status.to_string()))
                .append_optional("AND p.id < ?", before)
                .append(sql!("ORDER BY p.id DESC LIMIT ?", SCAN_ROW_COUNT));
            let rows = self.select_publications(person, condition).await?;
            before = rows.last().map(|row| row.get("id")).transpose()?;
            publications.extend(self.decode_visible_publications(person, &rows).await?);
            if rows.len() < SCAN_ROW_COUNT as usize || publications.len() > limit as usize {
                return Ok(Page::new(publications, limit, |publication| publication.id));
            }
        }
    }

    async fn select_publications(&mut self, person: &Viewer, condition: Sql) -> Result<Vec<Row>> {
        let query = sql!("SELECT * FROM publications p WHERE p.tenant = ?", &person.tenant);
        let scope_condition = match authz::publication::get_scope(person) {
            PublicationScope::All => sql!(""),
            PublicationScope::OfUser { user } => sql!("AND (p.requester = ? OR p.owner = ?)", user, user),
        };
        self.fetch_all(query.append(scope_condition).append(condition)).await
    }

    /// Omits a publication whose memory has expired. The project is sealed, so a query cannot apply the project scope.
    async fn decode_visible_publications(&mut self, person: &Viewer, rows: &[Row]) -> Result<Vec<StoredPublication>> {
        let memory_ids: Vec<Uuid> = rows.iter().map(|row| row.get("memory_id")).collect::<Result<_>>()?;
        let records = self.load_records_unchecked(&memory_ids).await?;
        let records_by_id: HashMap<Uuid, &MemoryRecord> = records.iter().map(|record| (record.id, record)).collect();
        let mut publications = Vec::new();
        for (row, memory_id) in rows.iter().zip(&memory_ids) {
            let Some(memory) = records_by_id.get(memory_id) else { continue };
            let project = memory.metadata.project.as_ref();
            if authz::publication::can_view(person, &row.get("requester")?, &memory.owner, project) {
                publications.push(Self::decode_publication(row, memory)?);
            }
        }
        Ok(publications)
    }

    fn decode_publication(row: &Row, memory: &MemoryRecord) -> Result<StoredPublication> {
        let id: Uuid = row.get("id")?;
        let stored_audience = memory.stored_audience.clone();
        let (reason, decision_reason) =
            stored_audience.key.open_json("publication", &[id.as_bytes()], row.get("sealed_reasons")?)?;
        Ok(StoredPublication {
            id,
            memory_id: row.get("memory_id")?,
            stored_audience,
            project: memory.metadata.project.clone(),
            owner: row.get("owner")?,
            requester: row.get("requester")?,
            status: row.parse("status")?,
            decided_by: row.get_optional("decided_by")?,
            reason,
            decision_reason,
            created_at: row.get("created_at")?,
        })
    }
}

impl Transaction<'_> {
    /// Inserts or updates `publication`. An approved one is also appended to the feed.
    pub async fn put_publication(&mut self, publication: &StoredPublication) -> Result<()> {
        let StoredPublication { id, stored_audience, reason, decision_reason, .. } = publication;
        let row = values![
            *id,
            &stored_audience.tenant,
            publication.memory_id,
            &publication.owner,
            &publication.requester,
            publication.status.to_string(),
            publication.decided_by.as_ref(),
            stored_audience.key.seal_json("publication", &[id.as_bytes()], &(reason, decision_reason))?,
            publication.created_at,
        ];
        let target =
            "publications (id, tenant, memory_id, owner, requester, status, decided_by, sealed_reasons, created_at)";
        let upsert = "ON CONFLICT (id) DO UPDATE
            SET status = excluded.status, decided_by = excluded.decided_by, sealed_reasons = excluded.sealed_reasons";
        self.insert_rows(target, vec![row], upsert).await?;
        if publication.status == PublicationStatus::Approved {
            self.publish(&stored_audience.tenant, publication.memory_id, publication.project.as_ref()).await?;
        }
        Ok(())
    }

    /// Withdraws every pending and approved publication of `memory_ids`, and records that in the feed.
    pub async fn withdraw_publications(&mut self, tenant: &Name, memory_ids: &[Uuid]) -> Result<()> {
        let update =
            "UPDATE publications SET status = 'withdrawn' WHERE memory_id IN ? AND status IN ('pending', 'approved')";
        self.execute(sql!(update, memory_ids)).await?;
        self.move_published_entries(tenant, memory_ids, true).await
    }
}
