//! Scattered cells of a field on a grid.
//!
//! The grid is cut into *neighbourhoods* of whole granules. The cells are sorted by neighbourhood,
//! and for each, the smallest box that holds its cells is read.

use fieldpack_array::{Array, Region};
use fieldpack_runtime::Result;

use super::Field;

/// The least side of a neighbourhood, so that near cells are read together whatever the granule.
const NEIGHBOURHOOD_SIDE: usize = 16;

/// One of the cells that are asked for.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Request {
    pub neighbourhood: [usize; 3],
    /// Its index among the cells, and so its row in the output.
    pub row: usize,
}

impl Request {
    /// Whether the two are in one neighbourhood.
    pub(super) fn is_beside(&self, other: &Self) -> bool {
        self.neighbourhood == other.neighbourhood
    }
}

/// Reading scattered cells.
impl Field {
    /// Fills `output` with the components of each of `cells` in turn, for a field of `[x, y, z]`
    /// and perhaps a component. Each granule is read at most once.
    pub fn gather(&self, cells: &[[usize; 3]], output: &mut [u8]) -> Result<()> {
        let size = self.data_type.size();
        let components = self.components_on_grid();
        let row_len = components.unwrap_or(1);
        let requests = self.requests_by_neighbourhood(cells);

        let mut staged = Array::default();
        for group in requests.chunk_by(Request::is_beside) {
            let span = |axis: usize| {
                let indices = group.iter().map(|request| cells[request.row][axis]);
                indices.clone().min().unwrap_or(0)..indices.max().unwrap_or(0) + 1
            };
            let all_components = components.map(|count| 0..count);
            let region: Region = (0..3).map(span).chain(all_components).collect();
            self.read_reusing(&region, &mut staged)?;

            let bytes = staged.bytes();
            for &Request { row, .. } in group {
                let [x, y, z] = [0, 1, 2].map(|axis| cells[row][axis] - region.start[axis]);
                for component in 0..row_len {
                    let from = staged.layout().place(&[x, y, z, component]) * size;
                    let to = (row * row_len + component) * size;
                    output[to..to + size].copy_from_slice(&bytes[from..from + size]);
                }
            }
        }
        Ok(())
    }

    pub(super) fn neighbourhood_shape(&self) -> [usize; 3] {
        let granule = self.tiling().granule;
        [0, 1, 2].map(|axis| NEIGHBOURHOOD_SIDE.next_multiple_of(granule[axis]))
    }

    fn requests_by_neighbourhood(&self, cells: &[[usize; 3]]) -> Vec<Request> {
        let sides = self.neighbourhood_shape();
        let mut requests = Vec::with_capacity(cells.len());
        for (row, cell) in cells.iter().enumerate() {
            let neighbourhood = [0, 1, 2].map(|axis| cell[axis] / sides[axis]);
            requests.push(Request { neighbourhood, row });
        }
        requests.sort_unstable();
        requests
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use crate::testing::{Counting, random_axes};

    #[test]
    fn cells_come_in_their_order_and_no_granule_is_read_twice() {
        let mut random = fastrand::Rng::with_seed(16);
        for _ in 0..20 {
            let granule = [random.usize(1..25), random.usize(1..25), 1, 2];
            let source = Counting::new(&[50, 40, 3, 2], &granule, &random_axes(&mut random, 4));
            let cells: Vec<[usize; 3]> = (0..30)
                .map(|_| [50, 40, 3].map(|length| random.usize(..length)))
                .collect();

            let mut rows = vec![[0u32; 2]; cells.len()];
            let output = bytemuck::cast_slice_mut(&mut rows);
            source.field().gather(&cells, output).unwrap();
            for ([x, y, z], row) in cells.into_iter().zip(rows) {
                let first = 2 * ((x * 40 + y) * 3 + z) as u32;
                assert_eq!(row, [first, first + 1]);
            }

            let mut seen = HashSet::new();
            for region in source.reads() {
                for index in region.cells(&granule).indices() {
                    assert!(seen.insert(index));
                }
            }
        }
    }
}
