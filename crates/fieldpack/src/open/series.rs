//! Opens several inputs as one dataset with a new time axis.
//!
//! Each input is one step, or a series itself. All are opened once for an [`Overview`] of their
//! variables, and for their times. An input is then opened again only when its step is read, so a
//! long series holds few files open.

pub(super) mod geometry;
#[cfg(test)]
mod tests;

use std::{path::PathBuf, sync::Arc};

use fieldpack_dataset::{Dataset, Field, Series, SourceFile};
use fieldpack_runtime::{Result, ensure, parallel, size_on_disk};

use super::{
    input::{Input, name_of_all},
    order::{Order, Timing},
    overview::Overview,
};

/// One input after a first look.
struct Member {
    input: Input,
    /// A series stays open, since each of its steps would otherwise read all its metadata again.
    series: Option<Arc<Series>>,
    /// One for each step.
    sources: Vec<SourceFile>,
}

/// Opens `inputs`, of which there is at least one, as a series.
pub(super) fn open(inputs: &[Input]) -> Result<Dataset> {
    let first_step = inputs[0].open()?.step(0)?;
    let mut overview = Overview::new(None);
    let mut timings = Vec::new();
    let mut members = Vec::new();
    let look_at = |input: &Input| {
        let dataset = input.open()?;
        Ok((input.clone(), Timing::of(&dataset)?, dataset))
    };
    parallel::pipeline(inputs.iter(), look_at, |(input, timing, dataset)| {
        let step = dataset.step(0)?;
        expect_no_time_axis(&step, &first_step)?;
        geometry::expect_same(&first_step, &step)?;
        overview.add(&dataset, &step);
        timings.push(timing);
        members.push(Member {
            input,
            sources: sources_of_steps(&dataset),
            series: dataset.series,
        });
        Ok(())
    })?;
    let summary = Arc::new(overview.finish()?);
    let given_paths: Vec<PathBuf> = inputs.iter().map(|input| input.path.clone()).collect();
    let Order {
        places,
        timeline,
        warning,
    } = Order::of(&given_paths, &timings)?;

    let first_steps = places.iter().filter(|place| place.step == 0);
    let paths: Vec<PathBuf> = first_steps
        .map(|place| given_paths[place.input].clone())
        .collect();
    let sources = places
        .iter()
        .map(|place| members[place.input].sources[place.step].clone())
        .collect();
    let has_series = members.iter().any(|member| member.series.is_some());
    let growth = growth(&paths, &members);

    let summary_for_steps = summary.clone();
    let series = Series::new(timeline, growth, move |index| {
        let place = places[index];
        let member = &members[place.input];
        let step = match &member.series {
            Some(series) => Dataset::clone(&*series.step(place.step)?),
            None => member.input.open()?,
        };
        summary_for_steps.conform_step(step)
    });
    let mut dataset = Dataset::of_series(name_of_all(&paths[0], paths.len()), series)?;

    // So far the dataset describes only the first step.
    summary.describe(&mut dataset);
    dataset.mark_fields_as_from(&paths);
    dataset.inputs = paths;
    dataset.inputs_stand_alone = summary.agreement.changes_nothing()
        && summary.is_complete
        && !has_series
        && warning.is_none();
    dataset.sources = sources;
    dataset.warnings.extend(warning);
    Ok(dataset)
}

/// The file that each step of `dataset` first came from. One that is not known has no name.
pub(super) fn sources_of_steps(dataset: &Dataset) -> Vec<SourceFile> {
    if dataset.sources.len() == dataset.step_count() {
        dataset.sources.clone()
    } else {
        vec![SourceFile::default(); dataset.step_count()]
    }
}

/// Refuses a step whose variables could not get a leading axis that is called `time`.
pub(super) fn expect_no_time_axis(step: &Dataset, other: &Dataset) -> Result<()> {
    let mut dimensions = step.fields.iter().flat_map(Field::dims);
    ensure!(
        !dimensions.any(|name| name == "time"),
        Unsupported,
        "{}: it has a time axis of its own, unlike {}, so the two cannot be joined",
        step.name,
        other.name
    );
    Ok(())
}

/// By about how many bytes the largest step exceeds the first.
fn growth(paths: &[PathBuf], members: &[Member]) -> u64 {
    let within_series = members.iter().filter_map(|member| member.series.as_ref());
    if let Some(largest) = within_series.map(|series| series.growth()).max() {
        return largest;
    }
    let sizes: Vec<u64> = paths
        .iter()
        .map(|path| size_on_disk(path).unwrap_or(0))
        .collect();
    sizes.iter().max().map_or(0, |largest| largest - sizes[0])
}
