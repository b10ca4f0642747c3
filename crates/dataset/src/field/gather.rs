//! Scattered cells of a field on a grid.

use fieldpack_array::{Array, Region};
use fieldpack_runtime::Result;

use super::Field;

/// Cells this near each other are read together, whatever the source's granule.
const NEIGHBOURHOOD: usize = 16;

impl Field {
    /// Fills `output` with the components of each of `cells` in turn, for a field of `[x, y, z]`
    /// and perhaps a component. Each granule is read at most once.
    pub fn gather(&self, cells: &[[usize; 3]], output: &mut [u8]) -> Result<()> {
        let granule = self.tiling().granule;
        let tile = |cell: &[usize; 3]| {
            [0, 1, 2].map(|axis| cell[axis] / NEIGHBOURHOOD.next_multiple_of(granule[axis]))
        };
        let mut order: Vec<([usize; 3], usize)> = cells.iter().map(tile).zip(0..).collect();
        order.sort_unstable();

        let (size, components) = (self.data_type().size(), self.shape().get(3).copied());
        let mut staged = Array::default();
        for near in order.chunk_by(|a, b| a.0 == b.0) {
            let span = |axis: usize| {
                let along = near.iter().map(|&(_, index)| cells[index][axis]);
                along.clone().min().unwrap_or(0)..along.max().unwrap_or(0) + 1
            };
            let region: Region = (0..3)
                .map(span)
                .chain(components.map(|count| 0..count))
                .collect();
            self.read_reusing(&region, &mut staged)?;
            let (count, bytes) = (components.unwrap_or(1), staged.bytes());
            for &(_, index) in near {
                let [x, y, z] = [0, 1, 2].map(|axis| cells[index][axis] - region.start[axis]);
                for component in 0..count {
                    let from = staged.layout().place(&[x, y, z, component]) * size;
                    output[(index * count + component) * size..][..size]
                        .copy_from_slice(&bytes[from..from + size]);
                }
            }
        }
        Ok(())
    }
}
