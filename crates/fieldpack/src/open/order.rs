//! The order of a series' inputs: that of their times, or else of the numbers in their names.

use std::{cmp::Ordering, path::PathBuf};

use fieldpack_dataset::{Dataset, Timeline};
use fieldpack_runtime::{Result, bail, ensure};

use super::{
    clock::{Clock, ClockSource, common_timeline},
    numbered_name::NumberedName,
};

/// What an input says of its place in a series.
pub(super) struct Timing {
    pub name: String,
    pub step_count: usize,
    pub clocks: Vec<Clock>,
}

impl Timing {
    pub(super) fn of(input: &Dataset) -> Result<Self> {
        Ok(Self {
            name: input.name.clone(),
            step_count: input.step_count(),
            clocks: Clock::all_in(input)?,
        })
    }

    fn clock_like(&self, candidate: &Clock) -> Option<&Clock> {
        let fits = |clock: &&Clock| {
            clock.source == candidate.source || clock.source == ClockSource::Timeline
        };
        self.clocks.iter().find(fits)
    }
}

/// Where one step of a series is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Place {
    /// The index of its input among those that were given.
    pub input: usize,
    /// Its index among that input's steps.
    pub step: usize,
}

/// Where each step is, and at what time.
pub(super) struct Order {
    pub places: Vec<Place>,
    pub timeline: Timeline,
    pub warning: Option<String>,
}

impl Order {
    /// Orders the steps of `paths`, each of which has one of `timings`.
    pub(super) fn of(paths: &[PathBuf], timings: &[Timing]) -> Result<Self> {
        if let Some(timeline) = running_timeline(timings)? {
            return Self::by_time(timings, timeline);
        }
        let by_name = NameOrder::of(paths);
        let places = places_in(by_name.input_indices, timings);
        Ok(Self {
            timeline: Timeline::counted(places.len()),
            places,
            warning: by_name.warning,
        })
    }

    /// `timeline` has the times of the inputs in the order that they were given in.
    fn by_time(timings: &[Timing], mut timeline: Timeline) -> Result<Self> {
        let places = places_in(0..timings.len(), timings);
        let mut steps: Vec<(f64, Place)> = timeline.times.iter().copied().zip(places).collect();
        steps.sort_by(|(time, _), (other_time, _)| time.total_cmp(other_time));
        for &[(time, earlier), (later_time, later)] in steps.array_windows() {
            ensure!(
                time != later_time,
                Damaged,
                "{} and {} both have the time {time}: leave one out",
                timings[earlier.input].name,
                timings[later.input].name
            );
        }
        timeline.times.sort_by(f64::total_cmp);
        Ok(Self {
            places: steps.into_iter().map(|(_, place)| place).collect(),
            timeline,
            warning: None,
        })
    }
}

/// All steps of these inputs, one input after another.
fn places_in(inputs: impl IntoIterator<Item = usize>, timings: &[Timing]) -> Vec<Place> {
    let mut places = Vec::new();
    for input in inputs {
        places.extend((0..timings[input].step_count).map(|step| Place { input, step }));
    }
    places
}

/// The order of inputs that have no times.
pub(super) struct NameOrder {
    /// The index that each had among those that were given.
    pub input_indices: Vec<usize>,
    pub warning: Option<String>,
}

impl NameOrder {
    /// Inputs without times keep the order that they were given in, unless that is a shell's: it
    /// lists `step10` before `step2`.
    pub(super) fn of(paths: &[PathBuf]) -> Self {
        let mut order = Self {
            input_indices: (0..paths.len()).collect(),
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

/// The times of all steps of all inputs as they come, by the surest clock that runs. Returns `None`
/// if they have no such clock.
pub(super) fn running_timeline(timings: &[Timing]) -> Result<Option<Timeline>> {
    let knows_its_clock = |timing: &&Timing| {
        let mut clocks = timing.clocks.iter();
        clocks.all(|clock| clock.source != ClockSource::Timeline)
    };
    let with_candidates = timings.iter().find(knows_its_clock).unwrap_or(&timings[0]);
    let has_series = timings.iter().any(|timing| timing.step_count > 1);
    for candidate in &with_candidates.clocks {
        let clocks = timings.iter();
        let clocks = clocks.map(|timing| Some((&*timing.name, timing.clock_like(candidate)?)));
        let Some(clocks) = clocks.collect::<Option<Vec<_>>>() else {
            continue;
        };
        let timeline = match common_timeline(&clocks) {
            Ok(timeline) => timeline,
            // A series has settled on this clock already.
            Err(conflict) if has_series => return Err(conflict),
            Err(_) => continue,
        };
        // The members of an ensemble, or the steps of one forecast, may all have one date.
        let times = &timeline.times;
        let stands_still = times.len() > 1 && times.iter().all(|&time| time == times[0]);
        if !stands_still || candidate.source == ClockSource::TimeAttribute {
            return Ok(Some(timeline));
        }
    }
    expect_times_in_all_or_none(timings)?;
    Ok(None)
}

/// Where the inputs have no clock in common, refuses any that surely has a time.
fn expect_times_in_all_or_none(timings: &[Timing]) -> Result<()> {
    let is_timed = |timing: &Timing| {
        let mut clocks = timing.clocks.iter();
        clocks.any(|clock| clock.source == ClockSource::TimeAttribute || clock.times.len() > 1)
    };
    if let Some(timed) = timings.iter().find(|timing| is_timed(timing)) {
        let other = timings.iter().find(|timing| !is_timed(timing));
        let name = &other.unwrap_or(timed).name;
        bail!(Damaged, "{name}: it has no time, unlike the others");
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
            times: vec![time],
            meaning: Meaning::default(),
        }
    }

    fn order_of_three(clocks: [Vec<Clock>; 3]) -> Result<Order> {
        let names = ["a", "b", "c"];
        let timing = |(name, clocks): (&str, _)| Timing {
            name: name.into(),
            step_count: 1,
            clocks,
        };
        let timings: Vec<Timing> = names.into_iter().zip(clocks).map(timing).collect();
        Order::of(&paths(&names), &timings)
    }

    #[test]
    fn only_the_order_of_a_shell_is_changed() {
        let order = |names: &[&str]| NameOrder::of(&paths(names)).input_indices;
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
        assert!(NameOrder::of(&paths(&["s2", "s1"])).warning.is_some());
        assert!(NameOrder::of(&paths(&["s2", "s10"])).warning.is_none());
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
        let inputs = order.places.iter().map(|place| place.input);
        assert!(inputs.eq([1, 2, 0]));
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
