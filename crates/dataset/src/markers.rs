//! Fill markers, which are finite values that stand for missing data, and the values that are left.
//!
//! A marker is declared, or it gives itself away: it is huge or a customary number such as -9999,
//! and it stands clear of all the other values.

use fieldpack_runtime::Result;
use serde::{Deserialize, Serialize};

use crate::{Field, ValidRange};

/// A value of this magnitude may be an undeclared marker.
pub const HUGE: f64 = 1e19;
/// To be one, it must be this many times all ordinary values.
const HUGE_GAP: f64 = 1e6;
/// The most huge markers of one field.
const MOST_HUGE: usize = 4;

/// What people write for "no value". They are compared as `f32`, which many have passed through.
#[rustfmt::skip]
const CUSTOMARY: [f32; 24] = [
    -99.0, -99.9, -99.99,
    -999.0, -999.9, -999.99, 999.0, 999.9, 999.99,
    -9999.0, -9999.9, -9999.99, 9999.0, 9999.9,
    -99_999.0, 99_999.0, -999_999.0, 999_999.0, -9.99e8,
    -32_767.0, -32_768.0, 32_767.0, 65_535.0, -2_147_483_648.0,
];
/// To be a marker, one of those must lie this fraction of the ordinary values' range beyond them.
const CUSTOMARY_GAP: f64 = 0.125;

/// Which values are *ordinary*: those that are finite, in the valid range, and no marker.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Ordinary {
    pub markers: Vec<f64>,
    pub valid_range: ValidRange,
}

impl Ordinary {
    /// All finite values but these.
    pub fn all_but(markers: &[f64]) -> Self {
        Self {
            markers: markers.to_vec(),
            valid_range: ValidRange::ALL,
        }
    }

    /// As far as `field` declares it. More markers may be `given`.
    pub fn declared(field: &Field, given: &[f64]) -> Self {
        let meaning = &field.meaning;
        let data_type = field.data_type();
        let recorded = meaning.record.iter().flat_map(|record| &record.markers);
        let mut ordinary = Self {
            markers: Vec::new(),
            valid_range: meaning.valid_range,
        };
        for &marker in meaning.missing_values().iter().chain(recorded).chain(given) {
            let held = if data_type.is_float() {
                data_type.nearest_float(marker)
            } else {
                marker
            };
            ordinary.exclude(&[held]);
        }
        ordinary
    }

    /// Adds markers.
    pub fn exclude(&mut self, markers: &[f64]) {
        for marker in markers {
            if marker.is_finite() && !self.markers.contains(marker) {
                self.markers.push(*marker);
            }
        }
    }

    /// Whether `value` is ordinary.
    pub fn contains(&self, value: f64) -> bool {
        value.is_finite() && self.valid_range.contains(value) && !self.markers.contains(&value)
    }
}

/// The least and the greatest of some values.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Extremes {
    pub min: f64,
    pub max: f64,
}

impl Extremes {
    /// Those of `values`, if there are any.
    pub fn of(values: impl IntoIterator<Item = f64>) -> Option<Self> {
        let widen = |all: Self, value: Self| Self {
            min: all.min.min(value.min),
            max: all.max.max(value.max),
        };
        values
            .into_iter()
            .map(|value| Self {
                min: value,
                max: value,
            })
            .reduce(widen)
    }

    fn both(self) -> [f64; 2] {
        [self.min, self.max]
    }

    fn farthest_from_zero(self) -> f64 {
        if self.min.abs() > self.max.abs() {
            self.min
        } else {
            self.max
        }
    }
}

/// What is known of some ordinary values: their range, and the markers among them that nobody
/// declared. Surveys merge in any order.
///
/// An undeclared marker of a whole variable is also one of each part that holds it, since it stands
/// at least as clear there. So a chunk can be surveyed alone, just before it is encoded.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Survey {
    /// The distinct huge values of greatest magnitude, the greatest first.
    huge: Vec<f64>,
    /// The customary numbers that were met at either end of the range.
    customary: Vec<f64>,
    /// The range of all other values.
    rest: Option<Extremes>,
}

impl Survey {
    /// Takes what may be a marker off the ends of the range, one value after another.
    ///
    /// `extremes_without` gives the extremes of the values but for those that it is given.
    pub fn gather(
        mut extremes_without: impl FnMut(&[f64]) -> Result<Option<Extremes>>,
    ) -> Result<Self> {
        let mut survey = Self::default();
        loop {
            survey.rest = extremes_without(&[&survey.huge[..], &survey.customary].concat())?;
            let Some(rest) = survey.rest else {
                return Ok(survey);
            };
            let is_customary = |&end: &f64| CUSTOMARY.contains(&(end as f32)) && is_short(end);
            if rest.farthest_from_zero().abs() >= HUGE && survey.huge.len() < MOST_HUGE {
                survey.huge.push(rest.farthest_from_zero());
            } else if let Some(end) = rest.both().into_iter().find(is_customary) {
                survey.customary.push(end);
            } else {
                return Ok(survey);
            }
        }
    }

    /// That of the finite ones among `values`.
    pub fn of(values: &[f64]) -> Self {
        let extremes_without = |excluded: &[f64]| {
            let ordinary = Ordinary::all_but(excluded);
            Ok(Extremes::of(
                values
                    .iter()
                    .copied()
                    .filter(|&value| ordinary.contains(value)),
            ))
        };
        Self::gather(extremes_without).unwrap_or_default()
    }

    /// Takes in the values of another.
    pub fn merge(&mut self, other: &Self) {
        for &value in &other.huge {
            if !self.huge.contains(&value) {
                let place = self.huge.partition_point(|known| known.abs() > value.abs());
                self.huge.insert(place, value);
            }
        }
        for value in &other.customary {
            if !self.customary.contains(value) {
                self.customary.push(*value);
            }
        }
        let surplus = self.huge.split_off(MOST_HUGE.min(self.huge.len()));
        let ends = self
            .rest
            .into_iter()
            .chain(other.rest)
            .flat_map(Extremes::both);
        self.rest = Extremes::of(ends.chain(surplus));
    }

    /// The undeclared markers, in ascending order.
    pub fn markers(&self) -> Vec<f64> {
        let mut markers = [self.huge_markers(), &self.customary].concat();
        // A customary number that is not clear widens the range, and another may then be too near.
        while let Some(Extremes { min, max }) = self.extremes_without(&markers) {
            let gap = CUSTOMARY_GAP * (max - min);
            let is_near =
                |value: &f64| value.abs() < HUGE && (min - gap..=max + gap).contains(value);
            let Some(near) = markers.iter().position(is_near) else {
                break;
            };
            markers.remove(near);
        }
        markers.sort_by(f64::total_cmp);
        markers
    }

    /// The most huge values that all stand clear of the others.
    fn huge_markers(&self) -> &[f64] {
        let rest = self
            .rest
            .map_or(0.0, |rest| rest.farthest_from_zero().abs());
        let stand_clear = |&count: &usize| {
            let next = self.huge.get(count).map_or(0.0, |next| next.abs());
            self.huge[count - 1].abs() / HUGE_GAP >= next.max(rest)
        };
        let count = (1..=self.huge.len()).rfind(stand_clear).unwrap_or(0);
        &self.huge[..count]
    }

    /// The extremes of the values that are not among `markers`, if there are any.
    pub fn extremes_without(&self, markers: &[f64]) -> Option<Extremes> {
        let suspects = self.huge.iter().chain(&self.customary).copied();
        let cleared = suspects.filter(|value| !markers.contains(value));
        Extremes::of(cleared.chain(self.rest.into_iter().flat_map(Extremes::both)))
    }
}

/// Whether a number is just an `f32`, or has at most two decimals. Very many other doubles round to
/// the same `f32`.
fn is_short(value: f64) -> bool {
    f64::from(value as f32) == value || (value * 100.0).round() / 100.0 == value
}

#[cfg(test)]
mod tests {
    use super::*;

    fn markers(values: &[f64]) -> Vec<f64> {
        Survey::of(values).markers()
    }

    #[test]
    fn a_customary_number_is_a_marker_only_if_it_stands_clear() {
        assert_eq!(markers(&[250.0, -9999.0, 300.0, 999.9]), [-9999.0, 999.9]);
        assert_eq!(markers(&[-8000.0, 0.0, -9999.0]), [-9999.0]);
        assert_eq!(
            markers(&[1.0, f64::from(-999.9f32)]),
            [f64::from(-999.9f32)]
        );
        assert_eq!(markers(&[0.0, 998.0, 999.0]), [0.0; 0]);
        assert_eq!(markers(&[0.0, 1.0, -9998.0]), [0.0; 0]);
    }

    #[test]
    fn the_range_is_that_of_the_ordinary_values() {
        let survey = Survey::of(&[3.0, f64::NAN, -999.0, 1e20, f64::INFINITY, -1.0]);
        assert_eq!(survey.markers(), [-999.0, 1e20]);
        let extremes = survey.extremes_without(&survey.markers());
        assert_eq!(
            extremes,
            Some(Extremes {
                min: -1.0,
                max: 3.0
            })
        );
    }

    #[test]
    fn parts_find_the_markers_of_the_whole_and_merge_into_it() {
        let ordinary = [0.0, -2.5, -950.0, 4e4, 7e12, 3e14];
        let suspects = [
            -999.0, -9999.0, 9999.0, 1e19, -1e20, 2e20, 4e26, -9e36, 9.9e36, 1e300,
        ];
        let choices = [&ordinary[..], &suspects].concat();
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..20_000 {
            let count = random.usize(1..12);
            let values: Vec<f64> = (0..count)
                .map(|_| *random.choice(&choices).unwrap())
                .collect();
            let whole = Survey::of(&values);

            let mut merged = Survey::default();
            for part in values.chunks(random.usize(1..5)) {
                let found = Survey::of(part);
                for marker in whole
                    .markers()
                    .iter()
                    .filter(|marker| part.contains(marker))
                {
                    assert!(
                        found.markers().contains(marker),
                        "{marker} in {part:?} of {values:?}"
                    );
                }
                merged.merge(&found);
            }
            assert_eq!(merged.markers(), whole.markers(), "{values:?}");
            assert_eq!(merged.extremes_without(&[]), whole.extremes_without(&[]));
        }
    }
}
