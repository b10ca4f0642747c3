//! A lazy array.

use std::{num::NonZero, path::PathBuf, sync::Arc};

use fieldpack::{Array, Order, Region, Selection, array::Slice};
use pyo3::{prelude::*, types::PyEllipsis};

use crate::{
    arrays::{Borrowed, Buffer, data_type},
    dataset::Dataset,
    device::OnDevice,
    grid::Grid,
    trace::seed_of,
    work::{exception, interruptible, released},
};

/// One entry of a basic index: an integer, a slice or an ellipsis.
#[derive(FromPyObject)]
enum Key<'py> {
    Index(isize),
    Slice {
        start: Option<isize>,
        stop: Option<isize>,
        step: Option<isize>,
    },
    Ellipsis(#[expect(dead_code, reason = "only its type matters")] Bound<'py, PyEllipsis>),
}

impl From<Key<'_>> for Slice {
    fn from(key: Key) -> Self {
        match key {
            Key::Index(index) => Self::Index(index),
            Key::Slice { start, stop, step } => Self::Range(start, stop, step),
            Key::Ellipsis(_) => Self::Ellipsis,
        }
    }
}

#[pyclass(frozen, module = "fieldpack._native")]
pub(crate) struct Field {
    pub inner: fieldpack::Field,
}

impl From<fieldpack::Field> for Field {
    fn from(inner: fieldpack::Field) -> Self {
        Self { inner }
    }
}

/// A field that is of no dataset has no triangles and no times.
fn dataset_or_empty(dataset: Option<&Dataset>) -> Arc<fieldpack::Dataset> {
    dataset
        .map(|dataset| dataset.inner.clone())
        .unwrap_or_default()
}

#[pymethods]
impl Field {
    fn name(&self) -> &str {
        &self.inner.name
    }

    fn dtype(&self) -> &str {
        self.inner.data_type().name()
    }

    fn shape(&self) -> &[usize] {
        self.inner.shape()
    }

    fn text_type(&self) -> Option<String> {
        self.inner.text_type()
    }

    fn dims(&self) -> &[String] {
        self.inner.dims()
    }

    fn is_time(&self, dim: &str, dataset: Option<&Dataset>) -> bool {
        let axis = self.inner.axis_named(dim);
        axis.is_some_and(|axis| dataset_or_empty(dataset).is_time_axis(&self.inner, axis))
    }

    fn mesh(&self) -> Option<&str> {
        self.inner.mesh.as_deref()
    }

    fn chunks(&self) -> Vec<usize> {
        self.inner.tiling().granule
    }

    fn attrs_as_json(&self) -> String {
        serde_json::json!(self.inner.attrs()).to_string()
    }

    /// What `fieldpack info --json` has under `packed`.
    fn record_as_json(&self) -> String {
        serde_json::json!(self.inner.meaning.record).to_string()
    }

    /// The files or stores that it is read from.
    fn inputs(&self) -> Vec<PathBuf> {
        self.inner.inputs.to_vec()
    }

    fn grid(&self, py: Python, zoom: f64) -> PyResult<Grid> {
        released(py, || self.inner.grid()?.zoomed(zoom).map(Grid::from))
    }

    fn select(&self, keys: Vec<Key>) -> PyResult<Self> {
        let selection = Selection(keys.into_iter().map(Slice::from).collect());
        self.inner
            .select(&selection)
            .map(Self::from)
            .map_err(exception)
    }

    /// Without an order, the axes are as the source has them.
    fn read(
        &self,
        py: Python,
        order: Option<&str>,
        threads: Option<NonZero<usize>>,
    ) -> PyResult<Buffer> {
        let field = &self.inner;
        let axes = self.axes(order)?;
        interruptible(py, threads, |check_signals| {
            let mut array = Array::zeros_in(field.data_type(), field.shape(), &axes)?;
            field.read_all_into(&mut array.view_mut(), || check_signals(0, 0))?;
            Ok(array.into())
        })
    }

    fn read_into(
        &self,
        py: Python,
        output: Borrowed,
        threads: Option<NonZero<usize>>,
    ) -> PyResult<()> {
        interruptible(py, threads, |check_signals| {
            let input = None;
            output.write_with(input, |output| {
                self.inner.read_all_into(output, || check_signals(0, 0))
            })
        })
    }

    /// `starts` has an index for each axis of `shape`, patch after patch.
    fn read_many(
        &self,
        py: Python,
        starts: Borrowed,
        shape: Vec<usize>,
        dtype: &str,
        threads: Option<NonZero<usize>>,
    ) -> PyResult<Buffer> {
        let data_type = data_type(dtype)?;
        let starts = starts.values().map_err(exception)?.to_vec();
        interruptible(py, threads, |check_signals| {
            let field = self.inner.converted(data_type)?;
            let mut batch = Array::zeros(data_type, &field.batch_shape(&starts, &shape)?)?;
            field.read_many_into(&starts, &shape, &mut batch.view_mut(), || {
                check_signals(0, 0)
            })?;
            Ok(batch.into())
        })
    }

    fn read_many_into(
        &self,
        py: Python,
        starts: Borrowed,
        shape: Vec<usize>,
        output: Borrowed,
        threads: Option<NonZero<usize>>,
    ) -> PyResult<()> {
        let starts = starts.values().map_err(exception)?.to_vec();
        interruptible(py, threads, |check_signals| {
            let field = self.inner.converted(output.layout().data_type)?;
            let input = None;
            output.write_with(input, |output| {
                field.read_many_into(&starts, &shape, output, || check_signals(0, 0))
            })
        })
    }

    /// The axes of an order, or of the source, from the slowest to the fastest.
    fn axes(&self, order: Option<&str>) -> PyResult<Vec<usize>> {
        let Some(order) = order else {
            return Ok(self.inner.tiling().axes);
        };
        let order: Order = order.parse().map_err(exception)?;
        order.axes(self.inner.shape().len()).map_err(exception)
    }

    fn read_to_device(
        &self,
        py: Python,
        output: OnDevice,
        threads: Option<NonZero<usize>>,
    ) -> PyResult<()> {
        let whole = Region::whole(self.inner.shape());
        interruptible(py, threads, |_| {
            output.write(|queue, output| queue.read(&self.inner, &whole, output))
        })
    }

    fn cells(&self, py: Python, ids: Borrowed) -> PyResult<Buffer> {
        released(py, || self.inner.cells(ids.values()?).map(Buffer::from))
    }

    fn at(
        &self,
        py: Python,
        points: Borrowed,
        method: &str,
        dataset: Option<&Dataset>,
    ) -> PyResult<Buffer> {
        released(py, || {
            let values = dataset_or_empty(dataset).values_at(
                &self.inner,
                points.values()?,
                method.parse()?,
            )?;
            Ok(values.into())
        })
    }

    /// `track` has rows as seeds do.
    fn along(
        &self,
        py: Python,
        track: Borrowed,
        method: &str,
        dataset: Option<&Dataset>,
    ) -> PyResult<Buffer> {
        interruptible(py, None, |progress| {
            let track: Vec<_> = track.values()?.iter().map(seed_of).collect();
            let dataset = dataset_or_empty(dataset);
            let fields = std::slice::from_ref(&self.inner);
            let mut found =
                fieldpack::probe_track(&dataset, fields, &track, method.parse()?, progress)?;
            Ok(found.values.remove(0).into())
        })
    }

    fn at_level(&self, py: Python, level: usize) -> PyResult<Self> {
        released(py, || self.inner.at_level(level).map(Self::from))
    }

    fn at_step(&self, py: Python, step: usize) -> PyResult<Self> {
        released(py, || self.inner.at_step(step).map(Self::from))
    }

    fn with_values(&self, py: Python, values: &Self) -> PyResult<Self> {
        released(py, || self.inner.with_values(&values.inner).map(Self::from))
    }

    fn leaves(&self, py: Python) -> PyResult<Self> {
        released(py, || self.inner.leaves().map(Self::from))
    }

    fn component(&self, py: Python, index: usize) -> PyResult<Self> {
        released(py, || self.inner.component(index).map(Self::from))
    }

    fn physical(&self, py: Python) -> PyResult<Self> {
        released(py, || self.inner.physical().map(Self::from))
    }

    fn magnitude(&self, py: Python) -> PyResult<Self> {
        released(py, || self.inner.magnitude().map(Self::from))
    }

    fn cell_centred(&self, py: Python) -> PyResult<Self> {
        released(py, || self.inner.cell_centred().map(Self::from))
    }

    fn resampled(&self, py: Python, target: Grid, method: &str) -> PyResult<Self> {
        released(py, || {
            self.inner
                .resampled(target.checked()?, method.parse()?)
                .map(Self::from)
        })
    }
}
