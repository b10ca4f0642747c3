//! Surveys arrays of floats for their range and their undeclared markers.

use fieldpack_array::{Array, DataType, Element, Region, with_float};
use fieldpack_dataset::{
    Field, ValidRange,
    markers::{Extremes, Ordinary, Survey},
};
use fieldpack_runtime::Result;

use crate::float::{BLOCK, Flags, Float, Stored, finite_limits, load};

/// That of the `declared` ordinary values among the aligned bytes of floats of `data_type`.
pub fn survey(data_type: DataType, values: &[u8], declared: &Ordinary) -> Survey {
    let extremes_without = |suspects: &[f64]| {
        let excluded = [&declared.markers, suspects].concat();
        let valid = declared.valid_range;
        Ok(
            with_float!(data_type, T => extremes::<T>(bytemuck::cast_slice(values), &excluded, valid)),
        )
    };
    Survey::gather(extremes_without).unwrap_or_default()
}

/// Surveys each component of a region of `field`, which is read into `buffer` if need be.
pub fn survey_components(
    field: &Field,
    region: &Region,
    declared: &Ordinary,
    buffer: &mut Array,
) -> Result<Vec<Survey>> {
    let data_type = field.data_type();
    let in_place = |component: usize| {
        let mut plane = region.clone();
        if let Some(axis) = field.component_axis() {
            plane = plane.with_range(axis, component..component + 1);
        }
        Some(survey(
            data_type,
            field.view(&plane)?.dense_bytes()?,
            declared,
        ))
    };
    if let Some(surveys) = field.components_in(region).map(in_place).collect() {
        return Ok(surveys);
    }
    buffer.reuse(data_type, &region.shape, &field.planar_axes())?;
    field.read_into(region, &mut buffer.view_mut())?;
    let plane_size = buffer.bytes().len() / field.components_in(region).len();
    let planes = buffer.bytes().chunks(plane_size);
    Ok(planes
        .map(|plane| survey(data_type, plane, declared))
        .collect())
}

/// Those of the finite, valid values that are not `excluded`, if there are any.
#[multiversion::multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
fn extremes<T: Stored>(values: &[T], excluded: &[f64], valid: ValidRange) -> Option<Extremes> {
    let nan = <T::Wide as Float>::NAN;
    let infinity = <T::Wide as Float>::INFINITY;
    let [lowest, highest] = finite_limits::<T>(valid);
    let mut spare = [nan; BLOCK];
    let mut is_excluded = Flags::none();
    let above_all = infinity.rank();
    let below_all = (<T::Wide as Float>::ZERO - infinity).rank();
    let mut min = above_all;
    let mut max = below_all;
    for values in values.chunks(BLOCK) {
        let block = load(values, nan, &mut spare);
        is_excluded.mark(block, excluded, |value, marker| value == marker);
        for (index, &value) in block.iter().enumerate() {
            let counts = (lowest <= value) & (value <= highest) & !is_excluded.is_set(index);
            min = min.min(if counts { value.rank() } else { above_all });
            max = max.max(if counts { value.rank() } else { below_all });
        }
    }
    let [min, max] = [min, max].map(|rank| <T::Wide as Float>::from_rank(rank).to_f64());
    (min <= max).then_some(Extremes { min, max })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::float::testing::{awkward_ordinary, awkward_values};

    #[test]
    fn the_vectors_agree_with_the_definition() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..500 {
            let declared = awkward_ordinary(&mut random);
            let values = awkward_values(&mut random);
            let mut ordinary = values.to_f64();
            ordinary.retain(|&value| declared.contains(value));
            assert_eq!(
                survey(values.data_type(), values.bytes(), &declared),
                Survey::of(&ordinary)
            );
        }
    }
}
