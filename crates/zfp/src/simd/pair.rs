//! Two registers as one vector, so that 64-bit lanes are as many as 32-bit ones, or so that two
//! chains of dependent steps overlap.

use std::ops::{BitAnd, BitOr, Not};

use bytemuck::{Pod, Zeroable};

use super::vector::{Mask, NibbleCodes, Vector, operators};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub(crate) struct Pair<H>([H; 2]);

/// Applies one function to the first halves of its operands, and to the second halves.
macro_rules! both {
    ($function:path, $($operand:expr),+ $(; $shared:expr)?) => {
        Pair([$function($($operand.0[0]),+ $(, $shared)?), $function($($operand.0[1]),+ $(, $shared)?)])
    };
}

/// Defines methods that work on each half alone.
macro_rules! by_halves {
    ($(fn $method:ident($this:ident $(, $operand:ident)*) -> $output:ty;)+) => {$(
        #[inline(always)]
        fn $method($this $(, $operand: Self)*) -> $output {
            both!(H::$method, $this $(, $operand)*)
        }
    )+};
}

operators!([H: Vector] Pair<H>, |a, b| {
    Add::add => both!(H::add, a, b),
    Sub::sub => both!(H::sub, a, b),
    BitXor::bitxor => both!(H::bitxor, a, b),
    Shl::shl => both!(H::shl, a, b),
    Shr::shr => both!(H::shr, a, b),
});

operators!([H: Copy + BitAnd<Output = H> + BitOr<Output = H>] Pair<H>, |a, b| {
    BitAnd::bitand => both!(H::bitand, a, b),
    BitOr::bitor => both!(H::bitor, a, b),
});

impl<H: Mask> Not for Pair<H> {
    type Output = Self;

    by_halves! { fn not(self) -> Self; }
}

impl<H: Mask> Mask for Pair<H> {
    #[inline(always)]
    fn any(self) -> bool {
        (self.0[0] | self.0[1]).any()
    }
}

impl<H: Vector> Vector for Pair<H> {
    type Word = H::Word;
    type Mask = Pair<H::Mask>;

    by_halves! {
        fn halve(self) -> Self;
        fn count_ones(self) -> Self;
        fn leading_zeros(self) -> Self;
        fn min(self, other) -> Self;
        fn max(self, other) -> Self;
        fn rough_max(self, other) -> Self;
        fn lt(self, other) -> Self::Mask;
        fn eq(self, other) -> Self::Mask;
        fn float_mul(self, other) -> Self;
        fn float_sub(self, other) -> Self;
        fn float_to_int(self) -> Self;
        fn int_to_float(self) -> Self;
    }

    #[inline(always)]
    fn splat(value: u64) -> Self {
        Self([H::splat(value); 2])
    }
    #[inline(always)]
    fn shl_by(self, count: u32) -> Self {
        both!(H::shl_by, self; count)
    }
    #[inline(always)]
    fn shr_by(self, count: u32) -> Self {
        both!(H::shr_by, self; count)
    }
    #[inline(always)]
    fn translate_nibbles(self, codes: &NibbleCodes) -> Self {
        both!(H::translate_nibbles, self; codes)
    }
    #[inline(always)]
    fn select(mask: Self::Mask, yes: Self, no: Self) -> Self {
        both!(H::select, mask, yes, no)
    }
    #[inline(always)]
    fn select_bits(mask: Self, yes: Self, no: Self) -> Self {
        both!(H::select_bits, mask, yes, no)
    }
    #[inline(always)]
    fn funnel_shr(low: Self, high: Self, count: Self) -> Self {
        both!(H::funnel_shr, low, high, count)
    }
    #[inline(always)]
    fn funnel_shl(low: Self, high: Self, count: Self) -> Self {
        both!(H::funnel_shl, low, high, count)
    }
    #[inline(always)]
    fn mask_bits(mask: Self::Mask) -> u32 {
        H::mask_bits(mask.0[0]) | (H::mask_bits(mask.0[1]) << H::LANES)
    }
    #[inline(always)]
    fn zip(self, other: Self) -> [Self; 2] {
        [
            Self(self.0[0].zip(other.0[0])),
            Self(self.0[1].zip(other.0[1])),
        ]
    }
    #[inline(always)]
    fn unzip(self, other: Self) -> [Self; 2] {
        let (first, second) = (self.0[0].unzip(self.0[1]), other.0[0].unzip(other.0[1]));
        [Self([first[0], second[0]]), Self([first[1], second[1]])]
    }
    #[inline(always)]
    fn gather_pair(bytes: &[u8], offsets: Self) -> [Self; 2] {
        let first = H::gather_pair(bytes, offsets.0[0]);
        let second = H::gather_pair(bytes, offsets.0[1]);
        [Self([first[0], second[0]]), Self([first[1], second[1]])]
    }
    #[inline(always)]
    fn deal([a, b, c, d]: [Self; 4]) -> [Self; 4] {
        let p = H::deal([a.0[0], a.0[1], b.0[0], b.0[1]]);
        let q = H::deal([c.0[0], c.0[1], d.0[0], d.0[1]]);
        [
            Self([p[0], q[0]]),
            Self([p[1], q[1]]),
            Self([p[2], q[2]]),
            Self([p[3], q[3]]),
        ]
    }
    #[inline(always)]
    fn collect([x, y, z, w]: [Self; 4]) -> [Self; 4] {
        let p = H::collect([x.0[0], y.0[0], z.0[0], w.0[0]]);
        let q = H::collect([x.0[1], y.0[1], z.0[1], w.0[1]]);
        [
            Self([p[0], p[1]]),
            Self([p[2], p[3]]),
            Self([q[0], q[1]]),
            Self([q[2], q[3]]),
        ]
    }
}
