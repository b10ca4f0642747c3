//! What may be lost.

use std::{fmt, str::FromStr};

use fieldpack_runtime::{Error, Result, bail, ensure, error};
use serde::{Deserialize, Serialize};

/// How much error a variable may take. NaN, infinities and fill markers are exact under all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Bound {
    /// None: the bits come back.
    #[default]
    Lossless,
    /// `|error| ≤ E`.
    Abs(f64),
    /// `|error| ≤ E × (max − min)` of the ordinary values, for each component and input file.
    RelRange(f64),
    /// `|error| ≤ E × |value|`, so that zeros and signs are kept.
    RelValue(f64),
    /// ZFP's fixed rate, in bits a value. No bound is promised.
    Rate(f64),
    /// ZFP's fixed precision, in bit planes. No bound is promised.
    Precision(u32),
}

impl Bound {
    /// Why there is no bare "rel".
    pub const AMBIGUOUS_REL: &str = "\"rel\" is ambiguous, and either meaning can ruin data: rel-range E bounds the \
        error by E times the range of the values, and rel-value E by E times each value's own magnitude";

    /// Refuses amounts that make no sense.
    pub fn checked(self) -> Result<Self> {
        let (fits, range) = match self {
            Self::Lossless => (true, ""),
            Self::Abs(amount) | Self::RelRange(amount) => (
                (0.0..f64::INFINITY).contains(&amount),
                "zero or more, and finite",
            ),
            Self::RelValue(amount) => ((0.0..1.0).contains(&amount), "zero or more, and below 1"),
            Self::Rate(bits) => (bits > 0.0 && bits <= 64.0, "above 0, and at most 64"),
            Self::Precision(planes) => ((1..=64).contains(&planes), "from 1 to 64"),
        };
        ensure!(fits, Usage, "the amount in {self} must be {range}");
        Ok(self)
    }

    /// Whether it is one of ZFP's own modes, which promise nothing.
    pub fn is_zfp_mode(self) -> bool {
        matches!(self, Self::Rate(_) | Self::Precision(_))
    }
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Lossless => f.write_str("lossless"),
            Self::Abs(amount) => write!(f, "abs:{amount:e}"),
            Self::RelRange(amount) => write!(f, "rel-range:{amount:e}"),
            Self::RelValue(amount) => write!(f, "rel-value:{amount:e}"),
            Self::Rate(bits) => write!(f, "rate:{bits}"),
            Self::Precision(planes) => write!(f, "precision:{planes}"),
        }
    }
}

impl FromStr for Bound {
    type Err = Error;

    /// Such as `abs:1e-3` or `lossless`.
    fn from_str(text: &str) -> Result<Self> {
        let (kind, amount) = text.split_once(':').unwrap_or((text, ""));
        let wrong = || {
            error!(
                Usage,
                "{text:?} needs a number after its colon, as in {kind}:8"
            )
        };
        let number = || amount.trim().parse::<f64>().map_err(|_| wrong());
        match &*kind.trim().replace('_', "-") {
            "lossless" if amount.is_empty() => Self::Lossless,
            "abs" => Self::Abs(number()?),
            "rel-range" => Self::RelRange(number()?),
            "rel-value" => Self::RelValue(number()?),
            "rate" => Self::Rate(number()?),
            "precision" => Self::Precision(amount.trim().parse().map_err(|_| wrong())?),
            "rel" => bail!(Usage, "{}", Self::AMBIGUOUS_REL),
            _ => bail!(Usage, "unknown bound {text:?}: use lossless, abs:E, rel-range:E, rel-value:E, rate:B or precision:P"),
        }
        .checked()
    }
}
