//! On a store's first start, creates a tenant, its owner, and a profile for the client commands.

use cordon_core::{Name, Role};
use cordon_service::operator::{self, NewUser, OwnerTokens};
use cordon_store::Store;

use crate::profile::Profile;

pub async fn create_first_owner(store: &Store, url: &str) -> anyhow::Result<()> {
    let tenant: Name = "main".parse()?;
    let user = std::env::var("USER").ok().and_then(|name| name.parse().ok()).map_or_else(|| "owner".parse(), Ok)?;
    let owner = NewUser {
        tenant: &tenant,
        user: &user,
        roles: [Role::Admin, Role::Reviewer].into_iter().collect(),
        is_guest: None,
    };
    let Some(tokens) = operator::add_first_owner(store, &owner, &"cli".parse()?).await? else { return Ok(()) };
    eprintln!("Made the tenant `{tenant}`, with `{user}` as its admin and reviewer.");
    // Use `argv[0]`, because after `cargo run` the binary is not on the PATH.
    let program = std::env::args_os().next().map_or("cordon".into(), |name| name.display().to_string());
    match save_profile(url, tokens) {
        Ok(()) => eprintln!(
            "Saved a profile, so in another terminal you can try:\n\n  \
            {program} remember \"The courier is Dana, dana@example.org\"\n  \
            {program} search courier\n\n\
            To add a teammate: {program} operator add-user {tenant} NAME\n"
        ),
        Err(error) => {
            eprintln!(
                "No profile was saved: {error:#}.\nFor a token, run: {program} operator add-user {tenant} {user}\n"
            )
        }
    }
    Ok(())
}

/// Overwrites a profile for the same `url`, whose store no longer exists. Fails if a profile exists for another URL.
fn save_profile(url: &str, tokens: OwnerTokens) -> anyhow::Result<()> {
    if let Some(other_profile) = Profile::load()?.filter(|profile| profile.url != url) {
        anyhow::bail!("you have one for {}", other_profile.url);
    }
    Profile { url: url.to_owned(), agent_token: tokens.agent, person_token: tokens.person }.save()
}
