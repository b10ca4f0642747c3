//! What `verify` must not let through.

use fastrand::Rng;
use fieldpack::{Array, Bound, Dataset, ErrorKind, Field, PackOptions, VerifyOptions, silent};

use crate::{
    checks::{TempStore, with_bound},
    sources::{counts, dataset, noisy_wave, random_levels, refined_dataset, series},
};

#[track_caller]
fn assert_refused(store: &TempStore, source: &Dataset, words: &str) {
    let fault = store.verify(Some(source)).unwrap_err();
    assert_eq!(fault.kind(), ErrorKind::Damaged);
    assert!(fault.to_string().contains(words), "{fault}");
}

#[test]
fn a_changed_bit_in_any_file_is_found() {
    let mut random = Rng::with_seed(1);
    let levels = random_levels(&mut random);
    let source = series(
        (0..3)
            .map(|_| refined_dataset(&mut random, levels))
            .collect(),
    );
    let store = TempStore::of(&source, &with_bound(Bound::Abs(1e-3)));
    for (file, bytes) in store.files() {
        for _ in 0..4 {
            let offset = random.usize(..bytes.len());
            let mut damaged = bytes.clone();
            damaged[offset] ^= 1 << random.u8(..8);
            store.write(&file, &damaged);
            assert!(
                store.verify(None).is_err(),
                "byte {offset} of {}",
                file.display()
            );
        }
        store.write(&file, &bytes);
    }
    store.verify(None).unwrap();
}

#[test]
fn each_step_is_held_to_the_bound_of_its_own_range() {
    let ramp = |scale: f32, error: f32| {
        let mut values: Vec<f32> = (0..1600)
            .map(|index| scale * index as f32 / 1600.0)
            .collect();
        values[45] += error;
        dataset(vec![Field::from_array(
            "ramp",
            Array::of(&values, &[40, 40]).unwrap(),
        )])
    };
    let source = series(vec![ramp(1000.0, 0.0), ramp(1.0, 0.0)]);
    let store = TempStore::of(&source, &with_bound(Bound::RelRange(1e-3)));

    // This error is well within the bound of the first step, which is the one that is recorded.
    let other = series(vec![ramp(1000.0, 0.0), ramp(1.0, 0.01)]);
    assert_refused(&store, &other, "ramp differs from source: at [1, 5]");
}

#[test]
fn a_store_must_have_all_of_its_source_unless_that_is_waived() {
    let mut random = Rng::with_seed(2);
    let heat = noisy_wave(&mut random, "heat", &[8, 8], 1.0);
    let store = TempStore::of(&dataset(vec![heat.clone()]), &PackOptions::default());

    let with_units = dataset(vec![heat.clone().with_attr("units", "K")]);
    assert_refused(&store, &with_units, "it lacks the attribute units of heat");
    let transposed = dataset(vec![noisy_wave(&mut random, "heat", &[4, 16], 1.0)]);
    assert_refused(&store, &transposed, "instead of float32 [4, 16]");
    let twice = series(vec![dataset(vec![heat.clone()]); 2]);
    assert_refused(&store, &twice, "its 1 steps are not the 2");

    let with_more = dataset(vec![heat, counts(&mut random, "count", &[3])]);
    assert_refused(&store, &with_more, "it lacks count");
    let options = VerifyOptions {
        skip: vec!["count".into()],
        ..VerifyOptions::default()
    };
    let verified = fieldpack::verify_with(store.path(), Some(&with_more), &options, &mut silent);
    assert_eq!(verified.unwrap().left_out, ["count"]);
}

#[test]
fn a_store_is_not_compared_with_itself() {
    let source = dataset(vec![counts(&mut Rng::with_seed(3), "count", &[3])]);
    let store = TempStore::of(&source, &PackOptions::default());
    assert_eq!(
        store.verify(Some(&store.open())).unwrap_err().kind(),
        ErrorKind::Usage
    );
}
