//! Small fields and datasets in memory, for the tests of this crate.

use std::io::Cursor;

use fieldpack::{
    Array, Dataset, Field, Grid, Point,
    dataset::{Series, Staggering, Timeline},
};

use crate::{Size, colours::Rgb};

pub(crate) fn array_field(name: &str, shape: &[usize], values: &[f64]) -> Field {
    Field::from_array(name, Array::of(values, shape).unwrap())
}

/// A field whose value at `[i, j, k]` has those digits: `100 i + 10 j + k`.
pub(crate) fn digits_field(shape: [usize; 3]) -> Field {
    let mut values = Vec::new();
    for i in 0..shape[0] {
        for j in 0..shape[1] {
            for k in 0..shape[2] {
                values.push((100 * i + 10 * j + k) as f64);
            }
        }
    }
    array_field("digits", &shape, &values)
}

/// Puts a field in space, on cells of 1 m that start at the corner `low`.
pub(crate) fn on_unit_cells(field: Field, low: Point) -> Field {
    let shape: [usize; 3] = std::array::from_fn(|axis| field.shape()[axis]);
    let grid = Grid {
        shape,
        low,
        high: std::array::from_fn(|axis| low[axis] + shape[axis] as f64),
        periodic: [false; 3],
    };
    let field = field.on_grid(grid, Staggering::Cell).unwrap();
    field.with_dims(["x", "y", "z"])
}

pub(crate) fn dataset_of(fields: impl IntoIterator<Item = Field>) -> Dataset {
    Dataset {
        name: "runs/test.vlsv".into(),
        inputs: vec!["runs/test.vlsv".into()],
        fields: fields.into_iter().collect(),
        ..Dataset::default()
    }
}

/// A series whose steps are all alike.
pub(crate) fn series_of(field: Field, times: &[f64]) -> Dataset {
    let mut timeline = Timeline::counted(times.len());
    timeline.times = times.to_vec();
    let series = Series::new(timeline, 0, move |_| Ok(dataset_of([field.clone()])));
    Dataset::of_series("series".into(), series).unwrap()
}

/// A decoded PNG file.
pub(crate) struct Picture {
    /// In rows from the top down.
    pub pixels: Vec<Rgb>,
    pub size: Size,
}

impl Picture {
    pub fn decode(file: &[u8]) -> Self {
        let mut reader = png::Decoder::new(Cursor::new(file)).read_info().unwrap();
        let mut pixels = vec![[0; 3]; reader.output_buffer_size().unwrap() / 3];
        let frame = reader.next_frame(pixels.as_flattened_mut()).unwrap();
        let size = Size::new(frame.width as usize, frame.height as usize);
        Self { pixels, size }
    }

    pub fn get(&self, column: usize, row: usize) -> Rgb {
        self.pixels[row * self.size.width + column]
    }
}
