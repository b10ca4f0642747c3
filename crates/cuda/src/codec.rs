//! The raw codec on device arrays. The bytes equal the CPU's, and in 4D they are made by it.

use fieldpack_array::{Array, DataType, View, stream, stream::zfp_error};
use fieldpack_dataset::Coded;
use fieldpack_runtime::{Result, ensure, parallel::threads};
use fieldpack_zfp::{self as zfp, Decoder, Header, Mode};

use crate::{
    DeviceArray, DeviceView, Queue,
    queue::{Scratch, Threads, launch},
    streams::{Addresses, Kind, Stream},
};

/// As in arrays.cuh.
const GROUP: usize = 32;
/// Enough bytes for a header that begins anywhere in a word.
const HEAD: usize = 32;

/// What surrounds a stream's blocks.
#[derive(Clone, Copy, Debug)]
pub struct Framing {
    /// Whether the type, shape and mode come first.
    pub header: bool,
    /// The bit at which the stream begins. Earlier ones are kept.
    pub start_bit: u64,
}

impl Default for Framing {
    fn default() -> Self {
        Self {
            header: true,
            start_bit: 0,
        }
    }
}

/// The size in bytes of device memory that holds a stream.
fn stream_size(bytes: &DeviceView) -> Result<usize> {
    let (layout, size) = (bytes.layout(), bytes.byte_size());
    let whole_words = bytes.address().is_multiple_of(8) && size.is_multiple_of(8);
    let fits = layout.shape.len() == 1 && layout.is_dense_in(&[0]) && whole_words;
    ensure!(
        fits,
        Usage,
        "a stream on the device must be contiguous and aligned words of 8 bytes"
    );
    Ok(size)
}

/// An array whose blocks' positions are known.
struct Measured {
    kind: Kind,
    stream: Stream,
    at: Addresses,
    /// From the word that holds the starting bit: the header, if there is one.
    head: [u8; HEAD],
    start_bit: u64,
}

impl Queue {
    fn measure(&mut self, array: &DeviceView, mode: Mode, framing: Framing) -> Result<Measured> {
        let (layout, start_bit, mut head) = (array.layout(), framing.start_bit, [0; HEAD]);
        self.expect(array, layout.data_type, &layout.shape)?;
        ensure!(
            start_bit < 1 << 62,
            Usage,
            "a stream cannot start at bit {start_bit}"
        );
        let header = Header::new(stream::scalar(layout.data_type)?, &layout.shape, mode)
            .map_err(zfp_error)?;
        let (kind, mut stream) = (
            Kind::of(&header),
            Stream::new(&header, &[0; 3][..layout.shape.len()], layout),
        );
        stream.first_bit = start_bit;
        if framing.header {
            stream.first_bit +=
                header.write(&mut head, start_bit % 64).map_err(zfp_error)? - start_bit % 64;
        }
        let mut at = Addresses {
            array: array.base,
            words: 0,
            positions: 0,
            status: self.fresh_status()?,
        };
        let bits = if let Some(length) = stream.fixed_length() {
            length * stream.blocks as u64
        } else {
            // Each level of sums follows the one below it, and has far fewer.
            at.positions = self.scratch(
                Scratch::Positions,
                8 * (stream.blocks + stream.blocks / 16 + 16),
            )?;
            // SAFETY: the stream describes the array, and there is room for its lengths and sums.
            unsafe {
                self.start_encode(kind, &stream, at)?;
                self.prefix_sums(at.positions, stream.blocks)?
            }
        };
        stream.end_bit = stream.first_bit + bits;
        Ok(Measured {
            kind,
            stream,
            at,
            head,
            start_bit,
        })
    }

    /// Replaces numbers with the sums of those before them, and returns their total. The sums of
    /// their groups go after them, where there must be room.
    unsafe fn prefix_sums(&self, numbers: u64, count: usize) -> Result<u64> {
        let (sums, groups, mut total) = (numbers + 8 * count as u64, count.div_ceil(GROUP), [0]);
        // SAFETY: the caller vouches for the room.
        unsafe {
            launch!(self, "sum_groups", Threads::of(groups); numbers, count, sums)?;
            if groups == 1 {
                self.get(sums, &mut total)?;
            } else {
                total = [self.prefix_sums(sums, groups)?];
            }
            launch!(self, "spread_groups", Threads::of(groups); numbers, count, if groups == 1 { 0 } else { sums })?;
        }
        Ok(total[0])
    }

    fn write(&mut self, measured: Measured, output: &DeviceView) -> Result<u64> {
        let Measured {
            kind,
            stream,
            at,
            mut head,
            start_bit,
        } = measured;
        let (first, end) = (
            start_bit as usize / 64 * 8,
            stream.end_bit.div_ceil(64) as usize * 8,
        );
        if end > stream_size(output)? {
            return Err(zfp_error(zfp::Error::OutputTooSmall));
        }
        let start = output.address() + first as u64;
        // SAFETY: the output has all bytes from `first` to `end`, and no block goes past its length.
        unsafe {
            if !start_bit.is_multiple_of(64) {
                let mut kept = [0u64];
                self.get(start, &mut kept)?;
                let kept = (kept[0] & !(u64::MAX << (start_bit % 64))).to_le_bytes();
                head.iter_mut()
                    .zip(kept)
                    .for_each(|(byte, kept)| *byte |= kept);
            }
            self.clear(start, end - first)?;
            if head != [0; HEAD] {
                self.put(start, &head[..HEAD.min(end - first)])?;
            }
            self.start_encode(
                kind,
                &stream,
                Addresses {
                    words: output.address(),
                    ..at
                },
            )?;
        }
        self.check_status().map(|()| stream.end_bit)
    }

    /// Writes the stream of `array` to device memory, padded to 8 bytes, and returns its last bit's end.
    pub fn encode(
        &mut self,
        array: &DeviceView,
        mode: Mode,
        framing: Framing,
        output: &DeviceView,
    ) -> Result<u64> {
        self.expect(output, DataType::U8, &[stream_size(output)?])?;
        if array.layout().shape.len() != 4 {
            return self
                .measure(array, mode, framing)
                .and_then(|measured| self.write(measured, output));
        }
        let (values, mut bytes) = (self.to_host(array)?, self.to_host(output)?);
        let encoder = zfp::Encoder::new(mode)
            .header(framing.header)
            .start_bit(framing.start_bit);
        let end = stream::encode_with(encoder, &values.view(), bytes.bytes_mut())?;
        self.upload(&bytes.view(), output).map(|()| end)
    }

    /// The stream of `array`, on the host.
    pub fn encode_to_host(
        &mut self,
        array: &DeviceView,
        mode: Mode,
        header: bool,
    ) -> Result<Array> {
        let layout = array.layout();
        if layout.shape.len() >= 4 {
            let mut room = Array::zeros(
                DataType::U8,
                &[stream::max_size(layout.data_type, &layout.shape, mode)?],
            )?;
            let size =
                stream::encode(&self.to_host(array)?.view(), mode, header, room.bytes_mut())?;
            return Ok(Array::vector(&room.bytes()[..size]));
        }
        let measured = self.measure(
            array,
            mode,
            Framing {
                header,
                start_bit: 0,
            },
        )?;
        let size = measured.stream.end_bit.div_ceil(64) as usize * 8;
        let output = DeviceArray::c_order(self.gpu, DataType::U8, &[size])?;
        self.write(measured, &output.view())?;
        self.to_host(&output.view())
    }

    /// Decodes a stream in device memory. `mode` is for one without a header.
    ///
    /// Unless the rate is fixed, one thread has to find the blocks first. So a long stream is
    /// decoded sooner by [`Queue::decode_from_host`].
    pub fn decode(
        &mut self,
        bytes: &DeviceView,
        start_bit: u64,
        mode: Option<Mode>,
        output: &DeviceView,
    ) -> Result<()> {
        let (size, layout) = (stream_size(bytes)?, output.layout());
        self.expect(bytes, DataType::U8, &[size])?;
        let first = (start_bit as usize / 64 * 8).min(size);
        let end = if layout.shape.len() == 4 {
            size
        } else {
            size.min(first + HEAD)
        };
        let head = self.to_host(&bytes.region(&std::iter::once(first..end).collect()))?;
        let decoder = stream::decoder(head.bytes(), start_bit % 64, mode, layout)?;
        if layout.shape.len() == 4 {
            return self.decode_from_host(decoder, output);
        }
        let header = decoder.header();
        self.expect(output, stream::data_type(header), header.shape())?;
        let mut stream = Stream::new(header, &[0; 3][..layout.shape.len()], layout);
        (stream.first_bit, stream.end_bit) =
            (8 * first as u64 + decoder.first_block(), 8 * size as u64);
        let shortest = u64::from(header.format().min_bits).saturating_mul(stream.blocks as u64);
        if stream.first_bit.saturating_add(shortest) > stream.end_bit {
            return Err(zfp_error(zfp::Error::Truncated));
        }
        self.fresh_status()?;
        // SAFETY: the stream ends with the view of its bytes.
        unsafe { self.decode_one(Kind::of(header), stream, bytes.address(), None, output) }?;
        self.check_status()
    }

    /// Decodes a stream on the host into device memory. Only the stream and its index cross the bus.
    pub fn decode_from_host(&mut self, decoder: Decoder, output: &DeviceView) -> Result<()> {
        let header = decoder.header();
        self.expect(output, stream::data_type(header), header.shape())?;
        if header.shape().len() == 4 {
            let mut values = Array::zeros(stream::data_type(header), header.shape())?;
            stream::decode_with(decoder, &mut values.view_mut())?;
            return self.upload(&values.view(), output);
        }
        let origin = vec![0; header.shape().len()];
        self.decode_indexed(
            &Coded {
                decoder,
                origin,
                place: output.layout().clone(),
            },
            output,
        )
    }

    /// The host finds the blocks, since its cores are far quicker at that than one GPU thread.
    pub(crate) fn decode_indexed(&mut self, coded: &Coded, array: &DeviceView) -> Result<()> {
        let (decoder, stream) = (&coded.decoder, Stream::at(coded, 0));
        decoder.check_length().map_err(zfp_error)?;
        let bytes = decoder.stream();
        let index = || {
            decoder
                .clone()
                .threads(threads())
                .build_index()
                .map_err(zfp_error)
        };
        let index = stream.fixed_length().is_none().then(index).transpose()?;
        // Its memory is rounded up to whole words.
        let words = self.to_device(&View::of(bytes, &[bytes.len()])?)?;
        let lengths = index.as_ref().map(zfp::BlockIndex::lengths);
        // SAFETY: the words hold the stream.
        unsafe {
            self.decode_one(
                Kind::of(decoder.header()),
                stream,
                words.view().address(),
                lengths,
                array,
            )
        }?;
        self.wait()
    }

    /// The stream must lie within `words`, and its place within `array`.
    unsafe fn decode_one(
        &mut self,
        kind: Kind,
        stream: Stream,
        words: u64,
        lengths: Option<&[u16]>,
        array: &DeviceView,
    ) -> Result<()> {
        let positions = self.scratch(Scratch::Positions, 8 * stream.listed())?;
        let (copy, status) = (
            self.scratch(Scratch::Streams, size_of::<Stream>())?,
            self.scratch(Scratch::Status, 4)?,
        );
        // SAFETY: the scratch memory was just asked for, and the caller vouches for the rest.
        unsafe {
            if let Some(lengths) = lengths {
                let start =
                    |end: &mut u64, &length| Some(std::mem::replace(end, *end + u64::from(length)));
                self.put(
                    positions,
                    &lengths.iter().scan(0, start).collect::<Vec<u64>>(),
                )?;
            }
            self.put(copy, &[stream])?;
            let at = Addresses {
                array: array.base,
                words,
                positions,
                status,
            };
            self.start_decode(kind, (&[stream], copy), lengths.is_some(), at)
        }
    }
}
