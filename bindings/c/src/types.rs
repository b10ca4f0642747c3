//! The plain types of the interface. Constants stand in for enums, since C can pass any number.

use fieldpack::{DataType, Grid, Layout, Order, Resampling, Result, checked_len, ensure, error};

use crate::boundary::{fp_status, given, status};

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

pub(crate) fn choose<T: Clone>(what: &str, code: i32, choices: &[(i32, T)]) -> Result<T> {
    choices
        .iter()
        .find(|choice| choice.0 == code)
        .map(|choice| choice.1.clone())
        .ok_or_else(|| error!(Usage, "{code} is not {what}"))
}

pub(crate) fn is_linear(method: fp_method) -> Result<bool> {
    choose(
        "an fp_method",
        method,
        &[(FP_CELLWISE, false), (FP_LINEAR, true)],
    )
}

pub(crate) fn resampling(method: fp_method) -> Result<Resampling> {
    Ok(if is_linear(method)? {
        Resampling::Trilinear
    } else {
        Resampling::Conservative
    })
}

impl fp_array {
    pub(crate) fn of(data_type: DataType, own: &[usize]) -> Self {
        let shape = std::array::from_fn(|axis| own.get(axis).copied().unwrap_or(0));
        Self {
            r#type: TYPES[data_type as usize].0,
            order: FP_ORDER_C,
            rank: own.len(),
            shape,
        }
    }

    /// Its layout, and its size in bytes, for memory at `address`.
    pub(crate) fn layout<T>(&self, address: *const T) -> Result<(Layout, usize)> {
        let (data_type, order) = (
            choose("an fp_type", self.r#type, &TYPES)?,
            choose(
                "an fp_order",
                self.order,
                &[(FP_ORDER_C, Order::C), (FP_ORDER_F, Order::F)],
            )?,
        );
        let shape = self
            .shape
            .get(..self.rank)
            .ok_or_else(|| error!(Usage, "the rank {} is above {FP_MAX_RANK}", self.rank))?;
        ensure!(
            address.addr().is_multiple_of(data_type.part_size()),
            Usage,
            "the values are not aligned"
        );
        let size = checked_len(data_type, shape)? * data_type.size();
        Ok((
            Layout::dense(data_type, shape, &order.axes(self.rank)?),
            size,
        ))
    }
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
