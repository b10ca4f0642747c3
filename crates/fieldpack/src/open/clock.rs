//! Finds what may be the time of an input.
//!
//! Formats do not agree on where a time goes, so an input can have several candidates, called
//! *clocks*. Which of them orders a series is decided once all inputs have been seen.

use fieldpack_array::NumberKind;
use fieldpack_dataset::{
    Dataset, Field, Meaning, TimeConversion, TimeEvidence, TimeUnits, Timeline,
};
use fieldpack_runtime::{Result, ensure};

use super::agreement::{is_same_calendar, time_units};

/// Numbers in an input that may be the times of its steps.
#[derive(Clone)]
pub(super) struct Clock {
    pub source: ClockSource,
    /// One for each step.
    pub times: Vec<f64>,
    /// Their units and calendar.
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
    /// The times of a series that does not have the clock that they came from. They stand for any.
    Timeline,
}

impl ClockSource {
    pub(super) fn of_variable(field: &Field) -> Option<Self> {
        let name = field.name.clone();
        Some(match TimeEvidence::of_variable(field)? {
            TimeEvidence::Sure => Self::TimeVariable(name),
            TimeEvidence::Likely => Self::OtherVariable(name),
        })
    }

    fn of_attribute(name: &str) -> Option<Self> {
        if name == "time" {
            Some(Self::TimeAttribute)
        } else if TimeEvidence::of_name(name).is_some() {
            Some(Self::OtherAttribute(name.into()))
        } else {
            None
        }
    }
}

impl Clock {
    /// The clocks of one input, from the one that is most surely its time.
    pub(super) fn all_in(input: &Dataset) -> Result<Vec<Self>> {
        let in_first_step = Self::all_in_step(&*input.step(0)?)?;
        let Some(series) = &input.series else {
            return Ok(in_first_step);
        };
        let timeline = series.timeline();
        // A second step has yet to show which clock runs.
        if timeline.times.len() == 1 && !in_first_step.is_empty() {
            return Ok(in_first_step);
        }
        if timeline.is_counted {
            return Ok(Vec::new());
        }
        let mut clocks = in_first_step.into_iter();
        let chosen = clocks.find(|clock| clock.times[0] == timeline.times[0]);
        let mut meaning = Meaning::default();
        meaning.units.clone_from(&timeline.units);
        meaning.calendar.clone_from(&timeline.calendar);
        Ok(vec![Self {
            source: chosen.map_or(ClockSource::Timeline, |clock| clock.source),
            times: timeline.times.clone(),
            meaning,
        }])
    }

    pub(super) fn all_in_step(step: &Dataset) -> Result<Vec<Self>> {
        let mut clocks = Vec::new();
        for field in &step.fields {
            if let Some(source) = ClockSource::of_variable(field)
                && is_one_real_number(field)
            {
                clocks.push(Self {
                    source,
                    times: field.physical()?.read_all()?.to_f64(),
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
                    times: vec![time],
                    meaning: meaning_of_time_attribute(step),
                });
            }
        }
        clocks.retain(|clock| clock.times[0].is_finite());
        clocks.sort_by(|left, right| left.source.cmp(&right.source));
        Ok(clocks)
    }
}

/// The times of all `clocks` one after another, in units that suit them all. Each clock comes with
/// the name of its input.
pub(super) fn common_timeline(clocks: &[(&str, &Clock)]) -> Result<Timeline> {
    let (first_input, first) = clocks[0];
    let mut timeline = Timeline {
        times: Vec::new(),
        units: first.meaning.units.clone(),
        calendar: first.meaning.calendar.clone(),
        is_counted: false,
    };
    let mut common_units = None;
    for &(input, clock) in clocks {
        let meaning = &clock.meaning;
        ensure!(
            is_same_calendar(meaning, &first.meaning),
            Damaged,
            "{input}: its times have the calendar {:?}, but {:?} in {first_input}",
            meaning.calendar.as_deref().unwrap_or("standard"),
            first.meaning.calendar.as_deref().unwrap_or("standard")
        );
        if let (Some(units), Some(first_units)) = (&meaning.units, &first.meaning.units)
            && units != first_units
            && common_units.is_none()
        {
            let all_units = clocks.iter().map(|(_, clock)| time_units(&clock.meaning));
            let all_units: Option<Vec<TimeUnits>> = all_units.collect();
            common_units = all_units.as_deref().and_then(TimeUnits::common_to);
            ensure!(
                common_units.is_some(),
                Damaged,
                "{input}: its times have the units {units:?}, but {first_units:?} in {first_input}"
            );
        }
    }

    for (_, clock) in clocks {
        let conversion = match (time_units(&clock.meaning), &common_units) {
            (Some(units), Some(common)) => units.conversion_to(common),
            _ => TimeConversion::IDENTITY,
        };
        let times = clock.times.iter().map(|&time| conversion.convert(time));
        timeline.times.extend(times);
    }
    if let Some(common) = common_units {
        timeline.units = Some(common.to_string());
    }
    Ok(timeline)
}

pub(super) fn is_real(field: &Field) -> bool {
    matches!(
        field.data_type().kind(),
        NumberKind::Float | NumberKind::Signed | NumberKind::Unsigned
    )
}

fn is_one_real_number(field: &Field) -> bool {
    is_real(field) && field.shape().iter().all(|&length| length == 1)
}

fn meaning_of_time_attribute(step: &Dataset) -> Meaning {
    let mut meaning = Meaning::default();
    meaning.units = step.units_of_time().map(String::from);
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
        let times: Vec<f64> = clocks.iter().map(|clock| clock.times[0]).collect();
        assert_eq!(times, [1.0, 2.0, 3.0, 4.0]);
    }
}
