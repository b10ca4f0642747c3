//! Named objects, of which any bytes can be read.

use std::{
    error, fmt,
    hash::{DefaultHasher, Hash, Hasher},
    num::NonZero,
    ops::Range,
    sync::Arc,
};

use fieldpack_runtime::{Error, Result, bail, ensure};

/// What tells an object from another that had its key before or after.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Version {
    pub(crate) size: u64,
    marks_hash: u64,
}

impl Version {
    /// The version of an object of this size. `marks` are whatever else changes when the object is
    /// replaced, such as its time.
    pub fn of(size: u64, marks: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        marks.hash(&mut hasher);
        Self {
            size,
            marks_hash: hasher.finish(),
        }
    }
}

/// Some bytes of an object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ByteRange {
    /// All bytes. It is an error if they are more than this number.
    All(u64),
    /// The bytes at these offsets.
    Span(Range<u64>),
    /// So many bytes at the end.
    Suffix(u64),
    /// No bytes, to learn only whether the object exists.
    Nothing,
}

impl ByteRange {
    /// The offsets that the range means in an object of `size` bytes.
    pub fn within(&self, size: u64) -> Result<Range<u64>> {
        let expect_at_least = |needed: u64| {
            ensure!(
                needed <= size,
                Damaged,
                "it is truncated: it has {size} bytes, and needs {needed}"
            );
            Ok(())
        };
        match *self {
            Self::All(limit) => {
                ensure!(
                    size <= limit,
                    Unsupported,
                    "its {size} bytes are above the limit of {limit}"
                );
                Ok(0..size)
            }
            Self::Span(ref span) => {
                expect_at_least(span.end)?;
                Ok(span.clone())
            }
            Self::Suffix(length) => {
                expect_at_least(length)?;
                Ok(size - length..size)
            }
            Self::Nothing => Ok(0..0),
        }
    }
}

/// A server's refusal to give an object. A bucket that may not be listed answers so for an object
/// that does not exist, too. So it leaves open whether the object is there.
#[derive(Debug)]
struct Forbidden {
    message: String,
}

impl fmt::Display for Forbidden {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl error::Error for Forbidden {}

/// An error for which [`is_forbidden`] holds.
#[cfg(feature = "remote")]
pub(crate) fn forbidden(message: String) -> Error {
    Error::wrapping(fieldpack_runtime::ErrorKind::Io, Forbidden { message })
}

/// Whether a read failed for an object that is either missing or not for this user.
pub(crate) fn is_forbidden(cause: &Error) -> bool {
    error::Error::source(cause).is_some_and(<dyn error::Error>::is::<Forbidden>)
}

/// Where a store's objects are read from. It displays as the store's path or URL.
pub trait Storage: fmt::Display + Send + Sync {
    /// Makes `buffer` exactly `range` of an object. Returns the object's version, or `None` if
    /// there is no such object.
    fn read(&self, key: &str, range: &ByteRange, buffer: &mut Vec<u8>) -> Result<Option<Version>>;

    /// The names of the folders in the folder at `prefix`, which is empty or ends in `/`.
    fn folders(&self, prefix: &str) -> Result<Vec<String>>;

    /// Whether [`folders`](Self::folders) can work at all.
    fn can_list(&self) -> bool {
        true
    }

    /// How many unwanted bytes are cheaper to read than to skip with another request.
    fn bridged_gap(&self) -> u64;

    /// How many requests to have under way, where waiting for them costs more than decoding.
    fn concurrency(&self) -> Option<NonZero<usize>> {
        None
    }

    /// The storage of the store that the named run has staged, and was moving to this place.
    fn staged(&self, _run: &str) -> Result<Arc<dyn Storage>> {
        bail!(
            Damaged,
            "{self}: it is unfinished: it was copied while a pack was replacing it"
        )
    }

    /// A hash that changes whenever any object does, if that can be had without reading them.
    fn fingerprint(&self) -> Result<Option<u128>> {
        Ok(None)
    }

    /// Is told which object is the root's metadata, and which version of it has been read.
    fn remember_root(&self, _key: &str, _version: Version) {}

    /// Refuses a store that has been replaced since it was opened. Its chunks may not suit the
    /// metadata that was read.
    fn expect_unchanged(&self) -> Result<()> {
        Ok(())
    }

    /// Whether steps have been appended to the store since it was opened. What it had then still
    /// reads the same, but its last shards and its metadata are other files.
    fn has_grown(&self) -> bool {
        false
    }

    /// Is told that every chunk has a checksum. An object that was just read may then be read again
    /// without looking whether it has changed.
    fn rely_on_checksums(&self) {}

    /// Checks what holds the objects together, as the headers of a zip file do. `proceed` is called
    /// now and then, and an error from it stops the audit.
    fn audit(&self, _proceed: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_may_reach_the_end_of_its_object_and_no_further() {
        assert_eq!(ByteRange::All(10).within(10), Ok(0..10));
        assert_eq!(ByteRange::Span(3..10).within(10), Ok(3..10));
        assert_eq!(ByteRange::Suffix(4).within(10), Ok(6..10));
        for range in [
            ByteRange::All(9),
            ByteRange::Span(3..11),
            ByteRange::Suffix(11),
        ] {
            assert!(range.within(10).is_err(), "{range:?}");
        }
    }
}
