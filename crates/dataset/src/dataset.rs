//! Everything in one file, store or series.

mod locators;
mod series;

use std::{
    fmt,
    path::{Path, PathBuf},
    sync::Arc,
};

use fieldpack_runtime::{Context, Error, Result, bail, ensure, nearest_name};
use indexmap::IndexMap;
pub use locators::locators;
pub use series::{Series, Timeline};

use crate::{Attributes, Field, Grid, Population, RefinedMesh, Vdf};

/// What fields can be on.
#[derive(Clone)]
pub enum Mesh {
    /// Equal cells.
    Uniform(Grid),
    /// Cells of several levels.
    Refined(Arc<RefinedMesh>),
    /// A surface: each node's position, and each triangle's three nodes.
    #[allow(missing_docs)]
    Triangles {
        nodes: Box<Field>,
        corners: Box<Field>,
    },
}

/// A file that values first came from.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct SourceFile {
    /// Its name, without its folder.
    pub name: String,
    /// Its size, or 0 if that is not known.
    pub bytes: u64,
}

impl SourceFile {
    /// The name that is kept of the input at `path`.
    pub fn name_of(path: &Path) -> String {
        path.file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    }
}

/// Something in a source that is no variable and cannot be read, such as an attribute or a link.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Omission {
    /// Its path. That of an attribute is its owner's, `@` and its own name.
    pub name: String,
    /// A sentence that names it, and says why.
    pub cause: String,
}

/// Attributes, meshes, distributions and fields.
#[derive(Clone, Default)]
pub struct Dataset {
    /// The file or store, as errors name it.
    pub name: String,
    /// The files or stores that it is read from.
    pub inputs: Vec<PathBuf>,
    /// Whether any run of those, opened alone, gives the same steps. It does unless they had to be
    /// converted to agree, or were given in an unusual order.
    pub inputs_stand_alone: bool,
    /// For each step, the file that it first came from, through any repacking. It may be empty.
    pub sources: Vec<SourceFile>,
    /// The options that the inputs were opened with, as text.
    pub reading: String,
    /// The name of its format.
    pub format: &'static str,
    /// Parameters and texts. For a series, those of its first step.
    pub attrs: Attributes,
    /// The attributes of each group below the root, by path, in formats that have groups.
    pub groups: IndexMap<String, Attributes>,
    /// The meshes by name. For a series, those of its first step.
    pub meshes: IndexMap<String, Mesh>,
    /// The stored variables.
    pub fields: Vec<Field>,
    /// Variables that follow from the stored ones.
    pub derived: Vec<Field>,
    /// Variables that exist but cannot be read, and why.
    pub unreadable: IndexMap<String, Error>,
    /// What else the source has, and cannot be read.
    pub omissions: Vec<Omission>,
    /// What was done in reading it that a user might not expect.
    pub warnings: Vec<String>,
    /// For a series, those of its first step.
    pub populations: Vec<Population>,
    /// The steps, if there is a time axis.
    pub series: Option<Arc<Series>>,
}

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

    /// The files and stores that any of it is read from, which no output may replace.
    pub fn all_inputs(&self) -> Vec<PathBuf> {
        let mut inputs = self.inputs.clone();
        let of_fields = self
            .fields
            .iter()
            .chain(&self.derived)
            .map(|field| &field.inputs);
        let mut lists: Vec<_> = of_fields.collect();
        lists.dedup_by(|a, b| Arc::ptr_eq(a, b));
        inputs.extend(lists.into_iter().flat_map(|list| list.iter().cloned()));
        inputs.sort();
        inputs.dedup();
        inputs
    }

    /// Says of every field that it is read from `inputs`.
    pub fn mark_fields_as_from(&mut self, inputs: &[PathBuf]) {
        let inputs: Arc<[PathBuf]> = inputs.into();
        for field in self.fields.iter_mut().chain(&mut self.derived) {
            field.inputs = inputs.clone();
        }
    }

    /// The names of the stored variables.
    pub fn variables(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().map(|field| field.name.as_str())
    }

    /// A stored or derived variable.
    pub fn field(&self, name: &str) -> Result<Field> {
        let known = || self.fields.iter().chain(&self.derived);
        if let Some(field) = known().find(|field| field.name == name) {
            return Ok(field.clone());
        }
        match self.unreadable.iter().find(|entry| entry.0 == name) {
            Some((_, cause)) => Err(cause.clone()),
            None => Err(
                nearest_name("variable", name, known().map(|field| field.name.as_str()))
                    .about(&self.name),
            ),
        }
    }

    /// The variable `name`, or else the only one, coordinates aside.
    pub fn field_or_only(&self, name: Option<&str>) -> Result<Field> {
        let is_coordinate = |field: &Field| {
            field
                .dims()
                .iter()
                .any(|dim| field.name.rsplit('/').next() == Some(dim))
        };
        let mut names: Vec<&str> = self
            .fields
            .iter()
            .filter(|field| !is_coordinate(field))
            .map(|field| &*field.name)
            .collect();
        names.extend(self.unreadable.iter().map(|entry| entry.0.as_str()));
        if names.is_empty() {
            names.extend(self.variables());
        }
        match (name, &names[..]) {
            (Some(name), _) | (None, &[name]) => self.field(name),
            (None, []) => bail!(UnknownName, "{}: it has no variables", self.name),
            (None, [first, ..]) => bail!(
                Usage,
                "{}: it has {} variables: name one, as in --var {first}",
                self.name,
                names.len()
            ),
        }
    }

    /// A parameter or attribute.
    pub fn attribute(&self, name: &str) -> Result<&serde_json::Value> {
        self.attrs.get(name).ok_or_else(|| {
            nearest_name("attribute", name, self.attrs.keys().map(String::as_str)).about(&self.name)
        })
    }

    /// The `time` attribute, if it is a number.
    pub fn time(&self) -> Option<f64> {
        self.attrs.get("time")?.as_f64()
    }

    /// A mesh by name.
    pub fn mesh(&self, name: &str) -> Result<&Mesh> {
        self.meshes.get(name).ok_or_else(|| {
            nearest_name("mesh", name, self.meshes.keys().map(String::as_str)).about(&self.name)
        })
    }

    /// The grid of a uniform mesh, or that of a refined mesh's level 0.
    pub fn grid(&self, mesh: &str) -> Result<Grid> {
        match self.mesh(mesh)? {
            Mesh::Uniform(grid) => Ok(*grid),
            Mesh::Refined(mesh) => Ok(mesh.levels.base),
            Mesh::Triangles { .. } => bail!(Usage, "{}: {mesh} is not a grid", self.name),
        }
    }

    /// The mesh that cell IDs refer to.
    pub fn refined_mesh(&self) -> Result<&Arc<RefinedMesh>> {
        self.expect_one_step()?;
        match self
            .meshes
            .iter()
            .find(|entry| matches!(entry.1, Mesh::Refined(_)))
        {
            Some((_, Mesh::Refined(mesh))) => Ok(mesh),
            _ => bail!(Usage, "{}: it has no mesh with cell IDs", self.name),
        }
    }

    /// The population `name`, or else the only one.
    pub fn population(&self, name: Option<&str>) -> Result<&Population> {
        self.expect_one_step()?;
        let is_meant = |own: &str| {
            own.strip_prefix("vdf/")
                .is_some_and(|own| name.map_or(self.populations.is_empty(), |name| name == own))
        };
        self.unreadable
            .iter()
            .find(|entry| is_meant(&entry.0))
            .map_or(Ok(()), |entry| Err(entry.1.clone()))?;
        let names = || {
            self.populations
                .iter()
                .map(|population| population.name.as_str())
        };
        match (name, &self.populations[..]) {
            (Some(name), all) => all
                .iter()
                .find(|population| population.name == name)
                .ok_or_else(|| nearest_name("population", name, names())),
            (None, [only]) => Ok(only),
            (None, []) => Err(fieldpack_runtime::error!(
                UnknownName,
                "it has no distributions"
            )),
            (None, _) => Err(fieldpack_runtime::error!(
                Usage,
                "name a population: {}",
                names().collect::<Vec<_>>().join(" or ")
            )),
        }
        .about(&self.name)
    }

    /// The distribution of a cell.
    pub fn vdf(&self, cell: u64, population: Option<&str>) -> Result<Vdf> {
        self.population(population)?.vdf(cell).about(&self.name)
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

    /// The number of steps: one unless it is a series.
    pub fn step_count(&self) -> usize {
        self.series
            .as_ref()
            .map_or(1, |series| series.times().len())
    }

    /// One step, as a dataset without a time axis.
    pub fn step(&self, index: usize) -> Result<Arc<Self>> {
        match &self.series {
            Some(series) => series.step(index).about(&self.name),
            None if index == 0 => Ok(Arc::new(self.clone())),
            None => {
                bail!(
                    OutOfRange,
                    "{}: it is not a series, so it has no step {index}",
                    self.name
                )
            }
        }
    }

    /// The steps of `series` as one dataset, with the variables of the first.
    pub fn of_series(name: String, series: Arc<Series>) -> Result<Self> {
        let first = series.step(0)?;
        let stacked = |fields: &[Field]| {
            fields
                .iter()
                .map(|field| series.variable(&field.name))
                .collect::<Result<Vec<_>>>()
        };
        let (fields, derived) = (stacked(&first.fields)?, stacked(&first.derived)?);
        Ok(Self {
            name,
            fields,
            derived,
            series: Some(series),
            ..(*first).clone()
        })
    }
}

impl fmt::Debug for Dataset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Dataset({:?}, {} variables)",
            self.name,
            self.fields.len()
        )
    }
}
