//! A box of a refined mesh, as a mesh of its own.
//!
//! IDs count the cells of a mesh's own grids, so each leaf gets a new one. The order of the IDs
//! stays as it was, since they run by level, then by z, y and x.

use std::sync::Arc;

use fieldpack_array::{Array, Region, with_element_size};
use fieldpack_dataset::{
    Blocks, CellSource, Field, LeafCollector, LeafIndex, LevelCell, Levels, Placement, Population,
    RefinedMesh, VdfSource,
};
use fieldpack_runtime::{Lazy, Result, bail};

use super::space::SpaceCut;

/// The variable that has each cell's own ID, in lower case.
const ID_VARIABLES: [&str; 2] = ["cellid", "vg_cellid"];

/// Finding a leaf by its ID costs several times as much as passing it in a read of all. So a
/// variable is read whole if the box has at least one in so many of its leaves.
const MAX_LEAVES_READ_FOR_ONE: usize = 3;
/// So many IDs are converted at a time.
const BATCH_LEAVES: usize = 1 << 16;

pub(super) struct CroppedMesh {
    pub mesh: Arc<RefinedMesh>,
    renumbering: Renumbering,
    /// For each place in the box, that of the same leaf in the whole mesh. All variables share it.
    whole_places: Arc<Lazy<Vec<u32>>>,
}

/// Converts between the IDs of the whole mesh and those of the box.
#[derive(Clone, Copy)]
struct Renumbering {
    whole: Levels,
    cropped: Levels,
    /// The box's first cell, on level 0 of the whole mesh.
    corner: [usize; 3],
}

impl Renumbering {
    fn to_whole(self, id: u64) -> Result<u64> {
        let LevelCell { level, cell } = self.cropped.locate(id)?;
        let cell = [0, 1, 2].map(|axis| cell[axis] + (self.corner[axis] << level));
        Ok(self.whole.id(level, cell))
    }

    /// Returns `None` for a cell outside the box.
    fn to_cropped(self, level: usize, cell: [usize; 3]) -> Option<u64> {
        let shape = self.cropped.grid(level).shape;
        let mut shifted = [0; 3];
        for axis in 0..3 {
            let index = cell[axis].checked_sub(self.corner[axis] << level)?;
            shifted[axis] = (index < shape[axis]).then_some(index)?;
        }
        Some(self.cropped.id(level, shifted))
    }
}

impl CroppedMesh {
    /// `cut` is of the level 0 of `whole`, which this indexes. Errors will name `origin`.
    pub(super) fn new(whole: &RefinedMesh, cut: &SpaceCut, origin: &str) -> Result<Self> {
        let renumbering = Renumbering {
            whole: whole.levels,
            cropped: Levels::new(cut.cropped_grid(), whole.levels.deepest)?,
            corner: cut.cells.clone().map(|cells| cells.start),
        };
        let mut collector = LeafCollector::new(renumbering.cropped, 0);
        for level in 0..=whole.levels.deepest {
            let mut layer = cut
                .cells
                .clone()
                .map(|cells| cells.start << level..cells.end << level);
            // Only one layer of level 0 is listed at a time, which bounds the memory.
            for z in cut.cells[2].clone() {
                layer[2] = z << level..(z + 1) << level;
                let cells = whole.leaves_within(level, &layer)?.into_iter();
                let ids = cells.filter_map(|cell| renumbering.to_cropped(level, cell));
                collector.add(&ids.collect::<Vec<u64>>())?;
            }
        }
        let index = Arc::new(collector.finish()?.index);
        let mesh = RefinedMesh::new(
            origin.into(),
            renumbering.cropped,
            index.leaf_count(),
            index,
        );
        Ok(Self {
            mesh,
            renumbering,
            whole_places: Arc::default(),
        })
    }

    /// The part of a variable of the whole mesh.
    pub(super) fn variable(&self, whole: &Field) -> Result<Field> {
        let Placement::Refined(shown) = whole.placement() else {
            return Ok(whole.clone());
        };
        let data_type = whole.data_type();
        let components = whole.shape().get(3).copied();
        let has_ids = ID_VARIABLES.contains(&whole.name.to_lowercase().as_str())
            && components.is_none()
            && !data_type.is_float();
        let cropped = if has_ids {
            self.mesh.variable("", data_type, None, OwnIds)?
        } else {
            let cells = CroppedCells {
                whole: whole.clone(),
                renumbering: self.renumbering,
                whole_places: self.whole_places.clone(),
            };
            self.mesh.variable("", data_type, components, cells)?
        };
        cropped.described_as(whole).at_level(shown.level)
    }

    /// The distributions of the cells in the box.
    pub(super) fn population(&self, whole: &Population) -> Result<Population> {
        let mut kept = KeptDistributions {
            whole: whole.source.clone(),
            cells: Vec::new(),
            indices: Vec::new(),
        };
        for (index, &id) in whole.cells()?.iter().enumerate() {
            let LevelCell { level, cell } = self.renumbering.whole.locate(id)?;
            if let Some(new_id) = self.renumbering.to_cropped(level, cell) {
                kept.cells.push(new_id);
                kept.indices.push(index);
            }
        }
        Ok(Population {
            space: self.mesh.clone(),
            cell_count: kept.cells.len(),
            source: Arc::new(kept),
            ..whole.clone()
        })
    }
}

/// Reads the leaves of the box from a variable of the whole mesh.
struct CroppedCells {
    whole: Field,
    renumbering: Renumbering,
    whole_places: Arc<Lazy<Vec<u32>>>,
}

impl CroppedCells {
    /// `index` is that of the box.
    fn find_whole_places(&self, index: &LeafIndex) -> Result<Vec<u32>> {
        let whole_bricks = self.whole.refined_mesh()?.index()?.bricks();
        let mut places = Vec::with_capacity(index.leaf_count());
        for first in (0..index.leaf_count()).step_by(BATCH_LEAVES) {
            let mut ids = vec![0; BATCH_LEAVES.min(index.leaf_count() - first)];
            index.ids_at(first, &mut ids);
            for id in &mut ids {
                *id = self.renumbering.to_whole(*id)?;
            }
            for place in whole_bricks.places_of(&ids) {
                let Some(place) = place else {
                    bail!(Damaged, "{} is not on its dataset's mesh", self.whole.name);
                };
                places.push(place as u32);
            }
        }
        Ok(places)
    }
}

/// Fills `planes` with the leaves at `places` of `whole_planes`. Both have one component after
/// another, in elements of `SIZE` bytes.
fn pick_places<const SIZE: usize>(whole_planes: &[u8], places: &[u32], planes: &mut [u8]) {
    let (whole_planes, _) = whole_planes.as_chunks::<SIZE>();
    let (planes, _) = planes.as_chunks_mut::<SIZE>();
    let components = planes.len() / places.len();
    let whole_planes = whole_planes.chunks(whole_planes.len() / components);
    for (plane, whole_plane) in planes.chunks_mut(places.len()).zip(whole_planes) {
        for (value, &place) in plane.iter_mut().zip(places) {
            *value = whole_plane[place as usize];
        }
    }
}

impl CellSource for CroppedCells {
    fn read(&self, ids: &[u64], output: &mut [u8]) -> Result<()> {
        let mut whole_ids = Vec::with_capacity(ids.len());
        for &id in ids {
            whole_ids.push(self.renumbering.to_whole(id)?);
        }
        output.copy_from_slice(self.whole.known_cells(&whole_ids)?.bytes());
        Ok(())
    }

    fn read_all(&self, index: &LeafIndex, planes: &mut Array) -> Result<bool> {
        let whole_count = self.whole.refined_mesh()?.leaf_count;
        if whole_count > MAX_LEAVES_READ_FOR_ONE * index.leaf_count() {
            return Ok(false);
        }
        let places = self
            .whole_places
            .get_or_make(|| self.find_whole_places(index))?;
        let loaded = self.whole.loaded()?.leaves_by_place(whole_count)?;
        let Some(whole_planes) = loaded.view(&Region::whole(loaded.shape())) else {
            return Ok(false);
        };
        with_element_size!(loaded.data_type(), SIZE => {
            pick_places::<SIZE>(whole_planes.bytes(), places, planes.bytes_mut());
        });
        Ok(true)
    }
}

/// Gives each leaf's ID, as an integer of any size.
struct OwnIds;

impl CellSource for OwnIds {
    fn read(&self, ids: &[u64], output: &mut [u8]) -> Result<()> {
        let size = output.len() / ids.len();
        for (id, value) in ids.iter().zip(output.chunks_mut(size)) {
            value.copy_from_slice(&id.to_le_bytes()[..size]);
        }
        Ok(())
    }
}

struct KeptDistributions {
    whole: Arc<dyn VdfSource>,
    /// The new IDs of their cells.
    cells: Vec<u64>,
    /// The index of each in `whole`.
    indices: Vec<usize>,
}

impl VdfSource for KeptDistributions {
    fn cells(&self) -> Result<&[u64]> {
        Ok(&self.cells)
    }

    fn block_count(&self, index: usize) -> Result<usize> {
        self.whole.block_count(self.indices[index])
    }

    fn read(&self, index: usize) -> Result<Blocks> {
        self.whole.read(self.indices[index])
    }

    fn block_ids(&self, index: usize) -> Result<Vec<u32>> {
        self.whole.block_ids(self.indices[index])
    }

    fn coefficients(&self, index: usize) -> Result<Option<Array>> {
        self.whole.coefficients(self.indices[index])
    }
}
