//! The options of a pack.

use std::{borrow::Cow, num::NonZero};

use fieldpack_bound::Bound;
use fieldpack_dataset::Dataset;
use fieldpack_runtime::{Context, Result};
use fieldpack_zarr::WriteOptions;

use super::chunk_rule::ChunkRule;
use crate::{
    crop::{Crop, crop_if_asked},
    form::{KnownNames, NameFilter},
};

/// What to pack, and how. The default is everything, without loss.
#[derive(Clone, Debug, Default)]
pub struct PackOptions {
    /// The bound of every variable that has none of its own, apart from coordinates, geometry and
    /// short lists. Where several share it, it is tightened to a tenth of each one's typical
    /// magnitude.
    pub bound: Bound,
    /// Variables' own bounds. A population's distributions are called `vdf/NAME`.
    ///
    /// A name may be a pattern with `*` and `?`, which applies to data alone. A whole name beats
    /// a pattern, and otherwise the last one counts.
    pub bounds: Vec<(String, Bound)>,
    /// More such bounds, as [a file](crate::bounds_file) has them. Any of `bounds` beats these.
    pub file_bounds: Vec<(String, Bound)>,
    /// The variables to pack, as names or patterns. Empty means all.
    pub variables: Vec<String>,
    /// Variables to leave out.
    pub skip: Vec<String>,
    /// The part of the dataset to pack. `None` means all.
    pub region: Option<Crop>,
    /// Values that mark missing data, besides those that the source declares.
    pub fill_values: Vec<f64>,
    /// The shape of a chunk, for the variables of its rank.
    pub chunks: Option<Vec<usize>>,
    /// More such shapes: by the names of dimensions, with whole axes, or for some variables. One
    /// for a variable beats one for all, and otherwise the last that suits a variable counts.
    pub chunk_rules: Vec<ChunkRule>,
    /// The codec and the layout within a chunk.
    pub write: WriteOptions,
    /// Replaces a Zarr store at the output, once the new one is whole.
    pub overwrite: bool,
    /// Adds the dataset's steps to the store at the output, under the options that it records, or
    /// begins a store that is laid out to grow. Steps that the store has already are only checked.
    pub append: bool,
    /// Goes on with an interrupted run that had the same inputs and options.
    pub resume: bool,
    /// The most threads to use. The store does not depend on it. `None` means [`crate::threads`].
    pub threads: Option<NonZero<usize>>,
}

impl PackOptions {
    /// The rules for chunks, with the plain shape as the first.
    pub(super) fn all_chunk_rules(&self) -> Vec<ChunkRule> {
        let plain = self.chunks.as_deref().map(ChunkRule::of_shape);
        plain.into_iter().chain(self.chunk_rules.clone()).collect()
    }

    /// The part of `dataset` that is to be packed.
    pub(super) fn cropped<'a>(&self, dataset: &'a Dataset) -> Result<Cow<'a, Dataset>> {
        crop_if_asked(dataset, self.region.as_ref(), &self.variables, &self.skip)
    }

    /// Whether a process that writes some steps of a series can open only their files.
    pub fn suits_any_steps(&self) -> bool {
        self.region.as_ref().is_none_or(Crop::suits_any_steps)
    }

    /// Refuses a name or a pattern that stands for nothing in `dataset`.
    pub(super) fn name_filter(&self, dataset: &Dataset) -> Result<NameFilter> {
        let known = KnownNames::of(&[dataset]);
        NameFilter::new(&self.variables, &self.skip, &known).about(&dataset.name)
    }
}
