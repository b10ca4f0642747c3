//! The groups and arrays that a dataset becomes.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use fieldpack_array::Array;
use fieldpack_model::{
    Attributes, Dataset, Field, Grid, Levels, Mesh, Population, Result, bail, locators,
};

use super::{
    Group, History, STEPS, cells_path, distributions, distributions_name, leaves, level_path,
};

/// Finds an item's field in one step, of the source or of the store that was made from it.
type Getter = Arc<dyn Fn(&Dataset) -> Result<Field> + Send + Sync>;

/// What an [`Item`] is, which decides how faithful it must be and how it is chunked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Variable,
    /// A variable that says where others are.
    Coordinate,
    Refined,
    Distributions,
    /// Part of a mesh, or an index.
    Structure,
}

impl Role {
    /// Whether the user's chunks, order and sub-byte type apply.
    pub(crate) fn follows_layout(self) -> bool {
        matches!(self, Self::Variable | Self::Refined)
    }
}

/// Values that share a bound, and the arrays that hold them.
pub(crate) struct Item {
    pub name: String,
    pub role: Role,
    /// Whether a series has it for each step.
    pub is_timed: bool,
    /// Whether it takes a bound that is given for all variables.
    pub is_data: bool,
    /// Its name, if its arrays must note that, since it is on a mesh or its path differs.
    pub noted_name: Option<String>,
    /// Whether it is a list, whose length may change from step to step.
    is_list: bool,
    pub get: Getter,
    pub arrays: Vec<StoredPart>,
}

/// An array of the store.
pub(crate) struct StoredPart {
    pub path: String,
    pub part: Part,
}

/// Which of an item's values an array holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Part {
    Whole,
    /// Level 0 of a refined variable: its leaves, and the means of the other cells.
    Overview,
    FinerLeaves,
}

impl Item {
    /// What tells it from the other items. A variable may have any name, even a structure's path.
    pub(crate) fn key(&self) -> String {
        let kind = if self.role == Role::Structure { "structure" } else { "variable" };
        format!("{kind} {}", self.name)
    }

    /// The values of its `field` that the bound is about.
    pub(crate) fn values(&self, field: &Field) -> Result<Field> {
        if self.role == Role::Refined {
            field.leaves_by_place(usize::MAX)
        } else {
            Ok(field.clone())
        }
    }

    /// Whether the length of an array's first axis may change from step to step.
    pub(crate) fn has_varying_rows(&self, part: Part) -> bool {
        self.is_list || part == Part::FinerLeaves
    }

    /// Whether the user's shape of a chunk applies to an array.
    pub(crate) fn follows_chunks(&self, part: Part) -> bool {
        self.role.follows_layout() && part != Part::FinerLeaves
    }
}

impl Part {
    /// This part of an item's `field`.
    pub(crate) fn of(self, field: &Field) -> Result<Field> {
        match self {
            Self::Whole => Ok(field.clone()),
            Self::Overview => field.at_level(0),
            Self::FinerLeaves => {
                let count = field.refined_mesh()?.index()?.finer_count();
                Ok(field.leaves_by_place(count)?.with_attr("coordinates", leaves::CELL_ID))
            }
        }
    }
}

#[derive(Default)]
pub(crate) struct Plan {
    pub items: Vec<Item>,
    /// The source's own groups.
    groups: Vec<(String, Attributes)>,
    /// Those of meshes, distributions and steps. Their lists for each step are empty.
    own_groups: Vec<(String, Group)>,
    /// The paths so far, in lower case, since some file systems ignore case.
    taken: HashSet<String>,
    /// The lengths of the dimensions that have no real name.
    dim_lengths: HashMap<String, usize>,
}

impl Plan {
    /// For the variables and distributions with these `names`, and what those need. `first` is the
    /// first step, and `times` are those of a series.
    pub(crate) fn of(first: &Dataset, times: Option<&[f64]>, names: &[String]) -> Self {
        let names: HashSet<&str> = names.iter().map(String::as_str).collect();
        let wanted = |name: &str| names.contains(name);
        let mut populations: Vec<&Population> = first.populations.iter().collect();
        populations.retain(|population| wanted(&distributions_name(&population.name)));

        let mut plan = Self::default();
        if let Some(times) = times {
            plan.add_group(
                STEPS,
                Group::Steps { times: times.to_vec(), changes: Attributes::new() },
            );
        }
        plan.groups
            .extend(first.groups.iter().map(|(path, attrs)| (plain_path(path), attrs.clone())));
        plan.taken.extend(plan.groups.iter().map(|group| group.0.to_lowercase()));

        // A name with slashes implies groups, and no array may take their paths.
        for field in first.fields.iter().filter(|field| field.mesh.is_none()) {
            let path = plain_path(&field.name).to_lowercase();
            plan.taken.extend(path.match_indices('/').map(|(slash, _)| path[..slash].to_owned()));
        }

        let mut places = HashMap::new();
        for (name, mesh) in &first.meshes {
            let is_used = first
                .fields
                .iter()
                .any(|field| field.mesh.as_ref() == Some(name) && wanted(&field.name));
            // Distributions need the refined mesh for their cells' places.
            if is_used || matches!(mesh, Mesh::Refined(_)) && !populations.is_empty() {
                places.insert(name.as_str(), plan.add_mesh(name, mesh, times));
            }
        }
        let coordinates = locators(first);
        let is_needed = |name: &str| {
            coordinates.get(name).is_some_and(|users| users.iter().any(|user| wanted(user)))
        };
        for field in
            first.fields.iter().filter(|field| wanted(&field.name) || is_needed(&field.name))
        {
            let role = if coordinates.contains_key(&*field.name) {
                Role::Coordinate
            } else {
                Role::Variable
            };
            match field.mesh.as_deref().and_then(|name| places.get(name).zip(first.mesh(name).ok()))
            {
                Some((path, Mesh::Refined(mesh))) => {
                    plan.add_refined(field, path, mesh.levels.deepest);
                }
                Some((path, _)) => {
                    plan.add_variable(field, &format!("{path}/{}", plain_name(&field.name)), role);
                }
                None => plan.add_variable(field, &plain_path(&field.name), role),
            }
        }
        for population in populations {
            plan.add_population(population, times);
        }
        plan
    }

    pub(crate) fn has_refined_mesh(&self) -> bool {
        self.own_groups.iter().any(|(_, group)| matches!(group, Group::Refined { .. }))
    }

    /// The path and the attributes of every group, for a store whose steps have this history.
    pub(crate) fn groups(&self, history: &History) -> Vec<(String, Attributes)> {
        let mut groups = self.groups.clone();
        for (path, group) in &self.own_groups {
            let mut group = group.clone();
            history.complete(&mut group);
            groups.push((path.clone(), group.to_attributes()));
        }
        groups
    }

    /// `path`, or that with a number if it is taken.
    fn claim(&mut self, path: &str) -> String {
        let mut candidates = std::iter::once(path.to_owned())
            .chain((2..usize::MAX).map(|number| format!("{path}_{number}")));
        candidates.find(|candidate| self.taken.insert(candidate.to_lowercase())).unwrap_or_default()
    }

    fn add_group(&mut self, path: &str, group: Group) -> String {
        let path = self.claim(path);
        self.own_groups.push((path.clone(), group));
        path
    }

    fn add(
        &mut self,
        name: &str,
        path: &str,
        role: Role,
        get: impl Fn(&Dataset) -> Result<Field> + Send + Sync + 'static,
    ) -> &mut Item {
        let arrays = vec![StoredPart { path: self.claim(path), part: Part::Whole }];
        let last = self.items.len();
        self.items.push(Item {
            name: name.into(),
            role,
            is_timed: true,
            is_data: false,
            noted_name: None,
            is_list: false,
            get: Arc::new(get),
            arrays,
        });
        &mut self.items[last]
    }

    fn add_structure(
        &mut self,
        path: &str,
        get: impl Fn(&Dataset) -> Result<Field> + Send + Sync + 'static,
    ) -> &mut Item {
        self.add(path, path, Role::Structure, get)
    }

    fn add_axis(&mut self, group: &str, name: &str, units: &str, values: &[f64]) {
        let field = Field::from_array(name, Array::vector(values))
            .with_dims([name])
            .with_attr("units", units);
        self.add_structure(&format!("{group}/{name}"), move |_| Ok(field.clone())).is_timed = false;
    }

    fn add_axes(&mut self, group: &str, grid: Option<&Grid>, times: Option<&[f64]>) {
        if let Some(grid) = grid {
            for (axis, name) in ["x", "y", "z"].into_iter().enumerate() {
                self.add_axis(group, name, "m", &grid.centres(axis));
            }
        }
        if let Some(times) = times {
            self.add_axis(group, "time", "s", times);
        }
    }

    /// Returns the path of its group.
    fn add_mesh(&mut self, name: &str, mesh: &Mesh, times: Option<&[f64]>) -> String {
        match mesh {
            Mesh::Uniform(grid) => {
                let group = Group::Uniform { mesh: name.into(), grid: (*grid).into() };
                let path = self.add_group(&plain_name(name), group);
                self.add_axes(&path, Some(grid), times);
                path
            }
            Mesh::Refined(mesh) => self.add_refined_mesh(name, mesh.levels, times),
            Mesh::Triangles { .. } => {
                let path =
                    self.add_group(&plain_name(name), Group::Triangles { mesh: name.into() });
                for (part, wants_nodes) in [("nodes", true), ("corners", false)] {
                    let name = name.to_owned();
                    self.add_structure(&format!("{path}/{part}"), move |step| {
                        match step.mesh(&name)? {
                            Mesh::Triangles { nodes, corners } => {
                                Ok(Field::clone(if wants_nodes { nodes } else { corners }))
                            }
                            _ => bail!(Damaged, "{}: {name} is not a mesh of triangles", step.name),
                        }
                    });
                }
                self.add_axes(&path, None, times);
                path
            }
        }
    }

    fn add_refined_mesh(&mut self, name: &str, levels: Levels, times: Option<&[f64]>) -> String {
        let group = Group::Refined {
            mesh: name.into(),
            grid: levels.base.into(),
            deepest_level: levels.deepest,
            leaf_counts: Vec::new(),
            brick_counts: None,
        };
        let path = self.add_group("vg", group);
        let bricks = |step: &Dataset| leaves::brick_table(step.refined_mesh()?);
        self.add_structure(&format!("{path}/{}", leaves::BRICKS), bricks).is_list = true;

        let overview = level_path(&path, 0);
        let states = |step: &Dataset| leaves::cell_states(step.refined_mesh()?);
        self.add_structure(&format!("{overview}/{}", leaves::CELL_STATE), states);
        self.add_axes(&overview, Some(&levels.base), times);
        // A variable has one name in both groups, so it must keep clear of the arrays of either.
        self.claim(&format!("{overview}/{}", leaves::CELL_ID));

        if levels.deepest > 0 {
            let cells = cells_path(&path);
            let ids = |step: &Dataset| leaves::cell_ids(step.refined_mesh()?);
            self.add_structure(&format!("{cells}/{}", leaves::CELL_ID), ids).is_list = true;
            self.add_axes(&cells, None, times);
        }
        path
    }

    fn add_variable(&mut self, field: &Field, path: &str, role: Role) {
        // xarray wants one length for each name, which made-up names need not have.
        let mut distinct = |(dim, &length): (&String, &usize)| {
            let clashes = dim.starts_with("dim_")
                && *self.dim_lengths.entry(dim.clone()).or_insert(length) != length;
            if clashes { format!("{dim}_{length}") } else { dim.clone() }
        };
        let dims: Vec<String> = field.dims().iter().zip(field.shape()).map(&mut distinct).collect();
        let name = field.name.clone();
        let is_renamed =
            field.mesh.is_some() || path != name || self.taken.contains(&path.to_lowercase());
        let get = move |step: &Dataset| Ok(step.field(&name)?.with_dims(&dims));
        let item = self.add(&field.name, path, role, get);
        item.is_data = role == Role::Variable && is_worth_a_bound(field);
        item.noted_name = is_renamed.then(|| field.name.clone());
    }

    fn add_refined(&mut self, field: &Field, mesh: &str, deepest: usize) {
        let name = field.name.clone();
        let path = format!("{}/{}", level_path(mesh, 0), plain_name(&name));
        let get = move |step: &Dataset| step.field(&name);
        let item = self.add(&field.name, &path, Role::Refined, get);
        item.is_data = is_worth_a_bound(field);
        item.noted_name = Some(field.name.clone());
        item.arrays[0].part = Part::Overview;
        if deepest > 0 {
            let array_name = item.arrays[0].path.rsplit('/').next().unwrap_or_default();
            let path = format!("{}/{array_name}", cells_path(mesh));
            item.arrays.push(StoredPart { path, part: Part::FinerLeaves });
        }
    }

    fn add_population(&mut self, population: &Population, times: Option<&[f64]>) {
        let mesh = population.mesh;
        let group = Group::Distributions {
            population: population.name.clone(),
            blocks: mesh.blocks(),
            block_width: mesh.block_width,
            extent: mesh.grid.extent(),
            cell_counts: Vec::new(),
            attrs: population.attrs.clone(),
        };
        let path = self.add_group(&format!("vdf/{}", plain_name(&population.name)), group);
        for (which, array) in distributions::ARRAYS.into_iter().enumerate() {
            let (name, path) = (population.name.clone(), format!("{path}/{array}"));
            let item = self.add_structure(&path, move |step| {
                distributions::flatten(step.population(Some(&name))?, which)
            });
            item.is_list = true;
            if array == "values" {
                item.name = distributions_name(&population.name);
                item.role = Role::Distributions;
                item.is_data = true;
            }
        }
        self.add_axes(&path, None, times);
    }
}

/// A name that is safe as one part of a path, on any file system and in any Zarr library.
fn plain_name(name: &str) -> String {
    let safe = |letter: char| {
        if letter.is_control() || r#"\:*?"<>|"#.contains(letter) { '_' } else { letter }
    };
    let name: String = name.replace('/', "__").chars().map(safe).take(60).collect();
    if name.is_empty() || name.starts_with('.') || name.starts_with("__") || name == "zarr.json" {
        format!("v{name}")
    } else {
        name
    }
}

fn plain_path(path: &str) -> String {
    path.split('/').map(plain_name).collect::<Vec<_>>().join("/")
}

/// Whether a variable holds data, and enough of it for a bound to save anything.
fn is_worth_a_bound(field: &Field) -> bool {
    /// So many `f32` fill one block of a file system. Such a list is mostly of weights, coefficients
    /// or positions that nothing declares.
    const LONGEST_EXACT_LIST: usize = 1024;
    let is_small = field.mesh.is_none()
        && field.shape().len() <= 1
        && field.shape().iter().all(|&length| length <= LONGEST_EXACT_LIST);
    field.data_type().is_float() && field.meaning.role == fieldpack_model::Role::Data && !is_small
}
