//! Writes the shards of one section of steps, wave by wave.
//!
//! The steps are opened in batches, so that each input file is opened and indexed once. A shard
//! that spans several steps stays open from one wave to the next.

use std::{collections::HashMap, ops::Range};

use fieldpack_runtime::{Context, Result, parallel};
use fieldpack_zarr::ArrayWriter;

use super::{
    field_step::{self, FieldStep},
    job::Job,
    layout::JobArray,
    output::Output,
    strips::{ArrayId, ArrayStep, OpenShards},
    totals::Totals,
};
use crate::{
    form::History,
    waves::{self, AddProgress},
};

/// Writes the section that has these `steps`, and returns what it came to.
pub(super) fn write_section(
    job: &Job,
    steps: Range<usize>,
    output: Output,
    progress: AddProgress,
) -> Result<Totals> {
    let mut writer = SectionWriter {
        job,
        steps: steps.clone(),
        output,
        array_writers: HashMap::new(),
        shards: OpenShards::new(output),
        totals: Totals::default(),
    };
    for batch in waves::batches(steps) {
        let field_steps = writer.open_steps(batch)?;
        for wave in waves::cut(field_steps, FieldStep::weight) {
            writer.write_wave(wave, progress)?;
        }
    }
    Ok(writer.finish())
}

struct SectionWriter<'a> {
    job: &'a Job,
    steps: Range<usize>,
    output: Output<'a>,
    array_writers: HashMap<ArrayId, ArrayWriter>,
    shards: OpenShards<'a>,
    totals: Totals,
}

/// What opening a step gives.
struct OpenStep<'a> {
    history: History,
    fields: Vec<FieldStep<'a>>,
}

impl<'a> SectionWriter<'a> {
    /// Opens the steps and indexes their meshes, each on one thread. Returns the fields of all of
    /// them, in the order of the steps.
    fn open_steps(&mut self, batch: Range<usize>) -> Result<Vec<FieldStep<'a>>> {
        let job = self.job;
        let open_steps = parallel::map(batch, |step_index| {
            let step = job.step(step_index)?;
            Ok(OpenStep {
                history: History::of_step(&step, &job.plan)?,
                fields: FieldStep::all_in(job, &step, step_index)?,
            })
        })?;
        let mut field_steps = Vec::new();
        for step in open_steps {
            self.totals.history.append(step.history);
            field_steps.extend(step.fields);
        }
        Ok(field_steps)
    }

    fn write_wave(&mut self, mut wave: Vec<FieldStep>, progress: AddProgress) -> Result<()> {
        let journal = self.output.journal;
        field_step::load(&mut wave)?;
        field_step::compute_costly(self.job, &mut wave, progress)?;
        let surveyed = field_step::survey(self.job, &mut wave, journal, progress)?;
        // Only in a section of one step can a field be so large that its survey is worth keeping.
        if self.steps.len() == 1 {
            for index in surveyed {
                field_step::note_survey(&wave[index], journal)?;
            }
        }
        field_step::tighten_ceilings(&mut wave, progress)?;
        field_step::spill(self.job, &mut wave, progress)?;
        self.begin_arrays(&wave)?;
        self.encode(&wave, progress)
    }

    /// Makes the writers of the arrays that this section meets for the first time. Each is made on
    /// some thread, since choosing a codec takes trials.
    fn begin_arrays(&mut self, wave: &[FieldStep]) -> Result<()> {
        let mut new_arrays = Vec::new();
        for field_step in wave {
            if field_step.step_index == self.steps.start {
                for array in JobArray::all_of(self.job, field_step.planned) {
                    new_arrays.push((field_step, array));
                }
            }
        }
        let journal = self.output.journal;
        let writers = parallel::map(new_arrays.into_iter(), |(field_step, array)| {
            let writer = array.begin(&field_step.field, &field_step.fidelity, journal);
            Ok((
                array_id(field_step, array),
                writer.about(&field_step.planned.name)?,
            ))
        })?;
        self.array_writers.extend(writers);
        Ok(())
    }

    fn encode(&mut self, wave: &[FieldStep], progress: AddProgress) -> Result<()> {
        let mut array_steps = Vec::new();
        for field_step in wave {
            let FieldStep {
                planned,
                step_index,
                field,
                fidelity,
                ..
            } = field_step;
            let totals = self.totals.fields.entry(planned.key()).or_default();
            totals.add_step(field, fidelity, planned.arrays.len());
            for array in JobArray::all_of(self.job, planned) {
                let id = array_id(field_step, array);
                let values = array.values(field)?;
                totals.arrays[array.index].add_step(&values);
                array_steps.push(ArrayStep {
                    id,
                    writer: &self.array_writers[&id],
                    step_index: *step_index,
                    ends_section: step_index + 1 == self.steps.end,
                    values,
                    fidelity,
                });
            }
        }
        self.shards.write(&array_steps, progress)
    }

    fn finish(self) -> Totals {
        let mut totals = self.totals;
        for (id, written) in self.shards.into_written() {
            let planned = &self.job.plan.fields[id.field];
            let Some(field) = totals.fields.get_mut(&planned.key()) else {
                continue;
            };
            field.arrays[id.array].written = written;
            if let Some(prepared) = self.job.prepared.get(&planned.name) {
                field.add_prepared(prepared);
            }
        }
        totals
    }
}

fn array_id(field_step: &FieldStep, array: JobArray) -> ArrayId {
    ArrayId {
        field: field_step.field_index,
        array: array.index,
    }
}
