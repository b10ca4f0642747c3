//! How a uniform grid is cut into one box for each MPI rank, and how to learn that from a file.
//!
//! Each axis is cut into *parts*, and a box is one part of each axis. Ranks are numbered with z
//! fastest.

use std::{collections::BTreeSet, ops::Range};

use fieldpack_array::Region;
use fieldpack_runtime::{Result, bail, ensure};

use crate::{footer::Footer, table::Table};

#[derive(Clone, Copy)]
pub(crate) struct Decomposition {
    /// The number of cells along each axis.
    shape: [usize; 3],
    /// The number of parts along each axis.
    pub parts: [usize; 3],
}

/// The cells of one rank.
pub(super) struct RankBox {
    pub cells: Region,
    /// The row of each variable at which the box begins.
    pub first_row: usize,
}

impl Decomposition {
    /// Takes the decomposition from the best evidence that the file has, and checks it against the
    /// number of cells that each rank wrote, its *volume*.
    pub(super) fn read(footer: &Footer, mesh: &str, shape: [usize; 3]) -> Result<Self> {
        let volumes = read_volumes(footer.require_of_mesh("MESH_DOMAIN_SIZES", mesh)?)?;
        if let Some(table) = footer.of_mesh("MESH_DECOMPOSITION", mesh) {
            return Self::from_stored_parts(table, shape, &volumes);
        }
        let cell_count: usize = shape.iter().product();
        match footer.cell_list(mesh) {
            Some(list) if list.width == 1 && list.rows == cell_count => {
                Self::from_cell_list(list, shape, &volumes)
            }
            _ => Self::from_volumes(shape, &volumes),
        }
    }

    fn from_stored_parts(table: &Table, shape: [usize; 3], volumes: &[usize]) -> Result<Self> {
        let parts = table.read_exactly()?;
        let decomposition = Self { shape, parts };
        ensure!(
            decomposition.has_volumes(volumes),
            Damaged,
            "the fsgrid decomposition {parts:?} contradicts the sizes of the ranks"
        );
        Ok(decomposition)
    }

    /// The first cell that the list gives each rank is the low corner of its box.
    fn from_cell_list(list: &Table, shape: [usize; 3], volumes: &[usize]) -> Result<Self> {
        let corners = read_corners(list, shape, volumes)?;
        let parts = [0, 1, 2].map(|axis| {
            let starts: BTreeSet<usize> = corners.iter().map(|corner| corner[axis]).collect();
            starts.len()
        });
        let decomposition = Self { shape, parts };
        ensure!(
            decomposition.has_volumes(volumes) && decomposition.has_corners(&corners),
            Damaged,
            "the cell list of fsgrid is not one box for each rank"
        );
        Ok(decomposition)
    }

    /// Tries every decomposition, and needs exactly one to fit. Vlasiator's rule for choosing is
    /// of no use here: it has changed, and users can override it.
    fn from_volumes(shape: [usize; 3], volumes: &[usize]) -> Result<Self> {
        let rank_count = volumes.len();
        let mut fitting = Vec::new();
        for x in divisors(rank_count) {
            for y in divisors(rank_count / x) {
                let parts = [x, y, rank_count / x / y];
                let candidate = Self { shape, parts };
                if candidate.has_volumes(volumes) {
                    fitting.push(candidate);
                }
            }
        }
        match fitting[..] {
            [only] => Ok(only),
            [first, second, ..] => bail!(
                Damaged,
                "the file does not say how fsgrid was decomposed, and both {:?} and {:?} fit",
                first.parts,
                second.parts
            ),
            [] => bail!(
                Damaged,
                "no decomposition of fsgrid fits the sizes of the ranks"
            ),
        }
    }

    fn has_volumes(&self, volumes: &[usize]) -> bool {
        let is_possible = (0..3).all(|axis| (1..=self.shape[axis]).contains(&self.parts[axis]));
        if !is_possible || self.parts.iter().product::<usize>() != volumes.len() {
            return false;
        }
        let box_volumes = self.all_boxes().map(|rank_box| rank_box.cells.len());
        box_volumes.eq(volumes.iter().copied())
    }

    fn has_corners(&self, corners: &[[usize; 3]]) -> bool {
        self.all_boxes()
            .zip(corners)
            .all(|(rank_box, corner)| rank_box.cells.start == corner)
    }

    /// The cells of one part of an axis. The first parts take one each of the cells left over.
    pub(super) fn cells_of_part(&self, axis: usize, part: usize) -> Range<usize> {
        let min_len = self.shape[axis] / self.parts[axis];
        let left_over = self.shape[axis] % self.parts[axis];
        let start = |part: usize| part * min_len + part.min(left_over);
        start(part)..start(part + 1)
    }

    fn part_holding(&self, axis: usize, cell: usize) -> usize {
        let is_before = |&part: &usize| self.cells_of_part(axis, part).end <= cell;
        (0..self.parts[axis]).take_while(is_before).count()
    }

    fn all_boxes(&self) -> impl Iterator<Item = RankBox> {
        Region::whole(&self.parts)
            .indices()
            .map(|parts| self.box_at(&parts))
    }

    /// The boxes that have any cell of `region`, which is not empty, in the order of their ranks.
    pub(super) fn boxes_touching(&self, region: &Region) -> impl Iterator<Item = RankBox> {
        let parts_along = |axis: usize| {
            let cells = region.range(axis);
            self.part_holding(axis, cells.start)..self.part_holding(axis, cells.end - 1) + 1
        };
        let touched: Region = (0..3).map(parts_along).collect();
        touched.indices().map(|parts| self.box_at(&parts))
    }

    /// The box that is the given part of each axis.
    fn box_at(&self, parts: &[usize]) -> RankBox {
        let cells: Region = (0..3)
            .map(|axis| self.cells_of_part(axis, parts[axis]))
            .collect();
        let Region { start, shape } = &cells;
        let [_, ny, nz] = self.shape;
        // Earlier ranks have all cells at lower x, then those of this slab at lower y, and then
        // those of this column at lower z.
        let first_row = start[0] * ny * nz + shape[0] * (start[1] * nz + shape[1] * start[2]);
        RankBox { cells, first_row }
    }
}

/// The number of cells of each rank, without the ranks outside the field solver, which have none.
fn read_volumes(domain_sizes: &Table) -> Result<Vec<usize>> {
    // Each rank has its number of cells, and then its number of ghosts.
    let sizes = domain_sizes.read_all_integers()?;
    let volumes = sizes.iter().step_by(2).map(|&cells| cells as usize);
    Ok(volumes.filter(|&cells| cells > 0).collect())
}

/// The first cell of each rank in a list whose entries are `x + nx·(y + ny·z)`.
fn read_corners(list: &Table, shape: [usize; 3], volumes: &[usize]) -> Result<Vec<[usize; 3]>> {
    let [nx, ny, _] = shape;
    let mut corners = Vec::new();
    let mut row = 0;
    for &volume in volumes {
        let entry = list.read_integers(row..row + 1)?[0] as usize;
        corners.push([entry % nx, entry / nx % ny, entry / nx / ny]);
        row = row.saturating_add(volume).min(list.rows);
    }
    Ok(corners)
}

fn divisors(number: usize) -> impl Iterator<Item = usize> {
    (1..=number).filter(move |&divisor| number.is_multiple_of(divisor))
}
