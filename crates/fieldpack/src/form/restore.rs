//! The dataset that a store holds.

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock},
};

use fieldpack_array::{Array, DataType, Region};
use fieldpack_model::{
    Attributes, CellSource, CellState, Context, Dataset, Field, LeafSource, Levels, Mesh,
    Population, RefinedMesh, Result, Series, Staggering, VelocityMesh, ensure, error,
};
use fieldpack_zarr::{Record, Store};

use super::{Group, NAME, distributions, level_path};
use crate::{OpenOptions, read::LONE_ARRAY};

/// Up to this many cells are looked up one by one. More are worth listing all leaves.
const MOST_LOOKED_UP: usize = 48;

struct Contents {
    options: OpenOptions,
    /// All but what depends on the step.
    outline: Dataset,
    groups: Vec<(String, Group)>,
    /// Named by their paths.
    arrays: Vec<Field>,
    by_path: HashMap<String, usize>,
}

pub(crate) fn restore(store: &Store, options: OpenOptions) -> Result<Dataset> {
    let format = if store.zarr_format == 3 { "Zarr v3" } else { "Zarr v2" };
    let mut outline =
        Dataset { name: store.name(), format, attrs: store.attrs.clone(), ..Dataset::default() };
    outline.unreadable = store
        .unreadable
        .iter()
        .map(|(path, cause)| (or_lone(path).into(), cause.clone()))
        .collect();
    let mut groups = Vec::new();
    for (path, attrs) in &store.groups {
        match Group::of(path, attrs)?.filter(|_| store.is_ours()) {
            Some(group) => groups.push((path.clone(), group)),
            None => outline.groups.push((path.clone(), attrs.clone())),
        }
    }
    let is_part_of_mesh =
        |path: &str| groups.iter().any(|(own, _)| is_within(path, own) || is_within(own, path));
    outline.groups.retain(|(path, _)| !is_part_of_mesh(path));
    let arrays = store
        .arrays
        .iter()
        .map(|(path, metadata)| store.field(path, metadata))
        .collect::<Result<Vec<_>>>()?;
    let by_path = arrays.iter().map(|array| array.name.clone()).zip(0..).collect();

    let times = groups.iter().find_map(|(_, group)| {
        if let Group::Steps { times, .. } = group { Some(times.clone()) } else { None }
    });
    let contents = Contents { options, outline, groups, arrays, by_path };
    let Some(times) = times else { return contents.step(None) };
    ensure!(!times.is_empty(), Damaged, "its series has no steps");
    Dataset::of_series(store.name(), Series::new(times, move |step| contents.step(Some(step))))
}

fn or_lone(path: &str) -> &str {
    if path.is_empty() { LONE_ARRAY } else { path }
}

fn is_within(path: &str, group: &str) -> bool {
    path.strip_prefix(group).is_some_and(|rest| rest.starts_with('/'))
}

fn count(counts: &[usize], step: Option<usize>) -> Result<usize> {
    counts.get(step.unwrap_or(0)).copied().ok_or_else(|| error!(Damaged, "a mesh lacks a step"))
}

/// Gives an array its variable's name.
fn named(mut field: Field) -> Field {
    let name = field.attrs.shift_remove(NAME);
    field.name =
        name.as_ref().and_then(|name| name.as_str()).unwrap_or(or_lone(&field.name)).into();
    field
}

impl Contents {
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
        step.map_or_else(|| Ok(array.clone()), |step| array.slab(step).or_damaged(path))
    }

    fn step(&self, step: Option<usize>) -> Result<Dataset> {
        let mut dataset = self.outline.clone();
        let mut meshes = HashMap::new();
        for (path, group) in &self.groups {
            let (name, mesh, holder) = match group {
                Group::Uniform { mesh, grid } => {
                    (mesh, Mesh::Uniform(grid.checked()?), path.clone())
                }
                Group::Refined { mesh, grid, deepest_level, leaf_counts } => {
                    let levels = Levels::new(grid.checked()?, *deepest_level)?;
                    let states = self.levels(levels, path, "cell_state", step)?;
                    let sound = states.arrays[0].data_type() == DataType::U8
                        && states.arrays[0].shape().len() == 3;
                    ensure!(sound, Damaged, "the cell states are not bytes");
                    let leaves = count(leaf_counts, step)?;
                    let possible =
                        levels.base.cell_count()..=levels.grid(levels.deepest).cell_count();
                    ensure!(
                        possible.contains(&leaves),
                        Damaged,
                        "its mesh cannot have {leaves} cells"
                    );
                    let refined = RefinedMesh::new(dataset.name.clone(), levels, leaves, states);
                    (mesh, Mesh::Refined(refined), level_path(path, 0))
                }
                Group::Triangles { mesh } => {
                    let [nodes, corners] = ["nodes", "corners"]
                        .map(|part| self.array(&format!("{path}/{part}"), step).map(Box::new));
                    (mesh, Mesh::Triangles { nodes: nodes?, corners: corners? }, path.clone())
                }
                Group::Steps { changes, .. } => {
                    let latest = |values: &serde_json::Value| {
                        values
                            .as_array()?
                            .get(..=step?)?
                            .iter()
                            .rfind(|value| !value.is_null())
                            .cloned()
                    };
                    dataset.attrs.extend(
                        changes
                            .iter()
                            .filter_map(|(name, values)| Some((name.clone(), latest(values)?))),
                    );
                    continue;
                }
                Group::Distributions { .. } => continue,
            };
            meshes.insert(holder, (path, name, mesh.clone()));
            dataset.meshes.push((name.clone(), mesh));
        }

        for array in &self.arrays {
            let (holder, own) = array.name.rsplit_once('/').unwrap_or(("", &array.name));
            match meshes.get(holder) {
                Some((path, name, mesh)) if array.attrs.contains_key(NAME) => {
                    let mut field = named(self.array(&array.name, step)?);
                    match mesh {
                        Mesh::Uniform(grid) => {
                            field = field.clone().on_grid(*grid, Staggering::of(&field.attrs))?;
                        }
                        Mesh::Refined(mesh) => {
                            field =
                                self.levels(mesh.levels, path, own, step)?.variable(field, mesh)?;
                        }
                        Mesh::Triangles { .. } => {}
                    }
                    field.mesh = Some((*name).clone());
                    dataset.fields.push(field);
                }
                _ if self.groups.iter().any(|(path, _)| is_within(&array.name, path)) => {}
                _ => dataset.fields.push(named(self.array(&array.name, step)?)),
            }
        }
        self.add_populations(&mut dataset, step)?;
        self.options.complete(dataset)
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
                let (mut attrs, data_type) = (attrs.clone(), arrays[3].data_type());
                Record::of(&arrays[3].attrs)?.iter().for_each(|record| record.write_to(&mut attrs));
                let mesh = VelocityMesh::new(*blocks, *block_width, *extent).or_damaged(path)?;
                let source = distributions::Stored { arrays, cell_count, index: OnceLock::new() }
                    .checked(*block_width)?;
                let space = dataset.refined_mesh().or_damaged(path)?.clone();
                dataset.populations.push(Population {
                    name: population.clone(),
                    attrs,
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
        let arrays = (0..=levels.deepest).map(array).collect::<Result<Vec<_>>>()?;
        let alike = arrays.iter().all(|own| {
            (own.data_type(), &own.shape()[3..]) == (arrays[0].data_type(), &arrays[0].shape()[3..])
        });
        ensure!(alike, Damaged, "the levels of {name} do not agree");
        Ok(LevelArrays { levels, arrays })
    }
}

/// One array for each level.
struct LevelArrays {
    levels: Levels,
    arrays: Vec<Field>,
}

impl LevelArrays {
    /// `coarsest` is level 0, with the variable's name.
    fn variable(self, coarsest: Field, mesh: &Arc<RefinedMesh>) -> Result<Field> {
        let records =
            self.arrays.iter().map(|array| Record::of(&array.attrs)).collect::<Result<Vec<_>>>()?;
        let mut attrs: Attributes = coarsest.attrs.clone();
        records
            .into_iter()
            .flatten()
            .reduce(|all, level| all.with(&level))
            .iter()
            .for_each(|record| record.write_to(&mut attrs));
        mesh.variable(
            &coarsest.name,
            attrs,
            coarsest.data_type(),
            coarsest.shape().get(3).copied(),
            self,
        )
    }
}

impl CellSource for LevelArrays {
    fn read(&self, ids: &[u64], output: &mut [u8]) -> Result<()> {
        let (size, located) = (
            output.len() / ids.len(),
            ids.iter().map(|&id| self.levels.locate(id)).collect::<Result<Vec<_>>>()?,
        );
        for (level, array) in self.arrays.iter().enumerate() {
            let own = located.iter().enumerate().filter(|(_, place)| place.0 == level);
            let (rows, cells): (Vec<usize>, Vec<[usize; 3]>) =
                own.map(|(row, place)| (row, place.1)).unzip();
            let mut values = vec![0; rows.len() * size];
            array.gather(&cells, &mut values)?;
            rows.iter()
                .zip(values.chunks(size))
                .for_each(|(row, value)| output[row * size..][..size].copy_from_slice(value));
        }
        Ok(())
    }
}

/// For the arrays of cell states.
impl LeafSource for LevelArrays {
    fn leaves(&self) -> Result<Arc<[u64]>> {
        let (mut leaves, mut states) = (Vec::new(), Array::default());
        for (level, array) in self.arrays.iter().enumerate() {
            for tile in array.tiles(1 << 16)? {
                states.reuse(DataType::U8, &tile.shape, &[2, 1, 0])?;
                array.read_into(&tile, &mut states.view_mut())?;
                let rows = Region {
                    start: vec![tile.start[2], tile.start[1]],
                    shape: vec![tile.shape[2], tile.shape[1]],
                };
                for (row, states) in rows.indices().zip(states.bytes().chunks(tile.shape[0])) {
                    let first = self.levels.id(level, [tile.start[0], row[1], row[0]]);
                    leaves.extend(
                        (first..)
                            .zip(states)
                            .filter(|cell| *cell.1 == CellState::Leaf as u8)
                            .map(|cell| cell.0),
                    );
                }
            }
        }
        leaves.sort_unstable();
        Ok(leaves.into())
    }

    fn find(&self, candidates: &[u64], group: usize) -> Result<Option<Vec<u64>>> {
        if candidates.is_empty() || candidates.len() > MOST_LOOKED_UP {
            return Ok(None);
        }
        let mut states = vec![0; candidates.len()];
        self.read(candidates, &mut states)?;
        let leaf = |(ids, states): (&[u64], &[u8])| {
            states.iter().position(|&state| state == CellState::Leaf as u8).map_or(0, |at| ids[at])
        };
        Ok(Some(candidates.chunks(group).zip(states.chunks(group)).map(leaf).collect()))
    }
}
