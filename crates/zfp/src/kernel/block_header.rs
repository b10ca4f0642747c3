//! The bits that come before a block's planes, lowest first:
//!
//! | Block | Header |
//! |---|---|
//! | floats, all zero or below the tolerance | `0` |
//! | floats, lossy | `1`, exponent |
//! | floats, reversible, cast to integers | `10`, exponent, precision − 1 |
//! | floats, reversible, as raw bits | `11`, precision − 1 |
//! | integers, lossy | nothing |
//! | integers, reversible | precision − 1 |

use crate::{bits, format::Format, simd::Vector};

/// Stands for the exponent of a block that holds the floats' own bits.
pub(super) const RAW_BITS: u32 = 1 << 16;

/// One header for each lane.
#[derive(Clone, Copy)]
pub(super) struct BlockHeader<V> {
    pub length: V,
    /// The number of planes that follow, budget allowing.
    pub precision: V,
    /// Biased, or [`RAW_BITS`].
    pub exponent: V,
}

impl<V: Vector> BlockHeader<V> {
    /// The header of a lossy block.
    #[inline(always)]
    pub(super) fn lossy(format: &Format, exponent: V) -> Self {
        if !format.is_float() {
            return Self {
                length: V::zero(),
                precision: V::of(format.max_precision),
                exponent,
            };
        }
        let precision = lossy_precision(format, exponent).only(exponent.nonzero());
        let coded = precision.nonzero();
        let length = V::of(1) + V::of(format.exponent_bits).only(coded);
        Self {
            length,
            precision,
            exponent: exponent.only(coded),
        }
    }

    /// The header of a reversible block whose coefficients have ones in `precision` planes.
    #[inline(always)]
    pub(super) fn reversible(format: &Format, exponent: V, precision: V) -> Self {
        let precision = precision.max(V::of(1)).min(V::of(format.max_precision));
        if !format.is_float() {
            return Self {
                length: V::of(format.precision_bits()),
                precision,
                exponent,
            };
        }
        let (coded, raw) = (exponent.nonzero(), exponent.eq(V::of(RAW_BITS)));
        let length = V::of(2 + format.precision_bits()) + V::of(format.exponent_bits).only(!raw);
        Self {
            length: V::select(coded, length, V::of(1)),
            precision: precision.only(coded),
            exponent,
        }
    }

    #[inline(always)]
    pub(super) fn bits(&self, format: &Format) -> V {
        let one = V::of(1);
        let prefix = match (format.is_float(), format.reversible) {
            (false, _) => V::zero(),
            (true, false) => self.exponent.shl_by(1) | one,
            (true, true) => V::select(
                self.exponent.eq(V::of(RAW_BITS)),
                V::of(3),
                self.exponent.shl_by(2) | one,
            ),
        };
        let precision = (self.precision - one) << (self.length - V::of(format.precision_bits()));
        (if format.reversible {
            prefix | precision
        } else {
            prefix
        })
        .only(self.precision.nonzero())
    }

    /// Reads the header at the low end of `bits`.
    #[inline(always)]
    pub(super) fn read(format: &Format, bits: V) -> Self {
        let one = V::of(1);
        let exponent_mask = V::of((1 << format.exponent_bits) - 1);
        let precision_mask = V::of(format.word_bits - 1);
        let coded = (bits & one).nonzero();
        match (format.is_float(), format.reversible) {
            (false, false) => Self::lossy(format, V::zero()),
            (false, true) => Self {
                length: V::of(format.precision_bits()),
                precision: (bits & precision_mask) + one,
                exponent: V::zero(),
            },
            (true, false) => {
                let exponent = (bits.shr_by(1) & exponent_mask).only(coded);
                let length = one + V::of(format.exponent_bits).only(coded);
                Self {
                    length,
                    precision: lossy_precision(format, exponent).only(coded),
                    exponent,
                }
            }
            (true, true) => {
                let raw = (bits & V::of(2)).nonzero();
                let precision_at = V::of(2) + V::of(format.exponent_bits).only(!raw);
                let exponent = V::select(raw, V::of(RAW_BITS), bits.shr_by(2) & exponent_mask);
                Self {
                    length: V::select(coded, precision_at + V::of(format.precision_bits()), one),
                    precision: (((bits >> precision_at) & precision_mask) + one).only(coded),
                    exponent: exponent.only(coded),
                }
            }
        }
    }
}

#[inline(always)]
fn lossy_precision<V: Vector>(format: &Format, exponent: V) -> V {
    let planes = exponent + V::splat(i64::from(format.precision_offset) as u64);
    planes.max(V::zero()).min(V::of(format.max_precision))
}

impl BlockHeader<u32> {
    /// [`BlockHeader::read`] for a single block.
    #[inline(always)]
    pub(super) fn read_one(format: &Format, bits: u64) -> Self {
        let field = |at: u32, width: u32| bits::low(bits >> at, width) as u32;
        let stated = |at: u32, exponent: u32| {
            let width = format.precision_bits();
            Self {
                length: at + width,
                precision: field(at, width) + 1,
                exponent,
            }
        };
        match (format.is_float(), format.reversible) {
            (false, false) => Self {
                length: 0,
                precision: format.max_precision,
                exponent: 0,
            },
            (false, true) => stated(0, 0),
            (true, _) if bits & 1 == 0 => Self {
                length: 1,
                precision: 0,
                exponent: 0,
            },
            (true, false) => {
                let exponent = field(1, format.exponent_bits);
                let planes = exponent.saturating_add_signed(format.precision_offset);
                let precision = planes.min(format.max_precision);
                Self {
                    length: 1 + format.exponent_bits,
                    precision,
                    exponent,
                }
            }
            (true, true) if bits & 2 != 0 => stated(2, RAW_BITS),
            (true, true) => stated(2 + format.exponent_bits, field(2, format.exponent_bits)),
        }
    }
}
