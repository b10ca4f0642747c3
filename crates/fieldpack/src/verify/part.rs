//! Compares a source with those steps of a store that came from it.

use fieldpack_dataset::{Attributes, Dataset, SourceFile};
use fieldpack_runtime::{Result, bail, ensure};
use serde_json::Value;

use super::{
    comparison::Comparison,
    descriptions::is_same_value,
    options::VerifyOptions,
    report::{SomeSteps, Verified},
};
use crate::{
    open::{Alignment, TimeAxis, all_attributes, owner_of_attribute},
    waves::AddProgress,
};

/// Whether `source` must be looked for among the steps of `stored`, and is not simply all of it.
pub(super) fn is_needed(stored: &Dataset, source: &Dataset) -> bool {
    if let Some(series) = &stored.series {
        return source.series.is_none() || source.step_count() != series.times().len();
    }
    // Where files were joined, each has attributes of its own.
    let were_joined = |dataset: &Dataset| dataset.sources.iter().any(|file| file.steps.is_some());
    match (TimeAxis::of(stored), TimeAxis::of(source)) {
        (Some(axis), Some(source_axis)) => {
            axis.length != source_axis.length || were_joined(stored) || were_joined(source)
        }
        _ => false,
    }
}

/// The same steps of a store and of its source.
pub(crate) struct Part {
    pub(super) stored: Dataset,
    pub(super) source: Dataset,
    /// Whether it has all steps of each file that those of the store came from.
    has_whole_files: bool,
}

impl Part {
    /// All steps of `source`, and where the store has them. Refuses a store that lacks any.
    pub(super) fn of_source(stored: &Dataset, source: &Dataset) -> Result<(Self, SomeSteps)> {
        let alignment = Alignment::of(stored, source)?;
        if let Some(name) = &alignment.changed_variable {
            bail!(
                Damaged,
                "its {name} has another type, scale or fill value than that of {}",
                source.name
            );
        }
        let timed = &alignment.source;
        ensure!(
            timed.step_count() > 0,
            Usage,
            "{} has no steps",
            source.name
        );
        let mut matches = alignment.matching_steps();
        if timed.timeline.is_counted && timed.step_count() == alignment.stored.step_count() {
            matches = (0..timed.step_count()).map(Some).collect();
        }

        let mut stored_steps = Vec::new();
        for (step, found) in matches.into_iter().enumerate() {
            let name = timed.source_name(step);
            match found {
                Some(stored_step) => stored_steps.push(stored_step),
                None if timed.timeline.is_counted => bail!(
                    Damaged,
                    "it has no times, and none of its steps came from a file with the name and the \
                     size of {name}"
                ),
                None => bail!(
                    Damaged,
                    "it lacks the time {}, which {name} has",
                    timed.timeline.describe(timed.timeline.times[step])
                ),
            }
        }
        let source_steps: Vec<usize> = (0..timed.step_count()).collect();
        let part = Self::new(&alignment, &stored_steps, &source_steps)?;
        let steps = SomeSteps {
            indices: stored_steps,
            total: alignment.stored.step_count(),
        };
        Ok((part, steps))
    }

    pub(crate) fn new(
        alignment: &Alignment,
        stored_steps: &[usize],
        source_steps: &[usize],
    ) -> Result<Self> {
        let Alignment { stored, source, .. } = alignment;
        let mut part = Self {
            stored: stored.part(stored_steps)?,
            source: source.part(source_steps)?,
            has_whole_files: true,
        };
        if let Some(dim) = &stored.dim {
            // What has no time axis may have come from another of the store's files.
            let source = &part.source;
            part.stored.fields.retain(|field| {
                field.axis_named(dim).is_some() || source.variables().any(|name| name == field.name)
            });
            let mut files = stored.sources().map(|(_, steps)| steps);
            part.has_whole_files = files.all(|steps| {
                let is_wanted = |step: usize| stored_steps.binary_search(&step).is_ok();
                steps.clone().all(is_wanted) || !steps.into_iter().any(is_wanted)
            });
        }
        Ok(part)
    }

    /// Refuses a store that lacks anything of the source, or has any value outside its bound.
    pub(crate) fn compare(
        &self,
        format: Option<u64>,
        options: &VerifyOptions,
        progress: AddProgress,
    ) -> Result<Verified> {
        let comparison = self.comparison(format, options)?;
        let mut verified = Verified::default();
        comparison.run(&mut verified, progress)?;
        Ok(verified)
    }

    /// Compares the attributes of joined files, and leaves all else to the result.
    pub(super) fn comparison(
        &self,
        format: Option<u64>,
        options: &VerifyOptions,
    ) -> Result<Comparison<'_>> {
        let mut comparison = Comparison::new(&self.stored, format, &self.source, options)?;
        comparison.knows_ranges = self.has_whole_files;
        if self.stored.series.is_none() {
            let is_compared = |owner: &str| {
                let is_variable = self.source.variables().any(|name| name == owner);
                !is_variable || comparison.names().contains(owner)
            };
            self.compare_attributes_of_files(is_compared)?;
        }
        Ok(comparison)
    }

    /// Both sides have the same attributes by now, and each file lists how its own differ.
    fn compare_attributes_of_files(&self, is_compared: impl Fn(&str) -> bool) -> Result<()> {
        let shared = all_attributes(&self.source);
        let mut stored_files = with_last_steps(&self.stored.sources).peekable();
        for (file, last_step) in with_last_steps(&self.source.sources) {
            // A file that has grown has been appended in several goes, and the last one counts.
            while stored_files
                .next_if(|(_, step)| *step < last_step)
                .is_some()
            {}
            let Some((stored_file, _)) = stored_files.peek() else {
                break;
            };
            for name in file.attributes.keys().chain(stored_file.attributes.keys()) {
                let expected = value_in(file, &shared, name);
                let is_kept = expected.is_null()
                    || is_same_value(value_in(stored_file, &shared, name), expected)
                    || shared.get(name) == Some(expected);
                ensure!(
                    is_kept || !is_compared(owner_of_attribute(name)),
                    Damaged,
                    "its attribute {name} is not as {} has it",
                    if file.name.is_empty() {
                        &self.source.name
                    } else {
                        &file.name
                    }
                );
            }
        }
        Ok(())
    }
}

/// Each of `files`, with the number of all steps up to its end.
fn with_last_steps(files: &[SourceFile]) -> impl Iterator<Item = (&SourceFile, usize)> {
    let mut count = 0;
    files.iter().map(move |file| {
        count += file.steps.unwrap_or(1);
        (file, count)
    })
}

fn value_in<'a>(file: &'a SourceFile, shared: &'a Attributes, name: &str) -> &'a Value {
    let value = file.attributes.get(name).or_else(|| shared.get(name));
    value.unwrap_or(&Value::Null)
}
