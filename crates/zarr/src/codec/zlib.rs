//! `numcodecs.zlib`: deflate in zlib's container. It is only read.
//!
//! - Specification: <https://numcodecs.readthedocs.io/en/stable/compression/zlib.html>
//! - Aliases: `zlib`.
//! - Also read by: zarr-python.
//!
//! A reader has no use for the `level` in the configuration.
//!
//! ```json
//! {"name": "numcodecs.zlib"}
//! ```

use std::sync::Arc;

use fieldpack_runtime::Result;
use flate2::bufread::ZlibDecoder;
use serde_json::{Value, json};

use super::interface::{BytesToBytes, Decoded, Definition, Parser, Workspace, read_decoded};

pub(super) const DEFINITION: Definition = Definition {
    names: &["numcodecs.zlib", "zlib"],
    parser: Parser::BytesToBytes(|_, _| Ok(Arc::new(Zlib))),
    encodings: &[],
};

#[derive(Debug)]
struct Zlib;

impl BytesToBytes for Zlib {
    fn to_json(&self) -> Value {
        json!({"name": "numcodecs.zlib"})
    }

    fn decode(
        &self,
        input: &[u8],
        max_size: usize,
        output: &mut Vec<u8>,
        _workspace: &mut Workspace,
    ) -> Result<Decoded> {
        read_decoded("zlib", ZlibDecoder::new(input), max_size, output)
    }
}
