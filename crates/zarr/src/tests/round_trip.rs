//! What is written comes back, with every codec of the table.

use std::num::NonZero;

use fieldpack_array::{Array, DataType, Endian, Order, Region};
use fieldpack_bound::Bound;
use fieldpack_runtime::{ErrorKind, parallel};

use super::fixture::{Recipe, array_of, wave};
use crate::Codec;

fn codecs() -> impl Iterator<Item = Codec> {
    Codec::names().map(|name| name.parse().unwrap())
}

fn random_lengths(random: &mut fastrand::Rng, rank: usize, max: usize) -> Vec<usize> {
    (0..rank).map(|_| random.usize(1..=max)).collect()
}

fn random_region(random: &mut fastrand::Rng, shape: &[usize]) -> Region {
    let random_range = |&length: &usize| {
        let start = random.usize(..length);
        start..random.usize(start..length) + 1
    };
    shape.iter().map(random_range).collect()
}

#[test]
fn any_region_of_a_lossless_array_has_its_bits() {
    use DataType::{Complex64, F16, F32, F64, I16, I32, I64, U8, U64};
    let mut random = fastrand::Rng::with_seed(1);
    for codec in codecs() {
        for data_type in [U8, I16, I32, I64, U64, F16, F32, F64, Complex64] {
            let rank = random.usize(1..=3);
            let shape = random_lengths(&mut random, rank, 13);
            let mut array = Array::zeros(data_type, &shape).unwrap();
            random.fill(array.bytes_mut());

            let mut recipe = Recipe::new(
                codec,
                Bound::Lossless,
                &random_lengths(&mut random, rank, 7),
            );
            let mut axes: Vec<usize> = (0..rank).collect();
            random.shuffle(&mut axes);
            recipe.options.order = Order::Axes(axes);
            recipe.options.no_shards = random.bool();
            recipe.options.endian = random.bool().then_some(Endian::Big);
            if recipe.options.check(recipe.bound).is_err() {
                recipe.options.endian = None;
            }

            let field = recipe.write(&array).unwrap().field().unwrap();
            for region in [Region::whole(&shape), random_region(&mut random, &shape)] {
                let expected = Array::copy_of(&array.view().region(&region)).unwrap();
                let found = Array::copy_of(&field.read(&region).unwrap().view()).unwrap();
                assert_eq!(found.bytes(), expected.bytes(), "{data_type} {recipe:?}");
            }
        }
    }
}

/// Checks each value against the bound, and returns the largest absolute error.
fn largest_error(original: &Array, decoded: &Array, bound: Bound) -> f64 {
    let mut largest = 0.0f64;
    for (value, decoded) in original.to_f64().into_iter().zip(decoded.to_f64()) {
        if value.is_nan() {
            assert!(decoded.is_nan());
            continue;
        }
        let allowed = match bound {
            Bound::Abs(amount) => amount,
            Bound::RelValue(fraction) => fraction * value.abs(),
            _ => unreachable!(),
        };
        let error = (decoded - value).abs();
        assert!(
            error <= allowed,
            "{value} came back as {decoded} under {bound}"
        );
        largest = largest.max(error);
    }
    largest
}

#[test]
fn every_value_keeps_its_bound_and_the_reported_error_is_the_true_one() {
    for data_type in [DataType::F32, DataType::F64] {
        let array = array_of(data_type, &[19, 22], wave);
        for bound in [Bound::Abs(0.1), Bound::RelValue(0.01)] {
            for codec in codecs() {
                let recipe = Recipe::new(codec, bound, &[8, 12]);
                if recipe.options.check(bound).is_err() {
                    continue;
                }
                let packed = recipe.write(&array).unwrap();
                let error = largest_error(&array, &packed.read().unwrap(), bound);
                assert!(error > 0.0, "{recipe:?}");
                let reported = packed.written.findings.errors.absolute;
                assert!(
                    (reported - error).abs() <= 1e-6 * error,
                    "{reported} {error} {recipe:?}"
                );
            }
        }
    }
}

#[test]
fn nan_zeros_and_signs_are_kept_or_the_array_is_refused() {
    let bound = Bound::Abs(0.5);
    let value = |position| {
        if position == 70 {
            f64::NAN
        } else {
            wave(position).max(0.0)
        }
    };
    let array = array_of(DataType::F32, &[20, 24], value);
    for codec in codecs() {
        let packed = match Recipe::new(codec, bound, &[8, 8]).write(&array) {
            Ok(packed) => packed,
            Err(refusal) => {
                assert_eq!(codec, Codec::Zfp);
                assert_eq!(refusal.kind(), ErrorKind::Unsupported);
                continue;
            }
        };
        let decoded = packed.read().unwrap();
        largest_error(&array, &decoded, bound);
        for (value, decoded) in array.to_f64().into_iter().zip(decoded.to_f64()) {
            assert!(decoded >= 0.0 || value.is_nan(), "{codec:?}");
            assert!(decoded == 0.0 || value != 0.0, "{codec:?}");
        }
    }
}

#[test]
fn a_sub_byte_type_takes_only_its_bits() {
    let array = array_of(DataType::I8, &[64], |position| (position % 16) as f64 - 8.0);
    let mut recipe = Recipe::new(Codec::Packbits, Bound::Lossless, &[64]);
    recipe.options.sub_byte = "int4".parse().ok();
    recipe.options.no_shards = true;
    let packed = recipe.write(&array).unwrap();
    assert_eq!(packed.memory.get("data/c.0").len(), 32 + 4);
    assert_eq!(packed.read().unwrap().bytes(), array.bytes());
}

#[test]
fn threads_read_what_one_thread_reads() {
    let array = array_of(DataType::F64, &[400, 400], |position| position as f64);
    // The first shape gives enough slabs for all threads, and the second has them take turns.
    for chunk in [[50, 400], [400, 50]] {
        let packed = Recipe::new(Codec::None, Bound::Lossless, &chunk)
            .write(&array)
            .unwrap();
        let found = parallel::with_threads(NonZero::new(3), || packed.read()).unwrap();
        assert!(found.bytes() == array.bytes());
    }
}

#[test]
fn a_chunk_that_does_not_change_is_stored_once_in_its_shard() {
    let first = Array::vector(&[1u8, 2, 3, 4, 5, 6]);
    let second = Array::vector(&[1u8, 2, 9, 9, 5, 6]);
    let recipe = Recipe::new(Codec::None, Bound::Lossless, &[2]);
    let packed = recipe.write_steps(&[first, second], Some(2)).unwrap();
    assert_eq!(
        packed.read().unwrap().bytes(),
        [1, 2, 3, 4, 5, 6, 1, 2, 9, 9, 5, 6]
    );

    let chunks = 4 * (2 + 4);
    let seal = 6 * 4 + 16;
    let index = 6 * 16 + 4;
    assert_eq!(packed.memory.get("data/c.0.0").len(), chunks + seal + index);
    assert_eq!(packed.written.bytes as usize, chunks + seal + index);
}

#[test]
fn a_short_step_is_followed_by_fill() {
    let steps = [Array::vector(&[1u8, 2]), Array::vector(&[3u8, 4, 5, 6, 7])];
    let recipe = Recipe::new(Codec::None, Bound::Lossless, &[2]);
    let packed = recipe.write_steps(&steps, Some(1)).unwrap();
    assert_eq!(
        packed.read().unwrap().bytes(),
        [1, 2, 0, 0, 0, 3, 4, 5, 6, 7]
    );

    let store = packed.open().unwrap();
    let metadata = &store.arrays[0].metadata;
    assert_eq!(metadata.notes.shards.as_deref(), Some("2x3:0,3-5"));
}
