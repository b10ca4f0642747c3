//! The range of some values, and the fill markers among them that nobody declared.

use fieldpack_array::{Array, DataType, Element, Region, with_float};
use fieldpack_model::{
    Field, Result,
    markers::{GAP, HUGE, MOST_UNDECLARED},
};
use serde::{Deserialize, Serialize};

use crate::float::{BLOCK, Flags, Float, Stored, load};

/// What is known of some finite values, declared markers aside. Surveys merge in any order.
///
/// An undeclared marker of a whole variable is also one of each part that holds it, since it stands
/// at least as clear there. So a chunk can be surveyed alone, just before it is encoded.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Survey {
    /// The distinct huge values of greatest magnitude, the greatest first.
    huge: Vec<f64>,
    /// The range of all other values.
    rest: Option<Extremes>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Extremes {
    min: f64,
    max: f64,
}

impl Extremes {
    fn farthest_from_zero(self) -> f64 {
        if self.min.abs() > self.max.abs() { self.min } else { self.max }
    }
}

impl Survey {
    /// That of the aligned bytes of floats of `data_type`.
    pub fn of(data_type: DataType, values: &[u8], declared: &[f64]) -> Self {
        let mut huge = Vec::new();
        loop {
            let excluded = [declared, &huge].concat();
            let rest =
                with_float!(data_type, T => extremes::<T>(bytemuck::cast_slice(values), &excluded));
            match rest.map(Extremes::farthest_from_zero) {
                Some(value) if value.abs() >= HUGE && huge.len() < MOST_UNDECLARED => {
                    huge.push(value);
                }
                _ => return Self { huge, rest },
            }
        }
    }

    /// Surveys each component of a region of `field`, which is read into `buffer` if need be.
    pub fn of_components(
        field: &Field,
        region: &Region,
        declared: &[f64],
        buffer: &mut Array,
    ) -> Result<Vec<Self>> {
        let data_type = field.data_type();
        let in_place = |component: usize| {
            let mut plane = region.clone();
            if let Some(axis) = field.component_axis() {
                plane = plane.with_range(axis, component..component + 1);
            }
            Some(Self::of(data_type, field.view(&plane)?.dense_bytes()?, declared))
        };
        if let Some(surveys) = field.components_in(region).map(in_place).collect() {
            return Ok(surveys);
        }
        buffer.reuse(data_type, &region.shape, &field.planar_axes())?;
        field.read_into(region, &mut buffer.view_mut())?;
        let plane_size = buffer.bytes().len() / field.components_in(region).len();
        let planes = buffer.bytes().chunks(plane_size);
        Ok(planes.map(|plane| Self::of(data_type, plane, declared)).collect())
    }

    /// Takes in the values of another.
    pub fn merge(&mut self, other: &Self) {
        for &value in &other.huge {
            if !self.huge.contains(&value) {
                let place = self.huge.partition_point(|known| known.abs() > value.abs());
                self.huge.insert(place, value);
            }
        }
        for value in self.huge.split_off(MOST_UNDECLARED.min(self.huge.len())) {
            self.widen(value);
        }
        if let Some(Extremes { min, max }) = other.rest {
            self.widen(min);
            self.widen(max);
        }
    }

    fn widen(&mut self, value: f64) {
        let Extremes { min, max } = self.rest.unwrap_or(Extremes { min: value, max: value });
        self.rest = Some(Extremes { min: min.min(value), max: max.max(value) });
    }

    /// The undeclared markers: the most huge values that all stand clear of the others.
    pub fn markers(&self) -> &[f64] {
        let rest = self.rest.map_or(0.0, |rest| rest.farthest_from_zero().abs());
        let stand_clear = |&count: &usize| {
            let next = self.huge.get(count).map_or(0.0, |next| next.abs());
            self.huge[count - 1].abs() / GAP >= next.max(rest)
        };
        let count = (1..=self.huge.len()).rfind(stand_clear).unwrap_or(0);
        &self.huge[..count]
    }

    /// `fraction` of the range of the values that are not among `markers`.
    pub(crate) fn fraction_of_range(&self, fraction: f64, markers: &[f64]) -> f64 {
        let mut ordinary = Self { huge: Vec::new(), rest: self.rest };
        for &value in self.huge.iter().filter(|value| !markers.contains(value)) {
            ordinary.widen(value);
        }
        let Some(Extremes { min, max }) = ordinary.rest else { return 0.0 };
        let amount = if (max - min).is_finite() {
            fraction * (max - min)
        } else {
            // Halving first keeps a range of ±MAX finite.
            fraction * (max / 2.0 - min / 2.0) * 2.0
        };
        amount.min(f64::MAX)
    }
}

/// Those of the finite values that are not `excluded`, if there are any.
#[multiversion::multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
fn extremes<T: Stored>(values: &[T], excluded: &[f64]) -> Option<Extremes> {
    let nan = <T::Wide as Float>::NAN;
    let infinity = <T::Wide as Float>::INFINITY;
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
            let counts = (value.abs() < infinity) & !is_excluded.is_set(index);
            min = min.min(if counts { value.rank() } else { above_all });
            max = max.max(if counts { value.rank() } else { below_all });
        }
    }
    let [min, max] = [min, max].map(|rank| <T::Wide as Float>::from_rank(rank).to_f64());
    (min <= max).then_some(Extremes { min, max })
}

#[cfg(test)]
mod tests {
    use fieldpack_model::markers;

    use super::*;

    fn survey(values: &[f64], declared: &[f64]) -> Survey {
        Survey::of(DataType::F64, bytemuck::cast_slice(values), declared)
    }

    #[test]
    fn the_range_is_that_of_the_ordinary_values() {
        let found = survey(&[3.0, f64::NAN, -999.0, 1e20, f64::INFINITY, -1.0], &[-999.0]);
        assert_eq!(found.markers(), [1e20]);
        assert_eq!(found.fraction_of_range(0.5, found.markers()), 2.0);
        assert_eq!(survey(&[f64::NAN], &[]).fraction_of_range(0.5, &[]), 0.0);
    }

    #[test]
    fn parts_find_the_markers_of_the_whole_and_merge_into_it() {
        let choices = [0.0, -2.5, 7e12, 3e14, 1e19, -1e20, 2e20, 4e26, -9e36, 9.9e36, 1e300];
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..3000 {
            let count = random.usize(1..12);
            let values: Vec<f64> = (0..count).map(|_| random.choice(choices).unwrap()).collect();
            let whole = survey(&values, &[]);
            assert_eq!(whole.markers(), markers::undeclared(&values));

            let mut merged = Survey::default();
            for part in values.chunks(random.usize(1..5)) {
                let found = survey(part, &[]);
                for marker in whole.markers().iter().filter(|marker| part.contains(marker)) {
                    assert!(found.markers().contains(marker));
                }
                merged.merge(&found);
            }
            assert_eq!(merged.markers(), whole.markers());
            assert_eq!(merged.fraction_of_range(1.0, &[]), whole.fraction_of_range(1.0, &[]));
        }
    }
}
