//! The fields of one step of a simulation, read piece by piece as paths reach them.
//!
//! A [`Node`] holds E and B at the centre of one of the finest cells. Along each axis, node n is at
//! cell n − 1, and there is one more beyond each end of the box: the cell at the other end if the
//! axis is periodic, and else the outermost cell again. So every point has a node on either side.
//!
//! A *brick* is a cube of nodes that is read at once. Neighbouring bricks both hold the face
//! between them. Interpolating at any point thus takes eight vector loads from one brick and seven
//! blends, with no case for the edges of bricks or of the box.

use std::sync::OnceLock;

use fieldpack_dataset::{Dataset, Field, Grid, Interpolation, lattice_points};
use fieldpack_runtime::{Error, Result, ensure};
use fieldpack_vlsv::{BOUNDARY_TYPES, is_inner_boundary};
use glam::DVec3;
use wide::f32x8;

use crate::{field_options::VariableNames, held::HeldIfBusy, path::End};

/// The number of intervals between nodes along a brick's side.
const SIDE: usize = 8;
const MAX_BRICKS: usize = 1 << 26;

/// `[Ex, Ey, Ez, Bx, By, Bz, uncomputed, 0]` in one vector, so that all are blended at once.
/// `uncomputed` is 1 in a cell that the run does not compute, and else 0.
#[derive(Clone, Copy)]
pub(crate) struct Node {
    lanes: f32x8,
}

impl Node {
    const E_LANE: usize = 0;
    const B_LANE: usize = 3;
    const UNCOMPUTED_LANE: usize = 6;

    fn new(lanes: [f32; 8]) -> Self {
        Self {
            lanes: lanes.into(),
        }
    }

    #[inline(always)]
    #[allow(clippy::inline_always, reason = "it is one move")]
    pub(crate) fn lanes(self) -> [f32; 8] {
        self.lanes.to_array()
    }

    /// Blends from itself at `weight` 0 to `other` at 1.
    #[inline(always)]
    #[allow(clippy::inline_always, reason = "it is three instructions")]
    pub(crate) fn lerp(self, other: Self, weight: f32) -> Self {
        Self {
            lanes: self.lanes + (other.lanes - self.lanes) * weight,
        }
    }
}

pub(crate) struct Bricks {
    /// The step's name, for errors.
    name: String,
    electric: Option<HeldIfBusy>,
    magnetic: HeldIfBusy,
    boundary_type: Option<HeldIfBusy>,
    /// Whether paths go on through the boundary's own layers, to the cells that have no values.
    pub crosses_boundary: bool,
    grid: Grid,
    /// It is zero along an axis of one cell, so that any coordinate lies on that cell.
    cells_per_metre: DVec3,
    /// The number of bricks along each axis.
    brick_counts: [usize; 3],
    /// The number of nodes in a brick along each axis.
    brick_shape: [usize; 3],
    /// The bricks in C order, each with its nodes in C order.
    loaded: Vec<OnceLock<Box<[Node]>>>,
    /// The first error in reading a brick. Keeping it here keeps errors out of the stepping loops.
    read_error: OnceLock<Error>,
}

impl Bricks {
    /// `grid` is that of the nodes. No values are read yet.
    pub(crate) fn new(step: &Dataset, names: &VariableNames, grid: Grid) -> Result<Self> {
        let brick_counts = grid.shape.map(|length| length / SIDE + 1);
        let brick_count = brick_counts.iter().product();
        ensure!(
            brick_count <= MAX_BRICKS,
            Unsupported,
            "a grid of {:?} is above the tracers' limit of 2^35 cells",
            grid.shape
        );
        let mut cells_per_metre = DVec3::ZERO;
        let mut brick_shape = [2; 3];
        for axis in (0..3).filter(|&axis| grid.shape[axis] > 1) {
            cells_per_metre[axis] = grid.spacing()[axis].recip();
            brick_shape[axis] = SIDE + 1;
        }
        let variable = |name: &str| -> Result<HeldIfBusy> {
            let is_derived = step.variables().all(|stored| stored != name);
            Ok(HeldIfBusy::new(step.field(name)?, is_derived))
        };
        Ok(Self {
            name: step.name.clone(),
            electric: names.electric.as_deref().map(variable).transpose()?,
            magnetic: variable(&names.magnetic)?,
            boundary_type: BOUNDARY_TYPES.iter().find_map(|name| variable(name).ok()),
            crosses_boundary: false,
            grid,
            cells_per_metre,
            brick_counts,
            brick_shape,
            loaded: (0..brick_count).map(|_| OnceLock::new()).collect(),
            read_error: OnceLock::new(),
        })
    }

    /// Reports any brick that could not be read.
    pub(crate) fn check_reads(&self) -> Result<()> {
        match self.read_error.get() {
            Some(error) => Err(error.clone().about(&self.name)),
            None => Ok(()),
        }
    }

    /// Interpolates trilinearly at a position in m. Where a brick cannot be read, it gives NaN.
    #[inline(always)]
    #[allow(clippy::inline_always, reason = "it is most of a step")]
    pub(crate) fn at(&self, position: DVec3) -> Result<Node, End> {
        let Location {
            node_below,
            weights,
        } = self.locate(position)?;
        let nodes = self.brick(node_below.map(|node| node / SIDE));
        let [x, y, z] = node_below.map(|node| node % SIDE);
        let [_, ny, nz] = self.brick_shape;
        let along_z = |x: usize, y: usize| {
            let first = (x * ny + y) * nz + z;
            nodes[first].lerp(nodes[first + 1], weights[2])
        };
        let low_x = along_z(x, y).lerp(along_z(x, y + 1), weights[1]);
        let high_x = along_z(x + 1, y).lerp(along_z(x + 1, y + 1), weights[1]);
        Ok(low_x.lerp(high_x, weights[0]))
    }

    /// Conversions go through `i32`, since those of `usize` take several instructions each.
    /// [`MAX_BRICKS`] keeps every axis below 2²⁹ cells.
    #[inline(always)]
    #[allow(clippy::inline_always, reason = "it is most of a step")]
    fn locate(&self, position: DVec3) -> Result<Location, End> {
        let in_cells = (position - DVec3::from(self.grid.low)) * self.cells_per_metre;
        let mut location = Location {
            node_below: [0; 3],
            weights: [0.0; 3],
        };
        for axis in 0..3 {
            debug_assert!(self.grid.shape[axis] < SIDE * MAX_BRICKS);
            let length = f64::from(self.grid.shape[axis] as i32);
            let mut coordinate = in_cells[axis];
            if !(0.0..=length).contains(&coordinate) {
                if !self.grid.periodic[axis] || !coordinate.is_finite() {
                    return Err(End::LeftBox);
                }
                coordinate = coordinate.rem_euclid(length);
            }
            // Node 0 is half a cell before the box. This is positive, so truncating rounds down.
            let in_nodes = coordinate + 0.5;
            let below = in_nodes as i32;
            location.node_below[axis] = below as usize;
            location.weights[axis] = (in_nodes - f64::from(below)) as f32;
        }
        Ok(location)
    }

    /// The nodes of a brick, which the first thread to need them reads.
    #[inline(always)]
    #[allow(clippy::inline_always, reason = "it is most of a step")]
    fn brick(&self, index: [usize; 3]) -> &[Node] {
        let [x, y, z] = index;
        let [_, ny, nz] = self.brick_counts;
        self.loaded[(x * ny + y) * nz + z].get_or_init(|| self.read_or_nan(index))
    }

    #[cold]
    fn read_or_nan(&self, brick: [usize; 3]) -> Box<[Node]> {
        match self.read(brick) {
            Ok(nodes) => nodes,
            Err(error) => {
                self.read_error.get_or_init(|| error);
                vec![Node::new([f32::NAN; 8]); self.brick_shape.iter().product()].into()
            }
        }
    }

    fn read(&self, brick: [usize; 3]) -> Result<Box<[Node]>> {
        let lattice = self.node_coordinates(brick);
        let mut nodes = vec![[0f32; 8]; self.brick_shape.iter().product()];
        if let Some(electric) = &self.electric {
            read_vectors(electric.for_one_part()?, &lattice, Node::E_LANE, &mut nodes)?;
        }
        let magnetic = self.magnetic.for_one_part()?;
        read_vectors(magnetic, &lattice, Node::B_LANE, &mut nodes)?;
        if let Some(boundary_type) = &self.boundary_type {
            let boundary_type = boundary_type.for_one_part()?;
            let points = lattice_points(&lattice);
            let types = boundary_type.at(&points, Interpolation::Nearest)?.to_f64();
            for (node, boundary_type) in nodes.iter_mut().zip(types) {
                let stops = if self.crosses_boundary {
                    boundary_type == 0.0
                } else {
                    is_inner_boundary(boundary_type)
                };
                node[Node::UNCOMPUTED_LANE] = f32::from(stops);
            }
        }
        Ok(nodes.into_iter().map(Node::new).collect())
    }

    /// The coordinates of a brick's nodes along each axis.
    fn node_coordinates(&self, brick: [usize; 3]) -> [Vec<f64>; 3] {
        [0, 1, 2].map(|axis| {
            let first = brick[axis] * SIDE;
            let nodes = first..first + self.brick_shape[axis];
            nodes.map(|node| self.coordinate(axis, node)).collect()
        })
    }

    /// The centre along `axis` of the cell whose values a node has.
    fn coordinate(&self, axis: usize, node: usize) -> f64 {
        let length = self.grid.shape[axis];
        let cell = if self.grid.periodic[axis] {
            (node + length - 1) % length
        } else {
            node.clamp(1, length) - 1
        };
        self.grid.centre([cell; 3])[axis]
    }
}

/// Where a point is among the nodes.
struct Location {
    /// The index of the node at or below it, along each axis.
    node_below: [usize; 3],
    /// The weight of the next node along each axis.
    weights: [f32; 3],
}

/// Puts a vector's value at each point of a lattice into three lanes of that point's node.
fn read_vectors(
    field: &Field,
    lattice: &[Vec<f64>; 3],
    first_lane: usize,
    nodes: &mut [[f32; 8]],
) -> Result<()> {
    let values = field.on_lattice(lattice)?;
    for (node, vector) in nodes.iter_mut().zip(values.chunks(3)) {
        for (lane, &component) in node[first_lane..].iter_mut().zip(vector) {
            *lane = component as f32;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{dataset_of, sampled, unit_grid};

    /// The dataset's own interpolation is a plain version of the same rule, in double precision.
    #[test]
    fn bricks_interpolate_as_the_dataset_does_on_any_grid() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..30 {
            let mut grid = unit_grid([0; 3].map(|_| rng.choice([1, 2, 7, 8, 9, 17]).unwrap()));
            grid.periodic = [0; 3].map(|_| rng.bool());
            let b = sampled("b", grid, |_| [rng.f64(), rng.f64(), rng.f64()]);
            let names = VariableNames {
                magnetic: "b".into(),
                electric: None,
            };
            let bricks = Bricks::new(&dataset_of(b.clone()), &names, grid).unwrap();

            let mut points = vec![grid.low, grid.high];
            for _ in 0..100 {
                points.push(grid.high.map(|high| high * (1.4 * rng.f64() - 0.2)));
            }
            for point in points {
                let found = bricks.at(point.into()).map(Node::lanes);
                let Ok(expected) = b.at(&[point], Interpolation::Linear) else {
                    assert_eq!(found, Err(End::LeftBox));
                    continue;
                };
                for (&found, expected) in
                    found.unwrap()[Node::B_LANE..].iter().zip(expected.to_f64())
                {
                    assert!(
                        (f64::from(found) - expected).abs() < 1e-6,
                        "at {point:?} in {grid:?}"
                    );
                }
            }
        }
    }

    #[test]
    fn only_the_bricks_that_are_reached_are_read() {
        let grid = unit_grid([20; 3]);
        let dataset = dataset_of(sampled("b", grid, |point| point));
        let names = VariableNames {
            magnetic: "b".into(),
            electric: Some("b".into()),
        };
        let bricks = Bricks::new(&dataset, &names, grid).unwrap();
        let lanes = bricks.at(DVec3::new(7.25, 8.0, 19.0)).unwrap().lanes();
        assert_eq!(lanes, [7.25, 8.0, 19.0, 7.25, 8.0, 19.0, 0.0, 0.0]);
        assert_eq!(bricks.loaded.iter().filter_map(OnceLock::get).count(), 1);
    }
}
