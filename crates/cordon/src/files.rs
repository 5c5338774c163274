//! Reads configuration files, and writes them atomically.

use std::{
    fs::{self, DirBuilder},
    io::{ErrorKind, Write},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, ensure};
use etcetera::BaseStrategy;
use serde::{Serialize, de::DeserializeOwned};
use tempfile::NamedTempFile;

/// Returns `$XDG_CONFIG_HOME/cordon`, or `~/.config/cordon`.
pub fn get_config_directory() -> Result<PathBuf> {
    Ok(etcetera::choose_base_strategy().context("cannot find the home directory")?.config_dir().join("cordon"))
}

pub fn read_if_present(path: &Path) -> Result<Option<String>> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some).with_context(|| format!("cannot read {}", path.display())),
    }
}

pub fn load_secret<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let Some(text) = read_if_present(path)? else { return Ok(None) };
    // serde's error message may quote a token.
    serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| anyhow!("{} is damaged at line {}", path.display(), error.line()))
}

/// Writes `value` as JSON with mode 0600, beside a `.gitignore` that keeps it out of a dotfiles repository.
pub fn save_secret(path: &Path, value: &impl Serialize) -> Result<()> {
    let gitignore_path = path.with_file_name(".gitignore");
    if !gitignore_path.exists() {
        write_atomically(&gitignore_path, "*\n")?;
    }
    write_atomically(path, &(serde_json::to_string_pretty(value)? + "\n"))
}

/// Atomically replaces `path` with a new file of mode 0600.
pub fn write_atomically(path: &Path, text: &str) -> Result<()> {
    let write = || {
        let mut temp_file = create_sibling_temp_file(path)?;
        temp_file.write_all(text.as_bytes())?;
        persist_temp_file(temp_file, path)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Creates an empty file of mode 0600 in the directory of `path`. It is deleted on drop unless it is persisted.
pub fn create_sibling_temp_file(path: &Path) -> Result<NamedTempFile> {
    let path = std::path::absolute(path)?;
    let directory = path.parent().context("the path names no file")?;
    DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
    Ok(NamedTempFile::new_in(directory)?)
}

pub fn persist_temp_file(temp_file: NamedTempFile, path: &Path) -> Result<()> {
    temp_file.as_file().sync_all()?;
    temp_file.persist(path)?;
    Ok(())
}

/// Replaces the content of another program's file, preserving its mode and any symbolic link to it.
pub fn rewrite_file(path: &Path, text: &str) -> Result<()> {
    let Ok(target) = fs::canonicalize(path) else { return write_atomically(path, text) };
    let permissions = fs::metadata(&target)?.permissions();
    ensure!(!permissions.readonly(), "{} is read-only", path.display());
    write_atomically(&target, text)?;
    Ok(fs::set_permissions(&target, permissions)?)
}
