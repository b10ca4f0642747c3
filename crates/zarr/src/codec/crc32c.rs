//! `crc32c`: a checksum after the bytes.
//!
//! - Specification: <https://zarr-specs.readthedocs.io/en/latest/v3/codecs/crc32c/>
//! - Aliases: `numcodecs.crc32c`, which may have it before the bytes instead.
//! - Also read by: zarr-python, zarrs and tensorstore.
//! - Written for: every chunk and every shard index.
//!
//! ```json
//! {"name": "crc32c"}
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
    names: &["crc32c", NUMCODECS_NAME],
    parser: Parser::BytesToBytes(parse),
    encodings: &[],
};

const NUMCODECS_NAME: &str = "numcodecs.crc32c";

/// A CRC-32C, little-endian.
pub(crate) type Checksum = [u8; 4];

#[derive(Debug)]
pub(crate) struct Crc32c;

/// The form that comes before the bytes, which is only read.
#[derive(Debug)]
struct LeadingCrc32c;

fn parse(codec: Extension, _spec: &ChunkSpec) -> Result<Arc<dyn BytesToBytes>> {
    if codec.name == NUMCODECS_NAME && Location::of(codec)? == Some(Location::Start) {
        return Ok(Arc::new(LeadingCrc32c));
    }
    Ok(Arc::new(Crc32c))
}

pub(crate) fn checksum(bytes: &[u8]) -> Checksum {
    crc_fast::crc32_iscsi(bytes).to_le_bytes()
}

/// The bytes before the checksum with which `bytes` end, if it matches.
pub(crate) fn strip(bytes: &[u8]) -> Result<&[u8]> {
    let content = Location::End.check(bytes, crc_fast::crc32_iscsi)?;
    Ok(&bytes[content])
}

impl BytesToBytes for Crc32c {
    fn to_json(&self) -> Value {
        json!({"name": "crc32c"})
    }

    fn decode(
        &self,
        input: &[u8],
        _max_size: usize,
        _output: &mut Vec<u8>,
        _workspace: &mut Workspace,
    ) -> Result<Decoded> {
        Ok(Decoded::InInput(0..strip(input)?.len()))
    }
}

impl BytesToBytes for LeadingCrc32c {
    fn to_json(&self) -> Value {
        json!({"name": NUMCODECS_NAME, "configuration": {"location": Location::Start}})
    }

    fn decode(
        &self,
        input: &[u8],
        _max_size: usize,
        _output: &mut Vec<u8>,
        _workspace: &mut Workspace,
    ) -> Result<Decoded> {
        let content = Location::Start.check(input, crc_fast::crc32_iscsi)?;
        Ok(Decoded::InInput(content))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_checksum_has_its_standard_check_value() {
        assert_eq!(checksum(b"123456789"), 0xe306_9283u32.to_le_bytes());
        assert_eq!(strip(b"123456789\x83\x92\x06\xe3").unwrap(), b"123456789");
        assert!(strip(b"023456789\x83\x92\x06\xe3").is_err());
        assert!(strip(b"\0\0\0").is_err());
    }
}
