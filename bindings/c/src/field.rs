//! Variables: regions, points, levels and resampling.

use std::{
    ffi::{c_char, c_void},
    ops::Deref,
    ptr::NonNull,
};

use fieldpack::{Field, Region, Result, array::checked_len};

use crate::{
    boundary::{copy_out, copy_text, fp_status, given, hand_over, slice, status, text, trusted},
    dataset::fp_dataset,
    types::{fp_array, fp_grid, fp_method, interpolation, resampling, view_mut},
};

/// An array that is read only when asked. VLSV data is indexed [x][y][z], and then by component.
pub struct fp_field(pub(crate) Field);

impl Deref for fp_field {
    type Target = Field;

    fn deref(&self) -> &Field {
        &self.0
    }
}

/// A variable. A refined one is on its finest permitted grid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fp_field_open(
    dataset: Option<&fp_dataset>,
    name: *const c_char,
    field: Option<&mut *mut fp_field>,
) -> fp_status {
    trusted!({ hand_over(field, || given(dataset)?.field(text(name)?).map(fp_field)) })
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
        let field = given(field)?;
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
        let text = given(field)?.units().unwrap_or_default();
        copy_text(text, units, capacity, size)
    })
}

/// The grid that its x, y and z refer to.
#[unsafe(no_mangle)]
pub extern "C" fn fp_field_grid(field: Option<&fp_field>, grid: Option<&mut fp_grid>) -> fp_status {
    status(|| {
        *given(grid)? = fp_grid::of(given(field)?.grid()?);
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
    status(|| hand_over(result, || given(field)?.at_level(level).map(fp_field)))
}

/// The field in its units. A variable with a `scale_factor` or an `add_offset` is otherwise read as
/// it is stored. This gives it as doubles, with NaN for its fill values. Others are unchanged.
#[unsafe(no_mangle)]
pub extern "C" fn fp_field_physical(
    field: Option<&fp_field>,
    result: Option<&mut *mut fp_field>,
) -> fp_status {
    status(|| hand_over(result, || given(field)?.physical().map(fp_field)))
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
            let target = given(target)?.checked()?;
            let resampled = given(field)?.resampled(target, resampling(method)?)?;
            Ok(fp_field(resampled))
        })
    })
}

/// The box of `shape` that begins at `start`, which must be null, or have a number for each axis.
pub(crate) unsafe fn region(start: *const usize, shape: &[usize]) -> Result<Region> {
    if start.is_null() {
        return Ok(Region::whole(shape));
    }
    // SAFETY: the caller vouches for it.
    let start = unsafe { slice(start, shape.len()) }?;
    Ok(Region {
        start: start.to_vec(),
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
        let layout = given(array)?.layout(values)?;
        let region = region(start, &layout.shape)?;
        let converted = given(field)?.converted(layout.data_type)?;
        converted.read_into(&region, &mut view_mut(values, layout)?)
    })
}

/// Reads `count` patches into `values`, one after another, each as `patch` describes it. `starts`
/// has the first index of each in turn, with a number for each axis. The type is the field's own,
/// or any float type. A store fetches each chunk once for them all.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fp_field_read_many(
    field: Option<&fp_field>,
    starts: *const usize,
    count: usize,
    patch: Option<&fp_array>,
    values: *mut c_void,
) -> fp_status {
    trusted!({
        let patch = given(patch)?.layout(values)?;
        let mut batch = patch.clone().repeated(0, count);
        checked_len(batch.data_type, &batch.shape)?;
        batch.strides[0] = patch.len() as isize;
        let starts = slice(starts, count.saturating_mul(patch.shape.len()))?;
        let converted = given(field)?.converted(patch.data_type)?;
        let mut output = view_mut(values, batch)?;
        converted.read_many_into(starts, &patch.shape, &mut output, || Ok(()))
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
        let points = slice(points.cast(), count)?;
        let found = given(field)?.at(points, interpolation(method)?)?;
        let values = given(NonNull::new(values))?;
        copy_out(&found.to_f64(), values.as_ptr(), capacity, None)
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
        let found = given(field)?.cells(slice(ids, count)?)?;
        let values = given(NonNull::new(values))?;
        copy_out(&found.to_f64(), values.as_ptr(), capacity, None)
    })
}
