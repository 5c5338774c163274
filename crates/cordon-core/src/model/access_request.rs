//! The state machine of an access request.
//!
//! ```text
//! pending -> approved -> exhausted | expired | revoked
//!         -> denied | expired | revoked
//! ```

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr};
use utoipa::ToSchema;

use super::{name::Name, time::Time};
use crate::error::{ApiError, ErrorCode};

pub const MAX_GRANT_TTL_SECONDS: u32 = 3600;
pub const MAX_GRANT_READS: u32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, Display, EnumString, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum AccessRequestStatus {
    Pending,
    Approved,
    Denied,
    Exhausted,
    Expired,
    Revoked,
}

/// The parties to an access request and the room in which it was made: the input of `authz::access_request`.
#[derive(Clone, Debug)]
pub struct AccessRequestAttributes {
    /// The memory's owner.
    pub owner: Name,
    /// The memory's project.
    pub project: Option<Name>,
    pub requester: Name,
    /// The agent that made the request. `None` for a person.
    pub agent: Option<Name>,
    pub channel: Option<Name>,
    pub conversation: Option<Name>,
    pub is_sharing: bool,
    /// An owner's request about their own private or conversation memory, which no reviewer sees.
    pub is_owner_only: bool,
    /// Made by an investigator who cannot read the memory, so that a grant also opens the projection.
    pub is_investigation: bool,
}

/// What one decider allows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GrantTerms {
    pub findings: BTreeSet<u32>,
    pub read_count: u32,
    pub ttl_seconds: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AccessState {
    pub status: AccessRequestStatus,
    /// The expiry of the request or, once it is approved, of the grant.
    pub expires_at: Time,
    pub decided_at: Option<Time>,
    pub approval_count: u32,
    /// The narrowest terms so far. Once approved, `read_count` counts down.
    pub terms: GrantTerms,
}

impl AccessState {
    pub fn new(findings: BTreeSet<u32>, expires_at: Time) -> Self {
        let terms = GrantTerms { findings, read_count: MAX_GRANT_READS, ttl_seconds: MAX_GRANT_TTL_SECONDS };
        Self { status: AccessRequestStatus::Pending, expires_at, decided_at: None, approval_count: 0, terms }
    }

    pub fn is_open(&self) -> bool {
        matches!(self.status, AccessRequestStatus::Pending | AccessRequestStatus::Approved)
    }

    /// Marks an open request or grant as expired if `expires_at` has passed, and returns whether it did.
    pub fn expire(&mut self, now: Time) -> bool {
        let is_expired = self.is_open() && now >= self.expires_at;
        if is_expired {
            self.status = AccessRequestStatus::Expired;
        }
        is_expired
    }

    pub fn check_undecided(&self, now: Time) -> Result<(), ApiError> {
        if self.decided_at.is_some() {
            return Err(already_decided_error());
        }
        self.check_open(now)
    }

    /// Counts one approval. The request is granted once it has `required_approvals`.
    pub fn approve(&mut self, terms: &GrantTerms, required_approvals: u32, now: Time) -> Result<(), ApiError> {
        self.check_undecided(now)?;
        self.terms.findings.retain(|number| terms.findings.contains(number));
        self.terms.read_count = self.terms.read_count.min(terms.read_count);
        self.terms.ttl_seconds = self.terms.ttl_seconds.min(terms.ttl_seconds);
        self.approval_count += 1;
        if self.approval_count >= required_approvals {
            self.status = AccessRequestStatus::Approved;
            self.decided_at = Some(now);
            self.expires_at = now.plus_seconds(self.terms.ttl_seconds);
        }
        Ok(())
    }

    pub fn deny(&mut self, now: Time) -> Result<(), ApiError> {
        self.check_undecided(now)?;
        self.status = AccessRequestStatus::Denied;
        self.decided_at = Some(now);
        Ok(())
    }

    pub fn revoke(&mut self, now: Time) -> Result<(), ApiError> {
        match self.status {
            AccessRequestStatus::Revoked => return Ok(()),
            AccessRequestStatus::Denied => return Err(already_decided_error()),
            _ => self.check_open(now)?,
        }
        self.status = AccessRequestStatus::Revoked;
        Ok(())
    }

    /// Consumes one read.
    pub fn consume_read(&mut self, now: Time) -> Result<(), ApiError> {
        self.check_open(now)?;
        if self.status == AccessRequestStatus::Pending {
            return Err(ErrorCode::Pending.with_detail("Nobody has approved this request yet. Wait, then read again."));
        }
        self.terms.read_count = self.terms.read_count.saturating_sub(1);
        if self.terms.read_count == 0 {
            self.status = AccessRequestStatus::Exhausted;
        }
        Ok(())
    }

    fn check_open(&self, now: Time) -> Result<(), ApiError> {
        match self.status {
            AccessRequestStatus::Pending | AccessRequestStatus::Approved if now < self.expires_at => Ok(()),
            AccessRequestStatus::Pending | AccessRequestStatus::Approved | AccessRequestStatus::Expired => {
                Err(ErrorCode::Expired
                    .with_detail("This request has expired. Make a new one if the detail is still needed."))
            }
            AccessRequestStatus::Denied => Err(ErrorCode::Denied.with_detail("This request was denied.")),
            AccessRequestStatus::Exhausted => {
                Err(ErrorCode::Exhausted.with_detail("Every approved read has been used."))
            }
            AccessRequestStatus::Revoked => Err(ErrorCode::Revoked.with_detail("This request was revoked.")),
        }
    }
}

fn already_decided_error() -> ApiError {
    ErrorCode::AlreadyDecided.with_detail("This request has already been decided.")
}
