//! What the groups of a store say of each step. It is gathered while the steps are written.

use std::collections::BTreeMap;

use fieldpack_dataset::{Attributes, Dataset, ValidRange};
use fieldpack_plasma::TensorOrder;
use fieldpack_runtime::Result;
use serde::{Deserialize, Serialize};

use super::{
    Group, Plan,
    changes::{Changes, Key, Owner, Snapshot},
};

/// The facts of consecutive steps.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct History {
    /// Those of the first step.
    root_attrs: Attributes,
    counts: Vec<Counts>,
    first: Snapshot,
    last: Snapshot,
    changes: Changes,
}

/// The lengths of one step's lists.
#[derive(Default, Serialize, Deserialize)]
struct Counts {
    leaves: usize,
    bricks: usize,
    /// How many cells have a distribution, for each population.
    cells: BTreeMap<String, usize>,
}

impl History {
    /// That of one step.
    pub(crate) fn of(step: &Dataset, plan: &Plan) -> Result<Self> {
        let populations = step.populations.iter();
        let cells = populations
            .map(|each| (each.name.clone(), each.cell_count))
            .collect();
        let mut counts = Counts {
            cells,
            ..Counts::default()
        };
        if plan.has_refined_mesh() {
            let index = step.refined_mesh()?.index()?;
            counts.leaves = index.leaf_count();
            counts.bricks = index.bricks().rows().len();
        }
        let root_attrs = TensorOrder::recorded(step);
        let first = Snapshot::of(step, &root_attrs, &plan.names());
        Ok(Self {
            root_attrs,
            counts: vec![counts],
            last: first.clone(),
            first,
            changes: Changes::default(),
        })
    }

    /// Adds the steps that come next.
    pub(crate) fn extend(&mut self, later: Self) {
        if self.counts.is_empty() {
            *self = later;
            return;
        }
        let offset = self.counts.len();
        self.changes.add_step(offset, &self.last, &later.first);
        self.changes.add_later(later.changes, offset);
        self.counts.extend(later.counts);
        self.last = later.last;
    }

    /// Those of the first step.
    pub(crate) fn root_attributes(&self) -> Attributes {
        self.root_attrs.clone()
    }

    /// The attributes of first steps that an array must not have for all: valid ranges that change,
    /// by which other programs would mask the values of later steps.
    pub(crate) fn only_of_the_first_step(&self) -> impl Iterator<Item = &Key> {
        let is_range = |key: &&Key| {
            matches!(key.of, Owner::Variable(_)) && ValidRange::ATTRIBUTES.contains(&&*key.name)
        };
        self.changes.keys().filter(is_range)
    }

    /// Fills in the lists that `group` has for the steps.
    pub(super) fn complete(&self, group: &mut Group) {
        let steps = self.counts.iter();
        match group {
            Group::Refined {
                leaf_counts,
                brick_counts,
                ..
            } => {
                *leaf_counts = steps.clone().map(|step| step.leaves).collect();
                *brick_counts = Some(steps.map(|step| step.bricks).collect());
            }
            Group::Distributions {
                population,
                cell_counts,
                ..
            } => {
                *cell_counts = steps
                    .map(|step| step.cells.get(population).copied().unwrap_or(0))
                    .collect();
            }
            Group::Steps { changes, .. } => {
                changes.clone_from(&self.changes);
                for key in self.only_of_the_first_step() {
                    if let Some(value) = self.first.0.get(key) {
                        changes.add(key.clone(), 0, value.clone());
                    }
                }
            }
            Group::Uniform { .. } | Group::Triangles { .. } => {}
        }
    }
}
