//! Carries out a plan without decoding, for a GPU: threads fetch ZFP chunks and check them, and the
//! caller gets their streams.

use std::ops::Range;

use fieldpack_array::{Array, Layout, Region, View};
use fieldpack_dataset::{Coded, Receiver};
use fieldpack_runtime::{Result, parallel};
use fieldpack_zfp::{Decoder, Header};

use super::{
    fetch::{Fetched, visit_chunks},
    plan::{PlannedChunk, plan},
    stored::{Pace, StoredArray},
};
use crate::{chain::DecodeScratch, codec::zfp_stream::Framing};

/// The decoded size of the chunks that one thread takes at a time.
const BATCH_BYTES: usize = 4 << 20;
/// The most axes of a stream that a [`Receiver`] takes.
const MAX_STREAM_RANK: usize = 3;

/// Sends a region of an array whose chunks are bare ZFP streams.
pub(super) struct Forwarder<'a> {
    pub array: &'a StoredArray,
    pub framing: Framing,
    pub region: &'a Region,
    /// Where the region is to end up.
    pub destination: &'a Layout,
}

/// What one thread has fetched.
#[derive(Default)]
struct Batch {
    /// The streams of the parts, back to back.
    streams: Vec<u8>,
    parts: Vec<Part>,
}

/// What one chunk has of the region.
struct Part {
    source: PartSource,
    /// Where it is to end up.
    place: Layout,
}

enum PartSource {
    /// The chunk is not stored.
    Fill,
    /// The receiver could not take the stream, so it has been decoded here.
    Values(Array),
    /// A [`Coded`], taken apart so that it does not borrow the batch.
    Stream {
        /// Its bytes in [`Batch::streams`].
        bytes: Range<usize>,
        first_block: u64,
        header: Header,
        origin: Vec<usize>,
    },
}

/// One thread's memory.
#[derive(Default)]
struct Memory {
    fetched: Vec<u8>,
    scratch: DecodeScratch,
}

impl Forwarder<'_> {
    pub(super) fn send(&self, receiver: &mut dyn Receiver, pace: Pace) -> Result<()> {
        let mut chunks = plan(self.array, self.region, pace)?;
        let batch_length = BATCH_BYTES.div_ceil(self.array.metadata.chain.spec.byte_size());
        parallel::pipeline_with_scratch(
            chunks.chunks_mut(batch_length),
            |chunks, memory| self.fetch_batch(chunks, memory),
            |batch| self.send_batch(batch, receiver),
        )
    }

    fn fetch_batch(&self, chunks: &mut [PlannedChunk], memory: &mut Memory) -> Result<Batch> {
        let mut batch = Batch::default();
        visit_chunks(self.array, chunks, &mut memory.fetched, |chunk| {
            let part = self.part_of(&chunk, &mut batch.streams, &mut memory.scratch)?;
            batch.parts.push(part);
            Ok(())
        })?;
        Ok(batch)
    }

    /// What `chunk` has of the region. If that is a stream, it is appended to `streams`.
    fn part_of(
        &self,
        chunk: &Fetched,
        streams: &mut Vec<u8>,
        scratch: &mut DecodeScratch,
    ) -> Result<Part> {
        let chain = &self.array.metadata.chain;
        let wanted = chunk.region.intersect(self.region);
        let in_chunk = wanted.relative_to(&chunk.region);
        let place = self.destination.region(&wanted.relative_to(self.region));
        let Some(encoded) = chunk.encoded else {
            return Ok(Part {
                source: PartSource::Fill,
                place,
            });
        };

        let stream = chain.strip_checksums(encoded)?;
        if let Some(coded) = self
            .framing
            .locate(&chain.spec, stream, &in_chunk, &place)?
            && coded.origin.len() <= MAX_STREAM_RANK
        {
            let start = streams.len();
            streams.extend_from_slice(stream);
            let source = PartSource::Stream {
                bytes: start..streams.len(),
                first_block: coded.decoder.first_block(),
                header: coded.decoder.header().clone(),
                origin: coded.origin,
            };
            return Ok(Part {
                source,
                place: coded.place,
            });
        }
        let mut values = Array::zeros(chain.spec.data_type, &wanted.shape)?;
        chain.decode(encoded, &in_chunk, &mut values.view_mut(), scratch)?;
        Ok(Part {
            source: PartSource::Values(values),
            place,
        })
    }

    fn send_batch(&self, batch: Batch, receiver: &mut dyn Receiver) -> Result<()> {
        for Part { source, place } in batch.parts {
            match source {
                PartSource::Fill => {
                    let one_element_everywhere = Layout {
                        strides: vec![0; place.shape.len()],
                        offset: 0,
                        ..place.clone()
                    };
                    let fill = View::new(&self.array.metadata.fill, one_element_everywhere);
                    receiver.values(&fill, &place)?;
                }
                PartSource::Values(values) => receiver.values(&values.view(), &place)?,
                PartSource::Stream {
                    bytes,
                    first_block,
                    header,
                    origin,
                } => {
                    let decoder = Decoder::headerless(&batch.streams[bytes], first_block, header);
                    receiver.stream(Coded {
                        decoder,
                        origin,
                        place,
                    })?;
                }
            }
        }
        Ok(())
    }
}
