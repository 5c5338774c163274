//! Finds the input files of an import, and opens them as UTF-8 with `\n` line endings.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use walkdir::{DirEntry, WalkDir};

use super::formats::Format;
use crate::output::{escape_line, format_count, print_stderr};

pub struct Source {
    /// The source's name in messages.
    pub label: String,
    /// The file's name without its extension. Empty for a pipe.
    pub stem: String,
    pub format: Format,
    data: SourceData,
}

enum SourceData {
    File(PathBuf),
    /// A temporary copy of a pipe, which cannot be read twice.
    Spool(File),
}

#[derive(Default)]
pub struct Sources {
    pub items: Vec<Source>,
}

impl Sources {
    pub fn from_paths(paths: &[PathBuf], format: Option<Format>) -> Result<Self> {
        let mut sources = Self::default();
        for path in paths {
            sources.add_path(path, format).with_context(|| format!("cannot import {}", path.display()))?;
        }
        Ok(sources)
    }

    fn add_path(&mut self, path: &Path, format: Option<Format>) -> Result<()> {
        if path.as_os_str() == "-" {
            return self.add_pipe("standard input", io::stdin(), format);
        }
        let file_type = path.metadata()?.file_type();
        if file_type.is_dir() {
            return self.add_directory(path, format.unwrap_or(Format::Markdown));
        }
        if !file_type.is_file() {
            return self.add_pipe(&path.to_string_lossy(), File::open(path)?, format);
        }
        let format = format.or_else(|| Format::from_path(path));
        self.add_file(path, format.context("its extension names no format: add --format json, csv or markdown")?);
        Ok(())
    }

    fn add_file(&mut self, path: &Path, format: Format) {
        let stem = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        self.items.push(Source {
            label: path.display().to_string(),
            stem,
            format,
            data: SourceData::File(path.to_owned()),
        });
    }

    fn add_pipe(&mut self, label: &str, mut pipe: impl Read, format: Option<Format>) -> Result<()> {
        // The copy holds unmasked text, so it is an unnamed file that cannot outlive the process.
        let mut spool = tempfile::tempfile()?;
        io::copy(&mut pipe, &mut spool)?;
        let format = format.unwrap_or(Format::Json);
        self.items.push(Source {
            label: label.to_owned(),
            stem: String::new(),
            format,
            data: SourceData::Spool(spool),
        });
        Ok(())
    }

    fn add_directory(&mut self, directory: &Path, format: Format) -> Result<()> {
        let is_included = |entry: &DirEntry| {
            let name = entry.file_name().to_string_lossy();
            entry.depth() == 0 || !(name.starts_with('.') || name == "node_modules")
        };
        let mut skipped_count = 0;
        for entry in WalkDir::new(directory).sort_by_file_name().into_iter().filter_entry(is_included) {
            let entry = entry?;
            if entry.file_type().is_file() && Format::from_path(entry.path()) == Some(format) {
                self.add_file(entry.path(), format);
            } else if !entry.path().is_dir() || entry.depth() > 0 && entry.path_is_symlink() {
                skipped_count += 1;
            }
        }
        if skipped_count > 0 {
            let skipped_files =
                format_count(skipped_count, "link or file of another kind", "links or files of other kinds");
            print_stderr(escape_line(&format!("{}: left out {skipped_files}", directory.display())));
        }
        Ok(())
    }
}

impl Source {
    /// A byte-order mark overrides `encoding`. Invalid UTF-8 passes through, so that the parser can report its line.
    pub fn open(&self, encoding: Option<&'static Encoding>) -> Result<impl BufRead + use<>> {
        let mut file = match &self.data {
            SourceData::File(path) => File::open(path)?,
            SourceData::Spool(spool) => spool.try_clone()?,
        };
        file.rewind()?;
        let mut decoder = DecodeReaderBytesBuilder::new();
        decoder.encoding(encoding).bom_override(true).utf8_passthru(true).strip_bom(true);
        Ok(BufReader::new(NewlineNormalizer { inner: decoder.build(file), is_after_carriage_return: false }))
    }
}

/// Turns `\r\n` and `\r` into `\n`.
struct NewlineNormalizer<R> {
    inner: R,
    is_after_carriage_return: bool,
}

impl<R: Read> Read for NewlineNormalizer<R> {
    fn read(&mut self, mut buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let length = self.inner.read(buffer)?;
            let mut normalized = Vec::with_capacity(length);
            for byte in buffer.iter().take(length) {
                if !(self.is_after_carriage_return && *byte == b'\n') {
                    normalized.push(if *byte == b'\r' { b'\n' } else { *byte });
                }
                self.is_after_carriage_return = *byte == b'\r';
            }
            // Returning 0 would signal the end of the file.
            if length == 0 || !normalized.is_empty() {
                return buffer.write(&normalized);
            }
        }
    }
}
