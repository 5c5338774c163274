//! Connects coding agents to Cordon, and implements the hooks that they run.

mod coding_agent;
pub mod connect;
pub mod hook;
mod settings;

pub use coding_agent::CodingAgent;
pub use settings::find_registered_program;
