//! A dataset made of Python's arrays, as `_sources.py` describes them.

use std::{path::PathBuf, sync::Arc};

use fieldpack::{
    DataType,
    array::{Layout, checked_len},
    dataset::Text,
    dataset::{Attributes, Source},
};
use pyo3::{exceptions::PyValueError, prelude::*, types::PyDict};

use crate::{
    arrays::{Borrowed, Computed, data_type},
    dataset::Dataset,
    device::OnDevice,
    field::Field,
    work::exception,
};

/// `_sources.Variable`.
#[derive(FromPyObject)]
pub(crate) struct Variable<'py> {
    name: String,
    values: Values<'py>,
    dims: Vec<String>,
    attrs_as_json: String,
    /// The size of each string, if `values` are the codes of text.
    string_size: Option<usize>,
}

#[derive(FromPyObject)]
enum Values<'py> {
    Field(PyRef<'py, Field>),
    /// `_sources.LazyArray`.
    Lazy {
        read: Py<PyAny>,
        type_code: String,
        shape: Vec<usize>,
        chunks: Vec<usize>,
        is_costly: bool,
    },
    /// An array on the host, or a `device.Loan`. It is extracted later, so that a refusal keeps
    /// its message.
    Array(Bound<'py, PyAny>),
}

impl Variable<'_> {
    fn into_field(self, inputs: &[PathBuf]) -> PyResult<fieldpack::Field> {
        let mut field = self.values.into_field()?;
        field.name = self.name;
        field.inputs = [&field.inputs, inputs].concat().into();
        let attrs = attributes(&self.attrs_as_json)?;
        if let Some(size) = self.string_size {
            field = match (field.data_type(), size) {
                (DataType::U32, _) => field.as_text(Text::Unicode),
                (_, 1) => field.as_text(Text::Characters),
                _ => field.as_text(Text::Bytes),
            };
        }
        Ok(field.with_dims(self.dims).with_attrs(attrs))
    }
}

impl Values<'_> {
    fn into_field(self) -> PyResult<fieldpack::Field> {
        match self {
            Self::Field(field) => Ok(field.inner.clone()),
            Self::Lazy {
                read,
                type_code,
                shape,
                chunks,
                is_costly,
            } => {
                let data_type = data_type(&type_code)?;
                checked_len(data_type, &shape).map_err(exception)?;
                let source = Computed {
                    read,
                    granule: chunks,
                    is_costly,
                };
                Ok(fieldpack::Field::new("", data_type, &shape, source))
            }
            Self::Array(array) if OnDevice::is_loan(&array)? => {
                let array: OnDevice = array.extract()?;
                Ok(unnamed_field(&array.layout().clone(), array))
            }
            Self::Array(array) => {
                let array: Borrowed = array.extract()?;
                Ok(unnamed_field(&array.layout().clone(), array))
            }
        }
    }
}

fn unnamed_field(layout: &Layout, source: impl Source + 'static) -> fieldpack::Field {
    fieldpack::Field::new("", layout.data_type, &layout.shape, source)
}

pub(crate) fn attributes(json: &str) -> PyResult<Attributes> {
    serde_json::from_str(json)
        .map_err(|cause| PyValueError::new_err(format!("the attributes cannot be stored: {cause}")))
}

/// One array as a field. `inputs` are the files that other libraries read it from.
#[pyfunction]
pub(crate) fn from_array(variable: Variable, inputs: Vec<PathBuf>) -> PyResult<Field> {
    Ok(variable.into_field(&inputs)?.into())
}

/// `groups` has the attributes of each group as JSON, by its path. The root's path is empty.
/// `inputs` are the files that other libraries read the arrays from.
#[pyfunction]
pub(crate) fn from_arrays(
    variables: Vec<Variable>,
    groups: &Bound<PyDict>,
    inputs: Vec<PathBuf>,
) -> PyResult<Dataset> {
    let mut dataset = fieldpack::Dataset {
        name: "the arrays".into(),
        format: "memory",
        ..Default::default()
    };
    for variable in variables {
        let field = variable.into_field(&inputs)?;
        fieldpack::support::add_keeping_mesh(&mut dataset, &field).map_err(exception)?;
    }
    for (path, json) in groups {
        let path: String = path.extract()?;
        let attrs = attributes(json.extract()?)?;
        if path.is_empty() {
            dataset.attrs = attrs;
        } else {
            dataset.groups.insert(path, attrs);
        }
    }
    fieldpack::support::separate_notes(&mut dataset).map_err(exception)?;
    Ok(Arc::new(dataset).into())
}
