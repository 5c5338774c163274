//! Edits Cordon's entries in a coding agent's settings files, and preserves all other entries.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use serde::Serialize;
use serde_json::{Map, Value, json};
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, value};

use super::coding_agent::CodingAgent;
use crate::{connection::AGENT_FILE_VARIABLE, environment::read_env_var, files};

const SERVER_NAME: &str = "cordon";
/// An upper bound enforced by the agent. A hook exits by itself in under two seconds.
const HOOK_TIMEOUT_SECONDS: u32 = 5;

/// The MCP server and hooks to register. The settings hold only paths, never a token.
pub struct Integration {
    pub program: String,
    pub credentials_path: String,
    pub is_recall_enabled: bool,
    pub is_capture_enabled: bool,
}

/// A planned change to one settings file.
#[derive(Serialize)]
pub struct FileEdit {
    pub path: PathBuf,
    /// Cordon's entries after the change. The file's other entries may hold secrets, and are never printed.
    pub entries: Value,
    #[serde(skip)]
    pub text: String,
}

/// Returns the edits that add `integration` to the agent's settings or, for `None`, remove Cordon's entries.
pub fn plan_edits(agent: CodingAgent, integration: Option<&Integration>) -> Result<Vec<FileEdit>> {
    let (servers_path, hooks_path) = get_settings_paths(agent)?;
    let server = integration.map(|integration| {
        json!({
            "type": "stdio",
            "command": integration.program,
            "args": ["mcp"],
            "env": { AGENT_FILE_VARIABLE: integration.credentials_path },
        })
    });
    let servers_text = match agent {
        CodingAgent::Codex => edit_toml(&servers_path, integration),
        _ => edit_json(&servers_path, |settings| set_server(settings, server.clone())),
    };
    let commands =
        integration.map(|integration| build_hook_commands(agent, integration)).transpose()?.unwrap_or_default();
    let hooks_text = edit_json(&hooks_path, |settings| set_hooks(settings, agent, &commands));

    let hook_entries = commands.iter().map(|(event, command)| json!({ *event: command })).collect();
    let mut edits = Vec::new();
    for (path, text, entries) in
        [(servers_path, servers_text, json!(Vec::from_iter(server))), (hooks_path, hooks_text, hook_entries)]
    {
        let text = text.with_context(|| format!("nothing was changed, because of {}", path.display()))?;
        edits.extend(text.map(|text| FileEdit { path, entries, text }));
    }
    Ok(edits)
}

/// Returns the `command` of Cordon's MCP server in the agent's settings, if that entry exists.
pub fn find_registered_program(agent: CodingAgent) -> Result<Option<PathBuf>> {
    let (path, _) = get_settings_paths(agent)?;
    let text = read_settings(&path)?;
    parse_server_command(agent, &text).with_context(|| path.display().to_string())
}

fn parse_server_command(agent: CodingAgent, text: &str) -> Result<Option<PathBuf>> {
    match agent {
        CodingAgent::Codex => {
            let settings = parse_toml(text)?;
            let server = settings.get("mcp_servers").and_then(|servers| servers.get(SERVER_NAME));
            Ok(server.and_then(|server| server.get("command")?.as_str()).map(PathBuf::from))
        }
        _ => {
            let settings = parse_json(text)?;
            let server = settings.get("mcpServers").and_then(|servers| servers.get(SERVER_NAME));
            Ok(server.and_then(|server| server.get("command")?.as_str()).map(PathBuf::from))
        }
    }
}

/// Returns the paths of the agent's MCP server settings and of its hook settings.
fn get_settings_paths(agent: CodingAgent) -> Result<(PathBuf, PathBuf)> {
    let home = etcetera::home_dir().context("cannot find the home directory")?;
    let read_directory_override = |variable| read_env_var(variable).map(PathBuf::from);
    Ok(match agent {
        CodingAgent::ClaudeCode => match read_directory_override("CLAUDE_CONFIG_DIR") {
            Some(directory) => (directory.join(".claude.json"), directory.join("settings.json")),
            None => (home.join(".claude.json"), home.join(".claude/settings.json")),
        },
        CodingAgent::Codex => {
            let directory = read_directory_override("CODEX_HOME").unwrap_or_else(|| home.join(".codex"));
            (directory.join("config.toml"), directory.join("hooks.json"))
        }
        CodingAgent::Cursor => (home.join(".cursor/mcp.json"), home.join(".cursor/hooks.json")),
    })
}

fn read_settings(path: &Path) -> Result<String> {
    Ok(files::read_if_present(path)?.unwrap_or_default().trim_start_matches('\u{feff}').to_owned())
}

/// Errors give only a line number: the parsers' messages quote the file, which may hold other servers' keys.
fn parse_json(text: &str) -> Result<Map<String, Value>> {
    if text.trim().is_empty() {
        return Ok(Map::new());
    }
    serde_json::from_str(text).map_err(|error| anyhow!("it is not a plain JSON object, at line {}", error.line()))
}

fn parse_toml(text: &str) -> Result<DocumentMut> {
    text.parse().map_err(|error: toml_edit::TomlError| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        anyhow!("it is not valid TOML, at line {}", before.matches('\n').count() + 1)
    })
}

/// Returns the file's new text, or `None` if `edit` changes nothing.
fn edit_json(path: &Path, edit: impl FnOnce(&mut Map<String, Value>) -> Result<()>) -> Result<Option<String>> {
    let before = parse_json(&read_settings(path)?)?;
    let mut after = before.clone();
    edit(&mut after)?;
    Ok(if after == before { None } else { Some(serde_json::to_string_pretty(&after)? + "\n") })
}

/// Applies `edit` to the object under `key`. Creates the object if it is missing, and removes it if `edit` empties it.
fn edit_object(
    settings: &mut Map<String, Value>,
    key: &str,
    edit: impl FnOnce(&mut Map<String, Value>) -> Result<()>,
) -> Result<()> {
    let was_empty = settings.get(key).and_then(Value::as_object).is_some_and(Map::is_empty);
    let object = settings.entry(key).or_insert_with(|| json!({})).as_object_mut();
    let object = object.with_context(|| format!("its `{key}` is not an object"))?;
    edit(object)?;
    if object.is_empty() && !was_empty {
        settings.shift_remove(key);
    }
    Ok(())
}

fn set_server(settings: &mut Map<String, Value>, server: Option<Value>) -> Result<()> {
    edit_object(settings, "mcpServers", |servers| {
        let is_cordon_entry =
            servers.get(SERVER_NAME).map(|entry| entry.pointer(&format!("/env/{AGENT_FILE_VARIABLE}")).is_some());
        match (server, is_cordon_entry) {
            (Some(_), Some(false)) => return Err(build_name_conflict_error()),
            (Some(server), _) => drop(servers.insert(SERVER_NAME.to_owned(), server)),
            (None, Some(true)) => drop(servers.shift_remove(SERVER_NAME)),
            (None, _) => {}
        }
        Ok(())
    })
}

fn build_name_conflict_error() -> anyhow::Error {
    anyhow!(
        "it has an MCP server named `{SERVER_NAME}` that `cordon connect` did not write: remove or rename that first"
    )
}

fn edit_toml(path: &Path, integration: Option<&Integration>) -> Result<Option<String>> {
    let mut settings = parse_toml(&read_settings(path)?)?;
    let before = settings.to_string();
    let servers = settings.entry("mcp_servers").or_insert_with(|| {
        let mut parent = Table::new();
        parent.set_implicit(true);
        Item::Table(parent)
    });
    let servers = servers.as_table_like_mut().context("its `mcp_servers` is not a table")?;
    let is_cordon_entry =
        servers.get(SERVER_NAME).map(|entry| entry.get("env").and_then(|env| env.get(AGENT_FILE_VARIABLE)).is_some());
    match (integration, is_cordon_entry) {
        (Some(_), Some(false)) => return Err(build_name_conflict_error()),
        (Some(integration), _) => {
            if is_cordon_entry.is_none() {
                servers.insert(SERVER_NAME, Item::Table(Table::new()));
            }
            let server =
                servers.get_mut(SERVER_NAME).and_then(Item::as_table_like_mut).ok_or_else(build_name_conflict_error)?;
            server.insert("command", value(&integration.program));
            server.insert("args", value(Array::from_iter(["mcp"])));
            server.insert("env", value(InlineTable::from_iter([(AGENT_FILE_VARIABLE, &integration.credentials_path)])));
        }
        (None, Some(true)) => drop(servers.remove(SERVER_NAME)),
        (None, _) => {}
    }
    Ok(Some(settings.to_string()).filter(|after| *after != before))
}

/// Returns the event name and shell command of each enabled hook.
fn build_hook_commands(agent: CodingAgent, integration: &Integration) -> Result<Vec<(&'static str, String)>> {
    let hooks = [
        (integration.is_recall_enabled, agent.prompt_event(), "recall"),
        (integration.is_capture_enabled, agent.prompt_event(), "capture"),
        (integration.is_capture_enabled, agent.response_event(), "capture"),
    ];
    let agent_name = agent.to_string();
    let mut commands = Vec::new();
    for (is_enabled, event, job) in hooks {
        if is_enabled {
            let words = [
                &integration.program,
                "hook",
                job,
                "--client",
                &agent_name,
                "--agent-file",
                &integration.credentials_path,
            ];
            commands.push((event, shlex::try_join(words)?));
        }
    }
    Ok(commands)
}

fn is_cordon_hook(handler: &Value) -> bool {
    let words = handler.get("command").and_then(Value::as_str).and_then(shlex::split).unwrap_or_default();
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    matches!(words.as_slice(), [_, "hook", "recall" | "capture", "--client", _, "--agent-file", ..])
}

/// Removes Cordon's handlers from `entry`, a handler or a group of handlers. Returns whether to keep `entry`.
fn strip_cordon_hooks(entry: &mut Value) -> bool {
    let Some(handlers) = entry.get_mut("hooks").and_then(Value::as_array_mut) else { return !is_cordon_hook(entry) };
    let handler_count = handlers.len();
    handlers.retain(|handler| !is_cordon_hook(handler));
    handler_count == 0 || !handlers.is_empty()
}

fn set_hooks(settings: &mut Map<String, Value>, agent: CodingAgent, commands: &[(&str, String)]) -> Result<()> {
    if agent == CodingAgent::Cursor && !commands.is_empty() {
        settings.entry("version").or_insert(json!(1));
    }
    // Cursor lists handlers directly. The other agents wrap them in groups.
    let build_entry = |command: &String| match agent {
        CodingAgent::Cursor => json!({ "command": command, "timeout": HOOK_TIMEOUT_SECONDS }),
        _ => json!({ "hooks": [{ "type": "command", "command": command, "timeout": HOOK_TIMEOUT_SECONDS }] }),
    };
    edit_object(settings, "hooks", |events| {
        for event in [agent.prompt_event(), agent.response_event()] {
            let was_empty = events.get(event).and_then(Value::as_array).is_some_and(Vec::is_empty);
            let entries = events.entry(event).or_insert_with(|| json!([])).as_array_mut();
            let entries = entries.with_context(|| format!("its `hooks.{event}` is not a list"))?;
            let expected: Vec<_> = commands
                .iter()
                .filter(|(command_event, _)| *command_event == event)
                .map(|(_, command)| build_entry(command))
                .collect();
            // An entry that is already correct keeps its index, which Codex uses to record that the hook is trusted.
            entries.retain_mut(|entry| expected.contains(entry) || strip_cordon_hooks(entry));
            let missing: Vec<_> = expected.into_iter().filter(|entry| !entries.contains(entry)).collect();
            entries.extend(missing);
            if entries.is_empty() && !was_empty {
                events.shift_remove(event);
            }
        }
        Ok(())
    })
}
