//! The plain types of the interface. Constants stand in for enums, since C can pass any number.

use std::ffi::c_void;

use fieldpack::{
    DataType, Grid, Interpolation, Order, Resampling, Result, View, ViewMut,
    array::{Layout, checked_len},
    support::{ensure, error},
};

use crate::boundary::{fp_status, given, slice, slice_mut, status};

/// The most dimensions of an array.
pub const FP_MAX_RANK: usize = 32;

/// The type of an array's elements.
pub type fp_type = i32;
/// One byte, 0 or 1.
pub const FP_BOOL: fp_type = 0;
/// `int8_t`.
pub const FP_INT8: fp_type = 1;
/// `int16_t`.
pub const FP_INT16: fp_type = 2;
/// `int32_t`.
pub const FP_INT32: fp_type = 3;
/// `int64_t`.
pub const FP_INT64: fp_type = 4;
/// `uint8_t`.
pub const FP_UINT8: fp_type = 5;
/// `uint16_t`.
pub const FP_UINT16: fp_type = 6;
/// `uint32_t`.
pub const FP_UINT32: fp_type = 7;
/// `uint64_t`.
pub const FP_UINT64: fp_type = 8;
/// IEEE binary16.
pub const FP_FLOAT16: fp_type = 9;
/// `float`.
pub const FP_FLOAT32: fp_type = 10;
/// `double`.
pub const FP_FLOAT64: fp_type = 11;
/// `float _Complex`.
pub const FP_COMPLEX64: fp_type = 12;
/// `double _Complex`.
pub const FP_COMPLEX128: fp_type = 13;

/// In the order of [`DataType`].
const TYPES: [(fp_type, DataType); 14] = [
    (FP_BOOL, DataType::Bool),
    (FP_INT8, DataType::I8),
    (FP_INT16, DataType::I16),
    (FP_INT32, DataType::I32),
    (FP_INT64, DataType::I64),
    (FP_UINT8, DataType::U8),
    (FP_UINT16, DataType::U16),
    (FP_UINT32, DataType::U32),
    (FP_UINT64, DataType::U64),
    (FP_FLOAT16, DataType::F16),
    (FP_FLOAT32, DataType::F32),
    (FP_FLOAT64, DataType::F64),
    (FP_COMPLEX64, DataType::Complex64),
    (FP_COMPLEX128, DataType::Complex128),
];

/// The order of an array's axes in memory.
pub type fp_order = i32;
/// The last axis is the fastest.
pub const FP_ORDER_C: fp_order = 0;
/// The first axis is the fastest.
pub const FP_ORDER_F: fp_order = 1;

/// How values between samples are found.
pub type fp_method = i32;
/// At a point, the value of the cell that holds it. On a grid, the mean weighted by overlap.
pub const FP_CELLWISE: fp_method = 0;
/// Trilinear.
pub const FP_LINEAR: fp_method = 1;

/// An array's type and shape.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct fp_array {
    /// The type of its elements.
    pub r#type: fp_type,
    /// The order of its axes in memory.
    pub order: fp_order,
    /// The number of its axes.
    pub rank: usize,
    /// The length of each.
    pub shape: [usize; FP_MAX_RANK],
}

/// A box cut into equal cells.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct fp_grid {
    /// The cells along x, y and z.
    pub shape: [usize; 3],
    /// xmin, ymin, zmin, xmax, ymax, zmax.
    pub extent: [f64; 6],
}

/// What the constant `code` stands for. `what` names its type in the error.
pub(crate) fn choose<T: Clone>(what: &str, code: i32, choices: &[(i32, T)]) -> Result<T> {
    match choices.iter().find(|(constant, _)| *constant == code) {
        Some((_, meaning)) => Ok(meaning.clone()),
        None => Err(error!(Usage, "{code} is not {what}")),
    }
}

pub(crate) fn interpolation(method: fp_method) -> Result<Interpolation> {
    let methods = [
        (FP_CELLWISE, Interpolation::Nearest),
        (FP_LINEAR, Interpolation::Linear),
    ];
    choose("an fp_method", method, &methods)
}

pub(crate) fn resampling(method: fp_method) -> Result<Resampling> {
    let methods = [
        (FP_CELLWISE, Resampling::Conservative),
        (FP_LINEAR, Resampling::Trilinear),
    ];
    choose("an fp_method", method, &methods)
}

impl fp_array {
    pub(crate) fn of(data_type: DataType, shape: &[usize]) -> Self {
        let (type_code, _) = TYPES[data_type as usize];
        let mut lengths = [0; FP_MAX_RANK];
        lengths[..shape.len()].copy_from_slice(shape);
        Self {
            r#type: type_code,
            order: FP_ORDER_C,
            rank: shape.len(),
            shape: lengths,
        }
    }

    /// Its layout, once it is checked to suit memory at `address`.
    pub(crate) fn layout<T>(&self, address: *const T) -> Result<Layout> {
        let orders = [(FP_ORDER_C, Order::C), (FP_ORDER_F, Order::F)];
        let data_type = choose("an fp_type", self.r#type, &TYPES)?;
        let order = choose("an fp_order", self.order, &orders)?;
        let rank = self.rank;
        ensure!(
            rank <= FP_MAX_RANK,
            Usage,
            "the rank {rank} is above {FP_MAX_RANK}"
        );
        let is_aligned = address.addr().is_multiple_of(data_type.part_size());
        ensure!(is_aligned, Usage, "the values are not aligned");
        let shape = &self.shape[..rank];
        checked_len(data_type, shape)?;
        Ok(Layout::dense(data_type, shape, &order.axes(rank)?))
    }
}

/// The array at `values`, which must be null, or readable in this dense `layout` throughout `'a`.
pub(crate) unsafe fn view<'a>(values: *const c_void, layout: Layout) -> Result<View<'a>> {
    let size = layout.len() * layout.data_type.size();
    // SAFETY: the caller vouches for this many bytes.
    let bytes = unsafe { slice(values.cast(), size) }?;
    Ok(View::new(bytes, layout))
}

/// As [`view`], for memory that is writable, and that nothing else uses throughout `'a`.
pub(crate) unsafe fn view_mut<'a>(values: *mut c_void, layout: Layout) -> Result<ViewMut<'a>> {
    let size = layout.len() * layout.data_type.size();
    // SAFETY: the caller vouches for this many bytes.
    let bytes = unsafe { slice_mut(values.cast(), size) }?;
    Ok(ViewMut::new(bytes, layout))
}

impl fp_grid {
    pub(crate) fn of(grid: Grid) -> Self {
        Self {
            shape: grid.shape,
            extent: grid.extent(),
        }
    }

    pub(crate) fn checked(&self) -> Result<Grid> {
        Grid::new(self.shape, self.extent)
    }
}

/// The same box with `factor` times as many cells along each axis that has more than one.
#[unsafe(no_mangle)]
pub extern "C" fn fp_grid_zoom(grid: Option<&mut fp_grid>, factor: f64) -> fp_status {
    status(|| {
        let grid = given(grid)?;
        *grid = fp_grid::of(grid.checked()?.zoomed(factor)?);
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_type_comes_back_from_its_constant() {
        for (constant, data_type) in TYPES {
            let array = fp_array::of(data_type, &[2, 3]);
            assert_eq!(array.r#type, constant);
            let layout = array.layout(std::ptr::null::<u8>()).unwrap();
            assert_eq!(layout, Layout::c_order(data_type, &[2, 3]));
        }
    }
}
