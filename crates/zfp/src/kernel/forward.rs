//! The stages from an array up to the coefficients, and back from those that a precision keeps.

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};

use super::{
    block_header::BlockHeader,
    cast, planes,
    tile::Tiler,
    walk::{Run, Walk},
};
use crate::{
    Error,
    format::Format,
    simd::{Simd, Vector, Word},
    view::Layout,
};

/// Some blocks of an array.
pub(crate) struct Blocks<'a> {
    pub format: &'a Format,
    pub values: &'a [u8],
    pub layout: Layout,
    pub walk: Walk,
}

/// What is known of a group besides its coefficients.
#[derive(Clone, Copy)]
pub(super) struct Group<V> {
    pub blocks: usize,
    pub exponent: V,
    /// The digits that are one in any coefficient but the mean.
    pub detail: V,
}

pub(super) struct Groups<'a> {
    blocks: Blocks<'a>,
    tiler: Tiler,
    /// The latest group's blocks.
    pub runs: Vec<Run>,
}

impl<'a> Groups<'a> {
    pub(super) fn new<S: Simd>(blocks: Blocks<'a>) -> Self {
        Self {
            tiler: Tiler::new(blocks.layout, [0; 4], S::LANES),
            runs: Vec::with_capacity(S::LANES),
            blocks,
        }
    }

    /// Gives `digits` the next group's coefficients, in negabinary. `inspect` sees its tile first.
    #[inline(always)]
    pub(super) fn next<S: Simd, W: Word>(
        &mut self,
        digits: &mut [W::Vector<S>],
        inspect: impl FnOnce(&[W::Vector<S>]),
    ) -> Result<Option<Group<W::Vector<S>>>, Error> {
        if self.blocks.walk.remaining() == 0 {
            return Ok(None);
        }
        S::vectorize(
            #[inline(always)]
            || {
                let blocks = self.blocks.walk.next_group(S::LANES, &mut self.runs);
                if blocks < S::LANES {
                    digits.fill(Zeroable::zeroed());
                }
                self.tiler.load::<S, W>(
                    cast_slice_mut(digits),
                    cast_slice(self.blocks.values),
                    &self.runs,
                );
                inspect(digits);
                let exponent = cast::forward::<S, _>(self.blocks.format, digits)?;
                Ok(Some(Group {
                    blocks,
                    exponent,
                    detail: planes::all_to_negabinary(digits),
                }))
            },
        )
    }
}

/// Gives `tile` the values that lossy blocks decode to, where no budget cuts them short. These
/// follow from the coefficients with their dropped planes cleared, so nothing is coded.
#[inline(always)]
pub(super) fn reconstruct<S: Simd, V: Vector>(
    format: &Format,
    exponent: V,
    digits: &[V],
    tile: &mut [V],
) {
    let header = BlockHeader::lossy(format, exponent);
    let dropped = V::ones() >> header.precision;
    for (value, &digits) in tile.iter_mut().zip(digits) {
        *value = planes::from_negabinary(digits.and_not(dropped));
    }
    cast::inverse::<S, V>(format, tile, header.exponent);
}
