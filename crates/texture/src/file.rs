//! DDS files: <https://learn.microsoft.com/windows/win32/direct3ddds/dx-graphics-dds-pguide>.

use std::{io::Write, num::NonZero};

use dds::header::{Dx10Header, DxgiFormat, Header};
use fieldpack_array::DataType;
use fieldpack_runtime::{Result, error};

use crate::{Geometry, Plan, Storage, Texture};

/// The `DXGI_FORMAT` that is fetched as CUDA fetches this one by default.
fn dxgi(plan: &Plan) -> u32 {
    let by_channels = match plan.storage {
        Storage::Plain(DataType::U8) => [61, 49, 28],
        Storage::Plain(DataType::I8) => [63, 51, 31],
        Storage::Plain(DataType::U16) => [56, 35, 11],
        Storage::Plain(DataType::I16) => [58, 37, 13],
        Storage::Plain(DataType::U32) => [42, 17, 3],
        Storage::Plain(DataType::I32) => [43, 18, 4],
        Storage::Plain(DataType::F16) => [54, 34, 10],
        Storage::Plain(_) => [41, 16, 2],
        Storage::Block { family, signed } => {
            return [71, 74, 77, 80, 83, 95, 98][usize::from(family) - 1] + u32::from(signed);
        }
    };
    by_channels[plan.channels.ilog2() as usize]
}

impl Texture {
    /// Writes it as an image, an array of images or a volume. A line is an image of one row.
    pub fn write_dds(&self, output: &mut impl Write) -> Result<()> {
        let plan = &self.description.plan;
        let too_large = |_| {
            error!(
                Unsupported,
                "a DDS file cannot have the shape {:?}", plan.shape
            )
        };
        let [width, height, depth] = plan
            .extent(0)
            .map(|length| u32::try_from(length).map_err(too_large));
        let format = DxgiFormat::try_from(dxgi(plan))
            .map_err(|_| error!(Unsupported, "DDS lacks {}", plan.format))?;
        let header = match plan.geometry {
            Geometry::Volume => Dx10Header::new_volume(width?, height?, depth?, format),
            _ => Dx10Header::new_image(width?, height?, format).with_array_size(depth?),
        };
        let layers = header.array_size as usize;
        let levels = NonZero::new(plan.levels as u32).unwrap_or(NonZero::<u32>::MIN);
        Header::Dx10(header.with_mipmap_count(levels)).write(output)?;
        // Each layer has its whole mip chain before the next begins.
        for layer in 0..layers {
            for level in &self.levels {
                output.write_all(&level[level.len() / layers * layer..][..level.len() / layers])?;
            }
        }
        Ok(())
    }
}
