//! Finds the loosest tolerance that keeps every value within a bound, and encodes with it.
//!
//! The coefficients do not depend on the tolerance, so they are made once and kept. Trying a
//! tolerance on a group then costs one inverse transform, and a bad one fails within a few groups.

use bytemuck::Zeroable;

use super::{
    encode::{Blocks, Coder, Sink},
    forward::{self, Group, Groups},
    with_coder_lanes,
};
use crate::{
    Error, ErrorBound, Fit, Header, Mode, Params,
    format::Format,
    mode::floor_log2,
    simd::{Job, Mask, Simd, SimdPath, Vector, Word},
};

/// Where the search starts, in powers of two above the bound. Looser ones hardly ever pass.
const FIRST_SLACK: i32 = 5;
/// More than any block has planes, so that by then tightening changes nothing.
const MOST_TIGHTENINGS: i32 = 96;

/// The blocks must be a whole array of floats, which `header` describes but for its mode.
pub(crate) struct EncodeWithin<'a, 'b> {
    pub blocks: Blocks<'a>,
    pub header: &'a Header,
    pub bound: ErrorBound,
    pub sink: &'a mut Sink<'b>,
}

impl Job for EncodeWithin<'_, '_> {
    type Output = Result<Option<Fit>, Error>;

    #[inline(never)]
    fn run_on(self, path: SimdPath) -> Self::Output {
        path.run(self)
    }

    fn run<S: Simd>(self) -> Self::Output {
        match self.blocks.format.word_bits {
            32 => with_coder_lanes!(self.blocks.format.rank, fit::<S, u32>(self)),
            _ => with_coder_lanes!(self.blocks.format.rank, fit::<S, u64>(self)),
        }
    }
}

fn fit<S: Simd, W: Word, C: Word, const SIZE: usize>(
    job: EncodeWithin,
) -> Result<Option<Fit>, Error> {
    let EncodeWithin {
        blocks,
        header,
        bound,
        sink,
    } = job;
    let bias = blocks.format.exponent_bias() as i32;
    let count = blocks.walk.remaining().div_ceil(S::LANES);
    let mut source = Groups::new::<S>(blocks);
    let mut tile = vec![W::Vector::<S>::zeroed(); SIZE];
    let (mut originals, mut digits) = (
        Vec::with_capacity(count * SIZE),
        Vec::with_capacity(count * SIZE),
    );
    let mut groups = Vec::with_capacity(count);
    while let Some(group) =
        source.next::<S, W>(&mut tile, |tile| originals.extend_from_slice(tile))?
    {
        digits.extend_from_slice(&tile);
        groups.push(group);
    }

    let largest = groups
        .iter()
        .map(|group| group.exponent.highest())
        .max()
        .unwrap_or(0) as i32
        - bias;
    let loosest = match bound {
        ErrorBound::Absolute(bound) => floor_log2(bound),
        ErrorBound::Relative(bound) => floor_log2(bound) + largest,
    };
    let loosest = (loosest + FIRST_SLACK).max(Params::UNLIMITED.min_exponent);
    let tightest = (loosest - MOST_TIGHTENINGS).max(Params::UNLIMITED.min_exponent);
    let mut next = 0;
    for min_exponent in (tightest..=loosest).rev() {
        let params = Params {
            min_exponent,
            ..Params::UNLIMITED
        };
        let format = Format::new(header.scalar(), header.shape().len(), params);
        // Errors need not fall with the tolerance, so each one is tried on every group. The group
        // that failed last goes first.
        let largest_error = S::vectorize(
            #[inline(always)]
            || {
                let mut largest = W::Vector::<S>::zero();
                for _ in 0..count {
                    let (own, Group { exponent, .. }) =
                        (next * SIZE..(next + 1) * SIZE, groups[next]);
                    forward::reconstruct::<S, _>(
                        &format,
                        exponent,
                        &digits[own.clone()],
                        &mut tile,
                    );
                    largest = check(&originals[own], &tile, bound, largest)?;
                    next = if next + 1 == count { 0 } else { next + 1 };
                }
                largest.lanes().iter().map(|&lane| lane.into()).max()
            },
        );
        let Some(largest_error): Option<u64> = largest_error else {
            continue;
        };

        let header = Header::new(header.scalar(), header.shape(), Mode::Expert(params))?;
        sink.position = header.write(sink.bytes, sink.position)?;
        let mut coder = Coder::<S, C>::new(&format);
        S::vectorize(
            #[inline(always)]
            || {
                for (group, digits) in groups.iter().zip(digits.chunks_exact(SIZE)) {
                    coder.code::<W, SIZE>(group, digits, sink)?;
                }
                Ok(())
            },
        )?;
        let largest_error = if W::BITS == 32 {
            f32::from_bits(largest_error as u32).into()
        } else {
            f64::from_bits(largest_error)
        };
        return Ok(Some(Fit {
            mode: Mode::Expert(params),
            end: sink.position,
            largest_error,
        }));
    }
    Ok(None)
}

/// Raises `largest` to the errors of a tile, unless any is outside the bound. Floats without
/// their signs compare as integers do, with NaN above all. Errors are rounded, so the limits are
/// rounded down and must not be reached.
#[inline(always)]
fn check<V: Vector>(
    originals: &[V],
    decoded: &[V],
    bound: ErrorBound,
    mut largest: V,
) -> Option<V> {
    let magnitude = V::splat(u64::MAX >> (65 - V::BITS));
    for (&original, &decoded) in originals.iter().zip(decoded) {
        let error = decoded.float_sub(original) & magnitude;
        largest = if V::BITS == 32 {
            largest.max(error)
        } else {
            V::select(largest.lt(error), error, largest)
        };
    }
    let failed = match bound {
        ErrorBound::Absolute(bound) => !largest.lt(float_below::<V>(bound)) & largest.nonzero(),
        ErrorBound::Relative(bound) => {
            let (factor, mut failed) = (float_below::<V>(bound), V::zero().nonzero());
            for (&original, &decoded) in originals.iter().zip(decoded) {
                let error = decoded.float_sub(original) & magnitude;
                let within = error.lt((original & magnitude).float_mul(factor));
                failed = failed | !(within | decoded.eq(original));
            }
            failed
        }
    };
    (!failed.any()).then_some(largest)
}

/// A finite float of the lane's width that is a few steps below `value`, or zero.
#[inline(always)]
fn float_below<V: Vector>(value: f64) -> V {
    let bits = if V::BITS == 32 {
        (value as f32).to_bits().into()
    } else {
        value.to_bits()
    };
    V::splat(bits.saturating_sub(2))
}
