//! `numcodecs.quantize`: floats that were rounded to some digits. It is only read.
//!
//! - Specification: <https://numcodecs.readthedocs.io/en/stable/filter/quantize.html>
//! - Aliases: none.
//! - Also read by: zarr-python.
//!
//! They may be stored as another type of float, which is all that a reader has to undo.
//!
//! ```json
//! {"name": "numcodecs.quantize", "configuration": {"digits": 2, "dtype": "<f4", "astype": "<f2"}}
//! ```

use std::sync::Arc;

use fieldpack_array::DataType;
use fieldpack_runtime::Result;
use serde_json::{Value, json};

use super::{
    astype::AsType,
    interface::{ChunkSpec, Definition, Filter, Parser},
    numbers::Types,
};
use crate::json::Extension;

pub(super) const DEFINITION: Definition = Definition {
    names: &["numcodecs.quantize"],
    parser: Parser::Filter(parse),
    encodings: &[],
};

#[derive(Debug)]
struct Quantize {
    digits: Value,
    cast: AsType,
}

fn parse(codec: Extension, spec: &ChunkSpec) -> Result<Arc<dyn Filter>> {
    let types = Types::parse(codec, "dtype", "astype", spec)?;
    Ok(Arc::new(Quantize {
        digits: codec.configuration["digits"].clone(),
        cast: AsType { types },
    }))
}

impl Filter for Quantize {
    fn to_json(&self) -> Value {
        json!({"name": "numcodecs.quantize", "configuration": {
            "digits": self.digits,
            "dtype": self.cast.types.decoded.to_numpy(),
            "astype": self.cast.types.encoded.to_numpy(),
        }})
    }

    fn encoded_type(&self) -> DataType {
        self.cast.encoded_type()
    }

    fn decode(&self, encoded: &[u8], decoded: &mut [u8]) -> Result<()> {
        self.cast.decode(encoded, decoded)
    }
}
