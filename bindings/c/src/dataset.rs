//! Opening, listing, parameters and meshes.

use std::{ffi::c_char, ops::Deref, ptr::null, sync::Arc};

use fieldpack::{Dataset, support::bail};

use crate::{
    boundary::{
        self, copy_out, copy_text, fp_status, given, hand_over, parse_options, slice, status, text,
        trusted,
    },
    types::fp_grid,
};

/// An open file, store or series.
pub struct fp_dataset(Arc<Dataset>);

impl Deref for fp_dataset {
    type Target = Dataset;

    fn deref(&self) -> &Dataset {
        &self.0
    }
}

/// Opens a file, a store or its URL, or a folder of VLSV files as a series.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fp_open(
    path: *const c_char,
    dataset: Option<&mut *mut fp_dataset>,
) -> fp_status {
    trusted!({
        hand_over(dataset, || {
            let opened = fieldpack::open(boundary::path(path)?)?;
            Ok(fp_dataset(opened.into()))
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
    // SAFETY: the contract is the same, and the options may be null.
    unsafe { fp_open_with(paths, count, null(), dataset) }
}

/// Opens one input, or several as a series, with the command's options for inputs.
///
/// Here and below, `options` is null, or a list of strings that ends with a null. Each is the name
/// of one of the command's options, and "=" and its value unless it is a flag, as in
/// `{"input-dtype=float32", "input-shape=64,64", NULL}`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fp_open_with(
    paths: *const *const c_char,
    count: usize,
    options: *const *const c_char,
    dataset: Option<&mut *mut fp_dataset>,
) -> fp_status {
    trusted!({
        hand_over(dataset, || {
            let mut inputs = Vec::new();
            for &path in slice(paths, count)? {
                inputs.push(boundary::path(path)?);
            }
            let opened = fieldpack::open_with(&inputs, &parse_options(options)?)?;
            Ok(fp_dataset(opened.into()))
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
    dataset.map_or(0, |dataset| dataset.step_count())
}

/// One step of a series, as a dataset without a time axis.
#[unsafe(no_mangle)]
pub extern "C" fn fp_step(
    dataset: Option<&fp_dataset>,
    index: usize,
    step: Option<&mut *mut fp_dataset>,
) -> fp_status {
    status(|| hand_over(step, || given(dataset)?.step(index).map(fp_dataset)))
}

/// The number of stored variables, and 0 for null.
#[unsafe(no_mangle)]
pub extern "C" fn fp_variable_count(dataset: Option<&fp_dataset>) -> usize {
    dataset.map_or(0, |dataset| dataset.fields.len())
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
        let Some(field) = given(dataset)?.fields.get(index) else {
            bail!(OutOfRange, "there is no variable number {index}");
        };
        copy_text(&field.name, name, capacity, size)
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
        let dataset = given(dataset)?;
        let name = text(name)?;
        let Some(number) = dataset.attribute(name)?.as_f64() else {
            bail!(Usage, "{}: {name} is not a number", dataset.name);
        };
        *given(value)? = number;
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
        let attribute = given(dataset)?.attribute(text(name)?)?;
        match attribute.as_str() {
            Some(text) => copy_text(text, value, capacity, size),
            None => copy_text(&attribute.to_string(), value, capacity, size),
        }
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
        let description = fieldpack::describe(given(dataset)?)?;
        copy_text(&description.to_json().to_string(), json, capacity, size)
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
        *given(grid)? = fp_grid::of(given(dataset)?.grid(text(mesh)?)?);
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
        let mesh = given(dataset)?.refined_mesh()?;
        copy_out(mesh.leaves()?, ids, capacity, count)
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
        let mesh = given(dataset)?.refined_mesh()?;
        let points = slice(point.cast(), 1)?;
        *given(id)? = mesh.cells_at(points)?[0];
        Ok(())
    })
}
