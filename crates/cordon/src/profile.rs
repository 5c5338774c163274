//! The saved profile: a server's URL, and the user's two tokens for it.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::files;

#[derive(Clone, Serialize, Deserialize)]
pub struct Profile {
    pub url: String,
    /// The default for commands, because a coding agent with a shell can run them too.
    pub agent_token: String,
    /// Used only after a confirmation at the terminal.
    pub person_token: String,
}

impl Profile {
    pub fn get_path() -> Result<PathBuf> {
        Ok(files::get_config_directory()?.join("profile.json"))
    }

    pub fn load() -> Result<Option<Self>> {
        files::load_secret(&Self::get_path()?)
    }

    pub fn save(&self) -> Result<()> {
        files::save_secret(&Self::get_path()?, self)
    }
}
