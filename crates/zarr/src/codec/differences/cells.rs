//! Turns a chunk's values into *cells*: numbers whose bits, as integers, are worth subtracting.
//!
//! Between two powers of two, which is a *binade*, a float's bits count in equal steps. So under an
//! absolute bound a *shift* is added, which moves all of an array's values into one binade. They
//! are first rounded to a whole number of its steps, so adding and removing the shift is exact.
//! NaN, infinities and huge markers pass through both unchanged.
//!
//! The shift is the same for all chunks, and it cannot carry every value: a marker such as -999.9,
//! a signalling NaN or a far smaller component may not come back. So each chunk is checked as a
//! reader will see it, and an array gets a shift only once all of its chunks have passed.
//!
//! Without a shift, the cells are the rounded values themselves, and nothing can go wrong.

use std::ops::{Add, Sub};

use fieldpack_array::{Array, DataType, Element};
use fieldpack_bound::{Errors, Limit, Tolerance};
use fieldpack_dataset::markers::{Extremes, Ordinary};
use fieldpack_runtime::Result;

use crate::codec::{fixedscaleoffset::FixedScaleOffset, interface::Filter, numbers::Types};

/// What is known of a chunk's cells.
pub(super) struct Cells {
    /// The errors that a reader will see.
    pub errors: Errors,
    /// What the differences of most cells are multiples of, if that is known.
    pub factor: Option<u64>,
}

/// One thread's memory for checking a shift.
#[derive(Default)]
pub(super) struct CellBuffers {
    block: Array,
    decoded: Array,
}

/// The filter with which a reader removes `shift`.
pub(super) fn shift_filter(data_type: DataType, shift: f64) -> FixedScaleOffset {
    FixedScaleOffset {
        offset: -shift,
        scale: 1.0,
        types: Types::both(data_type),
    }
}

/// The shift that puts `range` in the middle of the narrowest binade that holds it, with room to
/// round within `bound`. There is none if the range is in one binade already, or if none holds it.
pub(super) fn shift_for(data_type: DataType, range: Extremes, bound: f64) -> Option<f64> {
    let min = range.min - bound;
    let max = range.max + bound;
    let is_in_one_binade = binade(min) == binade(max) && (min > 0.0 || max < 0.0);
    if is_in_one_binade || !has_own_steps(data_type) {
        return None;
    }
    // The binade is from `width` to twice that. Its steps must be no finer than the values' own.
    let width = (2.0 * binade(max - min)).max(binade(largest_magnitude(range)));
    let shift = data_type.nearest_float(1.5 * width - min.midpoint(max));
    // A shift that is smaller than the binade has finer steps, which would be lost in the sums.
    let step = spacing(data_type, width);
    let shift = (shift / step).round() * step;
    let is_usable = data_type.nearest_float(4.0 * width).is_finite() && shift.is_normal();
    is_usable.then_some(shift)
}

/// Replaces a chunk's values with their cells. Returns `None` if `shift` cannot carry them.
pub(super) fn make(
    chunk: &mut Array,
    limit: Limit,
    ordinary: &Ordinary,
    shift: Option<f64>,
    buffers: &mut CellBuffers,
) -> Result<Option<Cells>> {
    let rounding = Rounding::of(chunk, limit, ordinary, shift.unwrap_or(0.0));
    let errors = match shift {
        Some(shift) => round_and_shift(chunk, &rounding, shift, buffers)?,
        None => Some(rounding.apply(chunk)),
    };
    let factor = rounding.lattice.map(|lattice| lattice.factor);
    Ok(errors.map(|errors| Cells { errors, factor }))
}

/// How one chunk is rounded.
struct Rounding<'a> {
    limit: Limit,
    ordinary: &'a Ordinary,
    /// Without one, values are rounded as for any codec.
    lattice: Option<Lattice>,
}

/// The multiples of a step, all of which are exact both as values and as cells.
#[derive(Clone, Copy)]
struct Lattice {
    step: f64,
    /// By how much a step changes the bits of the largest cells.
    factor: u64,
}

impl<'a> Rounding<'a> {
    fn of(chunk: &Array, limit: Limit, ordinary: &'a Ordinary, shift: f64) -> Self {
        let data_type = chunk.data_type();
        let lattice = match limit {
            Limit::Abs(bound) if has_own_steps(data_type) => ordinary_range(chunk, ordinary)
                .and_then(|range| Lattice::within(bound, data_type, range, shift)),
            _ => None,
        };
        Self {
            limit,
            ordinary,
            lattice,
        }
    }

    fn apply(&self, values: &mut Array) -> Errors {
        match (self.limit, self.lattice) {
            (Limit::Exact, _) => Errors::default(),
            (Limit::Abs(bound), Some(Lattice { step, .. })) => {
                fieldpack_bound::round_to_multiples(values, step, bound, self.ordinary)
            }
            (limit, _) => fieldpack_bound::round(values, limit, self.ordinary),
        }
    }

    /// The errors of `decoded`, if it keeps the limit, and all zeros, signs and values that are not
    /// ordinary.
    fn check(&self, originals: &[u8], decoded: &Array) -> Option<Errors> {
        let Limit::Abs(bound) = self.limit else {
            return None;
        };
        let tolerance = Tolerance {
            absolute: bound,
            ..Tolerance::ANY
        };
        let data_type = decoded.data_type();
        let differences = fieldpack_bound::compare(
            data_type,
            originals,
            decoded.bytes(),
            tolerance,
            self.ordinary,
        )
        .ok()?;
        let keeps_signs = !differences.turns_negative && !differences.moves_zero;
        keeps_signs.then_some(differences.errors)
    }
}

impl Lattice {
    /// The coarsest for values in `range`, unless `bound` is too fine or too coarse for any.
    fn within(bound: f64, data_type: DataType, range: Extremes, shift: f64) -> Option<Self> {
        let shifted = Extremes {
            min: range.min + shift,
            max: range.max + shift,
        };
        let cell_spacing = spacing(data_type, largest_magnitude(shifted));
        let value_spacing = spacing(data_type, largest_magnitude(range));
        let coarser_spacing = cell_spacing.max(value_spacing);
        // Dividing a value by the step errs by up to two of its spacings, but not for a power of
        // two.
        let widest_step = 2.0 * (bound - 2.0 * value_spacing);
        let whole_step = (widest_step / coarser_spacing).floor() * coarser_spacing;
        let step = whole_step.max(binade(2.0 * bound));
        let factor = step / cell_spacing;
        let cells_in_a_binade = 1.0 / spacing(data_type, 1.0);
        (1.0..=cells_in_a_binade).contains(&factor).then_some(Self {
            step,
            factor: factor as u64,
        })
    }
}

/// Returns the errors that a reader will see, unless it would not get what it must.
fn round_and_shift(
    chunk: &mut Array,
    rounding: &Rounding,
    shift: f64,
    buffers: &mut CellBuffers,
) -> Result<Option<Errors>> {
    /// So many bytes at a time stay in the cache.
    const BLOCK_SIZE: usize = 16 << 10;
    let CellBuffers { block, decoded } = buffers;
    let data_type = chunk.data_type();
    let reader = shift_filter(data_type, shift);
    let mut errors = Errors::default();
    for originals in chunk.bytes_mut().chunks_mut(BLOCK_SIZE) {
        let shape = [originals.len() / data_type.size()];
        block.reuse(data_type, &shape, &[0])?;
        decoded.reuse(data_type, &shape, &[0])?;
        block.bytes_mut().copy_from_slice(originals);
        let mut block_errors = rounding.apply(block);
        let is_exact = match data_type {
            DataType::F32 => add_shift::<f32, u32>(block.values_mut(), shift),
            _ => add_shift::<f64, u64>(block.values_mut(), shift),
        };
        if !is_exact {
            // A value that could not be rounded to the lattice may still come back close enough.
            reader.decode(block.bytes(), decoded.bytes_mut())?;
            match rounding.check(originals, decoded) {
                Some(checked_errors) => block_errors = checked_errors,
                None => return Ok(None),
            }
        }
        errors = errors.max(block_errors);
        originals.copy_from_slice(block.bytes());
    }
    Ok(Some(errors))
}

/// Returns whether a reader, which subtracts the shift again, gets the bits of every value back.
#[multiversion::multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
fn add_shift<T, Bits>(values: &mut [T], shift: f64) -> bool
where
    T: Element + Add<Output = T> + Sub<Output = T>,
    Bits: Element + Eq,
{
    let shift = <T as Element>::from_f64(shift);
    let bits_of = bytemuck::cast::<T, Bits>;
    let mut changed = 0u32;
    for value in values {
        let cell = *value + shift;
        changed += u32::from(bits_of(cell - shift) != bits_of(*value));
        *value = cell;
    }
    changed == 0
}

/// The range of the values that are ordinary and do not look like markers, if there are any.
pub(super) fn ordinary_range(values: &Array, ordinary: &Ordinary) -> Option<Extremes> {
    let survey = fieldpack_bound::survey(values.data_type(), values.bytes(), ordinary);
    survey.extremes_without(&survey.markers())
}

/// Whether values of the type can be rounded to any step. Those of `f16` take only powers of two.
fn has_own_steps(data_type: DataType) -> bool {
    matches!(data_type, DataType::F32 | DataType::F64)
}

fn largest_magnitude(range: Extremes) -> f64 {
    range.min.abs().max(range.max.abs())
}

/// The power of two at which the binade of `value` begins, whatever its sign.
fn binade(value: f64) -> f64 {
    const EXPONENT_MASK: u64 = f64::INFINITY.to_bits();
    f64::from_bits(value.to_bits() & EXPONENT_MASK)
}

/// The distance between neighbouring numbers of `f32` or `f64` that are as large as `value`.
fn spacing(data_type: DataType, value: f64) -> f64 {
    if data_type == DataType::F32 {
        binade(value).max(f32::MIN_POSITIVE.into()) * f64::from(f32::EPSILON)
    } else {
        binade(value).max(f64::MIN_POSITIVE) * f64::EPSILON
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// If this failed, the bound would still hold, but the differences would be large.
    #[test]
    fn the_cells_of_any_range_are_a_whole_number_of_factors_apart() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let width = 10f64.powf(37.0 * random.f64() - 20.0);
            let min = width * (20.0 * random.f64() - 10.0);
            let bound = width * 10f64.powf(-1.0 - 3.0 * random.f64());
            let originals: Vec<f32> = (0..999)
                .map(|_| (min + width * random.f64()) as f32)
                .collect();
            let mut values = Array::vector(&originals);
            let ordinary = Ordinary::default();
            let range = ordinary_range(&values, &ordinary).unwrap();
            let shift = shift_for(DataType::F32, range, bound);
            let mut buffers = CellBuffers::default();
            let cells = make(
                &mut values,
                Limit::Abs(bound),
                &ordinary,
                shift,
                &mut buffers,
            );

            let factor = cells.unwrap().unwrap().factor.unwrap();
            let cells = values.values::<f32>();
            for (cell, original) in cells.iter().zip(originals) {
                let distance = cell.to_bits().abs_diff(cells[0].to_bits());
                assert!(u64::from(distance).is_multiple_of(factor));
                let decoded = cell - shift.unwrap_or(0.0) as f32;
                assert!((f64::from(decoded) - f64::from(original)).abs() <= bound);
            }
        }
    }
}
