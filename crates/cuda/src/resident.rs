//! A field that stays compressed in device memory, to be decoded again and again.

use fieldpack_array::{Layout, Region, View, stream::zfp_error};
use fieldpack_dataset::{Coded, Field, Receiver};
use fieldpack_runtime::{Result, bail, ensure};

use crate::{
    DeviceArray, DeviceView, Queue,
    queue::Scratch,
    streams::{Addresses, Kind, MOST_IN_A_LAUNCH, Stream},
};

/// The ZFP chunks of a region, on a device.
pub struct Resident {
    words: DeviceArray,
    list: DeviceArray,
    chunks: Chunks,
    layout: Layout,
}

#[derive(Default)]
struct Chunks {
    bytes: Vec<u8>,
    kind: Kind,
    streams: Vec<Stream>,
    positions: usize,
}

impl Receiver for Chunks {
    fn stream(&mut self, coded: Coded) -> Result<()> {
        let (kind, first) = (Kind::of(coded.decoder.header()), self.bytes.len());
        ensure!(
            self.streams.is_empty() || kind == self.kind,
            Unsupported,
            "the chunks differ in rank"
        );
        coded.decoder.check_length().map_err(zfp_error)?;
        self.bytes.extend(coded.decoder.stream());
        self.bytes.resize(self.bytes.len().next_multiple_of(8), 0);
        let stream = Stream {
            first_position: self.positions,
            ..Stream::at(&coded, first)
        };
        (self.kind, self.positions) = (kind, self.positions + stream.listed());
        self.streams.push(stream);
        Ok(())
    }

    fn values(&mut self, _: &View, _: &Layout) -> Result<()> {
        bail!(Unsupported, "only ZFP chunks can stay compressed on a GPU")
    }
}

impl Queue {
    /// Uploads the chunks of a region, which must all be ZFP streams, without decoding them.
    pub fn keep(&mut self, field: &Field, region: &Region) -> Result<Resident> {
        let (layout, mut chunks) = (
            Layout::c_order(field.data_type(), &region.shape),
            Chunks::default(),
        );
        field.forward(region, &layout, &mut chunks)?;
        let mut upload = |bytes: &[u8]| self.to_device(&View::of(bytes, &[bytes.len()])?);
        let words = upload(&std::mem::take(&mut chunks.bytes))?;
        Ok(Resident {
            words,
            list: upload(bytemuck::cast_slice(&chunks.streams))?,
            chunks,
            layout,
        })
    }

    /// Decodes them into an array in C order.
    pub fn expand(&mut self, resident: &Resident, output: &DeviceView) -> Result<()> {
        let Resident {
            words,
            list,
            chunks,
            layout,
        } = resident;
        self.expect(output, layout.data_type, &layout.shape)?;
        self.expect_own(words.view().gpu())?;
        ensure!(
            output.layout().strides == layout.strides,
            Usage,
            "the output is not in C order"
        );
        let (status, positions) = (
            self.fresh_status()?,
            self.scratch(Scratch::Positions, 8 * chunks.positions)?,
        );
        let at = Addresses {
            array: output.address(),
            words: words.view().address(),
            positions,
            status,
        };
        for (launch, streams) in chunks.streams.chunks(MOST_IN_A_LAUNCH).enumerate() {
            let copy =
                list.view().address() + (launch * MOST_IN_A_LAUNCH * size_of::<Stream>()) as u64;
            // SAFETY: the streams were made for these words, and for an output of this layout.
            unsafe { self.start_decode(chunks.kind, (streams, copy), false, at) }?;
        }
        self.check_status()
    }
}
