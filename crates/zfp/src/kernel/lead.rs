//! A block's *lead*: its first planes, in which only the mean (coefficient 0) has ones.
//!
//! Their code is simple enough to handle in one step: a `0` for each empty plane, then a `1`, then
//! for each plane the mean's bit and a `0`. The coders see only the planes after the lead, moved up
//! to take its place. So a flat block costs them nothing, and the planes in which most coefficients
//! turn significant line up across the lanes, however smooth each block is.

use bytemuck::Zeroable;

use crate::simd::Vector;

#[derive(Clone, Copy, Zeroable)]
pub(super) struct Lead<V> {
    pub planes: V,
    /// The length of its code.
    pub length: V,
    /// One if the mean has had a one, and else zero.
    pub significant: V,
    /// The mean's bits in coding order, in every other place from the first of those ones.
    spread: V,
    empty_planes: V,
}

impl<V: Vector> Lead<V> {
    /// As many as are sure to fit in a word.
    const MOST_PLANES: u32 = V::BITS / 2 - 1;

    #[inline(always)]
    fn new(empty_planes: V, mean_planes: V, spread: V) -> Self {
        let (significant, pairs) = (mean_planes.min(V::of(1)), mean_planes + mean_planes);
        let (planes, length) = (
            empty_planes + mean_planes,
            empty_planes + significant + pairs,
        );
        Self {
            planes,
            length,
            significant,
            spread: spread.low_bits(pairs),
            empty_planes,
        }
    }

    /// The lead of up to `planes` planes. `mean` has the top 32 negabinary digits of the mean.
    #[inline(always)]
    pub(super) fn of_mean(mean: V, planes: V) -> Self {
        let (planes, mean) = (
            planes.min(V::of(Self::MOST_PLANES)),
            mean.shl_by(V::BITS - 32),
        );
        let empty_planes = mean.leading_zeros().min(planes);
        // Swapping halves at every scale reverses the digits, and they move apart on the way.
        let mut spread = (mean << empty_planes).shr_by(V::BITS / 2);
        for width in [16, 8, 4, 2, 1] {
            if width < V::BITS / 2 {
                spread = (spread.shr_by(width) | spread.shl_by(2 * width)) & lower_halves(width);
            }
        }
        Self::new(empty_planes, planes - empty_planes, spread)
    }

    #[inline(always)]
    pub(super) fn code(&self) -> V {
        (self.spread.shl_by(1) | self.significant) << self.empty_planes
    }

    /// Reads as much of a lead as `planes` planes and `budget` bits are sure to allow.
    #[inline(always)]
    pub(super) fn read(bits: V, planes: V, budget: V) -> Self {
        let planes = planes
            .min((budget - V::of(1)).max(V::zero()).shr_by(1))
            .min(V::of(Self::MOST_PLANES));
        let empty_planes = bits.trailing_mask().count_ones().min(planes);
        let pairs = (bits >> empty_planes).shr_by(1);
        // A test that succeeds ends the lead. So does a first one that is not the mean's.
        let ends = pairs.and_not(lower_halves(1)) | V::of(1).and_not(pairs);
        let mean_planes = ends
            .trailing_mask()
            .count_ones()
            .shr_by(1)
            .min(planes - empty_planes);
        Self::new(empty_planes, mean_planes, pairs)
    }

    /// The digits that the lead gives the mean, as [`Lead::of_mean`] takes them.
    #[inline(always)]
    pub(super) fn mean(&self) -> V {
        let mut digits = self.spread;
        for width in [1, 2, 4, 8, 16] {
            if width < V::BITS / 2 {
                digits =
                    (digits.shl_by(width) | digits.shr_by(2 * width)) & lower_halves(2 * width);
            }
        }
        digits.shl_by(32 - V::BITS / 2) >> self.empty_planes
    }
}

/// The lower `width` bits of every `2 * width`.
#[inline(always)]
fn lower_halves<V: Vector>(width: u32) -> V {
    V::splat(u64::MAX / ((1 << width) + 1))
}
