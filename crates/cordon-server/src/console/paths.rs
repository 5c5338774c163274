//! The URL paths that more than one module refers to.

pub(super) const INBOX_PATH: &str = "/console";
pub(super) const ENTRIES_PATH: &str = "/console/entries";
pub(super) const MEMORIES_PATH: &str = "/console/memories";
pub(super) const PUBLICATIONS_PATH: &str = "/console/publications";
pub(super) const SIGN_IN_PATH: &str = "/console/sign-in";
