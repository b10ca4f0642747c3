//! Arrays whose type and rank are known only at run time: element types, regions, strided views,
//! and copies between memory layouts.

#[cfg(target_endian = "big")]
compile_error!("fieldpack needs a little-endian target");

mod array;
mod copy;
mod data_type;
mod layout;
mod planes;
mod region;
mod selection;
mod slabs;
pub mod stream;
mod view;

pub use array::Array;
pub use data_type::{DataType, Element, Endian, NumberKind};
use fieldpack_runtime::{Error, error};
pub use half::f16;
pub use layout::{Layout, Order};
pub use planes::{Planes, Shuffle};
pub use region::{Region, tile_shape};
pub use selection::{Pick, Selection, Slice};
pub use slabs::in_slabs;
pub use view::{View, ViewMut};

/// The most dimensions that an array can have.
pub const MAX_RANK: usize = 32;

/// The number of elements, if the rank and the size in bytes are within the limits.
pub fn checked_len(data_type: DataType, shape: &[usize]) -> Result<usize, Error> {
    if shape.len() > MAX_RANK {
        return Err(error!(
            Usage,
            "{} dimensions are above the limit of {MAX_RANK}",
            shape.len()
        ));
    }
    // An empty axis must not hide an overflow of the others, from which strides are made.
    let bytes = shape.iter().try_fold(data_type.size(), |bytes, &length| {
        bytes.checked_mul(length.max(1))
    });
    match bytes {
        Some(bytes) if bytes < 1 << 60 => Ok(shape.iter().product()),
        _ => Err(error!(
            Usage,
            "shape {shape:?} is above the limit of 2^60 bytes"
        )),
    }
}
