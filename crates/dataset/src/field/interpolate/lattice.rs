//! Linear values on a *lattice*: at every combination of some coordinates along x, y and z.
//!
//! On a uniform grid, the samples beside each coordinate are then found once, and not once for each
//! point. Moving a staggered field to the centres of its cells is the usual case.

use fieldpack_array::Region;
use fieldpack_runtime::Result;

use super::{
    Interpolation,
    stencil::{Weighted, linear},
};
use crate::{
    Field, Placement,
    grid::{Grid, Point},
};

/// A lattice is read as one box if that has at most so many cells for each point. A coarse lattice
/// has more, and so may one that wraps around a periodic axis.
const MAX_CELLS_PER_POINT: usize = 8;

/// For each coordinate along each axis, the one or two samples that it lies between.
type Samples = [Vec<Vec<Weighted<usize>>>; 3];

/// Values on a lattice.
impl Field {
    /// The rows that [`Field::at`] gives linearly for the [`lattice_points`] of `coordinates`.
    pub fn on_lattice(&self, coordinates: &[Vec<f64>; 3]) -> Result<Vec<f64>> {
        if let Placement::Uniform(grid, staggering) = self.placement
            && self.data_type.is_float()
            && !self.is_categorical()
            && let Some(positions) = positions_in(&grid, coordinates)
        {
            let of_component =
                |component| samples(&grid, &positions, staggering.offsets(component));
            let samples: Vec<Samples> = (0..self.components()).map(of_component).collect();
            let point_count: usize = coordinates.iter().map(Vec::len).product();
            let region = region_of(&samples);
            if point_count > 0 && region.len() <= MAX_CELLS_PER_POINT * point_count {
                return self.sum_samples(&region, &samples);
            }
        }
        let rows = self.at(&lattice_points(coordinates), Interpolation::Linear)?;
        Ok(rows.to_f64())
    }

    /// `samples` are those of each component, and are all within `region`.
    fn sum_samples(&self, region: &Region, samples: &[Samples]) -> Result<Vec<f64>> {
        let components = samples.len();
        let all_components = self.components_on_grid().map(|count| 0..count);
        let values = self.read(&region.ranges().chain(all_components).collect())?;
        let values = values.to_f64();
        let value_at = |[x, y, z]: [usize; 3], component: usize| {
            let row = (x - region.start[0]) * region.shape[1] + (y - region.start[1]);
            let cell = row * region.shape[2] + (z - region.start[2]);
            values[cell * components + component]
        };

        let point_count: usize = samples[0].iter().map(Vec::len).product();
        let mut rows = vec![0.0; point_count * components];
        for (component, [along_x, along_y, along_z]) in samples.iter().enumerate() {
            let mut sums = rows[component..].iter_mut().step_by(components);
            for xs in along_x {
                for ys in along_y {
                    for (zs, sum) in along_z.iter().zip(&mut sums) {
                        *sum = weighted_sum([xs, ys, zs], |cell| value_at(cell, component));
                    }
                }
            }
        }
        Ok(rows)
    }
}

/// The points of a lattice, in C order.
pub fn lattice_points([xs, ys, zs]: &[Vec<f64>; 3]) -> Vec<Point> {
    let mut points = Vec::with_capacity(xs.len() * ys.len() * zs.len());
    for &x in xs {
        for &y in ys {
            points.extend(zs.iter().map(|&z| [x, y, z]));
        }
    }
    points
}

/// The terms are in the order of a stencil's corners, so the sum has the same bits as a point's.
#[inline]
fn weighted_sum(
    [xs, ys, zs]: [&[Weighted<usize>]; 3],
    value_at: impl Fn([usize; 3]) -> f64,
) -> f64 {
    let mut sum = 0.0;
    for z in zs {
        for y in ys {
            for x in xs {
                sum += x.weight * y.weight * z.weight * value_at([x.cell, y.cell, z.cell]);
            }
        }
    }
    sum
}

/// The coordinates in cells, unless any is outside the box.
fn positions_in(grid: &Grid, coordinates: &[Vec<f64>; 3]) -> Option<[Vec<f64>; 3]> {
    let along = |axis: usize| -> Option<Vec<f64>> {
        let in_cells = |&coordinate: &f64| grid.position_along(axis, coordinate);
        coordinates[axis].iter().map(in_cells).collect()
    };
    Some([along(0)?, along(1)?, along(2)?])
}

/// Each cell's sample is at the fractions `offsets` of it.
fn samples(grid: &Grid, positions: &[Vec<f64>; 3], offsets: Point) -> Samples {
    std::array::from_fn(|axis| {
        let beside = |&position: &f64| {
            let both = linear(grid, axis, position - offsets[axis]).into_iter();
            both.filter(|sample| sample.weight > 0.0).collect()
        };
        positions[axis].iter().map(beside).collect()
    })
}

/// The smallest box of cells that has the samples of all components.
fn region_of(samples: &[Samples]) -> Region {
    let span = |axis: usize| {
        let along_axis = samples.iter().flat_map(|component| &component[axis]);
        let indices = along_axis.flatten().map(|sample| sample.cell);
        indices.clone().min().unwrap_or(0)..indices.max().unwrap_or(0) + 1
    };
    (0..3).map(span).collect()
}
