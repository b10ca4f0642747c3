//! A refined mesh and its variables as format 1 stored them: a whole grid for each level, most of
//! which is fill. The mesh is a variable like the others, `cell_state`. This format is only read.

use std::sync::Arc;

use fieldpack_array::{Array, DataType, Region};
use fieldpack_dataset::{
    CellSource, Field, LeafCollector, LeafIndex, LeafSource, LevelCell, Levels, NO_LEAF,
};
use fieldpack_runtime::{Result, ensure};

use super::leaves::LEAF_STATE;

/// Up to this many cells are looked up one by one. More are worth listing all leaves.
const MAX_LOOKED_UP: usize = 48;
/// The size of the pieces in which cell states are read.
const TILE_BYTES: usize = 1 << 16;
/// The axes from the slowest to the fastest, as cell IDs run.
const X_FASTEST: [usize; 3] = [2, 1, 0];

/// The values of one variable in one step.
pub(super) struct LevelArrays {
    levels: Levels,
    /// One for each level.
    arrays: Vec<Field>,
}

impl LevelArrays {
    /// Each array must be on its level's grid.
    pub(super) fn new(levels: Levels, arrays: Vec<Field>) -> Result<Self> {
        let coarsest = &arrays[0];
        let agrees = |array: &Field| {
            array.data_type() == coarsest.data_type() && array.shape()[3..] == coarsest.shape()[3..]
        };
        ensure!(
            arrays.iter().all(agrees),
            Damaged,
            "the levels of {} do not agree",
            coarsest.name
        );
        Ok(Self { levels, arrays })
    }

    /// The arrays of all levels but 0.
    pub(super) fn finer(&self) -> &[Field] {
        &self.arrays[1..]
    }
}

impl CellSource for LevelArrays {
    fn read(&self, ids: &[u64], output: &mut [u8]) -> Result<()> {
        let row_size = output.len() / ids.len();
        let mut cells_by_level = vec![Vec::new(); self.arrays.len()];
        let mut rows_by_level = vec![Vec::new(); self.arrays.len()];
        for (row, &id) in ids.iter().enumerate() {
            let LevelCell { level, cell } = self.levels.locate(id)?;
            cells_by_level[level].push(cell);
            rows_by_level[level].push(row);
        }

        for (level, array) in self.arrays.iter().enumerate() {
            let rows = &rows_by_level[level];
            let mut values = vec![0; rows.len() * row_size];
            array.gather(&cells_by_level[level], &mut values)?;
            for (row, value) in rows.iter().zip(values.chunks(row_size)) {
                output[row * row_size..][..row_size].copy_from_slice(value);
            }
        }
        Ok(())
    }
}

/// The mesh of one step: a byte for each cell of each level, which says whether it is a leaf.
pub(super) struct CellStates {
    states: LevelArrays,
}

impl CellStates {
    pub(super) fn new(states: LevelArrays) -> Result<Self> {
        let coarsest = &states.arrays[0];
        let is_sound = coarsest.data_type() == DataType::U8 && coarsest.shape().len() == 3;
        ensure!(is_sound, Damaged, "the cell states are not bytes");
        Ok(Self { states })
    }
}

impl LeafSource for CellStates {
    fn index(&self) -> Result<Arc<LeafIndex>> {
        let LevelArrays { levels, arrays } = &self.states;
        let mut collector = LeafCollector::new(*levels, 0);
        let mut states = Array::default();
        let mut leaves = Vec::new();
        for (level, array) in arrays.iter().enumerate() {
            for tile in array.tiles(TILE_BYTES)? {
                states.reuse(DataType::U8, &tile.shape, &X_FASTEST)?;
                array.read_into(&tile, &mut states.view_mut())?;
                leaves.clear();
                list_leaves(levels, level, &tile, states.bytes(), &mut leaves);
                collector.add(&leaves)?;
            }
        }
        let index = collector.finish()?.index;
        Ok(Arc::new(index))
    }

    fn find(&self, candidates: &[u64], group_size: usize) -> Result<Option<Vec<u64>>> {
        if candidates.is_empty() || candidates.len() > MAX_LOOKED_UP {
            return Ok(None);
        }
        let mut states = vec![0; candidates.len()];
        self.states.read(candidates, &mut states)?;
        let mut leaves = Vec::new();
        for (ids, states) in candidates.chunks(group_size).zip(states.chunks(group_size)) {
            let position = states.iter().position(|&state| state == LEAF_STATE);
            leaves.push(position.map_or(NO_LEAF, |position| ids[position]));
        }
        Ok(Some(leaves))
    }
}

/// Adds to `leaves` the IDs of those in a tile of one level, whose `states` have x fastest.
fn list_leaves(levels: &Levels, level: usize, tile: &Region, states: &[u8], leaves: &mut Vec<u64>) {
    for (row, row_states) in states.chunks(tile.shape[0]).enumerate() {
        let y = tile.start[1] + row % tile.shape[1];
        let z = tile.start[2] + row / tile.shape[1];
        let first_id = levels.id(level, [tile.start[0], y, z]);
        for (id, &state) in (first_id..).zip(row_states) {
            if state == LEAF_STATE {
                leaves.push(id);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use fieldpack_array::Element;
    use fieldpack_dataset::RefinedMesh;

    use super::*;
    use crate::form::test_meshes::RandomMesh;

    /// Arrays in which each cell has the value that `value_of` gives for its ID.
    fn level_arrays<T: Element>(levels: Levels, value_of: impl Fn(u64) -> T) -> LevelArrays {
        let mut arrays = Vec::new();
        for level in 0..=levels.deepest {
            let shape = levels.grid(level).shape;
            let values: Vec<T> = Region::whole(&shape)
                .indices()
                .map(|cell| value_of(levels.id(level, cell.try_into().unwrap())))
                .collect();
            arrays.push(Field::from_array("v", Array::of(&values, &shape).unwrap()));
        }
        LevelArrays::new(levels, arrays).unwrap()
    }

    #[test]
    fn cell_states_give_the_leaves() {
        let mut random = Rng::with_seed(1);
        for _ in 0..30 {
            let source = RandomMesh::new(&mut random);
            let levels = source.mesh.levels;
            let states = level_arrays(levels, |id| u8::from(source.is_leaf(id)));
            let states = CellStates::new(states).unwrap();

            let no_leaf = (1..levels.ids(levels.deepest).end).find(|&id| !source.is_leaf(id));
            if let Some(no_leaf) = no_leaf {
                let leaf = *random.choice(&source.leaves).unwrap();
                let found = states.find(&[no_leaf, leaf, no_leaf, no_leaf], 2).unwrap();
                assert_eq!(found, Some(vec![leaf, 0]));
            }
            let mesh = RefinedMesh::new("store".into(), levels, source.leaves.len(), states);
            assert_eq!(mesh.leaves().unwrap(), source.leaves);
        }
    }

    #[test]
    fn each_leaf_is_read_from_its_level() {
        let mut random = Rng::with_seed(2);
        for _ in 0..30 {
            let mut source = RandomMesh::new(&mut random);
            random.shuffle(&mut source.leaves);
            let arrays = level_arrays(source.mesh.levels, |id| id);
            let mut values = vec![0u64; source.leaves.len()];
            arrays
                .read(&source.leaves, bytemuck::cast_slice_mut(&mut values))
                .unwrap();
            assert_eq!(values, source.leaves);
        }
    }

    #[test]
    fn cell_states_must_be_bytes() {
        let levels = RandomMesh::new(&mut Rng::with_seed(3)).mesh.levels;
        assert!(CellStates::new(level_arrays(levels, |_| 1u16)).is_err());
    }
}
