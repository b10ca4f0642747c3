//! A pack from its first step to its metadata.

use std::{ops::Range, path::Path, sync::Arc};

use fieldpack_array::Order;
use fieldpack_bound::Fidelity;
use fieldpack_dataset::{Dataset, Field};
use fieldpack_runtime::{Progress, Result, error};
use fieldpack_zarr::{
    ArrayMetadata, ArrayWriter, Codec, Destination, Journal, Notes, Provenance, WriteOptions,
    write_metadata,
};

use super::{
    PackOptions, Packed, PackedVariable, chunks,
    outline::Outline,
    section::Section,
    totals::{Totals, repacking_warning},
};
use crate::form::{Item, Owner, Part, Plan, Role, StoredPart, stored_names};

pub(super) struct Job {
    /// All steps or, in a process that writes only some, perhaps those alone.
    pub dataset: Dataset,
    /// Which of all steps is the dataset's first.
    offset: usize,
    /// The dataset's first step.
    first: Arc<Dataset>,
    pub options: PackOptions,
    pub outline: Outline,
    pub plan: Plan,
}

/// Where a job's work goes.
#[derive(Clone, Copy)]
pub(super) struct Output<'a> {
    pub destination: &'a dyn Destination,
    pub journal: &'a Journal,
}

/// The journal's name for the section that begins at a step.
pub(super) fn section_entry(first_step: usize) -> String {
    format!("section {first_step}")
}

/// The journal's name for the layout of an item's array.
pub(super) fn layout_entry(item: &Item, array: usize) -> String {
    format!("{LAYOUT}{array} {}", item.key())
}

pub(super) const LAYOUT: &str = "layout ";

impl Job {
    /// Checks the call.
    pub(super) fn new(dataset: Dataset, output: &Path, options: PackOptions) -> Result<Self> {
        let first = dataset.step(0)?;
        let (outline, plan) = Outline::settle(&dataset, &first, output, &options)?;
        Ok(Self {
            dataset,
            offset: 0,
            first,
            options,
            outline,
            plan,
        })
    }

    /// Part of a job that another process has settled. `dataset` begins at step `offset`.
    pub(super) fn part_of(
        outline: Outline,
        dataset: Dataset,
        offset: usize,
        options: PackOptions,
    ) -> Result<Self> {
        let first = dataset.step(0)?;
        // The paths that count are those in the layouts that the other process chose.
        let mut plan = Plan::of(&first, None, &outline.names, false);
        plan.items
            .retain(|item| outline.bounds.contains_key(&item.key()));
        Ok(Self {
            dataset,
            offset,
            first,
            options,
            outline,
            plan,
        })
    }

    pub(super) fn step(&self, index: usize) -> Result<Arc<Dataset>> {
        match index - self.offset {
            0 => Ok(self.first.clone()),
            later => self.dataset.step(later),
        }
    }

    /// The sections that begin among `steps`.
    pub(super) fn sections(&self, steps: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let Outline {
            section_length,
            step_count,
            ..
        } = self.outline;
        let starts = steps.start.next_multiple_of(section_length)..steps.end.min(step_count);
        starts
            .step_by(section_length)
            .map(move |start| start..step_count.min(start + section_length))
    }

    /// About how many bytes are read for each step, which is how progress is counted.
    pub(super) fn work_of_a_step(&self) -> Result<u64> {
        let mut work = 0u64;
        for item in &self.plan.items {
            let field = (item.get)(&self.first)?;
            let passes = 1 + u64::from(self.needs_pass_beforehand(&self.fidelity(item, &field)));
            work = work.saturating_add(passes * field.stored_size());
        }
        Ok(work)
    }

    /// What can be known of an item's fidelity without reading its `field`.
    pub(super) fn fidelity(&self, item: &Item, field: &Field) -> Fidelity {
        let bound = self.outline.bounds[&item.key()];
        Fidelity::new(field, bound, &self.options.fill_values)
    }

    /// Whether all values must be read once before they are encoded. The codec that has no fallback
    /// must know whether the variable has negative values, and cannot go by a chunk's alone.
    pub(super) fn needs_pass_beforehand(&self, fidelity: &Fidelity) -> bool {
        fidelity.needs_survey() || self.options.write.codec == Codec::Zfp && !fidelity.is_lossless()
    }

    /// What one of an item's arrays holds of its `field`.
    pub(super) fn array_values(&self, item: &Item, part: Part, field: &Field) -> Result<Field> {
        let mut values = part.of(field)?;
        // The first fill value that was given is declared, so that xarray masks it.
        let data_type = values.data_type();
        if let Some(&fill) = self.options.fill_values.first()
            && item.role == Role::Variable
            && data_type.is_float()
            && !values.attrs().contains_key("_FillValue")
        {
            let fill = fieldpack_dataset::number(data_type.nearest_float(fill));
            values = values.with_attr("_FillValue", fill);
        }
        Ok(values)
    }

    pub(super) fn is_timed(&self, item: &Item) -> bool {
        item.is_timed && self.outline.is_series
    }

    /// The user's options, as far as they apply to one array.
    pub(super) fn write_options(&self, item: &Item, part: Part, values: &Field) -> WriteOptions {
        let given = &self.options.write;
        let mut options = WriteOptions {
            order: Order::C,
            sub_byte: None,
            ..given.clone()
        };
        if item.role.follows_layout() {
            options.sub_byte = given.sub_byte;
            if part != Part::FinerLeaves {
                let order = chunks::fit_order(&given.order, values, self.is_timed(item));
                options.order = order.unwrap_or_default();
            }
        }
        options
    }

    /// Writes every section that the journal lacks, and then the metadata.
    pub(super) fn write_all(&self, output: Output, progress: Progress) -> Result<Packed> {
        let step_count = self.outline.step_count;
        let work_of_a_step = self.work_of_a_step()?;
        let mut progress =
            fieldpack_runtime::counting(work_of_a_step.saturating_mul(step_count as u64), progress);
        let mut totals = Totals::default();
        for steps in self.sections(0..step_count) {
            let entry = section_entry(steps.start);
            if let Some(done) = output.journal.get(&entry)? {
                totals.extend(done);
                progress(work_of_a_step * steps.len() as u64)?;
                continue;
            }
            let section = Section::write(self, steps, output, &mut progress)?;
            output.journal.put_for_later(&entry, &section)?;
            totals.extend(section);
        }
        self.finish(&totals, output)
    }

    fn finish(&self, totals: &Totals, output: Output) -> Result<Packed> {
        let mut packed = Packed {
            input_bytes: self.input_bytes(),
            left_out: self.left_out(),
            warnings: self.dataset.warnings.clone(),
            ..Packed::default()
        };
        let omissions = self
            .dataset
            .omissions
            .iter()
            .filter(|each| !self.options.skip.contains(&each.name));
        packed
            .warnings
            .extend(omissions.map(|omission| omission.cause.clone()));
        let mut arrays = Vec::new();
        for item in &self.plan.items {
            let variable = self.finish_item(item, totals, output.journal, &mut arrays)?;
            packed.stored_bytes += variable.record.stored_bytes;
            if item.role != Role::Structure {
                packed
                    .warnings
                    .extend(totals.items[&item.key()].bound_warning(&item.name));
                packed
                    .warnings
                    .extend(repacking_warning(&item.name, &variable.record));
                packed.variables.push(variable);
            }
        }
        let attrs = totals.history.root_attributes();
        let groups = self.plan.groups(&totals.history);
        let provenance = Provenance::of(&self.dataset);
        packed.stored_bytes +=
            write_metadata(output.destination, attrs, &provenance, &groups, &arrays)?;
        Ok(packed)
    }

    /// Adds the path and the metadata of each of an item's arrays to `arrays`.
    fn finish_item(
        &self,
        item: &Item,
        totals: &Totals,
        journal: &Journal,
        arrays: &mut Vec<(String, ArrayMetadata)>,
    ) -> Result<PackedVariable> {
        let unwritten = || error!(Damaged, "{} was not written for every step", item.name);
        let mut field = (item.get)(&self.first)?;
        let owner = Owner::Variable(item.name.clone());
        for key in totals
            .history
            .only_of_the_first_step()
            .filter(|key| key.of == owner)
        {
            field = field.without_attr(&key.name);
        }
        let totals = totals.items.get(&item.key()).ok_or_else(unwritten)?;
        let step_count = if item.is_timed {
            self.outline.step_count
        } else {
            1
        };
        let mut codecs = Vec::new();
        let mut records = Vec::new();
        for (index, (StoredPart { part, .. }, array)) in
            item.arrays.iter().zip(&totals.arrays).enumerate()
        {
            let layout = journal.get(&layout_entry(item, index))?;
            let layout = layout
                .filter(|_| array.rows.len() == step_count)
                .ok_or_else(unwritten)?;
            let values = self.array_values(item, *part, &field)?;
            let writer =
                ArrayWriter::new(layout, &values, &self.write_options(item, *part, &values))?;
            let record = totals.record(array);
            let mut notes = Notes::default();
            notes.name.clone_from(&item.noted_name);
            notes.role = Some(field.meaning.role).filter(|role| role.is_undeclared());
            notes.record = Some(record.clone());
            arrays.push((
                writer.path().to_owned(),
                writer.metadata(&array.rows, &array.written, notes),
            ));
            codecs.push(writer.codec_name());
            records.push(record);
        }
        codecs.sort_unstable();
        codecs.dedup();
        let record = records
            .into_iter()
            .reduce(|all, part| all.with(&part))
            .ok_or_else(unwritten)?;
        Ok(PackedVariable {
            name: item.name.clone(),
            raw_bytes: totals.raw_bytes,
            codecs,
            record,
        })
    }

    fn left_out(&self) -> Vec<String> {
        let mut names = stored_names(&self.dataset);
        names.extend(self.dataset.unreadable.iter().map(|(name, _)| name.clone()));
        names.retain(|name| self.plan.items.iter().all(|item| item.name != *name));
        names
    }

    fn input_bytes(&self) -> Option<u64> {
        let inputs = &self.dataset.inputs;
        let sizes = inputs
            .iter()
            .map(|input| fieldpack_runtime::size_on_disk(input).ok());
        sizes.sum::<Option<u64>>().filter(|_| !inputs.is_empty())
    }
}
