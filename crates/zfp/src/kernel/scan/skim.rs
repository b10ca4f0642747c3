//! Finds the ends of blocks in lanes, without decoding them.
//!
//! Only the group tests need parsing, and the raw bits between them are stepped over. With no
//! planes to keep, lanes need not work on the same plane, nor finish one in a step. So 32-bit lanes
//! serve blocks of every size, and a plane with more tests than that takes several steps.

use bytemuck::Zeroable;

use crate::{
    bits,
    kernel::{
        block_header::BlockHeader,
        lead::Lead,
        read::{group_test, window},
    },
    simd::{Mask, Vector},
};

/// How far each lane has come in its block.
#[derive(Clone, Copy, Zeroable)]
pub(super) struct Skim<V> {
    /// The position of the next test.
    position: V,
    /// One where that test is not in the stream, since a word ended within a run of zeros.
    pretend_test: V,
    significant: V,
    /// The planes that are left.
    planes: V,
}

impl<V: Vector<Word = u32>> Skim<V> {
    /// Passes the headers and leads of the blocks at `starts`, where the stream has `low` and `high`.
    #[inline(always)]
    pub(super) fn begin(
        starts: V,
        [low, high]: [V; 2],
        header: BlockHeader<V>,
        busy: V::Mask,
    ) -> Self {
        let BlockHeader {
            length, precision, ..
        } = header;
        let precision = precision.only(busy);
        let lead = Lead::read(V::funnel_shr(low, high, length), precision, V::of(V::BITS));
        Self {
            position: starts + length + lead.length + lead.significant,
            pretend_test: V::zero(),
            significant: lead.significant,
            planes: precision - lead.planes,
        }
    }

    /// Loads each lane's next bits, and passes as many planes as are likely to lie in them. A lane
    /// stops before a plane that reaches the implied last one. Returns zero in lanes that go on.
    ///
    /// Each step waits for the one before, and a comparison takes three times as long as a shift.
    /// So a reason to stop is a number of 32 or more, by which a lane's progress is shifted away.
    #[inline(always)]
    pub(super) fn advance<const SIZE: usize>(&mut self, bytes: &[u8]) -> V {
        let Self {
            mut position,
            mut pretend_test,
            mut significant,
            mut planes,
        } = *self;
        let (one, width) = (V::of(1), V::of(V::BITS));
        let negative = V::of(1 << 31);
        let ([mut low, mut high], mut loaded) = (window(bytes, position), V::of(bits::PEEK_BITS));
        let (mut unseen, mut stopped) = (V::zero(), (planes - one) & negative);
        let steps = match SIZE {
            4 => 6,
            16 => 3,
            _ => 1,
        };
        for step in 0..steps {
            let bits = if SIZE >= 64 { low | pretend_test } else { low };
            let before_end = group_test::before_end(bits);
            let (count, ones) = (before_end.count_ones(), (bits & before_end).count_ones());
            // Tests and data ones alternate, beginning with a test. So an odd count of ones means
            // that the word ended within a run of zeros. Small planes end within it, or stop.
            let (odd, open) = if SIZE >= 64 {
                (ones & one, count & width)
            } else {
                (V::zero(), V::zero())
            };
            let gained = count - odd - ones.shr_by(1);
            let passed = significant + gained;
            let length = if SIZE >= 64 {
                count - odd + ((passed + one) >> open)
            } else {
                count + one + passed
            };
            let reaches_last = (V::of(SIZE as u32 - 1) - passed) & negative;
            if step > 0 {
                unseen = unseen | ((loaded - one - count) & negative);
            }
            stopped = stopped
                | if step > 0 {
                    reaches_last >> unseen
                } else {
                    reaches_last
                };
            let idle = stopped | unseen;

            position = position + (length >> idle);
            significant = significant + (gained >> idle);
            planes = planes - (one >> (idle | open));
            if SIZE >= 64 {
                pretend_test = pretend_test ^ ((pretend_test ^ odd) >> idle);
            }
            stopped = stopped | ((planes - one) & negative);
            (low, high) = (V::funnel_shr(low, high, length), high >> length);
            loaded = loaded - length - (length & width);
        }
        *self = Self {
            position,
            pretend_test,
            significant,
            planes,
        };
        stopped
    }

    /// Where the blocks' codes would end without a budget, once all lanes have stopped.
    #[inline(always)]
    pub(super) fn ends<const SIZE: usize>(&self, bytes: &[u8]) -> V {
        let Self {
            position,
            pretend_test,
            significant,
            planes,
        } = *self;
        let stopped = planes.nonzero();
        if !stopped.any() {
            return position - significant;
        }
        // That plane has a test, the coefficients before the last, and a test for each one of them.
        let data = (window(bytes, position)[0] | pretend_test).shr_by(1);
        let explicit = V::of(SIZE as u32 - 1) - significant;
        let ones = group_test::data_ones(data)
            .close_gaps(2 * SIZE as u32)
            .low_bits(explicit);
        let raw_planes = planes - V::of(1);
        let rest = V::of(1) + explicit + ones.count_ones() + raw_planes.shl_by(SIZE.ilog2());
        position + V::select(stopped, rest, V::zero() - significant)
    }
}
