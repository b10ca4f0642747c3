//! A lazy array.

use std::num::NonZero;

use fieldpack::{Array, Grid, Order, Region, Result, Selection, Slice};
use pyo3::prelude::*;

use crate::{
    arrays::{Borrowed, Buffer},
    device::OnDevice,
    work::{exception, interruptible, released},
};

/// A shape, an extent, and the axes that are periodic.
pub(crate) type GridParts = ([usize; 3], [f64; 6], [bool; 3]);

pub(crate) fn grid_parts(grid: Grid) -> GridParts {
    (grid.shape, grid.extent(), grid.periodic)
}

pub(crate) fn grid((shape, extent, periodic): GridParts) -> Result<Grid> {
    Ok(Grid {
        periodic,
        ..Grid::new(shape, extent)?
    })
}

#[derive(FromPyObject)]
enum Key {
    Index(isize),
    Range((Option<isize>, Option<isize>, Option<isize>)),
    Ellipsis(#[allow(dead_code)] String),
}

#[pyclass(frozen, module = "fieldpack._native")]
pub(crate) struct Field(pub fieldpack::Field);

#[pymethods]
impl Field {
    /// As JSON.
    fn describe(&self) -> String {
        let field = &self.0;
        let description = serde_json::json!({
            "name": field.name,
            "dtype": field.data_type().name(),
            "shape": field.shape(),
            "dims": field.dims(),
            "mesh": field.mesh,
            "attributes": field.attrs(),
            "packed": field.meaning.record,
            "chunks": field.tiling().granule,
        });
        description.to_string()
    }

    /// The files or stores that it is read from.
    fn inputs(&self) -> Vec<std::path::PathBuf> {
        self.0.inputs.to_vec()
    }

    fn grid(&self, py: Python, zoom: f64) -> PyResult<GridParts> {
        released(py, || self.0.grid()?.zoomed(zoom).map(grid_parts))
    }

    fn select(&self, keys: Vec<Key>) -> PyResult<Self> {
        let slice = |key| match key {
            Key::Index(at) => Slice::Index(at),
            Key::Range((start, stop, step)) => Slice::Range(start, stop, step),
            Key::Ellipsis(_) => Slice::Ellipsis,
        };
        self.0
            .select(&Selection(keys.into_iter().map(slice).collect()))
            .map(Self)
            .map_err(exception)
    }

    /// Without an order, the axes are as the source has them.
    fn read(
        &self,
        py: Python,
        order: Option<&str>,
        threads: Option<NonZero<usize>>,
    ) -> PyResult<Buffer> {
        let (field, axes) = (&self.0, self.axes(order)?);
        interruptible(py, threads, |progress| {
            let mut array = Array::zeros_in(field.data_type(), field.shape(), &axes)?;
            field.read_all_into(&mut array.view_mut(), || progress(0, 0))?;
            Ok(array.into())
        })
    }

    fn read_into(
        &self,
        py: Python,
        output: Borrowed,
        threads: Option<NonZero<usize>>,
    ) -> PyResult<()> {
        interruptible(py, threads, |progress| {
            output.write_with(None, |output| {
                self.0.read_all_into(output, || progress(0, 0))
            })
        })
    }

    /// The axes of an order, or of the source, from the slowest to the fastest.
    fn axes(&self, order: Option<&str>) -> PyResult<Vec<usize>> {
        let given = |order: &str| order.parse::<Order>()?.axes(self.0.shape().len());
        order
            .map_or(Ok(self.0.tiling().axes), given)
            .map_err(exception)
    }

    fn read_to_device(
        &self,
        py: Python,
        output: OnDevice,
        threads: Option<NonZero<usize>>,
    ) -> PyResult<()> {
        let whole = Region::whole(self.0.shape());
        interruptible(py, threads, |_| {
            output.write(|queue, output| queue.read(&self.0, &whole, output))
        })
    }

    fn cells(&self, py: Python, ids: Borrowed) -> PyResult<Buffer> {
        released(py, || self.0.cells(ids.values()?).map(Buffer::from))
    }

    fn at(&self, py: Python, points: Borrowed, method: &str) -> PyResult<Buffer> {
        released(py, || {
            self.0
                .at(points.values()?, method.parse()?)
                .map(Buffer::from)
        })
    }

    fn at_level(&self, py: Python, level: usize) -> PyResult<Self> {
        released(py, || self.0.at_level(level).map(Self))
    }

    fn at_step(&self, py: Python, step: usize) -> PyResult<Self> {
        released(py, || self.0.at_step(step).map(Self))
    }

    fn leaves(&self, py: Python) -> PyResult<Self> {
        released(py, || self.0.leaves().map(Self))
    }

    fn component(&self, py: Python, index: usize) -> PyResult<Self> {
        released(py, || self.0.component(index).map(Self))
    }

    fn physical(&self, py: Python) -> PyResult<Self> {
        released(py, || self.0.physical().map(Self))
    }

    fn magnitude(&self, py: Python) -> PyResult<Self> {
        released(py, || self.0.magnitude().map(Self))
    }

    fn cell_centred(&self, py: Python) -> PyResult<Self> {
        released(py, || self.0.cell_centred().map(Self))
    }

    fn resampled(&self, py: Python, target: GridParts, method: &str) -> PyResult<Self> {
        released(py, || {
            self.0.resampled(grid(target)?, method.parse()?).map(Self)
        })
    }
}
