//! Takes groups of blocks through the stages, from an array to a stream.

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};

pub(crate) use super::write::pieces::Sink;
use super::{
    block_header::BlockHeader,
    cast, planes,
    tile::Tiler,
    walk::{Run, Walk},
    with_coder_lanes,
    write::{
        narrow,
        pieces::{Piece, Pieces},
        wide,
    },
};
use crate::{
    Error, coefficient_order,
    format::Format,
    simd::{Job, Simd, Vector, Word},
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
    while let Some((_, header)) = groups.next()? {
        let values = &mut groups.coefficients[..];
        S::vectorize(
            #[inline(always)]
            || {
                let ones = W::Vector::<S>::ones();
                let dropped = ones >> header.precision;
                for value in &mut *values {
                    *value =
                        planes::from_negabinary(planes::to_negabinary(*value).and_not(dropped));
                }
                cast::inverse::<S, _>(format, values, header.exponent);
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
    coefficients: Vec<W::Vector<S>>,
}

type Group<V> = (usize, BlockHeader<V>);

impl<'a, S: Simd, W: Word> Groups<'a, S, W> {
    fn new(blocks: Blocks<'a>) -> Self {
        Self {
            tiler: Tiler::new(blocks.layout, [0; 4], S::LANES),
            runs: Vec::with_capacity(S::LANES),
            coefficients: vec![Zeroable::zeroed(); blocks.format.size as usize],
            blocks,
        }
    }

    /// Transforms the next group, and returns its number of blocks and their headers.
    #[inline(always)]
    fn next(&mut self) -> Result<Option<Group<W::Vector<S>>>, Error> {
        let (format, values) = (self.blocks.format, &mut self.coefficients[..]);
        let count = self.blocks.walk.next_group(S::LANES, &mut self.runs);
        if count == 0 {
            return Ok(None);
        }
        if count < S::LANES {
            values.fill(Zeroable::zeroed());
        }
        let header = S::vectorize(
            #[inline(always)]
            || {
                self.tiler.load::<S, W>(
                    cast_slice_mut(values),
                    cast_slice(self.blocks.values),
                    &self.runs,
                );
                let exponent = cast::forward::<S, _>(format, values)?;
                Ok(if format.reversible {
                    BlockHeader::reversible(format, exponent, planes_with_ones(values))
                } else {
                    BlockHeader::lossy(format, exponent)
                })
            },
        );
        Ok(Some((count, header?)))
    }
}

/// The number of planes down to the last one-bit, which is in the same place in negabinary.
#[inline(always)]
fn planes_with_ones<V: Vector>(coefficients: &[V]) -> V {
    let mut all = V::zero();
    for &coefficient in coefficients {
        all = all | coefficient;
    }
    all.trailing_mask().leading_zeros()
}

/// A number of planes that is sure to use up the bit budget: once one of the last coefficients
/// has had a one, each plane takes nearly a bit for every value.
#[inline(always)]
fn planes_in_budget<V: Vector>(format: &Format, coefficients: &[V]) -> V {
    let cheapest_plane = format.size - format.size.div_ceil(16) + 1;
    let mut last = V::zero();
    for &position in &coefficient_order(format.rank)[cheapest_plane as usize - 1..] {
        last = last | planes::to_negabinary(coefficients[position as usize]);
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
    let mut coder = Coder::<C::Vector<S>>::new(format);
    while let Some((count, header)) = groups.next()? {
        let coefficients = &groups.coefficients[..];
        let (header, bits, word_count) = S::vectorize(
            #[inline(always)]
            || {
                let mut precision = header.precision;
                if format.budgeted {
                    precision = precision.min(planes_in_budget(format, coefficients));
                }
                let precision = W::narrow::<S>(precision);
                let plane_count = precision.highest();
                planes::forward::<S, W, SIZE>(coefficients, plane_count, &mut words, &mut scratch);
                let bits = C::widen::<S>(W::narrow::<S>(header.bits(format)));
                let length = C::widen::<S>(W::narrow::<S>(header.length));
                let header = BlockHeader {
                    length,
                    precision: C::widen::<S>(precision),
                    exponent: Vector::zero(),
                };
                (header, bits, (plane_count * SIZE as u32).div_ceil(C::BITS) as usize)
            },
        );
        coder.write::<S, SIZE>(
            format,
            &header,
            &bits,
            &cast_slice(&words)[..word_count],
            count,
            sink,
        )?;
    }
    Ok(())
}

/// The coders' working memory.
struct Coder<V> {
    planes: Vec<[V; 2]>,
    pieces: Vec<Piece<V>>,
}

impl<V: Vector> Coder<V> {
    fn new(format: &Format) -> Self {
        let most_pieces = 1 + format.size * format.word_bits / 32;
        Self {
            planes: vec![Zeroable::zeroed(); format.word_bits as usize],
            pieces: vec![Zeroable::zeroed(); most_pieces as usize],
        }
    }

    fn write<S: Simd, const SIZE: usize>(
        &mut self,
        format: &Format,
        header: &BlockHeader<V>,
        header_bits: &V,
        words: &[V],
        count: usize,
        sink: &mut Sink,
    ) -> Result<(), Error> {
        let (planes, pieces) = (&mut self.planes[..], &mut self.pieces[..]);
        if SIZE <= 64 {
            let written = S::vectorize(
                #[inline(always)]
                || {
                    let survey = narrow::survey::<V, SIZE>(format, header, words, planes);
                    if SIZE == 64 && survey.is_too_dense() {
                        return None;
                    }
                    let mut pieces = Pieces::new(format, sink, survey.lengths, pieces);
                    pieces.push_word(*header_bits, header.length);
                    narrow::write::<V, SIZE>(&survey, words, planes, &mut pieces);
                    Some(pieces.finish(format, count, sink))
                },
            );
            if let Some(outcome) = written {
                return outcome;
            }
        }
        S::vectorize(
            #[inline(always)]
            || {
                let (lengths, coded_planes) =
                    wide::survey::<V, SIZE>(format, header, words, planes);
                let mut pieces = Pieces::new(format, sink, lengths, pieces);
                pieces.push_word(*header_bits, header.length);
                wide::write::<V, SIZE>(words, &planes[..coded_planes], &mut pieces);
                pieces.finish(format, count, sink)
            },
        )
    }
}
