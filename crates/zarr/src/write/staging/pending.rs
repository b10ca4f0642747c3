//! The files of a store that are being written.

use std::{
    fs::{self, File, Permissions},
    io::{self, Write},
    os::unix::fs::PermissionsExt,
    path::PathBuf,
};

use fieldpack_runtime::{Context, Result, start_writeback};
use tempfile::TempPath;

use super::NEW;
use crate::{Destination, Upload};

/// The folder that a run holds in a [`Staging`](super::Staging). A file is written there, and enters
/// the store whole. So a writer can die or be repeated, and one that has lost its folder adds nothing.
#[derive(Clone, Debug)]
pub struct StagingFolder(pub PathBuf);

impl Destination for StagingFolder {
    fn create(&self, key: &str) -> Result<Box<dyn Upload + '_>> {
        Ok(Box::new(PendingFile {
            folder: self.0.clone(),
            path: self.0.with_file_name(NEW).join(key),
            temporary: None,
            waiting: Vec::new(),
            written: 0,
        }))
    }
}

/// A file that is open only while it is written to, since every array of a series may have one under
/// way, and there may be thousands.
struct PendingFile {
    folder: PathBuf,
    /// Where it goes when it is whole.
    path: PathBuf,
    temporary: Option<TempPath>,
    /// Bytes that are too few to be worth opening it for.
    waiting: Vec<u8>,
    written: u64,
}

impl PendingFile {
    /// Writes what is waiting, and then `bytes`.
    fn write(&mut self, bytes: &[u8]) -> io::Result<File> {
        let mut file = if let Some(temporary) = &self.temporary {
            File::options().append(true).open(temporary)?
        } else {
            let permissions = Permissions::from_mode(0o666);
            let new = tempfile::Builder::new()
                .permissions(permissions)
                .tempfile_in(&self.folder)?;
            let (file, temporary) = new.into_parts();
            self.temporary = Some(temporary);
            file
        };
        file.write_all(&self.waiting)?;
        file.write_all(bytes)?;
        let end = self.written + (self.waiting.len() + bytes.len()) as u64;
        start_writeback(&file, self.written, Some(end));
        self.written = end;
        self.waiting.clear();
        Ok(file)
    }

    fn move_into_place(&mut self) -> io::Result<()> {
        let file = self.write(&[])?;
        start_writeback(&file, self.written, None);
        fs::create_dir_all(self.path.parent().unwrap_or(&self.path))?;
        self.temporary
            .take()
            .map_or(Ok(()), |temporary| Ok(temporary.persist(&self.path)?))
    }
}

impl Upload for PendingFile {
    fn append(&mut self, bytes: &[u8]) -> Result<()> {
        const MOST_WAITING: usize = 64 << 10;
        if self.waiting.len() + bytes.len() <= MOST_WAITING {
            self.waiting.extend_from_slice(bytes);
            return Ok(());
        }
        self.write(bytes).map(drop).about(self.path.display())
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.move_into_place().about(self.path.display())
    }
}
