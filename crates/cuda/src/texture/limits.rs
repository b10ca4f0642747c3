//! The largest textures that a device can have.

use cudarc::driver::sys::CUdevice_attribute as Attribute;
use fieldpack_runtime::{Result, ensure};
use fieldpack_texture::{Geometry, Plan};

use crate::gpu::Gpu;

/// Refuses a plan that is too large for the device.
pub(super) fn check_size(gpu: &Gpu, plan: &Plan) -> Result<()> {
    let extent = plan.extent(0);
    for (axis, attribute) in limit_attributes(plan).into_iter().enumerate() {
        let Some(attribute) = attribute else {
            continue;
        };
        let limit = gpu.attribute(attribute)?;
        ensure!(
            extent[axis] <= limit,
            Unsupported,
            "a {} texture has at most {limit} texels along {} on this GPU, not {}",
            plan.geometry.name(),
            ["x", "y", "z"][axis],
            extent[axis]
        );
    }
    Ok(())
}

/// The device's attributes that limit x, y and z.
fn limit_attributes(plan: &Plan) -> [Option<Attribute>; 3] {
    let is_mipmapped = plan.levels > 1;
    match plan.geometry {
        Geometry::Line if is_mipmapped => [
            Some(Attribute::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_MIPMAPPED_WIDTH),
            None,
            None,
        ],
        Geometry::Line => [
            Some(Attribute::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_WIDTH),
            None,
            None,
        ],
        Geometry::Image if is_mipmapped => [
            Some(Attribute::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_MIPMAPPED_WIDTH),
            Some(Attribute::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_MIPMAPPED_HEIGHT),
            None,
        ],
        Geometry::Image => [
            Some(Attribute::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH),
            Some(Attribute::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_HEIGHT),
            None,
        ],
        Geometry::Volume => [
            Some(Attribute::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH),
            Some(Attribute::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT),
            Some(Attribute::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH),
        ],
        Geometry::LayeredLine => [
            Some(Attribute::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LAYERED_WIDTH),
            None,
            Some(Attribute::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LAYERED_LAYERS),
        ],
        Geometry::LayeredImage => [
            Some(Attribute::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_WIDTH),
            Some(Attribute::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_HEIGHT),
            Some(Attribute::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_LAYERS),
        ],
    }
}
