//! What ties each shard to its place in its store. docs/internals/format.md specifies it.
//!
//! The metadata has a *digest* of each shard, which the shard repeats in a *seal* just before its
//! index. The seal also has the checksum of each chunk, and the digest is of those and of the
//! index. So each read shows, with no further request, that its chunks are the ones that were
//! written there.
//!
//! Other programs drop the seal when they rewrite a shard. That tells an edit on purpose from a
//! shard that is stale or in the wrong place.

use std::{fmt, num::ParseIntError, str::FromStr};

use fieldpack_runtime::{Error, Result, ensure, error};
use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_128;

use crate::codec::crc32c::Checksum;

/// What follows the checksums in a seal. The digest comes last.
const MAGIC: [u8; 8] = *b"fieldpak";
/// The size of the magic and the digest.
const TRAILER_SIZE: usize = MAGIC.len() + size_of::<Digest>();

/// The low 64 bits of the XXH3-128 of some bytes. As text it is 16 hexadecimal digits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Digest {
    bits: u64,
}

impl Digest {
    /// The digest of a shard with these checksums, one for each slot of its stored `index`.
    pub(crate) fn of_shard(checksums: &[Checksum], index: &[u8]) -> Self {
        let hash = XxHash3_128::oneshot(&[checksums.as_flattened(), index].concat());
        Self { bits: hash as u64 }
    }

    /// The digest of a chunk that is an object of its own, and so has no room for a seal.
    pub(crate) fn of_chunk(key: &str, bytes: &[u8]) -> Self {
        let seed = XxHash3_128::oneshot(key.as_bytes()) as u64;
        let hash = XxHash3_128::oneshot_with_seed(seed, bytes);
        Self { bits: hash as u64 }
    }

    /// Adds another chunk's digest. An array without shards has one digest, which is the sum of its
    /// chunks', and so does not depend on their order.
    pub(crate) fn add(&mut self, other: Self) {
        self.bits = self.bits.wrapping_add(other.bits);
    }

    /// Takes out the digest of a chunk that has been replaced.
    pub(crate) fn remove(&mut self, other: Self) {
        self.bits = self.bits.wrapping_sub(other.bits);
    }

    fn to_bytes(self) -> [u8; 8] {
        self.bits.to_le_bytes()
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.bits)
    }
}

impl FromStr for Digest {
    type Err = ParseIntError;

    fn from_str(digits: &str) -> Result<Self, ParseIntError> {
        let bits = u64::from_str_radix(digits, 16)?;
        Ok(Self { bits })
    }
}

/// The size of the seal of a shard with so many slots.
pub(crate) fn size(slot_count: usize) -> usize {
    slot_count * size_of::<Checksum>() + TRAILER_SIZE
}

/// The seal of the shard that has these checksums and this digest.
pub(crate) fn encode(checksums: &[Checksum], digest: Digest) -> Vec<u8> {
    [checksums.as_flattened(), &MAGIC, &digest.to_bytes()].concat()
}

/// The checksums in `seal`, which is the [`size`] bytes before the `index` of a shard that should
/// have the `expected` digest. Returns `None` if those bytes are no seal, since another program has
/// written the shard.
pub(crate) fn decode(seal: &[u8], index: &[u8], expected: Digest) -> Result<Option<Vec<Checksum>>> {
    let (checksums, trailer) = seal.split_at(seal.len() - TRAILER_SIZE);
    let (checksums, _) = checksums.as_chunks();
    let has_magic = trailer.starts_with(&MAGIC);
    let has_digest = trailer.ends_with(&expected.to_bytes());
    // Damage to one of the two leaves the other, and so never passes for an edit.
    if !has_magic && !has_digest {
        return Ok(None);
    }
    if !has_digest {
        return Err(misplaced());
    }
    ensure!(
        has_magic && Digest::of_shard(checksums, index) == expected,
        Damaged,
        "its index is damaged: the checksum does not match"
    );
    Ok(Some(checksums.to_vec()))
}

/// The digest that a seal itself claims.
pub(crate) fn digest_in(seal: &[u8]) -> Digest {
    let bytes = seal.last_chunk().copied().unwrap_or_default();
    Digest {
        bits: u64::from_le_bytes(bytes),
    }
}

/// The error for a shard or a chunk that is not the one that was written at its place.
pub(crate) fn misplaced() -> Error {
    error!(
        Damaged,
        "it is stale, damaged or in the wrong place: its checksum is not the one that the store \
         has for it"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    const CHECKSUMS: [Checksum; 2] = [[1, 2, 3, 4], [5, 6, 7, 8]];
    const INDEX: &[u8] = b"the index";

    #[test]
    fn a_seal_is_laid_out_as_specified_and_gives_its_checksums_back() {
        let hash = XxHash3_128::oneshot(b"\x01\x02\x03\x04\x05\x06\x07\x08the index");
        let digest = Digest::of_shard(&CHECKSUMS, INDEX);
        let seal = encode(&CHECKSUMS, digest);
        assert_eq!(seal.len(), size(2));
        assert_eq!(&seal[..16], b"\x01\x02\x03\x04\x05\x06\x07\x08fieldpak");
        assert_eq!(seal[16..], hash.to_le_bytes()[..8]);
        assert_eq!(decode(&seal, INDEX, digest), Ok(Some(CHECKSUMS.to_vec())));
    }

    #[test]
    fn no_flipped_bit_passes_for_a_sound_shard_or_for_an_edit() {
        let digest = Digest::of_shard(&CHECKSUMS, INDEX);
        let tail = [&encode(&CHECKSUMS, digest), INDEX].concat();
        for bit in 0..8 * tail.len() {
            let mut damaged = tail.clone();
            damaged[bit / 8] ^= 1 << (bit % 8);
            let (seal, index) = damaged.split_at(size(2));
            assert!(decode(seal, index, digest).is_err(), "bit {bit}");
        }
    }

    #[test]
    fn another_shards_seal_is_misplaced_and_no_seal_is_an_edit() {
        let seal = encode(&CHECKSUMS, Digest::of_shard(&CHECKSUMS, INDEX));
        let expected = Digest::of_shard(&CHECKSUMS, b"another index");
        assert_eq!(decode(&seal, INDEX, expected), Err(misplaced()));
        assert_eq!(decode(&vec![7; size(2)], INDEX, expected), Ok(None));
    }
}
