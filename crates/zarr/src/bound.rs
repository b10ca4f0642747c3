//! What may be lost.

use std::{fmt, ops::Range, str::FromStr};

use fieldpack_model::{Error, Field, Result, bail, ensure, error, markers};
use fieldpack_zfp::Mode;
use serde::{Deserialize, Serialize};

use crate::Survey;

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
            Self::Abs(amount) | Self::RelRange(amount) => {
                ((0.0..f64::INFINITY).contains(&amount), "zero or more, and finite")
            }
            Self::RelValue(amount) => ((0.0..1.0).contains(&amount), "zero or more, and below 1"),
            Self::Rate(bits) => (bits > 0.0 && bits <= 64.0, "above 0, and at most 64"),
            Self::Precision(planes) => ((1..=64).contains(&planes), "from 1 to 64"),
        };
        ensure!(fits, Usage, "the amount in {self} must be {range}");
        Ok(self)
    }

    /// ZFP's mode, if this is one of its own.
    pub(crate) fn zfp_mode(self) -> Option<Mode> {
        match self {
            Self::Rate(bits) => Some(Mode::Rate(bits)),
            Self::Precision(planes) => Some(Mode::Precision(planes)),
            _ => None,
        }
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
        let wrong = || error!(Usage, "{text:?} needs a number after its colon, as in {kind}:8");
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

/// A bound as it applies to the values of one variable in one input file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Fidelity {
    /// What was asked for, or lossless if that cannot apply.
    pub bound: Bound,
    /// Under an absolute bound or one from the range: that of each component.
    pub absolute: Vec<f64>,
    /// The finite values that must come back exactly, and that no other may turn into.
    pub markers: Vec<f64>,
    /// The sampled median magnitude of the ordinary values that are not zero.
    pub typical: Option<f64>,
}

/// What one chunk is held to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Limit {
    Exact,
    Abs(f64),
    Rel(f64),
    Mode(Mode),
}

impl Fidelity {
    /// Reads all of `field`, unless the result is lossless anyway: integers and categories are.
    pub fn of(
        field: &Field,
        bound: Bound,
        declared_markers: &[f64],
        progress: &mut dyn FnMut(u64) -> Result<()>,
    ) -> Result<Self> {
        let data_type = field.data_type();
        // Readers apply these to what is stored, and the bound must hold for what they then see.
        let [scale, offset] = ["scale_factor", "add_offset"]
            .map(|name| field.attrs.get(name).and_then(serde_json::Value::as_f64));
        let bound = match bound {
            Bound::RelValue(_) if offset.is_some_and(|offset| offset != 0.0) => Bound::Lossless,
            bound => bound,
        };
        let zfp_lacks_type = bound.zfp_mode().is_some() && data_type.size() < 4;
        if bound == Bound::Lossless
            || !data_type.is_float()
            || field.is_categorical()
            || zfp_lacks_type
        {
            return Ok(Self::default());
        }
        let declared = markers::declared(field, declared_markers);
        let Survey { ranges, markers, typical } = Survey::of(field, &declared, progress)?;
        let absolute: Vec<f64> = match bound {
            Bound::Abs(amount) => vec![amount / scale.map_or(1.0, f64::abs).max(1.0); ranges.len()],
            // Halving first keeps a range of ±MAX finite.
            Bound::RelRange(amount) => {
                let width = |(min, max): (f64, f64)| {
                    if (max - min).is_finite() {
                        amount * (max - min)
                    } else {
                        amount * (max / 2.0 - min / 2.0) * 2.0
                    }
                };
                ranges.into_iter().map(|range| range.map_or(0.0, width).min(f64::MAX)).collect()
            }
            _ => Vec::new(),
        };
        Ok(Self { bound, absolute, markers, typical })
    }

    pub(crate) fn limit(&self, components: Range<usize>) -> Limit {
        let tightest =
            self.absolute.get(components).and_then(|own| own.iter().copied().reduce(f64::min));
        match (self.bound, tightest) {
            (Bound::RelValue(amount), _) if amount > 0.0 => Limit::Rel(amount),
            (_, Some(amount)) if amount > 0.0 => Limit::Abs(amount),
            (bound, _) => bound.zfp_mode().map_or(Limit::Exact, Limit::Mode),
        }
    }

    /// The largest absolute bound of any component.
    pub fn largest_absolute(&self) -> Option<f64> {
        self.absolute.iter().copied().reduce(f64::max)
    }
}

/// The largest errors among some values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Errors {
    /// In the values' units.
    pub absolute: f64,
    /// As a fraction of the value, where that is not zero.
    pub relative: f64,
}

impl Errors {
    /// Those of one value.
    #[inline]
    pub fn between(original: f64, decoded: f64) -> Self {
        let absolute =
            if original == decoded { 0.0 } else { (decoded - original).abs().min(f64::MAX) };
        Self {
            absolute,
            relative: if original == 0.0 { 0.0 } else { (absolute / original.abs()).min(f64::MAX) },
        }
    }

    /// The larger of each.
    #[inline]
    pub fn max(self, other: Self) -> Self {
        Self {
            absolute: self.absolute.max(other.absolute),
            relative: self.relative.max(other.relative),
        }
    }
}
