//! Everything in one file, store or series, and finding its parts by name.

mod coordinates;
mod cuts;
mod locators;
mod open_datasets;
mod series;
#[cfg(test)]
mod tests;
mod time_axes;

use std::{
    fmt,
    path::{Path, PathBuf},
    sync::Arc,
};

pub use coordinates::{even_spacing, is_made_up_dim};
use fieldpack_runtime::{Context, Error, Result, bail, ensure, nearest_name};
use indexmap::IndexMap;
pub use locators::locators;
pub use open_datasets::OpenDatasets;
pub use series::{Series, Timeline};
pub use time_axes::{TimeEvidence, is_time_dim};

use crate::{
    attributes::Attributes,
    declarations::Declarations,
    distribution::{Population, Vdf},
    field::Field,
    grid::Grid,
    refined::RefinedMesh,
};

/// What comes before a population's name, where it is listed as unreadable.
const POPULATION_PREFIX: &str = "vdf/";

/// Everything in one file, store or series: variables, attributes, meshes and distributions.
///
/// Opening a source reads only its metadata. Each variable is a [`Field`], which reads values when
/// it is asked for them. A reader of a format makes a dataset by filling in the fields below.
///
/// A dataset may be a *series* of steps in time. Its variables then have a leading time axis, and
/// [`Dataset::step`] gives the dataset of one step.
///
/// ```
/// use fieldpack_array::Array;
/// use fieldpack_dataset::{Dataset, Field, Series, Timeline};
///
/// // `fieldpack::open` makes a dataset of a file. This one is made by hand.
/// fn snapshot(heat: f32) -> Dataset {
///     let field = Field::from_array("heat", Array::vector(&[heat, 2.0 * heat]));
///     Dataset::of("snapshot", "memory", field)
/// }
///
/// let dataset = snapshot(1.5);
/// assert!(dataset.variables().eq(["heat"]));
/// assert_eq!(dataset.field("heat")?.read_all_values::<f32>()?, [1.5, 3.0]);
///
/// let error = dataset.field("haet").unwrap_err();
/// assert!(error.to_string().ends_with(r#"did you mean "heat"?"#));
///
/// // Three steps, each of which is made when it is needed.
/// let series = Series::new(Timeline::counted(3), 0, |step| Ok(snapshot(step as f32)));
/// let run = Dataset::of_series("run".into(), series)?;
/// assert_eq!(run.field("heat")?.shape(), [3, 2]);
/// assert_eq!(run.step(2)?.field("heat")?.read_all_values::<f32>()?, [2.0, 4.0]);
/// # Ok::<(), fieldpack_runtime::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Dataset {
    /// The file or store, as errors name it.
    pub name: String,
    /// The name of its format.
    pub format: &'static str,

    /// The stored variables.
    pub fields: Vec<Field>,
    /// Variables that are computed from the stored ones.
    pub derived: Vec<Field>,
    /// Parameters and texts. For a series, those of its first step.
    pub attrs: Attributes,
    /// The attributes of each group below the root, by path, in formats that have groups.
    pub groups: IndexMap<String, Attributes>,
    /// What else a NetCDF or HDF5 source declared.
    pub declarations: Arc<Declarations>,
    /// The meshes by name. For a series, those of its first step.
    pub meshes: IndexMap<String, Mesh>,
    /// The species that have velocity distributions. For a series, those of its first step.
    pub populations: Vec<Population>,
    /// The steps, if there is a time axis.
    pub series: Option<Arc<Series>>,

    /// Variables that exist but cannot be read, and why. A population is listed as `vdf/NAME`.
    pub unreadable: IndexMap<String, Error>,
    /// What else the source has that cannot be read.
    pub omissions: Vec<Omission>,
    /// What was done in reading the source that a user might not expect.
    pub warnings: Vec<String>,

    /// The files or stores that it is read from.
    pub inputs: Vec<PathBuf>,
    /// Whether any run of `inputs`, opened alone, gives the same steps. It does unless they had to
    /// be converted to agree, or were given in an unusual order.
    pub inputs_stand_alone: bool,
    /// The options that the inputs were opened with, as text.
    pub reading: String,
    /// The files that the steps first came from, in order and through any repacking. It may be
    /// empty.
    pub sources: Vec<SourceFile>,
    /// For a store, or several that agree, the options that decided its contents, as settings.
    pub packed_with: Option<Vec<String>>,
    /// If it is packed as one of a tree of files, what its store is to note of that.
    pub tree_note: Option<String>,
}

/// The cells that fields can be on. A field names its mesh in [`Field::mesh`].
#[derive(Clone)]
pub enum Mesh {
    /// Equal cells.
    Uniform(Grid),
    /// Cells of several levels.
    Refined(Arc<RefinedMesh>),
    /// A surface of triangles.
    Triangles {
        /// The position of each node.
        nodes: Box<Field>,
        /// The three nodes of each triangle.
        corners: Box<Field>,
    },
}

/// A file that values first came from.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct SourceFile {
    /// Its name, without its folder. Arrays that were in memory have an empty one.
    pub name: String,
    /// Its size, or 0 if that is not known.
    pub bytes: u64,
    /// Its length along the time axis, if it was joined to other files along an axis of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub steps: Option<usize>,
    /// If it was joined, those of its attributes that are not the dataset's, as `OWNER@NAME`. Null
    /// stands for one that it lacked.
    #[serde(skip_serializing_if = "Attributes::is_empty")]
    pub attributes: Attributes,
}

impl SourceFile {
    /// The name that is kept of the input at `path`.
    pub fn name_of(path: &Path) -> String {
        let file_name = path.file_name().unwrap_or_default();
        file_name.to_string_lossy().into_owned()
    }
}

/// Something in a source that is no variable and cannot be read, such as an attribute or a link.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Omission {
    /// Its path. That of an attribute is `OWNER@NAME`.
    pub name: String,
    /// A sentence that names it, and says why it cannot be read.
    pub cause: String,
}

/// Making a dataset.
impl Dataset {
    /// A dataset of one field.
    pub fn of(name: impl Into<String>, format: &'static str, field: Field) -> Self {
        Self {
            name: name.into(),
            format,
            fields: vec![field],
            ..Self::default()
        }
    }

    /// The steps of `series` as one dataset, with the variables of the first.
    pub fn of_series(name: String, series: Arc<Series>) -> Result<Self> {
        let mut dataset = Self::clone(&*series.step(0)?);
        for field in dataset.fields.iter_mut().chain(&mut dataset.derived) {
            *field = series.variable(&field.name)?;
        }
        dataset.name = name;
        dataset.series = Some(series);
        Ok(dataset)
    }

    /// Says of every field that it is read from `inputs`.
    pub fn mark_fields_as_from(&mut self, inputs: &[PathBuf]) {
        let inputs: Arc<[PathBuf]> = inputs.into();
        for field in self.fields.iter_mut().chain(&mut self.derived) {
            field.inputs = inputs.clone();
        }
    }
}

/// Variables and attributes.
impl Dataset {
    /// The names of the stored variables.
    pub fn variables(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().map(|field| field.name.as_str())
    }

    /// A stored or derived variable. The error for an unknown name suggests the nearest one.
    pub fn field(&self, name: &str) -> Result<Field> {
        if let Some(field) = self.all_fields().find(|field| field.name == name) {
            return Ok(field.clone());
        }
        if let Some(cause) = self.unreadable.get(name) {
            return Err(cause.clone());
        }
        let known = self.all_fields().map(|field| field.name.as_str());
        Err(nearest_name("variable", name, known).about(&self.name))
    }

    /// The variable `name`, or else the only one, coordinates aside.
    pub fn field_or_only(&self, name: Option<&str>) -> Result<Field> {
        if let Some(name) = name {
            return self.field(name);
        }
        let data = self.fields.iter().filter(|field| !is_coordinate(field));
        let mut candidates: Vec<&str> = data.map(|field| field.name.as_str()).collect();
        candidates.extend(self.unreadable.keys().map(String::as_str));
        if candidates.is_empty() {
            candidates.extend(self.variables());
        }
        match candidates[..] {
            [only] => self.field(only),
            [] => bail!(UnknownName, "{}: it has no variables", self.name),
            [first, ..] => bail!(
                Usage,
                "{}: it has {} variables: name one, as in --var {first}",
                self.name,
                candidates.len()
            ),
        }
    }

    /// A parameter or attribute.
    pub fn attribute(&self, name: &str) -> Result<&serde_json::Value> {
        self.attrs.get(name).ok_or_else(|| {
            let known = self.attrs.keys().map(String::as_str);
            nearest_name("attribute", name, known).about(&self.name)
        })
    }

    /// The files and stores that any of the dataset is read from, which no output may replace.
    pub fn all_inputs(&self) -> Vec<PathBuf> {
        // The fields mostly share one list, which may be long. It is copied only once.
        let mut lists: Vec<_> = self.all_fields().map(|field| &field.inputs).collect();
        lists.dedup_by(|later, earlier| Arc::ptr_eq(later, earlier));

        let mut inputs = self.inputs.clone();
        for list in lists {
            inputs.extend_from_slice(list);
        }
        inputs.sort();
        inputs.dedup();
        inputs
    }

    fn all_fields(&self) -> impl Iterator<Item = &Field> {
        self.fields.iter().chain(&self.derived)
    }
}

/// Whether a variable has the name of one of its dimensions, apart from its group.
fn is_coordinate(field: &Field) -> bool {
    let base_name = field.name.rsplit('/').next().unwrap_or_default();
    field.dims().iter().any(|dim| dim == base_name)
}

/// Meshes and distributions.
impl Dataset {
    /// A mesh by name.
    pub fn mesh(&self, name: &str) -> Result<&Mesh> {
        self.meshes.get(name).ok_or_else(|| {
            let known = self.meshes.keys().map(String::as_str);
            nearest_name("mesh", name, known).about(&self.name)
        })
    }

    /// The grid of a uniform mesh, or that of a refined mesh's level 0.
    pub fn grid(&self, mesh: &str) -> Result<Grid> {
        match self.mesh(mesh)? {
            Mesh::Uniform(grid) => Ok(*grid),
            Mesh::Refined(refined) => Ok(refined.levels.base),
            Mesh::Triangles { .. } => bail!(Usage, "{}: {mesh} is not a grid", self.name),
        }
    }

    /// The mesh that cell IDs refer to. For a series, choose a step first.
    pub fn refined_mesh(&self) -> Result<&Arc<RefinedMesh>> {
        self.expect_one_step()?;
        for mesh in self.meshes.values() {
            if let Mesh::Refined(refined) = mesh {
                return Ok(refined);
            }
        }
        bail!(Usage, "{}: it has no mesh with cell IDs", self.name)
    }

    /// The population `name`, or else the only one. For a series, choose a step first.
    pub fn population(&self, name: Option<&str>) -> Result<&Population> {
        self.expect_one_step()?;
        if let Some(cause) = self.why_population_is_unreadable(name) {
            return Err(cause.clone());
        }
        self.readable_population(name).about(&self.name)
    }

    /// The velocity distribution of a cell, for the [population](Dataset::population) of that name.
    pub fn vdf(&self, cell: u64, population: Option<&str>) -> Result<Vdf> {
        self.population(population)?.vdf(cell).about(&self.name)
    }

    /// Without a name, an unreadable population is meant only if there is no readable one.
    fn why_population_is_unreadable(&self, name: Option<&str>) -> Option<&Error> {
        match name {
            Some(name) => self.unreadable.get(&format!("{POPULATION_PREFIX}{name}")),
            None if self.populations.is_empty() => {
                let mut paths = self.unreadable.keys();
                let path = paths.find(|path| path.starts_with(POPULATION_PREFIX))?;
                self.unreadable.get(path)
            }
            None => None,
        }
    }

    fn readable_population(&self, name: Option<&str>) -> Result<&Population> {
        let populations = self.populations.as_slice();
        let known: Vec<&str> = populations.iter().map(|each| each.name.as_str()).collect();
        if let Some(name) = name {
            let found = populations.iter().find(|each| each.name == name);
            return found.ok_or_else(|| nearest_name("population", name, known));
        }
        match populations {
            [only] => Ok(only),
            [] => bail!(UnknownName, "it has no distributions"),
            _ => bail!(Usage, "name a population: {}", known.join(" or ")),
        }
    }
}

/// Time.
impl Dataset {
    /// The `time` attribute, if it is a number.
    pub fn time(&self) -> Option<f64> {
        self.attrs.get("time")?.as_f64()
    }

    /// The time of a step that exists, if it has one.
    pub fn time_of_step(&self, index: usize) -> Option<f64> {
        match &self.series {
            Some(series) => series.times().get(index).copied(),
            None => self.time(),
        }
    }

    /// The number of steps: one unless it is a series.
    pub fn step_count(&self) -> usize {
        match &self.series {
            Some(series) => series.times().len(),
            None => 1,
        }
    }

    /// One step, as a dataset without a time axis. Without a series, there is only step 0.
    pub fn step(&self, index: usize) -> Result<Arc<Self>> {
        if let Some(series) = &self.series {
            return series.step(index).about(&self.name);
        }
        ensure!(
            index == 0,
            OutOfRange,
            "{}: it is not a series, so it has no step {index}",
            self.name
        );
        Ok(Arc::new(self.clone()))
    }

    fn expect_one_step(&self) -> Result<()> {
        ensure!(
            self.series.is_none(),
            Usage,
            "{}: cells change through a series: choose a step first",
            self.name
        );
        Ok(())
    }
}

impl fmt::Debug for Dataset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = self.fields.len();
        write!(f, "Dataset({:?}, {count} variables)", self.name)
    }
}
