//! What every source opens as: a [`Dataset`] of [`Field`]s, with their meshes and distributions.
//!
//! A format supplies stored values through [`Source`], [`CellSource`] and [`VdfSource`]. All
//! geometry is here, so that a file and the store made from it behave alike.

pub mod constants;
mod dataset;
mod dense_file;
mod distribution;
mod field;
mod grid;
mod interpolate;
pub mod markers;
mod meaning;
mod record;
mod refined;
mod resample;
mod series;

pub use dataset::{Dataset, Mesh, Omission, SourceFile};
pub use dense_file::DenseFile;
pub use distribution::{Blocks, Moments, Population, Vdf, VdfSource, VelocityMesh};
pub use field::{Coded, Field, Placement, Receiver, Source, Sparse, Tiling, component_dim};
pub use grid::{Grid, Point, Staggering};
pub use interpolate::Interpolation;
pub use meaning::{Calendar, Meaning, Packing, Role, TimeUnits, ValidRange, locators};
pub use record::{ErrorLimits, Record};
pub use refined::{
    Brick, Bricks, CellSource, LeafCollector, LeafIndex, LeafSource, Levels, RefinedMesh,
    RefinedVariable,
};
pub use resample::Resampling;
pub use series::{Series, Steps, Timeline};

/// Names and JSON values, in the order of their source.
pub type Attributes = serde_json::Map<String, serde_json::Value>;

/// A number as an attribute. JSON lacks NaN and the infinities, so those become Zarr's words.
pub fn number(value: f64) -> serde_json::Value {
    match value {
        f64::INFINITY => "Infinity".into(),
        f64::NEG_INFINITY => "-Infinity".into(),
        _ if value.is_nan() => "NaN".into(),
        _ => value.into(),
    }
}
