//! Reads one cell's distribution, with the codec that its population has.
//!
//! Distributions are *numbered* in the ascending order of their cells' IDs.

use fieldpack_array::Array;
use fieldpack_dataset::{Blocks, VdfSource};
use fieldpack_runtime::{Context, Lazy, Result, ensure, error};

use super::{
    blocks::Target,
    hermite::Hermite,
    index::{CellTables, Entry, Index},
    mlp,
    octree::Octree,
    zfp,
};
use crate::table::Table;

/// How a population's values are stored, with what decoding them needs.
pub(super) enum Compression {
    None { block_ids: Table },
    Zfp { block_ids: Table },
    Octree,
    Hermite,
    Mlp(mlp::Decoder),
}

impl Compression {
    /// Whether each cell has a record of its own, whose length is in `BYTESPERCELL`.
    pub(super) fn has_record_per_cell(&self) -> bool {
        matches!(self, Self::Zfp { .. } | Self::Octree | Self::Hermite)
    }

    /// The list of blocks. Without one, only decoding tells which blocks a cell has.
    fn block_ids(&self) -> Option<&Table> {
        match self {
            Self::None { block_ids } | Self::Zfp { block_ids } => Some(block_ids),
            Self::Octree | Self::Hermite | Self::Mlp(_) => None,
        }
    }
}

/// The distributions of one population.
pub(super) struct Distributions {
    target: Target,
    compression: Compression,
    cell_tables: CellTables,
    values: Table,
    index: Lazy<Index>,
}

impl Distributions {
    pub(super) fn new(
        target: Target,
        compression: Compression,
        cell_tables: CellTables,
        values: Table,
    ) -> Self {
        Self {
            target,
            compression,
            cell_tables,
            values,
            index: Lazy::default(),
        }
    }

    fn index(&self) -> Result<&Index> {
        self.index.get_or_make(|| {
            let block_ids = self.compression.block_ids();
            Index::read(&self.cell_tables, block_ids, &self.values).about(self.values.file())
        })
    }

    fn entry(&self, number: usize) -> Result<&Entry> {
        Ok(&self.index()?.entries[number])
    }

    fn read_record(&self, number: usize) -> Result<Vec<u8>> {
        self.values.read_bytes(self.entry(number)?.bytes.clone())
    }

    fn decode(&self, number: usize) -> Result<Blocks> {
        let target = self.target;
        let blocks = self.entry(number)?.blocks.clone();
        let record = self.read_record(number)?;
        if blocks.is_empty() {
            return target.no_blocks();
        }
        match &self.compression {
            Compression::None { .. } => {
                let ids = self.block_ids(number)?;
                let values = self.values.read(blocks)?;
                Ok(Blocks { ids, values })
            }
            Compression::Zfp { .. } => {
                let values = decode_zfp_blocks(&record, blocks.len(), target)?;
                let ids = self.block_ids(number)?;
                Ok(Blocks { ids, values })
            }
            Compression::Octree | Compression::Hermite if record.is_empty() => target.no_blocks(),
            Compression::Octree => Octree::decode(&record, target)?.to_blocks(target),
            Compression::Hermite => Hermite::parse(&record)?.to_blocks(target),
            Compression::Mlp(decoder) => {
                decoder.decode(&self.values, self.cells()?[number], target)
            }
        }
    }

    /// Names the file and the cell in an error.
    fn about_cell<T>(&self, number: usize, outcome: Result<T>) -> Result<T> {
        let cell = self.cells()?[number];
        outcome.about(format_args!(
            "{}: the distribution of cell {cell}",
            self.values.file()
        ))
    }
}

/// The ZFP codec's tolerance is the sparsity threshold, so a failure may mean that ours is wrong.
fn decode_zfp_blocks(record: &[u8], block_count: usize, target: Target) -> Result<Array> {
    let Target {
        mesh,
        data_type,
        threshold,
    } = target;
    zfp::decode(
        record,
        data_type,
        block_count * mesh.block_size(),
        threshold,
    )
    .map_err(|cause| {
        error!(
            Damaged,
            "{cause}: if the run's minValue was not {threshold:e}, give it with --sparsity"
        )
    })
}

impl VdfSource for Distributions {
    fn cells(&self) -> Result<&[u64]> {
        Ok(&self.index()?.cells)
    }

    fn block_count(&self, number: usize) -> Result<usize> {
        let entry = self.entry(number)?;
        if self.compression.block_ids().is_some() {
            return Ok(entry.blocks.len());
        }
        let count = entry
            .decoded_block_count
            .get_or_make(|| Ok(self.read(number)?.ids.len()))?;
        Ok(*count)
    }

    fn read(&self, number: usize) -> Result<Blocks> {
        self.about_cell(number, self.decode(number))
    }

    fn block_ids(&self, number: usize) -> Result<Vec<u32>> {
        let Some(table) = self.compression.block_ids() else {
            return Ok(self.read(number)?.ids);
        };
        let ids = table.read_integers(self.entry(number)?.blocks.clone())?;
        let blocks_in_mesh = self.target.mesh.block_count() as u64;
        ensure!(
            table.width == 1 && ids.iter().all(|&id| id < blocks_in_mesh),
            Damaged,
            "{}: {table} has a block outside the velocity mesh",
            table.file()
        );
        Ok(ids.into_iter().map(|id| id as u32).collect())
    }

    fn coefficients(&self, number: usize) -> Result<Option<Array>> {
        let record = self.read_record(number)?;
        let coefficients = match self.compression {
            Compression::Octree => Octree::decode(&record, self.target).and_then(Octree::into_box),
            Compression::Hermite => Hermite::parse(&record).and_then(Hermite::into_coefficients),
            _ => return Ok(None),
        };
        self.about_cell(number, coefficients).map(Some)
    }
}
