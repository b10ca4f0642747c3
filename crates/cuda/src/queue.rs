//! One thread's work on one stream of a device.

use std::{ffi::c_void, ptr::null_mut};

use bytemuck::Pod;
use cudarc::driver::sys;
use fieldpack_runtime::{Result, error};

use crate::{
    Gpu,
    driver::{Current, call, locked},
    memory::{Memory, Staging},
};

/// Scratch memory above this size is given back when its queue ends.
const MOST_KEPT: usize = 64 << 20;

/// A CUDA stream. The default is the legacy default stream.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CudaStream(usize);

impl CudaStream {
    /// # Safety
    ///
    /// `handle` must be 0, 1 or 2 for a default stream, or a live `cudaStream_t` of the primary
    /// context of each device that it is used with.
    pub unsafe fn from_raw(handle: usize) -> Self {
        Self(handle)
    }

    pub(crate) fn raw(self) -> sys::CUstream {
        std::ptr::with_exposed_provenance_mut(self.0)
    }
}

/// What scratch memory is for.
#[derive(Clone, Copy)]
pub(crate) enum Scratch {
    Status,
    Streams,
    Positions,
    Values,
}

/// Memory that outlives a call.
#[derive(Default)]
pub(crate) struct Workspace {
    scratch: [Option<Memory>; 4],
    pub staging: Vec<Staging>,
}

/// The threads of a launch.
#[derive(Clone, Copy)]
pub(crate) struct Threads {
    pub count: usize,
    pub in_a_block: usize,
    /// How often they are repeated along y of the grid.
    pub rows: usize,
}

impl Threads {
    pub(crate) fn of(count: usize) -> Self {
        Self {
            count,
            in_a_block: 256,
            rows: 1,
        }
    }
}

/// Runs work on a device, in order with all else on its stream.
pub struct Queue {
    pub(crate) gpu: &'static Gpu,
    pub(crate) stream: CudaStream,
    pub(crate) workspace: Workspace,
    _current: Current,
}

impl Gpu {
    /// A queue for this thread.
    pub fn queue(&'static self, stream: CudaStream) -> Result<Queue> {
        let current = self.enter()?;
        let workspace = locked(&self.idle).pop().unwrap_or_default();
        Ok(Queue {
            gpu: self,
            stream,
            workspace,
            _current: current,
        })
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        // After an error, work may still be under way that uses the workspace.
        if self.wait().is_ok() {
            let scratch = &mut self.workspace.scratch;
            scratch
                .iter_mut()
                .for_each(|own| drop(own.take_if(|own| own.size > MOST_KEPT)));
            locked(&self.gpu.idle).push(std::mem::take(&mut self.workspace));
        }
    }
}

/// Starts a kernel. The arguments must be those that it declares, and it must stay within them.
macro_rules! launch {
    ($queue:expr, $name:expr, $threads:expr; $($argument:expr),+) => {
        $queue.launch($name, $threads, &mut [$(std::ptr::from_ref(&$argument).cast_mut().cast()),+])
    };
}
pub(crate) use launch;

impl Queue {
    /// Its device.
    pub fn gpu(&self) -> &'static Gpu {
        self.gpu
    }

    /// Waits for all that is on the stream.
    pub fn wait(&self) -> Result<()> {
        // SAFETY: whoever made the stream vouched for it.
        unsafe { call!(cuStreamSynchronize(self.stream.raw())) }
    }

    /// The address of at least `size` bytes, which hold anything.
    pub(crate) fn scratch(&mut self, purpose: Scratch, size: usize) -> Result<u64> {
        let slot = &mut self.workspace.scratch[purpose as usize];
        let enough = slot.take().filter(|memory| memory.size >= size);
        Ok(slot
            .insert(enough.map_or_else(|| Memory::new(self.gpu, size), Ok)?)
            .address)
    }

    /// See [`launch`].
    pub(crate) unsafe fn launch(
        &self,
        name: &str,
        threads: Threads,
        arguments: &mut [*mut c_void],
    ) -> Result<()> {
        let Threads {
            count,
            in_a_block,
            rows,
        } = threads;
        let blocks = i32::try_from(count.div_ceil(in_a_block));
        let blocks = blocks
            .map_err(|_| error!(Unsupported, "{count} threads are too many for one launch"))?;
        if blocks == 0 {
            return Ok(());
        }
        let (kernel, stream, arguments) = (
            self.gpu.kernel(name)?,
            self.stream.raw(),
            arguments.as_mut_ptr(),
        );
        // SAFETY: the caller vouches for the arguments, which are copied before this returns.
        unsafe {
            call!(cuLaunchKernel(
                kernel,
                blocks as u32,
                rows as u32,
                1,
                in_a_block as u32,
                1,
                1,
                0,
                stream,
                arguments,
                null_mut()
            ))
        }
    }

    /// The device must have room for `values` at `address`.
    pub(crate) unsafe fn put<T: Pod>(&self, address: u64, values: &[T]) -> Result<()> {
        let (from, size) = (values.as_ptr().cast(), size_of_val(values));
        // SAFETY: the values outlive the copy, since this waits for it.
        unsafe { call!(cuMemcpyHtoDAsync_v2(address, from, size, self.stream.raw())) }
            .and(self.wait())
    }

    /// The device must have as many values at `address`.
    pub(crate) unsafe fn get<T: Pod>(&self, address: u64, values: &mut [T]) -> Result<()> {
        let (to, size) = (values.as_mut_ptr().cast(), size_of_val(values));
        // SAFETY: the values stay borrowed throughout the copy, since this waits for it.
        unsafe { call!(cuMemcpyDtoHAsync_v2(to, address, size, self.stream.raw())) }
            .and(self.wait())
    }

    /// The device must have `size` bytes at `address`.
    pub(crate) unsafe fn clear(&self, address: u64, size: usize) -> Result<()> {
        // SAFETY: the caller vouches for the bytes.
        unsafe { call!(cuMemsetD8Async(address, 0, size, self.stream.raw())) }
    }
}
