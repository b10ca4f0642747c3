//! Arrays in and out through NumPy's array interface, without copies.

#![allow(unsafe_code)]

use fieldpack::{
    Array, DataType, Endian, Layout, Region, Result, Source, Tiling, View, ViewMut, ensure,
};
use pyo3::{
    exceptions::{PyTypeError, PyValueError},
    prelude::*,
    types::{PyDict, PySlice, PyTuple},
};

use crate::{
    loans::{Loan, Use},
    work::pass_through,
};

/// Memory that NumPy takes over, keeping this object alive as its array's base.
#[pyclass(frozen, module = "fieldpack._native")]
pub(crate) struct Buffer {
    array: Array,
    address: usize,
}

impl From<Array> for Buffer {
    fn from(mut array: Array) -> Self {
        Self {
            address: array.bytes_mut().as_mut_ptr().expose_provenance(),
            array,
        }
    }
}

#[pymethods]
impl Buffer {
    #[getter]
    fn __array_interface__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (
            Layout {
                data_type,
                shape,
                strides,
                ..
            },
            interface,
        ) = (self.array.layout(), PyDict::new(py));
        interface.set_item("version", 3)?;
        interface.set_item("typestr", data_type.to_numpy())?;
        interface.set_item("shape", PyTuple::new(py, shape)?)?;
        interface.set_item(
            "strides",
            PyTuple::new(
                py,
                strides
                    .iter()
                    .map(|stride| stride * data_type.size() as isize),
            )?,
        )?;
        interface.set_item("data", (self.address, false))?;
        Ok(interface)
    }
}

pub(crate) fn data_type(code: &str) -> PyResult<DataType> {
    match DataType::from_numpy(code) {
        Some((data_type, Endian::Little)) => Ok(data_type),
        _ => Err(PyTypeError::new_err(format!(
            "arrays of type {code} are not supported"
        ))),
    }
}

/// The memory of a NumPy array, which is kept alive. As with NumPy's own functions, it is for the
/// caller not to change it from another thread meanwhile.
pub(crate) struct Borrowed {
    _owner: Py<PyAny>,
    lowest: usize,
    layout: Layout,
    writable: bool,
}

impl<'py> FromPyObject<'_, 'py> for Borrowed {
    type Error = PyErr;

    fn extract(array: pyo3::Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        // Only NumPy's own method is sure to describe memory that the array really has.
        let describe = array
            .py()
            .import("numpy")?
            .getattr("ndarray")?
            .getattr("__array_interface__")?;
        let interface = describe.call_method1("__get__", (&*array,))?;
        let data_type = data_type(&interface.get_item("typestr")?.extract::<String>()?)?;
        let (shape, (address, read_only)): (Vec<usize>, (usize, bool)) = (
            interface.get_item("shape")?.extract()?,
            interface.get_item("data")?.extract()?,
        );
        let size = data_type.size() as isize;
        let layout = match interface
            .get_item("strides")?
            .extract::<Option<Vec<isize>>>()?
        {
            None => Some(Layout::c_order(data_type, &shape)),
            Some(strides) if strides.iter().all(|stride| stride % size == 0) => {
                Some(Layout::strided(
                    data_type,
                    shape,
                    strides.iter().map(|stride| stride / size).collect(),
                ))
            }
            Some(_) => None,
        };
        let layout = layout
            .filter(|_| address.is_multiple_of(data_type.part_size()))
            .ok_or_else(|| PyValueError::new_err("the array is not aligned"))?;
        Ok(Self {
            _owner: array.to_owned().unbind(),
            lowest: address - layout.offset * data_type.size(),
            layout,
            writable: !read_only,
        })
    }
}

impl Borrowed {
    pub(crate) fn layout(&self) -> &Layout {
        &self.layout
    }

    fn memory(&self) -> *mut [u8] {
        let length = self.layout.extent().len() * self.layout.data_type.size();
        std::ptr::slice_from_raw_parts_mut(
            std::ptr::with_exposed_provenance_mut(self.lowest.max(1)),
            length,
        )
    }

    fn usage(&self, writes: bool) -> Use {
        Use {
            addresses: self.lowest..self.lowest + self.memory().len(),
            writes,
        }
    }

    fn view(&self) -> View<'_> {
        // SAFETY: these bytes run from the array's lowest element to its highest, which lie in one
        // allocation that the owner keeps alive.
        View::new(unsafe { &*self.memory() }, self.layout.clone())
    }

    /// Lets `read` see the array, once no call is writing to it.
    pub(crate) fn read_with<T>(&self, read: impl FnOnce(&View) -> T) -> T {
        let _loan = Loan::take(vec![self.usage(false)]);
        read(&self.view())
    }

    /// Lets `write` fill the array, once no other call is using it. `input` is what `write` reads.
    pub(crate) fn write_with(
        &self,
        input: Option<&Self>,
        write: impl FnOnce(&mut ViewMut) -> Result<()>,
    ) -> Result<()> {
        ensure!(self.writable, Usage, "the output array is read-only");
        let mut uses = vec![self.usage(true)];
        if let Some(input) = input {
            let reading = input.usage(false);
            ensure!(
                !reading.conflicts_with(&uses[0]),
                Usage,
                "the output array overlaps the input"
            );
            uses.push(reading);
        }
        let _loan = Loan::take(uses);
        // SAFETY: as in `view`. NumPy allows writing, and the loan keeps other calls from the memory.
        let memory = unsafe { &mut *self.memory() };
        write(&mut ViewMut::new(memory, self.layout.clone()))
    }

    /// The bytes of an array that is contiguous.
    pub(crate) fn bytes(&self) -> Result<&[u8]> {
        ensure!(
            self.layout
                .is_dense_in(&(0..self.layout.shape.len()).collect::<Vec<_>>()),
            Usage,
            "the array is not contiguous"
        );
        Ok(self.view().bytes())
    }

    /// The elements of an array that is contiguous, and known to be of this type.
    pub(crate) fn values<T: bytemuck::Pod>(&self) -> Result<&[T]> {
        let bytes = self.bytes()?;
        if bytes.is_empty() {
            Ok(&[])
        } else {
            bytemuck::try_cast_slice(bytes)
                .map_err(|_| fieldpack::error!(Usage, "the array has the wrong shape"))
        }
    }
}

impl Source for Borrowed {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        self.read_with(|view| view.read(region, output))
    }

    fn tiling(&self) -> Option<Tiling> {
        Some(Tiling::dense(&self.layout))
    }
}

/// A function from a tuple of slices to a NumPy array, such as a part of a Dask array.
pub(crate) struct Computed {
    pub read: Py<PyAny>,
    pub granule: Vec<usize>,
}

impl Source for Computed {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        let values: Borrowed = Python::attach(|py| {
            let slices = region
                .ranges()
                .map(|range| PySlice::new(py, range.start as isize, range.end as isize, 1));
            let values = PyTuple::new(py, slices.collect::<Vec<_>>())
                .and_then(|slices| self.read.call1(py, (slices,)));
            values
                .and_then(|values| values.extract(py))
                .map_err(pass_through)
        })?;
        let (got, wanted) = (values.layout(), output.layout());
        ensure!(
            (got.data_type, &got.shape) == (wanted.data_type, &wanted.shape),
            Usage,
            "a lazy array gave another type or shape than it declared"
        );
        output.copy_from(&values.view());
        Ok(())
    }

    fn tiling(&self) -> Option<Tiling> {
        Some(Tiling {
            granule: self.granule.clone(),
            axes: (0..self.granule.len()).collect(),
        })
    }
}
