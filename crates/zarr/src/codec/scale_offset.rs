//! `scale_offset`: a stored number stands for `number / scale + offset`. It is only read.
//!
//! - Specification: <https://github.com/zarr-developers/zarr-extensions/tree/main/codecs/scale_offset>
//! - Aliases: none.
//! - Also read by: zarr-python.
//!
//! The arithmetic is in the array's own type, which stays. For integers it must be exact.
//! [`cast_value`](super::cast_value) usually follows.
//!
//! ```json
//! {"name": "scale_offset", "configuration": {"offset": 273.0, "scale": 100.0}}
//! ```

use std::sync::Arc;

use fieldpack_array::{DataType, NumberKind};
use fieldpack_runtime::{Result, ensure};
use serde_json::{Value, json};

use super::{
    fixedscaleoffset::FixedScaleOffset,
    interface::{ChunkSpec, Definition, Filter, Parser},
    numbers::{Types, expect_real_numbers, parse_scalar, widen_integers},
};
use crate::json::Extension;

pub(super) const DEFINITION: Definition = Definition {
    names: &["scale_offset"],
    parser: Parser::Filter(parse),
    encodings: &[],
};

#[derive(Debug)]
struct ScaleOffset {
    configuration: Value,
    data_type: DataType,
    arithmetic: Arithmetic,
}

#[derive(Debug)]
enum Arithmetic {
    Floats(FixedScaleOffset),
    Integers { offset: i128, scale: i128 },
}

fn parse(codec: Extension, spec: &ChunkSpec) -> Result<Arc<dyn Filter>> {
    expect_real_numbers(codec, spec)?;
    let data_type = spec.data_type;
    let setting = |name: &str, default: u8| {
        let value = codec.configuration.get(name);
        parse_scalar(value.unwrap_or(&default.into()), data_type)
    };
    let offset = setting("offset", 0)?;
    let scale = setting("scale", 1)?;
    ensure!(
        scale.to_f64()[0] != 0.0,
        Damaged,
        "the codec scale_offset has a scale of 0"
    );

    let arithmetic = if data_type.is_float() {
        Arithmetic::Floats(FixedScaleOffset {
            offset: offset.to_f64()[0],
            scale: scale.to_f64()[0],
            types: Types::both(data_type),
        })
    } else {
        Arithmetic::Integers {
            offset: integer_in(offset.bytes(), data_type),
            scale: integer_in(scale.bytes(), data_type),
        }
    };
    Ok(Arc::new(ScaleOffset {
        configuration: codec.configuration.clone(),
        data_type,
        arithmetic,
    }))
}

impl Filter for ScaleOffset {
    fn to_json(&self) -> Value {
        json!({"name": "scale_offset", "configuration": self.configuration})
    }

    fn encoded_type(&self) -> DataType {
        self.data_type
    }

    fn decode(&self, encoded: &[u8], decoded: &mut [u8]) -> Result<()> {
        match self.arithmetic {
            Arithmetic::Floats(ref filter) => filter.decode(encoded, decoded),
            Arithmetic::Integers { offset, scale } => {
                let data_type = self.data_type;
                let size = data_type.size();
                for (input, output) in encoded.chunks(size).zip(decoded.chunks_mut(size)) {
                    let stored = integer_in(input, data_type);
                    let value = stored / scale + offset;
                    output.copy_from_slice(&value.to_le_bytes()[..size]);
                    ensure!(
                        stored % scale == 0 && integer_in(output, data_type) == value,
                        Damaged,
                        "scale_offset: {stored} / {scale} + {offset} is no {data_type}"
                    );
                }
                Ok(())
            }
        }
    }
}

/// The value of one element of an integer type.
fn integer_in(element: &[u8], data_type: DataType) -> i128 {
    let mut wide = [0];
    widen_integers(data_type, element, &mut wide);
    match data_type.kind() {
        NumberKind::Signed => wide[0].into(),
        _ => wide[0].cast_unsigned().into(),
    }
}
