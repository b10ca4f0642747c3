//! Where an array's elements lie in its memory.
//!
//! Taking a box, transposing, reversing and repeating all change only the [`Layout`], and move no
//! element.

use std::{cmp::Reverse, ops::Range, str::FromStr};

use fieldpack_runtime::{Error, Result, bail, ensure};

use crate::{DataType, Region};

/// The most dimensions that an array can have.
pub const MAX_RANK: usize = 32;
/// An array must be smaller than this, which leaves offsets room to be added without overflow.
const SIZE_LIMIT: usize = 1 << 60;

/// The number of elements, if the rank and the size in bytes are within the limits.
///
/// A shape from a file or a user must pass this check before a [`Layout`] is made of it.
pub fn checked_len(data_type: DataType, shape: &[usize]) -> Result<usize> {
    let rank = shape.len();
    ensure!(
        rank <= MAX_RANK,
        Usage,
        "{rank} dimensions are above the limit of {MAX_RANK}"
    );
    let mut size = data_type.size();
    for &length in shape {
        // An empty axis must not hide an overflow of the others, from which strides are made.
        size = size.saturating_mul(length.max(1));
    }
    ensure!(
        size < SIZE_LIMIT,
        Usage,
        "shape {shape:?} is above the limit of 2^60 bytes"
    );
    Ok(shape.iter().product())
}

/// The order of a dense array's axes in memory.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Order {
    /// The last axis is the fastest.
    #[default]
    C,
    /// The first axis is the fastest.
    F,
    /// The axes from the slowest to the fastest.
    Axes(Vec<usize>),
}

impl Order {
    /// The axes of an array of `rank` dimensions, from the slowest to the fastest.
    pub fn axes(&self, rank: usize) -> Result<Vec<usize>> {
        match self {
            Self::C => Ok((0..rank).collect()),
            Self::F => Ok((0..rank).rev().collect()),
            Self::Axes(axes) => {
                ensure!(
                    axes.len() == rank && (0..rank).all(|axis| axes.contains(&axis)),
                    Usage,
                    "order {axes:?} does not name each of {rank} axes once"
                );
                Ok(axes.clone())
            }
        }
    }
}

impl FromStr for Order {
    type Err = Error;

    /// Reads `C`, `F`, or axes such as `2,0,1`.
    fn from_str(text: &str) -> Result<Self> {
        match text {
            "C" | "c" => Ok(Self::C),
            "F" | "f" => Ok(Self::F),
            _ => {
                let Ok(axes) = text.split(',').map(|axis| axis.trim().parse()).collect() else {
                    bail!(
                        Usage,
                        "unknown order {text:?}: use C, F or axes such as 2,0,1"
                    );
                };
                Ok(Self::Axes(axes))
            }
        }
    }
}

/// The type, the shape and the strides of an array.
///
/// An element's *place* is its distance from the start of the memory, counted in elements. That of
/// the element at `index` is `offset + Σ index[axis] * strides[axis]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    /// The type of the elements.
    pub data_type: DataType,
    /// The length of each axis.
    pub shape: Vec<usize>,
    /// The distance between neighbours along each axis, in elements. It may be zero or negative.
    pub strides: Vec<isize>,
    /// The place of the element whose indices are all zero.
    pub offset: usize,
}

impl Layout {
    /// A dense array with the last axis fastest.
    pub fn c_order(data_type: DataType, shape: &[usize]) -> Self {
        let axes: Vec<usize> = (0..shape.len()).collect();
        Self::dense(data_type, shape, &axes)
    }

    /// An array without gaps, whose `axes` are given from the slowest to the fastest.
    pub fn dense(data_type: DataType, shape: &[usize], axes: &[usize]) -> Self {
        let mut strides = vec![0; shape.len()];
        let mut stride = 1;
        for &axis in axes.iter().rev() {
            strides[axis] = stride;
            stride *= shape[axis].max(1) as isize;
        }
        Self {
            data_type,
            shape: shape.to_vec(),
            strides,
            offset: 0,
        }
    }

    /// An array with any strides, placed so that its lowest element is at 0.
    pub fn strided(data_type: DataType, shape: Vec<usize>, strides: Vec<isize>) -> Self {
        let mut layout = Self {
            data_type,
            shape,
            strides,
            offset: 0,
        };
        layout.offset = layout.extent().start.unsigned_abs();
        layout
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }

    /// The size of all elements in bytes, without any gaps between them.
    pub fn byte_size(&self) -> usize {
        self.len() * self.data_type.size()
    }

    /// The axes from the slowest to the fastest.
    pub fn axes(&self) -> Vec<usize> {
        let mut axes: Vec<usize> = (0..self.shape.len()).collect();
        // In a dense array, an axis of length 1 has the same stride as the next slower one.
        axes.sort_by_key(|&axis| {
            let is_single = self.shape[axis] == 1;
            (Reverse(self.strides[axis].unsigned_abs()), is_single)
        });
        axes
    }

    /// Whether the elements lie without gaps, with `axes` from the slowest to the fastest.
    pub fn is_dense_in(&self, axes: &[usize]) -> bool {
        let mut dense_stride = 1;
        for &axis in axes.iter().rev() {
            // The stride of an axis of length 1 is never used.
            if self.shape[axis] != 1 && self.strides[axis] != dense_stride {
                return false;
            }
            dense_stride *= self.shape[axis] as isize;
        }
        true
    }

    /// The places from the lowest element to the highest.
    ///
    /// Strides may come from a caller, so the sums saturate. An absurd layout then fits no memory.
    pub fn extent(&self) -> Range<isize> {
        if self.is_empty() {
            return 0..0;
        }
        let mut start = self.offset as isize;
        let mut end = start.saturating_add(1);
        for (&length, &stride) in self.shape.iter().zip(&self.strides) {
            let first_to_last = (length as isize - 1).saturating_mul(stride);
            start = start.saturating_add(first_to_last.min(0));
            end = end.saturating_add(first_to_last.max(0));
        }
        start..end
    }

    /// The place of the element at `index`.
    #[inline]
    pub fn place(&self, index: &[usize]) -> usize {
        let distances = index
            .iter()
            .zip(&self.strides)
            .map(|(&steps, &stride)| steps as isize * stride);
        self.offset.wrapping_add_signed(distances.sum())
    }

    /// A box of the array.
    ///
    /// # Panics
    ///
    /// If the region is not within the array.
    pub fn region(&self, region: &Region) -> Self {
        assert!(
            region.is_within(&self.shape),
            "{region:?} is outside {:?}",
            self.shape
        );
        Self {
            data_type: self.data_type,
            shape: region.shape.clone(),
            strides: self.strides.clone(),
            offset: self.place(&region.start),
        }
    }

    /// The part of the array that has these indices along `axis`.
    pub(crate) fn restricted(&self, axis: usize, indices: Range<usize>) -> Self {
        self.region(&Region::whole(&self.shape).with_range(axis, indices))
    }

    /// The array whose axis `i` is this one's `axes[i]`. Axes that are left out stay at index 0.
    pub fn permuted(&self, axes: &[usize]) -> Self {
        Self {
            shape: axes.iter().map(|&axis| self.shape[axis]).collect(),
            strides: axes.iter().map(|&axis| self.strides[axis]).collect(),
            ..*self
        }
    }

    /// The array at `index` of the first axis, without that axis.
    pub fn slab(&self, index: usize) -> Self {
        let other_axes: Vec<usize> = (1..self.shape.len()).collect();
        self.restricted(0, index..index + 1).permuted(&other_axes)
    }

    /// The array with a new axis at `axis`, along which it repeats `length` times.
    pub fn repeated(mut self, axis: usize, length: usize) -> Self {
        self.shape.insert(axis, length);
        self.strides.insert(axis, 0);
        self
    }

    /// Every `step`th element along `axis`, from its last one if the step is negative.
    pub fn stepped(mut self, axis: usize, step: isize) -> Self {
        if step < 0 {
            let first_to_last = (self.shape[axis] as isize - 1) * self.strides[axis];
            self.offset = self.offset.wrapping_add_signed(first_to_last);
        }
        self.shape[axis] = self.shape[axis].div_ceil(step.unsigned_abs());
        // A step beyond the end is never taken, and might overflow the stride.
        if self.shape[axis] > 1 {
            self.strides[axis] *= step;
        }
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The place of each element, in C order of their indices.
    fn places(layout: &Layout) -> Vec<usize> {
        let indices = Region::whole(&layout.shape).indices();
        indices.map(|index| layout.place(&index)).collect()
    }

    #[test]
    fn each_change_picks_the_elements_that_numpy_would() {
        let layout = Layout::c_order(DataType::U8, &[2, 3]);
        assert_eq!(places(&layout.permuted(&[1, 0])), [0, 3, 1, 4, 2, 5]);
        assert_eq!(places(&layout.slab(1)), [3, 4, 5]);
        assert_eq!(places(&layout.slab(1).repeated(1, 2)), [3, 3, 4, 4, 5, 5]);
        assert_eq!(places(&layout.clone().stepped(1, -2)), [2, 0, 5, 3]);
        assert_eq!(places(&layout.stepped(0, isize::MIN)), [3, 4, 5]);
    }

    #[test]
    fn negative_strides_reach_down_to_place_zero() {
        let layout = Layout::strided(DataType::U8, vec![2, 3], vec![-10, 2]);
        assert_eq!(places(&layout), [10, 12, 14, 0, 2, 4]);
        assert_eq!(layout.extent(), 0..15);
    }

    #[test]
    fn a_dense_layout_knows_its_order() {
        let layout = Layout::dense(DataType::U8, &[2, 3, 4], &[1, 2, 0]);
        assert_eq!(layout.strides, [1, 8, 2]);
        assert_eq!(layout.axes(), [1, 2, 0]);
        assert!(layout.is_dense_in(&[1, 2, 0]));
        assert!(!layout.is_dense_in(&[0, 1, 2]));
        assert!(layout.restricted(1, 1..3).is_dense_in(&[1, 2, 0]));
        assert!(!layout.restricted(2, 1..3).is_dense_in(&[1, 2, 0]));
    }

    #[test]
    fn sizes_and_ranks_are_limited() {
        assert_eq!(checked_len(DataType::F64, &[]), Ok(1));
        assert_eq!(checked_len(DataType::F32, &[1 << 57]), Ok(1 << 57));
        assert!(checked_len(DataType::F64, &[1 << 57]).is_err());
        assert!(checked_len(DataType::U8, &[0, 1 << 40, 1 << 40]).is_err());
        assert!(checked_len(DataType::U8, &[1; MAX_RANK + 1]).is_err());
    }

    #[test]
    fn an_order_must_name_each_axis_once() {
        let axes = |text: &str| text.parse::<Order>()?.axes(3);
        assert_eq!(axes("f"), Ok(vec![2, 1, 0]));
        assert_eq!(axes("2, 0,1"), Ok(vec![2, 0, 1]));
        for text in ["0,1", "0,1,1", "0,1,3", "x"] {
            assert!(axes(text).is_err(), "{text}");
        }
    }
}
