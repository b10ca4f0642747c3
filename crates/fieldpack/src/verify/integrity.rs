//! The checks that need no source: every chunk decodes, every mesh is one, and nothing was edited.

use std::collections::{BTreeSet, HashSet};

use fieldpack_array::Array;
use fieldpack_dataset::{Dataset, Field};
use fieldpack_runtime::{Result, bail, parallel};
use fieldpack_zarr::{Audit, Store};

use crate::{
    form,
    waves::{self, AddProgress},
};

const TILE_BYTES: usize = 1 << 20;

/// Arrays of a store that are to be read in full, only to see that they can be.
pub(super) struct ArraysToRead {
    /// Each is named by its path.
    arrays: Vec<Field>,
}

impl ArraysToRead {
    pub(super) fn all_of(store: &Store) -> Result<Self> {
        let mut arrays = Vec::new();
        for array in &store.arrays {
            arrays.push(store.field(array)?);
        }
        Ok(Self { arrays })
    }

    /// The size of their values, without the chunks that a sparse array leaves out as fill.
    pub(super) fn byte_size(&self) -> Result<u64> {
        let mut total = 0u64;
        for array in &self.arrays {
            let bytes = if array.is_sparse() {
                let value_count: usize = array.tiles(TILE_BYTES)?.map(|tile| tile.len()).sum();
                (value_count * array.data_type().size()) as u64
            } else {
                array.byte_size()
            };
            total = total.saturating_add(bytes);
        }
        Ok(total)
    }

    /// Drops the arrays that are read in full when these variables are compared, so that no chunk
    /// is decoded twice. If several arrays claim one name, only the first is that variable.
    pub(super) fn leave_out_variables(
        &mut self,
        store: &Store,
        names: &BTreeSet<String>,
    ) -> Result<()> {
        let variables = form::variables_by_array(store)?;
        let mut unclaimed: HashSet<&String> = names.iter().collect();
        for array in std::mem::take(&mut self.arrays) {
            let is_compared = match variables.get(&array.name) {
                Some(name) => unclaimed.remove(name),
                None => false,
            };
            if !is_compared {
                self.arrays.push(array);
            }
        }
        Ok(())
    }

    pub(super) fn read(&self, progress: AddProgress) -> Result<()> {
        let mut tiles = Vec::new();
        for array in &self.arrays {
            tiles.push(array.tiles(TILE_BYTES)?.map(move |tile| (array, tile)));
        }
        parallel::pipeline_with_scratch(
            tiles.into_iter().flatten(),
            |(array, tile), buffer: &mut Array| {
                array.read_reusing(&tile, buffer)?;
                Ok(buffer.bytes().len() as u64)
            },
            progress,
        )
    }
}

/// Indexes the refined mesh of each step, which checks that its leaves tile its box.
pub(super) fn check_meshes(stored: &Dataset) -> Result<()> {
    for batch in waves::batches(0..stored.step_count()) {
        parallel::for_each(batch, |index| {
            if let Ok(mesh) = stored.step(index)?.refined_mesh() {
                mesh.index()?;
            }
            Ok(())
        })?;
    }
    Ok(())
}

/// A store that another program has changed may be sound, but nothing can show that.
pub(super) fn refuse_edits(store: &Store, audit: &Audit) -> Result<()> {
    let mut files: Vec<String> = store.edited().into_iter().map(metadata_file).collect();
    files.extend_from_slice(&audit.rewritten);
    if files.is_empty() {
        return Ok(());
    }
    bail!(
        Damaged,
        "{}: all of it reads, but another program has written {}: the checksums and the recorded \
         bounds no longer apply to those",
        store.name(),
        short_list(&files)
    )
}

fn metadata_file(node_path: &str) -> String {
    if node_path.is_empty() {
        "zarr.json".into()
    } else {
        format!("{node_path}/zarr.json")
    }
}

/// The first few of `names`, and how many more there are.
fn short_list(names: &[String]) -> String {
    const MAX_NAMED: usize = 5;
    if names.len() <= MAX_NAMED {
        return names.join(", ");
    }
    format!(
        "{}, and {} more",
        names[..MAX_NAMED].join(", "),
        names.len() - MAX_NAMED
    )
}

/// A warning of the damage that would go unseen, if the store is not in today's format.
pub(super) fn unchecked_without_source(store: &Store) -> Option<String> {
    let unprotected = store
        .arrays
        .iter()
        .filter(|array| !array.metadata.has_checksums())
        .count();
    let warning = match store.format() {
        Some(1) => "format 1 has no checksums of its metadata or of whole shards, so only \
                    --against shows a stale shard"
            .into(),
        Some(_) => return None,
        None if unprotected > 0 => format!(
            "{unprotected} of the arrays have no checksums, so damage that still decodes is not \
             seen"
        ),
        None => "another program wrote it, so a stale chunk or damaged metadata is not seen".into(),
    };
    Some(warning)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_list_is_cut_short() {
        let names = ["a", "b", "c", "d", "e", "f", "g"].map(String::from);
        assert_eq!(short_list(&names[..5]), "a, b, c, d, e");
        assert_eq!(short_list(&names), "a, b, c, d, e, and 2 more");
    }
}
