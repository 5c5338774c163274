//! Writes a backup.

use std::io::Write;

use super::{
    cells::Cell,
    frames::{Frame, FrameWriter},
    summary::BackupSummary,
};
use crate::{
    Reader, Result, Store,
    crypto::{KeySet, StoreKeys},
    db::{Sql, schema},
};

/// A frame of rows is written once it reaches this size.
const TARGET_FRAME_BYTES: usize = 1 << 20;

impl Store {
    /// Reads a snapshot, so servers can keep writing meanwhile.
    pub async fn write_backup(&self, output: impl Write) -> Result<BackupSummary> {
        let mut snapshot = Reader::new(self.database.begin_snapshot().await?, &self.keys, self.clock.now());
        let store_row = snapshot.fetch_one(sql!("SELECT format FROM store")).await?;
        let format = store_row.get("format")?;
        schema::check_format(format)?;
        // A separate cache holds the snapshot's keys, so that a concurrent rotation cannot change the frames' key.
        let key_set = KeySet::clone(&*self.keys.refresh(&mut snapshot.executor).await?);
        let sealed_keys = key_set.sealed.clone();
        let keys = StoreKeys::new(key_set, self.keys.key_file.clone());
        let mut frames = FrameWriter::start(output, self.id, sealed_keys, &keys)?;
        frames.write_frame(&Frame::Start { format, taken_at: snapshot.now.millis() })?;
        let mut row_count = 0;
        for table in schema::list_tables() {
            row_count += self.write_table(&mut snapshot, table, &mut frames).await?;
        }
        frames.finish()?;
        Ok(BackupSummary { taken_at: snapshot.now, row_count })
    }

    /// Returns the number of rows written.
    async fn write_table(
        &self,
        snapshot: &mut Reader<'_>,
        table: &'static str,
        frames: &mut FrameWriter<'_, impl Write>,
    ) -> Result<u64> {
        let column_rows = snapshot.fetch_all(self.database.build_columns_query(table)).await?;
        if column_rows.is_empty() {
            // A later migration dropped the table.
            return Ok(0);
        }
        let columns: Vec<String> = column_rows.iter().map(|row| row.get("name")).collect::<Result<_>>()?;
        let column_types: Vec<String> = column_rows.iter().map(|row| row.get("type")).collect::<Result<_>>()?;
        let select = sql!("SELECT").append(Sql::from_identifiers(&columns)).append(sql!("FROM")).append(sql!(table));
        frames.write_frame(&Frame::Table { name: table.to_owned(), columns })?;

        let mut buffered_rows = Vec::new();
        let mut buffered_bytes = 0;
        let mut row_count = 0;
        let handle_row = |row| {
            let cells = Cell::decode_row(&row, &column_types)?;
            buffered_bytes += cells.iter().map(Cell::estimate_memory_bytes).sum::<usize>();
            buffered_rows.push(cells);
            row_count += 1;
            if buffered_bytes >= TARGET_FRAME_BYTES {
                buffered_bytes = 0;
                frames.write_frame(&Frame::Rows(std::mem::take(&mut buffered_rows)))?;
            }
            Ok(())
        };
        snapshot.executor.for_each_row(select, handle_row).await?;
        frames.write_frame(&Frame::Rows(buffered_rows))?;
        Ok(row_count)
    }
}
