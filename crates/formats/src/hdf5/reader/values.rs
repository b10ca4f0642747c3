//! The values of an HDF5 dataset.
//!
//! The library says where they are. Contiguous values, and chunks with the usual filters, are then
//! read here, straight to their place as those of other formats are. The library decodes the rarer
//! kinds itself, which is slower.

use std::{collections::HashMap, sync::Arc};

use fieldpack_array::{DataType, Endian, Layout, Region, View, ViewMut, checked_len, tile_shape};
use fieldpack_dataset::{DenseFile, Field, Source, Tiling};
use fieldpack_runtime::{Context, InputFile, Lazy, Result, ensure};
use hdf5_pure::Chunk;

use super::{filters, types::StoredType};
use crate::common::dense_field;

/// The field of a dataset's raw elements, without its dimensions' names and its attributes.
pub(super) fn raw_field(
    file: &Arc<InputFile>,
    path: &str,
    dataset: hdf5_pure::Dataset,
    stored_type: StoredType,
    shape: &[usize],
) -> Result<Field> {
    let data_type = stored_type.raw;
    let storage = dataset.layout().or_damaged("it cannot be read")?;
    let mut library = LibraryValues {
        dataset,
        data_type,
        endian: stored_type.endian,
        chunk_shape: vec![1; shape.len()],
        subject: format!("{file}: {path}"),
    };
    match storage {
        hdf5_pure::Layout::Contiguous {
            address: Some(offset),
            size: stored_size,
            ..
        } => {
            let values = DenseFile {
                file: file.clone(),
                offset,
                layout: Layout::c_order(data_type, shape),
                endian: stored_type.endian,
            };
            expect_all_values(&values, stored_size)?;
            return Ok(dense_field(path, values));
        }
        hdf5_pure::Layout::Chunked { chunk_shape, .. } if chunk_shape.len() == shape.len() => {
            let lengths = chunk_shape.iter().map(|&length| length.max(1) as usize);
            library.chunk_shape = lengths.collect();
            checked_len(data_type, &library.chunk_shape).or_damaged("its chunks are wrong")?;
            if has_only_supported_filters(&library.dataset)? {
                let values = ChunkedValues::new(file, library);
                return Ok(Field::new(path, data_type, shape, values));
            }
        }
        _ => {}
    }
    Ok(Field::new(path, data_type, shape, library))
}

/// Checks that both the file and the `stored_size` that the dataset states have room for `values`.
fn expect_all_values(values: &DenseFile, stored_size: u64) -> Result<()> {
    let size = values.layout.byte_size() as u64;
    ensure!(
        stored_size >= size && values.offset.saturating_add(size) <= values.file.size(),
        Damaged,
        "the file is truncated, or has too few values"
    );
    Ok(())
}

fn has_only_supported_filters(dataset: &hdf5_pure::Dataset) -> Result<bool> {
    let pipeline = dataset.filter_pipeline().or_damaged("it cannot be read")?;
    Ok(pipeline
        .iter()
        .all(|filter| filters::is_supported(filter.parameters())))
}

/// A dataset in chunks that [`filters`] can decode.
struct ChunkedValues {
    file: Arc<InputFile>,
    library: LibraryValues,
    /// The chunks that were written, by the index of their first element.
    written_chunks: Lazy<HashMap<Vec<u64>, Chunk>>,
    /// The element that all other chunks are full of.
    fill_element: Lazy<Vec<u8>>,
}

impl ChunkedValues {
    fn new(file: &Arc<InputFile>, library: LibraryValues) -> Self {
        Self {
            file: file.clone(),
            library,
            written_chunks: Lazy::default(),
            fill_element: Lazy::default(),
        }
    }

    fn written_chunks(&self) -> Result<&HashMap<Vec<u64>, Chunk>> {
        self.written_chunks.get_or_make(|| {
            let library = &self.library;
            let chunks = library.dataset.chunks().or_damaged(&library.subject)?;
            let by_start = chunks
                .into_iter()
                .map(|chunk| (chunk.offset.clone(), chunk));
            Ok(by_start.collect())
        })
    }

    /// The fill element, which the library reads from an `unwritten_index` the first time.
    fn fill_element(&self, unwritten_index: &[usize]) -> Result<&Vec<u8>> {
        self.fill_element.get_or_make(|| {
            let one_element = Region {
                start: unwritten_index.to_vec(),
                shape: vec![1; unwritten_index.len()],
            };
            self.library.read_bytes(&one_element)
        })
    }
}

impl Source for ChunkedValues {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        let library = &self.library;
        let written_chunks = self.written_chunks()?;
        let chunk_layout = Layout::c_order(library.data_type, &library.chunk_shape);
        self.file.reading(|reader| {
            for chunk_index in region.cells(&library.chunk_shape).indices() {
                let chunk_region = Region::cell(&chunk_index, &library.chunk_shape);
                let overlap = chunk_region.intersect(region);
                let mut output = output.region(&overlap.relative_to(region));
                let Some(chunk) = written_chunks.get(&to_u64(&chunk_region.start)) else {
                    output.fill(self.fill_element(&overlap.start)?);
                    continue;
                };
                let mut bytes = filters::read_chunk(reader, chunk, chunk_layout.byte_size())
                    .about(&library.subject)?;
                library.endian.convert(library.data_type, &mut bytes);
                let within_chunk = chunk_layout.region(&overlap.relative_to(&chunk_region));
                output.copy_from(&View::new(&bytes, within_chunk));
            }
            Ok(())
        })
    }

    fn tiling(&self) -> Option<Tiling> {
        self.library.tiling()
    }
}

/// A dataset as the library decodes it.
struct LibraryValues {
    dataset: hdf5_pure::Dataset,
    data_type: DataType,
    endian: Endian,
    /// All ones for a dataset without chunks.
    chunk_shape: Vec<usize>,
    /// The file and the dataset, as errors name them.
    subject: String,
}

impl LibraryValues {
    /// The elements of a region, in C order.
    fn read_bytes(&self, region: &Region) -> Result<Vec<u8>> {
        let is_scalar = region.shape.is_empty();
        let bytes = if is_scalar {
            self.dataset.read_raw()
        } else {
            self.dataset
                .read_raw_region(&to_u64(&region.start), &to_u64(&region.shape))
        };
        let mut bytes = bytes.or_damaged(&self.subject)?;
        ensure!(
            bytes.len() == region.len() * self.data_type.size(),
            Damaged,
            "{}: it has too few values",
            self.subject
        );
        self.endian.convert(self.data_type, &mut bytes);
        Ok(bytes)
    }
}

impl Source for LibraryValues {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        /// The library returns a copy, so it is asked for about this many elements at a time.
        const ELEMENTS_PER_READ: usize = 4 << 20;
        let c_order: Vec<usize> = (0..region.shape.len()).collect();
        // Tiles are counted from the array's origin, so they must reach the region's ends.
        let ends: Vec<usize> = region.ranges().map(|range| range.end).collect();
        let tile = tile_shape(&self.chunk_shape, &ends, &c_order, ELEMENTS_PER_READ);
        for part in region.tiles(&tile) {
            let bytes = self.read_bytes(&part)?;
            let values = View::new(&bytes, Layout::c_order(self.data_type, &part.shape));
            output.region(&part.relative_to(region)).copy_from(&values);
        }
        Ok(())
    }

    fn tiling(&self) -> Option<Tiling> {
        Some(Tiling {
            granule: self.chunk_shape.clone(),
            axes: (0..self.chunk_shape.len()).collect(),
        })
    }
}

fn to_u64(numbers: &[usize]) -> Vec<u64> {
    numbers.iter().map(|&number| number as u64).collect()
}
