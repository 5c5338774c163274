//! Re-encryption covers the schema, and keeps a value bound to its context.

use std::collections::BTreeSet;

use cordon_core::{AuditRecord, Name, api::AuditAction};
use tempfile::TempDir;

use super::tables::TABLES;
use crate::{Clock, DatabaseLocation, KeySource, Store, db::schema};

/// The rotation itself rewrites the first two. Audit records keep their generation, and a cursor is no secret.
const EXEMPT_COLUMNS: [&str; 5] =
    ["store.sealed_keys", "audit_heads.seal", "audit.link", "audit_inbox.mac", "reencryption.last_key"];

async fn create_store() -> (Store, TempDir) {
    let directory = tempfile::tempdir().unwrap();
    let location = DatabaseLocation::Sqlite(directory.path().join("data"));
    let key = KeySource::File(directory.path().join("master.key"));
    let store = Store::open(&location, &key, Clock::system()).await.unwrap().store;
    (store, directory)
}

#[tokio::test]
async fn every_binary_column_is_reencrypted() {
    let (store, _directory) = create_store().await;
    let mut schema_columns = BTreeSet::new();
    for table in schema::list_tables() {
        for row in store.reader().fetch_all(store.database.build_columns_query(table)).await.unwrap() {
            let name: String = row.get("name").unwrap();
            if row.get::<String>("type").unwrap() == "bytea" || name.contains("sealed") || name.contains("digest") {
                schema_columns.insert(format!("{table}.{name}"));
            }
        }
    }
    let mut listed_columns = BTreeSet::from(EXEMPT_COLUMNS.map(str::to_owned));
    for table in TABLES {
        listed_columns.extend(table.list_rewritten_columns().map(|column| format!("{}.{column}", table.name)));
    }
    let mismatches: Vec<_> = schema_columns.symmetric_difference(&listed_columns).collect();
    assert!(mismatches.is_empty(), "TABLES and the schema differ in {mismatches:?}");
}

#[tokio::test]
async fn a_value_whose_context_is_a_digest_opens_before_and_after_reencryption() {
    let (store, _directory) = create_store().await;
    let name: Name = "acme".parse().unwrap();
    for finishes_reencryption in [false, true, false] {
        let mut transaction = store.begin(&name).await.unwrap();
        let expires_at = transaction.now.plus_millis(600_000);
        transaction.add_authorization_attempt([&name; 3], "state", "verifier", expires_at).await.unwrap();
        transaction.commit().await.unwrap();

        store.rotate_keys(None, |tenant| AuditRecord::without_caller(tenant, AuditAction::KeyRotate)).await.unwrap();
        while finishes_reencryption && store.reader().get_reencryption_progress().await.unwrap().is_some() {
            store.advance_reencryption().await.unwrap();
        }
        let mut transaction = store.begin(&name).await.unwrap();
        let verifier = transaction.take_authorization_attempt([&name; 3], "state").await.unwrap();
        assert_eq!(verifier.as_deref(), Some("verifier"));
    }
}
