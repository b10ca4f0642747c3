//! What every source opens as: a [`Dataset`] of [`Field`]s, with their meshes and distributions.
//!
//! A format supplies stored values through [`Source`], [`CellSource`] and [`VdfSource`]. All
//! geometry is here, so that a file and the store made from it behave alike.

mod dataset;
mod dense_file;
mod disk;
mod distribution;
mod error;
mod field;
mod grid;
mod input_file;
mod interpolate;
mod lazy;
pub mod markers;
mod meaning;
pub mod parallel;
mod record;
mod refined;
mod resample;
mod series;
pub mod stream;

pub use dataset::{Dataset, Mesh, Omission, SourceFile};
pub use dense_file::DenseFile;
pub use disk::{
    TreeEntry, folder_of, inherit_access, list_tree, size_on_disk, start_writeback, sync_folder,
    sync_name,
};
pub use distribution::{Blocks, Moments, Population, Vdf, VdfSource, VelocityMesh};
pub use error::{Context, Error, ErrorKind, Result, nearest_name};
pub use field::{Coded, Field, Placement, Receiver, Source, Sparse, Tiling, component_dim};
pub use grid::{Grid, Point, Staggering};
pub use input_file::{FileReader, InputFile, Stamp};
pub use interpolate::Interpolation;
pub use lazy::Lazy;
pub use meaning::{Calendar, Meaning, Packing, Role, TimeUnits, ValidRange, locators};
pub use record::Record;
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
