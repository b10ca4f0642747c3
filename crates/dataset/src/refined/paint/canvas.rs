//! Copies the values of leaves to their elements in the output.
//!
//! The loops only move values, so they are compiled for each `SIZE` of element and not each type.

#![allow(
    clippy::inline_always,
    reason = "only inlined code gets its caller's instruction set"
)]

use fieldpack_array::{Element, Layout, Region};

use crate::refined::{
    bricks::Patch,
    levels::ancestor_of,
    mask::{BRICK_CELLS, FULL, LAYER_CELLS, WIDTH, bits, cell_of},
};

/// One component of the box that is being painted.
pub(super) struct Canvas<'a> {
    bytes: &'a mut [u8],
    /// Where the box's cells are in `bytes`. Only its first three axes count.
    layout: Layout,
    /// The box, in cells of the shown level.
    pub region: &'a Region,
}

impl<'a> Canvas<'a> {
    pub fn new(bytes: &'a mut [u8], layout: Layout, region: &'a Region) -> Self {
        Self {
            bytes,
            layout,
            region,
        }
    }

    /// The element that shows `cell`.
    ///
    /// A brick's origin may be outside the box. The result may then have wrapped around, and is
    /// right again once the offset of a cell inside the box is added to it.
    #[inline(always)]
    fn element_of(&self, cell: [usize; 3]) -> usize {
        let offset_along = |axis: usize| {
            (cell[axis] as isize - self.region.start[axis] as isize) * self.layout.strides[axis]
        };
        let offset = offset_along(0) + offset_along(1) + offset_along(2);
        self.layout.offset.wrapping_add_signed(offset)
    }

    /// Paints one cell of the shown level.
    #[inline]
    pub fn put<T: Element>(&mut self, cell: [usize; 3], value: T) {
        let start = self.element_of(cell) * size_of::<T>();
        self.bytes[start..start + size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&value));
    }

    /// Paints each wanted leaf on one element. The leaves are `levels_finer` levels finer than the
    /// canvas, which may be none.
    pub fn put_points<const SIZE: usize>(
        &mut self,
        patches: &[Patch],
        plane: &[u8],
        levels_finer: usize,
    ) {
        let (values, _) = plane.as_chunks::<SIZE>();
        // How far each bit's element is from that of the origin is the same for all bricks.
        let offsets: [usize; BRICK_CELLS] = std::array::from_fn(|bit| {
            let cell = ancestor_of(cell_of([0; 3], bit), levels_finer);
            self.element_of(cell).wrapping_sub(self.element_of([0; 3]))
        });
        let z_is_contiguous = self.layout.strides[2] == 1;
        for patch in patches {
            let corner = self.element_of(ancestor_of(patch.origin, levels_finer));
            let (elements, _) = self.bytes.as_chunks_mut::<SIZE>();
            if patch.wanted == FULL && z_is_contiguous {
                // Of a finer brick, only the low corners are ever wanted.
                debug_assert_eq!(levels_finer, 0);
                // The brick's values have x fastest. Writing them in the canvas's order instead
                // fills each cache line at once.
                let cube = &values[patch.brick.start as usize..][..BRICK_CELLS];
                for bit in 0..LAYER_CELLS {
                    let along_z = &mut elements[corner.wrapping_add(offsets[bit])..][..WIDTH];
                    for (z, element) in along_z.iter_mut().enumerate() {
                        *element = cube[bit + z * LAYER_CELLS];
                    }
                }
            } else if patch.wanted == patch.brick.mask {
                // Every leaf is wanted, so their places need no counting of bits.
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

    /// Paints each wanted leaf on a cube of elements, as far as that is in the box. The leaves are
    /// `levels_coarser` levels coarser than the canvas.
    pub fn put_cubes<const SIZE: usize>(
        &mut self,
        patches: &[Patch],
        plane: &[u8],
        levels_coarser: usize,
    ) {
        let (values, _) = plane.as_chunks::<SIZE>();
        let x_stride = self.layout.strides[0];
        for patch in patches {
            for bit in bits(patch.wanted) {
                let value = values[patch.brick.place_of(bit)];
                let leaf = cell_of(patch.origin, bit);
                let [xs, ys, zs] = [0, 1, 2].map(|axis| {
                    let cube = leaf[axis] << levels_coarser..(leaf[axis] + 1) << levels_coarser;
                    let visible = self.region.range(axis);
                    cube.start.max(visible.start)..cube.end.min(visible.end)
                });
                for z in zs {
                    for y in ys.clone() {
                        let mut element = self.element_of([xs.start, y, z]);
                        let (elements, _) = self.bytes.as_chunks_mut::<SIZE>();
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
