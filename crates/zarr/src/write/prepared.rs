//! Chunks that one process encodes, and another puts in their shards.
//!
//! A chunk's bytes depend on its values and on its array's layout, and not on its place. So a box
//! of whole chunks can be encoded as if it were an array of its own.

use std::sync::Arc;

use fieldpack_array::{Region, tile_shape};
use fieldpack_bound::Fidelity;
use fieldpack_dataset::Field;
use fieldpack_runtime::{Result, ensure, parallel};

use super::{
    array::{ArrayWriter, EncodedStrip, Scratch},
    layout::{ArrayLayout, STRIP_BYTES},
    options::WriteOptions,
    written::Findings,
};

/// Some chunks of a field, which [`ArrayLayout::prepare_chunks`] has encoded.
pub trait PreparedChunks: Send + Sync {
    /// The layout that they were encoded for.
    fn layout(&self) -> &ArrayLayout;

    /// The bytes of the chunk that holds `region` of the field, if it is one of them.
    fn chunk(&self, region: &Region) -> Result<Option<Vec<u8>>>;
}

impl ArrayLayout {
    /// The shape of a chunk.
    pub fn chunk_shape(&self) -> &[usize] {
        &self.chunk
    }

    /// Encodes `field`, which is a box of whole chunks of the array, on all threads. `keep` is
    /// given each chunk's box within the field, and its bytes.
    pub fn prepare_chunks(
        &self,
        field: &Field,
        fidelity: &Fidelity,
        options: &WriteOptions,
        mut keep: impl FnMut(Region, &[u8]) -> Result<()>,
    ) -> Result<Findings> {
        let mut writer = ArrayWriter::new(self.clone(), field, options)?;
        writer.comparer = None;
        let whole = Region::whole(field.shape());
        let max_elements = STRIP_BYTES / field.data_type().size();
        let strip = tile_shape(
            &self.chunk,
            field.shape(),
            &field.tiling().axes,
            max_elements,
        );

        let encode = |strip: Region, scratch: &mut Scratch| {
            let mut encoded = EncodedStrip::new(strip.len() * field.data_type().size());
            writer.add_strip(&strip, field, fidelity, scratch, &mut encoded)?;
            Ok(encoded)
        };
        let mut findings = Findings::default();
        parallel::pipeline_with_scratch(whole.tiles(&strip), encode, |encoded| {
            findings.merge(&encoded.findings);
            for chunk in encoded.chunks {
                let region = Region::cell(&chunk.index, &self.chunk).intersect(&whole);
                keep(region, &encoded.bytes[chunk.span])?;
            }
            Ok(())
        })?;
        Ok(findings)
    }
}

impl ArrayWriter {
    /// Makes it take the chunks that are `prepared`, and read only the others from its field.
    pub fn with_prepared(mut self, prepared: Arc<dyn PreparedChunks>) -> Result<Self> {
        ensure!(
            self.layout.has_chunks_like(prepared.layout()),
            Damaged,
            "the store's chunks have changed their form since these were encoded"
        );
        self.prepared = Some(prepared);
        Ok(self)
    }

    /// As [`ArrayWriter::add_strip`], for a field of which some chunks are `prepared`.
    pub(super) fn add_partly_prepared_strip(
        &self,
        prepared: &dyn PreparedChunks,
        strip: &Region,
        field: &Field,
        fidelity: &Fidelity,
        scratch: &mut Scratch,
        encoded: &mut EncodedStrip,
    ) -> Result<()> {
        let chunk_shape = self.metadata.chunk_shape();
        for index in strip.cells(chunk_shape).indices() {
            let part = Region::cell(&index, chunk_shape).intersect(strip);
            match prepared.chunk(&self.in_field(&part))? {
                Some(bytes) => encoded.add_chunk(index, &bytes),
                None => self.add_strip(&part, field, fidelity, scratch, encoded)?,
            }
        }
        Ok(())
    }
}
