//! The start of a projection, as shown to the decider of an access or publication request.

use std::collections::{BTreeSet, HashMap};

use cordon_core::{Text, Viewer, authz::memory::Permission};
use uuid::Uuid;

use crate::{error::Result, projection::FreshMemory, service::Service};

const MAX_PREVIEW_CONTENT_BYTES: usize = 4000;

impl Service {
    /// Returns the preview of each of `memory_ids` that `viewer` can read.
    pub(crate) async fn load_previews(
        &self,
        viewer: &Viewer,
        memory_ids: BTreeSet<Uuid>,
    ) -> Result<HashMap<Uuid, Text>> {
        let ids = Vec::from_iter(memory_ids);
        let previews = self.context.map_fresh_memories(viewer, Permission::Read, &ids, build_preview).await?;
        Ok(previews.into_iter().flatten().collect())
    }
}

fn build_preview(memory: FreshMemory) -> Option<(Uuid, Text)> {
    let id = memory.id;
    let mut text = memory.into_inner().projected?.projection.into_text();
    if text.content.len() > MAX_PREVIEW_CONTENT_BYTES {
        text.content.truncate(text.content.floor_char_boundary(MAX_PREVIEW_CONTENT_BYTES));
        text.content += " [cut]";
        text.content.shrink_to_fit();
    }
    Some((id, text))
}
