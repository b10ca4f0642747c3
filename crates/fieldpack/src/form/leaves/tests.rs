use fastrand::Rng;
use fieldpack_runtime::ErrorKind;

use super::*;
use crate::form::{
    ArrayPart,
    test_meshes::{RandomMesh, values_of},
};

fn stored_mesh(mesh: &RefinedMesh) -> StoredMesh {
    let table = brick_table(mesh).unwrap();
    let brick_count = table.shape()[0];
    StoredMesh::new(mesh.levels, table, brick_count).unwrap()
}

/// The variable of `source`, after a trip through the arrays that would be stored.
fn restored_variable(source: &RandomMesh) -> Field {
    let levels = source.mesh.levels;
    let array = |part: ArrayPart| part.of(&source.variable()).unwrap().read_all().unwrap();
    let overview = Field::from_array("v", array(ArrayPart::Overview)).with_dims([
        "x",
        "y",
        "z",
        "component_2",
    ]);
    let finer =
        Field::from_array("v", array(ArrayPart::FinerLeaves)).with_dims(["cell", "component_2"]);

    let stored = stored_mesh(&source.mesh);
    let cells = StoredCells::new(&stored, overview, Some(finer)).unwrap();
    let mesh = RefinedMesh::new("store".into(), levels, source.leaves.len(), stored);
    mesh.variable("v", DataType::F64, Some(2), cells).unwrap()
}

#[test]
fn leaves_come_back_one_by_one_and_all_at_once() {
    let mut random = Rng::with_seed(1);
    for _ in 0..40 {
        let source = RandomMesh::new(&mut random);
        let variable = restored_variable(&source);

        let some: Vec<u64> = (0..20)
            .map(|_| *random.choice(&source.leaves).unwrap())
            .collect();
        assert_eq!(variable.cells(&some).unwrap().to_f64(), values_of(&some));
        assert_eq!(
            variable.refined_mesh().unwrap().leaves().unwrap(),
            source.leaves
        );
        let all = variable.loaded().unwrap().cells(&source.leaves).unwrap();
        assert_eq!(all.to_f64(), values_of(&source.leaves));
    }
}

#[test]
fn the_arrays_for_other_programs_describe_the_leaves() {
    let mut random = Rng::with_seed(2);
    for _ in 0..40 {
        let source = RandomMesh::new(&mut random);
        let levels = source.mesh.levels;

        let ids = cell_ids(&source.mesh).unwrap().read_all().unwrap();
        let ids: Vec<u64> = ids.values::<u32>().iter().map(|&id| id.into()).collect();
        let finer = ArrayPart::FinerLeaves.of(&source.variable()).unwrap();
        assert_eq!(finer.read_all().unwrap().to_f64(), values_of(&ids));
        let finer_leaves = source.leaves.iter().filter(|&&id| id >= levels.ids(0).end);
        assert_eq!(ids.len(), finer_leaves.count());

        let states = cell_states(&source.mesh).unwrap().read_all().unwrap();
        for (cell, &state) in Region::whole(states.shape()).indices().zip(states.bytes()) {
            let is_leaf = source.is_leaf(levels.id(0, cell.try_into().unwrap()));
            assert_eq!(state, if is_leaf { 1 } else { 2 });
        }
    }
}

#[test]
fn a_damaged_table_of_bricks_is_refused() {
    let source = RandomMesh::with_depth(&mut Rng::with_seed(3), 2);
    let levels = source.mesh.levels;
    let table = brick_table(&source.mesh).unwrap().read_all().unwrap();
    let brick_count = table.shape()[0];
    let fault = |rows: &[u64], claimed_count| {
        let table = Array::of(rows, &[rows.len() / COLUMNS, COLUMNS]).unwrap();
        let mesh = StoredMesh::new(levels, Field::from_array(BRICKS, table), claimed_count);
        mesh.and_then(|mesh| mesh.index())
            .err()
            .map(|fault| fault.kind())
    };

    let padded = [table.values::<u64>(), &[0; COLUMNS]].concat();
    assert_eq!(fault(&padded, brick_count), None);
    assert_eq!(fault(&padded, brick_count + 1), Some(ErrorKind::Damaged));
    assert_eq!(fault(&padded, brick_count + 2), Some(ErrorKind::Damaged));

    let mut with_wrong_place = padded;
    with_wrong_place[2] += 1;
    assert_eq!(
        fault(&with_wrong_place, brick_count),
        Some(ErrorKind::Damaged)
    );
}
