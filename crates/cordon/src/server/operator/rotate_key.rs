//! `cordon operator rotate-key`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Args;
use cordon_service::{finish_reencryption, operator};
use cordon_store::{ReencryptionProgress, Store};

use crate::output::print_stderr;

#[derive(Args)]
pub struct RotateKeyArgs {
    /// Switch to the key in this file, which is created if missing, and leave the current key file unchanged
    #[arg(long, value_name = "FILE")]
    to: Option<PathBuf>,
    /// Return once the new keys are in use, and leave the re-encryption of existing data to the servers
    #[arg(long)]
    no_wait: bool,
    /// Replace no key, and finish the re-encryption that an earlier rotation began
    #[arg(long, conflicts_with_all = ["to", "no_wait"])]
    resume: bool,
}

const RESUME_HINT: &str = "Any server or worker continues it, and so does: cordon operator rotate-key --resume";

pub async fn rotate_key(store: &Store, key_file: &Path, args: RotateKeyArgs) -> Result<()> {
    if !args.resume {
        let old_key_file = operator::rotate_keys(store, args.to.as_deref()).await?;
        let new_key_file = args.to.as_deref().unwrap_or(key_file);
        print_stderr(format_args!("The master key is now the one in {}. Back it up.", new_key_file.display()));
        print_stderr("Every server and worker needs it: one that cannot read it serves nothing until it can.");
        print_stderr(format_args!(
            "The old key, in {}, opens nothing that is written from now on.\n\
            Earlier backups need it; destroy it with the last of them.",
            old_key_file.display()
        ));
    }
    if args.no_wait {
        if let Some(progress) = store.reader().get_reencryption_progress().await? {
            let remaining_count = progress.total_row_count - progress.done_row_count;
            print_stderr(format_args!("Re-encryption has {remaining_count} rows left. {RESUME_HINT}"));
        }
        return Ok(());
    }
    let report = |ReencryptionProgress { done_row_count, total_row_count }| {
        print_stderr(format_args!("Re-encrypted {done_row_count} of {total_row_count} rows. Interrupting is safe."));
    };
    finish_reencryption(store, report).await.with_context(|| format!("re-encryption stopped. {RESUME_HINT}"))?;
    print_stderr("Every row is encrypted with the newest keys, and the retired keys are deleted from the store.");
    Ok(())
}
