//! Loads unmasked text. The search path never uses this module.

use std::collections::HashMap;

use cordon_core::{Provenance, Text};
use uuid::Uuid;

use super::record::MemoryRecord;
use crate::{Reader, Result, StoreError};

/// What the writer sent. It deliberately implements neither `Serialize` nor `Debug`.
pub struct Original {
    pub text: Text,
    pub provenance: Provenance,
}

impl Reader<'_> {
    /// One result for each of `records`, so that a corrupt original does not fail the others.
    pub async fn load_originals(&mut self, records: &[&MemoryRecord]) -> Result<Vec<Result<Original>>> {
        let ids: Vec<Uuid> = records.iter().map(|record| record.id).collect();
        let mut sealed_by_id = self.load_sealed_originals(&ids).await?;
        Ok(records.iter().map(|record| open_original(record, sealed_by_id.remove(&record.id))).collect())
    }

    pub async fn load_original(&mut self, record: &MemoryRecord) -> Result<Original> {
        open_original(record, self.load_sealed_originals(&[record.id]).await?.remove(&record.id))
    }

    async fn load_sealed_originals(&mut self, ids: &[Uuid]) -> Result<HashMap<Uuid, Vec<u8>>> {
        let rows =
            self.fetch_all(sql!("SELECT memory_id, sealed_original FROM originals WHERE memory_id IN ?", ids)).await?;
        rows.iter().map(|row| Ok((row.get("memory_id")?, row.get("sealed_original")?))).collect()
    }
}

fn open_original(record: &MemoryRecord, sealed: Option<Vec<u8>>) -> Result<Original> {
    let sealed = sealed.ok_or(StoreError::Corrupt("an original is missing"))?;
    let (text, provenance) = record.stored_audience.key.open_json("original", &[record.id.as_bytes()], sealed)?;
    Ok(Original { text, provenance })
}
