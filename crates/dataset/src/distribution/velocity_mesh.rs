//! A grid of velocities, and the IDs of its blocks.

use fieldpack_runtime::{Result, ensure};

use crate::grid::Grid;

const MAX_BLOCK_WIDTH: usize = 32;

/// A uniform grid of velocities, cut into cubic blocks of cells.
///
/// Files and stores count it in blocks, and only [`VelocityMesh::new`] turns those into a [`Grid`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct VelocityMesh {
    /// The velocity cells.
    pub grid: Grid,
    /// The cells along a block's edge.
    pub block_width: usize,
}

impl VelocityMesh {
    /// A mesh with this many `blocks` along each axis. `extent` is as for [`Grid::new`].
    pub fn new(blocks: [usize; 3], block_width: usize, extent: [f64; 6]) -> Result<Self> {
        ensure!(
            (1..=MAX_BLOCK_WIDTH).contains(&block_width),
            Unsupported,
            "velocity blocks of width {block_width} are outside the limits of 1 to \
             {MAX_BLOCK_WIDTH}"
        );
        let cells = blocks.map(|count| count.saturating_mul(block_width));
        let mesh = Self {
            grid: Grid::new(cells, extent)?,
            block_width,
        };
        // Block IDs are `u32`.
        ensure!(
            mesh.block_count() <= 1 << u32::BITS,
            Unsupported,
            "{blocks:?} velocity blocks are above the limit of 2^32"
        );
        Ok(mesh)
    }

    /// The number of blocks along each axis.
    pub fn blocks(&self) -> [usize; 3] {
        self.grid.shape.map(|cells| cells / self.block_width)
    }

    /// The number of blocks in the whole mesh.
    pub fn block_count(&self) -> usize {
        self.blocks().iter().product()
    }

    /// The number of cells in a block.
    pub fn block_size(&self) -> usize {
        self.block_width.pow(3)
    }

    /// The ID of the block that holds a cell. IDs start at 0, with vx fastest.
    pub fn block_id(&self, cell: [usize; 3]) -> u32 {
        let [nx, ny, _] = self.blocks();
        let [x, y, z] = cell.map(|index| index / self.block_width);
        (x + nx * (y + ny * z)) as u32
    }

    /// The cells of a block, in the order of its values: vx fastest.
    pub fn cells_of(&self, block: u32) -> impl Iterator<Item = [usize; 3]> + use<> {
        let width = self.block_width;
        let origin = indices_of(block as usize, self.blocks()).map(|index| index * width);
        (0..self.block_size()).map(move |number| {
            let [x, y, z] = indices_of(number, [width; 3]);
            [origin[0] + x, origin[1] + y, origin[2] + z]
        })
    }
}

/// The indices of the element that has `number` in a box of `shape`, counting with x fastest.
#[inline]
fn indices_of(number: usize, shape: [usize; 3]) -> [usize; 3] {
    let [nx, ny, _] = shape;
    [number % nx, number / nx % ny, number / nx / ny]
}

#[cfg(test)]
mod tests {
    use super::*;

    const EXTENT: [f64; 6] = [-1.0, -1.0, -1.0, 1.0, 1.0, 1.0];

    #[test]
    fn blocks_and_their_cells_count_with_vx_fastest() {
        let mesh = VelocityMesh::new([3, 4, 5], 2, EXTENT).unwrap();
        assert_eq!(mesh.grid.shape, [6, 8, 10]);
        let first_cells: Vec<_> = mesh.cells_of(1 + 3 * 2 + 12 * 4).take(3).collect();
        assert_eq!(first_cells, [[2, 4, 8], [3, 4, 8], [2, 5, 8]]);
        for id in 0..60 {
            assert!(mesh.cells_of(id).all(|cell| mesh.block_id(cell) == id));
        }
    }

    #[test]
    fn meshes_beyond_the_limits_are_refused() {
        assert!(VelocityMesh::new([1; 3], 0, EXTENT).is_err());
        assert!(VelocityMesh::new([1; 3], 33, EXTENT).is_err());
        assert!(VelocityMesh::new([1 << 16, 1 << 16, 1], 4, EXTENT).is_ok());
        assert!(VelocityMesh::new([1 << 16, 1 << 16, 2], 4, EXTENT).is_err());
        assert!(VelocityMesh::new([usize::MAX, 1, 1], 4, EXTENT).is_err());
    }
}
