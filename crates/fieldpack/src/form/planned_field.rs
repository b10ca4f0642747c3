//! A field that a store is to hold: where its values come from, and which arrays get them.

use std::fmt;

use fieldpack_array::Selection;
use fieldpack_dataset::{Dataset, Field, Mesh};
use fieldpack_runtime::{Result, bail};
use serde::{Deserialize, Serialize};

use super::{
    distributions::{self, PopulationArray},
    leaves,
    paths::{CELL_ID, TIME},
};

/// Values that share a bound, and the arrays that hold them.
///
/// It is a variable, a population's distributions, or an array that the form adds. A refined
/// variable may have two arrays, and all others have one.
pub(crate) struct PlannedField {
    /// The name that `--var` has for it or, for a [structure](FieldKind::Structure), its path.
    pub name: String,
    pub kind: FieldKind,
    /// Whether it takes a bound that is given for all variables.
    pub takes_shared_bound: bool,
    /// Whether its arrays must note its name, since it is on a mesh or its path differs.
    pub notes_name: bool,
    pub arrays: Vec<PlannedArray>,
    pub(super) origin: Origin,
}

/// What a [`PlannedField`] is, which decides how faithful it must be and how it is chunked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FieldKind {
    /// A variable that is neither of the next two.
    Variable,
    /// A variable that says where others are.
    Coordinate,
    /// A variable on a refined mesh.
    RefinedVariable,
    /// The values of a population's distributions.
    Distributions,
    /// An array that the form adds: a part of a mesh, an axis or an index.
    Structure,
}

impl FieldKind {
    /// Whether the user's chunk shape, order and sub-byte type are meant for such fields.
    pub(crate) fn takes_user_layout(self) -> bool {
        matches!(self, Self::Variable | Self::RefinedVariable)
    }
}

/// How to find a planned field in one step, be it of the source or of the store made from that.
pub(super) enum Origin {
    /// A variable, whose dimensions get these names.
    Variable {
        dims: Vec<String>,
        /// Its index among the first step's variables. Searching thousands for each would be slow.
        index: usize,
    },
    RefinedVariable,
    /// A coordinate that is the same for all steps.
    Axis(Box<Field>),
    TriangleNodes {
        mesh: String,
    },
    TriangleCorners {
        mesh: String,
    },
    Bricks,
    CellStates,
    CellIds,
    Population {
        name: String,
        array: PopulationArray,
    },
}

/// An array of the store.
pub(crate) struct PlannedArray {
    pub path: String,
    pub part: ArrayPart,
}

/// Which of a planned field's values an array holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ArrayPart {
    Whole,
    /// Level 0 of a refined variable: its leaves, and the means of the other cells.
    Overview,
    /// The list of a refined variable's leaves on all other levels.
    FinerLeaves,
}

impl ArrayPart {
    /// This part of a field that [`PlannedField::in_step`] gave.
    pub(crate) fn of(self, field: &Field) -> Result<Field> {
        match self {
            Self::Whole => Ok(field.clone()),
            Self::Overview => field.at_level(0),
            Self::FinerLeaves => {
                let count = field.refined_mesh()?.index()?.finer_count();
                let leaves = field.leaves_by_place(count)?;
                Ok(leaves.with_attr("coordinates", CELL_ID))
            }
        }
    }
}

/// Tells a planned field from the others, in any plan for the same dataset. Its name alone would
/// not, since a variable may have any name, even the path of a structure.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct FieldKey(String);

impl fmt::Display for FieldKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(text) = self;
        f.write_str(text)
    }
}

impl PlannedField {
    /// An array that the form adds at `path`.
    pub(super) fn structure(path: String, origin: Origin) -> Self {
        Self {
            name: path.clone(),
            kind: FieldKind::Structure,
            takes_shared_bound: false,
            notes_name: false,
            arrays: vec![PlannedArray {
                path,
                part: ArrayPart::Whole,
            }],
            origin,
        }
    }

    pub(crate) fn key(&self) -> FieldKey {
        let prefix = if self.is_structure() {
            "structure"
        } else {
            "variable"
        };
        FieldKey(format!("{prefix} {}", self.name))
    }

    pub(crate) fn is_structure(&self) -> bool {
        self.kind == FieldKind::Structure
    }

    /// Whether each step of a series has values of its own. If not, only the first step's count.
    pub(crate) fn is_per_step(&self) -> bool {
        !matches!(self.origin, Origin::Axis(_))
    }

    /// Whether it is one of the `time` coordinates that the form adds to a series.
    pub(crate) fn is_time_axis(&self) -> bool {
        matches!(&self.origin, Origin::Axis(axis) if axis.name == TIME)
    }

    /// The population whose distributions it is, if it is that.
    pub(crate) fn population(&self) -> Option<&str> {
        match &self.origin {
            Origin::Population {
                name,
                array: PopulationArray::Values,
            } => Some(name),
            _ => None,
        }
    }

    /// Whether the length of an array's first axis may change from step to step.
    pub(crate) fn has_varying_length(&self, part: ArrayPart) -> bool {
        let is_list = matches!(
            self.origin,
            Origin::Bricks | Origin::CellIds | Origin::Population { .. }
        );
        is_list || part == ArrayPart::FinerLeaves
    }

    /// Whether the user's chunk shape and order apply to an array. They describe a grid, so they
    /// do not suit a list of leaves.
    pub(crate) fn takes_user_chunks(&self, part: ArrayPart) -> bool {
        self.kind.takes_user_layout() && part != ArrayPart::FinerLeaves
    }

    /// Its field in one step, of the source or of the store that was made from it.
    pub(crate) fn in_step(&self, step: &Dataset) -> Result<Field> {
        match &self.origin {
            Origin::Variable { dims, index } => {
                let field = match step.fields.get(*index) {
                    Some(field) if field.name == self.name => field.clone(),
                    _ => step.field(&self.name)?,
                };
                Ok(field.with_dims(dims))
            }
            Origin::RefinedVariable => step.field(&self.name),
            Origin::Axis(axis) => Ok(Field::clone(axis)),
            Origin::TriangleNodes { mesh } => Ok(Triangles::of(step, mesh)?.nodes.clone()),
            Origin::TriangleCorners { mesh } => Ok(Triangles::of(step, mesh)?.corners.clone()),
            Origin::Bricks => leaves::brick_table(step.refined_mesh()?),
            Origin::CellStates => leaves::cell_states(step.refined_mesh()?),
            Origin::CellIds => leaves::cell_ids(step.refined_mesh()?),
            Origin::Population { name, array } => {
                distributions::flatten(step.population(Some(name))?, *array)
            }
        }
    }

    /// A [variable](FieldKind::Variable) in all steps of `series`, as one array.
    pub(crate) fn in_all_steps(&self, series: &Dataset) -> Result<Field> {
        let in_step = self.in_step(&*series.step(0)?)?;
        let dims = [TIME]
            .into_iter()
            .chain(in_step.dims().iter().map(String::as_str));
        let all_steps = series.field(&self.name)?;
        Ok(all_steps.select(&Selection::default())?.with_dims(dims))
    }

    /// Whether `series` has this variable in chunks of several steps. Read step by step, each chunk
    /// would be decoded once for each.
    pub(crate) fn has_chunks_across_steps(&self, series: &Dataset) -> Result<bool> {
        Ok(series.field(&self.name)?.tiling().granule[0] > 1)
    }

    /// The values that the bound is about, of a field that [`Self::in_step`] gave. For a refined
    /// variable they are all its leaves, without means or repeats.
    pub(crate) fn bounded_values(&self, field: &Field) -> Result<Field> {
        if self.kind == FieldKind::RefinedVariable {
            field.leaves_by_place(usize::MAX)
        } else {
            Ok(field.clone())
        }
    }
}

struct Triangles<'a> {
    nodes: &'a Field,
    corners: &'a Field,
}

impl<'a> Triangles<'a> {
    fn of(step: &'a Dataset, mesh: &str) -> Result<Self> {
        match step.mesh(mesh)? {
            Mesh::Triangles { nodes, corners } => Ok(Self { nodes, corners }),
            _ => bail!(Damaged, "{}: {mesh} is not a mesh of triangles", step.name),
        }
    }
}
