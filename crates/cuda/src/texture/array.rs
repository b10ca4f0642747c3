//! The CUDA array behind a texture, and the view of it.

use std::ptr::{null, null_mut};

use cudarc::driver::sys::{self, CUarray_format, CUdevice_attribute};
use fieldpack_array::DataType;
use fieldpack_runtime::{ErrorKind, Result, ensure};
use fieldpack_texture::{Address, Geometry, Plan, Sampling, Storage, ViewFormat};

use crate::{DeviceView, Gpu, Queue, driver::call};

/// How a texture's format is given to the driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// As the array's own format, with no view. For blocks that is a native BC array.
    Native,
    /// As a resource view.
    View,
}

enum Handle {
    Plain(sys::CUarray),
    Mipmapped(sys::CUmipmappedArray),
}

pub(super) struct TextureArray {
    pub gpu: &'static Gpu,
    pub route: Route,
    pub geometry: Geometry,
    handle: Handle,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for TextureArray {}
// SAFETY: as above.
unsafe impl Sync for TextureArray {}

/// Refuses what is larger than the device's textures can be.
pub(super) fn check_size(gpu: &Gpu, plan: &Plan) -> Result<()> {
    use CUdevice_attribute::{
        CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LAYERED_LAYERS as LINES,
        CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LAYERED_WIDTH as LINES_X,
        CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_MIPMAPPED_WIDTH as MIP_LINE_X,
        CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_WIDTH as LINE_X,
        CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_HEIGHT as IMAGE_Y,
        CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_HEIGHT as IMAGES_Y,
        CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_LAYERS as IMAGES,
        CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_WIDTH as IMAGES_X,
        CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_MIPMAPPED_HEIGHT as MIP_IMAGE_Y,
        CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_MIPMAPPED_WIDTH as MIP_IMAGE_X,
        CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH as IMAGE_X,
        CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH as VOLUME_Z,
        CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT as VOLUME_Y,
        CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH as VOLUME_X,
    };
    let limits: &[_] = match (plan.geometry, plan.levels) {
        (Geometry::Line, 1) => &[(0, LINE_X)],
        (Geometry::Line, _) => &[(0, MIP_LINE_X)],
        (Geometry::Image, 1) => &[(0, IMAGE_X), (1, IMAGE_Y)],
        (Geometry::Image, _) => &[(0, MIP_IMAGE_X), (1, MIP_IMAGE_Y)],
        (Geometry::Volume, _) => &[(0, VOLUME_X), (1, VOLUME_Y), (2, VOLUME_Z)],
        (Geometry::LayeredLine, _) => &[(0, LINES_X), (2, LINES)],
        (Geometry::LayeredImage, _) => &[(0, IMAGES_X), (1, IMAGES_Y), (2, IMAGES)],
    };
    for &(axis, attribute) in limits {
        let (length, limit, name) = (
            plan.extent(0)[axis],
            gpu.attribute(attribute)?,
            plan.geometry.name(),
        );
        let axis = ["x", "y", "z"][axis];
        ensure!(
            length <= limit,
            Unsupported,
            "a {name} texture has at most {limit} texels along {axis} on this GPU, not {length}"
        );
    }
    Ok(())
}

fn array_format(plan: &Plan, route: Route) -> (CUarray_format, usize) {
    use CUarray_format::{
        CU_AD_FORMAT_BC1_UNORM, CU_AD_FORMAT_BC2_UNORM, CU_AD_FORMAT_BC3_UNORM,
        CU_AD_FORMAT_BC4_SNORM, CU_AD_FORMAT_BC4_UNORM, CU_AD_FORMAT_BC5_SNORM,
        CU_AD_FORMAT_BC5_UNORM, CU_AD_FORMAT_BC6H_SF16, CU_AD_FORMAT_BC6H_UF16,
        CU_AD_FORMAT_BC7_UNORM, CU_AD_FORMAT_FLOAT, CU_AD_FORMAT_HALF, CU_AD_FORMAT_SIGNED_INT8,
        CU_AD_FORMAT_SIGNED_INT16, CU_AD_FORMAT_SIGNED_INT32, CU_AD_FORMAT_UNSIGNED_INT8,
        CU_AD_FORMAT_UNSIGNED_INT16, CU_AD_FORMAT_UNSIGNED_INT32,
    };
    if let (Storage::Block { family, signed }, Route::Native) = (plan.storage, route) {
        let format = match (family, signed) {
            (1, _) => CU_AD_FORMAT_BC1_UNORM,
            (2, _) => CU_AD_FORMAT_BC2_UNORM,
            (3, _) => CU_AD_FORMAT_BC3_UNORM,
            (4, false) => CU_AD_FORMAT_BC4_UNORM,
            (4, true) => CU_AD_FORMAT_BC4_SNORM,
            (5, false) => CU_AD_FORMAT_BC5_UNORM,
            (5, true) => CU_AD_FORMAT_BC5_SNORM,
            (6, false) => CU_AD_FORMAT_BC6H_UF16,
            (6, true) => CU_AD_FORMAT_BC6H_SF16,
            _ => CU_AD_FORMAT_BC7_UNORM,
        };
        return (format, plan.channels);
    }
    let format = match plan.array().0 {
        DataType::U8 => CU_AD_FORMAT_UNSIGNED_INT8,
        DataType::I8 => CU_AD_FORMAT_SIGNED_INT8,
        DataType::U16 => CU_AD_FORMAT_UNSIGNED_INT16,
        DataType::I16 => CU_AD_FORMAT_SIGNED_INT16,
        DataType::U32 => CU_AD_FORMAT_UNSIGNED_INT32,
        DataType::I32 => CU_AD_FORMAT_SIGNED_INT32,
        DataType::F16 => CU_AD_FORMAT_HALF,
        _ => CU_AD_FORMAT_FLOAT,
    };
    (format, plan.array().1)
}

/// CUDA tells geometries apart by which lengths are zero.
fn zeroed_unused([x, y, z]: [usize; 3], geometry: Geometry) -> [usize; 3] {
    [
        x,
        if geometry.rank() > 1 { y } else { 0 },
        if geometry.rank() > 2 || geometry.is_layered() {
            z
        } else {
            0
        },
    ]
}

impl TextureArray {
    /// Tries the forms that can hold a plan, best first, until `bind` makes a texture of one.
    ///
    /// CUDA promises block-compressed views only in 2D. And a view's mip chain halves in blocks, so
    /// it suits only levels that are whole blocks.
    pub(super) fn first_accepted<T>(
        gpu: &'static Gpu,
        plan: &Plan,
        sampling: Sampling,
        bind: impl Fn(&sys::CUDA_RESOURCE_DESC, Option<&sys::CUDA_RESOURCE_VIEW_DESC>) -> Result<T>,
    ) -> Result<(Self, T)> {
        check_size(gpu, plan)?;
        let (has_blocks, own) = (plan.storage.block_size() > 1, plan.geometry);
        let has_view = plan.format != ViewFormat::NONE && (!has_blocks || plan.levels == 1);
        let may_be_layers = has_blocks
            && own == Geometry::Volume
            && plan.levels == 1
            && sampling.address[2] == Address::Clamp;
        let forms = [
            (has_view, Route::View, own),
            (has_blocks || !has_view, Route::Native, own),
            (may_be_layers, Route::View, Geometry::LayeredImage),
            (may_be_layers, Route::Native, Geometry::LayeredImage),
        ];
        let mut refusal = None;
        for (_, route, geometry) in forms.into_iter().filter(|form| form.0) {
            let attempt = Self::new(gpu, plan, route, geometry).and_then(|array| {
                let view = (route == Route::View).then(|| view(plan, geometry));
                bind(&array.resource(), view.as_ref()).map(|bound| (array, bound))
            });
            match attempt {
                Err(cause) if cause.kind() == ErrorKind::Device => {
                    refusal = refusal.or(Some(cause));
                }
                outcome => return outcome,
            }
        }
        let (format, mipmaps) = (
            plan.format,
            if plan.levels > 1 { " with mipmaps" } else { "" },
        );
        let cause = refusal.map(|cause| cause.to_string()).unwrap_or_default();
        Err(fieldpack_runtime::error!(
            Device,
            "the driver refuses {format} in {}{mipmaps}: {cause}",
            own.name()
        ))
    }

    /// The context must be current.
    fn new(gpu: &'static Gpu, plan: &Plan, route: Route, geometry: Geometry) -> Result<Self> {
        let (format, channels) = array_format(plan, route);
        let [x, y, z] = zeroed_unused(
            if route == Route::View {
                plan.blocks(0)
            } else {
                plan.extent(0)
            },
            geometry,
        );
        let flags = if geometry.is_layered() {
            sys::CUDA_ARRAY3D_LAYERED
        } else {
            0
        };
        let descriptor = sys::CUDA_ARRAY3D_DESCRIPTOR {
            Width: x,
            Height: y,
            Depth: z,
            Format: format,
            NumChannels: channels as u32,
            Flags: flags,
        };
        let (mut plain, mut mipmapped) = (null_mut(), null_mut());
        // SAFETY: the descriptor is whole, and each call writes one handle.
        let handle = unsafe {
            if plan.levels == 1 {
                call!(cuArray3DCreate_v2(&raw mut plain, &raw const descriptor))
                    .map(|()| Handle::Plain(plain))
            } else {
                call!(cuMipmappedArrayCreate(
                    &raw mut mipmapped,
                    &raw const descriptor,
                    plan.levels as u32
                ))
                .map(|()| Handle::Mipmapped(mipmapped))
            }
        };
        Ok(Self {
            gpu,
            route,
            geometry,
            handle: handle?,
        })
    }

    fn resource(&self) -> sys::CUDA_RESOURCE_DESC {
        // SAFETY: all its fields can be zero, and the driver wants those that are unused so.
        let mut resource: sys::CUDA_RESOURCE_DESC = unsafe { std::mem::zeroed() };
        match self.handle {
            Handle::Plain(array) => resource.res.array.hArray = array,
            Handle::Mipmapped(array) => {
                resource.resType = sys::CUresourcetype::CU_RESOURCE_TYPE_MIPMAPPED_ARRAY;
                resource.res.mipmap.hMipmappedArray = array;
            }
        }
        resource
    }

    /// Copies a level's blocks or texels, which lie without gaps.
    pub(super) fn fill(
        &self,
        queue: &Queue,
        plan: &Plan,
        level: usize,
        bytes: &DeviceView,
    ) -> Result<()> {
        ensure!(
            bytes.byte_size() >= plan.level_bytes(level),
            Usage,
            "level {level} has too few bytes"
        );
        let (mut array, [x, y, z]) = (null_mut(), plan.blocks(level));
        match self.handle {
            Handle::Plain(own) => array = own,
            Handle::Mipmapped(all) => {
                // SAFETY: the array is ours, and the call writes one handle.
                unsafe { call!(cuMipmappedArrayGetLevel(&raw mut array, all, level as u32)) }?;
            }
        }
        let copy = sys::CUDA_MEMCPY3D {
            srcXInBytes: 0,
            srcY: 0,
            srcZ: 0,
            srcLOD: 0,
            srcMemoryType: sys::CUmemorytype::CU_MEMORYTYPE_DEVICE,
            srcHost: null(),
            srcDevice: bytes.address(),
            srcArray: null_mut(),
            reserved0: null_mut(),
            srcPitch: x * plan.block_bytes(),
            srcHeight: y,
            dstXInBytes: 0,
            dstY: 0,
            dstZ: 0,
            dstLOD: 0,
            dstMemoryType: sys::CUmemorytype::CU_MEMORYTYPE_ARRAY,
            dstHost: null_mut(),
            dstDevice: 0,
            dstArray: array,
            reserved1: null_mut(),
            dstPitch: 0,
            dstHeight: 0,
            WidthInBytes: x * plan.block_bytes(),
            Height: y,
            Depth: z,
        };
        // SAFETY: the source has that many bytes, and the driver checks the array's size.
        unsafe { call!(cuMemcpy3DAsync_v2(&raw const copy, queue.stream.raw())) }
            .and_then(|()| queue.wait())
    }
}

fn view(plan: &Plan, geometry: Geometry) -> sys::CUDA_RESOURCE_VIEW_DESC {
    let [width, height, depth] = zeroed_unused(plan.extent(0), geometry);
    sys::CUDA_RESOURCE_VIEW_DESC {
        // SAFETY: the enum has all 35 values, as a test checks.
        format: unsafe {
            std::mem::transmute::<u32, sys::CUresourceViewFormat>(plan.format.value())
        },
        width,
        height,
        depth,
        firstMipmapLevel: 0,
        lastMipmapLevel: plan.levels as u32 - 1,
        firstLayer: 0,
        lastLayer: if geometry.is_layered() {
            depth as u32 - 1
        } else {
            0
        },
        reserved: [0; 16],
    }
}

impl Drop for TextureArray {
    fn drop(&mut self) {
        // SAFETY: the array is ours, and its context is current.
        _ = self.gpu.enter().and_then(|_current| unsafe {
            match self.handle {
                Handle::Plain(array) => call!(cuArrayDestroy(array)),
                Handle::Mipmapped(array) => call!(cuMipmappedArrayDestroy(array)),
            }
        });
    }
}
