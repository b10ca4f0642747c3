//! Textures, on the host or on a GPU. `fieldpack/textures.py` wraps both in one class.

use std::{num::NonZero, path::PathBuf, str::FromStr};

use fieldpack::{
    Error, Result,
    cuda::{DeviceTexture, Gpu},
    support::OutputRequest,
    texture::{
        DdsFiles, Points, Sampling, SamplingOptions, Space, Texture, TextureOptions, ViewFormat,
    },
};
use pyo3::prelude::*;
use serde_json::json;

use crate::{
    arrays::{Borrowed, Buffer},
    device::{DEFAULT_STREAM, queue},
    field::Field,
    work::{interruptible, released},
};

/// The table of formats, as JSON.
#[pyfunction]
pub(crate) fn view_formats() -> String {
    let formats: Vec<_> = ViewFormat::all().map(ViewFormat::info).collect();
    json!(formats).to_string()
}

/// The keyword arguments of `fieldpack.texture`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct Options {
    format: Option<String>,
    budget: Option<usize>,
    max_error: Option<f64>,
    log: bool,
    mipmaps: bool,
    layered: bool,
    address: [String; 3],
    filter: Option<String>,
    read: Option<String>,
    normalized: Option<bool>,
    threads: Option<NonZero<usize>>,
}

fn parse_optional<T: FromStr<Err = Error>>(word: Option<&str>) -> Result<Option<T>> {
    word.map(str::parse).transpose()
}

impl Options {
    fn texture(&self) -> Result<TextureOptions> {
        Ok(TextureOptions {
            format: parse_optional(self.format.as_deref())?,
            budget: self.budget,
            max_error: self.max_error,
            log: self.log,
            mipmaps: self.mipmaps,
            layered: self.layered,
        })
    }

    fn sampling(&self) -> Result<SamplingOptions> {
        let [x, y, z] = &self.address;
        Ok(SamplingOptions {
            filter: parse_optional(self.filter.as_deref())?,
            read: parse_optional(self.read.as_deref())?,
            address: Some([x.parse()?, y.parse()?, z.parse()?]),
            normalized: self.normalized,
        })
    }
}

/// `are_positions` is false for indices.
fn as_points(coordinates: &Borrowed, are_positions: bool) -> Result<Points<'_>> {
    Ok(Points {
        coordinates: coordinates.values()?,
        space: if are_positions {
            Space::Positions
        } else {
            Space::Indices
        },
    })
}

/// A texture in the host's memory, which the CPU samples.
#[pyclass(frozen, module = "fieldpack._native")]
pub(crate) struct HostTexture {
    texture: Texture,
    sampling: Sampling,
}

#[pymethods]
impl HostTexture {
    #[new]
    fn new(py: Python, field: &Field, options: Options) -> PyResult<Self> {
        interruptible(py, options.threads, |_| {
            let sampling = options.sampling()?;
            let texture = Texture::new(&field.inner, &options.texture()?)?;
            let sampling = sampling.checked(&texture.description.plan)?;
            Ok(Self { texture, sampling })
        })
    }

    /// The description, as JSON.
    fn describe(&self) -> String {
        json!(self.texture.description.info(&self.sampling)).to_string()
    }

    fn sample(
        &self,
        py: Python,
        points: Borrowed,
        positions: bool,
        level: f32,
    ) -> PyResult<Buffer> {
        released(py, || {
            let points = as_points(&points, positions)?;
            Ok(self.texture.sample(&self.sampling, points, level)?.into())
        })
    }

    fn values(&self, py: Python, level: usize) -> PyResult<Buffer> {
        released(py, || Ok(self.texture.values(level)?.into()))
    }

    fn levels(&self) -> Vec<&[u8]> {
        self.texture.levels.iter().map(Vec::as_slice).collect()
    }

    fn save(&self, py: Python, path: PathBuf, overwrite: bool) -> PyResult<()> {
        released(py, || {
            let output = OutputRequest {
                overwrite,
                ..OutputRequest::new(&path)
            };
            DdsFiles::begin(output)?.finish(&self.texture)?;
            Ok(())
        })
    }

    /// A copy on the current device.
    fn upload(&self, py: Python) -> PyResult<GpuTexture> {
        released(py, || {
            let mut queue = queue(Gpu::open(None)?, DEFAULT_STREAM)?;
            let texture = queue.upload_texture(&self.texture, self.sampling)?;
            Ok(GpuTexture { texture })
        })
    }
}

/// A texture object, which its device samples.
#[pyclass(frozen, module = "fieldpack._native")]
pub(crate) struct GpuTexture {
    texture: DeviceTexture,
}

#[pymethods]
impl GpuTexture {
    #[new]
    fn new(
        py: Python,
        field: &Field,
        options: Options,
        device: Option<usize>,
        stream: usize,
    ) -> PyResult<Self> {
        interruptible(py, options.threads, |_| {
            let sampling = options.sampling()?;
            let options = options.texture()?;
            let mut queue = queue(Gpu::open(device)?, stream)?;
            let texture = queue.texture(&field.inner, &options, sampling)?;
            Ok(Self { texture })
        })
    }

    /// The description, as JSON.
    fn describe(&self) -> String {
        json!(self.texture.info()).to_string()
    }

    fn handle(&self) -> u64 {
        self.texture.handle()
    }

    fn sample(
        &self,
        py: Python,
        points: Borrowed,
        positions: bool,
        level: f32,
    ) -> PyResult<Buffer> {
        released(py, || {
            let mut queue = queue(self.texture.gpu(), DEFAULT_STREAM)?;
            let points = as_points(&points, positions)?;
            Ok(queue.sample(&self.texture, points, level)?.into())
        })
    }
}
