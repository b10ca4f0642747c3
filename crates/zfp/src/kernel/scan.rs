//! Finds where the blocks of a variable-rate stream begin.
//!
//! Only parsing a block tells where the next one is, so this looks serial. But lanes, and threads,
//! can start from *guesses* further on, each making a [`Chain`] of blocks. A chain is believed only
//! from a position that the true chain lands on, and what lies between is parsed one block at a
//! time. So a wrong guess costs time in proportion to its stretch of the stream, and nothing else.

mod chain;
mod guess;

use super::{
    read::{MARGIN, MOST_GROUPS, Reader},
    with_coder_lanes,
};
use crate::{
    bits,
    format::Format,
    simd::{Job, Simd, Vector, Word},
};
pub(crate) use chain::{Chain, Goal};
use guess::{Guess, Hint};

/// Grows a chain to its goal, or a little beyond.
pub(crate) struct Scan<'a> {
    pub format: &'a Format,
    pub stream: &'a [u8],
    pub chain: &'a mut Chain,
    pub goal: Goal,
    /// Chains from guesses further on, in order.
    pub ahead: &'a [Chain],
    /// The mean length of a block that the stream's size suggests.
    pub mean_length: u64,
}

impl Job for Scan<'_> {
    type Output = ();

    fn run<S: Simd>(self) {
        with_coder_lanes!(self.format.rank, scan::<S>(self));
    }
}

/// Guessing takes a lane several rounds, so it needs this many blocks to gain anything.
const FEWEST_BLOCKS_A_LANE: u64 = 16;
/// Enough to make the guesses cheap, and few enough to stay in the cache.
const BLOCKS_A_LANE: u64 = 256;
const LONGEST_WINDOW: u64 = 1 << 24;
/// Blocks to parse one at a time where guessing cannot start, before trying again.
const SERIAL_STRETCH: usize = 32;

fn scan<S: Simd, C: Word, const SIZE: usize>(scan: Scan) {
    let Scan { format, stream, chain, goal, ahead, mut mean_length } = scan;
    let walk = |chain: &mut Chain, more: usize| {
        let blocks = goal.blocks.min(chain.lengths.len().saturating_add(more));
        S::vectorize(
            #[inline(always)]
            || chain.walk(format, stream, Goal { blocks, ..goal }),
        );
    };
    for other in ahead {
        S::vectorize(
            #[inline(always)]
            || chain.join(format, stream, goal.blocks, other, 0),
        );
    }
    let (mut window, lanes) = (Window::<C::Vector<S>>::new(format), S::LANES as u64);
    walk(chain, if format.is_float() && !format.reversible { 1 } else { usize::MAX });
    while chain.is_short_of(goal) {
        let blocks = ((goal.blocks - chain.lengths.len()) as u64)
            .min(MOST_GROUPS as u64 * lanes * BLOCKS_A_LANE);
        let length = (blocks * mean_length).min(LONGEST_WINDOW).min(goal.position - chain.end);
        let groups =
            (length / (mean_length * lanes * FEWEST_BLOCKS_A_LANE)).min(MOST_GROUPS as u64);
        match chain.latest_header(stream).map(|header| guess::exponent(format, header)) {
            Some(exponent) if groups > 0 => {
                let (start, before) = (chain.end, chain.lengths.len());
                window.guesses.resize_with((groups * lanes) as usize, Guess::default);
                window.cross::<S, SIZE>(
                    stream,
                    chain,
                    goal.blocks,
                    length,
                    Hint { exponent, mean_length },
                );
                mean_length = (chain.end - start).div_ceil((chain.lengths.len() - before) as u64);
            }
            _ => walk(chain, SERIAL_STRETCH),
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
        Self { format, bytes: Vec::new(), reader: Reader::new(format, 0), guesses: Vec::new() }
    }

    /// Grows `chain` by `length` bits, or to `blocks` blocks.
    fn cross<S: Simd, const SIZE: usize>(
        &mut self,
        stream: &[u8],
        chain: &mut Chain,
        blocks: usize,
        length: u64,
        hint: Hint,
    ) {
        let Self { format, bytes, reader, guesses } = self;
        let start = chain.end;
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
                    chain.join(format, stream, blocks, &guess.chain, start.wrapping_sub(first));
                }
                chain.walk(format, stream, Goal { blocks, position: start + length });
            },
        );
    }
}
