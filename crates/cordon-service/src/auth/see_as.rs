//! The console's "see as" preview: a person makes an agent's calls, as their own agent in one of their rooms.

use cordon_core::{Actor, Agent, ApiError, AuditRecord, Caller, Name, PrincipalKind, Room, Viewer, api::AuditAction};

use crate::{
    error::{Result, not_a_member_error},
    service::Service,
};

/// The agent name in the audit records of these calls.
const AGENT_NAME: &str = "console";
const MAX_LISTED_CHANNELS: u32 = 1000;

pub enum SeeAsRoom {
    Direct,
    Sharing,
    Channel(Name),
}

impl Service {
    /// Returns the person as their own agent in `room`, without roles. Like any `Caller`, it is valid for one call.
    pub async fn build_see_as_caller(&self, caller: &Caller, room: SeeAsRoom) -> Result<Caller> {
        self.run_audited_on_error(AuditRecord::new(caller, AuditAction::MemorySearch), async |_| {
            let person = caller.require_person()?;
            let room = match room {
                SeeAsRoom::Direct => Room::Direct,
                SeeAsRoom::Sharing => Room::Sharing,
                SeeAsRoom::Channel(name) => {
                    let state =
                        self.store.reader().get_channel_state(&caller.tenant, &name, Some(&person.user)).await?;
                    state.filter(|state| state.is_member).ok_or_else(not_a_member_error)?.room
                }
            };
            let name = AGENT_NAME.parse().map_err(|_| ApiError::not_found("agent"))?;
            let kind = PrincipalKind::Agent(Agent { name, room, conversation: None });
            let actor = Actor::User(Viewer { kind, ..person.clone() });
            Ok(Caller { actor, ..caller.clone() })
        })
        .await
    }

    /// Lists the first `MAX_LISTED_CHANNELS` channels of which the person is a member, regardless of their roles.
    pub async fn list_own_channel_names(&self, caller: &Caller) -> Result<Vec<Name>> {
        let user = &caller.require_person()?.user;
        let page =
            self.store.reader().list_channels(&caller.tenant, Some(user), false, None, MAX_LISTED_CHANNELS).await?;
        Ok(page.items.into_iter().map(|channel| channel.name).collect())
    }
}
