//! Fields as textures in CUDA's 35 resource view formats. Nothing here needs a GPU.
//!
//! A [`Plan`] settles the format and the shape. A [`Scaling`] maps the field's values onto what the
//! format can hold. A [`Texture`] has the texels, and samples them as CUDA would.

mod block;
mod convert;
mod description;
mod file;
mod format;
mod plan;
mod sampler;
mod sampling;
mod scaling;

pub use convert::Texture;
pub use description::{Description, Errors, Space};
pub use format::{Storage, ViewFormat};
pub use plan::{Geometry, Plan, TextureOptions};
pub use sampling::{Address, Filter, ReadMode, Sampling, SamplingOptions};
pub use scaling::{Ranges, Scaling};

/// The four channels of a texel, as a fetch returns them.
pub type Texel = [f64; 4];
