//! A box cut into equal cells, and where in a cell a field has its samples.
//!
//! A position has two forms. A [`Point`] is in the grid's units, such as metres. A position
//! *in cells* counts cell widths from the low corner, so the first cell's centre is at 0.5.

use fieldpack_runtime::{Result, ensure};

/// A position `[x, y, z]`, in the units of its grid.
pub type Point = [f64; 3];

/// A grid has fewer than two to this power of cells, so an `f64` holds any cell's number exactly.
pub(crate) const CELL_COUNT_BITS: usize = 52;
/// A grid has at most two to this power of cells along an axis. Stores and exports list the
/// coordinates along each, even for a grid that a file only claims.
const AXIS_LENGTH_BITS: usize = 28;

/// A box from `low` to `high`, cut into `shape` equal cells.
///
/// All geometry is held as one of these: a uniform mesh, each level of a refined mesh, and the
/// velocities of a distribution. An axis of one cell is *unused*, as y is in a run on the xz plane:
/// every coordinate along it counts as inside.
///
/// ```
/// use fieldpack_dataset::Grid;
///
/// let mut grid = Grid::new([4, 1, 2], [0.0, 0.0, -1.0, 8.0, 1.0, 1.0])?;
/// assert_eq!(grid.spacing(), [2.0, 1.0, 1.0]);
/// assert_eq!(grid.centre([3, 0, 0]), [7.0, 0.5, -0.5]);
///
/// assert_eq!(grid.cell_at([5.0, 99.0, 0.5]), Some([2, 0, 1]));
/// assert_eq!(grid.cell_at([9.0, 0.5, 0.5]), None);
///
/// grid.periodic[0] = true;
/// assert_eq!(grid.cell_at([9.0, 0.5, 0.5]), Some([0, 0, 1]));
/// # Ok::<(), fieldpack_runtime::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grid {
    /// The number of cells along x, y and z.
    pub shape: [usize; 3],
    /// The corner of the box with the least coordinates.
    pub low: Point,
    /// The corner of the box with the greatest coordinates.
    pub high: Point,
    /// The axes along which the box repeats.
    pub periodic: [bool; 3],
}

impl Grid {
    /// A grid over `[xmin, ymin, zmin, xmax, ymax, zmax]` that repeats along no axis.
    pub fn new(shape: [usize; 3], extent: [f64; 6]) -> Result<Self> {
        let [xmin, ymin, zmin, xmax, ymax, zmax] = extent;
        let grid = Self {
            shape,
            low: [xmin, ymin, zmin],
            high: [xmax, ymax, zmax],
            periodic: [false; 3],
        };
        grid.check()?;
        Ok(grid)
    }

    /// Refuses a box without a finite volume, and a shape with no cells or too many.
    fn check(&self) -> Result<()> {
        for (low, high) in self.low.into_iter().zip(self.high) {
            ensure!(
                low < high && (high - low).is_finite(),
                Usage,
                "the extent {:?} is not a box",
                self.extent()
            );
        }
        let cell_count = self.shape.into_iter().fold(1, usize::saturating_mul);
        ensure!(
            (1..1 << CELL_COUNT_BITS).contains(&cell_count),
            Usage,
            "a grid cannot have {:?} cells",
            self.shape
        );
        self.check_axis_lengths()
    }

    pub(crate) fn check_axis_lengths(&self) -> Result<()> {
        ensure!(
            self.shape
                .iter()
                .all(|&length| length <= 1 << AXIS_LENGTH_BITS),
            Unsupported,
            "{:?} cells are above the limit of 2^{AXIS_LENGTH_BITS} along an axis",
            self.shape
        );
        Ok(())
    }

    /// The box as `[xmin, ymin, zmin, xmax, ymax, zmax]`, which is how files and bindings have it.
    pub fn extent(&self) -> [f64; 6] {
        let [xmin, ymin, zmin] = self.low;
        let [xmax, ymax, zmax] = self.high;
        [xmin, ymin, zmin, xmax, ymax, zmax]
    }

    /// The number of cells.
    #[inline]
    pub fn cell_count(&self) -> usize {
        self.shape.iter().product()
    }

    /// The size of a cell along each axis.
    pub fn spacing(&self) -> Point {
        [0, 1, 2].map(|axis| (self.high[axis] - self.low[axis]) / self.shape[axis] as f64)
    }

    /// The centre of a cell.
    pub fn centre(&self, cell: [usize; 3]) -> Point {
        let spacing = self.spacing();
        [0, 1, 2].map(|axis| self.low[axis] + (cell[axis] as f64 + 0.5) * spacing[axis])
    }

    /// The coordinates of the cells' centres along one axis.
    pub fn centres(&self, axis: usize) -> Vec<f64> {
        (0..self.shape[axis])
            .map(|index| self.centre([index; 3])[axis])
            .collect()
    }

    /// The same box with `factor` times as many cells along each axis that has more than one.
    pub fn zoomed(&self, factor: f64) -> Result<Self> {
        ensure!(
            factor > 0.0,
            Usage,
            "the zoom factor {factor} is not positive"
        );
        let mut zoomed = *self;
        for length in &mut zoomed.shape {
            if *length != 1 {
                *length = (*length as f64 * factor).round().max(1.0) as usize;
            }
        }
        zoomed.check()?;
        Ok(zoomed)
    }

    /// How many cell widths a point is from the low corner, or `None` if it is outside the box.
    /// Periodic axes wrap, and an axis of one cell is unused, so any coordinate is on it.
    pub fn to_cells(&self, [x, y, z]: Point) -> Option<Point> {
        Some([
            self.position_along(0, x)?,
            self.position_along(1, y)?,
            self.position_along(2, z)?,
        ])
    }

    /// As [`Grid::to_cells`], for one coordinate.
    #[inline]
    pub(crate) fn position_along(&self, axis: usize, coordinate: f64) -> Option<f64> {
        let length = self.shape[axis] as f64;
        let spacing = (self.high[axis] - self.low[axis]) / length;
        let distance = (coordinate - self.low[axis]) / spacing;
        if !distance.is_finite() {
            return None;
        }
        let is_unused = self.shape[axis] == 1;
        if is_unused && !(0.0..=1.0).contains(&distance) {
            Some(0.5)
        } else if self.periodic[axis] {
            Some(distance.rem_euclid(length))
        } else {
            let is_inside = (self.low[axis]..=self.high[axis]).contains(&coordinate);
            is_inside.then_some(distance)
        }
    }

    /// The cell that holds a point. A face belongs to the cell above it, if there is one.
    pub fn cell_at(&self, point: Point) -> Option<[usize; 3]> {
        let position = self.to_cells(point)?;
        Some(self.cell_holding(position))
    }

    /// As [`Grid::cell_at`], for a position in cells that is inside the box.
    pub(crate) fn cell_holding(&self, position: Point) -> [usize; 3] {
        [0, 1, 2].map(|axis| (position[axis] as usize).min(self.shape[axis] - 1))
    }

    /// Refuses points that are outside the box.
    pub fn check_inside(&self, points: &[Point]) -> Result<()> {
        let show = |[x, y, z]: Point| format!("({x:e}, {y:e}, {z:e})");
        for &point in points {
            ensure!(
                self.to_cells(point).is_some(),
                OutOfRange,
                "{} is outside the box from {} to {}",
                show(point),
                show(self.low),
                show(self.high)
            );
        }
        Ok(())
    }
}

/// Where in its cell each component of a field is sampled.
///
/// It belongs to a field and not to a [`Grid`], since the fields of one grid differ in it: a
/// solver may keep B on the faces, E on the edges and the density at the centres.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Staggering {
    /// At the centre.
    #[default]
    Cell,
    /// At the centre of the low face that is normal to the component.
    Face,
    /// At the middle of the low edge that is along the component.
    Edge,
    /// At these fractions of the cell, for every component.
    At(Point),
}

impl Staggering {
    /// How far `component` is from its cell's low corner, in fractions of the cell.
    pub fn offsets(self, component: usize) -> Point {
        [0, 1, 2].map(|axis| match self {
            Self::Face if axis == component => 0.0,
            Self::Edge if axis != component => 0.0,
            Self::At(offsets) => offsets[axis],
            _ => 0.5,
        })
    }
}

/// The nearest whole number if `position` is within `tolerance` of it, or else `position`.
///
/// A position that misses a sample or a cell's edge only by rounding would give the neighbour a
/// tiny weight. That spoils the result where the neighbour is NaN.
pub(crate) fn snap_to_whole(position: f64, tolerance: f64) -> f64 {
    let nearest = position.round();
    if (position - nearest).abs() < tolerance {
        nearest
    } else {
        position
    }
}

#[cfg(test)]
mod tests {
    use fieldpack_runtime::ErrorKind;

    use super::*;

    const EXTENT: [f64; 6] = [-4.0, 0.0, 10.0, 4.0, 3.0, 11.0];

    fn grid() -> Grid {
        Grid::new([4, 3, 1], EXTENT).unwrap()
    }

    #[test]
    fn a_grid_needs_cells_and_a_finite_volume() {
        assert_eq!(grid().extent(), EXTENT);
        assert!(Grid::new([4, 0, 1], EXTENT).is_err());
        assert!(Grid::new([1 << 26, 1 << 26, 1], EXTENT).is_err());
        assert!(Grid::new([usize::MAX; 3], EXTENT).is_err());
        assert!(Grid::new([1, 1 << 28, 1], EXTENT).is_ok());
        assert!(Grid::new([1, 1 << 29, 1], EXTENT).is_err());
        for zmax in [10.0, 9.0, f64::NAN, f64::INFINITY] {
            assert!(Grid::new([1; 3], [0.0, 0.0, 10.0, 1.0, 1.0, zmax]).is_err());
        }
    }

    #[test]
    fn centres_are_half_a_cell_from_the_faces() {
        assert_eq!(grid().centres(0), [-3.0, -1.0, 1.0, 3.0]);
        assert_eq!(grid().centre([1, 2, 0]), [-1.0, 2.5, 10.5]);
    }

    #[test]
    fn a_face_belongs_to_the_cell_above_if_there_is_one() {
        assert_eq!(grid().cell_at([-2.0, 0.0, 10.0]), Some([1, 0, 0]));
        assert_eq!(grid().cell_at([4.0, 3.0, 11.0]), Some([3, 2, 0]));
    }

    #[test]
    fn only_periodic_and_unused_axes_reach_beyond_the_box() {
        let mut grid = grid();
        assert_eq!(grid.to_cells([0.0, 1.0, -70.0]), Some([2.0, 1.0, 0.5]));
        assert_eq!(grid.to_cells([0.0, 1.0, f64::NAN]), None);

        let left_of_the_box = [-5.0, 1.0, 10.25];
        let error = grid.check_inside(&[left_of_the_box]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::OutOfRange);
        grid.periodic[0] = true;
        assert_eq!(grid.to_cells(left_of_the_box), Some([3.5, 1.0, 0.25]));
    }

    #[test]
    fn zooming_keeps_the_box_and_the_unused_axes() {
        let mut grid = grid();
        grid.periodic[1] = true;
        let shape = [10, 8, 1];
        assert_eq!(grid.zoomed(2.5), Ok(Grid { shape, ..grid }));
        assert_eq!(grid.zoomed(0.01).unwrap().shape, [1, 1, 1]);
        assert!(grid.zoomed(0.0).is_err());
        assert!(grid.zoomed(1e30).is_err());
    }

    #[test]
    fn faces_are_across_a_component_and_edges_along_it() {
        assert_eq!(Staggering::Cell.offsets(1), [0.5, 0.5, 0.5]);
        assert_eq!(Staggering::Face.offsets(1), [0.5, 0.0, 0.5]);
        assert_eq!(Staggering::Edge.offsets(1), [0.0, 0.5, 0.0]);
    }
}
