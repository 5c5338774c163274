//! Queries over chained audit events.

use std::collections::HashSet;

use cordon_core::{
    Name,
    api::{AuditAction, AuditEvent, AuditQuery, Order},
    authz::{self, audit::AuditScope},
};

use super::encoding::decode_event;
use crate::{Page, Reader, Result, db::Sql, page::count_rows_within_byte_limit};

impl Reader<'_> {
    pub async fn list_audit_events(
        &mut self,
        scope: &AuditScope<'_>,
        query: &AuditQuery,
        cursor: Option<u64>,
        mut limit: u32,
    ) -> Result<Page<AuditEvent, u64>> {
        let is_newest_first = query.order == Some(Order::Newest);
        let mut bounds = self.get_sequence_bounds(scope.tenant, query.after, query.before).await?;
        if is_newest_first {
            bounds.below = bounds.below.into_iter().chain(cursor).min();
        } else {
            bounds.above = bounds.above.max(cursor);
        }
        let mut events = Vec::new();
        for scope_condition in build_scope_conditions(scope, query) {
            let select = build_filtered_select(scope, query)
                .append(scope_condition)
                .append_optional("AND e.sequence > ?", bounds.above)
                .append_optional("AND e.sequence < ?", bounds.below)
                .append(sql!(if query.memory_id.is_some() { "ORDER BY n.sequence" } else { "ORDER BY e.sequence" }))
                .append_if(is_newest_first, sql!("DESC"));
            let select_sizes = sql!("SELECT CAST(octet_length(event) AS BIGINT) AS size FROM (")
                .append(select.clone())
                .append(sql!("LIMIT ?) AS page", limit + 1));
            let size_rows = self.fetch_all(select_sizes).await?;
            let fitting_count = count_rows_within_byte_limit(&size_rows)?;
            if (fitting_count as usize) < size_rows.len() {
                limit = limit.min(fitting_count);
            }
            for row in self.fetch_all(select.append(sql!("LIMIT ?", limit + 1))).await? {
                events.push(decode_event(&row)?);
            }
        }
        events.sort_by_key(|event| event.sequence);
        events.dedup_by_key(|event| event.sequence);
        if is_newest_first {
            events.reverse();
        }
        for event in &mut events {
            if !authz::audit::can_see_memory_ids(scope, event) {
                event.memory_ids.clear();
            }
        }
        Ok(Page::new(events, limit, |event| event.sequence))
    }

    /// Whether the store's audit log has an event with the same tenant, sequence number, time and action.
    pub async fn has_audit_event(&mut self, event: &AuditEvent) -> Result<bool> {
        let query = "SELECT sequence FROM audit WHERE tenant = ? AND sequence = ? AND at = ? AND action = ?";
        self.has_rows(sql!(query, &event.tenant, event.sequence, event.at, event.action.as_str())).await
    }

    /// The `target` of each of the tenant's events with this `action`.
    pub async fn list_audit_targets(&mut self, tenant: &Name, action: AuditAction) -> Result<HashSet<String>> {
        let query = "SELECT sequence, event FROM audit WHERE tenant = ? AND action = ?";
        let rows = self.fetch_all(sql!(query, tenant, <&str>::from(action))).await?;
        rows.iter().map(|row| Ok(decode_event(row)?.target.unwrap_or_default())).collect()
    }
}

/// Conditions whose union is `scope`. Each is queried separately, so that it can use its own index.
fn build_scope_conditions(scope: &AuditScope<'_>, query: &AuditQuery) -> Vec<Sql> {
    if scope.can_read_all_events {
        return vec![sql!("")];
    }
    let is_subject = sql!("AND e.subject = ?", scope.user);
    if query.user.as_ref().is_some_and(|user| user != scope.user) {
        return vec![is_subject];
    }
    vec![sql!("AND e.user_name = ?", scope.user), is_subject]
}

fn build_filtered_select(scope: &AuditScope<'_>, query: &AuditQuery) -> Sql {
    let select = match query.memory_id {
        None => sql!("SELECT e.sequence, e.event FROM audit e WHERE e.tenant = ?", scope.tenant),
        Some(memory_id) => {
            let by_memory = "SELECT e.sequence, e.event FROM audit_memories n CROSS JOIN audit e
                WHERE n.memory_id = ? AND n.tenant = ? AND e.tenant = n.tenant AND e.sequence = n.sequence";
            let [search, list] = authz::audit::LOOKUP_ACTIONS.map(<&str>::from);
            let only_own_lookups = sql!("AND (e.action NOT IN (?, ?) OR e.user_name = ?)", search, list, scope.user);
            sql!(by_memory, memory_id, scope.tenant).append_if(!scope.can_see_all_lookup_results, only_own_lookups)
        }
    };
    select
        .append_optional("AND e.request_id = ?", query.request_id)
        .append_optional("AND e.user_name = ?", query.user.as_ref())
        .append_optional("AND e.action = ?", query.action.as_deref())
        .append_if(query.refused == Some(true), sql!("AND e.refused"))
        .append_if(query.refused == Some(false), sql!("AND NOT e.refused"))
        .append_optional("AND e.at >= ?", query.after)
        .append_optional("AND e.at < ?", query.before)
}
