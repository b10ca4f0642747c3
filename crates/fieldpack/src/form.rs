//! The stored form: how a dataset's meshes, distributions and steps become Zarr groups and arrays,
//! and come back. docs/format.md specifies it.

mod distributions;
mod history;
mod leaves;
mod levels;
mod plan;
mod restore;

use fieldpack_model::{Attributes, Context, Dataset, Grid, Result};
pub(crate) use history::{History, StepFacts};
pub(crate) use plan::{Item, Part, Plan, Role, StoredPart};
pub(crate) use restore::{restore, variables_by_array};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The attribute of a group that says which [`Group`] it is.
const KIND: &str = "fieldpack_group";
const STEPS: &str = "fieldpack_steps";

/// What a group stands for. Lists of counts have one for each step.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "fieldpack_group", rename_all = "lowercase")]
enum Group {
    Uniform {
        mesh: String,
        #[serde(flatten)]
        grid: StoredGrid,
    },
    Refined {
        mesh: String,
        #[serde(flatten)]
        grid: StoredGrid,
        deepest_level: usize,
        leaf_counts: Vec<usize>,
        /// Format 1 has no bricks.
        brick_counts: Option<Vec<usize>>,
    },
    Triangles {
        mesh: String,
    },
    Distributions {
        population: String,
        blocks: [usize; 3],
        block_width: usize,
        extent: [f64; 6],
        cell_counts: Vec<usize>,
        #[serde(flatten)]
        attrs: Attributes,
    },
    /// The root attributes that change: a list for each, with null for "as the step before".
    Steps {
        times: Vec<f64>,
        #[serde(flatten)]
        changes: Attributes,
    },
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct StoredGrid {
    shape: [usize; 3],
    extent: [f64; 6],
    /// 0 or 1, since netCDF has no booleans.
    periodic: [u8; 3],
}

impl From<Grid> for StoredGrid {
    fn from(grid: Grid) -> Self {
        Self { shape: grid.shape, extent: grid.extent(), periodic: grid.periodic.map(u8::from) }
    }
}

impl StoredGrid {
    fn checked(self) -> Result<Grid> {
        Ok(Grid {
            periodic: self.periodic.map(|flag| flag != 0),
            ..Grid::new(self.shape, self.extent).or_damaged("a mesh is wrong")?
        })
    }
}

impl Group {
    fn to_attributes(&self) -> Attributes {
        serde_json::to_value(self)
            .ok()
            .and_then(|value| value.as_object().cloned())
            .unwrap_or_default()
    }

    fn of(path: &str, attrs: &Attributes) -> Result<Option<Self>> {
        let parse = || {
            serde_json::from_value(Value::Object(attrs.clone()))
                .or_damaged(format_args!("the attributes of {path} are wrong"))
        };
        attrs.contains_key(KIND).then(parse).transpose()
    }
}

fn level_path(mesh: &str, level: usize) -> String {
    format!("{mesh}/level{level}")
}

/// The group that has the leaves of a refined mesh's finer levels.
fn cells_path(mesh: &str) -> String {
    format!("{mesh}/cells")
}

/// The names of a dataset's variables and distributions, as `--var` has them.
pub(crate) fn stored_names(dataset: &Dataset) -> Vec<String> {
    let populations = dataset.populations.iter().map(|each| distributions_name(&each.name));
    dataset.variables().map(String::from).chain(populations).collect()
}

/// What `--var` and `--bound` call a population's distributions.
fn distributions_name(population: &str) -> String {
    format!("vdf/{population}")
}
