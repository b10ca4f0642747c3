//! Small datasets for the tests.

use fieldpack_array::{Array, Region};
use fieldpack_dataset::{Dataset, Field, Grid, Point, Series, Staggering, Timeline};
use fieldpack_runtime::Result;

use crate::{FieldOptions, Fields};

/// A grid of unit cubes, from the origin on.
pub(crate) fn unit_grid(shape: [usize; 3]) -> Grid {
    let [x, y, z] = shape.map(|length| length as f64);
    Grid::new(shape, [0.0, 0.0, 0.0, x, y, z]).unwrap()
}

/// A vector on a grid, from its value at each cell's centre.
pub(crate) fn sampled(name: &str, grid: Grid, mut vector_at: impl FnMut(Point) -> Point) -> Field {
    let mut values = Vec::new();
    for cell in Region::whole(&grid.shape).indices() {
        values.extend(vector_at(grid.centre(cell.try_into().unwrap())));
    }
    let values = Array::of(&values, &[&grid.shape[..], &[3]].concat()).unwrap();
    Field::from_array(name, values)
        .on_grid(grid, Staggering::Cell)
        .unwrap()
}

pub(crate) fn dataset_of(field: Field) -> Dataset {
    Dataset::of("test", "test", field)
}

pub(crate) fn series_of(
    times: &[f64],
    step_at: impl Fn(f64) -> Dataset + Send + Sync + 'static,
) -> Dataset {
    let times = times.to_vec();
    let timeline = Timeline {
        times: times.clone(),
        ..Timeline::counted(0)
    };
    let series = Series::new(timeline, 0, move |step| Ok(step_at(times[step])));
    Dataset::of_series("test".into(), series).unwrap()
}

/// A dataset's B, without E.
pub(crate) fn magnetic_fields(dataset: &Dataset) -> Fields {
    let options = FieldOptions {
        electric: Some("none".into()),
        ..FieldOptions::default()
    };
    Fields::of(dataset, &options).unwrap()
}

#[track_caller]
pub(crate) fn assert_fails<T>(outcome: Result<T>, cause: &str) {
    let Err(error) = outcome else {
        panic!("there was no error with {cause:?}");
    };
    assert!(
        error.to_string().contains(cause),
        "{cause:?} is not in: {error}"
    );
}
