//! A shuffled block as a row of zstd frames, which every zstd decoder reads as one stream.
//!
//! From the least significant up, the planes of rounded numbers are zeros, then noise, and then
//! structure. Only the last kind repays zstd's entropy coder, which is most of its time. Worse, noise
//! in the same frame spoils the code of the rest. So each kind gets frames of its own.

use std::io::Cursor;

use fieldpack_array::Planes;
use fieldpack_runtime::{Error, Result, error};
use zstd::zstd_safe::{self, CCtx, CParameter, ParamSwitch};

/// Negative levels have no entropy coder, and still find long repeats, as of a field that is the
/// same along one axis.
const LEVEL_FOR_NOISE: i32 = -7;
/// Below this many bytes, a plane is too short to judge, or to pay for the header of a frame.
const SHORTEST_PLANE: usize = 128;
/// Above this many bytes, a plane pays for a code of its own.
const PLANE_WORTH_A_CODE: usize = 16 << 10;

pub(super) fn zstd_error(code: usize) -> Error {
    error!(Damaged, "zstd: {}", zstd_safe::get_error_name(code))
}

/// Appends the frames of `block`, which has been cut into planes of this `shape`.
pub(super) fn compress(
    block: &[u8],
    shape: Planes,
    level: i32,
    compressor: &mut CCtx,
    output: &mut Vec<u8>,
) -> Result<()> {
    if shape.length < SHORTEST_PLANE {
        return append_frame(block, level, compressor, output);
    }
    let planes = || block.chunks(shape.length);
    let low_zeros = planes().take_while(|plane| is_zero(plane)).count();
    let high_zeros = planes()
        .skip(low_zeros)
        .rev()
        .take_while(|plane| is_zero(plane))
        .count();
    let noisy = planes()
        .skip(low_zeros)
        .take_while(|plane| is_noise(plane))
        .count();

    let end_of = |plane_count: usize| block.len().min(plane_count * shape.length);
    let noise_start = end_of(low_zeros);
    let structure_start = end_of(low_zeros + noisy);
    let structure_end = end_of(planes().len() - high_zeros);

    append_zeros(noise_start, output);
    append_frame(
        &block[noise_start..structure_start],
        LEVEL_FOR_NOISE,
        compressor,
        output,
    )?;
    let frame_length = if shape.length >= PLANE_WORTH_A_CODE {
        shape.length
    } else {
        block.len()
    };
    for structure in block[structure_start..structure_end].chunks(frame_length) {
        append_frame(structure, level, compressor, output)?;
    }
    append_zeros(block.len() - structure_end, output);
    Ok(())
}

fn is_zero(plane: &[u8]) -> bool {
    // Within a stretch there is no early exit, so that the compiler can use vectors.
    plane
        .chunks(256)
        .all(|stretch| stretch.iter().fold(0, |any, byte| any | byte) == 0)
}

/// Whether equal bytes are about as rare in a sample of the plane as they would be by chance.
fn is_noise(plane: &[u8]) -> bool {
    const SAMPLES: usize = 256;
    const TIMES_CHANCE: usize = 3;
    // An odd spacing seldom falls in step with the rows of a chunk.
    let samples = plane.iter().step_by((plane.len() / SAMPLES) | 1);
    let all_pairs = samples.len() * (samples.len() - 1) / 2;
    let mut seen = [0u16; 256];
    let mut equal_pairs = 0;
    for &byte in samples {
        equal_pairs += usize::from(seen[usize::from(byte)]);
        seen[usize::from(byte)] += 1;
    }
    256 * equal_pairs < TIMES_CHANCE * all_pairs
}

fn append_frame(
    bytes: &[u8],
    level: i32,
    compressor: &mut CCtx,
    output: &mut Vec<u8>,
) -> Result<()> {
    if bytes.is_empty() {
        return Ok(());
    }
    // Short matches in planes are mostly chance, and cost more time than they save bytes. So the
    // quick level wants long ones, and looks for them only at every fourth byte. That would also
    // switch its entropy coder off. Zero leaves a level its own choice.
    let shortest_match = if level <= 1 { 7 } else { 0 };
    let search_stride = if level == 1 { 4 } else { 0 };
    let entropy_coder = if level >= 1 {
        ParamSwitch::Enable
    } else {
        ParamSwitch::Disable
    };
    for parameter in [
        CParameter::CompressionLevel(level),
        CParameter::MinMatch(shortest_match),
        CParameter::TargetLength(search_stride),
        CParameter::LiteralCompressionMode(entropy_coder),
    ] {
        compressor.set_parameter(parameter).map_err(zstd_error)?;
    }
    output.reserve(zstd_safe::compress_bound(bytes.len()));
    let end = output.len() as u64;
    let mut cursor = Cursor::new(output);
    cursor.set_position(end);
    compressor
        .compress2(&mut cursor, bytes)
        .map(drop)
        .map_err(zstd_error)
}

/// Appends a frame of run-length blocks (RFC 8878, section 3.1.1), which decode as one `memset`.
/// The library would code zeros as a match, which takes several times as long both ways.
fn append_zeros(count: usize, output: &mut Vec<u8>) {
    const MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];
    /// One segment, whose size follows in four bytes.
    const DESCRIPTOR: u8 = 0b1010_0000;
    const RUN_LENGTH_BLOCK: u32 = 1 << 1;
    const LONGEST_BLOCK: usize = 128 << 10;
    if count == 0 {
        return;
    }
    output.extend(MAGIC);
    output.push(DESCRIPTOR);
    output.extend((count as u32).to_le_bytes());
    for start in (0..count).step_by(LONGEST_BLOCK) {
        let length = LONGEST_BLOCK.min(count - start);
        let is_last = start + length == count;
        // The header has three bytes, and the fourth is the zero to repeat.
        let header = ((length as u32) << 3) | RUN_LENGTH_BLOCK | u32::from(is_last);
        output.extend(header.to_le_bytes());
    }
}
