//! Boxes of indices, and cutting them into tiles.

use std::ops::Range;

/// A box of indices.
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

    /// The cell at `index` of a grid whose cells have `shape`.
    pub fn cell(index: &[usize], shape: &[usize]) -> Self {
        index
            .iter()
            .zip(shape)
            .map(|(&at, &length)| at * length..(at + 1) * length)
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

    /// With other indices along `axis`.
    pub fn with_range(mut self, axis: usize, range: Range<usize>) -> Self {
        (self.start[axis], self.shape[axis]) = (range.start, range.len());
        self
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }

    /// Whether it lies in an array of `shape`.
    pub fn is_within(&self, shape: &[usize]) -> bool {
        [self.start.len(), self.shape.len()] == [shape.len(); 2]
            && (0..shape.len())
                .all(|axis| self.start[axis].saturating_add(self.shape[axis]) <= shape[axis])
    }

    /// The indices in both.
    pub fn intersect(&self, other: &Self) -> Self {
        self.ranges()
            .zip(other.ranges())
            .map(|(a, b)| a.start.max(b.start)..a.end.min(b.end))
            .collect()
    }

    /// The same box, counted from the start of `outer`.
    pub fn relative_to(&self, outer: &Self) -> Self {
        let start = self
            .start
            .iter()
            .zip(&outer.start)
            .map(|(own, outer)| own - outer)
            .collect();
        Self {
            start,
            shape: self.shape.clone(),
        }
    }

    /// The same box, `offset` further on.
    pub fn moved_by(&self, offset: &[usize]) -> Self {
        let start = self
            .start
            .iter()
            .zip(offset)
            .map(|(own, offset)| own + offset)
            .collect();
        Self {
            start,
            shape: self.shape.clone(),
        }
    }

    /// The cells that it touches, of a grid whose cells have `shape`.
    pub fn cells(&self, shape: &[usize]) -> Self {
        let cells = |(range, &length): (Range<usize>, &usize)| {
            range.start / length..if range.is_empty() {
                0
            } else {
                range.end.div_ceil(length)
            }
        };
        self.ranges().zip(shape).map(cells).collect()
    }

    /// The index that comes at `position` in C order.
    pub fn index_at(&self, mut position: usize) -> Vec<usize> {
        let mut index = self.start.clone();
        for (at, &length) in index.iter_mut().zip(&self.shape).rev() {
            (*at, position) = (*at + position % length, position / length);
        }
        index
    }

    /// The inverse of [`Region::index_at`].
    pub fn position_of(&self, index: &[usize]) -> usize {
        self.ranges().zip(index).fold(0, |position, (range, at)| {
            position * range.len() + at - range.start
        })
    }

    /// Every index, in C order.
    pub fn indices(self) -> impl ExactSizeIterator<Item = Vec<usize>> {
        (0..self.len()).map(move |position| self.index_at(position))
    }

    /// Its parts in each cell of a grid whose cells have `shape`, in C order.
    pub fn tiles(&self, shape: &[usize]) -> impl ExactSizeIterator<Item = Self> + use<> {
        let (whole, shape) = (self.clone(), shape.to_vec());
        self.cells(&shape)
            .indices()
            .map(move |index| Self::cell(&index, &shape).intersect(&whole))
    }

    /// The indices of its [cells](Region::cells), with those that begin in one cell of a coarser grid
    /// of `granule`s together.
    pub fn cells_by_granule(
        &self,
        shape: &[usize],
        granule: &[usize],
    ) -> impl Iterator<Item = Vec<usize>> + use<> {
        let all = self.cells(shape);
        let shape = shape.to_vec();
        let coarser: Vec<usize> = shape
            .iter()
            .zip(granule)
            .map(|(&side, &granule)| side.max(granule))
            .collect();
        self.cells(&coarser).indices().flat_map(move |index| {
            let granule = Self::cell(&index, &coarser);
            let beginning = |(range, &side): (Range<usize>, &usize)| {
                range.start.div_ceil(side)..range.end.div_ceil(side)
            };
            granule
                .ranges()
                .zip(&shape)
                .map(beginning)
                .collect::<Self>()
                .intersect(&all)
                .indices()
        })
    }

    /// Up to `count` of its [tiles](Region::tiles), from all over it.
    pub fn spread_tiles(&self, shape: &[usize], count: usize) -> Vec<Self> {
        let grid = self.cells(shape);
        if count >= grid.len() {
            return self.tiles(shape).collect();
        }
        let tile = |sample: usize| {
            // Steps of the golden ratio spread out without falling in step with the grid.
            let fraction = (0.4 + sample as f64 * 0.618_034).fract();
            let position = (fraction * grid.len() as f64) as usize;
            Self::cell(&grid.index_at(position), shape).intersect(self)
        };
        (0..count).map(tile).collect()
    }
}

impl FromIterator<Range<usize>> for Region {
    fn from_iter<I: IntoIterator<Item = Range<usize>>>(ranges: I) -> Self {
        let (start, shape) = ranges
            .into_iter()
            .map(|range| (range.start, range.len()))
            .unzip();
        Self { start, shape }
    }
}

/// A tile of whole `granule`s with about `elements` elements, and at least one granule. It grows
/// along the last of `axes` first, up to covering `limit`, which it divides as evenly as it can.
pub fn tile_shape(
    granule: &[usize],
    limit: &[usize],
    axes: &[usize],
    elements: usize,
) -> Vec<usize> {
    let mut tile = granule.to_vec();
    for &axis in axes.iter().rev() {
        let affordable = (elements / tile.iter().product::<usize>()).max(1);
        let needed = limit[axis].div_ceil(granule[axis]).max(1);
        tile[axis] *= needed.div_ceil(needed.div_ceil(affordable));
    }
    tile
}
