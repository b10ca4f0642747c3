//! The values of an HDF5 dataset. The library reads them, and undoes every filter but ZFP.

use std::sync::Arc;

use fieldpack_array::{
    Array, DataType, Element, Layout, Region, View, ViewMut, checked_len, tile_shape,
};
use fieldpack_dataset::{Field, Source, Text, Tiling};
use fieldpack_runtime::{Context, InputFile, Lazy, Result, bail, ensure};
use rust_hdf5::{
    Complex32, Complex64, DatatypeMessage, FillTime, FillValue, H5Dataset, H5Type, ReadNumeric,
    format::messages::{datatype::fixed_string_content, filter},
};

use super::{IN_OTHER_FILES, types::Elements, zfp_filter::ZfpFilter};
use crate::{common::checked_shape, netcdf_conventions::to_u64};

const UNREADABLE: &str = "it cannot be read";
/// This was HDF5's own limit up to its release 2.0.
const MAX_CHUNK_BYTES: u64 = 4 << 30;
/// Values that cannot go straight to their place are read about so many at a time.
const ELEMENTS_PER_READ: usize = 1 << 20;

/// The filters that the library undoes.
const LIBRARY_FILTERS: [u16; 15] = [
    filter::FILTER_DEFLATE,
    filter::FILTER_SHUFFLE,
    filter::FILTER_FLETCHER32,
    filter::FILTER_SZIP,
    filter::FILTER_NBIT,
    filter::FILTER_SCALEOFFSET,
    filter::FILTER_BZIP2,
    filter::FILTER_LZF,
    filter::FILTER_BLOSC,
    filter::FILTER_BLOSC2,
    filter::FILTER_LZ4,
    filter::FILTER_BSHUF,
    filter::FILTER_ZSTD,
    filter::FILTER_BITGROOM,
    filter::FILTER_BITROUND,
];

/// A dataset of a file.
pub(super) struct Stored {
    pub file: Arc<InputFile>,
    pub path: String,
    pub dataset: H5Dataset,
}

impl Stored {
    /// Its field, without its dimensions' names and its attributes. Only strings of variable length
    /// are read now, since the longest decides the field's shape.
    pub(super) fn into_field(self, elements: Elements) -> Result<Field> {
        self.expect_readable()?;
        let lengths = self.dataset.shape().or_damaged(UNREADABLE)?;
        let name = self.path.clone();
        match elements {
            Elements::Numbers(data_type) | Elements::UnusualNumbers(data_type) => {
                let shape = checked_shape(data_type, &lengths).or_damaged("its shape is wrong")?;
                let is_unusual = elements == Elements::UnusualNumbers(data_type);
                let numbers = Numbers::new(self, data_type, is_unusual)?;
                Ok(Field::new(name, data_type, &shape, numbers))
            }
            // A string of one byte is how NetCDF has its characters.
            Elements::FixedStrings(1) => {
                let characters = self.into_field(Elements::Numbers(DataType::U8))?;
                Ok(characters.as_text(Text::Characters))
            }
            Elements::FixedStrings(width) => {
                let lengths = [&lengths[..], &[width as u64]].concat();
                let shape =
                    checked_shape(DataType::U8, &lengths).or_damaged("its shape is wrong")?;
                let strings = FixedStrings {
                    stored: self,
                    shape: shape.clone(),
                    codes: Lazy::default(),
                };
                Ok(Field::new(name, DataType::U8, &shape, strings).as_text(Text::Bytes))
            }
            Elements::VariableStrings => {
                let shape =
                    checked_shape(DataType::U32, &lengths).or_damaged("its shape is wrong")?;
                self.variable_strings(&shape)
            }
        }
    }

    /// Says now what would fail later. Values in other files are never followed.
    fn expect_readable(&self) -> Result<()> {
        let dataset = &self.dataset;
        let other_files = dataset.external_files().or_damaged(UNREADABLE)?;
        ensure!(other_files.is_empty(), Unsupported, "{IN_OTHER_FILES}");
        ensure!(!dataset.is_null(), Unsupported, "it has no dataspace");
        self.expect_chunks_within_limit()?;
        for (index, filter) in dataset.filters().or_damaged(UNREADABLE)?.iter().enumerate() {
            if LIBRARY_FILTERS.contains(&filter.id)
                || (index == 0 && filter.id == filter::FILTER_ZFP)
            {
                continue;
            }
            let name = filter.name.as_deref().unwrap_or("without a name");
            bail!(
                Unsupported,
                "it has the filter {}, {name}, which is not supported",
                filter.id
            );
        }
        Ok(())
    }

    /// The library takes the memory for a filtered chunk before it looks at it, and ends the process
    /// if there is too little.
    fn expect_chunks_within_limit(&self) -> Result<()> {
        let dataset = &self.dataset;
        let element_size = dataset.datatype().or_damaged(UNREADABLE)?.element_size();
        let sides = dataset.chunk_dims().unwrap_or_default().into_iter();
        let chunk_size = sides.fold(u64::from(element_size), u64::saturating_mul);
        let is_filtered = !dataset.filters().or_damaged(UNREADABLE)?.is_empty();
        ensure!(
            chunk_size <= MAX_CHUNK_BYTES || !is_filtered,
            Unsupported,
            "its chunks are above the limit of 4 GiB"
        );
        Ok(())
    }

    /// Does `read`, and fails if the file has changed meanwhile.
    fn reading<T>(&self, read: impl FnOnce() -> Result<T>) -> Result<T> {
        self.file
            .reading(|_| read().about(&self.path).about(&self.file))
    }

    /// They are Unicode if all are UTF-8, and otherwise bytes.
    fn variable_strings(&self, shape: &[usize]) -> Result<Field> {
        // This refuses a shape of more strings than could be held, before the library tries.
        Text::Unicode.empty_rows(shape, 1)?;
        let strings = self.dataset.read_vlen_bytes().or_damaged(UNREADABLE)?;
        let texts: Option<Vec<String>> = strings
            .iter()
            .map(|bytes| str::from_utf8(bytes).ok().map(String::from))
            .collect();
        if let Some(texts) = texts {
            let codes = Text::codes_of(&texts, shape)?;
            return Ok(Field::from_array(&self.path, codes).as_text(Text::Unicode));
        }
        let width = strings.iter().map(Vec::len).max().unwrap_or(0).max(2);
        let codes = padded_rows(strings.iter().map(Vec::as_slice), shape, width)?;
        Ok(Field::from_array(&self.path, codes).as_text(Text::Bytes))
    }
}

fn padded_rows<'a>(
    strings: impl Iterator<Item = &'a [u8]>,
    shape: &[usize],
    width: usize,
) -> Result<Array> {
    let mut codes = Text::Bytes.empty_rows(shape, width)?;
    for (row, string) in codes.bytes_mut().chunks_mut(width).zip(strings) {
        row[..string.len()].copy_from_slice(string);
    }
    Ok(codes)
}

/// The library gives them only all at once.
struct FixedStrings {
    stored: Stored,
    /// It ends with their width.
    shape: Vec<usize>,
    codes: Lazy<Array>,
}

impl FixedStrings {
    fn read_all(&self) -> Result<Array> {
        let dataset = &self.stored.dataset;
        let (&width, shape) = self.shape.split_last().unwrap_or((&1, &[]));
        Text::Bytes.empty_rows(shape, width)?;
        let DatatypeMessage::FixedString { padding, .. } =
            dataset.datatype().or_damaged(UNREADABLE)?
        else {
            bail!(Damaged, "{UNREADABLE}");
        };
        let bytes = dataset.read_raw_bytes().or_damaged(UNREADABLE)?;
        // Zeros within a string that is padded with zeros are part of it.
        let is_padded_with_zeros = padding == 1;
        let strings = bytes
            .chunks(width)
            .map(|row| match fixed_string_content(row, padding) {
                Some(content) if !is_padded_with_zeros => content,
                _ => row,
            });
        padded_rows(strings, shape, width)
    }
}

impl Source for FixedStrings {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        let codes = self
            .codes
            .get_or_make(|| self.stored.reading(|| self.read_all()))?;
        codes.read(region, output)
    }
}

struct Numbers {
    stored: Stored,
    data_type: DataType,
    /// Whether the library must convert them to that type.
    is_unusual: bool,
    /// All ones for a dataset without chunks.
    chunk_shape: Vec<usize>,
    zfp: Option<ZfpFilter>,
    /// Without a fill value, the library leaves a buffer as it was where nothing was written.
    has_no_fill: bool,
}

impl Numbers {
    fn new(stored: Stored, data_type: DataType, is_unusual: bool) -> Result<Self> {
        let dataset = &stored.dataset;
        let mut chunk_shape = vec![1; dataset.ndims().or_damaged(UNREADABLE)?];
        for (side, length) in chunk_shape
            .iter_mut()
            .zip(dataset.chunk_dims().unwrap_or_default())
        {
            *side = length.max(1) as usize;
        }
        checked_len(data_type, &chunk_shape).or_damaged("its chunks are wrong")?;
        let filters = dataset.filters().or_damaged(UNREADABLE)?;
        let datatype = dataset.datatype().or_damaged(UNREADABLE)?;
        let zfp = ZfpFilter::of(filters, data_type, &datatype, &chunk_shape);
        ensure!(
            zfp.is_none() || !is_unusual,
            Unsupported,
            "it has the ZFP filter, and numbers of an unusual layout"
        );
        let has_no_fill = dataset.fill_time().or_damaged(UNREADABLE)? == FillTime::Never
            || dataset.fill_value().or_damaged(UNREADABLE)? == FillValue::Undefined;
        Ok(Self {
            stored,
            data_type,
            is_unusual,
            chunk_shape,
            zfp,
            has_no_fill,
        })
    }

    fn read_through_library(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        let c_order: Vec<usize> = (0..region.shape.len()).collect();
        if let Some(bytes) = output.dense_bytes(&c_order)
            && bytes
                .as_ptr()
                .addr()
                .is_multiple_of(self.data_type.part_size())
        {
            return self.read_dense(region, bytes);
        }
        // Tiles are counted from the array's origin, so they must reach the region's ends.
        let ends: Vec<usize> = region.ranges().map(|range| range.end).collect();
        let tile = tile_shape(&self.chunk_shape, &ends, &c_order, ELEMENTS_PER_READ);
        let mut buffer = Array::default();
        for part in region.tiles(&tile) {
            buffer.reuse(self.data_type, &part.shape, &c_order)?;
            self.read_dense(&part, buffer.bytes_mut())?;
            output
                .region(&part.relative_to(region))
                .copy_from(&buffer.view());
        }
        Ok(())
    }

    /// Fills `bytes`, which are aligned, with a region in C order.
    fn read_dense(&self, region: &Region, bytes: &mut [u8]) -> Result<()> {
        if self.has_no_fill {
            bytes.fill(0);
        }
        let slab = Slab {
            dataset: &self.stored.dataset,
            starts: to_u64(&region.start),
            counts: to_u64(&region.shape),
        };
        let outcome = match self.data_type {
            DataType::Complex64 => {
                slab.read_complex(bytes, |value: Complex32| [value.re, value.im])
            }
            DataType::Complex128 => {
                slab.read_complex(bytes, |value: Complex64| [value.re, value.im])
            }
            DataType::F32 if self.is_unusual => slab.convert_floats::<f32>(bytes),
            DataType::F64 if self.is_unusual => slab.convert_floats::<f64>(bytes),
            data_type if self.is_unusual => slab.convert_integers(bytes, data_type.size()),
            data_type => match data_type.size() {
                1 => slab.read::<u8>(bytes),
                2 => slab.read::<u16>(bytes),
                4 => slab.read::<u32>(bytes),
                _ => slab.read::<u64>(bytes),
            },
        };
        outcome.or_damaged(UNREADABLE)
    }

    fn read_through_zfp(
        &self,
        zfp: &ZfpFilter,
        region: &Region,
        output: &mut ViewMut,
    ) -> Result<()> {
        for index in region.cells(&self.chunk_shape).indices() {
            let chunk = Region::cell(&index, &self.chunk_shape);
            let overlap = chunk.intersect(region);
            let mut output = output.region(&overlap.relative_to(region));
            // The library gives the fill value for a chunk that was never written, and else an error.
            let Ok((bytes, skipped_filters)) =
                self.stored.dataset.read_chunk_raw_at(&to_u64(&index))
            else {
                self.read_through_library(&overlap, &mut output)?;
                continue;
            };
            let values = zfp.decode(&bytes, skipped_filters)?;
            let layout = Layout::c_order(self.data_type, &self.chunk_shape);
            output
                .copy_from(&View::new(values.bytes(), layout).region(&overlap.relative_to(&chunk)));
        }
        Ok(())
    }
}

impl Source for Numbers {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        self.stored.reading(|| match &self.zfp {
            Some(zfp) => self.read_through_zfp(zfp, region, output),
            None => self.read_through_library(region, output),
        })
    }

    fn tiling(&self) -> Option<Tiling> {
        Some(Tiling {
            granule: self.chunk_shape.clone(),
            axes: (0..self.chunk_shape.len()).collect(),
        })
    }
}

/// A box of a dataset. Each way of reading it fills aligned bytes in C order.
struct Slab<'a> {
    dataset: &'a H5Dataset,
    starts: Vec<u64>,
    counts: Vec<u64>,
}

impl Slab<'_> {
    /// The library reads a scalar only as a whole.
    fn is_scalar(&self) -> bool {
        self.counts.is_empty()
    }

    /// The library only looks at the size of `T`, and puts the bytes in our order.
    fn read_into<T: H5Type>(&self, values: &mut [T]) -> rust_hdf5::Result<()> {
        if self.is_scalar() {
            return self.dataset.read_raw_into(values);
        }
        self.dataset
            .read_slice_into(values, &self.starts, &self.counts)
    }

    fn read<T: H5Type + Element>(&self, bytes: &mut [u8]) -> rust_hdf5::Result<()> {
        self.read_into::<T>(bytemuck::cast_slice_mut(bytes))
    }

    fn read_complex<T: H5Type + Default, Part: Element>(
        &self,
        bytes: &mut [u8],
        parts: fn(T) -> [Part; 2],
    ) -> rust_hdf5::Result<()> {
        let places: &mut [[Part; 2]] = bytemuck::cast_slice_mut(bytes);
        let mut values = vec![T::default(); places.len()];
        self.read_into(&mut values)?;
        for (place, value) in places.iter_mut().zip(values) {
            *place = parts(value);
        }
        Ok(())
    }

    fn converted<T: ReadNumeric>(&self) -> rust_hdf5::Result<Vec<T>> {
        if self.is_scalar() {
            return self.dataset.read_numeric_as();
        }
        self.dataset
            .read_numeric_slice_as(&self.starts, &self.counts)
    }

    fn convert_floats<T: Element>(&self, bytes: &mut [u8]) -> rust_hdf5::Result<()> {
        for (place, value) in bytemuck::cast_slice_mut(bytes)
            .iter_mut()
            .zip(self.converted()?)
        {
            *place = T::from_f64(value);
        }
        Ok(())
    }

    /// They have fewer than 64 bits, and fit in `size` bytes.
    fn convert_integers(&self, bytes: &mut [u8], size: usize) -> rust_hdf5::Result<()> {
        for (place, value) in bytes.chunks_mut(size).zip(self.converted::<i64>()?) {
            place.copy_from_slice(&value.to_le_bytes()[..size]);
        }
        Ok(())
    }
}
