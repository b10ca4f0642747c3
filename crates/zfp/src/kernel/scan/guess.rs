//! Guesses where a lossy block of floats begins: neighbouring blocks have similar exponents.
//!
//! Blocks of integers say too little of themselves, so there any place is as good as another.

use std::ops::Range;

use super::chain::Chain;
use crate::{Format, bits, kernel::block_header::BlockHeader};

/// The guesses after which a lane gives up.
const MAX_TRIES: u32 = 64;
/// The places at which one word can be searched. The 16 bits after each are looked at too.
const PLACES: u32 = bits::PEEK_BITS - 16;
/// How many low bits of the exponent may differ from the hint's, at first and at most.
const MIN_FREE_BITS: u32 = 2;
const MAX_FREE_BITS: u32 = 5;
/// The blocks that a search passes before it frees another bit.
const BLOCKS_PER_FREE_BIT: u32 = 3;

/// What the blocks of a stretch are expected to be like.
#[derive(Clone, Copy)]
pub(super) struct Hint {
    /// Integers have none.
    pub exponent: Option<u32>,
    pub mean_length: u64,
}

impl Hint {
    /// The hint for the blocks after `chain`. Floats that have long been all zero give none.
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

/// One lane's search through its share of a stretch.
pub(super) struct Guess {
    /// Where a block may begin.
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
    pub(super) fn search(
        &mut self,
        format: &Format,
        bytes: &[u8],
        mut position: u32,
        hint: Hint,
    ) -> Option<u32> {
        self.tries += 1;
        while position < self.share.end && self.tries <= MAX_TRIES {
            let blocks_passed = (position - self.share.start) >> hint.mean_length.ilog2();
            let free_bits =
                (MIN_FREE_BITS + blocks_passed / BLOCKS_PER_FREE_BIT).min(MAX_FREE_BITS);
            let bits = bits::peek(bytes, position.into());
            let places = likely_headers(format, bits, hint.exponent?, free_bits);
            if places != 0 {
                let place = places.trailing_zeros();
                self.start = position + place;
                return Some(BlockHeader::read_one(format, bits >> place).exponent);
            }
            position += PLACES;
        }
        self.start = self.share.end;
        None
    }
}

/// Marks every place in `bits` with a one, then an exponent that is near `exponent`, and then two
/// planes in which at most the mean has a one. Each step compares one digit at all places at once.
///
/// An exponent is near if it shares all but its lowest `free_bits` with either of two numbers, one
/// on each side of `exponent`. One alone would miss neighbours across a carry.
#[inline(always)]
fn likely_headers(format: &Format, bits: u64, exponent: u32, free_bits: u32) -> u64 {
    debug_assert!(format.exponent_bits + 5 <= bits::PEEK_BITS - PLACES);
    let below = exponent.saturating_sub(1 << (free_bits - 1));
    let above = below + (1 << free_bits);
    let mut like_below = bits;
    let mut like_above = bits;
    for digit in free_bits..format.exponent_bits {
        // Where a zero is wanted, subtracting 1 from it makes a mask that inverts all places.
        let digits = bits >> (1 + digit);
        like_below &= digits ^ u64::from((below >> digit) & 1).wrapping_sub(1);
        like_above &= digits ^ u64::from((above >> digit) & 1).wrapping_sub(1);
    }
    // An empty plane is `0`. The mean's first one is `110`, and any bit and a `0` come after that.
    let code = bits >> (1 + format.exponent_bits);
    let first_one = code & (code >> 1) & !(code >> 2);
    let begins_empty = !code & ((!code | first_one) >> 1);
    let begins_with_mean = first_one & !(code >> 4);
    bits::low(
        (like_below | like_above) & (begins_empty | begins_with_mean),
        PLACES,
    )
}
