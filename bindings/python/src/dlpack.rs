//! `DLPack` capsules: <https://dmlc.github.io/dlpack/latest/python_spec.html>.

#![allow(unsafe_code)]

use std::{
    ffi::{CStr, c_void},
    sync::Arc,
};

use fieldpack::{Layout, cuda::DeviceArray};
use pyo3::{exceptions::PyTypeError, ffi, prelude::*};

/// A consumer that takes the tensor over renames its capsule.
const UNUSED: &CStr = c"dltensor";
const CUDA: i32 = 2;
/// NumPy's letter for each of `DLPack`'s type codes.
const KINDS: &str = "iuf--cb";

/// `DLManagedTensor`.
#[repr(C)]
struct Tensor {
    data: u64,
    device: [i32; 2],
    rank: i32,
    kind: u8,
    bits: u8,
    lanes: u16,
    shape: *const usize,
    strides: *const isize,
    byte_offset: u64,
    context: *mut c_void,
    deleter: Option<unsafe extern "C" fn(*mut Self)>,
}

/// A tensor, followed by what it points to.
#[repr(C)]
struct Exported(Tensor, Layout, Arc<DeviceArray>);

unsafe extern "C" fn delete(tensor: *mut Tensor) {
    // SAFETY: it is the start of the box that `export` made, and is deleted once.
    drop(unsafe { Box::from_raw(tensor.cast::<Exported>()) });
}

unsafe extern "C" fn delete_if_unused(capsule: *mut ffi::PyObject) {
    // SAFETY: a capsule that still has this name owns its tensor.
    unsafe {
        if ffi::PyCapsule_IsValid(capsule, UNUSED.as_ptr()) != 0 {
            delete(ffi::PyCapsule_GetPointer(capsule, UNUSED.as_ptr()).cast());
        }
    }
}

pub(crate) fn export(py: Python<'_>, array: Arc<DeviceArray>) -> PyResult<Bound<'_, PyAny>> {
    let (view, layout) = (array.view(), array.view().layout().clone());
    let tensor = Tensor {
        data: view.address(),
        device: [CUDA, view.gpu().ordinal() as i32],
        rank: layout.shape.len() as i32,
        kind: KINDS
            .find(layout.data_type.kind().letter())
            .unwrap_or_default() as u8,
        bits: 8 * layout.data_type.size() as u8,
        lanes: 1,
        shape: layout.shape.as_ptr(),
        strides: layout.strides.as_ptr(),
        byte_offset: 0,
        context: std::ptr::null_mut(),
        deleter: Some(delete),
    };
    let exported = Box::into_raw(Box::new(Exported(tensor, layout, array)));
    // SAFETY: the name is static, and the result is a new reference or null.
    unsafe {
        Bound::from_owned_ptr_or_err(
            py,
            ffi::PyCapsule_New(exported.cast(), UNUSED.as_ptr(), Some(delete_if_unused)),
        )
    }
}

/// The address, the type, the shape and any strides. The capsule stays the owner of the memory.
#[pyfunction]
#[allow(clippy::type_complexity)]
pub(crate) fn describe_dlpack(
    capsule: &Bound<PyAny>,
) -> PyResult<(u64, String, Vec<usize>, Option<Vec<isize>>)> {
    // SAFETY: a capsule of this name holds a tensor, whose shape and strides have its rank.
    unsafe {
        let tensor = ffi::PyCapsule_GetPointer(capsule.as_ptr(), UNUSED.as_ptr()).cast::<Tensor>();
        let tensor = tensor.as_ref().ok_or_else(|| PyErr::fetch(capsule.py()))?;
        let Some(kind) = KINDS
            .chars()
            .nth(tensor.kind.into())
            .filter(|&kind| kind != '-' && tensor.lanes == 1)
        else {
            return Err(PyTypeError::new_err(format!(
                "DLPack's type {} is not supported",
                tensor.kind
            )));
        };
        let axes = || 0..tensor.rank.max(0) as usize;
        let strides = (!tensor.strides.is_null())
            .then(|| axes().map(|axis| *tensor.strides.add(axis)).collect());
        let shape = axes().map(|axis| *tensor.shape.add(axis)).collect();
        Ok((
            tensor.data + tensor.byte_offset,
            format!("<{kind}{}", tensor.bits / 8),
            shape,
            strides,
        ))
    }
}
