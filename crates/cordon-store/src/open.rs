//! Opens a store: checks its format and master key, and only then migrates it.

use std::path::PathBuf;

use uuid::Uuid;

use crate::{
    Clock, DatabaseLocation, KeySource, Result, Store, StoreError,
    crypto::{KeySet, StoreKeys, master_key},
    db::{
        Database, Executor,
        schema::{self, CURRENT_FORMAT, SCHEMA_LOCK},
    },
};

pub struct OpenedStore {
    pub store: Store,
    pub key_file: PathBuf,
    /// Whether this call created the store.
    pub is_new: bool,
}

/// The row of the table `store`, with its keys unwrapped.
struct StoreHeader {
    id: Uuid,
    index_epoch: Uuid,
    keys: StoreKeys,
}

impl Store {
    /// Returns `None`, and creates nothing, if `location` holds no store.
    pub async fn open_existing(
        location: &DatabaseLocation,
        key: &KeySource,
        clock: Clock,
    ) -> Result<Option<OpenedStore>> {
        if location.is_missing_sqlite_file() {
            return Ok(None);
        }
        let database = Database::connect(location).await?;
        if database.read_executor().fetch_all(database.build_store_table_query()).await?.is_empty() {
            return Ok(None);
        }
        Self::open_database(database, key, clock).await.map(Some)
    }

    /// Creates the store if it is missing. Several processes may call this concurrently, even on an empty database.
    pub async fn open(location: &DatabaseLocation, key: &KeySource, clock: Clock) -> Result<OpenedStore> {
        Self::open_database(Database::connect(location).await?, key, clock).await
    }

    async fn open_database(database: Database, key: &KeySource, clock: Clock) -> Result<OpenedStore> {
        let mut executor = database.begin(SCHEMA_LOCK).await?;
        let is_new = executor.fetch_all(database.build_store_table_query()).await?.is_empty();
        let StoreHeader { id, index_epoch, keys } = if is_new {
            create_store(&mut executor, key).await?
        } else {
            unlock_and_migrate(&mut executor, key).await?
        };
        executor.commit().await?;
        Ok(OpenedStore {
            store: Self { database, keys, clock, id, index_epoch },
            key_file: key.resolve_path(id),
            is_new,
        })
    }
}

async fn create_store(executor: &mut Executor<'_>, key: &KeySource) -> Result<StoreHeader> {
    let (id, index_epoch) = (Uuid::new_v4(), Uuid::new_v4());
    schema::run_migrations(executor, 0, CURRENT_FORMAT).await?;
    let key_file = key.resolve_path(id);
    let keys = KeySet::generate(master_key::read_or_create_key(&key_file)?, id)?;
    let insert = "INSERT INTO store (id, format, sealed_keys, index_epoch, rules_version) VALUES (?, ?, ?, ?, 0)";
    executor.execute(sql!(insert, id, CURRENT_FORMAT, keys.sealed.clone(), index_epoch)).await?;
    Ok(StoreHeader { id, index_epoch, keys: StoreKeys::new(keys, key_file) })
}

async fn unlock_and_migrate(executor: &mut Executor<'_>, key: &KeySource) -> Result<StoreHeader> {
    let rows = executor.fetch_all(sql!("SELECT * FROM store")).await?;
    let row = rows.first().ok_or(StoreError::Corrupt("the table `store` is empty"))?;
    let format: i64 = row.get("format")?;
    schema::check_format(format)?;
    let id = row.get("id")?;
    let keys = master_key::unlock_store_keys(&key.resolve_path(id), id, &row.get::<Vec<u8>>("sealed_keys")?)?;
    if format < CURRENT_FORMAT {
        schema::run_migrations(executor, format, CURRENT_FORMAT).await?;
        executor.execute(sql!("UPDATE store SET format = ?", CURRENT_FORMAT)).await?;
    }
    Ok(StoreHeader { id, index_epoch: row.get("index_epoch")?, keys })
}
