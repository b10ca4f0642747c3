//! Compares values that came back with their originals.

use fieldpack_array::{DataType, Element, with_float};
use serde::{Deserialize, Serialize};

use crate::float::{BLOCK, Float, LargestErrors, Stored, load};

/// The largest errors among some values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Errors {
    /// In the values' units.
    pub absolute: f64,
    /// As a fraction of the value, where that is not zero.
    pub relative: f64,
}

impl Errors {
    /// The larger of each.
    pub fn max(self, other: Self) -> Self {
        Self {
            absolute: self.absolute.max(other.absolute),
            relative: self.relative.max(other.relative),
        }
    }
}

/// Allows `|error| ≤ absolute + relative × |value|`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Tolerance {
    pub absolute: f64,
    pub relative: f64,
}

impl Tolerance {
    /// Any finite error.
    pub const ANY: Self = Self { absolute: f64::MAX, relative: 0.0 };
}

/// The first value that is not as it must be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outside {
    /// Its place among the values.
    pub index: usize,
}

/// The largest errors of `decoded`, if its ordinary values are within `tolerance` of `originals` and
/// all others have the same bits. Both are the aligned bytes of floats of `data_type`.
pub fn compare(
    data_type: DataType,
    originals: &[u8],
    decoded: &[u8],
    tolerance: Tolerance,
    markers: &[f64],
) -> Result<Errors, Outside> {
    with_float!(data_type, T => {
        let originals: &[T] = bytemuck::cast_slice(originals);
        compare_blocks(originals, bytemuck::cast_slice(decoded), tolerance, markers)
    })
}

#[multiversion::multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
fn compare_blocks<T: Stored>(
    originals: &[T],
    decoded: &[T],
    tolerance: Tolerance,
    markers: &[f64],
) -> Result<Errors, Outside> {
    let zero = <T::Wide as Float>::ZERO;
    let mut spare_before = [zero; BLOCK];
    let mut spare_after = [zero; BLOCK];
    let mut largest = LargestErrors::new();
    // Arithmetic in the values' own type is twice as fast, and errs by a few steps. So it clears
    // values only against a tolerance that is smaller by more than that.
    let margin = 1.0 - 0.5f64.powi(<T::Wide as Float>::SIGNIFICAND_BITS as i32 - 4);
    let surely_absolute = <T::Wide as Float>::at_most(tolerance.absolute * margin);
    let surely_relative = <T::Wide as Float>::at_most(tolerance.relative * margin);
    let mut errors = Errors::default();

    for (number, (originals, decoded)) in
        originals.chunks(BLOCK).zip(decoded.chunks(BLOCK)).enumerate()
    {
        let before = load(originals, zero, &mut spare_before);
        let after = load(decoded, zero, &mut spare_after);
        let mut has_doubt = false;
        for (((&before, &after), original), decoded) in
            before.iter().zip(after).zip(originals).zip(decoded)
        {
            let is_clear =
                (after - before).abs() < surely_absolute + surely_relative * before.abs();
            has_doubt |= !(is_clear | same_bits(original, decoded));
        }
        for &marker in markers {
            let marker = <T::Wide as Element>::from_f64(marker);
            for (&before, &after) in before.iter().zip(after) {
                has_doubt |= (before == marker) != (after == marker);
            }
        }
        if has_doubt {
            let found = compare_exactly(originals, decoded, tolerance, markers)
                .map_err(|outside| Outside { index: number * BLOCK + outside.index })?;
            errors = errors.max(found);
            continue;
        }
        for (&before, &after) in before.iter().zip(after) {
            largest.add((after - before).abs(), before.abs());
        }
    }
    Ok(errors.max(largest.errors()))
}

#[inline(always)]
fn same_bits<T: Element>(a: &T, b: &T) -> bool {
    bytemuck::bytes_of(a) == bytemuck::bytes_of(b)
}

/// The definition of [`compare`], one value at a time.
fn compare_exactly<T: Element>(
    originals: &[T],
    decoded: &[T],
    tolerance: Tolerance,
    markers: &[f64],
) -> Result<Errors, Outside> {
    let is_ordinary = |value: f64| value.is_finite() && !markers.contains(&value);
    let mut errors = Errors::default();
    for (index, (original, decoded)) in originals.iter().zip(decoded).enumerate() {
        let before = original.to_f64();
        let after = decoded.to_f64();
        if same_bits(original, decoded) || before == after {
            continue;
        }
        let error = (after - before).abs();
        let allowed = tolerance.absolute + tolerance.relative * before.abs();
        if !is_ordinary(before) || !is_ordinary(after) || error > allowed {
            return Err(Outside { index });
        }
        let fraction = if before == 0.0 { 0.0 } else { (error / before.abs()).min(f64::MAX) };
        errors = errors.max(Errors { absolute: error.min(f64::MAX), relative: fraction });
    }
    Ok(errors)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Limit, float::testing::awkward_values, round};

    #[test]
    fn the_bound_itself_passes_and_the_next_float_does_not() {
        let tolerance = Tolerance { absolute: 0.25, relative: 0.0 };
        let check = |decoded: f32| {
            let originals = bytemuck::bytes_of(&[5f32, 1.0]);
            compare(DataType::F32, originals, bytemuck::bytes_of(&[5.0, decoded]), tolerance, &[])
        };
        assert_eq!(check(1.25), Ok(Errors { absolute: 0.25, relative: 0.25 }));
        assert_eq!(check(1.25f32.next_up()), Err(Outside { index: 1 }));
        assert_eq!(check(f32::NAN), Err(Outside { index: 1 }));
    }

    #[test]
    fn the_vectors_agree_with_the_definition() {
        const MARKER: f64 = -96.0;
        let mut random = fastrand::Rng::with_seed(4);
        let mut faults = 0;
        for _ in 0..2000 {
            let originals = awkward_values(&mut random, MARKER);
            let amount = 10f64.powf(-4.0 * random.f64());
            let (limit, tolerance) = if random.bool() {
                (Limit::Abs(amount), Tolerance { absolute: amount, relative: 0.0 })
            } else {
                (Limit::Rel(amount), Tolerance { absolute: 0.0, relative: amount })
            };
            let mut decoded = originals.clone();
            round(&mut decoded, limit, &[MARKER]);
            let bit = random.usize(..8 * decoded.bytes().len());
            decoded.bytes_mut()[bit / 8] ^= 1 << (bit % 8);

            let data_type = originals.data_type();
            let found =
                compare(data_type, originals.bytes(), decoded.bytes(), tolerance, &[MARKER]);
            let expected = with_float!(data_type, T => {
                compare_exactly::<T>(originals.values(), decoded.values(), tolerance, &[MARKER])
            });
            assert_eq!(found.err(), expected.err());
            if let (Ok(found), Ok(expected)) = (found, expected) {
                assert!((found.absolute - expected.absolute).abs() <= 1e-6 * expected.absolute);
            }
            faults += usize::from(found.is_err());
        }
        assert!((200..1800).contains(&faults), "both outcomes must occur, not {faults} faults");
    }
}
