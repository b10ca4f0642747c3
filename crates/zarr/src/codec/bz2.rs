//! `numcodecs.bz2`: bzip2's compression. It is only read.
//!
//! - Specification: <https://numcodecs.readthedocs.io/en/stable/compression/bz2.html>
//! - Aliases: none.
//! - Also read by: zarr-python.
//!
//! A reader has no use for the `level` in the configuration.
//!
//! ```json
//! {"name": "numcodecs.bz2"}
//! ```

use std::sync::Arc;

use bzip2::bufread::MultiBzDecoder;
use fieldpack_runtime::Result;
use serde_json::{Value, json};

use super::interface::{BytesToBytes, Decoded, Definition, Parser, Workspace, read_decoded};

pub(super) const DEFINITION: Definition = Definition {
    names: &["numcodecs.bz2"],
    parser: Parser::BytesToBytes(|_, _| Ok(Arc::new(Bz2))),
    encodings: &[],
};

#[derive(Debug)]
struct Bz2;

impl BytesToBytes for Bz2 {
    fn to_json(&self) -> Value {
        json!({"name": "numcodecs.bz2"})
    }

    fn decode(
        &self,
        input: &[u8],
        max_size: usize,
        output: &mut Vec<u8>,
        _workspace: &mut Workspace,
    ) -> Result<Decoded> {
        read_decoded("bz2", MultiBzDecoder::new(input), max_size, output)
    }
}
