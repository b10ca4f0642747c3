//! What a pack is to do, as its options and its first step settle it. Nothing is written here.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::{Path, PathBuf},
    sync::Arc,
};

use fieldpack_bound::{Bound, Fidelity};
use fieldpack_dataset::{Dataset, Field};
use fieldpack_runtime::{Context, Result, ensure, folder_of};
use fieldpack_zarr::{ArrayNode, WriteOptions, has_zip_name};
use serde::{Deserialize, Serialize};

use super::{
    bounds::{self, FieldBound, NamedBounds},
    checks,
    chunk_rule::{ChunkRule, ChunkWish},
    chunks::TimeAxis,
    earlier::{Earlier, steps_in_shard},
    options::PackOptions,
    prepared::PreparedFields,
    recorded::{self, Treatment},
    sections::Sections,
};
use crate::{
    form::{FieldKey, FieldKind, FileNameCase, KnownNames, PlannedField, StorePlan},
    limits, open,
};

/// A shard of a store that is to grow spans at most so many steps, since each is written again
/// whenever it gets one more.
pub(super) const MAX_STEPS_IN_A_GROWING_SHARD: usize = 128;

/// A pack, or the part of one that this process does.
pub(super) struct Job {
    /// All steps or, in a process that writes only some, perhaps those alone.
    pub dataset: Dataset,
    /// The index that the dataset's first step has among all steps.
    step_offset: usize,
    /// The dataset's first step, which stays open since it is needed again at the end.
    pub first_step: Arc<Dataset>,
    pub options: PackOptions,
    pub plan: StorePlan,
    pub spec: JobSpec,
    /// The options that the store records.
    pub settings: Vec<String>,
    /// See [`Treatment::keeps_records`].
    pub keeps_records: bool,
    /// The dataset's own time dimension, if it has one.
    time_dim: Option<String>,
    /// Where the store is to be.
    pub output: PathBuf,
    /// The store that the dataset's steps are added to.
    pub earlier: Option<Earlier>,
    pub prepared: PreparedFields,
}

/// The decisions that depend on the whole dataset. With them, another process can write some of the
/// steps without opening the rest.
#[derive(Serialize, Deserialize)]
pub(super) struct JobSpec {
    pub sections: Sections,
    /// A series has a time axis.
    pub time_axis: TimeAxis,
    /// By how many bytes a step may be larger than the first.
    pub growth: u64,
    /// The variables and distributions to pack.
    names: Vec<String>,
    bounds: BTreeMap<FieldKey, FieldBound>,
    /// The index among the options' rules for chunks of each field's, if it has one.
    chunk_rules: BTreeMap<FieldKey, usize>,
    /// The variables of a series whose chunks span steps, here or in their source. Each is written at once for all steps.
    spanning: BTreeSet<FieldKey>,
}

impl Job {
    /// Checks the options against the dataset, and plans its store at `output`.
    pub(super) fn new(dataset: &Dataset, output: &Path, options: &PackOptions) -> Result<Self> {
        ensure!(
            !(options.append && has_zip_name(output)),
            Usage,
            "{}: a zip file cannot grow: append to a folder, and pack that to a zip file at the end",
            output.display()
        );
        let dataset = &*options.cropped(dataset)?;
        let treatment = Treatment::of(dataset, options)?;
        if options.append {
            return Self::plan(
                &open::ready_to_grow(dataset)?,
                Some(output),
                treatment,
                None,
            );
        }
        Self::plan(dataset, Some(output), treatment, None)
    }

    /// A job that adds all steps of `dataset` to the `earlier` store at `output`.
    pub(super) fn continuing(earlier: Earlier, dataset: &Dataset, output: &Path) -> Result<Self> {
        let mut options = recorded::options_of(&earlier.settings, dataset)?;
        options.append = true;
        let treatment = Treatment {
            options,
            settings: earlier.settings.clone(),
            keeps_records: dataset.packed_with.is_some(),
        };
        Self::plan(dataset, Some(output), treatment, Some(earlier))
    }

    /// A job whose store is not going to be written.
    pub(super) fn without_output(dataset: &Dataset, options: &PackOptions) -> Result<Self> {
        let dataset = &*options.cropped(dataset)?;
        Self::plan(dataset, None, Treatment::of(dataset, options)?, None)
    }

    fn plan(
        dataset: &Dataset,
        output: Option<&Path>,
        treatment: Treatment,
        earlier: Option<Earlier>,
    ) -> Result<Self> {
        let options = &treatment.options;
        let first_step = dataset.step(0)?;
        checks::check_options(options)?;
        let names = checks::wanted_names(dataset, options)?;
        let mut named_bounds = NamedBounds::resolve(dataset, options).about(&dataset.name)?;
        if let Some(earlier) = &earlier {
            named_bounds.has_other_sharers |= earlier.has_lossy_variable_besides(&names);
        }

        let series = dataset.series.as_ref();
        let timeline = series.map(|series| match &earlier {
            Some(earlier) => &earlier.full_timeline,
            None => series.timeline(),
        });
        let time_axis = if series.is_some() {
            TimeAxis::Leading
        } else {
            TimeAxis::Absent
        };
        let case = match output {
            Some(output) => file_name_case(&first_step, output),
            None => FileNameCase::Sensitive,
        };
        let mut plan = StorePlan::new(&first_step, timeline, &names, case);
        // Options that a store has recorded suited it once, and need not suit all that follows.
        if earlier.is_none() && !treatment.keeps_records {
            checks::check_layout(&plan, &first_step, options, time_axis)?;
        }
        let bounds = bounds::assign(&plan, &first_step, options.bound, &named_bounds)?;
        if let Some(earlier) = &earlier {
            earlier.fit(&mut plan)?;
        }

        let growth = series.map_or(0, |series| series.growth());
        let field_sizes = checked_field_sizes(dataset, &first_step, &plan)?;
        let sections = cut_sections(dataset, &field_sizes, options, earlier.as_ref());
        let mut job = Self {
            dataset: dataset.clone(),
            step_offset: sections.first_step,
            first_step,
            options: treatment.options,
            plan,
            spec: JobSpec {
                sections,
                time_axis,
                growth,
                names,
                bounds,
                chunk_rules: BTreeMap::new(),
                spanning: BTreeSet::new(),
            },
            settings: treatment.settings,
            keeps_records: treatment.keeps_records,
            time_dim: open::TimeAxis::of(dataset).map(|axis| axis.dim),
            output: output.map(PathBuf::from).unwrap_or_default(),
            earlier,
            prepared: PreparedFields::new(),
        };
        job.assign_chunk_rules()?;
        Ok(job)
    }

    /// Gives each field the rule for its chunks, and finds those whose chunks span steps.
    fn assign_chunk_rules(&mut self) -> Result<()> {
        let rules = self.options.all_chunk_rules();
        let known = KnownNames::of(&[&self.dataset]);
        let mut in_order: Vec<(usize, &ChunkRule)> = rules.iter().enumerate().collect();
        in_order.sort_by_key(|(_, rule)| rule.variable.is_some());

        for (index, rule) in in_order {
            let names = rule.variable.as_ref().map(|name| known.matching(name));
            let names = names.transpose()?;
            for planned in &self.plan.fields {
                let is_meant = names
                    .as_ref()
                    .is_none_or(|names| names.contains(&&*planned.name));
                if !is_meant || !planned.kind.takes_user_layout() {
                    continue;
                }
                let field = planned.in_step(&self.first_step)?;
                if rule.wish_for(&field, self.spec.time_axis, 1).is_some() {
                    self.spec.chunk_rules.insert(planned.key(), index);
                }
            }
        }
        for planned in &self.plan.fields {
            if self.chunks_span_steps(planned)? {
                self.spec.spanning.insert(planned.key());
            }
        }
        Ok(())
    }

    /// The leaves of a refined variable are other cells in each step, so its chunks never do.
    fn chunks_span_steps(&self, planned: &PlannedField) -> Result<bool> {
        if self.spec.time_axis == TimeAxis::Absent || planned.kind != FieldKind::Variable {
            return Ok(false);
        }
        if let Some(array) = self.earlier_array(&planned.arrays[0].path) {
            return Ok(steps_in_shard(array).is_none());
        }
        if planned.has_chunks_across_steps(&self.dataset)? {
            return Ok(true);
        }
        let wish = self.chunk_wish(planned, &planned.in_step(&self.first_step)?);
        Ok(wish.is_some_and(|wish| wish.steps > 1))
    }

    /// What the user asks of the chunks of `planned`, of which `in_step` is one step.
    pub(super) fn chunk_wish(&self, planned: &PlannedField, in_step: &Field) -> Option<ChunkWish> {
        let rule = &self.options.all_chunk_rules()[*self.spec.chunk_rules.get(&planned.key())?];
        rule.wish_for(in_step, self.spec.time_axis, self.spec.sections.step_count)
    }

    /// What is at `path` in the store that grows, if there is one.
    pub(super) fn earlier_array(&self, path: &str) -> Option<&ArrayNode> {
        self.earlier.as_ref()?.array(path)
    }

    /// Part of a job that another process has settled. `dataset` begins at step `step_offset`.
    pub(super) fn from_spec(
        spec: JobSpec,
        dataset: &Dataset,
        step_offset: usize,
        options: &PackOptions,
    ) -> Result<Self> {
        let dataset = &*options.cropped(dataset)?;
        let first_step = dataset.step(0)?;
        // The paths in this plan do not count: the arrays get those in the other process's layouts.
        // That process also writes the time axes.
        let mut plan = StorePlan::new(&first_step, None, &spec.names, FileNameCase::Sensitive);
        plan.fields
            .retain(|field| spec.bounds.contains_key(&field.key()));
        Ok(Self {
            dataset: dataset.clone(),
            step_offset,
            first_step,
            options: Treatment::of(dataset, options)?.options,
            plan,
            spec,
            settings: Vec::new(),
            keeps_records: false,
            time_dim: None,
            output: PathBuf::new(),
            earlier: None,
            prepared: PreparedFields::new(),
        })
    }

    /// Opens the step that has `index` among all steps.
    pub(super) fn step(&self, index: usize) -> Result<Arc<Dataset>> {
        match index - self.step_offset {
            0 => Ok(self.first_step.clone()),
            in_dataset => self.dataset.step(in_dataset),
        }
    }

    /// Whether `planned` is written step by step. Otherwise all of it goes with the first step.
    pub(super) fn is_per_step(&self, planned: &PlannedField) -> bool {
        planned.is_per_step() && !self.spans_steps(planned)
    }

    /// Whether `planned` is a variable of a series whose chunks span steps.
    pub(super) fn spans_steps(&self, planned: &PlannedField) -> bool {
        self.spec.spanning.contains(&planned.key())
    }

    /// What is written of `planned` along with `step`.
    pub(super) fn field_in(&self, planned: &PlannedField, step: &Dataset) -> Result<Field> {
        if self.spans_steps(planned) {
            return planned.in_all_steps(&self.dataset);
        }
        let in_step = planned.in_step(step)?;
        if planned.is_time_axis() && self.earlier_array(&planned.arrays[0].path).is_some() {
            let Sections {
                first_step,
                step_count,
                ..
            } = self.spec.sections;
            return in_step.along(0, first_step..step_count);
        }
        Ok(in_step)
    }

    /// The axis of `field`, which [`Self::field_in`] gave, along which it has several steps.
    pub(super) fn steps_axis(&self, planned: &PlannedField, field: &Field) -> Option<usize> {
        if self.spans_steps(planned) || planned.is_time_axis() {
            return Some(0);
        }
        field.axis_named(self.time_dim.as_ref()?)
    }

    /// Whether the arrays of `planned` have a time axis that its fields lack.
    pub(super) fn time_axis(&self, planned: &PlannedField) -> TimeAxis {
        if self.is_per_step(planned) {
            self.spec.time_axis
        } else {
            TimeAxis::Absent
        }
    }

    pub(super) fn bound(&self, planned: &PlannedField) -> FieldBound {
        self.spec.bounds[&planned.key()]
    }

    /// The bound of `planned` as it applies to its `field` in one step, as far as that is known
    /// without reading the values.
    pub(super) fn fidelity(&self, planned: &PlannedField, field: &Field) -> Fidelity {
        // What is added from another store has had its loss.
        let record = field.meaning.record.as_ref();
        let is_lossy = record.is_some_and(|record| !record.is_lossless());
        let bound = if self.earlier.is_some() && is_lossy {
            Bound::Lossless
        } else {
            self.bound(planned).bound
        };
        Fidelity::new(field, bound, &self.options.fill_values)
    }

    /// Whether a field that is held to `fidelity` keeps the chunks that it has in a store.
    pub(super) fn may_copy_chunks(&self, fidelity: &Fidelity) -> bool {
        let asks_for_layout = self.options.write != WriteOptions::default()
            || !self.options.all_chunk_rules().is_empty();
        let is_inherited = self.keeps_records || self.earlier.is_some();
        fidelity.is_lossless() && (is_inherited || !asks_for_layout)
    }

    /// Whether all values must be read once before they are encoded. A bound from the range needs
    /// that, and so do some codecs under any bound.
    pub(super) fn needs_first_pass(&self, fidelity: &Fidelity) -> bool {
        let codec_needs_it = self.options.write.codec.needs_survey() && !fidelity.is_lossless();
        fidelity.needs_survey() || codec_needs_it
    }

    /// About how many bytes are read for each step, which is how progress is counted.
    pub(super) fn bytes_read_per_step(&self) -> Result<u64> {
        let mut bytes = 0u64;
        for planned in &self.plan.fields {
            let field = planned.in_step(&self.first_step)?;
            let passes = if self.needs_first_pass(&self.fidelity(planned, &field)) {
                2
            } else {
                1
            };
            bytes = bytes.saturating_add(passes * field.stored_size());
        }
        Ok(bytes)
    }
}

fn cut_sections(
    dataset: &Dataset,
    field_sizes: &[u64],
    options: &PackOptions,
    earlier: Option<&Earlier>,
) -> Sections {
    let step_count = dataset.step_count();
    let Some(series) = &dataset.series else {
        return Sections::of_single_steps(step_count);
    };
    if let Some(earlier) = earlier {
        return Sections {
            first_step: earlier.step_count,
            step_count: earlier.step_count + step_count,
            length: earlier.most_steps_in_a_shard(),
        };
    }
    if options.write.no_shards {
        return Sections::of_single_steps(step_count);
    }
    let expected_steps = if options.append {
        MAX_STEPS_IN_A_GROWING_SHARD
    } else {
        step_count
    };
    Sections {
        step_count,
        ..Sections::to_fill_shards(expected_steps, field_sizes, series.growth())
    }
}

/// The size in the first step of each planned field that every step has. Refuses a dataset that is
/// too large to go through.
fn checked_field_sizes(
    dataset: &Dataset,
    first_step: &Dataset,
    plan: &StorePlan,
) -> Result<Vec<u64>> {
    let mut sizes = Vec::new();
    let mut step_bytes = 0u64;
    for planned in &plan.fields {
        let size = planned.in_step(first_step)?.stored_size();
        step_bytes = step_bytes.saturating_add(size);
        if planned.is_per_step() {
            sizes.push(size);
        }
    }
    let total_bytes = step_bytes.saturating_mul(dataset.step_count() as u64);
    limits::check_size(total_bytes).about(&dataset.name)?;
    Ok(sizes)
}

/// The file system at `output` is tried only if some names could clash in it.
fn file_name_case(first_step: &Dataset, output: &Path) -> FileNameCase {
    if has_names_that_differ_only_in_case(first_step) && ignores_case(folder_of(output)) {
        FileNameCase::Insensitive
    } else {
        FileNameCase::Sensitive
    }
}

fn has_names_that_differ_only_in_case(step: &Dataset) -> bool {
    let names = step
        .variables()
        .chain(step.groups.keys().map(String::as_str));
    let mut first_spellings = HashMap::new();
    for part in names.flat_map(|name| name.split('/')) {
        let first_spelling = *first_spellings.entry(part.to_lowercase()).or_insert(part);
        if part != first_spelling {
            return true;
        }
    }
    false
}

/// Whether the file system of `folder` takes `t` and `T` for one name, as that of macOS does. This
/// makes a file there, and looks for it in capitals.
fn ignores_case(folder: &Path) -> bool {
    let Ok(probe) = tempfile::Builder::new()
        .prefix(".fieldpack-")
        .tempfile_in(folder)
    else {
        return false;
    };
    let name = probe.path().file_name();
    name.is_some_and(|name| folder.join(name.to_ascii_uppercase()).exists())
}
