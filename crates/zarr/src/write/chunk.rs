//! Encodes one chunk within its limit.

use fieldpack_array::{Array, Element, Region, View};
use fieldpack_bound::{Errors, Limit, Magnitudes, Survey, Tolerance};
use fieldpack_model::{
    Result, error,
    stream::{native_scalar, zfp_error},
};
use fieldpack_zfp::{self as zfp, Encoder, ErrorBound, Mode, Scalar, with_scalar};
use serde::{Deserialize, Serialize};

use super::Content;
use crate::codec::{Chain, Serializer, blosc, room, zfp::squeezed};

/// The values in one of [`Content::Cubes`].
const CUBE: usize = 64;

/// How one chunk is to be encoded.
#[derive(Clone, Copy)]
pub(super) struct ChunkFormat<'a> {
    pub chain: &'a Chain,
    pub fill: &'a [u8],
    pub content: Content,
    pub limit: Limit,
    pub markers: &'a [f64],
    /// Whether `markers` has the undeclared ones.
    pub is_surveyed: bool,
}

/// What encoding lossy values showed of them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Findings {
    /// The largest errors.
    pub errors: Errors,
    /// Of the values that had not been surveyed before.
    pub survey: Survey,
    /// Of a sample of the values.
    pub magnitudes: Magnitudes,
}

impl Findings {
    /// Takes in those of other values.
    pub fn merge(&mut self, other: &Self) {
        self.errors = self.errors.max(other.errors);
        self.survey.merge(&other.survey);
        self.magnitudes.merge(&other.magnitudes);
    }
}

/// A ZFP stream at the start of a buffer.
#[derive(Clone, Copy)]
struct Stream {
    length: usize,
    errors: Errors,
}

/// One thread's memory for encoding.
#[derive(Default)]
pub(super) struct ChunkEncoder {
    chunk: Array,
    decoded: Array,
    serialized: Vec<u8>,
    /// The ZFP stream that was made last.
    stream: Vec<u8>,
    /// One that is kept while another is tried.
    rival: Vec<u8>,
    blosc: blosc::Workspace,
}

/// ZFP's mode for a limit, where all chunks must have the same.
pub(super) fn zfp_mode(limit: Limit) -> Mode {
    match limit {
        Limit::Abs(tolerance) => Mode::Accuracy(tolerance),
        Limit::Rate(bits) => Mode::Rate(bits),
        Limit::Precision(planes) => Mode::Precision(planes),
        Limit::Exact | Limit::Rel(_) => Mode::Reversible,
    }
}

impl ChunkEncoder {
    /// Appends the chunk of which `values` is the part within the array.
    pub(super) fn encode(
        &mut self,
        format: ChunkFormat,
        values: &View,
        output: &mut Vec<u8>,
        findings: &mut Findings,
    ) -> Result<()> {
        let chain = format.chain;
        let valid = Region::whole(&values.layout().shape);
        let is_zfp = matches!(chain.serializer, Serializer::Zfpy | Serializer::Zfp(_));
        self.chunk.reuse(chain.data_type, &chain.shape, &chain.axes)?;
        let is_numeric = is_zfp || chain.serializer == Serializer::Pcodec;
        for padding in padding(&valid, &chain.shape) {
            let fill = if is_numeric { &[0; 8] } else { format.fill };
            self.chunk.view_mut().region(&padding).fill(fill);
        }
        self.chunk.view_mut().region(&valid).copy_from(values);

        let mut markers = format.markers.to_vec();
        if format.limit != Limit::Exact {
            if !format.is_surveyed {
                let survey = Survey::of(chain.data_type, self.chunk.bytes(), format.markers);
                markers.extend(survey.markers());
                findings.survey.merge(&survey);
            }
            findings.magnitudes.sample(&self.chunk, &markers);
        }
        let format = ChunkFormat { markers: &markers, ..format };

        let errors = if let Some(scalar) = native_scalar(chain.data_type).filter(|_| is_zfp) {
            self.repeat_edges(&valid)?;
            let stream = with_scalar!(scalar, T => self.encode_zfp::<T>(format, &valid))?;
            chain.compress(&self.stream[..stream.length], output, &mut self.blosc)?;
            stream.errors
        } else {
            self.encode_rounded(format, output)?
        };
        findings.errors = findings.errors.max(errors);
        Ok(())
    }

    /// For the codecs that are lossless themselves.
    fn encode_rounded(&mut self, format: ChunkFormat, output: &mut Vec<u8>) -> Result<Errors> {
        let ChunkFormat { chain, limit, markers, .. } = format;
        let step = match (chain.serializer, limit) {
            (Serializer::Pcodec, Limit::Abs(bound)) => {
                fieldpack_bound::widest_step(chain.data_type, bound)
            }
            _ => None,
        };
        let errors = match (limit, step) {
            (Limit::Abs(bound), Some(step)) => {
                fieldpack_bound::round_to_multiples(&mut self.chunk, step, bound, markers)
            }
            _ => fieldpack_bound::round(&mut self.chunk, limit, markers),
        };
        let bytes = chain.serialize(&self.chunk, step, &mut self.serialized)?;
        chain.compress(bytes, output, &mut self.blosc)?;
        Ok(errors)
    }

    /// Repeats the array's last values up to the end of their ZFP blocks. Zeros there would cost
    /// bits, and the fill value could break the bound.
    fn repeat_edges(&mut self, valid: &Region) -> Result<()> {
        let mut filled = valid.clone();
        for (axis, &length) in valid.shape.iter().enumerate() {
            let end = length.next_multiple_of(4).min(self.chunk.shape()[axis]);
            if end > length {
                let edge = Array::copy_of(
                    &self.chunk.view().region(&filled.clone().with_range(axis, length - 1..length)),
                )?;
                for at in length..end {
                    self.chunk
                        .view_mut()
                        .region(&filled.clone().with_range(axis, at..at + 1))
                        .copy_from(&edge.view());
                }
                filled.shape[axis] = end;
            }
        }
        Ok(())
    }

    fn encode_zfp<T: Scalar + Element>(
        &mut self,
        format: ChunkFormat,
        valid: &Region,
    ) -> Result<Stream> {
        let ChunkFormat { chain, limit, markers, .. } = format;
        if let Serializer::Zfp(mode) = chain.serializer {
            let shape = if chain.shape.is_empty() { vec![1] } else { chain.stored_shape() };
            let stream =
                self.attempt::<T>(Encoder::new(mode).header(false), &shape, valid, format)?;
            let refusal = "--codec zfp has one mode for all chunks, and here that loses NaN, a fill marker or the bound";
            return stream.ok_or_else(|| error!(Unsupported, "{refusal}: use --codec zfpy"));
        }
        let shape = header_shape(format);
        let lossy = match limit {
            Limit::Exact => None,
            Limit::Rate(_) | Limit::Precision(_) => {
                self.attempt::<T>(Encoder::new(zfp_mode(limit)), &shape, valid, format)?
            }
            Limit::Abs(bound) => {
                self.fit::<T>(ErrorBound::Absolute(bound), &shape, valid, markers)?
            }
            Limit::Rel(bound) => {
                self.fit::<T>(ErrorBound::Relative(bound), &shape, valid, markers)?
            }
        };
        if let Some(lossy) = lossy {
            // Where values differ greatly in size, keeping the smallest costs more than rounding all.
            let is_poor = 3 * lossy.length > valid.len() * size_of::<T>();
            if !(is_poor && matches!(limit, Limit::Rel(_))) {
                return Ok(lossy);
            }
        }

        std::mem::swap(&mut self.stream, &mut self.rival);
        let errors = fieldpack_bound::round(&mut self.chunk, limit, markers);
        let length = self.write::<T>(Encoder::new(Mode::Reversible), &shape)?.unwrap_or_default();
        match lossy {
            Some(lossy) if lossy.length < length => {
                std::mem::swap(&mut self.stream, &mut self.rival);
                Ok(lossy)
            }
            _ => Ok(Stream { length, errors }),
        }
    }

    /// Returns the stream's length, or `None` if a lossy mode meets NaN or an infinity.
    fn write<T: Scalar + Element>(
        &mut self,
        encoder: Encoder,
        shape: &[usize],
    ) -> Result<Option<usize>> {
        let size = encoder.max_size(<T as Scalar>::TYPE, shape).map_err(zfp_error)?;
        let values = zfp::View::new(self.chunk.values::<T>(), shape).map_err(zfp_error)?;
        match encoder.encode_into(&values, room(&mut self.stream, size)?) {
            Ok(bits) => Ok(Some(padded_length(bits))),
            Err(zfp::Error::NotFinite) => Ok(None),
            Err(cause) => Err(zfp_error(cause)),
        }
    }

    /// Encodes at the loosest tolerance that keeps `bound`, if any does.
    fn fit<T: Scalar + Element>(
        &mut self,
        bound: ErrorBound,
        shape: &[usize],
        valid: &Region,
        markers: &[f64],
    ) -> Result<Option<Stream>> {
        let tolerance = match bound {
            ErrorBound::Absolute(absolute) => Tolerance { absolute, relative: 0.0 },
            ErrorBound::Relative(relative) => Tolerance { absolute: 0.0, relative },
        };
        let values = self.chunk.values::<T>();
        if markers.iter().any(|&marker| could_become(values, marker, tolerance)) {
            return Ok(None);
        }
        let encoder = Encoder::new(Mode::Reversible);
        let size = encoder.max_size(<T as Scalar>::TYPE, shape).map_err(zfp_error)?;
        let values = zfp::View::new(values, shape).map_err(zfp_error)?;
        let fit = match encoder.encode_within(&values, bound, room(&mut self.stream, size)?) {
            Ok(Some(fit)) => fit,
            Ok(None) | Err(zfp::Error::NotFinite) => return Ok(None),
            Err(cause) => return Err(zfp_error(cause)),
        };
        let length = padded_length(fit.end);

        // The search finds only absolute errors, and counts the values that pad partial blocks.
        let chunk_shape = self.chunk.shape();
        let is_reshaped = shape.len() > squeezed(chunk_shape).len();
        let block_length = if is_reshaped { CUBE } else { 4 };
        let mut lengths = valid.shape.iter().zip(chunk_shape);
        let has_whole_blocks =
            lengths.all(|(length, &whole)| whole == 1 || length % block_length == 0);
        if has_whole_blocks && tolerance.relative == 0.0 {
            let errors = Errors { absolute: fit.largest_error, relative: 0.0 };
            return Ok(Some(Stream { length, errors }));
        }
        let errors = self.errors::<T>(Encoder::new(fit.mode), shape, valid, &[])?;
        Ok(errors.map(|errors| Stream { length, errors }))
    }

    /// Encodes in a given mode, if that keeps the limit and all that is special.
    fn attempt<T: Scalar + Element>(
        &mut self,
        encoder: Encoder,
        shape: &[usize],
        valid: &Region,
        format: ChunkFormat,
    ) -> Result<Option<Stream>> {
        let Some(length) = self.write::<T>(encoder, shape)? else { return Ok(None) };
        if encoder.mode() == Mode::Reversible {
            return Ok(Some(Stream { length, errors: Errors::default() }));
        }
        let Some(errors) = self.errors::<T>(encoder, shape, valid, format.markers)? else {
            return Ok(None);
        };
        let keeps_limit = match format.limit {
            Limit::Rate(_) | Limit::Precision(_) => true,
            Limit::Abs(bound) => errors.absolute <= bound,
            Limit::Exact | Limit::Rel(_) => errors.absolute == 0.0,
        };
        Ok(keeps_limit.then_some(Stream { length, errors }))
    }

    /// The errors within the array, unless a value overflows, or a marker is lost or made.
    fn errors<T: Scalar + Element>(
        &mut self,
        encoder: Encoder,
        shape: &[usize],
        valid: &Region,
        markers: &[f64],
    ) -> Result<Option<Errors>> {
        let Self { chunk, decoded, .. } = self;
        let data_type = chunk.data_type();
        decoded.reuse(data_type, chunk.shape(), &chunk.layout().axes())?;
        let originals = zfp::View::new(chunk.values::<T>(), shape).map_err(zfp_error)?;
        let mut output = zfp::ViewMut::new(decoded.values_mut(), shape).map_err(zfp_error)?;
        encoder.reconstruct(&originals, &mut output).map_err(zfp_error)?;
        // What lies outside the array does not count.
        for padding in padding(valid, chunk.shape()) {
            decoded.view_mut().region(&padding).copy_from(&chunk.view().region(&padding));
        }
        let (originals, decoded) = (chunk.bytes(), decoded.bytes());
        Ok(fieldpack_bound::compare(data_type, originals, decoded, Tolerance::ANY, markers).ok())
    }
}

/// The boxes that make up the rest of a chunk of `shape`, whose low corner is `valid`.
fn padding(valid: &Region, shape: &[usize]) -> Vec<Region> {
    let mut boxes = Vec::new();
    let mut rest = Region::whole(shape);
    for (axis, &length) in valid.shape.iter().enumerate() {
        if length < shape[axis] {
            boxes.push(rest.clone().with_range(axis, length..shape[axis]));
            rest.shape[axis] = length;
        }
    }
    boxes
}

/// The shape that ZFP is told, so that its blocks of 4³ are those that the values have.
fn header_shape(format: ChunkFormat) -> Vec<usize> {
    let stored = format.chain.stored_shape();
    let is_in_c_order = format.chain.axes.is_sorted();
    match (format.content, &stored[..], &squeezed(&stored)[..]) {
        (Content::Blocks, &[.., blocks, k, j, i], _) if is_in_c_order => {
            squeezed(&[blocks * k, j, i])
        }
        (Content::Cubes, _, &[length]) if length.is_multiple_of(CUBE) => vec![length / 16, 4, 4],
        (_, _, long_axes) => long_axes.to_vec(),
    }
}

/// zfpy reads whole words of 8 bytes.
fn padded_length(bits: u64) -> usize {
    bits.div_ceil(64) as usize * 8
}

/// Whether any value is `marker`, or is within `tolerance` of it.
#[multiversion::multiversion(targets("x86_64+avx2"))]
fn could_become<T: Element>(values: &[T], marker: f64, tolerance: Tolerance) -> bool {
    let Tolerance { absolute, relative } = tolerance;
    let is_near = |value: f64| (value - marker).abs() <= absolute + relative * value.abs();
    values.iter().fold(false, |any, value| any | is_near(value.to_f64()))
}
