//! A file read at given positions. It is not mapped, since a simulation may still be writing it.

use std::{
    fmt,
    fs::{File, Metadata},
    io,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
    time::SystemTime,
};

use crate::{Context, Result, bail, ensure};

/// What tells an input from a later one at its path: the size and the time of a file, or of a
/// store's root metadata.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp(Option<(u64, SystemTime)>);

impl Stamp {
    /// That of what is at `path` now.
    pub fn of(path: &Path) -> Self {
        let roots = ["zarr.json", ".zgroup", ".zarray"].map(|name| path.join(name));
        let mut stamps = roots.iter().map(|root| Self::of_file(root));
        stamps
            .find(|stamp| stamp.0.is_some())
            .unwrap_or_else(|| Self::of_file(path))
    }

    /// As [`Stamp::of`], for what is known not to be a store.
    pub fn of_file(path: &Path) -> Self {
        let status = path.metadata().ok();
        Self(status.and_then(|status| Some((status.len(), status.modified().ok()?))))
    }

    /// Refuses an input that is no longer the one that had this stamp.
    pub fn expect(self, path: &Path) -> Result<()> {
        ensure!(
            self == Self::of(path),
            Io,
            "{}: it has changed since it was opened",
            path.display()
        );
        Ok(())
    }
}

/// An open file that must stay as it was when opened.
#[derive(Debug)]
pub struct InputFile {
    path: PathBuf,
    file: File,
    opened: Metadata,
}

impl InputFile {
    /// Opens a regular file.
    pub fn open(path: &Path) -> Result<Self> {
        // Opening a pipe would wait for a writer.
        ensure!(
            path.metadata().about(path.display())?.is_file(),
            Unsupported,
            "{}: not a regular file",
            path.display()
        );
        Self::of(File::open(path).about(path.display())?, path)
    }

    /// A file that is open already. `path` is for errors.
    pub fn of(file: File, path: &Path) -> Result<Self> {
        Ok(Self {
            path: path.to_owned(),
            opened: file.metadata().about(path.display())?,
            file,
        })
    }

    /// The path that it was opened by.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Its size in bytes.
    pub fn size(&self) -> u64 {
        self.opened.len()
    }

    /// Does any number of reads, and then checks once that the file is as it was when opened.
    pub fn reading<T>(&self, read: impl FnOnce(FileReader) -> Result<T>) -> Result<T> {
        let outcome = read(FileReader(self));
        let now = self.file.metadata().about(self)?;
        let unchanged =
            now.len() == self.size() && now.modified().ok() == self.opened.modified().ok();
        ensure!(
            unchanged,
            Io,
            "{self}: the file changed while it was being read"
        );
        outcome
    }

    /// Fills `buffer` with the bytes from `offset` on.
    pub fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        self.reading(|reader| reader.read_at(offset, buffer))
    }

    /// The `length` bytes from `offset` on. Nothing is allocated unless the file has them.
    pub fn read_vec(&self, offset: u64, length: u64) -> Result<Vec<u8>> {
        self.reading(|reader| reader.read_vec(offset, length))
    }
}

/// Reads for [`InputFile::reading`].
#[derive(Clone, Copy)]
pub struct FileReader<'a>(&'a InputFile);

impl FileReader<'_> {
    /// Fills `buffer` with the bytes from `offset` on.
    pub fn read_at(self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        match self.0.file.read_exact_at(buffer, offset) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                bail!(Damaged, "{}: the file is truncated", self.0)
            }
            outcome => outcome.about(self.0),
        }
    }

    /// See [`InputFile::read_vec`].
    pub fn read_vec(self, offset: u64, length: u64) -> Result<Vec<u8>> {
        let is_within = offset.saturating_add(length) <= self.0.size();
        ensure!(is_within, Damaged, "{}: the file is truncated", self.0);
        let mut bytes = vec![0; length as usize];
        self.read_at(offset, &mut bytes)?;
        Ok(bytes)
    }
}

impl fmt::Display for InputFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.display().fmt(f)
    }
}
