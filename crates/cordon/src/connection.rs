//! Selects the server URL and the token that a client command uses.

use std::{
    fs::File,
    io::{BufRead, BufReader, Write},
    path::Path,
};

use anyhow::{Context, Result, bail, ensure};
use cordon_client::{Client, Error, ErrorCode, Name};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{environment::read_env_var, files, output::escape_line, profile::Profile};

pub const DEFAULT_URL: &str = "http://127.0.0.1:7411";
/// The environment variable that holds the path of an [`AgentCredentials`] file.
pub const AGENT_FILE_VARIABLE: &str = "CORDON_AGENT_FILE";

/// The token that `cordon connect` issued to a coding agent. The agent's settings hold only the path of this file.
#[derive(Serialize, Deserialize)]
pub struct AgentCredentials {
    pub url: String,
    pub token: String,
    pub token_id: Uuid,
    /// The project that the token is bound to, cached so that a hook needs no extra request.
    pub project: Option<Name>,
}

impl AgentCredentials {
    pub fn load(path: &Path) -> Result<Self> {
        files::load_secret(path)?.with_context(|| format!("{} is missing: run `cordon connect` again", path.display()))
    }

    pub fn create_client(&self) -> Result<Client> {
        Ok(Client::new(&self.url, &self.token)?)
    }
}

pub struct Connection {
    client: Client,
    /// The profile's person token. `None` if the token came from the environment, and is used for every action.
    person_token: Option<String>,
}

impl Connection {
    /// Reads `CORDON_AGENT_FILE`, else `CORDON_URL` and `CORDON_TOKEN`, else the profile.
    pub fn from_settings() -> Result<Self> {
        // Checked first, so that a connected agent never uses a token inherited from the user's shell.
        if let Some(path) = read_env_var(AGENT_FILE_VARIABLE) {
            return Ok(Self { client: AgentCredentials::load(Path::new(&path))?.create_client()?, person_token: None });
        }
        let url = read_env_var("CORDON_URL");
        if let Some(token) = read_env_var("CORDON_TOKEN") {
            let url = match url {
                Some(url) => url,
                None => Profile::load()?.map_or_else(|| DEFAULT_URL.to_owned(), |profile| profile.url),
            };
            return Ok(Self { client: Client::new(&url, &token)?, person_token: None });
        }
        let profile = Profile::load()?.context(
            "there is no profile yet: start a server with `cordon serve`, join one with `cordon login URL`, \
             or set CORDON_URL and CORDON_TOKEN",
        )?;
        let client = Client::new(&profile.url, &profile.agent_token)?;
        if let Some(url) = url {
            ensure!(
                Client::new(&url, "")?.url() == client.url(),
                "CORDON_URL is not the profile's server ({}), so the profile's tokens are not sent to it: \
                 set CORDON_TOKEN too",
                client.url()
            );
        }
        Ok(Self { client, person_token: Some(profile.person_token) })
    }

    /// The client for the profile's agent token, or for the token from the environment.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// Returns a client for the profile's person token, after the user confirms `action` at the terminal.
    /// With a token from the environment, returns that token's client without a prompt.
    ///
    /// `action` is a verb phrase, such as "list tokens".
    pub fn authorize_as_person(&self, action: &str) -> Result<Client> {
        let Some(token) = &self.person_token else { return Ok(self.client.clone()) };
        prompt_confirmation(open_terminal(action)?, action)?;
        Ok(self.client.with_token(token)?)
    }

    /// Like [`Self::authorize_as_person`], but first writes the result of `fetch_preview` to the terminal only.
    pub async fn authorize_as_person_with_preview(
        &self,
        action: &str,
        fetch_preview: impl AsyncFnOnce(&Client) -> Result<String>,
    ) -> Result<Client> {
        let Some(token) = &self.person_token else { return Ok(self.client.clone()) };
        let mut terminal = open_terminal(action)?;
        let person_client = self.client.with_token(token)?;
        writeln!(terminal, "{}\n", fetch_preview(&person_client).await?)?;
        prompt_confirmation(terminal, action)?;
        Ok(person_client)
    }

    /// Like [`Self::authorize_as_person_with_preview`], but also asks with a token from the environment, unless
    /// `is_confirmed`.
    pub async fn authorize_irreversible_action(
        &self,
        action: &str,
        is_confirmed: bool,
        fetch_preview: impl AsyncFnOnce(&Client) -> Result<String>,
    ) -> Result<Client> {
        if self.person_token.is_some() || is_confirmed {
            return self.authorize_as_person_with_preview(action, fetch_preview).await;
        }
        let preview = fetch_preview(&self.client).await?;
        let Ok(mut terminal) = open_terminal(action) else {
            bail!("{preview} There is no terminal to confirm at, so nothing was done: pass --yes to {action}");
        };
        writeln!(terminal, "{preview}\n")?;
        prompt_confirmation(terminal, action)?;
        Ok(self.client.clone())
    }
}

/// Opens the controlling terminal instead of standard input, so that piped input cannot confirm `action`.
fn open_terminal(action: &str) -> Result<File> {
    File::options().read(true).write(true).open("/dev/tty").map_err(|_| {
        let detail = format!(
            "Only a person may {action}, and there is no terminal to ask at. \
             The user can run this in a terminal of their own."
        );
        Error::Api(ErrorCode::PersonRequired.with_detail(detail)).into()
    })
}

fn prompt_confirmation(mut terminal: File, action: &str) -> Result<()> {
    write!(terminal, "In person: {}? [y/N] ", escape_line(action))?;
    let mut answer = String::new();
    BufReader::new(terminal).read_line(&mut answer)?;
    ensure!(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"), "not confirmed, so nothing was done");
    Ok(())
}
