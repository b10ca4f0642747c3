//! The JSON that the page's script relies on.

use fieldpack::{Dataset, ErrorKind, dataset::Text};
use serde_json::{Value, json};

use super::{choices::first_to_show, *};
use crate::{
    geometry::Size,
    testing::{Picture, array_field, dataset_of, digits_field, on_unit_cells, series_of},
};

const PLANE: &str = "at=0,0,1.5&shown=0,1&window=1.5,2.5,-9,9&pixels=100,100";
const GREYS: &str = "scale=linear&min=101&max=221&map=grey";

fn alone(dataset: Dataset) -> Inputs {
    Inputs::new(dataset, None).unwrap()
}

/// Four by three by two cells of 1 m, whose values spell their indices.
fn digits() -> Inputs {
    alone(dataset_of([on_unit_cells(
        digits_field([4, 3, 2]),
        [0.0; 3],
    )]))
}

fn list(values: &[f64]) -> Dataset {
    dataset_of([array_field("list", &[values.len()], values)])
}

fn ask(inputs: &Inputs, name: &str, query: &str) -> Value {
    serde_json::from_str(&answer(inputs, name, query).unwrap()).unwrap()
}

fn decode(data_url: &Value) -> Picture {
    let text = data_url.as_str().unwrap();
    let base64 = text.strip_prefix("data:image/png;base64,").unwrap();
    Picture::decode(&BASE64_STANDARD.decode(base64).unwrap())
}

#[test]
fn a_dataset_lists_its_times_and_variables() {
    let series = alone(series_of(digits_field([2, 2, 2]), &[0.5, 2.0]));
    let answer = ask(&series, "dataset", "");
    assert_eq!(answer["time"]["centres"], json!([0.5, 2.0]));
    assert_eq!(answer["variables"], json!(["digits"]));
    assert_eq!(ask(&digits(), "dataset", "")["time"], Value::Null);
}

#[test]
fn the_first_variable_is_a_density_or_else_has_the_most_axes() {
    let fields = [
        array_field("list", &[1], &[0.0]),
        array_field("time_bounds", &[1, 1], &[0.0]),
        array_field("maps", &[1, 1, 1], &[0.0]),
        array_field("proton/vg_rho", &[1], &[0.0]),
    ];
    assert_eq!(first_to_show(&fields).unwrap().name, "proton/vg_rho");
    assert_eq!(first_to_show(&fields[..3]).unwrap().name, "maps");

    let mut names = array_field("names", &[1, 1], &[0.0]);
    names.meaning.text = Some(Text::Bytes);
    assert_eq!(
        first_to_show(&[names, fields[0].clone()]).unwrap().name,
        "list"
    );
}

#[test]
fn a_variable_offers_its_planes_or_else_its_row() {
    let planes = |inputs| ask(&inputs, "variable", "")["planes"].take();
    assert_eq!(planes(digits()), json!([[0, 1], [0, 2], [1, 2]]));
    assert_eq!(planes(alone(list(&[0.0, 1.0]))), json!([[0]]));
    assert_eq!(planes(alone(list(&[0.0]))), json!([]));
}

#[test]
fn a_scale_covers_the_planes_at_both_ends() {
    let answer = ask(&digits(), "scale", "shown=0,1");
    assert_eq!(answer["min"], 0.0);
    assert_eq!(answer["max"], 321.0);
}

#[test]
fn a_map_has_the_cells_that_its_window_touches() {
    let answer = ask(&digits(), "picture", &format!("{PLANE}&{GREYS}"));
    let map = &answer["map"];
    assert_eq!(map["across"], json!({"low": 1.0, "high": 3.0}));
    assert_eq!(map["up"], json!({"low": 0.0, "high": 3.0}));
    assert_eq!(answer["extremes"], json!({"low": 101.0, "high": 221.0}));
    assert_eq!(
        answer["ticks"][0],
        json!({"fraction": 19.0 / 120.0, "label": "120"})
    );

    let picture = decode(&map["image"]);
    assert_eq!(picture.size, Size::new(2, 3));
    assert_eq!(picture.get(0, 2), [0; 3]);
    assert_eq!(picture.get(1, 0), [255; 3]);
    assert_eq!(decode(&map["bar"]).get(0, 0), [255; 3]);
}

#[test]
fn a_long_curve_keeps_its_peaks() {
    let mut values = [0.0; 1000];
    values[123] = 1.0;
    let query = "at=0&shown=0&window=0,999&pixels=10&scale=linear&min=0&max=1";
    let answer = ask(&alone(list(&values)), "picture", query);
    let curve = answer["curve"].as_array().unwrap();
    assert!(curve.len() <= 20);
    assert!(curve.contains(&json!({"position": 123.0, "fraction": 1.0})));
}

#[test]
fn a_value_comes_with_its_cell() {
    let answer = ask(&digits(), "value", "at=3.5,2.1,1");
    assert_eq!(answer["value"], 321.0);
    assert_eq!(answer["place"], "index [3, 2, 1]");
    assert_eq!(answer["position"], json!([3.5, 2.5, 1.5]));
}

#[test]
fn a_marker_that_the_scale_found_is_missing_even_alone() {
    let inputs = alone(list(&[1.0, 2.0, -9999.0]));
    assert_eq!(
        ask(&inputs, "scale", "shown=0")["markers"],
        json!([-9999.0])
    );
    assert_eq!(
        ask(&inputs, "value", "at=2&markers=-9999")["value"],
        "missing"
    );
    let query = format!("at=0&shown=0&window=1.9,2.1&pixels=9&markers=-9999&{GREYS}");
    assert_eq!(ask(&inputs, "picture", &query)["extremes"], Value::Null);
}

#[test]
fn a_store_is_compared_with_a_source_of_the_same_steps() {
    let inputs = Inputs::new(list(&[1.0, 5.0]), Some(list(&[1.0, 4.0]))).unwrap();
    let value = |show| ask(&inputs, "value", &format!("at=1&show={show}"))["value"].take();
    let values = ["store", "source", "error", "relative"].map(value);
    assert_eq!(values, [5.0, 4.0, 1.0, 0.25]);
    let compared = ask(&inputs, "value", "at=1&show=error")["compared"].take();
    assert_eq!(compared, json!({"store": 5.0, "source": 4.0}));

    let cropped = Inputs::new(list(&[5.0]), Some(list(&[1.0, 4.0]))).unwrap();
    assert_eq!(ask(&cropped, "value", "at=0")["compared"], Value::Null);

    let series = series_of(digits_field([2, 2, 2]), &[0.5, 2.0]);
    assert!(Inputs::new(list(&[1.0]), Some(series)).is_err());
}

#[test]
fn wrong_queries_are_blamed_on_the_caller() {
    let changes = [
        ("at=0,0,1.5", "at=0,0"),
        ("at=0,0,1.5", "at=0,0,nan"),
        ("shown=0,1", "shown=1,1"),
        ("shown=0,1", "shown=0,3"),
        ("-9,9", "9,-9"),
        ("pixels=100", "pixels=-1"),
        ("min=101", "min=300"),
        ("min=101", "show=source&min=101"),
    ];
    for (right, wrong) in changes {
        let query = format!("{PLANE}&{GREYS}").replace(right, wrong);
        let error = answer(&digits(), "picture", &query).unwrap_err();
        let is_callers = matches!(error.kind(), ErrorKind::Usage | ErrorKind::OutOfRange);
        assert!(is_callers, "{wrong}: {error}");
    }
}

#[test]
fn only_a_field_in_space_has_marks() {
    let error = answer(&alone(list(&[0.0, 1.0])), "marks", "").unwrap_err();
    assert_eq!(error.to_string(), "list is not on a spatial grid");
}
