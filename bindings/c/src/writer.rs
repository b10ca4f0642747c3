//! A store that the processes of a solver write together.

use std::ffi::{c_char, c_void};

use fieldpack::{
    Definition, Region, Result, Variable, View, Writer,
    dataset::{Attributes, number},
    silent,
    support::ensure,
};

use crate::{
    boundary::{
        fp_status, given, hand_over, optional_text, parse_options, path, slice, status, text,
        texts, trusted, warn,
    },
    types::{FP_MAX_RANK, fp_array, view},
};

/// The variables and attributes that a writer is to have. Only one thread may use it at a time.
pub struct fp_definition(Definition);

/// One process's handle on a store that many write, step by step.
pub struct fp_writer(Writer);

/// Begins a definition that has nothing yet.
#[unsafe(no_mangle)]
pub extern "C" fn fp_definition_new(definition: Option<&mut *mut fp_definition>) -> fp_status {
    status(|| hand_over(definition, || Ok(fp_definition(Definition::default()))))
}

/// Closes a definition. Null is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn fp_definition_close(definition: Option<Box<fp_definition>>) {
    drop(definition);
}

/// Adds a variable. `array` has its type and its shape over all processes, without time. `dims` is
/// null, or a name for each axis followed by a null.
///
/// If `constant` is not 0, it gets no time axis, as suits a coordinate. It must then be put with the
/// first step, and is only checked if it is put with a later one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fp_define(
    definition: Option<&mut fp_definition>,
    name: *const c_char,
    array: Option<&fp_array>,
    dims: *const *const c_char,
    constant: i32,
) -> fp_status {
    trusted!({
        let layout = given(array)?.layout(std::ptr::null::<c_void>())?;
        let mut variable = Variable::new(text(name)?, layout.data_type, &layout.shape);
        variable.dims = texts(dims)?.into_iter().map(String::from).collect();
        variable.is_constant = constant != 0;
        given(definition)?.0.variables.push(variable);
        Ok(())
    })
}

fn attrs_of<'a>(
    definition: &'a mut fp_definition,
    variable: Option<&str>,
) -> Result<&'a mut Attributes> {
    match variable {
        Some(name) => definition.0.attrs_of(name),
        None => Ok(&mut definition.0.attrs),
    }
}

/// Sets an attribute of a variable, of "time", or with a null `variable` of the store.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fp_define_text(
    definition: Option<&mut fp_definition>,
    variable: *const c_char,
    name: *const c_char,
    value: *const c_char,
) -> fp_status {
    trusted!({
        let attrs = attrs_of(given(definition)?, optional_text(variable)?)?;
        attrs.insert(text(name)?.into(), text(value)?.into());
        Ok(())
    })
}

/// As `fp_define_text`, for `count` numbers. One is stored as a number, and any other count as a list.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fp_define_numbers(
    definition: Option<&mut fp_definition>,
    variable: *const c_char,
    name: *const c_char,
    values: *const f64,
    count: usize,
) -> fp_status {
    trusted!({
        let value = match slice(values, count)? {
            &[value] => number(value),
            values => values.iter().copied().map(number).collect(),
        };
        let attrs = attrs_of(given(definition)?, optional_text(variable)?)?;
        attrs.insert(text(name)?.into(), value);
        Ok(())
    })
}

/// Begins a run that writes `store`. One process calls this, before the others call `fp_writer_open`.
///
/// `options` are those of `fieldpack pack`. If the store exists, "append" continues it, and
/// "overwrite" replaces it with the first step. What an earlier run left unfinished is dropped.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fp_writer_create(
    store: *const c_char,
    definition: Option<&fp_definition>,
    options: *const *const c_char,
    writer: Option<&mut *mut fp_writer>,
) -> fp_status {
    trusted!({
        hand_over(writer, || {
            Writer::create(
                path(store)?,
                &given(definition)?.0,
                &parse_options(options)?,
            )
            .map(fp_writer)
        })
    })
}

/// Joins the run that another process has created, through the file system that they share.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fp_writer_open(
    store: *const c_char,
    writer: Option<&mut *mut fp_writer>,
) -> fp_status {
    trusted!({ hand_over(writer, || Writer::open(path(store)?).map(fp_writer)) })
}

/// Gives the number of finished steps, which is also the index of the next, and the time of the last,
/// or minus infinity. Either pointer may be null.
#[unsafe(no_mangle)]
pub extern "C" fn fp_writer_progress(
    writer: Option<&fp_writer>,
    step_count: Option<&mut usize>,
    last_time: Option<&mut f64>,
) -> fp_status {
    status(|| {
        let writer = &given(writer)?.0;
        if let Some(step_count) = step_count {
            *step_count = writer.step_count()?;
        }
        if let Some(last_time) = last_time {
            *last_time = writer.last_time()?.unwrap_or(f64::NEG_INFINITY);
        }
        Ok(())
    })
}

/// Puts a block of a variable, in any step that is not finished. `start` is the index in the variable
/// of the block's first value.
///
/// `values` hold `buffer`, in either order. Along each axis, `ghosts_before` and `ghosts_after` of
/// its cells are not part of the block. Either may be null for none. Floats of another type are
/// rounded to the variable's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fp_writer_put(
    writer: Option<&fp_writer>,
    step: usize,
    name: *const c_char,
    start: *const usize,
    buffer: Option<&fp_array>,
    values: *const c_void,
    ghosts_before: *const usize,
    ghosts_after: *const usize,
) -> fp_status {
    trusted!({
        let layout = given(buffer)?.layout(values)?;
        let rank = layout.shape.len();
        let widths = |ghosts: *const usize| {
            if ghosts.is_null() {
                Ok(&[0; FP_MAX_RANK][..rank])
            } else {
                slice(ghosts, rank)
            }
        };
        let block = without_ghosts(
            &view(values, layout)?,
            widths(ghosts_before)?,
            widths(ghosts_after)?,
        )?;
        given(writer)?
            .0
            .put(step, text(name)?, slice(start, rank)?, block)
    })
}

fn without_ghosts<'a>(buffer: &View<'a>, before: &[usize], after: &[usize]) -> Result<View<'a>> {
    let shape = &buffer.layout().shape;
    let mut inner = Region::whole(shape);
    for (axis, &length) in shape.iter().enumerate() {
        ensure!(
            before[axis].saturating_add(after[axis]) <= length,
            Usage,
            "a buffer of shape {shape:?} has no room for {before:?} and {after:?} ghost cells"
        );
        inner = inner.with_range(axis, before[axis]..length - after[axis]);
    }
    Ok(buffer.region(&inner))
}

/// Adds the next step to the store. One process calls this, once all have put their blocks. `time`
/// must be later than that of the last step.
///
/// If a block is missing or two overlap, the store stays as it was and the step stays open.
#[unsafe(no_mangle)]
pub extern "C" fn fp_writer_finish_step(
    writer: Option<&fp_writer>,
    step: usize,
    time: f64,
) -> fp_status {
    status(|| {
        let packed = given(writer)?.0.finish_step(step, time, &mut silent)?;
        warn(&packed.warnings);
        Ok(())
    })
}

/// Closes a writer, even if that fails. Null is allowed. For the process that created it, this ends
/// the run, and fails if a step has blocks but was not finished.
#[unsafe(no_mangle)]
pub extern "C" fn fp_writer_close(writer: Option<Box<fp_writer>>) -> fp_status {
    status(|| writer.map_or(Ok(()), |writer| writer.0.close()))
}
