//! Codecs from bytes to bytes.

use std::io::Read;

use fieldpack_array::{Planes, Shuffle};
use fieldpack_runtime::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::blosc::{self, Blosc};
use crate::metadata::{member, v3::extension};

pub(super) const ZSTD_LEVEL: i32 = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Compressor {
    Blosc(Blosc),
    Crc32c,
    Gzip,
    Zlib,
    Zstd,
    /// Of elements of this size.
    Shuffle(usize),
}

pub(crate) fn crc32c(bytes: &[u8]) -> [u8; 4] {
    crc_fast::crc32_iscsi(bytes).to_le_bytes()
}

/// The bytes before the checksum, if it matches.
pub(crate) fn without_crc32c(bytes: &[u8]) -> Result<&[u8]> {
    match bytes.split_last_chunk() {
        Some((content, checksum)) if crc32c(content) == *checksum => Ok(content),
        _ => bail!(Damaged, "the checksum does not match"),
    }
}

impl Compressor {
    pub(super) fn parse(codec: &Value, element_size: usize) -> Result<Self> {
        let (name, configuration) = extension(codec);
        Ok(match name {
            "blosc" | "numcodecs.blosc" => Self::Blosc(Blosc::parse(configuration)),
            "crc32c" => Self::Crc32c,
            "numcodecs.crc32c" if configuration["location"] != "start" => Self::Crc32c,
            "gzip" | "numcodecs.gzip" => Self::Gzip,
            "zlib" | "numcodecs.zlib" => Self::Zlib,
            "zstd" | "numcodecs.zstd" => Self::Zstd,
            "numcodecs.shuffle" => Self::Shuffle(match member(configuration, "elementsize")? {
                None => 4,
                // So NCZarr writes it, for the size of the array's type.
                Some(0) => element_size,
                Some(size) => size,
            }),
            _ => bail!(Unsupported, "the codec {name:?} is not supported"),
        })
    }

    /// With the settings that we write.
    pub(super) fn to_json(self, element_size: usize) -> Value {
        match self {
            Self::Blosc(settings) => settings.to_json(element_size),
            Self::Zstd => {
                json!({"name": "zstd", "configuration": {"level": ZSTD_LEVEL, "checksum": false}})
            }
            Self::Crc32c => json!({"name": "crc32c"}),
            Self::Gzip => json!({"name": "gzip"}),
            Self::Zlib => json!({"name": "numcodecs.zlib"}),
            Self::Shuffle(_) => json!({"name": "numcodecs.shuffle"}),
        }
    }

    /// Undoes this codec. The result may be at most `limit` bytes.
    pub(super) fn decode(
        self,
        input: &[u8],
        output: &mut Vec<u8>,
        limit: usize,
        workspace: &mut blosc::Workspace,
    ) -> Result<Decoded> {
        let mut read = |reader: &mut dyn Read, name| {
            output.clear();
            reader
                .take(limit as u64 + 1)
                .read_to_end(output)
                .or_damaged(name)
        };
        let length = match self {
            Self::Crc32c => return Ok(Decoded::InInput(without_crc32c(input)?.len())),
            Self::Gzip => read(&mut flate2::bufread::MultiGzDecoder::new(input), "gzip")?,
            Self::Zlib => read(&mut flate2::bufread::ZlibDecoder::new(input), "zlib")?,
            Self::Zstd => read(&mut zstd::Decoder::with_buffer(input)?, "zstd")?,
            Self::Blosc(_) => blosc::decompress(input, output, limit, workspace)?,
            Self::Shuffle(element_size) => {
                let planes = Planes::new(Shuffle::Bytes, element_size, input.len());
                planes.join(input, super::room(output, input.len())?);
                input.len()
            }
        };
        ensure!(
            length <= limit,
            Damaged,
            "a chunk expands to far more than its size"
        );
        Ok(Decoded::InOutput(length))
    }
}

/// Which buffer begins with the decoded bytes, and how many they are.
pub(super) enum Decoded {
    InInput(usize),
    InOutput(usize),
}
