//! Where a store's objects are read from and written to.

mod destination;
mod folder;
pub(crate) mod generation;
mod source;

pub(crate) use self::folder::close_kept_files;
pub use self::{
    destination::{Destination, Upload},
    folder::Folder,
    source::{ByteRange, Storage, Version},
};
