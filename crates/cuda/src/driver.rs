//! The driver, its devices and its errors.

use std::{
    collections::HashMap,
    ffi::{CStr, CString},
    marker::PhantomData,
    ptr::{null, null_mut},
    sync::{Mutex, MutexGuard, OnceLock, PoisonError},
};

use cudarc::driver::sys::{self, CUresult};
use fieldpack_runtime::{Error, ErrorKind, Result, ensure, error};

use crate::queue::Workspace;

const PTX: &str = concat!(include_str!("../kernels/kernels.ptx"), "\0");
/// The release of CUDA that made the PTX, as the driver counts.
const OLDEST_DRIVER: i32 = 12010;

/// Calls the driver, and turns its status into a result. The arguments must be what it expects.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::driver::check(stringify!($function), cudarc::driver::sys::$function($($argument),*))
    };
}
pub(crate) use call;

pub(crate) fn check(function: &str, status: CUresult) -> Result<()> {
    if status == CUresult::CUDA_SUCCESS {
        return Ok(());
    }
    let mut text = null();
    // SAFETY: the driver gives null, or a string that lives as long as it does.
    let cause = unsafe {
        _ = sys::cuGetErrorString(status, &raw mut text);
        if text.is_null() {
            c"unknown error"
        } else {
            CStr::from_ptr(text)
        }
    };
    let out_of_memory = status == CUresult::CUDA_ERROR_OUT_OF_MEMORY;
    let kind = if out_of_memory {
        ErrorKind::OutOfMemory
    } else {
        ErrorKind::Device
    };
    let (cause, code) = (cause.to_string_lossy(), status as u32);
    Err(Error::new(
        kind,
        format_args!("CUDA: {cause} (error {code} in {function})"),
    ))
}

pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Loads the driver. No other call to it may come first, since `cudarc` panics without one.
fn initialise() -> Result<()> {
    static OUTCOME: OnceLock<Result<()>> = OnceLock::new();
    let load = || {
        let mut version = 0;
        // SAFETY: loading the driver runs only its own code, and it writes one integer.
        unsafe {
            ensure!(
                sys::is_culib_present(),
                Device,
                "no NVIDIA driver (libcuda) is installed"
            );
            call!(cuInit(0))?;
            call!(cuDriverGetVersion(&raw mut version))?;
        }
        let (major, minor) = (version / 1000, version % 1000 / 10);
        ensure!(
            version >= OLDEST_DRIVER,
            Device,
            "the driver is for CUDA {major}.{minor}, and 12.1 is needed"
        );
        Ok(())
    };
    OUTCOME
        .get_or_init(|| load().map_err(|cause| cause.about("there is no usable GPU")))
        .clone()
}

/// A device, with its primary context and our kernels. It stays open until the process ends.
pub struct Gpu {
    ordinal: usize,
    name: String,
    device: sys::CUdevice,
    context: sys::CUcontext,
    module: OnceLock<sys::CUmodule>,
    kernels: Mutex<HashMap<String, sys::CUfunction>>,
    /// Allocating takes longer than most kernels, so what a queue has used waits here for the next.
    pub(crate) idle: Mutex<Vec<Workspace>>,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Sync for Gpu {}

impl Gpu {
    /// A device by its number. The default is that of the thread's current context, or else 0.
    pub fn open(ordinal: Option<usize>) -> Result<&'static Self> {
        static OPEN: Mutex<Vec<&'static Gpu>> = Mutex::new(Vec::new());
        initialise()?;
        let (mut count, mut device, mut context, mut name) = (0, 0, null_mut(), [0u8; 256]);
        // SAFETY: each call writes only to the variables that it is given.
        unsafe {
            let current = call!(cuCtxGetDevice(&raw mut device)).map_or(0, |()| device as usize);
            let (ordinal, mut open) = (ordinal.unwrap_or(current), locked(&OPEN));
            if let Some(gpu) = open.iter().find(|gpu| gpu.ordinal == ordinal) {
                return Ok(gpu);
            }
            call!(cuDeviceGetCount(&raw mut count))?;
            ensure!(
                ordinal < count as usize,
                Device,
                "there is no GPU {ordinal}: the driver has {count}"
            );
            call!(cuDeviceGet(&raw mut device, ordinal as i32))?;
            call!(cuDeviceGetName(
                name.as_mut_ptr().cast(),
                name.len() as i32 - 1,
                device
            ))?;
            call!(cuDevicePrimaryCtxRetain(&raw mut context, device))?;
            let name = CStr::from_bytes_until_nul(&name)
                .unwrap_or_default()
                .to_string_lossy()
                .into();
            let (module, kernels, idle) = Default::default();
            open.push(Box::leak(Box::new(Self {
                ordinal,
                name,
                device,
                context,
                module,
                kernels,
                idle,
            })));
            Ok(open[open.len() - 1])
        }
    }

    /// The device whose memory is at `address`.
    pub(crate) fn holding(address: u64) -> Result<&'static Self> {
        initialise()?;
        let (mut ordinal, wanted) = (
            0i32,
            sys::CUpointer_attribute::CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
        );
        // SAFETY: this attribute is one integer, and any address may be asked about.
        let known = unsafe {
            call!(cuPointerGetAttribute(
                (&raw mut ordinal).cast(),
                wanted,
                address
            ))
        };
        known.map_err(|cause| error!(Usage, "{address:#x} is not in a GPU's memory: {cause}"))?;
        Self::open(Some(ordinal as usize))
    }

    /// Its number.
    pub fn ordinal(&self) -> usize {
        self.ordinal
    }

    /// Its model.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn attribute(&self, which: sys::CUdevice_attribute) -> Result<usize> {
        let mut value = 0;
        // SAFETY: it writes one integer.
        unsafe { call!(cuDeviceGetAttribute(&raw mut value, which, self.device)) }
            .map(|()| value as usize)
    }

    /// Makes the context current on this thread, until the guard gives the caller's own back.
    pub(crate) fn enter(&self) -> Result<Current> {
        // SAFETY: the context is never released.
        unsafe { call!(cuCtxPushCurrent_v2(self.context)) }.map(|()| Current(PhantomData))
    }

    /// The context must be current.
    pub(crate) fn kernel(&self, name: &str) -> Result<sys::CUfunction> {
        let (mut kernels, mut module, mut kernel) = (locked(&self.kernels), null_mut(), null_mut());
        if let Some(&known) = kernels.get(name) {
            return Ok(known);
        }
        let symbol = CString::new(name).unwrap_or_default();
        // SAFETY: both texts end in a zero, and each call writes one handle.
        unsafe {
            if self.module.get().is_none() {
                call!(cuModuleLoadData(&raw mut module, PTX.as_ptr().cast()))?;
            }
            let module = *self.module.get_or_init(|| module);
            call!(cuModuleGetFunction(
                &raw mut kernel,
                module,
                symbol.as_ptr()
            ))?;
        }
        Ok(*kernels.entry(name.into()).or_insert(kernel))
    }
}

/// A context that is current on this thread, which it cannot leave.
pub(crate) struct Current(PhantomData<*const ()>);

impl Drop for Current {
    fn drop(&mut self) {
        let mut popped = null_mut();
        // SAFETY: it undoes the push that made this guard.
        _ = unsafe { sys::cuCtxPopCurrent_v2(&raw mut popped) };
    }
}
