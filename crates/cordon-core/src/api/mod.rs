//! The request and response types of the HTTP API, shared by the server and the client.
//!
//! A type that holds a caller's text has no `Debug`, so that it cannot reach a log.

mod access_request;
mod audit;
mod directory;
mod memory;
mod pagination;
mod parse;
mod policy;
mod provider;
mod publication;
mod search;
mod sign_in;

pub use access_request::*;
pub use audit::*;
pub use directory::*;
pub use memory::*;
pub use pagination::*;
pub use parse::*;
pub use policy::*;
pub use provider::*;
pub use publication::*;
pub use search::*;
pub use sign_in::*;
