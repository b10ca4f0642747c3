//! Where a store's objects are read from and written to.

mod destination;
mod folder;
pub(crate) mod generation;
mod source;
mod zip;

#[cfg(feature = "remote")]
pub(crate) use self::source::forbidden;
pub use self::{
    destination::{Destination, Upload},
    folder::Folder,
    source::{ByteRange, Storage, Version},
    zip::{ZipStaging, ZipStorage, has_zip_name},
};
pub(crate) use self::{folder::close_kept_files, source::is_forbidden};
