//! Arrays in and out through NumPy's array interface, without copies.

#![allow(unsafe_code)]

use fieldpack::{
    Array, DataType, Endian, Region, Result, View, ViewMut,
    array::Layout,
    dataset::{Source, Tiling},
    support::ensure,
};
use pyo3::{
    exceptions::{PyTypeError, PyValueError},
    prelude::*,
    types::{PyDict, PySlice, PyTuple},
};

use crate::{
    loans::{Access, Loan, Use},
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
        let layout = self.array.layout();
        let element_size = layout.data_type.size() as isize;
        let byte_strides = layout.strides.iter().map(|stride| stride * element_size);
        let is_read_only = false;

        let interface = PyDict::new(py);
        interface.set_item("version", 3)?;
        interface.set_item("typestr", layout.data_type.to_numpy())?;
        interface.set_item("shape", PyTuple::new(py, &layout.shape)?)?;
        interface.set_item("strides", PyTuple::new(py, byte_strides)?)?;
        interface.set_item("data", (self.address, is_read_only))?;
        Ok(interface)
    }
}

/// The type that a NumPy type string such as `<f4` stands for.
pub(crate) fn data_type(code: &str) -> PyResult<DataType> {
    match DataType::from_numpy(code) {
        Some(parsed) if parsed.endian == Endian::Little => Ok(parsed.data_type),
        _ => Err(PyTypeError::new_err(format!(
            "arrays of type {code} are not supported"
        ))),
    }
}

/// The memory of a NumPy array, which is kept alive. As with NumPy's own functions, it is for the
/// caller not to change it from another thread meanwhile.
pub(crate) struct Borrowed {
    _owner: Py<PyAny>,
    /// The address of the element that comes first in memory.
    lowest_address: usize,
    layout: Layout,
    writable: bool,
}

/// The entries of `ndarray.__array_interface__`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct ArrayInterface {
    typestr: String,
    shape: Vec<usize>,
    /// In bytes, or `None` for C order.
    strides: Option<Vec<isize>>,
    /// The address of the first element, and whether it is read-only.
    data: (usize, bool),
}

impl ArrayInterface {
    fn of(array: &Bound<PyAny>) -> PyResult<Self> {
        // A subclass may override the property. Only NumPy's own is sure to describe memory that
        // the array really has.
        let ndarray = array.py().import("numpy")?.getattr("ndarray")?;
        let property = ndarray.getattr("__array_interface__")?;
        property.call_method1("__get__", (array,))?.extract()
    }
}

impl<'py> FromPyObject<'_, 'py> for Borrowed {
    type Error = PyErr;

    fn extract(array: pyo3::Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let interface = ArrayInterface::of(&array)?;
        let (address, is_read_only) = interface.data;
        let data_type = data_type(&interface.typestr)?;
        let element_size = data_type.size() as isize;

        let mut byte_strides = interface.strides.iter().flatten();
        let has_whole_strides = byte_strides.all(|stride| stride % element_size == 0);
        if !has_whole_strides || !address.is_multiple_of(data_type.part_size()) {
            return Err(PyValueError::new_err("the array is not aligned"));
        }
        let layout = match interface.strides {
            None => Layout::c_order(data_type, &interface.shape),
            Some(byte_strides) => {
                let strides = byte_strides.iter().map(|stride| stride / element_size);
                Layout::strided(data_type, interface.shape, strides.collect())
            }
        };
        Ok(Self {
            _owner: array.to_owned().unbind(),
            lowest_address: address - layout.offset * data_type.size(),
            layout,
            writable: !is_read_only,
        })
    }
}

impl Borrowed {
    pub(crate) fn layout(&self) -> &Layout {
        &self.layout
    }

    fn memory(&self) -> *mut [u8] {
        let length = self.layout.extent().len() * self.layout.data_type.size();
        // Even an empty slice must not be null.
        let start = std::ptr::with_exposed_provenance_mut(self.lowest_address.max(1));
        std::ptr::slice_from_raw_parts_mut(start, length)
    }

    fn usage(&self, access: Access) -> Use {
        Use {
            addresses: self.lowest_address..self.lowest_address + self.memory().len(),
            access,
        }
    }

    fn view(&self) -> View<'_> {
        // SAFETY: these bytes run from the array's lowest element to its highest, which lie in one
        // allocation that the owner keeps alive.
        View::new(unsafe { &*self.memory() }, self.layout.clone())
    }

    /// Lets `read` see the array, once no call is writing to it.
    pub(crate) fn read_with<T>(&self, read: impl FnOnce(&View) -> T) -> T {
        let _loan = Loan::take(vec![self.usage(Access::Read)]);
        read(&self.view())
    }

    /// Lets `write` fill the array, once no other call is using it. `input` is what `write` reads.
    pub(crate) fn write_with(
        &self,
        input: Option<&Self>,
        write: impl FnOnce(&mut ViewMut) -> Result<()>,
    ) -> Result<()> {
        ensure!(self.writable, Usage, "the output array is read-only");
        let writing = self.usage(Access::Write);
        let mut uses = vec![writing.clone()];
        if let Some(input) = input {
            let reading = input.usage(Access::Read);
            ensure!(
                !reading.conflicts_with(&writing),
                Usage,
                "the output array overlaps the input"
            );
            uses.push(reading);
        }
        let _loan = Loan::take(uses);
        // SAFETY: as in `view`. NumPy allows writing, and the loan keeps other calls from the
        // memory.
        let memory = unsafe { &mut *self.memory() };
        write(&mut ViewMut::new(memory, self.layout.clone()))
    }

    /// The bytes of an array that is contiguous.
    pub(crate) fn bytes(&self) -> Result<&[u8]> {
        let c_order: Vec<usize> = (0..self.layout.shape.len()).collect();
        let is_contiguous = self.layout.is_dense_in(&c_order);
        ensure!(is_contiguous, Usage, "the array is not contiguous");
        Ok(self.view().bytes())
    }

    /// The elements of an array that is contiguous, and known to be of this type.
    pub(crate) fn values<T: bytemuck::Pod>(&self) -> Result<&[T]> {
        let bytes = self.bytes()?;
        if bytes.is_empty() {
            Ok(&[])
        } else {
            bytemuck::try_cast_slice(bytes)
                .map_err(|_| fieldpack::support::error!(Usage, "the array has the wrong shape"))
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
    pub is_costly: bool,
}

impl Computed {
    fn compute(&self, py: Python, region: &Region) -> PyResult<Borrowed> {
        let slices: Vec<_> = region
            .ranges()
            .map(|range| PySlice::new(py, range.start as isize, range.end as isize, 1))
            .collect();
        let key = PyTuple::new(py, slices)?;
        self.read.call1(py, (key,))?.extract(py)
    }
}

impl Source for Computed {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        let values = Python::attach(|py| self.compute(py, region).map_err(pass_through))?;
        let given = values.layout();
        let declared = output.layout();
        ensure!(
            given.data_type == declared.data_type && given.shape == declared.shape,
            Usage,
            "a lazy array gave another type or shape than it declared"
        );
        output.copy_from(&values.view());
        Ok(())
    }

    fn is_costly(&self) -> bool {
        self.is_costly
    }

    fn tiling(&self) -> Option<Tiling> {
        Some(Tiling {
            granule: self.granule.clone(),
            axes: (0..self.granule.len()).collect(),
        })
    }
}
