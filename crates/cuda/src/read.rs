//! Fields into device memory.
//!
//! The host's threads fetch chunks and check their checksums. Their streams fill one pinned buffer
//! while the device copies and decodes the other, so a batch of chunks costs two launches.

use fieldpack_array::{Layout, Region, View, ViewMut, stream::zfp_error};
use fieldpack_dataset::{Coded, Field, Receiver};
use fieldpack_runtime::{Context, Result};

use crate::{
    DeviceView, Queue,
    memory::Staging,
    queue::Scratch,
    streams::{Addresses, Kind, MOST_IN_A_LAUNCH, Stream},
};

const STAGING_BYTES: usize = 16 << 20;
/// A longer stream would keep one GPU thread scanning for more than a few milliseconds.
const MOST_SCANNED_BLOCKS: usize = 8192;
/// Empty blocks take one bit each, so their positions need a limit of their own.
const MOST_POSITIONS: usize = 4 << 20;

struct Batches<'a> {
    queue: &'a mut Queue,
    output: &'a DeviceView<'a>,
    status: u64,
    /// What the first staging buffer holds.
    used: usize,
    kind: Kind,
    streams: Vec<Stream>,
    positions: usize,
    /// Values that were decoded on the host: their first byte, their layout, and their place.
    copies: Vec<(usize, Layout, Layout)>,
}

impl Queue {
    /// Fills `output` with a region of a field.
    ///
    /// ZFP chunks of up to three dimensions cross the bus as they are stored. Whatever else the
    /// field is made of is read on the host, and uploaded.
    pub fn read(&mut self, field: &Field, region: &Region, output: &DeviceView) -> Result<()> {
        self.expect(output, field.data_type(), &region.shape)?;
        while self.workspace.staging.len() < 2 {
            self.workspace
                .staging
                .push(Staging::new(self.gpu, STAGING_BYTES)?);
        }
        let status = self.fresh_status()?;
        let (used, kind, streams, positions, copies) = Default::default();
        let mut batches = Batches {
            queue: self,
            output,
            status,
            used,
            kind,
            streams,
            positions,
            copies,
        };
        let sent = field
            .forward(region, output.layout(), &mut batches)
            .and_then(|()| batches.send());
        // Even after an error, the buffers must be idle for the next read.
        sent.and(self.check_status().about(&field.name))
    }
}

impl Batches<'_> {
    /// The first of `size` bytes of staging. Their end is aligned for anything, and leaves room
    /// for the list of streams.
    fn reserve(&mut self, size: usize) -> Result<usize> {
        let size = size.next_multiple_of(16);
        if self.used + size + (self.streams.len() + 1) * size_of::<Stream>() > STAGING_BYTES {
            self.send()?;
        }
        self.used += size;
        Ok(self.used - size)
    }

    fn staged(&mut self, first: usize) -> &mut [u8] {
        &mut self.queue.workspace.staging[0].bytes_mut()[first..]
    }

    /// Starts the device on the first buffer, and turns to the other.
    fn send(&mut self) -> Result<()> {
        let (used, streams) = (
            std::mem::take(&mut self.used),
            std::mem::take(&mut self.streams),
        );
        if used == 0 {
            return Ok(());
        }
        let list: &[u8] = bytemuck::cast_slice(&streams);
        self.staged(used)[..list.len()].copy_from_slice(list);
        let listed = std::mem::take(&mut self.positions).next_power_of_two();
        let (positions, queue) = (
            self.queue.scratch(Scratch::Positions, 8 * listed)?,
            &*self.queue,
        );
        let staging = &queue.workspace.staging[0];
        staging.send(used + list.len(), queue.stream.raw())?;

        let words = staging.twin.address;
        let at = Addresses {
            array: self.output.base,
            words,
            positions,
            status: self.status,
        };
        // SAFETY: streams and copies refer to what was staged, and their places to the output.
        unsafe {
            queue.start_decode(self.kind, (&streams, words + used as u64), false, at)?;
            for (first, layout, place) in self.copies.drain(..) {
                queue.start_copy((words + first as u64, &layout), &self.output.map(|_| place))?;
            }
        }
        self.queue.workspace.staging.swap(0, 1);
        self.queue.workspace.staging[0].wait()
    }
}

impl Receiver for Batches<'_> {
    fn stream(&mut self, coded: Coded) -> Result<()> {
        let (header, bytes) = (coded.decoder.header(), coded.decoder.stream());
        let array = self.output.map(|_| coded.place.clone());
        let listed = Stream::at(&coded, 0).listed();
        if listed > MOST_SCANNED_BLOCKS || bytes.len() > STAGING_BYTES / 2 {
            return self.queue.decode_indexed(&coded, &array);
        }
        coded.decoder.check_length().map_err(zfp_error)?;
        let is_full =
            self.streams.len() == MOST_IN_A_LAUNCH || self.positions + listed > MOST_POSITIONS;
        if is_full || !self.streams.is_empty() && self.kind != Kind::of(header) {
            self.send()?;
        }
        let first = self.reserve(bytes.len())?;
        self.staged(first)[..bytes.len()].copy_from_slice(bytes);
        self.streams.push(Stream {
            first_position: self.positions,
            ..Stream::at(&coded, first)
        });
        (self.kind, self.positions) = (Kind::of(header), self.positions + listed);
        Ok(())
    }

    fn values(&mut self, values: &View, place: &Layout) -> Result<()> {
        // A value that repeats along an axis, as fill does, is sent once.
        let own = values.layout();
        let once: Region = own
            .shape
            .iter()
            .zip(&own.strides)
            .map(|(&n, &stride)| 0..if stride == 0 { 1 } else { n })
            .collect();
        let (mut layout, size) = (
            Layout::dense(own.data_type, &once.shape, &place.axes()),
            once.len() * own.data_type.size(),
        );
        if size > STAGING_BYTES / 2 {
            return self
                .queue
                .upload(values, &self.output.map(|_| place.clone()));
        }
        let first = self.reserve(size)?;
        ViewMut::new(self.staged(first), layout.clone()).copy_from(&values.region(&once));
        layout
            .strides
            .iter_mut()
            .zip(&own.strides)
            .filter(|(_, own)| **own == 0)
            .for_each(|(stride, _)| *stride = 0);
        self.copies.push((
            first,
            Layout {
                shape: own.shape.clone(),
                ..layout
            },
            place.clone(),
        ));
        Ok(())
    }
}
