//! The current density J = ∇ × B/μ₀, in A/m², by finite differences.
//!
//! `fg_j` is on the edges of the uniform grid, from B on the four faces around each edge. `vg_j` is
//! on the leaves of the refined mesh, from B a leaf's width to either side.

use fieldpack_array::{DataType, Region, View, ViewMut};
use fieldpack_dataset::{
    Field, Grid, Interpolation, LevelCell, Levels, Point, Source, Staggering, constants::MU_0,
};
use fieldpack_runtime::Result;

use crate::{leaves, variables::Variables};

const UNITS: &str = "A/m^2";

// The variables that B is taken from, the best first. The background field has no current, and the
// errors in its differences would swamp those of the perturbed field.
const B_ON_FACES: [&str; 3] = ["fg_b_perturbed", "fg_PERB", "fg_b"];
const B_ON_LEAVES: [&str; 2] = ["vg_b_perturbed_vol", "vg_b_vol"];

/// The edges whose current is computed at a time, with all three components.
const TILE_SHAPE: [usize; 4] = [32, 32, 32, 3];

pub(crate) fn add(variables: &mut Variables) -> Result<()> {
    if let Some(b) = B_ON_FACES
        .iter()
        .find_map(|name| variables.vector_on_finest_grid(name))
    {
        variables.add("fg_j", UNITS, || EdgeCurrent::field(&b))?;
    }
    if let Some(b) = B_ON_LEAVES
        .iter()
        .find_map(|name| variables.on_refined_mesh(name, 3))
        && let Some(mesh) = variables.mesh.clone()
    {
        variables.add("vg_j", UNITS, || {
            leaves::vector_field(&mesh, move |levels, leaves| {
                leaf_currents(&b, levels, leaves)
            })
        })?;
    }
    Ok(())
}

/// A vector on the low and on the high side of a point, along one axis.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Sides {
    low: Point,
    high: Point,
}

impl Sides {
    /// The derivative of each component, if the sides are `distance` apart. Along an axis with no
    /// room for two sides, nothing varies.
    fn derivative(self, distance: f64) -> Point {
        if distance > 0.0 {
            [0, 1, 2].map(|component| (self.high[component] - self.low[component]) / distance)
        } else {
            [0.0; 3]
        }
    }
}

/// ∇ × B/μ₀, from B on either side along each axis, and the distances between those sides.
fn current_density(b: &[Sides; 3], distances: Point) -> Point {
    let [d_dx, d_dy, d_dz] = [0, 1, 2].map(|axis| b[axis].derivative(distances[axis]));
    let curl = [d_dy[2] - d_dz[1], d_dz[0] - d_dx[2], d_dx[1] - d_dy[0]];
    curl.map(|component| component / MU_0)
}

fn leaf_currents(b: &Field, levels: Levels, leaves: &[LevelCell]) -> Result<Vec<Point>> {
    let points: Vec<[Sides; 3]> = leaves
        .iter()
        .map(|&leaf| points_around(levels, leaf))
        .collect();
    let values = b.at(bytemuck::cast_slice(&points), Interpolation::Linear)?;
    let values: &[[Sides; 3]] = bytemuck::cast_slice(values.values::<f64>());
    let currents = points.iter().zip(values).map(|(points, b)| {
        let distances = [0, 1, 2].map(|axis| points[axis].high[axis] - points[axis].low[axis]);
        current_density(b, distances)
    });
    Ok(currents.collect())
}

/// The centres of a leaf's neighbours on its level. At a wall, its own centre stands in.
fn points_around(levels: Levels, leaf: LevelCell) -> [Sides; 3] {
    let grid = levels.grid(leaf.level);
    let centre = grid.centre(leaf.cell);
    let spacing = grid.spacing();
    [0, 1, 2].map(|axis| {
        let mut sides = Sides {
            low: centre,
            high: centre,
        };
        if grid.periodic[axis] || leaf.cell[axis] > 0 {
            sides.low[axis] -= spacing[axis];
        }
        if grid.periodic[axis] || leaf.cell[axis] + 1 < grid.shape[axis] {
            sides.high[axis] += spacing[axis];
        }
        sides
    })
}

/// The current on each cell's low edges.
struct EdgeCurrent {
    /// B on each cell's low faces.
    b: Field,
    grid: Grid,
}

impl EdgeCurrent {
    fn field(b: &Field) -> Result<Field> {
        let grid = b.grid()?;
        let source = Self { b: b.clone(), grid };
        let mut field =
            Field::new("", DataType::F64, b.shape(), source).with_attr("staggering", "edge");
        field.mesh.clone_from(&b.mesh);
        field.on_grid(grid, Staggering::Edge)
    }

    /// The two cells whose faces lie on either side of a cell's low edges along an axis: the one
    /// before it, and itself. At a wall they are the first two cells.
    fn cells_around(&self, cell: [usize; 3], axis: usize) -> [[usize; 3]; 2] {
        let length = self.grid.shape[axis];
        let mut high = cell;
        if !self.grid.periodic[axis] {
            high[axis] = cell[axis].max(1).min(length - 1);
        }
        let mut low = high;
        low[axis] = (high[axis] + length - 1) % length;
        [low, high]
    }

    /// The current of each of `cells` in C order, from `b` as `f64`.
    fn currents(&self, b: &Field, cells: &Region) -> Result<Vec<Point>> {
        let mut neighbours = Vec::with_capacity(6 * cells.len());
        for index in cells.clone().indices() {
            for axis in 0..3 {
                neighbours.extend(self.cells_around([index[0], index[1], index[2]], axis));
            }
        }
        let mut values = vec![[Sides::default(); 3]; cells.len()];
        b.gather(&neighbours, bytemuck::cast_slice_mut(&mut values))?;
        let spacing = self.grid.spacing();
        Ok(values.iter().map(|b| current_density(b, spacing)).collect())
    }
}

impl Source for EdgeCurrent {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        const COMPONENT_AXIS: usize = 3;
        let b = self.b.converted(DataType::F64)?;
        for tile in region.tiles(&TILE_SHAPE) {
            let cells: Region = tile.ranges().take(3).collect();
            let currents = self.currents(&b, &cells)?;
            let computed = View::of(currents.as_flattened(), &[&cells.shape[..], &[3]].concat())?;
            let components = tile.range(COMPONENT_AXIS);
            let wanted = Region::whole(&tile.shape).with_range(COMPONENT_AXIS, components);
            output
                .region(&tile.relative_to(region))
                .copy_from(&computed.region(&wanted));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::PI;

    use super::*;
    use crate::testing::{TestPlasma, assert_close};

    /// A field whose current is the same everywhere.
    fn linear_b([x, y, z]: Point) -> Point {
        [
            x + 2.0 * y + 3.0 * z,
            5.0 * x + 7.0 * z,
            11.0 * x + 13.0 * y - z,
        ]
        .map(|b| MU_0 * b)
    }
    const LINEAR_CURRENT: Point = [13.0 - 7.0, 3.0 - 11.0, 5.0 - 2.0];

    #[test]
    fn a_linear_field_has_its_exact_current_on_every_edge() {
        let dataset = TestPlasma::refined()
            .on_finest_grid("fg_b", Staggering::Face, linear_b)
            .derive();
        let field = dataset.field("fg_j").unwrap();
        for current in field.read_all().unwrap().values::<f64>().chunks(3) {
            assert_close(current, &LINEAR_CURRENT, 1e-10);
        }
        let only_y: Region = [0..1, 3..4, 5..6, 1..2].into_iter().collect();
        assert_close(
            &field.read(&only_y).unwrap().to_f64(),
            &LINEAR_CURRENT[1..2],
            1e-10,
        );
    }

    #[test]
    fn a_linear_field_has_its_exact_current_on_every_leaf_without_the_background() {
        let dataset = TestPlasma::refined()
            .on_leaves("vg_b_vol", |[x, y, _]| vec![0.0, 0.0, x * y])
            .on_leaves("vg_b_perturbed_vol", |point| linear_b(point).to_vec())
            .derive();
        let leaves = dataset.refined_mesh().unwrap().leaves().unwrap();
        let currents = dataset.field("vg_j").unwrap().cells(leaves).unwrap();
        for current in currents.values::<f64>().chunks(3) {
            assert_close(current, &LINEAR_CURRENT, 1e-10);
        }
    }

    /// By is 1, 0, −1, 0 in the four cells, so only wrapping gives these differences.
    #[test]
    fn differences_wrap_around_a_periodic_axis() {
        let b = |[x, _, _]: Point| [0.0, MU_0 * ((x - 0.5) * PI / 2.0).cos(), 0.0];
        let dataset = TestPlasma::periodic_line(4)
            .on_finest_grid("fg_b", Staggering::Face, b)
            .derive();
        let jz = |name: &str| {
            let field = dataset.field(name).unwrap().component(2).unwrap();
            field.read_all().unwrap().to_f64()
        };
        assert_close(&jz("fg_j"), &[1.0, -1.0, -1.0, 1.0], 1e-12);
        assert_close(&jz("vg_j"), &[0.0, -1.0, 0.0, 1.0], 1e-12);
    }
}
