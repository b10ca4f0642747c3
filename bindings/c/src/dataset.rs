//! Opening, listing, parameters and meshes.

use std::{ffi::c_char, sync::Arc};

use fieldpack::{Context, Dataset, OpenOptions, Result, error};

use crate::{
    boundary::{
        self, copy_out, copy_text, fp_status, given, hand_over, slice, status, text, trusted,
    },
    types::fp_grid,
};

/// An open file, store or series.
pub struct fp_dataset(pub(crate) Arc<Dataset>);

/// Opens a file, a store or its URL, or a folder of VLSV files as a series.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fp_open(
    path: *const c_char,
    dataset: Option<&mut *mut fp_dataset>,
) -> fp_status {
    trusted!({
        hand_over(dataset, || {
            Ok(fp_dataset(fieldpack::open(boundary::path(path)?)?.into()))
        })
    })
}

/// Opens `count` inputs as one series, ordered by time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fp_open_series(
    paths: *const *const c_char,
    count: usize,
    dataset: Option<&mut *mut fp_dataset>,
) -> fp_status {
    trusted!({
        hand_over(dataset, || {
            let paths = slice(paths, count)?
                .iter()
                .map(|&path| boundary::path(path))
                .collect::<Result<Vec<_>>>()?;
            Ok(fp_dataset(
                fieldpack::open_with(&paths, &OpenOptions::default())?.into(),
            ))
        })
    })
}

/// Closes a dataset. Null is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn fp_close(dataset: Option<Box<fp_dataset>>) {
    drop(dataset);
}

/// The number of steps: 1 unless it is a series, and 0 for null.
#[unsafe(no_mangle)]
pub extern "C" fn fp_step_count(dataset: Option<&fp_dataset>) -> usize {
    dataset.map_or(0, |dataset| dataset.0.step_count())
}

/// One step of a series, as a dataset without a time axis.
#[unsafe(no_mangle)]
pub extern "C" fn fp_step(
    dataset: Option<&fp_dataset>,
    index: usize,
    step: Option<&mut *mut fp_dataset>,
) -> fp_status {
    status(|| hand_over(step, || given(dataset)?.0.step(index).map(fp_dataset)))
}

/// The number of stored variables, and 0 for null.
#[unsafe(no_mangle)]
pub extern "C" fn fp_variable_count(dataset: Option<&fp_dataset>) -> usize {
    dataset.map_or(0, |dataset| dataset.0.fields.len())
}

/// The name of a variable. As with all text and lists, `size` gets what is needed, here with the
/// final zero, and either it or the buffer may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fp_variable_name(
    dataset: Option<&fp_dataset>,
    index: usize,
    name: *mut c_char,
    capacity: usize,
    size: Option<&mut usize>,
) -> fp_status {
    trusted!({
        let own = given(dataset)?
            .0
            .variables()
            .nth(index)
            .ok_or_else(|| error!(OutOfRange, "there is no variable number {index}"))?;
        copy_text(own, name, capacity, size)
    })
}

/// A parameter or attribute that is a number, such as "time".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fp_parameter(
    dataset: Option<&fp_dataset>,
    name: *const c_char,
    value: Option<&mut f64>,
) -> fp_status {
    trusted!({
        let (dataset, name) = (&given(dataset)?.0, text(name)?);
        *given(value)? = dataset
            .attribute(name)?
            .as_f64()
            .ok_or_else(|| error!(Usage, "{name} is not a number"))
            .about(&dataset.name)?;
        Ok(())
    })
}

/// An attribute as text, such as "`config_file`". One that is not text is given as JSON.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fp_attribute(
    dataset: Option<&fp_dataset>,
    name: *const c_char,
    value: *mut c_char,
    capacity: usize,
    size: Option<&mut usize>,
) -> fp_status {
    trusted!({
        let own = given(dataset)?.0.attribute(text(name)?)?;
        copy_text(
            &own.as_str().map_or_else(|| own.to_string(), String::from),
            value,
            capacity,
            size,
        )
    })
}

/// All that `fieldpack info --json` prints.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fp_describe(
    dataset: Option<&fp_dataset>,
    json: *mut c_char,
    capacity: usize,
    size: Option<&mut usize>,
) -> fp_status {
    trusted!({
        copy_text(
            &fieldpack::describe(&given(dataset)?.0)?.to_string(),
            json,
            capacity,
            size,
        )
    })
}

/// The grid of "fsgrid", or of level 0 of "`SpatialGrid`".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fp_mesh_grid(
    dataset: Option<&fp_dataset>,
    mesh: *const c_char,
    grid: Option<&mut fp_grid>,
) -> fp_status {
    trusted!({
        *given(grid)? = fp_grid::of(given(dataset)?.0.grid(text(mesh)?)?);
        Ok(())
    })
}

/// The IDs of the refined mesh's cells, ascending.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fp_cell_ids(
    dataset: Option<&fp_dataset>,
    ids: *mut u64,
    capacity: usize,
    count: Option<&mut usize>,
) -> fp_status {
    trusted!({
        copy_out(
            given(dataset)?.0.refined_mesh()?.leaves()?,
            ids,
            capacity,
            count,
        )
    })
}

/// The ID of the cell that holds the three coordinates at `point`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fp_cell_at(
    dataset: Option<&fp_dataset>,
    point: *const f64,
    id: Option<&mut u64>,
) -> fp_status {
    trusted!({
        *given(id)? = given(dataset)?
            .0
            .refined_mesh()?
            .cells_at(slice(point.cast(), 1)?)?[0];
        Ok(())
    })
}
