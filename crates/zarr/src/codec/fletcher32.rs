//! `numcodecs.fletcher32`: HDF5's checksum, after the bytes. It is only read.
//!
//! - Specification: <https://numcodecs.readthedocs.io/en/stable/checksum32.html>
//! - Aliases: none.
//! - Also read by: zarr-python.
//!
//! ```json
//! {"name": "numcodecs.fletcher32"}
//! ```

use std::sync::Arc;

use fieldpack_array::fletcher32;
use fieldpack_runtime::Result;
use serde_json::{Value, json};

use super::interface::{BytesToBytes, Decoded, Definition, Parser, Workspace};

pub(super) const DEFINITION: Definition = Definition {
    names: &["numcodecs.fletcher32"],
    parser: Parser::BytesToBytes(|_, _| Ok(Arc::new(Fletcher32))),
    encodings: &[],
};

#[derive(Debug)]
struct Fletcher32;

impl BytesToBytes for Fletcher32 {
    fn to_json(&self) -> Value {
        json!({"name": "numcodecs.fletcher32"})
    }

    fn decode(
        &self,
        input: &[u8],
        _max_size: usize,
        _output: &mut Vec<u8>,
        _workspace: &mut Workspace,
    ) -> Result<Decoded> {
        Ok(Decoded::InInput(0..fletcher32::strip(input)?.len()))
    }
}
