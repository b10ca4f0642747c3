//! Decides how one array is stored: its values, options, chunks and codec.
//!
//! The first step settles that for all steps. The outcome, an [`ArrayLayout`], goes into the
//! journal, so that later sections, resumed runs and other processes all write the array alike.

use fieldpack_array::Order;
use fieldpack_bound::Fidelity;
use fieldpack_dataset::{Field, number};
use fieldpack_runtime::Result;
use fieldpack_zarr::{
    ArrayLayout, ArrayRequest, ArrayWriter, ChunkSize, Codec, Content, Growth, Journal,
    WriteOptions,
};

use super::{
    chunk_rule::ChunkWish,
    chunks::{self, TimeAxis},
    job::{Job, MAX_STEPS_IN_A_GROWING_SHARD},
    output::entry,
};
use crate::{
    form::{ArrayPart, FieldKind, PlannedField},
    limits,
};

const FILL_VALUE_ATTRIBUTE: &str = "_FillValue";
/// A shard of a store that is to grow spans steps up to this size, before compression.
const GROWING_SHARD_BYTES: u64 = 4 << 20;

/// One of the arrays of a planned field, in a job.
#[derive(Clone, Copy)]
pub(super) struct JobArray<'a> {
    job: &'a Job,
    planned: &'a PlannedField,
    /// Its index among the field's arrays.
    pub index: usize,
}

impl<'a> JobArray<'a> {
    /// Each array of `planned`.
    pub(super) fn all_of(job: &'a Job, planned: &'a PlannedField) -> impl Iterator<Item = Self> {
        (0..planned.arrays.len()).map(move |index| Self {
            job,
            planned,
            index,
        })
    }

    fn part(self) -> ArrayPart {
        self.planned.arrays[self.index].part
    }

    pub(super) fn path(self) -> &'a str {
        &self.planned.arrays[self.index].path
    }

    /// What the array holds of `field`, which is the planned field in one step.
    pub(super) fn values(self, field: &Field) -> Result<Field> {
        let mut values = self.part().of(field)?;
        // A variable that earlier steps lacked must read as missing there, in any program.
        if self.job.earlier.is_some() && self.job.earlier_array(self.path()).is_none() {
            values.meaning.set_unwritten(None);
        }
        // The first fill value that the user gave is declared, so that xarray masks it.
        let data_type = values.data_type();
        if let Some(&fill) = self.job.options.fill_values.first()
            && self.planned.kind == FieldKind::Variable
            && data_type.is_float()
            && !values.attrs().contains_key(FILL_VALUE_ATTRIBUTE)
        {
            let fill = number(data_type.nearest_float(fill));
            return Ok(values.with_attr(FILL_VALUE_ATTRIBUTE, fill));
        }
        Ok(values)
    }

    /// A writer with the layout that is in the journal. If there is none, one is chosen on `field`,
    /// which is held to `fidelity`, and is put there.
    pub(super) fn begin(
        self,
        field: &Field,
        fidelity: &Fidelity,
        journal: &Journal,
    ) -> Result<ArrayWriter> {
        let values = self.values(field)?;
        let layout = journal.once(&self.layout_entry(), || {
            self.choose_layout(&values, fidelity)
        })?;
        let writer = self.writer(layout, &values)?;
        limits::check_shards(writer.object_count(self.job.spec.sections.step_count))?;
        Ok(writer)
    }

    /// The layout that it was written with, if it has been begun.
    pub(super) fn chosen_layout(self, journal: &Journal) -> Result<Option<ArrayLayout>> {
        journal.get(&self.layout_entry())
    }

    /// `values` are the array's in any step. They give it its type and attributes.
    pub(super) fn writer(self, layout: ArrayLayout, values: &Field) -> Result<ArrayWriter> {
        let mut writer = ArrayWriter::new(layout, values, &self.write_options(values)?)?;
        if let Some(prepared) = self.job.prepared.get(&self.planned.name) {
            writer = writer.with_prepared(prepared.chunks.clone())?;
        }
        Ok(match self.growth(values)? {
            Some(growth) => writer.growing(growth),
            None => writer,
        })
    }

    /// How the array follows earlier steps, if its store grows and it has a time axis.
    fn growth(self, values: &Field) -> Result<Option<Growth>> {
        let axis = match self.job.time_axis(self.planned) {
            TimeAxis::Leading => Some(0),
            TimeAxis::Absent => self.job.steps_axis(self.planned, values),
        };
        let Some(axis) = axis.filter(|_| self.job.options.append) else {
            return Ok(None);
        };
        let Some(earlier) = &self.job.earlier else {
            return Ok(Some(Growth::of_new_array(axis, 0)));
        };
        Ok(Some(match earlier.array(self.path()) {
            Some(array) => Growth::of_array(&earlier.store, array, axis)?,
            // A new time axis gets the times of all steps.
            None if self.planned.is_time_axis() => Growth::of_new_array(axis, 0),
            None => Growth::of_new_array(axis, earlier.step_count),
        }))
    }

    fn layout_entry(self) -> String {
        entry::layout(&self.planned.key(), self.index)
    }

    pub(super) fn choose_layout(self, values: &Field, fidelity: &Fidelity) -> Result<ArrayLayout> {
        let user_chunk = self.user_chunk(values)?;
        let (mut chunk, mut large_chunk) = match user_chunk.clone() {
            Some(chunk) => (chunk, None),
            None => (
                self.default_chunk(values, self.job.options.write.codec.chunk_size()),
                Some(self.default_chunk(values, ChunkSize::Large)),
            ),
        };
        // A string is one element of the stored array.
        let outer_rank = values.outer_rank();
        if outer_rank < chunk.len() {
            chunk[outer_rank] = values.shape()[outer_rank];
            large_chunk = None;
        }
        let request = ArrayRequest {
            path: self.path(),
            field: values,
            fidelity,
            content: self.content(),
            chunk,
            large_chunk,
            capacity: self.shard_capacity(values),
            max_steps: self.max_steps_in_a_shard(values),
            is_to_grow: self.job.options.append,
            options: &self.write_options(values)?,
        };
        if let Some(array) = self.job.earlier_array(self.path()) {
            return ArrayLayout::of_existing(&request, &array.metadata);
        }
        if self.job.may_copy_chunks(fidelity)
            && let Some(layout) =
                ArrayLayout::for_copying(&request, self.job.dataset.inputs.len() <= 1)
        {
            return Ok(layout);
        }
        ArrayLayout::choose(&request)
    }

    fn has_time_axis(self) -> bool {
        self.job.time_axis(self.planned) == TimeAxis::Leading
    }

    /// The shape that `values` may have in a later step.
    fn capacity(self, values: &Field) -> Vec<usize> {
        if self.has_time_axis() && self.planned.has_varying_length(self.part()) {
            chunks::capacity_with_growth(values, self.job.spec.growth)
        } else {
            values.shape().to_vec()
        }
    }

    /// The axis of `values` along which later runs are to add steps.
    fn growing_axis(self, values: &Field) -> Option<usize> {
        let axis = self.job.steps_axis(self.planned, values);
        axis.filter(|_| self.job.options.append)
    }

    /// The shape that shards are planned for.
    fn shard_capacity(self, values: &Field) -> Vec<usize> {
        let mut capacity = self.capacity(values);
        if let Some(axis) = self.growing_axis(values) {
            capacity[axis] = 1;
            let step_values: usize = capacity.iter().product();
            let step_bytes = (step_values * values.data_type().size()) as u64;
            let one_chunk = self.default_chunk(values, ChunkSize::Small)[axis];
            let max_steps = MAX_STEPS_IN_A_GROWING_SHARD * one_chunk;
            capacity[axis] = steps_in_a_growing_shard(step_bytes, max_steps);
        }
        capacity
    }

    fn max_steps_in_a_shard(self, values: &Field) -> Option<usize> {
        let mut max_steps = self.job.spec.sections.length;
        if self.job.options.append {
            max_steps = steps_in_a_growing_shard(values.byte_size(), max_steps);
        }
        self.has_time_axis().then_some(max_steps)
    }

    fn default_chunk(self, values: &Field, size: ChunkSize) -> Vec<usize> {
        let mut capacity = self.capacity(values);
        let Some(axis) = self.growing_axis(values) else {
            return chunks::default_shape(values, &capacity, self.content(), size);
        };
        capacity[axis] = 1;
        let of_one_step = chunks::default_shape(values, &capacity, self.content(), size);
        chunks::spanning_few_steps(of_one_step, axis)
    }

    /// What its values are, to a codec.
    fn content(self) -> Content {
        if self.planned.kind == FieldKind::Distributions {
            return Content::Blocks;
        }
        let has_finer_leaves = self.planned.arrays.len() > 1;
        match self.part() {
            ArrayPart::FinerLeaves => Content::Cubes,
            ArrayPart::Overview if has_finer_leaves => Content::Overview,
            ArrayPart::Overview | ArrayPart::Whole => Content::Grid,
        }
    }

    /// The user's chunk shape, if there is one and it applies to this array.
    pub(super) fn user_chunk(self, values: &Field) -> Result<Option<Vec<usize>>> {
        if !self.planned.takes_user_chunks(self.part()) {
            return Ok(None);
        }
        let spans_steps = self.job.spans_steps(self.planned);
        let one_step = self.one_step_of(values)?;
        let wish = match self.job.chunk_wish(self.planned, &one_step) {
            Some(wish) => wish,
            None if spans_steps => ChunkWish::of_nothing(&one_step),
            None => return Ok(None),
        };
        let mut sides = wish.sides;
        if spans_steps {
            sides.insert(0, Some(wish.steps));
        }
        let mut capacity = self.capacity(values);
        let size = self.job.options.write.codec.chunk_size();
        let default_for =
            |open: &[usize]| chunks::default_shape(values, open, self.content(), size);
        let chunk = chunks::with_given_sides(&sides, &capacity, default_for);
        if let Some(axis) = self.growing_axis(values) {
            capacity[axis] = capacity[axis].max(chunk[axis]);
        }
        Ok(Some(chunks::without_waste(chunk, &capacity)))
    }

    /// One step of `values`, if they are all steps of a series. The user's options are about that.
    fn one_step_of(self, values: &Field) -> Result<Field> {
        if self.job.spans_steps(self.planned) {
            values.slab(0)
        } else {
            Ok(values.clone())
        }
    }

    /// The user's options, as far as they apply to this array.
    pub(super) fn write_options(self, values: &Field) -> Result<WriteOptions> {
        let mut options = self.job.options.write.clone();
        if values.text().is_some() {
            // Codecs for numbers would fail on text in other programs, and so would a shard of a scalar.
            let is_scalar = values.outer_rank() == 0 && !self.has_time_axis();
            return Ok(WriteOptions {
                codec: Codec::Zstd,
                no_shards: options.no_shards || is_scalar,
                ..WriteOptions::default()
            });
        }
        if !self.planned.kind.takes_user_layout() {
            options.sub_byte = None;
        }
        options.order = if self.planned.takes_user_chunks(self.part()) {
            let time_axis = self.job.spec.time_axis;
            let order = chunks::fit_order(&options.order, &self.one_step_of(values)?, time_axis);
            order.unwrap_or(Order::C)
        } else {
            Order::C
        };
        Ok(options)
    }
}

/// A power of two, if `max_steps` is one.
fn steps_in_a_growing_shard(step_bytes: u64, max_steps: usize) -> usize {
    let fitting = (GROWING_SHARD_BYTES / step_bytes.max(1)).max(1);
    max_steps.min(1 << fitting.ilog2())
}
