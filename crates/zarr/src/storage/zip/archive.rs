//! The bytes of a zip file, in a file system or on a server.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    ops::Range,
    os::unix::fs::FileExt,
    path::Path,
    sync::Arc,
};

use fieldpack_runtime::{Error, Result, bail, ensure, error};
use zip::result::ZipError;

use crate::storage::{ByteRange, Storage, Version};

/// A zip file, as it was when it was opened.
pub(super) struct Archive {
    pub place: Place,
    pub version: Version,
}

pub(super) enum Place {
    /// It stays open, so a reader keeps the old store when a new one takes its name.
    File(File),
    Object {
        folder: Arc<dyn Storage>,
        key: String,
    },
}

impl Archive {
    pub(super) fn of_file(path: &Path) -> Result<Self> {
        // Opening a pipe would wait for a writer.
        ensure!(
            path.metadata()?.is_file(),
            Unsupported,
            "not a regular file"
        );
        let file = File::open(path)?;
        Ok(Self {
            version: version_of(&file)?,
            place: Place::File(file),
        })
    }

    /// Returns `None` if `folder` has no such object.
    pub(super) fn of_object(folder: Arc<dyn Storage>, key: &str) -> Result<Option<Self>> {
        let first_byte = ByteRange::Span(0..1);
        let Some(version) = folder.read(key, &first_byte, &mut Vec::new())? else {
            return Ok(None);
        };
        let key = key.into();
        Ok(Some(Self {
            place: Place::Object { folder, key },
            version,
        }))
    }

    pub(super) fn size(&self) -> u64 {
        self.version.size
    }

    /// Makes `buffer` exactly the bytes of `span`.
    pub(super) fn read(&self, span: Range<u64>, buffer: &mut Vec<u8>) -> Result<()> {
        ensure!(
            span.end <= self.size(),
            Damaged,
            "the zip file is truncated"
        );
        if span.is_empty() {
            buffer.clear();
            return Ok(());
        }
        match &self.place {
            Place::File(file) => {
                buffer.resize((span.end - span.start) as usize, 0);
                Ok(file.read_exact_at(buffer, span.start)?)
            }
            Place::Object { folder, key } => {
                let version = folder.read(key, &ByteRange::Span(span), buffer)?;
                self.expect_version(version)
            }
        }
    }

    /// Refuses a file that has been written to. On a server each read has checked that already.
    pub(super) fn expect_unchanged(&self) -> Result<()> {
        match &self.place {
            Place::File(file) => self.expect_version(Some(version_of(file)?)),
            Place::Object { .. } => Ok(()),
        }
    }

    fn expect_version(&self, found: Option<Version>) -> Result<()> {
        if found != Some(self.version) {
            bail!(Io, "it has changed since it was opened");
        }
        Ok(())
    }
}

fn version_of(file: &File) -> io::Result<Version> {
    let status = file.metadata()?;
    Ok(Version::of(status.len(), status.modified().ok()))
}

/// An archive as the `zip` crate reads it. That asks for a few bytes at a time, so a whole *window*
/// of them is fetched at once.
pub(super) struct Cursor<'a> {
    archive: &'a Archive,
    position: u64,
    window_size: u64,
    window_start: u64,
    window: Vec<u8>,
}

impl<'a> Cursor<'a> {
    pub(super) fn new(archive: &'a Archive, window_size: u64) -> Self {
        Self {
            archive,
            position: 0,
            window_size,
            window_start: 0,
            window: Vec::new(),
        }
    }

    fn move_window(&mut self) -> Result<()> {
        // The directory is sought backwards from the end, so a window there reaches back.
        let size = self.archive.size();
        let end = size.min(self.position.saturating_add(self.window_size));
        let start = end.saturating_sub(self.window_size);
        let mut window = std::mem::take(&mut self.window);
        self.archive.read(start..end, &mut window)?;
        self.window_start = start;
        self.window = window;
        Ok(())
    }
}

impl Read for Cursor<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.position >= self.archive.size() {
            return Ok(0);
        }
        let window_end = self.window_start + self.window.len() as u64;
        if !(self.window_start..window_end).contains(&self.position) {
            self.move_window().map_err(io::Error::other)?;
        }
        let mut rest = &self.window[(self.position - self.window_start) as usize..];
        let count = rest.read(buffer)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Cursor<'_> {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        self.position = sought_position(target, self.position, self.archive.size())?;
        Ok(self.position)
    }
}

/// Where `target` is in a file of `size` bytes, in which the last access ended at `position`.
pub(super) fn sought_position(target: SeekFrom, position: u64, size: u64) -> io::Result<u64> {
    let sought = match target {
        SeekFrom::Start(offset) => Some(offset),
        SeekFrom::Current(distance) => position.checked_add_signed(distance),
        SeekFrom::End(distance) => size.checked_add_signed(distance),
    };
    sought.ok_or_else(|| io::ErrorKind::InvalidInput.into())
}

/// Our error for one that came of reading through a [`Cursor`]. Unless the cursor itself has
/// failed, the fault is in the bytes.
pub(super) fn reading_error(cause: impl Into<ZipError>) -> Error {
    match cause.into() {
        ZipError::Io(cause) if cause.kind() == io::ErrorKind::OutOfMemory => {
            error!(OutOfMemory, "it does not fit in memory")
        }
        ZipError::Io(cause) => match cause.downcast::<Error>() {
            Ok(of_cursor) => of_cursor,
            Err(cause) => error!(Damaged, "the zip file is damaged: {cause}"),
        },
        ZipError::InvalidArchive(cause) => {
            error!(Damaged, "the zip file is damaged or not whole: {cause}")
        }
        cause => error!(Unsupported, "{cause}"),
    }
}
