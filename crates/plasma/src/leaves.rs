//! Vectors on the refined mesh that are computed from the surroundings of each leaf.

use std::sync::Arc;

use fieldpack_array::DataType;
use fieldpack_dataset::{CellSource, Field, LevelCell, Levels, Point, RefinedMesh};
use fieldpack_runtime::Result;
use fieldpack_vlsv::SPATIAL_GRID;

/// The most cells of the finest level that a batch of leaves may cover, unless it is one leaf.
const MAX_FINE_CELLS: usize = 1 << 17;
/// The most leaves in a batch. Each may need values at several points.
const MAX_LEAVES: usize = MAX_FINE_CELLS / 16;

/// A field of the vectors that `compute` gives for a batch of leaves.
pub(crate) fn vector_field(
    mesh: &Arc<RefinedMesh>,
    compute: impl Fn(Levels, &[LevelCell]) -> Result<Vec<Point>> + Send + Sync + 'static,
) -> Result<Field> {
    let source = InBatches {
        levels: mesh.levels,
        compute,
    };
    let mut field = mesh.variable("", DataType::F64, Some(3), source)?;
    field.mesh = Some(SPATIAL_GRID.into());
    Ok(field)
}

struct InBatches<Compute> {
    levels: Levels,
    compute: Compute,
}

impl<Compute> CellSource for InBatches<Compute>
where
    Compute: Fn(Levels, &[LevelCell]) -> Result<Vec<Point>> + Send + Sync,
{
    fn read(&self, ids: &[u64], output: &mut [u8]) -> Result<()> {
        let fine_cells_in_coarsest = 8usize.pow(self.levels.deepest as u32);
        let batch_len = (MAX_FINE_CELLS / fine_cells_in_coarsest).clamp(1, MAX_LEAVES);
        let outputs = output.chunks_mut(batch_len * size_of::<Point>());
        for (ids, output) in ids.chunks(batch_len).zip(outputs) {
            let mut leaves = Vec::with_capacity(ids.len());
            for &id in ids {
                leaves.push(self.levels.locate(id)?);
            }
            let vectors = (self.compute)(self.levels, &leaves)?;
            output.copy_from_slice(bytemuck::cast_slice(&vectors));
        }
        Ok(())
    }
}
