//! A refined variable whose values are in an array of `[leaf]` or `[leaf, component]`, with the
//! leaves in the order of their IDs. That is how users get leaves, and so how they give them.

use std::sync::Arc;

use fieldpack_array::Array;
use fieldpack_runtime::{Lazy, Result, bail};

use super::{index::LeafIndex, mesh::RefinedMesh, variable::CellSource};

pub(crate) struct ListedCells<Read> {
    mesh: Arc<RefinedMesh>,
    /// Gives the array, in C order. It is called when the first value is needed.
    read_rows: Read,
    rows: Lazy<Array>,
}

impl<Read: Fn() -> Result<Array>> ListedCells<Read> {
    pub(crate) fn new(mesh: Arc<RefinedMesh>, read_rows: Read) -> Self {
        Self {
            mesh,
            read_rows,
            rows: Lazy::default(),
        }
    }
}

impl<Read: Fn() -> Result<Array> + Send + Sync> CellSource for ListedCells<Read> {
    fn read(&self, ids: &[u64], output: &mut [u8]) -> Result<()> {
        let rows = self.rows.get_or_make(&self.read_rows)?.bytes();
        let leaves = self.mesh.leaves()?;
        let row_size = output.len() / ids.len();
        for (id, output_row) in ids.iter().zip(output.chunks_mut(row_size)) {
            let Ok(row) = leaves.binary_search(id) else {
                bail!(UnknownName, "there is no cell {id}");
            };
            output_row.copy_from_slice(&rows[row * row_size..][..row_size]);
        }
        Ok(())
    }

    fn read_all(&self, index: &LeafIndex, planes: &mut Array) -> Result<bool> {
        // A pack reads each variable once, in this way, so the rows are not kept.
        let rows = (self.read_rows)()?;
        let size = rows.data_type().size();
        let plane_size = index.leaf_count() * size;
        let mut elements = rows.bytes().chunks(size);
        let planes = planes.bytes_mut();
        index.visit_by_id(|_id, place| {
            for (plane, element) in planes.chunks_mut(plane_size).zip(&mut elements) {
                plane[place * size..][..size].copy_from_slice(element);
            }
        });
        Ok(true)
    }
}
