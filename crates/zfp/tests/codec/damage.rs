//! Bad streams and bad parameters.

use fieldpack_zfp::{Decoder, Encoder, Error, Header, Mode, Params, ScalarType, SimdPath, View};

use crate::{
    cases::{Case, Value},
    oracle,
};

crate::on_each_path!(
    truncation_is_an_error,
    noise_decodes_as_in_the_oracle,
    flipped_bits_never_panic
);

fn truncation_is_an_error<T: Value>(path: SimdPath) {
    for seed in 0..300 {
        let mut case = Case::<T>::new(seed, 10_000);
        let encoder = Encoder::new(case.mode).simd(path);
        let mut stream = vec![0; encoder.max_size(T::KIND, &case.shape).unwrap()];
        let size = encoder
            .encode_into(&case.view(), &mut stream)
            .unwrap()
            .div_ceil(8) as usize;
        for kept in [size - 1, case.rng.usize(..size)] {
            let decoded =
                Decoder::new(&stream[..kept]).and_then(|decoder| decoder.simd(path).decode::<T>());
            assert_eq!(
                decoded.err(),
                Some(Error::Truncated),
                "{kept} of {size} bytes: {case:?}"
            );
            let outcome = encoder.encode_into(&case.view(), &mut stream.clone()[..kept]);
            assert_eq!(
                outcome,
                Err(Error::OutputTooSmall),
                "{kept} of {size} bytes: {case:?}"
            );
        }
    }
}

/// Any bits are a valid stream. These have planes that no encoder would make from real data.
fn noise_decodes_as_in_the_oracle<T: Value>(path: SimdPath) {
    for seed in 0..800 {
        let mut case = Case::<T>::new(seed, 6000);
        let (header, rng) = (
            Header::new(T::KIND, &case.shape, case.mode).unwrap(),
            &mut case.rng,
        );
        let (size, bias) = (
            header.block_count() * (24 + (9 << (2 * case.shape.len()))),
            rng.i32(-3..=3),
        );
        let byte = |_| {
            (0..bias.abs()).fold(rng.u8(..), |byte, _| {
                if bias < 0 {
                    byte & rng.u8(..)
                } else {
                    byte | rng.u8(..)
                }
            })
        };
        let noise: Vec<u8> = (0..size).map(byte).collect();
        let mut decoded: Vec<T> = Decoder::headerless(&noise, 0, header.clone())
            .simd(path)
            .decode()
            .unwrap();
        let mut expected = oracle::decode(&noise, &case.shape, case.mode);
        if header.params().is_reversible() {
            // A cast block with exponent zero is +0 in libzfp, but zfp-rs keeps its signs.
            let (minus_zero, zero) = (T::from_f64(-0.0), T::from_bits(0));
            let signed =
                |value: &&mut T| bytemuck::bytes_of(*value) == bytemuck::bytes_of(&minus_zero);
            decoded
                .iter_mut()
                .chain(&mut expected)
                .filter(signed)
                .for_each(|value| *value = zero);
        }
        case.assert_same("decoded value", &decoded, &expected);
    }
}

fn flipped_bits_never_panic<T: Value>(path: SimdPath) {
    for seed in 0..600 {
        let mut case = Case::<T>::new(seed, 5000);
        let mut stream = Encoder::new(case.mode).encode(&case.view()).unwrap();
        let reach = if case.rng.bool() { 16 } else { stream.len() };
        for _ in 0..case.rng.usize(1..4) {
            stream[case.rng.usize(..reach)] ^= 1 << case.rng.u32(..8);
        }
        let Ok(decoder) = Decoder::new(&stream) else {
            continue;
        };
        let count: usize = decoder.header().shape().iter().product();
        match decoder.simd(path).decode::<T>() {
            Ok(values) => assert_eq!(values.len(), count, "{case:?}"),
            Err(error) => assert!(
                matches!(error, Error::Truncated | Error::WrongType { .. }),
                "{error}: {case:?}"
            ),
        }
    }
}

#[test]
fn a_budget_below_the_block_header_is_refused() {
    let header = |scalar, rate| Header::new(scalar, &[32; 3], Mode::Rate(rate)).err();
    assert_eq!(
        header(ScalarType::F32, 0.1),
        Some(Error::BudgetTooSmall { bits: 6, needed: 9 })
    );
    assert_eq!(
        header(ScalarType::F64, 0.15),
        Some(Error::BudgetTooSmall {
            bits: 10,
            needed: 12
        })
    );
    assert_eq!(
        header(ScalarType::I32, 0.0),
        Some(Error::BudgetTooSmall { bits: 0, needed: 1 })
    );
    assert_eq!(header(ScalarType::F32, 0.15), None);
}

#[test]
fn senseless_modes_are_refused() {
    let reversed = Params {
        min_bits: 100,
        max_bits: 50,
        ..Params::UNLIMITED
    };
    for mode in [
        Mode::Rate(-1.0),
        Mode::Rate(1e9),
        Mode::Accuracy(f64::NAN),
        Mode::Expert(reversed),
    ] {
        assert!(
            matches!(
                Header::new(ScalarType::F32, &[8], mode),
                Err(Error::InvalidMode(_))
            ),
            "{mode:?}"
        );
    }
}

#[test]
fn lossy_modes_refuse_nan_and_infinity() {
    for (special, threads) in [(f32::NAN, 1), (f32::INFINITY, 1), (f32::NEG_INFINITY, 3)] {
        let mut values = vec![1.0; 1 << 20];
        values[700_001] = special;
        let outcome = Encoder::new(Mode::Rate(8.0))
            .threads(threads)
            .encode(&View::new(&values, &[1024, 1024]).unwrap());
        assert_eq!(outcome, Err(Error::NotFinite));
    }
}

#[test]
fn a_few_bytes_that_claim_a_huge_array_are_refused() {
    let header = Header::new(ScalarType::F64, &[1 << 16; 3], Mode::Accuracy(1.0)).unwrap();
    assert_eq!(
        Decoder::headerless(&[0; 64], 0, header).decode::<f64>(),
        Err(Error::Truncated)
    );
}

#[test]
fn a_header_cannot_hold_every_shape() {
    let values = vec![0.0f32; 4097];
    let (array, encoder) = (
        View::new(&values, &[1, 1, 1, 4097]).unwrap(),
        Encoder::new(Mode::Reversible),
    );
    assert!(matches!(
        encoder.encode(&array),
        Err(Error::InvalidArray(_))
    ));
    assert!(encoder.header(false).encode(&array).is_ok());
}
