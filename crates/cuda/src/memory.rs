//! What the driver allocates, with owners that free it.

use std::ptr::null_mut;

use cudarc::driver::sys;
use fieldpack_runtime::{Context, Result};

use crate::{Gpu, driver::call};

/// Bytes on a device.
pub(crate) struct Memory {
    pub gpu: &'static Gpu,
    pub address: u64,
    pub size: usize,
}

impl Memory {
    /// It has whole words, and at least one.
    pub(crate) fn new(gpu: &'static Gpu, size: usize) -> Result<Self> {
        let (_current, mut address, size) = (gpu.enter()?, 0, size.max(1).next_multiple_of(8));
        // SAFETY: it writes one address.
        let allocated = unsafe { call!(cuMemAlloc_v2(&raw mut address, size)) };
        allocated.about(format_args!("{size} bytes on GPU {}", gpu.ordinal()))?;
        Ok(Self { gpu, address, size })
    }
}

impl Drop for Memory {
    /// Freeing waits for whatever still uses the memory, on any stream.
    fn drop(&mut self) {
        // SAFETY: the allocation is ours, and its context is current.
        _ = self
            .gpu
            .enter()
            .and_then(|_current| unsafe { call!(cuMemFree_v2(self.address)) });
    }
}

/// Host memory that the device copies from while the host goes on, and its twin on the device.
pub(crate) struct Staging {
    pub twin: Memory,
    host: *mut u8,
    /// Marks the end of the latest copy.
    copied: sys::CUevent,
}

// SAFETY: the memory is owned, and the driver's handles may be used from any thread.
unsafe impl Send for Staging {}

impl Staging {
    pub(crate) fn new(gpu: &'static Gpu, size: usize) -> Result<Self> {
        let _current = gpu.enter()?;
        let mut own = Self {
            twin: Memory::new(gpu, size)?,
            host: null_mut(),
            copied: null_mut(),
        };
        let untimed = sys::CUevent_flags::CU_EVENT_DISABLE_TIMING as u32;
        // SAFETY: each call writes one handle, and the new bytes are set before any is lent.
        unsafe {
            call!(cuMemHostAlloc((&raw mut own.host).cast(), own.twin.size, 0))?;
            own.host.write_bytes(0, own.twin.size);
            call!(cuEventCreate(&raw mut own.copied, untimed))?;
        }
        Ok(own)
    }

    /// Waits until the latest copy has left the host's bytes.
    pub(crate) fn wait(&self) -> Result<()> {
        // SAFETY: the event is ours.
        unsafe { call!(cuEventSynchronize(self.copied)) }
    }

    /// Changing them before [`Staging::wait`] would change what the latest copy sends.
    pub(crate) fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: they are ours and initialised, and the device only ever reads them.
        unsafe { std::slice::from_raw_parts_mut(self.host, self.twin.size) }
    }

    /// Starts copying the first `size` bytes to the twin.
    pub(crate) fn send(&self, size: usize, stream: sys::CUstream) -> Result<()> {
        assert!(size <= self.twin.size);
        // SAFETY: both sides have that many bytes, and dropping waits for the copy.
        unsafe {
            call!(cuMemcpyHtoDAsync_v2(
                self.twin.address,
                self.host.cast(),
                size,
                stream
            ))?;
            call!(cuEventRecord(self.copied, stream))
        }
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        let Ok(_current) = self.twin.gpu.enter() else {
            return;
        };
        // SAFETY: both are ours, and no copy is under way once the event has passed.
        unsafe {
            if !self.copied.is_null() {
                _ = (self.wait(), sys::cuEventDestroy_v2(self.copied));
            }
            if !self.host.is_null() {
                _ = sys::cuMemFreeHost(self.host.cast());
            }
        }
    }
}
