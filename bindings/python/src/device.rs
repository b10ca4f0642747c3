//! Arrays in GPU memory: ours for others to take, and theirs for us to use.

#![allow(unsafe_code)]

use std::sync::Arc;

use fieldpack::{
    Layout, Region, Result, Source, Tiling, ViewMut,
    cuda::{CudaStream, DeviceArray, DeviceView, Gpu, Queue},
    ensure,
};
use pyo3::prelude::*;

use crate::{
    arrays::{Buffer, data_type},
    dlpack,
    work::{exception, released},
};

pub(crate) fn queue(gpu: &'static Gpu, stream: usize) -> Result<Queue> {
    // SAFETY: as in every CUDA library for Python, a stream is a number that its caller vouches for.
    gpu.queue(unsafe { CudaStream::from_raw(stream) })
}

#[pyclass(frozen, module = "fieldpack._native")]
pub(crate) struct DeviceBuffer(pub Arc<DeviceArray>);

#[pymethods]
impl DeviceBuffer {
    /// With any values. `axes` go from the slowest to the fastest.
    #[new]
    fn new(
        py: Python,
        device: Option<usize>,
        code: &str,
        shape: Vec<usize>,
        axes: Vec<usize>,
    ) -> PyResult<Self> {
        let data_type = data_type(code)?;
        released(py, || {
            let axes = fieldpack::Order::Axes(axes).axes(shape.len())?;
            Ok(Self(
                DeviceArray::new(Gpu::open(device)?, data_type, &shape, &axes)?.into(),
            ))
        })
    }

    /// The device, the address, and the strides in elements.
    fn describe(&self) -> (usize, u64, Vec<isize>) {
        let view = self.0.view();
        (
            view.gpu().ordinal(),
            view.address(),
            view.layout().strides.clone(),
        )
    }

    fn to_host(&self, py: Python) -> PyResult<Buffer> {
        let view = self.0.view();
        released(py, || {
            queue(view.gpu(), 0)?.to_host(&view).map(Buffer::from)
        })
    }

    fn to_dlpack<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        dlpack::export(py, self.0.clone())
    }
}

/// Any library's array on a GPU, which is kept alive.
pub(crate) struct OnDevice {
    _owner: Py<PyAny>,
    view: DeviceView<'static>,
    writable: bool,
    /// The stream to work on.
    stream: usize,
}

/// The owner, the address, the type, the shape, the strides in elements, whether it is writable, a
/// stream to wait for, and the stream to work on.
type Described = (
    Py<PyAny>,
    u64,
    String,
    Vec<usize>,
    Vec<isize>,
    bool,
    Option<usize>,
    usize,
);

impl<'py> FromPyObject<'_, 'py> for OnDevice {
    type Error = PyErr;

    fn extract(described: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let (owner, address, code, shape, strides, writable, busy, stream): Described =
            described.extract()?;
        // SAFETY: the owner describes its own memory by one of the protocols, and is kept alive.
        let view = unsafe { DeviceView::from_raw(address, data_type(&code)?, &shape, &strides) }
            .map_err(exception)?;
        released(described.py(), || {
            busy.iter()
                .try_for_each(|&busy| queue(view.gpu(), busy)?.wait())
        })?;
        Ok(Self {
            _owner: owner,
            view,
            writable,
            stream,
        })
    }
}

impl OnDevice {
    pub(crate) fn layout(&self) -> &Layout {
        self.view.layout()
    }

    pub(crate) fn read<T>(
        &self,
        work: impl FnOnce(&mut Queue, &DeviceView) -> Result<T>,
    ) -> Result<T> {
        work(&mut queue(self.view.gpu(), self.stream)?, &self.view)
    }

    pub(crate) fn write(
        &self,
        work: impl FnOnce(&mut Queue, &DeviceView) -> Result<()>,
    ) -> Result<()> {
        ensure!(self.writable, Usage, "the output array is read-only");
        self.read(work)
    }
}

impl Source for OnDevice {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        self.view.read(region, output)
    }

    fn tiling(&self) -> Option<Tiling> {
        self.view.tiling()
    }
}
