//! A box cut into equal cells.

use fieldpack_runtime::{Result, ensure};

/// A position, in the units of its grid.
pub type Point = [f64; 3];

/// A box from `low` to `high`, cut into `shape` equal cells.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Grid {
    pub shape: [usize; 3],
    pub low: Point,
    pub high: Point,
    /// The axes along which the box repeats.
    pub periodic: [bool; 3],
}

/// Where in its cell each component of a field is.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Staggering {
    /// At the centre.
    #[default]
    Cell,
    /// At the centre of the low face that is normal to it.
    Face,
    /// At the middle of the low edge that is along it.
    Edge,
    /// At these fractions of the cell.
    At(Point),
}

impl Staggering {
    /// The fractions of a cell at which `component` is.
    pub fn offsets(self, component: usize) -> Point {
        [0, 1, 2].map(|axis| match self {
            Self::Face if axis == component => 0.0,
            Self::Edge if axis != component => 0.0,
            Self::At(offsets) => offsets[axis],
            _ => 0.5,
        })
    }
}

impl Grid {
    /// A grid over `[xmin, ymin, zmin, xmax, ymax, zmax]` that repeats along no axis.
    pub fn new(shape: [usize; 3], extent: [f64; 6]) -> Result<Self> {
        let (low, high) = (
            [extent[0], extent[1], extent[2]],
            [extent[3], extent[4], extent[5]],
        );
        let has_volume =
            (0..3).all(|axis| low[axis] < high[axis] && (high[axis] - low[axis]).is_finite());
        ensure!(has_volume, Usage, "the extent {extent:?} is not a box");
        let cells = shape
            .iter()
            .try_fold(1usize, |cells, &length| cells.checked_mul(length));
        ensure!(
            cells.is_some_and(|cells| (1..1 << 52).contains(&cells)),
            Usage,
            "a grid cannot have {shape:?} cells"
        );
        Ok(Self {
            shape,
            low,
            high,
            periodic: [false; 3],
        })
    }

    /// `[xmin, ymin, zmin, xmax, ymax, zmax]`.
    pub fn extent(&self) -> [f64; 6] {
        std::array::from_fn(|at| {
            if at < 3 {
                self.low[at]
            } else {
                self.high[at - 3]
            }
        })
    }

    /// The number of cells.
    #[inline]
    pub fn cell_count(&self) -> usize {
        self.shape.iter().product()
    }

    /// The size of a cell.
    pub fn spacing(&self) -> Point {
        [0, 1, 2].map(|axis| (self.high[axis] - self.low[axis]) / self.shape[axis] as f64)
    }

    /// The centre of a cell.
    pub fn centre(&self, cell: [usize; 3]) -> Point {
        let spacing = self.spacing();
        [0, 1, 2].map(|axis| self.low[axis] + (cell[axis] as f64 + 0.5) * spacing[axis])
    }

    /// The cells' centres along one axis.
    pub fn centres(&self, axis: usize) -> Vec<f64> {
        (0..self.shape[axis])
            .map(|at| self.centre([at; 3])[axis])
            .collect()
    }

    /// The same box with `factor` times as many cells along each axis that has more than one.
    pub fn zoomed(&self, factor: f64) -> Result<Self> {
        ensure!(
            factor > 0.0,
            Usage,
            "the zoom factor {factor} is not positive"
        );
        let shape = self.shape.map(|n| {
            if n == 1 {
                1
            } else {
                (n as f64 * factor).round().max(1.0) as usize
            }
        });
        Ok(Self {
            periodic: self.periodic,
            ..Self::new(shape, self.extent())?
        })
    }

    /// A point in cells from the low corner, if it is in the box. Periodic axes wrap, and an axis
    /// of one cell is unused, so any coordinate is on it.
    pub fn to_cells(&self, point: Point) -> Option<Point> {
        let (spacing, mut cells) = (self.spacing(), [0.5; 3]);
        for axis in 0..3 {
            let (at, length) = (
                (point[axis] - self.low[axis]) / spacing[axis],
                self.shape[axis] as f64,
            );
            cells[axis] = match self.shape[axis] {
                _ if !at.is_finite() => return None,
                1 if !(0.0..=1.0).contains(&at) => 0.5,
                _ if self.periodic[axis] => at.rem_euclid(length),
                _ if (self.low[axis]..=self.high[axis]).contains(&point[axis]) => at,
                _ => return None,
            };
        }
        Some(cells)
    }

    /// The cell that holds a point. A face belongs to the cell above it, if there is one.
    pub fn cell_at(&self, point: Point) -> Option<[usize; 3]> {
        self.to_cells(point)
            .map(|cells| [0, 1, 2].map(|axis| (cells[axis] as usize).min(self.shape[axis] - 1)))
    }

    /// Refuses points that are outside the box.
    pub fn check_inside(&self, points: &[Point]) -> Result<()> {
        let show = |[x, y, z]: Point| format!("({x:e}, {y:e}, {z:e})");
        for &point in points {
            let inside = self.to_cells(point).is_some();
            ensure!(
                inside,
                OutOfRange,
                "{} is outside the box from {} to {}",
                show(point),
                show(self.low),
                show(self.high)
            );
        }
        Ok(())
    }

    /// The cells whose samples, at `offsets` in each, surround a position given in cells, with
    /// their trilinear weights. Past the outermost samples, those hold.
    pub(crate) fn corners(
        &self,
        cells: Point,
        offsets: Point,
    ) -> impl Iterator<Item = ([usize; 3], f64)> + use<> {
        let [xs, ys, zs] = [0, 1, 2].map(|axis| {
            let (at, length) = (cells[axis] - offsets[axis], self.shape[axis] as isize);
            let at = if self.periodic[axis] {
                at
            } else {
                at.clamp(0.0, (length - 1) as f64)
            };
            // Rounding must not give a neighbour, which may be NaN, a weight at the sample itself.
            let at = if (at - at.round()).abs() < 1e-11 {
                at.round()
            } else {
                at
            };
            let (below, fraction) = (at.floor() as isize, at - at.floor());
            [(below, 1.0 - fraction), (below + 1, fraction)]
                .map(|(at, weight)| (at.rem_euclid(length) as usize, weight))
        });
        let corner = move |n: usize| {
            let ((x, wx), (y, wy), (z, wz)) = (xs[n & 1], ys[(n >> 1) & 1], zs[n >> 2]);
            ([x, y, z], wx * wy * wz)
        };
        (0..8).map(corner).filter(|&(_, weight)| weight > 0.0)
    }
}
