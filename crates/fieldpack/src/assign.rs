//! A dataset with a variable of the user's own, so that it can be packed beside the others.
//!
//! [`place`] finds the mesh that the variable is on.

mod place;

use std::{
    path::PathBuf,
    sync::{Arc, OnceLock},
};

use fieldpack_dataset::{Dataset, Field, Placement};
use fieldpack_runtime::{Context, Result, ensure};

pub use self::place::add_keeping_mesh;
use self::place::place;
use crate::{changed_steps::with_changed_steps, form::is_made_up_dim};

/// `dataset` with `values` as the variable `name`, in place of any of that name.
///
/// A field that is on a mesh stays there. An array goes on the mesh that has its shape: a row for
/// each leaf, node or triangle, or the cells of a grid, with or without an axis of components.
/// In a series, values without a time axis hold for every step.
///
/// ```
/// use fieldpack::{Array, Field};
///
/// let run = fieldpack::open("../../examples/bulk.vlsv")?;
/// let density = run.field("proton/vg_rho")?.leaves()?.read_all()?.to_f64();
/// let logarithms: Vec<f64> = density.into_iter().map(f64::log10).collect();
///
/// let values = Field::from_array("", Array::vector(&logarithms));
/// let run = fieldpack::assign(&run, "log_rho", &values)?;
/// assert_eq!(run.field("log_rho")?.at_level(0)?.shape(), run.grid("SpatialGrid")?.shape);
/// # Ok::<(), fieldpack::Error>(())
/// ```
pub fn assign(dataset: &Dataset, name: &str, values: &Field) -> Result<Dataset> {
    let values = values.clone();
    let is_series = matches!(values.placement(), Placement::Series(_));
    let has_all_steps =
        dataset.series.is_some() && values.shape().first() == Some(&dataset.step_count());
    ensure!(
        has_all_steps || !is_series,
        Usage,
        "{name} has {} steps, but {} has {}",
        values.shape()[0],
        dataset.name,
        dataset.step_count()
    );
    let inputs = values.inputs.clone();
    let mut assigned = if is_series {
        assign_by_step(dataset, name, move |_, index| values.at_step(index))?
    } else if has_all_steps && is_by_step(dataset, &values)? {
        assign_by_step(dataset, name, move |_, index| values.slab(index))?
    } else {
        assign_by_step(dataset, name, move |_, _| Ok(values.clone()))?
    };
    add_inputs(&mut assigned, name, &inputs);
    Ok(assigned)
}

/// Says that the variable `name` is also read from `inputs`, so that no output replaces those.
fn add_inputs(dataset: &mut Dataset, name: &str, inputs: &[PathBuf]) {
    if let Some(field) = dataset.fields.iter_mut().find(|field| field.name == name) {
        field.inputs = [&field.inputs, inputs].concat().into();
    }
}

/// Whether the first axis of an array counts the steps of a series, and is not as long by chance.
fn is_by_step(series: &Dataset, values: &Field) -> Result<bool> {
    let first_dim = &values.dims()[0];
    if !is_made_up_dim(first_dim) {
        return Ok(first_dim == "time");
    }
    let first_step = series.step(0)?;
    let fits = |values: &Field| place(&mut Dataset::clone(&first_step), values).is_ok();
    Ok(fits(&values.slab(0)?) || !fits(values))
}

/// As [`assign`], with the values that `values_in` gives for a step and its index. It is called
/// each time that a step is opened, so a long series is never in memory.
pub fn assign_by_step(
    dataset: &Dataset,
    name: &str,
    values_in: impl Fn(&Dataset, usize) -> Result<Field> + Send + Sync + 'static,
) -> Result<Dataset> {
    ensure!(!name.is_empty(), Usage, "a variable needs a name");
    let mut others = dataset.clone();
    others.unreadable.shift_remove(name);
    let mut assigned = match &dataset.series {
        None => assign_in_step(&others, name, &values_in(dataset, 0)?)?,
        Some(series) => {
            others.fields.retain(|field| field.name != name);
            others.derived.retain(|field| field.name != name);
            let name = name.to_owned();
            let first_form = OnceLock::new();
            let all_steps = (0..dataset.step_count()).collect();
            with_changed_steps(&others, series, all_steps, move |step, index| {
                let assigned = assign_in_step(step, &name, &values_in(step, index)?)?;
                let form = form_of(&assigned.field(&name)?);
                let first_form = first_form.get_or_init(|| form.clone());
                ensure!(
                    form == *first_form,
                    Usage,
                    "{name} is {form} in step {index}, but {first_form} in the first"
                );
                Ok(assigned)
            })?
        }
    };
    add_inputs(&mut assigned, name, &dataset.all_inputs());
    // The inputs no longer decide all values, so a pack cannot be resumed from them.
    assigned.inputs.clear();
    assigned.inputs_stand_alone = false;
    Ok(assigned)
}

/// All that must be the same in every step of a variable.
fn form_of(field: &Field) -> String {
    let mesh = field.mesh.as_deref().unwrap_or("no mesh");
    format!("{} {:?} on {mesh}", field.data_type(), field.shape())
}

fn assign_in_step(step: &Dataset, name: &str, values: &Field) -> Result<Dataset> {
    let mut assigned = step.clone();
    let position = step.variables().position(|other| other == name);
    if let Some(position) = position {
        assigned.fields.remove(position);
    }
    let mut field = place(&mut assigned, values).about(name)?;
    field.name = name.into();
    let position = position.unwrap_or(assigned.fields.len());
    assigned.fields.insert(position, field);
    assigned.unreadable.shift_remove(name);

    // Derived variables follow the new one, as they will in a store.
    assigned.derived = fieldpack_vlsv::under_current_names(&assigned)?;
    if assigned.refined_mesh().is_ok() {
        fieldpack_plasma::add_derived(&mut assigned)?;
    }
    let inputs: Arc<[PathBuf]> = step.all_inputs().into();
    for field in &mut assigned.derived {
        field.inputs = inputs.clone();
    }
    Ok(assigned)
}
