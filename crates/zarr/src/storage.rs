//! Named objects, of which any bytes can be read.

use std::{
    fmt,
    fs::{self, File},
    io::ErrorKind,
    num::NonZero,
    ops::Range,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

use fieldpack_model::{Context, Result, Stamp, ensure};

/// Some bytes of an object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ByteRange {
    /// All of them, unless they are more than this.
    All(u64),
    /// These.
    Span(Range<u64>),
    /// So many at the end.
    Suffix(u64),
}

impl ByteRange {
    /// The bytes that it means in an object of `size`.
    pub fn within(&self, size: u64) -> Result<Range<u64>> {
        let (range, needed) = match self {
            Self::All(limit) => {
                ensure!(
                    size <= *limit,
                    Unsupported,
                    "its {size} bytes are above the limit of {limit}"
                );
                (0..size, size)
            }
            Self::Span(range) => (range.clone(), range.end),
            Self::Suffix(length) => (size.saturating_sub(*length)..size, *length),
        };
        ensure!(
            needed <= size,
            Damaged,
            "it is truncated: it has {size} bytes, and needs {needed}"
        );
        Ok(range)
    }
}

/// Where a store's objects are. It displays as the store's path or URL.
pub trait Storage: fmt::Display + Send + Sync {
    /// Makes `buffer` exactly those bytes, and returns whether the object exists.
    fn read(&self, key: &str, range: &ByteRange, buffer: &mut Vec<u8>) -> Result<bool>;

    /// The names of the folders in the one at `prefix`, which is empty or ends in `/`.
    fn folders(&self, prefix: &str) -> Result<Vec<String>>;

    /// How many unwanted bytes are cheaper to read than to skip with another request.
    fn bridged_gap(&self) -> u64;

    /// Refuses a store that has been replaced, whose chunks may not suit the metadata that was read.
    fn expect_unchanged(&self) -> Result<()> {
        Ok(())
    }

    /// How many requests to have under way, where waiting for them costs more than decoding.
    fn concurrency(&self) -> Option<NonZero<usize>> {
        None
    }
}

/// A store in the file system.
#[derive(Debug)]
pub struct Folder(PathBuf, Stamp);

impl Folder {
    /// The store that is at `path` now.
    pub fn at(path: &Path) -> Self {
        Self(path.into(), Stamp::of(path))
    }
}

impl fmt::Display for Folder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.components().as_path().display().fmt(f)
    }
}

impl Storage for Folder {
    fn read(&self, key: &str, range: &ByteRange, buffer: &mut Vec<u8>) -> Result<bool> {
        let mut read = || -> Result<bool> {
            let file = match File::open(self.0.join(key)) {
                Err(error)
                    if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
                {
                    return Ok(false);
                }
                file => file?,
            };
            let range = range.within(file.metadata()?.len())?;
            buffer.resize((range.end - range.start) as usize, 0);
            file.read_exact_at(buffer, range.start)?;
            Ok(true)
        };
        read().about(format_args!("{self}/{key}"))
    }

    fn folders(&self, prefix: &str) -> Result<Vec<String>> {
        let list = || -> Result<Vec<String>> {
            let entries = fs::read_dir(self.0.join(prefix))?.collect::<Result<Vec<_>, _>>()?;
            let folders = entries.iter().filter(|entry| entry.path().is_dir());
            Ok(folders.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect())
        };
        list().about(format_args!("{self}/{prefix}"))
    }

    fn bridged_gap(&self) -> u64 {
        4096
    }

    fn expect_unchanged(&self) -> Result<()> {
        self.1.expect(&self.0)
    }
}
