//! The metadata of an array whose chunks have all been written.

use std::collections::HashMap;

use fieldpack_array::Region;
use fieldpack_dataset::ValidRange;

use super::{array::ArrayWriter, written::Written};
use crate::{manifest::Manifest, metadata::ArrayMetadata, notes::Notes, seal::Digest};

impl ArrayWriter {
    /// The metadata of the whole array. `rows` has the length of the first axis of each step that
    /// was written now.
    pub fn metadata(&self, rows: &[usize], written: &Written, notes: Notes) -> ArrayMetadata {
        let mut metadata = self.metadata.clone();
        if let Some(earlier) = self.earlier() {
            metadata = earlier.metadata().clone();
            // Other programs would mask the new values by a range that does not hold for them.
            metadata.attrs.retain(|name, _| {
                !ValidRange::ATTRIBUTES.contains(&name.as_str())
                    || self.metadata.attrs.contains_key(name)
            });
        }
        metadata.shape = self.final_shape(rows);
        metadata.notes = notes;
        let grid = metadata.object_grid();
        self.manifest(&grid, rows, written)
            .put(&mut metadata.notes, &grid.shape);
        metadata
    }

    fn final_shape(&self, rows: &[usize]) -> Vec<usize> {
        let mut shape = self.metadata.shape.clone();
        if self.layout.is_timed {
            shape[0] = rows.len();
            if let Some(length) = shape.get_mut(1) {
                let earlier_rows = self.earlier().map(|earlier| earlier.metadata().shape[1]);
                *length = rows.iter().copied().chain(earlier_rows).max().unwrap_or(0);
            }
        }
        if let Some(growth) = &self.growth {
            shape[growth.axis] += growth.start;
        }
        shape
    }

    /// Lists the objects of `grid` that exist, old and new.
    fn manifest(&self, grid: &Region, rows: &[usize], written: &Written) -> Manifest {
        let shards = written.shards.iter();
        let new_shards: HashMap<&[usize], Digest> = shards
            .map(|shard| (&shard.index[..], shard.digest))
            .collect();
        let earlier = self.earlier();

        let mut manifest = Manifest::default();
        for (position, object) in grid.clone().indices().enumerate() {
            if self.metadata.sharding.is_none() {
                let is_old = earlier.is_some_and(|earlier| earlier.has_object(&object));
                if is_old || self.has_written_chunk(&object, rows) {
                    manifest.add(position);
                }
                continue;
            }
            let new_digest = new_shards.get(&object[..]).copied();
            if let Some(digest) = new_digest.or_else(|| earlier?.shard_digest(&object)) {
                manifest.add(position);
                manifest.digests.push(digest);
            }
        }
        if self.metadata.sharding.is_none() {
            let mut digest = written.loose_digest;
            if let Some(earlier) = earlier {
                digest.add(earlier.loose_digest().unwrap_or_default());
            }
            manifest.digests.push(digest);
        }
        manifest
    }

    /// Whether the chunk with this index was written now, in an array without shards. Steps that
    /// are shorter than the array leave chunks at its end unwritten.
    fn has_written_chunk(&self, index: &[usize], rows: &[usize]) -> bool {
        let chunk = Region::cell(index, self.metadata.chunk_shape());
        let mut first_step = 0;
        if let Some(growth) = &self.growth {
            if chunk.range(growth.axis).end <= growth.start {
                return false;
            }
            first_step = growth.start;
        }
        if !self.layout.is_timed || index.len() < 2 {
            return true;
        }
        rows[index[0] - first_step] > chunk.start[1]
    }
}
