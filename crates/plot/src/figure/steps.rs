//! The steps of a series that a plot chooses.

use std::ops::Range;

use fieldpack::{Dataset, Result, support::bail};

use super::options::{Plot, Subject};
use crate::{
    axis::{Axis, axis_of_steps},
    bins::Bins,
    cut::Keep,
    geometry::Interval,
};

/// The name by which a cut chooses steps.
pub(super) const TIME: &str = "time";

/// The step that the plot shows. For a figure through time, that is the first of its steps.
pub(super) fn first_step(plot: &Plot, dataset: &Dataset) -> Result<usize> {
    if is_through_time(plot) {
        return Ok(chosen_steps(plot, dataset)?.start);
    }
    match (time_cut(plot, dataset), plot.step) {
        (None, step) => Ok(step.unwrap_or(0)),
        (Some(Keep::At(position)), None) => {
            let axis = time_axis(dataset)?;
            Ok(nearest_step(&axis, axis.locate(position)?))
        }
        (Some(_), _) => bail!(Usage, "give one time, or one step"),
    }
}

pub(super) fn is_through_time(plot: &Plot) -> bool {
    plot.keogram || matches!(plot.subject, Subject::TimeSeries(_))
}

/// The axis that has a cell for each step of a series.
pub(super) fn time_axis(dataset: &Dataset) -> Result<Axis> {
    match axis_of_steps(dataset) {
        Some(axis) if dataset.series.is_some() => Ok(axis),
        _ => bail!(
            Usage,
            "it has one time only: give several files, or the store of a series"
        ),
    }
}

/// A bin for each of some steps, whatever other steps their `axis` has.
pub(super) fn bins_of_steps(axis: &Axis, steps: Range<usize>) -> Bins {
    Bins::around(steps.map(|step| axis.centre(step)).collect())
}

/// What the plot keeps of the time of a series. Outside one, time is an axis like any other.
fn time_cut<'a>(plot: &'a Plot, dataset: &Dataset) -> Option<&'a Keep> {
    dataset.series.as_ref()?;
    let cut = plot.cuts.iter().rfind(|cut| cut.axis == TIME)?;
    Some(&cut.keep)
}

/// The steps of a figure through time, or of a movie. There is at least one.
pub(super) fn chosen_steps(plot: &Plot, dataset: &Dataset) -> Result<Range<usize>> {
    let axis = time_axis(dataset)?;
    let all = 0..axis.cell_count();
    let span = match (time_cut(plot, dataset), plot.step) {
        (None, None) => return Ok(all),
        (Some(Keep::Between(from, to)), None) => {
            Interval::new(axis.locate(from)?, axis.locate(to)?)
        }
        _ => bail!(Usage, "this needs a span of time, and not one time or step"),
    };
    let is_chosen = |&step: &usize| span.contains(axis.centre(step));
    match (all.clone().find(is_chosen), all.clone().rfind(is_chosen)) {
        (Some(first), Some(last)) => Ok(first..last + 1),
        _ => bail!(
            OutOfRange,
            "no step is from {}: they run from {}",
            axis.quote_interval(span),
            axis.quote_interval(Interval::new(axis.centre(0), axis.centre(all.end - 1)))
        ),
    }
}

/// The step whose time is nearest. Of two that are as near, it is the earlier.
fn nearest_step(axis: &Axis, time: f64) -> usize {
    let distance = |step: &usize| (axis.centre(*step) - time).abs();
    (0..axis.cell_count())
        .min_by(|left, right| distance(left).total_cmp(&distance(right)))
        .unwrap_or(0)
}
