//! Arrays in device memory, and copies to and from them.

use std::marker::PhantomData;

use bytemuck::{Pod, Zeroable};
use fieldpack_array::{Array, DataType, Layout, Region, View, ViewMut, checked_len};
use fieldpack_dataset::{Source, Tiling};
use fieldpack_runtime::{Result, ensure};

use crate::{
    CudaStream, Gpu, Queue,
    driver::call,
    memory::Memory,
    queue::{Scratch, Threads, launch},
};

/// A dense array that owns its device memory.
pub struct DeviceArray {
    memory: Memory,
    layout: Layout,
}

/// An array in device memory, with any strides.
#[derive(Clone)]
pub struct DeviceView<'a> {
    gpu: &'static Gpu,
    /// What the layout's places count from.
    pub(crate) base: u64,
    layout: Layout,
    owner: PhantomData<&'a ()>,
}

impl DeviceArray {
    /// With any values, and `axes` from the slowest to the fastest.
    pub fn new(
        gpu: &'static Gpu,
        data_type: DataType,
        shape: &[usize],
        axes: &[usize],
    ) -> Result<Self> {
        let size = checked_len(data_type, shape)? * data_type.size();
        Ok(Self {
            memory: Memory::new(gpu, size)?,
            layout: Layout::dense(data_type, shape, axes),
        })
    }

    /// With any values, in C order.
    pub fn c_order(gpu: &'static Gpu, data_type: DataType, shape: &[usize]) -> Result<Self> {
        Self::new(gpu, data_type, shape, &(0..shape.len()).collect::<Vec<_>>())
    }

    /// All of it.
    pub fn view(&self) -> DeviceView<'_> {
        let Memory { gpu, address, .. } = self.memory;
        DeviceView {
            gpu,
            base: address,
            layout: self.layout.clone(),
            owner: PhantomData,
        }
    }
}

impl DeviceView<'_> {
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
        let gpu = if is_empty {
            Gpu::open(None)
        } else {
            Gpu::holding(address)
        }?;
        let layout = Layout::strided(data_type, shape.to_vec(), strides.to_vec());
        let base = address.wrapping_sub((layout.offset * data_type.size()) as u64);
        Ok(Self {
            gpu,
            base,
            layout,
            owner: PhantomData,
        })
    }

    /// The device that it is on.
    pub fn gpu(&self) -> &'static Gpu {
        self.gpu
    }

    /// Its type, shape and strides.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// Where its first element is.
    pub fn address(&self) -> u64 {
        self.base + (self.layout.offset * self.layout.data_type.size()) as u64
    }

    /// Some of the same elements in another layout.
    ///
    /// # Panics
    ///
    /// If that has another type, or reaches further than this one.
    pub fn map(&self, change: impl FnOnce(Layout) -> Layout) -> Self {
        let layout = change(self.layout.clone());
        let (own, new) = (self.layout.extent(), layout.extent());
        assert!(layout.data_type == self.layout.data_type);
        assert!(new.is_empty() || own.start <= new.start && new.end <= own.end);
        Self { layout, ..*self }
    }

    /// A box of it.
    pub fn region(&self, region: &Region) -> Self {
        self.map(|layout| layout.region(region))
    }

    pub(crate) fn byte_size(&self) -> usize {
        self.layout.len() * self.layout.data_type.size()
    }
}

/// On the default stream.
impl Source for DeviceView<'_> {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        self.gpu
            .queue(CudaStream::default())?
            .download(&self.region(region), output)
    }

    fn tiling(&self) -> Option<Tiling> {
        Some(Tiling::dense(&self.layout))
    }
}

/// The axes that one launch copies.
const RANK: usize = 6;

/// Mirrors the one in arrays.cuh.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Transfer {
    count: usize,
    item_size: usize,
    shape: [usize; RANK],
    from: [isize; RANK],
    to: [isize; RANK],
}

impl Queue {
    pub(crate) fn expect_own(&self, gpu: &Gpu) -> Result<()> {
        let (own, given) = (self.gpu.ordinal(), gpu.ordinal());
        ensure!(
            own == given,
            Usage,
            "the data is on GPU {given}, and the work on GPU {own}"
        );
        Ok(())
    }

    pub(crate) fn expect(
        &self,
        array: &DeviceView,
        data_type: DataType,
        shape: &[usize],
    ) -> Result<()> {
        self.expect_own(array.gpu)?;
        let layout = &array.layout;
        ensure!(
            (layout.data_type, &layout.shape[..]) == (data_type, shape),
            Usage,
            "the device array is {} {:?}, not {data_type} {shape:?}",
            layout.data_type,
            layout.shape
        );
        Ok(())
    }

    /// Starts a copy from device memory at `base`, which must hold all of `from`.
    pub(crate) unsafe fn start_copy(
        &self,
        (base, from): (u64, &Layout),
        to: &DeviceView,
    ) -> Result<()> {
        let (size, item_size) = (from.data_type.size() as isize, from.data_type.part_size());
        let (source, order) = (
            base + (from.offset as isize * size) as u64,
            to.layout.axes(),
        );
        let long: Vec<usize> = order
            .iter()
            .rev()
            .copied()
            .filter(|&axis| from.shape[axis] > 1)
            .collect();
        // SAFETY: the caller vouches for `from`, a view for itself, and only their elements move.
        unsafe {
            if from.is_empty() {
                return Ok(());
            }
            if from.is_dense_in(&order) && to.layout.is_dense_in(&order) {
                return call!(cuMemcpyDtoDAsync_v2(
                    to.address(),
                    source,
                    to.byte_size(),
                    self.stream.raw()
                ));
            }
            if let Some(&outer) = long.get(RANK - 1..).and_then(<[usize]>::last) {
                return (0..from.shape[outer]).try_for_each(|at| {
                    let slab = Region::whole(&from.shape).with_range(outer, at..at + 1);
                    self.start_copy((base, &from.region(&slab)), &to.region(&slab))
                });
            }
            // The first axis counts the halves of a complex number.
            let (parts, step) = (size as usize / item_size, [item_size as isize; RANK]);
            let mut transfer = Transfer {
                count: from.len() * parts,
                item_size,
                shape: [parts; RANK],
                from: step,
                to: step,
            };
            for (place, &axis) in (1..).zip(&long) {
                transfer.shape[place] = from.shape[axis];
                transfer.from[place] = from.strides[axis] * size;
                transfer.to[place] = to.layout.strides[axis] * size;
            }
            launch!(self, "copy_strided", Threads::of(transfer.count); transfer, source, to.address())
        }
    }

    /// Copies within the device, whatever the two layouts.
    pub fn copy(&mut self, from: &DeviceView, to: &DeviceView) -> Result<()> {
        [from, to]
            .iter()
            .try_for_each(|own| self.expect(own, from.layout.data_type, &from.layout.shape))?;
        // SAFETY: a view holds its own layout.
        unsafe { self.start_copy((from.base, &from.layout), to) }.and_then(|()| self.wait())
    }

    /// `array` itself if it is dense in `axes`, and else scratch memory that is.
    fn dense_twin<'a>(&mut self, array: &DeviceView<'a>, axes: &[usize]) -> Result<DeviceView<'a>> {
        if array.layout.is_dense_in(axes) {
            return Ok(array.clone());
        }
        let layout = Layout::dense(array.layout.data_type, &array.layout.shape, axes);
        Ok(DeviceView {
            base: self.scratch(Scratch::Values, array.byte_size())?,
            layout,
            ..*array
        })
    }

    /// Copies from the host, whatever the two layouts.
    pub fn upload(&mut self, from: &View, to: &DeviceView) -> Result<()> {
        let (layout, axes) = (from.layout(), from.layout().axes());
        self.expect(to, layout.data_type, &layout.shape)?;
        if layout.is_empty() {
            return Ok(());
        }
        if !layout.is_dense_in(&axes) {
            return self.upload(&Array::copy_of(from)?.view(), to);
        }
        let twin = self.dense_twin(to, &axes)?;
        let bytes = &from.bytes()[layout.offset * layout.data_type.size()..][..to.byte_size()];
        // SAFETY: the twin is dense, and has as many elements.
        unsafe { self.put(twin.address(), bytes) }?;
        if twin.base == to.base {
            Ok(())
        } else {
            self.copy(&twin, to)
        }
    }

    /// Copies to the host, whatever the two layouts.
    pub fn download(&mut self, from: &DeviceView, to: &mut ViewMut) -> Result<()> {
        let (layout, axes) = (to.layout().clone(), to.layout().axes());
        self.expect(from, layout.data_type, &layout.shape)?;
        if layout.is_empty() {
            return Ok(());
        }
        let Some(bytes) = to.dense_bytes(&axes) else {
            return self.to_host(from).map(|dense| to.copy_from(&dense.view()));
        };
        let twin = self.dense_twin(from, &axes)?;
        if twin.base != from.base {
            self.copy(from, &twin)?;
        }
        // SAFETY: the twin is dense, and has as many elements.
        unsafe { self.get(twin.address(), bytes) }
    }

    /// A copy on the device, with the same order of axes.
    pub fn to_device(&mut self, values: &View) -> Result<DeviceArray> {
        let layout = values.layout();
        let array = DeviceArray::new(self.gpu, layout.data_type, &layout.shape, &layout.axes())?;
        self.upload(values, &array.view()).map(|()| array)
    }

    /// A copy on the host, in C order.
    pub fn to_host(&mut self, values: &DeviceView) -> Result<Array> {
        let mut array = Array::zeros(values.layout.data_type, &values.layout.shape)?;
        self.download(values, &mut array.view_mut()).map(|()| array)
    }
}
