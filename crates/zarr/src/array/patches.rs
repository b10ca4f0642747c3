//! Reads many patches with one plan, in which each chunk is fetched once.
//!
//! The work goes chunk by chunk, in the order in which they are stored, and each chunk gives its
//! *parts* to the patches that touch it.

use std::{num::NonZero, sync::Arc};

use fieldpack_array::{Region, ViewMut};
use fieldpack_dataset::{Batch, Patches};
use fieldpack_runtime::{Result, parallel};
use fieldpack_zfp::BlockIndex;

use super::{
    block_indexes::{BlockIndexes, StreamId},
    decode::{Memory, WORTH_A_THREAD, decode_part, with_spare_memory},
    fetch::{Fetched, sort_as_stored, split_by_request, visit_chunks},
    plan::{PlannedChunk, plan_chunks, plan_each},
    stored::{Pace, StoredArray},
};
use crate::{
    chain::DecodeScratch,
    codec::{crc32c, zfp_stream::Framing},
};

/// A batch's requests to a server are many and small, so it has this many times as many under way
/// as a single read has.
const CONCURRENCY_FACTOR: usize = 2;
/// They wait side by side, but share the link. So a batch bridges only gaps that are this many
/// times shorter.
const GAP_DIVISOR: u64 = 8;

/// Gives `batch` the values of `patches`.
pub(super) fn read(
    array: &StoredArray,
    patches: &Patches,
    batch: &dyn Batch,
    pace: Pace,
) -> Result<()> {
    array.indexes.make_room_for_patches();
    let reading = Reading::new(array, patches, batch);
    let mut chunks = reading.plan(pace)?;
    let chunk_size = array.metadata.chain.spec.byte_size();
    let is_small = chunks.len().saturating_mul(chunk_size) < 2 * WORTH_A_THREAD;

    sort_as_stored(&mut chunks);
    let tasks = match pace {
        Pace::Waiting => split_by_request(&mut chunks, array.storage.bridged_gap() / GAP_DIVISOR),
        Pace::Decoding => {
            let task_len = WORTH_A_THREAD.div_ceil(chunk_size);
            chunks.chunks_mut(task_len).collect()
        }
    };
    if parallel::threads() == 1 || (pace == Pace::Decoding && is_small) {
        return with_spare_memory(array, |memory| {
            let mut tasks = tasks.into_iter();
            tasks.try_for_each(|chunks| reading.decode(chunks, memory))
        });
    }
    let threads = match pace {
        Pace::Waiting => NonZero::new(CONCURRENCY_FACTOR * parallel::threads()),
        Pace::Decoding => None,
    };
    parallel::with_threads(threads, || {
        parallel::for_each_with_scratch(tasks.into_iter(), |chunks, memory| {
            reading.decode(chunks, memory)
        })
    })
}

/// A patch's need of a chunk.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Need {
    /// The chunk's position in the grid of chunks.
    chunk: usize,
    patch: usize,
}

/// A chunk, and the object that holds it, by their positions in their grids.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Address {
    object: usize,
    chunk: usize,
}

/// What a chunk has of a patch.
struct Part {
    patch: usize,
    /// Its box in the array.
    region: Region,
    in_patch: Region,
}

struct Reading<'a> {
    array: &'a StoredArray,
    patches: &'a Patches,
    batch: &'a dyn Batch,
    chunk_grid: Region,
    /// Ascending.
    needs: Vec<Need>,
}

impl<'a> Reading<'a> {
    fn new(array: &'a StoredArray, patches: &'a Patches, batch: &'a dyn Batch) -> Self {
        let chunk_shape = array.metadata.chunk_shape();
        let chunk_grid = Region::whole(&array.metadata.shape).cells(chunk_shape);
        let mut needs = Vec::new();
        for patch in patches.numbers() {
            for index in patches.region(patch).cells(chunk_shape).indices() {
                let chunk = chunk_grid.position_of(&index);
                needs.push(Need { chunk, patch });
            }
        }
        needs.sort_unstable();
        Self {
            array,
            patches,
            batch,
            chunk_grid,
            needs,
        }
    }

    /// Locates each chunk that is needed, with one look at the index of each shard.
    fn plan(&self, pace: Pace) -> Result<Vec<PlannedChunk>> {
        let metadata = &self.array.metadata;
        let object_grid = metadata.object_grid();
        let mut addresses = Vec::new();
        for needs in self.needs.chunk_by(|left, right| left.chunk == right.chunk) {
            let chunk = needs[0].chunk;
            let region = Region::cell(&self.chunk_grid.index_at(chunk), metadata.chunk_shape());
            let object = object_grid.position_of(&region.cells(metadata.object_shape()).start);
            addresses.push(Address { object, chunk });
        }
        addresses.sort_unstable();

        let objects: Vec<&[Address]> = addresses
            .chunk_by(|left, right| left.object == right.object)
            .collect();
        plan_each(objects.into_iter(), pace, |addresses, buffer| {
            let object = object_grid.index_at(addresses[0].object);
            let index_of = |address: &Address| self.chunk_grid.index_at(address.chunk);
            plan_chunks(self.array, &object, addresses.iter().map(index_of), buffer)
        })
    }

    fn decode(&self, chunks: &mut [PlannedChunk], memory: &mut Memory) -> Result<()> {
        let Memory {
            fetched,
            scratch,
            waiting,
        } = memory;
        let spec = &self.array.metadata.chain.spec;
        visit_chunks(self.array, chunks, fetched, |chunk| {
            let position = self.chunk_grid.position_of(chunk.index);
            let parts = self.parts_of(&chunk, position);
            let decoder = ChunkDecoder {
                array: self.array,
                chunk: &chunk,
                indexed: IndexedStream::of(self.array, &chunk, position, parts.len())?,
            };
            let hull = hull_of(&parts);
            if parts.len() == 1 || decoder.is_quicker_by_parts(&parts, &hull) {
                for part in &parts {
                    self.batch.put(part.patch, &part.in_patch, &mut |output| {
                        decoder.decode(&part.region, output, scratch)
                    })?;
                }
                return Ok(());
            }
            waiting.reuse(spec.data_type, &hull.shape, &spec.axes)?;
            decoder.decode(&hull, &mut waiting.view_mut(), scratch)?;
            for part in &parts {
                let values = waiting.view().region(&part.region.relative_to(&hull));
                self.batch.put(part.patch, &part.in_patch, &mut |output| {
                    output.copy_from(&values);
                    Ok(())
                })?;
            }
            Ok(())
        })
    }

    /// What the chunk at `position` has of each patch. There is at least one part.
    fn parts_of(&self, chunk: &Fetched, position: usize) -> Vec<Part> {
        let first = self.needs.partition_point(|need| need.chunk < position);
        let needs = self.needs[first..].iter();
        let mut parts = Vec::new();
        for &Need { patch, .. } in needs.take_while(|need| need.chunk == position) {
            let whole_patch = self.patches.region(patch);
            let region = whole_patch.intersect(&chunk.region);
            parts.push(Part {
                patch,
                in_patch: region.relative_to(&whole_patch),
                region,
            });
        }
        parts
    }
}

/// The smallest box that holds all `parts`.
fn hull_of(parts: &[Part]) -> Region {
    let mut hull = parts[0].region.clone();
    for part in &parts[1..] {
        for (axis, range) in part.region.ranges().enumerate() {
            let known = hull.range(axis);
            hull = hull.with_range(axis, known.start.min(range.start)..known.end.max(range.end));
        }
    }
    hull
}

/// Decodes boxes of one chunk.
struct ChunkDecoder<'a> {
    array: &'a StoredArray,
    chunk: &'a Fetched<'a>,
    indexed: Option<IndexedStream<'a>>,
}

/// A chunk that is a ZFP stream, and whose checksum holds.
struct IndexedStream<'a> {
    framing: Framing,
    stream: &'a [u8],
    index: Arc<BlockIndex>,
}

impl ChunkDecoder<'_> {
    /// Whether decoding each part by itself is less work than decoding their `hull` once.
    fn is_quicker_by_parts(&self, parts: &[Part], hull: &Region) -> bool {
        /// Starting a decoder costs about as much as so many values.
        const VALUES_PER_START: usize = 2048;
        let work = |region: &Region| region.len() + VALUES_PER_START;
        let work_by_parts: usize = parts.iter().map(|part| work(&part.region)).sum();
        let can_skip = self.indexed.is_some() || self.chunk.encoded.is_none();
        can_skip && work_by_parts < work(hull)
    }

    /// Fills `output` with `region` of the array, which lies within the chunk.
    fn decode(
        &self,
        region: &Region,
        output: &mut ViewMut,
        scratch: &mut DecodeScratch,
    ) -> Result<()> {
        let Some(zfp) = &self.indexed else {
            return decode_part(self.array, self.chunk, region, output, scratch);
        };
        let spec = &self.array.metadata.chain.spec;
        let in_chunk = region.relative_to(&self.chunk.region);
        zfp.framing
            .decode_indexed(spec, zfp.stream, &zfp.index, &in_chunk, output)
    }
}

impl<'a> IndexedStream<'a> {
    /// Returns `None` if the chunk is no ZFP stream, or is not worth an index. `position` is
    /// that of the chunk in its grid.
    fn of(
        array: &StoredArray,
        chunk: &Fetched<'a>,
        position: usize,
        part_count: usize,
    ) -> Result<Option<Self>> {
        let chain = &array.metadata.chain;
        let (Some(framing), Some(encoded)) = (chain.bare_zfp(), chunk.encoded) else {
            return Ok(None);
        };
        let checksum = match encoded.last_chunk() {
            Some(&stored) if chain.checksum_count() > 0 => stored,
            _ => crc32c::checksum(encoded),
        };
        let id = StreamId {
            position,
            length: encoded.len(),
            checksum,
        };
        let known = array.block_indexes.get(id);
        // For one part, a decoder finds the blocks only as far as it needs them.
        if known.is_none() && part_count == 1 && !BlockIndexes::have_room() {
            return Ok(None);
        }
        let stream = chain.strip_checksums(encoded)?;
        let index = if let Some(known) = known {
            known
        } else {
            let Some(index) = framing.build_index(&chain.spec, stream)?.map(Arc::new) else {
                return Ok(None);
            };
            array.block_indexes.keep_if_room(id, &index);
            index
        };
        Ok(Some(Self {
            framing,
            stream,
            index,
        }))
    }
}
