//! zfp-rs, in our terms.

use fieldpack_zfp::{Mode, ScalarType};
use zfp_rs::{
    ZfpBitStream, ZfpConfig, ZfpDimensionality, ZfpField, ZfpFieldMut, ZfpHeaderMask,
    ZfpScalarType, ZfpStreamAlignment,
};

use crate::cases::Value;

fn config<T: Value>(mode: Mode, rank: usize) -> ZfpConfig {
    use ZfpDimensionality::{D1, D2, D3, D4};
    let scalar = match <T as fieldpack_zfp::Scalar>::TYPE {
        ScalarType::I32 => ZfpScalarType::I32,
        ScalarType::I64 => ZfpScalarType::I64,
        ScalarType::F32 => ZfpScalarType::F32,
        ScalarType::F64 => ZfpScalarType::F64,
    };
    match mode {
        Mode::Rate(rate) => ZfpConfig::fixed_rate(
            rate,
            scalar,
            [D1, D2, D3, D4][rank - 1],
            ZfpStreamAlignment::Unaligned,
        )
        .unwrap(),
        Mode::Precision(planes) => ZfpConfig::fixed_precision(planes),
        Mode::Accuracy(tolerance) => ZfpConfig::fixed_accuracy(tolerance),
        Mode::Reversible => ZfpConfig::reversible(),
        Mode::Expert(p) => {
            ZfpConfig::expert(p.min_bits, p.max_bits, p.max_precision, p.min_exponent).unwrap()
        }
    }
}

fn x_first(shape: &[usize]) -> [usize; 4] {
    std::array::from_fn(|axis| shape.iter().rev().nth(axis).copied().unwrap_or(0))
}

pub fn encode<T: Value>(values: &[T], shape: &[usize], mode: Mode, header: bool) -> Vec<u8> {
    let (config, field) = (
        config::<T>(mode, shape.len()),
        ZfpField::new(values, x_first(shape)).unwrap(),
    );
    let mut stream = ZfpBitStream::new(
        config
            .maximum_size(field.scalar_type(), x_first(shape))
            .unwrap(),
    )
    .unwrap();
    if header {
        stream
            .write_header(&config, &field.metadata(), ZfpHeaderMask::FULL)
            .unwrap();
    }
    let size = stream.compress(&config, &field).unwrap();
    stream.as_bytes()[..size].to_vec()
}

/// Decodes a stream that has no header.
pub fn decode<T: Value>(stream: &[u8], shape: &[usize], mode: Mode) -> Vec<T> {
    let mut values = vec![T::from_bits(0); shape.iter().product()];
    let mut field = ZfpFieldMut::new(&mut values, x_first(shape)).unwrap();
    ZfpBitStream::from_bytes(stream)
        .unwrap()
        .decompress(&config::<T>(mode, shape.len()), &mut field)
        .unwrap();
    values
}
