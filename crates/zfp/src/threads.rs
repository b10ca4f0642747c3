//! Shares one stream among threads. They live only for the call, so `fork` is safe.

use std::{
    ops::Range,
    sync::{Condvar, Mutex, PoisonError},
    thread,
};

use crate::{Error, ViewMut, bits, format::Format, kernel::encode::Sink};

/// The values that a thread takes at a time: far more work than starting it, and a stream that
/// fits in its cache.
const PIECE: usize = 1 << 17;

pub(crate) fn worth_starting(values: usize, most_threads: usize) -> usize {
    (values / PIECE).min(most_threads).max(1)
}

/// Does each item's work on a thread of its own, the first on the caller's.
pub(crate) fn map<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let (mut items, work) = (items.into_iter(), &work);
    let first = items.next();
    thread::scope(|scope| {
        let others: Vec<_> = items.map(|item| scope.spawn(move || work(item))).collect();
        let others = others.into_iter().map(|other| {
            other
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        });
        first.map(work).into_iter().chain(others).collect()
    })
}

/// The part of the output that no piece has claimed yet.
struct Unclaimed<'a> {
    next_piece: usize,
    bytes: &'a mut [u8],
    position: u64,
    /// The bits before `position` in its byte.
    pending: u8,
    outcome: Result<(), Error>,
}

impl<'a> Unclaimed<'a> {
    /// Claims the whole bytes for a piece, whose bits run from 8 to `end` in `buffer`. The pending
    /// bits go just before those. Returns the bytes, and the bit from which to fill them.
    fn claim(&mut self, buffer: &mut [u8], end: u64) -> Result<(&'a mut [u8], u64), Error> {
        let start = 8 - self.position % 8;
        buffer[0] = self.pending.unbounded_shl(start as u32);
        let (whole, rest) = ((end - start) / 8, (end - start) % 8);
        let claimed = self
            .bytes
            .split_off_mut(..whole as usize)
            .ok_or(Error::OutputTooSmall)?;
        self.pending = bits::read(buffer, end - rest, rest as u32) as u8;
        self.position += end - 8;
        Ok((claimed, start))
    }
}

/// Has `encode` append all blocks to `sink`. With several threads, each codes a piece into its own
/// buffer, learns its place from the piece before, and shifts it there.
pub(crate) fn encode(
    format: &Format,
    blocks: usize,
    most_threads: usize,
    sink: &mut Sink,
    encode: impl Fn(Range<usize>, &mut Sink) -> Result<(), Error> + Sync,
) -> Result<(), Error> {
    let threads = worth_starting(blocks * format.size as usize, most_threads);
    if threads == 1 {
        return encode(0..blocks, sink);
    }
    let (position, piece_blocks) = (sink.position, PIECE / format.size as usize);
    let pending = bits::read(sink.bytes, position - position % 8, (position % 8) as u32) as u8;
    let bytes = sink
        .bytes
        .get_mut((position / 8) as usize..)
        .ok_or(Error::OutputTooSmall)?;
    let shared = Mutex::new(Unclaimed {
        next_piece: 0,
        bytes,
        position,
        pending,
        outcome: Ok(()),
    });
    let turn = Condvar::new();
    map(0..threads, |thread| {
        let mut buffer = vec![0; piece_blocks * format.max_bits as usize / 8 + 32];
        for piece in (thread..blocks.div_ceil(piece_blocks)).step_by(threads) {
            let mut own = Sink {
                bytes: &mut buffer,
                position: 8,
            };
            let range = piece * piece_blocks..blocks.min((piece + 1) * piece_blocks);
            let end = encode(range, &mut own).map(|()| own.position);

            let rest = shared.lock().unwrap_or_else(PoisonError::into_inner);
            let rest = turn.wait_while(rest, |rest| {
                rest.next_piece != piece && rest.outcome.is_ok()
            });
            let mut rest = rest.unwrap_or_else(PoisonError::into_inner);
            let claim = rest
                .outcome
                .clone()
                .and(end)
                .and_then(|end| rest.claim(&mut buffer, end));
            rest.outcome = claim.as_ref().map(drop).map_err(Error::clone);
            rest.next_piece += 1;
            drop(rest);
            turn.notify_all();
            let Ok((claimed, start)) = claim else { return };
            bits::copy_from(claimed, &buffer, start);
        }
    });
    let Unclaimed {
        bytes,
        position,
        pending,
        outcome,
        ..
    } = shared.into_inner().unwrap_or_else(PoisonError::into_inner);
    outcome?;
    bits::write(bytes, 0, pending.into(), (position % 8) as u32)?;
    sink.position = position;
    Ok(())
}

/// Cuts the region at `origin` into slabs of whole blocks that share no memory, with their origins.
pub(crate) fn split<'a, T>(
    region: &'a mut ViewMut<T>,
    origin: [usize; 4],
    most_threads: usize,
) -> Vec<(ViewMut<'a, T>, [usize; 4])> {
    let (mut values, layout) = (&mut *region.values, region.layout);
    let longest_stride =
        |&axis: &usize| (layout.shape[axis] > 1, layout.strides[axis].unsigned_abs());
    let axis = (0..4).max_by_key(longest_stride).unwrap_or(0);
    let (length, stride) = (layout.shape[axis], layout.strides[axis]);
    let inner: usize = (0..4)
        .filter(|&other| other != axis)
        .map(|other| layout.span(other))
        .sum();
    let threads =
        worth_starting(layout.shape.iter().product(), most_threads).min(length.div_ceil(4));
    if threads == 1 || stride.unsigned_abs() <= inner {
        return vec![(ViewMut { values, layout }, origin)];
    }
    let boundary = |part: usize| match part {
        0 => 0,
        _ => ((origin[axis] + length * part / threads).next_multiple_of(4) - origin[axis])
            .min(length),
    };
    let mut ranges: Vec<_> = (0..threads)
        .map(|part| boundary(part)..boundary(part + 1))
        .collect();
    ranges.retain(|range| !range.is_empty());
    if stride < 0 {
        ranges.reverse();
    }
    let mut taken = 0;
    let slab = |range: Range<usize>| {
        let (mut layout, mut origin) = (layout, origin);
        (layout.shape[axis], origin[axis]) = (range.len(), origin[axis] + range.start);
        layout.offset = layout
            .offset
            .wrapping_add_signed(range.start as isize * stride)
            - taken;
        let ahead = (0..4)
            .filter(|&axis| layout.strides[axis] > 0)
            .map(|axis| layout.span(axis));
        let own;
        (own, values) =
            std::mem::take(&mut values).split_at_mut(layout.offset + ahead.sum::<usize>() + 1);
        taken += own.len();
        (
            ViewMut {
                values: own,
                layout,
            },
            origin,
        )
    };
    ranges.into_iter().map(slab).collect()
}
