//! Opens several inputs as one dataset with a time axis.
//!
//! Each input is one step. All are opened once for an [`Overview`] of their times and variables.
//! From that come an [`Agreement`] on what their numbers stand for, and their order. An input is
//! then opened again only when its step is read, so a long series holds few files open.

mod agreement;
mod clock;
mod numbered_name;
mod order;
mod overview;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use fieldpack_dataset::{Dataset, Series};
use fieldpack_runtime::{Result, Stamp, size_on_disk};

pub(crate) use self::numbered_name::NumberedName;
use self::{agreement::Agreement, order::Order, overview::Overview};
use super::single::open_one;
use crate::OpenOptions;

/// Opens `paths`, of which there is at least one, as a series.
pub(super) fn open(paths: &[PathBuf], options: &OpenOptions) -> Result<Dataset> {
    // The stamps are taken first, so that no change after the overview goes unnoticed.
    let stamps: Vec<Stamp> = paths.iter().map(|path| Stamp::of(path)).collect();
    let mut overview = Overview::of(paths, options)?;
    let agreement = Agreement::between(&overview.variants);
    for (name, cause) in &agreement.conflicts {
        overview.add_unreadable(name, cause);
    }
    let order = Order::of(paths, &overview.clocks, &agreement)?;

    let inputs = order.arrange(paths);
    let steps = StepOpener {
        inputs: inputs.clone(),
        stamps: order.arrange(&stamps),
        options: options.clone(),
        agreement: agreement.clone(),
    };
    let sources = order.arrange(&overview.sources).concat();
    let series = Series::new(order.timeline, growth(&inputs), move |step| {
        steps.open(step)
    });
    let name = format!("{} and {} more", inputs[0].display(), inputs.len() - 1);
    let mut dataset = Dataset::of_series(name, series)?;

    // So far the dataset describes only the first step.
    dataset
        .fields
        .retain(|field| !overview.unreadable.contains_key(&field.name));
    for field in &mut dataset.fields {
        field.meaning.record = overview.losses.remove(&field.name);
    }
    dataset.mark_fields_as_from(&inputs);
    dataset.inputs = inputs;
    dataset.inputs_stand_alone = agreement.changes_nothing() && order.warning.is_none();
    dataset.sources = sources;
    dataset.unreadable = overview.unreadable;
    dataset.omissions = overview.omissions;
    dataset.warnings.extend(agreement.warnings);
    if let Some(warning) = order.warning {
        dataset.warnings.push(warning);
    }
    Ok(dataset)
}

/// By how many bytes the largest input exceeds the first.
fn growth(inputs: &[PathBuf]) -> u64 {
    let sizes: Vec<u64> = inputs
        .iter()
        .map(|input| size_on_disk(input).unwrap_or(0))
        .collect();
    sizes.iter().max().map_or(0, |largest| largest - sizes[0])
}

/// Opens a step when it is read. Its lists are in the order of the steps.
struct StepOpener {
    inputs: Vec<PathBuf>,
    stamps: Vec<Stamp>,
    options: OpenOptions,
    agreement: Agreement,
}

impl StepOpener {
    fn open(&self, step: usize) -> Result<Dataset> {
        let input = &self.inputs[step];
        let dataset = open_one(input, &self.options)?;
        self.stamps[step].expect(input)?;
        self.agreement.apply(dataset)
    }
}
