//! `cordon backup` and `cordon restore`.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, BufWriter, IsTerminal},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use clap::Args;
use cordon_service::replay::build_restore_record;
use cordon_store::{Clock, OpenedStore, Store, StoreError};

use super::{
    replay_gate::describe_pending_replays,
    settings::{StoreSettings, flatten_error},
};
use crate::{files, output::print_stderr};

#[derive(Args)]
pub struct BackupArgs {
    /// The backup's file, or - for a pipe
    file: PathBuf,
    #[command(flatten)]
    store: StoreSettings,
}

pub async fn back_up_store(args: BackupArgs) -> Result<()> {
    let OpenedStore { store, key_file, .. } = args.store.open_existing().await?;
    let summary = if args.file == Path::new("-") {
        ensure!(!io::stdout().is_terminal(), "a backup is not text; name a file, or pipe it");
        store.write_backup(BufWriter::new(io::stdout())).await?
    } else {
        ensure!(!args.file.exists(), "{} exists already, and a backup replaces nothing", args.file.display());
        let write_error_context = || format!("cannot write {}", args.file.display());
        let temp_file = files::create_sibling_temp_file(&args.file).with_context(write_error_context)?;
        let summary = store.write_backup(BufWriter::new(temp_file.as_file())).await?;
        files::persist_temp_file(temp_file, &args.file).with_context(write_error_context)?;
        summary
    };
    store.close().await;
    print_stderr(format_args!("Backed up {} rows, as of {}.", summary.row_count, summary.taken_at));
    print_stderr(format_args!(
        "Restoring it needs the master key that is now in {}. The backup does not hold it.",
        key_file.display()
    ));
    Ok(())
}

pub async fn restore_store(args: BackupArgs) -> Result<()> {
    let location = args.store.get_location()?;
    let restored = Store::restore(
        &location,
        &args.store.get_key_source()?,
        open_input(&args.file)?,
        build_restore_record,
        Clock::system(),
    )
    .await;
    let (summary, pending_replays) = restored.map_err(|error| match error {
        StoreError::MissingKey(_) | StoreError::WrongKey(_) => {
            flatten_error(format!("{error}. A backup needs the key that its store had when it was taken"))
        }
        _ => flatten_error(error),
    })?;
    print_stderr(format_args!(
        "Restored {} rows into {location}, as they were at {}.",
        summary.row_count, summary.taken_at
    ));
    print_stderr("Every open request and grant has ended. A server builds its index anew when it starts.");
    if let Some(description) = describe_pending_replays(&pending_replays) {
        print_stderr(description);
    }
    Ok(())
}

pub(super) fn open_input(path: &Path) -> Result<Box<dyn BufRead>> {
    if path == Path::new("-") {
        return Ok(Box::new(io::stdin().lock()));
    }
    Ok(Box::new(BufReader::new(File::open(path).with_context(|| format!("cannot read {}", path.display()))?)))
}
