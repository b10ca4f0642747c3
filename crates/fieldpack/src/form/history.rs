//! What the groups of a store say about each step.
//!
//! That is known only once every step has been opened, so it is gathered while they are written.
//! Each step gives a [`History`] of its own, and those are joined in order. They can be kept in a
//! journal or sent between processes on the way.

use std::collections::BTreeMap;

use fieldpack_dataset::{Attributes, Dataset, ValidRange};
use fieldpack_plasma::TensorOrder;
use fieldpack_runtime::{Error, Result};
use fieldpack_zarr::{GroupNode, Store};
use serde::{Deserialize, Serialize};

use super::{
    changes::{AttributeKey, AttributeOwner, AttributeSnapshot, Changes},
    group::FormGroup,
    plan::StorePlan,
};

/// The sizes and the attributes of consecutive steps. The default has no steps.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct History {
    /// The root attributes of the first step, in their order.
    root_attrs: Attributes,
    /// One for each step.
    counts: Vec<StepCounts>,
    /// The attributes at both ends, from which the changes between two histories are found.
    first: AttributeSnapshot,
    last: AttributeSnapshot,
    changes: Changes,
}

/// The lengths of one step's lists. The stored arrays do not show them, since those are as long as
/// the longest step needs.
#[derive(Default, Serialize, Deserialize)]
struct StepCounts {
    leaves: usize,
    bricks: usize,
    /// By population, how many cells have a distribution.
    cells: BTreeMap<String, usize>,
}

impl History {
    /// The history of one step. This indexes its refined mesh, if the store is to have that.
    pub(crate) fn of_step(step: &Dataset, plan: &StorePlan) -> Result<Self> {
        let mut counts = StepCounts::default();
        for population in &step.populations {
            counts
                .cells
                .insert(population.name.clone(), population.cell_count);
        }
        if plan.has_refined_mesh() {
            let index = step.refined_mesh()?.index()?;
            counts.leaves = index.leaf_count();
            counts.bricks = index.bricks().rows().len();
        }
        let root_attrs = TensorOrder::recorded(step);
        let snapshot = AttributeSnapshot::of(step, &root_attrs, &plan.names());
        Ok(Self {
            root_attrs,
            counts: vec![counts],
            first: snapshot.clone(),
            last: snapshot,
            changes: Changes::default(),
        })
    }

    /// The history of all steps of `store`, which opens as `stored` and is to grow by `plan`. It
    /// comes from the metadata alone.
    pub(crate) fn of_store(store: &Store, stored: &Dataset, plan: &StorePlan) -> Result<Self> {
        let step_count = stored.step_count();
        let snapshot = |index| {
            let step = stored.step(index)?;
            Ok::<_, Error>(AttributeSnapshot::of(&step, &step.attrs, &plan.names()))
        };
        let mut history = Self {
            root_attrs: stored.attrs.clone(),
            counts: Vec::new(),
            first: snapshot(0)?,
            last: snapshot(step_count - 1)?,
            changes: Changes::default(),
        };
        history.counts.resize_with(step_count, StepCounts::default);
        for group in FormGroup::all_in(store, store.format())?.into_values() {
            history.take_lists_of(group);
        }
        Ok(history)
    }

    /// The inverse of [`Self::completed`].
    fn take_lists_of(&mut self, group: FormGroup) {
        match group {
            FormGroup::Refined(mesh) => {
                let counts = mesh
                    .leaf_counts
                    .into_iter()
                    .zip(mesh.brick_counts.unwrap_or_default());
                for (step, (leaves, bricks)) in self.counts.iter_mut().zip(counts) {
                    step.leaves = leaves;
                    step.bricks = bricks;
                }
            }
            FormGroup::Distributions(distributions) => {
                for (step, count) in self.counts.iter_mut().zip(distributions.cell_counts) {
                    step.cells.insert(distributions.population.clone(), count);
                }
            }
            FormGroup::Steps(steps) => self.changes = steps.changes,
            FormGroup::Uniform(_) | FormGroup::Triangles(_) => {}
        }
    }

    /// Adds the steps that come next.
    pub(crate) fn append(&mut self, later: Self) {
        let step_count = self.counts.len();
        if step_count == 0 {
            *self = later;
            return;
        }
        self.changes
            .add_differences(step_count, &self.last, &later.first);
        self.changes.append(later.changes, step_count);
        self.counts.extend(later.counts);
        self.last = later.last;
    }

    /// The attributes of the store's root.
    pub(crate) fn root_attributes(&self) -> Attributes {
        self.root_attrs.clone()
    }

    /// The attributes that give a variable's valid range and change at some step.
    ///
    /// The variable's arrays must not have them, or other programs would mask the values of later
    /// steps by the first one's range. They are stored as changes at step 0 instead.
    pub(crate) fn changing_valid_ranges(&self) -> impl Iterator<Item = &AttributeKey> {
        self.changes.keys().filter(|key| {
            matches!(key.owner, AttributeOwner::Variable(_))
                && ValidRange::ATTRIBUTES.contains(&key.name.as_str())
        })
    }

    /// Every group of `plan`, once the history has all steps.
    pub(crate) fn groups(&self, plan: &StorePlan) -> Vec<GroupNode> {
        let mut groups = Vec::new();
        for (path, attrs) in plan.source_groups.clone() {
            groups.push(GroupNode { path, attrs });
        }
        for (path, group) in &plan.form_groups {
            groups.push(GroupNode {
                path: path.clone(),
                attrs: self.completed(group.clone()).to_attributes(),
            });
        }
        groups
    }

    /// Fills in the lists that a planned group has for the steps.
    fn completed(&self, mut group: FormGroup) -> FormGroup {
        match &mut group {
            FormGroup::Refined(mesh) => {
                mesh.leaf_counts = self.counts.iter().map(|step| step.leaves).collect();
                mesh.brick_counts = Some(self.counts.iter().map(|step| step.bricks).collect());
            }
            FormGroup::Distributions(distributions) => {
                let population = &distributions.population;
                let count = |step: &StepCounts| step.cells.get(population).copied().unwrap_or(0);
                distributions.cell_counts = self.counts.iter().map(count).collect();
            }
            FormGroup::Steps(steps) => steps.changes = self.changes_to_store(),
            FormGroup::Uniform(_) | FormGroup::Triangles(_) => {}
        }
        group
    }

    fn changes_to_store(&self) -> Changes {
        let mut changes = self.changes.clone();
        for key in self.changing_valid_ranges() {
            if let Some(value) = self.first.values.get(key) {
                changes.add(key, 0, value.clone());
            }
        }
        changes
    }
}

#[cfg(test)]
mod tests {
    use fieldpack_array::Array;
    use fieldpack_dataset::Field;

    use super::*;
    use crate::form::FileNameCase;

    /// The history of steps whose one variable has these values of an attribute.
    fn history(attribute: &str, values: &[i32]) -> History {
        let mut history = History::default();
        for &value in values {
            let field = Field::from_array("v", Array::vector(&[0.0f32]));
            let step = Dataset::of("step", "memory", field.with_attr(attribute, value));
            let plan = StorePlan::new(&step, None, &["v".into()], FileNameCase::Sensitive);
            history.append(History::of_step(&step, &plan).unwrap());
        }
        history
    }

    fn stored_changes(history: &History) -> Vec<String> {
        history.changes_to_store().into()
    }

    #[test]
    fn a_change_between_two_histories_is_found_after_a_trip_through_json() {
        let mut joined = history("gain", &[1, 1, 2]);
        let later = serde_json::to_string(&history("gain", &[3, 3, 1])).unwrap();
        joined.append(serde_json::from_str(&later).unwrap());
        assert_eq!(
            stored_changes(&joined),
            [r#"{"of":{"variable":"v"},"name":"gain","steps":[2,3,5],"values":[2,3,1]}"#]
        );
        assert_eq!(joined.changing_valid_ranges().count(), 0);
    }

    #[test]
    fn a_valid_range_that_changes_is_a_change_from_the_first_step_on() {
        assert_eq!(
            history("valid_max", &[5, 5])
                .changing_valid_ranges()
                .count(),
            0
        );
        assert_eq!(
            stored_changes(&history("valid_max", &[5, 5, 9])),
            [r#"{"of":{"variable":"v"},"name":"valid_max","steps":[0,2],"values":[5,9]}"#]
        );
    }
}
