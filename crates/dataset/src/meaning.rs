//! What a field's numbers stand for.
//!
//! Readers work it out once, from their format and from the attributes. All that comes after them
//! asks the [`Meaning`], and never looks at an attribute.
//!
//! A *stored* value is the number in the file. The *physical* value is what it stands for, once its
//! [`Packing`] is undone. For most fields they are the same.

mod calendar;
mod conventions;
mod time;

pub use calendar::Calendar;
pub(crate) use conventions::{COORDINATE_NAMES, Declared};
use fieldpack_array::DataType;
use serde::{Deserialize, Serialize};
use time::is_since_a_date;
pub use time::{TimeConversion, TimeUnits};

use crate::{record::Record, text::Text};

/// What a field's numbers stand for.
///
/// [`Field::with_attrs`](crate::Field::with_attrs) fills it in from attributes that follow the CF
/// conventions, such as `units`, `scale_factor` and `_FillValue`.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Meaning {
    /// What the variable is for.
    pub role: Role,
    /// The units of the physical values.
    pub units: Option<String>,
    /// The calendar in which a time counts.
    pub calendar: Option<String>,
    /// For a vertical coordinate, whether greater values are lower, as depths are.
    pub points_down: bool,
    /// How a stored value becomes the physical one.
    pub packing: Packing,
    /// The stored values that are declared to stand for missing data.
    pub fill_values: Vec<f64>,
    /// What the format itself has where nothing was written, unless that is zero, NaN or one of
    /// `fill_values`.
    pub unwritten: Option<serde_json::Number>,
    /// The range of the stored values that are data.
    pub valid_range: ValidRange,
    /// The names of the variables that say where its values are, besides its dimensions.
    pub located_by: Vec<String>,
    /// For a coordinate, the name of the variable that has the edges of its cells.
    pub cell_bounds: Option<String>,
    /// How far the values may be from those of their first source, if a store has said so.
    pub record: Option<Record>,
    /// The kind of text that the numbers are the codes of. See [`Field::text`](crate::Field::text).
    pub text: Option<Text>,
}

impl Meaning {
    /// Takes the fill value that a format has apart from attributes.
    pub fn set_unwritten(&mut self, fill: Option<serde_json::Number>) {
        let value = fill.as_ref().and_then(serde_json::Number::as_f64);
        self.unwritten = match value {
            Some(value) if value != 0.0 && !self.fill_values.contains(&value) => fill,
            _ => None,
        };
    }

    /// Whether its values are dates, as they are in units such as `days since 2001-01-01`.
    pub fn is_date(&self) -> bool {
        self.units.as_deref().is_some_and(is_since_a_date)
    }

    /// The record of earlier loss, if there was any.
    pub fn loss(&self) -> Option<&Record> {
        self.record.as_ref().filter(|record| !record.is_lossless())
    }

    /// The stored values that the source declares to stand for missing data, in any way.
    pub fn missing_values(&self) -> Vec<f64> {
        let mut values = self.fill_values.clone();
        if let Some(unwritten) = self.unwritten.as_ref().and_then(serde_json::Number::as_f64) {
            values.push(unwritten);
        }
        values
    }

    /// The missing values, and those that a store has recorded, as markers of `data_type`.
    pub(crate) fn known_markers(&self, data_type: DataType) -> Vec<f64> {
        let mut candidates = self.missing_values();
        if let Some(record) = &self.record {
            candidates.extend(&record.markers);
        }
        let mut markers = Vec::new();
        for candidate in candidates {
            add_marker(&mut markers, as_stored(candidate, data_type));
        }
        markers
    }
}

/// A declared value as an array of `data_type` holds it. Only so does it compare equal to elements.
pub(crate) fn as_stored(value: f64, data_type: DataType) -> f64 {
    if data_type.is_float() {
        data_type.nearest_float(value)
    } else {
        value
    }
}

/// Adds to a list of markers, which are finite and distinct.
pub(crate) fn add_marker(markers: &mut Vec<f64>, marker: f64) {
    if marker.is_finite() && !markers.contains(&marker) {
        markers.push(marker);
    }
}

/// What a variable is for. Where several roles apply, the one that is listed last here holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Role {
    /// A measured or computed quantity. Only this takes a bound that is given for all variables.
    #[default]
    Data,
    /// Integers of the source that have been decoded to floats.
    Decoded,
    /// The positions or sizes of cells.
    Geometry,
    /// A latitude, a height, a date or the like.
    Coordinate,
    /// The coordinate that is declared to be time.
    Time,
    /// Labels or counts, which must be neither averaged nor rounded.
    Category,
}

impl Role {
    /// Whether a reader may know this role from more than attributes, so that a store must note it.
    pub fn is_undeclared(self) -> bool {
        matches!(self, Self::Decoded | Self::Geometry)
    }
}

/// How a stored value becomes the physical one: `physical = stored × scale + offset`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Packing {
    /// The attribute `scale_factor`, or 1.
    pub scale: f64,
    /// The attribute `add_offset`, or 0.
    pub offset: f64,
    /// Whether the bits of a signed type are to be read as unsigned first.
    pub is_unsigned: bool,
}

impl Default for Packing {
    fn default() -> Self {
        Self {
            scale: 1.0,
            offset: 0.0,
            is_unsigned: false,
        }
    }
}

impl Packing {
    /// Whether there is a scale or an offset to apply.
    pub fn is_scaled(self) -> bool {
        self.scale != 1.0 || self.offset != 0.0
    }

    /// A stored value of `data_type`, as unsigned if it is meant so.
    pub fn unsigned(self, stored: f64, data_type: DataType) -> f64 {
        if self.is_unsigned && stored < 0.0 {
            let value_count = 256f64.powi(data_type.size() as i32);
            stored + value_count
        } else {
            stored
        }
    }
}

/// The range of the stored values that are data. It includes both ends.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "[Option<f64>; 2]", into = "[Option<f64>; 2]")]
pub struct ValidRange {
    /// The least valid value, or minus infinity if none is declared.
    pub min: f64,
    /// The greatest valid value, or infinity if none is declared.
    pub max: f64,
}

impl ValidRange {
    /// Every number.
    pub const ALL: Self = Self {
        min: f64::NEG_INFINITY,
        max: f64::INFINITY,
    };
    /// The attributes that declare a range.
    pub const ATTRIBUTES: [&str; 3] = ["valid_range", "valid_min", "valid_max"];

    /// Whether `value` is valid. NaN is in no range.
    pub fn contains(self, value: f64) -> bool {
        self.min <= value && value <= self.max
    }
}

impl Default for ValidRange {
    fn default() -> Self {
        Self::ALL
    }
}

/// JSON has no infinities, so an open end is written as `null`.
impl From<ValidRange> for [Option<f64>; 2] {
    fn from(range: ValidRange) -> Self {
        [range.min, range.max].map(|limit| limit.is_finite().then_some(limit))
    }
}

impl From<[Option<f64>; 2]> for ValidRange {
    fn from([min, max]: [Option<f64>; 2]) -> Self {
        Self {
            min: min.unwrap_or(Self::ALL.min),
            max: max.unwrap_or(Self::ALL.max),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_unwritten_value_is_kept_only_if_it_adds_a_marker() {
        let mut meaning = Meaning {
            fill_values: vec![-1.0],
            ..Meaning::default()
        };
        meaning.set_unwritten(Some(7.into()));
        assert_eq!(meaning.missing_values(), [-1.0, 7.0]);
        for nothing_new in [0, -1] {
            meaning.set_unwritten(Some(nothing_new.into()));
            assert_eq!(meaning.missing_values(), [-1.0]);
        }
    }

    #[test]
    fn known_markers_are_distinct_finite_values_of_the_type() {
        let record = Record {
            markers: vec![f64::from(0.1f32), 1e300, 5.0],
            ..Record::default()
        };
        let meaning = Meaning {
            fill_values: vec![0.1],
            record: Some(record),
            ..Meaning::default()
        };
        let markers = meaning.known_markers(DataType::F32);
        assert_eq!(markers, [f64::from(0.1f32), 5.0]);
    }

    #[test]
    fn negative_integers_wrap_if_they_are_meant_as_unsigned() {
        let mut packing = Packing::default();
        assert_eq!(packing.unsigned(-1.0, DataType::I16), -1.0);
        packing.is_unsigned = true;
        assert_eq!(packing.unsigned(-1.0, DataType::I16), 65_535.0);
        assert_eq!(packing.unsigned(3.0, DataType::I16), 3.0);
    }

    #[test]
    fn an_open_end_of_a_range_is_null_in_json() {
        let range = ValidRange {
            min: 0.0,
            ..ValidRange::ALL
        };
        let json = serde_json::to_string(&range).unwrap();
        assert_eq!(json, "[0.0,null]");
        assert_eq!(serde_json::from_str::<ValidRange>(&json).unwrap(), range);
    }
}
