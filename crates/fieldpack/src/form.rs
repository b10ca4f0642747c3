//! The stored form: how a dataset's meshes, distributions and steps become Zarr groups and arrays,
//! and come back. docs/format.md specifies it.

mod changes;
mod distributions;
mod history;
mod leaves;
mod levels;
mod names;
mod plan;
mod restore;

use changes::Changes;
pub(crate) use changes::{Key, Owner, Snapshot};
use fieldpack_dataset::{Attributes, Dataset, Grid, Timeline};
use fieldpack_runtime::{Context, Result};
pub(crate) use history::History;
pub(crate) use plan::{Item, Part, Plan, Role, StoredPart};
pub(crate) use restore::{restore, variables_by_array};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The attribute of a group that says which [`Group`] it is.
const KIND: &str = "fieldpack_group";
/// That of one of the source's groups that has its own name, if its path differs.
const GROUP_NAME: &str = "fieldpack_name";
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
    Steps {
        #[serde(flatten)]
        timeline: Timeline,
        /// The paths of the `time` coordinates that were added to the source's own groups.
        time_axes: Vec<String>,
        changes: Changes,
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
        Self {
            shape: grid.shape,
            extent: grid.extent(),
            periodic: grid.periodic.map(u8::from),
        }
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

    /// What a group of a store in this `format` stands for, if it is one of ours.
    fn of(path: &str, attrs: &Attributes, format: Option<u64>) -> Result<Option<Self>> {
        let Some(kind) = attrs.get(KIND).filter(|_| format.is_some()) else {
            return Ok(None);
        };
        let group = if kind == "steps" && format == Some(1) {
            Self::steps_of_format_1(attrs.clone())
        } else {
            serde_json::from_value(Value::Object(attrs.clone()))
        };
        group
            .map(Some)
            .or_damaged(format_args!("the attributes of {path} are wrong"))
    }

    /// There the changes of root attributes stand beside the times, whose units are not said.
    fn steps_of_format_1(mut attrs: Attributes) -> serde_json::Result<Self> {
        let times: Vec<f64> =
            serde_json::from_value(attrs.shift_remove("times").unwrap_or_default())?;
        let mut timeline = Timeline::counted(times.len());
        timeline.is_counted = times == timeline.times && !attrs.contains_key("time");
        timeline.times = times;
        Ok(Self::Steps {
            timeline,
            time_axes: Vec::new(),
            changes: Changes::of_format_1(&attrs),
        })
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
    let populations = dataset
        .populations
        .iter()
        .map(|each| distributions_name(&each.name));
    dataset
        .variables()
        .map(String::from)
        .chain(populations)
        .collect()
}

/// What `--var` and `--bound` call a population's distributions.
fn distributions_name(population: &str) -> String {
    format!("vdf/{population}")
}
