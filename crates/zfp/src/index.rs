//! Where each block of a stream is.

use std::ops::Range;

use crate::{Error, kernel::scan::Chain, simd::Word};

/// Blocks from one recorded position to the next.
const CHECKPOINT_SPACING: usize = 64;

/// The length of every block in a stream, which lets any region be decoded without the rest.
///
/// [`Decoder::build_index`](crate::Decoder::build_index) makes one. Decoding checks it against each
/// block that is read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BlockIndex {
    lengths: Vec<u16>,
    /// Counted from the first block.
    checkpoints: Vec<u64>,
    bits: u64,
}

impl BlockIndex {
    pub(crate) fn new(lengths: Vec<u16>) -> Self {
        let mut bits = 0;
        let checkpoint = |lengths| {
            let start = bits;
            bits += sum(lengths);
            start
        };
        let checkpoints = lengths.chunks(CHECKPOINT_SPACING).map(checkpoint).collect();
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
        match bytes.as_chunks() {
            (pairs, []) => Ok(Self::new(
                pairs.iter().copied().map(u16::from_le_bytes).collect(),
            )),
            _ => Err(Error::WrongIndex),
        }
    }
}

impl From<Chain> for BlockIndex {
    fn from(chain: Chain) -> Self {
        Self::new(chain.lengths)
    }
}

#[inline(always)]
fn sum(lengths: &[u16]) -> u64 {
    lengths
        .iter()
        .map(|&length| u32::from(length))
        .sum::<u32>()
        .into()
}

/// Looks up blocks that are known to lie within the stream.
#[derive(Clone, Copy)]
pub(crate) enum Offsets<'a> {
    FixedRate {
        first_block: u64,
        length: u32,
    },
    /// `next` is the number and offset of the block after those last looked up.
    Indexed {
        first_block: u64,
        index: &'a BlockIndex,
        next: (usize, u64),
    },
}

impl Offsets<'_> {
    /// Fills in the lengths of the blocks from number `first` on, and returns the bits they cover.
    #[inline(always)]
    pub(crate) fn locate<W: Word>(&mut self, first: usize, lengths: &mut [W]) -> Range<u64> {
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
                next,
            } => {
                let start = if next.0 == first {
                    next.1
                } else {
                    let passed = &index.lengths[first - first % CHECKPOINT_SPACING..first];
                    index.checkpoints[first / CHECKPOINT_SPACING] + sum(passed)
                };
                *next = (first + lengths.len(), start);
                for (length, &known) in lengths.iter_mut().zip(&index.lengths[first..]) {
                    *length = u32::from(known).into();
                    next.1 += u64::from(known);
                }
                *first_block + start..*first_block + next.1
            }
        }
    }
}
