//! Named objects, of which any bytes can be read.

mod destination;
mod folder;

use std::{
    fmt,
    hash::{DefaultHasher, Hash, Hasher},
    num::NonZero,
    ops::Range,
    sync::Arc,
};

pub use destination::{Destination, Upload};
use fieldpack_runtime::{Result, bail, ensure};
pub use folder::Folder;
pub(crate) use folder::close_kept_files;

/// What tells an object from another that had its key before or after.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Version {
    pub(crate) size: u64,
    marks: u64,
}

impl Version {
    /// That of an object of this size with these other marks, such as its time.
    pub fn of(size: u64, marks: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        marks.hash(&mut hasher);
        Self {
            size,
            marks: hasher.finish(),
        }
    }
}

/// Some bytes of an object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ByteRange {
    /// All of them, unless they are more than this.
    All(u64),
    /// These.
    Span(Range<u64>),
    /// So many at the end.
    Suffix(u64),
    /// None, to learn only whether it exists.
    Nothing,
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
            Self::Nothing => (0..0, 0),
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
    /// Makes `buffer` exactly those bytes, if the object exists.
    fn read(&self, key: &str, range: &ByteRange, buffer: &mut Vec<u8>) -> Result<Option<Version>>;

    /// The names of the folders in the one at `prefix`, which is empty or ends in `/`.
    fn folders(&self, prefix: &str) -> Result<Vec<String>>;

    /// Whether `folders` can work at all.
    fn can_list(&self) -> bool {
        true
    }

    /// Where the store is that `run` has staged, and was moving to this place.
    fn staged(&self, _run: &str) -> Result<Arc<dyn Storage>> {
        bail!(
            Damaged,
            "{self}: it is unfinished: it was copied while a pack was replacing it"
        )
    }

    /// What changes whenever any object does, if that can be had without reading them.
    fn fingerprint(&self) -> Result<Option<u128>> {
        Ok(None)
    }

    /// Says which object is the root's metadata, and which version of it has been read.
    fn remember_root(&self, _key: &str, _version: Version) {}

    /// How many unwanted bytes are cheaper to read than to skip with another request.
    fn bridged_gap(&self) -> u64;

    /// Refuses a store that has been replaced, whose chunks may not suit the metadata that was read.
    fn expect_unchanged(&self) -> Result<()> {
        Ok(())
    }

    /// Says that every chunk has a checksum, so that an object that was just read may be read again
    /// without looking whether it has changed.
    fn rely_on_checksums(&self) {}

    /// How many requests to have under way, where waiting for them costs more than decoding.
    fn concurrency(&self) -> Option<NonZero<usize>> {
        None
    }
}
