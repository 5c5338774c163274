//! The check before posting a reply: nothing that only this token can see may reach the room.

mod evidence;
mod findings;
mod quotations;

use cordon_core::{
    AuditRecord, Caller, Category, Viewer,
    api::{AuditAction, ReplyCheckRequest, ReplyCheckResponse, ReplyViolation},
    authz::memory::{Permission, Visibility},
    limits,
};

use self::evidence::ReplyCheck;
use super::stale::RefreshState;
use crate::{
    error::{Result, not_a_member_error},
    projection::LoadError,
    service::Service,
    workers::SearchPermit,
};

impl Service {
    pub async fn check_reply(&self, caller: &Caller, reply: ReplyCheckRequest) -> Result<ReplyCheckResponse> {
        self.run_audited(AuditRecord::new(caller, AuditAction::ReplyCheck), async |audit| {
            let viewer = caller.require_user()?;
            limits::check_bytes("text", &reply.text, limits::MAX_REPLY_BYTES)?;
            limits::check_count("memory_ids", reply.memory_ids.len(), limits::MAX_MEMORY_IDS)?;
            let destination = self.resolve_destination(viewer, &reply).await?;
            audit.event.target = destination.channel().map(ToString::to_string);
            let violation = self.find_violation(viewer, &destination, reply).await?;
            if let Some(violation) = violation {
                audit.event.outcome = violation.to_string();
            }
            Ok(ReplyCheckResponse { allowed: violation.is_none(), code: violation })
        })
        .await
    }

    /// Returns the same user's agent, in the room where the reply will be posted.
    async fn resolve_destination(&self, viewer: &Viewer, reply: &ReplyCheckRequest) -> Result<Viewer> {
        let Some(channel) = reply.channel.as_ref().filter(|channel| Some(*channel) != viewer.channel()) else {
            return Ok(viewer.clone());
        };
        let state = self.store.reader().get_channel_state(&viewer.tenant, channel, Some(&viewer.user)).await?;
        Ok(viewer.to_agent_in(state.filter(|state| state.is_member).ok_or_else(not_a_member_error)?.room, None))
    }

    async fn find_violation(
        &self,
        viewer: &Viewer,
        destination: &Viewer,
        reply: ReplyCheckRequest,
    ) -> Result<Option<ReplyViolation>> {
        let mut shared = self.store.reader().load_records(viewer, Permission::Read, &reply.memory_ids).await?;
        shared.retain(|memory| memory.is_permitted(destination, Permission::Read));
        if !reply.memory_ids.iter().all(|id| shared.iter().any(|memory| memory.id == *id))
            || (destination.channel().is_some() && contains_topic_placeholder(&reply.text))
        {
            return Ok(Some(ReplyViolation::RoomForbids));
        }
        let permit = SearchPermit::new(self.concurrency.acquire_reply_check_permit(&viewer.tenant).await?);
        let refresh = RefreshState::default();
        self.context.retry_until_fresh(&viewer.tenant, || self.try_refresh_short_memories(viewer, &refresh)).await?;
        let mut check = ReplyCheck::new(self, viewer, destination, permit);
        if check.quotes_hidden_memory(&reply.text).await? {
            return Ok(Some(ReplyViolation::RoomForbids));
        }
        // Classifying a long reply is slow and has its own queue, so it must not hold the permit.
        let findings = check.permit.release_during(check.list_masked_findings(&reply.text)).await?;
        let is_shown = check.are_findings_shown(&reply.text, &findings, &reply.memory_ids).await?;
        Ok((!is_shown).then_some(ReplyViolation::ProtectedText))
    }

    /// Reprojects what a search would. Unlike a search, the check goes on to read the memories that stay stale.
    async fn try_refresh_short_memories(&self, viewer: &Viewer, refresh: &RefreshState) -> Result<(), LoadError> {
        let mut audiences = self.list_searchable_audiences(viewer).await?;
        audiences.retain(|(_, visibility)| *visibility == Visibility::Projection);
        let audiences = audiences.into_iter().map(|(stored, _)| stored).collect();
        self.try_exclude_stale(viewer, audiences, refresh).await.map(drop)
    }
}

/// Only a private projection has a placeholder such as `[health:1]`, and its category is itself a disclosure.
fn contains_topic_placeholder(text: &str) -> bool {
    let mut labels = text.split('[').skip(1).filter_map(|rest| rest.split_once(':'));
    labels.any(|(label, rest)| {
        label.parse().is_ok_and(|category: Category| !category.is_value()) && rest.starts_with(char::is_numeric)
    })
}
