//! `cast_value`: numbers as the nearest of another type. It is only read.
//!
//! - Specification: <https://github.com/zarr-developers/zarr-extensions/tree/main/codecs/cast_value>
//! - Aliases: none.
//! - Also read by: zarr-python with cast-value-rs.
//!
//! The casts are those of the library that zarr-python uses. It is compiled once for each pair of
//! types, so the stored numbers are first widened, without loss, to one of three.
//!
//! ```json
//! {"name": "cast_value", "configuration": {
//!     "data_type": "uint8", "rounding": "towards-zero", "out_of_range": "clamp",
//!     "scalar_map": {"encode": [["NaN", 0]], "decode": [[0, "NaN"]]}
//! }}
//! ```

use std::sync::Arc;

use fieldpack_array::{Array, DataType, Element, f16, with_element};
use fieldpack_runtime::{Context, Result, bail};
use serde_json::{Value, json};
use zarr_cast_value::{
    CastError, CastFloat, CastInt, CastInto, FloatToFloatConfig, FloatToIntConfig,
    IntToFloatConfig, IntToIntConfig, MapEntry, OutOfRangeMode, RoundingMode,
    convert_float_to_float, convert_float_to_int, convert_int_to_float, convert_int_to_int,
};

use super::{
    interface::{ChunkSpec, Definition, Filter, Parser},
    numbers::{BLOCK, Types, expect_real_numbers, parse_scalar, widen_integers, widen_to_floats},
};
use crate::json::{Extension, member};

pub(super) const DEFINITION: Definition = Definition {
    names: &["cast_value"],
    parser: Parser::Filter(parse),
    encodings: &[],
};

#[derive(Debug)]
struct CastValue {
    configuration: Value,
    types: Types,
    rounding: RoundingMode,
    out_of_range: Option<OutOfRangeMode>,
    replacements: Vec<Replacement>,
}

/// An entry of the `scalar_map`: a stored number that stands for another, such as NaN.
#[derive(Debug)]
struct Replacement {
    encoded: Array,
    decoded: Array,
}

fn parse(codec: Extension, spec: &ChunkSpec) -> Result<Arc<dyn Filter>> {
    let configuration = codec.configuration;
    let type_name = Extension::of(&configuration["data_type"]).name;
    let Ok(encoded) = type_name.parse() else {
        bail!(
            Unsupported,
            "the codec \"cast_value\" is not supported with the type {type_name:?}"
        );
    };
    expect_real_numbers(codec, spec)?;
    expect_real_numbers(codec, &ChunkSpec::new(encoded, None, &spec.shape))?;
    let decoded = spec.data_type;

    let pairs: Option<Vec<[Value; 2]>> = member(&configuration["scalar_map"], "decode")?;
    let mut replacements = Vec::new();
    for [stored, meant] in pairs.unwrap_or_default() {
        replacements.push(Replacement {
            encoded: parse_scalar(&stored, encoded)?,
            decoded: parse_scalar(&meant, decoded)?,
        });
    }
    let rounding: Option<RoundingMode> = member(configuration, "rounding")?;
    Ok(Arc::new(CastValue {
        configuration: configuration.clone(),
        types: Types { decoded, encoded },
        rounding: rounding.unwrap_or(RoundingMode::NearestEven),
        out_of_range: member(configuration, "out_of_range")?,
        replacements,
    }))
}

/// Calls one of two generic methods, with `$Wide` and the decoded type as its types.
macro_rules! cast_to_decoded_type {
    ($codec:ident, $Wide:ty, $to_integer:ident, $to_float:ident, $($argument:expr),+) => {
        match $codec.types.decoded {
            DataType::I8 => $codec.$to_integer::<$Wide, i8>($($argument),+),
            DataType::I16 => $codec.$to_integer::<$Wide, i16>($($argument),+),
            DataType::I32 => $codec.$to_integer::<$Wide, i32>($($argument),+),
            DataType::I64 => $codec.$to_integer::<$Wide, i64>($($argument),+),
            DataType::U8 => $codec.$to_integer::<$Wide, u8>($($argument),+),
            DataType::U16 => $codec.$to_integer::<$Wide, u16>($($argument),+),
            DataType::U32 => $codec.$to_integer::<$Wide, u32>($($argument),+),
            DataType::U64 => $codec.$to_integer::<$Wide, u64>($($argument),+),
            DataType::F16 => $codec.$to_float::<$Wide, f16>($($argument),+),
            DataType::F32 => $codec.$to_float::<$Wide, f32>($($argument),+),
            // `parse` has refused all other types.
            _ => $codec.$to_float::<$Wide, f64>($($argument),+),
        }
    };
}

impl Filter for CastValue {
    fn to_json(&self) -> Value {
        json!({"name": "cast_value", "configuration": self.configuration})
    }

    fn encoded_type(&self) -> DataType {
        self.types.encoded
    }

    fn decode(&self, encoded: &[u8], decoded: &mut [u8]) -> Result<()> {
        if self.types.encoded.is_float() {
            cast_to_decoded_type!(
                self,
                f64,
                float_to_integer,
                float_to_float,
                encoded,
                decoded
            )
        } else if self.types.encoded == DataType::U64 {
            cast_to_decoded_type!(
                self,
                u64,
                integer_to_integer,
                integer_to_float,
                encoded,
                decoded
            )
        } else {
            cast_to_decoded_type!(
                self,
                i64,
                integer_to_integer,
                integer_to_float,
                encoded,
                decoded
            )
        }
    }
}

impl CastValue {
    fn integer_to_integer<Wide, T>(&self, encoded: &[u8], decoded: &mut [u8]) -> Result<()>
    where
        Wide: Element + CastInt + CastInto<T>,
        T: Element + CastInt,
    {
        let settings = IntToIntConfig {
            map_entries: self.map_entries::<Wide, T>(),
            out_of_range: self.out_of_range,
        };
        self.cast_each(encoded, decoded, |number| {
            convert_int_to_int(number, &settings)
        })
    }

    fn integer_to_float<Wide, T>(&self, encoded: &[u8], decoded: &mut [u8]) -> Result<()>
    where
        Wide: Element + CastInt + CastInto<T>,
        T: Element + CastFloat,
    {
        let settings = IntToFloatConfig {
            map_entries: self.map_entries::<Wide, T>(),
            rounding: self.rounding,
            out_of_range: self.out_of_range,
        };
        self.cast_each(encoded, decoded, |number| {
            convert_int_to_float(number, &settings)
        })
    }

    fn float_to_integer<Wide, T>(&self, encoded: &[u8], decoded: &mut [u8]) -> Result<()>
    where
        Wide: Element + CastFloat + CastInto<T>,
        T: Element + CastInt,
    {
        let settings = FloatToIntConfig {
            map_entries: self.map_entries::<Wide, T>(),
            rounding: self.rounding,
            out_of_range: self.out_of_range,
        };
        self.cast_each(encoded, decoded, |number| {
            convert_float_to_int(number, &settings)
        })
    }

    fn float_to_float<Wide, T>(&self, encoded: &[u8], decoded: &mut [u8]) -> Result<()>
    where
        Wide: Element + CastFloat + CastInto<T>,
        T: Element + CastFloat,
    {
        let settings = FloatToFloatConfig {
            map_entries: self.map_entries::<Wide, T>(),
            rounding: self.rounding,
            out_of_range: self.out_of_range,
        };
        self.cast_each(encoded, decoded, |number| {
            convert_float_to_float(number, &settings)
        })
    }

    fn map_entries<Wide: Element, T: Element>(&self) -> Vec<MapEntry<Wide, T>> {
        let mut entries = Vec::new();
        for replacement in &self.replacements {
            let mut stored = [Wide::zeroed()];
            self.widen(
                replacement.encoded.bytes(),
                bytemuck::cast_slice_mut(&mut stored),
            );
            entries.push(MapEntry {
                src: stored[0],
                tgt: replacement.decoded.values()[0],
            });
        }
        entries
    }

    fn cast_each<Wide: Element, T: Element>(
        &self,
        encoded: &[u8],
        decoded: &mut [u8],
        cast: impl Fn(Wide) -> Result<T, CastError>,
    ) -> Result<()> {
        let decoded: &mut [T] = bytemuck::cast_slice_mut(decoded);
        let inputs = encoded.chunks(BLOCK * self.types.encoded.size());
        let mut block = [Wide::zeroed(); BLOCK];
        for (input, output) in inputs.zip(decoded.chunks_mut(BLOCK)) {
            self.widen(input, bytemuck::cast_slice_mut(&mut block[..output.len()]));
            for (result, &number) in output.iter_mut().zip(&block) {
                *result = cast(number).or_damaged("cast_value")?;
            }
        }
        Ok(())
    }

    /// Fills `wide` with the bits of an `f64` for each stored float, or with the stored integers.
    fn widen(&self, encoded: &[u8], wide: &mut [i64]) {
        let data_type = self.types.encoded;
        if data_type.is_float() {
            let floats = bytemuck::cast_slice_mut(wide);
            with_element!(data_type, T => widen_to_floats::<T>(encoded, floats));
        } else {
            widen_integers(data_type, encoded, wide);
        }
    }
}
