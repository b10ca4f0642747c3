//! `numcodecs.base64`: bytes as text. It is only read.
//!
//! - Specification: <https://numcodecs.readthedocs.io/en/stable/filter/base64.html>
//! - Aliases: none.
//! - Also read by: zarr-python.
//!
//! ```json
//! {"name": "numcodecs.base64"}
//! ```

use std::sync::Arc;

use base64::{prelude::BASE64_STANDARD, read::DecoderReader};
use fieldpack_runtime::Result;
use serde_json::{Value, json};

use super::interface::{BytesToBytes, Decoded, Definition, Parser, Workspace, read_decoded};

pub(super) const DEFINITION: Definition = Definition {
    names: &["numcodecs.base64"],
    parser: Parser::BytesToBytes(|_, _| Ok(Arc::new(Base64))),
    encodings: &[],
};

#[derive(Debug)]
struct Base64;

impl BytesToBytes for Base64 {
    fn to_json(&self) -> Value {
        json!({"name": "numcodecs.base64"})
    }

    fn decode(
        &self,
        input: &[u8],
        max_size: usize,
        output: &mut Vec<u8>,
        _workspace: &mut Workspace,
    ) -> Result<Decoded> {
        let decoder = DecoderReader::new(input, &BASE64_STANDARD);
        read_decoded("base64", decoder, max_size, output)
    }
}
