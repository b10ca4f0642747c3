//! A dataset as steps in time, whether it is a series or has a time axis of its own.

use std::{ops::Range, sync::Arc};

use fieldpack_dataset::{Dataset, Series, SourceFile, Timeline};
use fieldpack_runtime::Result;

/// A dataset, and the time of each of its steps.
pub(crate) struct Timed {
    /// Its sources cover all its steps.
    pub dataset: Dataset,
    pub timeline: Timeline,
    /// The dimension that counts the steps, unless the dataset is a series.
    pub dim: Option<String>,
}

impl Timed {
    pub(crate) fn step_count(&self) -> usize {
        self.timeline.times.len()
    }

    /// Each file that it came from, with the steps that are that file's.
    pub(crate) fn sources(&self) -> impl Iterator<Item = (&SourceFile, Range<usize>)> {
        with_steps(&self.dataset.sources)
    }

    /// The name of the file that a step came from, or else that of the dataset.
    pub(crate) fn source_name(&self, step: usize) -> &str {
        match self.sources().find(|(_, steps)| steps.contains(&step)) {
            Some((source, _)) if !source.name.is_empty() => &source.name,
            _ => &self.dataset.name,
        }
    }

    /// The dataset that has only these steps, of which there is at least one.
    pub(crate) fn part(&self, steps: &[usize]) -> Result<Dataset> {
        let mut part = match (&self.dataset.series, &self.dim) {
            (Some(series), _) => self.part_of_series(series, steps)?,
            (None, dim) => self.part_along(dim.as_deref().unwrap_or_default(), steps)?,
        };
        part.sources = sources_of(&self.dataset.sources, steps);
        Ok(part)
    }

    fn part_of_series(&self, series: &Arc<Series>, steps: &[usize]) -> Result<Dataset> {
        let mut timeline = Timeline::counted(steps.len());
        if !self.timeline.is_counted {
            timeline = Timeline {
                times: steps
                    .iter()
                    .map(|&step| self.timeline.times[step])
                    .collect(),
                ..self.timeline.clone()
            };
        }
        let whole = series.clone();
        let steps = steps.to_vec();
        let open = move |index: usize| Ok(Dataset::clone(&*whole.step(steps[index])?));
        with_series(&self.dataset, Series::new(timeline, series.growth(), open))
    }

    fn part_along(&self, dim: &str, steps: &[usize]) -> Result<Dataset> {
        let runs: Vec<Range<usize>> = steps
            .chunk_by(|step, next| step + 1 == *next)
            .map(|run| run[0]..run[0] + run.len())
            .collect();
        let lengths: Vec<usize> = runs.iter().map(Range::len).collect();
        let mut part = self.dataset.clone();
        for field in &mut part.fields {
            if let Some(axis) = field.axis_named(dim) {
                let whole = field.clone();
                let runs = runs.clone();
                let run_at = move |run: usize| whole.along(axis, runs[run].clone());
                *field = field.concatenated(axis, &lengths, run_at)?;
            }
        }
        Ok(part)
    }
}

/// Each of `sources`, with the steps that are that file's.
fn with_steps(sources: &[SourceFile]) -> impl Iterator<Item = (&SourceFile, Range<usize>)> {
    let mut end = 0;
    sources.iter().map(move |source| {
        let start = end;
        end += source.steps.unwrap_or(1);
        (source, start..end)
    })
}

/// The files that some `steps` came from. `sources` must cover all steps.
pub(crate) fn sources_of(sources: &[SourceFile], steps: &[usize]) -> Vec<SourceFile> {
    let all: Vec<(&SourceFile, Range<usize>)> = with_steps(sources).collect();
    let index_of = |step: usize| all.partition_point(|(_, steps)| steps.end <= step);
    let mut picked = Vec::new();
    for of_one_file in steps.chunk_by(|&step, &next| index_of(step) == index_of(next)) {
        let mut source = all[index_of(of_one_file[0])].0.clone();
        source.steps = source.steps.map(|_| of_one_file.len());
        picked.push(source);
    }
    picked
}

/// The dataset of `series`, whose steps are made from those of `origin`. It keeps what that says of
/// itself as a whole.
pub(super) fn with_series(origin: &Dataset, series: Arc<Series>) -> Result<Dataset> {
    let mut dataset = Dataset::of_series(origin.name.clone(), series)?;
    dataset
        .fields
        .retain(|field| !origin.unreadable.contains_key(&field.name));
    for field in &mut dataset.fields {
        if let Ok(whole) = origin.field(&field.name)
            && whole.data_type() == field.data_type()
        {
            field.meaning.record = whole.meaning.record;
            field.inputs = whole.inputs;
        }
    }
    Ok(Dataset {
        unreadable: origin.unreadable.clone(),
        omissions: origin.omissions.clone(),
        warnings: origin.warnings.clone(),
        inputs: origin.inputs.clone(),
        inputs_stand_alone: false,
        reading: origin.reading.clone(),
        sources: origin.sources.clone(),
        packed_with: origin.packed_with.clone(),
        ..dataset
    })
}
