//! Notices a command line whose output was forgotten, so that its last input stands in that place.

use std::path::Path;

use fieldpack_dataset::{Dataset, SourceFile};
use fieldpack_runtime::{Result, ensure};
use fieldpack_zarr::Store;

use crate::open::{NumberedName, open, storage_at};

/// Refuses to replace an `output` that looks like one more of the inputs of `dataset`.
///
/// It is for callers that take the output as the last of a list, which a shell makes of a pattern
/// such as `step*.zarr`.
pub fn refuse_forgotten_output(dataset: &Dataset, output: &Path) -> Result<()> {
    let inputs = &dataset.inputs;
    let is_of_their_kind = inputs
        .iter()
        .all(|input| input.extension() == output.extension() && input != output);
    ensure!(
        inputs.is_empty() || !is_of_their_kind || !looks_like_an_input(dataset, output),
        Exists,
        "{}: it looks like one of the inputs, so it is not replaced: name an output after it, or else remove it first",
        output.display()
    );
    Ok(())
}

fn looks_like_an_input(dataset: &Dataset, output: &Path) -> bool {
    let inputs = &dataset.inputs;
    let Ok(other) = open(output) else {
        return false;
    };
    let store = storage_at(output).and_then(Store::open).ok();
    let input_names: Vec<String> = inputs
        .iter()
        .map(|input| SourceFile::name_of(input))
        .collect();
    let provenance = store.as_ref().and_then(|store| store.provenance().ok());
    if provenance.is_some_and(|provenance| provenance.input_names() == input_names) {
        return false;
    }
    // Of the formats that are read, only stores and .npy files are also written.
    if store.is_none() && other.format != "NumPy" {
        return true;
    }

    let pattern = NumberedName::of(output).text;
    let is_numbered_alike = inputs
        .iter()
        .all(|input| NumberedName::of(input).text == pattern);
    let outline = |dataset: &Dataset| -> Vec<(String, Vec<usize>)> {
        dataset
            .fields
            .iter()
            .map(|field| (field.name.clone(), field.shape().to_vec()))
            .collect()
    };
    let could_be_a_step = dataset
        .step(0)
        .is_ok_and(|step| outline(&step) == outline(&other));
    // One input is often packed again over what came of another, but not over another program's store.
    let is_an_original = store.is_some_and(|store| !store.is_ours());
    is_numbered_alike || could_be_a_step && (inputs.len() > 1 || is_an_original)
}
