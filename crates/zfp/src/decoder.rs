//! From streams to arrays.

use crate::{
    BlockIndex, Error, Header, Scalar, SimdPath, ViewMut, bits,
    index::Offsets,
    kernel::{
        decode::Decode,
        scan::{Chain, Goal, Scan},
        walk::Walk,
    },
    simd::Job,
    threads,
    view::x_first,
};

/// A stream, and settings for decoding it. By default one thread is used.
#[derive(Clone, Debug)]
#[must_use]
pub struct Decoder<'a> {
    stream: &'a [u8],
    header: Header,
    first_block: u64,
    index: Option<&'a BlockIndex>,
    threads: usize,
    simd: Option<SimdPath>,
}

impl<'a> Decoder<'a> {
    /// Reads the header at the start of `stream`. Bytes after the last block are ignored.
    pub fn new(stream: &'a [u8]) -> Result<Self, Error> {
        Self::starting_at(stream, 0)
    }

    /// Reads the header at bit `start_bit`.
    pub fn starting_at(stream: &'a [u8], start_bit: u64) -> Result<Self, Error> {
        let (header, first_block) = Header::read(stream, start_bit)?;
        Ok(Self::headerless(stream, first_block, header))
    }

    /// For blocks that begin at bit `start_bit`, with their header kept elsewhere.
    pub fn headerless(stream: &'a [u8], start_bit: u64, header: Header) -> Self {
        Self {
            stream,
            header,
            first_block: start_bit,
            index: None,
            threads: 1,
            simd: None,
        }
    }

    /// Takes the blocks' positions from `index` instead of searching for them.
    pub fn index(self, index: &'a BlockIndex) -> Self {
        Self {
            index: Some(index),
            ..self
        }
    }

    /// The most threads to use. They share out the axis of the output that has the longest stride.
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

    /// The stream's type, shape and mode.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The bytes that it reads.
    pub fn stream(&self) -> &'a [u8] {
        self.stream
    }

    /// The bit at which the first block begins. The last ends [`BlockIndex::bits`] later.
    pub fn first_block(&self) -> u64 {
        self.first_block
    }

    /// Checks that the stream could hold its blocks, so that a few bytes that claim to be a huge
    /// array are refused before its memory is taken.
    pub fn check_length(&self) -> Result<(), Error> {
        self.available_bits(self.header.block_count()).map(drop)
    }

    /// The whole array, with the last axis fastest.
    pub fn decode<T: Scalar>(&self) -> Result<Vec<T>, Error> {
        self.check_length()?;
        let count: usize = self.header.shape().iter().product();
        let mut values = bytemuck::try_zeroed_vec(count)
            .map_err(|()| Error::OutOfMemory(count.saturating_mul(size_of::<T>())))?;
        self.decode_into(&mut ViewMut::new(&mut values, self.header.shape())?)?;
        Ok(values)
    }

    /// Decodes the whole array into `output`, which must have its shape.
    pub fn decode_into<T: Scalar>(&self, output: &mut ViewMut<T>) -> Result<(), Error> {
        output.layout.expect_shape(self.header.shape())?;
        self.decode_region(&[0; 4][..output.layout.rank], output)
    }

    /// Decodes the box that begins at `origin` and has the shape of `output`.
    ///
    /// Only its blocks are decoded. Unless the rate is fixed or there is an [index](Self::index),
    /// those before them are parsed to find them.
    pub fn decode_region<T: Scalar>(
        &self,
        origin: &[usize],
        output: &mut ViewMut<T>,
    ) -> Result<(), Error> {
        let path = SimdPath::resolve(self.simd)?;
        if T::TYPE != self.header.scalar() {
            return Err(Error::WrongType {
                stored: self.header.scalar(),
                requested: T::TYPE,
            });
        }
        output.layout.expect_within(origin, self.header.shape())?;
        let (shape, origin) = (x_first(self.header.shape(), 1), x_first(origin, 0));
        let blocks = Walk::region(shape, origin, output.layout.shape).reach();
        let available = self.available_bits(blocks)?;

        let (format, first_block, found) = (self.header.format(), self.first_block, &mut None);
        let offsets = if format.is_fixed_rate() {
            Offsets::FixedRate {
                first_block,
                length: format.max_bits,
            }
        } else {
            let index = match self.index {
                Some(index) if index.lengths().len() != self.header.block_count() => {
                    return Err(Error::WrongIndex);
                }
                Some(index) if index.bits() > available => return Err(Error::Truncated),
                Some(index) => index,
                None => found.insert(self.scan(path, blocks)?),
            };
            Offsets::Indexed {
                first_block,
                index,
                next: (0, 0),
            }
        };
        let parts = threads::split(output, origin, self.threads);
        let outcomes = threads::map(parts, |(ViewMut { values, layout }, origin)| {
            let (walk, values) = (
                Walk::region(shape, origin, layout.shape),
                bytemuck::cast_slice_mut(values),
            );
            Decode {
                format: &format,
                stream: self.stream,
                offsets,
                walk,
                origin,
                values,
                layout,
            }
            .run_on(path)
        });
        outcomes.into_iter().collect()
    }

    /// Finds every block, without decoding any.
    pub fn build_index(&self) -> Result<BlockIndex, Error> {
        self.scan(SimdPath::resolve(self.simd)?, self.header.block_count())
    }

    /// The bits from the first block on, if they could hold so many blocks.
    fn available_bits(&self, blocks: usize) -> Result<u64, Error> {
        let available = bits::length(self.stream).saturating_sub(self.first_block);
        let enough = available / u64::from(self.header.format().min_bits) >= blocks as u64;
        if enough {
            Ok(available)
        } else {
            Err(Error::Truncated)
        }
    }

    /// Finds the first `blocks` blocks.
    fn scan(&self, path: SimdPath, blocks: usize) -> Result<BlockIndex, Error> {
        let (format, first_block, end) = (
            self.header.format(),
            self.first_block,
            bits::length(self.stream),
        );
        let available = self.available_bits(blocks)?;
        if format.is_fixed_rate() {
            return Ok(BlockIndex::new(vec![format.max_bits as u16; blocks]));
        }
        let mean_length = available
            .div_ceil(self.header.block_count() as u64)
            .min(format.max_bits.into());
        let grow = |chain: &mut Chain, position: u64, ahead: &[Chain]| {
            let goal = Goal { blocks, position };
            Scan {
                format: &format,
                stream: self.stream,
                chain,
                goal,
                ahead,
                mean_length,
            }
            .run_on(path);
        };
        // Other threads start blindly. Parsing noise soon lands on a true block by chance.
        let expected = available.min(mean_length * blocks as u64);
        let shares = threads::worth_starting(blocks * format.size as usize, self.threads) as u64;
        let boundary = |share: u64| first_block + expected / shares * share;
        let mut chains = threads::map(0..shares, |share| {
            let mut chain = Chain::at(boundary(share));
            grow(
                &mut chain,
                if share + 1 == shares {
                    end
                } else {
                    boundary(share + 1)
                },
                &[],
            );
            chain
        });
        let mut chain = chains.remove(0);
        if chain.lengths.len() < blocks {
            grow(&mut chain, end, &chains);
        }
        chain.truncate(blocks);
        if chain.lengths.len() < blocks || chain.end > end {
            Err(Error::Truncated)
        } else {
            Ok(chain.into())
        }
    }
}
