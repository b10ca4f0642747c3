//! Finds where the blocks of a variable-rate stream begin.
//!
//! Only parsing a block tells where the next one is, so this looks serial. But lanes, and threads,
//! can start from *guesses* further on, each making a [`Chain`] of blocks. A chain is believed only
//! from a position that the true chain lands on, and what lies between is parsed one block at a
//! time. So a wrong guess costs time in proportion to its stretch of the stream, and nothing else.
//!
//! A [`crew`] of lanes starts from [`guess`]es, and [`skim`]s one block in each lane a round.

mod chain;
mod crew;
mod guess;
mod skim;

pub(crate) use chain::{Chain, Goal};
use crew::{Crew, Stretch};
use guess::Hint;

use crate::{
    bits,
    format::Format,
    simd::{Job, Mask, Pair, Simd, SimdPath, Vector},
};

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

    #[inline(never)]
    fn run_on(self, path: SimdPath) -> Self::Output {
        path.run(self);
    }

    fn run<S: Simd>(self) {
        match self.format.rank {
            1 => scan::<S, 4>(self),
            2 => scan::<S, 16>(self),
            3 => scan::<S, 64>(self),
            _ => scan::<S, 256>(self),
        }
    }
}

/// Two registers whose steps alternate. The processor looks too little ahead to do that unaided.
type Lanes<S> = Pair<<S as Simd>::U32>;

/// Guessing takes a lane several rounds, so it needs this many blocks to gain anything.
const FEWEST_BLOCKS_A_LANE: u64 = 8;
/// A second crew works while the first waits for its loads, but doubles the guessing.
const FEWEST_BLOCKS_FOR_TWO_CREWS: u64 = 128;
/// Enough to make the guesses cheap, and few enough to stay in the cache.
const BLOCKS_A_LANE: u64 = 256;
const LONGEST_WINDOW: u64 = 1 << 24;
/// Blocks to parse one at a time where guessing cannot start, before trying again.
const SERIAL_STRETCH: usize = 32;

fn scan<S: Simd, const SIZE: usize>(scan: Scan) {
    let Scan {
        format,
        stream,
        chain,
        goal,
        ahead,
        mut mean_length,
    } = scan;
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
    // Reversible floats are mostly raw planes, which are stepped over as fast without lanes.
    walk(
        chain,
        if format.is_float() && format.reversible {
            usize::MAX
        } else {
            1
        },
    );

    // Lanes load 16 bytes at a time, and keep so far from the stream's end that those exist.
    let last_start = bits::length(stream).saturating_sub(u64::from(format.max_bits) + 8 * 24);
    let (mut crews, lanes) = (Vec::new(), Lanes::<S>::LANES as u64);
    while chain.is_short_of(goal) {
        // A blind guess meets a true block after about as many blocks as one has bits.
        let astray = if format.is_float() { 0 } else { mean_length };
        let blocks = (goal.blocks - chain.lengths.len()) as u64;
        let blocks = blocks.min(2 * lanes * (BLOCKS_A_LANE + 4 * astray));
        let room = goal.position.min(last_start).saturating_sub(chain.end);
        let length = (blocks * mean_length).min(LONGEST_WINDOW).min(room);
        let share = length / (mean_length * lanes);
        let worthwhile = share >= FEWEST_BLOCKS_A_LANE + astray / 2;
        let Some(hint) = Hint::after(chain, format, stream, mean_length).filter(|_| worthwhile)
        else {
            walk(chain, SERIAL_STRETCH);
            continue;
        };
        let (start, before) = (chain.end, chain.lengths.len());
        let stretch = Stretch {
            format,
            bytes: &stream[(start / 8) as usize..],
            hint,
        };
        let two_crews = share >= FEWEST_BLOCKS_FOR_TWO_CREWS + 8 * astray;
        crews.resize_with(1 + usize::from(two_crews), Crew::new);
        cross::<S, SIZE>(&mut crews, stretch, start % 8, length);
        S::vectorize(
            #[inline(always)]
            || {
                let mut found = Chain::default();
                for crew in &crews {
                    for lane in 0..Lanes::<S>::LANES {
                        crew.report(lane, &mut found);
                        chain.join(format, stream, goal.blocks, &found, start / 8 * 8);
                    }
                }
                chain.walk(
                    format,
                    stream,
                    Goal {
                        position: start + length,
                        ..goal
                    },
                );
            },
        );
        mean_length = (chain.end - start).div_ceil((chain.lengths.len() - before) as u64);
    }
}

/// Shares out `length` bits from the block at `first`, and lets all lanes follow their guesses.
fn cross<S: Simd, const SIZE: usize>(
    crews: &mut [Crew<Lanes<S>>],
    stretch: Stretch,
    first: u64,
    length: u64,
) {
    let per_crew = Lanes::<S>::LANES;
    let lanes = (crews.len() * per_crew) as u64;
    let bounds: Vec<_> = (0..=lanes)
        .map(|lane| (first + length * lane / lanes) as u32)
        .collect();
    S::vectorize(
        #[inline(always)]
        || {
            for (index, crew) in crews.iter_mut().enumerate() {
                crew.share_out(
                    stretch,
                    &bounds[index * per_crew..][..=per_crew],
                    index == 0,
                );
            }
            loop {
                let (mut busy, mut goal) = (0, bounds[lanes as usize]);
                for crew in crews.iter_mut().rev() {
                    crew.aim_at(goal);
                    busy += u64::from(crew.begin(stretch));
                    crew.prefetch::<S>(stretch);
                    goal = crew.start();
                }
                // A round costs as much with few lanes as with all, so the last few are left over.
                if 8 * busy <= lanes {
                    return;
                }
                let mut more = true;
                while more {
                    let mut least = Lanes::<S>::of(1);
                    for crew in &mut *crews {
                        least = least.min(crew.skim.advance::<SIZE>(stretch.bytes).shr_by(1));
                    }
                    more = least.eq(Vector::zero()).any();
                }
                for crew in &mut *crews {
                    crew.end::<SIZE>(stretch);
                }
            }
        },
    );
}
