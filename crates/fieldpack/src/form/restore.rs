//! Turns a store back into the dataset that it holds.
//!
//! [`Contents`] sorts the store's groups and arrays once, and then puts each step together when it
//! is asked for: first its meshes ([`meshes`]), then its variables and distributions, and last the
//! attributes that had changed by then. [`arrays`] finds one step of an array, and [`noted_names`]
//! the names that variables and groups had. No values are read here.
//!
//! A store of another program has none of the form's groups, so each array is a plain variable.

mod arrays;
mod meshes;
mod noted_names;

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use arrays::{StepArrays, StoreArrays};
use fieldpack_dataset::{Dataset, Field, Population, Series, SourceFile, Timeline};
use fieldpack_runtime::{Context, ErrorKind, Result, ensure};
use fieldpack_zarr::{ArrayNode, GroupNode, Store, UnreadableNode, separate_notes};
use indexmap::IndexMap;
use meshes::RestoredMesh;
use noted_names::{NotedNames, group_name, name_from_path};

use super::{
    distributions::{FlatArrays, PopulationArray, StoredDistributions},
    group::{DistributionsGroup, FormGroup, StepsGroup},
    paths::{
        AXES, BRICKS, CELL_ID, CELL_STATE, CORNERS, NODES, TIME, cells_group, is_within, last_part,
        parent,
    },
    selection::distributions_name,
};
use crate::OpenOptions;

/// The dataset in `store`, which is at `path`.
pub(crate) fn restore(store: &Store, path: &Path, options: OpenOptions) -> Result<Dataset> {
    let restore_as = |format| Contents::new(store, format, path, options.clone())?.into_dataset();
    match restore_as(store.format()) {
        // A copy that another program has cropped or rearranged no longer has its meshes and steps,
        // but it still has its arrays.
        Err(cause) if cause.kind() == ErrorKind::Damaged && !store.edited().is_empty() => {
            restore_as(None)
        }
        outcome => outcome,
    }
}

/// By path, the arrays that are read in full when a variable's values are, with its name.
pub(crate) fn variables_by_array(store: &Store) -> Result<HashMap<String, String>> {
    let groups = FormGroup::all_in(store, store.format())?;
    let names = NotedNames::of(store);
    let mut variables = HashMap::new();
    for ArrayNode { path, .. } in &store.arrays {
        if let Some(variable) = variable_that_reads_all_of(path, &groups, &names) {
            variables.insert(path.clone(), variable);
        }
    }
    Ok(variables)
}

fn variable_that_reads_all_of(
    path: &str,
    groups: &IndexMap<String, FormGroup>,
    names: &NotedNames,
) -> Option<String> {
    let Some((group_path, group)) = groups.iter().find(|(group, _)| is_within(path, group)) else {
        return Some(names.variable_name(path).into());
    };
    match group {
        FormGroup::Refined(mesh) => {
            // Where there are finer levels an overview also holds means, as all of format 1 does.
            let has_only_leaves = mesh.brick_counts.is_some()
                && (mesh.deepest_level == 0 || is_within(path, &cells_group(group_path)));
            if !has_only_leaves {
                return None;
            }
            names.get(path).map(String::from)
        }
        FormGroup::Distributions(distributions) => {
            if path != PopulationArray::Values.path_in(group_path) {
                return None;
            }
            Some(distributions_name(&distributions.population))
        }
        _ => names.get(path).map(String::from),
    }
}

/// A store's metadata, sorted so that any step can be made of it.
struct Contents {
    path: PathBuf,
    options: OpenOptions,
    /// What all steps share, which is all but their meshes, fields and populations.
    common: Dataset,
    /// For a series, the file that each step came from. `common` then has none.
    step_sources: Vec<SourceFile>,
    /// By path.
    groups: IndexMap<String, FormGroup>,
    arrays: StoreArrays,
    names: NotedNames,
}

impl Contents {
    /// Without a `format`, all groups and arrays are taken to be the user's.
    fn new(store: &Store, format: Option<u64>, path: &Path, options: OpenOptions) -> Result<Self> {
        let provenance = store.provenance()?;
        let groups = FormGroup::all_in(store, format)?;
        let mut common = common_parts(store, provenance.sources, &groups)?;
        common.declarations = Arc::new(provenance.declarations);
        // What another program has changed may no longer be as those options made it.
        if store.edited().is_empty() {
            common.packed_with = provenance.options;
        }
        Ok(Self {
            path: path.into(),
            options,
            arrays: StoreArrays::new(store, common.unreadable.clone())?,
            common,
            step_sources: Vec::new(),
            groups,
            names: match format {
                Some(_) => NotedNames::of(store),
                None => NotedNames::default(),
            },
        })
    }

    fn steps_groups(&self) -> impl Iterator<Item = &StepsGroup> {
        self.groups.values().filter_map(|group| match group {
            FormGroup::Steps(steps) => Some(steps),
            _ => None,
        })
    }

    fn into_dataset(self) -> Result<Dataset> {
        let timeline = self
            .steps_groups()
            .next()
            .map(|steps| steps.timeline.clone());
        match timeline {
            Some(timeline) => self.into_series(timeline),
            None => self.step(None),
        }
    }

    fn into_series(mut self, mut timeline: Timeline) -> Result<Dataset> {
        let step_count = timeline.times.len();
        ensure!(step_count > 0, Damaged, "its series has no steps");
        self.arrays.check_step_count(step_count)?;
        // Format 1 has no units of time. But only Vlasiator, which uses seconds, has meshes.
        let has_meshes = self.groups.len() > 1;
        if has_meshes && timeline.units.is_none() {
            timeline.units = Some("s".into());
        }

        let name = self.common.name.clone();
        let growth = self.arrays.list_bytes_per_step();
        self.step_sources = std::mem::take(&mut self.common.sources);
        let sources = self.step_sources.clone();
        let spanning = self.arrays_that_span_steps();
        let series = Series::new(timeline, growth, move |step| self.step(Some(step)));
        let mut dataset = Dataset::of_series(name, series)?;
        dataset.sources = sources;
        for field in &mut dataset.fields {
            if let Some(array) = spanning.get(&field.name)
                && array.shape() == field.shape()
                && array.data_type() == field.data_type()
            {
                *field = field.read_through(array);
            }
        }
        Ok(dataset)
    }

    /// By the names of their variables, the arrays of a series whose chunks span steps.
    fn arrays_that_span_steps(&self) -> HashMap<String, Field> {
        let name_of = |path| self.names.variable_name(path).to_owned();
        let arrays = self.arrays.spanning_steps();
        arrays
            .map(|(path, array)| (name_of(path), array.clone()))
            .collect()
    }

    /// One step of a series or, without a `step`, all of a store that is no series.
    fn step(&self, step: Option<usize>) -> Result<Dataset> {
        let arrays = self.arrays.at_step(step);
        let mut dataset = self.common.clone();
        self.add_meshes_and_variables(arrays, &mut dataset)?;
        for (path, group) in &self.groups {
            if let FormGroup::Distributions(group) = group {
                let population = restore_population(path, group, arrays, &dataset)?;
                dataset.populations.push(population);
            }
        }
        if let Some(step) = step {
            if let Some(source) = self.step_sources.get(step) {
                dataset.sources.push(source.clone());
            }
            for steps in self.steps_groups() {
                steps.changes.apply(step, &mut dataset);
            }
        }
        self.options.complete(dataset, &self.path)
    }

    fn add_meshes_and_variables(&self, arrays: StepArrays, dataset: &mut Dataset) -> Result<()> {
        let mut meshes_by_group = HashMap::new();
        for (path, group) in &self.groups {
            if let Some(mesh) = RestoredMesh::of_group(path, group, arrays, &self.common.name)? {
                dataset.meshes.insert(mesh.name.into(), mesh.mesh.clone());
                meshes_by_group.insert(mesh.variables_group(), mesh);
            }
        }

        for path in self.arrays.paths() {
            // Beside a mesh, only an array that notes a variable's name is on that mesh.
            if let Some(mesh) = meshes_by_group.get(parent(path))
                && self.names.contains(path)
            {
                let array = self.named_array(path, arrays)?;
                dataset
                    .fields
                    .push(mesh.variable(array, last_part(path), arrays)?);
            } else if !self.belongs_to_the_form(path) {
                dataset.fields.push(self.named_array(path, arrays)?);
            }
        }
        Ok(())
    }

    /// The array at `path`, under its variable's name.
    fn named_array(&self, path: &str, arrays: StepArrays) -> Result<Field> {
        let mut array = arrays.get(path)?;
        array.name = self.names.variable_name(path).into();
        Ok(array)
    }

    /// Whether an array is no variable of its own: a part of a mesh or of distributions, the finer
    /// levels of a refined variable, or a time axis that was added.
    fn belongs_to_the_form(&self, path: &str) -> bool {
        let name = last_part(path);
        self.groups.iter().any(|(group_path, group)| match group {
            FormGroup::Steps(steps) => steps.time_axes.iter().any(|axis| axis == path),
            _ if !is_within(path, group_path) => false,
            FormGroup::Distributions(_) => {
                name == TIME
                    || PopulationArray::ALL
                        .iter()
                        .any(|array| array.name() == name)
            }
            FormGroup::Uniform(_) | FormGroup::Refined(_) | FormGroup::Triangles(_) => {
                AXES.contains(&name)
                    || [TIME, NODES, CORNERS, BRICKS, CELL_ID, CELL_STATE].contains(&name)
                    || self.names.contains(path)
            }
        })
    }
}

/// A dataset with the store's attributes and the source's groups, but nothing that has values.
fn common_parts(
    store: &Store,
    sources: Vec<SourceFile>,
    form_groups: &IndexMap<String, FormGroup>,
) -> Result<Dataset> {
    let mut common = Dataset {
        name: store.name(),
        format: if store.zarr_format == 3 {
            "Zarr v3"
        } else {
            "Zarr v2"
        },
        attrs: store.attrs.clone(),
        sources,
        ..Dataset::default()
    };
    for UnreadableNode { path, cause } in &store.unreadable {
        common
            .unreadable
            .insert(name_from_path(path).into(), cause.clone());
    }
    for GroupNode { path, attrs } in &store.groups {
        // Such as `vg` itself, `vg/level0` below it, and `vdf` above `vdf/proton`.
        let was_added = form_groups
            .keys()
            .any(|added| path == added || is_within(path, added) || is_within(added, path));
        if !was_added {
            common
                .groups
                .insert(group_name(path, attrs).into(), attrs.clone());
        }
    }
    separate_notes(&mut common)?;
    Ok(common)
}

/// The population of the group at `path`. `step` must have its meshes already.
fn restore_population(
    path: &str,
    group: &DistributionsGroup,
    arrays: StepArrays,
    step: &Dataset,
) -> Result<Population> {
    let flat = FlatArrays::collect(|array| arrays.get(&array.path_in(path)))?;
    let cell_count = arrays.count_among(&group.cell_counts)?;
    let data_type = flat.values.data_type();
    let record = flat.values.meaning.record.clone();
    let mesh = group.mesh.to_mesh().or_damaged(path)?;
    let source = StoredDistributions::new(flat, cell_count, mesh.block_width)?;
    Ok(Population {
        name: group.population.clone(),
        attrs: group.attrs.clone(),
        record,
        mesh,
        space: step.refined_mesh().or_damaged(path)?.clone(),
        data_type,
        cell_count,
        source: Arc::new(source),
    })
}
