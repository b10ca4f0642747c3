//! `numcodecs.pcodec`: a chunk's numbers in pcodec's standalone format.
//!
//! - Specification: <https://numcodecs.readthedocs.io/en/stable/compression/pcodec.html>
//! - Aliases: none.
//! - Also read by: zarr-python with the `pcodec` package.
//! - Written for: `--codec pcodec`, and `smallest` tries it.
//!
//! ```json
//! {"name": "numcodecs.pcodec", "configuration": {"level": 8}}
//! ```
//!
//! pcodec is lossless, so a bound is kept by rounding first. It can take out a common factor of any
//! size, so the grid need not be a power of two, and is almost twice an absolute bound.

mod bins;
mod bits;
mod multiples;
mod tans;

use std::sync::Arc;

use fieldpack_array::{Array, Element, Region, View, ViewMut, with_element};
use fieldpack_bound::{Errors, Limit};
use fieldpack_runtime::{Context, Result, ensure};
use pco::{
    ChunkConfig, ModeSpec,
    data_types::Number,
    standalone::{DecompressorItem, FileDecompressor, simple_compress},
};
use serde_json::{Value, json};

pub(super) use self::{bins::log2, multiples::MultiplesWriter};
use super::interface::{
    Accepts, ArrayToBytes, ChunkSpec, Definition, Effort, Encoded, Encoding, Fit, Goal, Padding,
    Parser, Stages, Target, Workspace,
};
use crate::json::Extension;

pub(super) const DEFINITION: Definition = Definition {
    names: &["numcodecs.pcodec"],
    parser: Parser::ArrayToBytes(|codec, _| Ok(Arc::new(PcodecCoder::stating(codec)))),
    encodings: &[&Pcodec],
};

/// The [`Encoding`].
pub(crate) struct Pcodec;

#[derive(Debug)]
pub(super) struct PcodecCoder {
    /// The level in the configuration. Only other programs look at it, and only when they write.
    stated_level: usize,
}

impl PcodecCoder {
    const WRITABLE: Self = Self {
        stated_level: pco::DEFAULT_COMPRESSION_LEVEL,
    };
    /// For an array that zarr-python could silently write wrong. pcodec refuses a level above 12.
    pub(super) const READ_ONLY: Self = Self { stated_level: 99 };

    /// A reader has no use for the level, but an array that grows must keep it.
    fn stating(codec: Extension) -> Self {
        match codec.configuration["level"].as_u64() {
            Some(level) => Self {
                stated_level: level as usize,
            },
            None => Self::WRITABLE,
        }
    }
}

impl ArrayToBytes for PcodecCoder {
    fn to_json(&self, _spec: &ChunkSpec) -> Value {
        json!({"name": "numcodecs.pcodec", "configuration": {"level": self.stated_level}})
    }

    fn decode(
        &self,
        spec: &ChunkSpec,
        bytes: &[u8],
        part: &Region,
        output: &mut ViewMut,
        _workspace: &mut Workspace,
    ) -> Result<()> {
        with_element!(spec.data_type, T => decode_part::<T>(spec, bytes, part, output))
    }

    fn encode<'a>(
        &self,
        chunk: &'a mut Array,
        goal: &Goal,
        workspace: &'a mut Workspace,
    ) -> Result<Encoded<'a>> {
        let Rounding { errors, mode } = round(chunk, goal);
        let bytes = workspace.get::<Vec<u8>>();
        *bytes = with_element!(chunk.data_type(), T => compress::<T>(chunk, mode))?;
        Ok(Encoded { bytes, errors })
    }

    fn padding(&self) -> Padding {
        Padding::Zeros
    }
}

impl Encoding for Pcodec {
    fn codec_name(&self) -> &'static str {
        "pcodec"
    }

    fn accepts(&self) -> Accepts {
        Accepts {
            endian: false,
            sub_byte: false,
            zfp_modes: false,
        }
    }

    fn fit(&self, target: &Target) -> Fit {
        let data_type = target.spec.data_type;
        if target.is_plain() && data_type.size() > 1 && !data_type.is_complex() {
            Fit::Suits
        } else {
            Fit::LacksType
        }
    }

    /// Up to release 3.1, zarr-python scrambles a chunk that it is given in Fortran order. Any
    /// write may do that to a transposed array. To another, only a rare one does, which must not
    /// stop those who ask for this codec from editing it.
    fn stages(&self, target: &Target) -> Stages {
        let was_asked_for = matches!(target.effort, Effort::Quick);
        let is_safe_enough = was_asked_for && target.spec.axes.is_sorted();
        if is_safe_enough || target.spec.long_axes().len() < 2 {
            Stages::only(PcodecCoder::WRITABLE)
        } else {
            Stages::only(PcodecCoder::READ_ONLY)
        }
    }
}

/// How a chunk was rounded.
struct Rounding {
    errors: Errors,
    /// Tells pcodec what most values are now multiples of, if that is known.
    mode: ModeSpec,
}

fn round(chunk: &mut Array, goal: &Goal) -> Rounding {
    if let Limit::Abs(bound) = goal.limit
        && let Some(step) = fieldpack_bound::widest_step(chunk.data_type(), bound)
    {
        return Rounding {
            errors: fieldpack_bound::round_to_multiples(chunk, step, bound, &goal.guards.ordinary),
            mode: ModeSpec::TryFloatMult(step),
        };
    }
    Rounding {
        errors: goal.round(chunk),
        mode: ModeSpec::Auto,
    }
}

fn compress<T: Number + Element>(chunk: &Array, mode: ModeSpec) -> Result<Vec<u8>> {
    let config = ChunkConfig::default().with_mode_spec(mode);
    simple_compress(chunk.values::<T>(), &config).or_damaged("pcodec")
}

fn decode_part<T: Number + Element>(
    spec: &ChunkSpec,
    bytes: &[u8],
    part: &Region,
    output: &mut ViewMut,
) -> Result<()> {
    // A complex element is two numbers.
    let count = spec.byte_size() / size_of::<T>();
    let numbers = decompress::<T>(bytes, count).about("pcodec")?;
    let layout = spec.layout().region(part);
    output.copy_from(&View::new(bytemuck::cast_slice(&numbers), layout));
    Ok(())
}

/// Decodes exactly `count` numbers. Memory grows with what the bytes turn out to hold, whatever the
/// metadata claims.
fn decompress<T: Number>(bytes: &[u8], count: usize) -> Result<Vec<T>> {
    let (file, mut rest) = FileDecompressor::new(bytes).or_damaged("its header")?;
    let mut numbers = Vec::new();
    // pcodec has chunks of its own, which are called pieces here.
    while let DecompressorItem::Chunk(mut piece) =
        file.chunk_decompressor(rest).or_damaged("a piece")?
    {
        let start = numbers.len();
        ensure!(
            piece.n() <= count - start,
            Damaged,
            "it has more than {count} numbers"
        );
        numbers.resize(start + piece.n(), T::default());
        piece.read(&mut numbers[start..]).or_damaged("a piece")?;
        rest = piece.into_src();
    }
    let found = numbers.len();
    ensure!(
        found == count,
        Damaged,
        "it has {found} numbers, not {count}"
    );
    Ok(numbers)
}
