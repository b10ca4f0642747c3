//! Variables: regions, points, levels and resampling.

use std::{
    ffi::{c_char, c_void},
    ptr::NonNull,
};

use fieldpack::{Field, Interpolation, Region, Result, ViewMut};

use crate::{
    boundary::{
        copy_out, copy_text, fp_status, given, hand_over, slice, slice_mut, status, text, trusted,
    },
    dataset::fp_dataset,
    types::{fp_array, fp_grid, fp_method, is_linear, resampling},
};

/// An array that is read only when asked. VLSV data is indexed [x][y][z], and then by component.
pub struct fp_field(pub(crate) Field);

/// A variable. A refined one is on its finest permitted grid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fp_field_open(
    dataset: Option<&fp_dataset>,
    name: *const c_char,
    field: Option<&mut *mut fp_field>,
) -> fp_status {
    trusted!({ hand_over(field, || given(dataset)?.0.field(text(name)?).map(fp_field)) })
}

/// Closes a field. Null is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn fp_field_close(field: Option<Box<fp_field>>) {
    drop(field);
}

/// Its type and shape, in C order.
#[unsafe(no_mangle)]
pub extern "C" fn fp_field_array(
    field: Option<&fp_field>,
    array: Option<&mut fp_array>,
) -> fp_status {
    status(|| {
        let field = &given(field)?.0;
        *given(array)? = fp_array::of(field.data_type(), field.shape());
        Ok(())
    })
}

/// Its units, or an empty text.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fp_field_units(
    field: Option<&fp_field>,
    units: *mut c_char,
    capacity: usize,
    size: Option<&mut usize>,
) -> fp_status {
    trusted!({
        copy_text(
            given(field)?.0.units().unwrap_or_default(),
            units,
            capacity,
            size,
        )
    })
}

/// The grid that its x, y and z refer to.
#[unsafe(no_mangle)]
pub extern "C" fn fp_field_grid(field: Option<&fp_field>, grid: Option<&mut fp_grid>) -> fp_status {
    status(|| {
        *given(grid)? = fp_grid::of(given(field)?.0.grid()?);
        Ok(())
    })
}

/// A refined variable on the grid of another level.
#[unsafe(no_mangle)]
pub extern "C" fn fp_field_at_level(
    field: Option<&fp_field>,
    level: usize,
    result: Option<&mut *mut fp_field>,
) -> fp_status {
    status(|| hand_over(result, || given(field)?.0.at_level(level).map(fp_field)))
}

/// The field on another grid. Cells outside its own box are NaN.
#[unsafe(no_mangle)]
pub extern "C" fn fp_field_resample(
    field: Option<&fp_field>,
    target: Option<&fp_grid>,
    method: fp_method,
    result: Option<&mut *mut fp_field>,
) -> fp_status {
    status(|| {
        hand_over(result, || {
            given(field)?
                .0
                .resampled(given(target)?.checked()?, resampling(method)?)
                .map(fp_field)
        })
    })
}

/// `start` must be null, or have a number for each axis.
pub(crate) unsafe fn region(start: *const usize, shape: &[usize]) -> Result<Region> {
    if start.is_null() {
        return Ok(Region::whole(shape));
    }
    // SAFETY: the caller vouches for it.
    Ok(Region {
        start: unsafe { slice(start, shape.len()) }?.to_vec(),
        shape: shape.to_vec(),
    })
}

/// Reads the box that begins at `start`, or at 0 if that is null, and has the shape of `array`.
/// The type is the field's own, or any float type.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fp_field_read(
    field: Option<&fp_field>,
    start: *const usize,
    array: Option<&fp_array>,
    values: *mut c_void,
) -> fp_status {
    trusted!({
        let (layout, size) = given(array)?.layout(values)?;
        let region = region(start, &layout.shape)?;
        given(field)?.0.converted(layout.data_type)?.read_into(
            &region,
            &mut ViewMut::new(slice_mut(values.cast(), size)?, layout),
        )
    })
}

/// The components at each of `count` points of three coordinates, for each step in turn.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fp_field_at(
    field: Option<&fp_field>,
    points: *const f64,
    count: usize,
    method: fp_method,
    values: *mut f64,
    capacity: usize,
) -> fp_status {
    trusted!({
        let method = if is_linear(method)? {
            Interpolation::Linear
        } else {
            Interpolation::Nearest
        };
        copy_out(
            &given(field)?
                .0
                .at(slice(points.cast(), count)?, method)?
                .to_f64(),
            given(NonNull::new(values))?.as_ptr(),
            capacity,
            None,
        )
    })
}

/// The components of each of `count` cells of a refined variable, for each step in turn.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fp_field_cells(
    field: Option<&fp_field>,
    ids: *const u64,
    count: usize,
    values: *mut f64,
    capacity: usize,
) -> fp_status {
    trusted!({
        copy_out(
            &given(field)?.0.cells(slice(ids, count)?)?.to_f64(),
            given(NonNull::new(values))?.as_ptr(),
            capacity,
            None,
        )
    })
}
