//! Decides which groups and arrays a dataset becomes, from its first step alone.
//!
//! Paths are claimed in a fixed order: the source's groups and plain variables, so that none of the
//! form's names displaces them; then each mesh with its variables; then the distributions.

#[cfg(test)]
mod tests;
mod wanted;

use std::collections::{BTreeSet, HashMap};

use fieldpack_array::Array;
use fieldpack_dataset::{
    Attributes, Dataset, Field, Grid, Levels, Mesh, Population, Role, Timeline,
};
use fieldpack_runtime::Result;
use fieldpack_zarr::Store;
use indexmap::IndexMap;
use wanted::Wanted;

use super::{
    changes::Changes,
    distributions::PopulationArray,
    group::{
        DistributionsGroup, FormGroup, NAME_ATTRIBUTE, RefinedGroup, StepsGroup, TrianglesGroup,
        UniformGroup,
    },
    is_made_up_dim,
    names::{FileNameCase, PathAllocator, PlainVariable, safe_name},
    paths::{
        AXES, BRICKS, CELL_ID, CELL_STATE, CORNERS, NODES, REFINED_GROUP, STEPS_GROUP, TIME,
        cells_group, is_within, last_part, level_group, parent, parent_prefix,
    },
    planned_field::{ArrayPart, FieldKind, Origin, PlannedArray, PlannedField},
    selection::distributions_name,
};

/// The fields and the groups of a store.
#[derive(Default)]
pub(crate) struct StorePlan {
    pub fields: Vec<PlannedField>,
    /// By path, the attributes of the groups that the source has.
    pub(super) source_groups: IndexMap<String, Attributes>,
    /// By path, the groups of meshes, distributions and steps. Their lists for each step are empty.
    pub(super) form_groups: IndexMap<String, FormGroup>,
}

impl StorePlan {
    /// Plans the variables and distributions with these `names`, and the coordinates and meshes
    /// that those need. A series has a `timeline`. `case` is that of the store's file system.
    pub(crate) fn new(
        first_step: &Dataset,
        timeline: Option<&Timeline>,
        names: &[String],
        case: FileNameCase,
    ) -> Self {
        let mut planner = Planner {
            first_step,
            timeline,
            plan: Self::default(),
            paths: PathAllocator::new(case),
            variable_indices: first_step.variables().zip(0..).collect(),
            variable_paths: HashMap::new(),
            made_up_dim_lengths: HashMap::new(),
        };
        let wanted = Wanted::find(first_step, names);
        planner.add_source_tree(&wanted);
        planner.add_steps_group();
        planner.add_meshes(&wanted);
        for field in &wanted.variables {
            planner.add_variable(field, &wanted);
        }
        for population in &wanted.populations {
            planner.add_population(population);
        }
        planner.plan
    }

    /// The names of the variables and distributions that it has.
    pub(crate) fn names(&self) -> BTreeSet<String> {
        let named = self.fields.iter().filter(|field| !field.is_structure());
        named.map(|field| field.name.clone()).collect()
    }

    /// Takes the groups of `store`, which is to grow by this plan. Their attributes are those of
    /// the store's first step.
    pub(crate) fn keep_groups_of(&mut self, store: &Store) -> Result<()> {
        let form_groups = FormGroup::all_in(store, store.format())?;
        for group in &store.groups {
            if !form_groups.contains_key(&group.path) {
                self.source_groups
                    .insert(group.path.clone(), group.attrs.clone());
            }
        }
        for (path, group) in form_groups {
            match (self.form_groups.get_mut(&path), group) {
                // The plan has the times of all steps.
                (Some(FormGroup::Steps(_)), _) => {}
                (_, group) => _ = self.form_groups.insert(path, group),
            }
        }
        Ok(())
    }

    /// Leaves out a refined mesh that `stored` lacks, if only fsgrid's variables brought it. Stores
    /// of format 1, and those repacked from them, do not have it then.
    pub(crate) fn drop_spare_mesh_absent_from(&mut self, stored: &Dataset) {
        let is_needed = self.fields.iter().any(|field| {
            matches!(
                field.kind,
                FieldKind::RefinedVariable | FieldKind::Distributions
            )
        });
        let is_refined = |mesh: &Mesh| matches!(mesh, Mesh::Refined(_));
        if is_needed || stored.meshes.values().any(is_refined) {
            return;
        }
        let mut groups = self.form_groups.iter();
        let Some(index) = groups.position(|(_, group)| matches!(group, FormGroup::Refined(_)))
        else {
            return;
        };
        if let Some((path, _)) = self.form_groups.shift_remove_index(index) {
            self.fields
                .retain(|field| !is_within(&field.arrays[0].path, &path));
        }
    }

    pub(super) fn has_refined_mesh(&self) -> bool {
        self.form_groups
            .values()
            .any(|group| matches!(group, FormGroup::Refined(_)))
    }
}

/// A plan under way.
struct Planner<'a> {
    first_step: &'a Dataset,
    timeline: Option<&'a Timeline>,
    plan: StorePlan,
    paths: PathAllocator,
    /// By name, the index of each of the first step's variables.
    variable_indices: HashMap<&'a str, usize>,
    /// By name, the paths that have been claimed for variables that are still to be added.
    variable_paths: HashMap<String, String>,
    /// The length that each made-up name of a dimension was first seen with.
    made_up_dim_lengths: HashMap<String, usize>,
}

impl Planner<'_> {
    /// Adds the source's groups, and claims the paths of the variables that are on no mesh.
    fn add_source_tree(&mut self, wanted: &Wanted) {
        let groups = &self.first_step.groups;
        let group_names: Vec<&str> = groups.keys().map(String::as_str).collect();
        let plain_variables: Vec<PlainVariable> = wanted
            .variables
            .iter()
            .filter(|field| field.mesh.is_none())
            .map(|field| PlainVariable {
                name: &field.name,
                is_coordinate: wanted.is_coordinate(field),
            })
            .collect();

        let tree = self.paths.claim_tree(&group_names, &plain_variables);
        for (name, path) in tree.groups {
            let mut attrs = groups.get(&name).cloned().unwrap_or_default();
            if name != path {
                attrs.insert(NAME_ATTRIBUTE.into(), name.into());
            }
            self.plan.source_groups.insert(path, attrs);
        }
        self.variable_paths = tree.variables;
    }

    /// For a series, adds the group that describes its steps, and a time axis beside the plain
    /// variables. Each of their groups gets one, since xarray opens one group at a time.
    fn add_steps_group(&mut self) {
        let Some(timeline) = self.timeline else {
            return;
        };
        let candidates: BTreeSet<String> = self
            .variable_paths
            .values()
            .map(|path| format!("{}{TIME}", parent_prefix(path)))
            .collect();
        let mut time_axes = Vec::new();
        for path in candidates {
            if !timeline.is_counted && self.paths.try_claim(&path) {
                self.add_axis(path.clone(), time_axis(timeline));
                time_axes.push(path);
            }
        }
        let group = StepsGroup {
            timeline: timeline.clone(),
            time_axes,
            changes: Changes::default(),
        };
        self.add_group(STEPS_GROUP, FormGroup::Steps(group));
    }

    /// Adds the meshes that are needed, and claims the paths of the variables on them.
    fn add_meshes(&mut self, wanted: &Wanted) {
        for (name, mesh) in &self.first_step.meshes {
            let variables = wanted.names_on(name);
            let is_needed_without_variables = match mesh {
                Mesh::Uniform(_) => false,
                // It says where the cells with distributions are, and over which cells the
                // variables of fsgrid are averaged.
                Mesh::Refined(_) => {
                    !wanted.populations.is_empty()
                        || !wanted.names_on(fieldpack_vlsv::FSGRID).is_empty()
                }
                // Nothing else says where its nodes are, so a store of all variables has it.
                Mesh::Triangles { .. } => wanted.variables.len() == self.first_step.fields.len(),
            };
            if variables.is_empty() && !is_needed_without_variables {
                continue;
            }
            let variables_group = match mesh {
                Mesh::Uniform(grid) => self.add_uniform_mesh(name, grid),
                Mesh::Refined(mesh) => self.add_refined_mesh(name, &mesh.levels),
                Mesh::Triangles { .. } => self.add_triangles(name),
            };
            let paths = self.paths.claim_in_group(&variables_group, &variables);
            for (variable, path) in variables.into_iter().zip(paths) {
                self.variable_paths.insert(variable.into(), path);
            }
        }
    }

    /// Returns the path of the group for its variables.
    fn add_uniform_mesh(&mut self, name: &str, grid: &Grid) -> String {
        let group = UniformGroup {
            mesh: name.into(),
            grid: (*grid).into(),
        };
        let path = self.add_group(&safe_name(name), FormGroup::Uniform(group));
        self.add_grid_axes(&path, grid);
        self.add_time_axis(&path);
        path
    }

    /// Returns the path of the group for its variables' overviews.
    fn add_refined_mesh(&mut self, name: &str, levels: &Levels) -> String {
        let group = RefinedGroup {
            mesh: name.into(),
            grid: levels.base.into(),
            deepest_level: levels.deepest,
            leaf_counts: Vec::new(),
            brick_counts: None,
        };
        let path = self.add_group(REFINED_GROUP, FormGroup::Refined(group));
        self.add_structure(format!("{path}/{BRICKS}"), Origin::Bricks);

        let level_0 = level_group(&path, 0);
        self.add_structure(format!("{level_0}/{CELL_STATE}"), Origin::CellStates);
        self.add_grid_axes(&level_0, &levels.base);
        self.add_time_axis(&level_0);
        // A variable has one name in both groups, so it must keep clear of the arrays of either.
        self.paths.try_claim(&format!("{level_0}/{CELL_ID}"));

        if levels.deepest > 0 {
            let cells = cells_group(&path);
            self.add_structure(format!("{cells}/{CELL_ID}"), Origin::CellIds);
            self.add_time_axis(&cells);
        }
        level_0
    }

    /// Returns the path of the group for its variables.
    fn add_triangles(&mut self, name: &str) -> String {
        let group = TrianglesGroup { mesh: name.into() };
        let path = self.add_group(&safe_name(name), FormGroup::Triangles(group));
        let nodes = Origin::TriangleNodes { mesh: name.into() };
        self.add_structure(format!("{path}/{NODES}"), nodes);
        let corners = Origin::TriangleCorners { mesh: name.into() };
        self.add_structure(format!("{path}/{CORNERS}"), corners);
        self.add_time_axis(&path);
        path
    }

    fn add_variable(&mut self, field: &Field, wanted: &Wanted) {
        let path = match self.variable_paths.remove(&field.name) {
            Some(path) => path,
            // The dataset lacks the mesh that the field names.
            None => self.paths.claim(&safe_name(&field.name)),
        };
        let mesh = field
            .mesh
            .as_ref()
            .and_then(|name| self.first_step.meshes.get(name));
        if let Some(Mesh::Refined(mesh)) = mesh {
            self.plan
                .fields
                .push(refined_variable(field, path, &mesh.levels));
            return;
        }

        let kind = if wanted.is_coordinate(field) {
            FieldKind::Coordinate
        } else {
            FieldKind::Variable
        };
        let dims = self.stored_dims(field);
        self.plan.fields.push(PlannedField {
            name: field.name.clone(),
            kind,
            takes_shared_bound: kind == FieldKind::Variable && is_worth_a_bound(field),
            notes_name: field.mesh.is_some() || path != field.name,
            arrays: vec![PlannedArray {
                path,
                part: ArrayPart::Whole,
            }],
            origin: Origin::Variable {
                dims,
                index: self.variable_indices[field.name.as_str()],
            },
        });
    }

    /// xarray wants one length for each name of a dimension, which made-up names need not have. So
    /// where such a name comes with a second length, it gets that as a suffix.
    fn stored_dims(&mut self, field: &Field) -> Vec<String> {
        let mut dims = field.dims().to_vec();
        for (dim, &length) in dims.iter_mut().zip(field.shape()) {
            if !is_made_up_dim(dim) {
                continue;
            }
            let first_length = *self
                .made_up_dim_lengths
                .entry(dim.clone())
                .or_insert(length);
            if length != first_length {
                *dim = format!("{dim}_{length}");
            }
        }
        dims
    }

    fn add_population(&mut self, population: &Population) {
        let group = DistributionsGroup {
            population: population.name.clone(),
            mesh: population.mesh.into(),
            cell_counts: Vec::new(),
            attrs: population.attrs.clone(),
        };
        let wanted_path = format!("vdf/{}", safe_name(&population.name));
        let path = self.add_group(&wanted_path, FormGroup::Distributions(group));
        for array in PopulationArray::ALL {
            let origin = Origin::Population {
                name: population.name.clone(),
                array,
            };
            let planned = self.add_structure(array.path_in(&path), origin);
            if array == PopulationArray::Values {
                planned.name = distributions_name(&population.name);
                planned.kind = FieldKind::Distributions;
                planned.takes_shared_bound = true;
            }
        }
        self.add_time_axis(&path);
    }

    /// Returns the path that it got.
    fn add_group(&mut self, wanted_path: &str, group: FormGroup) -> String {
        let path = self.paths.claim(wanted_path);
        self.plan.form_groups.insert(path.clone(), group);
        path
    }

    fn add_structure(&mut self, path: String, origin: Origin) -> &mut PlannedField {
        self.paths.try_claim(&path);
        self.plan
            .fields
            .push_mut(PlannedField::structure(path, origin))
    }

    fn add_axis(&mut self, path: String, axis: Field) {
        self.add_structure(path, Origin::Axis(Box::new(axis)));
    }

    /// Adds the centres of the cells along each axis to `group`.
    fn add_grid_axes(&mut self, group: &str, grid: &Grid) {
        for (axis, name) in AXES.into_iter().enumerate() {
            let centres = Field::from_array(name, Array::vector(&grid.centres(axis)))
                .with_dims([name])
                .with_attr("units", "m");
            self.add_axis(format!("{group}/{name}"), centres);
        }
    }

    /// Adds the times to `group`, if the dataset is a series.
    fn add_time_axis(&mut self, group: &str) {
        if let Some(timeline) = self.timeline {
            self.add_axis(format!("{group}/{TIME}"), time_axis(timeline));
        }
    }
}

fn time_axis(timeline: &Timeline) -> Field {
    let mut axis = Field::from_array(TIME, Array::vector(&timeline.times)).with_dims([TIME]);
    if let Some(units) = &timeline.units {
        axis = axis.with_attr("units", units.as_str());
    }
    if let Some(calendar) = &timeline.calendar {
        axis = axis.with_attr("calendar", calendar.as_str());
    }
    axis
}

/// The finer leaves have the same name in the mesh's group of cells as the overview has in level 0.
fn refined_variable(field: &Field, overview_path: String, levels: &Levels) -> PlannedField {
    let mesh_path = parent(parent(&overview_path));
    let finer_leaves = PlannedArray {
        path: format!("{}/{}", cells_group(mesh_path), last_part(&overview_path)),
        part: ArrayPart::FinerLeaves,
    };
    let mut arrays = vec![PlannedArray {
        path: overview_path,
        part: ArrayPart::Overview,
    }];
    if levels.deepest > 0 {
        arrays.push(finer_leaves);
    }
    PlannedField {
        name: field.name.clone(),
        kind: FieldKind::RefinedVariable,
        takes_shared_bound: is_worth_a_bound(field),
        notes_name: true,
        arrays,
        origin: Origin::RefinedVariable,
    }
}

/// Whether a variable holds data, and enough of it for a bound to save anything.
fn is_worth_a_bound(field: &Field) -> bool {
    /// So many `f32` fill one block of a file system. A list that is no longer is mostly of
    /// weights, coefficients or positions that nothing declares.
    const MAX_SHORT_LIST: usize = 1024;
    let is_short_list = field.mesh.is_none() && matches!(field.shape(), [] | [..=MAX_SHORT_LIST]);
    field.data_type().is_float() && field.meaning.role == Role::Data && !is_short_list
}
