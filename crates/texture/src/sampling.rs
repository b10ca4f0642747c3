//! How a texture is fetched from, and CUDA's rules for that.

use std::str::FromStr;

use fieldpack_runtime::{Error, Result, ensure, error};

use crate::Plan;

macro_rules! modes {
    ($(#[$doc:meta])* $name:ident { $($(#[$own:meta])* $mode:ident = $word:literal),+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name {
            $($(#[$own])* $mode),+
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(word: &str) -> Result<Self> {
                match word {
                    $($word => Ok(Self::$mode),)+
                    _ => Err(error!(Usage, "unknown mode {word:?}: use {}", [$($word),+].join(", "))),
                }
            }
        }
    };
}

modes! {
    /// What lies beyond a texture's edge, in the order of CUDA's values.
    Address {
        /// The other side.
        Wrap = "wrap",
        /// The edge.
        Clamp = "clamp",
        /// Its mirror image.
        Mirror = "mirror",
        /// Texels of zero.
        Border = "border"
    }
}

modes! {
    /// What lies between texels, and between mip levels.
    Filter {
        /// The nearest.
        Point = "point",
        /// Their weighted mean. Weights have 8 fractional bits.
        Linear = "linear"
    }
}

modes! {
    /// How integers are returned.
    ReadMode {
        /// As they are.
        Element = "element",
        /// As floats up to 1.
        Normalized = "normalized"
    }
}

/// The modes that are asked for. Those left out are chosen to suit the texture.
#[derive(Clone, Copy, Debug, Default)]
pub struct SamplingOptions {
    /// Along x, y and z. The default is to clamp.
    pub address: Option<[Address; 3]>,
    /// The default is linear, except for integer results and for labels.
    pub filter: Option<Filter>,
    /// The default is normalised where the format allows.
    pub read: Option<ReadMode>,
    /// Whether coordinates run from 0 to 1. The default is to count texels where CUDA allows.
    pub normalized: Option<bool>,
}

/// Modes that CUDA accepts for a texture.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Sampling {
    pub address: [Address; 3],
    pub filter: Filter,
    pub read: ReadMode,
    pub normalized: bool,
}

impl SamplingOptions {
    /// Fills in the defaults, and names any rule that is broken.
    pub fn checked(self, plan: &Plan) -> Result<Sampling> {
        let (format, storage) = (plan.format, plan.storage);
        let read = self.read.unwrap_or(if storage.unit().is_some() {
            ReadMode::Normalized
        } else {
            ReadMode::Element
        });
        let gives_floats = read == ReadMode::Normalized || storage.element().is_float();
        let filter = self.filter.unwrap_or(if gives_floats && !plan.categorical {
            Filter::Linear
        } else {
            Filter::Point
        });
        let mut address = self.address.unwrap_or([Address::Clamp; 3]);
        (0..3)
            .filter(|&axis| axis >= plan.geometry.rank() || plan.axes[axis].is_none())
            .for_each(|axis| address[axis] = Address::Clamp);
        let only_clamps = address == [Address::Clamp; 3];
        let normalized = self.normalized.unwrap_or(plan.levels > 1 || !only_clamps);
        let meets_padding = (0..3).any(|axis| {
            address[axis] != Address::Clamp && plan.extent(0)[axis] != plan.shape[axis]
        });
        for (holds, rule) in [
            (
                read == ReadMode::Element || storage.unit().is_some(),
                "only integers of 8 and 16 bits can be read normalized",
            ),
            (
                gives_floats || storage.block_size() == 1,
                "block-compressed texels can only be read as floats",
            ),
            (
                gives_floats || filter == Filter::Point,
                "linear filtering needs a fetch that returns floats",
            ),
            (
                normalized || only_clamps,
                "wrap, mirror and border addressing need normalized coordinates",
            ),
            (
                normalized || plan.levels == 1,
                "mipmaps need normalized coordinates",
            ),
            (
                !meets_padding,
                "a side that is padded to a multiple of 4 can only be clamped",
            ),
        ] {
            ensure!(
                holds,
                Usage,
                "a {format} texture cannot be sampled so: {rule}"
            );
        }
        Ok(Sampling {
            address,
            filter,
            read,
            normalized,
        })
    }
}
