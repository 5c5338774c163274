//! The supported coding agents.

use std::{fmt, path::PathBuf};

use anyhow::Result;
use clap::ValueEnum;

use crate::files;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum CodingAgent {
    ClaudeCode,
    Codex,
    Cursor,
}

impl CodingAgent {
    /// Returns the path of the agent's [`crate::connection::AgentCredentials`] file.
    pub fn get_credentials_path(self) -> Result<PathBuf> {
        Ok(files::get_config_directory()?.join("agents").join(format!("{self}.json")))
    }

    /// The name of the hook event that fires when the user submits a prompt.
    pub fn prompt_event(self) -> &'static str {
        if self == Self::Cursor { "beforeSubmitPrompt" } else { "UserPromptSubmit" }
    }

    /// The name of the hook event that carries the agent's final response.
    pub fn response_event(self) -> &'static str {
        if self == Self::Cursor { "afterAgentResponse" } else { "Stop" }
    }
}

impl fmt::Display for CodingAgent {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::ClaudeCode => "claude-code",
            Self::Codex => "codex",
            Self::Cursor => "cursor",
        })
    }
}
