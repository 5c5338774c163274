//! The arguments of `cordon hook`.

use std::{path::PathBuf, time::Duration};

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};
use cordon_client::{Client, Name};

use crate::{
    agents::coding_agent::CodingAgent,
    connection::{AgentCredentials, Connection},
};

#[derive(Parser)]
#[command(
    name = "cordon hook",
    bin_name = "cordon hook",
    about = "Run by a coding agent, with its event on standard input"
)]
pub struct HookArgs {
    pub job: HookJob,
    /// The coding agent that runs the hook
    #[arg(long, value_enum, default_value = "claude-code")]
    pub client: CodingAgent,
    /// The token file that `cordon connect` saved [default: the same token as other commands]
    #[arg(long, value_name = "FILE")]
    pub agent_file: Option<PathBuf>,
    /// The maximum size of the context that recall adds to a prompt, in bytes
    #[arg(long, default_value_t = 4000, value_name = "BYTES")]
    pub budget: usize,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum HookJob {
    /// Add memories to the prompt
    Recall,
    /// Store the finished turn
    Capture,
}

impl HookArgs {
    /// Returns a client that never retries, and the project that its token is bound to.
    pub async fn create_client(&self) -> Result<(Client, Option<Name>)> {
        if let Some(path) = &self.agent_file {
            let credentials = AgentCredentials::load(path)?;
            return Ok((credentials.create_client()?.with_retry_timeout(Duration::ZERO), credentials.project));
        }
        let client = Connection::from_settings()?.client().clone().with_retry_timeout(Duration::ZERO);
        let identity = client.get_identity().await?;
        // A person token also sees channel memories, which must not reach the agent that reads the hook's output.
        ensure!(identity.agent.is_some(), "a hook needs an agent token");
        Ok((client, identity.project))
    }
}
