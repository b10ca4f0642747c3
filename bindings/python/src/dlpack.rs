//! `DLPack` capsules: <https://dmlc.github.io/dlpack/latest/python_spec.html>.
//!
//! A producer puts a tensor in a capsule. A consumer that takes the tensor over renames the
//! capsule, and calls the tensor's deleter when it has finished. A capsule that is dropped under
//! its first name calls the deleter itself.

#![allow(unsafe_code)]

use std::{
    ffi::{CStr, c_void},
    sync::Arc,
};

use fieldpack::{
    array::{Layout, NumberKind},
    cuda::DeviceArray,
};
use pyo3::{exceptions::PyTypeError, ffi, prelude::*};

/// The name of a capsule that still owns its tensor.
const UNCONSUMED: &CStr = c"dltensor";
/// `kDLCUDA`.
const CUDA_DEVICE: i32 = 2;
/// The kind of number that each `DLDataTypeCode` stands for, where we have it.
const KIND_BY_CODE: [Option<NumberKind>; 7] = [
    Some(NumberKind::Signed),
    Some(NumberKind::Unsigned),
    Some(NumberKind::Float),
    None, // An opaque handle.
    None, // `bfloat16`.
    Some(NumberKind::Complex),
    Some(NumberKind::Bool),
];

/// `DLManagedTensor`, with its nested structs flattened.
#[repr(C)]
struct Tensor {
    data: u64,
    device_type: i32,
    device_id: i32,
    rank: i32,
    type_code: u8,
    bits: u8,
    lanes: u16,
    shape: *const usize,
    /// In elements, or null for C order.
    strides: *const isize,
    byte_offset: u64,
    context: *mut c_void,
    deleter: Option<unsafe extern "C" fn(*mut Self)>,
}

impl Tensor {
    /// NumPy's code for the type, such as `<f4`.
    fn numpy_type(&self) -> PyResult<String> {
        match KIND_BY_CODE.get(usize::from(self.type_code)) {
            Some(Some(kind)) if self.lanes == 1 => {
                Ok(format!("<{}{}", kind.letter(), self.bits / 8))
            }
            _ => Err(PyTypeError::new_err(format!(
                "DLPack's type {} is not supported",
                self.type_code
            ))),
        }
    }

    /// Copies the tensor's shape or strides.
    ///
    /// # Safety
    ///
    /// `first` must point to a number for each axis. Without axes, it may be null.
    unsafe fn read_axes<T: Copy>(&self, first: *const T) -> Vec<T> {
        let axes = 0..self.rank.max(0) as usize;
        // SAFETY: the caller vouches for that many.
        axes.map(|axis| unsafe { *first.add(axis) }).collect()
    }
}

/// A tensor, and what it points to. The tensor comes first, so that a pointer to it is one to this.
#[repr(C)]
struct Exported {
    tensor: Tensor,
    layout: Layout,
    array: Arc<DeviceArray>,
}

unsafe extern "C" fn delete(tensor: *mut Tensor) {
    // SAFETY: the tensor is the start of the box that `export` made, and is deleted once.
    drop(unsafe { Box::from_raw(tensor.cast::<Exported>()) });
}

unsafe extern "C" fn delete_if_unconsumed(capsule: *mut ffi::PyObject) {
    // SAFETY: a capsule that still has this name owns its tensor.
    unsafe {
        if ffi::PyCapsule_IsValid(capsule, UNCONSUMED.as_ptr()) != 0 {
            delete(ffi::PyCapsule_GetPointer(capsule, UNCONSUMED.as_ptr()).cast());
        }
    }
}

/// A capsule whose tensor keeps `array` alive.
pub(crate) fn export(py: Python<'_>, array: Arc<DeviceArray>) -> PyResult<Bound<'_, PyAny>> {
    let view = array.view();
    let layout = view.layout().clone();
    let kind = Some(layout.data_type.kind());
    let type_code = KIND_BY_CODE
        .iter()
        .position(|&known| known == kind)
        .unwrap_or_default();
    let tensor = Tensor {
        data: view.address(),
        device_type: CUDA_DEVICE,
        device_id: view.gpu().ordinal() as i32,
        rank: layout.shape.len() as i32,
        type_code: type_code as u8,
        bits: 8 * layout.data_type.size() as u8,
        lanes: 1,
        // These are on the heap, so they stay valid when the layout moves.
        shape: layout.shape.as_ptr(),
        strides: layout.strides.as_ptr(),
        byte_offset: 0,
        context: std::ptr::null_mut(),
        deleter: Some(delete),
    };
    let exported = Box::into_raw(Box::new(Exported {
        tensor,
        layout,
        array,
    }));
    // SAFETY: the name is static, and the result is a new reference or null.
    unsafe {
        let capsule = ffi::PyCapsule_New(
            exported.cast(),
            UNCONSUMED.as_ptr(),
            Some(delete_if_unconsumed),
        );
        Bound::from_owned_ptr_or_err(py, capsule)
    }
}

/// For Python: a tensor's address, NumPy's code for its type, its shape, and any strides.
type TensorDescription = (u64, String, Vec<usize>, Option<Vec<isize>>);

/// Describes another library's tensor. The capsule stays the owner of the memory.
#[pyfunction]
pub(crate) fn describe_dlpack(capsule: &Bound<PyAny>) -> PyResult<TensorDescription> {
    // SAFETY: the result is null, or the tensor of a capsule that outlives this call.
    let tensor = unsafe {
        ffi::PyCapsule_GetPointer(capsule.as_ptr(), UNCONSUMED.as_ptr())
            .cast::<Tensor>()
            .as_ref()
    };
    let tensor = tensor.ok_or_else(|| PyErr::fetch(capsule.py()))?;
    let numpy_type = tensor.numpy_type()?;
    // SAFETY: a tensor has a length for each axis.
    let shape = unsafe { tensor.read_axes(tensor.shape) };
    let strides = if tensor.strides.is_null() {
        None
    } else {
        // SAFETY: a tensor that has strides has one for each axis.
        Some(unsafe { tensor.read_axes(tensor.strides) })
    };
    Ok((tensor.data + tensor.byte_offset, numpy_type, shape, strides))
}
