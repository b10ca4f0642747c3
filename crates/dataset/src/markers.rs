//! Fill markers, which are finite values that stand for missing data, and the values that are left.
//!
//! Lossy packing must keep a marker exact, and must not count it in a variable's range. A marker is
//! declared in an attribute, or it gives itself away in a [`Survey`] of the values: it is a
//! *suspect*, and it stands clear of all the other values. There are two kinds of suspect:
//!
//! - a *huge* value, such as 1e20 or NetCDF's 9.97e36;
//! - a *customary* number, such as -9999, at either end of the range.

#[cfg(test)]
mod tests;

use fieldpack_runtime::Result;
use serde::{Deserialize, Serialize};

use crate::{
    field::Field,
    meaning::{ValidRange, add_marker, as_stored},
};

/// What NetCDF has where no value was written, for both `float` and `double`.
pub const NETCDF_FILL: f64 = 9.969_209_968_386_869e36;
/// A value of at least this magnitude may be an undeclared marker.
pub const HUGE: f64 = 1e19;
/// A huge value is a marker if it is at least this many times as large as all ordinary values.
const HUGE_GAP: f64 = 1e6;
/// The most huge markers that one field can have.
const MAX_HUGE_COUNT: usize = 4;

/// What people write for "no value". They are compared as `f32`, which many have passed through.
#[rustfmt::skip]
const CUSTOMARY: [f32; 24] = [
    -99.0, -99.9, -99.99,
    -999.0, -999.9, -999.99, 999.0, 999.9, 999.99,
    -9999.0, -9999.9, -9999.99, 9999.0, 9999.9,
    -99_999.0, 99_999.0, -999_999.0, 999_999.0, -9.99e8,
    -32_767.0, -32_768.0, 32_767.0, 65_535.0, -2_147_483_648.0,
];
/// A customary number is a marker if it lies beyond the ordinary values by more than this fraction
/// of their range.
const CUSTOMARY_GAP: f64 = 0.125;

/// Which values are *ordinary*: those that are finite, in the valid range, and no marker.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ordinary {
    /// The values that stand for missing data.
    pub markers: Vec<f64>,
    /// The range outside which no value is data.
    pub valid_range: ValidRange,
}

impl Ordinary {
    /// All finite values but `markers`.
    pub fn all_but(markers: &[f64]) -> Self {
        Self {
            markers: markers.to_vec(),
            valid_range: ValidRange::ALL,
        }
    }

    /// The values that `field` declares to be ordinary, but for more markers that a user has
    /// `given`.
    pub fn declared(field: &Field, given: &[f64]) -> Self {
        let mut markers = field.meaning.known_markers(field.data_type());
        for &marker in given {
            add_marker(&mut markers, as_stored(marker, field.data_type()));
        }
        Self {
            markers,
            valid_range: field.meaning.valid_range,
        }
    }

    /// Adds markers.
    pub fn exclude(&mut self, markers: &[f64]) {
        for &marker in markers {
            add_marker(&mut self.markers, marker);
        }
    }

    /// Whether `value` is ordinary.
    pub fn contains(&self, value: f64) -> bool {
        value.is_finite() && self.valid_range.contains(value) && !self.markers.contains(&value)
    }
}

/// The two ends of the range of some values.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Extremes {
    /// The least value.
    pub min: f64,
    /// The greatest value.
    pub max: f64,
}

impl Extremes {
    /// The extremes of `values`, if there are any.
    pub fn of(values: impl IntoIterator<Item = f64>) -> Option<Self> {
        let of_one = |value| Self {
            min: value,
            max: value,
        };
        values.into_iter().map(of_one).reduce(Self::union)
    }

    fn union(self, other: Self) -> Self {
        Self {
            min: self.min.min(other.min),
            max: self.max.max(other.max),
        }
    }

    fn ends(self) -> [f64; 2] {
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

/// What is known of some values: their range, and the markers among them that nobody declared.
///
/// A survey keeps its suspects apart from the range of the rest, and judges them only when it is
/// asked for its [markers](Self::markers). So the surveys of parts merge in any order.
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
    /// Surveys values by taking suspects off the ends of their range, one after another.
    ///
    /// `extremes_without` gives the extremes of the values, leaving out those that it is passed.
    /// Most data have no suspect, so it is called once, and its loop only finds a minimum and a
    /// maximum.
    pub fn gather(
        mut extremes_without: impl FnMut(&[f64]) -> Result<Option<Extremes>>,
    ) -> Result<Self> {
        let mut survey = Self::default();
        loop {
            let suspects: Vec<f64> = survey.suspects().collect();
            survey.rest = extremes_without(&suspects)?;
            let Some(rest) = survey.rest else {
                return Ok(survey);
            };
            let farthest = rest.farthest_from_zero();
            if farthest.abs() >= HUGE && survey.huge.len() < MAX_HUGE_COUNT {
                survey.huge.push(farthest);
            } else if let Some(end) = rest.ends().into_iter().find(|&end| is_customary(end)) {
                survey.customary.push(end);
            } else {
                return Ok(survey);
            }
        }
    }

    /// Surveys those of `values` that are finite.
    pub fn of(values: &[f64]) -> Self {
        let extremes_without = |excluded: &[f64]| {
            let ordinary = Ordinary::all_but(excluded);
            let kept = values.iter().filter(|&&value| ordinary.contains(value));
            Ok(Extremes::of(kept.copied()))
        };
        Self::gather(extremes_without).unwrap_or_default()
    }

    /// Takes in the values of another survey.
    pub fn merge(&mut self, other: &Self) {
        for &value in &other.huge {
            if !self.huge.contains(&value) {
                let index = self.huge.partition_point(|known| known.abs() > value.abs());
                self.huge.insert(index, value);
            }
        }
        for &value in &other.customary {
            add_marker(&mut self.customary, value);
        }
        let surplus = self.huge.split_off(MAX_HUGE_COUNT.min(self.huge.len()));
        let ends = self.ends_of_rest().chain(other.ends_of_rest());
        self.rest = Extremes::of(ends.chain(surplus));
    }

    /// The undeclared markers, in ascending order.
    pub fn markers(&self) -> Vec<f64> {
        let mut markers = [self.huge_markers(), &self.customary].concat();
        // A customary number that is not clear widens the range, and another may then be too near.
        while let Some(Extremes { min, max }) = self.extremes_without(&markers) {
            let gap = CUSTOMARY_GAP * (max - min);
            let too_near = min - gap..=max + gap;
            let is_too_near = |marker: &f64| marker.abs() < HUGE && too_near.contains(marker);
            let Some(index) = markers.iter().position(is_too_near) else {
                break;
            };
            markers.remove(index);
        }
        markers.sort_by(f64::total_cmp);
        markers
    }

    /// The extremes of the values that are not among `markers`, if there are any.
    pub fn extremes_without(&self, markers: &[f64]) -> Option<Extremes> {
        let cleared = self.suspects().filter(|value| !markers.contains(value));
        Extremes::of(cleared.chain(self.ends_of_rest()))
    }

    /// The longest run of the greatest huge values that stands clear of all smaller values.
    fn huge_markers(&self) -> &[f64] {
        let largest_of_rest = self.rest.map_or(0.0, Extremes::farthest_from_zero).abs();
        for last in (0..self.huge.len()).rev() {
            let next_huge = self.huge.get(last + 1).map_or(0.0, |next| next.abs());
            if self.huge[last].abs() / HUGE_GAP >= next_huge.max(largest_of_rest) {
                return &self.huge[..=last];
            }
        }
        &[]
    }

    fn suspects(&self) -> impl Iterator<Item = f64> {
        self.huge.iter().chain(&self.customary).copied()
    }

    /// The two ends of the range of the values that are no suspects, or nothing if there are none.
    fn ends_of_rest(&self) -> impl Iterator<Item = f64> + use<> {
        self.rest.into_iter().flat_map(Extremes::ends)
    }
}

/// Whether `value` is a customary number, as an `f32` holds it or as it is written.
fn is_customary(value: f64) -> bool {
    // Very many other doubles round to the same `f32`.
    let is_an_f32 = f64::from(value as f32) == value;
    let has_two_decimals = || (value * 100.0).round() / 100.0 == value;
    CUSTOMARY.contains(&(value as f32)) && (is_an_f32 || has_two_decimals())
}
