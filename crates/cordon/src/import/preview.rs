//! `cordon import --dry-run`: prints what would be masked.

use anyhow::{Context, Result};
use console::style;
use cordon_client::{
    Client,
    api::{Classification, NewMemory, TextBody},
};
use futures_util::{StreamExt, stream};
use serde_json::json;
use tokio::sync::mpsc::Receiver;

use super::reader::ImportEntry;
use crate::output::{Output, escape_line, format_findings, format_memory_count, format_quoted_text, print_stderr};

const MAX_CONCURRENT_REQUESTS: usize = 4;

pub async fn preview_entries(client: &Client, entries: &mut Receiver<ImportEntry>, output: Output) -> Result<()> {
    let classify = async |mut entry: ImportEntry| {
        let NewMemory { title, summary, content, tags, .. } = &mut entry.memory;
        let text =
            TextBody { title: title.take(), summary: summary.take(), content: content.take(), tags: tags.take() };
        let classification = client.classify_text(&text).await.with_context(|| entry.location.clone());
        (entry, classification)
    };
    let mut responses =
        stream::poll_fn(|context| entries.poll_recv(context)).map(classify).buffered(MAX_CONCURRENT_REQUESTS);
    let (mut memory_count, mut masked_count) = (0, 0);
    while let Some((ImportEntry { location, memory, .. }, classification)) = responses.next().await {
        let Classification { projection, findings } = classification?;
        let is_protected = memory.protect == Some(true);
        let is_masked = is_protected || !findings.is_empty();
        memory_count += 1;
        masked_count += u64::from(is_masked);
        if !is_masked && !output.json {
            continue;
        }
        let visible_projection = (!is_protected).then_some(&projection);
        let line = json!({
            "place": location, "projection": visible_projection, "findings": findings, "protect": is_protected,
            "audience": memory.audience, "channel": memory.channel, "project": memory.project,
            "thread": memory.thread, "occurred_at": memory.occurred_at,
        });
        output.print_result(&line, |_| {
            let masking = if is_protected { "all of it is protected".to_owned() } else { format_findings(&findings) };
            format!(
                "{}  {}{}\n",
                style(escape_line(&location)).cyan(),
                style(masking).yellow(),
                format_quoted_text(visible_projection)
            )
        })?;
    }
    print_stderr(format_args!(
        "Nothing was stored. Of {}, {masked_count} would have something masked.",
        format_memory_count(memory_count)
    ));
    Ok(())
}
