//! Where each cell's distribution is in a population's tables.
//!
//! The file lists the cells in no order, with the number of blocks and of bytes of each. Their
//! data lie back to back, so running sums of those numbers give the offsets.

use std::ops::Range;

use fieldpack_runtime::{Lazy, Result, ensure};

use crate::table::Table;

/// The tables that have a row for each cell with a distribution.
pub(super) struct CellTables {
    pub ids: Table,
    pub block_counts: Table,
    /// The length of each cell's compressed record, for the codecs that have one.
    pub byte_counts: Option<Table>,
}

pub(super) struct Index {
    /// The cells' IDs, ascending.
    pub cells: Vec<u64>,
    /// One for each of `cells`.
    pub entries: Vec<Entry>,
}

/// Where one cell's distribution is.
pub(super) struct Entry {
    /// Its rows of `BLOCKIDS`, and of the values if those are not compressed.
    pub blocks: Range<usize>,
    /// Its compressed record among the values. It is empty if the cell has no record to itself.
    pub bytes: Range<u64>,
    /// For the codecs that keep no list of blocks, how many blocks decoding gave.
    pub decoded_block_count: Lazy<usize>,
}

impl Index {
    /// Reads the tables, and checks that their counts add up to the sizes of the other two.
    pub(super) fn read(
        tables: &CellTables,
        block_ids: Option<&Table>,
        values: &Table,
    ) -> Result<Self> {
        let ids = tables.ids.read_all_integers()?;
        let blocks = read_ranges(&tables.block_counts, ids.len())?;
        if let Some(block_ids) = block_ids {
            check_total(
                &tables.block_counts,
                &blocks,
                block_ids,
                block_ids.len() as u64,
            )?;
        }
        let mut bytes = None;
        if let Some(byte_counts) = &tables.byte_counts {
            let ranges = read_ranges(byte_counts, ids.len())?;
            check_total(byte_counts, &ranges, values, values.byte_size())?;
            bytes = Some(ranges);
        } else if let Some(block_ids) = block_ids {
            // Listed blocks without records are not compressed, and have a row of values each.
            ensure!(
                block_ids.len() == values.rows,
                Damaged,
                "{block_ids} has {} blocks, but {values} has {}",
                block_ids.len(),
                values.rows
            );
        }

        let mut rows: Vec<usize> = (0..ids.len()).collect();
        rows.sort_unstable_by_key(|&row| ids[row]);
        let cells: Vec<u64> = rows.iter().map(|&row| ids[row]).collect();
        ensure!(
            cells.is_sorted_by(|previous, next| previous < next),
            Damaged,
            "{} lists a cell twice",
            tables.ids
        );
        let entry = |row: usize| Entry {
            blocks: blocks[row].start as usize..blocks[row].end as usize,
            bytes: bytes.as_ref().map_or(0..0, |bytes| bytes[row].clone()),
            decoded_block_count: Lazy::default(),
        };
        let entries = rows.into_iter().map(entry).collect();
        Ok(Self { cells, entries })
    }
}

/// Reads a length for each cell, and returns ranges of those lengths that lie back to back.
fn read_ranges(lengths: &Table, cell_count: usize) -> Result<Vec<Range<u64>>> {
    ensure!(
        lengths.len() == cell_count,
        Damaged,
        "{lengths} has {} entries for {cell_count} cells",
        lengths.len()
    );
    let mut ranges = Vec::with_capacity(cell_count);
    let mut start = 0u64;
    for length in lengths.read_all_integers()? {
        let end = start.saturating_add(length);
        ranges.push(start..end);
        start = end;
    }
    Ok(ranges)
}

/// Checks that the `ranges` from the table `lengths` cover all of `data`, which has `size`.
fn check_total(lengths: &Table, ranges: &[Range<u64>], data: &Table, size: u64) -> Result<()> {
    let total = ranges.last().map_or(0, |range| range.end);
    ensure!(
        total == size,
        Damaged,
        "{lengths} adds up to {total}, but {data} has {size}"
    );
    Ok(())
}
