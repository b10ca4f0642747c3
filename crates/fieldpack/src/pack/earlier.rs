//! The store that a job adds steps to.

use std::collections::{HashMap, HashSet};

use fieldpack_dataset::{Dataset, SourceFile, Timeline};
use fieldpack_runtime::{Result, bail, ensure};
use fieldpack_zarr::{ArrayNode, Store};

use crate::form::{PlannedField, StorePlan};

/// A store as it is before it grows.
pub(super) struct Earlier {
    pub store: Store,
    /// What it opens as.
    pub dataset: Dataset,
    pub step_count: usize,
    /// The dimension that counts its steps.
    pub time_dim: String,
    /// The times of its steps and of those that are added.
    pub full_timeline: Timeline,
    /// The files that its steps came from.
    pub sources: Vec<SourceFile>,
    /// The options that it records.
    pub settings: Vec<String>,
    /// The index of each array among the store's, by its path.
    pub positions: HashMap<String, usize>,
}

impl Earlier {
    pub(super) fn array(&self, path: &str) -> Option<&ArrayNode> {
        Some(&self.store.arrays[*self.positions.get(path)?])
    }

    /// The axis of one of its arrays that counts the steps, if there is one.
    pub(super) fn time_axis_of(&self, array: &ArrayNode) -> Option<usize> {
        let mut dims = array.metadata.dims.iter();
        dims.position(|dim| dim.as_ref() == Some(&self.time_dim))
    }

    pub(super) fn has_lossy_variable_besides(&self, names: &[String]) -> bool {
        self.dataset.fields.iter().any(|field| {
            let record = field.meaning.record.as_ref();
            record.is_some_and(|record| !record.is_lossless()) && !names.contains(&field.name)
        })
    }

    /// The most steps that a shard spans, of the arrays of a series that are written step by step.
    pub(super) fn most_steps_in_a_shard(&self) -> usize {
        let arrays = self.store.arrays.iter();
        let timed = arrays.filter(|array| self.time_axis_of(array) == Some(0));
        timed.filter_map(steps_in_shard).max().unwrap_or(1)
    }

    /// Fits the `plan` of the new steps to the store. What the store has and does not grow is taken
    /// out. Refuses a plan that would leave any array behind.
    pub(super) fn fit(&self, plan: &mut StorePlan) -> Result<()> {
        plan.drop_spare_mesh_absent_from(&self.dataset);
        let mut planned_paths = HashSet::new();
        for planned in &plan.fields {
            self.check(planned)?;
            planned_paths.extend(planned.arrays.iter().map(|array| &array.path));
        }
        for array in &self.store.arrays {
            let name = array.metadata.notes.name.as_ref().unwrap_or(&array.path);
            ensure!(
                self.time_axis_of(array).is_none() || planned_paths.contains(&array.path),
                Unsupported,
                "the new steps have nothing for {name}"
            );
        }

        plan.fields.retain(|planned| {
            let array = self.array(&planned.arrays[0].path);
            array.is_none_or(|array| self.time_axis_of(array).is_some())
        });
        plan.keep_groups_of(&self.store)
    }

    fn check(&self, planned: &PlannedField) -> Result<()> {
        for planned_array in &planned.arrays {
            let path = &planned_array.path;
            let Some(array) = self.array(path) else {
                // The earlier steps would have no mesh for it.
                ensure!(
                    !planned.is_structure() || !planned.is_per_step(),
                    Unsupported,
                    "the new steps have {path}, which the earlier ones lack: pack the store and \
                     the inputs into a new one, with --skip for what is on that mesh"
                );
                continue;
            };
            if let Some(name) = &array.metadata.notes.name
                && *name != planned.name
            {
                bail!(
                    Unsupported,
                    "{} would take the place of {name}: pack the store and the inputs into a new one",
                    planned.name
                );
            }
        }
        Ok(())
    }
}

/// How many steps a shard spans, if an `array` of a series can be written step by step. Its chunks
/// must then span none, and its shards end where sections do.
pub(super) fn steps_in_shard(array: &ArrayNode) -> Option<usize> {
    let metadata = &array.metadata;
    let steps = metadata.shard_shape().map_or(1, |shard| shard[0]);
    (metadata.chunk_shape()[0] == 1 && steps.is_power_of_two()).then_some(steps)
}
