//! Reads patches of a series.
//!
//! In a store, the steps of a variable are mostly the slabs of one array. That array then takes
//! the whole request. Any other series is read step by step.

use std::{
    collections::BTreeMap,
    iter,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use fieldpack_array::{DataType, Region};
use fieldpack_runtime::{Context, Result};

use super::{Stacked, Steps, without_time};
use crate::{
    field::{Field, many::share_out},
    patches::{Batch, Fill, Patches},
};

/// The array of which the first step is the first slab.
pub(super) struct CommonArray {
    array: Field,
    /// For each step, whether it is known to be its slab of the array. Opening a step to find that
    /// out costs more than reading a patch.
    has_step: Vec<AtomicBool>,
}

/// Does the work of [`Source::read_patches`](crate::Source::read_patches).
pub(super) fn read(series: &Stacked, patches: &Patches, batch: &dyn Batch) -> Result<bool> {
    let steps = &series.steps;
    if let Some(common) = series.common_array.get_or_init(|| CommonArray::of(steps))
        && common.has_all(steps, patches)?
    {
        common.array.read_patches(patches, batch)?;
        return Ok(true);
    }
    // A step of single numbers has no axis for a patch.
    if patches.shape().len() == 1 {
        return Ok(false);
    }
    read_step_by_step(series, patches, batch)?;
    Ok(true)
}

impl CommonArray {
    fn of(steps: &Steps) -> Option<Self> {
        let first = steps.field_at(0).ok()?;
        let slab = first.source.as_slab()?;
        let is_first_of_all = slab.index == 0 && slab.whole.shape[0] == steps.count;
        is_first_of_all.then(|| Self {
            array: slab.whole.clone(),
            has_step: (0..steps.count).map(|_| AtomicBool::new(false)).collect(),
        })
    }

    /// Whether every step that the patches touch is its slab of the array.
    fn has_all(&self, steps: &Steps, patches: &Patches) -> Result<bool> {
        for patch in patches.numbers() {
            let first_step = patches.start(patch)[0];
            for step in first_step..first_step + patches.shape()[0] {
                if !self.has(steps, step)? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    fn has(&self, steps: &Steps, step: usize) -> Result<bool> {
        if self.has_step[step].load(Relaxed) {
            return Ok(true);
        }
        let field = steps.field_at(step)?;
        let is_its_slab = field.source.as_slab().is_some_and(|slab| {
            slab.index == step && Arc::ptr_eq(&slab.whole.source, &self.array.source)
        });
        self.has_step[step].store(is_its_slab, Relaxed);
        Ok(is_its_slab)
    }
}

/// Opens each step once, for all patches that touch it.
fn read_step_by_step(series: &Stacked, patches: &Patches, batch: &dyn Batch) -> Result<()> {
    let mut numbers_by_step = BTreeMap::<usize, Vec<usize>>::new();
    for patch in patches.numbers() {
        for step in patches.region(patch).range(0) {
            numbers_by_step.entry(step).or_default().push(patch);
        }
    }
    share_out(numbers_by_step.into_iter(), |(step, numbers)| {
        let field = series.steps.field_at(step)?;
        let step_batch = StepBatch {
            batch,
            patches,
            step,
            numbers,
        };
        step_batch
            .read(&field, series.data_type)
            .about(format_args!("step {step}"))
    })
}

/// What one step adds to a batch.
struct StepBatch<'a> {
    batch: &'a dyn Batch,
    patches: &'a Patches,
    step: usize,
    /// The patches that touch the step.
    numbers: Vec<usize>,
}

impl StepBatch<'_> {
    /// `field` is the step's, which may differ from the first in its type or its shape.
    fn read(&self, field: &Field, data_type: DataType) -> Result<()> {
        field.check_type(data_type)?;
        let mut in_step = Patches::of_shape(self.patches.shape()[1..].to_vec());
        for &patch in &self.numbers {
            let region = without_time(&self.patches.region(patch));
            field.check_region(&region)?;
            in_step.push(region.start);
        }
        field.read_patches(&in_step, self)
    }
}

impl Batch for StepBatch<'_> {
    fn put(&self, patch: usize, part: &Region, fill: Fill) -> Result<()> {
        let patch = self.numbers[patch];
        let offset = self.step - self.patches.start(patch)[0];
        let in_series = iter::once(offset..offset + 1).chain(part.ranges());
        self.batch.put(patch, &in_series.collect(), &mut |output| {
            fill(&mut output.map(|layout| layout.slab(0)))
        })
    }
}
