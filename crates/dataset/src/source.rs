//! What a format implements to supply the values of a field.
//!
//! Only [`Source::read`] is required. The other methods tell callers how to read cheaply.

use std::{any::Any, sync::Arc};

use fieldpack_array::{Array, Layout, Region, View, ViewMut};
use fieldpack_runtime::Result;
use fieldpack_zfp::Decoder;

use crate::{
    Field,
    accelerator::Accelerator,
    patches::{Batch, Patches},
};

/// Where a [`Field`]'s values come from.
pub trait Source: Send + Sync {
    /// Fills `output` with the values of `region`.
    ///
    /// The field has checked that the region is within it and not empty, and that `output` has its
    /// type and the region's shape. `output` may have any strides.
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()>;

    /// Gives `batch` every value of `patches`. They are within the field, and not empty.
    /// Returns false, having given nothing, if reading them one by one is as good.
    fn read_patches(&self, _patches: &Patches, _batch: &dyn Batch) -> Result<bool> {
        Ok(false)
    }

    /// Does the work of [`Field::forward`] with ZFP streams left undecoded.
    /// Returns false, having sent nothing, if the source has no such streams.
    fn forward(
        &self,
        _region: &Region,
        _destination: &Layout,
        _receiver: &dyn Receiver,
    ) -> Result<bool> {
        Ok(false)
    }

    /// The array that holds the values at the field's indices, if they are in aligned memory.
    /// It may be longer than the field.
    fn in_memory(&self) -> Option<&Array> {
        None
    }

    /// The array on a device that holds the values at the field's indices, if that can encode them.
    fn accelerator(&self) -> Option<&dyn Accelerator> {
        None
    }

    /// Which regions are cheap to read. `None` means any, in C order.
    fn tiling(&self) -> Option<Tiling> {
        None
    }

    /// Whether each read computes its values anew, at a cost that may be far above that of a file.
    fn is_costly(&self) -> bool {
        false
    }

    /// Where another source has exactly the values of `region`, if this one only passes them on.
    fn passes_on(&self, _region: &Region) -> Option<Origin> {
        None
    }

    /// The source itself, for a format that must know it again in an [`Origin`].
    fn as_any(&self) -> Option<&dyn Any> {
        None
    }

    /// The source as a [`Sparse`] one, if most of it is known to be the fill value.
    fn as_sparse(&self) -> Option<&dyn Sparse> {
        None
    }

    /// The field of which the source is one slab, if it is that.
    fn as_slab(&self) -> Option<Slab<'_>> {
        None
    }
}

/// All of a field at one index of its first axis.
pub struct Slab<'a> {
    pub(crate) whole: &'a Field,
    pub(crate) index: usize,
}

/// The source that values really come from, and where it has them. With that, a format can know
/// its own chunks again, and copy them without decoding.
pub struct Origin {
    /// The last source of the chain.
    pub source: Arc<dyn Source>,
    /// It may have more axes than the field that was asked, each of length 1.
    pub region: Region,
}

/// How a source keeps its values, and so which regions are cheap to read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tiling {
    /// The shape of a *granule*: a box that the source can only fetch whole, such as a chunk.
    pub granule: Vec<usize>,
    /// The source's axes, from the slowest to the fastest.
    pub axes: Vec<usize>,
}

impl Tiling {
    /// The tiling of an array with `layout` in which any element can be fetched alone.
    pub fn dense(layout: &Layout) -> Self {
        Self {
            granule: vec![1; layout.shape.len()],
            axes: layout.axes(),
        }
    }
}

/// A [`Source`] that knows which of its parts hold only the fill value.
pub trait Sparse {
    /// Cuts the source into tiles of shape `tile`, and gives the indices of those that hold
    /// anything but the fill value, ascending. Tiles outside `within` may be left out.
    fn occupied(&self, within: &Region, tile: &[usize]) -> Result<Vec<Vec<usize>>>;
}

/// Puts a region together from parts, which come in any order and from any threads. The GPU has one
/// of these.
pub trait Receiver: Sync {
    /// Takes a part that is a ZFP stream of 1 to 3 dimensions.
    fn stream(&self, coded: Coded) -> Result<()>;

    /// Takes a part that belongs at `place`, and that `read` decodes into memory of the receiver's.
    fn values(&self, place: &Layout, read: ReadValues) -> Result<()>;

    /// Takes a part in which every element has these bytes.
    fn constant(&self, place: &Layout, element: &[u8]) -> Result<()>;
}

/// Fills a view that has the shape of a part.
pub type ReadValues<'a> = &'a mut dyn FnMut(&mut ViewMut) -> Result<()>;

/// A box of the array that a ZFP stream holds, and where that box belongs.
pub struct Coded<'a> {
    /// The stream.
    pub decoder: Decoder<'a>,
    /// The box's first index in the stream's array.
    pub origin: Vec<usize>,
    /// The box's shape and its place in the destination, with the stream's axes.
    pub place: Layout,
}

impl Source for View<'_> {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        output.copy_from(&self.region(region));
        Ok(())
    }

    fn tiling(&self) -> Option<Tiling> {
        Some(Tiling::dense(self.layout()))
    }
}

impl Source for Array {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        self.view().read(region, output)
    }

    fn in_memory(&self) -> Option<&Array> {
        Some(self)
    }

    fn tiling(&self) -> Option<Tiling> {
        Some(Tiling::dense(self.layout()))
    }
}
