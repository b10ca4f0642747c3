//! Describes ZFP streams to the kernels, and launches those.
//!
//! One thread codes one block, so it must know the block's *position*: the bit at which it begins,
//! counted from the stream's first block. At a fixed rate that is a multiplication. Otherwise the
//! positions are listed in device memory first.

use bytemuck::{Pod, Zeroable};
use fieldpack_array::{Layout, stream::zfp_error};
use fieldpack_dataset::Coded;
use fieldpack_runtime::{Result, ensure};
use fieldpack_zfp::{self as zfp, Header};

use crate::{
    array::DeviceView,
    memory::WORD_BYTES,
    queue::{Queue, Threads, launch},
};

pub(crate) const WORD_BITS: u64 = u64::BITS as u64;
/// Enough bytes for a stream's header, wherever in a word it begins.
pub(crate) const MAX_HEADER_BYTES: usize = 32;
/// The kernels code up to this many dimensions. The CPU codes four.
pub(crate) const MAX_KERNEL_RANK: usize = 3;
/// Each stream of a launch is a row of the grid, which can have this many.
pub(crate) const MAX_STREAMS_PER_LAUNCH: usize = 65535;

/// The size of the coding kernels' thread blocks. block.cuh has the same constant.
const CODERS_PER_THREAD_BLOCK: usize = 64;
/// A scan waits for its own last step, and a warp for its slowest thread. So warps stay part empty.
const SCANNERS_PER_THREAD_BLOCK: usize = 8;
/// The status that `scan` reports. zfp.cuh has the same constant.
const TRUNCATED: u32 = 1;

/// The offset of the word that holds `bit`.
pub(crate) fn word_offset(bit: u64) -> usize {
    (bit / WORD_BITS) as usize * WORD_BYTES
}

/// The size of a stream's device memory, which must be whole words.
pub(crate) fn stream_size(bytes: &DeviceView) -> Result<usize> {
    let size = bytes.byte_size();
    let is_contiguous = bytes.rank() == 1 && bytes.layout().is_dense_in(&[0]);
    let is_aligned = bytes.address().is_multiple_of(WORD_BYTES as u64);
    ensure!(
        is_contiguous && is_aligned && size.is_multiple_of(WORD_BYTES),
        Usage,
        "a stream on the device must be contiguous and aligned words of 8 bytes"
    );
    Ok(size)
}

/// What all blocks of a stream have in common. It mirrors `Format` in block.cuh.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Format {
    min_bits: u32,
    max_bits: u32,
    max_precision: u32,
    precision_offset: i32,
    exponent_bits: u32,
    reversible: u32,
}

impl Format {
    fn of(header: &Header) -> Self {
        let format = header.format();
        Self {
            min_bits: format.min_bits,
            max_bits: format.max_bits,
            max_precision: format.max_precision,
            precision_offset: format.precision_offset,
            exponent_bits: format.exponent_bits,
            reversible: format.reversible.into(),
        }
    }
}

/// A stream, and where a box of its values is in a device array. It mirrors `Stream` in zfp.cuh.
///
/// Its axes are x, y and z, which is the reverse of a shape's order.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(crate) struct Stream {
    /// Where the first block begins, counted from [`Addresses::words`].
    pub first_bit: u64,
    pub end_bit: u64,
    pub block_count: usize,
    /// The index of the first block's entry in [`Addresses::positions`].
    first_position: usize,
    /// The offset in the array of the value at (0, 0, 0), which may lie outside the array.
    origin: isize,
    strides: [isize; MAX_KERNEL_RANK],
    shape: [usize; MAX_KERNEL_RANK],
    /// The box is the values from `low` to below `high`.
    low: [usize; MAX_KERNEL_RANK],
    high: [usize; MAX_KERNEL_RANK],
    format: Format,
}

impl Stream {
    /// A stream of all the values of `array`. Its bits are left for the caller to set.
    pub(crate) fn whole(header: &Header, array: &Layout) -> Self {
        Self::of_box(header, &[0; MAX_KERNEL_RANK][..array.shape.len()], array)
    }

    /// A stream whose bytes are at `byte_offset` in the words.
    pub(crate) fn of_coded(coded: &Coded, byte_offset: usize) -> Self {
        let decoder = &coded.decoder;
        let end_offset = byte_offset + decoder.stream().len();
        Self {
            first_bit: 8 * byte_offset as u64 + decoder.first_block(),
            end_bit: 8 * end_offset as u64,
            ..Self::of_box(decoder.header(), &coded.origin, &coded.place)
        }
    }

    /// The box begins at index `start` of the stream's values, and has the shape of `place`.
    fn of_box(header: &Header, start: &[usize], place: &Layout) -> Self {
        let mut stream = Self {
            format: Format::of(header),
            block_count: header.block_count(),
            origin: place.offset as isize,
            ..Self::zeroed()
        };
        for (kernel_axis, axis) in (0..start.len()).rev().enumerate() {
            stream.origin -= start[axis] as isize * place.strides[axis];
            stream.strides[kernel_axis] = place.strides[axis];
            stream.shape[kernel_axis] = header.shape()[axis];
            stream.low[kernel_axis] = start[axis];
            stream.high[kernel_axis] = start[axis] + place.shape[axis];
        }
        stream
    }

    /// The bits of every block, if the rate is fixed.
    pub(crate) fn fixed_block_bits(&self) -> Option<u64> {
        let Format {
            min_bits, max_bits, ..
        } = self.format;
        if min_bits == max_bits {
            Some(max_bits.into())
        } else {
            None
        }
    }

    /// The entries that the stream needs in the list of positions.
    pub(crate) fn position_count(&self) -> usize {
        match self.fixed_block_bits() {
            Some(_) => 0,
            None => self.block_count,
        }
    }
}

/// Which kernels code a stream. Floats and integers of one width share theirs.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct KernelFamily {
    value_bits: u32,
    rank: usize,
}

impl KernelFamily {
    pub(crate) fn of(header: &Header) -> Self {
        Self {
            value_bits: header.scalar().bits(),
            rank: header.shape().len(),
        }
    }

    /// Such as `decode_32_3`.
    fn kernel_name(self, verb: &str) -> String {
        format!("{verb}_{}_{}", self.value_bits, self.rank)
    }

    fn values_per_block(self) -> u32 {
        4u32.pow(self.rank as u32)
    }
}

/// Streams of one family, gathered on the host to be decoded together.
#[derive(Default)]
pub(crate) struct StreamList {
    pub family: KernelFamily,
    pub streams: Vec<Stream>,
    /// The entries that they need in the list of positions, where they follow one another.
    pub position_count: usize,
}

impl StreamList {
    /// Whether the same kernels decode this stream and those in the list.
    pub(crate) fn accepts(&self, header: &Header) -> bool {
        self.streams.is_empty() || self.family == KernelFamily::of(header)
    }

    /// Adds a stream that the list accepts, whose bytes are at `byte_offset` in the words.
    pub(crate) fn push(&mut self, coded: &Coded, byte_offset: usize) {
        let header = coded.decoder.header();
        debug_assert!(self.accepts(header));
        let mut stream = Stream::of_coded(coded, byte_offset);
        stream.first_position = self.position_count;
        self.position_count += stream.position_count();
        self.family = KernelFamily::of(header);
        self.streams.push(stream);
    }
}

/// The streams of one launch.
#[derive(Clone, Copy)]
pub(crate) struct Batch<'a> {
    pub family: KernelFamily,
    /// At most [`MAX_STREAMS_PER_LAUNCH`].
    pub streams: &'a [Stream],
    /// The address of a copy of `streams` on the device.
    pub device_copy: u64,
}

/// The device memory that a launch works on.
#[derive(Clone, Copy)]
pub(crate) struct Addresses {
    /// The base of the array of values.
    pub array: u64,
    /// The streams' bytes.
    pub words: u64,
    /// The list of the blocks' positions, one word each.
    pub positions: u64,
    /// From [`Queue::clear_faults`].
    pub status: u64,
}

impl Queue {
    /// The address of a zeroed status, in which the kernels note what is wrong with their input.
    pub(crate) fn clear_faults(&mut self) -> Result<u64> {
        self.zeroed_status::<u32>()
    }

    /// Waits for the kernels, and reports any fault that they noted.
    pub(crate) fn check_faults(&mut self) -> Result<()> {
        match self.read_status::<u32>()? {
            0 => Ok(()),
            TRUNCATED => Err(zfp_error(zfp::Error::Truncated)),
            _ => Err(zfp_error(zfp::Error::NotFinite)),
        }
    }

    /// Starts encoding. If `words` is null, the kernel only writes each block's length to
    /// `positions`.
    ///
    /// # Safety
    ///
    /// The addresses must hold what the stream says. The words must be zero where the blocks go.
    pub(crate) unsafe fn start_encode(
        &self,
        family: KernelFamily,
        stream: Stream,
        addresses: Addresses,
    ) -> Result<()> {
        let Addresses {
            array,
            words,
            positions,
            status,
        } = addresses;
        let kernel = family.kernel_name("encode");
        let threads = Threads {
            count: stream.block_count,
            per_thread_block: CODERS_PER_THREAD_BLOCK,
            rows: 1,
        };
        // SAFETY: the caller vouches for the addresses.
        unsafe { launch!(self, &kernel, threads; stream, array, words, positions, status) }
    }

    /// Starts listing the positions of the blocks, with one thread for each stream that needs it.
    ///
    /// # Safety
    ///
    /// The addresses must hold what the streams say.
    pub(crate) unsafe fn start_scan(&self, batch: Batch, addresses: Addresses) -> Result<()> {
        if batch
            .streams
            .iter()
            .all(|stream| stream.fixed_block_bits().is_some())
        {
            return Ok(());
        }
        let threads = Threads {
            count: batch.streams.len(),
            per_thread_block: SCANNERS_PER_THREAD_BLOCK,
            rows: 1,
        };
        // SAFETY: the caller vouches for the addresses.
        unsafe {
            launch!(
                self, "scan", threads;
                batch.device_copy,
                batch.streams.len() as u32,
                batch.family.value_bits,
                batch.family.values_per_block(),
                addresses.words,
                addresses.positions,
                addresses.status,
            )
        }
    }

    /// Starts decoding streams whose positions are listed.
    ///
    /// # Safety
    ///
    /// The addresses must hold what the streams say.
    pub(crate) unsafe fn start_decode(&self, batch: Batch, addresses: Addresses) -> Result<()> {
        let Addresses {
            array,
            words,
            positions,
            ..
        } = addresses;
        let kernel = batch.family.kernel_name("decode");
        let longest = batch.streams.iter().map(|stream| stream.block_count).max();
        let threads = Threads {
            count: longest.unwrap_or(0),
            per_thread_block: CODERS_PER_THREAD_BLOCK,
            rows: batch.streams.len(),
        };
        // SAFETY: the caller vouches for the addresses.
        unsafe { launch!(self, &kernel, threads; batch.device_copy, words, positions, array) }
    }
}

#[cfg(test)]
mod tests {
    use fieldpack_array::{DataType, Region, stream};
    use fieldpack_zfp::{Mode, ScalarType};

    use super::*;

    /// A whole stream without a header, of `f32` values.
    fn coded<'a>(bytes: &'a [u8], shape: &[usize], mode: Mode) -> Coded<'a> {
        let place = Layout::c_order(DataType::F32, shape);
        let decoder = stream::decoder(bytes, 0, Some(mode), &place).unwrap();
        Coded {
            decoder,
            origin: vec![0; shape.len()],
            place,
        }
    }

    #[test]
    fn each_value_of_a_box_is_addressed_at_its_place() {
        let header = Header::new(ScalarType::F32, &[9, 10, 11], Mode::Reversible).unwrap();
        let start = [1, 2, 3];
        let array = Layout::dense(DataType::F32, &[20, 20, 20], &[2, 0, 1]).stepped(1, -1);
        let place = array.region(&[5..9, 0..5, 2..8].into_iter().collect());
        let stream = Stream::of_box(&header, &start, &place);
        assert_eq!(stream.shape, [11, 10, 9]);
        assert_eq!(stream.low, [3, 2, 1]);
        assert_eq!(stream.high, [9, 7, 5]);

        for index in Region::whole(&place.shape).indices() {
            let [z, y, x] = [0, 1, 2].map(|axis| (start[axis] + index[axis]) as isize);
            let [along_x, along_y, along_z] = stream.strides;
            let offset = stream.origin + x * along_x + y * along_y + z * along_z;
            assert_eq!(offset, place.place(&index) as isize);
        }
    }

    #[test]
    fn only_streams_of_a_variable_rate_take_positions() {
        let bytes = [0; 64];
        let mut list = StreamList::default();
        list.push(&coded(&bytes, &[8, 9], Mode::Reversible), 0);
        list.push(&coded(&bytes, &[4, 4], Mode::Rate(8.0)), 64);
        list.push(&coded(&bytes, &[5, 4], Mode::Accuracy(0.1)), 128);

        let firsts: Vec<usize> = list
            .streams
            .iter()
            .map(|stream| stream.first_position)
            .collect();
        assert_eq!(firsts, [0, 6, 6]);
        assert_eq!(list.position_count, 8);
        assert_eq!(list.streams[1].fixed_block_bits(), Some(128));
        assert_eq!(
            list.streams[2].first_bit..list.streams[2].end_bit,
            1024..1536
        );
        assert!(!list.accepts(coded(&bytes, &[4], Mode::Reversible).decoder.header()));
    }

    #[test]
    fn the_ptx_has_each_family_and_takes_a_stream_of_this_size() {
        let ptx = include_str!("../kernels/kernels.ptx");
        for value_bits in [32, 64] {
            for rank in 1..=MAX_KERNEL_RANK {
                let family = KernelFamily { value_bits, rank };
                assert!(ptx.contains(&format!(".entry {}(", family.kernel_name("decode"))));
                let encoder = family.kernel_name("encode");
                assert!(ptx.contains(&format!("{encoder}_param_0[{}]", size_of::<Stream>())));
            }
        }
    }
}
