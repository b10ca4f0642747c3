//! Variables on meshes.

use fastrand::Rng;
use fieldpack::{
    Bound, Dataset, Grid, PackOptions,
    dataset::{Mesh, Staggering},
};

use crate::{
    checks::{TempStore, assert_has_variables, assert_within, random_bound, with_bound},
    sources::{dataset, noisy_wave, random_levels, refined_dataset, series},
};

#[track_caller]
fn assert_has_leaves(stored: &Dataset, source: &Dataset, bound: Bound) {
    let stored_mesh = stored.refined_mesh().unwrap();
    let source_mesh = source.refined_mesh().unwrap();
    assert_eq!(stored_mesh.levels, source_mesh.levels);
    let leaves = source_mesh.leaves().unwrap();
    assert_eq!(stored_mesh.leaves().unwrap(), leaves);

    let flow = |dataset: &Dataset| dataset.field("flow").unwrap().cells(leaves).unwrap();
    assert_within(&flow(stored), &flow(source), bound);
}

#[test]
fn a_uniform_mesh_keeps_its_grid() {
    let mut grid = Grid::new([5, 1, 9], [-1.0, 0.0, 0.1, 1.0, 3.0, 0.7]).unwrap();
    grid.periodic = [true, false, true];
    let field = noisy_wave(&mut Rng::with_seed(1), "proton/b", &[5, 1, 9, 3], 1.0);
    let mut field = field.on_grid(grid, Staggering::Cell).unwrap();
    field.mesh = Some("fsgrid".into());
    let mut source = dataset(vec![field]);
    source.meshes.insert("fsgrid".into(), Mesh::Uniform(grid));

    let store = TempStore::of(&source, &PackOptions::default());
    assert_has_variables(&store.open(), &source, Bound::Lossless);
    assert_eq!(
        store.open().field("proton/b").unwrap().grid().unwrap(),
        grid
    );
}

#[test]
fn each_leaf_of_a_refined_mesh_comes_back_within_its_bound() {
    let mut random = Rng::with_seed(2);
    for _ in 0..20 {
        let levels = random_levels(&mut random);
        let source = refined_dataset(&mut random, levels);
        let bound = random_bound(&mut random);
        assert_has_leaves(
            &TempStore::of(&source, &with_bound(bound)).open(),
            &source,
            bound,
        );
    }
}

#[test]
fn a_refined_mesh_may_change_from_step_to_step() {
    let mut random = Rng::with_seed(3);
    for _ in 0..12 {
        let levels = random_levels(&mut random);
        let steps: Vec<Dataset> = (0..5)
            .map(|_| refined_dataset(&mut random, levels))
            .collect();
        let bound = random_bound(&mut random);
        let store = TempStore::of(&series(steps.clone()), &with_bound(bound));
        let stored = store.open();
        for (index, expected) in steps.iter().enumerate() {
            assert_has_leaves(&stored.step(index).unwrap(), expected, bound);
        }
    }
}

#[test]
fn distributions_come_back_block_by_block() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/bulk.vlsv");
    let source = fieldpack::open(path).unwrap();
    let options = PackOptions {
        variables: vec!["vdf/proton".into()],
        ..with_bound(Bound::RelValue(1e-2))
    };
    let store = TempStore::new();
    store.pack(&source, &options);
    let stored = store.open();

    let cells = source.populations[0].cells().unwrap();
    assert!(!cells.is_empty());
    assert_eq!(stored.populations[0].cells().unwrap(), cells);
    for &cell in cells {
        let found = stored.vdf(cell, None).unwrap().blocks;
        let expected = source.vdf(cell, None).unwrap().blocks;
        assert_eq!(found.ids, expected.ids);
        assert_within(&found.values, &expected.values, options.bound);
    }
}
