//! Reads many patches of a field into one array, as a model is trained on them.
//!
//! A request goes down through the fields that a field is made of, and each changes the
//! [`Patches`] into those of the next. It also wraps the [`Batch`], to change the values on their
//! way back. So a store at the bottom sees all patches at once, and can decode each part of one
//! straight into the caller's memory.

#[cfg(test)]
mod tests;

use std::{
    cell::Cell,
    sync::{Mutex, PoisonError},
};

use fieldpack_array::{Array, DataType, Region, ViewMut};
use fieldpack_runtime::{Context, Result, ensure, parallel};

use super::{Field, read::PIECE_BYTES};
use crate::patches::{Batch, Fill, Patches};

/// The most patches that are planned at once, which bounds the memory of a plan.
const MAX_PATCHES_AT_ONCE: usize = 1 << 16;

/// Reading batches.
impl Field {
    /// Patches of one `shape`, as an array in C order whose first axis counts them.
    ///
    /// `starts` has the first index of each patch in turn, with as many axes as `shape`. If the
    /// field has more, such as components, those are read whole. The values are those that
    /// [`Field::read`] gives, so read a [`Field::converted`] for another type.
    ///
    /// A store fetches each chunk once however many patches touch it, and decodes only the ZFP
    /// blocks that they need.
    ///
    /// ```
    /// use fieldpack_array::Array;
    /// use fieldpack_dataset::Field;
    ///
    /// let field = Field::from_array("counts", Array::of(&[0, 1, 2, 3, 4, 5], &[2, 3])?);
    /// let batch = field.read_many(&[1, 0, 0, 1], &[1, 2])?;
    /// assert_eq!(batch.shape(), [2, 1, 2]);
    /// assert_eq!(batch.values::<i32>(), [3, 4, 1, 2]);
    /// # Ok::<(), fieldpack_runtime::Error>(())
    /// ```
    pub fn read_many(&self, starts: &[usize], shape: &[usize]) -> Result<Array> {
        let mut batch = Array::zeros(self.data_type, &self.batch_shape(starts, shape)?)?;
        self.read_many_into(starts, shape, &mut batch.view_mut(), || Ok(()))?;
        Ok(batch)
    }

    /// As [`Field::read_many`], into an `output` of the field's type with any strides. A large
    /// batch is read in pieces, and an error from `proceed`, which follows each, stops the work.
    pub fn read_many_into(
        &self,
        starts: &[usize],
        shape: &[usize],
        output: &mut ViewMut,
        mut proceed: impl FnMut() -> Result<()>,
    ) -> Result<()> {
        let batch_shape = self.batch_shape(starts, shape)?;
        self.check_output(output.layout(), &batch_shape)?;
        if output.layout().is_empty() {
            return Ok(());
        }
        let patch_size = output.layout().byte_size() / batch_shape[0];
        let piece_len = (PIECE_BYTES / patch_size).clamp(1, MAX_PATCHES_AT_ONCE);
        let axes_left_out = self.shape.len() - shape.len();
        for (piece, starts) in starts.chunks(piece_len * shape.len()).enumerate() {
            let mut patches = Patches::of_shape(batch_shape[1..].to_vec());
            for start in starts.chunks(shape.len()) {
                let zeros = std::iter::repeat_n(0, axes_left_out);
                patches.push(start.iter().copied().chain(zeros));
            }
            let first = piece * piece_len;
            let numbers = first..first + patches.numbers().len();
            let output = output.region(&Region::whole(&batch_shape).with_range(0, numbers));
            self.read_patches(&patches, &Output::new(output, self.tiling().axes))?;
            proceed()?;
        }
        Ok(())
    }

    /// The shape of what [`Field::read_many`] gives. It is an error if a patch is outside the field.
    pub fn batch_shape(&self, starts: &[usize], shape: &[usize]) -> Result<Vec<usize>> {
        let rank = shape.len();
        ensure!(
            rank > 0,
            Usage,
            "patches need at least one axis, and each a start with an index for each axis"
        );
        ensure!(
            rank <= self.shape.len(),
            Usage,
            "patches of shape {shape:?} do not suit {} of shape {:?}",
            self.name,
            self.shape
        );
        ensure!(
            starts.len().is_multiple_of(rank),
            Usage,
            "each start needs {rank} indices, but there are {} in all",
            starts.len()
        );
        let mut region = Region::whole(&self.shape);
        region.shape[..rank].copy_from_slice(shape);
        for (patch, start) in starts.chunks(rank).enumerate() {
            region.start[..rank].copy_from_slice(start);
            self.check_region(&region)
                .about(format_args!("patch {patch}"))?;
        }
        Ok([&[starts.len() / rank], &region.shape[..]].concat())
    }

    /// Gives `batch` all values of `patches`, which are within the field and not empty.
    pub(super) fn read_patches(&self, patches: &Patches, batch: &dyn Batch) -> Result<()> {
        let is_read = self.source.read_patches(patches, batch)?;
        if is_read {
            return Ok(());
        }
        let whole = Region::whole(patches.shape());
        share_out(patches.numbers(), |patch| {
            let region = patches.region(patch);
            batch.put(patch, &whole, &mut |output| {
                self.source.read(&region, output)
            })
        })
    }
}

/// With an item for each thread, each takes its own. With fewer, each item uses all threads.
pub(super) fn share_out<Item: Send>(
    mut items: impl ExactSizeIterator<Item = Item> + Send,
    work: impl Fn(Item) -> Result<()> + Sync,
) -> Result<()> {
    if items.len() < parallel::threads() {
        return items.try_for_each(work);
    }
    parallel::for_each(items, work)
}

/// A larger spare array is freed, and not kept for the thread's next part.
const MAX_SPARE_BYTES: usize = 4 << 20;

thread_local! {
    static SPARE_ARRAYS: Cell<Vec<Array>> = const { Cell::new(Vec::new()) };
}

/// Lends `work` an array with unspecified values, in memory that this thread has used before.
pub(super) fn with_spare_array(
    data_type: DataType,
    shape: &[usize],
    axes: &[usize],
    work: impl FnOnce(&mut Array) -> Result<()>,
) -> Result<()> {
    let mut spares = SPARE_ARRAYS.take();
    let mut array = spares.pop().unwrap_or_default();
    SPARE_ARRAYS.set(spares);
    array.reuse(data_type, shape, axes)?;
    work(&mut array)?;
    if array.bytes().len() <= MAX_SPARE_BYTES {
        let mut spares = SPARE_ARRAYS.take();
        spares.push(array);
        SPARE_ARRAYS.set(spares);
    }
    Ok(())
}

/// The caller's array, whose first axis counts the patches.
struct Output<'a> {
    /// One for each patch. If the patches interleave in memory, one has them all.
    slabs: Vec<Mutex<ViewMut<'a>>>,
    data_type: DataType,
    /// The source's axes, from the slowest to the fastest.
    source_axes: Vec<usize>,
}

impl<'a> Output<'a> {
    fn new(mut whole: ViewMut<'a>, source_axes: Vec<usize>) -> Self {
        let data_type = whole.layout().data_type;
        let mut slabs = Vec::new();
        if whole.separable_axis() == Some(0) {
            for _ in 1..whole.layout().shape[0] {
                slabs.push(Mutex::new(whole.split_off(0, 1)));
            }
        }
        slabs.push(Mutex::new(whole));
        Self {
            slabs,
            data_type,
            source_axes,
        }
    }
}

impl Batch for Output<'_> {
    fn put(&self, patch: usize, part: &Region, fill: Fill) -> Result<()> {
        let (slab, patch_in_slab) = match &self.slabs[..] {
            [all] => (all, patch),
            each => (&each[patch], 0),
        };
        if let Ok(mut slab) = slab.try_lock() {
            return fill(&mut slab.map(|layout| layout.slab(patch_in_slab).region(part)));
        }
        // Another thread is at work in this memory, so only a copy waits for its turn.
        with_spare_array(self.data_type, &part.shape, &self.source_axes, |values| {
            fill(&mut values.view_mut())?;
            let mut slab = slab.lock().unwrap_or_else(PoisonError::into_inner);
            let mut place = slab.map(|layout| layout.slab(patch_in_slab).region(part));
            place.copy_from(&values.view());
            Ok(())
        })
    }
}
