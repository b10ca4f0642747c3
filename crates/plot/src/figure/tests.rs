//! Whole figures, decoded again and compared with their data.

use glam::DVec2;

use super::{
    layout::{Frame, Layout, OVERSAMPLING},
    *,
};
use crate::{
    ColourOptions, Limits, Size,
    colours::Rgb,
    testing::{Picture, array_field, dataset_of, on_unit_cells},
};

const SIZE: Option<Size> = Some(Size::new(600, 400));
const BLUE: Rgb = [31, 119, 180];
const ORANGE: Rgb = [255, 127, 14];

/// A figure as its reader sees it.
struct Drawn {
    picture: Picture,
    layout: Layout,
}

impl Drawn {
    fn new(plot: &Plot, dataset: &Dataset, frame: Frame) -> Self {
        Self {
            picture: Picture::decode(&plot.png(dataset).unwrap()),
            layout: Layout::new(plot.size, frame).unwrap(),
        }
    }

    /// The colour at fractions of the frame.
    fn colour_at(&self, x: f64, y: f64) -> Rgb {
        let pixel = self.layout.pixel_at(DVec2::new(x, y)) / OVERSAMPLING as f64;
        self.picture.get(pixel.x as usize, pixel.y as usize)
    }
}

/// A graph from 0 to 10 of a row of two vectors, `(1, 9)` and `(3, 6)`.
fn graph_of_two_components() -> Drawn {
    let vectors = array_field("v", &[2, 1, 1, 2], &[1.0, 9.0, 3.0, 6.0]);
    let dataset = dataset_of([on_unit_cells(vectors, [0.0; 3])]);
    let plot = Plot {
        colours: ColourOptions {
            limits: Limits {
                min: Some(0.0),
                max: Some(10.0),
            },
            ..ColourOptions::default()
        },
        size: Some(Size::new(900, 600)),
        ..Plot::default()
    };
    Drawn::new(&plot, &dataset, Frame::Graph)
}

#[test]
fn a_map_has_each_cell_in_its_place() {
    let field = array_field("heat", &[2, 2, 1], &[0.0, 0.0, 1.0, f64::NAN]);
    let dataset = dataset_of([on_unit_cells(field, [0.0; 3])]);
    let plot = Plot {
        colours: ColourOptions {
            map: Some("grey".parse().unwrap()),
            ..ColourOptions::default()
        },
        size: SIZE,
        ..Plot::default()
    };
    let drawn = Drawn::new(&plot, &dataset, Frame::Map { aspect: 1.0 });
    assert_eq!(Some(drawn.picture.size), SIZE);
    assert_eq!(drawn.colour_at(0.25, 0.25), [0; 3]);
    assert_eq!(drawn.colour_at(0.25, 0.75), [0; 3]);
    assert_eq!(drawn.colour_at(0.75, 0.25), [255; 3]);
    assert_eq!(drawn.colour_at(0.75, 0.75), [190; 3]);
}

#[test]
fn a_graph_has_a_curve_for_each_component() {
    let drawn = graph_of_two_components();
    assert_eq!(drawn.colour_at(0.25, 0.1), BLUE);
    assert_eq!(drawn.colour_at(0.75, 0.3), BLUE);
    assert_eq!(drawn.colour_at(0.25, 0.9), ORANGE);
    assert_eq!(drawn.colour_at(0.75, 0.6), ORANGE);
}

#[test]
fn a_legend_has_the_colour_of_each_curve() {
    let drawn = graph_of_two_components();
    // This column of pixels is to the right of the frame, and runs from its top down.
    let x = 1.0 + drawn.layout.fractions(35.0).x;
    let colours = (0..1000).map(|step| drawn.colour_at(x, 1.0 - f64::from(step) / 1000.0));
    let mut swatches: Vec<Rgb> = colours
        .filter(|colour| [BLUE, ORANGE].contains(colour))
        .collect();
    swatches.dedup();
    assert_eq!(swatches, [BLUE, ORANGE]);
}

#[test]
fn a_refusal_names_the_dataset() {
    let dataset = dataset_of([array_field("heat", &[2], &[0.0, 1.0])]);
    let plot = Plot {
        subject: Subject::TimeSeries([0.0; 3]),
        ..Plot::default()
    };
    let message = plot.png(&dataset).unwrap_err().to_string();
    assert!(message.starts_with("runs/test.vlsv: it has one time only"));
}
