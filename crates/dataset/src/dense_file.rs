//! Regions of an array that lies uncompressed in a file.

use std::sync::Arc;

use fieldpack_array::{Array, Endian, Layout, Region, View, ViewMut, tile_shape};
use fieldpack_runtime::{FileReader, InputFile, Result};

use crate::{Source, Tiling};

/// Reading this many unwanted bytes costs about as much as another system call.
const BRIDGED_GAP: usize = 4096;
/// The bytes that are staged at a time, few enough to stay in the cache.
const STAGED: usize = 256 << 10;

/// An array that begins at byte `offset` of a file.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct DenseFile {
    pub file: Arc<InputFile>,
    pub offset: u64,
    pub layout: Layout,
    pub endian: Endian,
}

impl DenseFile {
    /// The largest part of `region` that one read covers without wasting much.
    fn piece(&self, region: &Region, axes: &[usize], output: &Layout) -> Vec<usize> {
        let size = self.layout.data_type.size();
        let (mut piece, mut span, mut direct) = (vec![1; axes.len()], size, true);
        for &axis in axes.iter().rev().filter(|&&axis| region.shape[axis] > 1) {
            let stride = self.layout.strides[axis] as usize * size;
            let still_direct =
                direct && stride == span && output.strides[axis] == self.layout.strides[axis];
            if !still_direct && (stride - span > BRIDGED_GAP || (direct && span >= 4 * BRIDGED_GAP))
            {
                break;
            }
            direct = still_direct;
            piece[axis] = if direct {
                region.shape[axis]
            } else {
                (STAGED / stride).clamp(1, region.shape[axis])
            };
            span += stride * (piece[axis] - 1);
            if piece[axis] < region.shape[axis] {
                break;
            }
        }
        piece
    }

    fn read_in_order(
        &self,
        reader: FileReader,
        region: &Region,
        output: &mut ViewMut,
        staged: &mut Vec<u8>,
    ) -> Result<()> {
        let (axes, data_type) = (self.layout.axes(), self.layout.data_type);
        let from = self.layout.region(region);
        for piece in Region::whole(&region.shape).tiles(&self.piece(region, &axes, output.layout()))
        {
            let (from, mut to) = (from.region(&piece), output.region(&piece));
            let read = |bytes: &mut [u8]| {
                let outcome =
                    reader.read_at(self.offset + (from.offset * data_type.size()) as u64, bytes);
                outcome.map(|()| self.endian.convert(data_type, bytes))
            };
            if let Some(bytes) = to.dense_bytes(&axes).filter(|_| from.is_dense_in(&axes)) {
                read(bytes)?;
            } else {
                staged.resize(from.extent().len() * data_type.size(), 0);
                read(staged)?;
                to.copy_from(&View::new(staged, Layout { offset: 0, ..from }));
            }
        }
        Ok(())
    }

    /// As [`Source::read`], as one of several reads of its file.
    pub fn read_with(
        &self,
        reader: FileReader,
        region: &Region,
        output: &mut ViewMut,
    ) -> Result<()> {
        let (axes, data_type, mut staged) = (self.layout.axes(), self.layout.data_type, Vec::new());
        let long = |axes: Vec<usize>| {
            axes.into_iter()
                .filter(|&axis| region.shape[axis] > 4)
                .collect::<Vec<_>>()
        };
        let wanted = long(output.layout().axes());
        let Some(&fastest) = wanted
            .last()
            .filter(|&fastest| long(axes.clone()).last() != Some(fastest))
        else {
            return self.read_in_order(reader, region, output, &mut staged);
        };
        // To be turned around well, a tile needs some length along the output's fastest axis.
        let (mut granule, mut tile) = (vec![1; axes.len()], Array::default());
        granule[fastest] = 32;
        let shape = tile_shape(
            &granule,
            &region.shape,
            &axes,
            8 * STAGED / data_type.size(),
        );
        for part in Region::whole(&region.shape).tiles(&shape) {
            tile.reuse(data_type, &part.shape, &axes)?;
            self.read_in_order(
                reader,
                &part.moved_by(&region.start),
                &mut tile.view_mut(),
                &mut staged,
            )?;
            output.region(&part).copy_from(&tile.view());
        }
        Ok(())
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
