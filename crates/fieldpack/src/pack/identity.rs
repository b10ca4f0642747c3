//! Makes sure that all runs and processes that write one store have the same inputs and options.
//!
//! The first run notes its own in the journal. Without this, a resumed store could have shards of
//! two different sources, and pass for a store of either.

use std::{ops::Range, path::Path};

use fieldpack_dataset::Dataset;
use fieldpack_runtime::{Error, Result, Stamp, ensure, error};
use fieldpack_zarr::{Journal, Store};
use serde::{Serialize, de::DeserializeOwned};

use super::{options::PackOptions, output::entry};
use crate::open::storage_at;

/// For each input that is a store, what changes whenever its values do. A store needs that besides
/// its stamp, since its chunks can change while its root stays as it was.
pub(super) struct StoreFingerprints {
    /// A web server may have none to give.
    of_inputs: Vec<Option<String>>,
}

impl StoreFingerprints {
    /// Refuses to resume from a store whose changes would not be noticed.
    pub(super) fn of(dataset: &Dataset, options: &PackOptions) -> Result<Self> {
        let mut of_inputs = Vec::new();
        for path in dataset.inputs.iter().filter(|path| !path.is_file()) {
            let fingerprint = Store::open(storage_at(path)?)?.fingerprint()?;
            ensure!(
                fingerprint.is_some() || !options.resume,
                Usage,
                "{}: its server cannot tell whether it has changed, so its pack cannot be resumed",
                path.display()
            );
            of_inputs.push(fingerprint);
        }
        Ok(Self { of_inputs })
    }
}

/// Notes the inputs and options in a new journal, or refuses one that has others.
pub(super) fn note_or_check(
    journal: &Journal,
    dataset: &Dataset,
    fingerprints: &StoreFingerprints,
    options: &PackOptions,
) -> Result<()> {
    let has_same_inputs = note_or_compare(journal, entry::INPUTS, &input_stamps(dataset))?
        && note_or_compare(journal, entry::CONTENTS, &fingerprints.of_inputs)?;
    if !has_same_inputs {
        return Err(changed("inputs"));
    }
    if !note_or_compare(journal, entry::OPTIONS, &settings(dataset, options))? {
        return Err(changed("options"));
    }
    Ok(())
}

/// Whether the journal's entry is `value`. A missing entry becomes that.
fn note_or_compare<T>(journal: &Journal, name: &str, value: &T) -> Result<bool>
where
    T: Clone + PartialEq + Serialize + DeserializeOwned,
{
    Ok(journal.once(name, || Ok(value.clone()))? == *value)
}

/// Checks the call of a process that is to write `steps` of another's pack, whose `journal` it has.
///
/// Its `dataset` may have all the pack's inputs, or only the files of those steps. Returns the
/// index that the dataset's first step has among all.
pub(super) fn check_part(
    journal: &Journal,
    dataset: &Dataset,
    options: &PackOptions,
    steps: Range<usize>,
) -> Result<usize> {
    let all_inputs: Vec<String> = journal.get(entry::INPUTS)?.ok_or_else(not_a_share)?;
    let inputs = input_stamps(dataset);
    let step_offset = if inputs == all_inputs {
        0
    } else if options.suits_any_steps() && all_inputs.get(steps.clone()) == Some(&inputs) {
        steps.start
    } else {
        return Err(changed("inputs"));
    };
    if journal.get(entry::OPTIONS)? != Some(settings(dataset, options)) {
        return Err(changed("options"));
    }
    Ok(step_offset)
}

/// What tells each input from any other, and from itself at another time.
fn input_stamps(dataset: &Dataset) -> Vec<String> {
    dataset
        .inputs
        .iter()
        .map(|path| input_stamp(path))
        .collect()
}

fn input_stamp(path: &Path) -> String {
    let full_path = path.canonicalize().unwrap_or_else(|_| path.into());
    format!("{:?} {:?}", full_path.to_string_lossy(), Stamp::of(path))
}

/// All but the inputs that decides the store's bytes: the release, and the options of packing and
/// of reading.
fn settings(dataset: &Dataset, options: &PackOptions) -> String {
    let options = PackOptions {
        overwrite: false,
        resume: false,
        threads: None,
        ..options.clone()
    };
    format!(
        "{} {options:?} {}",
        env!("CARGO_PKG_VERSION"),
        dataset.reading
    )
}

fn changed(what: &str) -> Error {
    error!(
        Exists,
        "the {what} have changed since the interrupted run: pack without --resume to start again"
    )
}

/// The error for a share that lacks one of its entries.
pub(super) fn not_a_share() -> Error {
    error!(Usage, "the share is not that of a pack")
}
