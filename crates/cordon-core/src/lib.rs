//! Cordon's domain model, access rules and API types. Nothing here does I/O, and time is a parameter.
//!
//! The root exports the model, [`authz`] holds every access rule, and [`api`] the request and response types.

pub mod api;
mod audit_record;
pub mod authz;
mod error;
pub mod limits;
mod model;

pub use audit_record::AuditRecord;
pub use error::{ApiError, ErrorCode};
pub use model::{
    access_request::{AccessRequestAttributes, AccessRequestStatus, AccessState, GrantTerms},
    audience::{Audience, AudienceKind},
    caller::{Actor, Agent, App, Caller, PrincipalKind, Role, Roles, Room, Viewer},
    metadata::{MaskedNames, MemoryMetadata, Provenance, SourceLink},
    name::{InvalidName, Name},
    projection::{IndexKey, Projection, SentenceVector},
    text::{Category, Field, Finding, FindingOrigin, FindingState, Text},
    time::Time,
};
