//! The restored tenants whose later erasures and revocations have not been reapplied.

use cordon_core::{Name, Time};

use crate::{Reader, Result, Transaction};

#[derive(Clone)]
pub struct PendingReplay {
    pub tenant: Name,
    pub backup_taken_at: Time,
    /// The length of the audit chain in the backup. Up to here, the original store has the same sequence numbers.
    pub chained_count: u64,
    /// `chained_count`, plus the backup's records that were not chained yet.
    pub record_count: u64,
}

impl Reader<'_> {
    pub async fn list_pending_replays(&mut self) -> Result<Vec<PendingReplay>> {
        let mut replays = Vec::new();
        for row in self.fetch_all(sql!("SELECT * FROM pending_replays ORDER BY tenant")).await? {
            replays.push(PendingReplay {
                tenant: row.get("tenant")?,
                backup_taken_at: row.get("backup_taken_at")?,
                chained_count: row.get("chained_count")?,
                record_count: row.get("record_count")?,
            });
        }
        Ok(replays)
    }
}

impl Transaction<'_> {
    /// Must precede every audit record of the restore. A tenant that was pending in the backup keeps its row, because
    /// it still lacks what happened after the earlier backup.
    pub(crate) async fn add_pending_replay(&mut self, tenant: &Name, backup_taken_at: Time) -> Result<()> {
        let chained_count = self.count_audit_records(tenant).await?;
        let count_inbox = sql!("SELECT count(*) AS record_count FROM audit_inbox WHERE tenant = ?", tenant);
        let inbox_count: u64 = self.fetch_one(count_inbox).await?.get("record_count")?;
        let row = values![tenant, backup_taken_at, chained_count, chained_count + inbox_count];
        let target = "pending_replays (tenant, backup_taken_at, chained_count, record_count)";
        self.insert_rows(target, vec![row], "ON CONFLICT (tenant) DO NOTHING").await
    }

    pub async fn delete_pending_replay(&mut self, tenant: &Name) -> Result<()> {
        self.execute(sql!("DELETE FROM pending_replays WHERE tenant = ?", tenant)).await
    }
}
