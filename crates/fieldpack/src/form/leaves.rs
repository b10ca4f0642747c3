//! A refined mesh and its variables, as format 2 stores them.
//!
//! The mesh is its table of bricks. A variable is an overview of level 0, which also holds that
//! level's leaves, and a list of the finer leaves in the order of their places.

use std::sync::Arc;

use fieldpack_array::{Array, DataType, Region, View, ViewMut, with_element_size};
use fieldpack_dataset::{
    Brick, Bricks, CellSource, Field, LeafIndex, LeafSource, Levels, RefinedMesh, Source,
    component_dim,
};
use fieldpack_runtime::{Lazy, Result, ensure, error};

pub(super) const BRICKS: &str = "bricks";
pub(super) const CELL_ID: &str = "cell_id";
pub(super) const CELL_STATE: &str = "cell_state";
/// The columns of the table of bricks.
const COLUMNS: usize = size_of::<Brick>() / size_of::<u64>();

/// What `cell_state` says of a cell.
pub(super) const LEAF: u8 = 1;
const REFINED: u8 = 2;

/// A row for each brick.
pub(super) fn brick_table(mesh: &RefinedMesh) -> Result<Field> {
    let bricks = mesh.index()?.bricks().rows();
    let table = Array::of::<u64>(bytemuck::cast_slice(bricks), &[bricks.len(), COLUMNS])?;
    Ok(Field::from_array(BRICKS, table).with_dims(["brick".into(), component_dim(COLUMNS)]))
}

/// The ID of each finer leaf. It is for other programs: fieldpack needs only the bricks.
pub(super) fn cell_ids(mesh: &Arc<RefinedMesh>) -> Result<Field> {
    struct Ids(Arc<RefinedMesh>);

    impl Source for Ids {
        fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
            let mut ids = vec![0; region.len()];
            self.0.index()?.ids_at(region.start[0], &mut ids);
            if output.layout().data_type == DataType::U64 {
                output.copy_from(&View::of(&ids, &region.shape)?);
            } else {
                let narrow: Vec<u32> = ids.into_iter().map(|id| id as u32).collect();
                output.copy_from(&View::of(&narrow, &region.shape)?);
            }
            Ok(())
        }
    }

    let count = mesh.index()?.finer_count();
    let fits_32_bits = u32::try_from(mesh.levels.ids(mesh.levels.deepest).end).is_ok();
    let data_type = if fits_32_bits {
        DataType::U32
    } else {
        DataType::U64
    };
    Ok(Field::new(CELL_ID, data_type, &[count], Ids(mesh.clone())).with_dims(["cell"]))
}

/// Whether each cell of level 0 is a leaf. That too is for other programs.
pub(super) fn cell_states(mesh: &Arc<RefinedMesh>) -> Result<Field> {
    struct States(Levels);

    /// A refined cell shows the leaf in its low corner, which is on a finer level.
    impl CellSource for States {
        fn read(&self, ids: &[u64], output: &mut [u8]) -> Result<()> {
            let on_level_0 = self.0.ids(0);
            for (id, state) in ids.iter().zip(output) {
                *state = if on_level_0.contains(id) {
                    LEAF
                } else {
                    REFINED
                };
            }
            Ok(())
        }
    }

    let states = States(mesh.levels);
    let field = mesh.variable(CELL_STATE, DataType::U8, None, states)?;
    let field = field
        .at_level(0)?
        .with_attr("flag_values", vec![LEAF, REFINED]);
    Ok(field.with_attr("flag_meanings", "leaf refined"))
}

/// The table of one step.
#[derive(Clone)]
pub(super) struct StoredMesh {
    levels: Levels,
    table: Field,
    /// In a series, the table is as long as its longest step.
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
        self.bricks.get_or_make(|| {
            // Memory grows with what the table turns out to hold, whatever the metadata claims.
            let mut bricks: Vec<Brick> = Vec::new();
            for part in Region::whole(&[self.brick_count, COLUMNS]).tiles(&[1 << 17, COLUMNS]) {
                bricks.extend_from_slice(bytemuck::cast_slice(self.table.read(&part)?.bytes()));
                let has_leaves = bricks.last().is_some_and(|brick| brick.mask != 0);
                ensure!(has_leaves, Damaged, "its table of bricks ends early");
            }
            Bricks::new(self.levels, bricks)
        })
    }

    /// The source of a variable. `finer` is absent only where the mesh has one level.
    pub(super) fn cells(&self, overview: Field, finer: Option<Field>) -> Result<StoredCells> {
        let agree = finer.as_ref().is_none_or(|finer| {
            finer.data_type() == overview.data_type()
                && finer.shape().get(1..) == Some(&overview.shape()[3..])
        });
        ensure!(
            agree,
            Damaged,
            "the levels of {} do not agree",
            overview.name
        );
        Ok(StoredCells {
            mesh: self.clone(),
            overview,
            finer,
        })
    }
}

impl LeafSource for StoredMesh {
    fn index(&self) -> Result<Arc<LeafIndex>> {
        let stored = self.bricks()?;
        let index = LeafIndex::new(stored.clone())?;
        ensure!(
            index.bricks() == stored,
            Damaged,
            "its bricks do not start where they should"
        );
        Ok(Arc::new(index))
    }

    fn find(&self, candidates: &[u64], group: usize) -> Result<Option<Vec<u64>>> {
        if self.levels.deepest == 0 {
            return Ok(Some(candidates.to_vec()));
        }
        Ok(Some(self.bricks()?.find(candidates, group)))
    }
}

pub(super) struct StoredCells {
    mesh: StoredMesh,
    overview: Field,
    finer: Option<Field>,
}

impl StoredCells {
    /// Fills each of `rows` with the finer leaf of the same index in `ids`.
    fn read_finer(&self, finer: &Field, ids: &[u64], rows: &mut [&mut [u8]]) -> Result<()> {
        let mut wanted = Vec::with_capacity(ids.len());
        for (row, place) in self.mesh.bricks()?.places_of(ids).enumerate() {
            let missing = || error!(UnknownName, "there is no cell {}", ids[row]);
            wanted.push((place.ok_or_else(missing)?, row));
        }
        wanted.sort_unstable();

        let chunk_length = finer.tiling().granule[0];
        let size = finer.data_type().size();
        let mut staged = Array::default();
        for in_chunk in wanted.chunk_by(|a, b| a.0 / chunk_length == b.0 / chunk_length) {
            let places = in_chunk[0].0..in_chunk[in_chunk.len() - 1].0 + 1;
            let region = Region::whole(finer.shape()).with_range(0, places.clone());
            staged.reuse(finer.data_type(), &region.shape, &finer.planar_axes())?;
            finer.read_into(&region, &mut staged.view_mut())?;
            for (component, plane) in staged.bytes().chunks(places.len() * size).enumerate() {
                with_element_size!(finer.data_type(), SIZE => {
                    let plane = plane.as_chunks::<SIZE>().0;
                    for &(place, row) in in_chunk {
                        rows[row].as_chunks_mut().0[component] = plane[place - places.start];
                    }
                });
            }
        }
        Ok(())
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
                coarse_cells.push(levels.locate(id)?.1);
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
        match &self.finer {
            Some(finer) if !finer_ids.is_empty() => {
                self.read_finer(finer, &finer_ids, &mut finer_rows)
            }
            _ => Ok(()),
        }
    }

    fn read_all(&self, index: &LeafIndex, planes: &mut Array) -> Result<bool> {
        if let Some(finer) = &self.finer {
            let region = Region::whole(planes.shape()).with_range(0, 0..index.finer_count());
            finer.read_into(&region, &mut planes.view_mut().region(&region))?;
        }

        let data_type = self.overview.data_type();
        let shape = self.overview.shape();
        let mut overview = Array::zeros_in(data_type, shape, &self.overview.planar_axes())?;
        self.overview
            .read_into(&Region::whole(shape), &mut overview.view_mut())?;
        let size = data_type.size();
        let grids = overview
            .bytes()
            .chunks(self.mesh.levels.base.cell_count() * size);
        let planes = planes.bytes_mut().chunks_mut(index.leaf_count() * size);
        for (grid, plane) in grids.zip(planes) {
            with_element_size!(data_type, SIZE => {
                let grid = grid.as_chunks::<SIZE>().0;
                index.pick_level_0(grid, overview.layout(), plane.as_chunks_mut().0);
            });
        }
        Ok(true)
    }
}
