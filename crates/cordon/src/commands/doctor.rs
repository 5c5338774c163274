//! `cordon doctor`: checks each component, and reports how to fix each failure.

use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use console::style;
use cordon_client::{Client, Time};
use serde_json::json;

use crate::{
    agents::{CodingAgent, find_registered_program},
    connection::{AgentCredentials, Connection},
    output::{Output, escape_line, format_cell, format_count, format_error, format_timestamp},
    server::{Check, DoctorArgs, check_local_deployment},
};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(5);
const EXPIRY_WARNING_SECONDS: u32 = 14 * 86_400;

pub async fn run(args: DoctorArgs, output: Output) -> Result<()> {
    let mut checks: Vec<_> = check_local_deployment(args)
        .await
        .into_iter()
        .map(|Check { name, result }| (name.to_owned(), result))
        .collect();
    checks.push(("server".to_owned(), check_server().await.map_err(|error| format_error(&error))));
    for agent in CodingAgent::value_variants() {
        let result =
            check_agent(*agent).await.map_err(|error| format!("{error:#}; to fix it, run: cordon connect {agent}"));
        checks.push((agent.to_string(), result));
    }
    for (name, result) in &checks {
        let (Ok(detail) | Err(detail)) = result;
        output.print_result(&json!({ "check": name, "ok": result.is_ok(), "detail": detail }), |_| {
            let status_label = if result.is_ok() { style("ok  ").green() } else { style("FAIL").red() };
            let lines: Vec<String> = detail.lines().map(escape_line).collect();
            format!("{status_label}  {name:13}{}", lines.join(&format!("\n{:19}", "")))
        })?;
    }
    let failure_count = checks.iter().filter(|(_, result)| result.is_err()).count();
    ensure!(failure_count == 0, "{} failed", format_count(failure_count as u64, "check", "checks"));
    Ok(())
}

async fn check_server() -> Result<String> {
    let connection = Connection::from_settings()?;
    let token_description = check_token(connection.client()).await?;
    connection.client().check_readiness().await.context("it runs but is not ready")?;
    Ok(token_description)
}

async fn check_token(client: &Client) -> Result<String> {
    let response = tokio::time::timeout(REQUEST_TIMEOUT, client.get_identity()).await;
    let identity = response.ok().with_context(|| format!("{} does not answer: restart it", client.url()))??;
    let holder = format_cell(identity.user.as_ref().or(identity.app.as_ref()));
    let mut description = format!("{}, for {holder} of {}", client.url(), identity.tenant);
    let warning_threshold = Time::from(SystemTime::now()).plus_seconds(EXPIRY_WARNING_SECONDS);
    if let Some(expires_at) = identity.expires_at
        && expires_at < warning_threshold
    {
        description += &format!("; its token expires at {}", format_timestamp(expires_at));
    }
    Ok(description)
}

async fn check_agent(agent: CodingAgent) -> Result<String> {
    let credentials_path = agent.get_credentials_path()?;
    let program = find_registered_program(agent);
    if !credentials_path.exists() && !matches!(program, Ok(Some(_))) {
        return Ok("not connected".to_owned());
    }
    let program = program?.context("it has a token, but its settings do not start Cordon")?;
    ensure!(program.is_file(), "its settings start {}, which is gone", program.display());
    check_token(&AgentCredentials::load(&credentials_path)?.create_client()?).await
}
