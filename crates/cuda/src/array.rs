//! Arrays in device memory.

use std::marker::PhantomData;

use fieldpack_array::{DataType, Layout, Region, checked_len};
use fieldpack_runtime::{Result, ensure};

use crate::{gpu::Gpu, memory::Memory};

/// A dense array that owns its device memory.
pub struct DeviceArray {
    memory: Memory,
    /// It is lent only for as long as the memory is borrowed.
    whole: DeviceView<'static>,
}

/// An array in device memory, with any strides, that is only read.
#[derive(Clone)]
pub struct DeviceView<'a> {
    gpu: &'static Gpu,
    /// The address that the layout's offsets count from.
    pub(crate) base: u64,
    layout: Layout,
    owner: PhantomData<&'a ()>,
}

/// An array in device memory that nothing else uses meanwhile, and so may be written.
pub struct DeviceViewMut<'a>(DeviceView<'a>);

impl DeviceArray {
    /// An uninitialised array, whose `axes` are listed from the slowest to the fastest.
    pub fn new(
        gpu: &'static Gpu,
        data_type: DataType,
        shape: &[usize],
        axes: &[usize],
    ) -> Result<Self> {
        let size = checked_len(data_type, shape)? * data_type.size();
        let memory = Memory::new(gpu, size)?;
        let layout = Layout::dense(data_type, shape, axes);
        // SAFETY: the memory was allocated for this layout, and is kept with the view.
        let whole = unsafe { DeviceView::new(gpu, memory.address, layout) };
        Ok(Self { memory, whole })
    }

    /// An uninitialised array in C order.
    pub fn c_order(gpu: &'static Gpu, data_type: DataType, shape: &[usize]) -> Result<Self> {
        let axes: Vec<usize> = (0..shape.len()).collect();
        Self::new(gpu, data_type, shape, &axes)
    }

    /// A view of the whole array.
    pub fn view(&self) -> DeviceView<'_> {
        self.whole.clone()
    }

    pub(crate) fn as_view(&self) -> &DeviceView<'_> {
        &self.whole
    }

    /// A view of the whole array, to write it.
    pub fn view_mut(&mut self) -> DeviceViewMut<'_> {
        DeviceViewMut(self.view())
    }

    /// The address of the first element.
    pub(crate) fn address(&self) -> u64 {
        self.memory.address
    }
}

impl<'a> DeviceView<'a> {
    /// # Safety
    ///
    /// Counted from `base`, every element must be in memory of `gpu` that outlives the view.
    pub(crate) unsafe fn new(gpu: &'static Gpu, base: u64, layout: Layout) -> Self {
        Self {
            gpu,
            base,
            layout,
            owner: PhantomData,
        }
    }

    /// An array of another library, whose first element is at `address`. Strides count elements.
    ///
    /// # Safety
    ///
    /// Every element must be in memory that stays allocated while the view is used.
    pub unsafe fn from_raw(
        address: u64,
        data_type: DataType,
        shape: &[usize],
        strides: &[isize],
    ) -> Result<Self> {
        let is_empty = checked_len(data_type, shape)? == 0;
        ensure!(
            shape.len() == strides.len(),
            Usage,
            "{shape:?} cannot have the strides {strides:?}"
        );
        ensure!(
            address.is_multiple_of(data_type.part_size() as u64),
            Usage,
            "the device array is not aligned"
        );
        // The address of an empty array need not be on any device.
        let gpu = if is_empty {
            Gpu::open(None)?
        } else {
            Gpu::holding(address)?
        };
        let layout = Layout::strided(data_type, shape.to_vec(), strides.to_vec());
        // With negative strides, the first element is not the lowest in memory.
        let base = address.wrapping_sub((layout.offset * data_type.size()) as u64);
        // SAFETY: the caller vouches for the elements.
        Ok(unsafe { Self::new(gpu, base, layout) })
    }

    /// The same array, to write it. It is refused if its elements may overlap.
    ///
    /// # Safety
    ///
    /// Nothing else may read or write the elements while the result is used.
    pub unsafe fn assume_exclusive(self) -> Result<DeviceViewMut<'a>> {
        ensure!(
            !may_overlap(&self.layout),
            Usage,
            "the elements of the output array overlap"
        );
        Ok(DeviceViewMut(self))
    }

    /// The device that the array is on.
    pub fn gpu(&self) -> &'static Gpu {
        self.gpu
    }

    /// The type, shape and strides.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The address of the first element.
    pub fn address(&self) -> u64 {
        self.base + (self.layout.offset * self.layout.data_type.size()) as u64
    }

    /// Some of the same elements in another layout.
    ///
    /// # Panics
    ///
    /// If the new layout has another type, or reaches further than this one.
    pub fn map(&self, change: impl FnOnce(Layout) -> Layout) -> Self {
        let layout = change(self.layout.clone());
        assert!(layout.data_type == self.layout.data_type);
        let allowed = self.layout.extent();
        let reached = layout.extent();
        assert!(
            reached.is_empty() || (allowed.start <= reached.start && reached.end <= allowed.end)
        );
        Self { layout, ..*self }
    }

    /// A box of the array.
    pub fn region(&self, region: &Region) -> Self {
        self.map(|layout| layout.region(region))
    }

    pub(crate) fn rank(&self) -> usize {
        self.layout.shape.len()
    }

    /// The size of the elements, without any gaps between them.
    pub(crate) fn byte_size(&self) -> usize {
        self.layout.len() * self.layout.data_type.size()
    }
}

impl DeviceViewMut<'_> {
    /// The same array, to read it.
    pub fn view(&self) -> DeviceView<'_> {
        self.0.clone()
    }

    /// As [`DeviceView::map`].
    pub fn into_mapped(self, change: impl FnOnce(Layout) -> Layout) -> Self {
        Self(self.0.map(change))
    }
}

/// False if each axis steps past all that the faster ones reach, as in any slice of a dense array.
fn may_overlap(layout: &Layout) -> bool {
    let mut long_axes: Vec<usize> = (0..layout.shape.len())
        .filter(|&axis| layout.shape[axis] > 1)
        .collect();
    long_axes.sort_by_key(|&axis| layout.strides[axis].unsigned_abs());
    let mut reach = 0;
    for axis in long_axes {
        let stride = layout.strides[axis].unsigned_abs();
        if stride <= reach {
            return !layout.is_empty();
        }
        reach += stride * (layout.shape[axis] - 1);
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slices_do_not_overlap_but_repeats_and_windows_do() {
        let overlaps = |shape: [usize; 2], strides: [isize; 2]| {
            may_overlap(&Layout::strided(
                DataType::F32,
                shape.into(),
                strides.into(),
            ))
        };
        assert!(!overlaps([3, 4], [4, 1]));
        assert!(!overlaps([3, 4], [2, -5]));
        assert!(!overlaps([1, 4], [0, 1]));
        assert!(!overlaps([0, 4], [0, 0]));
        assert!(overlaps([3, 4], [0, 1]));
        assert!(overlaps([3, 4], [3, 1]));
    }
}
