//! What both coders need: the sum of the planes' lengths, and the doubling of ones.

use bytemuck::Zeroable;

use super::opening::Opening;
use crate::{
    Format,
    simd::{Mask, Vector},
};

/// What a survey notes of one plane, so that the second pass need not count again.
#[derive(Clone, Copy, Zeroable)]
pub(super) struct PlaneCounts<V> {
    /// The number of significant coefficients after the plane.
    pub significant: V,
    /// The number of ones that its group tests find, the implied one aside.
    pub new_ones: V,
}

impl<V: Vector> PlaneCounts<V> {
    /// The length of the plane's code.
    #[inline(always)]
    pub(super) fn length<const SIZE: usize>(self) -> V {
        (self.significant + V::of(1)).min(V::of(SIZE as u32)) + self.new_ones
    }
}

/// The blocks' lengths so far.
pub(super) struct Tally<V, const SIZE: usize> {
    lengths: V,
    /// This goes below zero in lanes that have fewer planes than others.
    planes_left: V,
}

impl<V: Vector, const SIZE: usize> Tally<V, SIZE> {
    #[inline(always)]
    pub(super) fn new(opening: &Opening<V>) -> Self {
        Self {
            lengths: opening.length,
            planes_left: opening.planes_left,
        }
    }

    #[inline(always)]
    pub(super) fn add(&mut self, plane: PlaneCounts<V>) {
        let length = plane.length::<SIZE>();
        self.lengths = self.lengths + length.only(V::zero().lt(self.planes_left));
        self.planes_left = self.planes_left - V::of(1);
    }

    /// Whether any lane may yet code a group test. Lanes that are out of planes or of budget will
    /// not, and nor will those whose coefficients are all significant.
    #[inline(always)]
    pub(super) fn has_more_tests(&self, format: &Format, significant: V) -> bool {
        let is_unfinished =
            V::zero().lt(self.planes_left) & self.lengths.lt(V::of(format.max_bits));
        (is_unfinished & significant.lt(V::of(SIZE as u32))).any()
    }

    /// The blocks' lengths before any budget, if their other planes are all raw. That is wrong only
    /// for lanes whose budget is used up, where it makes no difference.
    #[inline(always)]
    pub(super) fn with_raw_planes(&self) -> V {
        self.lengths + self.planes_left.max(V::zero()).shl_by(SIZE.ilog2())
    }
}

/// Follows each one in the low half of a lane with the `1` of a group test.
#[inline(always)]
pub(super) fn double_ones<V: Vector>(bits: V) -> V {
    let spaced = bits.open_gaps();
    spaced | spaced.shl_by(1)
}
