//! A plan in the driver's terms: the descriptors of its array, its view and its texture object.

use cudarc::driver::sys::{self, CUaddress_mode, CUarray_format, CUfilter_mode};
use fieldpack_array::DataType;
use fieldpack_texture::{
    Address, BlockFormat, Filter, Geometry, Plan, ReadMode, Sampling, Storage,
};

use super::form::{Form, Route};

/// The array that holds the texels. Under a view, each of its elements is a whole block.
pub(super) fn array(plan: &Plan, form: Form) -> sys::CUDA_ARRAY3D_DESCRIPTOR {
    let lengths = match form.route {
        Route::View => plan.blocks(0),
        Route::Native => plan.extent(0),
    };
    let [width, height, depth] = zero_unused_axes(lengths, form.geometry);
    let element = plan.array_element();
    let mut descriptor = sys::CUDA_ARRAY3D_DESCRIPTOR {
        Width: width,
        Height: height,
        Depth: depth,
        Format: plain_format(element.data_type),
        NumChannels: element.channels as u32,
        Flags: if form.geometry.is_layered() {
            sys::CUDA_ARRAY3D_LAYERED
        } else {
            0
        },
    };
    if form.route == Route::Native
        && let Storage::Block(format) = plan.storage
    {
        descriptor.Format = native_block_format(format);
        descriptor.NumChannels = plan.channels as u32;
    }
    descriptor
}

/// CUDA tells geometries apart by which lengths are zero.
fn zero_unused_axes([x, y, z]: [usize; 3], geometry: Geometry) -> [usize; 3] {
    match geometry {
        Geometry::Line => [x, 0, 0],
        Geometry::Image => [x, y, 0],
        Geometry::LayeredLine => [x, 0, z],
        Geometry::Volume | Geometry::LayeredImage => [x, y, z],
    }
}

fn plain_format(data_type: DataType) -> CUarray_format {
    match data_type {
        DataType::U8 => CUarray_format::CU_AD_FORMAT_UNSIGNED_INT8,
        DataType::I8 => CUarray_format::CU_AD_FORMAT_SIGNED_INT8,
        DataType::U16 => CUarray_format::CU_AD_FORMAT_UNSIGNED_INT16,
        DataType::I16 => CUarray_format::CU_AD_FORMAT_SIGNED_INT16,
        DataType::U32 => CUarray_format::CU_AD_FORMAT_UNSIGNED_INT32,
        DataType::I32 => CUarray_format::CU_AD_FORMAT_SIGNED_INT32,
        DataType::F16 => CUarray_format::CU_AD_FORMAT_HALF,
        _ => CUarray_format::CU_AD_FORMAT_FLOAT,
    }
}

fn native_block_format(format: BlockFormat) -> CUarray_format {
    match format {
        BlockFormat::Bc1 => CUarray_format::CU_AD_FORMAT_BC1_UNORM,
        BlockFormat::Bc2 => CUarray_format::CU_AD_FORMAT_BC2_UNORM,
        BlockFormat::Bc3 => CUarray_format::CU_AD_FORMAT_BC3_UNORM,
        BlockFormat::Bc4 => CUarray_format::CU_AD_FORMAT_BC4_UNORM,
        BlockFormat::Bc4Signed => CUarray_format::CU_AD_FORMAT_BC4_SNORM,
        BlockFormat::Bc5 => CUarray_format::CU_AD_FORMAT_BC5_UNORM,
        BlockFormat::Bc5Signed => CUarray_format::CU_AD_FORMAT_BC5_SNORM,
        BlockFormat::Bc6h => CUarray_format::CU_AD_FORMAT_BC6H_UF16,
        BlockFormat::Bc6hSigned => CUarray_format::CU_AD_FORMAT_BC6H_SF16,
        BlockFormat::Bc7 => CUarray_format::CU_AD_FORMAT_BC7_UNORM,
    }
}

/// The view of the array, if the form has one. Its lengths are in texels.
pub(super) fn view(plan: &Plan, form: Form) -> Option<sys::CUDA_RESOURCE_VIEW_DESC> {
    if form.route == Route::Native {
        return None;
    }
    let [width, height, depth] = zero_unused_axes(plan.extent(0), form.geometry);
    // SAFETY: the driver's enum has all 35 values, as tests/formats.rs checks.
    let format =
        unsafe { std::mem::transmute::<u32, sys::CUresourceViewFormat>(plan.format.value()) };
    Some(sys::CUDA_RESOURCE_VIEW_DESC {
        format,
        width,
        height,
        depth,
        firstMipmapLevel: 0,
        lastMipmapLevel: plan.levels as u32 - 1,
        firstLayer: 0,
        lastLayer: if form.geometry.is_layered() {
            depth as u32 - 1
        } else {
            0
        },
        reserved: [0; 16],
    })
}

/// How the texture object fetches.
pub(super) fn texture(plan: &Plan, sampling: Sampling) -> sys::CUDA_TEXTURE_DESC {
    let filter = match sampling.filter {
        Filter::Point => CUfilter_mode::CU_TR_FILTER_MODE_POINT,
        Filter::Linear => CUfilter_mode::CU_TR_FILTER_MODE_LINEAR,
    };
    let mut flags = 0;
    // Unlike the runtime, the driver normalises integers unless it is told not to.
    if sampling.read == ReadMode::Element {
        flags |= sys::CU_TRSF_READ_AS_INTEGER;
    }
    if sampling.normalized {
        flags |= sys::CU_TRSF_NORMALIZED_COORDINATES;
    }
    if plan.levels > 1 {
        flags |= sys::CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION;
    }
    sys::CUDA_TEXTURE_DESC {
        addressMode: sampling.address.map(address_mode),
        filterMode: filter,
        flags,
        maxAnisotropy: 1,
        mipmapFilterMode: filter,
        mipmapLevelBias: 0.0,
        minMipmapLevelClamp: 0.0,
        maxMipmapLevelClamp: (plan.levels - 1) as f32,
        borderColor: [0.0; 4],
        reserved: [0; 12],
    }
}

fn address_mode(address: Address) -> CUaddress_mode {
    match address {
        Address::Wrap => CUaddress_mode::CU_TR_ADDRESS_MODE_WRAP,
        Address::Clamp => CUaddress_mode::CU_TR_ADDRESS_MODE_CLAMP,
        Address::Mirror => CUaddress_mode::CU_TR_ADDRESS_MODE_MIRROR,
        Address::Border => CUaddress_mode::CU_TR_ADDRESS_MODE_BORDER,
    }
}

#[cfg(test)]
mod tests {
    use fieldpack_array::Array;
    use fieldpack_dataset::Field;
    use fieldpack_texture::TextureOptions;

    use super::*;

    /// A volume of 10 × 6 × 5 texels, whose blocks are 3 × 2 × 5.
    fn bc4_volume() -> Plan {
        let field = Field::from_array("test", Array::zeros(DataType::F32, &[5, 6, 10]).unwrap());
        let options = TextureOptions {
            format: Some("bc4".parse().unwrap()),
            ..Default::default()
        };
        options.plans(&field).unwrap().remove(0)
    }

    #[test]
    fn a_view_of_blocks_is_four_times_the_size_of_its_array_of_words() {
        let form = Form {
            route: Route::View,
            geometry: Geometry::LayeredImage,
        };
        let array = array(&bc4_volume(), form);
        assert_eq!([array.Width, array.Height, array.Depth], [3, 2, 5]);
        assert_eq!(array.Format, CUarray_format::CU_AD_FORMAT_UNSIGNED_INT32);
        assert_eq!(array.NumChannels, 2);
        assert_eq!(array.Flags, sys::CUDA_ARRAY3D_LAYERED);

        let view = view(&bc4_volume(), form).unwrap();
        assert_eq!([view.width, view.height, view.depth], [12, 8, 5]);
        assert_eq!(view.lastLayer, 4);
    }

    #[test]
    fn a_native_array_is_sized_in_texels_and_has_no_view() {
        let form = Form {
            route: Route::Native,
            geometry: Geometry::Volume,
        };
        let array = array(&bc4_volume(), form);
        assert_eq!([array.Width, array.Height, array.Depth], [12, 8, 5]);
        assert_eq!(array.Format, CUarray_format::CU_AD_FORMAT_BC4_UNORM);
        assert_eq!(array.NumChannels, 1);
        assert!(view(&bc4_volume(), form).is_none());
    }
}
