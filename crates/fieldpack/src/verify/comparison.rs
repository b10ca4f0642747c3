//! Compares every step of a store with its source, wave by wave.
//!
//! Both sides are planned as if they were to be packed, and the plans' fields are paired by their
//! keys. So the comparison takes in all that a pack would write, the arrays of meshes included.

use std::{
    collections::{BTreeSet, HashMap},
    path::Path,
};

use fieldpack_array::Region;
use fieldpack_bound::{Differences, ErrorTally};
use fieldpack_dataset::{Dataset, Record};
use fieldpack_runtime::{Result, bail, parallel};

use super::{
    contents, descriptions,
    options::VerifyOptions,
    report::{Compared, Verified},
    stats::{self, RefinedPair},
    values::{Allowance, Buffers, ValuePair},
};
use crate::{
    form::{FieldKey, FieldKind, FileNameCase, PlannedField, StorePlan, stored_names},
    waves::{self, AddProgress, Reading, Weight, scan, spill},
};

/// A store and its source, which have the same steps and variables.
pub(super) struct Comparison<'a> {
    stored: &'a Dataset,
    source: &'a Dataset,
    /// Whether the store's format promises to keep signs, and to leave exact what is not data.
    promises_meaning: bool,
    wants_stats: bool,
    /// Whether the source has all the values whose range gave a bound. It may be part of a file.
    pub knows_ranges: bool,
    /// The variables and distributions that are compared.
    names: BTreeSet<String>,
    fields: Vec<PlannedPair>,
}

/// A planned field of the source, and the same of the store.
struct PlannedPair {
    original: PlannedField,
    stored: PlannedField,
}

/// One planned pair in one step.
struct PairStep<'a> {
    planned: &'a PlannedPair,
    /// The index of `planned` among the comparison's fields.
    field_index: usize,
    values: ValuePair<'a>,
    /// What `values` were before they became lists of leaves, if they have.
    refined: Option<RefinedPair>,
    reading: Reading,
}

/// What the steps of one field have come to so far.
#[derive(Clone)]
struct FieldOutcome {
    record: Record,
    differences: Differences,
    tally: ErrorTally,
}

impl<'a> Comparison<'a> {
    /// Refuses a store with other steps or variables. `format` is that of the store, if it is ours.
    pub(super) fn new(
        stored: &'a Dataset,
        format: Option<u64>,
        source: &'a Dataset,
        options: &VerifyOptions,
    ) -> Result<Self> {
        contents::compare_steps(stored, source)?;
        let wanted = contents::names_to_compare(stored, source, options)?;

        let timeline = source.series.as_ref().map(|series| series.timeline());
        let plan = |dataset: &Dataset, names: &[String]| -> Result<StorePlan> {
            Ok(StorePlan::new(
                &*dataset.step(0)?,
                timeline,
                names,
                FileNameCase::Sensitive,
            ))
        };
        let mut source_plan = plan(source, &wanted)?;
        source_plan.drop_spare_mesh_absent_from(stored);
        // These also have the coordinates of the wanted variables.
        let names = source_plan.names();
        let stored_plan = plan(stored, &Vec::from_iter(names.clone()))?;
        Ok(Self {
            stored,
            source,
            promises_meaning: format != Some(1),
            wants_stats: options.stats,
            knows_ranges: true,
            names,
            fields: pair_fields(source_plan, stored_plan, &source.name)?,
        })
    }

    /// The variables and distributions that are compared.
    pub(super) fn names(&self) -> &BTreeSet<String> {
        &self.names
    }

    /// Adds the largest errors of each variable to `verified`, or returns the first fault.
    pub(super) fn run(&self, verified: &mut Verified, progress: AddProgress) -> Result<()> {
        let outcomes = self.compare_all_steps(progress)?;
        for (pair, outcome) in self.fields.iter().zip(outcomes) {
            let planned = &pair.original;
            if let Some(outcome) = outcome
                && !planned.is_structure()
            {
                self.check_meaning(planned, &outcome, &mut verified.warnings)?;
                verified.compared.push(Compared {
                    name: planned.name.clone(),
                    record: outcome.record,
                    errors: outcome.differences.errors,
                    stats: self.wants_stats.then(|| outcome.tally.stats()),
                });
            }
        }
        verified.left_out = stored_names(self.source);
        verified.left_out.retain(|name| !self.names.contains(name));
        Ok(())
    }

    /// The outcome of each field. It is absent only if there are no steps.
    fn compare_all_steps(&self, progress: AddProgress) -> Result<Vec<Option<FieldOutcome>>> {
        let mut outcomes = vec![None; self.fields.len()];
        for batch in waves::batches(0..self.source.step_count()) {
            let steps = parallel::map(batch, |index| self.open_step(index))?;
            let pair_steps = steps.into_iter().flatten().collect();
            for mut wave in waves::cut(pair_steps, PairStep::weight) {
                parallel::for_each(wave.iter_mut(), PairStep::prepare)?;
                find_bounds_from_ranges(&mut wave, progress)?;
                for pair in &mut wave {
                    self.spill(pair, progress)?;
                }
                let differences = compare_wave(&wave, progress)?;
                for (pair, differences) in wave.into_iter().zip(differences) {
                    let outcome = outcomes[pair.field_index].get_or_insert(FieldOutcome {
                        record: pair.values.allowance.record.clone(),
                        differences: Differences::default(),
                        tally: ErrorTally::default(),
                    });
                    outcome.differences.merge(differences);
                    if self.wants_stats {
                        outcome.tally.merge(&pair.tally(progress)?);
                    }
                }
            }
        }
        Ok(outcomes)
    }

    /// Opens a step on both sides and compares their descriptions. Returns its fields, unread.
    fn open_step(&self, step_index: usize) -> Result<Vec<PairStep<'_>>> {
        let source_step = self.source.step(step_index)?;
        let stored_step = self.stored.step(step_index)?;
        descriptions::compare(&stored_step, &source_step, &self.names)?;

        let mut pair_steps = Vec::new();
        for (field_index, planned) in self.fields.iter().enumerate() {
            let spans_steps = self.spans_steps(planned)?;
            if (spans_steps || !planned.original.is_per_step()) && step_index > 0 {
                continue;
            }
            let (original, stored) = if spans_steps {
                (
                    planned.original.in_all_steps(self.source)?,
                    planned.stored.in_all_steps(self.stored)?,
                )
            } else {
                (
                    planned.original.in_step(&source_step)?,
                    planned.stored.in_step(&stored_step)?,
                )
            };
            let mut allowance = Allowance::new(&stored, &original);
            allowance.knows_range = self.knows_ranges;
            let reading = if planned.original.is_structure() {
                Reading::Streamed
            } else if allowance.fraction_of_range().is_some() {
                Reading::for_two_passes(&original)
            } else {
                Reading::for_one_pass(&original)
            };
            let values = ValuePair {
                name: &planned.original.name,
                source_name: &self.source.name,
                original,
                stored,
                allowance,
            };
            pair_steps.push(PairStep {
                planned,
                field_index,
                values,
                refined: None,
                reading,
            });
        }
        Ok(pair_steps)
    }

    /// Whether it is a variable of a series with several steps in a chunk, on either side. It is
    /// then compared at once for all steps.
    fn spans_steps(&self, planned: &PlannedPair) -> Result<bool> {
        if self.source.series.is_none() || planned.original.kind != FieldKind::Variable {
            return Ok(false);
        }
        Ok(planned.original.has_chunks_across_steps(self.source)?
            || planned.stored.has_chunks_across_steps(self.stored)?)
    }

    /// Moves an original to a temporary file, if each chunk of the store would need a little of many
    /// of its own.
    fn spill(&self, pair: &mut PairStep, progress: AddProgress) -> Result<()> {
        let ValuePair {
            original, stored, ..
        } = &mut pair.values;
        let chunk = stored.tiling().granule;
        let is_from_files = self.source.inputs.len() > 1 && self.spans_steps(pair.planned)?;
        if pair.planned.original.kind == FieldKind::Variable
            && spill::is_worthwhile(original, &chunk, is_from_files.then_some(0))
        {
            *original = spill::spilled(original, &chunk, Path::new(&self.stored.name), progress)?;
        }
        Ok(())
    }

    /// Checks the promises that go beyond the bound: signs and zeros are kept, and what is not data
    /// is exact. Where the store made no such promise, a breach only adds to `warnings`.
    fn check_meaning(
        &self,
        planned: &PlannedField,
        outcome: &FieldOutcome,
        warnings: &mut Vec<String>,
    ) -> Result<()> {
        let name = &planned.name;
        let differences = outcome.differences;
        // No value of a distribution may turn negative, even where the source has some that are.
        let is_density = planned.kind == FieldKind::Distributions;
        if differences.breaks_signs() || (is_density && differences.turns_negative) {
            let fault = format!("{name} has lost zeros or has new negative values");
            // The store that it was repacked from may have lost them already.
            let is_repacked = outcome.record.source_bound.is_some();
            if self.promises_meaning && !is_repacked {
                bail!(Damaged, "{fault}, unlike {}", self.source.name);
            }
            warnings.push(format!(
                "{fault}, within its bound: pack its source again to keep them"
            ));
        }

        let is_rounded = differences.errors.absolute > 0.0;
        if is_rounded && !planned.takes_shared_bound && !self.promises_meaning {
            warnings.push(format!(
                "{name} is rounded, within its bound: pack its source again to keep it exact"
            ));
        }
        Ok(())
    }
}

/// Refuses a store that lacks one of the source's planned fields.
fn pair_fields(
    source: StorePlan,
    stored: StorePlan,
    source_name: &str,
) -> Result<Vec<PlannedPair>> {
    let mut stored_fields: HashMap<FieldKey, PlannedField> = stored
        .fields
        .into_iter()
        .map(|field| (field.key(), field))
        .collect();
    let mut pairs = Vec::new();
    for original in source.fields {
        let Some(stored) = stored_fields.remove(&original.key()) else {
            bail!(
                Damaged,
                "it lacks {}, which {source_name} has",
                original.name
            );
        };
        pairs.push(PlannedPair { original, stored });
    }
    Ok(pairs)
}

impl PairStep<'_> {
    fn weight(&self) -> Weight {
        let mut weight = Weight::of(&self.values.original, self.reading);
        // The stored side may keep as much in memory.
        weight.held_bytes *= 2;
        weight
    }

    /// Loads what is to be in memory, and narrows both fields to the values that are bounded.
    fn prepare(&mut self) -> Result<()> {
        let ValuePair {
            original, stored, ..
        } = &mut self.values;
        match self.reading {
            Reading::Loaded => {
                *original = original.loaded()?;
                if self.planned.stored.kind == FieldKind::RefinedVariable {
                    *stored = stored.loaded()?;
                }
            }
            Reading::Streamed => *original = original.keeping_huge_granules(),
        }
        if self.planned.original.kind == FieldKind::RefinedVariable {
            self.refined = Some(RefinedPair {
                original: original.clone(),
                stored: stored.clone(),
            });
        }
        *original = self.planned.original.bounded_values(original)?;
        *stored = self.planned.stored.bounded_values(stored)?;
        self.values.check_form()
    }

    /// The tally of its errors. What has been found to be exact is not read again.
    fn tally(&self, progress: AddProgress) -> Result<ErrorTally> {
        let values = &self.values;
        if values.allowance.record.is_lossless() || !values.stored.data_type().is_float() {
            return Ok(ErrorTally::default());
        }
        match &self.refined {
            Some(refined) => stats::tally_refined(values, refined, progress),
            None => stats::tally_dense(values, self.planned.original.kind, progress),
        }
    }
}

/// Surveys the originals whose bounds came from their ranges, to get the bounds that `pack` had.
fn find_bounds_from_ranges(wave: &mut [PairStep], progress: AddProgress) -> Result<()> {
    let pairs: Vec<&mut ValuePair> = wave
        .iter_mut()
        .map(|pair| &mut pair.values)
        .filter(|pair| pair.original.data_type().is_float())
        .filter(|pair| pair.allowance.fraction_of_range().is_some())
        .collect();
    let originals: Vec<_> = pairs.iter().map(|pair| pair.scanned_original()).collect();
    let surveys = scan::survey(&originals, &mut |_| progress(0))?;
    for (pair, components) in pairs.into_iter().zip(surveys) {
        pair.allowance.tighten_to_ranges(&components);
    }
    Ok(())
}

/// How each field of `wave` differs from its original, if all are within their bounds.
fn compare_wave(wave: &[PairStep], progress: AddProgress) -> Result<Vec<Differences>> {
    struct ComparedTile {
        /// The index of its field in the wave.
        index: usize,
        differences: Differences,
        bytes: u64,
    }

    let tiles_of = |index: usize| wave[index].values.tiles().map(move |tile| (index, tile));
    let compare = |(index, tile): (usize, Region), buffers: &mut Buffers| {
        let values = &wave[index].values;
        Ok(ComparedTile {
            index,
            differences: values.compare_tile(&tile, buffers)?,
            bytes: values.byte_size_of(&tile),
        })
    };
    let mut differences = vec![Differences::default(); wave.len()];
    parallel::pipeline_with_scratch((0..wave.len()).flat_map(tiles_of), compare, |tile| {
        differences[tile.index].merge(tile.differences);
        progress(tile.bytes)
    })?;
    Ok(differences)
}
