//! Guesses where a lossy block of floats begins: neighbouring blocks have similar exponents.
//!
//! Other blocks say too little of themselves. Chance matches outnumber their headers so far that
//! parsing them one at a time is faster.

use std::ops::Range;

use super::Chain;
use crate::{bits, format::Format};

/// Blocks in a row that must look right before a guess is kept.
const CONVINCING_STREAK: u32 = 3;
/// Noise stays within this of a given exponent one time in 20.
const LARGEST_EXPONENT_STEP: u32 = 6;
const MOST_FAILURES: u32 = 64;
/// The places that one word can be searched at.
const PLACES: u32 = bits::PEEK_BITS - 12;

/// What the blocks of a window are expected to be like.
#[derive(Clone, Copy)]
pub(super) struct Hint {
    pub exponent: u32,
    pub mean_length: u64,
}

/// One lane's search through its share of a window.
#[derive(Default)]
pub(super) struct Guess {
    pub chain: Chain,
    exponent: u32,
    share: Range<u64>,
    streak: u32,
    failures: u32,
}

impl Guess {
    /// Starts over. `certain` says that a block begins where the share does.
    #[inline(always)]
    pub(super) fn begin(
        &mut self,
        format: &Format,
        bytes: &[u8],
        share: Range<u64>,
        certain: bool,
        hint: Hint,
    ) {
        (self.share, self.failures) = (share, 0);
        if certain {
            self.restart(self.share.start, CONVINCING_STREAK);
            self.chain.skip_empty_blocks(format, bytes, self.share.end);
        } else {
            self.hunt(format, bytes, self.share.start, hint);
        }
    }

    /// The block to parse next, or zero if the lane has finished.
    #[inline(always)]
    pub(super) fn next_block(&self) -> u32 {
        if self.chain.end < self.share.end { self.chain.end as u32 } else { 0 }
    }

    /// Takes the end of that block's code.
    #[inline(always)]
    pub(super) fn advance(&mut self, format: &Format, bytes: &[u8], end: u64, hint: Hint) {
        if self.next_block() == 0 {
            return;
        }
        self.chain.push(((end - self.chain.end) as u32).max(format.min_bits));
        let next = self.chain.skip_empty_blocks(format, bytes, self.share.end);
        if self.streak >= CONVINCING_STREAK || next & 1 == 0 {
            return;
        }
        if exponent(format, next).abs_diff(self.exponent) <= LARGEST_EXPONENT_STEP {
            (self.exponent, self.streak) = (exponent(format, next), self.streak + 1);
        } else {
            self.failures += 1;
            self.hunt(format, bytes, self.chain.start + 1, hint);
        }
    }

    #[inline(always)]
    fn restart(&mut self, start: u64, streak: u32) {
        self.chain.lengths.clear();
        (self.chain.start, self.chain.end, self.streak) = (start, start, streak);
    }

    /// Moves to the next place that could be a header. The longer the search has taken, the
    /// further from the hint its exponent may be.
    #[inline(always)]
    fn hunt(&mut self, format: &Format, bytes: &[u8], mut position: u64, hint: Hint) {
        while position < self.share.end && self.failures < MOST_FAILURES {
            let blocks_passed = (position - self.share.start) >> hint.mean_length.ilog2();
            let bits = bits::peek(bytes, position);
            let found =
                headers_near(format, bits, hint.exponent, (2 + blocks_passed / 3).min(5) as u32);
            if found != 0 {
                self.exponent = exponent(format, bits >> found.trailing_zeros());
                return self.restart(position + u64::from(found.trailing_zeros()), 0);
            }
            position += u64::from(PLACES);
        }
        self.restart(self.share.end, 0);
    }
}

#[inline(always)]
pub(super) fn exponent(format: &Format, header: u64) -> u32 {
    bits::low(header >> 1, format.exponent_bits) as u32
}

/// Marks every place in `bits` with a one, and then an exponent that is near `exponent` once its
/// lowest `free_bits` are ignored. Each step compares one digit at all places.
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
    bits::low(like_below | like_above, PLACES)
}
