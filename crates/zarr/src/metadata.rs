//! An array's metadata: what it says, and its JSON in Zarr v3 and v2.

mod array;
pub(crate) mod fill;
mod fill_attribute;
mod keys;
mod text;
mod time;
pub(crate) mod v2;
pub(crate) mod v3;

pub use self::array::ArrayMetadata;
pub(crate) use self::{fill_attribute::fill_for_field, keys::KeyEncoding};
