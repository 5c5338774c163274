//! `cordon operator add-identity-provider`.

use clap::{ArgGroup, Args};
use cordon_core::{Name, Role};
use cordon_service::{NewConsoleClient, add_identity_provider};
use cordon_store::{ClaimMapping, ClaimRule, Store};

use crate::{arguments::parse_role, environment::read_env_var, server::settings::flatten_error};

#[derive(Args)]
#[command(group(ArgGroup::new("admission").required(true).args(["admit", "admit_all"])))]
pub struct IdentityProviderArgs {
    tenant: Name,
    /// The provider's issuer, exactly as its tokens give it in `iss`
    #[arg(long, value_name = "URL")]
    issuer: String,
    /// Admit users whose claim equals or contains this value; if repeated, any one match is enough
    #[arg(long, value_name = "CLAIM=VALUE", value_parser = parse_claim_rule)]
    admit: Vec<ClaimRule>,
    /// Admit every user who has an account at the provider
    #[arg(long)]
    admit_all: bool,
    /// Give a role by a claim, as in reviewer:groups=privacy; may be repeated
    #[arg(long = "role", value_name = "ROLE:CLAIM=VALUE", value_parser = parse_role_rule)]
    roles: Vec<(Role, ClaimRule)>,
    /// The claim that identifies the user. It must be unique, and users must not be able to change it
    #[arg(long, value_name = "CLAIM", default_value = "sub")]
    user_claim: String,
    /// The console's client id at the provider, for single sign-on. Its secret, if any, goes in CORDON_CLIENT_SECRET
    #[arg(long, value_name = "ID")]
    client_id: Option<String>,
    /// A scope for the console to ask for beside `openid`, such as `groups`; may be repeated
    #[arg(long = "scope", value_name = "SCOPE", requires = "client_id")]
    scopes: Vec<String>,
}

pub async fn register_identity_provider(store: &Store, args: IdentityProviderArgs) -> anyhow::Result<()> {
    let admit = (!args.admit_all).then_some(args.admit);
    let mapping = ClaimMapping { user_claim: args.user_claim, admit, roles: args.roles };
    let console = args.client_id.map(|id| NewConsoleClient {
        id,
        secret: read_env_var("CORDON_CLIENT_SECRET"),
        scopes: args.scopes,
    });
    add_identity_provider(store, &args.tenant, &args.issuer, mapping, console).await.map_err(flatten_error)
}

fn parse_claim_rule(text: &str) -> Result<ClaimRule, &'static str> {
    let parts = text.split_once('=').filter(|(claim, value)| !claim.is_empty() && !value.is_empty());
    let (claim, value) = parts.ok_or("expected CLAIM=VALUE, such as groups=staff")?;
    Ok(ClaimRule { claim: claim.to_owned(), value: value.to_owned() })
}

fn parse_role_rule(text: &str) -> Result<(Role, ClaimRule), &'static str> {
    let (role, rule) = text.split_once(':').ok_or("expected ROLE:CLAIM=VALUE, such as reviewer:groups=privacy")?;
    Ok((parse_role(role)?, parse_claim_rule(rule)?))
}
