//! Regions of an array that lies uncompressed in a file.
//!
//! A region is cut into *pieces*, each of which is one system call. A piece that is contiguous in
//! both the file and the output is read *directly* into place. Any other is *staged*: its whole
//! span is read into a small buffer, gaps included, and the wanted elements are copied from there.

use std::sync::Arc;

use fieldpack_array::{Array, Endian, Layout, Region, View, ViewMut, tile_shape};
use fieldpack_runtime::{FileReader, InputFile, Result};

use crate::source::{Source, Tiling};

/// Reading this many unwanted bytes costs about as much as another system call.
const MAX_GAP_BYTES: usize = 4096;
/// A direct read of this size is cheaper than staging it together with its neighbours.
const LONG_READ_BYTES: usize = 4 * MAX_GAP_BYTES;
/// The bytes that are staged at a time, few enough to stay in the cache.
const STAGED_BYTES: usize = 256 << 10;

/// An axis of at most this length, such as a vector's components, does not decide whether a read
/// is a transposition.
const SHORT_AXIS: usize = 4;
/// The size of the tiles that are transposed.
const TRANSPOSED_BYTES: usize = 8 * STAGED_BYTES;
/// To be transposed quickly, a tile needs this length along the output's fastest axis.
const TRANSPOSED_RUN: usize = 32;

/// A [`Source`] for an array that lies uncompressed in a file.
#[derive(Clone, Debug)]
pub struct DenseFile {
    /// The file.
    pub file: Arc<InputFile>,
    /// The byte at which the array begins.
    pub offset: u64,
    /// Where each element is, counted from `offset`.
    pub layout: Layout,
    /// The byte order of the numbers in the file.
    pub endian: Endian,
}

impl DenseFile {
    /// As [`Source::read`], for a caller that makes several reads in one [`InputFile::reading`].
    pub fn read_with(
        &self,
        reader: FileReader,
        region: &Region,
        output: &mut ViewMut,
    ) -> Result<()> {
        let fastest_long_axis = |layout: &Layout| {
            let mut axes = layout.axes().into_iter();
            axes.rfind(|&axis| region.shape[axis] > SHORT_AXIS)
        };
        match fastest_long_axis(output.layout()) {
            Some(axis) if Some(axis) != fastest_long_axis(&self.layout) => {
                self.read_transposed(reader, region, output, axis)
            }
            _ => self.read_in_pieces(reader, region, output, &mut Vec::new()),
        }
    }

    /// Reads tiles in the file's order of axes, and copies each to `output`, whose fastest axis is
    /// `output_axis`.
    fn read_transposed(
        &self,
        reader: FileReader,
        region: &Region,
        output: &mut ViewMut,
        output_axis: usize,
    ) -> Result<()> {
        let axes = self.layout.axes();
        let data_type = self.layout.data_type;
        let mut min_tile = vec![1; axes.len()];
        min_tile[output_axis] = TRANSPOSED_RUN;
        let tile_len = TRANSPOSED_BYTES / data_type.size();
        let shape = tile_shape(&min_tile, &region.shape, &axes, tile_len);

        let mut values = Array::default();
        let mut staged = Vec::new();
        for tile in Region::whole(&region.shape).tiles(&shape) {
            values.reuse(data_type, &tile.shape, &axes)?;
            let in_file = tile.moved_by(&region.start);
            self.read_in_pieces(reader, &in_file, &mut values.view_mut(), &mut staged)?;
            output.region(&tile).copy_from(&values.view());
        }
        Ok(())
    }

    fn read_in_pieces(
        &self,
        reader: FileReader,
        region: &Region,
        output: &mut ViewMut,
        staged: &mut Vec<u8>,
    ) -> Result<()> {
        let axes = self.layout.axes();
        let region_in_file = self.layout.region(region);
        let piece_shape = self.piece_shape(region, &axes, output.layout());
        for piece in Region::whole(&region.shape).tiles(&piece_shape) {
            let in_file = region_in_file.region(&piece);
            let mut destination = output.region(&piece);
            if in_file.is_dense_in(&axes)
                && let Some(bytes) = destination.dense_bytes(&axes)
            {
                self.read_elements(reader, in_file.offset, bytes)?;
            } else {
                staged.resize(in_file.extent().len() * in_file.data_type.size(), 0);
                self.read_elements(reader, in_file.offset, staged)?;
                let in_buffer = Layout {
                    offset: 0,
                    ..in_file
                };
                destination.copy_from(&View::new(staged, in_buffer));
            }
        }
        Ok(())
    }

    /// Fills `bytes` with the file's elements from number `first` on, in the byte order of memory.
    fn read_elements(&self, reader: FileReader, first: usize, bytes: &mut [u8]) -> Result<()> {
        let data_type = self.layout.data_type;
        reader.read_at(self.offset + (first * data_type.size()) as u64, bytes)?;
        self.endian.convert(data_type, bytes);
        Ok(())
    }

    /// The largest part of `region` that one read covers without wasting much. It grows along the
    /// file's `axes`, from the fastest on.
    fn piece_shape(&self, region: &Region, axes: &[usize], output: &Layout) -> Vec<usize> {
        let element_size = self.layout.data_type.size();
        let mut piece = vec![1; axes.len()];
        // The bytes from the start of the piece's first element to the end of its last.
        let mut span = element_size;
        let mut is_direct = true;
        for &axis in axes.iter().rev() {
            let length = region.shape[axis];
            if length <= 1 {
                continue;
            }
            let stride = self.layout.strides[axis] as usize * element_size;
            let is_contiguous = stride == span && output.strides[axis] == self.layout.strides[axis];
            if is_direct && is_contiguous {
                piece[axis] = length;
            } else {
                let is_long_already = is_direct && span >= LONG_READ_BYTES;
                if stride - span > MAX_GAP_BYTES || is_long_already {
                    break;
                }
                is_direct = false;
                piece[axis] = (STAGED_BYTES / stride).clamp(1, length);
            }
            if piece[axis] < length {
                break;
            }
            span += stride * (length - 1);
        }
        piece
    }
}

impl Source for DenseFile {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        self.file
            .reading(|reader| self.read_with(reader, region, output))
    }

    fn tiling(&self) -> Option<Tiling> {
        Some(Tiling::dense(&self.layout))
    }
}

#[cfg(test)]
mod tests {
    use std::{io::Write, path::Path};

    use fieldpack_array::DataType;

    use super::*;
    use crate::testing::{random_axes, random_region};

    /// A file in which, after a header, each element holds its number.
    fn counting_file(shape: &[usize], axes: &[usize], endian: Endian) -> DenseFile {
        let header = b"header";
        let layout = Layout::dense(DataType::U32, shape, axes);
        let encode = match endian {
            Endian::Little => u32::to_le_bytes,
            Endian::Big => u32::to_be_bytes,
        };
        let values: Vec<[u8; 4]> = (0..layout.len() as u32).map(encode).collect();
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(header).unwrap();
        file.write_all(values.as_flattened()).unwrap();
        DenseFile {
            file: Arc::new(InputFile::of(file, Path::new("test")).unwrap()),
            offset: header.len() as u64,
            layout,
            endian,
        }
    }

    #[test]
    fn any_region_is_read_into_any_order_of_axes() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..60 {
            let mut shape = [
                random.usize(1..6),
                random.usize(1..40),
                random.usize(1..500),
            ];
            random.shuffle(&mut shape);
            let endian = random.choice([Endian::Little, Endian::Big]).unwrap();
            let source = counting_file(&shape, &random_axes(&mut random, 3), endian);

            let region = random_region(&mut random, &shape);
            let output_axes = random_axes(&mut random, 3);
            let mut output = Array::zeros_in(DataType::U32, &region.shape, &output_axes).unwrap();
            source.read(&region, &mut output.view_mut()).unwrap();

            let in_file = source.layout.region(&region);
            for index in Region::whole(&region.shape).indices() {
                let value = output.values::<u32>()[output.layout().place(&index)];
                assert_eq!(value as usize, in_file.place(&index));
            }
        }
    }

    #[test]
    fn a_piece_bridges_short_gaps_and_not_long_ones() {
        let axes = [0, 1];
        let piece_of_first_columns = |row_length: usize, columns: usize| {
            let source = counting_file(&[8, row_length], &axes, Endian::Little);
            let region = Region::whole(&[8, columns]);
            let output = Layout::c_order(DataType::U32, &region.shape);
            source.piece_shape(&region, &axes, &output)
        };
        assert_eq!(piece_of_first_columns(100, 10), [8, 10]);
        assert_eq!(piece_of_first_columns(5000, 10), [1, 10]);
        assert_eq!(piece_of_first_columns(5000, 4990), [1, 4990]);
        assert_eq!(piece_of_first_columns(5000, 5000), [8, 5000]);
    }
}
