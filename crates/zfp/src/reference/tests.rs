//! The plain coder against zfp-rs, the fast codec against the plain coder, and the worked block of
//! the manual against both.

use std::fmt::Display;

use bytemuck::cast_slice;
use fastrand::Rng;
use zfp_rs::{ZfpBitStream, ZfpConfig, ZfpField, ZfpFieldMut, ZfpScalar};

use super::*;
use crate::{
    Decoder, Encoder, Header, Mode, SimdPath, View,
    testing::{
        for_each_seed, random_bits, random_block, random_params, runs_here, to_bits, to_bytes,
    },
};

/// A small array of any rank, whose shape has x first.
struct Case<T> {
    shape: Vec<usize>,
    params: Params,
    values: Vec<T>,
}

impl<T: Value> Case<T> {
    fn new(rng: &mut Rng) -> Self {
        let rank = rng.usize(1..=4);
        let longest = [200, 30, 11, 6][rank - 1];
        let shape: Vec<usize> = (0..rank).map(|_| rng.usize(1..=longest)).collect();
        let params = random_params(rng, rank);
        let count = shape.iter().product();
        let mut values = Vec::new();
        while values.len() < count {
            let run_rank = rng.usize(1..=4);
            values.extend(random_block::<T>(rng, run_rank, params));
        }
        values.truncate(count);
        Self {
            shape,
            params,
            values,
        }
    }
}

#[track_caller]
fn assert_same_bits<T: Value>(actual: &[T], expected: &[T]) {
    let ints = cast_slice::<T, T::Int>;
    assert_eq!(ints(actual), ints(expected));
}

#[test]
fn the_plain_coder_agrees_with_zfp_rs() {
    fn check<T: Value + ZfpScalar>(rng: &mut Rng) {
        let Case {
            shape,
            params,
            mut values,
        } = Case::<T>::new(rng);
        // zfp-rs loses lossy blocks that are so small, and we do not.
        if T::IS_FLOAT && !params.is_reversible() {
            let least = ldexp(1.0, T::LEAST_POWER + T::INTEGER_BITS - 1);
            for value in &mut values {
                if value.to_f64().abs() < least {
                    *value = T::zeroed();
                }
            }
        }
        let mut sizes = [0; 4];
        sizes[..shape.len()].copy_from_slice(&shape);
        let Params {
            min_bits,
            max_bits,
            max_precision,
            min_exponent,
        } = params;
        let config = ZfpConfig::expert(min_bits, max_bits, max_precision, min_exponent).unwrap();
        let mut peer = ZfpBitStream::new(1 << 20).unwrap();
        let field = ZfpField::new(&values, sizes).unwrap();
        let size = peer.compress(&config, &field).unwrap();
        let peer_stream = &peer.as_bytes()[..size];
        let mut peer_values = values.clone();
        let mut output = ZfpFieldMut::new(&mut peer_values, sizes).unwrap();
        let mut peer = ZfpBitStream::from_bytes(peer_stream).unwrap();
        peer.decompress(&config, &mut output).unwrap();

        let mut stream = array::encode(&values, &shape, params);
        assert_same_bits(&array::decode(&stream, &shape, params), &peer_values);
        stream.resize(stream.len().next_multiple_of(64), false);
        assert_eq!(to_bytes(&stream), peer_stream);
    }
    for_each_seed(300, check::<f32>);
    for_each_seed(300, check::<f64>);
    for_each_seed(300, check::<i32>);
    for_each_seed(300, check::<i64>);
}

#[test]
fn the_fast_codec_agrees_with_the_plain_coder() {
    fn check<T: Value>(rng: &mut Rng, path: SimdPath) {
        let case = Case::<T>::new(rng);
        let x_last: Vec<usize> = case.shape.iter().rev().copied().collect();
        let mode = Mode::Expert(case.params);
        let encoder = Encoder::new(mode).header(false).simd(path);
        let fast = encoder.encode(&View::new(&case.values, &x_last).unwrap());
        let mut stream = array::encode(&case.values, &case.shape, case.params);
        stream.resize(stream.len().next_multiple_of(64), false);
        assert_eq!(fast, Ok(to_bytes(&stream)));

        let header = Header::new(T::TYPE, &x_last, mode).unwrap();
        let noise = random_bits(
            rng,
            header.block_count() * header.format().max_bits as usize,
        );
        for stream in [stream, noise] {
            let bytes = to_bytes(&stream);
            let decoder = Decoder::headerless(&bytes, 0, header.clone()).simd(path);
            let expected: Vec<T> = array::decode(&stream, &case.shape, case.params);
            assert_same_bits(&decoder.decode().unwrap(), &expected);
        }
    }
    for path in SimdPath::ALL {
        if runs_here(path) {
            for_each_seed(200, |rng| check::<f32>(rng, path));
            for_each_seed(200, |rng| check::<f64>(rng, path));
            for_each_seed(200, |rng| check::<i32>(rng, path));
            for_each_seed(200, |rng| check::<i64>(rng, path));
        }
    }
}

const MANUAL: &str = include_str!("../../../../docs/internals/zfp-codec.md");

#[track_caller]
fn assert_in_manual(text: &str) {
    assert!(
        MANUAL.contains(text),
        "docs/internals/zfp-codec.md lacks:\n{text}"
    );
}

/// A block of rank 2, as four lines with columns of `width`.
fn grid(block: impl IntoIterator<Item = impl Display>, width: usize) -> String {
    let cells: Vec<String> = block
        .into_iter()
        .map(|cell| format!("{cell:>width$}"))
        .collect();
    cells.chunks(4).map(|row| row.concat() + "\n").collect()
}

fn digits(bits: &[bool]) -> String {
    bits.iter()
        .map(|&bit| if bit { '1' } else { '0' })
        .collect()
}

/// A line for each plane: its number, its bits, and its code with the raw part set apart.
fn table_of_planes(coefficients: &[u64], precision: u32) -> String {
    let code_of = |planes| {
        let mut code = Vec::new();
        encode_ints(&mut code, coefficients, 32, planes);
        code
    };
    let mut lines = Vec::new();
    let mut significant = 0;
    for number in 1..=precision {
        let is_one = |digits: &u64| (digits >> (32 - number)) & 1 == 1;
        let plane: Vec<bool> = coefficients.iter().map(is_one).collect();
        let code = code_of(number).split_off(code_of(number - 1).len());
        let (raw, tested) = code.split_at(significant);
        let [bits, raw, tested] = [&plane[..], raw, tested].map(digits);
        lines.push(format!("{number:>5}  {bits}  {raw:<10}  {tested}\n"));
        if let Some(last_one) = plane.iter().rposition(|&bit| bit) {
            significant = significant.max(last_one + 1);
        }
    }
    lines.concat()
}

#[test]
fn the_manuals_worked_block_is_right() {
    #[rustfmt::skip]
    let block: [f32; 16] = [
        2.0, 2.3, 2.7, 3.2,
        2.1, 2.5, 3.0, 3.6,
        2.3, 2.8, 3.4, 4.1,
        2.6, 3.2, 3.9, 4.7,
    ];
    let mode = Mode::Accuracy(0.25);
    let params = mode.params(2).unwrap();
    assert_in_manual(&grid(block.map(|value| format!("{value:.1}")), 5));

    let exponent = lossy_exponent(&block).unwrap();
    let precision = lossy_precision(exponent, 16, params);
    assert_in_manual(&format!("the exponent is {exponent}"));
    assert_in_manual(&format!("= {precision} planes"));

    let mut ints = fwd_cast(&block, exponent);
    assert_in_manual(&grid(&ints, 12));
    fwd_xform(&mut ints, fwd_lift);
    assert_in_manual(&grid(&ints, 12));
    let order = coefficient_order(2);
    let number_at = |position| order.iter().position(|&next| next == position).unwrap();
    assert_in_manual(&grid((0..16).map(number_at), 4));
    assert_in_manual(&table_of_planes(&fwd_order(&ints), precision));

    let code = encode_block(&block, params);
    assert_in_manual(&format!("{} {}\n", digits(&code[..1]), digits(&code[1..9])));
    assert_in_manual(&format!("takes {} bits", code.len()));
    let hex: Vec<String> = to_bytes(&code)
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    assert_in_manual(&hex.join(" "));

    let decoded: Vec<f32> = decode_block(&mut &code[..], 16, params);
    assert_in_manual(&grid(decoded.iter().map(|value| format!("{value:.3}")), 7));
    let errors = block
        .iter()
        .zip(&decoded)
        .map(|(before, after)| (after - before).abs());
    assert_in_manual(&format!(
        "largest error is {:.3}",
        errors.fold(0.0, f32::max)
    ));

    let encoder = Encoder::new(mode).header(false);
    let fast = encoder
        .encode(&View::new(&block, &[4, 4]).unwrap())
        .unwrap();
    assert_eq!(to_bits(&fast)[..code.len()], code);
}
