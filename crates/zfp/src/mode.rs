//! ZFP's modes, and the four limits that they all come down to.

use crate::{Error, ScalarType};

/// How much of each block is kept.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    /// Bits a value, rounded to whole bits a block.
    Rate(f64),
    /// Bit planes a block. Zero, or more than 64, means all.
    Precision(u32),
    /// An absolute tolerance, rounded down to a power of two. Integer arrays ignore it.
    Accuracy(f64),
    /// Lossless to the bit.
    Reversible,
    /// Any combination of limits.
    Expert(Params),
}

/// The limits on each block. Coding stops at the first one that is met.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Params {
    /// Shorter blocks are padded with zeros to this many bits.
    pub min_bits: u32,
    /// Longer blocks are cut off at this many bits.
    pub max_bits: u32,
    /// The most bit planes, from 1 to 64.
    pub max_precision: u32,
    /// The power of two below which planes are dropped. Below -1074, the mode is reversible.
    pub min_exponent: i32,
}

impl Params {
    /// No limits. `max_bits` is the longest that any block can be.
    pub const UNLIMITED: Self = Self {
        min_bits: 1,
        max_bits: 16658,
        max_precision: 64,
        min_exponent: -1074,
    };

    /// The largest `min_bits` that a header can record.
    pub const MOST_PADDING: u32 = 1 << 15;

    /// Whether these limits select the lossless transform.
    pub fn is_reversible(self) -> bool {
        self.min_exponent < Self::UNLIMITED.min_exponent
    }

    /// Whether every block has the same length, so that any can be found without an index.
    pub fn is_fixed_rate(self) -> bool {
        self.min_bits == self.max_bits
    }

    pub(crate) fn checked(self) -> Result<Self, Error> {
        let Self {
            min_bits,
            max_bits,
            max_precision,
            ..
        } = self;
        Err(Error::InvalidMode(if min_bits > max_bits {
            format!("min_bits {min_bits} is above max_bits {max_bits}")
        } else if min_bits > Self::MOST_PADDING {
            format!(
                "{min_bits} bits a block is above the limit of {}",
                Self::MOST_PADDING
            )
        } else if !(1..=64).contains(&max_precision) {
            format!("precision {max_precision} is not between 1 and 64")
        } else {
            return Ok(self);
        }))
    }
}

impl Mode {
    /// libzfp raises a rate that is too small for a float block's header, where we refuse it. This
    /// does the same, for streams whose mode comes from a program that uses libzfp.
    #[must_use]
    pub fn as_libzfp_sets_it(self, scalar: ScalarType, rank: usize) -> Self {
        match self {
            Self::Rate(rate) if rate >= 0.0 && scalar.exponent_bits() > 0 => {
                Self::Rate(rate.max(f64::from(1 + scalar.exponent_bits()) / 4f64.powi(rank as i32)))
            }
            mode => mode,
        }
    }

    /// The limits for blocks of `rank` dimensions.
    pub fn params(self, rank: usize) -> Result<Params, Error> {
        let unlimited = Params::UNLIMITED;
        let amount = |name: &str, value: f64| match value {
            0.0..=f64::MAX => Ok(value),
            _ => Err(Error::InvalidMode(format!(
                "the {name} {value} is negative or not finite"
            ))),
        };
        match self {
            Self::Rate(rate) => {
                let bits = (amount("rate", rate)? * 4f64.powi(rank as i32) + 0.5) as u32;
                Params {
                    min_bits: bits,
                    max_bits: bits,
                    ..unlimited
                }
            }
            Self::Precision(planes @ 1..=64) => Params {
                max_precision: planes,
                ..unlimited
            },
            Self::Precision(_) => unlimited,
            Self::Accuracy(tolerance) => Params {
                min_exponent: floor_log2(amount("tolerance", tolerance)?),
                ..unlimited
            },
            Self::Reversible => Params {
                min_exponent: unlimited.min_exponent - 1,
                ..unlimited
            },
            Self::Expert(params) => params,
        }
        .checked()
    }
}

/// Exact for subnormals too. Zero counts as the smallest of them.
pub(crate) fn floor_log2(value: f64) -> i32 {
    let bits = value.abs().to_bits();
    match bits >> 52 {
        0 => bits.max(1).ilog2() as i32 - 1074,
        exponent => exponent as i32 - 1023,
    }
}
