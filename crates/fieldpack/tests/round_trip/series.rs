//! Series of plain arrays.

use fastrand::Rng;
use fieldpack::{Dataset, PackOptions, silent};

use crate::{
    checks::{TempStore, assert_has_variables, random_bound, with_bound},
    sources::{counts, dataset, noisy_wave, series},
};

/// A step whose range and attributes are often not those of the others.
fn random_step(random: &mut Rng) -> Dataset {
    let magnitude = 10f64.powi(random.i32(-2..2));
    let mut heat = noisy_wave(random, "air/heat", &[12, 10], magnitude);
    if random.bool() {
        heat = heat.with_attr("valid_max", random.u32(100..102));
    }
    let mut step = dataset(vec![heat, counts(random, "count", &[])]);
    if random.bool() {
        step.attrs.insert("solver".into(), random.u8(..2).into());
    }
    step
}

#[test]
fn each_step_comes_back_with_its_own_bound_and_attributes() {
    let mut random = Rng::with_seed(1);
    for _ in 0..15 {
        let step_count = random.usize(1..20);
        let steps: Vec<Dataset> = (0..step_count).map(|_| random_step(&mut random)).collect();
        let source = series(steps.clone());
        let mut options = with_bound(random_bound(&mut random));
        options.write.no_shards = random.u8(..4) == 0;

        let store = TempStore::of(&source, &options);
        let stored = store.open();
        let timeline = |dataset: &Dataset| dataset.series.as_ref().unwrap().timeline().clone();
        assert_eq!(timeline(&stored), timeline(&source));
        for (index, expected) in steps.iter().enumerate() {
            let found = stored.step(index).unwrap();
            assert_eq!(found.attrs, expected.attrs);
            assert_has_variables(&found, expected, options.bound);
        }
    }
}

#[test]
fn small_steps_share_their_shards() {
    let mut random = Rng::with_seed(2);
    let source = series((0..50).map(|_| random_step(&mut random)).collect());
    let files = TempStore::of(&source, &PackOptions::default()).files();
    let of_heat = files
        .keys()
        .filter(|path| path.starts_with("store.zarr/air/heat"));
    // Its metadata and one shard.
    assert_eq!(of_heat.count(), 2);
}

/// Such is a store of `fg_b` alone that was repacked from format 1.
#[test]
fn a_store_without_the_refined_mesh_matches_its_files_and_grows() {
    let step_at = |time: f64| {
        let mut step = fieldpack::open("../../examples/bulk.vlsv").unwrap();
        step.fields.retain(|field| field.name == "fg_b");
        step.derived.clear();
        step.populations.clear();
        step.attrs.insert("time".into(), time.into());
        step
    };
    let mut without_mesh = step_at(0.0);
    without_mesh.meshes.shift_remove("SpatialGrid");

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("store.zarr");
    let options = PackOptions {
        append: true,
        ..PackOptions::default()
    };
    fieldpack::pack(&without_mesh, &path, &options, &mut silent).unwrap();
    for time in [0.0, 1.0] {
        fieldpack::pack(&step_at(time), &path, &options, &mut silent).unwrap();
        fieldpack::verify(&path, Some(&step_at(time)), &mut silent).unwrap();
    }
    let stored = fieldpack::open(&path).unwrap();
    assert_eq!(stored.step_count(), 2);
    assert!(stored.field("fg_j").is_ok());
}
