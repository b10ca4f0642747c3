//! What a user can ask of an array's codecs, and which requests contradict each other.

use std::str::FromStr;

use fieldpack_array::{Endian, Order};
use fieldpack_bound::Bound;
use fieldpack_runtime::{Error, Result, bail, ensure};

use crate::{
    codec::{
        self,
        interface::{Accepts, ChunkSize, Effort, Encoding},
    },
    sub_byte::SubByte,
};

/// How chunks are stored: with a codec, or with one that fieldpack chooses for each array.
///
/// ```
/// use fieldpack_zarr::Codec;
///
/// assert_eq!("zstd".parse(), Ok(Codec::Zstd));
/// assert_eq!(Codec::default().name(), "auto");
/// assert!(Codec::names().any(|name| name == "blosc"));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Codec {
    /// One of [`Codec::names`].
    name: &'static str,
}

// A codec needs no constant here to be parsed and used.
#[expect(
    non_upper_case_globals,
    reason = "they are used as the variants of an enum are"
)]
impl Codec {
    /// Whichever of ZFP and blosc is the faster for the bound, unless the other is clearly smaller.
    pub const Auto: Self = Self { name: "auto" };
    /// Whichever of ZFP, blosc, pcodec and [`Delta`](Self::Delta) is smallest on a sample.
    pub const Smallest: Self = Self { name: "smallest" };
    /// ZFP as `numcodecs.zfpy`.
    pub const Zfpy: Self = Self { name: "zfpy" };
    /// ZFP as the registered `zfp`, which has one mode for all chunks.
    pub const Zfp: Self = Self { name: "zfp" };
    /// Our own codec, which is the smallest, and which other programs read only with our package.
    pub const Predictive: Self = Self { name: "predictive" };
    /// A shuffle of bits or bytes and zstd, in blosc.
    pub const Blosc: Self = Self { name: "blosc" };
    /// Plain zstd.
    pub const Zstd: Self = Self { name: "zstd" };
    /// pcodec.
    pub const Pcodec: Self = Self { name: "pcodec" };
    /// Differences along the axes that gain most, and then pcodec.
    pub const Delta: Self = Self { name: "delta" };
    /// Booleans and sub-byte types with no unused bits, and no compression.
    pub const Packbits: Self = Self { name: "packbits" };
    /// The elements as they are.
    pub const None: Self = Self { name: "none" };
}

/// What a [`Codec`] asks for.
pub(super) enum CodecChoice {
    Auto,
    Smallest,
    /// One codec, with its ways to write. The preferred way is first.
    Named(Vec<&'static dyn Encoding>),
}

impl Codec {
    /// The name that `--codec` takes for it.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// All names that `--codec` takes.
    pub fn names() -> impl Iterator<Item = &'static str> {
        let preferred = codec::TABLE
            .iter()
            .filter_map(|codec| codec.encodings.first());
        let named = preferred.map(|encoding| encoding.codec_name());
        [Self::Auto.name, Self::Smallest.name]
            .into_iter()
            .chain(named)
    }

    /// Whether a whole lossy variable must be surveyed before any of its chunks is encoded.
    pub fn needs_survey(self) -> bool {
        self.encodings().any(Encoding::needs_survey)
    }

    /// The size of chunk that suits it. A choice is made on small chunks, and its winner may then
    /// take [large ones](crate::ArrayRequest::large_chunk).
    pub fn chunk_size(self) -> ChunkSize {
        match self.choice() {
            CodecChoice::Auto | CodecChoice::Smallest => ChunkSize::Small,
            CodecChoice::Named(encodings) => encodings[0].chunk_size(),
        }
    }

    /// The names of the codecs that take a [byte order](WriteOptions::endian).
    pub fn names_with_byte_order() -> impl Iterator<Item = &'static str> {
        Self::names().filter(|&name| Self { name }.encodings().any(|way| way.accepts().endian))
    }

    /// The ways to write this codec. `auto` and `smallest` have none of their own.
    fn encodings(self) -> impl Iterator<Item = &'static dyn Encoding> {
        codec::encodings().filter(move |encoding| encoding.codec_name() == self.name)
    }

    pub(super) fn choice(self) -> CodecChoice {
        match self {
            Self::Auto => CodecChoice::Auto,
            Self::Smallest => CodecChoice::Smallest,
            _ => CodecChoice::Named(self.encodings().collect()),
        }
    }

    pub(super) fn effort(self) -> Effort {
        if self == Self::Smallest || self == Self::Delta {
            Effort::Thorough
        } else {
            Effort::Quick
        }
    }
}

impl Default for Codec {
    fn default() -> Self {
        Self::Auto
    }
}

impl FromStr for Codec {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        if let Some(name) = Self::names().find(|&known| known == name) {
            return Ok(Self { name });
        }
        let names: Vec<&str> = Self::names().collect();
        bail!(Usage, "unknown codec {name:?}: use {}", names.join(", "))
    }
}

/// How one array is laid out.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct WriteOptions {
    /// The codec, or how to choose one.
    pub codec: Codec,
    /// The order of the axes within a chunk.
    pub order: Order,
    /// The byte order, for the codecs that have one.
    pub endian: Option<Endian>,
    /// Stores each chunk as an object of its own.
    pub no_shards: bool,
    /// A type of fewer than 8 bits to store the values as. They must fit exactly.
    pub sub_byte: Option<SubByte>,
}

impl WriteOptions {
    /// Refuses what contradicts itself, whatever the data.
    pub fn check(&self, bound: Bound) -> Result<()> {
        // A choice takes any option, since it can fall back on a codec that does.
        let anything = Accepts {
            endian: true,
            sub_byte: true,
            zfp_modes: true,
        };
        match self.codec.choice() {
            CodecChoice::Auto => {
                let prefers_zfp = matches!(bound, Bound::Abs(_) | Bound::RelRange(_));
                self.check_codec_options(
                    Accepts {
                        endian: !prefers_zfp,
                        ..anything
                    },
                    bound,
                )?;
                self.check_sub_byte(anything, bound)
            }
            CodecChoice::Smallest => {
                self.check_codec_options(anything, bound)?;
                self.check_sub_byte(anything, bound)
            }
            CodecChoice::Named(encodings) => {
                for encoding in encodings {
                    self.check_codec_options(encoding.accepts(), bound)?;
                    encoding.check_bound(bound)?;
                    self.check_sub_byte(encoding.accepts(), bound)?;
                }
                Ok(())
            }
        }
    }

    /// Refuses the options that belong to another codec.
    fn check_codec_options(&self, accepts: Accepts, bound: Bound) -> Result<()> {
        ensure!(
            self.endian.is_none() || (accepts.endian && !bound.is_zfp_mode()),
            Usage,
            "--endian belongs to the bytes codec, which ZFP and the like replace: add --codec {}",
            Codec::names_with_byte_order()
                .collect::<Vec<_>>()
                .join(" or ")
        );
        ensure!(
            accepts.zfp_modes || !bound.is_zfp_mode(),
            Usage,
            "{bound} is a mode of ZFP, so it cannot go with --codec {}",
            self.codec.name()
        );
        Ok(())
    }

    fn check_sub_byte(&self, accepts: Accepts, bound: Bound) -> Result<()> {
        ensure!(
            self.sub_byte.is_none() || (accepts.sub_byte && bound == Bound::Lossless),
            Usage,
            "a sub-byte type is exact, and goes with neither a bound nor ZFP or pcodec"
        );
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_constant_is_a_codec_of_the_table() {
        let constants = [
            Codec::Auto,
            Codec::Smallest,
            Codec::Zfpy,
            Codec::Zfp,
            Codec::Predictive,
            Codec::Blosc,
            Codec::Zstd,
            Codec::Pcodec,
            Codec::Delta,
            Codec::Packbits,
            Codec::None,
        ];
        let parsed = Codec::names().map(|name| name.parse::<Codec>().unwrap());
        let with_constants: Vec<Codec> = parsed.filter(|codec| constants.contains(codec)).collect();
        assert_eq!(with_constants, constants);
    }

    #[test]
    fn an_unknown_name_gets_the_list() {
        let message = "gzip".parse::<Codec>().unwrap_err().to_string();
        assert!(message.starts_with(r#"unknown codec "gzip": use auto, smallest, zfpy, zfp, "#));
    }

    /// Checks which of some codecs take `options` with `bound`.
    #[track_caller]
    fn assert_taken_by(options: &WriteOptions, bound: Bound, expected: &str) {
        let takes = |name: &&str| {
            let codec = name.parse().unwrap();
            WriteOptions {
                codec,
                ..options.clone()
            }
            .check(bound)
            .is_ok()
        };
        let names = "auto smallest zfpy zfp blosc pcodec packbits".split(' ');
        assert_eq!(names.filter(takes).collect::<Vec<_>>().join(" "), expected);
    }

    #[test]
    fn each_codec_takes_its_own_options() {
        let plain = WriteOptions::default();
        assert_taken_by(&plain, Bound::Rate(8.0), "auto smallest zfpy zfp");
        assert_taken_by(
            &plain,
            Bound::RelValue(0.1),
            "auto smallest zfpy blosc pcodec packbits",
        );

        let big_endian = WriteOptions {
            endian: Some(Endian::Big),
            ..plain.clone()
        };
        assert_taken_by(&big_endian, Bound::Lossless, "auto smallest blosc");
        assert_taken_by(&big_endian, Bound::Abs(0.1), "smallest blosc");
        assert_taken_by(&big_endian, Bound::Rate(8.0), "");

        let int4 = WriteOptions {
            sub_byte: "int4".parse().ok(),
            ..plain
        };
        assert_taken_by(&int4, Bound::Lossless, "auto smallest blosc packbits");
        assert_taken_by(&int4, Bound::Abs(0.1), "");
    }
}
