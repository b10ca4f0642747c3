//! Finds where the blocks of a variable-rate stream begin.
//!
//! Only parsing a block tells where the next one is, so this looks serial. But lanes, and threads,
//! can start from *guesses* further on, each making a [`Chain`] of blocks. A chain is believed only
//! from a position that the true chain lands on, and what lies between is parsed one block at a
//! time. So a wrong guess costs time in proportion to its stretch of the stream, and nothing else.

mod guess;

use super::{
    read::{MARGIN, Reader, groups_at_once, serial},
    with_coder_lanes,
};
use crate::{
    bits,
    format::Format,
    simd::{Job, Simd, Vector, Word},
};
use guess::{Guess, Hint};

/// Blocks that follow each other. Positions count bits.
#[derive(Default)]
pub(crate) struct Chain {
    pub start: u64,
    pub lengths: Vec<u16>,
    pub end: u64,
}

/// Where a chain may stop growing: at whichever comes first.
#[derive(Clone, Copy)]
pub(crate) struct Goal {
    pub blocks: usize,
    pub position: u64,
}

impl Chain {
    pub(crate) fn at(start: u64) -> Self {
        Self { start, lengths: Vec::new(), end: start }
    }

    #[inline(always)]
    fn push(&mut self, length: u32) {
        self.lengths.push(length as u16);
        self.end += u64::from(length);
    }

    #[inline(always)]
    fn is_short_of(&self, goal: Goal) -> bool {
        self.lengths.len() < goal.blocks && self.end < goal.position
    }

    /// Takes the one-bit blocks that come next, before `limit`. Returns the bits after them.
    #[inline(always)]
    fn skip_empty_blocks(&mut self, format: &Format, stream: &[u8], limit: u64) -> u64 {
        let mut next = bits::peek(stream, self.end);
        while next & 1 == 0 && format.has_one_bit_blocks() && self.end < limit {
            let run = u64::from(next.trailing_zeros().min(bits::PEEK_BITS)).min(limit - self.end);
            self.lengths.resize(self.lengths.len() + run as usize, 1);
            self.end += run;
            next = bits::peek(stream, self.end);
        }
        next
    }

    /// Adds blocks one at a time.
    #[inline(always)]
    fn walk(&mut self, format: &Format, stream: &[u8], goal: Goal) {
        while self.is_short_of(goal) {
            let limit = goal.position.min(self.end + (goal.blocks - self.lengths.len()) as u64);
            self.skip_empty_blocks(format, stream, limit);
            if self.end < limit {
                self.push(serial::block_length(format, stream, self.end));
            }
        }
    }

    /// Walks until it meets `other`, whose positions count from `base`, and takes the rest of that.
    /// Returns whether they met.
    #[inline(always)]
    fn join(
        &mut self,
        format: &Format,
        stream: &[u8],
        blocks: usize,
        other: &Self,
        base: u64,
    ) -> bool {
        let mut position = base.wrapping_add(other.start);
        for (index, &length) in other.lengths.iter().enumerate() {
            self.walk(format, stream, Goal { blocks, position });
            if self.end == position {
                self.lengths.extend_from_slice(&other.lengths[index..]);
                self.end = base.wrapping_add(other.end);
                return true;
            }
            position += u64::from(length);
        }
        false
    }

    /// Drops the blocks past the first `blocks`.
    pub(crate) fn truncate(&mut self, blocks: usize) {
        let excess = self.lengths.drain(blocks.min(self.lengths.len())..);
        self.end -= excess.map(u64::from).sum::<u64>();
    }
}

/// Grows a chain to its goal, or a little beyond.
pub(crate) struct Scan<'a> {
    pub format: &'a Format,
    pub stream: &'a [u8],
    pub chain: &'a mut Chain,
    pub goal: Goal,
    /// Chains from guesses further on, in order.
    pub ahead: &'a [Chain],
    /// The stream's first block, and the mean length that its size suggests.
    pub first_block: u64,
    pub mean_length: u64,
}

impl Job for Scan<'_> {
    type Output = ();

    fn run<S: Simd>(self) {
        with_coder_lanes!(self.format.rank, scan::<S>(self));
    }
}

/// Guessing takes a lane several rounds, so it needs this many blocks to gain anything.
const FEWEST_BLOCKS_A_LANE: u64 = 8;
/// Enough to make the guesses cheap, and few enough to stay in the cache.
const BLOCKS_A_LANE: u64 = 256;
const LONGEST_WINDOW: u64 = 1 << 23;

fn scan<S: Simd, C: Word, const SIZE: usize>(scan: Scan) {
    let Scan { format, stream, chain, goal, ahead, first_block, mean_length } = scan;
    S::vectorize(
        #[inline(always)]
        || {
            for other in ahead {
                chain.join(format, stream, goal.blocks, other, 0);
            }
        },
    );
    let mut window = Window::<C::Vector<S>>::new(format);
    let lanes = window.guesses.len() as u64;
    let mut hint = Hint::new(format, stream, first_block, mean_length);
    while chain.is_short_of(goal) {
        let blocks = ((goal.blocks - chain.lengths.len()) as u64).min(lanes * BLOCKS_A_LANE);
        let length = hint.as_ref().map_or(0, |hint| blocks * hint.mean_length);
        let length = length.min(LONGEST_WINDOW).min(goal.position - chain.end);
        let worthwhile =
            |hint: &&mut Hint| length >= lanes * FEWEST_BLOCKS_A_LANE * hint.mean_length;
        match hint.as_mut().filter(worthwhile) {
            Some(hint) => window.cross::<S, SIZE>(stream, chain, goal.blocks, length, hint),
            None => S::vectorize(
                #[inline(always)]
                || chain.walk(format, stream, goal),
            ),
        }
    }
}

/// A stretch of the stream, shared out among the lanes.
struct Window<'a, V> {
    format: &'a Format,
    bytes: Vec<u8>,
    reader: Reader<V>,
    guesses: Vec<Guess>,
}

impl<'a, V: Vector> Window<'a, V> {
    fn new(format: &'a Format) -> Self {
        let guesses = (0..groups_at_once::<V>() * V::LANES).map(|_| Guess::default()).collect();
        Self { format, bytes: Vec::new(), reader: Reader::new(format, 0), guesses }
    }

    /// Grows `chain` by `length` bits, or to `blocks` blocks.
    fn cross<S: Simd, const SIZE: usize>(
        &mut self,
        stream: &[u8],
        chain: &mut Chain,
        blocks: usize,
        length: u64,
        hint: &mut Hint,
    ) {
        let Self { format, bytes, reader, guesses } = self;
        let (start, before) = (chain.end, chain.lengths.len());
        let reach = (start + length + u64::from(format.max_bits)).div_ceil(8) as usize;
        bytes.clear();
        bytes.extend_from_slice(&MARGIN);
        bytes.extend_from_slice(&stream[(start / 8) as usize..reach.min(stream.len())]);
        bytes.resize(2 * MARGIN.len() + reach - (start / 8) as usize, 0);
        let first = bits::length(&MARGIN) + start % 8;

        S::vectorize(
            #[inline(always)]
            || {
                let lanes = guesses.len() as u64;
                for (guess, lane) in guesses.iter_mut().zip(0..) {
                    let share = first + length * lane / lanes..first + length * (lane + 1) / lanes;
                    guess.begin(format, bytes, share, lane == 0, hint);
                }
                // A round costs as much with few lanes as with all, so the last few are left over.
                while 5 * guesses.iter().filter(|guess| guess.next_block() != 0).count()
                    > guesses.len()
                {
                    reader.cursors.clear();
                    for group in guesses.chunks_exact(V::LANES) {
                        let mut starts = V::zero();
                        for (start, guess) in starts.lanes_mut().iter_mut().zip(group) {
                            *start = guess.next_block().into();
                        }
                        reader.begin(format, bytes, starts);
                    }
                    reader.read::<S, SIZE, false>(bytes);
                    for (group, cursor) in guesses.chunks_exact_mut(V::LANES).zip(&reader.cursors) {
                        for (guess, &end) in group.iter_mut().zip(cursor.position.lanes()) {
                            guess.advance(format, bytes, end.into(), hint);
                        }
                    }
                }
                for guess in &*guesses {
                    if chain.join(format, stream, blocks, &guess.chain, start.wrapping_sub(first)) {
                        hint.exponent = guess.exponent;
                    }
                }
                chain.walk(format, stream, Goal { blocks, position: start + length });
            },
        );
        hint.mean_length = (chain.end - start).div_ceil((chain.lengths.len() - before) as u64);
    }
}
