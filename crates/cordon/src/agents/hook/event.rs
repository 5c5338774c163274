//! The event that a coding agent writes to a hook's standard input.

use std::path::PathBuf;

use cordon_client::Name;
use serde::Deserialize;

use super::truncate::truncate_to_bytes;
use crate::agents::coding_agent::CodingAgent;

const MAX_PROJECT_NAME_BYTES: usize = 128;

/// The union of the fields that hooks read from the events of all three agents.
#[derive(Deserialize, Default)]
#[serde(default)]
pub struct HookEvent {
    pub hook_event_name: String,
    session_id: Option<String>,
    conversation_id: Option<String>,
    cwd: Option<PathBuf>,
    workspace_roots: Option<Vec<PathBuf>>,
    pub prompt: Option<String>,
    pub last_assistant_message: Option<String>,
    /// Cursor's equivalent of `last_assistant_message`.
    pub text: Option<String>,
    /// Identifies Cursor, which also runs Claude Code's hooks and must not use their token.
    pub cursor_version: Option<String>,
}

impl HookEvent {
    /// Derives a thread name from a hash of the session id. The id itself could be classified as a credential, which a
    /// name may not contain.
    pub fn derive_thread_name(&self, agent: CodingAgent) -> Option<Name> {
        let session_id = self.conversation_id.as_ref().or(self.session_id.as_ref())?;
        let digest = blake3::hash(session_id.as_bytes());
        let letters: String = digest.as_bytes().iter().take(12).map(|byte| char::from(b'a' + byte % 26)).collect();
        format!("{agent}/{letters}").parse().ok()
    }

    /// Returns the project name of the Git repository that contains the agent's working directory, if there is one.
    pub fn find_project(&self) -> Option<Name> {
        let working_directory =
            self.cwd.iter().chain(self.workspace_roots.iter().flatten()).find(|directory| directory.is_absolute())?;
        let repository = working_directory.ancestors().find(|directory| directory.join(".git").exists())?;
        let mut name = String::new();
        for character in repository.file_name()?.to_string_lossy().chars() {
            match character {
                'a'..='z' | 'A'..='Z' | '0'..='9' | '.' | '_' | '-' => name.push(character),
                ' ' => name.push('-'),
                _ => name += &format!("+{:x}", u32::from(character)),
            }
        }
        truncate_to_bytes(&name, MAX_PROJECT_NAME_BYTES).parse().ok()
    }
}
