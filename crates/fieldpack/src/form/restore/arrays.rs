//! The arrays of a store by their paths, whole and at one step.

use fieldpack_dataset::Field;
use fieldpack_runtime::{Context, Error, Result, bail, ensure, error};
use fieldpack_zarr::Store;
use indexmap::IndexMap;

use crate::form::paths::{BLOCK_DIM, CELL_DIM, TIME};

pub(super) struct StoreArrays {
    /// Each is a field whose name is its path.
    by_path: IndexMap<String, Field>,
    /// Why the arrays at other paths cannot be read.
    unreadable: IndexMap<String, Error>,
}

impl StoreArrays {
    pub(super) fn new(store: &Store, unreadable: IndexMap<String, Error>) -> Result<Self> {
        let mut by_path = IndexMap::new();
        for array in &store.arrays {
            by_path.insert(array.path.clone(), store.field(array)?);
        }
        Ok(Self {
            by_path,
            unreadable,
        })
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &String> {
        self.by_path.keys()
    }

    /// The arrays whose chunks have several steps, by their paths.
    pub(super) fn spanning_steps(&self) -> impl Iterator<Item = (&String, &Field)> {
        let arrays = self.by_path.iter();
        arrays.filter(|(_, array)| has_time_axis(array) && array.tiling().granule[0] > 1)
    }

    /// `step` is absent if the store is no series.
    pub(super) fn at_step(&self, step: Option<usize>) -> StepArrays<'_> {
        StepArrays { arrays: self, step }
    }

    /// Refuses an array whose time axis has another length.
    pub(super) fn check_step_count(&self, step_count: usize) -> Result<()> {
        for (path, array) in &self.by_path {
            ensure!(
                !has_time_axis(array) || array.shape()[0] == step_count,
                Damaged,
                "{path} does not have the {step_count} steps of its series"
            );
        }
        Ok(())
    }

    /// The size of one step of all lists of cells and of blocks in a series. They are as long as
    /// their longest step, so no step can be larger than the first by more than this.
    pub(super) fn list_bytes_per_step(&self) -> u64 {
        let mut total = 0u64;
        for array in self.by_path.values() {
            if let [_, dim, ..] = array.dims()
                && (dim == CELL_DIM || dim == BLOCK_DIM)
            {
                let step_count = array.shape()[0].max(1) as u64;
                total = total.saturating_add(array.byte_size() / step_count);
            }
        }
        total
    }
}

/// The arrays as one step has them, without their time axes.
#[derive(Clone, Copy)]
pub(super) struct StepArrays<'a> {
    arrays: &'a StoreArrays,
    step: Option<usize>,
}

impl StepArrays<'_> {
    pub(super) fn get(self, path: &str) -> Result<Field> {
        let Some(array) = self.arrays.by_path.get(path) else {
            if let Some(cause) = self.arrays.unreadable.get(path) {
                return Err(cause.clone());
            }
            bail!(Damaged, "the array {path} is missing");
        };
        match self.step {
            Some(step) if has_time_axis(array) => array.slab(step).or_damaged(path),
            _ => Ok(array.clone()),
        }
    }

    /// This step's entry in a group's list that has a count for each step.
    pub(super) fn count_among(self, counts: &[usize]) -> Result<usize> {
        let count = counts.get(self.step.unwrap_or(0));
        count
            .copied()
            .ok_or_else(|| error!(Damaged, "a mesh lacks a step"))
    }
}

fn has_time_axis(array: &Field) -> bool {
    array.dims().first().is_some_and(|dim| dim == TIME)
}
