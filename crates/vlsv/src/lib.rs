//! Reads the VLSV files that Vlasiator writes, and lays out new ones. docs/internals/vlsv-format.md
//! describes the format.
//!
//! A file is raw arrays back to back, which we call *tables*, and then an XML *footer* that lists
//! them. Opening reads the footer and the few numbers that describe the meshes. Nothing is
//! guessed: what a file does not settle is an error.
//!
//! ```
//! use fieldpack_vlsv::{Options, open};
//!
//! let dataset = open("../../examples/bulk.vlsv".as_ref(), &Options::default())?;
//! let b = dataset.field("vg_b_vol")?;
//! assert_eq!(b.shape(), [62, 1, 49, 3]);
//! assert_eq!(b.units(), Some("T"));
//!
//! // Only now are values read, and only those of these two cells.
//! assert_eq!(b.cells(&[1, 100])?.shape(), [2, 3]);
//! # Ok::<(), fieldpack_runtime::Error>(())
//! ```
//!
//! | Modules | Job |
//! |---|---|
//! | `table`, `footer` | The container |
//! | `parameters`, `config`, `species`, `geometry` | What a file says of its run and its meshes |
//! | `cells`, `fsgrid`, `ionosphere` | The variables of one mesh each |
//! | `vdf` | Velocity distributions, and their codecs |
//! | `meaning`, `names` | What a variable's name implies, and the names of older releases |
//! | `reader` | Puts all that together as a dataset. Start reading here |
//! | `omissions` | What a file has that the dataset lacks |
//! | `export` | The way back, from a dataset to a file |
//! | `details`, `notes` | What only an export needs of a file, and what only an export has |

mod cells;
mod config;
mod details;
mod export;
mod footer;
mod fsgrid;
mod geometry;
mod inner_boundary;
mod ionosphere;
mod meaning;
mod names;
mod notes;
mod omissions;
mod options;
mod parameters;
mod reader;
mod species;
mod table;
#[cfg(test)]
mod testing;
mod vdf;

pub use cells::SPATIAL_GRID;
pub use details::describes_layout;
pub use export::{Export, ExportedTable, FlatPopulation};
pub use fsgrid::FSGRID;
pub use inner_boundary::{BOUNDARY_TYPES, inner_radius, is_inner_boundary};
pub use names::under_current_names;
pub use options::{Options, Sparsity};
pub use reader::{TENSOR_ORDER_BY_RELEASE, open};
pub use species::{Species, species};
