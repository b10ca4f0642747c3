//! A population's velocity distributions as four flat arrays.
//!
//! Each spatial cell that has a distribution has a *record*, numbered in the order of the cells'
//! IDs. A record is a sparse set of blocks of velocity cells. Two arrays have an entry for each
//! record, and two have the blocks of all records one after another: see [`PopulationArray`].
//!
//! [`flatten`] makes the arrays for writing, and [`StoredDistributions`] reads them.

#[cfg(test)]
mod tests;

use std::{
    ops::Range,
    sync::{Mutex, MutexGuard, PoisonError},
};

use fieldpack_array::{Array, DataType, Region, Selection, Slice, View, ViewMut};
use fieldpack_dataset::{Blocks, Field, Population, Source, Vdf, VdfSource};
use fieldpack_runtime::{Lazy, Result, ensure};
use fieldpack_vlsv::FlatPopulation;

use super::{
    paths::{BLOCK_DIM, CELL_DIM, CELL_ID},
    selection::distributions_name,
};

/// How many distributions are kept after they were read. One can span many of the pieces that
/// threads encode, and several threads are at work.
const CACHED_RECORDS: usize = 4;
/// How many IDs of cells are read at a time.
const CELLS_PER_READ: usize = 1 << 17;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum PopulationArray {
    /// The cell of each record, ascending.
    CellIds,
    /// How many blocks each record has.
    BlockCounts,
    /// The ID of each block, ascending within each record.
    BlockIds,
    /// The values of each block.
    Values,
}

impl PopulationArray {
    pub(super) const ALL: [Self; 4] = [
        Self::CellIds,
        Self::BlockCounts,
        Self::BlockIds,
        Self::Values,
    ];

    /// Its name within its population's group.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::CellIds => CELL_ID,
            Self::BlockCounts => "block_count",
            Self::BlockIds => "block_id",
            Self::Values => "values",
        }
    }

    pub(super) fn path_in(self, group: &str) -> String {
        format!("{group}/{}", self.name())
    }
}

/// Where the blocks of each record lie along the flat arrays.
struct BlockOffsets {
    /// The index of each record's first block, and then the number of all blocks.
    starts: Vec<usize>,
}

/// The part of a region of a flat array that lies in one record.
struct RecordPart {
    record: usize,
    /// The part, counted from the record's first block.
    in_record: Region,
    /// The part, counted from the region's start.
    in_region: Region,
}

impl BlockOffsets {
    fn from_counts(counts: impl Iterator<Item = Result<usize>>) -> Result<Self> {
        let mut total = 0usize;
        let mut starts = vec![0];
        for count in counts {
            total = total.saturating_add(count?);
            starts.push(total);
        }
        Ok(Self { starts })
    }

    fn of(population: &Population) -> Result<Self> {
        let records = 0..population.cells()?.len();
        Self::from_counts(records.map(|record| population.source.block_count(record)))
    }

    fn record_count(&self) -> usize {
        self.starts.len() - 1
    }

    fn block_count(&self) -> usize {
        self.starts[self.record_count()]
    }

    fn blocks_of(&self, record: usize) -> Range<usize> {
        self.starts[record]..self.starts[record + 1]
    }

    /// Cuts a region, whose first axis counts blocks, where one record ends and the next begins.
    fn split(&self, region: &Region) -> impl Iterator<Item = RecordPart> {
        let blocks = region.range(0);
        let first_record = self.starts.partition_point(|&start| start <= blocks.start) - 1;
        let end_record = self.starts.partition_point(|&start| start < blocks.end);
        (first_record..end_record).map(move |record| {
            let whole_record = region.clone().with_range(0, self.blocks_of(record));
            let part = whole_record.intersect(region);
            let mut in_record = part.clone();
            in_record.start[0] -= self.starts[record];
            RecordPart {
                record,
                in_record,
                in_region: part.relative_to(region),
            }
        })
    }
}

/// One of the arrays of `population`. Blocks are read only when the array is.
pub(super) fn flatten(population: &Population, array: PopulationArray) -> Result<Field> {
    let name = array.name();
    match array {
        PopulationArray::CellIds => {
            Ok(Field::from_array(name, Array::vector(population.cells()?)).with_dims([CELL_DIM]))
        }
        PopulationArray::BlockCounts => {
            let offsets = BlockOffsets::of(population)?;
            let counts: Vec<u32> = (0..offsets.record_count())
                .map(|record| offsets.blocks_of(record).len() as u32)
                .collect();
            Ok(Field::from_array(name, Array::vector(&counts)).with_dims([CELL_DIM]))
        }
        PopulationArray::BlockIds => {
            if let Some(ids) = population.source.flat_block_ids()? {
                let mut ids = ids.undescribed().with_dims([BLOCK_DIM]);
                ids.name = name.into();
                return Ok(ids);
            }
            let source = FlatBlockIds {
                population: population.clone(),
                offsets: BlockOffsets::of(population)?,
            };
            let shape = [source.offsets.block_count()];
            Ok(Field::new(name, DataType::U32, &shape, source).with_dims([BLOCK_DIM]))
        }
        PopulationArray::Values => {
            let mut values = flat_values(population)?.undescribed();
            values.name = distributions_name(&population.name);
            values.meaning.record.clone_from(&population.record);
            Ok(values
                .with_dims([BLOCK_DIM, "k", "j", "i"])
                .with_attr("units", "s^3/m^6"))
        }
    }
}

/// The arrays of `population` that a VLSV file has.
pub(crate) fn flat_population(population: &Population) -> Result<FlatPopulation<'_>> {
    Ok(FlatPopulation {
        population,
        block_counts: flatten(population, PopulationArray::BlockCounts)?,
        block_ids: flatten(population, PopulationArray::BlockIds)?,
        values: flatten(population, PopulationArray::Values)?,
    })
}

fn flat_values(population: &Population) -> Result<Field> {
    if let Some(values) = population.source.flat_values()? {
        return Ok(values);
    }
    let source = FlatValues {
        population: population.clone(),
        offsets: BlockOffsets::of(population)?,
        cache: Mutex::default(),
    };
    let width = population.mesh.block_width;
    let shape = [source.offsets.block_count(), width, width, width];
    Ok(Field::new("", population.data_type, &shape, source))
}

struct FlatBlockIds {
    population: Population,
    offsets: BlockOffsets,
}

impl Source for FlatBlockIds {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        for part in self.offsets.split(region) {
            let mut ids = self.population.source.block_ids(part.record)?;
            ids.sort_unstable();
            let ids = View::of(&ids, &[self.offsets.blocks_of(part.record).len()])?;
            output
                .region(&part.in_region)
                .copy_from(&ids.region(&part.in_record));
        }
        Ok(())
    }
}

struct FlatValues {
    population: Population,
    offsets: BlockOffsets,
    /// The latest comes first.
    cache: Mutex<Vec<CachedRecord>>,
}

struct CachedRecord {
    record: usize,
    vdf: Vdf,
}

impl FlatValues {
    fn cache(&self) -> MutexGuard<'_, Vec<CachedRecord>> {
        self.cache.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A record's distribution, whose blocks ascend. The cache is not locked while that is read.
    fn vdf(&self, record: usize) -> Result<Vdf> {
        if let Some(cached) = self.cache().iter().find(|cached| cached.record == record) {
            return Ok(cached.vdf.clone());
        }
        let vdf = self.population.vdf(self.population.cells()?[record])?;
        let mut cache = self.cache();
        cache.insert(
            0,
            CachedRecord {
                record,
                vdf: vdf.clone(),
            },
        );
        cache.truncate(CACHED_RECORDS);
        Ok(vdf)
    }
}

impl Source for FlatValues {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        for part in self.offsets.split(region) {
            let vdf = self.vdf(part.record)?;
            let values = vdf.blocks.values.view();
            output
                .region(&part.in_region)
                .copy_from(&values.region(&part.in_record));
        }
        Ok(())
    }
}

/// The stored arrays of one step. In a series they are as long as their longest step needs.
pub(super) struct FlatArrays {
    pub cell_ids: Field,
    pub block_counts: Field,
    pub block_ids: Field,
    pub values: Field,
}

impl FlatArrays {
    /// Gets each array from `array`.
    pub(super) fn collect(array: impl Fn(PopulationArray) -> Result<Field>) -> Result<Self> {
        Ok(Self {
            cell_ids: array(PopulationArray::CellIds)?,
            block_counts: array(PopulationArray::BlockCounts)?,
            block_ids: array(PopulationArray::BlockIds)?,
            values: array(PopulationArray::Values)?,
        })
    }

    fn have_right_types(&self) -> bool {
        self.cell_ids.data_type() == DataType::U64
            && self.block_counts.data_type() == DataType::U32
            && self.block_ids.data_type() == DataType::U32
            && self.values.data_type().is_float()
    }

    fn have_right_shapes(&self, record_count: usize, width: usize) -> bool {
        let &[record_capacity] = self.cell_ids.shape() else {
            return false;
        };
        let &[block_capacity] = self.block_ids.shape() else {
            return false;
        };
        record_capacity >= record_count
            && self.block_counts.shape() == [record_capacity]
            && self.values.shape() == [block_capacity, width, width, width]
    }

    fn ensure_agreement(&self, agree: bool) -> Result<()> {
        ensure!(
            agree,
            Damaged,
            "the arrays of {} do not agree",
            self.values.name
        );
        Ok(())
    }
}

/// The inverse of [`flatten`].
pub(super) struct StoredDistributions {
    arrays: FlatArrays,
    record_count: usize,
    index: Lazy<RecordIndex>,
}

struct RecordIndex {
    cells: Vec<u64>,
    offsets: BlockOffsets,
}

impl StoredDistributions {
    /// Checks the arrays' types and shapes. Their values are checked when they are first needed.
    pub(super) fn new(arrays: FlatArrays, record_count: usize, block_width: usize) -> Result<Self> {
        arrays.ensure_agreement(
            arrays.have_right_types() && arrays.have_right_shapes(record_count, block_width),
        )?;
        Ok(Self {
            arrays,
            record_count,
            index: Lazy::default(),
        })
    }

    fn index(&self) -> Result<&RecordIndex> {
        self.index.get_or_make(|| self.read_index())
    }

    /// Reads the IDs in parts, and stops at one that does not ascend, as fill does not. So memory
    /// grows with what the array turns out to hold, whatever the metadata claims.
    fn read_cells(&self) -> Result<Vec<u64>> {
        let mut cells: Vec<u64> = Vec::new();
        for part in Region::whole(&[self.record_count]).tiles(&[CELLS_PER_READ]) {
            let last_checked = cells.len().saturating_sub(1);
            cells.extend(self.arrays.cell_ids.read(&part)?.values::<u64>());
            let ascend = cells[last_checked..].is_sorted_by(|cell, next| cell < next);
            self.arrays.ensure_agreement(ascend)?;
        }
        Ok(cells)
    }

    fn read_index(&self) -> Result<RecordIndex> {
        let cells = self.read_cells()?;
        let records = Region::whole(&[self.record_count]);
        let counts = self.arrays.block_counts.read(&records)?;
        let counts = counts
            .values::<u32>()
            .iter()
            .map(|&count| Ok(count as usize));
        let offsets = BlockOffsets::from_counts(counts)?;

        let blocks_fit = offsets.block_count() <= self.arrays.block_ids.shape()[0];
        self.arrays.ensure_agreement(blocks_fit)?;
        Ok(RecordIndex { cells, offsets })
    }

    /// The part of the block IDs or of the values that this step uses.
    fn without_padding(&self, array: &Field) -> Result<Field> {
        let block_count = self.index()?.offsets.block_count();
        let used = Slice::Range(None, Some(block_count as isize), None);
        array.select(&Selection(vec![used]))
    }

    /// Reads the part of the block IDs or of the values that belongs to one record.
    fn read_record(&self, array: &Field, record: usize) -> Result<Array> {
        let blocks = self.index()?.offsets.blocks_of(record);
        array.read(&Region::whole(array.shape()).with_range(0, blocks))
    }
}

impl VdfSource for StoredDistributions {
    fn cells(&self) -> Result<&[u64]> {
        Ok(&self.index()?.cells)
    }

    fn block_count(&self, record: usize) -> Result<usize> {
        Ok(self.index()?.offsets.blocks_of(record).len())
    }

    fn read(&self, record: usize) -> Result<Blocks> {
        Ok(Blocks {
            ids: self.block_ids(record)?,
            values: self.read_record(&self.arrays.values, record)?,
        })
    }

    fn block_ids(&self, record: usize) -> Result<Vec<u32>> {
        Ok(self
            .read_record(&self.arrays.block_ids, record)?
            .values()
            .to_vec())
    }

    fn flat_values(&self) -> Result<Option<Field>> {
        self.without_padding(&self.arrays.values).map(Some)
    }

    fn flat_block_ids(&self) -> Result<Option<Field>> {
        self.without_padding(&self.arrays.block_ids).map(Some)
    }
}
