//! From a tile of values to coefficients and back: the block-floating-point cast around [`lift`].

use super::{block_header::RAW_BITS, lift};
use crate::{
    Error,
    format::Format,
    simd::{Mask, Simd, Vector},
};

/// The fields of the IEEE float that is as wide as a lane of `V`.
struct Float<V>(V);

impl<V: Vector> Float<V> {
    const FRACTION_BITS: u32 = if V::BITS == 32 { 23 } else { 52 };
    const BIAS: u32 = if V::BITS == 32 { 127 } else { 1023 };
    const MAGNITUDE: u64 = u64::MAX >> (65 - V::BITS);
    /// A block's largest value is scaled to just under this power of two, which leaves the
    /// transform a bit of headroom.
    const INTEGER_BITS: u32 = V::BITS - 2;
    /// Below this biased exponent, the scale that leads to integers overflows.
    const TINY: u32 = Self::INTEGER_BITS;
    /// Below this one, the scale that leads back to floats is zero.
    const LEAST: u32 = Self::INTEGER_BITS + 1 - Self::FRACTION_BITS;

    /// The factor from floats to integers, for blocks that are not tiny.
    #[inline(always)]
    fn fwd_scale(exponent: V) -> V {
        (V::of(Self::INTEGER_BITS + 2 * Self::BIAS) - exponent).shl_by(Self::FRACTION_BITS)
    }

    /// The factor from integers to floats. As in libzfp, it may be subnormal or even zero.
    #[inline(always)]
    fn inv_scale(exponent: V) -> V {
        let field = exponent - V::of(Self::INTEGER_BITS);
        let subnormal = V::of(1) << (field + V::of(Self::FRACTION_BITS - 1));
        V::select(
            V::zero().lt(field),
            field.shl_by(Self::FRACTION_BITS),
            subnormal,
        )
    }

    /// Between a float's sign and magnitude, and two's complement. It is its own inverse.
    #[inline(always)]
    fn reinterpret(bits: V) -> V {
        V::select(bits.lt(V::zero()), bits ^ V::splat(Self::MAGNITUDE), bits)
    }
}

/// Gives each position of the blocks its own vector, and returns the blocks' biased exponents:
/// zero for a block of zeros, and past the largest finite one for NaN and infinity.
#[inline(always)]
fn deal_rows<V: Vector>(values: &mut [V]) -> V {
    let mut largest = V::zero();
    for row in values.as_chunks_mut::<4>().0 {
        *row = V::deal(*row);
        let magnitude = V::splat(Float::<V>::MAGNITUDE);
        let first = (row[0] & magnitude).rough_max(row[1] & magnitude);
        largest =
            largest.rough_max(first.rough_max((row[2] & magnitude).rough_max(row[3] & magnitude)));
    }
    (largest.shr_by(Float::<V>::FRACTION_BITS) + V::of(1)).only(largest.nonzero())
}

/// Turns a tile into coefficients, and returns each block's exponent as its header will give it.
#[inline(always)]
pub(super) fn forward<S: Simd, V: Vector>(format: &Format, values: &mut [V]) -> Result<V, Error> {
    let exponent = deal_rows(values);
    if !format.is_float() {
        if format.reversible {
            lift::forward::<S, V, true>(
                values,
                #[inline(always)]
                |value| value,
            );
        } else {
            lift::forward::<S, V, false>(
                values,
                #[inline(always)]
                |value| value,
            );
        }
        return Ok(V::zero());
    }
    let not_finite = exponent.eq(V::of(2 * Float::<V>::BIAS + 2));
    let tiny = exponent.lt(V::of(Float::<V>::TINY));
    if format.reversible {
        return Ok(forward_reversible::<S, V>(
            values,
            exponent,
            not_finite | tiny,
        ));
    }
    if not_finite.any() {
        return Err(Error::NotFinite);
    }
    if !exponent.nonzero().any() {
        values.fill(V::zero());
        return Ok(exponent);
    }
    // Every decoder would give zeros for a lower exponent, and a higher one than needed is valid.
    let least = V::of(Float::<V>::LEAST);
    let exponent = V::select(exponent.lt(least) & exponent.nonzero(), least, exponent);
    // Tiny blocks are scaled in two exact steps, where libzfp's one step overflows.
    let boost = V::of(V::BITS).only(tiny);
    if (tiny & exponent.nonzero()).any() {
        let factor = (boost + V::of(Float::<V>::BIAS)).shl_by(Float::<V>::FRACTION_BITS);
        for value in &mut *values {
            *value = value.float_mul(factor);
        }
    }
    let scale = Float::fwd_scale(exponent + boost);
    lift::forward::<S, V, false>(
        values,
        #[inline(always)]
        move |value| value.float_mul(scale).float_to_int(),
    );
    Ok(exponent)
}

/// Casts the blocks that survive a round trip, and codes the bits of the others as they are.
#[inline(always)]
fn forward_reversible<S: Simd, V: Vector>(values: &mut [V], exponent: V, uncastable: V::Mask) -> V {
    let scale = Float::fwd_scale(exponent).only(!uncastable);
    let unscale = Float::inv_scale(exponent).only(!uncastable);
    // Uncastable blocks come back as zeros, and so pass only if that is what they were.
    let mut changed = V::zero();
    for &value in &*values {
        let integer = value.float_mul(scale).float_to_int().only(!uncastable);
        changed = changed | (integer.int_to_float().float_mul(unscale) ^ value);
    }
    let raw = changed.nonzero();
    lift::forward::<S, V, true>(
        values,
        #[inline(always)]
        move |value| {
            V::select(
                raw,
                Float::reinterpret(value),
                value.float_mul(scale).float_to_int(),
            )
        },
    );
    V::select(raw, V::of(RAW_BITS), exponent)
}

/// Turns coefficients into a tile of values.
#[inline(always)]
pub(super) fn inverse<S: Simd, V: Vector>(format: &Format, values: &mut [V], exponent: V) {
    let scale = Float::inv_scale(exponent);
    let (raw, empty) = (exponent.eq(V::of(RAW_BITS)), exponent.eq(V::zero()));
    match (format.is_float(), format.reversible) {
        (false, false) => lift::inverse::<S, V, false>(
            values,
            #[inline(always)]
            |value| value,
        ),
        (false, true) => lift::inverse::<S, V, true>(
            values,
            #[inline(always)]
            |value| value,
        ),
        (true, false) => {
            lift::inverse::<S, V, false>(
                values,
                #[inline(always)]
                move |value| value.int_to_float().float_mul(scale),
            );
        }
        (true, true) => {
            let scale = scale.only(!raw);
            lift::inverse::<S, V, true>(
                values,
                #[inline(always)]
                move |value| {
                    let cast = value.int_to_float().float_mul(scale).only(!empty);
                    V::select(raw, Float::reinterpret(value), cast)
                },
            );
        }
    }
}
