//! Whole figures, compared with their data.

use fieldpack::Field;

use super::*;
use crate::{
    ColourOptions, Scale, Size,
    colours::Rgb,
    testing::{Picture, array_field, dataset_of, on_unit_cells, series_of},
};

const BLUE: Rgb = [31, 119, 180];
const ORANGE: Rgb = [255, 127, 14];

fn in_space(name: &str, shape: &[usize], values: &[f64]) -> Field {
    on_unit_cells(array_field(name, shape, values), [0.0; 3])
}

fn map_of(figure: Figure) -> Map {
    match figure.body {
        Body::Map(map) => *map,
        Body::Graph(_) => panic!("it is a graph"),
    }
}

/// The colours down a column of pixels that are among `wanted`, without repeats.
fn colours_down(picture: &Picture, column: usize, wanted: &[Rgb]) -> Vec<Rgb> {
    let mut colours: Vec<Rgb> = (0..picture.size.height)
        .map(|row| picture.get(column, row))
        .filter(|colour| wanted.contains(colour))
        .collect();
    colours.dedup();
    colours
}

#[test]
fn a_map_has_each_cell_in_its_place() {
    let dataset = dataset_of([in_space("heat", &[2, 2, 1], &[1.0, 3.0, 2.0, f64::NAN])]);
    let plot = Plot {
        size: Some(Size::new(600, 400)),
        ..Plot::default()
    };
    let colours = map_of(plot.figure(&dataset).unwrap()).colours;
    let wanted = [1.0, 2.0, 3.0, f64::NAN].map(|value| colours.of_value(value));
    let [one, two, three, missing] = wanted;
    let picture = Picture::decode(&plot.png(&dataset).unwrap());
    assert_eq!(Some(picture.size), plot.size);
    assert_eq!(colours_down(&picture, 200, &wanted[..3]), [three, one]);
    assert!(colours_down(&picture, 400, &wanted).ends_with(&[missing, two]));
}

#[test]
fn a_legend_has_the_colour_of_each_curve() {
    let dataset = dataset_of([in_space("v", &[2, 1, 1, 2], &[1.0, 9.0, 3.0, 6.0])]);
    let picture = Picture::decode(&Plot::default().png(&dataset).unwrap());
    let mut columns: Vec<Vec<Rgb>> = (0..picture.size.width)
        .map(|column| colours_down(&picture, column, &[BLUE, ORANGE]))
        .filter(|colours| colours.len() == 2)
        .collect();
    columns.dedup();
    // The second curve is the higher one, and the legend is to the right of both.
    assert_eq!(columns, [[ORANGE, BLUE], [BLUE, ORANGE]]);
}

#[test]
fn masked_cells_are_left_out_of_the_scale() {
    let dataset = dataset_of([
        in_space("heat", &[2, 2, 1], &[1e6, 2.0, 3.0, 4.0]),
        in_space("vg_boundarytype", &[2, 2, 1], &[2.0, 1.0, 3.0, 4.0]),
    ]);
    let ends = |mask| {
        let mut plot = Plot {
            mask,
            ..Plot::default()
        };
        plot.quantity.variable = Some("heat".into());
        map_of(plot.figure(&dataset).unwrap()).colours.ruler.ends()
    };
    assert_eq!(ends(Mask::InnerBoundary), [2.0, 4.0]);
    assert_eq!(ends(Mask::None), [2.0, 1e6]);
    assert_eq!(ends(Mask::Radius(1.0)), [2.0, 4.0]);
}

#[test]
fn a_little_of_the_other_sign_leaves_all_colours_to_the_rest() {
    let dataset = dataset_of([in_space("heat", &[2, 2, 1], &[-2.0, 10.0, 20.0, 30.0])]);
    let colours = map_of(Plot::default().figure(&dataset).unwrap()).colours;
    assert_eq!(colours.ruler.ends(), [-2.0, 30.0]);
}

#[test]
fn limits_are_the_ends_of_a_scale_with_zero_in_the_middle() {
    let dataset = dataset_of([in_space("heat", &[2, 2, 1], &[-20.0, 10.0, 20.0, 30.0])]);
    let ruler = |scale, min: &str| {
        let mut plot = Plot::default();
        plot.colours.scale = scale;
        plot.set_limits(min.parse().ok(), "9".parse().ok()).unwrap();
        map_of(plot.figure(&dataset).unwrap()).colours.ruler
    };
    assert_eq!(ruler(None, "-1").scale, Scale::Diverging);
    assert_eq!(ruler(None, "-1").ends(), [-1.0, 9.0]);

    let with_knee = ruler(Some(Scale::SignedLog), "0.25");
    assert_eq!(with_knee.knee, 0.25);
    assert_eq!(with_knee.ends(), [-9.0, 9.0]);
}

#[test]
fn a_keogram_has_a_column_for_each_step_at_its_time() {
    let series = series_of(
        in_space("heat", &[3, 1, 1], &[5.0, 6.0, 7.0]),
        &[0.0, 2.0, 10.0],
    );
    let plot = Plot {
        keogram: true,
        cuts: vec!["time=1:20".parse().unwrap()],
        ..Plot::default()
    };
    let cells = map_of(plot.figure(&series).unwrap()).cells;
    assert_eq!(cells.values, [5.0, 5.0, 6.0, 6.0, 7.0, 7.0]);
    assert_eq!(cells.across.edges, [-2.0, 6.0, 14.0]);
    assert_eq!(cells.up.centres, [0.5, 1.5, 2.5]);
}

#[test]
fn times_that_descend_are_not_taken_for_the_numbers_of_steps() {
    let dataset = dataset_of([
        array_field("time", &[3], &[2.0, 1.0, 0.0]).with_dims(["time"]),
        array_field("heat", &[3, 2], &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]).with_dims(["time", "x"]),
    ]);
    let keogram = |cut: &str| {
        let mut plot = Plot {
            keogram: true,
            cuts: vec![cut.parse().unwrap()],
            ..Plot::default()
        };
        plot.quantity.variable = Some("heat".into());
        plot.figure(&dataset)
    };
    assert!(keogram("time=0:1").is_err());
    assert_eq!(
        map_of(keogram("time=#0:#1").unwrap()).cells.values,
        [1.0, 3.0, 2.0, 4.0]
    );
}

#[test]
fn a_movie_reports_each_step_that_it_reads_for_its_scale() {
    let series = series_of(in_space("heat", &[2, 1, 1], &[5.0, 6.0]), &[0.0, 2.0, 10.0]);
    let storyboard = Storyboard::new(&Plot::default(), &series).unwrap();
    let mut reports = Vec::new();
    let mut report = |done, total| {
        reports.push((done, total));
        Ok(())
    };
    storyboard.into_movie(&mut report).unwrap();
    assert_eq!(reports, [(1, 3), (2, 3)]);
}

#[test]
fn field_lines_do_not_follow_fill_values() {
    let vectors = in_space("wind", &[2, 2, 1, 3], &[-5.0; 12]).with_attr("_FillValue", -5.0);
    let plot = Plot {
        field_lines: Some(Variable::Named("wind".into())),
        ..Plot::default()
    };
    let figure = plot.figure(&dataset_of([vectors])).unwrap();
    assert!(figure.marks[0].paths.is_empty());
}

#[test]
fn any_values_can_be_printed_with_contours_on_any_scale() {
    let cases = [
        [f64::NAN; 4],
        [0.0; 4],
        [f64::MIN, f64::MAX, 0.0, 1.0],
        [5e-324, 0.0, 0.0, 1e-323],
    ];
    let on_each_scale = |values| Scale::ALL.map(|scale| (values, scale));
    for (values, scale) in cases.iter().flat_map(on_each_scale) {
        for shape in [[2, 2, 1], [4, 1, 1]] {
            let plot = Plot {
                colours: ColourOptions {
                    scale: Some(scale),
                    ..ColourOptions::default()
                },
                contours: (shape[1] > 1).then(Contours::default),
                size: Some(Size::new(200, 200)),
                ..Plot::default()
            };
            let dataset = dataset_of([in_space("heat", &shape, values)]);
            let svg = String::from_utf8(plot.file(&dataset, Format::Svg).unwrap()).unwrap();
            let mut lines = svg.lines().filter(|line| !line.starts_with("<image"));
            let is_broken = |line: &&str| line.contains("NaN") || line.contains("inf");
            assert_eq!(lines.find(is_broken), None, "{values:?} {scale:?}");
        }
    }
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
