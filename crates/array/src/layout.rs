//! Where an array's elements lie in its memory.

use std::{cmp::Reverse, ops::Range, str::FromStr};

use fieldpack_runtime::{Error, error};

use crate::{DataType, Region};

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
    pub fn axes(&self, rank: usize) -> Result<Vec<usize>, Error> {
        match self {
            Self::C => Ok((0..rank).collect()),
            Self::F => Ok((0..rank).rev().collect()),
            Self::Axes(axes)
                if axes.len() == rank && (0..rank).all(|axis| axes.contains(&axis)) =>
            {
                Ok(axes.clone())
            }
            Self::Axes(axes) => Err(error!(
                Usage,
                "order {axes:?} does not name each of {rank} axes once"
            )),
        }
    }
}

impl FromStr for Order {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text {
            "C" | "c" => Ok(Self::C),
            "F" | "f" => Ok(Self::F),
            _ => match text.split(',').map(|axis| axis.trim().parse()).collect() {
                Ok(axes) => Ok(Self::Axes(axes)),
                Err(_) => Err(error!(
                    Usage,
                    "unknown order {text:?}: use C, F or axes such as 2,0,1"
                )),
            },
        }
    }
}

/// Element `index` is at `offset + Σ index[axis] * strides[axis]`, counted in elements.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Layout {
    pub data_type: DataType,
    pub shape: Vec<usize>,
    pub strides: Vec<isize>,
    pub offset: usize,
}

impl Layout {
    /// A dense array with the last axis fastest.
    pub fn c_order(data_type: DataType, shape: &[usize]) -> Self {
        Self::dense(data_type, shape, &(0..shape.len()).collect::<Vec<_>>())
    }

    /// A dense array whose `axes` are given from the slowest to the fastest.
    pub fn dense(data_type: DataType, shape: &[usize], axes: &[usize]) -> Self {
        let (mut strides, mut stride) = (vec![0; shape.len()], 1);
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
        let layout = Self {
            data_type,
            shape,
            strides,
            offset: 0,
        };
        Self {
            offset: layout.extent().start.unsigned_abs(),
            ..layout
        }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }

    /// The axes from the slowest to the fastest.
    pub fn axes(&self) -> Vec<usize> {
        let mut axes: Vec<usize> = (0..self.shape.len()).collect();
        axes.sort_by_key(|&axis| {
            (
                Reverse(self.strides[axis].unsigned_abs()),
                self.shape[axis] == 1,
            )
        });
        axes
    }

    /// Whether the elements lie without gaps, with `axes` from the slowest to the fastest.
    pub fn is_dense_in(&self, axes: &[usize]) -> bool {
        let mut expected = 1;
        axes.iter().rev().all(|&axis| {
            let fits = self.shape[axis] == 1 || self.strides[axis] == expected;
            expected *= self.shape[axis] as isize;
            fits
        })
    }

    /// The places from the lowest element to the highest.
    pub fn extent(&self) -> Range<isize> {
        if self.is_empty() {
            return 0..0;
        }
        let reaches = self
            .shape
            .iter()
            .zip(&self.strides)
            .map(|(&n, &stride)| (n as isize - 1).saturating_mul(stride));
        let start = self.offset as isize;
        reaches.fold(start..start.saturating_add(1), |extent, reach| {
            extent.start.saturating_add(reach.min(0))..extent.end.saturating_add(reach.max(0))
        })
    }

    /// The place of the element at `index`.
    #[inline]
    pub fn place(&self, index: &[usize]) -> usize {
        let steps = index
            .iter()
            .zip(&self.strides)
            .map(|(&at, &stride)| at as isize * stride);
        self.offset.wrapping_add_signed(steps.sum())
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
        let (shape, strides) = (region.shape.clone(), self.strides.clone());
        Self {
            data_type: self.data_type,
            shape,
            strides,
            offset: self.place(&region.start),
        }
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
        let slab = self.region(&Region::whole(&self.shape).with_range(0, index..index + 1));
        slab.permuted(&(1..self.shape.len()).collect::<Vec<_>>())
    }

    /// With a new axis at `axis`, along which the array repeats `length` times.
    pub fn repeated(mut self, axis: usize, length: usize) -> Self {
        self.shape.insert(axis, length);
        self.strides.insert(axis, 0);
        self
    }

    /// Every `step`th element along `axis`, from its last one if the step is negative.
    pub fn stepped(mut self, axis: usize, step: isize) -> Self {
        if step < 0 {
            self.offset = self
                .offset
                .wrapping_add_signed((self.shape[axis] as isize - 1) * self.strides[axis]);
        }
        self.shape[axis] = self.shape[axis].div_ceil(step.unsigned_abs());
        self.strides[axis] *= if self.shape[axis] > 1 { step } else { 1 };
        self
    }
}
