//! The options that control how rows are parsed and mapped to memories.

use clap::Args;
use encoding_rs::Encoding;

use super::{dates::DateOrder, formats::Format};
use crate::arguments::DestinationArgs;

#[derive(Args, Clone)]
pub struct ImportOptions {
    #[command(flatten)]
    pub destination: DestinationArgs,
    /// Give each memory of a Cordon export its exported audience, instead of private
    #[arg(long, conflicts_with_all = ["audience", "channel"])]
    pub keep_audience: bool,
    /// The project of rows that specify none
    #[arg(long)]
    pub project: Option<cordon_client::Name>,
    /// Add this tag to each memory. May be repeated
    #[arg(long = "tag", short, value_name = "TAG")]
    pub tags: Vec<String>,
    /// Take only this user's rows from a file that has a user_id, as mem0's does
    #[arg(long, value_name = "ID")]
    pub user_id: Option<String>,
    /// [default: from the file's extension]
    #[arg(long, value_enum)]
    pub format: Option<Format>,
    /// How to read a date such as 01/02/2027
    #[arg(long, value_enum)]
    pub dates: Option<DateOrder>,
    /// For a file with no byte-order mark that is not UTF-8, such as windows-1252
    #[arg(long, value_parser = parse_encoding)]
    pub encoding: Option<&'static Encoding>,
}

fn parse_encoding(label: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label(label.as_bytes()).ok_or("expected an encoding, such as windows-1252 or utf-16le")
}
