//! What every block of one stream has in common.

use crate::{Params, ScalarType};

/// A stream's type, rank and limits, in the terms that kernels use, here or on a GPU. A *plane* is
/// the same bit of all values of a block.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Format {
    /// The array's number of dimensions.
    pub rank: usize,
    /// Values in a block, and so bits in a plane.
    pub size: u32,
    /// The width of a value, and so the number of planes.
    pub word_bits: u32,
    /// The width of a block's exponent, which is zero for integers.
    pub exponent_bits: u32,
    /// Whether the transform is the lossless one.
    pub reversible: bool,
    /// The length to which blocks are padded, which is at least 1.
    pub min_bits: u32,
    /// The longest that a block can be: its budget, its longest code, or its padding.
    pub max_bits: u32,
    /// Whether `max_bits` can cut a block short.
    pub budgeted: bool,
    /// The most planes that are coded, which is at most `word_bits`.
    pub max_precision: u32,
    /// Added to a lossy block's biased exponent, this gives its number of planes.
    pub precision_offset: i32,
}

impl Format {
    pub(crate) fn new(scalar: ScalarType, rank: usize, params: Params) -> Self {
        let mut format = Self {
            rank,
            size: 1 << (2 * rank),
            word_bits: scalar.bits(),
            exponent_bits: scalar.exponent_bits(),
            reversible: params.is_reversible(),
            min_bits: params.min_bits.max(1),
            max_bits: params.max_bits,
            budgeted: false,
            max_precision: params.max_precision.min(scalar.bits()),
            precision_offset: 0,
        };
        // The inverse transform can amplify an error, which these extra planes allow for.
        let guard_planes = 2 * rank as i32 + 2;
        // Far beyond any float's range, so this only keeps the sum from overflowing.
        let min_exponent = params.min_exponent.clamp(-4096, 4096);
        format.precision_offset = guard_planes - format.exponent_bias() as i32 - min_exponent;

        // A reversible block states its own precision, whatever the limit.
        let planes = if format.reversible {
            format.word_bits
        } else {
            format.max_precision
        };
        // Each plane has at most a bit for each value. Besides, each value but the last can cause
        // one group test.
        let longest = format.longest_header() + planes * format.size + format.size - 1;
        format.budgeted = params.max_bits < longest;
        format.max_bits = params.max_bits.min(longest).max(format.min_bits);
        format
    }

    pub(crate) fn is_float(&self) -> bool {
        self.exponent_bits > 0
    }

    pub(crate) fn is_fixed_rate(&self) -> bool {
        self.min_bits == self.max_bits
    }

    /// Whether a zero bit, where a block begins, is a whole block of zeros.
    pub(crate) fn has_one_bit_blocks(&self) -> bool {
        self.is_float() && self.min_bits == 1
    }

    pub(crate) fn exponent_bias(&self) -> u32 {
        ((1 << self.exponent_bits) - 1) >> 1
    }

    /// The width of the field in which a reversible block states its precision.
    pub(crate) fn precision_bits(&self) -> u32 {
        self.word_bits.ilog2()
    }

    /// The most bits that come before a block's planes.
    pub(crate) fn longest_header(&self) -> u32 {
        match (self.is_float(), self.reversible) {
            (false, false) => 0,
            (false, true) => self.precision_bits(),
            (true, false) => 1 + self.exponent_bits,
            (true, true) => 2 + self.exponent_bits + self.precision_bits(),
        }
    }
}
