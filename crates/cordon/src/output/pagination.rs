//! Fetches and prints lists one page at a time.

use anyhow::Result;
use clap::Args;
use console::style;
use cordon_client::api::PageQuery;
use serde::Serialize;

use super::{
    escape::escape_line,
    printer::{Output, print_stderr, print_stdout},
};

const MAX_PAGE_SIZE: u32 = 1000;

/// One page's items, and the cursor of the next page.
pub type PageResult<T> = cordon_client::Result<(Vec<T>, Option<String>)>;

#[derive(Args, Clone, Copy)]
pub struct ListLimit {
    /// Show at most this many
    #[arg(long, short = 'n', default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
    /// Show all items
    #[arg(long, conflicts_with = "limit")]
    all: bool,
}

impl ListLimit {
    pub const ALL: Self = Self { limit: u32::MAX, all: true };

    pub fn with_limit(limit: u32) -> Self {
        Self { limit, all: false }
    }

    /// Passes each page to `handle_page`, with only one page in memory at a time. Returns the number of items.
    pub async fn for_each_page<T>(
        self,
        mut fetch_page: impl AsyncFnMut(PageQuery) -> PageResult<T>,
        mut handle_page: impl FnMut(Vec<T>) -> Result<()>,
    ) -> Result<usize> {
        let mut item_count = 0;
        let mut cursor = None;
        loop {
            let remaining_count =
                if self.all { MAX_PAGE_SIZE } else { self.limit.saturating_sub(u32::try_from(item_count)?) };
            if remaining_count == 0 {
                print_stderr(format_args!("That is the first {item_count}. A larger --limit shows more."));
                return Ok(item_count);
            }
            let (items, next_cursor) =
                fetch_page(PageQuery { limit: Some(remaining_count.min(MAX_PAGE_SIZE)), cursor }).await?;
            item_count += items.len();
            handle_page(items)?;
            if next_cursor.is_none() {
                return Ok(item_count);
            }
            cursor = next_cursor;
        }
    }
}

impl Output {
    /// Prints each item as a line of JSON, or as the block of text that `format_item` returns.
    pub async fn print_blocks<T: Serialize>(
        self,
        list_limit: ListLimit,
        fetch_page: impl AsyncFnMut(PageQuery) -> PageResult<T>,
        format_item: impl Fn(&T) -> String,
    ) -> Result<()> {
        let handle_page =
            |items: Vec<T>| items.iter().try_for_each(|item| self.print_result(item, |item| format_item(item) + "\n"));
        self.report_if_empty(list_limit.for_each_page(fetch_page, handle_page).await?);
        Ok(())
    }

    /// Prints each item as a line of JSON, or as a row under `header`.
    pub async fn print_table<T: Serialize, const COLUMNS: usize>(
        self,
        list_limit: ListLimit,
        fetch_page: impl AsyncFnMut(PageQuery) -> PageResult<T>,
        header: [&str; COLUMNS],
        format_row: impl Fn(&T) -> [String; COLUMNS],
    ) -> Result<()> {
        let mut widths = header.map(str::len);
        let mut header = Some(header.map(str::to_owned));
        let handle_page = |items: Vec<T>| {
            if self.json || items.is_empty() {
                return items.iter().try_for_each(|item| self.print_result(item, |_| String::new()));
            }
            let rows: Vec<_> = items.iter().map(|item| format_row(item).map(|cell| escape_line(&cell))).collect();
            for row in &rows {
                for (width, cell) in widths.iter_mut().zip(row) {
                    *width = cell.chars().count().max(*width);
                }
            }
            if let Some(header) = header.take() {
                print_stdout(style(align_cells(&header, &widths)).bold())?;
            }
            rows.iter().try_for_each(|row| print_stdout(align_cells(row, &widths)))
        };
        self.report_if_empty(list_limit.for_each_page(fetch_page, handle_page).await?);
        Ok(())
    }

    fn report_if_empty(self, item_count: usize) {
        if item_count == 0 && !self.json {
            print_stderr("There are none.");
        }
    }
}

fn align_cells(cells: &[String], widths: &[usize]) -> String {
    let padded: String = cells.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
    padded.trim_end().to_owned()
}
