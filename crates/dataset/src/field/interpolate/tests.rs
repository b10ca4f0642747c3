//! Interpolation, against functions that it must reproduce exactly.

use std::collections::HashSet;

use fastrand::Rng;
use fieldpack_runtime::ErrorKind;

use super::*;
use crate::{
    grid::Staggering,
    refined::Levels,
    testing::{Counting, Leaves, assert_close, random_axes, sampled, unit_grid},
};

fn linear_function([x, y, z]: Point) -> [f64; 3] {
    [1.0 + 2.0 * x - y, x + y + z, 5.0 - 3.0 * z]
}

/// Points that are at least `margin` cells inside the grid.
fn random_points(random: &mut Rng, grid: &Grid, margin: f64) -> Vec<Point> {
    let mut coordinate = |axis: usize| {
        let cells = margin + random.f64() * (grid.shape[axis] as f64 - 2.0 * margin);
        grid.low[axis] + cells * grid.spacing()[axis]
    };
    (0..200).map(|_| [0, 1, 2].map(&mut coordinate)).collect()
}

fn assert_reproduces_linear_function(field: &Field, points: &[Point]) {
    let found = field.at(points, Interpolation::Linear).unwrap();
    assert_eq!(found.shape(), [points.len(), 3]);
    let expected: Vec<f64> = points.iter().copied().flat_map(linear_function).collect();
    assert_close(found.values(), &expected);
}

/// A scalar field with these values along x.
fn line(grid: Grid, values: &[f64]) -> Field {
    sampled(grid, Staggering::Cell, |point| {
        [values[grid.cell_at(point).unwrap()[0]]]
    })
}

fn linear_along_x(field: &Field, x: f64) -> f64 {
    let rows = field.at(&[[x, 0.5, 0.5]], Interpolation::Linear).unwrap();
    rows.values()[0]
}

#[test]
fn a_linear_function_is_exact_under_any_staggering() {
    let mut random = Rng::with_seed(18);
    let grid = Grid::new([20, 5, 6], [-3.0, 1.0, 0.0, 7.0, 2.0, 30.0]).unwrap();
    let off_centre = Staggering::At([0.0, 0.25, 1.0]);
    for staggering in [
        Staggering::Cell,
        Staggering::Face,
        Staggering::Edge,
        off_centre,
    ] {
        let field = sampled(grid, staggering, linear_function);
        assert_reproduces_linear_function(&field, &random_points(&mut random, &grid, 1.0));
    }
}

/// The plain sum is over one point's corners, in a field that is all in memory.
#[test]
fn any_chunks_give_the_bits_of_a_plain_sum_and_none_is_read_twice() {
    let mut random = Rng::with_seed(20);
    for _ in 0..40 {
        let mut grid = unit_grid([0; 3].map(|_| random.choice([1, 2, 17, 33, 40]).unwrap()));
        grid.periodic = [0; 3].map(|_| random.bool());
        let [nx, ny, nz] = grid.shape;
        let granule = [random.usize(1..25), random.usize(1..25), 1, 3];
        let source = Counting::new(&[nx, ny, nz, 3], &granule, &random_axes(&mut random, 4));
        let staggering = random.choice([Staggering::Cell, Staggering::Face, Staggering::Edge]);
        let staggering = staggering.unwrap();
        let floats = source.field().converted(DataType::F64).unwrap();
        let field = floats.on_grid(grid, staggering).unwrap();
        let mut points = random_points(&mut random, &grid, 0.0);
        points.extend([grid.low, grid.high, grid.centre([nx / 2, ny / 2, nz / 2])]);

        let found = field.at(&points, Interpolation::Linear).unwrap();
        for (&point, row) in points.iter().zip(found.values::<f64>().chunks(3)) {
            let position = grid.to_cells(point).unwrap();
            for (component, &value) in row.iter().enumerate() {
                let offsets = staggering.offsets(component);
                let mut expected = 0.0;
                for term in stencil::Trilinear::new(&grid, position, offsets).terms() {
                    let [x, y, z] = term.cell;
                    expected += term.weight * (3 * ((x * ny + y) * nz + z) + component) as f64;
                }
                assert_eq!(value, expected);
            }
        }

        let mut seen = HashSet::new();
        for region in source.reads() {
            for index in region.cells(&granule).indices() {
                assert!(seen.insert(index));
            }
        }
    }
}

#[test]
fn a_lattice_has_the_bits_of_its_points() {
    let mut random = Rng::with_seed(21);
    for _ in 0..100 {
        let mut grid = unit_grid([0; 3].map(|_| random.choice([1, 2, 5, 30]).unwrap()));
        grid.periodic = [0; 3].map(|_| random.bool());
        let staggering = random.choice([Staggering::Cell, Staggering::Face, Staggering::Edge]);
        let field = sampled(grid, staggering.unwrap(), |[x, y, z]| {
            [(x * y).sin(), (y + z).cos(), x * z]
        });
        let coordinates = [0, 1, 2].map(|axis| -> Vec<f64> {
            let step = random.choice([0.25, 0.5, 0.7, 6.0]).unwrap();
            let count = random.usize(..7);
            let from_the_end = (0..count).map(|index| grid.high[axis] - step * index as f64);
            from_the_end.filter(|&at| at >= grid.low[axis]).collect()
        });
        let at_points = field.at(&lattice_points(&coordinates), Interpolation::Linear);
        let on_lattice = field.on_lattice(&coordinates).unwrap();
        assert_eq!(on_lattice, at_points.unwrap().to_f64());
    }
}

#[test]
fn a_linear_function_is_exact_across_levels() {
    let mut random = Rng::with_seed(19);
    let levels = Levels::new(unit_grid([7, 6, 6]), 3).unwrap();
    for chance in [0.1, 0.3, 0.5] {
        let leaves = Leaves::split_at_random(&mut random, levels, chance);
        let field = leaves.field(move |id| linear_function(levels.centre(id).unwrap()));
        let points = random_points(&mut random, &levels.base, 2.0);
        assert_reproduces_linear_function(&field, &points);
    }
}

#[test]
fn past_the_last_sample_it_holds_or_wraps() {
    let mut grid = unit_grid([3, 1, 1]);
    let values = [4.0, 0.0, 8.0];
    assert_eq!(linear_along_x(&line(grid, &values), 0.25), 4.0);
    assert_eq!(linear_along_x(&line(grid, &values), 3.0), 8.0);

    grid.periodic[0] = true;
    assert_eq!(linear_along_x(&line(grid, &values), 0.25), 5.0);
    assert_eq!(linear_along_x(&line(grid, &values), 3.25), 5.0);
}

#[test]
fn a_sample_is_not_spoiled_by_a_neighbour_that_is_nan() {
    let grid = Grid::new([7, 1, 1], [0.1, 0.0, 0.0, 0.4, 1.0, 1.0]).unwrap();
    for (index, centre) in grid.centres(0).into_iter().enumerate() {
        let mut values = [f64::NAN; 7];
        values[index] = 2.0;
        assert_eq!(linear_along_x(&line(grid, &values), centre), 2.0);
    }
}

#[test]
fn the_nearest_value_is_that_of_the_cell_or_leaf_in_its_type() {
    let points = [[1.9, 0.9, 0.1], [0.1, 0.9, 0.1]];
    let on_grid = line(unit_grid([2, 1, 1]), &[4.0, 8.0]);
    let rows = on_grid.at(&points, Interpolation::Nearest).unwrap();
    assert_eq!(rows.values::<f64>(), [8.0, 4.0]);

    let on_leaves = Leaves::half_refined().field(|id| [id as u16]);
    let rows = on_leaves.at(&points, Interpolation::Nearest).unwrap();
    assert_eq!(rows.values::<u16>(), [2, 7]);
}

#[test]
fn categories_and_points_outside_are_refused() {
    let integers = Leaves::half_refined().field(|id| [id]);
    let refusal = |point, method| integers.at(&[point], method).unwrap_err().kind();
    assert_eq!(refusal([0.5; 3], Interpolation::Linear), ErrorKind::Usage);
    assert_eq!(
        refusal([2.5; 3], Interpolation::Nearest),
        ErrorKind::OutOfRange
    );
}
