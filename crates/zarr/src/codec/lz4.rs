//! `numcodecs.lz4`: the decoded length in four little-endian bytes, and then one LZ4 block.
//!
//! - Specification: <https://numcodecs.readthedocs.io/en/stable/compression/lz4.html>
//! - Aliases: none.
//! - Also read by: zarr-python.
//! - Written for: `--codec lz4`.
//!
//! ```json
//! {"name": "numcodecs.lz4", "configuration": {"acceleration": 1}}
//! ```

use std::sync::Arc;

use fieldpack_runtime::{Context, Result, bail, ensure};
use lz4_flex::block;
use serde_json::{Value, json};

use super::{
    bytes::Bytes,
    interface::{
        Accepts, BytesToBytes, Decoded, Definition, Encoding, Parser, Stages, Target, Workspace,
        room,
    },
};

pub(super) const DEFINITION: Definition = Definition {
    names: &["numcodecs.lz4"],
    // A reader has no use for the configuration.
    parser: Parser::BytesToBytes(|_, _| Ok(Arc::new(Lz4))),
    encodings: &[&Lz4],
};

/// The most bytes that the C library, and so numcodecs, puts in one block.
const MAX_INPUT_SIZE: usize = 0x7E00_0000;

#[derive(Debug)]
struct Lz4;

impl BytesToBytes for Lz4 {
    fn to_json(&self) -> Value {
        json!({"name": "numcodecs.lz4", "configuration": {"acceleration": 1}})
    }

    fn decode(
        &self,
        input: &[u8],
        max_size: usize,
        output: &mut Vec<u8>,
        _workspace: &mut Workspace,
    ) -> Result<Decoded> {
        let Some((header, stream)) = input.split_first_chunk() else {
            bail!(Damaged, "an lz4 chunk is too short for its header");
        };
        let claimed = u32::from_le_bytes(*header) as usize;
        ensure!(
            claimed <= max_size,
            Damaged,
            "an lz4 chunk claims {claimed} bytes, which is far more than its size"
        );
        let length = block::decompress_into(stream, room(output, claimed)?).or_damaged("lz4")?;
        ensure!(
            length == claimed,
            Damaged,
            "an lz4 chunk has {length} bytes instead of {claimed}"
        );
        Ok(Decoded::InOutput(length))
    }

    fn encode(&self, input: &[u8], output: &mut Vec<u8>, _workspace: &mut Workspace) -> Result<()> {
        let size = input.len();
        ensure!(
            size <= MAX_INPUT_SIZE,
            Usage,
            "a chunk of {size} bytes is too large for lz4: use smaller --chunks"
        );
        output.extend((size as u32).to_le_bytes());
        output.extend(block::compress(input));
        Ok(())
    }
}

impl Encoding for Lz4 {
    fn codec_name(&self) -> &'static str {
        "lz4"
    }

    fn accepts(&self) -> Accepts {
        Bytes::ACCEPTS
    }

    fn stages(&self, target: &Target) -> Stages {
        Stages::compressed(Bytes::for_target(target), Lz4)
    }
}

#[cfg(test)]
mod tests {
    use fieldpack_runtime::ErrorKind;

    use super::*;

    #[test]
    fn a_wrong_length_is_damage_and_is_not_allocated() {
        let mut workspace = Workspace::default();
        let mut chunk = Vec::new();
        Lz4.encode(&[7; 100], &mut chunk, &mut workspace).unwrap();
        for claimed in [0, 99, 101, u32::MAX] {
            chunk[..4].copy_from_slice(&claimed.to_le_bytes());
            let mut output = Vec::new();
            let result = Lz4.decode(&chunk, 200, &mut output, &mut workspace);
            assert_eq!(result.err().unwrap().kind(), ErrorKind::Damaged);
            assert!(output.capacity() <= 200);
        }
    }
}
