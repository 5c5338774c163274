//! Stores a finished turn as a memory: the prompt and the response, without recalled text.
//!
//! The response event does not include the prompt, so the prompt is saved in a file between the two events.

use std::{
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::Result;
use cordon_client::{
    Client, ErrorCode, Name,
    api::{CONTEXT_CLOSE, CONTEXT_OPEN, NewMemory, SearchMode, SearchRequest},
};

use super::{
    args::HookArgs,
    event::HookEvent,
    truncate::{truncate_query, truncate_to_bytes},
};
use crate::files;

/// The limit for each of the prompt and the response. Longer text is usually a pasted log, and delays classification.
const MAX_MESSAGE_BYTES: usize = 16 << 10;
/// An older pending prompt belongs to an interrupted turn.
const MAX_PENDING_PROMPT_AGE: Duration = Duration::from_hours(24);
/// A shorter sentence can match a stored memory by chance.
const MIN_QUOTE_BYTES: usize = 16;

fn get_prompts_directory(agent_file: &Path) -> PathBuf {
    agent_file.with_extension("prompts")
}

pub fn delete_pending_prompts(agent_file: &Path) -> Result<()> {
    match fs::remove_dir_all(get_prompts_directory(agent_file)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        result => Ok(result?),
    }
}

fn get_prompt_path(args: &HookArgs, thread: &Name) -> Result<PathBuf> {
    let agent_file = args.agent_file.clone().map_or_else(|| args.client.get_credentials_path(), Ok)?;
    Ok(get_prompts_directory(&agent_file).join(thread.replace('/', "-")))
}

pub fn save_pending_prompt(args: &HookArgs, event: &HookEvent) -> Result<()> {
    let (Some(thread), Some(prompt)) = (event.derive_thread_name(args.client), &event.prompt) else { return Ok(()) };
    let path = get_prompt_path(args, &thread)?;
    if let Some(directory) = path.parent() {
        delete_expired_prompts(directory);
    }
    files::save_secret(&path, &truncate_message(&strip_context_blocks(prompt)))
}

/// Deletes the files in `directory` that are older than [`MAX_PENDING_PROMPT_AGE`], and ignores I/O errors.
fn delete_expired_prompts(directory: &Path) {
    let Ok(entries) = fs::read_dir(directory) else { return };
    for entry in entries.flatten() {
        if let Ok(modified_at) = entry.metadata().and_then(|metadata| metadata.modified())
            && modified_at.elapsed().is_ok_and(|age| age > MAX_PENDING_PROMPT_AGE)
        {
            let _ = fs::remove_file(entry.path());
        }
    }
}

pub async fn store_turn(args: &HookArgs, event: &HookEvent) -> Result<()> {
    let Some(thread) = event.derive_thread_name(args.client) else { return Ok(()) };
    let path = get_prompt_path(args, &thread)?;
    let prompt: String = files::load_secret(&path)?.unwrap_or_default();
    create_turn_memory(args, event, thread, &prompt).await?;
    let _ = fs::remove_file(path);
    Ok(())
}

async fn create_turn_memory(args: &HookArgs, event: &HookEvent, thread: Name, prompt: &str) -> Result<()> {
    let Some(full_response) = event.last_assistant_message.as_ref().or(event.text.as_ref()) else { return Ok(()) };

    let (client, bound_project) = args.create_client().await?;
    let response = strip_quoted_sentences(&client, truncate_message(&strip_context_blocks(full_response))).await?;
    if !response.contains(char::is_alphanumeric) {
        return Ok(());
    }
    let prompt_prefix = if prompt.is_empty() { String::new() } else { format!("User: {prompt}\n\n") };
    let turn = NewMemory {
        content: Some(format!("{prompt_prefix}Assistant: {response}")),
        project: bound_project.or_else(|| event.find_project()),
        provenance: Some([("source".to_owned(), format!("{} turn", args.client))].into()),
        idempotency_key: Some(format!("turn:{thread}:{}", blake3::hash(full_response.as_bytes()))),
        thread: Some(thread),
        ..NewMemory::default()
    };
    match client.create_memory_async(&turn).await {
        // A duplicate event: the first one stored the turn and deleted the pending prompt. It may be erased since.
        Err(error) if matches!(error.code(), Some(ErrorCode::IdempotencyConflict | ErrorCode::Erased)) => Ok(()),
        result => Ok(result.map(drop)?),
    }
}

/// Truncates to [`MAX_MESSAGE_BYTES`] at a line break or a space, because the classifier may miss half of a key.
fn truncate_message(text: &str) -> &str {
    let prefix = truncate_to_bytes(text, MAX_MESSAGE_BYTES);
    if prefix.len() == text.len() {
        return text.trim();
    }
    prefix.rsplit_once('\n').or_else(|| prefix.rsplit_once(' ')).map_or("", |(complete_part, _)| complete_part.trim())
}

fn strip_context_blocks(text: &str) -> String {
    let mut segments = text.split(CONTEXT_OPEN);
    let before = segments.next().unwrap_or_default();
    let after_each = segments.filter_map(|segment| segment.split_once(CONTEXT_CLOSE)).map(|(_, after)| after);
    [before].into_iter().chain(after_each).collect()
}

/// Removes the sentences of `response` that repeat a stored memory, however the agent obtained them.
async fn strip_quoted_sentences(client: &Client, response: &str) -> Result<String> {
    if !response.contains(char::is_alphanumeric) {
        return Ok(String::new());
    }
    let search = SearchRequest {
        query: truncate_query(response),
        limit: Some(20),
        mode: Some(SearchMode::Keyword),
        ..SearchRequest::default()
    };
    let hits = client.search_memories(&search).await?.results;
    let stored_texts: Vec<_> = hits
        .iter()
        .flat_map(|hit| [&hit.memory.title, &hit.memory.summary, &hit.memory.content])
        .map(|text| normalize_words(text))
        .collect();
    let mut remaining_text = String::new();
    for sentence in split_sentences(response) {
        let words = normalize_words(sentence);
        let is_quote = words.len() >= MIN_QUOTE_BYTES && stored_texts.iter().any(|text| text.contains(&words));
        if !is_quote {
            remaining_text += sentence;
        }
    }
    Ok(remaining_text.trim().to_owned())
}

/// Splits `text` into sentences that concatenate back to `text`. A colon also ends one, as in "Your notes say: ...".
fn split_sentences(text: &str) -> impl Iterator<Item = &str> {
    let mut previous = ' ';
    text.split_inclusive(move |character: char| {
        let is_boundary =
            matches!(character, '\n' | '。') || (character == ' ' && matches!(previous, '.' | '!' | '?' | ':'));
        previous = character;
        is_boundary
    })
}

/// Returns the lower-case words of `text`, delimited by spaces, so that comparisons ignore quotes and emphasis.
fn normalize_words(text: &str) -> String {
    let words = text.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty());
    words.fold(" ".to_owned(), |normalized, word| normalized + &word.to_lowercase() + " ")
}
