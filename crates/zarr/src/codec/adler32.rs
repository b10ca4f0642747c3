//! `numcodecs.adler32`: zlib's checksum, before or after the bytes. It is only read.
//!
//! - Specification: <https://numcodecs.readthedocs.io/en/stable/checksum32.html>
//! - Aliases: none.
//! - Also read by: zarr-python.
//!
//! ```json
//! {"name": "numcodecs.adler32", "configuration": {"location": "start"}}
//! ```

use std::sync::Arc;

use fieldpack_runtime::Result;
use serde_json::{Value, json};

use super::{
    checksum::Location,
    interface::{BytesToBytes, ChunkSpec, Decoded, Definition, Parser, Workspace},
};
use crate::json::Extension;

pub(super) const DEFINITION: Definition = Definition {
    names: &["numcodecs.adler32"],
    parser: Parser::BytesToBytes(parse),
    encodings: &[],
};

#[derive(Debug)]
struct Adler32 {
    location: Location,
}

fn parse(codec: Extension, _spec: &ChunkSpec) -> Result<Arc<dyn BytesToBytes>> {
    let location = Location::of(codec)?.unwrap_or(Location::Start);
    Ok(Arc::new(Adler32 { location }))
}

impl BytesToBytes for Adler32 {
    fn to_json(&self) -> Value {
        json!({"name": "numcodecs.adler32", "configuration": {"location": self.location}})
    }

    fn decode(
        &self,
        input: &[u8],
        _max_size: usize,
        _output: &mut Vec<u8>,
        _workspace: &mut Workspace,
    ) -> Result<Decoded> {
        let content = self
            .location
            .check(input, |bytes| simd_adler32::adler32(&bytes))?;
        Ok(Decoded::InInput(content))
    }
}
