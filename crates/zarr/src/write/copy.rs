//! Copies chunks from one store to another as they are, so that they stay small and lose nothing.

use fieldpack_array::Region;
use fieldpack_dataset::{Field, Origin};
use fieldpack_runtime::Result;

use super::array::{ArrayWriter, EncodedStrip};
use crate::{array::StoredArray, codec::interface::Content};

/// The array of a store that `origin` is in, if it is in one.
pub(super) fn as_stored_array(origin: &Origin) -> Option<&StoredArray> {
    origin.source.as_any()?.downcast_ref()
}

impl ArrayWriter {
    /// Adds the chunks of `region` to `strip`, if `field` has all of them from a store in the form
    /// that they need. Returns whether it has.
    pub(super) fn copy(
        &self,
        region: &Region,
        field: &Field,
        strip: &mut EncodedStrip,
    ) -> Result<bool> {
        if self.new_part(region) != *region {
            return Ok(false);
        }
        let origin = field.origin(&self.in_field(region));
        let Some(source) = as_stored_array(&origin) else {
            return Ok(false);
        };
        if !self.can_take_chunks(source, &origin.region) {
            return Ok(false);
        }
        let indices = region.cells(self.metadata.chunk_shape()).indices();
        let chunks = source.encoded_chunks(&origin.region)?;
        // An absent chunk stands for the source's fill value, which may not be ours.
        if chunks.len() != indices.len() {
            return Ok(false);
        }
        for (index, bytes) in indices.zip(chunks.into_values()) {
            strip.add_chunk(index, &bytes);
        }
        Ok(true)
    }

    /// Whether `region` of `source` is whole chunks that this array's readers can decode.
    fn can_take_chunks(&self, source: &StoredArray, region: &Region) -> bool {
        let metadata = source.metadata();
        // A list in a series ends before its array does, and only padding follows.
        let is_list = matches!(self.layout.content, Content::Cubes | Content::Blocks);
        let is_whole_along = |axis: usize| {
            let range = region.range(axis);
            let side = metadata.chunk_shape()[axis];
            let ends_a_chunk = range.end.is_multiple_of(side) || range.end == metadata.shape[axis];
            range.start.is_multiple_of(side) && (ends_a_chunk || is_list)
        };
        (0..region.shape.len()).all(is_whole_along)
            && self.metadata.chain.reads_chunks_of(&metadata.chain)
    }
}
