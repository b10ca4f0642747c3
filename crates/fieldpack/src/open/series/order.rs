//! The order of a series' inputs: that of their times, or else of the numbers in their names.

use std::{cmp::Ordering, path::PathBuf};

use fieldpack_dataset::Timeline;
use fieldpack_runtime::{Result, bail, ensure};

use super::{
    agreement::Agreement,
    clock::{Clock, ClockSource},
    numbered_name::NumberedName,
};

/// Which input is each step, and at what time.
pub(super) struct Order {
    /// For each step, the index of its input among those that were given.
    input_indices: Vec<usize>,
    pub timeline: Timeline,
    pub warning: Option<String>,
}

impl Order {
    /// Orders `paths`. `clocks` has a list for each of them.
    pub(super) fn of(
        paths: &[PathBuf],
        clocks: &[Vec<Clock>],
        agreement: &Agreement,
    ) -> Result<Self> {
        for candidate in &clocks[0] {
            if let Some(timeline) = timeline_by(candidate, clocks, agreement) {
                return Self::by_time(paths, timeline);
            }
        }
        expect_time_attribute_in_all_or_none(paths, clocks)?;
        Ok(Self::by_name(paths))
    }

    /// Puts `items`, one for each input as they were given, in the order of the steps.
    pub(super) fn arrange<T: Clone>(&self, items: &[T]) -> Vec<T> {
        let indices = self.input_indices.iter();
        indices.map(|&index| items[index].clone()).collect()
    }

    /// `timeline` has the times of `paths` in the order that they were given in.
    fn by_time(paths: &[PathBuf], mut timeline: Timeline) -> Result<Self> {
        let times = &timeline.times;
        let mut input_indices: Vec<usize> = (0..paths.len()).collect();
        input_indices.sort_by(|&left, &right| times[left].total_cmp(&times[right]));
        for &[earlier, later] in input_indices.array_windows() {
            ensure!(
                times[earlier] != times[later],
                Damaged,
                "{} and {} both have the time {}: leave one out",
                paths[earlier].display(),
                paths[later].display(),
                times[earlier]
            );
        }
        timeline.times.sort_by(f64::total_cmp);
        Ok(Self {
            input_indices,
            timeline,
            warning: None,
        })
    }

    /// Inputs without times keep the order that they were given in, unless that is a shell's: it
    /// lists `step10` before `step2`.
    fn by_name(paths: &[PathBuf]) -> Self {
        let mut order = Self {
            input_indices: (0..paths.len()).collect(),
            timeline: Timeline::counted(paths.len()),
            warning: None,
        };
        let names: Vec<NumberedName> = paths.iter().map(|path| NumberedName::of(path)).collect();
        let differ_only_in_numbers = names.iter().all(|name| name.text == names[0].text);
        if !differ_only_in_numbers || names.is_sorted_by_key(|name| &name.numbers) {
            return order;
        }

        if is_sorted_as_by_a_shell(paths) {
            order.input_indices.sort_by(|&left, &right| {
                let ordering = names[left].numbers.partial_cmp(&names[right].numbers);
                ordering.unwrap_or(Ordering::Equal)
            });
        } else {
            let warning = "the files have no times, so they keep the order that they were given \
                           in, which is not that of the numbers in their names";
            order.warning = Some(warning.into());
        }
        order
    }
}

/// The time of each input by one clock, which is `candidate` in the first input.
///
/// `None` if an input lacks that clock, if its units cannot be made to agree, or if it does not
/// run.
fn timeline_by(
    candidate: &Clock,
    clocks: &[Vec<Clock>],
    agreement: &Agreement,
) -> Option<Timeline> {
    let source = &candidate.source;
    let variable = source.variable();
    if variable.is_some_and(|name| agreement.conflicts.contains_key(name)) {
        return None;
    }
    let common_units = variable.and_then(|name| agreement.common_time_units(name));

    let mut times = Vec::new();
    for clocks_of_input in clocks {
        let clock = clocks_of_input
            .iter()
            .find(|clock| clock.source == *source)?;
        let conversion = variable.and_then(|name| agreement.time_conversion(name, &clock.meaning));
        times.push(match conversion {
            Some(conversion) => conversion.convert(clock.time),
            None => clock.time,
        });
    }
    // The members of an ensemble, or the steps of one forecast, may all have one date.
    let stands_still = times.len() > 1 && times.iter().all(|&time| time == times[0]);
    if stands_still && *source != ClockSource::TimeAttribute {
        return None;
    }
    Some(Timeline {
        times,
        units: common_units.or_else(|| candidate.meaning.units.clone()),
        calendar: candidate.meaning.calendar.clone(),
        is_counted: false,
    })
}

fn expect_time_attribute_in_all_or_none(paths: &[PathBuf], clocks: &[Vec<Clock>]) -> Result<()> {
    let has_attribute = |clocks_of_input: &Vec<Clock>| {
        let mut sources = clocks_of_input.iter().map(|clock| &clock.source);
        sources.any(|source| *source == ClockSource::TimeAttribute)
    };
    if clocks.iter().any(has_attribute)
        && let Some(index) = clocks.iter().position(|clocks| !has_attribute(clocks))
    {
        let path = paths[index].display();
        bail!(Damaged, "{path}: it has no time, unlike the others");
    }
    Ok(())
}

/// A shell sorts by bytes, or in most locales by letters and digits alone.
fn is_sorted_as_by_a_shell(paths: &[PathBuf]) -> bool {
    let letters_and_digits = |path: &PathBuf| {
        path.to_string_lossy()
            .replace(|character: char| !character.is_alphanumeric(), "")
    };
    paths.is_sorted_by_key(|path| path.as_os_str()) || paths.is_sorted_by_key(letters_and_digits)
}

#[cfg(test)]
mod tests {
    use fieldpack_dataset::Meaning;

    use super::*;

    fn paths(names: &[&str]) -> Vec<PathBuf> {
        names.iter().map(PathBuf::from).collect()
    }

    fn clock(source: ClockSource, time: f64) -> Clock {
        Clock {
            source,
            time,
            meaning: Meaning::default(),
        }
    }

    fn order_of_three(clocks: [Vec<Clock>; 3]) -> Result<Order> {
        Order::of(&paths(&["a", "b", "c"]), &clocks, &Agreement::default())
    }

    #[test]
    fn only_the_order_of_a_shell_is_changed() {
        let order = |names: &[&str]| Order::by_name(&paths(names)).input_indices;
        assert_eq!(order(&["s1.npy", "s10.npy", "s2.npy"]), [0, 2, 1]);
        assert_eq!(order(&["s10.npy", "s1.npy", "s2.npy"]), [1, 2, 0]);
        assert_eq!(
            order(&["t0.125.h5", "t0.25.h5", "t10.h5", "t2.5.h5"]),
            [0, 1, 3, 2]
        );
        assert_eq!(order(&["s2.npy", "s1.npy", "s0.npy"]), [0, 1, 2]);
        assert_eq!(order(&["a10.npy", "b2.npy"]), [0, 1]);
    }

    #[test]
    fn an_order_against_the_numbers_is_warned_of() {
        assert!(Order::by_name(&paths(&["s2", "s1"])).warning.is_some());
        assert!(Order::by_name(&paths(&["s2", "s10"])).warning.is_none());
    }

    #[test]
    fn a_clock_that_stands_still_gives_way_to_one_that_runs() {
        let clocks = [30.0, 10.0, 20.0].map(|time| {
            vec![
                clock(ClockSource::TimeVariable("time".into()), 5.0),
                clock(ClockSource::OtherAttribute("t".into()), time),
            ]
        });
        let order = order_of_three(clocks).unwrap();
        assert_eq!(order.arrange(&["a", "b", "c"]), ["b", "c", "a"]);
        assert_eq!(order.timeline.times, [10.0, 20.0, 30.0]);
    }

    #[test]
    fn a_repeated_or_missing_time_is_refused() {
        let timed = |time| vec![clock(ClockSource::TimeAttribute, time)];
        let message = |clocks| order_of_three(clocks).err().unwrap().to_string();
        assert_eq!(
            message([timed(2.0), timed(1.0), timed(2.0)]),
            "a and c both have the time 2: leave one out"
        );
        assert_eq!(
            message([timed(1.0), Vec::new(), timed(2.0)]),
            "b: it has no time, unlike the others"
        );
    }
}
