//! `cordon operator add-provider`: registers an external service that users may connect their accounts to.

use anyhow::ensure;
use clap::{Args, builder::PossibleValuesParser};
use cordon_core::Name;
use cordon_service::{operator, parse_safe_url};
use cordon_store::{Provider, Store};
use url::Url;

#[derive(Args)]
#[command(after_help = "The client's secret, if it has one, is read from CORDON_CLIENT_SECRET.")]
pub struct ProviderArgs {
    tenant: Name,
    name: Name,
    /// The base URL that every call must stay under
    #[arg(long, value_name = "URL", value_parser = parse_safe_url)]
    api: Url,
    /// A method that agents may use; may be repeated
    #[arg(long = "method", value_name = "METHOD", default_value = "GET", ignore_case = true, value_delimiter = ',',
        value_parser = PossibleValuesParser::new(["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"]))]
    methods: Vec<String>,
    /// The OAuth authorization endpoint; its query string is preserved
    #[arg(long, value_name = "URL", value_parser = parse_safe_url, requires_all = ["token_url", "client_id"])]
    authorize_url: Option<Url>,
    /// The OAuth token endpoint, which exchanges codes and refreshes tokens
    #[arg(long, value_name = "URL", value_parser = parse_safe_url)]
    token_url: Option<Url>,
    /// The endpoint that revokes a grant when its user disconnects
    #[arg(long, value_name = "URL", value_parser = parse_safe_url)]
    revoke_url: Option<Url>,
    /// Revoke with DELETE and a JSON body, as GitHub requires, instead of RFC 7009
    #[arg(long, requires = "revoke_url")]
    revoke_by_delete: bool,
    #[arg(long, value_name = "ID")]
    client_id: Option<String>,
    /// Send the client id and secret in the form body, instead of HTTP Basic
    #[arg(long)]
    secret_in_body: bool,
    /// A scope to ask the user for; may be repeated
    #[arg(long = "scope", value_name = "SCOPE")]
    scopes: Vec<String>,
}

pub async fn register_provider(store: &Store, args: ProviderArgs) -> anyhow::Result<()> {
    ensure!(args.api.query().is_none(), "--api must have no query");
    let provider = Provider {
        api: format!("{}/", args.api.as_str().trim_end_matches('/')),
        methods: args.methods.iter().map(|method| method.to_ascii_uppercase()).collect(),
        authorize_url: args.authorize_url.map(Into::into),
        token_url: args.token_url.map(Into::into),
        revoke_url: args.revoke_url.map(Into::into),
        revokes_by_delete: args.revoke_by_delete,
        client_id: args.client_id,
        client_secret: std::env::var("CORDON_CLIENT_SECRET").ok().filter(|secret| !secret.is_empty()),
        secret_in_body: args.secret_in_body,
        scopes: args.scopes,
    };
    operator::add_provider(store, &args.tenant, &args.name, &provider).await?;
    eprintln!("The tenant {} now has the provider {}.", args.tenant, args.name);
    if provider.authorize_url.is_some() {
        let name = args.name.replace('/', "%2F");
        eprintln!(
            "Register this redirect URI with the provider, under the server's public URL: \
             /console/connections/{name}/callback"
        );
    }
    Ok(())
}
