//! Finding the parts of a dataset by name, and the errors when that fails.

use fieldpack_array::Array;
use fieldpack_runtime::{ErrorKind, error};

use super::*;
use crate::testing::{Leaves, population, unit_grid};

/// A dataset whose variables are all along the dimension `depth`.
fn dataset(variables: &[&str]) -> Dataset {
    let field = |&name: &&str| Field::from_array(name, Array::vector(&[0u8])).with_dims(["depth"]);
    Dataset {
        name: "file".into(),
        fields: variables.iter().map(field).collect(),
        ..Dataset::default()
    }
}

/// The name of the variable that is meant without a name, or the error.
fn only_variable(dataset: &Dataset) -> String {
    match dataset.field_or_only(None) {
        Ok(field) => field.name,
        Err(error) => error.to_string(),
    }
}

/// The name of the population that is meant, or the error.
fn chosen_population(dataset: &Dataset, name: Option<&str>) -> String {
    match dataset.population(name) {
        Ok(population) => population.name.clone(),
        Err(error) => error.to_string(),
    }
}

#[test]
fn a_variable_is_stored_derived_unreadable_or_unknown() {
    let mut dataset = dataset(&["salt", "speed"]);
    dataset.derived = dataset.fields.split_off(1);
    let cause = error!(Unsupported, "it holds text");
    dataset.unreadable.insert("notes".into(), cause.clone());

    assert!(dataset.variables().eq(["salt"]));
    assert_eq!(dataset.field("speed").unwrap().name, "speed");
    assert_eq!(dataset.field("notes").unwrap_err(), cause);
    assert_eq!(
        dataset.field("sped").unwrap_err().to_string(),
        r#"file: there is no variable "sped": did you mean "speed"?"#
    );
}

#[test]
fn the_only_variable_is_found_among_coordinates() {
    assert_eq!(only_variable(&dataset(&["sea/depth", "salt"])), "salt");
    assert_eq!(only_variable(&dataset(&["depth"])), "depth");
    assert_eq!(only_variable(&dataset(&[])), "file: it has no variables");
    assert_eq!(
        only_variable(&dataset(&["depth", "salt", "heat"])),
        "file: it has 2 variables: name one, as in --var salt"
    );
}

#[test]
fn a_population_needs_a_name_only_among_several() {
    let mut dataset = dataset(&[]);
    assert_eq!(
        chosen_population(&dataset, None),
        "file: it has no distributions"
    );

    let cause = error!(Damaged, "it is cut short");
    dataset.unreadable.insert("vdf/alpha".into(), cause);
    assert_eq!(chosen_population(&dataset, None), "it is cut short");

    dataset.populations.push(population("proton", &[]));
    assert_eq!(chosen_population(&dataset, None), "proton");
    assert_eq!(
        chosen_population(&dataset, Some("alpha")),
        "it is cut short"
    );

    dataset.populations.push(population("oxygen", &[]));
    assert_eq!(chosen_population(&dataset, Some("oxygen")), "oxygen");
    assert_eq!(
        chosen_population(&dataset, None),
        "file: name a population: proton or oxygen"
    );
}

#[test]
fn cell_ids_need_a_refined_mesh_and_one_step() {
    let mut dataset = dataset(&[]);
    let uniform = Mesh::Uniform(unit_grid([4, 2, 2]));
    dataset.meshes.insert("fine".into(), uniform);
    assert!(dataset.refined_mesh().is_err());

    let refined = Mesh::Refined(Leaves::half_refined().mesh());
    dataset.meshes.insert("cells".into(), refined);
    assert_eq!(dataset.refined_mesh().unwrap().leaf_count, 9);
    assert_eq!(dataset.grid("cells").unwrap().shape, [2, 1, 1]);
    assert_eq!(dataset.step(1).unwrap_err().kind(), ErrorKind::OutOfRange);

    let series = Series::new(Timeline::counted(2), 0, move |_| Ok(dataset.clone()));
    let run = Dataset::of_series("run".into(), series).unwrap();
    assert!(run.refined_mesh().is_err());
    assert!(run.step(1).unwrap().refined_mesh().is_ok());
}

#[test]
fn the_inputs_include_those_of_every_field_once() {
    let mut dataset = dataset(&["salt", "heat", "wind"]);
    dataset.inputs = vec!["b".into()];
    dataset.mark_fields_as_from(&["c".into(), "b".into()]);
    dataset.fields[1].inputs = [PathBuf::from("a")].into();
    assert_eq!(dataset.all_inputs(), ["a", "b", "c"].map(PathBuf::from));
}
