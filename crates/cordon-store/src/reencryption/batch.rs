//! Re-encrypts one batch of a table's rows.
//!
//! It takes no tenant's lock. On PostgreSQL it locks its rows, and ends the batch at one that another transaction has
//! locked, so it never causes a deadlock.

use std::collections::{BTreeSet, HashMap};

use uuid::Uuid;

use super::tables::{SealedColumn, Table};
use crate::{
    Digest, Result, StoreError, Transaction,
    backup::Cell,
    crypto::KeyRing,
    db::{Database, Row, Sql, Value},
};

const MAX_BATCH_ROWS: u32 = 64;
/// A batch ends with the row that reaches this size.
const TARGET_BATCH_BYTES: u64 = 1 << 20;

pub(super) struct BatchOutcome {
    /// The encoded key of the last row that is done.
    pub last_key: Option<Vec<u8>>,
    pub row_count: u64,
    pub is_last: bool,
}

/// The values of a row's columns, by name.
type Cells = HashMap<&'static str, Cell>;

impl Transaction<'_> {
    /// Continues after the row whose encoded key is `last_key`.
    pub(super) async fn reencrypt_batch(
        &mut self,
        database: &Database,
        table: &Table,
        last_key: Option<Vec<u8>>,
    ) -> Result<BatchOutcome> {
        let mut column_types = HashMap::new();
        for row in self.fetch_all(database.build_columns_query(table.name)).await? {
            column_types.insert(row.get::<String>("name")?, row.get::<String>("type")?);
        }
        let after: Option<Vec<Cell>> = last_key.as_deref().and_then(|encoded| postcard::from_bytes(encoded).ok());
        let (keys, includes_last_row) = self.list_batch_keys(table, &column_types, after).await?;
        let mut outcome = BatchOutcome { last_key, row_count: 0, is_last: includes_last_row };

        let context_columns = table.sealed.iter().flat_map(|SealedColumn(_, _, context)| context.iter().copied());
        let columns = Vec::from_iter(table.list_rewritten_columns().chain(context_columns).collect::<BTreeSet<_>>());
        let mut audience_keys = HashMap::new();
        for key in keys {
            let select = sql!("SELECT")
                .append(join_columns(&columns))
                .append(sql!(",").append(sql!(table.audience_id.unwrap_or("NULL"))))
                .append(sql!("AS sealing_audience_id FROM").append(sql!(table.name)).append(sql!("t WHERE")))
                .append(compare_key(table, "=", &key))
                .append(database.build_row_lock_clause());
            // A row that was locked, or has just been deleted, is left to the next batch.
            let Some(row) = self.fetch_optional(select).await? else {
                outcome.is_last = false;
                break;
            };
            let key_ring = match table.audience_id {
                Some(_) => self.load_audience_key(row.get_optional("sealing_audience_id")?, &mut audience_keys).await?,
                None => Some(self.keys.wrapping.clone()),
            };
            let cells = columns.iter().copied().zip(decode_cells(&row, &columns, &column_types)?).collect();
            self.rewrite_row(table, &key, cells, key_ring.as_ref()).await?;
            outcome.last_key = Some(postcard::to_vec(&key).map_err(|_| StoreError::Corrupt("last_key"))?);
            outcome.row_count += 1;
        }
        Ok(outcome)
    }

    /// Returns the keys of the next batch's rows, and whether no row follows them.
    async fn list_batch_keys(
        &mut self,
        table: &Table,
        column_types: &HashMap<String, String>,
        after: Option<Vec<Cell>>,
    ) -> Result<(Vec<Vec<Cell>>, bool)> {
        let mut query = sql!("SELECT").append(join_columns(table.key)).append(sql!(", CAST(0"));
        for SealedColumn(column, ..) in table.sealed {
            query = query.append(sql!("+ COALESCE(length(")).append(sql!(column)).append(sql!("), 0)"));
        }
        query = query.append(sql!("AS BIGINT) AS sealed_bytes FROM")).append(sql!(table.name));
        if let Some(after) = &after {
            query = query.append(sql!("WHERE")).append(compare_key(table, ">", after));
        }
        query = query.append(sql!("ORDER BY")).append(join_columns(table.key)).append(sql!("LIMIT ?", MAX_BATCH_ROWS));
        let rows = self.fetch_all(query).await?;
        let (mut keys, mut total_bytes) = (Vec::new(), 0);
        for row in &rows {
            if total_bytes >= TARGET_BATCH_BYTES {
                return Ok((keys, false));
            }
            total_bytes += row.get::<u64>("sealed_bytes")?;
            keys.push(decode_cells(row, table.key, column_types)?);
        }
        Ok((keys, rows.len() < MAX_BATCH_ROWS as usize))
    }

    /// `None` if the audience is erased or its key is corrupt, so that nothing opens its rows.
    async fn load_audience_key(
        &mut self,
        audience_id: Option<Uuid>,
        loaded_keys: &mut HashMap<Uuid, Option<KeyRing>>,
    ) -> Result<Option<KeyRing>> {
        let Some(id) = audience_id else { return Ok(None) };
        if let Some(key_ring) = loaded_keys.get(&id) {
            return Ok(key_ring.clone());
        }
        let select = sql!("SELECT tenant, sealed_key FROM audiences WHERE id = ? AND sealed_key IS NOT NULL", id);
        let key_ring = match self.fetch_optional(select).await? {
            Some(row) => self.keys.open_audience_key(&row.get("tenant")?, id, row.get("sealed_key")?).ok(),
            None => None,
        };
        loaded_keys.insert(id, key_ring.clone());
        Ok(key_ring)
    }

    async fn rewrite_row(&mut self, table: &Table, key: &[Cell], old: Cells, key_ring: Option<&KeyRing>) -> Result<()> {
        let key_set = self.keys.cache.get_keys();
        let mut new = Cells::new();
        for &column in table.digests {
            if let Some(digest) = get_bytes(&old, column).and_then(|bytes| Digest::try_from(bytes).ok())
                && key_set.get_digest_generation(&digest) < key_set.generation()
            {
                new.insert(column, Cell::Bytes(Some(key_set.update_digest(digest).to_vec())));
            }
        }
        for &SealedColumn(column, purpose, context) in table.sealed {
            let (Some(key_ring), Some(sealed)) = (key_ring, get_bytes(&old, column)) else { continue };
            let old_context: Vec<_> = context.iter().filter_map(|name| get_bytes(&old, name)).collect();
            // No key opens it, so deleting the retired ones loses nothing more.
            let Ok(plaintext) = key_ring.open(purpose, &old_context, sealed.to_vec()) else {
                tracing::error!(table = table.name, column, "a value cannot be decrypted, and is not re-encrypted");
                continue;
            };
            // A context can include a digest that has just changed.
            let get_new_bytes = |name: &&str| get_bytes(&new, name).or_else(|| get_bytes(&old, name));
            let new_context: Vec<_> = context.iter().filter_map(get_new_bytes).collect();
            let resealed = key_ring.seal(purpose, &new_context, &plaintext)?;
            new.insert(column, Cell::Bytes(Some(resealed)));
        }
        if new.is_empty() {
            return Ok(());
        }
        let mut update = sql!("UPDATE").append(sql!(table.name));
        // The table's order keeps the number of distinct prepared statements small.
        let assignments = table.list_rewritten_columns().filter_map(|column| Some((column, new.remove(column)?)));
        for (index, (column, cell)) in assignments.enumerate() {
            update = update.append(sql!(if index == 0 { "SET" } else { "," }));
            update = update.append(sql!(column)).append(sql!("= ?", cell));
        }
        self.execute(update.append(sql!("WHERE")).append(compare_key(table, "=", key))).await
    }
}

/// The bytes by which `column` is part of a context. `None` for NULL.
fn get_bytes<'a>(cells: &'a Cells, column: &str) -> Option<&'a [u8]> {
    match cells.get(column)? {
        Cell::Text(text) => text.as_deref().map(str::as_bytes),
        Cell::Bytes(bytes) => bytes.as_deref(),
        Cell::Id(id) => id.as_ref().map(|id| id.as_bytes().as_slice()),
        Cell::Bool(_) | Cell::Integer(_) => None,
    }
}

/// `row` starts with `columns`.
fn decode_cells(row: &Row, columns: &[&str], column_types: &HashMap<String, String>) -> Result<Vec<Cell>> {
    let types: Vec<String> = columns.iter().map(|name| column_types.get(*name).cloned().unwrap_or_default()).collect();
    Cell::decode_row(row, &types)
}

fn join_columns(columns: &[&str]) -> Sql {
    Sql::from_identifiers(&columns.iter().map(|name| (*name).to_owned()).collect::<Vec<_>>())
}

/// `(key columns) operator (key)`.
fn compare_key(table: &Table, operator: &'static str, key: &[Cell]) -> Sql {
    let mut comparison = sql!("(").append(join_columns(table.key)).append(sql!(")")).append(sql!(operator));
    for (index, cell) in key.iter().enumerate() {
        comparison = comparison.append(sql!(if index == 0 { "(?" } else { ", ?" }, Value::from(cell.clone())));
    }
    comparison.append(sql!(")"))
}
