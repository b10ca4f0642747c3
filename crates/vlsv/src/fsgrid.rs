//! The variables of `fsgrid`, the uniform mesh of the field solver.
//!
//! The grid is cut into one box for each MPI rank, as its [`Decomposition`] says. A variable is
//! those boxes in turn, with z fastest between boxes and x fastest within each.

mod decomposition;
#[cfg(test)]
mod tests;

use fieldpack_array::{Region, ViewMut, in_slabs};
use fieldpack_dataset::{Field, Grid, Source, Staggering, Tiling};
use fieldpack_runtime::{FileReader, Result};

use self::decomposition::Decomposition;
use crate::{footer::Footer, meaning, table::Table};

/// The name of the uniform mesh of the field solver.
pub const FSGRID: &str = "fsgrid";

#[derive(Clone, Copy)]
pub(crate) struct FsGrid {
    grid: Grid,
    pub decomposition: Decomposition,
}

impl FsGrid {
    pub(crate) fn open(footer: &Footer, grid: Grid) -> Result<Self> {
        let decomposition = Decomposition::read(footer, FSGRID, grid.shape)?;
        Ok(Self {
            grid,
            decomposition,
        })
    }

    pub(crate) fn variable(self, table: &Table) -> Result<Field> {
        table.expect_row_for_each(self.grid.cell_count(), "cell")?;
        let mut shape = self.grid.shape.to_vec();
        if let Some(components) = table.components() {
            shape.push(components);
        }
        let source = Variable {
            decomposition: self.decomposition,
            table: table.clone(),
        };
        let staggering = Staggering::declared_in(&meaning::attributes(table));
        Field::new("", table.data_type()?, &shape, source).on_grid(self.grid, staggering)
    }
}

struct Variable {
    decomposition: Decomposition,
    table: Table,
}

impl Variable {
    /// Reads from each rank's box the part of `region` that it has.
    fn read_boxes(&self, reader: FileReader, region: &Region, output: &mut ViewMut) -> Result<()> {
        for rank_box in self.decomposition.boxes_touching(region) {
            let stored = self
                .table
                .dense(&rank_box.cells.shape, rank_box.first_row)?;
            let mut stored_region = rank_box.cells;
            if let Some(components) = self.table.components() {
                stored_region = stored_region
                    .ranges()
                    .chain(std::iter::once(0..components))
                    .collect();
            }
            let overlap = stored_region.intersect(region);
            let mut output = output.region(&overlap.relative_to(region));
            stored.read_with(reader, &overlap.relative_to(&stored_region), &mut output)?;
        }
        Ok(())
    }
}

impl Source for Variable {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        self.table.file().reading(|reader| {
            in_slabs(region, output, |slab, output| {
                self.read_boxes(reader, slab, output)
            })
        })
    }

    fn tiling(&self) -> Option<Tiling> {
        // A rank's rows are short, so reading less than its whole width gains little.
        let box_width = self.decomposition.cells_of_part(0, 0).len();
        let mut tiling = Tiling {
            granule: vec![box_width, 1, 1],
            axes: vec![2, 1, 0],
        };
        if let Some(components) = self.table.components() {
            tiling.granule.push(components);
            tiling.axes.push(3);
        }
        Some(tiling)
    }
}
