//! Values at points, through a series.

use fieldpack_array::Array;
use fieldpack_dataset::{Dataset, Interpolation, Point};
use fieldpack_runtime::{Context, Result, parallel};

/// `count` evenly spaced points, the ends included.
pub fn line(from: Point, to: Point, count: usize) -> Vec<Point> {
    let last = count.saturating_sub(1).max(1);
    let point = |at: usize| {
        if at == last {
            to
        } else {
            [0, 1, 2].map(|axis| from[axis] + (to[axis] - from[axis]) * (at as f64 / last as f64))
        }
    };
    (0..count).map(point).collect()
}

/// Gives `take` each step's time, if it has one, and each variable's rows at `points`. Steps come
/// in order, and each file is opened once.
pub fn probe(
    dataset: &Dataset,
    variables: &[String],
    points: &[Point],
    method: Interpolation,
    mut take: impl FnMut(Option<f64>, Vec<Array>) -> Result<()>,
) -> Result<()> {
    variables
        .iter()
        .try_for_each(|name| dataset.field(name).map(drop))?;
    let sample = |index: usize| {
        let step = dataset.step(index)?;
        let time = dataset
            .series
            .as_ref()
            .map(|series| series.times()[index])
            .or_else(|| step.time());
        let rows = variables
            .iter()
            .map(|name| step.field(name)?.at(points, method).about(&step.name));
        Ok((time, rows.collect::<Result<_>>()?))
    };
    parallel::pipeline(0..dataset.step_count(), sample, |(time, rows)| {
        take(time, rows)
    })
}
