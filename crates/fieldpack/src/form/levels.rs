//! A refined mesh and its variables as format 1 stored them: a whole grid for each level, most of
//! which is fill. It is only read.

use std::sync::Arc;

use fieldpack_array::{Array, DataType};
use fieldpack_dataset::{CellSource, Field, LeafCollector, LeafIndex, LeafSource, Levels};
use fieldpack_runtime::{Result, ensure};

use super::leaves::LEAF;

/// Up to this many cells are looked up one by one. More are worth listing all leaves.
const MOST_LOOKED_UP: usize = 48;

/// One array for each level.
pub(super) struct LevelArrays {
    levels: Levels,
    pub arrays: Vec<Field>,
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

    /// Checks that they can be the arrays of cell states.
    pub(super) fn into_states(self) -> Result<Self> {
        let coarsest = &self.arrays[0];
        let is_sound = coarsest.data_type() == DataType::U8 && coarsest.shape().len() == 3;
        ensure!(is_sound, Damaged, "the cell states are not bytes");
        Ok(self)
    }
}

impl CellSource for LevelArrays {
    fn read(&self, ids: &[u64], output: &mut [u8]) -> Result<()> {
        let row_size = output.len() / ids.len();
        let located = ids
            .iter()
            .map(|&id| self.levels.locate(id))
            .collect::<Result<Vec<_>>>()?;
        for (level, array) in self.arrays.iter().enumerate() {
            let rows: Vec<usize> = (0..ids.len())
                .filter(|&row| located[row].0 == level)
                .collect();
            let cells: Vec<[usize; 3]> = rows.iter().map(|&row| located[row].1).collect();
            let mut values = vec![0; rows.len() * row_size];
            array.gather(&cells, &mut values)?;
            for (row, value) in rows.into_iter().zip(values.chunks(row_size)) {
                output[row * row_size..][..row_size].copy_from_slice(value);
            }
        }
        Ok(())
    }
}

/// For the arrays of cell states.
impl LeafSource for LevelArrays {
    fn index(&self) -> Result<Arc<LeafIndex>> {
        let mut collector = LeafCollector::new(self.levels, 0);
        let mut states = Array::default();
        let mut leaves = Vec::new();
        for (level, array) in self.arrays.iter().enumerate() {
            for tile in array.tiles(1 << 16)? {
                states.reuse(DataType::U8, &tile.shape, &[2, 1, 0])?;
                array.read_into(&tile, &mut states.view_mut())?;
                leaves.clear();
                for (row, states) in states.bytes().chunks(tile.shape[0]).enumerate() {
                    let y = tile.start[1] + row % tile.shape[1];
                    let z = tile.start[2] + row / tile.shape[1];
                    let ids = self.levels.id(level, [tile.start[0], y, z])..;
                    leaves.extend(
                        ids.zip(states)
                            .filter(|&(_, &state)| state == LEAF)
                            .map(|(id, _)| id),
                    );
                }
                collector.add(&leaves)?;
            }
        }
        let (index, _) = collector.finish()?;
        Ok(Arc::new(index))
    }

    fn find(&self, candidates: &[u64], group: usize) -> Result<Option<Vec<u64>>> {
        if candidates.is_empty() || candidates.len() > MOST_LOOKED_UP {
            return Ok(None);
        }
        let mut states = vec![0; candidates.len()];
        self.read(candidates, &mut states)?;
        let leaf = |(ids, states): (&[u64], &[u8])| {
            states
                .iter()
                .position(|&state| state == LEAF)
                .map_or(0, |at| ids[at])
        };
        Ok(Some(
            candidates
                .chunks(group)
                .zip(states.chunks(group))
                .map(leaf)
                .collect(),
        ))
    }
}
