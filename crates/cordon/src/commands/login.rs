//! `cordon login`: saves a profile from a person token.

use anyhow::{Result, ensure};
use clap::Args;
use cordon_client::{
    Client,
    api::{NewToken, TokenKind},
};
use cordon_core::limits::MAX_TTL_SECONDS;

use crate::{
    arguments::read_secret, connection::DEFAULT_URL, environment::read_env_var, output::Output, profile::Profile,
};

#[derive(Args)]
pub struct LoginArgs {
    /// The server [default: the profile's, else http://127.0.0.1:7411]
    #[arg(env = "CORDON_URL")]
    url: Option<String>,
    /// Replace a profile of another server or user, whose tokens are then lost
    #[arg(long)]
    force: bool,
}

pub async fn run(args: LoginArgs, output: Output) -> Result<()> {
    let old_profile = if args.force { Profile::load().unwrap_or_default() } else { Profile::load()? };
    let url =
        args.url.as_deref().or(old_profile.as_ref().map(|old_profile| old_profile.url.as_str())).unwrap_or(DEFAULT_URL);
    let person_token = read_env_var("CORDON_TOKEN").map_or_else(|| read_secret("Person token"), Ok)?;
    let person_client = Client::new(url, &person_token)?;
    let identity = person_client.get_identity().await?;
    ensure!(
        identity.kind == TokenKind::Person,
        "that is an {} token, and a profile needs a person token",
        identity.kind
    );

    if let Some(old_profile) = old_profile.filter(|_| !args.force) {
        let is_renewal = old_profile.url.trim_end_matches('/') == person_client.url()
            && person_client.with_token(&old_profile.person_token)?.get_identity().await.map_or_else(
                |error| error.code().is_some(),
                |old_identity| (&old_identity.tenant, &old_identity.user) == (&identity.tenant, &identity.user),
            );
        ensure!(is_renewal, "the saved profile is of another server or user: add --force to replace it");
    }

    // The server caps `ttl_seconds` at the remaining lifetime of the person token.
    let new_token = NewToken { agent: Some("cli".parse()?), ttl_seconds: Some(MAX_TTL_SECONDS), ..NewToken::default() };
    let agent_token = person_client.issue_token(&new_token).await?.token;
    Profile { url: person_client.url().to_owned(), agent_token, person_token: person_token.trim().to_owned() }
        .save()?;
    let user = identity.user.as_deref().unwrap_or_default();
    let path = Profile::get_path()?;
    output.print_result(&identity, |identity| {
        format!("Logged in to {} as {user}. The profile is {}.", identity.tenant, path.display())
    })
}
