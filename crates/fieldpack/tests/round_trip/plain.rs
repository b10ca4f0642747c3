//! Datasets of plain arrays.

use fastrand::Rng;
use fieldpack::{Bound, Order, PackOptions};

use crate::{
    checks::{TempStore, assert_has_variables, largest_error, random_bound, with_bound},
    sources::{counts, dataset, noisy_wave},
};

#[test]
fn arrays_of_any_shape_and_name_come_back_within_their_bound() {
    let mut random = Rng::with_seed(1);
    for _ in 0..30 {
        let mut fields = Vec::new();
        for name in ["heat", "sea/salt", "sea/u?", "sea/u_", "zarr.json"] {
            let rank = random.usize(..5);
            let shape: Vec<usize> = (0..rank).map(|_| random.usize(..14)).collect();
            fields.push(if random.u8(..4) == 0 {
                counts(&mut random, name, &shape)
            } else {
                let magnitude = 10f64.powi(random.i32(-3..3));
                noisy_wave(&mut random, name, &shape, magnitude)
            });
        }
        let source = dataset(fields);
        let mut options = with_bound(random_bound(&mut random));
        options.write.no_shards = random.u8(..4) == 0;

        let store = TempStore::of(&source, &options);
        assert_has_variables(&store.open(), &source, options.bound);
    }
}

#[test]
fn any_chunks_and_order_give_the_same_values() {
    let mut random = Rng::with_seed(2);
    let source = dataset(vec![noisy_wave(&mut random, "heat", &[9, 17, 12], 1.0)]);
    for _ in 0..15 {
        let mut axes = vec![0, 1, 2];
        random.shuffle(&mut axes);
        let mut options = with_bound(random_bound(&mut random));
        options.chunks = Some((0..3).map(|_| random.usize(1..20)).collect());
        options.write.order = Order::Axes(axes);

        let stored = TempStore::of(&source, &options);
        assert_has_variables(&stored.open(), &source, options.bound);
        let chunk = stored.open().fields[0].tiling().granule;
        assert_eq!(Some(chunk), options.chunks);
    }
}

#[test]
fn a_shared_bound_is_tightened_only_where_it_would_erase_the_values() {
    let mut random = Rng::with_seed(3);
    let source = dataset(vec![
        noisy_wave(&mut random, "large", &[60, 60], 100.0),
        noisy_wave(&mut random, "tiny", &[60, 60], 1e-6),
    ]);
    let store = TempStore::new();
    let packed = store.pack(&source, &with_bound(Bound::Abs(0.1)));

    assert_eq!(packed.variables[0].record.abs_bound, Some(0.1));
    // The median magnitude of a sine is about 0.7.
    let tightened = packed.variables[1].record.abs_bound.unwrap();
    assert!((0.6e-7..0.8e-7).contains(&tightened), "{tightened}");
    assert!(largest_error(&store.open(), &source, "tiny") <= tightened);
    assert_eq!(packed.warnings.len(), 1);
    assert!(packed.warnings[0].starts_with("tiny: abs:1e-1 would erase its values"));

    let insisting = PackOptions {
        bounds: vec![("tiny".into(), Bound::Abs(0.1))],
        ..with_bound(Bound::Abs(0.1))
    };
    let packed = TempStore::new().pack(&source, &insisting);
    assert_eq!(packed.variables[1].record.abs_bound, Some(0.1));
}

#[test]
fn the_report_has_the_true_error_and_size() {
    let source = dataset(vec![noisy_wave(
        &mut Rng::with_seed(4),
        "heat",
        &[70, 50],
        1.0,
    )]);
    let store = TempStore::new();
    let packed = store.pack(&source, &with_bound(Bound::Abs(1e-3)));

    let error = largest_error(&store.open(), &source, "heat");
    assert!(error > 1e-4);
    assert!((packed.variables[0].record.max_error - error).abs() < 1e-9);
    assert!(
        (store.verify(Some(&source)).unwrap().compared[0]
            .errors
            .absolute
            - error)
            .abs()
            < 1e-9
    );
    assert_eq!(packed.source_bytes(), 70 * 50 * 4);
    let file_bytes: usize = store.files().values().map(Vec::len).sum();
    assert_eq!(packed.stored_bytes, file_bytes as u64);
}

#[test]
fn the_bounds_of_a_repacked_store_count_from_the_first_source() {
    let source = dataset(vec![noisy_wave(
        &mut Rng::with_seed(5),
        "heat",
        &[70, 50],
        100.0,
    )]);
    let first = TempStore::of(&source, &with_bound(Bound::Abs(0.25)));
    let second = TempStore::new();
    let packed = second.pack(&first.open(), &with_bound(Bound::Abs(0.5)));

    assert_eq!(packed.variables[0].record.abs_bound, Some(0.75));
    assert_has_variables(&second.open(), &source, Bound::Abs(0.75));
    second.verify(Some(&source)).unwrap();
}
