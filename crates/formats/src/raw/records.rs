//! Fortran's sequential unformatted files.
//!
//! Each `write` statement makes a *record*: its length, its bytes, and its length again. Those two
//! *markers* have four bytes, or with some compilers' options eight. gfortran and Intel's compiler
//! cut a record of 2 GiB or more into *subrecords*, even in the middle of a number. The first marker
//! of a subrecord is negative if another follows, and the second if another came before.
//!
//! The file's *data* are the bytes of all records without the markers. Positions here count those.

use std::{ops::Range, sync::Arc};

use fieldpack_array::{DataType, Endian, Layout, Region, View, ViewMut};
use fieldpack_dataset::{DenseFile, Source, Tiling};
use fieldpack_runtime::{FileReader, InputFile, Result, bail, ensure};

/// The sizes of a marker, the usual one first.
const MARKER_SIZES: [u64; 2] = [4, 8];
/// Markers are looked for in so many bytes at a time, so that short records cost few reads.
const WINDOW_BYTES: u64 = 4096;
/// The most data that are read at once across markers.
const STAGED_BYTES: u64 = 256 << 10;
/// The most runs of records that a message lists.
const MAX_DESCRIBED: usize = 6;

/// Consecutive stretches of the data that have the same length. A file of millions of short records
/// has only a few such runs.
struct Run {
    /// The number of stretches before it.
    first: u64,
    /// Where it begins in the data.
    start: u64,
    length: u64,
    count: u64,
}

impl Run {
    fn end(&self) -> u64 {
        self.start + self.length * self.count
    }

    /// Its stretch that has the number `index` among those of all runs.
    fn stretch(&self, index: u64) -> Range<u64> {
        let start = self.start + (index - self.first) * self.length;
        start..start + self.length
    }
}

/// The data, cut into records or into subrecords.
#[derive(Default)]
struct Stretches {
    runs: Vec<Run>,
}

impl Stretches {
    fn count(&self) -> u64 {
        self.runs.last().map_or(0, |run| run.first + run.count)
    }

    fn end(&self) -> u64 {
        self.runs.last().map_or(0, Run::end)
    }

    fn push(&mut self, length: u64) {
        match self.runs.last_mut() {
            Some(run) if run.length == length => run.count += 1,
            _ => self.runs.push(Run {
                first: self.count(),
                start: self.end(),
                length,
                count: 1,
            }),
        }
    }

    fn get(&self, index: u64) -> Range<u64> {
        let later = self.runs.partition_point(|run| run.first <= index);
        self.runs[later - 1].stretch(index)
    }

    /// The number of the stretch that has the byte at `position`, which is within the data.
    fn holding(&self, position: u64) -> u64 {
        let run = &self.runs[self.runs.partition_point(|run| run.end() <= position)];
        run.first + (position - run.start) / run.length
    }
}

/// Where the records of a file are.
pub(super) struct Records {
    marker_size: u64,
    /// The records.
    whole: Stretches,
    /// The subrecords. A record that was not cut counts as one.
    parts: Stretches,
}

impl Records {
    /// Checks the markers of the whole file. Only one size and byte order makes them all agree.
    pub(super) fn read(file: &InputFile, endian: Endian) -> Result<Self> {
        let fault = match Self::with_any_markers(file, endian) {
            Ok(records) => return Ok(records),
            Err(fault) => fault,
        };
        let (other, name) = match endian {
            Endian::Little => (Endian::Big, "big"),
            Endian::Big => (Endian::Little, "little"),
        };
        ensure!(
            Self::with_any_markers(file, other).is_err(),
            Usage,
            "the markers of its records are {name}-endian: give --input-endian {name}"
        );
        Err(fault)
    }

    fn with_any_markers(file: &InputFile, endian: Endian) -> Result<Self> {
        let [usual, long] = MARKER_SIZES;
        let walk = |size| file.reading(|reader| Markers::new(file, reader, size, endian).walk());
        walk(usual).or_else(|fault| walk(long).map_err(|_| fault))
    }

    pub(super) fn count(&self) -> u64 {
        self.whole.count()
    }

    /// A file of zeros is a valid one of empty records.
    pub(super) fn has_data(&self) -> bool {
        self.whole.end() > 0
    }

    /// The data of a record that exists.
    pub(super) fn data_of(&self, record: u64) -> Range<u64> {
        self.whole.get(record)
    }

    /// Whether a record ends just before `position`.
    pub(super) fn has_end_at(&self, position: u64) -> bool {
        let records = &self.whole;
        position == records.end()
            || (position < records.end()
                && records.get(records.holding(position)).start == position)
    }

    /// Their lengths, as in `12, 40 × 4096 bytes`.
    pub(super) fn describe(&self) -> String {
        let runs = &self.whole.runs;
        let mut lengths = Vec::new();
        for Run { length, count, .. } in runs.iter().take(MAX_DESCRIBED) {
            lengths.push(match count {
                1 => length.to_string(),
                _ => format!("{count} × {length}"),
            });
        }
        if runs.len() > MAX_DESCRIBED {
            lengths.push("...".into());
        }
        format!("{} bytes", lengths.join(", "))
    }

    /// How many bytes of markers come before the data of a subrecord.
    fn markers_before(&self, subrecord: u64) -> u64 {
        (2 * subrecord + 1) * self.marker_size
    }

    /// Replaces `bytes` with some of the data, which it reads in one piece with the markers between.
    fn read_data(&self, reader: FileReader, data: Range<u64>, bytes: &mut Vec<u8>) -> Result<()> {
        let first = self.parts.holding(data.start);
        let last = self.parts.holding(data.end - 1);
        let offset = data.start + self.markers_before(first);
        let end = data.end + self.markers_before(last);
        bytes.resize((end - offset) as usize, 0);
        reader.read_at(offset, bytes)?;

        for subrecord in first + 1..=last {
            let whole = self.parts.get(subrecord);
            let start = (whole.start - data.start) as usize;
            let end = (whole.end.min(data.end) - data.start) as usize;
            let shift = (self.markers_before(subrecord) - self.markers_before(first)) as usize;
            bytes.copy_within(start + shift..end + shift, start);
        }
        bytes.truncate((data.end - data.start) as usize);
        Ok(())
    }
}

/// Reads a file's markers from its start to its end.
struct Markers<'a> {
    reader: FileReader<'a>,
    file_size: u64,
    marker_size: u64,
    endian: Endian,
    /// The file's bytes from `window_offset` on.
    window: Vec<u8>,
    window_offset: u64,
}

impl<'a> Markers<'a> {
    fn new(file: &InputFile, reader: FileReader<'a>, marker_size: u64, endian: Endian) -> Self {
        Self {
            reader,
            file_size: file.size(),
            marker_size,
            endian,
            window: Vec::new(),
            window_offset: 0,
        }
    }

    /// The marker at `offset`, unless the file ends before. Offsets must ascend.
    fn at(&mut self, offset: u64) -> Result<Option<i64>> {
        let end = offset.saturating_add(self.marker_size);
        if end > self.file_size {
            return Ok(None);
        }
        if end > self.window_offset + self.window.len() as u64 {
            let length = WINDOW_BYTES.min(self.file_size - offset);
            self.window = self.reader.read_vec(offset, length)?;
            self.window_offset = offset;
        }
        let start = (offset - self.window_offset) as usize;
        let mut bytes = [0; 8];
        let marker = &mut bytes[..self.marker_size as usize];
        marker.copy_from_slice(&self.window[start..][..marker.len()]);
        if marker.len() == size_of::<i32>() {
            self.endian.convert(DataType::I32, marker);
            return Ok(Some(bytemuck::pod_read_unaligned::<i32>(marker).into()));
        }
        self.endian.convert(DataType::I64, marker);
        Ok(Some(i64::from_ne_bytes(bytes)))
    }

    fn walk(mut self) -> Result<Records> {
        let mut records = Stretches::default();
        let mut subrecords = Stretches::default();
        let mut is_continued = false;
        let mut offset = 0;
        while offset < self.file_size || is_continued {
            let record = records.count();
            let head = self.at(offset)?;
            let length = head.map_or(0, i64::unsigned_abs);
            let tail_offset = (offset + self.marker_size).saturating_add(length);
            let (Some(head), Some(tail)) = (head, self.at(tail_offset)?) else {
                bail!(
                    Damaged,
                    "it is truncated or has no Fortran records: record {record} goes past its end"
                );
            };
            ensure!(
                tail.unsigned_abs() == length && (tail < 0) == (is_continued && length > 0),
                Damaged,
                "it is damaged or has no Fortran records: the markers of record {record} disagree"
            );
            subrecords.push(length);
            is_continued = head < 0;
            if !is_continued {
                records.push(subrecords.end() - records.end());
            }
            offset = tail_offset + self.marker_size;
        }
        Ok(Records {
            marker_size: self.marker_size,
            whole: records,
            parts: subrecords,
        })
    }
}

/// An array that lies in the data of a file's records.
pub(super) struct InRecords {
    pub file: Arc<InputFile>,
    pub records: Records,
    /// Where it begins in the data.
    pub start: u64,
    pub layout: Layout,
    pub endian: Endian,
}

impl InRecords {
    /// The array as it would lie in the file if all of it were in one subrecord.
    fn as_if_in(&self, subrecord: u64) -> DenseFile {
        DenseFile {
            file: self.file.clone(),
            offset: self.start + self.records.markers_before(subrecord),
            layout: self.layout.clone(),
            endian: self.endian,
        }
    }

    /// Halves a region until no marker is within it, or it is small enough to be read whole.
    fn read_part(
        &self,
        reader: FileReader,
        region: &Region,
        output: &mut ViewMut,
        staged: &mut Vec<u8>,
    ) -> Result<()> {
        let data_type = self.layout.data_type;
        let part = self.layout.region(region);
        let start = self.start + (part.offset * data_type.size()) as u64;
        let end = start + (part.extent().len() * data_type.size()) as u64;

        let subrecord = self.records.parts.holding(start);
        if end <= self.records.parts.get(subrecord).end {
            return self.as_if_in(subrecord).read_with(reader, region, output);
        }
        let mut long_axes = self.layout.axes();
        long_axes.retain(|&axis| region.shape[axis] > 1);
        if let Some(&slowest) = long_axes.first()
            && end - start > STAGED_BYTES
        {
            let whole = region.range(slowest);
            let middle = whole.start.midpoint(whole.end);
            for range in [whole.start..middle, middle..whole.end] {
                let half = region.clone().with_range(slowest, range);
                let mut output = output.region(&half.relative_to(region));
                self.read_part(reader, &half, &mut output, staged)?;
            }
            return Ok(());
        }
        self.records.read_data(reader, start..end, staged)?;
        self.endian.convert(data_type, staged);
        output.copy_from(&View::new(staged, Layout { offset: 0, ..part }));
        Ok(())
    }
}

impl Source for InRecords {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        if region.is_empty() {
            return Ok(());
        }
        self.file
            .reading(|reader| self.read_part(reader, region, output, &mut Vec::new()))
    }

    fn tiling(&self) -> Option<Tiling> {
        self.as_if_in(0).tiling()
    }
}
