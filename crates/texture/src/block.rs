//! Compressed blocks, BC1 to BC7:
//! <https://learn.microsoft.com/windows/win32/direct3d11/texture-block-compression-in-direct3d-11>.
//!
//! `bcdec_rs` decodes all ten formats. `block_compression` encodes unsigned BC6H, [`signed_bc6h`]
//! the signed kind, and `dds` the rest. The libraries encode images, so they are given the blocks
//! stacked into an image that is one block wide.

mod signed_bc6h;

use block_compression::{BC6HSettings, CompressionVariant, encode::compress_rgba16};
use dds::{ColorFormat, EncodeOptions, Format, ImageView, Size};
use fieldpack_runtime::{Result, error};
use half::f16;

use crate::{
    MAX_CHANNELS, Texel,
    format::{BLOCK_SIDE, BlockFormat},
};

const BLOCK_TEXELS: usize = BLOCK_SIDE * BLOCK_SIDE;
const BC6H_BLOCK_BYTES: usize = 16;

/// The texels of a compressed block, row by row.
pub(crate) type Block = [Texel; BLOCK_TEXELS];

/// Decodes one block. Channels that the format lacks are zero.
pub(crate) fn decode(format: BlockFormat, bytes: &[u8]) -> Block {
    use BlockFormat::{Bc1, Bc2, Bc3, Bc4, Bc4Signed, Bc5, Bc5Signed, Bc6h, Bc6hSigned, Bc7};
    match format {
        Bc1 => decode_colours(bcdec_rs::bc1, bytes),
        Bc2 => decode_colours(bcdec_rs::bc2, bytes),
        Bc3 => decode_colours(bcdec_rs::bc3, bytes),
        Bc7 => decode_colours(bcdec_rs::bc7, bytes),
        Bc4 | Bc4Signed => decode_floats(bcdec_rs::bc4_float, 1, format, bytes),
        Bc5 | Bc5Signed => decode_floats(bcdec_rs::bc5_float, 2, format, bytes),
        Bc6h | Bc6hSigned => decode_floats(bcdec_rs::bc6h_float, 3, format, bytes),
    }
}

/// Calls a decoder that gives four bytes for each texel.
fn decode_colours(decoder: fn(&[u8], &mut [u8], usize), bytes: &[u8]) -> Block {
    let mut colours = [[0u8; MAX_CHANNELS]; BLOCK_TEXELS];
    let row_pitch = BLOCK_SIDE * MAX_CHANNELS;
    decoder(bytes, colours.as_flattened_mut(), row_pitch);
    colours.map(|colour| colour.map(|channel| f64::from(channel) / f64::from(u8::MAX)))
}

/// Calls a decoder that gives `channels` floats for each texel.
fn decode_floats(
    decoder: fn(&[u8], &mut [f32], usize, bool),
    channels: usize,
    format: BlockFormat,
    bytes: &[u8],
) -> Block {
    let mut floats = [0f32; BLOCK_TEXELS * MAX_CHANNELS];
    let row_pitch = BLOCK_SIDE * channels;
    decoder(bytes, &mut floats, row_pitch, format.is_signed());
    std::array::from_fn(|texel| {
        std::array::from_fn(|channel| {
            if channel < channels {
                floats[texel * channels + channel].into()
            } else {
                0.0
            }
        })
    })
}

/// Encodes blocks whose first `components` channels are in use.
pub(crate) fn encode(format: BlockFormat, components: usize, blocks: &[Block]) -> Result<Vec<u8>> {
    let dds_format = match format {
        BlockFormat::Bc1 => Format::BC1_UNORM,
        BlockFormat::Bc2 => Format::BC2_UNORM,
        BlockFormat::Bc3 => Format::BC3_UNORM,
        BlockFormat::Bc4 => Format::BC4_UNORM,
        BlockFormat::Bc4Signed => Format::BC4_SNORM,
        BlockFormat::Bc5 => Format::BC5_UNORM,
        BlockFormat::Bc5Signed => Format::BC5_SNORM,
        BlockFormat::Bc7 => Format::BC7_UNORM,
        BlockFormat::Bc6h => return Ok(encode_unsigned_bc6h(blocks)),
        BlockFormat::Bc6hSigned => {
            return Ok(blocks.iter().flat_map(signed_bc6h::encode).collect());
        }
    };
    let colours: Vec<[f32; MAX_CHANNELS]> = blocks
        .as_flattened()
        .iter()
        .map(|texel| dds_colour(texel, format, components))
        .collect();
    let image = ImageView::new(
        bytemuck::cast_slice(&colours),
        stacked_size(blocks),
        ColorFormat::RGBA_F32,
    )
    .ok_or_else(|| error!(Unsupported, "{} blocks are too many", blocks.len()))?;
    let mut bytes = Vec::new();
    dds::encode(
        &mut bytes,
        image,
        dds_format,
        None,
        &EncodeOptions::default(),
    )
    .map_err(|cause| error!(Unsupported, "{cause}"))?;
    Ok(bytes)
}

/// The size of an image of the blocks, one above the other.
fn stacked_size(blocks: &[Block]) -> Size {
    Size::new(BLOCK_SIDE as u32, (BLOCK_SIDE * blocks.len()) as u32)
}

/// A texel as `dds` wants it, with signed values moved to the range from 0 to 1.
fn dds_colour(texel: &Texel, format: BlockFormat, components: usize) -> [f32; MAX_CHANNELS] {
    let unsigned = |channel: f64| {
        if format.is_signed() {
            channel / 2.0 + 0.5
        } else {
            channel
        }
    };
    let [red, green, blue, alpha] = texel.map(|channel| unsigned(channel) as f32);
    // An unused alpha is opaque, since BC1 drops the colour of a transparent texel.
    let alpha = if components < MAX_CHANNELS {
        1.0
    } else {
        alpha
    };
    [red, green, blue, alpha]
}

fn encode_unsigned_bc6h(blocks: &[Block]) -> Vec<u8> {
    let channels = blocks.as_flattened().as_flattened();
    let halves: Vec<f16> = channels
        .iter()
        .map(|&channel| f16::from_f64(channel.max(0.0)))
        .collect();
    let size = stacked_size(blocks);
    let row_pitch = size.width * MAX_CHANNELS as u32;
    let variant = CompressionVariant::BC6H(BC6HSettings::fast());
    let mut bytes = vec![0; BC6H_BLOCK_BYTES * blocks.len()];
    compress_rgba16(
        variant,
        &halves,
        &mut bytes,
        size.width,
        size.height,
        row_pitch,
    );
    bytes
}
