//! `cordon operator reapply`: checks audit exports, applies their removals, and releases the restored tenants.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{BufRead, BufReader, BufWriter, Seek, Write},
    path::PathBuf,
};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use cordon_core::{
    Name,
    api::{AuditEvent, AuditExportLine},
};
use cordon_service::{
    export_check::{ExportCheck, TenantExport},
    replay::{AuditReplay, ReplayOutcome, complete_replay, is_restriction},
};
use cordon_store::Store;

use crate::{
    output::{escape_line, print_stderr, print_stdout},
    server::{backup::open_input, replay_gate::describe_pending_replays},
};

#[derive(Args)]
pub struct ReapplyArgs {
    /// Audit events as JSON Lines, or - for a pipe. The files may overlap, and may be of several tenants
    #[arg(value_name = "FILE", required_unless_present = "nothing_to_reapply")]
    files: Vec<PathBuf>,
    /// Let servers start although the export has changes that it cannot apply; you set those again yourself
    #[arg(long, conflicts_with = "nothing_to_reapply")]
    accept_unapplied: bool,
    /// Let servers start without an export, because nothing was erased, revoked or removed after the backup
    #[arg(long, conflicts_with = "files")]
    nothing_to_reapply: bool,
    /// Limit --nothing-to-reapply to this tenant; may be repeated [default: all]
    #[arg(long = "tenant", value_name = "TENANT", conflicts_with = "files")]
    tenants: Vec<Name>,
}

/// The number of events that need manual review, by tenant and then by description.
type UnappliedCounts = BTreeMap<Name, BTreeMap<String, u64>>;

pub async fn run(store: &Store, args: ReapplyArgs) -> Result<()> {
    if args.nothing_to_reapply {
        skip_replays(store, &args.tenants).await?;
    } else {
        reapply_exports(store, &args.files, args.accept_unapplied).await?;
    }
    let description = describe_pending_replays(&store.reader().list_pending_replays().await?);
    print_stderr(description.as_deref().unwrap_or("No tenant has anything left to reapply, so servers can start."));
    Ok(())
}

async fn skip_replays(store: &Store, only_tenants: &[Name]) -> Result<()> {
    let tenants = store.reader().list_tenants().await?;
    if let Some(tenant) = only_tenants.iter().find(|tenant| !tenants.contains(tenant)) {
        bail!("there is no tenant {tenant}");
    }
    for replay in store.reader().list_pending_replays().await? {
        if only_tenants.is_empty() || only_tenants.contains(&replay.tenant) {
            complete_replay(store, &replay.tenant, None).await?;
            print_stdout(format_args!("{}: stays as it was at {}.", replay.tenant, replay.backup_taken_at))?;
        }
    }
    Ok(())
}

async fn reapply_exports(store: &Store, files: &[PathBuf], accepts_unapplied: bool) -> Result<()> {
    let (exports, restrictions) = read_exports(store, files).await?;
    ensure!(!exports.is_empty(), "the export has no event of any tenant of this store; nothing was applied");
    for (tenant, export) in &exports {
        if let Some(defect) = export.find_defect().filter(|defect| defect.is_foreign()) {
            bail!("{tenant}: {defect}. Nothing was applied");
        }
    }
    let unapplied_counts = apply_restrictions(store, restrictions).await?;
    let mut failures = Vec::new();
    for (tenant, export) in &exports {
        let unapplied = unapplied_counts.get(tenant);
        for (description, count) in unapplied.into_iter().flatten() {
            print_stderr(format_args!("Not applied in {tenant}: {count} of {description}."));
        }
        let is_pending = export.pending_replay.is_some();
        if let Some(defect) = export.find_defect() {
            failures.push(format!("{tenant}: {defect}."));
        } else if is_pending && unapplied.is_some() && !accepts_unapplied {
            failures.push(format!(
                "{tenant}: the export does not hold the settings of the changes above, so the store has the backup's, \
                 which may be looser. Run this again with --accept-unapplied, start a server that only admins can \
                 reach, and make those changes again."
            ));
        } else {
            let AuditEvent { sequence, at, .. } = export.last_event;
            if is_pending {
                complete_replay(store, tenant, Some(sequence)).await?;
            }
            print_stdout(format_args!("{tenant}: reapplied up to event {sequence}, of {at}."))?;
        }
    }
    ensure!(failures.is_empty(), "the replay is not complete.\n{}", failures.join("\n"));
    Ok(())
}

/// Reads `files` without applying anything. Also returns a temporary file of the events that may restrict access,
/// because a pipe cannot be read twice.
async fn read_exports(store: &Store, files: &[PathBuf]) -> Result<(BTreeMap<Name, TenantExport>, File)> {
    let mut check = ExportCheck::start(store).await?;
    let mut restrictions = BufWriter::new(tempfile::tempfile().context("cannot create a temporary file")?);
    let mut unknown_tenant_count = 0_u64;
    for file in files {
        for (line_number, text) in (1_u64..).zip(open_input(file)?.lines()) {
            let text = text.with_context(|| format!("cannot read line {line_number} of {}", file.display()))?;
            let text = text.trim_start_matches('\u{feff}').trim();
            if text.is_empty() {
                continue;
            }
            let Ok(line) = serde_json::from_str::<AuditExportLine>(text) else {
                bail!(
                    "line {line_number} of {} is truncated, or is not an audit event in JSON Lines; nothing was \
                     applied",
                    file.display()
                );
            };
            if !check.add_line(&line).await? {
                unknown_tenant_count += 1;
            } else if is_restriction(&line.event) {
                writeln!(restrictions, "{text}").context("cannot write a temporary file")?;
            }
        }
    }
    if unknown_tenant_count > 0 {
        print_stderr(format_args!("{unknown_tenant_count} lines are of tenants that this store does not have."));
    }
    let mut restrictions = restrictions.into_inner().context("cannot write a temporary file")?;
    restrictions.rewind()?;
    Ok((check.into_exports(), restrictions))
}

async fn apply_restrictions(store: &Store, restrictions: File) -> Result<UnappliedCounts> {
    let mut replay = AuditReplay::start(store).await?;
    let (mut applied_count, mut already_applied_count) = (0_u64, 0_u64);
    let mut unapplied_counts = UnappliedCounts::new();
    for text in BufReader::new(restrictions).lines() {
        let event: AuditEvent = serde_json::from_str(&text?)?;
        match replay.apply_event(&event).await? {
            ReplayOutcome::Applied => applied_count += 1,
            ReplayOutcome::AlreadyApplied => already_applied_count += 1,
            ReplayOutcome::NeedsManualReview => {
                let target = event.target.map(|target| format!(" ({})", escape_line(&target))).unwrap_or_default();
                let actor = event.user.or(event.app).map_or("the operator".to_owned(), |name| name.to_string());
                let description = format!("{}{target} by {actor}", event.action);
                *unapplied_counts.entry(event.tenant).or_default().entry(description).or_default() += 1;
            }
            ReplayOutcome::Irrelevant => {}
        }
    }
    print_stdout(format_args!("Applied {applied_count} lines again; {already_applied_count} were in effect already."))?;
    Ok(unapplied_counts)
}
