//! Carries out a plan by decoding into the caller's buffer, on one thread or on several.

use std::{
    cell::Cell,
    sync::{Mutex, PoisonError},
};

use fieldpack_array::{Array, Region, ViewMut};
use fieldpack_runtime::{Result, parallel};

use super::{
    fetch::{Fetched, MAX_FETCH, visit_chunks},
    plan::{PlannedChunk, plan},
    stored::{Pace, StoredArray},
};
use crate::chain::DecodeScratch;

/// Fewer decoded bytes than this are not worth another thread.
pub(super) const WORTH_A_THREAD: usize = 1 << 20;
/// Requests that wait for a server are served well by so many slabs, however many threads they are.
const ENOUGH_SLABS_WHEN_WAITING: usize = 4;

/// One thread's memory for reading.
#[derive(Default)]
pub(super) struct Memory {
    pub fetched: Vec<u8>,
    pub scratch: DecodeScratch,
    /// A chunk's part that waits to be copied to the output.
    pub waiting: Array,
}

thread_local! {
    /// Small reads come in their thousands, and making a decoder's memory costs more than using it.
    static SPARE_MEMORY: Cell<Option<Memory>> = const { Cell::new(None) };
}

/// Lends `work` the memory that this thread's last small read has left.
pub(super) fn with_spare_memory(
    array: &StoredArray,
    work: impl FnOnce(&mut Memory) -> Result<()>,
) -> Result<()> {
    let mut memory = SPARE_MEMORY.take().unwrap_or_default();
    work(&mut memory)?;
    if array.metadata.chain.spec.byte_size() <= WORTH_A_THREAD {
        SPARE_MEMORY.set(Some(memory));
    }
    Ok(())
}

/// Fills `output` with `region` of the array.
pub(super) fn read(
    array: &StoredArray,
    region: &Region,
    output: &mut ViewMut,
    pace: Pace,
) -> Result<()> {
    let mut chunks = plan(array, region, pace)?;
    let chunk_size = array.metadata.chain.spec.byte_size();
    let is_small = chunks.len().saturating_mul(chunk_size) < WORTH_A_THREAD;
    if parallel::threads() == 1 || (pace == Pace::Decoding && is_small) {
        return with_spare_memory(array, |memory| {
            decode_chunks(array, &mut chunks, region, output, memory)
        });
    }

    // Slabs are quicker than turns, if there are enough of them.
    let enough_slabs = match pace {
        Pace::Decoding => parallel::threads(),
        Pace::Waiting => ENOUGH_SLABS_WHEN_WAITING,
    };
    let chunk_counts = region.cells(array.metadata.chunk_shape()).shape;
    match output.separable_axis() {
        Some(axis) if chunk_counts[axis] >= enough_slabs => {
            decode_in_slabs(array, &mut chunks, region, output, axis)
        }
        _ => decode_in_turns(array, &mut chunks, region, output, pace),
    }
}

/// Fills the parts of `output`, which is `region`, that `chunks` cover.
fn decode_chunks(
    array: &StoredArray,
    chunks: &mut [PlannedChunk],
    region: &Region,
    output: &mut ViewMut,
    memory: &mut Memory,
) -> Result<()> {
    visit_chunks(array, chunks, &mut memory.fetched, |chunk| {
        let part = chunk.region.intersect(region);
        let mut output = output.region(&part.relative_to(region));
        decode_part(array, &chunk, &part, &mut output, &mut memory.scratch)
    })
}

/// Fills `output` with `part` of the array, which lies within `chunk`.
pub(super) fn decode_part(
    array: &StoredArray,
    chunk: &Fetched,
    part: &Region,
    output: &mut ViewMut,
    scratch: &mut DecodeScratch,
) -> Result<()> {
    let Some(encoded) = chunk.encoded else {
        output.fill(&array.metadata.fill);
        return Ok(());
    };
    let in_chunk = part.relative_to(&chunk.region);
    array
        .metadata
        .chain
        .decode(encoded, &in_chunk, output, scratch)
}

/// A part of the output that is one chunk thick, and shares no memory with any other.
struct Slab<'a> {
    chunks: &'a mut [PlannedChunk],
    region: Region,
    output: ViewMut<'a>,
}

/// Each thread decodes straight into slabs of its own, which are cut along `axis`.
fn decode_in_slabs(
    array: &StoredArray,
    chunks: &mut [PlannedChunk],
    region: &Region,
    output: &mut ViewMut,
    axis: usize,
) -> Result<()> {
    chunks.sort_by_key(|chunk| chunk.index[axis]);
    let mut rest = output.map(|layout| layout);
    let mut slabs = Vec::new();
    for chunks in chunks.chunk_by_mut(|left, right| left.index[axis] == right.index[axis]) {
        let first_chunk = Region::cell(&chunks[0].index, array.metadata.chunk_shape());
        let rows = first_chunk.intersect(region).range(axis);
        slabs.push(Slab {
            chunks,
            output: rest.split_off(axis, rows.len()),
            region: region.clone().with_range(axis, rows),
        });
    }
    parallel::for_each_with_scratch(slabs.into_iter(), |mut slab, memory| {
        decode_chunks(array, slab.chunks, &slab.region, &mut slab.output, memory)
    })
}

/// For chunks that lie side by side in the output's memory, where no slabs can be cut. Each thread
/// decodes into memory of its own, and they take turns to copy from that.
fn decode_in_turns(
    array: &StoredArray,
    chunks: &mut [PlannedChunk],
    region: &Region,
    output: &mut ViewMut,
    pace: Pace,
) -> Result<()> {
    let spec = &array.metadata.chain.spec;
    let axes = output.layout().axes();
    let output = Mutex::new(output);
    let batch_size = match pace {
        Pace::Decoding => WORTH_A_THREAD / 2,
        Pace::Waiting => MAX_FETCH as usize,
    };
    let batches = chunks.chunks_mut(batch_size.div_ceil(spec.byte_size()));
    parallel::for_each_with_scratch(batches, |batch, memory: &mut Memory| {
        let Memory {
            fetched,
            scratch,
            waiting,
        } = memory;
        visit_chunks(array, batch, fetched, |chunk| {
            let part = chunk.region.intersect(region);
            waiting.reuse(spec.data_type, &part.shape, &axes)?;
            decode_part(array, &chunk, &part, &mut waiting.view_mut(), scratch)?;
            let mut output = output.lock().unwrap_or_else(PoisonError::into_inner);
            output
                .region(&part.relative_to(region))
                .copy_from(&waiting.view());
            Ok(())
        })
    })
}
