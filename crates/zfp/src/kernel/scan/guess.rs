//! Guesses where a lossy block of floats begins: neighbouring blocks have similar exponents.
//!
//! Blocks of integers say too little of themselves, so there any place is as good as another.

use std::ops::Range;

use super::Chain;
use crate::{bits, format::Format, kernel::block_header::BlockHeader};

const MOST_TRIES: u32 = 64;
/// The places that one word can be searched at.
const PLACES: u32 = bits::PEEK_BITS - 16;

/// What the blocks of a window are expected to be like.
#[derive(Clone, Copy)]
pub(super) struct Hint {
    pub exponent: Option<u32>,
    pub mean_length: u64,
}

impl Hint {
    /// For the blocks after `chain`. There is none for floats that have long been all zero.
    pub(super) fn after(
        chain: &Chain,
        format: &Format,
        stream: &[u8],
        mean_length: u64,
    ) -> Option<Self> {
        let exponent = if format.is_float() {
            Some(BlockHeader::read_one(format, chain.latest_header(stream)?).exponent)
        } else {
            None
        };
        Some(Self {
            exponent,
            mean_length,
        })
    }
}

/// One lane's search through its share of a window.
pub(super) struct Guess {
    pub start: u32,
    share: Range<u32>,
    tries: u32,
}

impl Guess {
    #[inline(always)]
    pub(super) fn within(share: Range<u32>) -> Self {
        Self {
            start: share.start,
            share,
            tries: 0,
        }
    }

    /// Moves to the first place from `position` on that could be a header, and returns its
    /// exponent. The longer the search has taken, the further from the hint that may be.
    #[inline(always)]
    pub(super) fn hunt(
        &mut self,
        format: &Format,
        bytes: &[u8],
        mut position: u32,
        hint: Hint,
    ) -> Option<u32> {
        self.tries += 1;
        while position < self.share.end && self.tries <= MOST_TRIES {
            let blocks_passed = (position - self.share.start) >> hint.mean_length.ilog2();
            let bits = bits::peek(bytes, position.into());
            let found = headers_near(format, bits, hint.exponent?, (2 + blocks_passed / 3).min(5));
            if found != 0 {
                self.start = position + found.trailing_zeros();
                return Some(
                    BlockHeader::read_one(format, bits >> found.trailing_zeros()).exponent,
                );
            }
            position += PLACES;
        }
        self.start = self.share.end;
        None
    }
}

/// Marks every place in `bits` with a one, and then an exponent that is near `exponent` once its
/// lowest `free_bits` are ignored, and then two planes in which at most the mean has a one. Each step
/// compares one digit at all places.
#[inline(always)]
fn headers_near(format: &Format, bits: u64, exponent: u32, free_bits: u32) -> u64 {
    let below = exponent.saturating_sub(1 << (free_bits - 1));
    let above = below + (1 << free_bits);
    let (mut like_below, mut like_above) = (bits, bits);
    for digit in free_bits..format.exponent_bits {
        let digits = bits >> (1 + digit);
        like_below &= digits ^ u64::from((below >> digit) & 1).wrapping_sub(1);
        like_above &= digits ^ u64::from((above >> digit) & 1).wrapping_sub(1);
    }
    // An empty plane is `0`. The mean's first one is `110`, and any bit and a `0` come after that.
    let code = bits >> (1 + format.exponent_bits);
    let first_one = code & (code >> 1) & !(code >> 2);
    let quiet = (!code & ((!code | first_one) >> 1)) | (first_one & !(code >> 4));
    bits::low((like_below | like_above) & quiet, PLACES)
}
