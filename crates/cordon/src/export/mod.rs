//! `cordon export`: writes memories to a file or to standard output.

mod json_lines;

use std::{io, path::PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use serde_json::json;

use self::json_lines::write_memories;
use crate::{
    arguments::ActorArgs,
    connection::Connection,
    files,
    output::{Output, format_memory_count},
};

#[derive(Args)]
pub struct ExportArgs {
    /// A new file, which only you can read [default: standard output]
    file: Option<PathBuf>,
    /// Your own memories as you wrote them, with nothing masked
    #[arg(long)]
    originals: bool,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    actor: ActorArgs,
}

pub async fn run(args: ExportArgs, connection: &Connection, output: Output) -> Result<()> {
    let file = args.file.filter(|path| path.as_os_str() != "-");
    if let Some(path) = file.as_ref().filter(|path| path.exists()) {
        ensure!(path.is_file(), "{} is not a plain file: redirect standard output to it", path.display());
        ensure!(args.force, "{} exists: add --force to replace it", path.display());
    }
    let client = match args.originals {
        true => connection.authorize_as_person("export all of your own memories, unmasked")?,
        false => args.actor.select_client(connection, "export all that you can see")?,
    };
    let Some(path) = file else { return write_memories(&client, args.originals, io::stdout()).await.map(drop) };

    // Write to a temporary file, so that an interrupted export cannot be mistaken for a complete one.
    let mut temp_file =
        files::create_sibling_temp_file(&path).with_context(|| format!("cannot write {}", path.display()))?;
    let count = write_memories(&client, args.originals, &mut temp_file).await?;
    files::persist_temp_file(temp_file, &path)?;
    output.print_result(&json!({ "exported": count }), |_| format!("Exported {}.", format_memory_count(count)))
}
