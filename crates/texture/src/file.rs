//! DDS files: <https://learn.microsoft.com/windows/win32/direct3ddds/dx-graphics-dds-pguide>.

use std::{io::Write, num::NonZero};

use dds::header::{Dx10Header, DxgiFormat as Dxgi, Header};
use fieldpack_array::DataType;
use fieldpack_runtime::{Result, error};

use crate::{
    format::{BlockFormat, Storage},
    geometry::Geometry,
    plan::Plan,
    texture::Texture,
};

/// Direct3D's format that is fetched as CUDA fetches the plan's by default.
fn dxgi_format(plan: &Plan) -> Dxgi {
    match plan.storage {
        Storage::Plain(data_type) => plain_formats(data_type)[plan.channels.ilog2() as usize],
        Storage::Block(BlockFormat::Bc1) => Dxgi::BC1_UNORM,
        Storage::Block(BlockFormat::Bc2) => Dxgi::BC2_UNORM,
        Storage::Block(BlockFormat::Bc3) => Dxgi::BC3_UNORM,
        Storage::Block(BlockFormat::Bc4) => Dxgi::BC4_UNORM,
        Storage::Block(BlockFormat::Bc4Signed) => Dxgi::BC4_SNORM,
        Storage::Block(BlockFormat::Bc5) => Dxgi::BC5_UNORM,
        Storage::Block(BlockFormat::Bc5Signed) => Dxgi::BC5_SNORM,
        Storage::Block(BlockFormat::Bc6h) => Dxgi::BC6H_UF16,
        Storage::Block(BlockFormat::Bc6hSigned) => Dxgi::BC6H_SF16,
        Storage::Block(BlockFormat::Bc7) => Dxgi::BC7_UNORM,
    }
}

/// A type's formats with 1, 2 and 4 channels.
fn plain_formats(data_type: DataType) -> [Dxgi; 3] {
    match data_type {
        DataType::U8 => [Dxgi::R8_UNORM, Dxgi::R8G8_UNORM, Dxgi::R8G8B8A8_UNORM],
        DataType::I8 => [Dxgi::R8_SNORM, Dxgi::R8G8_SNORM, Dxgi::R8G8B8A8_SNORM],
        DataType::U16 => [
            Dxgi::R16_UNORM,
            Dxgi::R16G16_UNORM,
            Dxgi::R16G16B16A16_UNORM,
        ],
        DataType::I16 => [
            Dxgi::R16_SNORM,
            Dxgi::R16G16_SNORM,
            Dxgi::R16G16B16A16_SNORM,
        ],
        DataType::U32 => [Dxgi::R32_UINT, Dxgi::R32G32_UINT, Dxgi::R32G32B32A32_UINT],
        DataType::I32 => [Dxgi::R32_SINT, Dxgi::R32G32_SINT, Dxgi::R32G32B32A32_SINT],
        DataType::F16 => [
            Dxgi::R16_FLOAT,
            Dxgi::R16G16_FLOAT,
            Dxgi::R16G16B16A16_FLOAT,
        ],
        _ => [
            Dxgi::R32_FLOAT,
            Dxgi::R32G32_FLOAT,
            Dxgi::R32G32B32A32_FLOAT,
        ],
    }
}

fn header(plan: &Plan) -> Result<Dx10Header> {
    let [Ok(width), Ok(height), Ok(depth)] = plan.extent(0).map(u32::try_from) else {
        return Err(error!(
            Unsupported,
            "a DDS file cannot have the shape {:?}", plan.shape
        ));
    };
    let format = dxgi_format(plan);
    let header = match plan.geometry {
        Geometry::Volume => Dx10Header::new_volume(width, height, depth, format),
        _ => Dx10Header::new_image(width, height, format).with_array_size(depth),
    };
    let levels = NonZero::new(plan.levels as u32).unwrap_or(NonZero::<u32>::MIN);
    Ok(header.with_mipmap_count(levels))
}

impl Texture {
    /// Writes the texture as an image, an array of images or a volume. A line is an image of one
    /// row.
    pub fn write_dds(&self, output: &mut impl Write) -> Result<()> {
        let header = header(&self.description.plan)?;
        let layers = header.array_size as usize;
        Header::Dx10(header).write(output)?;
        // In the file, each layer has its whole mip chain before the next begins.
        for layer in 0..layers {
            for level in &self.levels {
                let layer_bytes = level.len() / layers;
                output.write_all(&level[layer * layer_bytes..][..layer_bytes])?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        TextureOptions,
        testing::{field_of, in_format},
    };

    #[test]
    fn each_layer_is_followed_by_its_own_mip_chain() {
        let labels = field_of(&[1, 2, 3, 4, 5, 6], &[3, 2]);
        let options = TextureOptions {
            layered: true,
            mipmaps: true,
            ..in_format("u8")
        };
        let mut file = Vec::new();
        Texture::new(&labels, &options)
            .unwrap()
            .write_dds(&mut file)
            .unwrap();

        // The offsets are those of DDS_HEADER and DDS_HEADER_DXT10.
        let word = |offset: usize| bytemuck::pod_read_unaligned::<u32>(&file[offset..][..4]);
        assert_eq!(&file[..4], b"DDS ");
        assert_eq!(word(16), 2, "the width");
        assert_eq!(word(28), 2, "the mip levels");
        assert_eq!(word(128), 61, "DXGI_FORMAT_R8_UNORM");
        assert_eq!(word(140), 3, "the layers");
        assert_eq!(file[148..], [1, 2, 1, 3, 4, 3, 5, 6, 5]);
    }
}
