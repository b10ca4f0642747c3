//! `numcodecs.astype`: stores numbers as another type.
//!
//! - Specification: <https://numcodecs.readthedocs.io/en/stable/filter/astype.html>
//! - Aliases: none.
//! - Also read by: zarr-python.
//! - Written for: [`differences`](super::differences).
//!
//! ```json
//! {"name": "numcodecs.astype", "configuration": {"encode_dtype": "<f2", "decode_dtype": "<f4"}}
//! ```

use std::sync::Arc;

use fieldpack_array::DataType;
use fieldpack_runtime::Result;
use serde_json::{Value, json};

use super::{
    interface::{ChunkSpec, Definition, Filter, Parser},
    numbers::Types,
};
use crate::json::Extension;

pub(super) const DEFINITION: Definition = Definition {
    names: &["numcodecs.astype"],
    parser: Parser::Filter(parse),
    encodings: &[],
};

#[derive(Debug)]
pub(super) struct AsType {
    pub types: Types,
}

fn parse(codec: Extension, spec: &ChunkSpec) -> Result<Arc<dyn Filter>> {
    let types = Types::parse(codec, "decode_dtype", "encode_dtype", spec)?;
    Ok(Arc::new(AsType { types }))
}

impl Filter for AsType {
    fn to_json(&self) -> Value {
        json!({"name": "numcodecs.astype", "configuration": {
            "encode_dtype": self.types.encoded.to_numpy(),
            "decode_dtype": self.types.decoded.to_numpy(),
        }})
    }

    fn encoded_type(&self) -> DataType {
        self.types.encoded
    }

    fn decode(&self, encoded: &[u8], decoded: &mut [u8]) -> Result<()> {
        if self.types.encoded == self.types.decoded {
            decoded.copy_from_slice(encoded);
        } else if self.types.are_integers() {
            self.types.map_as_integers(encoded, decoded, |_| {});
        } else {
            self.types.map_as_floats(encoded, decoded, |_| {});
        }
        Ok(())
    }
}
