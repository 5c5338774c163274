//! Keeps a looser policy from publishing text that was masked when its publication was approved.

use std::collections::BTreeSet;

use cordon_core::Finding;
use uuid::Uuid;

use crate::{MemoryRecord, Result, StoreError, Transaction};

impl Transaction<'_> {
    /// Called when a memory's projection changes from the `old` findings to the `new`. Withdraws its publications if
    /// that unmasks a finding which their reviewer saw masked, and otherwise republishes it.
    pub async fn update_publications(&mut self, memory: &MemoryRecord, old: &[Finding], new: &[Finding]) -> Result<()> {
        let query = "SELECT id, status, masked_at_approval FROM publications
            WHERE memory_id = ? AND status IN ('pending', 'approved')";
        let rows = self.fetch_all(sql!(query, memory.id)).await?;
        if rows.is_empty() {
            return Ok(());
        }
        let tenant = &memory.stored_audience.tenant;
        let (old_numbers, new_numbers) = (collect_masked_numbers(old), collect_masked_numbers(new));
        for row in rows {
            let recorded: Option<String> = row.get_optional("masked_at_approval")?;
            // The first change after an approval starts from the projection that was approved.
            let reviewed_numbers = recorded.as_deref().map_or_else(|| Ok(old_numbers.clone()), parse_numbers)?;
            if !reviewed_numbers.is_subset(&new_numbers) {
                return self.withdraw_publications(tenant, &[memory.id]).await;
            }
            if recorded.is_none() && row.get::<String>("status")? == "approved" {
                let numbers = old_numbers.iter().map(u32::to_string).collect::<Vec<_>>().join(" ");
                let update = "UPDATE publications SET masked_at_approval = ? WHERE id = ?";
                self.execute(sql!(update, numbers, row.get::<Uuid>("id")?)).await?;
            }
        }
        self.republish(tenant, &[memory.id]).await
    }
}

fn collect_masked_numbers(findings: &[Finding]) -> BTreeSet<u32> {
    findings.iter().filter(|finding| finding.is_masked()).map(|finding| finding.number).collect()
}

fn parse_numbers(text: &str) -> Result<BTreeSet<u32>> {
    let parse_number =
        |number: &str| number.parse().map_err(|_| StoreError::Corrupt("masked_at_approval is not a list of numbers"));
    text.split_whitespace().map(parse_number).collect()
}
