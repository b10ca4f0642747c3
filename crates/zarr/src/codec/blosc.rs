//! Blosc's chunk format, as c-blosc 1 reads and writes it:
//! <https://github.com/Blosc/c-blosc/blob/main/README_CHUNK_FORMAT.rst>.
//!
//! A chunk is a header, the offset of each block, and the blocks. A block is shuffled into planes,
//! and then compressed as one or more *streams*, each of which follows its length. The format says
//! nothing of how a stream is made, which lets the encoder spend its time only on planes that shrink.

mod blosclz;
mod frames;

use std::io::Read;

use fieldpack_array::{Planes, Shuffle};
use fieldpack_runtime::{Context, Result, bail, ensure, error};
use serde_json::{Value, json};
use zstd::zstd_safe::{CCtx, DCtx};

const HEADER_SIZE: usize = 16;
const FORMAT_VERSION: u8 = 2;
const COMPRESSOR_VERSION: u8 = 1;
/// The largest block that we write, which is usually a whole chunk.
const BLOCK_SIZE: usize = 2 << 20;

/// The flags of the header. Its three highest bits are the compressor.
const BYTE_SHUFFLE: u8 = 1;
const UNCOMPRESSED: u8 = 1 << 1;
const BIT_SHUFFLE: u8 = 1 << 2;
const ONE_STREAM: u8 = 1 << 4;
const COMPRESSOR_SHIFT: u8 = 5;

const BLOSCLZ: u8 = 0;
const LZ4: u8 = 1;
const SNAPPY: u8 = 2;
const ZLIB: u8 = 3;
const ZSTD: u8 = 4;

/// The settings of the `blosc` codec. They matter only in writing, since each chunk has a header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Blosc {
    /// From 1 to 9.
    pub level: i32,
    pub shuffle: Shuffle,
}

/// One thread's memory for blosc.
#[derive(Default)]
pub(crate) struct Workspace {
    planes: Vec<u8>,
    compressor: Option<CCtx<'static>>,
    decompressor: Option<DCtx<'static>>,
}

struct Header {
    flags: u8,
    element_size: usize,
    decoded_size: usize,
    block_size: usize,
    encoded_size: usize,
}

impl Header {
    fn parse(chunk: &[u8]) -> Option<Self> {
        let &[FORMAT_VERSION, _, flags, element_size, ..] = chunk else {
            return None;
        };
        Some(Self {
            flags,
            element_size: element_size.into(),
            decoded_size: number_at(chunk, 4)?,
            block_size: number_at(chunk, 8)?,
            encoded_size: number_at(chunk, 12)?,
        })
    }

    fn write(&self, chunk: &mut [u8]) {
        chunk[..4].copy_from_slice(&[
            FORMAT_VERSION,
            COMPRESSOR_VERSION,
            self.flags,
            self.element_size as u8,
        ]);
        set_number(chunk, 4, self.decoded_size);
        set_number(chunk, 8, self.block_size);
        set_number(chunk, 12, self.encoded_size);
    }

    fn shuffle(&self) -> Shuffle {
        if self.flags & BYTE_SHUFFLE != 0 && self.element_size > 1 {
            Shuffle::Bytes
        } else if self.flags & BIT_SHUFFLE != 0 {
            Shuffle::Bits
        } else {
            Shuffle::None
        }
    }

    /// How many streams a block of `size` bytes has.
    fn streams(&self, size: usize) -> usize {
        const MOST_STREAMS: usize = 16;
        const SHORTEST_STREAM: usize = 128;
        let is_split = self.flags & ONE_STREAM == 0
            && size == self.block_size
            && self.element_size <= MOST_STREAMS
            && size / self.element_size >= SHORTEST_STREAM;
        if is_split { self.element_size } else { 1 }
    }
}

/// Room that begins on a cache line, since planes are written a line at a time.
fn aligned_room(buffer: &mut Vec<u8>, size: usize) -> Result<&mut [u8]> {
    let room = super::room(buffer, size + Planes::ALIGNMENT)?;
    let skipped = room.as_ptr().addr().wrapping_neg() % Planes::ALIGNMENT;
    Ok(&mut room[skipped..skipped + size])
}

fn number_at(bytes: &[u8], offset: usize) -> Option<usize> {
    Some(u32::from_le_bytes(*bytes.get(offset..)?.first_chunk()?) as usize)
}

fn set_number(bytes: &mut [u8], offset: usize, number: usize) {
    bytes[offset..offset + 4].copy_from_slice(&(number as u32).to_le_bytes());
}

impl Blosc {
    pub(super) fn parse(configuration: &Value) -> Self {
        let shuffle = match configuration["shuffle"].as_str() {
            Some("shuffle") => Shuffle::Bytes,
            Some("bitshuffle") => Shuffle::Bits,
            _ => Shuffle::None,
        };
        Self {
            level: configuration["clevel"].as_i64().unwrap_or(0) as i32,
            shuffle,
        }
    }

    pub(super) fn to_json(self, element_size: usize) -> Value {
        let shuffle = match self.shuffle {
            Shuffle::None => "noshuffle",
            Shuffle::Bytes => "shuffle",
            Shuffle::Bits => "bitshuffle",
        };
        json!({"name": "blosc", "configuration": {
            "cname": "zstd",
            "clevel": self.level,
            "shuffle": shuffle,
            "typesize": element_size,
            "blocksize": BLOCK_SIZE,
        }})
    }

    /// Appends `input` as a chunk that is compressed with zstd.
    pub(super) fn compress(
        self,
        input: &[u8],
        element_size: usize,
        output: &mut Vec<u8>,
        workspace: &mut Workspace,
    ) -> Result<()> {
        ensure!(
            i32::try_from(input.len() + HEADER_SIZE).is_ok(),
            Unsupported,
            "blosc cannot compress a chunk of {} bytes",
            input.len()
        );
        let shuffle_flag = match self.shuffle {
            Shuffle::None => 0,
            Shuffle::Bytes => BYTE_SHUFFLE,
            Shuffle::Bits => BIT_SHUFFLE,
        };
        // Bits are shuffled only in a block of whole eights of elements. Any others form a last one.
        let eight_elements = 8 * element_size;
        let block_size = match input.len().min(BLOCK_SIZE) {
            size if size < eight_elements => size,
            size => size - size % eight_elements,
        };
        let mut header = Header {
            flags: (ZSTD << COMPRESSOR_SHIFT) | ONE_STREAM | shuffle_flag,
            element_size,
            decoded_size: input.len(),
            block_size: block_size.max(1),
            encoded_size: 0,
        };

        let start = output.len();
        let blocks = input.chunks(header.block_size);
        output.resize(start + HEADER_SIZE + 4 * blocks.len(), 0);
        for (index, block) in blocks.enumerate() {
            let offset = output.len() - start;
            set_number(output, start + HEADER_SIZE + 4 * index, offset);
            self.compress_block(block, element_size, output, workspace)?;
        }
        if output.len() - start >= HEADER_SIZE + input.len() {
            output.truncate(start + HEADER_SIZE);
            output.extend_from_slice(input);
            header.flags |= UNCOMPRESSED;
        }
        header.encoded_size = output.len() - start;
        header.write(&mut output[start..]);
        Ok(())
    }

    fn compress_block(
        self,
        block: &[u8],
        element_size: usize,
        output: &mut Vec<u8>,
        workspace: &mut Workspace,
    ) -> Result<()> {
        let shape = Planes::new(self.shuffle, element_size, block.len());
        let planes = aligned_room(&mut workspace.planes, block.len())?;
        shape.split(block, planes);

        output.extend([0; 4]);
        let start = output.len();
        let compressor = workspace.compressor.get_or_insert_default();
        // This is how c-blosc turns its levels into zstd's.
        let zstd_level = 2 * self.level - 1;
        frames::compress(planes, shape, zstd_level, compressor, output)?;
        // A stream as long as its block is understood to be a copy.
        if output.len() - start >= block.len() {
            output.truncate(start);
            output.extend_from_slice(planes);
        }
        let length = output.len() - start;
        set_number(output, start - 4, length);
        Ok(())
    }
}

/// Puts the bytes of `chunk` at the start of `output`, and returns their number, which must be at
/// most `limit`.
pub(super) fn decompress(
    chunk: &[u8],
    output: &mut Vec<u8>,
    limit: usize,
    workspace: &mut Workspace,
) -> Result<usize> {
    let header = Header::parse(chunk).filter(|header| {
        header.encoded_size == chunk.len()
            && header.decoded_size <= limit
            && header.element_size > 0
    });
    let Some(header) = header else {
        bail!(Damaged, "a blosc header does not fit its chunk")
    };
    if header.decoded_size == 0 {
        return Ok(0);
    }
    let output = super::room(output, header.decoded_size)?;
    if header.flags & UNCOMPRESSED != 0 {
        let content = &chunk[HEADER_SIZE..];
        ensure!(
            content.len() == output.len(),
            Damaged,
            "a blosc header does not fit its chunk"
        );
        output.copy_from_slice(content);
        return Ok(header.decoded_size);
    }
    ensure!(
        header.block_size > 0,
        Damaged,
        "a blosc header does not fit its chunk"
    );
    for (index, block) in output.chunks_mut(header.block_size).enumerate() {
        let offset = number_at(chunk, HEADER_SIZE + 4 * index);
        let streams = offset
            .and_then(|offset| chunk.get(offset..))
            .unwrap_or_default();
        decompress_block(&header, streams, block, workspace)
            .about("a blosc chunk cannot be decoded")?;
    }
    Ok(header.decoded_size)
}

fn decompress_block(
    header: &Header,
    mut streams: &[u8],
    block: &mut [u8],
    workspace: &mut Workspace,
) -> Result<()> {
    let planes = aligned_room(&mut workspace.planes, block.len())?;
    let stream_count = header.streams(block.len());
    ensure!(
        block.len().is_multiple_of(stream_count),
        Damaged,
        "a block ends within an element"
    );
    for part in planes.chunks_mut(block.len() / stream_count) {
        let stream = number_at(streams, 0).and_then(|length| streams[4..].get(..length));
        let stream = stream.ok_or_else(|| error!(Damaged, "a stream passes its end"))?;
        streams = &streams[4 + stream.len()..];
        if stream.len() == part.len() {
            part.copy_from_slice(stream);
            continue;
        }
        let length = match header.flags >> COMPRESSOR_SHIFT {
            BLOSCLZ => blosclz::decompress(stream, part).unwrap_or(0),
            LZ4 => lz4_flex::block::decompress_into(stream, part).or_damaged("lz4")?,
            SNAPPY => snap::raw::Decoder::new()
                .decompress(stream, part)
                .or_damaged("snappy")?,
            ZLIB => {
                flate2::bufread::ZlibDecoder::new(stream)
                    .read_exact(part)
                    .or_damaged("zlib")?;
                part.len()
            }
            ZSTD => {
                let decompressor = workspace.decompressor.get_or_insert_default();
                decompressor
                    .decompress(part, stream)
                    .map_err(frames::zstd_error)?
            }
            other => bail!(Unsupported, "its compressor number {other} is not known"),
        };
        ensure!(
            length == part.len(),
            Damaged,
            "a stream has {length} bytes, not {}",
            part.len()
        );
    }
    Planes::new(header.shuffle(), header.element_size, block.len()).join(planes, block);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Numbers whose low bytes are zero, whose middle is noise, and whose top changes slowly.
    fn sample(random: &mut fastrand::Rng, element_size: usize, count: usize) -> Vec<u8> {
        let zero_bits = random.u32(..20);
        let noise_bits = random.u32(..40);
        let number = |index: usize| {
            let noise = random.u64(..1 << noise_bits);
            let number = (((index as u64 / 50) << noise_bits) | noise) << zero_bits;
            u128::from(number)
                .to_le_bytes()
                .into_iter()
                .take(element_size)
        };
        (0..count).flat_map(number).collect()
    }

    #[test]
    fn chunks_come_back_and_damaged_ones_never_panic() {
        let mut random = fastrand::Rng::with_seed(2);
        let mut workspace = Workspace::default();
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
            let mut chunk = Vec::new();
            Blosc { level: 1, shuffle }
                .compress(&input, element_size, &mut chunk, &mut workspace)
                .unwrap();
            assert!(chunk.len() <= input.len() + HEADER_SIZE);
            let length = decompress(&chunk, &mut decoded, input.len(), &mut workspace).unwrap();
            assert_eq!(decoded[..length], input);

            assert!(decompress(&chunk, &mut decoded, input.len() - 1, &mut workspace).is_err());
            assert!(decompress(&chunk[1..], &mut decoded, input.len(), &mut workspace).is_err());
            for _ in 0..8 {
                let place = random.usize(..chunk.len().min(48));
                chunk[place] ^= 1 << random.u8(..8);
                _ = decompress(&chunk, &mut decoded, input.len(), &mut workspace);
            }
        }
    }
}
