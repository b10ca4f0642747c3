//! A box of one level's grid, from the leaves of every level.

use std::{collections::BTreeSet, ops::Range, sync::Arc};

use fieldpack_array::{DataType, Element, Region, ViewMut, with_element};

use super::{RefinedMesh, RefinedVariable};
use crate::{Field, Placement, Result, Source, Sparse, Tiling};

/// What a cell of some level is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum CellState {
    /// Part of a coarser leaf.
    Absent = 0,
    /// A cell with a value of its own.
    Leaf = 1,
    /// Split into finer cells.
    Refined = 2,
}

/// Painting goes by boxes of this side, which bounds its memory.
const TILE: usize = 128;
const GRANULE: usize = 16;

struct Painter {
    variable: RefinedVariable,
    categorical: bool,
    /// What stands in for coarser leaves, if they are left out.
    fill: Option<Vec<u8>>,
}

impl RefinedVariable {
    pub(super) fn painted(self, categorical: bool, fill: Option<Vec<u8>>) -> Field {
        let (shape, whole) = (self.shape(), fill.is_none());
        let painter = Painter { variable: self.clone(), categorical, fill };
        let mut field = Field::new("", self.data_type, &shape, painter).with_spatial_dims();
        if whole {
            field.placement = Placement::Refined(self);
        }
        field
    }
}

/// The cells of level `to` that overlap a box of level `from`.
fn on_level(region: &Region, from: usize, to: usize) -> [Range<usize>; 3] {
    [0, 1, 2].map(|axis| {
        let Range { start, end } = region.range(axis);
        (start << to) >> from..(end << to).div_ceil(1 << from)
    })
}

impl Painter {
    fn paint<T: Element>(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        let RefinedVariable { mesh, level: shown, components, .. } = &self.variable;
        let (bytes, layout) = output.parts();
        let output: &mut [T] = bytemuck::cast_slice_mut(bytes);
        let (width, wanted) = (components.unwrap_or(1), region.ranges().nth(3).unwrap_or(0..1));
        let component_stride = layout.strides.get(3).copied().unwrap_or(0);
        let mut put = |cell: [usize; 3], values: &[T]| {
            let mut place = layout.place(&[0, 1, 2].map(|axis| cell[axis] - region.start[axis]));
            for &value in values {
                (output[place], place) = (value, place.wrapping_add_signed(component_stride));
            }
        };
        let spatial: Region = region.ranges().take(3).collect();
        let mut means = Means::default();
        for level in if self.fill.is_some() { *shown } else { 0 }..=mesh.levels.deepest {
            let (mut ids, mut cells) =
                mesh.leaves_within(level, &on_level(region, *shown, level))?;
            let (coarser, finer) = (shown.saturating_sub(level), level.saturating_sub(*shown));
            if self.categorical {
                let in_corner =
                    |(_, cell): &(u64, [usize; 3])| cell.iter().all(|at| at % (1 << finer) == 0);
                (ids, cells) = ids.into_iter().zip(cells).filter(in_corner).unzip();
            }
            let rows = self.variable.read(&ids)?;
            for (cell, row) in cells.iter().zip(rows.values::<T>().chunks(width)) {
                let (cell, row) = (cell.map(|at| (at << coarser) >> finer), &row[wanted.clone()]);
                if finer > 0 && !self.categorical {
                    means.add(&spatial, cell, row, 1.0 / (1u64 << (3 * finer)) as f64);
                    continue;
                }
                let [xs, ys, zs] = [0, 1, 2].map(|axis| {
                    cell[axis].max(region.start[axis])
                        ..(cell[axis] + (1 << coarser)).min(region.range(axis).end)
                });
                for z in zs {
                    ys.clone().for_each(|y| xs.clone().for_each(|x| put([x, y, z], row)));
                }
            }
        }
        let mut row = Vec::new();
        for (cell, sums) in means.cells.iter().zip(means.sums.chunks(wanted.len())) {
            row.clear();
            row.extend(sums.iter().map(|&sum| T::from_f64(sum)));
            put(*cell, &row);
        }
        Ok(())
    }
}

/// Weighted sums for the cells of a box that are refined.
#[derive(Default)]
struct Means {
    /// For each cell of the box, its place in `cells` plus one.
    slots: Vec<u32>,
    cells: Vec<[usize; 3]>,
    sums: Vec<f64>,
}

impl Means {
    fn add<T: Element>(&mut self, spatial: &Region, cell: [usize; 3], row: &[T], weight: f64) {
        if self.slots.is_empty() {
            self.slots = vec![0; spatial.len()];
        }
        let slot = &mut self.slots[spatial.position_of(&cell)];
        if *slot == 0 {
            self.cells.push(cell);
            self.sums.resize(self.cells.len() * row.len(), 0.0);
            *slot = self.cells.len() as u32;
        }
        let sums = &mut self.sums[(*slot as usize - 1) * row.len()..];
        sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += weight * value.to_f64());
    }
}

impl Source for Painter {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        self.fill.iter().for_each(|fill| output.fill(fill));
        // A flat region gets larger tiles, since each tile costs a search on every level.
        let side =
            if region.shape[..3].iter().any(|&length| length <= 8) { 4 * TILE } else { TILE };
        region.tiles(&[side, side, side, usize::MAX >> 1][..region.shape.len()]).try_for_each(
            |tile| {
                let output = &mut output.region(&tile.relative_to(region));
                with_element!(self.variable.data_type, T => self.paint::<T>(&tile, output))
            },
        )
    }

    fn tiling(&self) -> Option<Tiling> {
        Some(tiling(self.variable.components))
    }

    fn as_sparse(&self) -> Option<&dyn Sparse> {
        self.fill.as_ref().map(|_| self as &dyn Sparse)
    }
}

impl Sparse for Painter {
    fn occupied(&self, _: &Region, tile: &[usize]) -> Result<Vec<Vec<usize>>> {
        let RefinedVariable { mesh, level, components, .. } = &self.variable;
        mesh.occupied(*level, tile, *components)
    }
}

fn tiling(components: Option<usize>) -> Tiling {
    Tiling {
        granule: [GRANULE; 3].into_iter().chain(components).collect(),
        axes: [2, 1, 0].into_iter().chain(components.map(|_| 3)).collect(),
    }
}

impl RefinedMesh {
    /// The tiles of `level` that have cells.
    fn occupied(
        &self,
        level: usize,
        tile: &[usize],
        components: Option<usize>,
    ) -> Result<Vec<Vec<usize>>> {
        let mut tiles = BTreeSet::new();
        for deeper in level..=self.levels.deepest {
            let (mut rest, side) =
                (self.leaves_on(deeper)?, [0, 1, 2].map(|axis| tile[axis] << (deeper - level)));
            while let Some(&id) = rest.first() {
                let cell = self.levels.cell_on(deeper, id);
                tiles.insert([0, 1, 2].map(|axis| cell[axis] / side[axis]));
                let row_end =
                    (cell[0] + 1).next_multiple_of(side[0]).min(self.levels.grid(deeper).shape[0]);
                rest = &rest[super::mesh::gallop(rest, id + (row_end - cell[0]) as u64)..];
            }
        }
        let parts = components.map_or(1, |count| count.div_ceil(tile[3]));
        let with_parts = |[x, y, z]: [usize; 3]| {
            (0..parts).map(move |part| [x, y, z, part][..tile.len()].to_vec())
        };
        Ok(tiles.into_iter().flat_map(with_parts).collect())
    }

    /// The [`CellState`] of each cell of `level`, as bytes.
    pub fn states(self: &Arc<Self>, level: usize) -> Field {
        Field::new(
            "cell_state",
            DataType::U8,
            &self.levels.grid(level).shape,
            States(self.clone(), level),
        )
        .with_spatial_dims()
    }
}

struct States(Arc<RefinedMesh>, usize);

impl Source for States {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        let Self(mesh, shown) = self;
        output.fill(&[CellState::Absent as u8]);
        let (bytes, layout) = output.parts();
        for level in *shown..=mesh.levels.deepest {
            let state = if level == *shown { CellState::Leaf } else { CellState::Refined };
            for cell in mesh.leaves_within(level, &on_level(region, *shown, level))?.1 {
                bytes[layout.place(
                    &[0, 1, 2].map(|axis| (cell[axis] >> (level - shown)) - region.start[axis]),
                )] = state as u8;
            }
        }
        Ok(())
    }

    fn tiling(&self) -> Option<Tiling> {
        Some(tiling(None))
    }

    fn as_sparse(&self) -> Option<&dyn Sparse> {
        Some(self)
    }
}

impl Sparse for States {
    fn occupied(&self, _: &Region, tile: &[usize]) -> Result<Vec<Vec<usize>>> {
        self.0.occupied(self.1, tile, None)
    }
}
