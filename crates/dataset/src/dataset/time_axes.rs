//! Which variables are times, and which dimensions are time.
//!
//! Formats do not agree on how to say so. Joining files, figures and Python all go by these rules.

use super::Dataset;
use crate::{field::Field, meaning::Role};

/// Why a variable is taken for a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimeEvidence {
    /// It is called `time`, or its attributes declare it to be the time.
    Sure,
    /// It is called `t`, or its values are dates.
    Likely,
}

impl TimeEvidence {
    /// What a name alone says, in any case of letters.
    pub fn of_name(name: &str) -> Option<Self> {
        match name.to_lowercase().as_str() {
            "time" => Some(Self::Sure),
            "t" => Some(Self::Likely),
            _ => None,
        }
    }

    /// What a variable's name and its meaning say.
    pub fn of_variable(field: &Field) -> Option<Self> {
        let name_in_group = field.name.rsplit('/').next().unwrap_or_default();
        match Self::of_name(name_in_group) {
            _ if field.meaning.role == Role::Time => Some(Self::Sure),
            None if field.meaning.is_date() => Some(Self::Likely),
            by_name => by_name,
        }
    }
}

/// Whether a dimension is time by its name alone, with a coordinate or without.
pub fn is_time_dim(dim: &str) -> bool {
    TimeEvidence::of_name(dim) == Some(TimeEvidence::Sure)
}

impl Dataset {
    /// Whether one of a field's dimensions is time, by its name or by its coordinate.
    pub fn is_time_axis(&self, field: &Field, axis: usize) -> bool {
        if is_time_dim(&field.dims()[axis]) {
            return true;
        }
        let coordinate = self.coordinate_of(field, axis);
        coordinate.is_some_and(|coordinate| TimeEvidence::of_variable(&coordinate).is_some())
    }

    /// The units of [`Dataset::time`], if they are known.
    pub fn units_of_time(&self) -> Option<&str> {
        // Only Vlasiator's files have meshes, and their time is in seconds.
        (!self.meshes.is_empty()).then_some("s")
    }
}

#[cfg(test)]
mod tests {
    use fieldpack_array::Array;

    use super::*;

    fn list(name: &str, dim: &str) -> Field {
        Field::from_array(name, Array::vector(&[0.0, 1.0])).with_dims([dim])
    }

    #[test]
    fn an_axis_is_time_by_its_name_or_by_its_coordinate() {
        let dataset = Dataset {
            fields: vec![
                list("day", "day").with_attr("units", "days since 2001-01-01"),
                list("record", "record").with_attr("axis", "T"),
                list("lifetime", "lifetime").with_attr("units", "s"),
                list("t", "t"),
            ],
            ..Dataset::default()
        };
        let is_time = |dim| dataset.is_time_axis(&list("values", dim), 0);
        for dim in ["time", "Time", "day", "record", "t"] {
            assert!(is_time(dim), "{dim}");
        }
        for dim in ["lifetime", "T", "station"] {
            assert!(!is_time(dim), "{dim}");
        }
    }
}
