//! Regions, with and without an index.

use fieldpack_zfp::{BlockIndex, Decoder, Encoder, Error, Mode, SimdPath, View, ViewMut};

use crate::cases::{Case, Value, places};

crate::on_each_path!(regions_equal_the_whole);

fn regions_equal_the_whole<T: Value>(path: SimdPath) {
    for seed in 0..200 {
        let mut case = Case::<T>::new(seed, if seed < 8 { 2_000_000 } else { 20_000 });
        let stream = Encoder::new(case.mode).encode(&case.view()).unwrap();
        let decoder = Decoder::new(&stream).unwrap().simd(path).threads(2);
        let whole: Vec<T> = decoder.decode().unwrap();
        let index = BlockIndex::from_bytes(decoder.build_index().unwrap().as_bytes()).unwrap();
        let shape = case.shape.clone();
        let strides: Vec<_> = (1..=shape.len())
            .map(|axis| shape[axis..].iter().product::<usize>() as isize)
            .collect();
        for decoder in [decoder.clone(), decoder.index(&index)] {
            let origin: Vec<_> = shape
                .iter()
                .map(|&n| case.rng.usize(..n) / case.rng.usize(1..9))
                .collect();
            let extent: Vec<_> = shape
                .iter()
                .zip(&origin)
                .map(|(n, start)| case.rng.usize(1..=n - start))
                .collect();
            let first = origin
                .iter()
                .zip(&strides)
                .map(|(&at, &stride)| at * stride as usize)
                .sum();
            let expected: Vec<T> = places(first, &extent, &strides)
                .iter()
                .map(|&at| whole[at])
                .collect();
            let mut region = vec![T::from_bits(7); expected.len()];
            decoder
                .decode_region(&origin, &mut ViewMut::new(&mut region, &extent).unwrap())
                .unwrap();
            case.assert_same(&format!("{extent:?} from {origin:?}"), &region, &expected);
        }
    }
}

fn wave(tolerance: f64) -> Vec<u8> {
    let values: Vec<f64> = (0..400).map(|i| f64::from(i).sin()).collect();
    Encoder::new(Mode::Accuracy(tolerance))
        .encode(&View::new(&values, &[20, 20]).unwrap())
        .unwrap()
}

#[test]
fn another_streams_index_is_refused() {
    let (fine, index) = (
        wave(1e-6),
        Decoder::new(&wave(1e-2)).unwrap().build_index().unwrap(),
    );
    assert_eq!(
        Decoder::new(&fine).unwrap().index(&index).decode::<f64>(),
        Err(Error::WrongIndex)
    );
    let short = BlockIndex::from_bytes(&index.as_bytes()[2..]).unwrap();
    assert_eq!(
        Decoder::new(&fine).unwrap().index(&short).decode::<f64>(),
        Err(Error::WrongIndex)
    );
}

#[test]
fn a_region_outside_the_array_is_refused() {
    let (stream, mut values) = (wave(1e-3), [0.0; 4]);
    let mut region = ViewMut::new(&mut values, &[2, 2]).unwrap();
    for origin in [&[19, 0][..], &[0, usize::MAX], &[0]] {
        let outcome = Decoder::new(&stream)
            .unwrap()
            .decode_region(origin, &mut region);
        assert!(matches!(outcome, Err(Error::InvalidArray(_))), "{origin:?}");
    }
}
