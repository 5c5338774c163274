//! A backup's file: a first line, a header with its checksum, and sealed frames, each part behind its length.
//!
//! A frame is sealed for its place in this one backup, and the last says that it is the last. So without the master key
//! nothing can be read, names included, and nothing changed, moved, mixed in or cut off unnoticed.

use std::io::{ErrorKind, Read, Write};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::cells::Cell;
use crate::{Result, StoreError, keys::StoreKeys};

const FIRST_LINE: &[u8; 16] = b"cordon backup 1\n";
/// Far above a frame's usual size and the largest row.
const LARGEST_PART: u32 = 128 << 20;

#[derive(Serialize, Deserialize)]
pub(super) struct Header {
    pub store: Uuid,
    backup: Uuid,
    /// The store's keys, wrapped by the master key of that time.
    pub sealed_keys: Vec<u8>,
}

/// Part of the file's format: add variants only at the end.
#[derive(Serialize, Deserialize)]
pub(super) enum Frame {
    Start { format: i64, taken_at: i64 },
    Table { name: String, columns: Vec<String> },
    Rows(Vec<Vec<Cell>>),
    End,
}

pub(super) struct FrameWriter<'a, Output> {
    output: Output,
    keys: &'a StoreKeys,
    backup: Uuid,
    written: u64,
}

impl<'a, Output: Write> FrameWriter<'a, Output> {
    pub fn start(mut output: Output, store: Uuid, sealed_keys: Vec<u8>, keys: &'a StoreKeys) -> Result<Self> {
        let backup = Uuid::new_v4();
        let header = encode(&Header { store, backup, sealed_keys })?;
        output.write_all(FIRST_LINE).map_err(StoreError::BackupFile)?;
        write_part(&mut output, &header)?;
        write_part(&mut output, blake3::hash(&header).as_bytes())?;
        Ok(Self { output, keys, backup, written: 0 })
    }

    pub fn write(&mut self, frame: &Frame) -> Result<()> {
        let sealed = self.keys.wrapping.seal(
            "backup",
            &[self.backup.as_bytes(), &self.written.to_le_bytes()],
            &encode(frame)?,
        )?;
        self.written += 1;
        write_part(&mut self.output, &sealed)
    }

    pub fn finish(mut self) -> Result<()> {
        self.write(&Frame::End)?;
        self.output.flush().map_err(StoreError::BackupFile)
    }
}

pub(super) fn read_header(input: &mut impl Read) -> Result<Header> {
    let mut first_line = Vec::new();
    input.take(FIRST_LINE.len() as u64).read_to_end(&mut first_line).map_err(StoreError::BackupFile)?;
    if first_line != FIRST_LINE {
        return Err(StoreError::NotABackup);
    }
    let header = read_part(input)?;
    if read_part(input)? != blake3::hash(&header).as_bytes() {
        return Err(StoreError::DamagedBackup);
    }
    postcard::from_bytes(&header).map_err(|_| StoreError::DamagedBackup)
}

pub(super) struct FrameReader<'a, Input> {
    input: Input,
    keys: &'a StoreKeys,
    backup: Uuid,
    read: u64,
}

impl<'a, Input: Read> FrameReader<'a, Input> {
    pub fn new(input: Input, header: &Header, keys: &'a StoreKeys) -> Self {
        Self { input, keys, backup: header.backup, read: 0 }
    }

    pub fn read(&mut self) -> Result<Frame> {
        let sealed = read_part(&mut self.input)?;
        let opened = self.keys.wrapping.open("backup", &[self.backup.as_bytes(), &self.read.to_le_bytes()], sealed);
        self.read += 1;
        let frame = opened.ok().and_then(|bytes| postcard::from_bytes(&bytes).ok()).ok_or(StoreError::DamagedBackup)?;
        // What follows the end may be a later backup, appended by mistake, which must not be ignored.
        if matches!(frame, Frame::End) && self.input.read(&mut [0]).map_err(StoreError::BackupFile)? > 0 {
            return Err(StoreError::DamagedBackup);
        }
        Ok(frame)
    }
}

fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    postcard::to_vec(value).map_err(|_| StoreError::Damaged("a row cannot be written to a backup"))
}

fn write_part(output: &mut impl Write, part: &[u8]) -> Result<()> {
    let length = u32::try_from(part.len()).ok().filter(|length| *length <= LARGEST_PART);
    let length = length.ok_or(StoreError::Damaged("a row is too large for a backup"))?;
    output.write_all(&length.to_le_bytes()).and_then(|()| output.write_all(part)).map_err(StoreError::BackupFile)
}

fn read_part(input: &mut impl Read) -> Result<Vec<u8>> {
    let mut fill = |buffer: &mut [u8]| {
        input.read_exact(buffer).map_err(|cause| match cause.kind() {
            ErrorKind::UnexpectedEof => StoreError::DamagedBackup,
            _ => StoreError::BackupFile(cause),
        })
    };
    let mut length = [0; 4];
    fill(&mut length)?;
    let length =
        Some(u32::from_le_bytes(length)).filter(|length| *length <= LARGEST_PART).ok_or(StoreError::DamagedBackup)?;
    let mut part = vec![0; length as usize];
    fill(&mut part)?;
    Ok(part)
}
