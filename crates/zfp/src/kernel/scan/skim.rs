//! Finds the ends of blocks in lanes, without decoding them.
//!
//! Only the group tests need parsing, and the raw bits between them are stepped over. With no
//! planes to keep, lanes need not work on the same plane, nor finish one in a step. So 32-bit lanes
//! serve blocks of every size, and a plane with more tests than that takes several steps.
//!
//! Each step waits for the one before, and a comparison takes three times as long as a shift. So
//! there are no masks here. A condition is a *flag*: a number that is zero for false, and 32 or
//! more for true. `x >> flag` is then `x` where the flag is false, and zero where it is true.

use bytemuck::Zeroable;

use crate::{
    bits,
    kernel::{
        block_header::BlockHeader,
        lead::Lead,
        read::{group_test, window},
    },
    simd::{Double, Mask, Vector},
};

/// How far each lane has come in its block.
#[derive(Clone, Copy, Zeroable)]
pub(super) struct Skim<V> {
    /// The position of the next test.
    position: V,
    /// One where that test is not in the stream, since a word ended within a run of zeros.
    pretend_test: V,
    significant: V,
    planes_left: V,
}

impl<V: Vector<Word = u32>> Skim<V> {
    /// Passes the headers and leads of the blocks at `starts`, where the stream has `bits`.
    #[inline(always)]
    pub(super) fn begin(
        starts: V,
        bits: Double<V>,
        header: BlockHeader<V>,
        is_busy: V::Mask,
    ) -> Self {
        let precision = header.precision.only(is_busy);
        // The true budget is applied to the whole length, so one that never binds will do here.
        let lead = Lead::read(bits.word_at(header.length), precision, V::of(V::BITS));
        Self {
            position: starts + header.length + lead.length + lead.significant,
            pretend_test: V::zero(),
            significant: lead.significant,
            planes_left: precision - lead.planes,
        }
    }

    /// Loads each lane's next bits, and passes as many planes as are likely to lie in them. A lane
    /// stops after its last plane, or before one that reaches the implied last one. Returns a flag
    /// of those that have stopped, which is their sign bit.
    #[inline(always)]
    pub(super) fn advance<const SIZE: usize>(&mut self, bytes: &[u8]) -> V {
        let one = V::of(1);
        let steps = match SIZE {
            4 => 6,
            16 => 3,
            _ => 1,
        };
        // A copy stays in registers.
        let mut lanes = *self;
        let mut window = window(bytes, lanes.position);
        let mut bits_loaded = V::of(bits::PEEK_BITS);
        // A flag of the lanes that have run out of loaded bits, and must wait for the next call.
        let mut starved = V::zero();
        let mut stopped = negative_flag(lanes.planes_left - one);
        for index in 0..steps {
            let step = Step::parse::<SIZE>(window.low, &lanes);
            // The first step has a whole word, so it cannot starve.
            if index == 0 {
                stopped = stopped | step.reaches_last;
            } else {
                starved = starved | negative_flag(bits_loaded - one - step.test_length);
                stopped = stopped | (step.reaches_last >> starved);
            }
            let idle = stopped | starved;

            lanes.position = lanes.position + (step.length >> idle);
            lanes.significant = lanes.significant + (step.gained >> idle);
            lanes.planes_left = lanes.planes_left - (one >> (idle | step.unfinished));
            if SIZE >= 64 {
                let change = lanes.pretend_test ^ step.pretend_test;
                lanes.pretend_test = lanes.pretend_test ^ (change >> idle);
            }
            stopped = stopped | negative_flag(lanes.planes_left - one);
            // Skipping 32 bits or more spoils the window, so that is counted as skipping all.
            window = window.skip(step.length);
            bits_loaded = bits_loaded - step.length - (step.length & V::of(V::BITS));
        }
        *self = lanes;
        stopped
    }

    /// Where the blocks' codes would end without a budget, once all lanes have stopped.
    #[inline(always)]
    pub(super) fn ends<const SIZE: usize>(&self, bytes: &[u8]) -> V {
        let Self {
            position,
            pretend_test,
            significant,
            planes_left,
        } = *self;
        // A lane with no planes left has stepped over the raw bits of one that does not exist.
        let reaches_last = planes_left.nonzero();
        if !reaches_last.any() {
            return position - significant;
        }
        // The others have a test, the coefficients before the last, and a test for each one among
        // those. Their later planes are raw.
        let data = (window(bytes, position).low | pretend_test).shr_by(1);
        let explicit_count = V::of(SIZE as u32 - 1) - significant;
        let explicit_bits = group_test::data_ones(data)
            .close_gaps(2 * SIZE as u32)
            .low_bits(explicit_count);
        let raw_bits = (planes_left - V::of(1)).shl_by(SIZE.ilog2());
        let rest = V::of(1) + explicit_count + explicit_bits.count_ones() + raw_bits;
        position + V::select(reaches_last, rest, V::zero() - significant)
    }
}

/// What one word of tests would do to each lane.
struct Step<V> {
    /// The number of bits before the failed test, or 32 if that is not in the word.
    test_length: V,
    /// The number of coefficients that become significant.
    gained: V,
    /// The distance to the next test, which is in the next plane if this one ends.
    length: V,
    pretend_test: V,
    /// A flag that the plane goes on after this word.
    unfinished: V,
    /// A flag that the tests run into the last coefficient, so that none of the above holds.
    reaches_last: V,
}

impl<V: Vector<Word = u32>> Step<V> {
    #[inline(always)]
    fn parse<const SIZE: usize>(word: V, lanes: &Skim<V>) -> Self {
        let one = V::of(1);
        // The tests of a small plane end within the word, or reach the last coefficient there.
        let can_be_unfinished = SIZE >= 64;
        let bits = if can_be_unfinished {
            word | lanes.pretend_test
        } else {
            word
        };
        let before_end = group_test::before_end(bits);
        let test_length = before_end.count_ones();
        let ones = (bits & before_end).count_ones();
        let mut pretend_test = V::zero();
        let mut unfinished = V::zero();
        if can_be_unfinished {
            // Tests and data ones alternate, beginning with a test. So an odd count of ones means
            // that the word ended within a run of zeros.
            pretend_test = ones & one;
            unfinished = test_length & V::of(V::BITS);
        }
        let gained = test_length - pretend_test - ones.shr_by(1);
        let significant = lanes.significant + gained;
        let length = if can_be_unfinished {
            test_length - pretend_test + ((significant + one) >> unfinished)
        } else {
            test_length + one + significant
        };
        Self {
            test_length,
            gained,
            length,
            pretend_test,
            unfinished,
            reaches_last: negative_flag(V::of(SIZE as u32 - 1) - significant),
        }
    }
}

/// A flag of the lanes that are below zero: their sign bit.
#[inline(always)]
fn negative_flag<V: Vector<Word = u32>>(value: V) -> V {
    value & V::of(1 << 31)
}
