//! Weighted sums of cells, and the weights of trilinear interpolation.

use crate::grid::{Grid, Point};

/// A position that is this near to a sample, in cells, is at that sample.
const AT_SAMPLE: f64 = 1e-11;

/// The corners of a cube.
pub(super) const CORNERS: usize = 8;

/// A cell's share in a sum.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Weighted<Cell> {
    pub cell: Cell,
    pub weight: f64,
}

/// The samples on both sides of a position, along each axis.
#[derive(Clone, Copy)]
pub(super) struct Trilinear {
    axes: [[Weighted<usize>; 2]; 3],
}

impl Trilinear {
    /// `position` is in cells. Each cell's sample is at the fractions `offsets` of it.
    #[inline(always)]
    #[allow(clippy::inline_always, reason = "it must stay in registers")]
    pub(super) fn new(grid: &Grid, position: Point, offsets: Point) -> Self {
        let x = linear(grid, 0, position[0] - offsets[0]);
        let y = linear(grid, 1, position[1] - offsets[1]);
        let z = linear(grid, 2, position[2] - offsets[2]);
        Self { axes: [x, y, z] }
    }

    /// The cell at one of the [`CORNERS`].
    #[inline]
    pub(super) fn corner(&self, corner: usize) -> Weighted<[usize; 3]> {
        let x = self.axes[0][corner & 1];
        let y = self.axes[1][(corner >> 1) & 1];
        let z = self.axes[2][corner >> 2];
        Weighted {
            cell: [x.cell, y.cell, z.cell],
            weight: x.weight * y.weight * z.weight,
        }
    }

    /// The corners that count. A cell of no weight is left out, since it may hold NaN.
    #[inline]
    pub(super) fn terms(self) -> impl Iterator<Item = Weighted<[usize; 3]>> {
        let corners = (0..CORNERS).map(move |corner| self.corner(corner));
        corners.filter(|corner| corner.weight > 0.0)
    }

    /// The indices along `axis` of its cells. They are the same if the position is at a sample.
    #[inline]
    pub(super) fn indices(&self, axis: usize) -> [usize; 2] {
        self.axes[axis].map(|sample| sample.cell)
    }
}

/// The two samples along `axis` that are beside a `position`, which counts cells from the first
/// sample. Past the outermost samples of an axis that is not periodic, those samples hold.
#[inline(always)]
#[allow(
    clippy::inline_always,
    reason = "the three axes then overlap in the processor"
)]
pub(super) fn linear(grid: &Grid, axis: usize, mut position: f64) -> [Weighted<usize>; 2] {
    let length = grid.shape[axis] as isize;
    if !grid.periodic[axis] {
        position = position.max(0.0).min((length - 1) as f64);
    }
    // `floor` is a call into a library on x86-64, where this is a few instructions.
    let mut below = position as isize;
    if below as f64 > position {
        below -= 1;
    }
    let mut fraction = position - below as f64;
    if fraction < AT_SAMPLE {
        fraction = 0.0;
    } else if 1.0 - fraction < AT_SAMPLE {
        below += 1;
        fraction = 0.0;
    }
    let above = below + isize::from(fraction > 0.0);

    let sample = |index: isize, weight| {
        let is_within = (0..length).contains(&index);
        let wrapped = if is_within {
            index
        } else {
            index.rem_euclid(length)
        };
        Weighted {
            cell: wrapped as usize,
            weight,
        }
    };
    [sample(below, 1.0 - fraction), sample(above, fraction)]
}
