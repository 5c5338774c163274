//! Calls to external providers with the acting user's own OAuth grant, which is never returned to a caller.

mod call;
mod connections;
mod lookup;
mod redact;
mod refresh;
mod request;
mod target_url;

pub(crate) use lookup::check_source_link;
