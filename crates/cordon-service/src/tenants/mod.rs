//! Tenant administration that runs directly on the store, whether or not a server is running.

pub mod export_check;
pub mod operator;
pub mod replay;
