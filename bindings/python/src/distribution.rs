//! Populations and their velocity distributions.

use fieldpack::{Array, Point};
use pyo3::prelude::*;

use crate::{
    arrays::Buffer,
    field::Field,
    grid::Grid,
    work::{exception, released},
};

#[pyclass(frozen, module = "fieldpack._native")]
pub(crate) struct Population {
    inner: fieldpack::dataset::Population,
}

impl From<fieldpack::dataset::Population> for Population {
    fn from(inner: fieldpack::dataset::Population) -> Self {
        Self { inner }
    }
}

#[pymethods]
impl Population {
    fn name(&self) -> &str {
        &self.inner.name
    }

    fn grid(&self) -> Grid {
        self.inner.mesh.grid.into()
    }

    fn block_width(&self) -> usize {
        self.inner.mesh.block_width
    }

    fn attrs_as_json(&self) -> String {
        serde_json::json!(self.inner.attrs).to_string()
    }

    fn cells(&self, py: Python) -> PyResult<Buffer> {
        released(py, || Ok(Array::vector(self.inner.cells()?).into()))
    }

    fn block_counts(&self, py: Python) -> PyResult<Buffer> {
        released(py, || {
            let mut counts = Vec::new();
            for record in 0..self.inner.cells()?.len() {
                counts.push(self.inner.source.block_count(record)? as i64);
            }
            Ok(Array::vector(&counts).into())
        })
    }

    fn nearest_cell(&self, py: Python, point: Point) -> PyResult<u64> {
        released(py, || self.inner.nearest_cell(point))
    }

    fn vdf(&self, py: Python, cell: u64) -> PyResult<Vdf> {
        let inner = released(py, || self.inner.vdf(cell))?;
        Ok(Vdf { inner })
    }

    fn coefficients(&self, py: Python, cell: u64) -> PyResult<Buffer> {
        released(py, || self.inner.coefficients(cell).map(Buffer::from))
    }
}

#[pyclass(frozen, module = "fieldpack._native")]
pub(crate) struct Vdf {
    inner: fieldpack::dataset::Vdf,
}

#[pyclass(frozen, get_all, module = "fieldpack._native")]
pub(crate) struct Moments {
    density: f64,
    velocity: Point,
    pressure_per_mass: [Point; 3],
    pressure: Option<[Point; 3]>,
}

#[pymethods]
impl Vdf {
    fn field(&self) -> PyResult<Field> {
        self.inner.field().map(Field::from).map_err(exception)
    }

    fn resampled(&self, py: Python, target: Grid, method: &str) -> PyResult<Field> {
        released(py, || {
            let resampled = self.inner.resampled(target.checked()?, method.parse()?)?;
            Ok(Field::from(resampled))
        })
    }

    /// The IDs of the stored velocity cells, and their values.
    fn sparse(&self, py: Python) -> (Buffer, Buffer) {
        py.detach(|| {
            let (ids, values) = self.inner.sparse();
            (Array::vector(&ids).into(), values.clone().into())
        })
    }

    fn moments(&self, py: Python) -> Moments {
        let moments = py.detach(|| self.inner.moments());
        Moments {
            density: moments.density,
            velocity: moments.velocity,
            pressure_per_mass: moments.pressure_per_mass,
            pressure: moments.pressure,
        }
    }
}
