//! Notices a command line whose output was forgotten, so that its last input stands in that place.
//!
//! With `--overwrite`, `fieldpack pack step*.zarr` would replace the last step with a store of the
//! others. Yet packing again over an earlier output is common, and must go through.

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
    ensure!(
        !looks_like_an_input(dataset, output),
        Exists,
        "{}: it looks like one of the inputs, so it is not replaced: name an output after it, or \
         else remove it first",
        output.display()
    );
    Ok(())
}

fn looks_like_an_input(dataset: &Dataset, output: &Path) -> bool {
    let inputs = &dataset.inputs;
    // An output that is one of the inputs is refused by the write itself, which says so.
    let is_other_of_their_kind = inputs
        .iter()
        .all(|input| input.extension() == output.extension() && input != output);
    if inputs.is_empty() || !is_other_of_their_kind {
        return false;
    }
    let Ok(existing) = open(output) else {
        return false;
    };

    let store = storage_at(output).and_then(Store::open).ok();
    match &store {
        Some(store) if was_packed_from(store, dataset) => return false,
        // Of the formats that are read, only stores and .npy files are also written.
        None if existing.format != "NumPy" => return true,
        _ => {}
    }
    if is_numbered_like_inputs(dataset, output) {
        return true;
    }
    // One input is often packed over what came of another, but not over another program's store.
    let is_an_original = store.is_some_and(|store| !store.is_ours());
    (inputs.len() > 1 || is_an_original) && could_be_a_step_of(dataset, &existing)
}

/// Whether `store` notes the names of the inputs of `dataset` as its own.
fn was_packed_from(store: &Store, dataset: &Dataset) -> bool {
    let names: Vec<String> = dataset
        .inputs
        .iter()
        .map(|input| SourceFile::name_of(input))
        .collect();
    store
        .provenance()
        .is_ok_and(|provenance| provenance.input_names() == names)
}

/// Whether the name of `output` differs from those of the inputs only in its numbers.
fn is_numbered_like_inputs(dataset: &Dataset, output: &Path) -> bool {
    let pattern = NumberedName::of(output).text;
    dataset
        .inputs
        .iter()
        .all(|input| NumberedName::of(input).text == pattern)
}

/// Whether `other` has variables of the same names and shapes as a step of `dataset`.
fn could_be_a_step_of(dataset: &Dataset, other: &Dataset) -> bool {
    let Ok(step) = dataset.step(0) else {
        return false;
    };
    let mut pairs = step.fields.iter().zip(&other.fields);
    step.fields.len() == other.fields.len()
        && pairs.all(|(field, other)| field.name == other.name && field.shape() == other.shape())
}

#[cfg(test)]
mod tests {
    use fieldpack_array::Array;
    use fieldpack_dataset::Field;
    use fieldpack_runtime::silent;

    use super::*;
    use crate::{OpenOptions, UnpackOptions, open_with, unpack};

    #[test]
    fn an_output_that_could_be_one_more_step_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let write = |name: &str, length: usize| {
            let path = folder.path().join(name);
            let field = Field::from_array("v", Array::vector(&vec![0u8; length]));
            unpack(&field, &path, &UnpackOptions::default(), &mut silent).unwrap();
            path
        };
        let inputs = [write("step1.npy", 4), write("step2.npy", 4)];
        let series = open_with(&inputs, &OpenOptions::default()).unwrap();
        let single = open(&inputs[0]).unwrap();

        let numbered_alike = write("step3.npy", 9);
        assert!(looks_like_an_input(&series, &numbered_alike));
        assert!(looks_like_an_input(&single, &numbered_alike));

        let shaped_alike = write("last.npy", 4);
        assert!(looks_like_an_input(&series, &shaped_alike));
        assert!(!looks_like_an_input(&single, &shaped_alike));

        assert!(!looks_like_an_input(&series, &write("result.npy", 9)));
        assert!(!looks_like_an_input(
            &series,
            &folder.path().join("step4.npy")
        ));
    }
}
