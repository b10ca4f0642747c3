//! A *crew* is the lanes of one vector, each of which follows the blocks from its own guess.
//!
//! A guess is on trial until several blocks in a row have had similar exponents. If one has not,
//! the lane guesses again. That only saves time: [`Chain::join`] decides what is true.

use bytemuck::Zeroable;

use super::{
    chain::Chain,
    guess::{Guess, Hint},
    skim::Skim,
};
use crate::{
    Format, bits,
    kernel::{block_header::BlockHeader, read::window},
    simd::{Mask, Simd, Vector},
};

/// The blocks in a lane's share: enough to make the guesses cheap, and few enough to stay in the
/// cache.
pub(super) const BLOCKS_PER_LANE: u64 = 256;
/// Blocks in a row that must look right before a guess is kept.
const CONVINCING_STREAK: u32 = 4;
/// Noise stays within this of a given exponent one time in 20.
const MAX_EXPONENT_STEP: u32 = 6;
/// Marks an entry of the log as a count of one-bit blocks.
const EMPTY_BLOCKS: u32 = 1 << 31;
/// A position past any goal.
const IDLE: u32 = i32::MAX as u32;
const CACHE_LINE_BYTES: usize = 64;

/// What all lanes share. Positions count bits from the start of `bytes`.
#[derive(Clone, Copy)]
pub(super) struct Stretch<'a> {
    pub format: &'a Format,
    pub bytes: &'a [u8],
    pub hint: Hint,
}

/// What is known about the place where a crew's first share begins.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum FirstBound {
    /// A block begins there, so the first lane need not guess.
    Block,
    Anywhere,
}

pub(super) struct Crew<V> {
    guesses: Vec<Guess>,
    /// Where each lane's current block begins.
    position: V,
    /// Where each lane may stop: at the next one's guess.
    goal: V,
    /// The exponent of the latest block on trial.
    exponent: V,
    /// How many blocks have looked right since the guess, up to [`CONVINCING_STREAK`].
    streak: V,
    pub skim: Skim<V>,
    /// For each round and lane: the length of its block, a count of [`EMPTY_BLOCKS`], or zero.
    log: Vec<V>,
    /// The entry of the log at which each lane's guess was made.
    first_entry: V,
}

impl<V: Vector<Word = u32>> Crew<V> {
    pub(super) fn new() -> Self {
        let zero = V::zeroed();
        Self {
            guesses: Vec::with_capacity(V::LANES),
            position: zero,
            goal: zero,
            exponent: zero,
            streak: zero,
            skim: Skim::zeroed(),
            log: Vec::with_capacity(2 * BLOCKS_PER_LANE as usize),
            first_entry: zero,
        }
    }

    /// Starts over, with each lane's share between two of `bounds`.
    #[inline(always)]
    pub(super) fn share_out(&mut self, stretch: Stretch, bounds: &[u32], first_bound: FirstBound) {
        self.log.clear();
        self.guesses.clear();
        self.goal.lanes_mut().copy_from_slice(&bounds[1..]);
        for (lane, share) in bounds.windows(2).enumerate() {
            self.guesses.push(Guess::within(share[0]..share[1]));
            let is_known = first_bound == FirstBound::Block && lane == 0;
            // Integers have no exponent by which a guess could be judged.
            if is_known || stretch.hint.exponent.is_none() {
                self.restart(lane, 0, CONVINCING_STREAK);
            } else {
                self.guess_from(stretch, lane, share[0]);
            }
        }
    }

    /// The first lane's guess, which is the goal of the crew before.
    #[inline(always)]
    pub(super) fn start(&self) -> u32 {
        self.guesses[0].start
    }

    /// Sets the last lane's goal.
    #[inline(always)]
    pub(super) fn aim_at(&mut self, goal: u32) {
        // It seldom changes, and a store to one lane would stall the load of all.
        if self.goal.lanes()[V::LANES - 1] != goal {
            self.goal.lanes_mut()[V::LANES - 1] = goal;
        }
    }

    /// Puts a lane at its guess.
    #[inline(always)]
    fn restart(&mut self, lane: usize, exponent: u32, streak: u32) {
        let start = self.guesses[lane].start;
        self.position.lanes_mut()[lane] = start;
        self.exponent.lanes_mut()[lane] = exponent;
        self.streak.lanes_mut()[lane] = streak;
        self.first_entry.lanes_mut()[lane] = self.log.len() as u32;
        if lane > 0 {
            self.goal.lanes_mut()[lane - 1] = start;
        }
    }

    /// Makes a lane guess at `position` or later. If it cannot, it stays idle, and the lane before
    /// takes over its share.
    #[inline(always)]
    fn guess_from(&mut self, stretch: Stretch, lane: usize, position: u32) {
        let guess = &mut self.guesses[lane];
        let exponent = guess.search(stretch.format, stretch.bytes, position, stretch.hint);
        self.restart(lane, exponent.unwrap_or(0), 0);
        if exponent.is_none() {
            self.position.lanes_mut()[lane] = IDLE;
        }
    }

    #[inline(always)]
    fn is_busy(&self) -> V::Mask {
        self.position.lt(self.goal)
    }

    /// Begins a round with a likely block in every lane that is busy, and returns their number.
    #[inline(always)]
    pub(super) fn begin_round(&mut self, stretch: Stretch) -> u32 {
        let Stretch { format, bytes, .. } = stretch;
        loop {
            let is_busy = self.is_busy();
            let bits = window(bytes, self.position);
            let is_coded = (bits.low & V::of(1)).nonzero();
            let header = BlockHeader::read(format, bits.low);
            let step = (header.exponent - self.exponent).max(self.exponent - header.exponent);
            let is_on_trial = is_busy & is_coded & self.streak.lt(V::of(CONVINCING_STREAK));
            let is_wrong = is_on_trial & V::of(MAX_EXPONENT_STEP).lt(step);
            let may_be_empty = V::of(format.has_one_bit_blocks().into());
            let is_empty = is_busy & may_be_empty.and_not(bits.low).nonzero();
            if !(is_wrong | is_empty).any() {
                self.exponent = V::select(is_on_trial, header.exponent, self.exponent);
                self.streak = self.streak + V::of(1).only(is_on_trial);
                self.skim = Skim::begin(self.position, bits, header, is_busy);
                return V::mask_bits(is_busy).count_ones();
            }
            if is_empty.any() {
                self.skip_empty_blocks(bytes, SetLanes(V::mask_bits(is_empty)));
            }
            for lane in SetLanes(V::mask_bits(is_wrong)) {
                self.guess_from(stretch, lane, self.guesses[lane].start + 1);
            }
        }
    }

    /// Passes runs of one-bit blocks, each of which would otherwise take a round.
    #[inline(always)]
    fn skip_empty_blocks(&mut self, bytes: &[u8], lanes: SetLanes) {
        let mut counts = V::zero();
        for lane in lanes {
            let span = self.position.lanes()[lane].into()..self.goal.lanes()[lane].into();
            counts.lanes_mut()[lane] = bits::zeros_from_start(bytes, span) as u32;
        }
        self.position = self.position + counts;
        self.log.push(counts | V::of(EMPTY_BLOCKS));
    }

    /// Asks for each lane's next block. Lanes are too many for the processor to follow unaided.
    #[inline(always)]
    pub(super) fn prefetch<S: Simd>(&self, stretch: Stretch) {
        let lines_per_block = stretch
            .hint
            .mean_length
            .div_ceil(8 * CACHE_LINE_BYTES as u64) as usize;
        for line in lines_per_block + 1..=2 * lines_per_block {
            let ahead = stretch.bytes.as_ptr().wrapping_add(CACHE_LINE_BYTES * line);
            for &position in self.position.lanes() {
                S::prefetch(ahead.wrapping_add(position as usize / 8));
            }
        }
    }

    /// Ends the round, once its blocks have been skimmed.
    #[inline(always)]
    pub(super) fn end_round<const SIZE: usize>(&mut self, stretch: Stretch) {
        let lengths = (self.skim.ends::<SIZE>(stretch.bytes) - self.position)
            .max(V::of(stretch.format.min_bits))
            .min(V::of(stretch.format.max_bits))
            .only(self.is_busy());
        debug_assert!(lengths.all_within(u16::MAX.into()));
        self.position = self.position + lengths;
        self.log.push(lengths);
    }

    /// Makes `chain` the blocks that a lane has followed since its last guess.
    #[inline(always)]
    pub(super) fn report(&self, lane: usize, chain: &mut Chain) {
        let entries = &self.log[self.first_entry.lanes()[lane] as usize..];
        chain.start = self.guesses[lane].start.into();
        chain.end = self.position.lanes()[lane].into();
        chain.lengths.clear();
        for entry in entries {
            match entry.lanes()[lane] {
                0 => {}
                length @ 1..EMPTY_BLOCKS => chain.lengths.push(length as u16),
                marked => {
                    let count = (marked - EMPTY_BLOCKS) as usize;
                    chain.lengths.resize(chain.lengths.len() + count, 1);
                }
            }
        }
    }
}

/// The numbers of the lanes whose bits are set.
struct SetLanes(u32);

impl Iterator for SetLanes {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let Self(bits) = self;
        if *bits == 0 {
            return None;
        }
        let lane = bits.trailing_zeros() as usize;
        *bits &= *bits - 1;
        Some(lane)
    }
}
