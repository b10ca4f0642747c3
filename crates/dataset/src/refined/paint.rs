//! *Paints* a box of one level's grid from the leaves of every level.
//!
//! The level that is asked for is the *shown* one. For each level of the mesh, the painter finds
//! the bricks that touch the box, and then fills one component of the output at a time:
//!
//! - a coarser leaf is repeated over a cube of elements;
//! - a leaf of the shown level is one element;
//! - finer leaves are reduced to one element, as [`Coarsening`] says.
//!
//! The leaves cover the box exactly once, so the output needs no clearing.

mod canvas;
mod means;
#[cfg(test)]
mod tests;

use std::{borrow::Cow, ops::Range};

use canvas::Canvas;
use fieldpack_array::{Array, Layout, Region, ViewMut, with_element_size, with_float};
use fieldpack_runtime::Result;
use means::Means;

use super::{
    bricks::Patch,
    mask::{CellBox, FIRST_CHILDREN},
    variable::RefinedVariable,
};
use crate::source::{Origin, Source, Tiling};

/// Painting goes by cubes of this side, which bounds its memory.
const TILE_SIDE: usize = 128;
/// A region is *flat* if it is no longer than this along some axis.
const FLAT_LENGTH: usize = 8;
/// Each tile costs a search on every level, so a flat region gets larger ones.
const FLAT_TILE_SIDE: usize = 4 * TILE_SIDE;
/// The side of the smallest cube that is worth painting alone.
const GRANULE_SIDE: usize = 16;

/// What a cell shows if it is split into finer leaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Coarsening {
    /// The mean of those leaves, weighted by volume. The variable must hold floats.
    Mean,
    /// The leaf in its low corner, for values that have no mean.
    LowCorner,
}

/// A refined variable as a dense array on the grid of the level that it shows.
pub(crate) struct Painter {
    pub variable: RefinedVariable,
    pub coarsening: Coarsening,
}

impl Source for Painter {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        const ALL_COMPONENTS: usize = usize::MAX >> 1;
        let is_flat = (0..3).any(|axis| region.shape[axis] <= FLAT_LENGTH);
        let side = if is_flat { FLAT_TILE_SIDE } else { TILE_SIDE };
        let tile_shape = &[side, side, side, ALL_COMPONENTS][..region.shape.len()];
        for tile in region.tiles(tile_shape) {
            self.paint(&tile, &mut output.region(&tile.relative_to(region)))?;
        }
        Ok(())
    }

    fn passes_on(&self, region: &Region) -> Option<Origin> {
        if self.variable.level > 0 {
            return None;
        }
        self.variable.source.origin_of_overview(region)
    }

    fn tiling(&self) -> Option<Tiling> {
        let components = self.variable.components;
        let granule = [GRANULE_SIDE; 3].into_iter().chain(components).collect();
        // Values in memory are painted as fast in any order, so they take the one that chunks have.
        let mut axes = match self.variable.loaded_planes {
            Some(_) => vec![3, 0, 1, 2],
            None => vec![2, 1, 0, 3],
        };
        if components.is_none() {
            axes.retain(|&axis| axis < 3);
        }
        Some(Tiling { granule, axes })
    }
}

impl Painter {
    fn paint(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        let levels = 0..=self.variable.mesh.levels.deepest;
        let leaves_by_level = levels
            .map(|level| self.visible_leaves(region, level))
            .collect::<Result<Vec<_>>>()?;

        let components = region.ranges().nth(3).unwrap_or(0..1);
        let (bytes, layout) = output.parts();
        for (index, component) in components.enumerate() {
            let component_layout = Layout {
                offset: layout.place(&[0, 0, 0, index]),
                ..layout.clone()
            };
            let mut canvas = Canvas::new(bytes, component_layout, region);
            self.paint_component(&mut canvas, &leaves_by_level, component);
        }
        Ok(())
    }

    fn paint_component(&self, canvas: &mut Canvas, leaves_by_level: &[Leaves], component: usize) {
        let data_type = self.variable.data_type;
        let shown = self.variable.level;
        let mut means = Means::default();
        for (level, leaves) in leaves_by_level.iter().enumerate() {
            let patches = &leaves.patches;
            let plane = leaves.plane(component);
            let apart = level.abs_diff(shown);
            if level < shown {
                with_element_size!(data_type, N => canvas.put_cubes::<N>(patches, plane, apart));
            } else if level == shown || self.coarsening == Coarsening::LowCorner {
                with_element_size!(data_type, N => canvas.put_points::<N>(patches, plane, apart));
            } else {
                with_float!(data_type, T => means.add_level::<T>(canvas, patches, plane, apart));
            }
        }
        if self.coarsening == Coarsening::Mean {
            with_float!(data_type, T => means.finish::<T>(canvas));
        }
    }

    /// The leaves of `level` that show in `region`, with their values.
    fn visible_leaves(&self, region: &Region, level: usize) -> Result<Leaves<'_>> {
        let shown = self.variable.level;
        let bricks = self.variable.mesh.index()?.bricks();
        let mut patches = bricks.within(level, &overlapping_cells(region, shown, level));
        if level > shown && self.coarsening == Coarsening::LowCorner {
            for patch in &mut patches {
                patch.wanted &= low_corners(patch.origin, level - shown);
            }
        }
        match &self.variable.loaded_planes {
            Some(planes) => Ok(Leaves {
                patches,
                planes: Cow::Borrowed(planes),
            }),
            None => self.read_leaves(patches, level),
        }
    }

    /// Reads just the wanted leaves of `patches`. Their bricks are rewritten as if those were the
    /// mesh's only leaves, so that they are painted in the same way as loaded ones.
    fn read_leaves(&self, mut patches: Vec<Patch>, level: usize) -> Result<Leaves<'static>> {
        let levels = &self.variable.mesh.levels;
        let mut ids = Vec::new();
        for patch in &mut patches {
            patch.brick.mask = patch.wanted;
            patch.brick.start = ids.len() as u64;
            ids.extend(patch.cells().map(|cell| levels.id(level, cell)));
        }
        let mut planes = self.variable.new_planes(ids.len())?;
        let rows = self.variable.read_rows(&ids)?;
        planes.view_mut().copy_from(&rows.view());
        Ok(Leaves {
            patches,
            planes: Cow::Owned(planes),
        })
    }
}

/// Some leaves of one level, and their values. Each patch's brick has its places in `planes`.
struct Leaves<'a> {
    patches: Vec<Patch>,
    planes: Cow<'a, Array>,
}

impl Leaves<'_> {
    fn plane(&self, component: usize) -> &[u8] {
        let plane_size = self.planes.shape()[0] * self.planes.data_type().size();
        &self.planes.bytes()[component * plane_size..][..plane_size]
    }
}

/// The cells of `level` that overlap a `region` of the level `shown`.
fn overlapping_cells(region: &Region, shown: usize, level: usize) -> CellBox {
    [0, 1, 2].map(|axis| {
        let Range { start, end } = region.range(axis);
        ((start << level) >> shown)..(end << level).div_ceil(1 << shown)
    })
}

/// The mask of the cells, in the brick at `origin`, that are in the low corner of their ancestor
/// `generations` levels up.
fn low_corners(origin: [usize; 3], generations: usize) -> u64 {
    if generations == 1 {
        return FIRST_CHILDREN;
    }
    // The ancestor is at least as large as a brick, so only the brick's first cell can be there.
    let ancestor_width = 1 << generations;
    let is_in_low_corner = origin.iter().all(|index| index % ancestor_width == 0);
    u64::from(is_in_low_corner)
}
