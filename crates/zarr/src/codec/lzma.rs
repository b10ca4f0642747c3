//! `numcodecs.lzma`: the compression of xz. It is only read.
//!
//! - Specification: <https://numcodecs.readthedocs.io/en/stable/compression/lzma.html>
//! - Aliases: none.
//! - Also read by: zarr-python.
//!
//! The `format` and the `filters` are the arguments of Python's `lzma.decompress`. Only a raw stream
//! needs its filters listed, since the other formats have them in a header.
//!
//! ```json
//! {"name": "numcodecs.lzma", "configuration": {"format": 3, "filters": [
//!     {"id": 3, "dist": 4}, {"id": 33}
//! ]}}
//! ```

use std::sync::Arc;

use fieldpack_runtime::{Context, Result, bail};
use lzma_rust2::{Lzma2Reader, LzmaReader, XzReader, filter::delta::DeltaReader};
use serde::Deserialize;
use serde_json::{Value, json};

use super::interface::{
    BytesToBytes, ChunkSpec, Decoded, Definition, Parser, Workspace, read_decoded,
};
use crate::json::{Extension, member};

pub(super) const DEFINITION: Definition = Definition {
    names: &[NAME],
    parser: Parser::BytesToBytes(parse),
    encodings: &[],
};

const NAME: &str = "numcodecs.lzma";

// The constants of Python's module.
const FORMAT_XZ: u8 = 1;
const FORMAT_ALONE: u8 = 2;
const FORMAT_RAW: u8 = 3;
const FILTER_DELTA: u64 = 3;
const FILTER_LZMA2: u64 = 33;

#[derive(Debug)]
enum Lzma {
    Xz,
    /// The older container, of files that end in `.lzma`.
    Alone,
    /// LZMA2 with no container.
    Raw,
    /// The same, of the differences between bytes that are `distance` apart.
    RawDifferences {
        distance: u16,
    },
}

/// An entry of `filters`.
#[derive(Deserialize)]
struct RawFilter {
    id: u64,
    dist: Option<u16>,
}

fn parse(codec: Extension, _spec: &ChunkSpec) -> Result<Arc<dyn BytesToBytes>> {
    let format: Option<u8> = member(codec.configuration, "format")?;
    let lzma = match format.unwrap_or(FORMAT_XZ) {
        FORMAT_XZ => Lzma::Xz,
        FORMAT_ALONE => Lzma::Alone,
        FORMAT_RAW => parse_raw(member(codec.configuration, "filters")?)?,
        other => bail!(
            Unsupported,
            "the codec {NAME:?} is not supported in format {other}"
        ),
    };
    Ok(Arc::new(lzma))
}

fn parse_raw(filters: Vec<RawFilter>) -> Result<Lzma> {
    let ids: Vec<u64> = filters.iter().map(|filter| filter.id).collect();
    let distance = filters.first().and_then(|filter| filter.dist).unwrap_or(1);
    match ids[..] {
        [FILTER_LZMA2] => Ok(Lzma::Raw),
        [FILTER_DELTA, FILTER_LZMA2] if (1..=256).contains(&distance) => {
            Ok(Lzma::RawDifferences { distance })
        }
        _ => bail!(
            Unsupported,
            "the codec {NAME:?} is not supported with the raw filters {ids:?}"
        ),
    }
}

impl BytesToBytes for Lzma {
    fn to_json(&self) -> Value {
        let lzma2 = json!({"id": FILTER_LZMA2});
        let configuration = match self {
            Self::Xz => json!({"format": FORMAT_XZ}),
            Self::Alone => json!({"format": FORMAT_ALONE}),
            Self::Raw => json!({"format": FORMAT_RAW, "filters": [lzma2]}),
            Self::RawDifferences { distance } => {
                let delta = json!({"id": FILTER_DELTA, "dist": distance});
                json!({"format": FORMAT_RAW, "filters": [delta, lzma2]})
            }
        };
        json!({"name": NAME, "configuration": configuration})
    }

    fn decode(
        &self,
        input: &[u8],
        max_size: usize,
        output: &mut Vec<u8>,
        _workspace: &mut Workspace,
    ) -> Result<Decoded> {
        // The library's dictionary grows only with the output, so it needs no limit of its own. Nor
        // need it be longer than that.
        let dictionary_size = max_size.min(lzma_rust2::DICT_SIZE_MAX as usize) as u32;
        let raw = || Lzma2Reader::new(input, dictionary_size, None);
        match *self {
            Self::Xz => read_decoded("lzma", XzReader::new(input, true), max_size, output),
            Self::Alone => {
                let decoder =
                    LzmaReader::new_mem_limit(input, u32::MAX, None).or_damaged("lzma")?;
                read_decoded("lzma", decoder, max_size, output)
            }
            Self::Raw => read_decoded("lzma", raw(), max_size, output),
            Self::RawDifferences { distance } => {
                let decoder = DeltaReader::new(raw(), distance.into());
                read_decoded("lzma", decoder, max_size, output)
            }
        }
    }
}
