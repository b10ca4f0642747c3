//! zfp-rs, in our terms.

use fieldpack_zfp::{Mode, ScalarType};
use zfp_rs::{
    ZfpBitStream, ZfpConfig, ZfpDimensionality, ZfpField, ZfpFieldMut, ZfpHeaderMask,
    ZfpScalarType, ZfpStreamAlignment,
};

use crate::cases::{Case, Value};

/// The stream of a case, with its header.
pub fn encode<T: Value>(case: &Case<T>) -> Vec<u8> {
    compress(case, Some(ZfpHeaderMask::FULL))
}

pub fn encode_headerless<T: Value>(case: &Case<T>) -> Vec<u8> {
    compress(case, None)
}

/// Decodes a stream that has no header, with the shape and mode of `case`.
pub fn decode<T: Value>(case: &Case<T>, stream: &[u8]) -> Vec<T> {
    let mut values = vec![T::from_bits(0); case.values.len()];
    let mut field = ZfpFieldMut::new(&mut values, x_first(&case.shape)).unwrap();
    let mut stream = ZfpBitStream::from_bytes(stream).unwrap();
    stream.decompress(&config(case), &mut field).unwrap();
    values
}

fn compress<T: Value>(case: &Case<T>, header: Option<ZfpHeaderMask>) -> Vec<u8> {
    let config = config(case);
    let sizes = x_first(&case.shape);
    let field = ZfpField::new(&case.values, sizes).unwrap();
    let capacity = config.maximum_size(field.scalar_type(), sizes).unwrap();
    let mut stream = ZfpBitStream::new(capacity).unwrap();
    if let Some(mask) = header {
        stream
            .write_header(&config, &field.metadata(), mask)
            .unwrap();
    }
    let size = stream.compress(&config, &field).unwrap();
    stream.as_bytes()[..size].to_vec()
}

fn config<T: Value>(case: &Case<T>) -> ZfpConfig {
    use ZfpDimensionality::{D1, D2, D3, D4};
    let rank = [D1, D2, D3, D4][case.shape.len() - 1];
    let scalar = match T::KIND {
        ScalarType::I32 => ZfpScalarType::I32,
        ScalarType::I64 => ZfpScalarType::I64,
        ScalarType::F32 => ZfpScalarType::F32,
        ScalarType::F64 => ZfpScalarType::F64,
    };
    match case.mode {
        Mode::Rate(rate) => {
            ZfpConfig::fixed_rate(rate, scalar, rank, ZfpStreamAlignment::Unaligned).unwrap()
        }
        Mode::Precision(planes) => ZfpConfig::fixed_precision(planes),
        Mode::Accuracy(tolerance) => ZfpConfig::fixed_accuracy(tolerance),
        Mode::Reversible => ZfpConfig::reversible(),
        Mode::Expert(params) => ZfpConfig::expert(
            params.min_bits,
            params.max_bits,
            params.max_precision,
            params.min_exponent,
        )
        .unwrap(),
    }
}

/// The shape as the oracle has it: x first, with zeros for unused axes.
fn x_first(shape: &[usize]) -> [usize; 4] {
    std::array::from_fn(|axis| shape.iter().rev().nth(axis).copied().unwrap_or(0))
}
