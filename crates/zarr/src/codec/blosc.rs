//! `blosc`: a shuffle of bits or bytes, and then a compressor.
//!
//! - Specification: <https://zarr-specs.readthedocs.io/en/latest/v3/codecs/blosc/>
//! - Aliases: `numcodecs.blosc`.
//! - Also read by: zarr-python, zarrs and tensorstore.
//! - Written for: `--codec blosc`, and any type that the chosen codec lacks. `auto` and `smallest`
//!   try it.
//!
//! ```json
//! {"name": "blosc", "configuration": {
//!     "cname": "zstd", "clevel": 1, "shuffle": "bitshuffle", "typesize": 4, "blocksize": 2097152
//! }}
//! ```
//!
//! A chunk is a header, the offset of each block, and the blocks. A block is shuffled into
//! *planes*, each of which has the same bit or byte of every element. It is then compressed as one
//! or more *streams*, each of which follows its length. The format says nothing of how a stream is
//! made, which lets the encoder spend its time only on planes that shrink.

mod blosclz;
mod buffers;
mod decode;
mod encode;
mod frames;
mod header;

use std::sync::Arc;

use fieldpack_array::Shuffle;
use fieldpack_runtime::Result;
use serde_json::{Value, json};

use self::encode::{BLOCK_SIZE, Blosc};
use super::{
    bytes::Bytes,
    interface::{
        Accepts, BytesToBytes, ChunkSpec, Decoded, Definition, Effort, Encoding, Parser, Stages,
        Target, Workspace,
    },
};
use crate::json::Extension;

pub(super) const DEFINITION: Definition = Definition {
    names: &["blosc", "numcodecs.blosc"],
    parser: Parser::BytesToBytes(parse),
    encodings: &[&BloscEncoding::Bits, &BloscEncoding::Bytes],
};

/// Level 3 gains about 1% on shuffled numbers, and takes half as long again.
const QUICK_LEVEL: i32 = 1;
/// Level 9 gains a few percent more, and takes ten times as long.
const THOROUGH_LEVEL: i32 = 7;

/// No setting can be wrong for a reader, which goes by each chunk's header.
#[expect(clippy::unnecessary_wraps, reason = "all parsers have this signature")]
fn parse(codec: Extension, spec: &ChunkSpec) -> Result<Arc<dyn BytesToBytes>> {
    let shuffle = match codec.configuration["shuffle"].as_str() {
        Some("shuffle") => Shuffle::Bytes,
        Some("bitshuffle") => Shuffle::Bits,
        _ => Shuffle::None,
    };
    Ok(Arc::new(Blosc {
        level: codec.configuration["clevel"].as_i64().unwrap_or(0) as i32,
        shuffle,
        element_size: spec.stored_element_size(),
    }))
}

impl BytesToBytes for Blosc {
    fn to_json(&self) -> Value {
        let shuffle = match self.shuffle {
            Shuffle::None => "noshuffle",
            Shuffle::Bytes => "shuffle",
            Shuffle::Bits => "bitshuffle",
        };
        json!({"name": "blosc", "configuration": {
            "cname": "zstd",
            "clevel": self.level,
            "shuffle": shuffle,
            "typesize": self.element_size,
            "blocksize": BLOCK_SIZE,
        }})
    }

    fn decode(
        &self,
        input: &[u8],
        max_size: usize,
        output: &mut Vec<u8>,
        workspace: &mut Workspace,
    ) -> Result<Decoded> {
        let length = decode::decompress(input, max_size, output, workspace.get())?;
        Ok(Decoded::InOutput(length))
    }

    fn encode(&self, input: &[u8], output: &mut Vec<u8>, workspace: &mut Workspace) -> Result<()> {
        self.compress(input, output, workspace.get())
    }
}

/// The two shuffles that `--codec blosc` chooses from. Both suit every array.
pub(crate) enum BloscEncoding {
    Bits,
    Bytes,
}

impl Encoding for BloscEncoding {
    fn codec_name(&self) -> &'static str {
        "blosc"
    }

    fn id(&self) -> &'static str {
        match self {
            Self::Bits => "blosc-bits",
            Self::Bytes => "blosc-bytes",
        }
    }

    fn accepts(&self) -> Accepts {
        Bytes::ACCEPTS
    }

    fn stages(&self, target: &Target) -> Stages {
        let blosc = Blosc {
            level: match target.effort {
                Effort::Quick => QUICK_LEVEL,
                Effort::Thorough => THOROUGH_LEVEL,
            },
            shuffle: match self {
                Self::Bits => Shuffle::Bits,
                Self::Bytes => Shuffle::Bytes,
            },
            element_size: target.spec.stored_element_size(),
        };
        Stages::compressed(Bytes::for_target(target), blosc)
    }
}

#[cfg(test)]
mod tests {
    use super::{buffers::Buffers, decode::decompress, header::HEADER_SIZE, *};

    /// Numbers whose low bytes are zero, whose middle is noise, and whose top changes slowly.
    fn sample(random: &mut fastrand::Rng, element_size: usize, count: usize) -> Vec<u8> {
        let zero_bits = random.u32(..20);
        let noise_bits = random.u32(..40);
        let mut bytes = Vec::new();
        for index in 0..count as u64 {
            let noise = random.u64(..1 << noise_bits);
            let number = (((index / 50) << noise_bits) | noise) << zero_bits;
            bytes.extend_from_slice(&u128::from(number).to_le_bytes()[..element_size]);
        }
        bytes
    }

    #[test]
    fn chunks_come_back_and_damaged_ones_never_panic() {
        let mut random = fastrand::Rng::with_seed(2);
        let mut buffers = Buffers::default();
        let mut decoded = Vec::new();
        for round in 0..300 {
            let element_size = 1 << random.u32(..5);
            let count = if round == 0 {
                BLOCK_SIZE / element_size + 99
            } else {
                random.usize(1..9000)
            };
            let input = sample(&mut random, element_size, count);
            let shuffle = [Shuffle::None, Shuffle::Bytes, Shuffle::Bits][random.usize(..3)];
            let blosc = Blosc {
                level: 1,
                shuffle,
                element_size,
            };
            let mut chunk = Vec::new();
            blosc.compress(&input, &mut chunk, &mut buffers).unwrap();
            assert!(chunk.len() <= input.len() + HEADER_SIZE);
            let length = decompress(&chunk, input.len(), &mut decoded, &mut buffers).unwrap();
            assert_eq!(decoded[..length], input);

            assert!(decompress(&chunk, input.len() - 1, &mut decoded, &mut buffers).is_err());
            assert!(decompress(&chunk[1..], input.len(), &mut decoded, &mut buffers).is_err());
            for _ in 0..8 {
                let offset = random.usize(..chunk.len().min(48));
                chunk[offset] ^= 1 << random.u8(..8);
                _ = decompress(&chunk, input.len(), &mut decoded, &mut buffers);
            }
        }
    }
}
