//! What a run takes from the steps that its store has already.

use std::{collections::BTreeMap, path::Path};

use fieldpack_dataset::Field;
use fieldpack_runtime::{Result, bail, ensure};

use super::{
    definition::{Definition, TIME},
    run_folder::Finished,
};
use crate::pack::{self, ChunkPlan, PackOptions};

/// How far the `store` has come. Refuses one that has a variable of `definition` in another form.
/// Variables may be added or left out, and read as missing where they were not written.
pub(super) fn finished_steps(store: &Path, definition: &Definition) -> Result<Finished> {
    let stored = crate::open(store)?;
    let times = stored.field(TIME).ok().filter(|_| stored.series.is_none());
    let Some(times) = times else {
        bail!(
            Unsupported,
            "it has no coordinate {TIME} of its own, so a writer cannot continue it"
        );
    };
    let step = definition.outline(0.0);
    for field in &step.fields {
        if let Ok(stored_field) = stored.field(&field.name) {
            let before = form_of(&stored_field);
            let now = form_of(field);
            ensure!(
                before == now,
                Usage,
                "its {} is {before}, but is now defined as {now}",
                field.name
            );
        }
    }
    let times = times.read_all()?.to_f64();
    Ok(Finished {
        step_count: times.len(),
        last_time: times.last().copied(),
    })
}

/// Such as `float32 [x: 64, y: 32] in "K"`.
fn form_of(field: &Field) -> String {
    let mut axes = Vec::new();
    for (dim, length) in field.dims().iter().zip(field.shape()) {
        axes.push(if dim == TIME {
            dim.clone()
        } else {
            format!("{dim}: {length}")
        });
    }
    let units = field.units().map(|units| format!(" in {units:?}"));
    format!(
        "{} [{}]{}",
        field.data_type(),
        axes.join(", "),
        units.unwrap_or_default()
    )
}

/// How each process is to encode the steps that follow those that are `finished`.
pub(super) fn chunk_plans(
    store: &Path,
    definition: &Definition,
    finished: Finished,
    options: &PackOptions,
) -> Result<BTreeMap<String, ChunkPlan>> {
    let Some(last_time) = finished.last_time else {
        return Ok(BTreeMap::new());
    };
    // The values of constants would be compared with the store's.
    let mut changing = definition.clone();
    changing.variables.retain(|variable| !variable.is_constant);
    pack::chunk_plans(&changing.outline(last_time.next_up()), store, options)
}
