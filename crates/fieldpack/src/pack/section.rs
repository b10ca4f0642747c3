//! Writes the shards of one section of steps, wave by wave.
//!
//! Each wave is loaded, surveyed, laid out and encoded. Threads encode strips in any order, and the
//! caller's thread appends them in a fixed one, so the store does not depend on the threads.

use std::{collections::HashMap, ops::Range, sync::Arc};

use fieldpack_bound::{Bound, Fidelity};
use fieldpack_dataset::{Dataset, Field};
use fieldpack_runtime::{Context, Result, parallel};
use fieldpack_zarr::{ArrayLayout, ArrayRequest, ArrayWriter};

use super::{
    chunks,
    job::{Job, Output, layout_entry},
    strips::{ArrayId, OpenShards, Piece},
    totals::Totals,
};
use crate::{
    form::{History, Item, Role, StoredPart},
    limits,
    waves::{self, Surveyed, Weight},
};

/// One item of one step.
struct Unit {
    step_index: usize,
    step: Arc<Dataset>,
    /// Its index in the plan.
    item: usize,
    field: Field,
    fidelity: Fidelity,
    /// Whether `field` is, or is to be, loaded into memory.
    is_held: bool,
}

pub(super) struct Section<'a> {
    job: &'a Job,
    steps: Range<usize>,
    output: Output<'a>,
    writers: HashMap<ArrayId, Arc<ArrayWriter>>,
    shards: OpenShards<'a>,
    totals: Totals,
}

impl<'a> Section<'a> {
    /// Goes file by file, so that each is opened and indexed once.
    pub(super) fn write(
        job: &'a Job,
        steps: Range<usize>,
        output: Output<'a>,
        progress: &mut dyn FnMut(u64) -> Result<()>,
    ) -> Result<Totals> {
        let mut section = Self {
            job,
            steps: steps.clone(),
            output,
            writers: HashMap::new(),
            shards: OpenShards::new(output),
            totals: Totals::default(),
        };
        for batch in waves::batches(steps) {
            let mut units = Vec::new();
            for (history, of_step) in parallel::map(batch, |index| open_step(job, index))? {
                section.totals.history.extend(history);
                units.extend(of_step);
            }
            for wave in waves::cut(units, Unit::weight) {
                section.write_wave(wave, progress)?;
            }
        }
        Ok(section.into_totals())
    }

    fn write_wave(
        &mut self,
        mut wave: Vec<Unit>,
        progress: &mut dyn FnMut(u64) -> Result<()>,
    ) -> Result<()> {
        let held: Vec<&mut Unit> = wave.iter_mut().filter(|unit| unit.is_held).collect();
        parallel::map(held.into_iter(), |unit| {
            unit.field.loaded().map(|field| unit.field = field)
        })?;
        self.survey(&mut wave, progress)?;
        self.tighten_ceilings(&mut wave, progress)?;
        self.lay_out(&wave)?;

        let mut pieces = Vec::new();
        for unit in &wave {
            let item = &self.job.plan.items[unit.item];
            let totals = self.totals.items.entry(item.key()).or_default();
            totals.add_step(&unit.field, &unit.fidelity, item.arrays.len());
            for (array, StoredPart { part, .. }) in item.arrays.iter().enumerate() {
                let id = ArrayId {
                    item: unit.item,
                    array,
                };
                let values = self.job.array_values(item, *part, &unit.field)?;
                totals.arrays[array]
                    .rows
                    .push(values.shape().first().copied().unwrap_or(1));
                pieces.push(Piece {
                    id,
                    writer: self.writers[&id].clone(),
                    step: unit.step_index,
                    ends_section: unit.step_index + 1 == self.steps.end,
                    values,
                    fidelity: &unit.fidelity,
                });
            }
        }
        self.shards.write(&pieces, progress)
    }

    /// Finds the range and the markers of the units that must know them beforehand.
    fn survey(&self, wave: &mut [Unit], progress: &mut dyn FnMut(u64) -> Result<()>) -> Result<()> {
        let journal = self.output.journal;
        let items = &self.job.plan.items;
        let entry = |unit: &Unit| format!("survey {} {}", unit.step_index, items[unit.item].key());
        let mut units = Vec::new();
        let mut fields = Vec::new();
        for unit in wave {
            let item = &items[unit.item];
            // An overview's means of markers would hide the markers from a survey of its chunks.
            let has_means = item.role == Role::Refined && !unit.fidelity.is_lossless();
            if !self.job.needs_pass_beforehand(&unit.fidelity) && !has_means {
                continue;
            }
            if let Some(fidelity) = journal.get(&entry(unit))? {
                unit.fidelity = fidelity;
                continue;
            }
            fields.push(item.values(&unit.field)?);
            units.push(unit);
        }

        let mut surveyed = Vec::new();
        for (values, unit) in fields.iter().zip(&units) {
            surveyed.push(Surveyed {
                values,
                declared: &unit.fidelity.ordinary,
            });
        }
        // A survey only for the sake of means was not reckoned with in the total.
        let counts = units
            .iter()
            .any(|unit| self.job.needs_pass_beforehand(&unit.fidelity));
        let surveys = waves::survey(&surveyed, &mut |bytes| {
            progress(if counts { bytes } else { 0 })
        })?;
        for (unit, components) in units.into_iter().zip(surveys) {
            unit.fidelity.apply_surveys(&components);
            keep_the_tails(&items[unit.item], unit)?;
            if self.steps.len() == 1 {
                journal.put_for_later(&entry(unit), &unit.fidelity)?;
            }
        }
        Ok(())
    }

    /// Lowers each bound that is a ceiling to what suits its values. A sample mostly shows that there
    /// is no need, and only otherwise are they all read.
    fn tighten_ceilings(
        &self,
        wave: &mut [Unit],
        progress: &mut dyn FnMut(u64) -> Result<()>,
    ) -> Result<()> {
        let items = &self.job.plan.items;
        let has_ceiling =
            |unit: &&mut Unit| self.job.outline.ceilings.contains(&items[unit.item].key());
        let doubtful = parallel::map(wave.iter_mut().filter(has_ceiling), |unit| {
            let values = items[unit.item].values(&unit.field)?;
            let sample = waves::sample(Surveyed {
                values: &values,
                declared: &unit.fidelity.ordinary,
            })?;
            Ok((!unit.fidelity.is_clearly_fine(&sample)).then_some((unit, values)))
        })?;
        let doubtful: Vec<(&mut Unit, Field)> = doubtful.into_iter().flatten().collect();

        let mut surveyed = Vec::new();
        for (unit, values) in &doubtful {
            surveyed.push(Surveyed {
                values,
                declared: &unit.fidelity.ordinary,
            });
        }
        let magnitudes = waves::count_magnitudes(&surveyed, &mut |_| progress(0))?;
        for ((unit, _), magnitudes) in doubtful.into_iter().zip(&magnitudes) {
            unit.fidelity.tighten(magnitudes);
        }
        Ok(())
    }

    /// Makes a writer for each array that is met for the first time.
    fn lay_out(&mut self, wave: &[Unit]) -> Result<()> {
        let mut new = Vec::new();
        for unit in wave
            .iter()
            .filter(|unit| unit.step_index == self.steps.start)
        {
            let arrays = 0..self.job.plan.items[unit.item].arrays.len();
            new.extend(arrays.map(|array| {
                (
                    unit,
                    ArrayId {
                        item: unit.item,
                        array,
                    },
                )
            }));
        }
        let job = self.job;
        let output = self.output;
        let writers = parallel::map(new.into_iter(), |(unit, id)| {
            let name = &job.plan.items[id.item].name;
            Ok((id, Arc::new(writer(job, unit, id, output).about(name)?)))
        })?;
        self.writers.extend(writers);
        Ok(())
    }

    fn into_totals(mut self) -> Totals {
        for (id, written) in self.shards.into_written() {
            if let Some(item) = self
                .totals
                .items
                .get_mut(&self.job.plan.items[id.item].key())
            {
                item.arrays[id.array].written = written;
            }
        }
        self.totals
    }
}

impl Unit {
    fn weight(&self) -> Weight {
        Weight::of(&self.field, self.is_held)
    }
}

/// Opens a step and indexes its mesh.
fn open_step(job: &Job, step_index: usize) -> Result<(History, Vec<Unit>)> {
    let step = job.step(step_index)?;
    let history = History::of(&step, &job.plan)?;
    let mut units = Vec::new();
    for (index, item) in job.plan.items.iter().enumerate() {
        if !item.is_timed && step_index > 0 {
            continue;
        }
        let field = (item.get)(&step)?;
        let fidelity = job.fidelity(item, &field);
        // The first step is also sampled for a codec.
        let is_read_twice = job.needs_pass_beforehand(&fidelity)
            || job.outline.ceilings.contains(&item.key())
            || step_index == 0;
        let is_held =
            item.role != Role::Structure && waves::is_worth_holding(&field, is_read_twice);
        let field = if is_held {
            field
        } else {
            field.keeping_huge_granules()
        };
        units.push(Unit {
            step_index,
            step: step.clone(),
            item: index,
            field,
            fidelity,
            is_held,
        });
    }
    Ok((history, units))
}

/// The writer of an array. Its layout is that in the journal, or else is chosen on `unit`.
fn writer(job: &Job, unit: &Unit, id: ArrayId, output: Output) -> Result<ArrayWriter> {
    let item = &job.plan.items[id.item];
    let StoredPart { path, part } = &item.arrays[id.array];
    let values = job.array_values(item, *part, &unit.field)?;
    let options = job.write_options(item, *part, &values);
    let choose = || {
        let is_timed = job.is_timed(item);
        let content = chunks::content(item, *part);
        let growth = (is_timed && item.has_varying_rows(*part)).then_some(job.outline.growth);
        let capacity = chunks::capacity(&values, growth);
        let given = job
            .options
            .chunks
            .as_ref()
            .filter(|_| item.follows_chunks(*part));
        let chunk = match given.and_then(|given| chunks::fit_shape(given, &values, is_timed)) {
            Some(given) => chunks::without_waste(given, &capacity),
            None => chunks::default_shape(&values, &capacity, content),
        };
        ArrayLayout::choose(&ArrayRequest {
            path,
            field: &values,
            fidelity: &unit.fidelity,
            content,
            chunk,
            capacity,
            most_steps: is_timed.then_some(job.outline.section_length),
            options: &options,
        })
    };
    let layout = output.journal.once(&layout_entry(item, id.array), choose)?;
    let writer = ArrayWriter::new(layout, &values, &options)?;
    limits::check_shards(writer.object_count(job.outline.step_count))?;
    Ok(writer)
}

/// The range of a distribution is set by its peak, so a bound from it would wipe out the tails. It
/// is held to the lowest sparsity threshold that is in force anywhere.
fn keep_the_tails(item: &Item, unit: &mut Unit) -> Result<()> {
    const VLASIATOR_DEFAULT: f64 = 1e-15;
    if item.role != Role::Distributions || !matches!(unit.fidelity.bound, Bound::RelRange(_)) {
        return Ok(());
    }
    let population = item.name.trim_start_matches("vdf/");
    let mut thresholds = Vec::new();
    thresholds.extend(
        unit.step
            .population(Some(population))?
            .property("sparsity_threshold"),
    );
    if let Ok(effective) = unit
        .step
        .field(&format!("{population}/vg_effectivesparsitythreshold"))
    {
        thresholds.extend(effective.leaves()?.read_all()?.to_f64());
    }
    let lowest = thresholds
        .into_iter()
        .filter(|&threshold| threshold > 0.0)
        .reduce(f64::min);
    for bound in &mut unit.fidelity.absolute {
        *bound = bound.min(lowest.unwrap_or(VLASIATOR_DEFAULT));
    }
    Ok(())
}
