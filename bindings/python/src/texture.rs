//! Textures, on the host or on a GPU.

use std::{num::NonZero, path::PathBuf, str::FromStr};

use fieldpack::{
    DdsFiles, Error, Result,
    cuda::{DeviceTexture, Gpu},
    texture::{self, Sampling, SamplingOptions, Space, TextureOptions, ViewFormat},
};
use pyo3::prelude::*;

use crate::{
    arrays::{Borrowed, Buffer},
    device::queue,
    field::Field,
    work::{interruptible, released},
};

/// As JSON.
#[pyfunction]
pub(crate) fn view_formats() -> String {
    ViewFormat::all()
        .map(ViewFormat::to_json)
        .collect::<serde_json::Value>()
        .to_string()
}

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

fn parsed<T: FromStr<Err = Error>>(word: Option<&String>) -> Result<Option<T>> {
    word.map(|word| word.parse()).transpose()
}

impl Options {
    fn parse(&self) -> Result<(TextureOptions, SamplingOptions)> {
        let &Self {
            budget,
            max_error,
            log,
            mipmaps,
            layered,
            normalized,
            ..
        } = self;
        let [x, y, z] = self.address.each_ref().map(|word| word.parse());
        let (filter, read) = (parsed(self.filter.as_ref())?, parsed(self.read.as_ref())?);
        Ok((
            TextureOptions {
                format: parsed(self.format.as_ref())?,
                budget,
                max_error,
                log,
                mipmaps,
                layered,
            },
            SamplingOptions {
                address: Some([x?, y?, z?]),
                filter,
                read,
                normalized,
            },
        ))
    }
}

fn space(positions: bool) -> Space {
    if positions {
        Space::Positions
    } else {
        Space::Indices
    }
}

#[pyclass(frozen, module = "fieldpack._native")]
pub(crate) struct HostTexture(texture::Texture, Sampling);

#[pymethods]
impl HostTexture {
    #[new]
    fn new(py: Python, field: &Field, options: Options) -> PyResult<Self> {
        interruptible(py, options.threads, |_| {
            let (options, sampling) = options.parse()?;
            let texture = texture::Texture::new(&field.0, &options)?;
            sampling
                .checked(&texture.description.plan)
                .map(|sampling| Self(texture, sampling))
        })
    }

    fn describe(&self) -> String {
        self.0.description.to_json(&self.1).to_string()
    }

    fn sample(
        &self,
        py: Python,
        points: Borrowed,
        positions: bool,
        level: f32,
    ) -> PyResult<Buffer> {
        released(py, || {
            self.0
                .sample(&self.1, (points.values()?, space(positions)), level)
                .map(Buffer::from)
        })
    }

    fn values(&self, py: Python, level: usize) -> PyResult<Buffer> {
        released(py, || self.0.values(level).map(Buffer::from))
    }

    fn levels(&self) -> Vec<&[u8]> {
        self.0.levels.iter().map(Vec::as_slice).collect()
    }

    fn save(&self, py: Python, path: PathBuf, overwrite: bool) -> PyResult<()> {
        released(py, || {
            DdsFiles::begin(&path, &[], overwrite)?
                .finish(&self.0)
                .map(drop)
        })
    }

    fn upload(&self, py: Python) -> PyResult<GpuTexture> {
        released(py, || {
            queue(Gpu::open(None)?, 0)?
                .upload_texture(&self.0, self.1)
                .map(GpuTexture)
        })
    }
}

#[pyclass(frozen, module = "fieldpack._native")]
pub(crate) struct GpuTexture(DeviceTexture);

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
            let (options, sampling) = options.parse()?;
            queue(Gpu::open(device)?, stream)?
                .texture(&field.0, &options, sampling)
                .map(Self)
        })
    }

    fn describe(&self) -> String {
        self.0.to_json().to_string()
    }

    fn handle(&self) -> u64 {
        self.0.handle()
    }

    fn sample(
        &self,
        py: Python,
        points: Borrowed,
        positions: bool,
        level: f32,
    ) -> PyResult<Buffer> {
        released(py, || {
            queue(self.0.gpu(), 0)?
                .sample(&self.0, (points.values()?, space(positions)), level)
                .map(Buffer::from)
        })
    }
}
