//! Where a pack's work goes: objects to a destination, and notes of finished work to a journal.

use fieldpack_zarr::{Destination, Journal};

use crate::form::FieldKey;

#[derive(Clone, Copy)]
pub(super) struct Output<'a> {
    pub destination: &'a dyn Destination,
    pub journal: &'a Journal,
}

/// The names of all entries in the journal. Each says what its entry holds.
pub(super) mod entry {
    use super::FieldKey;

    /// The stamp of each input file or store.
    pub const INPUTS: &str = "inputs";
    /// The fingerprint of each input that is a store.
    pub const CONTENTS: &str = "contents";
    /// The options, as text.
    pub const OPTIONS: &str = "options";
    /// The `JobSpec`. It is only sent to other processes, since a resumed run works it out again.
    pub const SPEC: &str = "spec";

    const LAYOUT_PREFIX: &str = "layout ";

    /// The `Totals` of the finished section that begins at `first_step`.
    pub fn section(first_step: usize) -> String {
        format!("section {first_step}")
    }

    /// The `Fidelity` of a field in one step, after a survey of its values.
    pub fn survey(step: usize, field: &FieldKey) -> String {
        format!("survey {step} {field}")
    }

    /// The `ArrayLayout` of the array with this index among those of a field.
    pub fn layout(field: &FieldKey, array: usize) -> String {
        format!("{LAYOUT_PREFIX}{array} {field}")
    }

    pub fn is_layout(name: &str) -> bool {
        name.starts_with(LAYOUT_PREFIX)
    }

    /// What was `Written` to a finished shard, which has this index in its array's grid of shards.
    pub fn shard(array_path: &str, index: &[usize]) -> String {
        format!("shard {array_path} {index:?}")
    }
}
