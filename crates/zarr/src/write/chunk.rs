//! Encodes one chunk within its limit.

use fieldpack_array::{Array, Element, Layout, Region, View, with_float};
use fieldpack_model::{
    Result, error,
    stream::{native_scalar, zfp_error},
};
use fieldpack_zfp::{self as zfp, Encoder, ErrorBound, Mode, Scalar, with_scalar};

use super::round::{round, round_to, widest_step};
use crate::{
    bound::{Errors, Limit},
    codec::{Chain, Serializer, blosc, zfp::squeezed},
};

/// All that is the same for the chunks of one array.
#[derive(Clone, Copy)]
pub(super) struct ChunkFormat<'a> {
    pub chain: &'a Chain,
    pub fill: &'a [u8],
    pub markers: &'a [f64],
    /// Whether the first axis counts blocks, each of which ZFP should see on its own.
    pub stacked_blocks: bool,
}

/// One thread's memory for encoding.
#[derive(Default)]
pub(super) struct ChunkEncoder {
    chunk: Array,
    decoded: Array,
    serialized: Vec<u8>,
    streams: [Vec<u8>; 2],
    blosc: blosc::Workspace,
}

impl ChunkEncoder {
    /// Appends the chunk of which `values` is the part within the array.
    pub(super) fn encode(
        &mut self,
        format: ChunkFormat,
        values: &View,
        limit: Limit,
        output: &mut Vec<u8>,
    ) -> Result<Errors> {
        let (chain, valid) = (format.chain, Region::whole(&values.layout().shape));
        let scalar = native_scalar(chain.data_type)
            .filter(|_| matches!(chain.serializer, Serializer::Zfpy | Serializer::Zfp(_)));
        self.chunk.reuse(chain.data_type, &chain.shape, &chain.axes)?;
        if valid.shape != chain.shape {
            let numeric = scalar.is_some() || chain.serializer == Serializer::Pcodec;
            self.chunk.view_mut().fill(if numeric { &[0; 8] } else { format.fill });
        }
        self.chunk.view_mut().region(&valid).copy_from(values);
        let Some(scalar) = scalar else {
            let step = widest_step(chain.data_type, limit)
                .filter(|_| chain.serializer == Serializer::Pcodec);
            let errors = with_float!(chain.data_type, T => match (limit, step) {
                (Limit::Exact, _) => Errors::default(),
                (Limit::Abs(bound), Some(step)) => round_to::<T>(self.chunk.values_mut(), step, bound, format.markers),
                _ => round::<T>(self.chunk.values_mut(), limit, format.markers),
            });
            let bytes = chain.serialize(&self.chunk, step, &mut self.serialized)?;
            return chain.compress(bytes, output, &mut self.blosc).map(|()| errors);
        };
        self.repeat_edges(&valid)?;
        let (length, errors) =
            with_scalar!(scalar, T => self.encode_zfp::<T>(format, &valid, limit))?;
        chain.compress(&self.streams[0][..length], output, &mut self.blosc).map(|()| errors)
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

    /// Leaves the stream in the first buffer, and returns its length.
    fn encode_zfp<T: Scalar + Element>(
        &mut self,
        format: ChunkFormat,
        valid: &Region,
        limit: Limit,
    ) -> Result<(usize, Errors)> {
        let (chain, markers) = (format.chain, format.markers);
        let mut shape = chain.stored_shape();
        if let Serializer::Zfp(mode) = chain.serializer {
            let shape = if shape.is_empty() { vec![1] } else { shape };
            let outcome =
                self.attempt::<T>(Encoder::new(mode).header(false), &shape, valid, limit, markers)?;
            let refusal = "--codec zfp has one mode for all chunks, and here that loses NaN, a fill marker or the bound";
            return outcome.ok_or_else(|| error!(Unsupported, "{refusal}: use --codec zfpy"));
        }
        if format.stacked_blocks && chain.axes.is_sorted() {
            let blocks = shape.remove(0);
            shape[0] *= blocks;
        }
        let shape = squeezed(&shape);
        let lossy = match limit {
            Limit::Exact => None,
            Limit::Mode(mode) => {
                self.attempt::<T>(Encoder::new(mode), &shape, valid, limit, markers)?
            }
            Limit::Abs(_) | Limit::Rel(_) => self.fit::<T>(&shape, valid, limit, markers)?,
        };
        // Where values differ greatly in size, keeping the smallest costs more than rounding all.
        let is_poor = |length: usize| {
            matches!(limit, Limit::Rel(_)) && 3 * length > valid.len() * size_of::<T>()
        };
        if let Some(lossy) = lossy.filter(|lossy| !is_poor(lossy.0)) {
            return Ok(lossy);
        }
        self.streams.swap(0, 1);
        let errors = round::<T>(self.chunk.values_mut(), limit, markers);
        let length = self.write::<T>(Encoder::new(Mode::Reversible), &shape).map_err(zfp_error)?;
        let smaller = lossy.filter(|lossy| lossy.0 < length).inspect(|_| self.streams.swap(0, 1));
        Ok(smaller.unwrap_or((length, errors)))
    }

    fn write<T: Scalar + Element>(
        &mut self,
        encoder: Encoder,
        shape: &[usize],
    ) -> Result<usize, zfp::Error> {
        let stream = room(&mut self.streams[0], encoder.max_size(<T as Scalar>::TYPE, shape)?);
        encoder
            .encode_into(&zfp::View::new(self.chunk.values::<T>(), shape)?, stream)
            .map(padded_length)
    }

    /// Encodes at the loosest tolerance that keeps the limit, if any does.
    fn fit<T: Scalar + Element>(
        &mut self,
        shape: &[usize],
        valid: &Region,
        limit: Limit,
        markers: &[f64],
    ) -> Result<Option<(usize, Errors)>> {
        let (bound, reach) = match limit {
            Limit::Rel(amount) => (ErrorBound::Relative(amount), [0.0, amount]),
            Limit::Abs(amount) => (ErrorBound::Absolute(amount), [amount, 0.0]),
            _ => return Ok(None),
        };
        let values = self.chunk.values::<T>();
        if markers.iter().any(|&marker| could_become(values, marker, reach)) {
            return Ok(None);
        }
        let encoder = Encoder::new(Mode::Reversible);
        let stream = room(
            &mut self.streams[0],
            encoder.max_size(<T as Scalar>::TYPE, shape).map_err(zfp_error)?,
        );
        let fit = match zfp::View::new(values, shape)
            .and_then(|view| encoder.encode_within(&view, bound, stream))
        {
            Ok(Some(fit)) => fit,
            Ok(None) | Err(zfp::Error::NotFinite) => return Ok(None),
            Err(cause) => return Err(zfp_error(cause)),
        };
        // The search counts the copies that pad partial blocks, and only absolute errors.
        let unpadded = valid
            .shape
            .iter()
            .zip(self.chunk.shape())
            .all(|(length, &whole)| whole == 1 || length % 4 == 0);
        if unpadded && reach[1] == 0.0 {
            return Ok(Some((
                padded_length(fit.end),
                Errors { absolute: fit.largest_error, relative: 0.0 },
            )));
        }
        let errors = self.errors::<T>(Encoder::new(fit.mode), shape, valid, &[])?;
        Ok(errors.map(|errors| (padded_length(fit.end), errors)))
    }

    /// Encodes in a given mode, if that keeps the limit and all that is special.
    fn attempt<T: Scalar + Element>(
        &mut self,
        encoder: Encoder,
        shape: &[usize],
        valid: &Region,
        limit: Limit,
        markers: &[f64],
    ) -> Result<Option<(usize, Errors)>> {
        let length = match self.write::<T>(encoder, shape) {
            Err(zfp::Error::NotFinite) => return Ok(None),
            length => length.map_err(zfp_error)?,
        };
        if encoder.mode() == Mode::Reversible {
            return Ok(Some((length, Errors::default())));
        }
        let keeps = |errors: &Errors| match limit {
            Limit::Mode(_) => true,
            Limit::Abs(bound) => errors.absolute <= bound,
            Limit::Exact | Limit::Rel(_) => errors.absolute == 0.0,
        };
        Ok(self
            .errors::<T>(encoder, shape, valid, markers)?
            .filter(keeps)
            .map(|errors| (length, errors)))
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
        let axes = chunk.layout().axes();
        decoded.reuse(chunk.data_type(), chunk.shape(), &axes)?;
        let views = zfp::View::new(chunk.values::<T>(), shape)
            .and_then(|from| Ok((from, zfp::ViewMut::new(decoded.values_mut(), shape)?)));
        views.and_then(|(from, mut to)| encoder.reconstruct(&from, &mut to)).map_err(zfp_error)?;

        let Layout { shape: lengths, strides, .. } = chunk.layout();
        let fastest = (0..lengths.len()).find(|&axis| strides[axis] == 1 && lengths[axis] > 1);
        let (rows, width) = match fastest {
            _ if valid.shape == *lengths => (Region::whole(&[]), valid.len()),
            Some(axis) => (valid.clone().with_range(axis, 0..1), valid.shape[axis]),
            None => (valid.clone(), 1),
        };
        let row = |index: Vec<usize>| {
            let places = chunk.layout().place(&index)..chunk.layout().place(&index) + width;
            compare(&chunk.values::<T>()[places.clone()], &decoded.values::<T>()[places], markers)
        };
        Ok(rows.indices().map(row).try_fold(Errors::default(), |all, row| Some(all.max(row?))))
    }
}

fn room(buffer: &mut Vec<u8>, size: usize) -> &mut [u8] {
    buffer.resize(size.max(buffer.len()), 0);
    buffer
}

/// zfpy reads whole words of 8 bytes.
fn padded_length(bits: u64) -> usize {
    bits.div_ceil(64) as usize * 8
}

/// Whether any value is `marker`, or is within an absolute or a relative `reach` of it.
#[multiversion::multiversion(targets("x86_64+avx2"))]
fn could_become<T: Element>(values: &[T], marker: f64, reach: [f64; 2]) -> bool {
    let is_near = |value: f64| (value - marker).abs() <= reach[0] + reach[1] * value.abs();
    values.iter().fold(false, |any, value| any | is_near(value.to_f64()))
}

#[multiversion::multiversion(targets("x86_64+avx2"))]
fn compare<T: Element>(originals: &[T], decoded: &[T], markers: &[f64]) -> Option<Errors> {
    // Floats without a sign compare as their bits do, and integer maxima vectorise.
    let (mut absolute, mut relative) = (0i64, 0i64);
    for (original, decoded) in originals.iter().zip(decoded) {
        let (error, size) = ((decoded.to_f64() - original.to_f64()).abs(), original.to_f64().abs());
        absolute = absolute.max(error.to_bits() as i64);
        relative = relative.max(if size > 0.0 { (error / size).to_bits() as i64 } else { 0 });
    }
    let differs = |marker: &f64| {
        originals
            .iter()
            .zip(decoded)
            .any(|(a, b)| (a.to_f64() == *marker) != (b.to_f64() == *marker))
    };
    let errors = Errors {
        absolute: f64::from_bits(absolute as u64),
        relative: f64::from_bits(relative as u64).min(f64::MAX),
    };
    (errors.absolute.is_finite() && !markers.iter().any(differs)).then_some(errors)
}
