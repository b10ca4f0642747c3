//! A refined mesh and its variables, as format 2 stores them.
//!
//! The mesh is its table of *bricks*. A brick is an aligned cube of 4³ cells of one level, with a
//! mask of those that are leaves. The table gives each leaf a *place*, and the leaves of the finer
//! levels have the first places. A variable is an *overview* of level 0, which also holds that
//! level's leaves, and a list of the finer leaves in the order of their places.
//!
//! The functions here make the mesh's arrays for writing. [`StoredMesh`] and [`StoredCells`] read.

#[cfg(test)]
mod tests;

use std::sync::Arc;

use fieldpack_array::{Array, DataType, Region, View, ViewMut, with_element_size};
use fieldpack_dataset::{
    Brick, Bricks, CellSource, Field, LeafIndex, LeafSource, Levels, Origin, RefinedMesh, Source,
    component_dim,
};
use fieldpack_runtime::{Lazy, Result, bail, ensure};

use super::paths::{BRICKS, CELL_DIM, CELL_ID, CELL_STATE};

/// The columns of the table of bricks.
const COLUMNS: usize = size_of::<Brick>() / size_of::<u64>();
/// How many rows of that table are read at a time.
const ROWS_PER_READ: usize = 1 << 17;

/// The `cell_state` of a leaf.
pub(super) const LEAF_STATE: u8 = 1;
/// The `cell_state` of a cell that is refined further.
const REFINED_STATE: u8 = 2;

/// The array `bricks`, which has a row for each brick.
pub(super) fn brick_table(mesh: &RefinedMesh) -> Result<Field> {
    let bricks = mesh.index()?.bricks().rows();
    let table = Array::of::<u64>(bytemuck::cast_slice(bricks), &[bricks.len(), COLUMNS])?;
    Ok(Field::from_array(BRICKS, table).with_dims(["brick".into(), component_dim(COLUMNS)]))
}

/// The array `cell_id`, which has the ID of each finer leaf. It is for other programs: fieldpack
/// needs only the bricks.
pub(super) fn cell_ids(mesh: &Arc<RefinedMesh>) -> Result<Field> {
    let count = mesh.index()?.finer_count();
    let all_ids = mesh.levels.ids(mesh.levels.deepest);
    let data_type = if u32::try_from(all_ids.end).is_ok() {
        DataType::U32
    } else {
        DataType::U64
    };
    let source = IdsByPlace { mesh: mesh.clone() };
    Ok(Field::new(CELL_ID, data_type, &[count], source).with_dims([CELL_DIM]))
}

struct IdsByPlace {
    mesh: Arc<RefinedMesh>,
}

impl Source for IdsByPlace {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        let mut ids = vec![0; region.len()];
        self.mesh.index()?.ids_at(region.start[0], &mut ids);
        if output.layout().data_type == DataType::U64 {
            output.copy_from(&View::of(&ids, &region.shape)?);
        } else {
            let narrow: Vec<u32> = ids.into_iter().map(|id| id as u32).collect();
            output.copy_from(&View::of(&narrow, &region.shape)?);
        }
        Ok(())
    }
}

/// The array `cell_state`, which says whether each cell of level 0 is a leaf. That too is only for
/// other programs.
pub(super) fn cell_states(mesh: &Arc<RefinedMesh>) -> Result<Field> {
    let source = StatesOnLevel0 {
        levels: mesh.levels,
    };
    Ok(mesh
        .variable(CELL_STATE, DataType::U8, None, source)?
        .at_level(0)?
        .with_attr("flag_values", vec![LEAF_STATE, REFINED_STATE])
        .with_attr("flag_meanings", "leaf refined"))
}

/// Gives every finer leaf the state "refined". Integers are not averaged, so on level 0 a refined
/// cell shows the leaf in its low corner, and that is a finer one.
struct StatesOnLevel0 {
    levels: Levels,
}

impl CellSource for StatesOnLevel0 {
    fn read(&self, ids: &[u64], output: &mut [u8]) -> Result<()> {
        let level_0 = self.levels.ids(0);
        for (id, state) in ids.iter().zip(output) {
            *state = if level_0.contains(id) {
                LEAF_STATE
            } else {
                REFINED_STATE
            };
        }
        Ok(())
    }
}

/// The stored mesh of one step. Its table is read when it is first needed, and clones share that.
#[derive(Clone)]
pub(super) struct StoredMesh {
    levels: Levels,
    table: Field,
    /// The rows that count. In a series, the table is as long as its longest step needs.
    brick_count: usize,
    bricks: Arc<Lazy<Bricks>>,
}

impl StoredMesh {
    pub(super) fn new(levels: Levels, table: Field, brick_count: usize) -> Result<Self> {
        let is_sound = table.data_type() == DataType::U64
            && matches!(table.shape(), &[rows, COLUMNS] if rows >= brick_count);
        ensure!(
            is_sound,
            Damaged,
            "its table of bricks does not have {brick_count} bricks"
        );
        Ok(Self {
            levels,
            table,
            brick_count,
            bricks: Arc::default(),
        })
    }

    fn bricks(&self) -> Result<&Bricks> {
        self.bricks.get_or_make(|| self.read_bricks())
    }

    /// Reads the table in parts, and stops at one that ends in fill. So memory grows with what the
    /// table turns out to hold, whatever the metadata claims.
    fn read_bricks(&self) -> Result<Bricks> {
        let mut bricks: Vec<Brick> = Vec::new();
        let used = Region::whole(&[self.brick_count, COLUMNS]);
        for rows in used.tiles(&[ROWS_PER_READ, COLUMNS]) {
            bricks.extend_from_slice(bytemuck::cast_slice(self.table.read(&rows)?.bytes()));
            let last_has_leaves = bricks.last().is_some_and(|brick| brick.mask != 0);
            ensure!(last_has_leaves, Damaged, "its table of bricks ends early");
        }
        Bricks::new(self.levels, bricks)
    }
}

impl LeafSource for StoredMesh {
    fn index(&self) -> Result<Arc<LeafIndex>> {
        let stored = self.bricks()?;
        // The index works out the places anew, and the table must have the same.
        let index = LeafIndex::new(stored.clone())?;
        ensure!(
            index.bricks() == stored,
            Damaged,
            "its bricks do not start where they should"
        );
        Ok(Arc::new(index))
    }

    fn find(&self, candidates: &[u64], group_size: usize) -> Result<Option<Vec<u64>>> {
        if self.levels.deepest == 0 {
            // Every cell is a leaf, so the table need not be read.
            return Ok(Some(candidates.to_vec()));
        }
        Ok(Some(self.bricks()?.find(candidates, group_size)))
    }
}

/// The stored values of one refined variable in one step.
pub(super) struct StoredCells {
    mesh: StoredMesh,
    overview: Field,
    finer: Option<Field>,
}

/// A finer leaf that is asked for. These sort by their places.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct WantedLeaf {
    place: usize,
    /// The index of the output row that gets its components.
    row: usize,
}

impl StoredCells {
    /// `overview` must be on the grid of level 0. `finer` is absent if there is no other level.
    pub(super) fn new(mesh: &StoredMesh, overview: Field, finer: Option<Field>) -> Result<Self> {
        if let Some(finer) = &finer {
            let component_shape = &overview.shape()[3..];
            let agrees = finer.data_type() == overview.data_type()
                && finer.shape().get(1..) == Some(component_shape);
            ensure!(
                agrees,
                Damaged,
                "the levels of {} do not agree",
                overview.name
            );
        }
        Ok(Self {
            mesh: mesh.clone(),
            overview,
            finer,
        })
    }

    /// Fills each of `rows` with the finer leaf of the same index in `ids`. The leaves are sorted
    /// by place and read chunk by chunk, so that each chunk is decoded once.
    fn read_finer(&self, finer: &Field, ids: &[u64], rows: &mut [&mut [u8]]) -> Result<()> {
        let mut wanted = Vec::with_capacity(ids.len());
        for (row, place) in self.mesh.bricks()?.places_of(ids).enumerate() {
            let Some(place) = place else {
                bail!(UnknownName, "there is no cell {}", ids[row]);
            };
            wanted.push(WantedLeaf { place, row });
        }
        wanted.sort_unstable();

        let data_type = finer.data_type();
        let chunk_length = finer.tiling().granule[0];
        let chunk_of = |leaf: &WantedLeaf| leaf.place / chunk_length;
        let mut planes = Array::default();
        for leaves in wanted.chunk_by(|leaf, next| chunk_of(leaf) == chunk_of(next)) {
            let places = leaves[0].place..leaves[leaves.len() - 1].place + 1;
            let region = Region::whole(finer.shape()).with_range(0, places);
            planes.reuse(data_type, &region.shape, &finer.planar_axes())?;
            finer.read_into(&region, &mut planes.view_mut())?;
            with_element_size!(data_type, SIZE => copy_to_rows::<SIZE>(&planes, leaves, rows));
        }
        Ok(())
    }
}

/// Copies `leaves`, which are sorted, to their `rows`. `planes` has one component after another,
/// each for all places from the first of those leaves to the last.
fn copy_to_rows<const SIZE: usize>(planes: &Array, leaves: &[WantedLeaf], rows: &mut [&mut [u8]]) {
    let first_place = leaves[0].place;
    let (values, _) = planes.bytes().as_chunks::<SIZE>();
    for (component, plane) in values.chunks(planes.shape()[0]).enumerate() {
        for leaf in leaves {
            let (row, _) = rows[leaf.row].as_chunks_mut::<SIZE>();
            row[component] = plane[leaf.place - first_place];
        }
    }
}

/// Copies the leaves of level 0 from `overview` to their places in `planes`. Both have one
/// component after another.
fn copy_level_0<const SIZE: usize>(index: &LeafIndex, overview: &Array, planes: &mut Array) {
    let cell_count = overview.shape()[..3].iter().product();
    let (cells, _) = overview.bytes().as_chunks::<SIZE>();
    let (leaves, _) = planes.bytes_mut().as_chunks_mut::<SIZE>();
    for (grid, plane) in cells
        .chunks(cell_count)
        .zip(leaves.chunks_mut(index.leaf_count()))
    {
        index.pick_level_0(grid, overview.layout(), plane);
    }
}

impl CellSource for StoredCells {
    fn read(&self, ids: &[u64], output: &mut [u8]) -> Result<()> {
        let levels = &self.mesh.levels;
        let row_size = output.len() / ids.len();
        let mut coarse_cells = Vec::new();
        let mut coarse_rows = Vec::new();
        let mut finer_ids = Vec::new();
        let mut finer_rows = Vec::new();
        for (&id, row) in ids.iter().zip(output.chunks_mut(row_size)) {
            if levels.level_of(id)? == 0 {
                coarse_cells.push(levels.locate(id)?.cell);
                coarse_rows.push(row);
            } else {
                finer_ids.push(id);
                finer_rows.push(row);
            }
        }

        let mut values = vec![0; coarse_cells.len() * row_size];
        self.overview.gather(&coarse_cells, &mut values)?;
        for (row, value) in coarse_rows.into_iter().zip(values.chunks(row_size)) {
            row.copy_from_slice(value);
        }
        if let Some(finer) = &self.finer
            && !finer_ids.is_empty()
        {
            self.read_finer(finer, &finer_ids, &mut finer_rows)?;
        }
        Ok(())
    }

    fn read_finer_leaves(&self, region: &Region, output: &mut ViewMut) -> Result<bool> {
        let Some(finer) = &self.finer else {
            return Ok(false);
        };
        finer.read_into(region, output)?;
        Ok(true)
    }

    fn origin_of_overview(&self, region: &Region) -> Option<Origin> {
        Some(self.overview.origin(region))
    }

    fn origin_of_finer_leaves(&self, region: &Region) -> Option<Origin> {
        Some(self.finer.as_ref()?.origin(region))
    }

    fn read_all(&self, index: &LeafIndex, planes: &mut Array) -> Result<bool> {
        // The finer leaves are stored in the order of their places, so they are read straight in.
        if let Some(finer) = &self.finer {
            let region = Region::whole(planes.shape()).with_range(0, 0..index.finer_count());
            finer.read_into(&region, &mut planes.view_mut().region(&region))?;
        }

        let data_type = self.overview.data_type();
        let shape = self.overview.shape();
        let mut overview = Array::zeros_in(data_type, shape, &self.overview.planar_axes())?;
        self.overview
            .read_into(&Region::whole(shape), &mut overview.view_mut())?;
        with_element_size!(data_type, SIZE => copy_level_0::<SIZE>(index, &overview, planes));
        Ok(true)
    }
}
