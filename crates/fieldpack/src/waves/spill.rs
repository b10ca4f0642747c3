//! Turns a field from one shape of chunks to a very different one, through a temporary file.
//!
//! A chunk that spans all of time needs a little of every map, and each map can only be read whole.
//! Done directly, that would read the source once for every 64 MiB that it has. So the field is read
//! once in *slabs* that suit the source, and is written as *columns* of whole new chunks. A *piece* is
//! what a slab and a column share. The file has the columns in C order, and the pieces of each in C
//! order, so that the place of a piece follows from its box.

use std::{fs::File, os::unix::fs::FileExt, path::Path};

use fieldpack_array::{Array, DataType, Region, ViewMut, tile_shape};
use fieldpack_dataset::{Field, Source, Tiling};
use fieldpack_runtime::{Context, Result, parallel};
use fieldpack_zarr::SHARD_BYTES;

use super::{AddProgress, temporary_file_beside};

/// What errors call the file.
const SUBJECT: &str = "the temporary file for rearranging chunks";
/// The size of a slab and of a column. Each thread holds one at a time.
const TILE_BYTES: usize = 16 << 20;
/// Reading a source up to so many times costs no more than the file does.
const MAX_READS: usize = 2;
/// A chunk may take values from so many files, which then all stay open.
const MAX_STEPS_FROM_FILES: usize = 4;

/// Whether `field` should be spilled before it is cut into `chunk`s. Along `axis_of_files` it comes
/// from many files, which would each be opened again for every strip.
pub(crate) fn is_worthwhile(field: &Field, chunk: &[usize], axis_of_files: Option<usize>) -> bool {
    let shape = field.shape();
    if shape.contains(&0) {
        return false;
    }
    let max_elements = SHARD_BYTES / field.data_type().size();
    let tile = field.tile_of_chunks(chunk, shape, max_elements);
    let granule = field.tiling().granule;
    let reads_along = |axis: usize| granule[axis].min(shape[axis]).div_ceil(tile[axis]);
    let reads = (0..shape.len())
        .map(reads_along)
        .fold(1, usize::saturating_mul);
    // A source's huge chunks are kept in memory instead.
    let is_read_often = reads > MAX_READS && field.size_of_kept_granules() == 0;
    is_read_often || axis_of_files.is_some_and(|axis| chunk[axis] > MAX_STEPS_FROM_FILES)
}

/// `field` from a nameless file, from which boxes of whole `chunk`s are cheap to read.
pub(crate) fn spilled(
    field: &Field,
    chunk: &[usize],
    store: &Path,
    progress: AddProgress,
) -> Result<Field> {
    let file = temporary_file_beside(store);
    spill_in_tiles(field, chunk, TILE_BYTES, file.about(SUBJECT)?, progress)
}

fn spill_in_tiles(
    field: &Field,
    chunk: &[usize],
    tile_bytes: usize,
    file: File,
    progress: AddProgress,
) -> Result<Field> {
    let shape = field.shape();
    let Tiling { granule, axes } = field.tiling();
    let c_order: Vec<usize> = (0..shape.len()).collect();
    let tile_elements = tile_bytes / field.data_type().size();
    let spill = Spill {
        file,
        data_type: field.data_type(),
        whole: Region::whole(shape),
        slab: tile_shape(&granule, shape, &axes, tile_elements),
        column: tile_shape(chunk, shape, &c_order, tile_elements),
    };
    let write_slab = |slab: Region, [values, piece]: &mut [Array; 2]| {
        field.read_reusing(&slab, values)?;
        spill.write(&slab, values, piece).about(SUBJECT)
    };
    parallel::pipeline_with_scratch(spill.whole.tiles(&spill.slab), write_slab, |()| progress(0))?;

    let spilled = Field::new("", field.data_type(), shape, spill);
    Ok(spilled.described_as(field).with_dims(field.dims()))
}

struct Spill {
    file: File,
    data_type: DataType,
    whole: Region,
    /// The shapes of a slab and of a column.
    slab: Vec<usize>,
    column: Vec<usize>,
}

/// A box of the field that lies together in the file, in C order.
struct Piece {
    region: Region,
    offset: u64,
}

impl Spill {
    /// The whole pieces that `region` touches.
    fn pieces(&self, region: &Region) -> Vec<Piece> {
        let mut pieces = Vec::new();
        for column_index in region.cells(&self.column).indices() {
            let column = Region::cell(&column_index, &self.column).intersect(&self.whole);
            for slab_index in column.intersect(region).cells(&self.slab).indices() {
                let region = Region::cell(&slab_index, &self.slab).intersect(&column);
                let elements =
                    elements_before(&column, &self.whole) + elements_before(&region, &column);
                pieces.push(Piece {
                    region,
                    offset: (elements * self.data_type.size()) as u64,
                });
            }
        }
        pieces
    }

    fn write(&self, slab: &Region, values: &Array, buffer: &mut Array) -> Result<()> {
        for Piece { region, offset } in self.pieces(slab) {
            self.make_room(buffer, &region)?;
            let part = values.view().region(&region.relative_to(slab));
            buffer.view_mut().copy_from(&part);
            self.file.write_all_at(buffer.bytes(), offset)?;
        }
        Ok(())
    }

    fn make_room(&self, buffer: &mut Array, piece: &Region) -> Result<()> {
        let c_order: Vec<usize> = (0..piece.shape.len()).collect();
        buffer.reuse(self.data_type, &piece.shape, &c_order)
    }
}

/// How many elements are in the boxes before `part`, where a grid cuts `whole` into boxes and they
/// come in C order. Along each axis, those are the slice before it, as thick as it is on the earlier
/// axes and whole on the later ones.
fn elements_before(part: &Region, whole: &Region) -> usize {
    let mut count = 0;
    for axis in 0..part.shape.len() {
        let thickness: usize = part.shape[..axis].iter().product();
        let breadth: usize = whole.shape[axis + 1..].iter().product();
        count += thickness * (part.start[axis] - whole.start[axis]) * breadth;
    }
    count
}

impl Source for Spill {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        let mut buffer = Array::default();
        for piece in self.pieces(region) {
            self.make_room(&mut buffer, &piece.region)?;
            self.file.read_exact_at(buffer.bytes_mut(), piece.offset)?;
            let shared = piece.region.intersect(region);
            let values = buffer.view().region(&shared.relative_to(&piece.region));
            output
                .region(&shared.relative_to(region))
                .copy_from(&values);
        }
        Ok(())
    }

    fn tiling(&self) -> Option<Tiling> {
        Some(Tiling {
            granule: self.column.clone(),
            axes: (0..self.column.len()).collect(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::waves::test_fields::chunked_field;

    #[test]
    fn any_region_comes_back_from_any_tiles() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..100 {
            let shape: Vec<usize> = (0..3).map(|_| random.usize(1..12)).collect();
            let chunk: Vec<usize> = (0..3).map(|_| random.usize(1..12)).collect();
            let values: Vec<u32> = (0..shape.iter().product::<usize>() as u32).collect();
            let field = Field::from_array("v", Array::of(&values, &shape).unwrap());
            let tile_bytes = random.usize(4..400);
            let file = tempfile::tempfile().unwrap();
            let spilled = spill_in_tiles(&field, &chunk, tile_bytes, file, &mut |_| Ok(()));

            let region: Region = shape
                .iter()
                .map(|&length| random.usize(..length)..length)
                .collect();
            assert_eq!(
                spilled.unwrap().read_values::<u32>(&region),
                field.read_values(&region)
            );
        }
    }

    #[test]
    fn only_chunks_that_cut_across_the_source_are_worth_a_file() {
        let maps = chunked_field(&[1000, 720, 1440], &[1, 720, 1440]);
        assert!(is_worthwhile(&maps, &[1000, 8, 8], None));
        assert!(!is_worthwhile(&maps, &[8, 32, 32], None));
        assert!(is_worthwhile(&maps, &[8, 32, 32], Some(0)));
    }
}
