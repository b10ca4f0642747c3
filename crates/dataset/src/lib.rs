//! What every source opens as: a [`Dataset`] of [`Field`]s, with their meshes and distributions.
//!
//! A format supplies stored values through [`Source`], [`CellSource`] and [`VdfSource`]. All
//! geometry is here, so that a file and the store made from it behave alike.

mod attributes;
pub mod constants;
mod dataset;
mod dense_file;
mod distribution;
mod field;
mod grid;
pub mod markers;
mod meaning;
mod record;
mod refined;
mod source;
#[cfg(test)]
mod testing;

pub use attributes::{Attributes, number};
pub use dataset::{Dataset, Mesh, Omission, Series, SourceFile, Timeline, locators};
pub use dense_file::DenseFile;
pub use distribution::{Blocks, Moments, Population, Vdf, VdfSource, VelocityMesh};
pub use field::{Field, Interpolation, Placement, Resampling, Steps, component_dim};
pub use grid::{Grid, Point, Staggering};
pub use meaning::{Calendar, Meaning, Packing, Role, TimeUnits, ValidRange};
pub use record::{ErrorLimits, Record};
pub use refined::{
    Brick, Bricks, CellSource, LeafCollector, LeafIndex, LeafSource, Levels, RefinedMesh,
    RefinedVariable,
};
pub use source::{Coded, Receiver, Source, Sparse, Tiling};
