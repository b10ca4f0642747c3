//! The plumbing that every other crate stands on: errors, threads, progress, and safe reading and
//! replacing of files. It knows nothing of arrays or formats.
//!
//! | For | See |
//! |---|---|
//! | Failing | [`Error`], [`bail!`], [`ensure!`] and [`Context`] |
//! | Using all cores | [`parallel`] |
//! | Reporting and cancelling | [`Progress`] |
//! | Reading a file that may change | [`InputFile`] and [`Stamp`] |
//! | Writing a file that appears whole | [`NewFile`] |

pub mod parallel;

mod access;
mod disk;
mod error;
mod input_file;
mod new_file;
mod output_request;
mod progress;
mod stamp;
mod sync;

pub use access::inherit_access;
pub use disk::{
    TreeEntry, folder_of, list_tree, size_on_disk, start_writeback, sync_folder, sync_name,
};
pub use error::{Context, Error, ErrorKind, Result, nearest_name};
pub use input_file::{FileReader, InputFile};
pub use new_file::{NewFile, keep_apart};
pub use output_request::OutputRequest;
pub use progress::{Progress, counting, silent};
pub use stamp::{NODE_FILES, Stamp};
pub use sync::{Lazy, lock};
