//! Boxes of indices, and cutting them into tiles.
//!
//! Many functions here lay a grid over the indices, starting at index zero. A *cell* is one box of
//! that grid, such as a chunk of a store. A *tile* of a region is its part in one cell. A *granule*
//! is a cell that a source can only read whole, such as a compressed chunk.

use std::ops::Range;

/// A box of indices.
///
/// ```
/// use fieldpack_array::Region;
///
/// let region = Region::from_iter([3..6, 0..2]);
/// let tiles: Vec<Region> = region.tiles(&[4, 4]).collect();
/// assert_eq!(tiles, [Region::from_iter([3..4, 0..2]), Region::from_iter([4..6, 0..2])]);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Region {
    /// The first index along each axis.
    pub start: Vec<usize>,
    /// The length along each axis.
    pub shape: Vec<usize>,
}

impl Region {
    /// All of an array.
    pub fn whole(shape: &[usize]) -> Self {
        Self {
            start: vec![0; shape.len()],
            shape: shape.to_vec(),
        }
    }

    /// The cell at `index` of a grid whose cells have `cell_shape`.
    pub fn cell(index: &[usize], cell_shape: &[usize]) -> Self {
        index
            .iter()
            .zip(cell_shape)
            .map(|(&cell, &side)| cell * side..(cell + 1) * side)
            .collect()
    }

    /// The indices along `axis`.
    pub fn range(&self, axis: usize) -> Range<usize> {
        self.start[axis]..self.start[axis] + self.shape[axis]
    }

    /// The indices along each axis.
    pub fn ranges(&self) -> impl Iterator<Item = Range<usize>> {
        (0..self.shape.len()).map(|axis| self.range(axis))
    }

    /// The region with other indices along `axis`.
    pub fn with_range(mut self, axis: usize, range: Range<usize>) -> Self {
        self.start[axis] = range.start;
        self.shape[axis] = range.len();
        self
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }

    /// Whether the region has the rank of an array of `shape`, and lies in it.
    pub fn is_within(&self, shape: &[usize]) -> bool {
        let rank = shape.len();
        let fits = |axis: usize| self.start[axis].saturating_add(self.shape[axis]) <= shape[axis];
        self.start.len() == rank && self.shape.len() == rank && (0..rank).all(fits)
    }

    /// The indices that are in both regions.
    pub fn intersect(&self, other: &Self) -> Self {
        self.ranges()
            .zip(other.ranges())
            .map(|(range, other)| range.start.max(other.start)..range.end.min(other.end))
            .collect()
    }

    /// The same box, counted from the start of `outer`.
    pub fn relative_to(&self, outer: &Self) -> Self {
        let starts = self.start.iter().zip(&outer.start);
        Self {
            start: starts.map(|(start, origin)| start - origin).collect(),
            shape: self.shape.clone(),
        }
    }

    /// The same box, `offset` further on.
    pub fn moved_by(&self, offset: &[usize]) -> Self {
        let starts = self.start.iter().zip(offset);
        Self {
            start: starts.map(|(start, offset)| start + offset).collect(),
            shape: self.shape.clone(),
        }
    }

    /// The index that comes at `position` when the region is gone through in C order.
    pub fn index_at(&self, mut position: usize) -> Vec<usize> {
        let mut index = self.start.clone();
        for (coordinate, &length) in index.iter_mut().zip(&self.shape).rev() {
            *coordinate += position % length;
            position /= length;
        }
        index
    }

    /// The inverse of [`Region::index_at`].
    pub fn position_of(&self, index: &[usize]) -> usize {
        let mut position = 0;
        for (range, coordinate) in self.ranges().zip(index) {
            position = position * range.len() + coordinate - range.start;
        }
        position
    }

    /// Every index, in C order.
    pub fn indices(self) -> impl ExactSizeIterator<Item = Vec<usize>> {
        (0..self.len()).map(move |position| self.index_at(position))
    }

    /// The indices of the cells that the region touches, in a grid whose cells have `cell_shape`.
    pub fn cells(&self, cell_shape: &[usize]) -> Self {
        self.ranges()
            .zip(cell_shape)
            .map(|(range, &side)| cells_touched(range, side))
            .collect()
    }

    /// The indices of the cells whose first element is in the region.
    fn cells_beginning_within(&self, cell_shape: &[usize]) -> Self {
        self.ranges()
            .zip(cell_shape)
            .map(|(range, &side)| range.start.div_ceil(side)..range.end.div_ceil(side))
            .collect()
    }

    /// The region's part in each cell of a grid whose cells have `cell_shape`, in C order.
    pub fn tiles(&self, cell_shape: &[usize]) -> impl ExactSizeIterator<Item = Self> + use<> {
        let region = self.clone();
        let cell_shape = cell_shape.to_vec();
        self.cells(&cell_shape)
            .indices()
            .map(move |index| Self::cell(&index, &cell_shape).intersect(&region))
    }

    /// The indices of the region's [cells](Region::cells), in an order that finishes one granule
    /// before it begins the next. Each cell goes with the granule in which it begins.
    pub fn cells_by_granule(
        &self,
        cell_shape: &[usize],
        granule_shape: &[usize],
    ) -> impl Iterator<Item = Vec<usize>> + use<> {
        let all_cells = self.cells(cell_shape);
        let cell_shape = cell_shape.to_vec();
        // Along an axis where a granule is shorter than a cell, a group is one cell long.
        let group_shape: Vec<usize> = cell_shape
            .iter()
            .zip(granule_shape)
            .map(|(&cell_side, &granule_side)| cell_side.max(granule_side))
            .collect();
        // The first cell may begin before the region, and so in a group that the region misses.
        let whole_cells: Self = all_cells
            .ranges()
            .zip(&cell_shape)
            .map(|(cells, side)| cells.start * side..cells.end * side)
            .collect();
        let groups = whole_cells.cells(&group_shape);
        groups.indices().flat_map(move |index| {
            let group = Self::cell(&index, &group_shape);
            let cells = group.cells_beginning_within(&cell_shape);
            cells.intersect(&all_cells).indices()
        })
    }

    /// A sample of up to `count` of the region's [tiles](Region::tiles), from all over it.
    pub fn spread_tiles(&self, cell_shape: &[usize], count: usize) -> Vec<Self> {
        /// Where the first sample is, as a fraction of all tiles. The edges are seldom typical.
        const FIRST: f64 = 0.4;
        /// Steps of the golden ratio spread out without falling in step with the grid.
        const STEP: f64 = 0.618_034;
        let cells = self.cells(cell_shape);
        if count >= cells.len() {
            return self.tiles(cell_shape).collect();
        }
        let tile = |sample: usize| {
            let fraction = (FIRST + sample as f64 * STEP).fract();
            let position = (fraction * cells.len() as f64) as usize;
            Self::cell(&cells.index_at(position), cell_shape).intersect(self)
        };
        (0..count).map(tile).collect()
    }
}

impl FromIterator<Range<usize>> for Region {
    /// The box with these indices along each axis.
    fn from_iter<I: IntoIterator<Item = Range<usize>>>(ranges: I) -> Self {
        let (start, shape) = ranges
            .into_iter()
            .map(|range| (range.start, range.len()))
            .unzip();
        Self { start, shape }
    }
}

/// Along one axis, the cells of length `side` that `range` touches.
fn cells_touched(range: Range<usize>, side: usize) -> Range<usize> {
    let first = range.start / side;
    if range.is_empty() {
        first..first
    } else {
        first..range.end.div_ceil(side)
    }
}

/// The shape of a tile of whole `granule`s, with at most `elements` elements but at least one
/// granule.
///
/// The tile grows along the last of `axes` first, until it covers `limit`. Where it cannot cover an
/// axis, it divides it as evenly as it can, so that the last tile is no sliver.
pub fn tile_shape(
    granule: &[usize],
    limit: &[usize],
    axes: &[usize],
    elements: usize,
) -> Vec<usize> {
    let mut tile = granule.to_vec();
    for &axis in axes.iter().rev() {
        let elements_so_far: usize = tile.iter().product();
        let max_granules = (elements / elements_so_far).max(1);
        let granules_to_cover = limit[axis].div_ceil(granule[axis]).max(1);
        let tile_count = granules_to_cover.div_ceil(max_granules);
        tile[axis] *= granules_to_cover.div_ceil(tile_count);
    }
    tile
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    fn random_shape(random: &mut Rng, rank: usize) -> Vec<usize> {
        (0..rank).map(|_| random.usize(1..7)).collect()
    }

    /// Some of these are empty, and some have no axes.
    fn random_region(random: &mut Rng) -> Region {
        let rank = random.usize(..4);
        Region {
            start: (0..rank).map(|_| random.usize(..10)).collect(),
            shape: (0..rank).map(|_| random.usize(..9)).collect(),
        }
    }

    fn sorted(indices: impl Iterator<Item = Vec<usize>>) -> Vec<Vec<usize>> {
        let mut indices: Vec<_> = indices.collect();
        indices.sort();
        indices
    }

    #[test]
    fn positions_count_in_c_order() {
        let region = Region::from_iter([1..3, 5..8]);
        assert_eq!(region.index_at(1), [1, 6]);
        assert_eq!(region.index_at(3), [2, 5]);
        for (position, index) in region.clone().indices().enumerate() {
            assert_eq!(region.position_of(&index), position);
        }
    }

    #[test]
    fn a_region_is_within_only_an_array_of_its_rank() {
        let region = Region::from_iter([1..3, 5..8]);
        assert!(region.is_within(&[3, 8]));
        assert!(!region.is_within(&[3, 7]));
        assert!(!region.is_within(&[3, 8, 1]));
        assert!(!region.moved_by(&[usize::MAX - 1, 0]).is_within(&[3, 8]));
    }

    #[test]
    fn tiles_partition_a_region_along_the_grid() {
        let mut random = Rng::with_seed(1);
        for _ in 0..300 {
            let region = random_region(&mut random);
            let cell_shape = random_shape(&mut random, region.shape.len());
            for tile in region.tiles(&cell_shape) {
                assert_eq!(tile.cells(&cell_shape).len(), 1);
            }
            let covered = sorted(region.tiles(&cell_shape).flat_map(Region::indices));
            assert_eq!(covered, sorted(region.indices()));
        }
    }

    #[test]
    fn cells_of_one_granule_come_together() {
        let order: Vec<_> = Region::whole(&[4, 6])
            .cells_by_granule(&[2, 2], &[4, 3])
            .collect();
        assert_eq!(order, [[0, 0], [0, 1], [1, 0], [1, 1], [0, 2], [1, 2]]);
    }

    #[test]
    fn ordering_by_granule_keeps_every_cell() {
        let mut random = Rng::with_seed(2);
        for _ in 0..300 {
            let region = random_region(&mut random);
            let cell_shape = random_shape(&mut random, region.shape.len());
            let granule_shape = random_shape(&mut random, region.shape.len());
            assert_eq!(
                sorted(region.cells_by_granule(&cell_shape, &granule_shape)),
                sorted(region.cells(&cell_shape).indices()),
                "{region:?} in cells of {cell_shape:?} and granules of {granule_shape:?}"
            );
        }
    }

    #[test]
    fn a_sample_of_tiles_reaches_every_quarter() {
        let tiles = Region::whole(&[1000]).spread_tiles(&[10], 5);
        let quarters = tiles.iter().map(|tile| vec![tile.start[0] / 250]);
        assert_eq!(sorted(quarters), [[0], [1], [1], [2], [3]]);
        assert_eq!(Region::whole(&[25]).spread_tiles(&[10], 4).len(), 3);
    }

    #[test]
    fn a_tile_grows_along_the_fastest_axis_first() {
        assert_eq!(
            tile_shape(&[32; 3], &[1024; 3], &[0, 1, 2], 1 << 24),
            [32, 512, 1024]
        );
        assert_eq!(
            tile_shape(&[32; 3], &[100, 40, 1000], &[2, 1, 0], 1 << 19),
            [128, 64, 64]
        );
        assert_eq!(tile_shape(&[32; 3], &[1024; 3], &[0, 1, 2], 1), [32; 3]);
    }

    #[test]
    fn a_tile_divides_its_limit_evenly() {
        assert_eq!(tile_shape(&[1], &[101], &[0], 100), [51]);
    }
}
