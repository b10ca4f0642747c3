//! Chooses an array's codecs.

use fieldpack_array::{
    Array, DataType, Endian, NumberKind, Region, Shuffle,
    stream::{native_scalar, zfp_error},
};
use fieldpack_bound::{Bound, Fidelity, Limit};
use fieldpack_dataset::{Field, markers::Extremes};
use fieldpack_runtime::{Result, bail, ensure};
use fieldpack_zfp::Header;
use serde::{Deserialize, Serialize};

use super::{
    ArrayLayout, ArrayWriter, Codec, Content, Findings, WriteOptions,
    chunk::{ChunkEncoder, zfp_mode},
};
use crate::codec::{Chain, Compressor, PackBits, Serializer, blosc::Blosc, zfp::squeezed};

const MOST_SAMPLES: usize = 8;
/// Sampling reads about this fraction of an array, between the least and the most samples.
const SAMPLED_SHARE: usize = 64;
/// Level 3 gains about 1% on shuffled numbers, and takes half as long again.
const QUICK_BLOSC: i32 = 1;
/// Level 9 gains a few percent more, and takes ten times as long.
const THOROUGH_BLOSC: i32 = 7;

/// What a [`Codec`] comes to for one array, once any choice is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Encoding {
    Zfpy,
    Zfp,
    BloscBits,
    BloscBytes,
    Zstd,
    Pcodec,
    Packbits,
    None,
}

impl Encoding {
    pub(super) fn codec(self) -> Codec {
        match self {
            Self::Zfpy => Codec::Zfpy,
            Self::Zfp => Codec::Zfp,
            Self::BloscBits | Self::BloscBytes => Codec::Blosc,
            Self::Zstd => Codec::Zstd,
            Self::Pcodec => Codec::Pcodec,
            Self::Packbits => Codec::Packbits,
            Self::None => Codec::None,
        }
    }
}

/// An encoding that is being tried on samples.
struct Trial {
    encoding: Encoding,
    chain: Chain,
    /// Its size counts this many times, so that a slower encoding must be clearly smaller to win.
    handicap: f64,
    size: usize,
}

impl Trial {
    fn cost(&self) -> f64 {
        self.handicap * self.size as f64
    }
}

impl WriteOptions {
    /// Refuses what contradicts itself, whatever the data.
    pub fn check(&self, bound: Bound) -> Result<()> {
        let (codec, name) = (self.codec, self.codec.name());
        let has_no_endian = matches!(
            codec,
            Codec::Zfp | Codec::Zfpy | Codec::Pcodec | Codec::Packbits
        );
        let asks_for_zfp = bound.is_zfp_mode()
            || codec == Codec::Auto && matches!(bound, Bound::Abs(_) | Bound::RelRange(_));
        let endian_fits = self.endian.is_none() || !(has_no_endian || asks_for_zfp);
        ensure!(
            endian_fits,
            Usage,
            "--endian belongs to the bytes codec, which ZFP and the like replace: add --codec blosc, zstd or none"
        );
        let is_zfp = matches!(
            codec,
            Codec::Auto | Codec::Smallest | Codec::Zfp | Codec::Zfpy
        );
        ensure!(
            is_zfp || !bound.is_zfp_mode(),
            Usage,
            "{bound} is a mode of ZFP, so it cannot go with --codec {name}"
        );
        let per_chunk = codec == Codec::Zfp && matches!(bound, Bound::RelValue(_));
        ensure!(
            !per_chunk,
            Usage,
            "--codec zfp has one mode for all chunks, so it cannot keep {bound}: use --codec zfpy"
        );
        let small_fits =
            bound == Bound::Lossless && !matches!(codec, Codec::Zfp | Codec::Zfpy | Codec::Pcodec);
        ensure!(
            self.sub_byte.is_none() || small_fits,
            Usage,
            "a sub-byte type is exact, and goes with neither a bound nor ZFP or pcodec"
        );
        Ok(())
    }

    /// The codecs of a chunk.
    pub(super) fn chain(
        &self,
        encoding: Encoding,
        data_type: DataType,
        layout: &ArrayLayout,
    ) -> Result<Chain> {
        let shape = &layout.chunk;
        let mut chain = Chain {
            axes: self.order.axes(shape.len())?,
            ..Chain::plain(data_type, self.sub_byte, shape)
        };
        if let Some(small) = self.sub_byte {
            ensure!(
                small.data_type == data_type,
                Usage,
                "{} is stored from {}, not from {data_type}",
                small.name(),
                small.data_type
            );
        }
        chain.serializer = match encoding {
            Encoding::Zfpy => Serializer::Zfpy,
            Encoding::Zfp => Serializer::Zfp(zfp_mode(layout.limit)),
            Encoding::Pcodec => Serializer::Pcodec,
            Encoding::Packbits => Serializer::PackBits(PackBits::whole(&chain)),
            _ => Serializer::Bytes(self.endian.unwrap_or(Endian::Little)),
        };
        let level = if self.codec == Codec::Smallest {
            THOROUGH_BLOSC
        } else {
            QUICK_BLOSC
        };
        let compressor = match encoding {
            Encoding::BloscBits => Some(Compressor::Blosc(Blosc {
                level,
                shuffle: Shuffle::Bits,
            })),
            Encoding::BloscBytes => Some(Compressor::Blosc(Blosc {
                level,
                shuffle: Shuffle::Bytes,
            })),
            Encoding::Zstd => Some(Compressor::Zstd),
            _ => None,
        };
        chain.compressors = compressor.into_iter().chain([Compressor::Crc32c]).collect();
        Ok(chain)
    }

    /// The encodings to choose from, the preferred first. A type that a codec lacks goes to blosc.
    fn candidates(
        &self,
        layout: &ArrayLayout,
        field: &Field,
        bound: Bound,
    ) -> Result<Vec<Encoding>> {
        use Encoding::{BloscBits, BloscBytes, Pcodec, Zfp, Zfpy};

        let data_type = field.data_type();
        let is_plain = self.endian.is_none() && self.sub_byte.is_none() && !layout.chunk.is_empty();
        let is_part_of_mesh = matches!(layout.content, Content::Overview | Content::Cubes);
        let mut candidates = match (self.codec, bound) {
            (Codec::Auto | Codec::Smallest, _) if bound.is_zfp_mode() => vec![Zfpy],
            (Codec::Auto, _) if field.is_categorical() => vec![BloscBits, BloscBytes],
            (Codec::Auto, Bound::Abs(_) | Bound::RelRange(_)) => vec![Zfpy, BloscBits, BloscBytes],
            (Codec::Auto, Bound::RelValue(_)) if is_part_of_mesh => vec![BloscBits],
            (Codec::Auto, _) => vec![BloscBits, BloscBytes, Zfpy],
            (Codec::Smallest, _) => vec![Zfpy, BloscBytes, BloscBits, Pcodec],
            (Codec::Blosc, _) => vec![BloscBits, BloscBytes],
            (Codec::Zfpy, _) => vec![Zfpy],
            (Codec::Zfp, _) => vec![Zfp],
            (Codec::Pcodec, _) => vec![Pcodec],
            (Codec::Zstd, _) => vec![Encoding::Zstd],
            (Codec::Packbits, _) => vec![Encoding::Packbits],
            (Codec::None, _) => vec![Encoding::None],
        };

        let mut zfp_fits = false;
        if let Some(scalar) = native_scalar(data_type).filter(|_| is_plain || bound.is_zfp_mode()) {
            let chunk = &layout.chunk;
            let shape = if self.codec == Codec::Zfp {
                chunk.clone()
            } else {
                squeezed(chunk)
            };
            let limit = if bound.is_zfp_mode() {
                layout.limit
            } else {
                Limit::Exact
            };
            let header = Header::new(scalar, &shape, zfp_mode(limit));
            match header.and_then(|header| header.check_writable()) {
                Ok(()) => zfp_fits = true,
                Err(cause) if matches!(candidates[..], [Zfpy | Zfp]) => {
                    bail!(
                        Usage,
                        "ZFP cannot take chunks of {chunk:?}: {}",
                        zfp_error(cause)
                    )
                }
                Err(_) => {}
            }
        }
        candidates.retain(|encoding| match encoding {
            Zfpy | Zfp => zfp_fits,
            Pcodec => is_plain && data_type.size() > 1 && data_type.kind() != NumberKind::Complex,
            _ => true,
        });
        if candidates.is_empty() {
            candidates = vec![BloscBits, BloscBytes];
        }
        Ok(candidates)
    }

    /// How many times its size an encoding counts for, beside the `preferred` one.
    fn handicap(&self, encoding: Encoding, preferred: Encoding, bound: Bound) -> f64 {
        match (preferred, encoding, bound) {
            _ if self.codec == Codec::Smallest || encoding == preferred => 1.0,
            // ZFP also decodes on a GPU.
            (Encoding::Zfpy, Encoding::BloscBits, _) => 1.15,
            (Encoding::Zfpy, _, _) => 1.2,
            // Under this bound the others take three times as long as a shuffle of bits.
            (_, _, Bound::RelValue(_)) => 1.15,
            _ => 1.05,
        }
    }

    /// Chooses by encoding some chunks of `field`. `array` has any encoding.
    pub(super) fn choose(
        &self,
        array: &ArrayWriter,
        field: &Field,
        fidelity: &Fidelity,
    ) -> Result<Encoding> {
        let layout = &array.layout;
        let candidates = self.candidates(layout, field, fidelity.bound)?;
        let preferred = candidates[0];
        if candidates.len() == 1 {
            return Ok(preferred);
        }
        let samples = self.samples(array, field)?;
        // On a whole grid of ordinary values, ZFP under an absolute bound is fast and never far off.
        let is_zfp_at_home = self.codec == Codec::Auto
            && preferred == Encoding::Zfpy
            && layout.content == Content::Grid
            && !samples
                .iter()
                .any(|(_, values)| is_awkward_for_zfp(values, fidelity));
        if is_zfp_at_home {
            return Ok(preferred);
        }

        let mut trials = Vec::new();
        for encoding in candidates {
            let chain = self.chain(encoding, field.data_type(), layout)?;
            let handicap = self.handicap(encoding, preferred, fidelity.bound);
            trials.push(Trial {
                encoding,
                chain,
                handicap,
                size: 0,
            });
        }
        let mut encoder = ChunkEncoder::default();
        let mut encoded = Vec::new();
        for (region, values) in &samples {
            for trial in &mut trials {
                let format = array.format(&trial.chain, region, field, fidelity);
                encoded.clear();
                encoder.encode(
                    format,
                    &values.view(),
                    &mut encoded,
                    &mut Findings::default(),
                )?;
                trial.size += encoded.len();
            }
            drop_the_hopeless(&mut trials, values.bytes().len());
            if trials.len() == 1 {
                break;
            }
        }
        let best = trials.iter().min_by(|a, b| a.cost().total_cmp(&b.cost()));
        Ok(best.map_or(preferred, |trial| trial.encoding))
    }

    /// Chunks from all over one step of the array, and where each is.
    ///
    /// A chunk costs the source all of its own chunks that it cuts through. Where those are many or
    /// large, fewer such boxes are read, and several samples are taken from each.
    fn samples(&self, array: &ArrayWriter, field: &Field) -> Result<Vec<(Region, Array)>> {
        let chunk = &array.layout.chunk;
        let mut box_shape = chunk.clone();
        for (side, granule) in box_shape
            .iter_mut()
            .rev()
            .zip(field.tiling().granule.iter().rev())
        {
            *side = granule.next_multiple_of(*side);
        }
        let whole = Region::whole(&array.metadata.shape);
        let wanted = if self.codec == Codec::Smallest {
            MOST_SAMPLES
        } else {
            3
        };
        let fewest_boxes = if box_shape == *chunk { wanted } else { 1 };
        let affordable = whole.cells(&box_shape).len() / SAMPLED_SHARE;
        let boxes = whole.spread_tiles(&box_shape, affordable.clamp(fewest_boxes, MOST_SAMPLES));

        let mut samples = Vec::new();
        let mut buffer = Array::default();
        for outer in &boxes {
            let values = array.read(outer, field, &mut buffer)?;
            for region in outer.spread_tiles(chunk, wanted.div_ceil(boxes.len())) {
                let sample = Array::copy_of(&values.region(&region.relative_to(outer)))?;
                samples.push((region, sample));
            }
        }
        Ok(samples)
    }
}

/// Whether a chunk is likely to need ZFP's reversible mode. It does if some values are not ordinary,
/// or if none is negative and an error could take one to zero.
fn is_awkward_for_zfp(values: &Array, fidelity: &Fidelity) -> bool {
    let survey = fieldpack_bound::survey(values.data_type(), values.bytes(), &fidelity.ordinary);
    let is_masked = !survey.markers().is_empty()
        || !values
            .to_f64()
            .into_iter()
            .all(|value| fidelity.ordinary.contains(value));
    let reach = fidelity.largest_absolute().unwrap_or(0.0);
    let is_near_zero = |range: Extremes| (0.0..=reach).contains(&range.min) && range.max > 0.0;
    is_masked || !fidelity.has_negatives() && survey.extremes_without(&[]).is_some_and(is_near_zero)
}

/// Stops trying what is far behind, once the samples have held more than a few constants.
fn drop_the_hopeless(trials: &mut Vec<Trial>, sample_size: usize) {
    const FAR_BEHIND: f64 = 1.15;
    let best = trials.iter().map(Trial::cost).fold(f64::INFINITY, f64::min);
    if best > sample_size as f64 / 16.0 {
        trials.retain(|trial| trial.cost() <= FAR_BEHIND * best);
    }
}
