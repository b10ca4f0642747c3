//! Where each block of a stream is.

use std::ops::Range;

use crate::Error;

/// Blocks from one recorded offset to the next.
const CHECKPOINT_SPACING: usize = 64;

/// The length of every block in a stream, which lets any region be decoded without the rest.
///
/// [`Decoder::build_index`](crate::Decoder::build_index) makes one. Decoding checks it against each
/// block that is read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BlockIndex {
    lengths: Vec<u16>,
    /// The offset of every [`CHECKPOINT_SPACING`]th block, in bits from the first.
    checkpoints: Vec<u64>,
    bits: u64,
}

impl BlockIndex {
    pub(crate) fn new(lengths: Vec<u16>) -> Self {
        let mut checkpoints = vec![0; lengths.len().div_ceil(CHECKPOINT_SPACING)];
        let mut bits = 0;
        for (checkpoint, chunk) in checkpoints
            .iter_mut()
            .zip(lengths.chunks(CHECKPOINT_SPACING))
        {
            *checkpoint = bits;
            bits += sum(chunk);
        }
        Self {
            lengths,
            checkpoints,
            bits,
        }
    }

    /// Each block's length in bits, in the stream's order.
    pub fn lengths(&self) -> &[u16] {
        &self.lengths
    }

    /// The length of all blocks together.
    pub fn bits(&self) -> u64 {
        self.bits
    }

    /// The index as it can be stored: [`BlockIndex::lengths`], little-endian.
    pub fn as_bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.lengths)
    }

    /// The inverse of [`BlockIndex::as_bytes`].
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let (pairs, []) = bytes.as_chunks() else {
            return Err(Error::WrongIndex);
        };
        let lengths = pairs.iter().copied().map(u16::from_le_bytes).collect();
        Ok(Self::new(lengths))
    }

    /// The offset of a block, in bits from the first.
    #[inline(always)]
    fn offset_of(&self, block: usize) -> u64 {
        let since_checkpoint = &self.lengths[block - block % CHECKPOINT_SPACING..block];
        self.checkpoints[block / CHECKPOINT_SPACING] + sum(since_checkpoint)
    }
}

/// Adds in 32 bits, which so few lengths cannot overflow, and which vectorises well.
#[inline(always)]
fn sum(lengths: &[u16]) -> u64 {
    debug_assert!(lengths.len() <= CHECKPOINT_SPACING);
    let total: u32 = lengths.iter().map(|&length| u32::from(length)).sum();
    total.into()
}

/// Looks up blocks that are known to lie within the stream. `first_block` is the bit at which the
/// stream's blocks begin.
#[derive(Clone, Copy)]
pub(crate) enum Offsets<'a> {
    FixedRate {
        first_block: u64,
        length: u32,
    },
    Indexed {
        first_block: u64,
        index: &'a BlockIndex,
        /// The block after those last looked up. It is usually the next to be asked for.
        next_block: usize,
        /// The offset of `next_block`, in bits from the first block.
        next_offset: u64,
    },
}

impl<'a> Offsets<'a> {
    pub(crate) fn indexed(first_block: u64, index: &'a BlockIndex) -> Self {
        Self::Indexed {
            first_block,
            index,
            next_block: 0,
            next_offset: 0,
        }
    }

    /// Fills in the lengths of the blocks from number `first` on, and returns the bits they cover.
    #[inline(always)]
    pub(crate) fn locate<W: Copy + From<u32>>(
        &mut self,
        first: usize,
        lengths: &mut [W],
    ) -> Range<u64> {
        match self {
            Self::FixedRate {
                first_block,
                length,
            } => {
                lengths.fill((*length).into());
                let position = |block| *first_block + block as u64 * u64::from(*length);
                position(first)..position(first + lengths.len())
            }
            Self::Indexed {
                first_block,
                index,
                next_block,
                next_offset,
            } => {
                let start = if *next_block == first {
                    *next_offset
                } else {
                    index.offset_of(first)
                };
                *next_block = first + lengths.len();
                *next_offset = start;
                for (length, &known) in lengths.iter_mut().zip(&index.lengths[first..]) {
                    *length = u32::from(known).into();
                    *next_offset += u64::from(known);
                }
                *first_block + start..*first_block + *next_offset
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_are_found_in_turn_and_after_jumps() {
        let mut rng = fastrand::Rng::with_seed(1);
        let lengths: Vec<u16> = (0..1000).map(|_| rng.u16(1..)).collect();
        let position = |block| 96 + lengths[..block].iter().copied().map(u64::from).sum::<u64>();
        let index = BlockIndex::new(lengths.clone());
        let mut offsets = Offsets::indexed(96, &index);
        for _ in 0..100 {
            let jump = rng.usize(..990);
            for first in [jump, jump + 5] {
                let mut found = [0u32; 5];
                let bits = offsets.locate(first, &mut found);
                assert_eq!(bits, position(first)..position(first + 5));
                assert_eq!(found.map(|length| length as u16), lengths[first..first + 5]);
            }
        }
    }

    #[test]
    fn stored_lengths_are_little_endian() {
        let index = BlockIndex::from_bytes(&[1, 2, 3, 0]).unwrap();
        assert_eq!(index.lengths(), [513, 3]);
        assert_eq!(index.bits(), 516);
        assert_eq!(BlockIndex::from_bytes(&[1, 2, 3]), Err(Error::WrongIndex));
    }
}
