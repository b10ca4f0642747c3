//! A refined mesh's leaves as VTK's voxels, in the order of their places.
//!
//! Cells that meet share their corners, which are VTK's *points*. Otherwise a viewer would draw every
//! inner face, and could not interpolate between cells.
//!
//! A list of all points would take more memory than a variable. So they are indexed as the leaves
//! are: in *blocks* of 4³, each with a mask of those that exist. A point belongs to the coarsest level
//! whose grid has it, so cells of different levels agree on it.

use std::{ops::Range, sync::Arc};

use fieldpack_array::Element;
use fieldpack_dataset::{Brick, Field, LevelCell, Levels, Point, RefinedMesh};
use fieldpack_runtime::Result;
use foldhash::fast::FixedState;
use indexmap::IndexMap;

use super::rows::{CellType, computed_rows};

/// The cells along each edge of a brick, and the points along each edge of a block.
const WIDTH: usize = 4;
/// The corners along each edge of a brick.
const SIDE: usize = WIDTH + 1;
/// A brick's corners are numbered with x fastest. These are a cell's, counted from its lowest.
const CELL_CORNERS: [usize; 8] = {
    let y = SIDE;
    let z = SIDE * SIDE;
    [0, 1, y, y + 1, z, z + 1, z + y, z + y + 1]
};

/// The arrays of a mesh in a `.vtu`.
pub(super) struct Voxels {
    /// The position of each point.
    pub points: Field,
    /// The eight points of each leaf.
    pub connectivity: Field,
}

impl Voxels {
    pub(super) fn of(mesh: &RefinedMesh) -> Result<Self> {
        let index = Arc::new(PointIndex::of(mesh)?);
        let connectivity = if CellType::VOXEL.suits_32_bits(mesh.leaf_count) {
            connectivity(index.clone(), mesh.leaf_count, |point| point as i32)
        } else {
            connectivity(index.clone(), mesh.leaf_count, |point| point as i64)
        };
        let shape = [index.point_count, 3];
        Ok(Self {
            points: computed_rows("points", shape, move |points| index.positions(points)),
            connectivity,
        })
    }
}

fn connectivity<T: Element>(
    index: Arc<PointIndex>,
    leaf_count: usize,
    narrow: impl Fn(usize) -> T + Send + Sync + 'static,
) -> Field {
    let shape = [leaf_count, CELL_CORNERS.len()];
    computed_rows("connectivity", shape, move |places| {
        index.points_of_leaves(places, &narrow)
    })
}

struct PointIndex {
    levels: Levels,
    /// In the order of their places.
    bricks: Vec<LocatedBrick>,
    /// In the order of their points' numbers.
    blocks: IndexMap<BlockKey, Block, FixedState>,
    point_count: usize,
}

struct LocatedBrick {
    brick: Brick,
    origin: LevelCell,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct BlockKey {
    level: usize,
    /// The indices of its lowest point on that level's grid.
    origin: [usize; 3],
}

#[derive(Clone, Copy, Default)]
struct Block {
    /// Bit `x + 4y + 16z` is set if the point that far from the origin exists.
    mask: u64,
    /// The number of its first point. The others follow in the order of their bits.
    start: usize,
}

/// Where a point is in the index.
struct Address {
    block: BlockKey,
    bit: usize,
}

impl PointIndex {
    fn of(mesh: &RefinedMesh) -> Result<Self> {
        let mut bricks = Vec::new();
        for &brick in mesh.index()?.bricks().rows() {
            let origin = mesh.levels.locate(brick.corner)?;
            bricks.push(LocatedBrick { brick, origin });
        }
        bricks.sort_unstable_by_key(|located| located.brick.start);

        let mut blocks: IndexMap<BlockKey, Block, FixedState> = IndexMap::default();
        for brick in &bricks {
            for corner in set_bits(brick.used_corners()) {
                let Address { block, bit } = brick.address_of(corner);
                blocks.entry(block).or_default().mask |= 1 << bit;
            }
        }
        let mut point_count = 0;
        for block in blocks.values_mut() {
            block.start = point_count;
            point_count += block.mask.count_ones() as usize;
        }
        Ok(Self {
            levels: mesh.levels,
            bricks,
            blocks,
            point_count,
        })
    }

    fn number_of(&self, Address { block, bit }: Address) -> usize {
        let Block { mask, start } = self.blocks[&block];
        let earlier_points = mask & ((1 << bit) - 1);
        start + earlier_points.count_ones() as usize
    }

    /// The eight points of each of the leaves at `places`.
    fn points_of_leaves<T: Element>(
        &self,
        places: Range<usize>,
        narrow: impl Fn(usize) -> T,
    ) -> Vec<T> {
        let mut points = Vec::with_capacity(CELL_CORNERS.len() * places.len());
        let mut numbers = [T::zeroed(); SIDE * SIDE * SIDE];
        let first = self
            .bricks
            .partition_point(|located| located.brick.places().end <= places.start);
        for located in &self.bricks[first..] {
            let brick = located.brick;
            if brick.places().start >= places.end {
                break;
            }
            for corner in set_bits(located.used_corners()) {
                numbers[corner] = narrow(self.number_of(located.address_of(corner)));
            }
            for (place, bit) in brick.places().zip(set_bits(brick.mask.into())) {
                if places.contains(&place) {
                    let lowest = lowest_corner_of(bit);
                    points.extend(CELL_CORNERS.map(|corner| numbers[lowest + corner]));
                }
            }
        }
        points
    }

    /// The x, y and z of each of the points with these `numbers`.
    fn positions(&self, numbers: Range<usize>) -> Vec<f64> {
        let mut positions = Vec::with_capacity(3 * numbers.len());
        let first = self
            .blocks
            .partition_point(|_, block| block.start <= numbers.start)
            - 1;
        for (key, block) in &self.blocks[first..] {
            if block.start >= numbers.end {
                break;
            }
            let grid = self.levels.grid(key.level);
            let spacing = grid.spacing();
            for (number, bit) in (block.start..).zip(set_bits(block.mask.into())) {
                if numbers.contains(&number) {
                    let offset = unravel(bit, WIDTH);
                    let position: Point = std::array::from_fn(|axis| {
                        grid.low[axis] + (key.origin[axis] + offset[axis]) as f64 * spacing[axis]
                    });
                    positions.extend(position);
                }
            }
        }
        positions
    }
}

impl LocatedBrick {
    /// A bit for each of its corners that a leaf has.
    fn used_corners(&self) -> u128 {
        let mut lowest_corners = 0u128;
        for bit in set_bits(self.brick.mask.into()) {
            lowest_corners |= 1 << lowest_corner_of(bit);
        }
        let mut used = 0;
        for corner in CELL_CORNERS {
            used |= lowest_corners << corner;
        }
        used
    }

    fn address_of(&self, corner: usize) -> Address {
        let LevelCell { level, cell } = self.origin;
        let offset = unravel(corner, SIDE);
        let [x, y, z] = std::array::from_fn(|axis| cell[axis] + offset[axis]);
        // The next coarser level has the point too if all its indices are even.
        let generations = level.min((x | y | z).trailing_zeros() as usize);
        let point = [x, y, z].map(|index| index >> generations);
        let [x, y, z] = point.map(|index| index % WIDTH);
        Address {
            block: BlockKey {
                level: level - generations,
                origin: point.map(|index| index - index % WIDTH),
            },
            bit: x + WIDTH * (y + WIDTH * z),
        }
    }
}

/// Which corner of its brick is the lowest of the cell at `bit`.
fn lowest_corner_of(bit: usize) -> usize {
    let [x, y, z] = unravel(bit, WIDTH);
    x + SIDE * (y + SIDE * z)
}

/// The indices of item `number` in a cube of `side`³, with x fastest.
fn unravel(number: usize, side: usize) -> [usize; 3] {
    [number % side, number / side % side, number / (side * side)]
}

/// The positions of the bits that are set, from the lowest up.
fn set_bits(mut mask: u128) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = mask.trailing_zeros() as usize;
        let has_any = mask != 0;
        mask &= mask.wrapping_sub(1);
        has_any.then_some(lowest)
    })
}
