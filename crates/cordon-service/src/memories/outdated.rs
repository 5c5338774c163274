//! Detects a correction that commits between the selection of ids and their load.

use uuid::Uuid;

use crate::{projection::LoadError, service::Service};

impl Service {
    /// Call it after loading `loaded_count` of `ids`. The permission check drops a version that was replaced meanwhile,
    /// and the selection must then be repeated so that the result holds its correction.
    pub(crate) async fn check_none_outdated(&self, ids: &[Uuid], loaded_count: usize) -> Result<(), LoadError> {
        if loaded_count < ids.len() && self.store.reader().has_outdated_memory(ids).await? {
            return Err(LoadError::Conflict);
        }
        Ok(())
    }
}
