//! Borrowed arrays with any strides.

use fieldpack_runtime::{Error, error};

use crate::{Element, Layout, Region, copy::copy};

/// An array to read.
#[derive(Clone, Debug)]
pub struct View<'a> {
    bytes: &'a [u8],
    layout: Layout,
}

/// An array to write.
#[derive(Debug)]
pub struct ViewMut<'a> {
    bytes: &'a mut [u8],
    layout: Layout,
}

fn check(bytes: &[u8], layout: &Layout) {
    let (extent, available) = (layout.extent(), bytes.len() / layout.data_type.size());
    assert!(
        extent.start >= 0 && extent.end as usize <= available,
        "{layout:?} exceeds {available} elements"
    );
}

fn dense<T: Element>(values: &[T], shape: &[usize]) -> Result<Layout, Error> {
    if crate::checked_len(T::TYPE, shape)? != values.len() {
        return Err(error!(
            Usage,
            "shape {shape:?} does not have {} elements",
            values.len()
        ));
    }
    Ok(Layout::c_order(T::TYPE, shape))
}

impl<'a> View<'a> {
    /// # Panics
    ///
    /// If the layout reaches outside `bytes`.
    pub fn new(bytes: &'a [u8], layout: Layout) -> Self {
        check(bytes, &layout);
        Self { bytes, layout }
    }

    /// Values in C order.
    pub fn of<T: Element>(values: &'a [T], shape: &[usize]) -> Result<Self, Error> {
        Ok(Self {
            layout: dense(values, shape)?,
            bytes: bytemuck::cast_slice(values),
        })
    }

    /// Where the elements are in [`View::bytes`].
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// All the memory that it borrows.
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// The elements alone, if they lie without gaps in any order of the axes.
    pub fn dense_bytes(&self) -> Option<&'a [u8]> {
        let layout = &self.layout;
        let size = layout.data_type.size();
        let is_dense = layout.is_dense_in(&layout.axes()) && !layout.is_empty();
        is_dense.then(|| &self.bytes[layout.offset * size..][..layout.len() * size])
    }

    /// The same memory in another layout.
    pub fn map(&self, change: impl FnOnce(Layout) -> Layout) -> Self {
        Self::new(self.bytes, change(self.layout.clone()))
    }

    /// A box of it.
    pub fn region(&self, region: &Region) -> Self {
        Self {
            bytes: self.bytes,
            layout: self.layout.region(region),
        }
    }
}

impl<'a> ViewMut<'a> {
    /// # Panics
    ///
    /// If the layout reaches outside `bytes`, or they are not aligned for its type.
    pub fn new(bytes: &'a mut [u8], layout: Layout) -> Self {
        check(bytes, &layout);
        assert!(
            bytes.is_empty()
                || bytes
                    .as_ptr()
                    .addr()
                    .is_multiple_of(layout.data_type.part_size())
        );
        let whole_elements = bytes.len() - bytes.len() % layout.data_type.size();
        Self {
            bytes: &mut bytes[..whole_elements],
            layout,
        }
    }

    /// Values in C order.
    pub fn of<T: Element>(values: &'a mut [T], shape: &[usize]) -> Result<Self, Error> {
        Ok(Self {
            layout: dense(values, shape)?,
            bytes: bytemuck::cast_slice_mut(values),
        })
    }

    /// Where the elements are in its memory.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// All the memory that it borrows, and where the elements are in that.
    pub fn parts(&mut self) -> (&mut [u8], &Layout) {
        (self.bytes, &self.layout)
    }

    /// The elements alone, if they lie without gaps with `axes` from the slowest to the fastest.
    pub fn dense_bytes(&mut self, axes: &[usize]) -> Option<&mut [u8]> {
        let (size, layout) = (self.layout.data_type.size(), &self.layout);
        let dense = layout.is_dense_in(axes) && !layout.is_empty();
        dense.then(|| &mut self.bytes[layout.offset * size..][..layout.len() * size])
    }

    /// The same memory in another layout.
    pub fn map(&mut self, change: impl FnOnce(Layout) -> Layout) -> ViewMut<'_> {
        ViewMut::new(self.bytes, change(self.layout.clone()))
    }

    /// A box of it.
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
        let everywhere = Layout {
            strides: vec![0; self.layout.shape.len()],
            offset: 0,
            ..self.layout.clone()
        };
        self.copy_from(&View::new(element, everywhere));
    }

    /// The axis along which it can be cut into parts that share no memory.
    pub fn separable_axis(&self) -> Option<usize> {
        let Layout { shape, strides, .. } = &self.layout;
        let axis = self
            .layout
            .axes()
            .into_iter()
            .find(|&axis| shape[axis] > 1)?;
        let slab = self
            .layout
            .region(&Region::whole(shape).with_range(axis, 0..1));
        (strides[axis] >= slab.extent().len() as isize && !self.layout.is_empty()).then_some(axis)
    }

    /// Cuts off the first `count` slabs along the [separable axis](Self::separable_axis).
    pub fn split_off(&mut self, axis: usize, count: usize) -> Self {
        let whole = Region::whole(&self.layout.shape);
        let front = self
            .layout
            .region(&whole.clone().with_range(axis, 0..count));
        self.layout = self
            .layout
            .region(&whole.with_range(axis, count..self.layout.shape[axis]));
        let (taken, bytes) = (front.extent().end as usize, std::mem::take(&mut self.bytes));
        let own;
        (own, self.bytes) = bytes.split_at_mut(taken * front.data_type.size());
        self.layout.offset = self.layout.offset.saturating_sub(taken);
        Self {
            bytes: own,
            layout: front,
        }
    }
}
