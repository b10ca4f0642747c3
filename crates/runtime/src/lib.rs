//! The plumbing that every other crate stands on: errors, threads, progress, and safe reading and
//! replacing of files. It knows nothing of arrays or formats.

mod disk;
mod error;
mod input_file;
mod lazy;
mod new_file;
pub mod parallel;
mod progress;

pub use disk::{
    TreeEntry, folder_of, inherit_access, list_tree, size_on_disk, start_writeback, sync_folder,
    sync_name,
};
pub use error::{Context, Error, ErrorKind, Result, nearest_name};
pub use input_file::{FileReader, InputFile, Stamp};
pub use lazy::Lazy;
pub use new_file::{NewFile, keep_apart};
pub use progress::{Progress, counting, silent};
