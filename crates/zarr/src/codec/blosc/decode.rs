//! Reads blosc chunks, with any of blosc's compressors.

use std::io::Read;

use fieldpack_array::Planes;
use fieldpack_runtime::{Context, Result, bail, ensure};
use flate2::bufread::ZlibDecoder;
use zstd::zstd_safe::DCtx;

use super::{
    blosclz,
    buffers::{Buffers, aligned_room},
    frames::zstd_error,
    header::{
        BLOSCLZ, HEADER_SIZE, Header, LZ4, NUMBER_SIZE, SNAPPY, UNCOMPRESSED, ZLIB, ZSTD,
        block_entry, read_number,
    },
};
use crate::codec::interface::room;

const WRONG_HEADER: &str = "a blosc header does not fit its chunk";

/// Decodes `chunk` into the start of `output`. Returns the size, which may be at most `max_size`.
pub(super) fn decompress(
    chunk: &[u8],
    max_size: usize,
    output: &mut Vec<u8>,
    buffers: &mut Buffers,
) -> Result<usize> {
    let Some(header) = Header::parse(chunk) else {
        bail!(Damaged, "{WRONG_HEADER}")
    };
    let fits = header.encoded_size == chunk.len()
        && header.decoded_size <= max_size
        && header.element_size > 0;
    ensure!(fits, Damaged, "{WRONG_HEADER}");
    if header.decoded_size == 0 {
        return Ok(0);
    }
    let output = room(output, header.decoded_size)?;
    if header.flags & UNCOMPRESSED != 0 {
        let content = &chunk[HEADER_SIZE..];
        ensure!(content.len() == output.len(), Damaged, "{WRONG_HEADER}");
        output.copy_from_slice(content);
        return Ok(header.decoded_size);
    }
    ensure!(header.block_size > 0, Damaged, "{WRONG_HEADER}");
    for (index, block) in output.chunks_mut(header.block_size).enumerate() {
        // A wrong offset gives no bytes, in which the block's first stream is then missed.
        let offset = read_number(chunk, block_entry(index)).unwrap_or(chunk.len());
        let streams = chunk.get(offset..).unwrap_or_default();
        decompress_block(&header, streams, block, buffers)
            .about("a blosc chunk cannot be decoded")?;
    }
    Ok(header.decoded_size)
}

/// Fills `block` from the streams with which `streams` begins.
fn decompress_block(
    header: &Header,
    mut streams: &[u8],
    block: &mut [u8],
    buffers: &mut Buffers,
) -> Result<()> {
    let shuffled = aligned_room(&mut buffers.planes, block.len())?;
    let stream_count = header.stream_count(block.len());
    ensure!(
        block.len().is_multiple_of(stream_count),
        Damaged,
        "a block ends within an element"
    );
    for part in shuffled.chunks_mut(block.len() / stream_count) {
        let Some(stream) = take_stream(&mut streams) else {
            bail!(Damaged, "a stream passes its end")
        };
        if stream.len() == part.len() {
            part.copy_from_slice(stream);
        } else {
            decompress_stream(header.compressor(), stream, part, &mut buffers.decompressor)?;
        }
    }
    Planes::new(header.shuffle(), header.element_size, block.len()).join(shuffled, block);
    Ok(())
}

/// Takes a length off the front of `bytes`, and then a stream of that length.
fn take_stream<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = read_number(bytes.split_off(..NUMBER_SIZE)?, 0)?;
    bytes.split_off(..length)
}

/// Fills all of `output` from one stream.
fn decompress_stream(
    compressor: u8,
    stream: &[u8],
    output: &mut [u8],
    zstd_context: &mut Option<DCtx<'static>>,
) -> Result<()> {
    let length = match compressor {
        BLOSCLZ => blosclz::decompress(stream, output).unwrap_or(0),
        LZ4 => lz4_flex::block::decompress_into(stream, output).or_damaged("lz4")?,
        SNAPPY => snap::raw::Decoder::new()
            .decompress(stream, output)
            .or_damaged("snappy")?,
        ZLIB => {
            ZlibDecoder::new(stream)
                .read_exact(output)
                .or_damaged("zlib")?;
            output.len()
        }
        ZSTD => {
            let context = zstd_context.get_or_insert_default();
            context.decompress(output, stream).map_err(zstd_error)?
        }
        other => bail!(Unsupported, "its compressor number {other} is not known"),
    };
    let expected = output.len();
    ensure!(
        length == expected,
        Damaged,
        "a stream has {length} bytes, not {expected}"
    );
    Ok(())
}
