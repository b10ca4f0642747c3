//! Fields as textures in CUDA's resource view formats, and as DDS files. No GPU is needed.

mod dds;

pub use dds::DdsFiles;
pub use fieldpack_texture::*;
