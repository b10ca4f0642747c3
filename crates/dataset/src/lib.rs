//! What every source opens as: a [`Dataset`] of [`Field`]s, with their meshes and distributions.
//!
//! A format supplies only stored values. All geometry is here, so that a file and the store made
//! from it behave alike.
//!
//! # Reading data
//!
//! | Type | Is |
//! |---|---|
//! | [`Dataset`] | Everything in one file, store or series. Start here |
//! | [`Field`] | One variable: an array that is read only when asked |
//! | [`Meaning`] | What a field's numbers stand for: units, scale, fill values and earlier loss |
//! | [`Grid`] | A box cut into equal cells |
//! | [`RefinedMesh`] | Cells that may be split into eight, again and again |
//! | [`Series`] | Datasets at several times |
//! | [`Population`], [`Vdf`] | A species of particles, and its velocity distribution in one cell |
//!
//! # Adding a format
//!
//! A reader fills in a [`Dataset`], and implements a trait for each kind of data that it has.
//!
//! | Trait | Supplies | Give it to |
//! |---|---|---|
//! | [`Source`] | Any box of an array | [`Field::new`] |
//! | [`LeafSource`] | The cells of a refined mesh | [`RefinedMesh::new`] |
//! | [`CellSource`] | The values of those cells, by ID | [`RefinedMesh::variable`] |
//! | [`VdfSource`] | Velocity distributions | [`Population::source`] |
//!
//! [`DenseFile`] is a ready [`Source`] for an uncompressed array in a file, and [`LeafCollector`]
//! turns a list of cell IDs into what a [`LeafSource`] must give.

// Each group of modules uses only the groups above it.
mod attributes;
pub mod constants;
mod grid;
mod length;
mod patches;
mod record;
mod source;

mod dense_file;
mod meaning;
mod refined;

mod field;

pub mod accelerator;
mod declarations;
mod distribution;
pub mod markers;
mod text;

mod dataset;

mod calculus;
mod sphere;

#[cfg(test)]
mod testing;

pub use attributes::{Attributes, number};
pub use dataset::{
    Dataset, Mesh, Omission, OpenDatasets, Series, SourceFile, TimeEvidence, Timeline,
    even_spacing, is_made_up_dim, is_time_dim, locators,
};
pub use declarations::{AttributeType, Declarations, Dimension, Enumeration};
pub use dense_file::DenseFile;
pub use distribution::{Blocks, Moments, Population, Vdf, VdfSource, VelocityMesh};
pub use field::{
    Field, Interpolation, Operand, Operation, Placement, Resampling, Steps, component_dim,
    lattice_points,
};
pub use grid::{Grid, Point, Staggering};
pub use length::{metres_in_unit, parse_length};
pub use meaning::{Calendar, Meaning, Packing, Role, TimeConversion, TimeUnits, ValidRange};
pub use patches::{Batch, Fill, Patches};
pub use record::{ErrorLimits, Record};
pub use refined::{
    Brick, Bricks, CellSource, CollectedLeaves, LeafCollector, LeafIndex, LeafSource, LevelCell,
    Levels, NO_LEAF, RefinedMesh, RefinedVariable,
};
pub use source::{Coded, Origin, ReadValues, Receiver, Slab, Source, Sparse, Tiling};
pub use sphere::{Sphere, Spot};
pub use text::Text;
