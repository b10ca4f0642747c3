//! What a dataset holds, from its metadata alone.
//!
//! Serialized, these structs are what `fieldpack info --json` prints. docs/reference/command.md
//! lists the keys.

use fieldpack_array::DataType;
use fieldpack_dataset::{
    Attributes, Dataset, Field, Grid, Mesh, Placement, Population, Record, SourceFile,
};
use fieldpack_runtime::Result;
use serde::{Serialize, Serializer};

/// Everything that is known of a dataset without reading its values.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Description {
    /// The file or store.
    pub name: String,
    /// The name of its format.
    pub format: &'static str,
    /// The time of each step, if it is a series.
    pub times: Option<Vec<f64>>,
    /// The units of the times, if the sources say.
    pub time_units: Option<String>,
    /// The calendar of the times, if the sources say.
    pub calendar: Option<String>,
    /// The file that each step first came from.
    pub sources: Vec<SourceFile>,
    /// The attributes of the root.
    pub attributes: Attributes,
    /// The groups below the root.
    pub groups: Vec<GroupDescription>,
    /// The meshes.
    pub meshes: Vec<MeshDescription>,
    /// The populations that have distributions.
    pub populations: Vec<PopulationDescription>,
    /// The stored variables.
    pub variables: Vec<VariableDescription>,
    /// The variables that follow from the stored ones.
    pub derived: Vec<VariableDescription>,
    /// The variables that exist but cannot be read.
    pub unreadable: Vec<UnreadableVariable>,
}

/// A group of variables.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct GroupDescription {
    /// Its path from the root.
    pub name: String,
    /// Its attributes.
    pub attributes: Attributes,
}

/// A mesh.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct MeshDescription {
    /// Its name, such as `fsgrid`.
    pub name: String,
    /// Its kind and size.
    #[serde(flatten)]
    pub kind: MeshKind,
}

/// The kind and the size of a mesh.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum MeshKind {
    /// Equal cells.
    Uniform {
        /// The cells.
        #[serde(flatten, serialize_with = "serialize_grid")]
        grid: Grid,
    },
    /// Cells of several levels.
    Refined {
        /// The cells of level 0.
        #[serde(flatten, serialize_with = "serialize_grid")]
        grid: Grid,
        /// The finest level that is permitted.
        deepest_level: usize,
        /// The number of leaves.
        cells: usize,
    },
    /// A surface.
    Triangles {
        /// The number of nodes.
        nodes: usize,
        /// The number of triangles.
        triangles: usize,
    },
}

/// A species of particles, and its velocity mesh.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PopulationDescription {
    /// Its name, such as `proton`.
    pub name: String,
    /// The type of its distributions.
    #[serde(rename = "dtype", serialize_with = "serialize_type")]
    pub data_type: DataType,
    /// The number of velocity blocks along each axis.
    pub blocks: [usize; 3],
    /// The number of velocity cells along the edge of a block.
    pub block_width: usize,
    /// The velocity mesh's [extent](Grid::extent).
    pub extent: [f64; 6],
    /// The number of spatial cells that have a distribution.
    pub cells: usize,
    /// Its mass, charge and the like.
    pub attributes: Attributes,
    /// In a store, its bound and largest error.
    pub packed: Option<Record>,
}

/// A stored or derived variable.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct VariableDescription {
    /// Its name.
    pub name: String,
    /// The type of its values.
    #[serde(rename = "dtype", serialize_with = "serialize_type")]
    pub data_type: DataType,
    /// If its values are the codes of text, NumPy's name for the type of that, such as `S1` or `U12`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// The length of each axis.
    pub shape: Vec<usize>,
    /// The name of each axis.
    pub dims: Vec<String>,
    /// The name of the mesh that it is on.
    pub mesh: Option<String>,
    /// The units of its physical values.
    pub units: Option<String>,
    /// The size of its values without compression. A refined variable counts only its leaves.
    pub raw_bytes: u64,
    /// Its attributes.
    pub attributes: Attributes,
    /// In a store, its bound and largest error.
    pub packed: Option<Record>,
}

/// A variable that exists but cannot be read.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct UnreadableVariable {
    /// Its name.
    pub name: String,
    /// Why it cannot be read.
    pub cause: String,
}

/// Everything that is known of a dataset without reading its values.
pub fn describe(dataset: &Dataset) -> Result<Description> {
    let first_step = dataset.step(0)?;
    let timeline = dataset.series.as_ref().map(|series| series.timeline());
    let variable = |field| describe_variable(field, &first_step);
    let groups = dataset.groups.iter().map(|(path, attrs)| GroupDescription {
        name: path.clone(),
        attributes: attrs.clone(),
    });
    let meshes = dataset.meshes.iter().map(|(name, mesh)| MeshDescription {
        name: name.clone(),
        kind: mesh_kind(mesh),
    });
    let unreadable = dataset
        .unreadable
        .iter()
        .map(|(name, cause)| UnreadableVariable {
            name: name.clone(),
            cause: cause.to_string(),
        });
    Ok(Description {
        name: dataset.name.clone(),
        format: dataset.format,
        times: timeline.map(|timeline| timeline.times.clone()),
        time_units: timeline.and_then(|timeline| timeline.units.clone()),
        calendar: timeline.and_then(|timeline| timeline.calendar.clone()),
        sources: dataset.sources.clone(),
        attributes: dataset.attrs.clone(),
        groups: groups.collect(),
        meshes: meshes.collect(),
        populations: dataset
            .populations
            .iter()
            .map(describe_population)
            .collect(),
        variables: dataset.fields.iter().map(variable).collect(),
        derived: dataset.derived.iter().map(variable).collect(),
        unreadable: unreadable.collect(),
    })
}

impl Description {
    /// What `fieldpack info --json` prints.
    pub fn to_json(&self) -> serde_json::Value {
        serde_json::json!(self)
    }
}

fn mesh_kind(mesh: &Mesh) -> MeshKind {
    let row_count = |field: &Field| field.shape().first().copied().unwrap_or(0);
    match mesh {
        Mesh::Uniform(grid) => MeshKind::Uniform { grid: *grid },
        Mesh::Refined(mesh) => MeshKind::Refined {
            grid: mesh.levels.base,
            deepest_level: mesh.levels.deepest,
            cells: mesh.leaf_count,
        },
        Mesh::Triangles { nodes, corners } => MeshKind::Triangles {
            nodes: row_count(nodes),
            triangles: row_count(corners),
        },
    }
}

fn describe_population(population: &Population) -> PopulationDescription {
    PopulationDescription {
        name: population.name.clone(),
        data_type: population.data_type,
        blocks: population.mesh.blocks(),
        block_width: population.mesh.block_width,
        extent: population.mesh.grid.extent(),
        cells: population.cell_count,
        attributes: population.attrs.clone(),
        packed: population.record.clone(),
    }
}

fn describe_variable(field: &Field, first_step: &Dataset) -> VariableDescription {
    VariableDescription {
        name: field.name.clone(),
        data_type: field.data_type(),
        text: field.text_type(),
        shape: field.shape().to_vec(),
        dims: field.dims().to_vec(),
        mesh: field.mesh.clone(),
        units: field.units().map(String::from),
        raw_bytes: raw_bytes(field, first_step),
        attributes: field.attrs().clone(),
        packed: field.meaning.record.clone(),
    }
}

/// Every step of a refined variable is taken to have as many leaves as the first.
fn raw_bytes(field: &Field, first_step: &Dataset) -> u64 {
    let mesh = field
        .mesh
        .as_ref()
        .and_then(|name| first_step.meshes.get(name));
    let Some(Mesh::Refined(mesh)) = mesh else {
        return field.byte_size();
    };
    let step_count = match field.placement() {
        Placement::Series(_) => field.shape()[0],
        _ => 1,
    };
    (step_count * mesh.leaf_count * field.components() * field.data_type().size()) as u64
}

#[allow(
    clippy::trivially_copy_pass_by_ref,
    reason = "serde passes a reference"
)]
fn serialize_type<S: Serializer>(data_type: &DataType, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(data_type.name())
}

fn serialize_grid<S: Serializer>(grid: &Grid, serializer: S) -> Result<S::Ok, S::Error> {
    use serde::ser::SerializeStruct;

    let mut keys = serializer.serialize_struct("Grid", 3)?;
    keys.serialize_field("shape", &grid.shape)?;
    keys.serialize_field("extent", &grid.extent())?;
    keys.serialize_field("periodic", &grid.periodic)?;
    keys.end()
}
