//! BC1 to BC7: <https://learn.microsoft.com/windows/win32/direct3d11/texture-block-compression-in-direct3d-11>.

mod signed_bc6h;

use block_compression::{BC6HSettings, CompressionVariant, encode::compress_rgba16};
use dds::{ColorFormat, EncodeOptions, Format, ImageView, Size};
use fieldpack_runtime::{Result, error};
use half::f16;

use crate::{Plan, Storage, Texel};

type Block = [Texel; 16];

pub(crate) fn decode(family: u8, signed: bool, bytes: &[u8]) -> Block {
    let (mut floats, mut colours) = ([0f32; 48], [0u8; 64]);
    let channels = match family {
        4 => (bcdec_rs::bc4_float(bytes, &mut floats, 4, signed), 1).1,
        5 => (bcdec_rs::bc5_float(bytes, &mut floats, 8, signed), 2).1,
        6 => (bcdec_rs::bc6h_float(bytes, &mut floats, 12, signed), 3).1,
        _ => {
            let decode = [bcdec_rs::bc1, bcdec_rs::bc2, bcdec_rs::bc3]
                .get(usize::from(family) - 1)
                .copied();
            decode.unwrap_or(bcdec_rs::bc7)(bytes, &mut colours, 16);
            return std::array::from_fn(|at| {
                std::array::from_fn(|own| f64::from(colours[4 * at + own]) / 255.0)
            });
        }
    };
    std::array::from_fn(|at| {
        std::array::from_fn(|own| {
            if own < channels {
                floats[at * channels + own].into()
            } else {
                0.0
            }
        })
    })
}

/// To the encoders, the blocks are one image that is 4 texels wide.
pub(crate) fn encode(plan: &Plan, blocks: &[Block]) -> Result<Vec<u8>> {
    let (texels, height, mut bytes) = (blocks.as_flattened(), 4 * blocks.len() as u32, Vec::new());
    let Storage::Block { family, signed } = plan.storage else {
        unreachable!("it has blocks")
    };
    let format = match (family, signed) {
        (1, _) => Format::BC1_UNORM,
        (2, _) => Format::BC2_UNORM,
        (3, _) => Format::BC3_UNORM,
        (4, false) => Format::BC4_UNORM,
        (4, true) => Format::BC4_SNORM,
        (5, false) => Format::BC5_UNORM,
        (5, true) => Format::BC5_SNORM,
        (6, true) => return Ok(blocks.iter().flat_map(signed_bc6h::encode).collect()),
        (6, false) => {
            let halves: Vec<f16> = texels
                .as_flattened()
                .iter()
                .map(|&value| f16::from_f64(value.max(0.0)))
                .collect();
            bytes.resize(16 * blocks.len(), 0);
            compress_rgba16(
                CompressionVariant::BC6H(BC6HSettings::fast()),
                &halves,
                &mut bytes,
                4,
                height,
                16,
            );
            return Ok(bytes);
        }
        _ => Format::BC7_UNORM,
    };
    // `dds` takes signed values moved to 0..1. An unused alpha is opaque, so that BC1 keeps its colours.
    let prepared = |texel: &Texel| {
        let [r, g, b, a] = texel.map(|value| if signed { value / 2.0 + 0.5 } else { value } as f32);
        [r, g, b, if plan.components < 4 { 1.0 } else { a }]
    };
    let floats: Vec<[f32; 4]> = texels.iter().map(prepared).collect();
    let image = ImageView::new(
        bytemuck::cast_slice(&floats),
        Size::new(4, height),
        ColorFormat::RGBA_F32,
    );
    let image = image.ok_or_else(|| error!(Unsupported, "{} blocks are too many", blocks.len()))?;
    dds::encode(&mut bytes, image, format, None, &EncodeOptions::default())
        .map_err(|cause| error!(Unsupported, "{cause}"))?;
    Ok(bytes)
}
