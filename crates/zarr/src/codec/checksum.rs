//! What the checksums of 32 bits share: where in a chunk they are, and the check.

use std::ops::Range;

use fieldpack_runtime::{Result, bail};
use serde::{Deserialize, Serialize};

use crate::json::{Extension, member};

const SIZE: usize = size_of::<u32>();

/// Where a checksum is, beside the bytes that it covers. It is little-endian.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Location {
    Start,
    End,
}

impl Location {
    /// The `location` in a codec's configuration, if it has one.
    pub(super) fn of(codec: Extension) -> Result<Option<Self>> {
        member(codec.configuration, "location")
    }

    /// The part of `bytes` that is not the checksum, if that is what `compute` makes of it.
    pub(super) fn check(self, bytes: &[u8], compute: fn(&[u8]) -> u32) -> Result<Range<usize>> {
        let parts = match self {
            Self::Start => bytes.first_chunk().zip(Some(SIZE..bytes.len())),
            Self::End => bytes
                .last_chunk()
                .map(|stored| (stored, 0..bytes.len() - SIZE)),
        };
        match parts {
            Some((&stored, content))
                if compute(&bytes[content.clone()]) == u32::from_le_bytes(stored) =>
            {
                Ok(content)
            }
            _ => bail!(Damaged, "the checksum does not match"),
        }
    }
}
