//! Command output: JSON for scripts, or text in which stored content cannot control the terminal.

mod escape;
mod format;
mod pagination;
mod printer;

pub use escape::{escape_controls, escape_line, to_escaped_json};
pub use format::{
    format_access_request, format_audience, format_bool, format_cell, format_count, format_erased_count,
    format_findings, format_memory, format_memory_count, format_quoted_text, format_text, format_text_fields,
    format_timestamp, join_items,
};
pub use pagination::ListLimit;
pub use printer::{Output, create_progress_bar, format_error, print_stderr, print_stdout};
