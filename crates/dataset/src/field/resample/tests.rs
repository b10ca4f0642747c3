//! Resampling, against integrals, known means and linear functions.

use fastrand::Rng;
use fieldpack_array::Array;

use super::*;
use crate::testing::{Leaves, assert_close, random_region, sampled, unit_grid, values_of};

/// A field with these values on unit cells along x.
fn line(values: &[f64]) -> Field {
    let shape = [values.len(), 1, 1];
    let field = Field::from_array("line", Array::of(values, &shape).unwrap());
    field.on_grid(unit_grid(shape), Staggering::Cell).unwrap()
}

/// A grid of `count` cells from `low` to `high` along x.
fn along_x(count: usize, low: f64, high: f64) -> Grid {
    Grid::new([count, 1, 1], [low, 0.0, 0.0, high, 1.0, 1.0]).unwrap()
}

fn conservative(field: &Field, target: Grid) -> Vec<f64> {
    values_of(&field.resampled(target, Resampling::Conservative).unwrap())
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

#[test]
fn a_new_cell_is_the_mean_of_what_it_overlaps() {
    let halves = conservative(&line(&[3.0, 6.0, 12.0]), along_x(2, 0.0, 3.0));
    assert_close(&halves, &[4.0, 10.0]);
}

#[test]
fn any_target_over_the_same_box_keeps_the_integral() {
    let mut random = Rng::with_seed(20);
    for _ in 0..30 {
        let leaves = Leaves::random(&mut random);
        let refined = leaves.field(|id| [(id * 7919 % 101) as f64]);
        let finest = refined.grid().unwrap();
        let uniform = Field::from_array("", refined.read_all().unwrap());
        let uniform = uniform.on_grid(finest, Staggering::Cell).unwrap();

        let mut target = finest;
        for axis in 0..3 {
            let is_unused = leaves.levels.base.shape[axis] == 1;
            target.shape[axis] = if is_unused { 1 } else { random.usize(1..12) };
        }
        let from_leaves = conservative(&refined, target);
        assert_close(&from_leaves, &conservative(&uniform, target));
        assert_close(&[mean(&from_leaves)], &[mean(&values_of(&uniform))]);
    }
}

#[test]
fn outside_the_box_a_field_is_unknown_or_zero() {
    let field = line(&[2.0, 4.0]);
    let target = along_x(3, -2.5, 3.5);
    let unknown = conservative(&field, target);
    assert!(unknown[0].is_nan());
    assert_close(&unknown[1..], &[8.0 / 3.0, 4.0]);
    let trilinear = values_of(&field.resampled(target, Resampling::Trilinear).unwrap());
    assert!(trilinear[0].is_nan() && trilinear[2].is_nan());

    let vanishing = |method| field.resampled_with(target, method, Outside::Zero).unwrap();
    assert_close(
        &values_of(&vanishing(Resampling::Conservative)),
        &[0.0, 2.0, 1.0],
    );
    assert_close(
        &values_of(&vanishing(Resampling::Trilinear)),
        &[0.0, 2.0, 0.0],
    );
}

#[test]
fn an_unused_axis_reaches_everywhere() {
    let elsewhere = Grid::new([2, 2, 1], [0.0, 50.0, -9.0, 2.0, 60.0, -8.0]).unwrap();
    assert_eq!(
        conservative(&line(&[2.0, 4.0]), elsewhere),
        [2.0, 2.0, 4.0, 4.0]
    );
}

#[test]
fn rounding_of_edges_does_not_spread_nan() {
    let grid = along_x(30, 0.1, 0.7);
    let values: Vec<f64> = (0..30).map(|index| [1.0, f64::NAN][index % 2]).collect();
    let field = line(&values).on_grid(grid, Staggering::Cell).unwrap();
    let same = conservative(&field, grid);
    assert!(same.iter().step_by(2).all(|&value| value == 1.0));
}

#[test]
fn any_region_of_a_trilinear_resampling_has_a_linear_function() {
    let function = |[x, y, z]: [f64; 3]| [x - 2.0 * y, 3.0 * z, 1.0 + y];
    let field = sampled(unit_grid([6, 5, 4]), Staggering::Edge, function);
    // It is longer than a tile.
    let target = Grid::new([70, 3, 2], [1.0, 1.0, 1.0, 5.0, 4.0, 3.0]).unwrap();
    let resampled = field.resampled(target, Resampling::Trilinear).unwrap();
    let expected = sampled(target, Staggering::Cell, function);

    let mut random = Rng::with_seed(21);
    for _ in 0..20 {
        let region = random_region(&mut random, expected.shape());
        let read = |field: &Field| field.read(&region).unwrap().to_f64();
        assert_close(&read(&resampled), &read(&expected));
    }
}

#[test]
fn centring_averages_two_faces_except_at_an_open_end() {
    let mut grid = unit_grid([3, 1, 1]);
    let centred = |grid| {
        let on_faces = sampled(grid, Staggering::Face, |[x, ..]| [x * x, 0.0, 0.0]);
        let centred = on_faces
            .with_attr("staggering", "face")
            .cell_centred()
            .unwrap();
        assert_eq!(centred.staggering(), Staggering::Cell);
        assert_eq!(Staggering::declared_in(centred.attrs()), Staggering::Cell);
        values_of(&centred.component(0).unwrap())
    };
    assert_eq!(centred(grid), [0.5, 2.5, 4.0]);
    grid.periodic[0] = true;
    assert_eq!(centred(grid), [0.5, 2.5, 2.0]);
}

#[test]
fn categories_are_refused() {
    let flags = line(&[1.0]).with_attr("categorical", true);
    let outcome = flags.resampled(along_x(2, 0.0, 1.0), Resampling::Conservative);
    assert!(outcome.unwrap_err().to_string().contains("categories"));
}
