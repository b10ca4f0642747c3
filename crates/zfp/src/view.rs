//! Arrays in the caller's memory, with any strides.

use crate::{Error, Scalar, layout::Layout};

/// An array to encode.
#[derive(Clone, Copy, Debug)]
pub struct View<'a, T> {
    pub(crate) values: &'a [T],
    pub(crate) layout: Layout,
}

/// An array to decode into.
#[derive(Debug)]
pub struct ViewMut<'a, T> {
    pub(crate) values: &'a mut [T],
    pub(crate) layout: Layout,
}

macro_rules! impl_view {
    ($view:ident, $slice:ty) => {
        impl<'a, T: Scalar> $view<'a, T> {
            /// A dense array of 1 to 4 dimensions. As in C and NumPy, the last axis is the
            /// fastest: it is ZFP's x.
            pub fn new(values: $slice, shape: &[usize]) -> Result<Self, Error> {
                let layout = Layout::dense(shape, values.len())?;
                Ok(Self { values, layout })
            }

            /// An array whose element `index` is at `offset + Σ index[axis] * strides[axis]`.
            /// Strides count elements, and may be negative.
            pub fn strided(
                values: $slice,
                offset: usize,
                shape: &[usize],
                strides: &[isize],
            ) -> Result<Self, Error> {
                let layout = Layout::strided(offset, shape, strides, values.len())?;
                Ok(Self { values, layout })
            }

            /// The length of each axis.
            pub fn shape(&self) -> Vec<usize> {
                self.layout.public_shape()
            }
        }
    };
}
impl_view!(View, &'a [T]);
impl_view!(ViewMut, &'a mut [T]);
