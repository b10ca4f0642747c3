//! `gzip`: deflate in gzip's container. It is only read.
//!
//! - Specification: <https://zarr-specs.readthedocs.io/en/latest/v3/codecs/gzip/>
//! - Aliases: `numcodecs.gzip`.
//! - Also read by: zarr-python, zarrs and tensorstore.
//!
//! A reader has no use for the `level` in the configuration.
//!
//! ```json
//! {"name": "gzip"}
//! ```

use std::sync::Arc;

use fieldpack_runtime::Result;
use flate2::bufread::MultiGzDecoder;
use serde_json::{Value, json};

use super::interface::{BytesToBytes, Decoded, Definition, Parser, Workspace, read_decoded};

pub(super) const DEFINITION: Definition = Definition {
    names: &["gzip", "numcodecs.gzip"],
    parser: Parser::BytesToBytes(|_, _| Ok(Arc::new(Gzip))),
    encodings: &[],
};

#[derive(Debug)]
struct Gzip;

impl BytesToBytes for Gzip {
    fn to_json(&self) -> Value {
        json!({"name": "gzip"})
    }

    fn decode(
        &self,
        input: &[u8],
        max_size: usize,
        output: &mut Vec<u8>,
        _workspace: &mut Workspace,
    ) -> Result<Decoded> {
        read_decoded("gzip", MultiGzDecoder::new(input), max_size, output)
    }
}
