//! Configures logging. Logs never contain a caller's text.

use std::io::IsTerminal;

use tracing::Level;
use tracing_subscriber::{EnvFilter, filter::filter_fn, prelude::*};

pub fn init_logging() -> anyhow::Result<()> {
    let env_filter = EnvFilter::try_from_env("CORDON_LOG").unwrap_or_else(|_| EnvFilter::new("warn,cordon=info"));
    // Libraries log whole payloads below the WARN level, so `CORDON_LOG` cannot enable those events. rmcp quotes
    // clients at every level.
    let privacy_filter = filter_fn(|event| {
        event.target().starts_with("cordon") || (*event.level() <= Level::WARN && !event.target().starts_with("rmcp"))
    });
    let format_layer = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).log_internal_errors(false);
    let format_layer = match std::env::var("CORDON_LOG_FORMAT").unwrap_or_default().as_str() {
        "" | "text" => format_layer.with_ansi(std::io::stderr().is_terminal()).boxed(),
        "json" => format_layer.json().flatten_event(true).boxed(),
        _ => anyhow::bail!("CORDON_LOG_FORMAT must be `text` or `json`"),
    };
    tracing_subscriber::registry().with(env_filter).with(privacy_filter).with(format_layer).init();

    // A panic's message can quote the text that caused it.
    std::panic::set_hook(Box::new(|panic| {
        tracing::error!(location = panic.location().map(ToString::to_string), "a task panicked");
    }));
    Ok(())
}
