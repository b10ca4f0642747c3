//! Inputs that the tests of several modules share.

use std::sync::{Arc, Mutex};

use fastrand::Rng;
use fieldpack_array::{Array, Element, Region, ViewMut};
use fieldpack_runtime::Result;

use crate::{
    Attributes, Blocks, CellSource, Field, Grid, LeafCollector, LeafIndex, LevelCell, Levels,
    Point, Population, RefinedMesh, Source, Staggering, Tiling, VdfSource, VelocityMesh,
    refined::children_of,
};

/// A box within `shape` that is not empty. Half of its axes are whole, as in most real reads.
pub fn random_region(random: &mut Rng, shape: &[usize]) -> Region {
    let mut region = Region::whole(shape);
    for (axis, &length) in shape.iter().enumerate() {
        if random.bool() {
            let start = random.usize(..length);
            region = region.with_range(axis, start..random.usize(start + 1..=length));
        }
    }
    region
}

/// The axes of an array of `rank` dimensions, in a random order.
pub fn random_axes(random: &mut Rng, rank: usize) -> Vec<usize> {
    let mut axes: Vec<usize> = (0..rank).collect();
    random.shuffle(&mut axes);
    axes
}

/// Asserts that the values agree but for rounding.
#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64]) {
    assert_eq!(found.len(), expected.len());
    for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
        let is_close = (found - expected).abs() <= 1e-9 * expected.abs().max(1.0);
        assert!(is_close, "value {index} is {found}, not {expected}");
    }
}

/// All values of a field in C order, whatever their type.
pub fn values_of(field: &Field) -> Vec<f64> {
    field.read_all().unwrap().to_f64()
}

/// A grid from the origin whose cells are unit cubes.
pub fn unit_grid(shape: [usize; 3]) -> Grid {
    let [x, y, z] = shape.map(|length| length as f64);
    Grid::new(shape, [0.0, 0.0, 0.0, x, y, z]).unwrap()
}

/// A field with `N` components that samples `function` where `staggering` says. One is a scalar.
pub fn sampled<const N: usize>(
    grid: Grid,
    staggering: Staggering,
    function: impl Fn(Point) -> [f64; N],
) -> Field {
    let mut values = Vec::new();
    for cell in Region::whole(&grid.shape).indices() {
        for component in 0..N {
            let offsets = staggering.offsets(component);
            let point = [0, 1, 2].map(|axis| {
                grid.low[axis] + (cell[axis] as f64 + offsets[axis]) * grid.spacing()[axis]
            });
            values.push(function(point)[component]);
        }
    }
    let mut shape = grid.shape.to_vec();
    if N > 1 {
        shape.push(N);
    }
    let field = Field::from_array("sampled", Array::of(&values, &shape).unwrap());
    field.on_grid(grid, staggering).unwrap()
}

/// A field of `u32` in which each element holds its position in C order. It claims to have
/// any tiling, and notes the regions that are read.
#[derive(Clone)]
pub struct Counting {
    shape: Vec<usize>,
    tiling: Tiling,
    reads: Arc<Mutex<Vec<Region>>>,
}

impl Counting {
    pub fn new(shape: &[usize], granule: &[usize], axes: &[usize]) -> Self {
        Self {
            shape: shape.to_vec(),
            tiling: Tiling {
                granule: granule.to_vec(),
                axes: axes.to_vec(),
            },
            reads: Arc::default(),
        }
    }

    pub fn field(&self) -> Field {
        Field::new("counting", u32::TYPE, &self.shape, self.clone())
    }

    pub fn reads(&self) -> Vec<Region> {
        self.reads.lock().unwrap().clone()
    }

    /// The values of a region, in C order.
    pub fn expected(&self, region: &Region) -> Vec<u32> {
        let whole = Region::whole(&self.shape);
        let indices = region.clone().indices();
        indices
            .map(|index| whole.position_of(&index) as u32)
            .collect()
    }
}

impl Source for Counting {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        self.reads.lock().unwrap().push(region.clone());
        output.copy_from(&Array::of(&self.expected(region), &region.shape)?.view());
        Ok(())
    }

    fn tiling(&self) -> Option<Tiling> {
        Some(self.tiling.clone())
    }
}

/// A refined mesh as a plain list of its leaves.
pub struct Leaves {
    pub levels: Levels,
    /// Ascending.
    pub ids: Vec<u64>,
}

impl Leaves {
    /// Up to three levels of refinement over a grid of any small shape.
    pub fn random(random: &mut Rng) -> Self {
        let shape = std::array::from_fn(|_| random.usize(1..10));
        let levels = Levels::new(unit_grid(shape), random.usize(..4)).unwrap();
        // The last chance is high enough to make full bricks on the finer levels.
        let chances = [0.1, 0.4, 1.0 / (1.0 + levels.deepest as f64 / 2.0)];
        let chance = random.choice(chances).unwrap();
        Self::split_at_random(random, levels, chance)
    }

    /// Each cell that can be split is, with this `chance`.
    pub fn split_at_random(random: &mut Rng, levels: Levels, chance: f64) -> Self {
        let mut pending: Vec<u64> = levels.ids(0).collect();
        let mut ids = Vec::new();
        while let Some(id) = pending.pop() {
            let LevelCell { level, cell } = levels.locate(id).unwrap();
            if level < levels.deepest && random.f64() < chance {
                pending.extend(children_of(cell).map(|child| levels.id(level + 1, child)));
            } else {
                ids.push(id);
            }
        }
        ids.sort_unstable();
        Self { levels, ids }
    }

    /// Two cells along x. Cell 1 is split, and cell 2 is a leaf.
    pub fn half_refined() -> Self {
        Self {
            levels: Levels::new(unit_grid([2, 1, 1]), 1).unwrap(),
            ids: vec![2, 3, 4, 7, 8, 11, 12, 15, 16],
        }
    }

    pub fn contains(&self, id: u64) -> bool {
        self.ids.binary_search(&id).is_ok()
    }

    pub fn index(&self) -> LeafIndex {
        collect(self.levels, &self.ids).unwrap()
    }

    pub fn mesh(&self) -> Arc<RefinedMesh> {
        let index = Arc::new(self.index());
        RefinedMesh::new("test".into(), self.levels, self.ids.len(), index)
    }

    /// A variable whose `N` components `row_of` gives for each ID. One is a scalar.
    pub fn field<T: Element, const N: usize>(
        &self,
        row_of: impl Fn(u64) -> [T; N] + Send + Sync + 'static,
    ) -> Field {
        let components = (N > 1).then_some(N);
        let mesh = self.mesh();
        mesh.variable("leaves", T::TYPE, components, Computed { row_of })
            .unwrap()
    }
}

/// The index of these leaves, or why they make no mesh.
pub fn collect(levels: Levels, ids: &[u64]) -> Result<LeafIndex> {
    let mut collector = LeafCollector::new(levels, ids.len());
    collector.add(ids)?;
    Ok(collector.finish()?.index)
}

struct Computed<F> {
    row_of: F,
}

impl<T: Element, const N: usize, F: Fn(u64) -> [T; N] + Send + Sync> CellSource for Computed<F> {
    fn read(&self, ids: &[u64], output: &mut [u8]) -> Result<()> {
        let values: Vec<T> = ids.iter().flat_map(|&id| (self.row_of)(id)).collect();
        output.copy_from_slice(bytemuck::cast_slice(&values));
        Ok(())
    }
}

/// A population on [`Leaves::half_refined`], from each cell's ID and the IDs of its blocks. There
/// are eight blocks of one cell, and each holds its ID.
pub fn population(name: &str, cells_and_blocks: &[(u64, &[u32])]) -> Population {
    let mut source = ListedBlocks::default();
    for &(cell, blocks) in cells_and_blocks {
        source.cells.push(cell);
        source.blocks.push(blocks.to_vec());
    }
    Population {
        name: name.into(),
        attrs: Attributes::new(),
        record: None,
        mesh: VelocityMesh::new([2; 3], 1, unit_grid([2; 3]).extent()).unwrap(),
        space: Leaves::half_refined().mesh(),
        data_type: f32::TYPE,
        cell_count: source.cells.len(),
        source: Arc::new(source),
    }
}

#[derive(Default)]
struct ListedBlocks {
    cells: Vec<u64>,
    blocks: Vec<Vec<u32>>,
}

impl VdfSource for ListedBlocks {
    fn cells(&self) -> Result<&[u64]> {
        Ok(&self.cells)
    }

    fn block_count(&self, index: usize) -> Result<usize> {
        Ok(self.blocks[index].len())
    }

    fn read(&self, index: usize) -> Result<Blocks> {
        let ids = self.blocks[index].clone();
        let values: Vec<f32> = ids.iter().map(|&id| id as f32).collect();
        let values = Array::of(&values, &[ids.len(), 1, 1, 1])?;
        Ok(Blocks { ids, values })
    }
}
