//! The groups and arrays that a dataset becomes.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use fieldpack_array::Array;
use fieldpack_model::{Attributes, Dataset, Field, Grid, Mesh, Result, bail};
use fieldpack_plasma::TensorOrder;
use serde_json::Value;

use super::{Group, NAME, STEPS, distributions, distributions_name, level_path};

/// Finds an array's values in one step, of the source or of the store that was made from it.
type Getter = Arc<dyn Fn(&Dataset) -> Result<Field> + Send + Sync>;

/// What an [`Item`] is, which decides how faithful it must be and how it is chunked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Variable,
    /// A variable that others are indexed by. It is exact unless it is given a bound of its own.
    Coordinate,
    Refined,
    Distributions,
    /// Part of a mesh, or an index.
    Structure,
}

/// Values that share a bound, and the arrays that hold them.
pub(crate) struct Item {
    pub name: String,
    pub role: Role,
    /// Whether a series has it for each step.
    pub timed: bool,
    /// The values that the bound is about.
    pub values: Getter,
    pub arrays: Vec<(String, Getter)>,
    /// The most rows that any step has, where their number varies.
    pub rows: Option<usize>,
}

#[derive(Default)]
pub(crate) struct Plan {
    pub attrs: Attributes,
    pub groups: Vec<(String, Attributes)>,
    pub items: Vec<Item>,
    /// The paths so far, in lower case, since some file systems ignore case.
    taken: HashSet<String>,
    /// The lengths of the dimensions that have no real name.
    dim_lengths: HashMap<String, usize>,
}

/// What varies through a series.
#[derive(Default)]
struct Steps {
    leaf_counts: Vec<usize>,
    /// For each population: its cells in each step, and the most blocks in any.
    populations: HashMap<String, (Vec<usize>, usize)>,
    /// The root attributes of the first.
    first: Attributes,
    changes: Attributes,
}

impl Steps {
    fn of(dataset: &Dataset, wanted: &impl Fn(&str) -> bool) -> Result<Self> {
        let (mut steps, mut latest) = (Self::default(), Attributes::new());
        for index in 0..dataset.step_count() {
            let step = dataset.step(index)?;
            steps.leaf_counts.extend(step.refined_mesh().ok().map(|mesh| mesh.leaf_count));
            for population in
                step.populations.iter().filter(|own| wanted(&distributions_name(&own.name)))
            {
                let (cells, blocks) = steps.populations.entry(population.name.clone()).or_default();
                cells.push(population.cell_count);
                *blocks = distributions::flatten(population, 2)?.shape()[0].max(*blocks);
            }
            let attrs = TensorOrder::recorded(&step);
            if index == 0 {
                (steps.first, latest) = (attrs.clone(), attrs.clone());
            }
            for (name, value) in attrs.iter().filter(|(name, _)| !name.starts_with("fieldpack_")) {
                if latest.insert(name.clone(), value.clone()).as_ref() != Some(value) {
                    steps
                        .changes
                        .entry(name)
                        .or_insert_with(|| vec![Value::Null; dataset.step_count()].into())[index] =
                        value.clone();
                }
            }
        }
        Ok(steps)
    }
}

impl Plan {
    /// With the variables and distributions whose names are `wanted`, and what those need.
    pub(crate) fn of(dataset: &Dataset, wanted: impl Fn(&str) -> bool) -> Result<Self> {
        let (mut plan, mut steps, first) =
            (Self::default(), Steps::of(dataset, &wanted)?, dataset.step(0)?);
        plan.attrs = std::mem::take(&mut steps.first);
        let times = dataset.series.as_ref().map(|series| series.times().to_vec());
        if let Some(times) = times.clone() {
            plan.add_group(
                STEPS,
                &Group::Steps { times, changes: std::mem::take(&mut steps.changes) },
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
            if is_used || matches!(mesh, Mesh::Refined(_)) && !steps.populations.is_empty() {
                places.insert(name.as_str(), plan.add_mesh(name, mesh, &steps, times.as_deref()));
            }
        }
        let coordinates = coordinates(&first.fields);
        let is_needed = |name: &str| {
            coordinates.get(name).is_some_and(|users| users.iter().any(|user| wanted(user)))
        };
        for field in
            first.fields.iter().filter(|field| wanted(&field.name) || is_needed(&field.name))
        {
            let role = if coordinates.contains_key(&*field.name) || is_time(field) {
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
        for population in &first.populations {
            if let Some((cell_counts, blocks)) = steps.populations.remove(&population.name) {
                plan.add_population(population, cell_counts, blocks, times.as_deref());
            }
        }
        Ok(plan)
    }

    /// `path`, or that with a number if it is taken.
    fn claim(&mut self, path: &str) -> String {
        let mut candidates = std::iter::once(path.to_owned())
            .chain((2..usize::MAX).map(|number| format!("{path}_{number}")));
        candidates.find(|candidate| self.taken.insert(candidate.to_lowercase())).unwrap_or_default()
    }

    fn add_group(&mut self, path: &str, group: &Group) -> String {
        let path = self.claim(path);
        self.groups.push((path.clone(), group.to_attributes()));
        path
    }

    fn add(
        &mut self,
        name: &str,
        path: &str,
        role: Role,
        get: impl Fn(&Dataset) -> Result<Field> + Send + Sync + 'static,
    ) -> &mut Item {
        let (values, path): (Getter, _) = (Arc::new(get), self.claim(path));
        let last = self.items.len();
        self.items.push(Item {
            name: name.into(),
            role,
            timed: true,
            arrays: vec![(path, values.clone())],
            values,
            rows: None,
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
        self.add_structure(&format!("{group}/{name}"), move |_| Ok(field.clone())).timed = false;
    }

    fn add_axes(&mut self, group: &str, grid: Option<&Grid>, times: Option<&[f64]>) {
        for (grid, (axis, name)) in grid
            .into_iter()
            .flat_map(|grid| ["x", "y", "z"].into_iter().enumerate().map(move |axis| (grid, axis)))
        {
            self.add_axis(group, name, "m", &grid.centres(axis));
        }
        times.into_iter().for_each(|times| self.add_axis(group, "time", "s", times));
    }

    /// Returns the path of its group.
    fn add_mesh(
        &mut self,
        name: &str,
        mesh: &Mesh,
        steps: &Steps,
        times: Option<&[f64]>,
    ) -> String {
        let own = name.to_owned();
        match mesh {
            Mesh::Uniform(grid) => {
                let path = self.add_group(
                    &plain_name(name),
                    &Group::Uniform { mesh: own, grid: (*grid).into() },
                );
                self.add_axes(&path, Some(grid), times);
                path
            }
            Mesh::Refined(mesh) => {
                let (levels, leaf_counts) = (mesh.levels, steps.leaf_counts.clone());
                let path = self.add_group(
                    "vg",
                    &Group::Refined {
                        mesh: own,
                        grid: levels.base.into(),
                        deepest_level: levels.deepest,
                        leaf_counts,
                    },
                );
                let states = |level: usize| {
                    let get: Getter = Arc::new(move |step| {
                        let states = step
                            .refined_mesh()?
                            .states(level)
                            .with_attr("flag_values", vec![0, 1, 2]);
                        Ok(states.with_attr("flag_meanings", "absent leaf refined"))
                    });
                    (self.claim(&format!("{}/cell_state", level_path(&path, level))), get)
                };
                let arrays = (0..=levels.deepest).map(states).collect();
                let leaves = |step: &Dataset| {
                    Ok(Field::from_array("cells", Array::vector(step.refined_mesh()?.leaves()?)))
                };
                self.add_structure(&format!("{path}/cells"), leaves).arrays = arrays;
                (0..=levels.deepest).for_each(|level| {
                    self.add_axes(&level_path(&path, level), Some(&levels.grid(level)), times);
                });
                path
            }
            Mesh::Triangles { .. } => {
                let path = self.add_group(&plain_name(name), &Group::Triangles { mesh: own });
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
        self.add(&field.name, path, role, move |step| {
            let field = step.field(&name)?.with_dims(&dims);
            Ok(if is_renamed { field.with_attr(NAME, &*name) } else { field })
        });
    }

    fn add_refined(&mut self, field: &Field, mesh: &str, deepest: usize) {
        // A cell that does not exist holds NaN, or an integer that no real cell is likely to.
        let (data_type, name) = (field.data_type(), field.name.clone());
        let unused = 64 - 8 * data_type.size().min(8) as u32;
        let marker: Option<Value> = match data_type.kind() {
            'u' if name == "CellID" => Some(0.into()),
            'u' => Some((u64::MAX >> unused).into()),
            'i' => Some((i64::MIN >> unused).into()),
            _ => None,
        };
        let level = |level: usize| {
            let (name, marker) = (name.clone(), marker.clone());
            let get: Getter = Arc::new(move |step| {
                let mut field = step.field(&name)?.with_attr(NAME, &*name);
                field.attrs.extend(
                    marker
                        .clone()
                        .filter(|_| level > 0)
                        .map(|marker| ("_FillValue".into(), marker)),
                );
                field.only_level(
                    level,
                    &field.integer_fill().unwrap_or_else(|| data_type.float_bytes(f64::NAN)),
                )
            });
            (self.claim(&format!("{}/{}", level_path(mesh, level), plain_name(&field.name))), get)
        };
        let arrays = (0..=deepest).map(level).collect();
        let values = Arc::new(move |step: &Dataset| step.field(&name)?.leaves());
        self.items.push(Item {
            name: field.name.clone(),
            role: Role::Refined,
            timed: true,
            values,
            arrays,
            rows: None,
        });
    }

    fn add_population(
        &mut self,
        population: &fieldpack_model::Population,
        cell_counts: Vec<usize>,
        blocks: usize,
        times: Option<&[f64]>,
    ) {
        let (mesh, cells) = (population.mesh, cell_counts.iter().copied().max());
        let mut attrs = population.attrs.clone();
        attrs.retain(|name, _| !name.starts_with("fieldpack_"));
        let group = Group::Distributions {
            population: population.name.clone(),
            blocks: mesh.blocks(),
            block_width: mesh.block_width,
            extent: mesh.grid.extent(),
            cell_counts,
            attrs,
        };
        let path = self.add_group(&format!("vdf/{}", plain_name(&population.name)), &group);
        for (which, array) in distributions::ARRAYS.into_iter().enumerate() {
            let (name, path) = (population.name.clone(), format!("{path}/{array}"));
            let item = self.add_structure(&path, move |step| {
                let population = step.population(Some(&name))?;
                let mut field = distributions::flatten(population, which)?;
                // What the values have lost already goes with them.
                let record = population
                    .attrs
                    .iter()
                    .filter(|(name, _)| array == "values" && name.starts_with("fieldpack_"));
                field.attrs.extend(record.map(|(name, value)| (name.clone(), value.clone())));
                Ok(field)
            });
            item.rows = if which < 2 { cells } else { Some(blocks) };
            if array == "values" {
                (item.name, item.role) =
                    (distributions_name(&population.name), Role::Distributions);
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

fn is_time(field: &Field) -> bool {
    field.units().is_some_and(|units| units.contains(" since "))
}

/// Each variable that locates others, by the CF conventions, with the variables that it locates.
fn coordinates(fields: &[Field]) -> HashMap<&str, Vec<&str>> {
    let by_name: HashMap<&str, &Field> = fields.iter().map(|field| (&*field.name, field)).collect();
    let direct = |field: &Field| {
        let lists = ["coordinates", "bounds", "climatology", "grid_mapping"]
            .map(|key| field.attrs.get(key).and_then(Value::as_str));
        let names = field
            .dims()
            .iter()
            .map(String::as_str)
            .chain(lists.into_iter().flatten().flat_map(str::split_whitespace));
        // A name is looked for in the variable's own group, and then in those above.
        let groups =
            || field.name.rmatch_indices('/').map(|(slash, _)| &field.name[..=slash]).chain([""]);
        let find = |name: &str| {
            groups().find_map(|group| {
                by_name.get(&*format!("{group}{}", name.trim_start_matches('/'))).copied()
            })
        };
        names.filter_map(find).collect::<Vec<&Field>>()
    };
    let mut users = HashMap::<_, Vec<_>>::new();
    for field in fields.iter().filter(|field| field.mesh.is_none()) {
        for coordinate in
            direct(field).into_iter().flat_map(|own| direct(own).into_iter().chain([own]))
        {
            users.entry(&*coordinate.name).or_default().push(&*field.name);
        }
    }
    users
}
