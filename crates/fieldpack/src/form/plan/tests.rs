use fastrand::Rng;
use fieldpack_array::DataType;
use fieldpack_dataset::Staggering;

use super::*;
use crate::form::{stored_names, test_meshes};

fn zeros(name: &str, data_type: DataType, shape: &[usize]) -> Field {
    Field::from_array(name, Array::zeros(data_type, shape).unwrap())
}

fn dataset(fields: Vec<Field>) -> Dataset {
    Dataset {
        fields,
        ..Dataset::default()
    }
}

fn plan_all(dataset: &Dataset, timeline: Option<&Timeline>) -> StorePlan {
    StorePlan::new(
        dataset,
        timeline,
        &stored_names(dataset),
        FileNameCase::Sensitive,
    )
}

fn array_paths(plan: &StorePlan) -> Vec<&str> {
    let arrays = plan.fields.iter().flat_map(|field| &field.arrays);
    arrays.map(|array| array.path.as_str()).collect()
}

#[test]
fn a_variable_brings_its_coordinates_but_no_other_variable() {
    let source = dataset(vec![
        zeros("lat", DataType::F32, &[2000]).with_dims(["lat"]),
        zeros("heat", DataType::F32, &[2000]).with_dims(["lat"]),
        zeros("wind", DataType::F32, &[2000]).with_dims(["lat"]),
    ]);
    let plan = StorePlan::new(&source, None, &["heat".into()], FileNameCase::Sensitive);
    assert_eq!(array_paths(&plan), ["lat", "heat"]);
    assert_eq!(plan.fields[0].kind, FieldKind::Coordinate);
    assert!(!plan.fields[0].takes_shared_bound && plan.fields[1].takes_shared_bound);
}

#[test]
fn integers_scalars_and_short_lists_do_not_take_the_shared_bound() {
    assert!(is_worth_a_bound(&zeros("long", DataType::F32, &[1025])));
    assert!(is_worth_a_bound(&zeros("table", DataType::F64, &[2, 2])));
    assert!(!is_worth_a_bound(&zeros("short", DataType::F32, &[1024])));
    assert!(!is_worth_a_bound(&zeros("scalar", DataType::F32, &[])));
    assert!(!is_worth_a_bound(&zeros(
        "counts",
        DataType::U32,
        &[50, 50]
    )));
}

#[test]
fn a_made_up_dimension_has_one_length() {
    let source = dataset(vec![
        zeros("first", DataType::U8, &[2, 3]),
        zeros("second", DataType::U8, &[2, 5]),
    ]);
    let plan = plan_all(&source, None);
    assert_eq!(
        plan.fields[0].in_step(&source).unwrap().dims(),
        ["dim_0", "dim_1"]
    );
    assert_eq!(
        plan.fields[1].in_step(&source).unwrap().dims(),
        ["dim_0", "dim_1_5"]
    );
}

#[test]
fn each_group_of_a_series_gets_a_time_axis_unless_the_steps_are_only_counted() {
    let names = ["top", "air/heat", "sea/time"];
    let source = dataset(names.map(|name| zeros(name, DataType::U8, &[2])).into());
    let mut timeline = Timeline::counted(3);
    assert_eq!(array_paths(&plan_all(&source, Some(&timeline))), names);

    timeline.is_counted = false;
    let plan = plan_all(&source, Some(&timeline));
    assert_eq!(
        array_paths(&plan),
        ["air/time", "time", "top", "air/heat", "sea/time"]
    );
    assert!(!plan.fields[0].is_per_step() && plan.fields[2].is_per_step());
}

#[test]
fn a_mesh_yields_to_the_sources_names_and_its_variables_to_its_axes() {
    let grid = test_meshes::unit_grid([2, 2, 2]);
    let mut on_mesh = zeros("x", DataType::F32, &[2, 2, 2])
        .on_grid(grid, Staggering::Cell)
        .unwrap();
    on_mesh.mesh = Some("box".into());
    let mut source = dataset(vec![on_mesh, zeros("box", DataType::U8, &[2])]);
    source.meshes.insert("box".into(), Mesh::Uniform(grid));
    source.meshes.insert("unused".into(), Mesh::Uniform(grid));

    let plan = plan_all(&source, None);
    assert_eq!(
        array_paths(&plan),
        ["box_2/x", "box_2/y", "box_2/z", "box_2/x_2", "box"]
    );
    assert!(plan.fields[3].notes_name && !plan.fields[4].notes_name);
}

#[test]
fn a_refined_variable_has_one_name_in_both_groups() {
    let mesh = test_meshes::RandomMesh::with_depth(&mut Rng::with_seed(1), 2);
    let mut variable = mesh.variable();
    variable.name = "cell_id".into();
    variable.mesh = Some("cells".into());
    let mut source = dataset(vec![variable]);
    source
        .meshes
        .insert("cells".into(), Mesh::Refined(mesh.mesh));

    let expected = [
        "vg/bricks",
        "vg/level0/cell_state",
        "vg/level0/x",
        "vg/level0/y",
        "vg/level0/z",
        "vg/cells/cell_id",
        "vg/level0/cell_id_2",
        "vg/cells/cell_id_2",
    ];
    assert_eq!(array_paths(&plan_all(&source, None)), expected);
}
