//! CUDA textures. `fieldpack_formats.h` has the formats.

use std::ffi::{c_char, c_void};

use fieldpack::{
    Result,
    cuda::{CudaStream, DeviceTexture, Gpu},
    texture::{Address, Filter, SamplingOptions, TextureOptions, ViewFormat},
};
use serde_json::json;

use crate::{
    boundary::{copy_text, fp_status, given, hand_over, status, trusted},
    field::fp_field,
    types::choose,
};

/// A CUDA texture object, and the array behind it.
pub struct fp_texture(DeviceTexture);

/// What to make of a field. All zeros give floats that are filtered and clamped.
#[repr(C)]
pub struct fp_texture_options {
    /// An `fp_view_format`, which is also a `cudaResourceViewFormat`.
    pub format: i32,
    /// Not 0 to store the logarithm.
    pub log: i32,
    /// Not 0 for a mip chain.
    pub mipmaps: i32,
    /// Not 0 to make the last axis count layers.
    pub layered: i32,
    /// Not 0 to fetch the nearest texel.
    pub nearest: i32,
    /// 0 to clamp, 1 to wrap, 2 to mirror, or 3 for a border. All but 0, like mipmaps, make the
    /// coordinates run from 0 to 1.
    pub address: i32,
}

impl fp_texture_options {
    fn texture(&self) -> Result<TextureOptions> {
        Ok(TextureOptions {
            format: Some(ViewFormat::from_value(self.format.into())?),
            log: self.log != 0,
            mipmaps: self.mipmaps != 0,
            layered: self.layered != 0,
            ..TextureOptions::default()
        })
    }

    fn sampling(&self) -> Result<SamplingOptions> {
        let codes = [
            (0, Address::Clamp),
            (1, Address::Wrap),
            (2, Address::Mirror),
            (3, Address::Border),
        ];
        let address = choose("an address mode", self.address, &codes)?;
        Ok(SamplingOptions {
            address: Some([address; 3]),
            filter: if self.nearest == 0 {
                None
            } else {
                Some(Filter::Point)
            },
            ..SamplingOptions::default()
        })
    }
}

/// What a kernel needs to know. A fetch stands for `fetched * scale + offset`, or ten to that
/// power.
#[repr(C)]
pub struct fp_texture_info {
    /// The `cudaTextureObject_t`.
    pub handle: u64,
    /// The texels along x, y and z.
    pub extent: [usize; 3],
    /// For each component.
    pub scale: [f64; 4],
    /// For each component.
    pub offset: [f64; 4],
    /// As measured, in the field's units.
    pub max_error: f64,
    /// As measured, in dB.
    pub psnr: f64,
    /// The values that were NaN, infinite or fill markers.
    pub missing: u64,
}

/// A format's name, channels, element type, block size and array, as JSON.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fp_view_format_describe(
    format: i32,
    json: *mut c_char,
    capacity: usize,
    size: Option<&mut usize>,
) -> fp_status {
    trusted!({
        let info = ViewFormat::from_value(format.into())?.info();
        copy_text(&json!(info).to_string(), json, capacity, size)
    })
}

/// Makes a texture on the current device, on a `cudaStream_t` or null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fp_texture_open(
    field: Option<&fp_field>,
    options: Option<&fp_texture_options>,
    stream: *mut c_void,
    texture: Option<&mut *mut fp_texture>,
) -> fp_status {
    trusted!({
        hand_over(texture, || {
            let options = given(options)?;
            let sampling = options.sampling()?;
            let options = options.texture()?;
            let stream = CudaStream::from_raw(stream.expose_provenance());
            let mut queue = Gpu::open(None)?.queue(stream)?;
            Ok(fp_texture(queue.texture(
                given(field)?,
                &options,
                sampling,
            )?))
        })
    })
}

/// Destroys a texture, once the device is idle. Null is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn fp_texture_close(texture: Option<Box<fp_texture>>) {
    drop(texture);
}

/// Its handle, and what restores its values.
#[unsafe(no_mangle)]
pub extern "C" fn fp_texture_get(
    texture: Option<&fp_texture>,
    info: Option<&mut fp_texture_info>,
) -> fp_status {
    status(|| {
        let fp_texture(texture) = given(texture)?;
        let description = &texture.description;
        *given(info)? = fp_texture_info {
            handle: texture.handle(),
            extent: description.plan.extent(0),
            scale: description.scale(&texture.sampling),
            offset: description.scaling.offset,
            max_error: description.max_error,
            psnr: description.psnr,
            missing: description.missing,
        };
        Ok(())
    })
}

/// All that `fieldpack texture --json` prints. Its "geometry" says which function fetches from it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fp_texture_describe(
    texture: Option<&fp_texture>,
    json: *mut c_char,
    capacity: usize,
    size: Option<&mut usize>,
) -> fp_status {
    trusted!({
        let fp_texture(texture) = given(texture)?;
        copy_text(&json!(texture.info()).to_string(), json, capacity, size)
    })
}
