//! A species of particles, and finding and reading its distributions.

use std::sync::Arc;

use fieldpack_array::{Array, DataType};
use fieldpack_runtime::{Result, bail, ensure};

use super::{
    vdf::{Blocks, Vdf},
    velocity_mesh::VelocityMesh,
};
use crate::{
    attributes::Attributes, field::Field, grid::Point, record::Record, refined::RefinedMesh,
};

/// What a format implements to supply the distributions of a population.
///
/// A distribution is asked for by its `index`, which is that of its cell in [`VdfSource::cells`].
pub trait VdfSource: Send + Sync {
    /// The IDs of the cells of space that have a distribution, ascending.
    fn cells(&self) -> Result<&[u64]>;

    /// How many blocks [`VdfSource::read`] gives.
    fn block_count(&self, index: usize) -> Result<usize>;

    /// The blocks of a distribution, in any order.
    fn read(&self, index: usize) -> Result<Blocks>;

    /// The IDs of those blocks alone.
    fn block_ids(&self, index: usize) -> Result<Vec<u32>> {
        Ok(self.read(index)?.ids)
    }

    /// The values of all distributions one after another, if they are stored so, with ascending
    /// blocks.
    fn flat_values(&self) -> Result<Option<Field>> {
        Ok(None)
    }

    /// The IDs of the blocks of [`VdfSource::flat_values`], if they are stored so too.
    fn flat_block_ids(&self) -> Result<Option<Field>> {
        Ok(None)
    }

    /// What a compressed distribution holds before it is put on the mesh, where that is an array:
    /// the box of OCTREE, or the coefficients of HERMITE.
    fn coefficients(&self, _index: usize) -> Result<Option<Array>> {
        Ok(None)
    }
}

/// A species of particles, with its velocity distributions in some cells of space.
#[derive(Clone)]
pub struct Population {
    /// Such as `proton`.
    pub name: String,
    /// `mass` (kg), `charge` (C) and `sparsity_threshold` where they are known, and the like.
    pub attrs: Attributes,
    /// How far the values may be from those of their first source, if a store has said so.
    pub record: Option<Record>,
    /// Its velocity mesh.
    pub mesh: VelocityMesh,
    /// The mesh of space, which its cell IDs refer to.
    pub space: Arc<RefinedMesh>,
    /// The type of the values.
    pub data_type: DataType,
    /// How many cells have a distribution.
    pub cell_count: usize,
    /// Where the distributions come from.
    pub source: Arc<dyn VdfSource>,
}

impl Population {
    /// An attribute, if it is a number.
    pub fn property(&self, name: &str) -> Option<f64> {
        self.attrs.get(name)?.as_f64()
    }

    /// The IDs of the cells that have a distribution, ascending.
    pub fn cells(&self) -> Result<&[u64]> {
        self.source.cells()
    }

    /// The distribution of a cell. If it has none, the error names the nearest cell that has one.
    pub fn vdf(&self, cell: u64) -> Result<Vdf> {
        let blocks = self.source.read(self.index_of(cell)?)?;
        let sorted = self.sort_blocks(&blocks, cell)?;
        Ok(Vdf {
            mesh: self.mesh,
            mass: self.property("mass"),
            blocks: Arc::new(sorted),
        })
    }

    /// What the compressed distribution of a cell holds before it is put on the mesh: the box of
    /// OCTREE, or the coefficients of HERMITE.
    pub fn coefficients(&self, cell: u64) -> Result<Array> {
        let Some(coefficients) = self.source.coefficients(self.index_of(cell)?)? else {
            let name = &self.name;
            bail!(
                Usage,
                "the {name} distributions are not stored as OCTREE or HERMITE"
            );
        };
        Ok(coefficients)
    }

    /// The cell nearest to a point, of those whose distribution is not empty.
    pub fn nearest_cell(&self, point: Point) -> Result<u64> {
        let cells = self.cells()?;
        let mut squared_distances = Vec::with_capacity(cells.len());
        for &cell in cells {
            let centre = self.space.levels.centre(cell)?;
            let squares = (0..3).map(|axis| (centre[axis] - point[axis]).powi(2));
            squared_distances.push(squares.sum::<f64>());
        }
        // Counting a distribution's blocks may take a read, so the nearest are tried first.
        let mut by_distance: Vec<usize> = (0..cells.len()).collect();
        by_distance
            .sort_by(|&left, &right| squared_distances[left].total_cmp(&squared_distances[right]));
        for index in by_distance {
            if self.source.block_count(index)? > 0 {
                return Ok(cells[index]);
            }
        }
        bail!(UnknownName, "no cell has a {} distribution", self.name)
    }

    /// The index by which the source knows the distribution of a cell.
    fn index_of(&self, cell: u64) -> Result<usize> {
        if let Ok(index) = self.cells()?.binary_search(&cell) {
            return Ok(index);
        }
        let nearest = self.nearest_cell(self.space.levels.centre(cell)?)?;
        bail!(
            UnknownName,
            "cell {cell} has no {} distribution: the nearest that has one is {nearest}",
            self.name
        )
    }

    /// Puts the blocks of `cell` in ascending order, and checks their IDs.
    fn sort_blocks(&self, blocks: &Blocks, cell: u64) -> Result<Blocks> {
        #[derive(PartialEq, Eq, PartialOrd, Ord)]
        struct Entry {
            id: u32,
            /// Where the block is among the unsorted ones.
            row: usize,
        }

        let rows = blocks.ids.iter().enumerate();
        let mut entries: Vec<Entry> = rows.map(|(row, &id)| Entry { id, row }).collect();
        entries.sort_unstable();
        let ids: Vec<u32> = entries.iter().map(|entry| entry.id).collect();
        let are_distinct = ids.is_sorted_by(|earlier, later| earlier < later);
        let is_on_mesh = |&id: &u32| (id as usize) < self.mesh.block_count();
        ensure!(
            are_distinct && ids.last().is_none_or(is_on_mesh),
            Damaged,
            "{}: the {} blocks of cell {cell} repeat, or lie outside the velocity mesh",
            self.space.origin,
            self.name
        );

        let width = self.mesh.block_width;
        let block_bytes = self.mesh.block_size() * self.data_type.size();
        let mut values = Array::zeros(self.data_type, &[ids.len(), width, width, width])?;
        for (block, entry) in values.bytes_mut().chunks_mut(block_bytes).zip(&entries) {
            block.copy_from_slice(&blocks.values.bytes()[entry.row * block_bytes..][..block_bytes]);
        }
        Ok(Blocks { ids, values })
    }
}

#[cfg(test)]
mod tests {
    use fieldpack_runtime::ErrorKind;

    use crate::testing::population;

    #[test]
    fn blocks_are_sorted_together_with_their_values() {
        let protons = population("proton", &[(2, &[5, 0, 7, 3])]);
        let blocks = protons.vdf(2).unwrap().blocks;
        assert_eq!(blocks.ids, [0, 3, 5, 7]);
        assert_eq!(blocks.values.to_f64(), [0.0, 3.0, 5.0, 7.0]);
    }

    #[test]
    fn blocks_that_repeat_or_are_off_the_mesh_are_damage() {
        let protons = population("proton", &[(2, &[5, 0, 5]), (3, &[8, 1])]);
        for cell in [2, 3] {
            assert_eq!(protons.vdf(cell).unwrap_err().kind(), ErrorKind::Damaged);
        }
    }

    #[test]
    fn the_nearest_cell_is_one_with_particles() {
        let protons = population("proton", &[(2, &[1]), (3, &[1]), (4, &[])]);
        assert_eq!(protons.nearest_cell([1.4, 0.5, 0.5]), Ok(2));
        assert_eq!(protons.nearest_cell([0.75, 0.25, 0.25]), Ok(3));
        assert_eq!(
            protons.vdf(7).unwrap_err().to_string(),
            "cell 7 has no proton distribution: the nearest that has one is 3"
        );

        let without_particles = population("proton", &[(4, &[])]);
        assert!(without_particles.nearest_cell([0.5; 3]).is_err());
    }
}
