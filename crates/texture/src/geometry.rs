//! The five ways in which CUDA addresses a texture.

use serde::{Serialize, Serializer};

/// How a texture is addressed. Layers lie along z, and are not filtered across.
///
/// The numbers are those that `fetch` takes in crates/cuda/kernels/instructions.cuh.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Geometry {
    /// By x.
    Line = 0,
    /// By x and y.
    Image = 1,
    /// By x, y and z.
    Volume = 2,
    /// By x and a layer.
    LayeredLine = 3,
    /// By x, y and a layer.
    LayeredImage = 4,
}

impl Geometry {
    /// The number of axes, from x on, that are filtered, and halved in a mip chain.
    pub fn rank(self) -> usize {
        match self {
            Self::Line | Self::LayeredLine => 1,
            Self::Image | Self::LayeredImage => 2,
            Self::Volume => 3,
        }
    }

    /// Whether fetches filter along `axis`, where x is 0.
    pub fn filters(self, axis: usize) -> bool {
        axis < self.rank()
    }

    /// Whether z counts layers.
    pub fn is_layered(self) -> bool {
        matches!(self, Self::LayeredLine | Self::LayeredImage)
    }

    /// The name in CUDA's documentation, which is also how a geometry serialises.
    pub fn name(self) -> &'static str {
        match self {
            Self::Line => "1D",
            Self::Image => "2D",
            Self::Volume => "3D",
            Self::LayeredLine => "1D layered",
            Self::LayeredImage => "2D layered",
        }
    }
}

impl Serialize for Geometry {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.serialize_str(self.name())
    }
}
