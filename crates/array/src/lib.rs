//! Arrays whose type and rank are known only at run time: element types, regions, strided views,
//! and copies between memory layouts.
//!
//! An [`Array`] owns its elements, and a [`View`] or a [`ViewMut`] borrows them. Each is bytes and
//! a [`Layout`], which has the [`DataType`], the shape and the strides. A [`Region`] is a box of
//! indices. Code that needs typed values gets there through [`with_element!`].
//!
//! An order of axes is always listed from the slowest to the fastest. Along the *fastest* axis,
//! neighbouring elements are nearest in memory.

#[cfg(target_endian = "big")]
compile_error!("fieldpack needs a little-endian target");

pub mod fletcher32;
pub mod predictive;
pub mod stream;

mod array;
mod copy;
mod data_type;
mod element;
mod endian;
mod layout;
mod memory;
mod numpy;
mod planes;
mod region;
mod selection;
mod slabs;
mod view;

pub use array::Array;
pub use data_type::{DataType, NumberKind};
pub use element::Element;
pub use endian::Endian;
pub use half::f16;
pub use layout::{Layout, MAX_RANK, Order, checked_len};
pub use numpy::NumpyType;
pub use planes::{Planes, Shuffle};
pub use region::{Region, tile_shape};
pub use selection::{Pick, Selection, Slice};
pub use slabs::in_slabs;
pub use view::{View, ViewMut};
