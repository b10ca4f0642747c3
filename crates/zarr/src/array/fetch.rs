//! Fetches the chunks of a plan. Those that lie close together in a shard come in one request.

use std::ops::Range;

use fieldpack_array::Region;
use fieldpack_runtime::{Result, ensure};

use super::{
    plan::{Location, PlannedChunk},
    stored::{Presence, StoredArray},
};
use crate::{seal, storage::ByteRange};

/// The most bytes that are fetched at once, unless one chunk has more.
pub(super) const MAX_FETCH: u64 = 8 << 20;

/// A chunk that has been fetched.
pub(super) struct Fetched<'a> {
    /// Its index in the array's grid of chunks.
    pub index: &'a [usize],
    /// Its box in the array, with any part that lies outside.
    pub region: Region,
    /// Its bytes, or `None` if it is not stored.
    pub encoded: Option<&'a [u8]>,
}

/// Chunks that come in one request.
struct Request<'a> {
    /// At least one. They are several only in a shard.
    chunks: &'a [PlannedChunk],
    /// The bytes of their shard that hold them all, if they are in one.
    span: Range<u64>,
}

/// Fetches `chunks` in the order in which they are stored, and passes each to `take`.
pub(super) fn visit_chunks(
    array: &StoredArray,
    chunks: &mut [PlannedChunk],
    buffer: &mut Vec<u8>,
    mut take: impl FnMut(Fetched) -> Result<()>,
) -> Result<()> {
    sort_as_stored(chunks);
    let mut rest = &*chunks;
    while !rest.is_empty() {
        let request = Request::first_of(rest, array.storage.bridged_gap());
        rest = &rest[request.chunks.len()..];
        let reply = request.send(array, buffer)?;
        for chunk in request.chunks {
            let encoded = reply.map(|reply| request.bytes_of(chunk, reply));
            let region = Region::cell(&chunk.index, array.metadata.chunk_shape());
            let outcome = if breaks_seal(chunk, encoded) {
                Err(seal::misplaced())
            } else {
                take(Fetched {
                    index: &chunk.index,
                    region,
                    encoded,
                })
            };
            if let Err(cause) = outcome {
                let cause = cause.about(format_args!("chunk {:?}", chunk.index));
                return Err(cause.about(array.name_of(&chunk.key)));
            }
        }
    }
    Ok(())
}

pub(super) fn sort_as_stored(chunks: &mut [PlannedChunk]) {
    chunks.sort_by(|left, right| {
        let by_offset = || span_of(left).start.cmp(&span_of(right).start);
        left.key.cmp(&right.key).then_with(by_offset)
    });
}

/// Cuts sorted `chunks` into those of each request, which bridges gaps of up to `max_gap` bytes.
pub(super) fn split_by_request(
    mut chunks: &mut [PlannedChunk],
    max_gap: u64,
) -> Vec<&mut [PlannedChunk]> {
    let mut groups = Vec::new();
    while !chunks.is_empty() {
        let count = Request::first_of(chunks, max_gap).chunks.len();
        let (group, rest) = chunks.split_at_mut(count);
        groups.push(group);
        chunks = rest;
    }
    groups
}

/// A chunk's bytes in its shard. They are none if it is in no shard.
fn span_of(chunk: &PlannedChunk) -> Range<u64> {
    match &chunk.location {
        Location::InShard { span, .. } => span.clone(),
        Location::Absent | Location::WholeObject(_) => 0..0,
    }
}

/// Whether a chunk ends with another checksum than its shard's seal has for it. Decoding then shows
/// whether its bytes match that checksum.
fn breaks_seal(chunk: &PlannedChunk, encoded: Option<&[u8]>) -> bool {
    match (encoded, chunk.checksum) {
        (Some(bytes), Some(checksum)) => !bytes.ends_with(&checksum),
        _ => false,
    }
}

impl<'a> Request<'a> {
    /// The request for the first of the sorted `chunks`, and for those that follow it with gaps of
    /// at most `max_gap` bytes.
    fn first_of(chunks: &'a [PlannedChunk], max_gap: u64) -> Self {
        let first = &chunks[0];
        let mut span = span_of(first);
        let mut count = 1;
        let is_in_shard = |chunk: &PlannedChunk| matches!(chunk.location, Location::InShard { .. });
        for next in &chunks[1..] {
            let next_span = span_of(next);
            let can_join = is_in_shard(first)
                && is_in_shard(next)
                && next.key == first.key
                && next_span.start <= span.end + max_gap
                && next_span.end - span.start <= MAX_FETCH;
            if !can_join {
                break;
            }
            span.end = span.end.max(next_span.end);
            count += 1;
        }
        Self {
            chunks: &chunks[..count],
            span,
        }
    }

    /// Returns the reply, which is all of `buffer`, or `None` if the chunk is not stored.
    fn send<'b>(&self, array: &StoredArray, buffer: &'b mut Vec<u8>) -> Result<Option<&'b [u8]>> {
        let PlannedChunk { key, location, .. } = &self.chunks[0];
        match *location {
            Location::Absent => Ok(None),
            Location::WholeObject(presence) => {
                let range = ByteRange::All(array.metadata.chain.max_size() as u64);
                let version = array.fetch(key, presence, &range, buffer)?;
                Ok(version.is_some().then_some(buffer))
            }
            Location::InShard {
                version: indexed, ..
            } => {
                let range = ByteRange::Span(self.span.clone());
                let version = array.fetch(key, Presence::Required, &range, buffer)?;
                ensure!(
                    version == Some(indexed),
                    Io,
                    "{}: it changed while it was read",
                    array.name_of(key)
                );
                Ok(Some(buffer))
            }
        }
    }

    /// The part of the reply that is `chunk`.
    fn bytes_of<'b>(&self, chunk: &PlannedChunk, reply: &'b [u8]) -> &'b [u8] {
        let Location::InShard { span, .. } = &chunk.location else {
            return reply;
        };
        let start = (span.start - self.span.start) as usize;
        let end = (span.end - self.span.start) as usize;
        &reply[start..end]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::storage::Version;

    fn chunk(key: &str, span: Range<u64>) -> PlannedChunk {
        PlannedChunk {
            index: Vec::new(),
            key: key.into(),
            location: Location::InShard {
                span,
                version: Version::default(),
            },
            checksum: None,
        }
    }

    #[test]
    fn a_request_ends_at_a_wide_gap_at_another_shard_and_at_its_limit() {
        let near = || {
            vec![
                chunk("c.0", 5..20),
                chunk("c.0", 5..15),
                chunk("c.0", 30..40),
            ]
        };
        for far in [
            chunk("c.0", 51..60),
            chunk("c.1", 40..50),
            chunk("c.0", 40..MAX_FETCH + 6),
        ] {
            let mut chunks = near();
            chunks.push(far);
            let request = Request::first_of(&chunks, 10);
            assert_eq!(request.chunks.len(), 3);
            assert_eq!(request.span, 5..40);
        }
    }
}
