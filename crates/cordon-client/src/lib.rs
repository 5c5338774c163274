//! A typed client for Cordon's HTTP API.
//!
//! ```no_run
//! use cordon_client::{Client, api::SearchRequest};
//!
//! # async fn example(token: &str) -> Result<(), cordon_client::Error> {
//! let client = Client::new("http://127.0.0.1:7411", token)?;
//! let request = SearchRequest { query: "When is the launch?".into(), ..SearchRequest::default() };
//! let response = client.search_memories(&request).await?;
//! for hit in response.results {
//!     println!("{}", hit.memory.content);
//! }
//! # Ok(())
//! # }
//! ```
//!
//! A client holds one token, which identifies one user in one room. A gateway creates a client for each request with
//! [`Client::with_token`], which shares the connection pool.

mod access;
mod admin;
mod directory;
mod error;
mod mcp;
mod memories;
mod providers;
mod transport;

pub use cordon_core::{ApiError, AudienceKind, ErrorCode, Name, Provenance, Role, SourceLink, Time, api};
pub use error::{Error, Result};
pub use transport::Client;
