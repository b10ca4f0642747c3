//! What numcodecs' filters share: their types, and NumPy's casts between those.
//!
//! A filter takes any pair of types. So that its arithmetic is compiled once, it goes through a
//! chunk in blocks, each of which it widens to `f64` or `i64`.

use fieldpack_array::{
    Array, DataType, Element, Endian, NumberKind, NumpyType, with_element, with_element_size,
    with_float,
};
use fieldpack_runtime::{Result, bail, ensure};
use serde_json::Value;

use super::interface::ChunkSpec;
use crate::{json::Extension, metadata::fill};

/// The numbers in a block, which stays in the first cache.
pub(super) const BLOCK: usize = 1024;

/// Reads a type as NumPy spells it, such as `<f4`, `f4` or `float32`.
pub(crate) fn numpy_type(spelling: &Value) -> Option<NumpyType> {
    let text = spelling.as_str()?;
    if let Ok(data_type) = text.parse() {
        let endian = Endian::Little;
        return Some(NumpyType { data_type, endian });
    }
    DataType::from_numpy(text)
}

/// The types on the two sides of a filter.
#[derive(Clone, Copy, Debug)]
pub(super) struct Types {
    pub decoded: DataType,
    pub encoded: DataType,
}

impl Types {
    /// For a filter that keeps the type.
    pub(super) fn both(data_type: DataType) -> Self {
        Self {
            decoded: data_type,
            encoded: data_type,
        }
    }

    /// Reads the members of `codec` that have these keys. A missing type is that of the stage
    /// before.
    ///
    /// A filter takes the bits of a chunk for its own type, so only the sizes must agree.
    pub(super) fn parse(
        codec: Extension,
        decoded_key: &str,
        encoded_key: &str,
        spec: &ChunkSpec,
    ) -> Result<Self> {
        let decoded = parse_type(codec, decoded_key, spec.data_type)?;
        let encoded = parse_type(codec, encoded_key, decoded)?;
        ensure!(
            decoded.size() == spec.data_type.size() && spec.sub_byte.is_none(),
            Unsupported,
            "the codec {:?} is not supported for {decoded} on elements of another size",
            codec.name
        );
        Ok(Self { decoded, encoded })
    }

    pub(super) fn are_integers(self) -> bool {
        !self.decoded.is_float() && !self.encoded.is_float()
    }

    /// Fills `decoded` with what `change` makes of each block of `encoded`, in order. An integer
    /// that is decoded is cut towards zero.
    pub(super) fn map_as_floats(
        self,
        encoded: &[u8],
        decoded: &mut [u8],
        mut change: impl FnMut(&mut [f64]),
    ) {
        let mut block = [0.0; BLOCK];
        for (input, output) in self.blocks(encoded, decoded) {
            let block = &mut block[..input.len() / self.encoded.size()];
            with_element!(self.encoded, T => widen_to_floats::<T>(input, block));
            change(block);
            with_element!(self.decoded, T => narrow_floats::<T>(block, output));
        }
    }

    /// As [`map_as_floats`](Self::map_as_floats), for two types of integer. A result that the
    /// decoded type cannot hold wraps around.
    pub(super) fn map_as_integers(
        self,
        encoded: &[u8],
        decoded: &mut [u8],
        mut change: impl FnMut(&mut [i64]),
    ) {
        debug_assert!(self.are_integers());
        let mut block = [0; BLOCK];
        for (input, output) in self.blocks(encoded, decoded) {
            let block = &mut block[..input.len() / self.encoded.size()];
            widen_integers(self.encoded, input, block);
            change(block);
            with_element_size!(self.decoded, SIZE => narrow_integers::<SIZE>(block, output));
        }
    }

    fn blocks<'a>(
        self,
        encoded: &'a [u8],
        decoded: &'a mut [u8],
    ) -> impl Iterator<Item = (&'a [u8], &'a mut [u8])> {
        let inputs = encoded.chunks(BLOCK * self.encoded.size());
        inputs.zip(decoded.chunks_mut(BLOCK * self.decoded.size()))
    }
}

fn parse_type(codec: Extension, key: &str, default: DataType) -> Result<DataType> {
    let spelling = &codec.configuration[key];
    let found = if spelling.is_null() {
        Some(default)
    } else {
        numpy_type(spelling)
            .filter(|found| found.endian == Endian::Little || found.data_type.size() == 1)
            .map(|found| found.data_type)
    };
    match found {
        Some(data_type) if !data_type.is_complex() && data_type != DataType::Bool => Ok(data_type),
        _ => bail!(
            Unsupported,
            "the codec {:?} is not supported with {spelling} as its {key}",
            codec.name
        ),
    }
}

/// Refuses a codec whose numbers are not integers or real floats of whole bytes.
pub(super) fn expect_real_numbers(codec: Extension, spec: &ChunkSpec) -> Result<()> {
    let is_real = matches!(
        spec.data_type.kind(),
        NumberKind::Signed | NumberKind::Unsigned | NumberKind::Float
    );
    ensure!(
        is_real && spec.sub_byte.is_none(),
        Unsupported,
        "the codec {:?} is only supported for integers and real floats of 8 bits or more",
        codec.name
    );
    Ok(())
}

/// Reads a number of `data_type` from metadata, where it has the form of a fill value.
pub(super) fn parse_scalar(value: &Value, data_type: DataType) -> Result<Array> {
    let Ok(bytes) = fill::parse(value, data_type, None) else {
        bail!(
            Damaged,
            "a codec has the number {value}, which is no {data_type}"
        );
    };
    let mut scalar = Array::zeros(data_type, &[1])?;
    scalar.bytes_mut().copy_from_slice(&bytes);
    Ok(scalar)
}

/// Rounds the results of an operation in `f64` to those of the same operation in a float type.
///
/// That is exact for a sum or a quotient of that type's numbers, since `f64` has more than twice
/// the digits.
pub(super) fn round_to(float_type: DataType, numbers: &mut [f64]) {
    fn round<T: Element>(numbers: &mut [f64]) {
        for number in numbers {
            *number = <T as Element>::from_f64(*number).to_f64();
        }
    }
    with_float!(float_type, T => round::<T>(numbers));
}

pub(super) fn widen_to_floats<T: Element>(bytes: &[u8], wide: &mut [f64]) {
    let numbers: &[T] = bytemuck::cast_slice(bytes);
    for (wide, number) in wide.iter_mut().zip(numbers) {
        *wide = number.to_f64();
    }
}

fn narrow_floats<T: Element>(wide: &[f64], bytes: &mut [u8]) {
    let numbers: &mut [T] = bytemuck::cast_slice_mut(bytes);
    for (number, &wide) in numbers.iter_mut().zip(wide) {
        *number = Element::from_f64(wide);
    }
}

/// Fills `wide` with the integers of `data_type` in `bytes`. A `u64` keeps its bits.
pub(super) fn widen_integers(data_type: DataType, bytes: &[u8], wide: &mut [i64]) {
    fn widen<T: Element + Into<i64>>(bytes: &[u8], wide: &mut [i64]) {
        let numbers: &[T] = bytemuck::cast_slice(bytes);
        for (wide, &number) in wide.iter_mut().zip(numbers) {
            *wide = number.into();
        }
    }
    let is_signed = data_type.kind() == NumberKind::Signed;
    match (data_type.size(), is_signed) {
        (1, true) => widen::<i8>(bytes, wide),
        (1, false) => widen::<u8>(bytes, wide),
        (2, true) => widen::<i16>(bytes, wide),
        (2, false) => widen::<u16>(bytes, wide),
        (4, true) => widen::<i32>(bytes, wide),
        (4, false) => widen::<u32>(bytes, wide),
        _ => widen::<i64>(bytes, wide),
    }
}

fn narrow_integers<const SIZE: usize>(wide: &[i64], bytes: &mut [u8]) {
    let (numbers, _) = bytes.as_chunks_mut::<SIZE>();
    for (number, &wide) in numbers.iter_mut().zip(wide) {
        number.copy_from_slice(&i128::from(wide).to_le_bytes()[..SIZE]);
    }
}
