//! Writes memories as JSON Lines, one page at a time.

use std::io::{BufWriter, Write};

use anyhow::Result;
use cordon_client::{
    Client,
    api::{Memory, MemoryOriginal, MemoryQuery, MemoryStatus, Order, PageQuery},
};

use crate::output::{ListLimit, format_memory_count, print_stderr, to_escaped_json};

/// Writes originals if `is_unmasked`, else projections. Returns the number of memories written.
pub async fn write_memories(client: &Client, is_unmasked: bool, writer: impl Write) -> Result<u64> {
    let mut writer = BufWriter::new(writer);
    let mut skipped_count = 0;
    let listed_count = if is_unmasked {
        let fetch_page = async |query| client.list_originals(&query).await.map(|page| (page.originals, page.next));
        let write_page = |page: Vec<MemoryOriginal>| page.iter().try_for_each(|item| write_line(&mut writer, item));
        ListLimit::ALL.for_each_page(fetch_page, write_page).await?
    } else {
        let fetch_page = async |PageQuery { limit, cursor }| {
            let query = MemoryQuery { order: Some(Order::Oldest), limit, cursor, ..MemoryQuery::default() };
            client.list_memories(&query).await.map(|page| (page.memories, page.next))
        };
        let write_page = |page: Vec<Memory>| {
            let ready: Vec<_> = page.iter().filter(|memory| memory.status == MemoryStatus::Ready).collect();
            skipped_count += page.len() - ready.len();
            ready.iter().try_for_each(|item| write_line(&mut writer, item))
        };
        ListLimit::ALL.for_each_page(fetch_page, write_page).await?
    };
    writer.flush()?;
    if skipped_count > 0 {
        let memories = format_memory_count(skipped_count as u64);
        print_stderr(format_args!(
            "Left out {memories} with no projection (pending or withheld). --originals has them."
        ));
    }
    Ok((listed_count - skipped_count) as u64)
}

fn write_line(writer: &mut impl Write, value: &impl serde::Serialize) -> Result<()> {
    Ok(writeln!(writer, "{}", to_escaped_json(value)?)?)
}
