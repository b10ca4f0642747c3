//! ZFP on NVIDIA GPUs, and fields read straight into device memory.
//!
//! The kernels are embedded as PTX and the driver is loaded at run time, so one build serves
//! machines with and without a GPU. All work goes through a [`Queue`], on the device's primary
//! context and the caller's stream, and is complete when its call returns.

#![allow(unsafe_code)]

mod array;
mod codec;
mod driver;
mod memory;
mod queue;
mod read;
mod resident;
mod streams;
mod texture;

pub use array::{DeviceArray, DeviceView};
pub use codec::Framing;
pub use driver::Gpu;
pub use queue::{CudaStream, Queue};
pub use resident::Resident;
pub use texture::{DeviceTexture, Route};
