//! Validates every row, then uploads or previews the valid rows.

use std::{collections::BTreeSet, path::PathBuf, sync::Arc, thread};

use anyhow::{Result, anyhow, bail, ensure};
use clap::Args;
use cordon_client::Client;
use tokio::sync::mpsc;

use super::{
    options::ImportOptions,
    preview::preview_entries,
    reader::{ImportEntry, ReadEvent, read_sources},
    source::Sources,
    upload::{ImportSummary, UploadOptions, upload_entries},
};
use crate::{
    arguments::{ActorArgs, is_shared_audience},
    connection::Connection,
    output::{Output, escape_line, format_audience, format_cell, format_count, format_memory_count, print_stderr},
};

const MAX_REPORTED_ERRORS: u64 = 20;
/// How many rows are buffered ahead of the upload. Each may be a megabyte.
const READ_AHEAD_ROWS: usize = 32;

#[derive(Args)]
pub struct ImportArgs {
    /// Files, directories of Markdown, or `-` for standard input
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    options: ImportOptions,
    /// Show what would be masked, and store nothing
    #[arg(long)]
    dry_run: bool,
    /// Report invalid rows and import the rest. By default one invalid row aborts the import
    #[arg(long)]
    skip_bad: bool,
    /// Store rows again whose memories were erased or have expired since an earlier import. By default they are skipped
    #[arg(long)]
    restore_erased: bool,
    #[command(flatten)]
    actor: ActorArgs,
}

/// The result of the first pass.
#[derive(Default)]
struct ValidationReport {
    valid_count: u64,
    invalid_count: u64,
    /// The shared audiences that at least one memory would be written to.
    shared_audiences: BTreeSet<String>,
}

pub async fn run(args: ImportArgs, connection: &Connection, output: Output) -> Result<()> {
    let sources = Arc::new(Sources::from_paths(&args.paths, args.options.format)?);
    let report = validate_sources(&sources, &args)?;
    if report.invalid_count > 0 && !args.skip_bad {
        let rows = format_count(report.invalid_count, "bad row", "bad rows");
        bail!("nothing was imported, because of {rows}. Fix the file, or add --skip-bad");
    }
    ensure!(report.valid_count > 0, "found no memories to import");
    let client = select_import_client(&report, &args, connection)?;

    let (sender, mut entries) = mpsc::channel::<ImportEntry>(READ_AHEAD_ROWS);
    let options = args.options.clone();
    let reader = thread::spawn(move || {
        read_sources(&sources, &options, &mut |event| match event {
            ReadEvent::Valid(entry) => sender.blocking_send(*entry).map_err(|_| anyhow!("the upload has stopped")),
            ReadEvent::Invalid(_) | ReadEvent::Warning(_) => Ok(()),
        })
    });
    let join_reader = || reader.join().map_err(|_| anyhow!("reading the files failed"))?;
    if args.dry_run {
        preview_entries(&client, &mut entries, output).await?;
        return join_reader();
    }
    let upload_options = UploadOptions { skip_bad: args.skip_bad, restore_erased: args.restore_erased };
    let mut summary = upload_entries(&client, &mut entries, report.valid_count, upload_options).await?;
    join_reader()?;
    let sent_count = summary.imported + summary.already_there + summary.skipped;
    ensure!(
        sent_count == report.valid_count,
        "a file changed during the import: run it again, to check and add the rest"
    );
    summary.skipped += report.invalid_count;
    output.print_result(&summary, ImportSummary::format_counts)?;
    ensure!(summary.withheld == 0, "{} withheld, and no search finds those", format_memory_count(summary.withheld));
    Ok(())
}

fn validate_sources(sources: &Sources, args: &ImportArgs) -> Result<ValidationReport> {
    let mut report = ValidationReport::default();
    read_sources(sources, &args.options, &mut |event| {
        match event {
            ReadEvent::Valid(entry) => {
                report.valid_count += 1;
                let shared = entry.memory.audience.filter(|audience| is_shared_audience(*audience));
                report.shared_audiences.extend(shared.map(|kind| format_audience(kind, entry.memory.channel.as_ref())));
            }
            ReadEvent::Invalid(message) => {
                report.invalid_count += 1;
                // With `skip_bad`, every skipped row is reported.
                if report.invalid_count <= MAX_REPORTED_ERRORS || args.skip_bad {
                    print_stderr(escape_line(&message));
                }
            }
            ReadEvent::Warning(warning) => print_stderr(escape_line(&warning)),
        }
        Ok(())
    })?;
    Ok(report)
}

fn select_import_client(report: &ValidationReport, args: &ImportArgs, connection: &Connection) -> Result<Client> {
    let memories = format_memory_count(report.valid_count);
    if args.dry_run || report.shared_audiences.is_empty() {
        return args.actor.select_client(connection, &format!("import {memories}"));
    }
    connection
        .authorize_as_person(&format!("import {memories}, sharing with the {}", format_cell(&report.shared_audiences)))
}
