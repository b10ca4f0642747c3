//! One planned field in one step, and the stages that make a wave of those ready to be encoded.
//!
//! The stages are [`load`], [`compute_costly`], [`survey`], [`tighten_ceilings`] and [`spill`]. Each
//! works on a whole wave, so that its threads are shared among all the fields. A field's
//! [`Fidelity`] is its bound as that applies to its values, with the fill markers that must stay
//! exact. The stages make it final.

use std::{ops::Range, sync::Arc};

use fieldpack_bound::{Fidelity, SurveyedStretch};
use fieldpack_dataset::{Dataset, Field};
use fieldpack_runtime::{Result, parallel};
use fieldpack_zarr::Journal;

use super::{bounds, job::Job, layout::JobArray, output::entry};
use crate::{
    form::{FieldKind, PlannedField},
    waves::{
        AddProgress, Reading, Weight, costly,
        scan::{self, Scanned},
        spill,
    },
};

/// One planned field in one step. A wave is a list of these.
pub(super) struct FieldStep<'a> {
    pub planned: &'a PlannedField,
    /// The index of `planned` in the plan.
    pub field_index: usize,
    /// The index of `step` among all steps.
    pub step_index: usize,
    step: Arc<Dataset>,
    /// What `planned` is in this step.
    pub field: Field,
    pub fidelity: Fidelity,
    /// Whether the bound may still be lowered to suit the values.
    has_ceiling: bool,
    reading: Reading,
}

impl<'a> FieldStep<'a> {
    /// The fields that `step` adds to the store. No values are read.
    pub(super) fn all_in(
        job: &'a Job,
        step: &Arc<Dataset>,
        step_index: usize,
    ) -> Result<Vec<Self>> {
        let is_first_step = step_index == job.spec.sections.first_step;
        let mut field_steps = Vec::new();
        for (field_index, planned) in job.plan.fields.iter().enumerate() {
            if !job.is_per_step(planned) && !is_first_step {
                continue;
            }
            let field = job.field_in(planned, step)?;
            let prepared = job.prepared.get(&planned.name);
            let fidelity = match prepared {
                Some(prepared) => prepared.fidelity.clone(),
                None => job.fidelity(planned, &field),
            };
            let has_ceiling =
                job.bound(planned).is_ceiling && !fidelity.is_lossless() && prepared.is_none();
            // The first step is also sampled, to choose a codec.
            let is_read_twice = job.needs_first_pass(&fidelity) || has_ceiling || is_first_step;
            let is_copied = job.may_copy_chunks(&fidelity) && field.meaning.record.is_some();
            let reading = if planned.is_structure() || is_copied || prepared.is_some() {
                Reading::Streamed
            } else if is_read_twice {
                Reading::for_two_passes(&field)
            } else {
                Reading::for_one_pass(&field)
            };
            field_steps.push(Self {
                planned,
                field_index,
                step_index,
                step: step.clone(),
                field: match reading {
                    // A costly field is left to `costly::computed_once`.
                    Reading::Streamed if !field.is_costly() => field.keeping_huge_granules(),
                    _ => field,
                },
                fidelity,
                has_ceiling,
                reading,
            });
        }
        Ok(field_steps)
    }

    pub(super) fn weight(&self) -> Weight {
        Weight::of(&self.field, self.reading)
    }

    /// The values that the bound is about, for looking through.
    fn scanned(&self) -> Result<Scanned> {
        Ok(Scanned {
            values: self.planned.bounded_values(&self.field)?,
            ordinary: self.fidelity.ordinary.clone(),
        })
    }

    /// The indices along its time axis that came from each file, if a bound from the range is to
    /// hold for each of several.
    fn stretches(&self, job: &Job) -> Option<(usize, Vec<Range<usize>>)> {
        let axis = job.steps_axis(self.planned, &self.field)?;
        let length = self.field.shape()[axis];
        let mut stretches = Vec::new();
        let mut start = 0;
        let mut lengths = job.dataset.sources.iter().map(|source| source.steps);
        while start < length {
            let steps = match job.dataset.series {
                Some(_) => 1,
                None => lengths.next()??,
            };
            let end = length.min(start + steps);
            if end > start {
                stretches.push(start..end);
            }
            start = end;
        }
        (self.fidelity.needs_survey() && stretches.len() > 1).then_some((axis, stretches))
    }

    /// Surveys each of its `stretches` along `axis` on its own.
    fn survey_stretches(
        &mut self,
        axis: usize,
        stretches: Vec<Range<usize>>,
        progress: AddProgress,
    ) -> Result<()> {
        let mut scanned = Vec::new();
        for indices in &stretches {
            scanned.push(Scanned {
                values: self.field.along(axis, indices.clone())?,
                ordinary: self.fidelity.ordinary.clone(),
            });
        }
        let surveys = stretches.into_iter().zip(scan::survey(&scanned, progress)?);
        let surveyed: Vec<SurveyedStretch> = surveys
            .map(|(indices, components)| SurveyedStretch {
                indices,
                components,
            })
            .collect();
        self.fidelity.apply_surveys_of_stretches(axis, &surveyed);
        Ok(())
    }

    /// Whether its markers must be found before it is encoded, although its bound and codec may not
    /// need that. In an overview, means would hide the markers from a search of each chunk.
    fn has_lossy_means(&self) -> bool {
        self.planned.kind == FieldKind::RefinedVariable && !self.fidelity.is_lossless()
    }

    fn survey_entry(&self) -> String {
        entry::survey(self.step_index, &self.planned.key())
    }

    /// Whether a sample of the values leaves a doubt that the bound suits them.
    fn may_be_too_coarse(&self) -> Result<bool> {
        let sample = scan::sample_magnitudes(&self.scanned()?)?;
        Ok(!self.fidelity.is_clearly_fine(&sample))
    }
}

/// Reads into memory the fields that are to be read from there.
pub(super) fn load(wave: &mut [FieldStep]) -> Result<()> {
    // As a list, so that no more threads are started than there are fields.
    let to_load: Vec<&mut FieldStep> = wave
        .iter_mut()
        .filter(|field_step| field_step.reading == Reading::Loaded)
        .collect();
    parallel::for_each(to_load.into_iter(), |field_step| {
        field_step.field = field_step.field.loaded()?;
        Ok(())
    })
}

/// Moves to a temporary file the costly fields that are too large to be loaded.
pub(super) fn compute_costly(
    job: &Job,
    wave: &mut [FieldStep],
    progress: AddProgress,
) -> Result<()> {
    for field_step in wave {
        let has_two_passes = job.needs_first_pass(&field_step.fidelity) || field_step.has_ceiling;
        let field = &mut field_step.field;
        if field.is_costly() {
            *field = costly::computed_once(field, has_two_passes, &job.output, progress)?;
        }
    }
    Ok(())
}

/// Finds the range and the fill markers of the fields that need them beforehand, unless the journal
/// has them from an interrupted run. Returns the indices in `wave` of the fields that were read.
pub(super) fn survey(
    job: &Job,
    wave: &mut [FieldStep],
    journal: &Journal,
    progress: AddProgress,
) -> Result<Vec<usize>> {
    let mut indices = Vec::new();
    let mut scanned = Vec::new();
    // The progress's total does not count a survey that is only for the sake of means.
    let mut counts_as_progress = false;
    for (index, field_step) in wave.iter_mut().enumerate() {
        let needs_first_pass = job.needs_first_pass(&field_step.fidelity);
        if !needs_first_pass && !field_step.has_lossy_means() {
            continue;
        }
        if let Some(fidelity) = journal.get(&field_step.survey_entry())? {
            field_step.fidelity = fidelity;
            continue;
        }
        if let Some((axis, stretches)) = field_step.stretches(job) {
            field_step.survey_stretches(axis, stretches, progress)?;
            continue;
        }
        indices.push(index);
        scanned.push(field_step.scanned()?);
        counts_as_progress |= needs_first_pass;
    }

    let mut add_progress = |bytes| progress(if counts_as_progress { bytes } else { 0 });
    let surveys = scan::survey(&scanned, &mut add_progress)?;
    for (&index, components) in indices.iter().zip(surveys) {
        let FieldStep {
            planned,
            step,
            fidelity,
            ..
        } = &mut wave[index];
        fidelity.apply_surveys(&components);
        bounds::keep_tails(fidelity, planned, step)?;
    }
    Ok(indices)
}

/// Notes the outcome of a field's survey, so that a resumed run need not repeat it.
pub(super) fn note_survey(field_step: &FieldStep, journal: &Journal) -> Result<()> {
    journal.put_for_later(&field_step.survey_entry(), &field_step.fidelity)
}

/// Lowers each bound that is a ceiling to what suits its values. A sample mostly shows that there
/// is no need, and only otherwise are all the values read.
pub(super) fn tighten_ceilings(wave: &mut [FieldStep], progress: AddProgress) -> Result<()> {
    let with_ceilings = wave.iter_mut().filter(|field_step| field_step.has_ceiling);
    let doubtful = parallel::map(with_ceilings, |field_step| {
        Ok(field_step.may_be_too_coarse()?.then_some(field_step))
    })?;
    let doubtful: Vec<&mut FieldStep> = doubtful.into_iter().flatten().collect();

    let mut scanned = Vec::new();
    for field_step in &doubtful {
        scanned.push(field_step.scanned()?);
    }
    let magnitudes = scan::count_magnitudes(&scanned, &mut |_| progress(0))?;
    for (field_step, magnitudes) in doubtful.into_iter().zip(&magnitudes) {
        field_step.fidelity.tighten(magnitudes);
    }
    Ok(())
}

/// Moves to a temporary file the fields whose chunks would each need a little of many of their
/// source's.
pub(super) fn spill(job: &Job, wave: &mut [FieldStep], progress: AddProgress) -> Result<()> {
    for field_step in wave {
        let FieldStep { planned, field, .. } = field_step;
        let is_dense = planned.kind == FieldKind::Variable;
        let is_prepared = job.prepared.contains_key(&planned.name);
        if !is_dense || is_prepared || field_step.reading == Reading::Loaded {
            continue;
        }
        for array in JobArray::all_of(job, planned) {
            let axis_of_files = job
                .steps_axis(planned, field)
                .filter(|_| job.dataset.inputs.len() > 1);
            if let Some(chunk) = array.user_chunk(field)?
                && spill::is_worthwhile(field, &chunk, axis_of_files)
            {
                *field = spill::spilled(field, &chunk, &job.output, progress)?;
            }
        }
    }
    Ok(())
}
