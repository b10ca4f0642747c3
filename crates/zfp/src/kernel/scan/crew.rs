//! A group of lanes, each of which follows the blocks from a guess of its own.

use bytemuck::Zeroable;

use super::{
    Chain,
    guess::{Guess, Hint},
    skim::Skim,
};
use crate::{
    bits,
    format::Format,
    kernel::{block_header::BlockHeader, read::window},
    simd::{Mask, Simd, Vector},
};

/// Blocks in a row that must look right before a guess is kept.
const CONVINCING_STREAK: u32 = 4;
/// Noise stays within this of a given exponent one time in 20.
const LARGEST_EXPONENT_STEP: u32 = 6;
/// Marks an entry of the log as a count of one-bit blocks.
const EMPTY_BLOCKS: u32 = 1 << 31;

/// What all lanes share. Positions count bits from the start of `bytes`.
#[derive(Clone, Copy)]
pub(super) struct Stretch<'a> {
    pub format: &'a Format,
    pub bytes: &'a [u8],
    pub hint: Hint,
}

pub(super) struct Crew<V> {
    guesses: Vec<Guess>,
    position: V,
    /// Where each lane may stop: at the next one's guess.
    goal: V,
    exponent: V,
    streak: V,
    pub skim: Skim<V>,
    /// For each round and lane: the length of its block, a count of [`EMPTY_BLOCKS`], or zero.
    log: Vec<V>,
    /// The round in which each lane's guess was made.
    first_round: V,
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
            log: Vec::with_capacity(2 * super::BLOCKS_A_LANE as usize),
            first_round: zero,
        }
    }

    /// Starts over, with each lane's share between two of `bounds`. If this crew is the `first`, a
    /// block is known to begin at the first bound.
    #[inline(always)]
    pub(super) fn share_out(&mut self, stretch: Stretch, bounds: &[u32], first: bool) {
        self.log.clear();
        self.guesses.clear();
        self.goal.lanes_mut().copy_from_slice(&bounds[1..]);
        for (lane, share) in bounds.windows(2).enumerate() {
            self.guesses.push(Guess::within(share[0]..share[1]));
            if (first && lane == 0) || stretch.hint.exponent.is_none() {
                self.restart(lane, 0, CONVINCING_STREAK);
            } else {
                self.guess_again(stretch, lane, share[0]);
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

    #[inline(always)]
    fn restart(&mut self, lane: usize, exponent: u32, streak: u32) {
        let start = self.guesses[lane].start;
        self.position.lanes_mut()[lane] = start;
        self.exponent.lanes_mut()[lane] = exponent;
        self.streak.lanes_mut()[lane] = streak;
        self.first_round.lanes_mut()[lane] = self.log.len() as u32;
        if lane > 0 {
            self.goal.lanes_mut()[lane - 1] = start;
        }
    }

    #[inline(always)]
    fn guess_again(
        &mut self,
        Stretch {
            format,
            bytes,
            hint,
        }: Stretch,
        lane: usize,
        from: u32,
    ) {
        let exponent = self.guesses[lane].hunt(format, bytes, from, hint);
        self.restart(lane, exponent.unwrap_or(0), 0);
        if exponent.is_none() {
            // Past any goal, so that it stays idle while the lane before takes over its share.
            self.position.lanes_mut()[lane] = i32::MAX as u32;
        }
    }

    #[inline(always)]
    fn busy(&self) -> V::Mask {
        self.position.lt(self.goal)
    }

    /// Begins a round with a likely block in every lane that is busy, and returns their number.
    #[inline(always)]
    pub(super) fn begin(&mut self, stretch: Stretch) -> u32 {
        let Stretch { format, bytes, .. } = stretch;
        loop {
            let (busy, bits) = (self.busy(), window(bytes, self.position));
            let coded = (bits[0] & V::of(1)).nonzero();
            let header @ BlockHeader { exponent, .. } = BlockHeader::read(format, bits[0]);
            let step = (exponent - self.exponent).max(self.exponent - exponent);
            let on_trial = busy & coded & self.streak.lt(V::of(CONVINCING_STREAK));
            let wrong = on_trial & V::of(LARGEST_EXPONENT_STEP).lt(step);
            let one_bit = V::of(format.has_one_bit_blocks().into());
            let empty = busy & one_bit.and_not(bits[0]).nonzero();
            if !(wrong | empty).any() {
                self.exponent = V::select(on_trial, exponent, self.exponent);
                self.streak = self.streak + V::of(1).only(on_trial);
                self.skim = Skim::begin(self.position, bits, header, busy);
                return V::mask_bits(busy).count_ones();
            }
            if empty.any() {
                self.skip_empty_blocks(bytes, V::mask_bits(empty));
            }
            for lane in lanes_of(V::mask_bits(wrong)) {
                self.guess_again(stretch, lane, self.guesses[lane].start + 1);
            }
        }
    }

    #[inline(always)]
    fn skip_empty_blocks(&mut self, bytes: &[u8], lanes: u32) {
        let mut counts = V::zero();
        for lane in lanes_of(lanes) {
            let span = self.position.lanes()[lane].into()..self.goal.lanes()[lane].into();
            counts.lanes_mut()[lane] = bits::zeros_from_start(bytes, span) as u32;
        }
        self.position = self.position + counts;
        self.log.push(counts | V::of(EMPTY_BLOCKS));
    }

    /// Asks for each lane's next block. Lanes are too many for the processor to follow unaided.
    #[inline(always)]
    pub(super) fn prefetch<S: Simd>(&self, Stretch { bytes, hint, .. }: Stretch) {
        let lines = hint.mean_length.div_ceil(512) as usize;
        for line in lines + 1..=2 * lines {
            let ahead = bytes.as_ptr().wrapping_add(64 * line);
            for &position in self.position.lanes() {
                S::prefetch(ahead.wrapping_add(position as usize / 8));
            }
        }
    }

    /// Ends the round, once its blocks have been skimmed.
    #[inline(always)]
    pub(super) fn end<const SIZE: usize>(&mut self, Stretch { format, bytes, .. }: Stretch) {
        let lengths = (self.skim.ends::<SIZE>(bytes) - self.position)
            .max(V::of(format.min_bits))
            .min(V::of(format.max_bits))
            .only(self.busy());
        self.position = self.position + lengths;
        self.log.push(lengths);
    }

    /// Gives `chain` the blocks that a lane has followed.
    #[inline(always)]
    pub(super) fn report(&self, lane: usize, chain: &mut Chain) {
        let rounds = &self.log[self.first_round.lanes()[lane] as usize..];
        (chain.start, chain.end) = (
            self.guesses[lane].start.into(),
            self.position.lanes()[lane].into(),
        );
        chain.lengths.clear();
        for entry in rounds.iter().map(|round| round.lanes()[lane]) {
            match entry {
                0 => {}
                1..EMPTY_BLOCKS => chain.lengths.push(entry as u16),
                _ => chain
                    .lengths
                    .resize(chain.lengths.len() + (entry - EMPTY_BLOCKS) as usize, 1),
            }
        }
    }
}

#[inline(always)]
fn lanes_of(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}
