//! The schema's migrations and format number.

use super::executor::Executor;
use crate::{Result, StoreError};

/// A store's format is the number of migrations that were applied to it. A released migration is never edited.
const MIGRATIONS: &[&str] = &[
    concat!(
        include_str!("../../migrations/0001/core.sql"),
        include_str!("../../migrations/0001/vault.sql"),
        include_str!("../../migrations/0001/identity.sql"),
        include_str!("../../migrations/0001/console.sql"),
        include_str!("../../migrations/0001/webhooks.sql"),
    ),
    concat!(
        include_str!("../../migrations/0002/policy_history.sql"),
        include_str!("../../migrations/0002/lineage.sql"),
        include_str!("../../migrations/0002/member_lists_and_compaction.sql"),
        include_str!("../../migrations/0002/replaced_versions.sql"),
        include_str!("../../migrations/0002/outbox_fairness.sql"),
        include_str!("../../migrations/0002/key_rotation.sql"),
        include_str!("../../migrations/0002/audit_and_restore.sql"),
    ),
];
pub(crate) const CURRENT_FORMAT: i64 = MIGRATIONS.len() as i64;
/// A tenant's name cannot contain a space, so this lock name collides with no tenant's.
pub(crate) const SCHEMA_LOCK: &str = "the schema";

pub(crate) fn check_format(format: i64) -> Result<()> {
    if format > CURRENT_FORMAT { Err(StoreError::NewerFormat(format)) } else { Ok(()) }
}

/// Every table that a migration creates, in creation order, so each follows the tables that it references.
pub(crate) fn list_tables() -> Vec<&'static str> {
    let mut tables = Vec::new();
    for definition in MIGRATIONS.iter().flat_map(|script| script.split("CREATE TABLE ").skip(1)) {
        if let Some(table) = definition.split([' ', '(']).next()
            && !tables.contains(&table)
        {
            tables.push(table);
        }
    }
    tables
}

pub(crate) async fn run_migrations(executor: &mut Executor<'_>, from_format: i64, to_format: i64) -> Result<()> {
    for (format, script) in (1..=to_format).zip(MIGRATIONS) {
        if format > from_format {
            executor.run_script(script).await?;
        }
    }
    Ok(())
}
