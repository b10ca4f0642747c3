//! Chooses an array's codecs.

use fieldpack_array::{Array, DataType, Endian, Region};
use fieldpack_model::{
    Field, Result, bail, ensure,
    stream::{native_scalar, zfp_error},
};
use fieldpack_zfp::{Header, Mode};

use super::{
    Codec, WriteOptions,
    chunk::{ChunkEncoder, ChunkFormat},
};
use crate::{
    Bound, Fidelity,
    bound::Limit,
    codec::{
        Chain, Compressor, PackBits, Serializer,
        blosc::{Blosc, Shuffle},
        zfp::squeezed,
    },
};

const SAMPLED_CHUNKS: usize = 8;
const QUICK_BLOSC: i32 = 3;
/// Level 9 gains a few percent more, and takes ten times as long.
const THOROUGH_BLOSC: i32 = 7;
/// `auto` leaves ZFP, which is faster and decodes on a GPU, only for this much less.
const BLOSC_MUST_SHRINK_TO: f64 = 0.85;

impl WriteOptions {
    /// Refuses what contradicts itself, whatever the data.
    pub fn check(&self, bound: Bound) -> Result<()> {
        let (codec, name) = (self.codec, self.codec.name());
        let has_no_endian =
            matches!(codec, Codec::Zfp | Codec::Zfpy | Codec::Pcodec | Codec::Packbits);
        let asks_for_zfp = bound.zfp_mode().is_some()
            || codec == Codec::Auto && matches!(bound, Bound::Abs(_) | Bound::RelRange(_));
        let endian_fits = self.endian.is_none() || !(has_no_endian || asks_for_zfp);
        ensure!(
            endian_fits,
            Usage,
            "--endian belongs to the bytes codec, which ZFP and the like replace: add --codec blosc, zstd or none"
        );
        let is_zfp = matches!(codec, Codec::Auto | Codec::Smallest | Codec::Zfp | Codec::Zfpy);
        ensure!(
            is_zfp || bound.zfp_mode().is_none(),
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

    /// The codecs that `codec` stands for. It must not be one that stands for a choice.
    pub(super) fn chain(
        &self,
        codec: Codec,
        data_type: DataType,
        shape: &[usize],
        fidelity: &Fidelity,
    ) -> Result<Chain> {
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
        chain.serializer = match codec {
            Codec::Zfpy => Serializer::Zfpy,
            Codec::Zfp => Serializer::Zfp(match fidelity.limit(0..fidelity.absolute.len()) {
                Limit::Abs(tolerance) => Mode::Accuracy(tolerance),
                Limit::Mode(mode) => mode,
                Limit::Exact | Limit::Rel(_) => Mode::Reversible,
            }),
            Codec::Pcodec => Serializer::Pcodec,
            Codec::Packbits => Serializer::PackBits(PackBits::whole(&chain)),
            _ => Serializer::Bytes(self.endian.unwrap_or(Endian::Little)),
        };
        chain.compressors = match codec {
            Codec::Blosc => {
                let level =
                    if self.codec == Codec::Smallest { THOROUGH_BLOSC } else { QUICK_BLOSC };
                vec![
                    Compressor::Blosc(Blosc { level, shuffle: Shuffle::Bytes }),
                    Compressor::Crc32c,
                ]
            }
            Codec::Zstd => vec![Compressor::Zstd, Compressor::Crc32c],
            _ => vec![Compressor::Crc32c],
        };
        Ok(chain)
    }

    /// The codecs to choose from, the preferred first. A type that a codec lacks goes to blosc.
    fn candidates(
        &self,
        field: &Field,
        chunk: &[usize],
        fidelity: &Fidelity,
        sparse: bool,
    ) -> Result<Vec<Codec>> {
        let data_type = field.data_type();
        let plain = self.endian.is_none() && self.sub_byte.is_none() && !chunk.is_empty();
        let pcodec_fits = plain && data_type.size() > 1 && data_type.kind() != 'c';
        let Some(scalar) =
            native_scalar(data_type).filter(|_| plain || fidelity.bound.zfp_mode().is_some())
        else {
            return Ok(match self.codec {
                Codec::Smallest if pcodec_fits => vec![Codec::Blosc, Codec::Pcodec],
                Codec::Pcodec if pcodec_fits => vec![Codec::Pcodec],
                Codec::Auto | Codec::Smallest | Codec::Zfp | Codec::Zfpy | Codec::Pcodec => {
                    vec![Codec::Blosc]
                }
                codec => vec![codec],
            });
        };
        let mut candidates = match (self.codec, fidelity.bound) {
            (Codec::Auto | Codec::Smallest, Bound::Rate(_) | Bound::Precision(_)) => {
                vec![Codec::Zfpy]
            }
            (Codec::Auto, _) if field.is_categorical() => vec![Codec::Blosc],
            (Codec::Auto, Bound::Abs(_) | Bound::RelRange(_)) if !sparse => vec![Codec::Zfpy],
            (Codec::Auto, _) => vec![Codec::Zfpy, Codec::Blosc],
            (Codec::Smallest, _) => vec![Codec::Zfpy, Codec::Blosc, Codec::Pcodec],
            (codec, _) => vec![codec],
        };
        let zfp_shape = if self.codec == Codec::Zfp { chunk.to_vec() } else { squeezed(chunk) };
        let mode = fidelity.bound.zfp_mode().unwrap_or(Mode::Reversible);
        let header = Header::new(scalar, &zfp_shape, mode)
            .and_then(|header| header.check_writable())
            .map_err(zfp_error);
        if let (Err(cause), Codec::Zfpy | Codec::Zfp) = (header, candidates[0]) {
            if matches!(self.codec, Codec::Zfp | Codec::Zfpy) || fidelity.bound.zfp_mode().is_some()
            {
                bail!(Usage, "ZFP cannot take chunks of {chunk:?}: {cause}");
            }
            candidates[0] = Codec::Blosc;
            candidates.dedup();
        }
        Ok(candidates)
    }

    /// Chooses by encoding some chunks of `field`. `format` has any chain of the right shape.
    pub(super) fn choose(
        &self,
        field: &Field,
        format: ChunkFormat,
        fidelity: &Fidelity,
    ) -> Result<Codec> {
        let chunk = &format.chain.shape[format.chain.shape.len() - field.shape().len()..];
        let occupied = field.occupied(chunk)?;
        let candidates =
            self.candidates(field, &format.chain.shape, fidelity, occupied.is_some())?;
        if let [only] = candidates[..] {
            return Ok(only);
        }
        let chains = candidates
            .iter()
            .map(|&codec| self.chain(codec, field.data_type(), &format.chain.shape, fidelity));
        let chains = chains.collect::<Result<Vec<_>>>()?;
        let whole = Region::whole(field.shape());
        let (grid, mut outputs) = (whole.cells(chunk), vec![Vec::new(); chains.len()]);
        let count = occupied.as_ref().map_or(grid.len(), Vec::len);
        let (mut values, mut encoder) = (Array::default(), ChunkEncoder::default());
        for sample in 0..count.min(SAMPLED_CHUNKS) {
            // Steps of the golden ratio spread out without falling in step with the grid.
            let at = if count <= SAMPLED_CHUNKS {
                sample
            } else {
                ((0.5 + sample as f64 * 0.618_034).fract() * count as f64) as usize
            };
            let index =
                occupied.as_ref().map_or_else(|| grid.index_at(at), |cells| cells[at].clone());
            let region = Region::cell(&index, chunk).intersect(&whole);
            field.read_reusing(&region, &mut values)?;
            let values = super::array::with_time_axis(values.view(), format.chain);
            let limit =
                fidelity.limit(field.component_axis().map_or(0..1, |axis| region.range(axis)));
            for (chain, output) in chains.iter().zip(&mut outputs) {
                encoder.encode(ChunkFormat { chain, ..format }, &values, limit, output)?;
            }
        }
        let cost = |&at: &usize| {
            let handicap =
                if self.codec == Codec::Auto && at > 0 { BLOSC_MUST_SHRINK_TO } else { 1.0 };
            (outputs[at].len() as f64 / handicap) as u64
        };
        Ok(candidates[(0..candidates.len()).min_by_key(cost).unwrap_or(0)])
    }
}
