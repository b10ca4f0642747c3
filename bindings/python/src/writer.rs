//! See [`fieldpack::Writer`].

use std::path::PathBuf;

use fieldpack::{Definition, PackOptions, options::Options};
use pyo3::prelude::*;

use crate::{
    arrays::{Borrowed, data_type},
    pack::Packed,
    sources::attributes,
    work::{interruptible, released},
};

/// `writer._Defined`.
#[derive(FromPyObject)]
pub(crate) struct Defined {
    name: String,
    type_code: String,
    shape: Vec<usize>,
    dims: Vec<String>,
    attrs_as_json: String,
    is_constant: bool,
}

impl Defined {
    fn into_variable(self) -> PyResult<fieldpack::Variable> {
        let mut variable =
            fieldpack::Variable::new(self.name, data_type(&self.type_code)?, &self.shape);
        variable.dims = self.dims;
        variable.attrs = attributes(&self.attrs_as_json)?;
        variable.is_constant = self.is_constant;
        Ok(variable)
    }
}

#[pyclass(frozen, module = "fieldpack._native")]
pub(crate) struct Writer {
    inner: fieldpack::Writer,
}

#[pymethods]
impl Writer {
    #[staticmethod]
    fn create(
        py: Python,
        store: PathBuf,
        variables: Vec<Defined>,
        attrs_as_json: &str,
        time_attrs_as_json: &str,
        settings: Vec<String>,
    ) -> PyResult<Self> {
        let variables = variables.into_iter().map(Defined::into_variable);
        let definition = Definition {
            variables: variables.collect::<PyResult<_>>()?,
            attrs: attributes(attrs_as_json)?,
            time_attrs: attributes(time_attrs_as_json)?,
        };
        released(py, || {
            let options = PackOptions::from_settings(settings)?;
            let inner = fieldpack::Writer::create(store, &definition, &options)?;
            Ok(Self { inner })
        })
    }

    #[staticmethod]
    fn open(py: Python, store: PathBuf) -> PyResult<Self> {
        let inner = released(py, || fieldpack::Writer::open(store))?;
        Ok(Self { inner })
    }

    fn step_count(&self, py: Python) -> PyResult<usize> {
        released(py, || self.inner.step_count())
    }

    fn last_time(&self, py: Python) -> PyResult<Option<f64>> {
        released(py, || self.inner.last_time())
    }

    fn put(
        &self,
        py: Python,
        step: usize,
        name: &str,
        start: Vec<usize>,
        values: Borrowed,
    ) -> PyResult<()> {
        released(py, || {
            values.read_with(|view| self.inner.put(step, name, &start, view.clone()))
        })
    }

    fn finish_step(&self, py: Python, step: usize, time: f64) -> PyResult<Packed> {
        interruptible(py, None, |progress| {
            self.inner.finish_step(step, time, progress)
        })
        .map(Packed::from)
    }

    fn close(&self, py: Python) -> PyResult<()> {
        released(py, || self.inner.close())
    }
}
