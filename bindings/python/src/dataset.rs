//! Datasets, their meshes and their distributions.

use std::{path::PathBuf, sync::Arc};

use fieldpack::{Array, Attributes, Mesh, OpenOptions, Point, Raw, Result, bail};
use pyo3::{exceptions::PyValueError, prelude::*, types::PyTuple};

use crate::{
    arrays::{Borrowed, Buffer, Computed, data_type},
    device::OnDevice,
    field::{Field, GridParts, grid, grid_parts},
    work::{exception, released},
};

#[pyclass(frozen, module = "fieldpack._native")]
pub(crate) struct Dataset(pub Arc<fieldpack::Dataset>);

/// `raw` is a NumPy type string, a shape and an order.
#[pyfunction]
pub(crate) fn open(
    py: Python,
    paths: Vec<PathBuf>,
    raw: Option<(String, Vec<usize>, String)>,
    sparsity: Vec<(Option<String>, f64)>,
    tensor_order: Option<&str>,
) -> PyResult<Dataset> {
    let layout = |(code, shape, order): (String, Vec<usize>, String)| {
        let Some((data_type, endian)) = fieldpack::DataType::from_numpy(&code) else {
            bail!(Usage, "the type {code} is not supported")
        };
        Ok(Raw {
            data_type,
            shape,
            order: order.parse()?,
            endian,
        })
    };
    released(py, || {
        Ok(Dataset(
            fieldpack::open_with(
                &paths,
                &OpenOptions {
                    raw: raw.map(layout).transpose()?,
                    sparsity,
                    tensor_order: tensor_order.map(str::parse).transpose()?,
                },
            )?
            .into(),
        ))
    })
}

#[derive(FromPyObject)]
pub(crate) enum Values<'py> {
    Field(PyRef<'py, Field>),
    /// A function of slices, a type, a shape, and the shape of a chunk.
    Lazy((Py<PyAny>, String, Vec<usize>, Vec<usize>)),
    Device(Bound<'py, PyTuple>),
    Array(Bound<'py, PyAny>),
}

fn attributes(json: &str) -> PyResult<Attributes> {
    serde_json::from_str(json)
        .map_err(|cause| PyValueError::new_err(format!("the attributes cannot be stored: {cause}")))
}

/// Each variable has a name, values, dimensions and attributes, and each group a path and
/// attributes. The root's path is empty. `inputs` are the files that other libraries read them from.
#[pyfunction]
pub(crate) fn from_arrays(
    variables: Vec<(String, Values, Vec<String>, String)>,
    groups: Vec<(String, String)>,
    inputs: Vec<PathBuf>,
) -> PyResult<Dataset> {
    let mut dataset = fieldpack::Dataset {
        name: "the arrays".into(),
        format: "memory",
        ..Default::default()
    };
    for (name, values, dims, attrs) in variables {
        let mut field = match values {
            Values::Field(field) => field
                .0
                .select(&fieldpack::Selection::default())
                .map_err(exception)?,
            Values::Lazy((read, code, shape, granule)) => {
                let data_type = data_type(&code)?;
                fieldpack::checked_len(data_type, &shape).map_err(exception)?;
                fieldpack::Field::new("", data_type, &shape, Computed { read, granule })
            }
            Values::Device(array) => {
                let array: OnDevice = array.extract()?;
                let layout = array.layout().clone();
                fieldpack::Field::new("", layout.data_type, &layout.shape, array)
            }
            Values::Array(array) => {
                let array: Borrowed = array.extract()?;
                let layout = array.layout().clone();
                fieldpack::Field::new("", layout.data_type, &layout.shape, array)
            }
        };
        field.name = name;
        field.mesh = None;
        field.inputs = field.inputs.iter().chain(&inputs).cloned().collect();
        dataset
            .fields
            .push(field.with_dims(dims).with_attrs(attributes(&attrs)?));
    }
    for (path, attrs) in groups {
        if path.is_empty() {
            dataset.attrs = attributes(&attrs)?;
        } else {
            dataset.groups.insert(path, attributes(&attrs)?);
        }
    }
    fieldpack::separate_notes(&mut dataset).map_err(exception)?;
    Ok(Dataset(dataset.into()))
}

#[pymethods]
impl Dataset {
    /// The file or store of each step, if any run of them opens as the same steps.
    fn separable_inputs(&self) -> Option<Vec<PathBuf>> {
        self.0.inputs_stand_alone.then(|| self.0.inputs.clone())
    }

    /// As JSON.
    fn describe(&self, py: Python) -> PyResult<String> {
        released(py, || Ok(fieldpack::describe(&self.0)?.to_string()))
    }

    fn field(&self, name: Option<&str>) -> PyResult<Field> {
        self.0.field_or_only(name).map(Field).map_err(exception)
    }

    fn step(&self, py: Python, index: usize) -> PyResult<Self> {
        released(py, || self.0.step(index).map(Self))
    }

    fn population(&self, name: Option<&str>) -> PyResult<Population> {
        self.0
            .population(name)
            .cloned()
            .map(Population)
            .map_err(exception)
    }

    fn grid(&self, mesh: &str) -> PyResult<GridParts> {
        self.0.grid(mesh).map(grid_parts).map_err(exception)
    }

    /// The nodes and the corners.
    fn triangles(&self, mesh: &str) -> PyResult<(Field, Field)> {
        match self.0.mesh(mesh).map_err(exception)? {
            Mesh::Triangles { nodes, corners } => {
                Ok((Field((**nodes).clone()), Field((**corners).clone())))
            }
            _ => Err(PyValueError::new_err(format!(
                "{mesh} is not a mesh of triangles"
            ))),
        }
    }

    fn cell_ids(&self, py: Python) -> PyResult<Buffer> {
        released(py, || {
            Ok(Array::vector(self.0.refined_mesh()?.leaves()?).into())
        })
    }

    fn cells_at(&self, py: Python, points: Borrowed) -> PyResult<Buffer> {
        released(py, || {
            Ok(Array::vector(&self.0.refined_mesh()?.cells_at(points.values()?)?).into())
        })
    }

    fn cell_levels(&self, py: Python, ids: Borrowed) -> PyResult<Buffer> {
        released(py, || {
            let levels = self.0.step(0)?.refined_mesh()?.levels;
            Ok(Array::vector(
                &ids.values()?
                    .iter()
                    .map(|&id| Ok(levels.locate(id)?.0 as i64))
                    .collect::<Result<Vec<_>>>()?,
            )
            .into())
        })
    }

    fn cell_centres(&self, py: Python, ids: Borrowed) -> PyResult<Buffer> {
        released(py, || {
            let levels = self.0.step(0)?.refined_mesh()?.levels;
            let centres = ids
                .values()?
                .iter()
                .map(|&id| levels.centre(id))
                .collect::<Result<Vec<Point>>>()?;
            Ok(Array::of(centres.as_flattened(), &[centres.len(), 3])?.into())
        })
    }
}

#[pyclass(frozen, module = "fieldpack._native")]
pub(crate) struct Population(fieldpack::Population);

#[pymethods]
impl Population {
    /// The name, the velocity cells, the width of a block, and the attributes as JSON.
    fn describe(&self) -> (&str, GridParts, usize, String) {
        let own = &self.0;
        (
            &own.name,
            grid_parts(own.mesh.grid),
            own.mesh.block_width,
            serde_json::Value::from(own.attrs.clone()).to_string(),
        )
    }

    fn cells(&self, py: Python) -> PyResult<Buffer> {
        released(py, || Ok(Array::vector(self.0.cells()?).into()))
    }

    fn block_counts(&self, py: Python) -> PyResult<Buffer> {
        released(py, || {
            let counts = (0..self.0.cells()?.len())
                .map(|record| Ok(self.0.source.block_count(record)? as i64));
            Ok(Array::vector(&counts.collect::<Result<Vec<_>>>()?).into())
        })
    }

    fn nearest_cell(&self, py: Python, point: Point) -> PyResult<u64> {
        released(py, || self.0.nearest_cell(point))
    }

    fn vdf(&self, py: Python, cell: u64) -> PyResult<Vdf> {
        released(py, || self.0.vdf(cell).map(Vdf))
    }

    fn coefficients(&self, py: Python, cell: u64) -> PyResult<Buffer> {
        released(py, || self.0.coefficients(cell).map(Buffer::from))
    }
}

#[pyclass(frozen, module = "fieldpack._native")]
pub(crate) struct Vdf(fieldpack::Vdf);

#[pymethods]
impl Vdf {
    fn field(&self) -> PyResult<Field> {
        self.0.field().map(Field).map_err(exception)
    }

    fn resampled(&self, target: GridParts, method: &str) -> PyResult<Field> {
        grid(target)
            .and_then(|target| self.0.resampled(target, method.parse()?))
            .map(Field)
            .map_err(exception)
    }

    fn sparse(&self, py: Python) -> (Buffer, Buffer) {
        py.detach(|| {
            let (ids, values) = self.0.sparse();
            (Array::vector(&ids).into(), values.clone().into())
        })
    }

    /// The density, the velocity, the pressure over the mass, and the pressure.
    fn moments(&self, py: Python) -> (f64, Point, [Point; 3], Option<[Point; 3]>) {
        let moments = py.detach(|| self.0.moments());
        (
            moments.density,
            moments.velocity,
            moments.pressure_per_mass,
            moments.pressure,
        )
    }
}
