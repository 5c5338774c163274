//! Builds the audit record of an operation.

use std::collections::BTreeMap;

use uuid::Uuid;

use crate::{
    Caller, ErrorCode, Name, Time,
    api::{AuditAction, AuditEvent},
};

#[derive(Clone)]
pub struct AuditRecord {
    /// The store sets `at` when it inserts the record, and `sequence` when it chains it.
    pub event: AuditEvent,
    /// The memory's owner, if they may read this record too.
    pub subject: Option<Name>,
}

impl AuditRecord {
    pub fn new(caller: &Caller, action: AuditAction) -> Self {
        let mut record = Self::without_caller(&caller.tenant, action);
        record.event.token_id = Some(caller.token_id);
        record.event.app = caller.app().map(|app| app.name.clone());
        if let Some(viewer) = caller.viewer() {
            let room = if viewer.channel().is_some() { "channel" } else { "direct" };
            record.event.user = Some(viewer.user.clone());
            record.event.agent = viewer.agent_name().cloned();
            record.event.room = viewer.agent().map(|_| room.to_owned());
            record.event.channel = viewer.channel().cloned();
            record.event.conversation = viewer.conversation().cloned();
        }
        record
    }

    /// For the operator's commands and for background workers.
    pub fn without_caller(tenant: &Name, action: AuditAction) -> Self {
        let event = AuditEvent {
            sequence: 0,
            at: Time::from_millis(0),
            tenant: tenant.clone(),
            action: action.to_string(),
            outcome: "ok".to_owned(),
            user: None,
            agent: None,
            room: None,
            channel: None,
            conversation: None,
            memory_ids: Vec::new(),
            request_id: None,
            credential_id: None,
            app: None,
            token_id: None,
            target: None,
            count: None,
        };
        Self { event, subject: None }
    }

    #[must_use]
    pub fn with_memory(mut self, id: Uuid) -> Self {
        self.event.memory_ids = vec![id];
        self
    }

    #[must_use]
    pub fn with_request(mut self, id: Uuid) -> Self {
        self.event.request_id = Some(id);
        self
    }

    /// Names an access request and its memory, and lets the memory's owner read the record.
    #[must_use]
    pub fn with_access_request(mut self, request_id: Uuid, memory_id: Uuid, owner: &Name) -> Self {
        self.subject = Some(owner.clone());
        self.with_request(request_id).with_memory(memory_id)
    }

    #[must_use]
    pub fn with_target(mut self, target: impl ToString) -> Self {
        self.event.target = Some(target.to_string());
        self
    }

    #[must_use]
    pub fn with_action(mut self, action: AuditAction) -> Self {
        self.event.action = action.to_string();
        self
    }

    #[must_use]
    pub fn with_error(mut self, code: ErrorCode) -> Self {
        self.event.outcome = code.to_string();
        self
    }

    /// Returns one `memory.erase` record by this record's caller for each owner, who may read it.
    pub fn build_erasure_records(&self, ids_by_owner: &BTreeMap<Name, Vec<Uuid>>) -> Vec<Self> {
        let mut records = Vec::new();
        for (owner, ids) in ids_by_owner {
            let mut record = self.clone().with_action(AuditAction::MemoryErase);
            record.event.memory_ids.clone_from(ids);
            record.event.count = Some(ids.len() as u64);
            record.subject = Some(owner.clone());
            records.push(record);
        }
        records
    }
}
