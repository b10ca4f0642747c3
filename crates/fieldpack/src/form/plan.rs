//! The groups and arrays that a dataset becomes.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use fieldpack_array::Array;
use fieldpack_dataset::{
    Attributes, Dataset, Field, Grid, Levels, Mesh, Population, Timeline, locators,
};
use fieldpack_runtime::{Result, bail};

use super::{
    Changes, GROUP_NAME, Group, History, STEPS, cells_path, distributions, distributions_name,
    leaves, level_path,
    names::{Leaf, Paths, Wish, plain_name},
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
        let kind = if self.role == Role::Structure {
            "structure"
        } else {
            "variable"
        };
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
                Ok(field
                    .leaves_by_place(count)?
                    .with_attr("coordinates", leaves::CELL_ID))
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
    paths: Paths,
    /// That of a series.
    timeline: Option<Timeline>,
    /// The lengths of the dimensions that have no real name.
    dim_lengths: HashMap<String, usize>,
}

impl Plan {
    /// For the variables and distributions with these `names`, and what those need. `first` is the
    /// first step. `ignores_case` is said of the store's file system.
    pub(crate) fn of(
        first: &Dataset,
        timeline: Option<&Timeline>,
        names: &[String],
        ignores_case: bool,
    ) -> Self {
        let names: HashSet<&str> = names.iter().map(String::as_str).collect();
        let mut populations: Vec<&Population> = first.populations.iter().collect();
        populations.retain(|population| names.contains(&*distributions_name(&population.name)));
        let locators = locators(first);
        let is_wanted = |field: &&Field| {
            let located = locators.get(&*field.name).into_iter().flatten();
            names.contains(&*field.name) || { located }.any(|name| names.contains(name))
        };
        let fields: Vec<&Field> = first.fields.iter().filter(is_wanted).collect();

        let mut plan = Self {
            paths: Paths::new(ignores_case),
            timeline: timeline.cloned(),
            ..Self::default()
        };
        // The source's own names come first, so that none of ours displaces them.
        let plain = fields.iter().filter(|field| field.mesh.is_none());
        let leaves = plain.map(|field| Leaf {
            name: &field.name,
            is_coordinate: locators.contains_key(&*field.name),
        });
        let mut paths = plan.add_tree(first, &leaves.collect::<Vec<_>>());
        let mut meshes = HashMap::new();
        for (name, mesh) in &first.meshes {
            let on_it = fields
                .iter()
                .filter(|field| field.mesh.as_ref() == Some(name));
            let on_it: Vec<&str> = on_it.map(|field| &*field.name).collect();
            let is_needed = match mesh {
                Mesh::Uniform(_) => false,
                // Distributions need it for their cells' places.
                Mesh::Refined(_) => !populations.is_empty(),
                // Nothing else says where its nodes are.
                Mesh::Triangles { .. } => fields.len() == first.fields.len(),
            };
            if is_needed || !on_it.is_empty() {
                let holder = plan.add_mesh(name, mesh);
                let wishes: Vec<Wish> = on_it.iter().map(|name| Wish::new(name)).collect();
                let claimed = plan.paths.claim_all(&format!("{holder}/"), &wishes);
                paths.extend(on_it.into_iter().map(String::from).zip(claimed));
                meshes.insert(name, mesh);
            }
        }

        for field in fields {
            // A field whose mesh the dataset lacks has no path yet.
            let path = paths
                .remove(&field.name)
                .unwrap_or_else(|| plan.paths.claim(&plain_name(&field.name)));
            match field.mesh.as_ref().and_then(|name| meshes.get(name)) {
                Some(Mesh::Refined(mesh)) => plan.add_refined(field, &path, mesh.levels.deepest),
                _ if locators.contains_key(&*field.name) => {
                    plan.add_variable(field, &path, Role::Coordinate);
                }
                _ => plan.add_variable(field, &path, Role::Variable),
            }
        }
        for population in populations {
            plan.add_population(population);
        }
        plan
    }

    /// Adds the source's groups and, for a series, its steps. Returns the paths of `variables`.
    fn add_tree(&mut self, first: &Dataset, variables: &[Leaf]) -> HashMap<String, String> {
        let attrs: HashMap<&str, &Attributes> = first
            .groups
            .iter()
            .map(|(name, attrs)| (&**name, attrs))
            .collect();
        let names: Vec<&str> = first.groups.iter().map(|(name, _)| &**name).collect();
        let tree = self.paths.claim_tree(&names, variables);
        for (name, path) in &tree.groups {
            let mut attrs = attrs.get(&**name).copied().cloned().unwrap_or_default();
            if name != path {
                attrs.insert(GROUP_NAME.into(), name.as_str().into());
            }
            self.groups.push((path.clone(), attrs));
        }

        if let Some(timeline) = self.timeline.clone() {
            // Each group gets the coordinate, since xarray opens one at a time.
            let beside = |path: &String| {
                format!(
                    "{}time",
                    path.rfind('/').map_or("", |slash| &path[..=slash])
                )
            };
            let wanted: BTreeSet<String> = tree.variables.values().map(beside).collect();
            let is_free = |path: &String| !timeline.is_counted && self.paths.try_claim(path);
            let time_axes: Vec<String> = wanted.into_iter().filter(is_free).collect();
            for path in &time_axes {
                self.add_time_axis(path);
            }
            self.add_group(
                STEPS,
                Group::Steps {
                    timeline,
                    time_axes,
                    changes: Changes::default(),
                },
            );
        }
        tree.variables
    }

    /// The variables and distributions that it has.
    pub(crate) fn names(&self) -> BTreeSet<String> {
        let named = self
            .items
            .iter()
            .filter(|item| item.role != Role::Structure);
        named.map(|item| item.name.clone()).collect()
    }

    pub(crate) fn has_refined_mesh(&self) -> bool {
        self.own_groups
            .iter()
            .any(|(_, group)| matches!(group, Group::Refined { .. }))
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

    fn add_group(&mut self, path: &str, group: Group) -> String {
        let path = self.paths.claim(path);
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
        let arrays = vec![StoredPart {
            path: path.into(),
            part: Part::Whole,
        }];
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
        self.paths.try_claim(path);
        self.add(path, path, Role::Structure, get)
    }

    fn add_axis(&mut self, path: &str, axis: Field) {
        self.add_structure(path, move |_| Ok(axis.clone())).is_timed = false;
    }

    /// Nothing is added unless it is a series.
    fn add_time_axis(&mut self, path: &str) {
        let Some(Timeline {
            times,
            units,
            calendar,
            ..
        }) = &self.timeline
        else {
            return;
        };
        let mut axis = Field::from_array("time", Array::vector(times)).with_dims(["time"]);
        for (name, value) in [("units", units), ("calendar", calendar)] {
            if let Some(value) = value {
                axis = axis.with_attr(name, value.as_str());
            }
        }
        self.add_axis(path, axis);
    }

    fn add_axes(&mut self, group: &str, grid: Option<&Grid>) {
        if let Some(grid) = grid {
            for (axis, name) in ["x", "y", "z"].into_iter().enumerate() {
                let centres = Field::from_array(name, Array::vector(&grid.centres(axis)));
                self.add_axis(
                    &format!("{group}/{name}"),
                    centres.with_dims([name]).with_attr("units", "m"),
                );
            }
        }
        self.add_time_axis(&format!("{group}/time"));
    }

    /// Returns the path of the group that holds its variables, or their overviews.
    fn add_mesh(&mut self, name: &str, mesh: &Mesh) -> String {
        match mesh {
            Mesh::Uniform(grid) => {
                let group = Group::Uniform {
                    mesh: name.into(),
                    grid: (*grid).into(),
                };
                let path = self.add_group(&plain_name(name), group);
                self.add_axes(&path, Some(grid));
                path
            }
            Mesh::Refined(mesh) => self.add_refined_mesh(name, mesh.levels),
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
                self.add_axes(&path, None);
                path
            }
        }
    }

    fn add_refined_mesh(&mut self, name: &str, levels: Levels) -> String {
        let group = Group::Refined {
            mesh: name.into(),
            grid: levels.base.into(),
            deepest_level: levels.deepest,
            leaf_counts: Vec::new(),
            brick_counts: None,
        };
        let path = self.add_group("vg", group);
        let bricks = |step: &Dataset| leaves::brick_table(step.refined_mesh()?);
        self.add_structure(&format!("{path}/{}", leaves::BRICKS), bricks)
            .is_list = true;

        let overview = level_path(&path, 0);
        let states = |step: &Dataset| leaves::cell_states(step.refined_mesh()?);
        self.add_structure(&format!("{overview}/{}", leaves::CELL_STATE), states);
        self.add_axes(&overview, Some(&levels.base));
        // A variable has one name in both groups, so it must keep clear of the arrays of either.
        self.paths
            .try_claim(&format!("{overview}/{}", leaves::CELL_ID));

        if levels.deepest > 0 {
            let cells = cells_path(&path);
            let ids = |step: &Dataset| leaves::cell_ids(step.refined_mesh()?);
            self.add_structure(&format!("{cells}/{}", leaves::CELL_ID), ids)
                .is_list = true;
            self.add_axes(&cells, None);
        }
        overview
    }

    fn add_variable(&mut self, field: &Field, path: &str, role: Role) {
        // xarray wants one length for each name, which made-up names need not have.
        let mut distinct = |(dim, &length): (&String, &usize)| {
            let clashes = dim.starts_with("dim_")
                && *self.dim_lengths.entry(dim.clone()).or_insert(length) != length;
            if clashes {
                format!("{dim}_{length}")
            } else {
                dim.clone()
            }
        };
        let dims: Vec<String> = field
            .dims()
            .iter()
            .zip(field.shape())
            .map(&mut distinct)
            .collect();
        let name = field.name.clone();
        let is_renamed = field.mesh.is_some() || path != name;
        let get = move |step: &Dataset| Ok(step.field(&name)?.with_dims(&dims));
        let item = self.add(&field.name, path, role, get);
        item.is_data = role == Role::Variable && is_worth_a_bound(field);
        item.noted_name = is_renamed.then(|| field.name.clone());
    }

    fn add_refined(&mut self, field: &Field, overview: &str, deepest: usize) {
        let name = field.name.clone();
        let get = move |step: &Dataset| step.field(&name);
        let item = self.add(&field.name, overview, Role::Refined, get);
        item.is_data = is_worth_a_bound(field);
        item.noted_name = Some(field.name.clone());
        item.arrays[0].part = Part::Overview;
        if deepest > 0 {
            let (level_0, array_name) = overview.rsplit_once('/').unwrap_or_default();
            let (mesh, _) = level_0.rsplit_once('/').unwrap_or_default();
            let path = format!("{}/{array_name}", cells_path(mesh));
            item.arrays.push(StoredPart {
                path,
                part: Part::FinerLeaves,
            });
        }
    }

    fn add_population(&mut self, population: &Population) {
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
        self.add_axes(&path, None);
    }
}

/// Whether a variable holds data, and enough of it for a bound to save anything.
fn is_worth_a_bound(field: &Field) -> bool {
    /// So many `f32` fill one block of a file system. Such a list is mostly of weights, coefficients
    /// or positions that nothing declares.
    const LONGEST_EXACT_LIST: usize = 1024;
    let is_small = field.mesh.is_none()
        && field.shape().len() <= 1
        && field
            .shape()
            .iter()
            .all(|&length| length <= LONGEST_EXACT_LIST);
    field.data_type().is_float() && field.meaning.role == fieldpack_dataset::Role::Data && !is_small
}
