//! Every way of reading cells must give the values that were written for their IDs.

use fastrand::Rng;
use fieldpack_dataset::Dataset;

use crate::testing::{TestFile, assert_fails};

/// Enough cells for several batches of IDs and of values.
const SHAPE: [usize; 3] = [40, 30, 20];
const CELL_COUNT: u64 = 40 * 30 * 20;

fn row_of(id: u64, width: usize) -> impl Iterator<Item = f64> {
    (0..width).map(move |component| (10 * id) as f64 + component as f64)
}

fn rows_of(ids: &[u64], width: usize) -> Vec<f64> {
    ids.iter().flat_map(|&id| row_of(id, width)).collect()
}

/// A mesh whose rows are in random order, with the variable `values`.
fn shuffled_file(width: usize) -> TestFile {
    let mut ids: Vec<u64> = (1..=CELL_COUNT).collect();
    Rng::with_seed(7).shuffle(&mut ids);
    TestFile::default()
        .mesh("SpatialGrid", SHAPE, 1)
        .variable("CellID", 1, &ids)
        .variable("values", width, &rows_of(&ids, width))
}

fn read_cells(dataset: &Dataset, ids: &[u64]) -> Vec<f64> {
    dataset
        .field("values")
        .unwrap()
        .cells(ids)
        .unwrap()
        .to_f64()
}

#[test]
fn few_and_many_cells_are_gathered_in_the_order_asked_for() {
    let mut rng = Rng::with_seed(2);
    let dataset = shuffled_file(3).dataset();
    // The first two are searched for, the third makes the index, and the rest use it.
    for count in [1, 40, 49, 5000, 2] {
        let mut ids: Vec<u64> = (0..count).map(|_| rng.u64(1..=CELL_COUNT)).collect();
        ids[count - 1] = ids[0];
        assert_eq!(read_cells(&dataset, &ids), rows_of(&ids, 3));
    }
}

#[test]
fn all_cells_are_scattered_whatever_their_width() {
    let ids: Vec<u64> = (1..=CELL_COUNT).collect();
    for width in 1..=4 {
        let dataset = shuffled_file(width).dataset();
        let loaded = dataset.field("values").unwrap().loaded().unwrap();
        assert_eq!(loaded.cells(&ids).unwrap().to_f64(), rows_of(&ids, width));
    }
}

#[test]
fn a_search_survives_domains_that_mislead_it() {
    let everywhere = [0.0, 40.0, 0.0, 30.0, 0.0, 20.0];
    let dataset = shuffled_file(1)
        .table("MESH_DOMAIN_SIZES", "mesh=SpatialGrid", 2, &[5u32, 0])
        .table("MESH_DOMAIN_EXTENTS", "mesh=SpatialGrid", 6, &everywhere)
        .dataset();
    assert_eq!(
        read_cells(&dataset, &[17, CELL_COUNT]),
        rows_of(&[17, CELL_COUNT], 1)
    );
}

#[test]
fn ids_may_be_narrower_than_u64() {
    let dataset = TestFile::default()
        .mesh("SpatialGrid", [3, 1, 1], 1)
        .variable("CellID", 1, &[3i32, 1, 2])
        .variable("values", 1, &[30f32, 10.0, 20.0])
        .dataset();
    assert_eq!(read_cells(&dataset, &[2, 3]), [20.0, 30.0]);
    assert_eq!(
        dataset
            .field("CellID")
            .unwrap()
            .read_all()
            .unwrap()
            .to_f64(),
        [1.0, 2.0, 3.0]
    );
}

#[test]
fn a_point_is_found_on_whichever_level_its_leaf_is() {
    // Of two cells, the second is split. Level 1 has the IDs 3 to 18, in rows of four.
    let ids = [18u64, 1, 5, 6, 9, 10, 13, 14, 17];
    let dataset = TestFile::default()
        .table("MESH", "name=SpatialGrid max_refinement_level=1", 1, &ids)
        .mesh("SpatialGrid", [2, 1, 1], 1)
        .variable("CellID", 1, &ids)
        .dataset();
    let points = [[0.9, 0.9, 0.1], [1.1, 0.1, 0.1], [1.9, 0.9, 0.9]];
    assert_eq!(
        dataset.refined_mesh().unwrap().cells_at(&points).unwrap(),
        [1, 5, 18]
    );
    assert_fails(
        dataset.field("CellID").unwrap().cells(&[2]),
        "there is no cell 2",
    );
}

#[test]
fn ids_that_do_not_tile_the_box_are_refused() {
    let with_ids = |ids: &[u64]| {
        let file = TestFile::default().mesh("SpatialGrid", [3, 1, 1], 1);
        file.variable("CellID", 1, ids)
            .open()?
            .field("CellID")?
            .read_all()
    };
    assert_fails(with_ids(&[1, 2]), "lists 2 cells, but level 0 alone has 3");
    assert_fails(with_ids(&[1, 2, 2]), "do not make a mesh");
    assert_fails(with_ids(&[1, 2, 4]), "do not make a mesh");
}
