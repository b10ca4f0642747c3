//! A box of one level's grid, from the leaves of every level.

#![allow(
    clippy::inline_always,
    reason = "only inlined code gets its caller's instruction set"
)]

use std::{borrow::Cow, ops::Range};

use fieldpack_array::{Array, Element, Layout, Region, ViewMut, with_element_size, with_float};
use fieldpack_runtime::Result;

use super::{
    RefinedVariable,
    bricks::{CellBox, Patch, WIDTH, bits, cell_of},
    index::{FAMILY, FIRST_CHILDREN},
};
use crate::{Field, Placement, Source, Tiling};

/// Painting goes by boxes of this side, which bounds its memory.
const TILE: usize = 128;
const GRANULE: usize = 16;
/// The cells of a brick.
const CELLS: usize = WIDTH.pow(3);

struct Painter {
    variable: RefinedVariable,
    /// Whether a refined cell shows the mean of its leaves, or else the one in its low corner.
    averages: bool,
}

impl RefinedVariable {
    pub(super) fn painted(self, categorical: bool) -> Field {
        let averages = self.data_type.is_float() && !categorical;
        let painter = Painter {
            variable: self.clone(),
            averages,
        };
        let mut field = Field::new("", self.data_type, &self.shape(), painter).with_spatial_dims();
        field.placement = Placement::Refined(self);
        field
    }
}

/// The cells of level `to` that overlap a box of level `from`.
fn on_level(region: &Region, from: usize, to: usize) -> CellBox {
    [0, 1, 2].map(|axis| {
        let Range { start, end } = region.range(axis);
        (start << to) >> from..(end << to).div_ceil(1 << from)
    })
}

/// The cells of a brick that are in the low corner of a cell that is `levels` coarser.
fn low_corners(origin: [usize; 3], levels: usize) -> u64 {
    match levels {
        1 => FIRST_CHILDREN,
        _ => origin.iter().all(|index| index % (1 << levels) == 0).into(),
    }
}

/// Some leaves of one level, and their values. Each patch's brick says where in `planes` those are.
struct Leaves<'a> {
    patches: Vec<Patch>,
    /// One component after another.
    planes: Cow<'a, Array>,
}

impl Leaves<'_> {
    fn plane(&self, component: usize) -> &[u8] {
        let size = self.planes.shape()[0] * self.planes.data_type().size();
        &self.planes.bytes()[component * size..][..size]
    }
}

/// One component of the box that is being painted.
struct Canvas<'a> {
    bytes: &'a mut [u8],
    layout: Layout,
    region: &'a Region,
}

impl Canvas<'_> {
    /// The element that shows `cell`. For a cell outside the box it is only good to add offsets to.
    #[inline(always)]
    fn element_of(&self, cell: [usize; 3]) -> usize {
        let step = |axis: usize| {
            (cell[axis] as isize - self.region.start[axis] as isize) * self.layout.strides[axis]
        };
        self.layout
            .offset
            .wrapping_add_signed(step(0) + step(1) + step(2))
    }

    #[inline]
    fn put<T: Element>(&mut self, cell: [usize; 3], value: T) {
        let start = self.element_of(cell) * size_of::<T>();
        self.bytes[start..start + size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&value));
    }

    /// Paints leaves that are `finer` levels finer than the canvas, each on one element.
    fn put_points<const SIZE: usize>(&mut self, patches: &[Patch], plane: &[u8], finer: usize) {
        let values = plane.as_chunks::<SIZE>().0;
        let offsets: [usize; 64] = std::array::from_fn(|bit| {
            let cell = cell_of([0; 3], bit).map(|index| index >> finer);
            self.element_of(cell).wrapping_sub(self.element_of([0; 3]))
        });
        let rows_run_along_z = self.layout.strides[2] == 1;
        for patch in patches {
            let corner = self.element_of(patch.origin.map(|index| index >> finer));
            let elements = self.bytes.as_chunks_mut::<SIZE>().0;
            if patch.wanted == u64::MAX && rows_run_along_z {
                // The brick's values have x fastest. Writing them in the canvas's order instead
                // fills each cache line at once.
                let cube = &values[patch.brick.start as usize..][..CELLS];
                for bit in 0..WIDTH * WIDTH {
                    let row = &mut elements[corner.wrapping_add(offsets[bit])..][..WIDTH];
                    for (z, element) in row.iter_mut().enumerate() {
                        *element = cube[bit + z * WIDTH * WIDTH];
                    }
                }
            } else if patch.wanted == patch.brick.mask {
                for (bit, value) in bits(patch.wanted).zip(&values[patch.brick.places()]) {
                    elements[corner.wrapping_add(offsets[bit])] = *value;
                }
            } else {
                for bit in bits(patch.wanted) {
                    elements[corner.wrapping_add(offsets[bit])] = values[patch.brick.place_of(bit)];
                }
            }
        }
    }

    /// Paints leaves that are `coarser` levels coarser than the canvas, each on a cube of elements.
    fn put_cubes<const SIZE: usize>(&mut self, patches: &[Patch], plane: &[u8], coarser: usize) {
        let values = plane.as_chunks::<SIZE>().0;
        let x_stride = self.layout.strides[0];
        for patch in patches {
            for bit in bits(patch.wanted) {
                let value = values[patch.brick.place_of(bit)];
                let cell = cell_of(patch.origin, bit);
                let [xs, ys, zs] = [0, 1, 2].map(|axis| {
                    let shown = self.region.range(axis);
                    (cell[axis] << coarser).max(shown.start)
                        ..((cell[axis] + 1) << coarser).min(shown.end)
                });
                for z in zs {
                    for y in ys.clone() {
                        let mut element = self.element_of([xs.start, y, z]);
                        let elements = self.bytes.as_chunks_mut::<SIZE>().0;
                        for _ in xs.clone() {
                            elements[element] = value;
                            element = element.wrapping_add_signed(x_stride);
                        }
                    }
                }
            }
        }
    }
}

/// One component's weighted sums, for the cells of a box that are refined.
#[derive(Default)]
struct Means {
    /// For each cell of the box, its index in `sums` plus one, or 0 if it has none yet.
    slots: Vec<u32>,
    sums: Vec<([usize; 3], f64)>,
}

impl Means {
    fn add(&mut self, region: &Region, cell: [usize; 3], amount: f64) {
        let [nx, ny, nz] = [0, 1, 2].map(|axis| region.shape[axis]);
        if self.slots.is_empty() {
            self.slots = vec![0; nx * ny * nz];
        }
        let [x, y, z] = [0, 1, 2].map(|axis| cell[axis] - region.start[axis]);
        let slot = &mut self.slots[x + nx * (y + ny * z)];
        if *slot == 0 {
            self.sums.push((cell, 0.0));
            *slot = self.sums.len() as u32;
        }
        self.sums[*slot as usize - 1].1 += amount;
    }

    /// Takes leaves that are `finer` levels finer than the canvas. A cell that is wholly within one
    /// brick is painted at once, and only the others need sums.
    #[inline(always)]
    fn add_leaves<T: Element>(
        &mut self,
        canvas: &mut Canvas,
        patches: &[Patch],
        plane: &[T],
        finer: usize,
    ) {
        let weight = 0.125f64.powi(finer as i32);
        let mut take = |cell: [usize; 3], amount: f64, is_whole: bool| {
            if is_whole {
                canvas.put(cell, T::from_f64(amount));
            } else {
                self.add(canvas.region, cell, amount);
            }
        };
        for patch in patches {
            let values = &plane[patch.brick.places()];
            if finer > 1 {
                let is_whole = finer == 2 && values.len() == CELLS;
                take(
                    patch.origin.map(|index| index >> finer),
                    sum(values, weight),
                    is_whole,
                );
                continue;
            }
            let sums = family_sums(patch.brick.mask, values, weight);
            for (first_child, sum) in bits(FIRST_CHILDREN).zip(sums) {
                let family = FAMILY << first_child;
                if patch.wanted & family != 0 {
                    let parent = cell_of(patch.origin, first_child).map(|index| index / 2);
                    take(parent, sum, patch.wanted & family == family);
                }
            }
        }
    }

    fn paint<T: Element>(&self, canvas: &mut Canvas) {
        for &(cell, mean) in &self.sums {
            canvas.put(cell, T::from_f64(mean));
        }
    }
}

#[multiversion::multiversion(targets("x86_64+avx2+bmi1+popcnt"))]
fn average<T: Element>(
    means: &mut Means,
    canvas: &mut Canvas<'_>,
    patches: &[Patch],
    plane: &[T],
    finer: usize,
) {
    means.add_leaves(canvas, patches, plane, finer);
}

/// The sum of `weight` times the `values` of a brick with this `mask`, for each of its families.
#[inline(always)]
fn family_sums<T: Element>(mask: u64, values: &[T], weight: f64) -> [f64; 8] {
    let mut padded = [T::from_f64(0.0); CELLS];
    let cube: &[T; CELLS] = values.try_into().unwrap_or_else(|_| {
        for (bit, &value) in bits(mask).zip(values) {
            padded[bit] = value;
        }
        &padded
    });
    // Four rows of four cells hold two families. They are added as rows, which makes vectors.
    let rows = cube.as_chunks::<WIDTH>().0;
    let mut sums = [0.0; 8];
    for (pair, first_row) in sums.as_chunks_mut::<2>().0.iter_mut().zip([0, 2, 8, 10]) {
        let mut total = [0.0; WIDTH];
        for row in [0, 1, WIDTH, WIDTH + 1] {
            for (total, value) in total.iter_mut().zip(rows[first_row + row]) {
                *total += weight * value.to_f64();
            }
        }
        *pair = [total[0] + total[1], total[2] + total[3]];
    }
    sums
}

/// The sum of `weight` times each value. Separate lanes let the compiler use vectors.
#[inline(always)]
fn sum<T: Element>(values: &[T], weight: f64) -> f64 {
    let (rows, rest) = values.as_chunks::<4>();
    let mut lanes = [0.0; 4];
    for row in rows {
        for (lane, value) in lanes.iter_mut().zip(row) {
            *lane += weight * value.to_f64();
        }
    }
    lanes
        .into_iter()
        .chain(rest.iter().map(|value| weight * value.to_f64()))
        .sum()
}

impl Painter {
    /// The leaves of `level` that show in `region`.
    fn leaves(&self, region: &Region, level: usize) -> Result<Leaves<'_>> {
        let variable = &self.variable;
        let bricks = variable.mesh.index()?.bricks();
        let mut patches = bricks.within(level, &on_level(region, variable.level, level));
        if level > variable.level && !self.averages {
            for patch in &mut patches {
                patch.wanted &= low_corners(patch.origin, level - variable.level);
            }
        }
        if let Some(held) = &variable.held {
            return Ok(Leaves {
                patches,
                planes: Cow::Borrowed(held),
            });
        }
        let mut ids = Vec::new();
        for patch in &mut patches {
            patch.brick.mask = patch.wanted;
            patch.brick.start = ids.len() as u64;
            ids.extend(
                patch
                    .cells()
                    .map(|cell| variable.mesh.levels.id(level, cell)),
            );
        }
        let mut planes = variable.planes(ids.len())?;
        planes.view_mut().copy_from(&variable.read(&ids)?.view());
        Ok(Leaves {
            patches,
            planes: Cow::Owned(planes),
        })
    }

    fn paint(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        let RefinedVariable {
            mesh,
            level: shown,
            data_type,
            ..
        } = &self.variable;
        let levels = (0..=mesh.levels.deepest).map(|level| self.leaves(region, level));
        let levels = levels.collect::<Result<Vec<_>>>()?;
        let (bytes, layout) = output.parts();
        for (index, component) in region.ranges().nth(3).unwrap_or(0..1).enumerate() {
            let layout = Layout {
                offset: layout.place(&[0, 0, 0, index]),
                ..layout.clone()
            };
            let mut canvas = Canvas {
                bytes,
                layout,
                region,
            };
            let mut means = Means::default();
            for (level, leaves) in levels.iter().enumerate() {
                let patches = &leaves.patches;
                let plane = leaves.plane(component);
                if level < *shown {
                    with_element_size!(data_type, SIZE => {
                        canvas.put_cubes::<SIZE>(patches, plane, shown - level);
                    });
                } else if level == *shown || !self.averages {
                    with_element_size!(data_type, SIZE => {
                        canvas.put_points::<SIZE>(patches, plane, level - shown);
                    });
                } else {
                    with_float!(data_type, T => {
                        let plane = bytemuck::cast_slice(plane);
                        average::<T>(&mut means, &mut canvas, patches, plane, level - shown);
                    });
                }
            }
            with_float!(data_type, T => means.paint::<T>(&mut canvas));
        }
        Ok(())
    }
}

impl Source for Painter {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        // A flat region gets larger tiles, since each tile costs a search on every level.
        let is_flat = region.shape[..3].iter().any(|&length| length <= 8);
        let side = if is_flat { 4 * TILE } else { TILE };
        for tile in region.tiles(&[side, side, side, usize::MAX >> 1][..region.shape.len()]) {
            self.paint(&tile, &mut output.region(&tile.relative_to(region)))?;
        }
        Ok(())
    }

    fn tiling(&self) -> Option<Tiling> {
        let components = self.variable.components;
        let granule = [GRANULE; 3].into_iter().chain(components).collect();
        let component_axis = components.map(|_| 3).into_iter();
        // Values in memory are painted as fast in any order, so they take the one that chunks have.
        let axes = match self.variable.held {
            Some(_) => component_axis.chain([0, 1, 2]).collect(),
            None => [2, 1, 0].into_iter().chain(component_axis).collect(),
        };
        Some(Tiling { granule, axes })
    }
}
