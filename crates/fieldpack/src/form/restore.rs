//! The dataset that a store holds.

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
    sync::Arc,
};

use fieldpack_dataset::{
    Attributes, CellSource, Dataset, Field, Levels, Mesh, Population, RefinedMesh, Series,
    SourceFile, Staggering, VelocityMesh,
};
use fieldpack_formats::LONE_ARRAY;
use fieldpack_runtime::{Context, ErrorKind, Lazy, Result, ensure, error};
use fieldpack_zarr::{Store, separate_notes};

use super::{
    GROUP_NAME, Group, cells_path, distributions, distributions_name,
    leaves::{self, StoredMesh},
    level_path,
    levels::LevelArrays,
    names::suits,
};
use crate::OpenOptions;

/// The arrays in our groups that are not variables, besides those of distributions.
const STRUCTURES: [&str; 9] = [
    "x",
    "y",
    "z",
    "time",
    "nodes",
    "corners",
    leaves::BRICKS,
    leaves::CELL_ID,
    leaves::CELL_STATE,
];

struct Contents {
    path: PathBuf,
    options: OpenOptions,
    /// All but what depends on the step.
    outline: Dataset,
    /// Those of a series, which the outline then lacks.
    sources: Vec<SourceFile>,
    groups: Vec<(String, Group)>,
    /// Named by their paths.
    arrays: Vec<Field>,
    by_path: HashMap<String, usize>,
    /// By their paths, the names of the variables whose arrays note them.
    names: HashMap<String, String>,
}

/// The dataset in the store that is at `path`.
pub(crate) fn restore(store: &Store, path: &Path, options: OpenOptions) -> Result<Dataset> {
    let restore = |format| Contents::of(store, format, path, options.clone())?.into_dataset();
    match restore(store.format()) {
        // A copy that was cropped or rearranged no longer has its meshes and steps, but has its arrays.
        Err(cause) if cause.kind() == ErrorKind::Damaged && !store.edited().is_empty() => {
            restore(None)
        }
        dataset => dataset,
    }
}

/// By their paths, the names of the variables whose arrays note them.
fn noted_names(store: &Store) -> HashMap<String, String> {
    let paths: HashSet<&str> = store.arrays.iter().map(|(path, _)| &**path).collect();
    let mut claimed = HashSet::new();
    let mut names = HashMap::new();
    for (path, array) in store.arrays.iter().filter(|_| store.is_ours()) {
        let Some(name) = array.notes.name.as_ref().filter(|name| suits(name, path)) else {
            continue;
        };
        // Of an array and its copy in one group, only the first is the variable.
        let holder = path.rsplit_once('/').map(|(holder, _)| holder);
        let is_anothers = name != path && paths.contains(&**name);
        if claimed.insert((holder, name)) && !is_anothers {
            names.insert(path.clone(), name.clone());
        }
    }
    names
}

/// The name that one of the source's groups had.
fn group_name(path: &str, attrs: &Attributes) -> String {
    let noted = attrs.get(GROUP_NAME).and_then(|name| name.as_str());
    noted
        .filter(|name| suits(name, path))
        .unwrap_or(path)
        .into()
}

/// For each array that is read in full when the values of a variable are, that variable's name.
pub(crate) fn variables_by_array(store: &Store) -> Result<HashMap<String, String>> {
    let mut groups = Vec::new();
    for (path, attrs) in &store.groups {
        groups.extend(Group::of(path, attrs, store.format())?.map(|group| (path, group)));
    }
    let mut variables = HashMap::new();
    let names = noted_names(store);
    for (path, _) in &store.arrays {
        let name = names.get(path).map(String::as_str);
        let variable = match groups.iter().find(|(group, _)| is_within(path, group)) {
            None => Some(name.unwrap_or(or_lone(path)).to_owned()),
            Some((
                mesh,
                Group::Refined {
                    deepest_level,
                    brick_counts,
                    ..
                },
            )) => {
                // Where there are finer levels, an overview also holds means.
                let has_only_leaves = is_within(path, &cells_path(mesh)) || *deepest_level == 0;
                name.filter(|_| has_only_leaves && brick_counts.is_some())
                    .map(String::from)
            }
            Some((group, Group::Distributions { population, .. })) => {
                (*path == format!("{group}/values")).then(|| distributions_name(population))
            }
            Some(_) => name.map(String::from),
        };
        variables.extend(variable.map(|variable| (path.clone(), variable)));
    }
    Ok(variables)
}

fn has_time_axis(array: &Field) -> bool {
    array.dims().first().is_some_and(|dim| dim == "time")
}

fn or_lone(path: &str) -> &str {
    if path.is_empty() { LONE_ARRAY } else { path }
}

fn is_within(path: &str, group: &str) -> bool {
    path.strip_prefix(group)
        .is_some_and(|rest| rest.starts_with('/'))
}

fn count(counts: &[usize], step: Option<usize>) -> Result<usize> {
    counts
        .get(step.unwrap_or(0))
        .copied()
        .ok_or_else(|| error!(Damaged, "a mesh lacks a step"))
}

/// A mesh of one step.
struct OpenMesh<'a> {
    /// That of its group.
    path: &'a str,
    name: &'a str,
    mesh: Mesh,
    /// For a refined mesh, unless it is in format 1.
    bricks: Option<StoredMesh>,
}

impl Contents {
    /// Without a `format`, all groups are taken as the user's own.
    fn of(store: &Store, format: Option<u64>, path: &Path, options: OpenOptions) -> Result<Self> {
        let mut outline = Dataset {
            name: store.name(),
            format: if store.zarr_format == 3 {
                "Zarr v3"
            } else {
                "Zarr v2"
            },
            attrs: store.attrs.clone(),
            sources: store.provenance()?.sources(),
            ..Dataset::default()
        };
        for (path, cause) in &store.unreadable {
            outline
                .unreadable
                .insert(or_lone(path).into(), cause.clone());
        }
        let mut groups = Vec::new();
        for (path, attrs) in &store.groups {
            groups.extend(Group::of(path, attrs, format)?.map(|group| (path.clone(), group)));
        }
        let is_ours = |path: &str| {
            groups
                .iter()
                .any(|(own, _)| path == own || is_within(path, own) || is_within(own, path))
        };
        for (path, attrs) in store.groups.iter().filter(|(path, _)| !is_ours(path)) {
            outline
                .groups
                .insert(group_name(path, attrs), attrs.clone());
        }
        separate_notes(&mut outline)?;

        let arrays = store
            .arrays
            .iter()
            .map(|(path, metadata)| store.field(path, metadata));
        let arrays = arrays.collect::<Result<Vec<_>>>()?;
        let by_path = arrays
            .iter()
            .map(|array| array.name.clone())
            .zip(0..)
            .collect();
        let names = if format.is_some() {
            noted_names(store)
        } else {
            HashMap::new()
        };
        Ok(Self {
            path: path.into(),
            options,
            outline,
            sources: Vec::new(),
            groups,
            arrays,
            by_path,
            names,
        })
    }

    fn into_dataset(mut self) -> Result<Dataset> {
        let timeline = self.groups.iter().find_map(|(_, group)| match group {
            Group::Steps { timeline, .. } => Some(timeline.clone()),
            _ => None,
        });
        let Some(mut timeline) = timeline else {
            return self.step(None);
        };
        let step_count = timeline.times.len();
        ensure!(step_count > 0, Damaged, "its series has no steps");
        for array in self.arrays.iter().filter(|array| has_time_axis(array)) {
            let has_all = array.shape()[0] == step_count;
            ensure!(
                has_all,
                Damaged,
                "{} does not have the {step_count} steps of its series",
                array.name
            );
        }
        // Format 1 does not say so, but only Vlasiator's files have meshes.
        if self.groups.len() > 1 {
            timeline.units.get_or_insert_with(|| "s".into());
        }
        let name = self.outline.name.clone();
        let growth = self.listed_bytes();
        let sources = std::mem::take(&mut self.outline.sources);
        self.sources.clone_from(&sources);
        let series = Series::new(timeline, growth, move |step| self.step(Some(step)));
        Ok(Dataset {
            sources,
            ..Dataset::of_series(name, series)?
        })
    }

    /// Whether an array is a part of a mesh or of distributions, or a time axis that was added.
    fn is_structure(&self, path: &str) -> bool {
        let own_name = path.rsplit('/').next().unwrap_or(path);
        self.groups.iter().any(|(holder, group)| match group {
            Group::Steps { time_axes, .. } => time_axes.iter().any(|axis| axis == path),
            _ if !is_within(path, holder) => false,
            Group::Distributions { .. } => {
                own_name == "time" || distributions::ARRAYS.contains(&own_name)
            }
            _ => STRUCTURES.contains(&own_name) || self.names.contains_key(path),
        })
    }

    /// The bytes in one step of the arrays of a series that are as long as their longest step.
    fn listed_bytes(&self) -> u64 {
        let is_list = |array: &&Field| {
            array
                .dims()
                .get(1)
                .is_some_and(|dim| ["cell", "block"].contains(&dim.as_str()))
        };
        let sizes = self.arrays.iter().filter(is_list);
        sizes
            .map(|array| array.byte_size() / array.shape()[0].max(1) as u64)
            .fold(0, u64::saturating_add)
    }

    /// Gives an array its variable's name.
    fn named(&self, mut field: Field) -> Field {
        field.name = self
            .names
            .get(&field.name)
            .map_or(or_lone(&field.name), String::as_str)
            .into();
        field
    }

    fn array(&self, path: &str, step: Option<usize>) -> Result<Field> {
        let array = self.by_path.get(path).map(|&at| &self.arrays[at]);
        let cause = self
            .outline
            .unreadable
            .iter()
            .find(|entry| entry.0 == path)
            .map(|entry| entry.1.clone());
        let array = array.ok_or_else(|| {
            cause.unwrap_or_else(|| error!(Damaged, "the array {path} is missing"))
        })?;
        match step {
            Some(step) if has_time_axis(array) => array.slab(step).or_damaged(path),
            _ => Ok(array.clone()),
        }
    }

    fn step(&self, step: Option<usize>) -> Result<Dataset> {
        let mut dataset = self.outline.clone();
        if let Some(step) = step {
            dataset.sources.extend(self.sources.get(step).cloned());
        }
        // By the path of the group that holds their variables.
        let mut meshes = HashMap::new();
        for (path, group) in &self.groups {
            if let Some(open) = self.mesh(path, group, step)? {
                let is_refined = matches!(open.mesh, Mesh::Refined(_));
                dataset.meshes.insert(open.name.into(), open.mesh.clone());
                meshes.insert(
                    if is_refined {
                        level_path(path, 0)
                    } else {
                        path.clone()
                    },
                    open,
                );
            }
        }

        for array in &self.arrays {
            let (holder, array_name) = array.name.rsplit_once('/').unwrap_or(("", &array.name));
            match meshes.get(holder) {
                Some(mesh) if self.names.contains_key(&array.name) => {
                    let field = self.named(self.array(&array.name, step)?);
                    dataset
                        .fields
                        .push(self.on_mesh(field, array_name, mesh, step)?);
                }
                _ if self.is_structure(&array.name) => {}
                _ => dataset
                    .fields
                    .push(self.named(self.array(&array.name, step)?)),
            }
        }
        self.add_populations(&mut dataset, step)?;
        for (_, group) in &self.groups {
            if let (Group::Steps { changes, .. }, Some(step)) = (group, step) {
                changes.apply(step, &mut dataset);
            }
        }
        self.options.complete(dataset, &self.path)
    }

    /// The mesh that a group stands for, if any.
    fn mesh<'a>(
        &self,
        path: &'a str,
        group: &'a Group,
        step: Option<usize>,
    ) -> Result<Option<OpenMesh<'a>>> {
        let mut bricks = None;
        let (name, mesh) = match group {
            Group::Uniform { mesh, grid } => (mesh, Mesh::Uniform(grid.checked()?)),
            Group::Refined {
                mesh,
                grid,
                deepest_level,
                leaf_counts,
                brick_counts,
            } => {
                let levels = Levels::new(grid.checked()?, *deepest_level)?;
                let leaves = count(leaf_counts, step)?;
                let most = levels
                    .grid(levels.deepest)
                    .cell_count()
                    .min(u32::MAX as usize);
                let is_possible = (levels.base.cell_count()..=most).contains(&leaves);
                ensure!(is_possible, Damaged, "its mesh cannot have {leaves} cells");
                let origin = self.outline.name.clone();
                let refined = if let Some(brick_counts) = brick_counts {
                    let table = self.array(&format!("{path}/{}", leaves::BRICKS), step)?;
                    let stored = StoredMesh::new(levels, table, count(brick_counts, step)?)?;
                    RefinedMesh::new(origin, levels, leaves, bricks.insert(stored).clone())
                } else {
                    let states = self.levels(levels, path, leaves::CELL_STATE, step)?;
                    RefinedMesh::new(origin, levels, leaves, states.into_states()?)
                };
                (mesh, Mesh::Refined(refined))
            }
            Group::Triangles { mesh } => {
                let nodes = Box::new(self.array(&format!("{path}/nodes"), step)?);
                let corners = Box::new(self.array(&format!("{path}/corners"), step)?);
                (mesh, Mesh::Triangles { nodes, corners })
            }
            Group::Steps { .. } | Group::Distributions { .. } => return Ok(None),
        };
        Ok(Some(OpenMesh {
            path,
            name,
            mesh,
            bricks,
        }))
    }

    /// The variable of which `field`, called `array_name` in its group, is all or level 0.
    fn on_mesh(
        &self,
        field: Field,
        array_name: &str,
        open: &OpenMesh,
        step: Option<usize>,
    ) -> Result<Field> {
        let mut variable = match (&open.mesh, &open.bricks) {
            (Mesh::Uniform(grid), _) => {
                let staggering = field.meaning.staggering;
                field.on_grid(*grid, staggering)?
            }
            (Mesh::Refined(mesh), Some(bricks)) => {
                let overview = field.on_grid(mesh.levels.base, Staggering::Cell)?;
                let finer_path = format!("{}/{array_name}", cells_path(open.path));
                let finer = (mesh.levels.deepest > 0).then(|| self.array(&finer_path, step));
                let finer = finer.transpose()?;
                let cells = bricks.cells(overview.clone(), finer.clone())?;
                refined_variable(mesh, &overview, finer.as_slice(), cells)?
            }
            (Mesh::Refined(mesh), None) => {
                let cells = self.levels(mesh.levels, open.path, array_name, step)?;
                let finer = cells.arrays[1..].to_vec();
                refined_variable(mesh, &field, &finer, cells)?
            }
            (Mesh::Triangles { .. }, _) => field,
        };
        variable.mesh = Some(open.name.into());
        Ok(variable)
    }

    fn add_populations(&self, dataset: &mut Dataset, step: Option<usize>) -> Result<()> {
        for (path, group) in &self.groups {
            if let Group::Distributions {
                population,
                blocks,
                block_width,
                extent,
                cell_counts,
                attrs,
            } = group
            {
                let [cells, counts, ids, values] =
                    distributions::ARRAYS.map(|array| self.array(&format!("{path}/{array}"), step));
                let (arrays, cell_count) =
                    ([cells?, counts?, ids?, values?], count(cell_counts, step)?);
                let data_type = arrays[3].data_type();
                let record = arrays[3].meaning.record.clone();
                let mesh = VelocityMesh::new(*blocks, *block_width, *extent).or_damaged(path)?;
                let source = distributions::Stored {
                    arrays,
                    cell_count,
                    index: Lazy::default(),
                }
                .checked(*block_width)?;
                let space = dataset.refined_mesh().or_damaged(path)?.clone();
                dataset.populations.push(Population {
                    name: population.clone(),
                    attrs: attrs.clone(),
                    record,
                    mesh,
                    space,
                    data_type,
                    cell_count,
                    source,
                });
            }
        }
        Ok(())
    }

    /// The arrays of format 1 that are called `name`.
    fn levels(
        &self,
        levels: Levels,
        mesh: &str,
        name: &str,
        step: Option<usize>,
    ) -> Result<LevelArrays> {
        let array = |level| {
            self.array(&format!("{}/{name}", level_path(mesh, level)), step)?
                .on_grid(levels.grid(level), Staggering::Cell)
        };
        LevelArrays::new(
            levels,
            (0..=levels.deepest).map(array).collect::<Result<_>>()?,
        )
    }
}

/// `coarsest` is level 0, with the variable's name. The record is that of all its arrays together.
fn refined_variable(
    mesh: &Arc<RefinedMesh>,
    coarsest: &Field,
    finer: &[Field],
    cells: impl CellSource + 'static,
) -> Result<Field> {
    let components = coarsest.shape().get(3).copied();
    let mut variable = mesh
        .variable("", coarsest.data_type(), components, cells)?
        .described_as(coarsest);
    let records = finer
        .iter()
        .chain([coarsest])
        .filter_map(|array| array.meaning.record.clone());
    variable.meaning.record = records.reduce(|all, record| record.with(&all));
    Ok(variable)
}
