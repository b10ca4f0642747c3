//! CUDA texture objects.

mod array;
mod convert;

pub use array::Route;
use array::TextureArray;
use cudarc::driver::sys;
use fieldpack_array::{Array, NumberKind, View};
use fieldpack_dataset::Field;
use fieldpack_runtime::Result;
use fieldpack_texture::{
    Address, Description, Filter, Geometry, Plan, ReadMode, Sampling, SamplingOptions, Space,
    Texel, Texture, TextureOptions,
};

use crate::{
    Gpu, Queue,
    driver::call,
    queue::{Threads, launch},
};

/// A texture object of a device's primary context, and the array behind it.
pub struct DeviceTexture {
    /// Its format, shape, scaling and quality.
    pub description: Description,
    /// How it is fetched from.
    pub sampling: Sampling,
    handle: sys::CUtexObject,
    array: TextureArray,
}

impl DeviceTexture {
    /// The `cudaTextureObject_t`, which is valid until this is dropped.
    pub fn handle(&self) -> u64 {
        self.handle
    }

    /// The device that it is on.
    pub fn gpu(&self) -> &'static Gpu {
        self.array.gpu
    }

    /// The form in which the driver accepted it.
    pub fn route(&self) -> Route {
        self.array.route
    }

    /// How a kernel addresses it. A volume that the driver refuses becomes layers.
    pub fn geometry(&self) -> Geometry {
        self.array.geometry
    }

    /// As [`Description::to_json`], with the geometry that it has here.
    pub fn to_json(&self) -> serde_json::Value {
        let mut description = self.description.to_json(&self.sampling);
        description["geometry"] = self.geometry().name().into();
        description
    }
}

impl Drop for DeviceTexture {
    fn drop(&mut self) {
        // SAFETY: the object is ours, and goes before its array, once no kernel can be using it.
        _ = self.gpu().enter().and_then(|_current| unsafe {
            call!(cuCtxSynchronize()).and(call!(cuTexObjectDestroy(self.handle)))
        });
    }
}

fn descriptor(plan: &Plan, sampling: Sampling) -> sys::CUDA_TEXTURE_DESC {
    use sys::{
        CUaddress_mode::{
            CU_TR_ADDRESS_MODE_BORDER, CU_TR_ADDRESS_MODE_CLAMP, CU_TR_ADDRESS_MODE_MIRROR,
            CU_TR_ADDRESS_MODE_WRAP,
        },
        CUfilter_mode::{CU_TR_FILTER_MODE_LINEAR, CU_TR_FILTER_MODE_POINT},
    };
    let address = |mode| match mode {
        Address::Wrap => CU_TR_ADDRESS_MODE_WRAP,
        Address::Clamp => CU_TR_ADDRESS_MODE_CLAMP,
        Address::Mirror => CU_TR_ADDRESS_MODE_MIRROR,
        Address::Border => CU_TR_ADDRESS_MODE_BORDER,
    };
    let filter = if sampling.filter == Filter::Linear {
        CU_TR_FILTER_MODE_LINEAR
    } else {
        CU_TR_FILTER_MODE_POINT
    };
    // Unlike the runtime, the driver normalises integers unless it is told not to.
    let flags = [
        (
            sampling.read == ReadMode::Element,
            sys::CU_TRSF_READ_AS_INTEGER,
        ),
        (sampling.normalized, sys::CU_TRSF_NORMALIZED_COORDINATES),
        (plan.levels > 1, sys::CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION),
    ];
    sys::CUDA_TEXTURE_DESC {
        addressMode: sampling.address.map(address),
        filterMode: filter,
        flags: flags
            .into_iter()
            .filter(|flag| flag.0)
            .map(|flag| flag.1)
            .sum(),
        maxAnisotropy: 1,
        mipmapFilterMode: filter,
        mipmapLevelBias: 0.0,
        minMipmapLevelClamp: 0.0,
        maxMipmapLevelClamp: (plan.levels - 1) as f32,
        borderColor: [0.0; 4],
        reserved: [0; 12],
    }
}

impl Queue {
    /// A field as a texture. For an uncompressed format it is converted on the device, so the values
    /// of a ZFP store never reach the host. Blocks are compressed by the CPU.
    pub fn texture(
        &mut self,
        field: &Field,
        options: &TextureOptions,
        sampling: SamplingOptions,
    ) -> Result<DeviceTexture> {
        let plans = options.plans(field)?;
        if let ([plan], None) = (&plans[..], options.max_error) {
            let checked = sampling.checked(plan)?;
            array::check_size(self.gpu, plan)?;
            if plan.storage.block_size() == 1 {
                return self.convert(field, plan, options.log, checked);
            }
        }
        let texture = Texture::new(field, options)?;
        self.upload_texture(&texture, sampling.checked(&texture.description.plan)?)
    }

    /// A texture of the host's, on the device.
    pub fn upload_texture(
        &mut self,
        texture: &Texture,
        sampling: Sampling,
    ) -> Result<DeviceTexture> {
        let own = self.create(texture.description.clone(), sampling)?;
        for (level, bytes) in texture.levels.iter().enumerate() {
            let texels = self.to_device(&View::of(bytes, &[bytes.len()])?)?;
            own.array
                .fill(self, &own.description.plan, level, &texels.view())?;
        }
        Ok(own)
    }

    /// With any texels, in the first form that the driver accepts.
    fn create(&self, description: Description, sampling: Sampling) -> Result<DeviceTexture> {
        let plan = &description.plan;
        let (array, handle) =
            TextureArray::first_accepted(self.gpu, plan, sampling, |resource, view| {
                let (mut handle, view) = (0, view.map_or(std::ptr::null(), std::ptr::from_ref));
                // SAFETY: the descriptors are whole, and it writes one handle.
                unsafe {
                    call!(cuTexObjectCreate(
                        &raw mut handle,
                        resource,
                        &descriptor(plan, sampling),
                        view
                    ))
                }
                .map(|()| handle)
            })?;
        Ok(DeviceTexture {
            description,
            sampling,
            handle,
            array,
        })
    }

    /// What the hardware returns for x, y, z and a mip level. See [`Texture::fetch`].
    pub fn fetch(&mut self, texture: &DeviceTexture, points: &[[f32; 4]]) -> Result<Vec<Texel>> {
        let (plan, sampling) = (&texture.description.plan, &texture.sampling);
        if texture.geometry() == plan.geometry {
            return self.fetch_as_stored(texture, points);
        }
        // The layers that stand in for a volume are blended here.
        let depth = if sampling.normalized {
            plan.extent(0)[2] as f32
        } else {
            1.0
        };
        let is_linear = sampling.filter == Filter::Linear;
        let layers = |&[x, y, z, level]: &[f32; 4]| {
            [-0.5, 0.5].map(|half| [x, y, z * depth + if is_linear { half } else { 0.0 }, level])
        };
        let pairs =
            self.fetch_as_stored(texture, &points.iter().flat_map(layers).collect::<Vec<_>>())?;
        let blend = |(pair, point): (&[Texel], &[f32; 4])| {
            let weight =
                (f64::from(point[2] * depth - 0.5).rem_euclid(1.0) * 256.0).round() / 256.0;
            [0, 1, 2, 3].map(|own| pair[0][own] + weight * (pair[1][own] - pair[0][own]))
        };
        Ok(pairs.chunks(2).zip(points).map(blend).collect())
    }

    fn fetch_as_stored(
        &mut self,
        texture: &DeviceTexture,
        points: &[[f32; 4]],
    ) -> Result<Vec<Texel>> {
        let (plan, count) = (&texture.description.plan, points.len());
        self.expect_own(texture.gpu())?;
        let is_normalized = texture.sampling.read == ReadMode::Normalized;
        let kind = if is_normalized {
            NumberKind::Float
        } else {
            plan.storage.element().kind()
        };
        let memory = self.to_device(&View::of(points.as_flattened(), &[4 * count])?)?;
        let (geometry, mipmapped, layers) = (
            texture.geometry() as u32,
            u32::from(plan.levels > 1),
            plan.extent(0)[2] as u32,
        );
        // SAFETY: the memory has the points, and the texture is of this geometry and kind.
        unsafe {
            launch!(self, "sample", Threads::of(count); texture.handle, geometry, kind.letter() as u32, mipmapped, layers, count, memory.view().address())
        }?;
        let number = |bits: u32| match kind {
            NumberKind::Float => f32::from_bits(bits).into(),
            NumberKind::Signed => (bits as i32).into(),
            _ => bits.into(),
        };
        // The kernel has replaced the points' floats with the bits of texels of any type.
        let fetched = self.to_host(&memory.view())?;
        let texels: &[[u32; 4]] = bytemuck::cast_slice(fetched.bytes());
        Ok(texels.iter().map(|texel| texel.map(number)).collect())
    }

    /// A row of the field's values for each point, filtered by the hardware.
    pub fn sample(
        &mut self,
        texture: &DeviceTexture,
        points: (&[f64], Space),
        level: f32,
    ) -> Result<Array> {
        texture
            .description
            .sample(&texture.sampling, points, level, |points| {
                self.fetch(texture, points)
            })
    }
}
