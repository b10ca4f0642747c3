//! Opens inputs that each have a [`TimeAxis`] as one dataset, joined along that.
//!
//! The result is what one long file would be, and no series: a variable's time axis stays where it
//! is, and what has none is there once. The inputs are gone through three times, for their order, for
//! the [`Template`] that they must all fit, and to compare what has no time axis.

mod attributes;
mod constants;
mod template;
mod time_axis;

use std::{path::PathBuf, sync::Arc};

use fieldpack_dataset::{Dataset, OpenDatasets, Timeline};
use fieldpack_runtime::{Result, bail, ensure, parallel};

pub(super) use self::template::Survey;
use self::template::Template;
pub(crate) use self::{
    attributes::{all_attributes, owner_of_attribute},
    time_axis::TimeAxis,
};
use super::{
    clock::{Clock, common_timeline},
    input::{Input, name_of_all},
    order::NameOrder,
};

/// What an input says of its place among the others.
pub(super) struct Timing {
    name: String,
    pub axis: TimeAxis,
    clock: Option<Clock>,
}

impl Timing {
    /// Refuses an `input` without a time axis, since the `other` one has one.
    pub(super) fn of(input: &Dataset, other: &str) -> Result<Self> {
        let Some(axis) = TimeAxis::of(input) else {
            bail!(
                Unsupported,
                "{other}: it has a time axis of its own, unlike {}, so the two cannot be joined",
                input.name
            );
        };
        Ok(Self {
            name: input.name.clone(),
            clock: axis.clock(input)?,
            axis,
        })
    }
}

/// The times of all inputs as they come, or `None` if none has any.
pub(super) fn timeline_of(timings: &[Timing]) -> Result<Option<Timeline>> {
    let Some(timed) = timings.iter().find(|timing| timing.clock.is_some()) else {
        return Ok(None);
    };
    let mut clocks = Vec::new();
    for Timing { name, clock, .. } in timings {
        let Some(clock) = clock else {
            bail!(Damaged, "{name}: it has no times, unlike {}", timed.name);
        };
        clocks.push((name.as_str(), clock));
    }
    common_timeline(&clocks).map(Some)
}

/// Joins `inputs`, of which the first has a time axis. Returns `None` if they are rather the members
/// of an ensemble, which all have the same times.
pub(super) fn open(inputs: &[Input]) -> Result<Option<Dataset>> {
    let given = inputs.to_vec();
    let files = OpenDatasets::new(max_open_files(), move |index| given[index].open());
    let first_name = inputs[0].path.display().to_string();
    let timings = parallel::map(0..inputs.len(), |index| {
        Timing::of(&*files.get(index)?, &first_name)
    })?;

    let given_paths: Vec<PathBuf> = inputs.iter().map(|input| input.path.clone()).collect();
    let order = match timeline_of(&timings)? {
        Some(timeline) if is_ensemble(&timings, &timeline) => return Ok(None),
        Some(timeline) => order_by_time(&timings, &timeline)?,
        None => NameOrder::of(&given_paths),
    };
    let indices = order.input_indices;
    let paths: Vec<PathBuf> = indices
        .iter()
        .map(|&index| given_paths[index].clone())
        .collect();
    let lengths: Vec<usize> = indices
        .iter()
        .map(|&index| timings[index].axis.length)
        .collect();

    let mut survey = Survey::new(timings[indices[0]].axis.clone());
    parallel::pipeline(
        indices.iter(),
        |&index| Ok((files.get(index)?, &timings[index].axis)),
        |(file, axis)| survey.add(&file, axis),
    )?;
    let template = Arc::new(survey.finish()?);
    let template_for_parts = template.clone();
    let parts = Arc::new(OpenDatasets::new(max_open_files(), move |position| {
        let index = indices[position];
        template_for_parts.conform(&*files.get(index)?, &timings[index].axis)
    }));

    let mut dataset = concatenate(&template, &parts, &lengths)?;
    dataset.name = name_of_all(&paths[0], paths.len());
    dataset.mark_fields_as_from(&paths);
    dataset.inputs = paths;
    dataset.warnings.extend(order.warning);
    Ok(Some(dataset))
}

/// The dataset of all `parts`, which have these `lengths` along time.
fn concatenate(
    template: &Template,
    parts: &Arc<OpenDatasets>,
    lengths: &[usize],
) -> Result<Dataset> {
    let mut dataset = template.outline();
    for field in &mut dataset.fields {
        if let Some(axis) = field.axis_named(&template.axis.dim) {
            let parts = parts.clone();
            let name = field.name.clone();
            *field =
                field.concatenated(axis, lengths, move |part| parts.get(part)?.field(&name))?;
        }
    }
    template.summary.describe(&mut dataset);

    dataset.sources.clear();
    let compare = |position| {
        let part = parts.get(position)?;
        Ok((template.conflicts_in(&part)?, part))
    };
    parallel::pipeline(0..lengths.len(), compare, |(conflicts, part)| {
        dataset.sources.extend_from_slice(&part.sources);
        for (name, cause) in conflicts {
            dataset.fields.retain(|field| field.name != name);
            dataset.unreadable.entry(name).or_insert(cause);
        }
        Ok(())
    })?;
    Ok(dataset)
}

/// Each variable is read through all files in its turn, so as many stay open as can be spared.
fn max_open_files() -> usize {
    const MAX_OPEN_FILES: u64 = 1024;
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
    (limit.unwrap_or(u64::MAX) / 4).clamp(1, MAX_OPEN_FILES) as usize
}

/// Whether several inputs all have the same times, and can become the steps of a series.
fn is_ensemble(timings: &[Timing], timeline: &Timeline) -> bool {
    let axis = &timings[0].axis;
    let first_times = &timeline.times[..axis.length];
    timings.len() > 1
        && timings.iter().all(|timing| timing.axis == *axis)
        && axis.leaves_room_for_steps()
        && timeline.times == first_times.repeat(timings.len())
}

/// The first and the last time of one input.
struct Span {
    input: usize,
    first: f64,
    last: f64,
}

/// Refuses inputs whose times overlap. One without any steps comes last.
fn order_by_time(timings: &[Timing], timeline: &Timeline) -> Result<NameOrder> {
    let mut spans = Vec::new();
    let mut later_times = &timeline.times[..];
    for (input, timing) in timings.iter().enumerate() {
        let times;
        (times, later_times) = later_times.split_at(timing.axis.length);
        spans.push(Span {
            input,
            first: times.iter().copied().fold(f64::INFINITY, f64::min),
            last: times.iter().copied().fold(f64::NEG_INFINITY, f64::max),
        });
    }
    spans.sort_by(|span, other| span.first.total_cmp(&other.first));
    for [earlier, later] in spans.array_windows() {
        ensure!(
            earlier.last < later.first,
            Damaged,
            "{} and {} overlap in time, from {}: leave one out",
            timings[earlier.input].name,
            timings[later.input].name,
            timeline.describe(later.first)
        );
    }
    Ok(NameOrder {
        input_indices: spans.iter().map(|span| span.input).collect(),
        warning: None,
    })
}
