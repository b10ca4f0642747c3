//! IEEE floats, taken apart and built with integer operations, since vectors have no `ldexp`.
//!
//! A block's *exponent*, here and in its header, is biased as a float's is. It is one more than
//! the exponent field of its largest value, so all its magnitudes are below 2^(exponent − bias).

use std::marker::PhantomData;

use crate::simd::Vector;

/// The float that is as wide as a lane of `V`.
pub(super) struct Float<V>(PhantomData<V>);

impl<V: Vector> Float<V> {
    pub(super) const FRACTION_BITS: u32 = if V::BITS == 32 { 23 } else { 52 };
    pub(super) const BIAS: u32 = if V::BITS == 32 { 127 } else { 1023 };
    /// All bits but the sign. Without that, floats compare as integers do, with NaN above all.
    pub(super) const MAGNITUDE: u64 = u64::MAX >> (65 - V::BITS);
    /// A block's largest value is scaled to just under this power of two, which leaves the
    /// transform a bit of headroom.
    const INTEGER_BITS: u32 = V::BITS - 2;

    /// The exponent of a block with NaN or infinity.
    pub(super) const NOT_FINITE: u32 = 2 * Self::BIAS + 2;
    /// A block whose exponent is below this is *tiny*: [`Float::fwd_scale`] would overflow.
    pub(super) const TINY: u32 = Self::INTEGER_BITS;
    /// Below this exponent, [`Float::inv_scale`] is zero.
    pub(super) const LEAST: u32 = Self::INTEGER_BITS + 1 - Self::FRACTION_BITS;

    /// The factor from floats to integers, 2^(`INTEGER_BITS` − (exponent − bias)), for blocks that
    /// are not tiny. A power of two is just its exponent field.
    #[inline(always)]
    pub(super) fn fwd_scale(exponent: V) -> V {
        (V::of(Self::INTEGER_BITS + 2 * Self::BIAS) - exponent).shl_by(Self::FRACTION_BITS)
    }

    /// The factor from integers to floats. As in libzfp, it may be subnormal, which is one bit of
    /// the fraction. Lower still, that bit's shift is negative, and gives zero.
    #[inline(always)]
    pub(super) fn inv_scale(exponent: V) -> V {
        let field = exponent - V::of(Self::INTEGER_BITS);
        let subnormal = V::of(1) << (field + V::of(Self::FRACTION_BITS - 1));
        let is_normal = V::zero().lt(field);
        V::select(is_normal, field.shl_by(Self::FRACTION_BITS), subnormal)
    }

    /// Between a float's sign and magnitude, and two's complement. It is its own inverse.
    #[inline(always)]
    pub(super) fn reinterpret(bits: V) -> V {
        V::select(bits.lt(V::zero()), bits ^ V::splat(Self::MAGNITUDE), bits)
    }
}
