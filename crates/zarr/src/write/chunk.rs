//! Encodes one chunk within its limit.

use fieldpack_array::{
    Array, Element, Region, View,
    stream::{native_scalar, zfp_error},
};
use fieldpack_bound::{Differences, Errors, Fidelity, Limit, Magnitudes, Tolerance};
use fieldpack_dataset::{
    ValidRange,
    markers::{Ordinary, Survey},
};
use fieldpack_runtime::{Result, error};
use fieldpack_zfp::{self as zfp, Encoder, ErrorBound, Mode, Scalar, with_scalar};
use serde::{Deserialize, Serialize};

use super::{Content, nudge::Distributions};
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
    pub fidelity: &'a Fidelity,
}

/// What must hold for a chunk's values besides its limit.
struct Guards {
    /// With the undeclared markers.
    ordinary: Ordinary,
    /// The least ordinary value, if no value may turn negative. Unless that is itself negative,
    /// zeros must also stay zero.
    least: Option<f64>,
}

impl Guards {
    /// Whether an error of up to `reach` could break one. Those of markers are left aside.
    fn are_within(&self, reach: f64) -> bool {
        self.ordinary.valid_range != ValidRange::ALL
            || self.least.is_some_and(|least| least <= reach)
    }

    fn allow(&self, differences: Differences) -> bool {
        self.least.is_none() || !(differences.turns_negative || differences.breaks_signs())
    }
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
    differences: Differences,
}

impl Stream {
    fn with_errors(length: usize, errors: Errors) -> Self {
        Self {
            length,
            differences: Differences {
                errors,
                ..Differences::default()
            },
        }
    }
}

/// One thread's memory for encoding.
#[derive(Default)]
pub(super) struct ChunkEncoder {
    chunk: Array,
    nudged: Array,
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
        self.chunk
            .reuse(chain.data_type, &chain.shape, &chain.axes)?;
        self.chunk.view_mut().region(&valid).copy_from(values);
        let guards = self.guards(format, &valid, findings);
        let is_numeric = is_zfp || chain.serializer == Serializer::Pcodec;
        self.pad(&valid, if is_numeric { &[0; 8] } else { format.fill });

        let errors = if let Some(scalar) = native_scalar(chain.data_type).filter(|_| is_zfp) {
            self.repeat_edges(&valid)?;
            let stream = with_scalar!(scalar, T => self.encode_zfp::<T>(format, &guards, &valid))?;
            chain.compress(&self.stream[..stream.length], output, &mut self.blosc)?;
            stream.differences.errors
        } else {
            self.encode_rounded(format, &guards.ordinary, output)?
        };
        findings.errors = findings.errors.max(errors);
        Ok(())
    }

    /// Fills the part of the chunk that is outside the array.
    fn pad(&mut self, valid: &Region, element: &[u8]) {
        for padding in padding(valid, self.chunk.shape()) {
            self.chunk.view_mut().region(&padding).fill(element);
        }
    }

    /// Surveys a lossy chunk, unless all is known from the survey of its variable.
    fn guards(&mut self, format: ChunkFormat, valid: &Region, findings: &mut Findings) -> Guards {
        let fidelity = format.fidelity;
        let mut guards = Guards {
            ordinary: fidelity.ordinary.clone(),
            least: None,
        };
        if format.limit == Limit::Exact {
            return guards;
        }
        let data_type = self.chunk.data_type();
        self.pad(valid, &data_type.float_bytes(f64::NAN));
        // Rounding and a relative limit keep signs by themselves.
        let is_zfp = matches!(
            format.chain.serializer,
            Serializer::Zfpy | Serializer::Zfp(_)
        );
        let has_free_signs = fidelity.has_negatives() && !format.content.keeps_signs();
        let risks_signs = is_zfp && !matches!(format.limit, Limit::Rel(_)) && !has_free_signs;
        if fidelity.survey.is_none() || risks_signs {
            let survey = fieldpack_bound::survey(data_type, self.chunk.bytes(), &guards.ordinary);
            if fidelity.survey.is_none() {
                guards.ordinary.exclude(&survey.markers());
                findings.survey.merge(&survey);
            }
            // One negative value here shows that the variable has some. Without any, it may have none.
            if let Some(range) = survey.extremes_without(&guards.ordinary.markers)
                && risks_signs
                && (range.min != 0.0 || range.max != 0.0)
                && (range.min >= 0.0 || format.content.keeps_signs())
            {
                guards.least = Some(range.min);
            }
        }
        findings.magnitudes.sample(&self.chunk, &guards.ordinary);
        guards
    }

    /// For the codecs that are lossless themselves.
    fn encode_rounded(
        &mut self,
        format: ChunkFormat,
        ordinary: &Ordinary,
        output: &mut Vec<u8>,
    ) -> Result<Errors> {
        let ChunkFormat { chain, limit, .. } = format;
        let step = match (chain.serializer, limit) {
            (Serializer::Pcodec, Limit::Abs(bound)) => {
                fieldpack_bound::widest_step(chain.data_type, bound)
            }
            _ => None,
        };
        let errors = match (limit, step) {
            (Limit::Abs(bound), Some(step)) => {
                fieldpack_bound::round_to_multiples(&mut self.chunk, step, bound, ordinary)
            }
            _ => fieldpack_bound::round(&mut self.chunk, limit, ordinary),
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
                    &self
                        .chunk
                        .view()
                        .region(&filled.clone().with_range(axis, length - 1..length)),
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
        guards: &Guards,
        valid: &Region,
    ) -> Result<Stream> {
        let ChunkFormat {
            chain, mut limit, ..
        } = format;
        if let Serializer::Zfp(mode) = chain.serializer {
            return self.encode_in_one_mode::<T>(mode, format, guards, valid);
        }
        let shape = header_shape(format);
        let mut lossy = match limit {
            Limit::Exact => None,
            Limit::Rate(_) | Limit::Precision(_) => self.attempt::<T>(
                Encoder::new(zfp_mode(limit)),
                &shape,
                valid,
                &guards.ordinary,
            )?,
            Limit::Abs(bound) if guards.least.is_some_and(|least| least < 0.0) => {
                self.fit_above_zero::<T>(bound, &shape, &guards.ordinary)?
            }
            Limit::Abs(bound) => {
                self.fit::<T>(ErrorBound::Absolute(bound), &shape, valid, guards)?
            }
            Limit::Rel(bound) => {
                self.fit::<T>(ErrorBound::Relative(bound), &shape, valid, guards)?
            }
        };
        let unfit = lossy.take_if(|stream| !guards.allow(stream.differences));
        if let (Some(unfit), Limit::Rate(_) | Limit::Precision(_)) = (unfit, limit) {
            // These modes have no bound to round within, so the error that they made stands for one.
            limit = Limit::Abs(unfit.differences.errors.absolute);
        }
        if let Some(lossy) = lossy {
            // Where values differ greatly in size, keeping the smallest costs more than rounding all.
            let is_poor = 3 * lossy.length > valid.len() * size_of::<T>();
            if !(is_poor && matches!(limit, Limit::Rel(_))) {
                return Ok(lossy);
            }
        }

        std::mem::swap(&mut self.stream, &mut self.rival);
        let errors = fieldpack_bound::round(&mut self.chunk, limit, &guards.ordinary);
        let length = write_stream::<T>(
            &self.chunk,
            Encoder::new(Mode::Reversible),
            &shape,
            &mut self.stream,
        )?
        .unwrap_or_default();
        match lossy {
            Some(lossy) if lossy.length < length => {
                std::mem::swap(&mut self.stream, &mut self.rival);
                Ok(lossy)
            }
            _ => Ok(Stream::with_errors(length, errors)),
        }
    }

    /// For the registered codec, which has no header and so nothing to fall back on.
    fn encode_in_one_mode<T: Scalar + Element>(
        &mut self,
        mode: Mode,
        format: ChunkFormat,
        guards: &Guards,
        valid: &Region,
    ) -> Result<Stream> {
        let chain = format.chain;
        let shape = if chain.shape.is_empty() {
            vec![1]
        } else {
            chain.stored_shape()
        };
        let stream = self.attempt::<T>(
            Encoder::new(mode).header(false),
            &shape,
            valid,
            &guards.ordinary,
        )?;
        let allowed = match format.limit {
            Limit::Rate(_) | Limit::Precision(_) => f64::MAX,
            Limit::Abs(bound) => bound,
            Limit::Exact | Limit::Rel(_) => 0.0,
        };
        let lost = match stream {
            None => "loses NaN or a fill marker, or crosses the valid range",
            Some(stream) if stream.differences.errors.absolute > allowed => "loses the bound",
            Some(stream) if !guards.allow(stream.differences) => {
                "loses zeros or makes negative values"
            }
            Some(stream) => return Ok(stream),
        };
        Err(error!(
            Unsupported,
            "--codec zfp has one mode for all chunks, and here that {lost}: use --codec zfpy"
        ))
    }

    /// Encodes at the loosest tolerance that keeps `bound`, if any does.
    fn fit<T: Scalar + Element>(
        &mut self,
        bound: ErrorBound,
        shape: &[usize],
        valid: &Region,
        guards: &Guards,
    ) -> Result<Option<Stream>> {
        let tolerance = match bound {
            ErrorBound::Absolute(absolute) => Tolerance {
                absolute,
                relative: 0.0,
            },
            ErrorBound::Relative(relative) => Tolerance {
                absolute: 0.0,
                relative,
            },
        };
        let values = self.chunk.values::<T>();
        if guards
            .ordinary
            .markers
            .iter()
            .any(|&marker| could_become(values, marker, tolerance))
        {
            return Ok(None);
        }
        let encoder = Encoder::new(Mode::Reversible);
        let size = encoder
            .max_size(<T as Scalar>::TYPE, shape)
            .map_err(zfp_error)?;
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
        if has_whole_blocks && tolerance.relative == 0.0 && !guards.are_within(fit.largest_error) {
            let errors = Errors {
                absolute: fit.largest_error,
                relative: 0.0,
            };
            return Ok(Some(Stream::with_errors(length, errors)));
        }
        let found =
            self.differences::<T>(Encoder::new(fit.mode), shape, valid, &guards.ordinary)?;
        Ok(found.map(|differences| Stream {
            length,
            differences,
        }))
    }

    /// Encodes distributions within `bound` so that no value turns negative, if that can be done.
    fn fit_above_zero<T: Scalar + Element>(
        &mut self,
        bound: f64,
        shape: &[usize],
        ordinary: &Ordinary,
    ) -> Result<Option<Stream>> {
        let Self {
            chunk,
            nudged,
            decoded,
            stream,
            ..
        } = self;
        let data_type = chunk.data_type();
        for array in [&mut *nudged, &mut *decoded] {
            array.reuse(data_type, chunk.shape(), &chunk.layout().axes())?;
        }
        let block_size = chunk.shape().iter().rev().take(3).product();
        let distributions = Distributions::<T> {
            values: chunk.values(),
            shape,
            block_size,
            bound,
        };
        let Some(mode) = distributions.find_input(nudged.values_mut(), decoded.values_mut())?
        else {
            return Ok(None);
        };
        let tolerance = Tolerance {
            absolute: bound,
            relative: 0.0,
        };
        let Ok(differences) = fieldpack_bound::compare(
            data_type,
            chunk.bytes(),
            decoded.bytes(),
            tolerance,
            ordinary,
        ) else {
            return Ok(None);
        };
        let length = write_stream::<T>(nudged, Encoder::new(mode), shape, stream)?;
        Ok(length.map(|length| Stream {
            length,
            differences,
        }))
    }

    /// Encodes in a given mode, if that keeps all that is not ordinary.
    fn attempt<T: Scalar + Element>(
        &mut self,
        encoder: Encoder,
        shape: &[usize],
        valid: &Region,
        ordinary: &Ordinary,
    ) -> Result<Option<Stream>> {
        let Some(length) = write_stream::<T>(&self.chunk, encoder, shape, &mut self.stream)? else {
            return Ok(None);
        };
        if encoder.mode() == Mode::Reversible {
            return Ok(Some(Stream::with_errors(length, Errors::default())));
        }
        let found = self.differences::<T>(encoder, shape, valid, ordinary)?;
        Ok(found.map(|differences| Stream {
            length,
            differences,
        }))
    }

    /// Those within the array, unless a value that is not ordinary is lost or made.
    fn differences<T: Scalar + Element>(
        &mut self,
        encoder: Encoder,
        shape: &[usize],
        valid: &Region,
        ordinary: &Ordinary,
    ) -> Result<Option<Differences>> {
        let Self { chunk, decoded, .. } = self;
        let data_type = chunk.data_type();
        decoded.reuse(data_type, chunk.shape(), &chunk.layout().axes())?;
        let originals = zfp::View::new(chunk.values::<T>(), shape).map_err(zfp_error)?;
        let mut output = zfp::ViewMut::new(decoded.values_mut(), shape).map_err(zfp_error)?;
        encoder
            .reconstruct(&originals, &mut output)
            .map_err(zfp_error)?;
        // What lies outside the array does not count.
        for padding in padding(valid, chunk.shape()) {
            decoded
                .view_mut()
                .region(&padding)
                .copy_from(&chunk.view().region(&padding));
        }
        let (originals, decoded) = (chunk.bytes(), decoded.bytes());
        Ok(fieldpack_bound::compare(data_type, originals, decoded, Tolerance::ANY, ordinary).ok())
    }
}

/// Returns the stream's length, or `None` if a lossy mode meets NaN or an infinity.
fn write_stream<T: Scalar + Element>(
    values: &Array,
    encoder: Encoder,
    shape: &[usize],
    stream: &mut Vec<u8>,
) -> Result<Option<usize>> {
    let size = encoder
        .max_size(<T as Scalar>::TYPE, shape)
        .map_err(zfp_error)?;
    let values = zfp::View::new(values.values::<T>(), shape).map_err(zfp_error)?;
    match encoder.encode_into(&values, room(stream, size)?) {
        Ok(bits) => Ok(Some(padded_length(bits))),
        Err(zfp::Error::NotFinite) => Ok(None),
        Err(cause) => Err(zfp_error(cause)),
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
    values
        .iter()
        .fold(false, |any, value| any | is_near(value.to_f64()))
}
