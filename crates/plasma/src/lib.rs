//! Derived plasma quantities, all in SI units.

mod derived;

pub use derived::{TensorOrder, add_derived};
