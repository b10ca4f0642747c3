//! Positions and cuts on even, uneven and unordered axes.

use super::*;
use crate::{
    cut::Cut,
    testing::{array_field, dataset_of},
};

/// The axis of a field `group/air`, whose dimension `z` has a coordinate at this path.
fn axis_with(path: &str, centres: &[f64], units: &str) -> Axis {
    let shape = [centres.len()];
    let air = array_field("group/air", &shape, centres).with_dims(["z"]);
    let coordinate = array_field(path, &shape, centres).with_attr("units", units);
    let dataset = dataset_of([air.clone(), coordinate]);
    axes_of_field(&dataset, &air).unwrap().remove(0)
}

/// The field's indices of the cells that a cut leaves.
fn indices_kept(axis: &Axis, positions: &str) -> Result<Vec<usize>> {
    let cut: Cut = format!("z={positions}").parse().unwrap();
    let cells = axis.cells_kept(&cut.keep)?;
    Ok(cells.map(|cell| axis.index(cell)).collect())
}

#[test]
fn an_even_coordinate_gives_positions_even_if_it_descends() {
    for path in ["z", "group/z"] {
        let axis = axis_with(path, &[60.0, 30.0, 0.0], "deg");
        assert_eq!(axis.extent(), Interval::new(-15.0, 75.0));
        let cell = axis.cell_at(50.0).unwrap();
        assert_eq!(axis.index(cell), 0);
        assert_eq!(axis.caption(cell), "z = 60 deg");
    }
}

#[test]
fn uneven_cells_meet_half_way_between_their_centres() {
    let axis = axis_with("z", &[100.25, 20.0, 10.0], "m");
    assert_eq!(axis.extent(), Interval::new(5.0, 140.375));
    let cells = [5.0, 14.9, 15.0, 60.0, 60.2, 140.375].map(|at| axis.cell_at(at).unwrap());
    assert_eq!(cells, [0, 0, 1, 1, 2, 2]);
    assert_eq!(axis.caption(2), "z = 100.25 m");
    assert_eq!(indices_kept(&axis, "16:1e9"), Ok(vec![1, 0]));
    assert!(axis.cell_at(f64::NAN).is_err());
    assert!(indices_kept(&axis, "141:150").is_err());
}

#[test]
fn an_index_counts_in_the_fields_own_order() {
    let axis = axis_with("z", &[100.0, 20.0, 10.0], "m");
    assert_eq!(indices_kept(&axis, "#0"), Ok(vec![0]));
    assert_eq!(indices_kept(&axis, "#0:#1"), Ok(vec![1, 0]));
    assert!(indices_kept(&axis, "#3").is_err());
}

#[test]
fn a_length_is_converted_to_the_coordinates_units_or_refused() {
    let centres = [2.0, 30.0, 2000.0];
    assert_eq!(
        indices_kept(&axis_with("z", &centres, "km"), "2km"),
        Ok(vec![0])
    );
    assert_eq!(
        indices_kept(&axis_with("z", &centres, "meters"), "2km"),
        Ok(vec![2])
    );
    assert!(indices_kept(&axis_with("z", &centres, "hPa"), "2km").is_err());
}

#[test]
fn another_groups_coordinate_gives_indices() {
    let axis = axis_with("other/z", &[0.0, 30.0, 60.0], "m");
    assert_eq!(indices_kept(&axis, "2"), Ok(vec![2]));
    assert_eq!(axis.caption(2), "z = #2");
}

#[test]
fn a_coordinate_in_no_order_is_cut_only_by_an_index() {
    for centres in [[2.0, 5.0, 1.0], [2.0, 3.0, f64::NAN]] {
        let axis = axis_with("z", &centres, "m");
        assert_eq!(axis.extent(), Interval::new(-0.5, 2.5));
        assert_eq!(indices_kept(&axis, "#2"), Ok(vec![2]));
        assert!(indices_kept(&axis, "2").is_err());
    }
}

#[test]
fn rounding_never_moves_a_face_into_another_cell() {
    let mut rng = fastrand::Rng::with_seed(3);
    for _ in 0..1000 {
        let extent = Interval::new(-1e8 * rng.f64(), 1e8 * rng.f64());
        let axis = Axis::even("x", extent, rng.usize(2..500), Units::new("m", 1.0));
        let start = rng.usize(..axis.cell_count());
        let cells = start..rng.usize(start + 1..=axis.cell_count());
        let edges = axis.edges(&cells);
        assert_eq!(axis.cell_at(edges.low).unwrap(), start);
        assert_eq!(axis.cells_within(edges).unwrap(), cells);
    }
}

#[test]
fn positions_outside_are_refused_and_intervals_are_clipped() {
    let axis = axis_with("z", &[0.0, 30.0, 60.0], "deg");
    assert!(axis.cell_at(76.0).is_err());
    assert_eq!(axis.cells_within(Interval::new(-1e9, 20.0)).unwrap(), 0..2);
    assert!(axis.cells_within(Interval::new(80.0, 90.0)).is_err());
    assert!(axis.cells_within(Interval::new(31.0, 29.0)).is_err());
}
