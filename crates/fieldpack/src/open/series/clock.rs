//! Finds what may be the time of an input.
//!
//! Formats do not agree on where a time goes, so an input can have several candidates, called
//! *clocks*. Which of them orders a series is decided once all inputs have been seen.

use fieldpack_array::NumberKind;
use fieldpack_dataset::{Dataset, Field, Meaning, Role};
use fieldpack_runtime::Result;

/// The names that a time goes by, in lower case.
const TIME_NAMES: [&str; 2] = ["time", "t"];

/// A number in an input that may be its time.
pub(super) struct Clock {
    pub source: ClockSource,
    pub time: f64,
    /// The units and the calendar of `time`.
    pub meaning: Meaning,
}

/// Where a clock is. The sources that are more surely a time sort first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum ClockSource {
    /// A variable that is called `time`, or is declared to be it.
    TimeVariable(String),
    /// The root attribute `time`.
    TimeAttribute,
    /// A variable that is called `t`, or is a date.
    OtherVariable(String),
    /// A root attribute such as `t` or `Time`.
    OtherAttribute(String),
}

impl ClockSource {
    fn of_variable(field: &Field) -> Option<Self> {
        let last_name = field.name.rsplit('/').next().unwrap_or_default();
        let last_name = last_name.to_lowercase();
        let is_date = field.units().is_some_and(|units| units.contains(" since "));
        if last_name == "time" || field.meaning.role == Role::Time {
            Some(Self::TimeVariable(field.name.clone()))
        } else if TIME_NAMES.contains(&last_name.as_str()) || is_date {
            Some(Self::OtherVariable(field.name.clone()))
        } else {
            None
        }
    }

    fn of_attribute(name: &str) -> Option<Self> {
        if name == "time" {
            Some(Self::TimeAttribute)
        } else if TIME_NAMES.contains(&name.to_lowercase().as_str()) {
            Some(Self::OtherAttribute(name.into()))
        } else {
            None
        }
    }

    /// The variable's name, unless the clock is an attribute.
    pub(super) fn variable(&self) -> Option<&str> {
        match self {
            Self::TimeVariable(name) | Self::OtherVariable(name) => Some(name),
            Self::TimeAttribute | Self::OtherAttribute(_) => None,
        }
    }
}

impl Clock {
    /// The clocks of one input, from the one that is most surely its time.
    pub(super) fn all_in(step: &Dataset) -> Result<Vec<Self>> {
        let mut clocks = Vec::new();
        for field in &step.fields {
            if let Some(source) = ClockSource::of_variable(field)
                && is_one_real_number(field)
            {
                clocks.push(Self {
                    source,
                    time: field.physical()?.read_all()?.to_f64()[0],
                    meaning: field.meaning.clone(),
                });
            }
        }
        for (name, value) in &step.attrs {
            if let Some(source) = ClockSource::of_attribute(name)
                && let Some(time) = value.as_f64()
            {
                clocks.push(Self {
                    source,
                    time,
                    meaning: meaning_of_time_attribute(step),
                });
            }
        }
        clocks.retain(|clock| clock.time.is_finite());
        clocks.sort_by(|left, right| left.source.cmp(&right.source));
        Ok(clocks)
    }
}

fn is_one_real_number(field: &Field) -> bool {
    let is_real = matches!(
        field.data_type().kind(),
        NumberKind::Float | NumberKind::Signed | NumberKind::Unsigned
    );
    is_real && field.shape().iter().all(|&length| length == 1)
}

fn meaning_of_time_attribute(step: &Dataset) -> Meaning {
    let mut meaning = Meaning::default();
    // Only Vlasiator's files have meshes, and their time is in seconds.
    if !step.meshes.is_empty() {
        meaning.units = Some("s".into());
    }
    meaning
}

#[cfg(test)]
mod tests {
    use fieldpack_array::Array;

    use super::*;

    #[test]
    fn clocks_are_single_finite_numbers_and_the_surest_is_first() {
        let variable = |name: &str, values: &[f64]| Field::from_array(name, Array::vector(values));
        let mut step = Dataset {
            fields: vec![
                variable("start", &[3.0]).with_attr("units", "days since 2000-01-01"),
                variable("run/Time", &[10.0]).with_attr("scale_factor", 0.1),
                variable("t", &[5.0, 6.0]),
                variable("other/t", &[f64::NAN]),
                variable("pressure", &[7.0]),
            ],
            ..Dataset::default()
        };
        step.attrs.insert("T".into(), 4.into());
        step.attrs.insert("time".into(), 2.into());
        step.attrs.insert("TIME".into(), "noon".into());

        let clocks = Clock::all_in(&step).unwrap();
        let times: Vec<f64> = clocks.iter().map(|clock| clock.time).collect();
        assert_eq!(times, [1.0, 2.0, 3.0, 4.0]);
    }
}
