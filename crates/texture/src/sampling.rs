//! The modes in which a texture is fetched from, and CUDA's rules for combining them.

use std::str::FromStr;

use fieldpack_runtime::{Error, Result, bail};

use crate::plan::Plan;

/// What lies beyond a texture's edge, in the order of CUDA's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Address {
    /// The other side.
    Wrap,
    /// The edge.
    Clamp,
    /// The texture's mirror image.
    Mirror,
    /// Texels of zero.
    Border,
}

/// What lies between texels, and between mip levels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Filter {
    /// The nearest.
    Point,
    /// Their weighted mean. Weights have 8 fractional bits.
    Linear,
}

/// How a fetch returns integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReadMode {
    /// As they are.
    Element,
    /// As floats up to 1.
    Normalized,
}

impl FromStr for Address {
    type Err = Error;

    fn from_str(word: &str) -> Result<Self> {
        match word {
            "wrap" => Ok(Self::Wrap),
            "clamp" => Ok(Self::Clamp),
            "mirror" => Ok(Self::Mirror),
            "border" => Ok(Self::Border),
            _ => bail!(
                Usage,
                "unknown mode {word:?}: use wrap, clamp, mirror, border"
            ),
        }
    }
}

impl FromStr for Filter {
    type Err = Error;

    fn from_str(word: &str) -> Result<Self> {
        match word {
            "point" => Ok(Self::Point),
            "linear" => Ok(Self::Linear),
            _ => bail!(Usage, "unknown mode {word:?}: use point, linear"),
        }
    }
}

impl FromStr for ReadMode {
    type Err = Error;

    fn from_str(word: &str) -> Result<Self> {
        match word {
            "element" => Ok(Self::Element),
            "normalized" => Ok(Self::Normalized),
            _ => bail!(Usage, "unknown mode {word:?}: use element, normalized"),
        }
    }
}

impl Filter {
    /// The weight that linear filtering gives a texel, at a `fraction` of the way to it from the
    /// one before. The hardware has 8 fractional bits for it.
    pub fn linear_weight(fraction: f64) -> f64 {
        const STEPS: f64 = 256.0;
        (fraction * STEPS).round() / STEPS
    }
}

/// The modes that are asked for. Those left out are chosen to suit the texture.
#[derive(Clone, Copy, Debug, Default)]
pub struct SamplingOptions {
    /// The modes along x, y and z. The default is to clamp.
    pub address: Option<[Address; 3]>,
    /// The default is linear, except for integer results and for labels.
    pub filter: Option<Filter>,
    /// The default is normalised where the format allows.
    pub read: Option<ReadMode>,
    /// Whether coordinates run from 0 to 1. The default is to count texels where CUDA allows.
    pub normalized: Option<bool>,
}

/// Modes that CUDA accepts for a texture. [`SamplingOptions::checked`] makes them.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Sampling {
    /// What lies beyond the edges along x, y and z.
    pub address: [Address; 3],
    /// What lies between texels.
    pub filter: Filter,
    /// How integers are returned.
    pub read: ReadMode,
    /// Whether coordinates run from 0 to 1, instead of counting texels.
    pub normalized: bool,
}

const ALL_CLAMPED: [Address; 3] = [Address::Clamp; 3];

fn returns_floats(plan: &Plan, read: ReadMode) -> bool {
    read == ReadMode::Normalized || plan.storage.element().is_float()
}

impl SamplingOptions {
    /// Fills in the defaults. If the modes break a rule, the error names it.
    pub fn checked(self, plan: &Plan) -> Result<Sampling> {
        let sampling = self.with_defaults(plan);
        if let Some(rule) = sampling.broken_rule(plan) {
            bail!(
                Usage,
                "a {} texture cannot be sampled so: {rule}",
                plan.format
            );
        }
        Ok(sampling)
    }

    fn with_defaults(self, plan: &Plan) -> Sampling {
        let read = self.read.unwrap_or(match plan.storage.normalised_max() {
            Some(_) => ReadMode::Normalized,
            None => ReadMode::Element,
        });
        let can_blend = returns_floats(plan, read) && !plan.categorical;
        let filter = self.filter.unwrap_or(if can_blend {
            Filter::Linear
        } else {
            Filter::Point
        });

        // Layers, and axes that the field lacks, are clamped whatever was asked.
        let mut address = self.address.unwrap_or(ALL_CLAMPED);
        for (axis, mode) in address.iter_mut().enumerate() {
            if !plan.geometry.filters(axis) || plan.axes[axis].is_none() {
                *mode = Address::Clamp;
            }
        }
        let normalized = self
            .normalized
            .unwrap_or(plan.levels > 1 || address != ALL_CLAMPED);
        Sampling {
            address,
            filter,
            read,
            normalized,
        }
    }
}

impl Sampling {
    fn broken_rule(self, plan: &Plan) -> Option<&'static str> {
        let returns_integers = !returns_floats(plan, self.read);
        let is_padded = |axis: usize| plan.extent(0)[axis] != plan.shape[axis];
        if self.read == ReadMode::Normalized && plan.storage.normalised_max().is_none() {
            Some("only integers of 8 and 16 bits can be read normalized")
        } else if returns_integers && plan.storage.is_compressed() {
            Some("block-compressed texels can only be read as floats")
        } else if returns_integers && self.filter == Filter::Linear {
            Some("linear filtering needs a fetch that returns floats")
        } else if !self.normalized && self.address != ALL_CLAMPED {
            Some("wrap, mirror and border addressing need normalized coordinates")
        } else if !self.normalized && plan.levels > 1 {
            Some("mipmaps need normalized coordinates")
        } else if (0..3).any(|axis| is_padded(axis) && self.address[axis] != Address::Clamp) {
            Some("a side that is padded to a multiple of 4 can only be clamped")
        } else {
            None
        }
    }

    /// What a fetch multiplies a normalised texel by, if it returns that as an integer.
    pub(crate) fn integer_unit(self, plan: &Plan) -> Option<f64> {
        match self.read {
            ReadMode::Element => plan.storage.normalised_max(),
            ReadMode::Normalized => None,
        }
    }

    /// The texels that one unit of a coordinate spans, in a level of `extent`.
    pub fn texels_per_unit(self, plan: &Plan, extent: [usize; 3], axis: usize) -> f64 {
        if self.normalized && plan.geometry.filters(axis) {
            extent[axis] as f64
        } else {
            1.0
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{in_format, only_plan, zeros};

    /// Checks the options for an image whose height is not a multiple of 4.
    fn check(format: &str, options: SamplingOptions) -> Result<Sampling> {
        options.checked(&only_plan(&zeros(&[6, 8]), &in_format(format)))
    }

    #[track_caller]
    fn assert_refused(format: &str, options: SamplingOptions, rule: &str) {
        let message = check(format, options).unwrap_err().to_string();
        assert!(message.contains(rule), "{message}");
    }

    #[test]
    fn the_defaults_filter_whatever_can_be_fetched_as_floats() {
        let narrow = check("u8", SamplingOptions::default()).unwrap();
        assert_eq!(narrow.read, ReadMode::Normalized);
        assert_eq!(narrow.filter, Filter::Linear);
        assert!(!narrow.normalized);

        let wide = check("u32", SamplingOptions::default()).unwrap();
        assert_eq!(wide.read, ReadMode::Element);
        assert_eq!(wide.filter, Filter::Point);
    }

    #[test]
    fn wrapping_normalises_coordinates_and_avoids_padding() {
        let wrap = SamplingOptions {
            address: Some([Address::Wrap; 3]),
            ..Default::default()
        };
        let sampling = check("f32", wrap).unwrap();
        assert_eq!(
            sampling.address,
            [Address::Wrap, Address::Wrap, Address::Clamp]
        );
        assert!(sampling.normalized);

        assert_refused("bc4", wrap, "padded");
        assert_refused(
            "f32",
            SamplingOptions {
                normalized: Some(false),
                ..wrap
            },
            "need normalized",
        );
    }

    #[test]
    fn the_read_mode_must_suit_the_format() {
        let read = |mode| SamplingOptions {
            read: Some(mode),
            ..Default::default()
        };
        assert_refused("f32", read(ReadMode::Normalized), "8 and 16 bits");
        assert_refused("bc4", read(ReadMode::Element), "only be read as floats");
        let filtered = SamplingOptions {
            filter: Some(Filter::Linear),
            ..read(ReadMode::Element)
        };
        assert_refused("u8", filtered, "linear filtering");
    }
}
