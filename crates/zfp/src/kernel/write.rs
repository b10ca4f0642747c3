//! The embedded coder: from bit planes to the stream.
//!
//! Say the first `n` coefficients have had a one in an earlier plane, or precede one that has.
//! Their bits are written as they are. The rest of the plane is *group tested*: a `1` says that
//! more ones follow, then come the bits up to the next one, then the test is repeated, until a `0`
//! ends the plane. Every coefficient passed on the way joins the first `n`. If the last
//! coefficient is reached, its one is implied and the plane ends there.
//!
//! So a plane with `c` new ones (the implied one aside) that raises the count to `m` takes
//! `min(m + 1, size) + c` bits. Both coders first add up those lengths, which places every block,
//! and then hand [`pieces`] of the code straight to their final positions.

mod narrow;
pub(super) mod pieces;
mod wide;

use bytemuck::Zeroable;
use pieces::{Full, Piece, Pieces, Sink};

use super::lead::Lead;
use crate::{
    Error,
    format::Format,
    simd::{Simd, Vector},
};

/// Each block's header and lead, and where they leave its coder.
pub(super) struct Opening<V> {
    code: [V; 2],
    length: V,
    significant: V,
    pub planes_left: V,
}

impl<V: Vector> Opening<V> {
    #[inline(always)]
    pub(super) fn new(header: V, header_length: V, lead: &Lead<V>, precision: V) -> Self {
        let code = lead.code();
        Self {
            code: [
                header | (code << header_length),
                V::funnel_shl(code, V::zero(), header_length),
            ],
            length: header_length + lead.length,
            significant: lead.significant,
            planes_left: precision - lead.planes,
        }
    }
}

/// The coders' working memory.
pub(super) struct Writer<V> {
    planes: Vec<[V; 2]>,
    pieces: Vec<Piece<V>>,
}

impl<V: Vector> Writer<V> {
    pub(super) fn new(format: &Format) -> Self {
        let most_pieces = 1 + format.size * format.word_bits / 32;
        Self {
            planes: vec![Zeroable::zeroed(); format.word_bits as usize],
            pieces: vec![Zeroable::zeroed(); most_pieces as usize],
        }
    }

    /// Appends the blocks in the first `count` lanes. `words` has their planes after the lead.
    #[inline(always)]
    pub(super) fn write<S: Simd, const SIZE: usize>(
        &mut self,
        format: &Format,
        opening: &Opening<V>,
        words: &[V],
        count: usize,
        sink: &mut Sink,
    ) -> Result<(), Error> {
        let (planes, pieces) = (&mut self.planes[..], &mut self.pieces[..]);
        if SIZE <= 64 {
            let written = S::vectorize(
                #[inline(always)]
                || {
                    let survey = narrow::survey::<V, SIZE>(format, opening, words, planes);
                    if SIZE == 64 && survey.is_too_dense() {
                        return None;
                    }
                    let mut pieces = Pieces::new(format, sink, survey.lengths, pieces);
                    pieces.push(opening.code, opening.length, opening.length);
                    narrow::write::<V, SIZE>(opening, &survey, words, planes, &mut pieces);
                    Some(pieces.finish(format, count, sink))
                },
            );
            if let Some(outcome) = written {
                return outcome.map_err(|Full| Error::OutputTooSmall);
            }
        }
        S::vectorize(
            #[inline(always)]
            || {
                let (lengths, coded_planes) =
                    wide::survey::<V, SIZE>(format, opening, words, planes);
                let mut pieces = Pieces::new(format, sink, lengths, pieces);
                pieces.push(opening.code, opening.length, opening.length);
                wide::write::<V, SIZE>(opening, words, &planes[..coded_planes], &mut pieces);
                pieces.finish(format, count, sink)
            },
        )
        .map_err(|Full| Error::OutputTooSmall)
    }
}

/// Follows each one in the low half of a lane with the `1` of a group test.
#[inline(always)]
fn double_ones<V: Vector>(bits: V) -> V {
    let spaced = bits.open_gaps();
    spaced | spaced.shl_by(1)
}
