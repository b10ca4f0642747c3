//! `fsgrid`. A variable is one box for each rank in turn, with z fastest between boxes and x fastest
//! within each.

use std::{collections::BTreeSet, ops::Range};

use fieldpack_array::{Region, ViewMut};
use fieldpack_dataset::{Field, Grid, Source, Staggering, Tiling};
use fieldpack_runtime::{FileReader, Result, bail, ensure};

use crate::{
    FSGRID,
    footer::{Footer, Table},
};

#[derive(Clone, Copy)]
pub(crate) struct FieldGrid {
    grid: Grid,
    /// The number of boxes along each axis.
    pub parts: [usize; 3],
}

impl FieldGrid {
    /// Takes the decomposition from the best evidence that the file has, and checks it against
    /// the ranks' sizes.
    pub(crate) fn open(footer: &Footer, grid: Grid) -> Result<Self> {
        // Ranks outside the field solver have no cells.
        let sizes = footer
            .require("MESH_DOMAIN_SIZES", None, Some(FSGRID))?
            .all_integers()?;
        let volumes: Vec<usize> = sizes
            .iter()
            .step_by(2)
            .map(|&cells| cells as usize)
            .filter(|&cells| cells > 0)
            .collect();
        let fitting =
            |parts: [usize; 3]| Some(Self { grid, parts }).filter(|own| own.has_volumes(&volumes));
        let list = footer
            .find("MESH", Some(FSGRID), None)
            .filter(|list| list.len() == grid.cell_count() && list.width == 1);

        if let Some(stored) = footer.find("MESH_DECOMPOSITION", None, Some(FSGRID)) {
            let parts = stored.exactly()?.map(|count| count as usize);
            let Some(own) = fitting(parts) else {
                bail!(
                    Damaged,
                    "the fsgrid decomposition {parts:?} contradicts the sizes of the ranks"
                )
            };
            return Ok(own);
        }
        if let Some(list) = list {
            let corners = corners(list, grid, &volumes)?;
            let parts = [0, 1, 2].map(|axis| {
                corners
                    .iter()
                    .map(|corner| corner[axis])
                    .collect::<BTreeSet<_>>()
                    .len()
            });
            let agrees = |own: &Self| {
                own.boxes(&Region::whole(&parts))
                    .zip(&corners)
                    .all(|((cells, _), corner)| cells.start == corner)
            };
            let Some(own) = fitting(parts).filter(agrees) else {
                bail!(
                    Damaged,
                    "the cell list of fsgrid is not one box for each rank"
                )
            };
            return Ok(own);
        }
        // Vlasiator's rule for choosing has changed, and users can override it. Only the sizes count.
        let divisors =
            |count: usize| (1..=count).filter(move |&divisor| count.is_multiple_of(divisor));
        let ranks = volumes.len();
        let all =
            divisors(ranks).flat_map(|x| divisors(ranks / x).map(move |y| [x, y, ranks / x / y]));
        match all.filter_map(fitting).collect::<Vec<_>>()[..] {
            [only] => Ok(only),
            [a, b, ..] => bail!(
                Damaged,
                "the file does not say how fsgrid was decomposed, and both {:?} and {:?} fit",
                a.parts,
                b.parts
            ),
            [] => bail!(
                Damaged,
                "no decomposition of fsgrid fits the sizes of the ranks"
            ),
        }
    }

    fn has_volumes(&self, volumes: &[usize]) -> bool {
        (0..3).all(|axis| (1..=self.grid.shape[axis]).contains(&self.parts[axis]))
            && self.parts.iter().product::<usize>() == volumes.len()
            && self
                .boxes(&Region::whole(&self.parts))
                .zip(volumes)
                .all(|((cells, _), &volume)| cells.len() == volume)
    }

    /// The cells of one part of an axis. The first parts take the remainder.
    fn part(&self, axis: usize, part: usize) -> Range<usize> {
        let (each, left_over) = (
            self.grid.shape[axis] / self.parts[axis],
            self.grid.shape[axis] % self.parts[axis],
        );
        let start = |part: usize| part * each + part.min(left_over);
        start(part)..start(part + 1)
    }

    /// The cells of some boxes in the order of their ranks, each with its first row.
    fn boxes(&self, places: &Region) -> impl Iterator<Item = (Region, usize)> {
        places.clone().indices().map(|place| {
            let cells: Region = (0..3).map(|axis| self.part(axis, place[axis])).collect();
            let (Region { start, shape }, [_, ny, nz]) = (&cells, self.grid.shape);
            let first_row = start[0] * ny * nz + shape[0] * (start[1] * nz + shape[1] * start[2]);
            (cells, first_row)
        })
    }

    pub(crate) fn variable(self, table: &Table, staggering: Staggering) -> Result<Field> {
        ensure!(
            table.rows == self.grid.cell_count(),
            Damaged,
            "it has {} rows for {} cells",
            table.rows,
            self.grid.cell_count()
        );
        let shape: Vec<usize> = self
            .grid
            .shape
            .into_iter()
            .chain(table.components())
            .collect();
        Field::new(
            "",
            table.data_type()?,
            &shape,
            Variable {
                grid: self,
                table: table.clone(),
            },
        )
        .on_grid(self.grid, staggering)
    }
}

/// The first cell that the list gives each rank.
fn corners(list: &Table, grid: Grid, volumes: &[usize]) -> Result<Vec<[usize; 3]>> {
    let ([nx, ny, _], mut row) = (grid.shape, 0usize);
    let corner = |&volume: &usize| {
        let index = list.integers(row..row.saturating_add(1))?[0] as usize;
        row = row.saturating_add(volume).min(list.rows);
        Ok([index % nx, index / nx % ny, index / nx / ny])
    };
    volumes.iter().map(corner).collect()
}

struct Variable {
    grid: FieldGrid,
    table: Table,
}

impl Variable {
    /// Reads its part of `region` from each rank's box.
    fn read_boxes(&self, reader: FileReader, region: &Region, output: &mut ViewMut) -> Result<()> {
        let touched = |axis: usize| {
            let wanted = region.range(axis);
            let before = |cell: usize| {
                let parts = 0..self.grid.parts[axis];
                parts
                    .take_while(|&part| self.grid.part(axis, part).end <= cell)
                    .count()
            };
            before(wanted.start)..before(wanted.end - 1) + 1
        };
        for (cells, first_row) in self.grid.boxes(&(0..3).map(touched).collect()) {
            let stored = self.table.dense(&cells.shape, first_row)?;
            let whole: Region = cells
                .ranges()
                .chain(self.table.components().map(|count| 0..count))
                .collect();
            let part = whole.intersect(region);
            let mut output = output.region(&part.relative_to(region));
            stored.read_with(reader, &part.relative_to(&whole), &mut output)?;
        }
        Ok(())
    }
}

impl Source for Variable {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        self.table.file().reading(|reader| {
            fieldpack_array::in_slabs(region, output, |slab, output| {
                self.read_boxes(reader, slab, output)
            })
        })
    }

    /// A rank's rows are short, so reading less than its whole width gains little.
    fn tiling(&self) -> Option<Tiling> {
        let components = self.table.components();
        let granule = [self.grid.part(0, 0).len(), 1, 1]
            .into_iter()
            .chain(components)
            .collect();
        Some(Tiling {
            granule,
            axes: [2, 1, 0].into_iter().chain(components.map(|_| 3)).collect(),
        })
    }
}
