//! Arguments and value parsers that several commands share.

use std::{
    io::{self, IsTerminal, Read},
    str::FromStr,
};

use anyhow::{Context, Result, ensure};
use clap::{
    Args,
    builder::{PossibleValuesParser, TypedValueParser},
};
use cordon_client::{AudienceKind, Client, Name, Role};
use encoding_rs_io::DecodeReaderBytesBuilder;
use jiff::{Span, SpanRelativeTo};
use strum::VariantArray;

use crate::connection::Connection;

#[derive(Args, Clone, Copy)]
pub struct ActorArgs {
    /// Act as the profile's person, not its agent. Asks at the terminal
    #[arg(long, short = 'p')]
    pub in_person: bool,
}

impl ActorArgs {
    pub fn select_client(self, connection: &Connection, action: &str) -> Result<Client> {
        if self.in_person { connection.authorize_as_person(action) } else { Ok(connection.client().clone()) }
    }
}

/// The audience of a write.
#[derive(Args, Clone)]
pub struct DestinationArgs {
    /// Who may see it
    #[arg(long, value_parser = build_enum_parser::<AudienceKind>())]
    pub audience: Option<AudienceKind>,
    /// The channel that may see it. Implies --audience channel
    #[arg(long)]
    pub channel: Option<Name>,
}

impl DestinationArgs {
    pub fn audience_kind(&self) -> Option<AudienceKind> {
        self.audience.or(self.channel.as_ref().map(|_| AudienceKind::Channel))
    }
}

/// Whether users other than the writer can see `audience`, in which case the profile's agent may not write to it.
pub fn is_shared_audience(audience: AudienceKind) -> bool {
    matches!(audience, AudienceKind::Channel | AudienceKind::Workspace)
}

/// Builds a parser for the enum `T` that lists its variants in help and completions.
pub fn build_enum_parser<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantArray + FromStr<Err = strum::ParseError> + Into<&'static str> + Copy + Send + Sync,
{
    PossibleValuesParser::new(T::VARIANTS.iter().map(|variant| Into::<&str>::into(*variant)))
        .try_map(|name| name.parse::<T>())
}

pub fn parse_role(text: &str) -> Result<Role, &'static str> {
    text.parse().map_err(|_| "expected admin, reviewer or investigator")
}

/// Parses a span such as `90s`, `15m`, `2h` or `30d` into seconds. A number without a unit is an error.
pub fn parse_seconds(text: &str) -> Result<u32, String> {
    if let Ok(number) = text.parse::<u64>() {
        return Err(format!("a span needs a unit: write {number}d for days, {number}h, {number}m or {number}s"));
    }
    let parse_span = || {
        let duration = text.parse::<Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
        u32::try_from(duration.as_secs()).ok()
    };
    parse_span().ok_or_else(|| "expected a span such as 90s, 15m, 2h or 30d".to_owned())
}

/// Parses how long to wait: a span, or a number of seconds. A mistaken unit loses nothing here.
pub fn parse_timeout_seconds(text: &str) -> Result<u32, String> {
    text.parse().or_else(|_| parse_seconds(text))
}

/// Joins `words` or, if `words` is empty or just `-`, reads up to `max_bytes` from standard input.
pub fn read_text_argument(words: &[String], max_bytes: usize) -> Result<String> {
    if !words.is_empty() && words != ["-"] {
        return Ok(words.join(" "));
    }
    ensure!(!words.is_empty() || !io::stdin().is_terminal(), "give the text as an argument, or pipe it in");
    let mut bytes = Vec::new();
    let input = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(io::stdin());
    input.take(max_bytes as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() <= max_bytes, "too_large: the text is over its limit of {max_bytes} bytes");
    String::from_utf8(bytes).ok().context("standard input is not UTF-8")
}

/// Reads a line from standard input, without echo at a terminal. A command-line argument is visible to every account.
pub fn read_secret(name: &str) -> Result<String> {
    let secret = if io::stdin().is_terminal() {
        let terminal = console::Term::stderr();
        terminal.write_str(&format!("{name}: "))?;
        terminal.read_secure_line()?
    } else {
        io::stdin().lines().next().transpose()?.unwrap_or_default()
    };
    let secret = Some(secret.trim().to_owned()).filter(|secret| !secret.is_empty());
    secret.with_context(|| format!("no {} was given on standard input", name.to_lowercase()))
}

/// Returns `None` for a repeatable option that was not given, so that the request omits its field.
pub fn into_non_empty<T>(values: Vec<T>) -> Option<Vec<T>> {
    Some(values).filter(|values| !values.is_empty())
}
