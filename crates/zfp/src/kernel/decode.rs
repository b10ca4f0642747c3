//! Takes groups of blocks through the stages, from a stream to an array.

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};

use super::{
    cast, planes,
    read::{MARGIN, MOST_GROUPS, Opening, Reader},
    tile::Tiler,
    walk::{Run, Walk},
    with_coder_lanes,
};
use crate::{
    Error, bits,
    format::Format,
    index::Offsets,
    simd::{Job, Mask, Simd, SimdPath, Vector, Word, resize},
    view::Layout,
};

/// Decodes the region that starts at `origin` and has the layout's shape.
pub(crate) struct Decode<'a> {
    pub format: &'a Format,
    pub stream: &'a [u8],
    pub offsets: Offsets<'a>,
    pub walk: Walk,
    pub origin: [usize; 4],
    pub values: &'a mut [u8],
    pub layout: Layout,
}

impl Job for Decode<'_> {
    type Output = Result<(), Error>;

    #[inline(never)]
    fn run_on(self, path: SimdPath) -> Self::Output {
        path.run(self)
    }

    fn run<S: Simd>(self) -> Self::Output {
        match self.format.word_bits {
            32 => with_coder_lanes!(self.format.rank, decode::<S, u32>(self)),
            _ => with_coder_lanes!(self.format.rank, decode::<S, u64>(self)),
        }
    }
}

/// A group's blocks, and where they lie in the staged bytes. Idle lanes have zeros.
struct Group<V> {
    runs: Vec<Run>,
    starts: V,
    lengths: V,
    opening: Opening<V>,
}

impl Decode<'_> {
    /// Copies the next group's bytes to `staged`. That gives every lane margins to load from and
    /// small positions, wherever in the stream its block is.
    #[inline(always)]
    fn stage<V: Vector>(&mut self, group: &mut Group<V>, staged: &mut Vec<u8>) {
        self.walk.next_group(V::LANES, &mut group.runs);
        (group.starts, group.lengths) = (V::zero(), V::zero());
        let mut lane = 0;
        for run in &group.runs {
            let lanes = lane..lane + run.count;
            let lengths = &mut group.lengths.lanes_mut()[lanes.clone()];
            let source = self.offsets.locate(run.index, lengths);
            let mut position = (bits::length(staged) + source.start % 8) as u32;
            for (start, &length) in group.starts.lanes_mut()[lanes].iter_mut().zip(&*lengths) {
                *start = position.into();
                position += length.into() as u32;
            }
            staged.extend_from_slice(
                &self.stream[(source.start / 8) as usize..source.end.div_ceil(8) as usize],
            );
            lane += run.count;
        }
    }
}

/// `W` is the width of the values, and `C` that of the coder's lanes.
fn decode<S: Simd, W: Word, C: Word, const SIZE: usize>(mut job: Decode) -> Result<(), Error> {
    let format = job.format;
    let mut groups: [_; MOST_GROUPS] = std::array::from_fn(|_| Group::<C::Vector<S>> {
        runs: vec![],
        starts: Zeroable::zeroed(),
        lengths: Zeroable::zeroed(),
        opening: Zeroable::zeroed(),
    });
    let mut reader = Reader::<C::Vector<S>>::new(format);
    let mut tiler = Tiler::new(job.layout, job.origin, S::LANES);
    let mut tile = vec![W::Vector::<S>::zeroed(); SIZE];
    let mut scratch = vec![S::U32::zeroed(); SIZE * W::BITS as usize / 32];
    let mut staged = MARGIN.to_vec();
    while job.walk.remaining() > 0 {
        let groups = &mut groups[..MOST_GROUPS.min(job.walk.remaining().div_ceil(S::LANES))];
        S::vectorize(
            #[inline(always)]
            || {
                staged.truncate(MARGIN.len());
                for group in &mut *groups {
                    job.stage(group, &mut staged);
                }
                staged.extend_from_slice(&MARGIN);
                reader.cursors.clear();
                for group in &mut *groups {
                    group.opening = reader.begin(format, &staged, group.starts);
                }
            },
        );
        reader.read::<S, SIZE>(&staged);
        for (index, group) in groups.iter().enumerate() {
            S::vectorize(
                #[inline(always)]
                || {
                    let (ends, words, count) = reader.finish::<S, SIZE>(&staged, index);
                    let lengths = (ends - group.starts).max(Vector::of(format.min_bits));
                    if (group.starts.nonzero() & !lengths.eq(group.lengths)).any() {
                        return Err(Error::WrongIndex);
                    }
                    let Opening { exponent, lead } = group.opening;
                    // Blocks with only a mean are flat, so one row stands for all.
                    let (distinct, copies) = tile.split_at_mut(if count == 0 { 4 } else { SIZE });
                    if count == 0 {
                        distinct.fill(Vector::zero());
                    } else {
                        let skipped = resize::<S, C, W>(lead.planes);
                        planes::inverse::<S, W, SIZE>(
                            cast_slice(words),
                            skipped,
                            count,
                            distinct,
                            &mut scratch,
                        );
                    }
                    let mean = W::from_halves::<S>([C::narrow::<S>(lead.mean()), Vector::zero()]);
                    distinct[0] = distinct[0] + planes::from_negabinary(mean);
                    cast::inverse::<S, _>(format, distinct, resize::<S, C, W>(exponent));
                    for row in copies.as_chunks_mut::<4>().0 {
                        row.copy_from_slice(&distinct[..4]);
                    }
                    tiler.store::<S, W>(cast_slice(&tile), cast_slice_mut(job.values), &group.runs);
                    Ok(())
                },
            )?;
        }
    }
    Ok(())
}
