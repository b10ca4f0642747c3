//! Guesses where a block begins, from its header: neighbouring blocks have similar exponents.

use std::ops::Range;

use super::Chain;
use crate::{bits, format::Format, kernel::block_header::BlockHeader};

/// Headers in a row that must look right before a guess is kept. Noise passes one time in 20.
const CONVINCING_STREAK: u32 = 3;
const LARGEST_EXPONENT_STEP: u32 = 6;
const MOST_FAILURES: u32 = 64;
/// The places that one word can test for a header.
const PLACES: u32 = bits::PEEK_BITS - 12;

/// What the blocks nearby are like.
pub(super) struct Hint {
    pub exponent: u32,
    pub mean_length: u64,
}

impl Hint {
    /// `None` where headers say too little: integers have none, and reversible blocks are so long
    /// that chance outnumbers them.
    pub(super) fn new(
        format: &Format,
        stream: &[u8],
        first_block: u64,
        mean_length: u64,
    ) -> Option<Self> {
        if !format.is_float() || format.reversible {
            return None;
        }
        // Empty blocks are all zeros, so the first one-bit begins a header.
        let mut words = (first_block..bits::length(stream)).step_by(32);
        let start = words.find(|&position| bits::read(stream, position, 32) != 0)?;
        let bits = bits::peek(stream, start);
        let exponent = BlockHeader::read_one(format, bits >> bits.trailing_zeros()).exponent;
        Some(Self { exponent, mean_length })
    }
}

/// One lane's search through its share of a window.
#[derive(Default)]
pub(super) struct Guess {
    pub chain: Chain,
    /// That of the latest block.
    pub exponent: u32,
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
        hint: &Hint,
    ) {
        (self.share, self.failures, self.exponent) = (share, 0, hint.exponent);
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
    pub(super) fn advance(&mut self, format: &Format, bytes: &[u8], end: u64, hint: &Hint) {
        if self.next_block() == 0 {
            return;
        }
        self.chain.push(((end - self.chain.end) as u32).max(format.min_bits));
        let next = self.chain.skip_empty_blocks(format, bytes, self.share.end);
        let exponent = bits::low(next >> 1, format.exponent_bits) as u32;
        if self.streak < CONVINCING_STREAK && next & 1 == 1 {
            if exponent.abs_diff(self.exponent) > LARGEST_EXPONENT_STEP {
                self.failures += 1;
                return self.hunt(format, bytes, self.chain.start + 1, hint);
            }
            self.streak += 1;
        }
        self.exponent = if next & 1 == 1 { exponent } else { self.exponent };
    }

    #[inline(always)]
    fn restart(&mut self, start: u64, streak: u32) {
        self.chain.lengths.clear();
        (self.chain.start, self.chain.end, self.streak) = (start, start, streak);
    }

    /// Moves to the next place that could be a header. The longer the search has taken, the
    /// further from the hint its exponent may be.
    #[inline(always)]
    fn hunt(&mut self, format: &Format, bytes: &[u8], mut position: u64, hint: &Hint) {
        while position < self.share.end && self.failures < MOST_FAILURES {
            let blocks_passed = (position - self.share.start) / hint.mean_length;
            let free_bits = (2 + blocks_passed as u32 / 2).min(5);
            let bits = bits::peek(bytes, position);
            let found = bits::low(headers_near(format, bits, hint.exponent, free_bits), PLACES);
            if found != 0 {
                let place = found.trailing_zeros();
                self.exponent = bits::low(bits >> (place + 1), format.exponent_bits) as u32;
                return self.restart(position + u64::from(place), 0);
            }
            position += u64::from(PLACES);
        }
        self.restart(self.share.end, 0);
    }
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
    like_below | like_above
}
