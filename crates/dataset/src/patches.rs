//! Boxes of one shape that are read together, and where their values go.

use std::ops::Range;

use fieldpack_array::{Region, ViewMut};
use fieldpack_runtime::Result;

/// Boxes of one shape, each at its own place in a field. They may overlap.
#[derive(Clone, Debug)]
pub struct Patches {
    /// For each patch in turn, its first index along each axis.
    starts: Vec<usize>,
    /// It has at least one axis.
    shape: Vec<usize>,
}

impl Patches {
    /// No patches yet.
    pub(crate) fn of_shape(shape: Vec<usize>) -> Self {
        debug_assert!(!shape.is_empty());
        Self {
            starts: Vec::new(),
            shape,
        }
    }

    /// Adds the patch that begins at `start`, which has an index for each axis.
    pub(crate) fn push(&mut self, start: impl IntoIterator<Item = usize>) {
        self.starts.extend(start);
        debug_assert!(self.starts.len().is_multiple_of(self.shape.len()));
    }

    /// The shape of each.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The numbers of the patches, from zero.
    pub fn numbers(&self) -> Range<usize> {
        0..self.starts.len() / self.shape.len()
    }

    /// The first index of a patch.
    pub fn start(&self, patch: usize) -> &[usize] {
        let rank = self.shape.len();
        &self.starts[patch * rank..][..rank]
    }

    /// The box of a patch.
    pub fn region(&self, patch: usize) -> Region {
        Region {
            start: self.start(patch).to_vec(),
            shape: self.shape.clone(),
        }
    }
}

/// Fills the array that it is given.
pub type Fill<'a> = &'a mut dyn FnMut(&mut ViewMut) -> Result<()>;

/// Takes the values of [`Patches`] part by part, in any order and from any thread.
pub trait Batch: Sync {
    /// Calls `fill` once, with an array for `part` of a patch. `part` counts from the patch's start.
    /// The array has the source's type, and any strides.
    fn put(&self, patch: usize, part: &Region, fill: Fill) -> Result<()>;
}
