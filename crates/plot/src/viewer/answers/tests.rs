//! The JSON that the page's script relies on.

use fieldpack::ErrorKind;
use serde_json::{Value, json};

use super::*;
use crate::testing::{Picture, array_field, dataset_of, digits_field, on_unit_cells, series_of};

const SLICE: &str = "at=0,0,1.5&shown=0,1&window=1.5,2.5,-9,9&pixels=100,100";

/// Four by three by two cells of 1 m, whose values spell their indices.
fn digits() -> Dataset {
    dataset_of([on_unit_cells(digits_field([4, 3, 2]), [0.0; 3])])
}

fn ask(dataset: &Dataset, name: &str, query: &str) -> Value {
    serde_json::from_str(&answer(dataset, name, query).unwrap()).unwrap()
}

fn decode(data_url: &Value) -> Picture {
    let text = data_url.as_str().unwrap();
    let base64 = text.strip_prefix("data:image/png;base64,").unwrap();
    Picture::decode(&BASE64_STANDARD.decode(base64).unwrap())
}

#[test]
fn a_dataset_lists_its_times_and_variables() {
    let series = series_of(digits_field([2, 2, 2]), &[0.5, 2.0]);
    let answer = ask(&series, "dataset", "");
    assert_eq!(answer["times"], json!([0.5, 2.0]));
    assert_eq!(answer["variables"], json!(["digits"]));
    assert_eq!(
        answer["scales"],
        json!(["linear", "log", "diverging", "symlog"])
    );
    assert_eq!(ask(&digits(), "dataset", "")["times"], Value::Null);
}

#[test]
fn the_first_variable_is_a_density_or_else_a_map() {
    let fields = [
        array_field("list", &[1], &[0.0]),
        array_field("map", &[1, 1], &[0.0]),
        array_field("volume", &[1, 1, 1], &[0.0]),
        array_field("proton/vg_rho", &[1], &[0.0]),
    ];
    assert_eq!(first_to_show(&fields).unwrap().name, "proton/vg_rho");
    assert_eq!(first_to_show(&fields[..3]).unwrap().name, "map");
}

#[test]
fn a_variable_describes_its_axes() {
    let dataset = dataset_of([array_field("list", &[2], &[0.0, 1.0])]);
    let expected = json!({
        "axes": [{"name": "dim_0", "low": -0.5, "high": 1.5, "cells": 2, "units": "index"}],
        "components": 1,
        "spatial": false,
        "ionosphere": false,
    });
    assert_eq!(ask(&dataset, "variable", ""), expected);
}

#[test]
fn a_slice_has_the_cells_that_its_window_touches() {
    let answer = ask(&digits(), "slice", &format!("{SLICE}&map=grey"));
    assert_eq!(answer["window"], json!([[1.0, 3.0], [0.0, 3.0]]));
    assert_eq!(answer["scale"], "linear");
    assert_eq!(answer["min"], 101.0);
    assert_eq!(answer["max"], 221.0);
    assert_eq!(answer["ticks"][0], json!([19.0 / 120.0, "120"]));

    let picture = decode(&answer["picture"]);
    assert_eq!(picture.size, Size::new(2, 3));
    assert_eq!(picture.get(0, 2), [0; 3]);
    assert_eq!(picture.get(1, 0), [255; 3]);
    assert_eq!(decode(&answer["bar"]).get(0, 0), [255; 3]);
}

#[test]
fn a_value_comes_with_its_index() {
    let expected = json!({"value": 321.0, "index": [3, 2, 1], "cell": null});
    assert_eq!(ask(&digits(), "value", "at=3.5,2.1,1"), expected);

    let missing = dataset_of([array_field("list", &[1], &[f64::NAN])]);
    assert_eq!(ask(&missing, "value", "at=0")["value"], "NaN");
}

#[test]
fn a_figure_is_never_too_small_to_draw() {
    let answer = ask(&digits(), "plot", "pixels=1,250");
    assert_eq!(decode(&answer["picture"]).size, Size::new(200, 250));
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
    ];
    for (right, wrong) in changes {
        let error = answer(&digits(), "slice", &SLICE.replace(right, wrong)).unwrap_err();
        let is_callers = matches!(error.kind(), ErrorKind::Usage | ErrorKind::OutOfRange);
        assert!(is_callers, "{wrong}: {error}");
    }
}

#[test]
fn only_a_field_in_space_has_a_nearest_distribution() {
    let dataset = dataset_of([array_field("list", &[2], &[0.0, 1.0])]);
    let error = answer(&dataset, "vdf", "at=0&pixels=300,300").unwrap_err();
    assert_eq!(error.to_string(), "list is not on a spatial grid");
}
