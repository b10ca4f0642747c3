//! Takes groups of blocks through the stages, from an array to a stream.

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};

pub(crate) use super::write::pieces::Sink;
use super::{
    block_header::BlockHeader,
    cast,
    lead::Lead,
    planes,
    tile::Tiler,
    walk::{Run, Walk},
    with_coder_lanes,
    write::{Opening, Writer},
};
use crate::{
    Error, coefficient_order,
    format::Format,
    simd::{Job, Simd, Vector, Word, resize},
    view::Layout,
};

/// Some blocks of an array.
pub(crate) struct Blocks<'a> {
    pub format: &'a Format,
    pub values: &'a [u8],
    pub layout: Layout,
    pub walk: Walk,
}

/// Appends blocks to a stream.
pub(crate) struct Encode<'a, 'b>(pub Blocks<'a>, pub &'a mut Sink<'b>);

impl Job for Encode<'_, '_> {
    type Output = Result<(), Error>;

    fn run<S: Simd>(self) -> Self::Output {
        let Self(blocks, sink) = self;
        match blocks.format.word_bits {
            32 => with_coder_lanes!(blocks.format.rank, encode::<S, u32>(blocks, sink)),
            _ => with_coder_lanes!(blocks.format.rank, encode::<S, u64>(blocks, sink)),
        }
    }
}

/// Gives the values that lossy blocks will decode to, where no budget cuts them short. These follow
/// from the coefficients with their dropped planes cleared, so nothing is coded.
pub(crate) struct Reconstruct<'a>(pub Blocks<'a>, pub &'a mut [u8], pub Layout);

impl Job for Reconstruct<'_> {
    type Output = Result<(), Error>;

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
    let (mut groups, mut tiler) =
        (Groups::<S, W>::new(blocks), Tiler::new(layout, [0; 4], S::LANES));
    while let Some(group) = groups.next()? {
        let values = &mut groups.digits[..];
        S::vectorize(
            #[inline(always)]
            || {
                let dropped = W::Vector::<S>::ones() >> group.header.precision;
                for value in &mut *values {
                    *value = planes::from_negabinary(value.and_not(dropped));
                }
                cast::inverse::<S, _>(format, values, group.header.exponent);
                tiler.store::<S, W>(cast_slice(values), cast_slice_mut(output), &groups.runs);
            },
        );
    }
    Ok(())
}

/// The stages up to the coefficients.
struct Groups<'a, S: Simd, W: Word> {
    blocks: Blocks<'a>,
    tiler: Tiler,
    runs: Vec<Run>,
    /// The latest group's coefficients, in negabinary.
    digits: Vec<W::Vector<S>>,
}

struct Group<V> {
    blocks: usize,
    header: BlockHeader<V>,
    /// The digits that are one in any coefficient but the mean.
    detail: V,
}

impl<'a, S: Simd, W: Word> Groups<'a, S, W> {
    fn new(blocks: Blocks<'a>) -> Self {
        Self {
            tiler: Tiler::new(blocks.layout, [0; 4], S::LANES),
            runs: Vec::with_capacity(S::LANES),
            digits: vec![Zeroable::zeroed(); blocks.format.size as usize],
            blocks,
        }
    }

    #[inline(always)]
    fn next(&mut self) -> Result<Option<Group<W::Vector<S>>>, Error> {
        let (format, values) = (self.blocks.format, &mut self.digits[..]);
        let blocks = self.blocks.walk.next_group(S::LANES, &mut self.runs);
        if blocks == 0 {
            return Ok(None);
        }
        if blocks < S::LANES {
            values.fill(Zeroable::zeroed());
        }
        S::vectorize(
            #[inline(always)]
            || {
                self.tiler.load::<S, W>(
                    cast_slice_mut(values),
                    cast_slice(self.blocks.values),
                    &self.runs,
                );
                let exponent = cast::forward::<S, _>(format, values)?;
                let detail = planes::all_to_negabinary(values);
                let header = if format.reversible {
                    let planes_with_ones = (values[0] | detail).trailing_mask().leading_zeros();
                    BlockHeader::reversible(format, exponent, planes_with_ones)
                } else {
                    BlockHeader::lossy(format, exponent)
                };
                Ok(Some(Group { blocks, header, detail }))
            },
        )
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

/// `W` is the width of the values, and `C` that of the coder's lanes.
fn encode<S: Simd, W: Word, C: Word, const SIZE: usize>(
    blocks: Blocks,
    sink: &mut Sink,
) -> Result<(), Error> {
    let format = blocks.format;
    let mut groups = Groups::<S, W>::new(blocks);
    let mut words = vec![S::U32::zeroed(); planes::storage(format.size, W::BITS)];
    let mut scratch = vec![S::U32::zeroed(); SIZE];
    let mut writer = Writer::<C::Vector<S>>::new(format);
    while let Some(Group { blocks, header, detail }) = groups.next()? {
        let digits = &groups.digits[..];
        let (opening, plane_count) = S::vectorize(
            #[inline(always)]
            || {
                let mut precision = header.precision;
                if format.budgeted {
                    precision = precision.min(planes_in_budget(format, digits));
                }
                let mean = C::widen::<S>(W::halves::<S>(digits[0])[0]);
                let lead =
                    Lead::of_mean(mean, resize::<S, W, C>(detail.leading_zeros().min(precision)));
                let opening = Opening::new(
                    resize::<S, W, C>(header.bits(format)),
                    resize::<S, W, C>(header.length),
                    &lead,
                    resize::<S, W, C>(precision),
                );
                let (skipped, count) =
                    (resize::<S, C, W>(lead.planes), C::narrow::<S>(opening.planes_left).highest());
                planes::forward::<S, W, SIZE>(digits, skipped, count, &mut words, &mut scratch);
                (opening, count)
            },
        );
        let words = &cast_slice(&words)[..(plane_count * SIZE as u32).div_ceil(C::BITS) as usize];
        writer.write::<S, SIZE>(format, &opening, words, blocks, sink)?;
    }
    Ok(())
}
