//! A file that is read at given offsets.
//!
//! It is not mapped into memory, since a simulation may still be writing it. Instead, each batch
//! of reads ends with a check that the file has not changed.

use std::{
    fmt,
    fs::{File, Metadata},
    io,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

use crate::{Context, Error, Result, ensure, error};

/// An open file that must stay as it was when opened. It displays as its path.
#[derive(Debug)]
pub struct InputFile {
    path: PathBuf,
    file: File,
    when_opened: Metadata,
    may_grow: bool,
}

impl InputFile {
    /// Opens a regular file.
    pub fn open(path: &Path) -> Result<Self> {
        let name = path.display();
        // Opening a pipe would wait for a writer.
        let is_regular = path.metadata().about(&name)?.is_file();
        ensure!(is_regular, Unsupported, "{name}: not a regular file");
        Self::of(File::open(path).about(&name)?, path)
    }

    /// A file that is open already. Errors will call it `path`.
    pub fn of(file: File, path: &Path) -> Result<Self> {
        Ok(Self {
            path: path.to_owned(),
            when_opened: file.metadata().about(path.display())?,
            file,
            may_grow: false,
        })
    }

    /// A temporary file of our own, to which more is added while its earlier bytes are read. It is
    /// not checked for changes.
    pub fn growing(file: File, path: &Path) -> Result<Self> {
        Ok(Self {
            may_grow: true,
            ..Self::of(file, path)?
        })
    }

    /// The path that the file was opened by.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The file's size in bytes, when it was opened.
    pub fn size(&self) -> u64 {
        self.when_opened.len()
    }

    /// Does any number of reads, and then checks once that the file is as it was when opened.
    ///
    /// A change is reported in place of any error from `read`, of which it is the likely cause.
    pub fn reading<T>(&self, read: impl FnOnce(FileReader) -> Result<T>) -> Result<T> {
        let outcome = read(FileReader { input: self });
        self.expect_unchanged()?;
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

    fn expect_unchanged(&self) -> Result<()> {
        if self.may_grow {
            return Ok(());
        }
        let now = self.file.metadata().about(self)?;
        let has_same_time = now.modified().ok() == self.when_opened.modified().ok();
        ensure!(
            now.len() == self.size() && has_same_time,
            Io,
            "{self}: the file changed while it was being read"
        );
        Ok(())
    }

    fn truncated(&self) -> Error {
        error!(Damaged, "{self}: the file is truncated")
    }
}

impl fmt::Display for InputFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.display().fmt(f)
    }
}

/// Reads without checking the file each time. Only [`InputFile::reading`] makes one, and so the
/// check cannot be forgotten.
#[derive(Clone, Copy)]
pub struct FileReader<'a> {
    input: &'a InputFile,
}

impl FileReader<'_> {
    /// See [`InputFile::read_at`].
    pub fn read_at(self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        match self.input.file.read_exact_at(buffer, offset) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                Err(self.input.truncated())
            }
            outcome => outcome.about(self.input),
        }
    }

    /// See [`InputFile::read_vec`].
    pub fn read_vec(self, offset: u64, length: u64) -> Result<Vec<u8>> {
        if offset.saturating_add(length) > self.input.size() {
            return Err(self.input.truncated());
        }
        let mut bytes = vec![0; length as usize];
        self.read_at(offset, &mut bytes)?;
        Ok(bytes)
    }
}

#[cfg(test)]
mod tests {
    use tempfile::NamedTempFile;

    use super::*;
    use crate::ErrorKind;

    fn digits() -> NamedTempFile {
        let file = NamedTempFile::new().unwrap();
        std::fs::write(&file, "0123456789").unwrap();
        file
    }

    #[test]
    fn reads_beyond_the_end_are_damage() {
        let file = digits();
        let input = InputFile::open(file.path()).unwrap();
        assert_eq!(input.read_vec(7, 3).unwrap(), b"789");
        assert_eq!(input.read_vec(7, 4), Err(input.truncated()));
        assert_eq!(input.read_vec(7, u64::MAX), Err(input.truncated()));
        assert_eq!(input.read_at(7, &mut [0; 4]), Err(input.truncated()));
    }

    #[test]
    fn a_change_during_a_read_is_reported_in_place_of_its_effect() {
        let file = digits();
        let input = InputFile::open(file.path()).unwrap();
        let outcome = input.reading(|reader| {
            file.as_file().set_len(2)?;
            reader.read_vec(0, 10)
        });
        let message = outcome.unwrap_err().to_string();
        assert!(message.ends_with("the file changed while it was being read"));
    }

    #[test]
    fn only_a_regular_file_opens() {
        let folder = tempfile::tempdir().unwrap();
        let kind = |path: &Path| InputFile::open(path).unwrap_err().kind();
        assert_eq!(kind(folder.path()), ErrorKind::Unsupported);
        assert_eq!(kind(&folder.path().join("missing")), ErrorKind::NotFound);
    }
}
