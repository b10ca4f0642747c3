//! From arrays to streams.

use bytemuck::{cast_slice, cast_slice_mut};

use crate::{
    Decoder, Error, Header, Mode, Scalar, ScalarType, SimdPath, View, ViewMut,
    kernel::{
        encode::{Blocks, Encode, Reconstruct, Sink},
        fit::EncodeWithin,
        walk::Walk,
    },
    simd::Job,
    threads,
};

/// How far a decoded value may be from the original.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ErrorBound {
    /// By this much.
    Absolute(f64),
    /// By this fraction of the original's magnitude, so that zeros stay exact.
    Relative(f64),
}

/// The outcome of [`Encoder::encode_within`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fit {
    /// The mode that was found.
    pub mode: Mode,
    /// The bit at which the stream ends.
    pub end: u64,
    /// The largest absolute error, counting the copies that pad partial blocks.
    pub largest_error: f64,
}

/// Settings for encoding. By default a stream has a header, and is made by one thread.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Encoder {
    mode: Mode,
    header: bool,
    start_bit: u64,
    threads: usize,
    simd: Option<SimdPath>,
}

impl Encoder {
    /// An encoder for `mode`.
    pub fn new(mode: Mode) -> Self {
        Self {
            mode,
            header: true,
            start_bit: 0,
            threads: 1,
            simd: None,
        }
    }

    /// The mode that it was made for.
    pub fn mode(&self) -> Mode {
        self.mode
    }

    /// Whether the stream begins with its type, shape and mode.
    pub fn header(self, header: bool) -> Self {
        Self { header, ..self }
    }

    /// The bit of the output at which the stream begins. Earlier bits are kept.
    pub fn start_bit(self, start_bit: u64) -> Self {
        Self { start_bit, ..self }
    }

    /// The most threads to use. The stream does not depend on it.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// Runs on `path` instead of [`SimdPath::selected`].
    pub fn simd(self, path: SimdPath) -> Self {
        Self {
            simd: Some(path),
            ..self
        }
    }

    /// The most bytes that an array of this type and shape can take, padding included.
    pub fn max_size(&self, scalar: ScalarType, shape: &[usize]) -> Result<usize, Error> {
        let header = Header::new(scalar, shape, self.mode)?;
        let blocks = header.block_count() as u128 * u128::from(header.format().max_bits);
        let bits = u128::from(self.start_bit) + u128::from(Header::MAX_BITS) + blocks;
        usize::try_from(bits.div_ceil(64) * 8).map_err(|_| Error::OutputTooSmall)
    }

    /// The stream of `array`, padded to a multiple of 8 bytes as libzfp's is.
    pub fn encode<T: Scalar>(&self, array: &View<T>) -> Result<Vec<u8>, Error> {
        let size = self.max_size(T::TYPE, &array.shape())?;
        let mut stream = bytemuck::try_zeroed_vec(size).map_err(|()| Error::OutOfMemory(size))?;
        let end = self.encode_into(array, &mut stream)?;
        stream.truncate(end.div_ceil(64) as usize * 8);
        stream.shrink_to_fit();
        Ok(stream)
    }

    /// Writes the stream of `array`, and returns the bit at which it ends. Zeros follow up to a
    /// multiple of 8 bytes, and perhaps 16 bytes further, as far as `output` goes.
    pub fn encode_into<T: Scalar>(&self, array: &View<T>, output: &mut [u8]) -> Result<u64, Error> {
        let path = SimdPath::resolve(self.simd)?;
        let header = Header::new(T::TYPE, &array.shape(), self.mode)?;
        let position = if self.header {
            header.write(output, self.start_bit)?
        } else {
            self.start_bit
        };
        let (format, mut sink) = (
            header.format(),
            Sink {
                bytes: output,
                position,
            },
        );
        threads::encode(
            &format,
            header.block_count(),
            self.threads,
            &mut sink,
            |range, sink| {
                let walk = Walk::range(array.layout.shape, range);
                let values = cast_slice(array.values);
                Encode(
                    Blocks {
                        format: &format,
                        values,
                        layout: array.layout,
                        walk,
                    },
                    sink,
                )
                .run_on(path)
            },
        )?;
        sink.pad();
        Ok(sink.position)
    }

    /// Writes a stream with a header, in fixed-accuracy mode whatever this encoder's mode, at the
    /// loosest tolerance that keeps every value within `bound`. Returns `None` if none does.
    ///
    /// A plain tolerance is neither safe nor tight: this often finds one 4 times the bound
    /// to be enough. The search holds two copies of the array and uses one thread, so it suits chunks.
    pub fn encode_within<T: Scalar>(
        &self,
        array: &View<T>,
        bound: ErrorBound,
        output: &mut [u8],
    ) -> Result<Option<Fit>, Error> {
        let path = SimdPath::resolve(self.simd)?;
        let (ErrorBound::Absolute(amount) | ErrorBound::Relative(amount)) = bound;
        let header = Header::new(T::TYPE, &array.shape(), Mode::Accuracy(amount))?;
        let (format, mut sink) = (
            header.format(),
            Sink {
                bytes: output,
                position: self.start_bit,
            },
        );
        if !format.is_float() {
            return Err(Error::InvalidMode("integers have no tolerance".into()));
        }
        let walk = Walk::range(array.layout.shape, 0..header.block_count());
        let blocks = Blocks {
            format: &format,
            values: cast_slice(array.values),
            layout: array.layout,
            walk,
        };
        let fit = EncodeWithin {
            blocks,
            header: &header,
            bound,
            sink: &mut sink,
        }
        .run_on(path)?;
        Ok(fit.inspect(|_| sink.pad()))
    }

    /// Gives `output` the values that the stream of `array` decodes to. In fixed-accuracy and
    /// fixed-precision modes no stream is made, so this is faster than encoding.
    pub fn reconstruct<T: Scalar>(
        &self,
        array: &View<T>,
        output: &mut ViewMut<T>,
    ) -> Result<(), Error> {
        let path = SimdPath::resolve(self.simd)?;
        let header = Header::new(T::TYPE, &array.shape(), self.mode)?;
        output.layout.expect_shape(header.shape())?;
        let format = header.format();
        if format.budgeted || format.reversible {
            let stream = self.header(false).start_bit(0).encode(array)?;
            return Decoder::headerless(&stream, 0, header)
                .simd(path)
                .decode_into(output);
        }
        let walk = Walk::range(array.layout.shape, 0..header.block_count());
        let blocks = Blocks {
            format: &format,
            values: cast_slice(array.values),
            layout: array.layout,
            walk,
        };
        Reconstruct(blocks, cast_slice_mut(output.values), output.layout).run_on(path)
    }
}
