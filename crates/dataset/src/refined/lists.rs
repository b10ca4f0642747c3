//! A refined variable as an array of `[leaf]` or `[leaf, component]`, in either order of leaves.

use fieldpack_array::{Array, Region, ViewMut};
use fieldpack_runtime::Result;

use super::variable::RefinedVariable;
use crate::source::{Origin, Source, Tiling};

/// The leaves in the order of their IDs, which is how users see them.
pub(crate) struct ListById {
    pub variable: RefinedVariable,
}

impl Source for ListById {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        let variable = &self.variable;
        // The whole list can go straight to the output, without a list of its IDs.
        let is_whole = region.shape == variable.list_shape(variable.mesh.leaf_count);
        let c_order: Vec<usize> = (0..region.shape.len()).collect();
        if is_whole
            && let Some(rows) = output.dense_bytes(&c_order)
            && variable.read_all_rows_if_quick(rows)?
        {
            return Ok(());
        }
        let ids = &variable.mesh.leaves()?[region.range(0)];
        variable.read_listed(ids, region, output)
    }
}

/// The leaves in the order of their places, which is how a store has them.
pub(crate) struct ListByPlace {
    pub variable: RefinedVariable,
}

impl Source for ListByPlace {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        self.variable.read_by_place(region, output)
    }

    fn passes_on(&self, region: &Region) -> Option<Origin> {
        let finer_count = self.variable.mesh.index().ok()?.finer_count();
        if region.range(0).end > finer_count {
            return None;
        }
        self.variable.source.origin_of_finer_leaves(region)
    }

    fn in_memory(&self) -> Option<&Array> {
        self.variable.loaded_planes.as_deref()
    }

    fn tiling(&self) -> Option<Tiling> {
        let rank = self.variable.list_shape(0).len();
        Some(Tiling {
            granule: vec![1; rank],
            axes: (0..rank).rev().collect(),
        })
    }
}
