//! The steps of a series that a plot chooses.

use std::ops::Range;

use fieldpack::{
    Dataset, Result,
    dataset::Timeline,
    support::{bail, ensure},
};

use super::options::{Plot, Subject};
use crate::cut::Keep;

/// The name by which a cut chooses steps.
pub(super) const TIME: &str = "time";

/// The step that the plot shows. For a figure through time, that is the first of its steps.
pub(super) fn first_step(plot: &Plot, dataset: &Dataset) -> Result<usize> {
    if is_through_time(plot) {
        return Ok(chosen_steps(plot, dataset)?.start);
    }
    match (time_cut(plot, dataset), timeline(dataset)) {
        (Some(Keep::At(time)), Some(timeline)) if plot.step.is_none() => {
            Ok(nearest_step(&timeline.times, time))
        }
        (Some(_), _) => bail!(Usage, "give one time, or one step"),
        (None, _) => Ok(plot.step.unwrap_or(0)),
    }
}

pub(super) fn is_through_time(plot: &Plot) -> bool {
    plot.keogram || matches!(plot.subject, Subject::TimeSeries(_))
}

pub(super) fn timeline(dataset: &Dataset) -> Option<&Timeline> {
    dataset.series.as_ref().map(|series| series.timeline())
}

/// What the plot keeps of the time of a series. Outside one, time is an axis like any other.
fn time_cut(plot: &Plot, dataset: &Dataset) -> Option<Keep> {
    dataset.series.as_ref()?;
    let cut = plot.cuts.iter().rfind(|cut| cut.axis == TIME)?;
    Some(cut.keep)
}

/// The steps of a figure through time, or of a movie. There is at least one.
pub(super) fn chosen_steps(plot: &Plot, dataset: &Dataset) -> Result<Range<usize>> {
    let Some(Timeline { times, .. }) = timeline(dataset) else {
        bail!(
            Usage,
            "it has one time only: give several files, or the store of a series"
        )
    };
    let interval = match time_cut(plot, dataset) {
        None if plot.step.is_none() => return Ok(0..times.len()),
        Some(Keep::Within(interval)) if plot.step.is_none() => interval,
        _ => bail!(Usage, "this needs a span of time, and not one time or step"),
    };
    let start = times.partition_point(|&time| time < interval.low);
    let end = times.partition_point(|&time| time <= interval.high);
    ensure!(
        start < end,
        OutOfRange,
        "no step is from {} to {}: they run from {} to {}",
        interval.low,
        interval.high,
        times[0],
        times[times.len() - 1]
    );
    Ok(start..end)
}

/// The step whose time is nearest. Of two that are as near, it is the earlier.
fn nearest_step(times: &[f64], time: f64) -> usize {
    let distance = |step: &usize| (times[*step] - time).abs();
    (0..times.len())
        .min_by(|left, right| distance(left).total_cmp(&distance(right)))
        .unwrap_or(0)
}
