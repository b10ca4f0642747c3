//! A store in one zip file. Each object is an *entry*, whose name is its key.
//!
//! | Module | Job |
//! |---|---|
//! | [`archive`] | Reads any bytes of the file, be it in a file system or on a server |
//! | [`directory`] | Lists the entries, and finds the store among them |
//! | [`comment`] | Gives that list a checksum |
//! | [`reader`] | Reads a store's objects in place |
//! | [`inflated`] | Keeps compressed entries that are read in parts |
//! | [`spool`] | Holds the objects that cannot enter a new file yet |
//! | [`sink`] | Takes the bytes of a new file |
//! | [`writer`] | Builds a new file, and gives it its name when it is whole |

mod archive;
mod comment;
mod directory;
mod inflated;
mod reader;
mod sink;
mod spool;
#[cfg(test)]
mod tests;
mod writer;

use std::path::Path;

pub use self::{reader::ZipStorage, writer::ZipStaging};

/// Whether a path or a URL asks for a store in one zip file.
pub fn has_zip_name(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("zip"))
}
