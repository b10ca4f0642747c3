//! Borrowed arrays with any strides.
//!
//! A view checks that its layout fits its memory when it is made, so copies cannot go astray later.

use std::ops::Range;

use fieldpack_runtime::{Result, ensure};

use crate::{Element, Layout, Region, checked_len, copy::copy};

/// An array to read.
#[derive(Clone, Debug)]
pub struct View<'a> {
    bytes: &'a [u8],
    layout: Layout,
}

impl<'a> View<'a> {
    /// The elements that `layout` picks out of `bytes`, which need not be aligned.
    ///
    /// # Panics
    ///
    /// If the layout reaches outside `bytes`.
    pub fn new(bytes: &'a [u8], layout: Layout) -> Self {
        assert_fits(&layout, bytes);
        Self { bytes, layout }
    }

    /// Values in C order.
    pub fn of<T: Element>(values: &'a [T], shape: &[usize]) -> Result<Self> {
        Ok(Self {
            layout: c_order_layout(values, shape)?,
            bytes: bytemuck::cast_slice(values),
        })
    }

    /// Where the elements are in [`View::bytes`].
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// All the memory that the view borrows, which may hold more than its elements.
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// The elements alone, if there are any, and they lie without gaps in some order of the axes.
    pub fn dense_bytes(&self) -> Option<&'a [u8]> {
        let range = dense_byte_range(&self.layout, &self.layout.axes())?;
        Some(&self.bytes[range])
    }

    /// The same memory in another layout.
    pub fn map(&self, change: impl FnOnce(Layout) -> Layout) -> Self {
        Self::new(self.bytes, change(self.layout.clone()))
    }

    /// A box of the view.
    pub fn region(&self, region: &Region) -> Self {
        Self {
            bytes: self.bytes,
            layout: self.layout.region(region),
        }
    }
}

/// An array to write.
#[derive(Debug)]
pub struct ViewMut<'a> {
    /// These are aligned, and a whole number of elements, so they can be cast to the elements'
    /// type.
    bytes: &'a mut [u8],
    layout: Layout,
}

impl<'a> ViewMut<'a> {
    /// The elements that `layout` picks out of `bytes`.
    ///
    /// # Panics
    ///
    /// If the layout reaches outside `bytes`, or they are not aligned for its type.
    pub fn new(bytes: &'a mut [u8], layout: Layout) -> Self {
        assert_fits(&layout, bytes);
        let address = bytes.as_ptr().addr();
        assert!(bytes.is_empty() || address.is_multiple_of(layout.data_type.part_size()));
        let usable_size = bytes.len() - bytes.len() % layout.data_type.size();
        Self {
            bytes: &mut bytes[..usable_size],
            layout,
        }
    }

    /// Values in C order.
    pub fn of<T: Element>(values: &'a mut [T], shape: &[usize]) -> Result<Self> {
        Ok(Self {
            layout: c_order_layout(values, shape)?,
            bytes: bytemuck::cast_slice_mut(values),
        })
    }

    /// Where the elements are in the view's memory.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// All the memory that the view borrows, and where the elements are in that.
    pub fn parts(&mut self) -> (&mut [u8], &Layout) {
        (self.bytes, &self.layout)
    }

    /// The elements alone, if there are any, and they lie without gaps with `axes` from the slowest
    /// to the fastest.
    pub fn dense_bytes(&mut self, axes: &[usize]) -> Option<&mut [u8]> {
        let range = dense_byte_range(&self.layout, axes)?;
        Some(&mut self.bytes[range])
    }

    /// The same memory in another layout.
    pub fn map(&mut self, change: impl FnOnce(Layout) -> Layout) -> ViewMut<'_> {
        ViewMut::new(self.bytes, change(self.layout.clone()))
    }

    /// A box of the view.
    pub fn region(&mut self, region: &Region) -> ViewMut<'_> {
        ViewMut {
            layout: self.layout.region(region),
            bytes: self.bytes,
        }
    }

    /// Copies an array of the same type and shape, whatever the two layouts.
    pub fn copy_from(&mut self, source: &View) {
        copy(source.bytes, &source.layout, self.bytes, &self.layout);
    }

    /// Sets every element to the one with these bytes.
    pub fn fill(&mut self, element: &[u8]) {
        let repeated = Layout {
            strides: vec![0; self.layout.shape.len()],
            offset: 0,
            ..self.layout.clone()
        };
        self.copy_from(&View::new(element, repeated));
    }

    /// The axis along which the view can be cut into parts that share no memory, if there is one.
    ///
    /// That is the slowest axis with several indices, if each *slab*, which is the array at one of
    /// them, lies wholly after the one before it.
    pub fn separable_axis(&self) -> Option<usize> {
        let layout = &self.layout;
        if layout.is_empty() {
            return None;
        }
        let axes = layout.axes();
        let slowest = axes.into_iter().find(|&axis| layout.shape[axis] > 1)?;
        let slab_extent = layout.restricted(slowest, 0..1).extent().len();
        let slabs_are_apart = layout.strides[slowest] >= slab_extent as isize;
        slabs_are_apart.then_some(slowest)
    }

    /// Cuts off and returns the first `count` slabs along the [separable
    /// axis](Self::separable_axis).
    pub fn split_off(&mut self, axis: usize, count: usize) -> Self {
        let front = self.layout.restricted(axis, 0..count);
        let mut rest = self.layout.restricted(axis, count..self.layout.shape[axis]);
        let front_end = front.extent().end as usize;
        // If nothing is left, the offset of the rest is never used, and may lie before the cut.
        rest.offset = rest.offset.saturating_sub(front_end);

        let bytes = std::mem::take(&mut self.bytes);
        let (front_bytes, rest_bytes) = bytes.split_at_mut(front_end * front.data_type.size());
        self.bytes = rest_bytes;
        self.layout = rest;
        Self {
            bytes: front_bytes,
            layout: front,
        }
    }
}

fn assert_fits(layout: &Layout, bytes: &[u8]) {
    let extent = layout.extent();
    let available = bytes.len() / layout.data_type.size();
    assert!(
        extent.start >= 0 && extent.end as usize <= available,
        "{layout:?} exceeds {available} elements"
    );
}

fn c_order_layout<T: Element>(values: &[T], shape: &[usize]) -> Result<Layout> {
    let count = values.len();
    ensure!(
        checked_len(T::TYPE, shape)? == count,
        Usage,
        "shape {shape:?} does not have {count} elements"
    );
    Ok(Layout::c_order(T::TYPE, shape))
}

/// The bytes that the elements take, if there are any, and they are dense in `axes`.
fn dense_byte_range(layout: &Layout, axes: &[usize]) -> Option<Range<usize>> {
    if layout.is_empty() || !layout.is_dense_in(axes) {
        return None;
    }
    let start = layout.offset * layout.data_type.size();
    Some(start..start + layout.byte_size())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::DataType;

    #[test]
    fn only_elements_without_gaps_are_dense() {
        let view = View::of(&[1u8, 2, 3, 4, 5, 6], &[2, 3]).unwrap();
        let dense_bytes = |ranges| view.region(&Region::from_iter(ranges)).dense_bytes();
        assert_eq!(dense_bytes([1..2, 1..3]), Some(&[5, 6][..]));
        assert_eq!(dense_bytes([0..2, 1..3]), None);
        assert_eq!(dense_bytes([0..0, 0..3]), None);
    }

    #[test]
    fn filling_a_region_leaves_the_rest() {
        let mut values = [0u16; 6];
        let mut view = ViewMut::of(&mut values, &[2, 3]).unwrap();
        let mut region = view.region(&Region::from_iter([0..2, 1..3]));
        region.fill(&7u16.to_le_bytes());
        assert_eq!(values, [0, 7, 7, 0, 7, 7]);
    }

    #[test]
    fn slabs_that_interleave_or_run_backwards_are_not_separable() {
        let separable_axis = |strides: [isize; 2]| {
            let layout = Layout::strided(DataType::U8, vec![2, 3], strides.to_vec());
            ViewMut::new(&mut [0; 16], layout).separable_axis()
        };
        assert_eq!(separable_axis([1, 2]), Some(1));
        assert_eq!(separable_axis([3, 2]), None);
        assert_eq!(separable_axis([-3, 1]), None);
    }

    #[test]
    #[should_panic = "exceeds 2 elements"]
    fn a_layout_must_fit_its_memory() {
        View::new(&[0; 11], Layout::c_order(DataType::F32, &[3]));
    }
}
