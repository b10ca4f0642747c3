//! Random refined meshes for the tests of the stored form.

use std::sync::Arc;

use fastrand::Rng;
use fieldpack_array::DataType;
use fieldpack_dataset::{CellSource, Field, Grid, LeafCollector, LevelCell, Levels, RefinedMesh};
use fieldpack_runtime::Result;

pub(super) fn unit_grid(shape: [usize; 3]) -> Grid {
    Grid::new(shape, [0.0, 0.0, 0.0, 1.0, 1.0, 1.0]).unwrap()
}

/// A mesh, and a plain list of its leaves to check against.
pub(super) struct RandomMesh {
    pub mesh: Arc<RefinedMesh>,
    /// Ascending.
    pub leaves: Vec<u64>,
}

impl RandomMesh {
    pub(super) fn new(random: &mut Rng) -> Self {
        let deepest = random.usize(..3);
        Self::with_depth(random, deepest)
    }

    pub(super) fn with_depth(random: &mut Rng, deepest: usize) -> Self {
        let base = unit_grid([(); 3].map(|()| random.usize(1..7)));
        let levels = Levels::new(base, deepest).unwrap();
        let mut pending: Vec<u64> = levels.ids(0).collect();
        let mut leaves = Vec::new();
        while let Some(id) = pending.pop() {
            let LevelCell { level, cell } = levels.locate(id).unwrap();
            if level == deepest || random.f64() > 0.3 {
                leaves.push(id);
                continue;
            }
            for octant in 0..8 {
                let child = [0, 1, 2].map(|axis| 2 * cell[axis] + ((octant >> axis) & 1));
                pending.push(levels.id(level + 1, child));
            }
        }
        leaves.sort_unstable();

        let mut collector = LeafCollector::new(levels, leaves.len());
        collector.add(&leaves).unwrap();
        let index = collector.finish().unwrap().index;
        let mesh = RefinedMesh::new("test".into(), levels, leaves.len(), Arc::new(index));
        Self { mesh, leaves }
    }

    /// A variable whose leaves hold [`values_of`] their IDs.
    pub(super) fn variable(&self) -> Field {
        self.mesh
            .variable("v", DataType::F64, Some(2), ValuesOfIds)
            .unwrap()
    }

    pub(super) fn is_leaf(&self, id: u64) -> bool {
        self.leaves.binary_search(&id).is_ok()
    }
}

/// Two components for each ID: itself and its negative.
pub(super) fn values_of(ids: &[u64]) -> Vec<f64> {
    ids.iter()
        .flat_map(|&id| [id as f64, -(id as f64)])
        .collect()
}

struct ValuesOfIds;

impl CellSource for ValuesOfIds {
    fn read(&self, ids: &[u64], output: &mut [u8]) -> Result<()> {
        output.copy_from_slice(bytemuck::cast_slice(&values_of(ids)));
        Ok(())
    }
}
