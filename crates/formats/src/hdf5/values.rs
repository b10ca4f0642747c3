//! The values of an HDF5 dataset.
//!
//! The library says where they are. Plain runs and the usual filters are then read here, straight to
//! their place, as those of other formats are. The library decodes the rarer kinds itself.

use std::{collections::HashMap, io::Read, sync::Arc};

use fieldpack_array::{
    DataType, Endian, Layout, Planes, Region, Shuffle, View, ViewMut, tile_shape,
};
use fieldpack_dataset::{DenseFile, Field, Source, Tiling};
use fieldpack_runtime::{Context, FileReader, InputFile, Lazy, Result, bail, ensure};
use hdf5_pure::{Chunk, FilterDisposition, FilterParameters};

/// The field of a dataset, without its dimensions' names and its attributes.
pub(super) fn field(
    file: &Arc<InputFile>,
    path: &str,
    stored: hdf5_pure::Dataset,
    data_type: DataType,
    endian: Endian,
    shape: &[usize],
) -> Result<Field> {
    let layout = Layout::c_order(data_type, shape);
    let size = (layout.len() * data_type.size()) as u64;
    let name = format!("{file}: {path}");
    let mut by_library = ByLibrary {
        stored,
        endian,
        granule: vec![1; shape.len()],
        name,
    };
    match by_library.stored.layout().or_damaged("it cannot be read")? {
        hdf5_pure::Layout::Contiguous {
            address: Some(offset),
            size: stored_size,
            ..
        } => {
            let is_whole = stored_size >= size && offset.saturating_add(size) <= file.size();
            ensure!(
                is_whole,
                Damaged,
                "the file is truncated, or has too few values"
            );
            let values = DenseFile {
                file: file.clone(),
                offset,
                layout,
                endian,
            };
            return Ok(Field::new(path, data_type, shape, values));
        }
        hdf5_pure::Layout::Chunked { chunk_shape, .. } if chunk_shape.len() == shape.len() => {
            by_library.granule = chunk_shape
                .iter()
                .map(|&length| length.max(1) as usize)
                .collect();
            fieldpack_array::checked_len(data_type, &by_library.granule)
                .or_damaged("its chunks are wrong")?;
            let filters = by_library
                .stored
                .filter_pipeline()
                .or_damaged("it cannot be read")?;
            if filters.iter().all(|filter| is_usual(filter.parameters())) {
                let values = Chunks {
                    file: file.clone(),
                    by_library,
                    table: Lazy::default(),
                    fill_value: Lazy::default(),
                };
                return Ok(Field::new(path, data_type, shape, values));
            }
        }
        _ => {}
    }
    Ok(Field::new(path, data_type, shape, by_library))
}

fn is_usual(filter: &FilterParameters) -> bool {
    use FilterParameters::{Deflate, Fletcher32, Shuffle};
    matches!(filter, Deflate(_) | Shuffle(_) | Fletcher32)
}

/// A dataset in chunks, whose filters are all usual.
struct Chunks {
    file: Arc<InputFile>,
    by_library: ByLibrary,
    /// The chunks that were written, by the index of their first element.
    table: Lazy<HashMap<Vec<u64>, Chunk>>,
    /// The element that the other chunks are full of.
    fill_value: Lazy<Vec<u8>>,
}

impl Chunks {
    /// The elements of a chunk, of which there must be `size` bytes.
    fn decode(reader: FileReader, chunk: &Chunk, size: usize) -> Result<Vec<u8>> {
        let mut bytes = reader.read_vec(chunk.address, chunk.storage_size)?;
        let filters: Vec<_> = chunk.filters().dispositions().collect();
        for (filter, disposition) in filters.into_iter().rev() {
            if disposition != FilterDisposition::Applied {
                continue;
            }
            bytes = match filter.parameters() {
                FilterParameters::Deflate(_) => inflated(&bytes, size)?,
                FilterParameters::Shuffle(element_size) => {
                    let planes =
                        Planes::new(Shuffle::Bytes, element_size.get() as usize, bytes.len());
                    let mut elements = vec![0; bytes.len()];
                    planes.join(&bytes, &mut elements);
                    elements
                }
                FilterParameters::Fletcher32 => without_fletcher32(bytes)?,
                _ => bail!(Unsupported, "a chunk has the filter {:?}", filter.id()),
            };
        }
        ensure!(
            bytes.len() == size,
            Damaged,
            "a chunk has {} bytes instead of {size}",
            bytes.len()
        );
        Ok(bytes)
    }

    /// Fills `output` with a part of one chunk that was never written, and so is all alike.
    fn fill(&self, part: &Region, output: &mut ViewMut) -> Result<()> {
        let data_type = output.layout().data_type;
        let element = self.fill_value.get_or_make(|| {
            let first = Region {
                start: part.start.clone(),
                shape: vec![1; part.shape.len()],
            };
            self.by_library.bytes(&first, data_type)
        })?;
        output.fill(element);
        Ok(())
    }
}

impl Source for Chunks {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        let ByLibrary {
            stored,
            endian,
            granule,
            name,
        } = &self.by_library;
        let table = self.table.get_or_make(|| {
            let chunks = stored.chunks().or_damaged(name)?;
            Ok(chunks
                .into_iter()
                .map(|chunk| (chunk.offset.clone(), chunk))
                .collect())
        })?;
        let data_type = output.layout().data_type;
        let layout = Layout::c_order(data_type, granule);
        self.file.reading(|reader| {
            for index in region.cells(granule).indices() {
                let whole = Region::cell(&index, granule);
                let part = whole.intersect(region);
                let mut output = output.region(&part.relative_to(region));
                let Some(chunk) = table.get(&as_u64(&whole.start)) else {
                    self.fill(&part, &mut output)?;
                    continue;
                };
                let mut bytes =
                    Self::decode(reader, chunk, layout.len() * data_type.size()).about(name)?;
                endian.convert(data_type, &mut bytes);
                output.copy_from(&View::new(&bytes, layout.region(&part.relative_to(&whole))));
            }
            Ok(())
        })
    }

    fn tiling(&self) -> Option<Tiling> {
        self.by_library.tiling()
    }
}

/// Memory grows with what the stream turns out to hold, up to a little above `size`.
fn inflated(stream: &[u8], size: usize) -> Result<Vec<u8>> {
    /// Deflate never shrinks by more.
    const BEST_RATIO: usize = 1032;
    /// A checksum may have been added before it.
    const SPARE: usize = 64;
    let mut bytes = Vec::with_capacity(size.min(BEST_RATIO * stream.len()) + SPARE);
    let decoder = flate2::bufread::ZlibDecoder::new(stream);
    decoder
        .take((size + SPARE) as u64)
        .read_to_end(&mut bytes)
        .or_damaged("deflate")?;
    Ok(bytes)
}

/// The bytes before the checksum, if it matches. HDF5's has big-endian words, and is itself
/// little-endian.
fn without_fletcher32(mut bytes: Vec<u8>) -> Result<Vec<u8>> {
    const MODULUS: u64 = 65_535;
    let Some((content, &[a, b, c, d])) = bytes.split_last_chunk() else {
        bail!(Damaged, "a chunk has no room for its checksum")
    };
    let mut sum = 0;
    let mut sum_of_sums = 0;
    for stretch in content.chunks(1 << 16) {
        let (words, last_byte) = stretch.as_chunks();
        for word in words
            .iter()
            .copied()
            .chain(last_byte.iter().map(|&byte| [byte, 0]))
        {
            sum += u64::from(u16::from_be_bytes(word));
            sum_of_sums += sum;
        }
        sum %= MODULUS;
        sum_of_sums %= MODULUS;
    }
    let matches =
        |stored: [u16; 2]| stored.map(|half| u64::from(half) % MODULUS) == [sum, sum_of_sums];
    // Releases before 1.6.3 had the bytes of each half the other way round.
    let is_sound = matches([[a, b], [c, d]].map(u16::from_le_bytes))
        || matches([[a, b], [c, d]].map(u16::from_be_bytes));
    ensure!(is_sound, Damaged, "the checksum does not match");
    bytes.truncate(bytes.len() - 4);
    Ok(bytes)
}

fn as_u64(numbers: &[usize]) -> Vec<u64> {
    numbers.iter().map(|&number| number as u64).collect()
}

/// A dataset as the library decodes it.
struct ByLibrary {
    stored: hdf5_pure::Dataset,
    endian: Endian,
    granule: Vec<usize>,
    /// For errors.
    name: String,
}

impl ByLibrary {
    /// The elements of a region, in C order.
    fn bytes(&self, region: &Region, data_type: DataType) -> Result<Vec<u8>> {
        let read = if region.shape.is_empty() {
            self.stored.read_raw()
        } else {
            self.stored
                .read_raw_region(&as_u64(&region.start), &as_u64(&region.shape))
        };
        let mut bytes = read.or_damaged(&self.name)?;
        let is_whole = bytes.len() == region.len() * data_type.size();
        ensure!(is_whole, Damaged, "{}: it has too few values", self.name);
        self.endian.convert(data_type, &mut bytes);
        Ok(bytes)
    }
}

impl Source for ByLibrary {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        const STAGED: usize = 4 << 20;
        let data_type = output.layout().data_type;
        let axes: Vec<usize> = (0..region.shape.len()).collect();
        let ends: Vec<usize> = region.ranges().map(|range| range.end).collect();
        for part in region.tiles(&tile_shape(&self.granule, &ends, &axes, STAGED)) {
            let bytes = self.bytes(&part, data_type)?;
            let values = View::new(&bytes, Layout::c_order(data_type, &part.shape));
            output.region(&part.relative_to(region)).copy_from(&values);
        }
        Ok(())
    }

    fn tiling(&self) -> Option<Tiling> {
        Some(Tiling {
            granule: self.granule.clone(),
            axes: (0..self.granule.len()).collect(),
        })
    }
}
