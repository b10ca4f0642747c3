//! What a field's numbers stand for.
//!
//! Readers work it out once, from their format and from the attributes. All that comes after them
//! asks the [`Meaning`], and never looks at an attribute.

mod conventions;
mod time;

pub use conventions::locators;
use fieldpack_array::DataType;
use serde::{Deserialize, Serialize};
pub use time::{Calendar, TimeUnits};

use crate::{Record, Staggering};

/// What a field's numbers stand for.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Meaning {
    /// What the variable is for.
    pub role: Role,
    /// Those of the physical values.
    pub units: Option<String>,
    /// The calendar in which a time counts.
    pub calendar: Option<String>,
    /// From a stored value to the physical one.
    pub packing: Packing,
    /// The stored values that are declared to stand for missing data.
    pub fill_values: Vec<f64>,
    /// What the format itself has where nothing was written, unless that is zero, NaN or one of
    /// `fill_values`.
    pub unwritten: Option<serde_json::Number>,
    /// The stored values that are data.
    pub valid_range: ValidRange,
    /// Where in its cell each component is.
    pub staggering: Staggering,
    /// The names of the variables that say where its values are, besides its dimensions.
    pub located_by: Vec<String>,
    /// For a coordinate, the name of the variable that has the edges of its cells.
    pub cell_bounds: Option<String>,
    /// How far the values may be from those of their first source, if a store has said so.
    pub record: Option<Record>,
}

/// What a variable is for. Where several roles apply, the last of them holds.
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
    /// Whether a reader may know it from more than attributes, so that a store must note it.
    pub fn is_undeclared(self) -> bool {
        matches!(self, Self::Decoded | Self::Geometry)
    }
}

/// `physical = stored × scale + offset`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Packing {
    pub scale: f64,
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
            stored + 256f64.powi(data_type.size() as i32)
        } else {
            stored
        }
    }
}

/// The least and the greatest valid value. Each is infinite unless it is declared.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "[Option<f64>; 2]", into = "[Option<f64>; 2]")]
#[allow(missing_docs)]
pub struct ValidRange {
    pub min: f64,
    pub max: f64,
}

impl ValidRange {
    /// Every number.
    pub const ALL: Self = Self {
        min: f64::NEG_INFINITY,
        max: f64::INFINITY,
    };
    /// The attributes that declare one.
    pub const ATTRIBUTES: [&str; 3] = ["valid_range", "valid_min", "valid_max"];

    /// NaN is in no range.
    pub fn contains(self, value: f64) -> bool {
        self.min <= value && value <= self.max
    }
}

impl Default for ValidRange {
    fn default() -> Self {
        Self::ALL
    }
}

/// JSON has no infinities.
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

impl Meaning {
    /// Takes the fill value that a format has apart from attributes.
    pub fn set_unwritten(&mut self, fill: Option<serde_json::Number>) {
        let is_news = |value: f64| value != 0.0 && !self.fill_values.contains(&value);
        self.unwritten = fill.filter(|fill| fill.as_f64().is_some_and(is_news));
    }

    /// The stored values that the source declares to stand for missing data, in any way.
    pub fn missing_values(&self) -> Vec<f64> {
        let unwritten = self.unwritten.as_ref().and_then(serde_json::Number::as_f64);
        let mut values = self.fill_values.clone();
        values.extend(unwritten);
        values
    }
}
