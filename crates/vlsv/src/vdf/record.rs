//! What the codecs of compressed records share.

use std::ops::Range;

use fieldpack_array::{Array, DataType, Element, Region, with_float};
use fieldpack_dataset::Blocks;
use fieldpack_runtime::{Context, Result, ensure, error};
use fieldpack_zfp::{Decoder, Header, Mode, Scalar};

use super::Target;

/// The most velocity cells that a record may span: 640³. Production meshes have about 400³.
const LARGEST_BOX: usize = 1 << 28;

/// Packed little-endian fields.
pub(super) struct Fields<'a>(pub &'a [u8]);

impl<'a> Fields<'a> {
    pub(super) fn bytes(&mut self, count: usize) -> Result<&'a [u8]> {
        self.0
            .split_off(..count)
            .ok_or_else(|| error!(Damaged, "its record is too short"))
    }

    pub(super) fn one<T: bytemuck::Pod>(&mut self) -> Result<T> {
        self.bytes(size_of::<T>()).map(bytemuck::pod_read_unaligned)
    }

    pub(super) fn count(&mut self) -> Result<usize> {
        Ok(self.one::<u64>()? as usize)
    }

    pub(super) fn many<T: bytemuck::Pod>(&mut self, count: usize) -> Result<Vec<T>> {
        self.bytes(count.saturating_mul(size_of::<T>()))
            .map(bytemuck::pod_collect_to_vec)
    }
}

/// Decodes a headerless 1D stream. A wrong tolerance gives numbers, not an error, so the stream
/// must be seen to end where its bytes do, but for zeros up to a word.
pub(super) fn decode_zfp(
    stream: &[u8],
    data_type: DataType,
    count: usize,
    tolerance: f64,
) -> Result<Array> {
    fn decode<T: Scalar + Element>(stream: &[u8], count: usize, tolerance: f64) -> Result<Array> {
        let misfit = "its ZFP stream does not fit the tolerance";
        let mode = Mode::Accuracy(T::from_f64(tolerance).to_f64());
        let decoder = Decoder::headerless(
            stream,
            0,
            Header::new(<T as Scalar>::TYPE, &[count], mode).or_damaged(misfit)?,
        );
        let index = decoder.build_index().or_damaged(misfit)?;
        let (end, used) = (index.bits() as usize, index.bits().div_ceil(8) as usize);
        let ends_there = [1, 2, 4, 8]
            .iter()
            .any(|&word| used.next_multiple_of(word) == stream.len());
        ensure!(
            ends_there
                && (end..8 * stream.len()).all(|bit| (stream[bit / 8] >> (bit % 8)) & 1 == 0),
            Damaged,
            "{misfit}"
        );
        Ok(Array::vector(
            &decoder.index(&index).decode::<T>().or_damaged(misfit)?,
        ))
    }
    if data_type == DataType::F32 {
        decode::<f32>(stream, count, tolerance)
    } else {
        decode::<f64>(stream, count, tolerance)
    }
}

/// The velocity cells from the one that holds a record's low limits to the one with its high ones.
pub(super) fn cells_between(limits: [f64; 6], target: Target) -> Result<Region> {
    let grid = target.mesh.grid;
    let cell = |from: usize| grid.cell_at([limits[from], limits[from + 1], limits[from + 2]]);
    let span = cell(0).zip(cell(3)).map(|(low, high)| {
        (0..3)
            .map(|axis| low[axis]..high[axis] + 1)
            .collect::<Vec<Range<usize>>>()
    });
    let cells: Region = span.into_iter().flatten().collect();
    ensure!(
        cells.shape.len() == 3 && !cells.is_empty(),
        Damaged,
        "its limits {limits:?} are not a box in the velocity mesh"
    );
    ensure!(
        cells.len() <= LARGEST_BOX,
        Unsupported,
        "its {} velocity cells are above the limit of 2^28",
        cells.len()
    );
    Ok(cells)
}

/// Keeps the blocks that reach the sparsity threshold, as Vlasiator does on reading.
pub(super) struct Collector {
    target: Target,
    ids: Vec<u32>,
    values: Vec<f64>,
}

impl Collector {
    pub(super) fn new(target: Target) -> Self {
        Self {
            target,
            ids: Vec::new(),
            values: Vec::new(),
        }
    }

    pub(super) fn offer(&mut self, id: u32, values: impl Iterator<Item = f64>) {
        let start = self.values.len();
        self.values.extend(values);
        if self.values[start..]
            .iter()
            .any(|&value| value >= self.target.threshold)
        {
            self.ids.push(id);
        } else {
            self.values.truncate(start);
        }
    }

    /// Offers each `wanted` block that touches `cells`. `value` takes a place within those.
    pub(super) fn offer_box(
        &mut self,
        cells: &Region,
        wanted: impl Fn(u32) -> bool,
        value: impl Fn([usize; 3]) -> f64,
    ) {
        let mesh = self.target.mesh;
        let blocks = cells.cells(&[mesh.block_width; 3]).indices();
        for id in blocks
            .map(|block| mesh.block_id([0, 1, 2].map(|axis| block[axis] * mesh.block_width)))
            .filter(|&id| wanted(id))
        {
            let inside =
                |cell: [usize; 3]| (0..3).all(|axis| cells.range(axis).contains(&cell[axis]));
            let place = |cell: [usize; 3]| [0, 1, 2].map(|axis| cell[axis] - cells.start[axis]);
            self.offer(
                id,
                mesh.cells_of(id).map(|cell| {
                    if inside(cell) {
                        value(place(cell))
                    } else {
                        0.0
                    }
                }),
            );
        }
    }

    pub(super) fn finish(self) -> Result<Blocks> {
        let mut values = Array::zeros(self.target.data_type, &[self.values.len()])?;
        with_float!(self.target.data_type, T => {
            values.values_mut::<T>().iter_mut().zip(self.values).for_each(|(own, value)| *own = Element::from_f64(value));
        });
        Ok(Blocks {
            ids: self.ids,
            values,
        })
    }
}
