//! The pieces that the kernels share. A *kernel* is the loop that rounds, compares or surveys.
//!
//! The kernels are plain loops that the compiler turns into vectors. Each is compiled for several
//! instruction sets, and the processor's best is picked at run time. Four habits keep them so.
//!
//! - They work on *blocks* of [`BLOCK`] values, which stay in the first cache, with one simple pass
//!   for each job. A loop over the markers inside the loop over the values would stay scalar.
//! - They select and never branch. So conditions are joined by `&` and `|`, not `&&` and `||`.
//! - What they store does not depend on what was there. That would become a masked store, which
//!   some processors do twenty times as slowly.
//! - They take minima and maxima of [sort keys](Float::sort_key), not of floats.
//!
//! All that a kernel calls for each value is `#[inline(always)]`, since only inlined code gets its
//! caller's instruction set.

use fieldpack_array::Element;
use fieldpack_dataset::ValidRange;

use crate::float::{BLOCK, Float, Stored};

/// `values` as a whole block of their wide type, filled up with `padding`.
///
/// A constant length spares the kernels their bounds checks and a scalar loop for the last values.
/// The block is built in `spare`, unless `values` are such a block already.
#[inline(always)]
pub(crate) fn load<'a, T: Stored>(
    values: &'a [T],
    padding: T::Wide,
    spare: &'a mut [T::Wide; BLOCK],
) -> &'a [T::Wide; BLOCK] {
    debug_assert!(values.len() <= BLOCK);
    if let Some(block) = T::as_block(values) {
        return block;
    }
    let (used, rest) = spare.split_at_mut(values.len());
    T::widen(values, used);
    rest.fill(padding);
    spare
}

/// The values that are both finite and valid.
#[derive(Clone, Copy)]
pub(crate) struct FiniteRange<F> {
    min: F,
    max: F,
}

impl<F: Float> FiniteRange<F> {
    /// The finite values of `T` that are in `valid`, whose limits must be values of `T` or
    /// infinite.
    pub(crate) fn of<T: Stored<Wide = F>>(valid: ValidRange) -> Self {
        let max_finite = T::MAX_FINITE.to_f64();
        Self {
            min: Element::from_f64(valid.min.max(-max_finite)),
            max: Element::from_f64(valid.max.min(max_finite)),
        }
    }

    /// The limits are finite, so these two comparisons also rule out NaN and the infinities.
    #[inline(always)]
    pub(crate) fn contains(self, value: F) -> bool {
        (self.min <= value) & (value <= self.max)
    }
}

/// For each value of a block, whether it has to do with a marker.
pub(crate) struct MarkerFlags<F: Float> {
    /// These are as wide as the values, so that a vector of comparisons needs no packing.
    flags: [F::Bits; BLOCK],
}

impl<F: Float> MarkerFlags<F> {
    pub(crate) fn none() -> Self {
        Self {
            flags: [F::Bits::default(); BLOCK],
        }
    }

    /// Flags just those values for which `matches(value, marker)` holds with one of `markers`.
    ///
    /// Every call must give the same markers. Without any, which is usual, the flags are then still
    /// clear, and this costs nothing.
    #[inline(always)]
    pub(crate) fn update(
        &mut self,
        block: &[F; BLOCK],
        markers: &[f64],
        matches: impl Fn(F, F) -> bool,
    ) {
        if !markers.is_empty() {
            *self = Self::none();
        }
        for &marker in markers {
            let marker = F::from_f64(marker);
            for (flag, &value) in self.flags.iter_mut().zip(block) {
                *flag = *flag | matches(value, marker).into();
            }
        }
    }

    #[inline(always)]
    pub(crate) fn is_set(&self, index: usize) -> bool {
        self.flags[index] != F::Bits::default()
    }
}
