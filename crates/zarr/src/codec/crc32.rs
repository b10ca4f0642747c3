//! `numcodecs.crc32`: gzip's checksum, before or after the bytes. It is only read.
//!
//! - Specification: <https://numcodecs.readthedocs.io/en/stable/checksum32.html>
//! - Aliases: none.
//! - Also read by: zarr-python.
//!
//! ```json
//! {"name": "numcodecs.crc32", "configuration": {"location": "start"}}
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
    names: &["numcodecs.crc32"],
    parser: Parser::BytesToBytes(parse),
    encodings: &[],
};

#[derive(Debug)]
struct Crc32 {
    location: Location,
}

fn parse(codec: Extension, _spec: &ChunkSpec) -> Result<Arc<dyn BytesToBytes>> {
    let location = Location::of(codec)?.unwrap_or(Location::Start);
    Ok(Arc::new(Crc32 { location }))
}

impl BytesToBytes for Crc32 {
    fn to_json(&self) -> Value {
        json!({"name": "numcodecs.crc32", "configuration": {"location": self.location}})
    }

    fn decode(
        &self,
        input: &[u8],
        _max_size: usize,
        _output: &mut Vec<u8>,
        _workspace: &mut Workspace,
    ) -> Result<Decoded> {
        let content = self.location.check(input, crc_fast::crc32_iso_hdlc)?;
        Ok(Decoded::InInput(content))
    }
}
