//! Each audience's bounds on its memories' ids, which let a list skip the audiences that its page does not reach.

use cordon_core::{
    AudienceKind, Viewer,
    api::Order,
    authz::{self, memory::Visibility},
};
use uuid::Uuid;

use crate::{
    Reader, Result, Transaction,
    audiences::{build_candidates_query, decode_audience_names},
};

/// An audience that may hold memories after a list's cursor.
pub(super) struct ListedAudience {
    pub id: Uuid,
    /// None of its memories precedes this id in the list's order.
    pub first_memory_id: Uuid,
}

impl Reader<'_> {
    /// The audiences of this `kind` whose projections `viewer` sees, in `order` of `first_memory_id`. It unwraps no
    /// key and reads no memory.
    pub(super) async fn list_audiences_after_cursor(
        &mut self,
        viewer: &Viewer,
        kind: Option<AudienceKind>,
        order: Order,
        cursor: Option<Uuid>,
    ) -> Result<Vec<ListedAudience>> {
        let (first_column, cursor_condition) = match order {
            Order::Newest => ("a.max_memory_id AS first_memory_id", "AND a.min_memory_id < ?"),
            Order::Oldest => ("a.min_memory_id AS first_memory_id", "AND a.max_memory_id > ?"),
        };
        let columns = sql!(
            "a.id, a.owner AS audience_owner, a.channel AS audience_channel, a.conversation AS audience_conversation,"
        )
        .append(sql!(first_column));
        let condition = sql!("AND a.max_memory_id IS NOT NULL").append_optional(cursor_condition, cursor);
        let mut audiences = Vec::new();
        for row in self.fetch_all(build_candidates_query(viewer, &columns, &condition)).await? {
            let audience = decode_audience_names(&row)?;
            // The query selects only the user's own channels.
            let is_member = true;
            if authz::memory::get_visibility(viewer, &audience, is_member) == Visibility::Projection
                && kind.is_none_or(|kind| kind == audience.kind())
            {
                audiences.push(ListedAudience { id: row.get("id")?, first_memory_id: row.get("first_memory_id")? });
            }
        }
        audiences.sort_unstable_by(|left, right| order.compare(&left.first_memory_id, &right.first_memory_id));
        Ok(audiences)
    }
}

impl Transaction<'_> {
    /// Required after an insert into the audiences. After a deletion it only narrows the bounds.
    pub(crate) async fn refresh_memory_id_bounds(&mut self, audience_ids: &[Uuid]) -> Result<()> {
        // With `=` instead of `BETWEEN`, PostgreSQL's planner may scan all memories in order of id.
        let update = "UPDATE audiences SET
            min_memory_id = (SELECT m.id FROM memories m WHERE m.audience_id BETWEEN audiences.id AND audiences.id
                ORDER BY m.audience_id, m.id LIMIT 1),
            max_memory_id = (SELECT m.id FROM memories m WHERE m.audience_id BETWEEN audiences.id AND audiences.id
                ORDER BY m.audience_id DESC, m.id DESC LIMIT 1)
            WHERE id IN ?";
        self.execute(sql!(update, audience_ids)).await
    }
}
