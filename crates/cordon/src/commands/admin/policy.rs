//! `cordon policy`.

use std::time::Duration;

use anyhow::{Context, Result};
use clap::{Args, Subcommand, ValueEnum};
use cordon_client::{
    AudienceKind, Client,
    api::{Backlog, PersonalPolicy, Policy, PolicyPreviewRequest, PolicyUpdate},
};
use cordon_core::Category;

use crate::{
    arguments::{build_enum_parser, parse_seconds},
    connection::Connection,
    output::{Output, create_progress_bar, escape_line, format_cell, format_memory_count, join_items, print_stderr},
};

const POLL_INTERVAL: Duration = Duration::from_millis(500);
const UPDATE_ACTION: &str = "change the tenant's policy";
const RETENTION_ACTION: &str = "change the policy, and erase what is past its retention";

#[derive(Subcommand)]
pub enum PolicyCommand {
    /// Show the tenant's policy (the default)
    Show,
    /// Change limits and categories. Omitted options keep their values
    Set(SetArgs),
    /// Add to the tenant's terms, patterns or allowed strings
    Add(PolicyListArgs),
    /// Remove from the tenant's terms, patterns or allowed strings
    Remove(PolicyListArgs),
    /// Show or set what is left unmasked in your own private memories
    Mine {
        /// As health,contact. With no value, nothing
        #[arg(long, value_delimiter = ',', num_args = 0..=1,
            value_parser = build_enum_parser::<Category>(), value_name = "LIST")]
        show_in_private: Option<Vec<Category>>,
    },
    /// Show how many memories still need to be reprojected after a policy change
    Progress {
        /// Wait until none remain
        #[arg(long)]
        wait: bool,
    },
}

#[derive(Args)]
pub struct SetArgs {
    /// Categories left unmasked in private memories, as health,contact. With no value, none
    #[arg(long, value_delimiter = ',', num_args = 0..=1,
        value_parser = build_enum_parser::<Category>(), value_name = "LIST")]
    show_in_private: Option<Vec<Category>>,
    /// How long an audience's memories are kept, as channel=90d or channel=forever. Older ones are erased
    #[arg(long, value_parser = parse_retention, value_name = "AUDIENCE=SPAN")]
    retention: Vec<(AudienceKind, Option<u32>)>,
    /// How many deciders must approve a category, as health=2
    #[arg(long, value_parser = parse_approvals, value_name = "CATEGORY=COUNT")]
    approvals: Vec<(Category, u32)>,
    /// The maximum duration of a grant
    #[arg(long, value_parser = parse_seconds, value_name = "SPAN")]
    max_grant: Option<u32>,
    /// The maximum number of reads in a grant
    #[arg(long, value_name = "COUNT")]
    max_grant_reads: Option<u32>,
    /// Do not ask before a retention erases memories, when using CORDON_TOKEN
    #[arg(long, short = 'y')]
    yes: bool,
}

/// A change of retention, and what it would erase from the policy that has this `etag`.
struct PreviewedChange {
    change: PolicyUpdate,
    etag: Option<String>,
    erased_count: u64,
}

#[derive(Args)]
pub struct PolicyListArgs {
    list: PolicyList,
    #[arg(required = true)]
    values: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum PolicyList {
    /// Words whose sentence is withheld
    #[value(alias = "term")]
    Terms,
    /// Regular expressions whose sentence is withheld
    #[value(alias = "pattern")]
    Patterns,
    /// Exact strings that are never masked
    Allow,
}

pub async fn run(command: Option<PolicyCommand>, connection: &Connection, output: Output) -> Result<()> {
    match command.unwrap_or(PolicyCommand::Show) {
        PolicyCommand::Show => {
            output.print_result(&connection.authorize_as_person("show the policy")?.get_policy().await?, format_policy)
        }
        PolicyCommand::Set(args) if args.retention.iter().any(|(_, seconds)| seconds.is_some()) => {
            set_retention(&args, connection, output).await
        }
        PolicyCommand::Set(args) => {
            update_policy(&connection.authorize_as_person(UPDATE_ACTION)?, |policy| args.to_change(policy), output)
                .await
        }
        PolicyCommand::Add(args) => {
            update_policy(
                &connection.authorize_as_person(UPDATE_ACTION)?,
                |policy| args.into_change(policy, true),
                output,
            )
            .await
        }
        PolicyCommand::Remove(args) => {
            update_policy(
                &connection.authorize_as_person(UPDATE_ACTION)?,
                |policy| args.into_change(policy, false),
                output,
            )
            .await
        }
        PolicyCommand::Mine { show_in_private } => {
            run_personal_policy_command(show_in_private, connection, output).await
        }
        PolicyCommand::Progress { wait } => {
            show_progress(&connection.authorize_as_person("show the backlog")?, wait, output).await
        }
    }
}

async fn update_policy(client: &Client, edit: impl FnOnce(Policy) -> PolicyUpdate, output: Output) -> Result<()> {
    let (policy, etag) = client.get_policy_with_etag().await?;
    save_change(client, &edit(policy), etag.as_deref(), output).await
}

/// With a token from the environment, asks only if the change would erase a memory.
async fn set_retention(args: &SetArgs, connection: &Connection, output: Output) -> Result<()> {
    let mut previewed =
        if connection.is_from_profile() { None } else { Some(preview_change(args, connection.client()).await?) };
    let is_confirmed = args.yes || previewed.as_ref().is_some_and(|previewed| previewed.erased_count == 0);
    let describe_erasure = async |client: &Client| {
        let previewed = match &previewed {
            Some(previewed) => previewed,
            None => previewed.insert(preview_change(args, client).await?),
        };
        Ok(format!("This retention erases {} now.", format_memory_count(previewed.erased_count)))
    };
    let client = connection.authorize_irreversible_action(RETENTION_ACTION, is_confirmed, describe_erasure).await?;
    let PreviewedChange { change, etag, erased_count } = previewed.context("the change was not previewed")?;
    if args.yes && erased_count > 0 {
        print_stderr(format_args!("Erasing {}.", format_memory_count(erased_count)));
    }
    save_change(&client, &change, etag.as_deref(), output).await
}

async fn preview_change(args: &SetArgs, client: &Client) -> Result<PreviewedChange> {
    let (policy, etag) = client.get_policy_with_etag().await?;
    let request = PolicyPreviewRequest { policy: args.to_change(policy), text: None };
    let erased_count = client.preview_policy(&request).await?.erased;
    Ok(PreviewedChange { change: request.policy, etag, erased_count })
}

async fn save_change(client: &Client, change: &PolicyUpdate, etag: Option<&str>, output: Output) -> Result<()> {
    output.print_result(&client.update_policy_if_match(change, etag).await?, format_policy)?;
    let reprojecting_count = client.get_backlog().await?.reprojecting;
    if reprojecting_count > 0 {
        let memories = format_memory_count(reprojecting_count);
        print_stderr(format_args!("It has yet to reach {memories}: `cordon policy progress --wait` follows that."));
    }
    Ok(())
}

impl SetArgs {
    fn to_change(&self, mut policy: Policy) -> PolicyUpdate {
        for (audience, duration) in &self.retention {
            match duration {
                Some(duration) => policy.retention_seconds.insert(*audience, *duration),
                None => policy.retention_seconds.remove(audience),
            };
        }
        policy.approvals.extend(self.approvals.iter().copied());
        PolicyUpdate {
            show_in_private: self.show_in_private.clone(),
            retention_seconds: (!self.retention.is_empty()).then_some(policy.retention_seconds),
            approvals: (!self.approvals.is_empty()).then_some(policy.approvals),
            max_grant_seconds: self.max_grant,
            max_grant_reads: self.max_grant_reads,
            ..PolicyUpdate::default()
        }
    }
}

impl PolicyListArgs {
    fn into_change(self, policy: Policy, is_adding: bool) -> PolicyUpdate {
        let mut change = PolicyUpdate::default();
        let list = match self.list {
            PolicyList::Terms => change.terms.insert(policy.terms),
            PolicyList::Patterns => change.patterns.insert(policy.patterns),
            PolicyList::Allow => change.allow.insert(policy.allow),
        };
        if is_adding {
            let new_values: Vec<_> = self.values.into_iter().filter(|value| !list.contains(value)).collect();
            list.extend(new_values);
        } else {
            list.retain(|value| !self.values.contains(value));
        }
        change
    }
}

async fn run_personal_policy_command(
    show_in_private: Option<Vec<Category>>,
    connection: &Connection,
    output: Output,
) -> Result<()> {
    let policy = match show_in_private {
        None => connection.authorize_as_person("show your own policy")?.get_personal_policy().await?,
        Some(show_in_private) => {
            let categories = if show_in_private.is_empty() { "nothing".into() } else { format_cell(&show_in_private) };
            let client =
                connection.authorize_as_person(&format!("leave {categories} unmasked in your private memories"))?;
            client.set_personal_policy(&PersonalPolicy { show_in_private }).await?
        }
    };
    output.print_result(&policy, |policy| format!("shown in private  {}", format_cell(&policy.show_in_private)))
}

async fn show_progress(client: &Client, wait: bool, output: Output) -> Result<()> {
    let mut backlog = client.get_backlog().await?;
    let total = backlog.reprojecting;
    let progress_bar = create_progress_bar(total);
    while wait && backlog.reprojecting > 0 {
        progress_bar.set_position(total.saturating_sub(backlog.reprojecting));
        tokio::time::sleep(POLL_INTERVAL).await;
        backlog = client.get_backlog().await?;
    }
    progress_bar.finish_and_clear();
    output.print_result(&backlog, |Backlog { pending, reprojecting, withheld, .. }| {
        format!("to reproject  {reprojecting}\nto classify   {pending}\nwithheld      {withheld}")
    })
}

fn format_policy(policy: &Policy) -> String {
    let format_strings = |values: &[String]| escape_line(&format_cell(values.iter().map(|value| format!("`{value}`"))));
    let retention = policy.retention_seconds.iter().map(|(audience, duration)| format!("{audience}={duration}s"));
    let approvals = policy.approvals.iter().map(|(category, count)| format!("{category}={count}"));
    let fields = [
        ("shown in private", format_cell(&policy.show_in_private)),
        ("terms", format_strings(&policy.terms)),
        ("patterns", format_strings(&policy.patterns)),
        ("allow", format_strings(&policy.allow)),
        ("retention", format_cell(retention)),
        ("approvals", format_cell(approvals)),
        ("longest grant", format!("{}s", policy.max_grant_seconds)),
        ("most reads", policy.max_grant_reads.to_string()),
    ];
    join_items(fields.map(|(label, value)| format!("{label:18}{value}")), "\n")
}

fn parse_retention(text: &str) -> Result<(AudienceKind, Option<u32>), String> {
    let (audience, duration) = text.split_once('=').ok_or("expected AUDIENCE=SPAN, such as channel=90d")?;
    let audience = audience.parse().map_err(|_| "expected private, conversation, channel or workspace before =")?;
    Ok((audience, (duration != "forever").then(|| parse_seconds(duration)).transpose()?))
}

fn parse_approvals(text: &str) -> Result<(Category, u32), &'static str> {
    let parsed = text.split_once('=').and_then(|(name, count)| Some((name.parse().ok()?, count.parse().ok()?)));
    parsed.ok_or("expected CATEGORY=COUNT, such as health=2")
}
