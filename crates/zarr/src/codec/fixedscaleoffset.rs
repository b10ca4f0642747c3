//! `numcodecs.fixedscaleoffset`: a stored number stands for `number / scale + offset`.
//!
//! - Specification: <https://numcodecs.readthedocs.io/en/stable/filter/fixedscaleoffset.html>
//! - Aliases: none.
//! - Also read by: zarr-python.
//! - Written for: [`differences`](super::differences).
//!
//! ```json
//! {"name": "numcodecs.fixedscaleoffset", "configuration": {
//!     "offset": 273.15, "scale": 100.0, "dtype": "<f4", "astype": "<i2"
//! }}
//! ```
//!
//! The arithmetic is NumPy's: in the stored type if that is a float, and otherwise in `f64`.

use std::sync::Arc;

use fieldpack_array::DataType;
use fieldpack_runtime::Result;
use serde_json::{Value, json};

use super::{
    interface::{ChunkSpec, Definition, Filter, Parser},
    numbers::{Types, round_to},
};
use crate::json::{Extension, member};

pub(super) const DEFINITION: Definition = Definition {
    names: &["numcodecs.fixedscaleoffset"],
    parser: Parser::Filter(parse),
    encodings: &[],
};

#[derive(Debug)]
pub(super) struct FixedScaleOffset {
    pub offset: f64,
    pub scale: f64,
    pub types: Types,
}

fn parse(codec: Extension, spec: &ChunkSpec) -> Result<Arc<dyn Filter>> {
    Ok(Arc::new(FixedScaleOffset {
        offset: member(codec.configuration, "offset")?,
        scale: member(codec.configuration, "scale")?,
        types: Types::parse(codec, "dtype", "astype", spec)?,
    }))
}

impl Filter for FixedScaleOffset {
    fn to_json(&self) -> Value {
        json!({"name": "numcodecs.fixedscaleoffset", "configuration": {
            "offset": self.offset,
            "scale": self.scale,
            "dtype": self.types.decoded.to_numpy(),
            "astype": self.types.encoded.to_numpy(),
        }})
    }

    fn encoded_type(&self) -> DataType {
        self.types.encoded
    }

    fn decode(&self, encoded: &[u8], decoded: &mut [u8]) -> Result<()> {
        let precision = if self.types.encoded.is_float() {
            self.types.encoded
        } else {
            DataType::F64
        };
        let scale = precision.nearest_float(self.scale);
        let offset = precision.nearest_float(self.offset);
        self.types.map_as_floats(encoded, decoded, |numbers| {
            // Dividing is the slow part.
            if scale != 1.0 {
                for number in &mut *numbers {
                    *number /= scale;
                }
                round_to(precision, numbers);
            }
            for number in &mut *numbers {
                *number += offset;
            }
            // Otherwise the cast that follows does it.
            if precision != self.types.decoded {
                round_to(precision, numbers);
            }
        });
        Ok(())
    }
}
