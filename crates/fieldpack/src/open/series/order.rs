//! The order of a series' files: that of their times, or else of the numbers in their names.

use std::path::{Path, PathBuf};

use fieldpack_array::NumberKind;
use fieldpack_dataset::{Dataset, Meaning, Role, Timeline};
use fieldpack_runtime::{Result, bail};

use super::agreement::Agreement;

/// The names that a time goes by, in lower case.
const TIME_NAMES: [&str; 2] = ["time", "t"];

/// Something in a file that may be its time.
pub(super) struct Clock {
    source: ClockSource,
    time: f64,
    meaning: Meaning,
}

/// The more certain ones come first.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum ClockSource {
    /// A variable that is called `time`, or is declared to be it.
    TimeVariable(String),
    /// The root attribute `time`.
    TimeAttribute,
    OtherVariable(String),
    OtherAttribute(String),
}

/// Those of one file, from the most certain.
pub(super) fn clocks(step: &Dataset) -> Result<Vec<Clock>> {
    let mut clocks = Vec::new();
    for field in &step.fields {
        let is_one_number = field.shape().iter().all(|&length| length == 1)
            && matches!(
                field.data_type().kind(),
                NumberKind::Float | NumberKind::Signed | NumberKind::Unsigned
            );
        let last_part = field
            .name
            .rsplit('/')
            .next()
            .unwrap_or_default()
            .to_lowercase();
        let is_date = field.units().is_some_and(|units| units.contains(" since "));
        let source = if last_part == "time" || field.meaning.role == Role::Time {
            ClockSource::TimeVariable(field.name.clone())
        } else if TIME_NAMES.contains(&&*last_part) || is_date {
            ClockSource::OtherVariable(field.name.clone())
        } else {
            continue;
        };
        if is_one_number {
            let time = field.physical()?.read_all()?.to_f64()[0];
            clocks.push(Clock {
                source,
                time,
                meaning: field.meaning.clone(),
            });
        }
    }
    for (name, value) in step
        .attrs
        .iter()
        .filter(|(name, _)| TIME_NAMES.contains(&&*name.to_lowercase()))
    {
        let source = if name == "time" {
            ClockSource::TimeAttribute
        } else {
            ClockSource::OtherAttribute(name.clone())
        };
        let mut meaning = Meaning::default();
        // Only Vlasiator's files have meshes, and their time is in seconds.
        meaning.units = (!step.meshes.is_empty()).then(|| "s".into());
        clocks.extend(value.as_f64().map(|time| Clock {
            source,
            time,
            meaning,
        }));
    }
    clocks.retain(|clock| clock.time.is_finite());
    clocks.sort_by(|a, b| a.source.cmp(&b.source));
    Ok(clocks)
}

/// Which file is each step.
pub(super) struct Order {
    /// For each step, the place of its file among those that were given.
    pub places: Vec<usize>,
    pub timeline: Timeline,
    pub warning: Option<String>,
}

/// `clocks` has those of each of `paths`.
pub(super) fn order(
    paths: &[PathBuf],
    clocks: &[Vec<Clock>],
    agreement: &Agreement,
) -> Result<Order> {
    for candidate in &clocks[0] {
        if let Some(timeline) = timeline_by(candidate, clocks, agreement) {
            return by_time(paths, timeline);
        }
    }
    let has_attribute = |own: &Vec<Clock>| {
        own.iter()
            .any(|clock| clock.source == ClockSource::TimeAttribute)
    };
    if clocks.iter().any(has_attribute)
        && let Some(place) = clocks.iter().position(|own| !has_attribute(own))
    {
        bail!(
            Damaged,
            "{}: it has no time, unlike the others",
            paths[place].display()
        );
    }
    Ok(by_name(paths))
}

/// The time of each file by the clock that is `first` in the first, if all have it and it runs.
fn timeline_by(first: &Clock, clocks: &[Vec<Clock>], agreement: &Agreement) -> Option<Timeline> {
    let variable = match &first.source {
        ClockSource::TimeVariable(name) | ClockSource::OtherVariable(name) => name,
        ClockSource::TimeAttribute | ClockSource::OtherAttribute(_) => "",
    };
    let mut times = Vec::new();
    for own in clocks {
        let clock = own.iter().find(|clock| clock.source == first.source)?;
        times.push(agreement.recount(variable, clock.time, &clock.meaning));
    }
    // The members of an ensemble, or the steps of one forecast, may all have one date.
    let stands_still = times.len() > 1 && times.iter().all(|&time| time == times[0]);
    let is_in_conflict = agreement.conflicts.iter().any(|(name, _)| name == variable);
    if is_in_conflict || stands_still && first.source != ClockSource::TimeAttribute {
        return None;
    }
    Some(Timeline {
        times,
        units: agreement
            .time_units(variable)
            .or(first.meaning.units.clone()),
        calendar: first.meaning.calendar.clone(),
        is_counted: false,
    })
}

/// `timeline` has the times of `paths` in the order that they were given in.
fn by_time(paths: &[PathBuf], mut timeline: Timeline) -> Result<Order> {
    let times = &timeline.times;
    let mut places: Vec<usize> = (0..paths.len()).collect();
    places.sort_by(|&a, &b| times[a].total_cmp(&times[b]));
    if let Some(&[a, b]) = places.array_windows().find(|&&[a, b]| times[a] == times[b]) {
        let time = times[a];
        let [a, b] = [a, b].map(|place| paths[place].display());
        bail!(
            Damaged,
            "{a} and {b} both have the time {time}: leave one out"
        );
    }
    timeline.times.sort_by(f64::total_cmp);
    Ok(Order {
        places,
        timeline,
        warning: None,
    })
}

/// Files without times keep the order that they were given in, unless that is a shell's: it lists
/// `step10` before `step2`.
fn by_name(paths: &[PathBuf]) -> Order {
    let names: Vec<NumberedName> = paths.iter().map(|path| NumberedName::of(path)).collect();
    let mut places: Vec<usize> = (0..paths.len()).collect();
    let mut warning = None;
    let are_alike = names.iter().all(|name| name.text == names[0].text);
    if are_alike && !names.is_sorted_by(|a, b| a.numbers <= b.numbers) {
        // Most locales sort by letters and digits alone.
        let letters = |path: &PathBuf| {
            path.to_string_lossy()
                .replace(|c: char| !c.is_alphanumeric(), "")
        };
        if paths.is_sorted_by_key(|path| path.as_os_str()) || paths.is_sorted_by_key(letters) {
            places.sort_by(|&a, &b| {
                names[a]
                    .numbers
                    .partial_cmp(&names[b].numbers)
                    .unwrap_or(a.cmp(&b))
            });
        } else {
            warning = Some(
                "the files have no times, so they keep the order that they were given in, which is not \
                 that of the numbers in their names".into(),
            );
        }
    }
    Order {
        places,
        timeline: Timeline::counted(paths.len()),
        warning,
    }
}

/// A path, as the numbers in it and the text around them.
pub(crate) struct NumberedName {
    /// With a NUL, which no path has, for each number.
    pub text: String,
    numbers: Vec<f64>,
}

impl NumberedName {
    pub(crate) fn of(path: &Path) -> Self {
        let path = path.components().as_path().to_string_lossy();
        let digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
        let mut name = Self {
            text: String::new(),
            numbers: Vec::new(),
        };
        let mut rest = &*path;
        while let Some(start) = rest.find(|c: char| c.is_ascii_digit()) {
            let mut end = start + digits(&rest[start..]);
            // A time such as 0.25 is one number.
            let decimals = rest[end..].strip_prefix('.').map_or(0, digits);
            if decimals > 0 {
                end += 1 + decimals;
            }
            name.text += &rest[..start];
            name.text.push('\0');
            name.numbers.push(rest[start..end].parse().unwrap_or(0.0));
            rest = &rest[end..];
        }
        name.text += rest;
        name
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn places(names: &[&str]) -> Vec<usize> {
        by_name(&names.iter().map(PathBuf::from).collect::<Vec<_>>()).places
    }

    #[test]
    fn only_the_order_of_a_shell_is_changed() {
        assert_eq!(places(&["s1.npy", "s10.npy", "s2.npy"]), [0, 2, 1]);
        assert_eq!(places(&["s10.npy", "s1.npy", "s2.npy"]), [1, 2, 0]);
        assert_eq!(
            places(&["t0.125.h5", "t0.25.h5", "t10.h5", "t2.5.h5"]),
            [0, 1, 3, 2]
        );
        assert_eq!(places(&["s2.npy", "s1.npy", "s0.npy"]), [0, 1, 2]);
        assert_eq!(places(&["a10.npy", "b2.npy"]), [0, 1]);
    }
}
