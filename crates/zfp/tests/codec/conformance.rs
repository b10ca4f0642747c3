//! Streams and decoded values equal the oracle's.

use fieldpack_zfp::{Decoder, Encoder, ErrorBound, Header, Mode, SimdPath, View, ViewMut};

use crate::{
    cases::{Case, Scatter, Value},
    oracle,
};

crate::on_each_path!(
    all_modes_and_shapes,
    large_arrays_on_any_threads,
    any_strides,
    any_start_and_end
);

fn check<T: Value>(case: &Case<T>, path: SimdPath, threads: usize) {
    let Case {
        shape,
        mode,
        values,
        ..
    } = case;
    let encoder = Encoder::new(*mode).simd(path).threads(threads);
    let bare = oracle::encode(values, shape, *mode, false);
    case.assert_same(
        "bare stream",
        &encoder.header(false).encode(&case.view()).unwrap(),
        &bare,
    );
    let stream = oracle::encode(values, shape, *mode, true);
    case.assert_same("stream", &encoder.encode(&case.view()).unwrap(), &stream);

    let expected: Vec<T> = oracle::decode(&bare, shape, *mode);
    let decoded = Decoder::new(&stream)
        .unwrap()
        .simd(path)
        .threads(threads)
        .decode();
    case.assert_same(
        "decoded value",
        &decoded.unwrap_or_else(|e| panic!("{e}: {case:?}")),
        &expected,
    );
    let mut predicted = values.clone();
    encoder
        .reconstruct(
            &case.view(),
            &mut ViewMut::new(&mut predicted, shape).unwrap(),
        )
        .unwrap();
    case.assert_same("reconstructed value", &predicted, &expected);
    if *mode == Mode::Reversible {
        case.assert_same("lossless value", &expected, values);
    }
}

fn all_modes_and_shapes<T: Value>(path: SimdPath) {
    for seed in 0..2000 {
        check(
            &Case::<T>::new(seed, if seed % 5 == 0 { 40_000 } else { 2000 }),
            path,
            1,
        );
    }
}

fn large_arrays_on_any_threads<T: Value>(path: SimdPath) {
    for seed in 0..36 {
        check(&Case::<T>::new(seed, 700_000), path, 1 + seed as usize % 5);
    }
}

fn any_strides<T: Value>(path: SimdPath) {
    for seed in 0..300 {
        let mut case = Case::<T>::new(seed, if seed < 16 { 500_000 } else { 3000 });
        let Scatter {
            offset,
            strides,
            places,
            length,
        } = Scatter::new(&mut case.rng, &case.shape);
        let scattered = |values: &[T]| {
            let mut buffer = vec![T::from_bits(7); length];
            places
                .iter()
                .zip(values)
                .for_each(|(&place, &value)| buffer[place] = value);
            buffer
        };
        let (encoder, input) = (Encoder::new(case.mode).simd(path), scattered(&case.values));
        let stream = encoder
            .encode(&View::strided(&input, offset, &case.shape, &strides).unwrap())
            .unwrap();
        case.assert_same(
            "stream",
            &stream,
            &oracle::encode(&case.values, &case.shape, case.mode, true),
        );

        let (decoder, mut output) = (Decoder::new(&stream).unwrap().simd(path), scattered(&[]));
        let expected = scattered(&decoder.decode().unwrap());
        let mut view = ViewMut::strided(&mut output, offset, &case.shape, &strides).unwrap();
        decoder.threads(3).decode_into(&mut view).unwrap();
        case.assert_same("buffer", &output, &expected);
    }
}

fn any_start_and_end<T: Value>(path: SimdPath) {
    let bit = |bytes: &[u8], at: u64| (bytes[at as usize / 8] >> (at % 8)) & 1;
    for seed in 0..300 {
        let mut case = Case::<T>::new(seed, if seed < 8 { 500_000 } else { 1000 });
        let (start, header) = (case.rng.u64(..200), case.rng.bool());
        let encoder = Encoder::new(case.mode).simd(path).header(header).threads(2);
        let mut plain = vec![0; encoder.max_size(T::KIND, &case.shape).unwrap()];
        let end = start + encoder.encode_into(&case.view(), &mut plain).unwrap();

        let mut exact = vec![0xff; end.div_ceil(8) as usize];
        assert_eq!(
            encoder
                .start_bit(start)
                .encode_into(&case.view(), &mut exact),
            Ok(end),
            "{case:?}"
        );
        assert!((0..start).all(|at| bit(&exact, at) == 1), "{case:?}");
        assert!(
            (start..end).all(|at| bit(&exact, at) == bit(&plain, at - start)),
            "{case:?}"
        );
        assert!(
            (end..end.next_multiple_of(8)).all(|at| bit(&exact, at) == 0),
            "{case:?}"
        );

        let decoder = if header {
            Decoder::starting_at(&exact, start).unwrap()
        } else {
            Decoder::headerless(
                &exact,
                start,
                Header::new(T::KIND, &case.shape, case.mode).unwrap(),
            )
        };
        let bare = oracle::encode(&case.values, &case.shape, case.mode, false);
        let (decoder, expected) = (
            decoder.simd(path),
            oracle::decode::<T>(&bare, &case.shape, case.mode),
        );
        case.assert_same("decoded value", &decoder.decode().unwrap(), &expected);
        assert_eq!(
            decoder.first_block() + decoder.build_index().unwrap().bits(),
            end,
            "{case:?}"
        );
    }
}

#[test]
fn tiny_blocks_keep_their_values() {
    fn error<T: Value + Into<f64>>(size: f64, tolerance: f64) -> f64 {
        let values: Vec<T> = (0..64)
            .map(|i| T::from_f64(size * (1.0 + f64::from(i).sin())))
            .collect();
        let stream =
            Encoder::new(Mode::Accuracy(tolerance)).encode(&View::new(&values, &[4; 3]).unwrap());
        let stream = stream.unwrap();
        let decoded: Vec<T> = Decoder::new(&stream).unwrap().decode().unwrap();
        values
            .iter()
            .zip(decoded)
            .map(|(&a, b)| (a.into() - b.into()).abs())
            .fold(0.0, f64::max)
    }
    for size in (30..=40).map(|power| 0.1f64.powi(power)) {
        assert!(error::<f32>(size, size / 1e3) <= size / 1e3, "{size:e}");
    }
    for size in (0..=22).map(|power| 1e-295 * 0.1f64.powi(power)) {
        assert!(error::<f64>(size, size / 1e3) <= size / 1e3, "{size:e}");
    }
}

#[test]
fn the_loosest_tolerance_keeps_the_bound() {
    fn fits<T: Value + Into<f64>>(path: SimdPath, seed: u64) -> bool {
        let mut case = Case::<T>::new(seed, 5000);
        case.values
            .iter_mut()
            .filter(|value| !value.is_finite() || value.is_lost_by_the_oracle())
            .for_each(|value| *value = T::from_bits(0));
        let values = || case.values.iter().map(|&value| value.into());
        let fraction = 0.9 * 0.5f64.powi(case.rng.i32(1..30));
        let absolute = fraction * values().map(f64::abs).fold(0.0, f64::max);
        let bound = if seed.is_multiple_of(3) {
            ErrorBound::Relative(fraction)
        } else {
            ErrorBound::Absolute(absolute)
        };
        let encoder = Encoder::new(Mode::Reversible).simd(path);
        let mut stream = vec![0; encoder.max_size(T::KIND, &case.shape).unwrap()];
        let Some(fit) = encoder
            .encode_within(&case.view(), bound, &mut stream)
            .unwrap()
        else {
            return false;
        };

        let mode = Mode::Expert(Decoder::new(&stream).unwrap().header().params());
        stream.truncate(fit.end.div_ceil(64) as usize * 8);
        case.assert_same(
            "stream",
            &stream,
            &oracle::encode(&case.values, &case.shape, mode, true),
        );
        let decoded: Vec<T> = Decoder::new(&stream).unwrap().decode().unwrap();
        for (original, decoded) in values().zip(decoded) {
            let error = (decoded.into() - original).abs();
            let limit = if seed.is_multiple_of(3) {
                fraction * original.abs()
            } else {
                absolute
            };
            assert!(
                error <= limit && error <= fit.largest_error * 1.000_001,
                "{error} over {limit}: {case:?}"
            );
        }
        true
    }
    for path in SimdPath::ALL
        .into_iter()
        .filter(|&path| crate::runs_here(path))
    {
        let found = (0..400)
            .filter(|&seed| fits::<f32>(path, seed) & fits::<f64>(path, seed))
            .count();
        assert!(found > 150, "only {found} cases had a tolerance");
    }
}
