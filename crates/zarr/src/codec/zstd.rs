//! `zstd`: Zstandard.
//!
//! - Specification: <https://github.com/zarr-developers/zarr-extensions/tree/main/codecs/zstd>
//! - Aliases: `numcodecs.zstd`.
//! - Also read by: zarr-python, zarrs and tensorstore.
//! - Written for: `--codec zstd`.
//!
//! ```json
//! {"name": "zstd", "configuration": {"level": 3, "checksum": false}}
//! ```

use std::sync::Arc;

use fieldpack_runtime::Result;
use serde_json::{Value, json};

use super::{
    bytes::Bytes,
    interface::{
        Accepts, BytesToBytes, Decoded, Definition, Encoding, Parser, Stages, Target, Workspace,
        read_decoded,
    },
};

pub(super) const DEFINITION: Definition = Definition {
    names: &["zstd", "numcodecs.zstd"],
    // A reader has no use for the configuration.
    parser: Parser::BytesToBytes(|_, _| Ok(Arc::new(Zstd))),
    encodings: &[&Zstd],
};

const LEVEL: i32 = 3;

#[derive(Debug)]
struct Zstd;

impl BytesToBytes for Zstd {
    fn to_json(&self) -> Value {
        json!({"name": "zstd", "configuration": {"level": LEVEL, "checksum": false}})
    }

    fn decode(
        &self,
        input: &[u8],
        max_size: usize,
        output: &mut Vec<u8>,
        _workspace: &mut Workspace,
    ) -> Result<Decoded> {
        read_decoded("zstd", zstd::Decoder::with_buffer(input)?, max_size, output)
    }

    fn encode(&self, input: &[u8], output: &mut Vec<u8>, _workspace: &mut Workspace) -> Result<()> {
        output.extend(zstd::bulk::compress(input, LEVEL)?);
        Ok(())
    }
}

impl Encoding for Zstd {
    fn codec_name(&self) -> &'static str {
        "zstd"
    }

    fn accepts(&self) -> Accepts {
        Bytes::ACCEPTS
    }

    fn stages(&self, target: &Target) -> Stages {
        Stages::compressed(Bytes::for_target(target), Zstd)
    }
}
