//! Takes groups of blocks through the stages, from an array to a stream.

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};

use super::{
    block_header::BlockHeader,
    forward::{self, Group, Groups},
    lead::Lead,
    planes,
    tile::Tiler,
    with_coder_lanes,
    write::{Opening, Writer},
};
pub(crate) use super::{forward::Blocks, write::pieces::Sink};
use crate::{
    Error, coefficient_order,
    format::Format,
    simd::{Job, Simd, SimdPath, Vector, Word, resize},
    view::Layout,
};

/// Appends blocks to a stream.
pub(crate) struct Encode<'a, 'b>(pub Blocks<'a>, pub &'a mut Sink<'b>);

impl Job for Encode<'_, '_> {
    type Output = Result<(), Error>;

    #[inline(never)]
    fn run_on(self, path: SimdPath) -> Self::Output {
        path.run(self)
    }

    fn run<S: Simd>(self) -> Self::Output {
        let Self(blocks, sink) = self;
        match blocks.format.word_bits {
            32 => with_coder_lanes!(blocks.format.rank, encode::<S, u32>(blocks, sink)),
            _ => with_coder_lanes!(blocks.format.rank, encode::<S, u64>(blocks, sink)),
        }
    }
}

/// `W` is the width of the values, and `C` that of the coder's lanes.
fn encode<S: Simd, W: Word, C: Word, const SIZE: usize>(
    blocks: Blocks,
    sink: &mut Sink,
) -> Result<(), Error> {
    let mut coder = Coder::<S, C>::new(blocks.format);
    let (mut groups, mut digits) = (Groups::new::<S>(blocks), vec![Zeroable::zeroed(); SIZE]);
    // The stages hand each other vectors, which plain code would move with calls to `memcpy`.
    S::vectorize(
        #[inline(always)]
        || {
            while let Some(group) = groups.next::<S, W>(&mut digits, |_| ())? {
                coder.code::<W, SIZE>(&group, &digits, sink)?;
            }
            Ok(())
        },
    )
}

/// The stages from the coefficients on.
pub(super) struct Coder<'a, S: Simd, C: Word> {
    format: &'a Format,
    words: Vec<S::U32>,
    scratch: Vec<S::U32>,
    writer: Writer<C::Vector<S>>,
}

impl<'a, S: Simd, C: Word> Coder<'a, S, C> {
    pub(super) fn new(format: &'a Format) -> Self {
        Self {
            format,
            words: vec![Zeroable::zeroed(); planes::storage(format.size, format.word_bits)],
            scratch: vec![Zeroable::zeroed(); format.size as usize],
            writer: Writer::new(format),
        }
    }

    #[inline(always)]
    pub(super) fn code<W: Word, const SIZE: usize>(
        &mut self,
        group: &Group<W::Vector<S>>,
        digits: &[W::Vector<S>],
        sink: &mut Sink,
    ) -> Result<(), Error> {
        let Self {
            format,
            words,
            scratch,
            writer,
        } = self;
        let (opening, plane_count) = S::vectorize(
            #[inline(always)]
            || {
                let header = if format.reversible {
                    let planes_with_ones =
                        (digits[0] | group.detail).trailing_mask().leading_zeros();
                    BlockHeader::reversible(format, group.exponent, planes_with_ones)
                } else {
                    BlockHeader::lossy(format, group.exponent)
                };
                let mut precision = header.precision;
                if format.budgeted {
                    precision = precision.min(planes_in_budget(format, digits));
                }
                let mean = C::widen::<S>(W::halves::<S>(digits[0])[0]);
                let lead = Lead::of_mean(
                    mean,
                    resize::<S, W, C>(group.detail.leading_zeros().min(precision)),
                );
                let opening = Opening::new(
                    resize::<S, W, C>(header.bits(format)),
                    resize::<S, W, C>(header.length),
                    &lead,
                    resize::<S, W, C>(precision),
                );
                let count = C::narrow::<S>(opening.planes_left).highest();
                planes::forward::<S, W, SIZE>(
                    digits,
                    resize::<S, C, W>(lead.planes),
                    count,
                    words,
                    scratch,
                );
                (opening, count)
            },
        );
        let words = &cast_slice(words)[..(plane_count * SIZE as u32).div_ceil(C::BITS) as usize];
        writer.write::<S, SIZE>(format, &opening, words, group.blocks, sink)
    }
}

/// A number of planes that is sure to use up the bit budget: once one of the last coefficients
/// has had a one, each plane takes nearly a bit for every value.
#[inline(always)]
fn planes_in_budget<V: Vector>(format: &Format, digits: &[V]) -> V {
    let cheapest_plane = format.size - format.size.div_ceil(16) + 1;
    let mut last = V::zero();
    for &position in &coefficient_order(format.rank)[cheapest_plane as usize - 1..] {
        last = last | digits[position as usize];
    }
    last.leading_zeros() + V::of(format.max_bits.div_ceil(cheapest_plane))
}

/// Writes the values that lossy blocks will decode to, where no budget cuts them short.
pub(crate) struct Reconstruct<'a>(pub Blocks<'a>, pub &'a mut [u8], pub Layout);

impl Job for Reconstruct<'_> {
    type Output = Result<(), Error>;

    #[inline(never)]
    fn run_on(self, path: SimdPath) -> Self::Output {
        path.run(self)
    }

    fn run<S: Simd>(self) -> Self::Output {
        match self.0.format.word_bits {
            32 => reconstruct::<S, u32>(self),
            _ => reconstruct::<S, u64>(self),
        }
    }
}

fn reconstruct<S: Simd, W: Word>(
    Reconstruct(blocks, output, layout): Reconstruct,
) -> Result<(), Error> {
    let format = blocks.format;
    let (mut groups, mut tiler) = (
        Groups::new::<S>(blocks),
        Tiler::new(layout, [0; 4], S::LANES),
    );
    let mut digits = vec![Zeroable::zeroed(); format.size as usize];
    let mut tile = digits.clone();
    while let Some(group) = groups.next::<S, W>(&mut digits, |_| ())? {
        S::vectorize(
            #[inline(always)]
            || {
                forward::reconstruct::<S, _>(format, group.exponent, &digits, &mut tile);
                tiler.store::<S, W>(cast_slice(&tile), cast_slice_mut(output), &groups.runs);
            },
        );
    }
    Ok(())
}
