//! The domain types.

pub mod access_request;
pub mod audience;
pub mod caller;
pub mod metadata;
pub mod name;
pub mod projection;
pub mod text;
pub mod time;
