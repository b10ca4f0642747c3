//! From arrays to streams: checks the arguments, writes the header, and runs a kernel.

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};

use crate::{
    Decoder, Error, ErrorBound, Fit, Format, Header, Mode, Scalar, ScalarType, SimdPath, View,
    ViewMut,
    kernel::{Blocks, Encode, EncodeWithin, Reconstruct, Walk},
    simd::Job,
    sink::Sink,
    threads,
};

/// Settings for encoding. By default a stream has a header, and is made by one thread.
///
/// ```
/// use fieldpack_zfp::{Encoder, ErrorBound, Mode, ScalarType, View};
///
/// let values: Vec<f64> = (0..64 * 64).map(|i| (f64::from(i) * 0.01).sin()).collect();
/// let field = View::new(&values, &[64, 64])?;
///
/// // At a fixed rate, the size is known beforehand.
/// let encoder = Encoder::new(Mode::Rate(8.0));
/// assert_eq!(encoder.header(false).encode(&field)?.len(), 64 * 64);
///
/// // Under a bound, the encoder finds the mode, and checks every value.
/// let mut stream = vec![0; Encoder::new(Mode::Reversible).max_size(ScalarType::F64, &[64, 64])?];
/// let fit = encoder.encode_within(&field, ErrorBound::Absolute(1e-4), &mut stream)?;
/// assert!(fit.is_some_and(|fit| fit.largest_error <= 1e-4));
/// # Ok::<(), fieldpack_zfp::Error>(())
/// ```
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

    /// The mode that the encoder was made for.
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
        let format = header.format();
        let mut sink = Sink {
            bytes: output,
            position: self.start_bit,
        };
        if self.header {
            sink.position = header.write(sink.bytes, sink.position)?;
        }
        let encode_range = |range, sink: &mut Sink| {
            let blocks = blocks_of(array, &format, range);
            Encode { blocks, sink }.run_on(path)
        };
        let block_count = header.block_count();
        threads::encode(&format, block_count, self.threads, &mut sink, encode_range)?;
        sink.pad();
        Ok(sink.position)
    }

    /// Writes a stream with a header, in fixed-accuracy mode whatever this encoder's mode, at the
    /// loosest tolerance that keeps every value within `bound`. Returns `None` if none does.
    ///
    /// A plain tolerance is neither safe nor tight: this often finds one 4 times the bound to be
    /// enough. The search holds two copies of the array and uses one thread, so it suits chunks.
    pub fn encode_within<T: Scalar>(
        &self,
        array: &View<T>,
        bound: ErrorBound,
        output: &mut [u8],
    ) -> Result<Option<Fit>, Error> {
        let path = SimdPath::resolve(self.simd)?;
        let (ErrorBound::Absolute(amount) | ErrorBound::Relative(amount)) = bound;
        let header = Header::new(T::TYPE, &array.shape(), Mode::Accuracy(amount))?;
        let format = header.format();
        if !format.is_float() {
            return Err(Error::InvalidMode("integers have no tolerance".into()));
        }
        let mut sink = Sink {
            bytes: output,
            position: self.start_bit,
        };
        let job = EncodeWithin {
            blocks: blocks_of(array, &format, 0..header.block_count()),
            header: &header,
            bound,
            sink: &mut sink,
        };
        let fit = job.run_on(path)?;
        if fit.is_some() {
            sink.pad();
        }
        Ok(fit)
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
            let decoder = Decoder::headerless(&stream, 0, header).simd(path);
            return decoder.decode_into(output);
        }
        let job = Reconstruct {
            blocks: blocks_of(array, &format, 0..header.block_count()),
            output: cast_slice_mut(output.values),
            layout: output.layout,
        };
        job.run_on(path)
    }
}

/// The blocks of `array` whose numbers in the stream are in `range`.
fn blocks_of<'a, T: Scalar>(
    array: &View<'a, T>,
    format: &'a Format,
    range: Range<usize>,
) -> Blocks<'a> {
    Blocks {
        format,
        values: cast_slice(array.values),
        layout: array.layout,
        walk: Walk::range(array.layout.shape, range),
    }
}
