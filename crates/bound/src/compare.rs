//! Compares values that came back with their originals.

use fieldpack_array::{DataType, Element, with_float};
use fieldpack_dataset::markers::Ordinary;
use serde::{Deserialize, Serialize};

use crate::float::{BLOCK, Flags, Float, LargestErrors, Stored, finite_limits, load};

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

/// How some values differ from their originals.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Differences {
    /// The largest errors.
    pub errors: Errors,
    /// Whether any ordinary original is below zero.
    pub had_negatives: bool,
    /// Whether any other is so now.
    pub turns_negative: bool,
    /// Whether any zero has become another value.
    pub moves_zero: bool,
}

impl Differences {
    /// Takes in those of other values.
    pub fn merge(&mut self, other: Self) {
        self.errors = self.errors.max(other.errors);
        self.had_negatives |= other.had_negatives;
        self.turns_negative |= other.turns_negative;
        self.moves_zero |= other.moves_zero;
    }

    /// Whether originals of which none was negative have got negative values, or lost zeros.
    pub fn breaks_signs(self) -> bool {
        (self.turns_negative || self.moves_zero) && !self.had_negatives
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
    pub const ANY: Self = Self {
        absolute: f64::MAX,
        relative: 0.0,
    };
}

/// The first value that is not as it must be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outside {
    /// Its place among the values.
    pub index: usize,
}

/// How `decoded` differs from `originals`, if each ordinary value is still so and is within
/// `tolerance`, and all others have the same bits. Both are the aligned bytes of floats of `data_type`.
pub fn compare(
    data_type: DataType,
    originals: &[u8],
    decoded: &[u8],
    tolerance: Tolerance,
    ordinary: &Ordinary,
) -> Result<Differences, Outside> {
    with_float!(data_type, T => {
        let originals: &[T] = bytemuck::cast_slice(originals);
        compare_blocks(originals, bytemuck::cast_slice(decoded), tolerance, ordinary)
    })
}

#[multiversion::multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
fn compare_blocks<T: Stored>(
    originals: &[T],
    decoded: &[T],
    tolerance: Tolerance,
    ordinary: &Ordinary,
) -> Result<Differences, Outside> {
    let zero = <T::Wide as Float>::ZERO;
    let mut spare_before = [zero; BLOCK];
    let mut spare_after = [zero; BLOCK];
    let mut largest = LargestErrors::new();
    // Arithmetic in the values' own type is twice as fast, and errs by a few steps. So it clears
    // values only against a tolerance that is smaller by more than that.
    let margin = 1.0 - 0.5f64.powi(<T::Wide as Float>::SIGNIFICAND_BITS as i32 - 4);
    let surely_absolute = <T::Wide as Float>::at_most(tolerance.absolute * margin);
    let surely_relative = <T::Wide as Float>::at_most(tolerance.relative * margin);
    let [lowest, highest] = finite_limits::<T>(ordinary.valid_range);
    let is_valid = |value: T::Wide| (lowest <= value) & (value <= highest);
    let mut was_marker = Flags::none();
    let mut is_marker = Flags::none();
    let mut all = Differences::default();

    for (number, (originals, decoded)) in originals
        .chunks(BLOCK)
        .zip(decoded.chunks(BLOCK))
        .enumerate()
    {
        let before = load(originals, zero, &mut spare_before);
        let after = load(decoded, zero, &mut spare_after);
        was_marker.mark(before, &ordinary.markers, |value, marker| value == marker);
        is_marker.mark(after, &ordinary.markers, |value, marker| value == marker);
        let mut has_doubt = false;
        let mut signs = Differences::default();
        for (index, (original, decoded)) in (0..BLOCK).zip(originals.iter().zip(decoded)) {
            let before = before[index];
            let after = after[index];
            let was_ordinary = is_valid(before) & !was_marker.is_set(index);
            let is_ordinary = is_valid(after) & !is_marker.is_set(index);
            let is_near = (after - before).abs() < surely_absolute + surely_relative * before.abs();
            has_doubt |= !(was_ordinary & is_ordinary & is_near | same_bits(original, decoded));
            signs.had_negatives |= was_ordinary & (before < zero);
            signs.turns_negative |= (before >= zero) & (after < zero);
            signs.moves_zero |= (before == zero) & (after != zero);
        }
        if has_doubt {
            let found =
                compare_exactly(originals, decoded, tolerance, ordinary).map_err(|outside| {
                    Outside {
                        index: number * BLOCK + outside.index,
                    }
                })?;
            all.merge(found);
            continue;
        }
        all.merge(signs);
        for (&before, &after) in before.iter().zip(after) {
            largest.add((after - before).abs(), before.abs());
        }
    }
    all.errors = all.errors.max(largest.errors());
    Ok(all)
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
    ordinary: &Ordinary,
) -> Result<Differences, Outside> {
    let mut all = Differences::default();
    for (index, (original, decoded)) in originals.iter().zip(decoded).enumerate() {
        let before = original.to_f64();
        let after = decoded.to_f64();
        all.had_negatives |= before < 0.0 && ordinary.contains(before);
        if same_bits(original, decoded) || before == after {
            continue;
        }
        let error = (after - before).abs();
        let allowed = tolerance.absolute + tolerance.relative * before.abs();
        if !ordinary.contains(before) || !ordinary.contains(after) || error > allowed {
            return Err(Outside { index });
        }
        let fraction = if before == 0.0 {
            0.0
        } else {
            (error / before.abs()).min(f64::MAX)
        };
        all.errors = all.errors.max(Errors {
            absolute: error.min(f64::MAX),
            relative: fraction,
        });
        all.turns_negative |= before >= 0.0 && after < 0.0;
        all.moves_zero |= before == 0.0;
    }
    Ok(all)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        Limit,
        float::testing::{awkward_ordinary, awkward_values},
        round,
    };

    #[test]
    fn the_bound_itself_passes_and_the_next_float_does_not() {
        let tolerance = Tolerance {
            absolute: 0.25,
            relative: 0.0,
        };
        let check = |decoded: f32| {
            let originals = bytemuck::bytes_of(&[5f32, 1.0]);
            let decoded = [5.0, decoded];
            compare(
                DataType::F32,
                originals,
                bytemuck::bytes_of(&decoded),
                tolerance,
                &Ordinary::default(),
            )
            .map(|differences| differences.errors)
        };
        assert_eq!(
            check(1.25),
            Ok(Errors {
                absolute: 0.25,
                relative: 0.25
            })
        );
        assert_eq!(check(1.25f32.next_up()), Err(Outside { index: 1 }));
        assert_eq!(check(f32::NAN), Err(Outside { index: 1 }));
    }

    #[test]
    fn signs_are_broken_only_where_no_original_is_negative() {
        let breaks = |originals: [f32; 3], decoded: [f32; 3]| {
            let [originals, decoded] = [&originals, &decoded].map(bytemuck::bytes_of);
            let ordinary = Ordinary::all_but(&[-999.0]);
            compare(DataType::F32, originals, decoded, Tolerance::ANY, &ordinary)
                .unwrap()
                .breaks_signs()
        };
        assert!(breaks([-999.0, 0.0, 1.0], [-999.0, 0.0, -0.1]));
        assert!(breaks([2.0, 0.0, 1.0], [2.0, 0.1, 1.0]));
        assert!(!breaks([2.0, 0.0, 1.0], [2.0, 0.0, 0.0]));
        assert!(!breaks([-2.0, 0.0, 1.0], [-2.0, 0.1, -0.1]));
    }

    #[test]
    fn the_vectors_agree_with_the_definition() {
        let mut random = fastrand::Rng::with_seed(4);
        let mut faults = 0;
        for _ in 0..2000 {
            let ordinary = awkward_ordinary(&mut random);
            let originals = awkward_values(&mut random);
            let amount = 10f64.powf(-4.0 * random.f64());
            let (limit, tolerance) = if random.bool() {
                (
                    Limit::Abs(amount),
                    Tolerance {
                        absolute: amount,
                        relative: 0.0,
                    },
                )
            } else {
                (
                    Limit::Rel(amount),
                    Tolerance {
                        absolute: 0.0,
                        relative: amount,
                    },
                )
            };
            let mut decoded = originals.clone();
            round(&mut decoded, limit, &ordinary);
            let bit = random.usize(..8 * decoded.bytes().len());
            decoded.bytes_mut()[bit / 8] ^= 1 << (bit % 8);

            let data_type = originals.data_type();
            let found = compare(
                data_type,
                originals.bytes(),
                decoded.bytes(),
                tolerance,
                &ordinary,
            );
            let expected = with_float!(data_type, T => {
                compare_exactly::<T>(originals.values(), decoded.values(), tolerance, &ordinary)
            });
            assert_eq!(found.err(), expected.err());
            if let (Ok(found), Ok(expected)) = (found, expected) {
                let largest = expected.errors.absolute;
                assert!((found.errors.absolute - largest).abs() <= 1e-6 * largest);
                assert_eq!(
                    found,
                    Differences {
                        errors: found.errors,
                        ..expected
                    }
                );
            }
            faults += usize::from(found.is_err());
        }
        assert!(
            (200..1800).contains(&faults),
            "both outcomes must occur, not {faults} faults"
        );
    }
}
