//! Credentials: passwords, passphrases, API keys, private keys and recovery codes.

pub(super) mod commands;
pub(super) mod passwords;
pub(super) mod phrases;
pub(super) mod private_keys;
pub(super) mod secrets;
pub(super) mod token;
pub(super) mod urls;
pub(super) mod vendor_keys;
pub(super) mod vendors;
