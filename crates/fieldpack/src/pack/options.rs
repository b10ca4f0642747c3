//! The options of a pack.

use std::num::NonZero;

use fieldpack_bound::Bound;
use fieldpack_zarr::WriteOptions;

use crate::form::NameFilter;

/// What to pack, and how. The default is everything, without loss.
#[derive(Clone, Debug, Default)]
pub struct PackOptions {
    /// The bound of every variable that has none of its own, apart from coordinates, geometry and
    /// short lists. Where several share it, it is tightened to a tenth of each one's typical
    /// magnitude.
    pub bound: Bound,
    /// Variables' own bounds. A population's distributions are called `vdf/NAME`.
    pub bounds: Vec<(String, Bound)>,
    /// The variables to pack. Empty means all.
    pub variables: Vec<String>,
    /// Variables to leave out.
    pub skip: Vec<String>,
    /// Values that mark missing data, besides those that the source declares.
    pub fill_values: Vec<f64>,
    /// The shape of a chunk, for the variables of its rank.
    pub chunks: Option<Vec<usize>>,
    /// The codec and the layout within a chunk.
    pub write: WriteOptions,
    /// Replaces a Zarr store at the output, once the new one is whole.
    pub overwrite: bool,
    /// Goes on with an interrupted run that had the same inputs and options.
    pub resume: bool,
    /// The most threads to use. The store does not depend on it. `None` means [`crate::threads`].
    pub threads: Option<NonZero<usize>>,
}

impl PackOptions {
    pub(super) fn name_filter(&self) -> NameFilter<'_> {
        NameFilter {
            only: &self.variables,
            skip: &self.skip,
        }
    }

    /// The bound that was given for `name`. Of several, the last counts.
    pub(super) fn bound_for(&self, name: &str) -> Option<Bound> {
        let (_, bound) = self.bounds.iter().rfind(|(variable, _)| variable == name)?;
        Some(*bound)
    }
}
