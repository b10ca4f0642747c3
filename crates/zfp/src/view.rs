//! Arrays in memory, with any strides.

use crate::{Error, Scalar};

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

macro_rules! constructors {
    ($view:ident, $slice:ty) => {
        impl<'a, T: Scalar> $view<'a, T> {
            /// A dense array of 1 to 4 dimensions. As in C and NumPy, the last axis is the
            /// fastest: it is ZFP's x.
            pub fn new(values: $slice, shape: &[usize]) -> Result<Self, Error> {
                Ok(Self {
                    layout: Layout::dense(shape, values.len())?,
                    values,
                })
            }

            /// An array whose element `index` is at `offset + Σ index[axis] * strides[axis]`.
            /// Strides count elements, and may be negative.
            pub fn strided(
                values: $slice,
                offset: usize,
                shape: &[usize],
                strides: &[isize],
            ) -> Result<Self, Error> {
                Ok(Self {
                    layout: Layout::strided(offset, shape, strides, values.len())?,
                    values,
                })
            }

            /// The length of each axis.
            pub fn shape(&self) -> Vec<usize> {
                self.layout.slowest_first()
            }
        }
    };
}
constructors!(View, &'a [T]);
constructors!(ViewMut, &'a mut [T]);

/// Where an array's elements are, all known to lie in its slice. Axes are in ZFP's order, x first,
/// and those past the rank have length 1.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout {
    pub rank: usize,
    pub shape: [usize; 4],
    pub strides: [isize; 4],
    pub offset: usize,
}

impl Layout {
    fn dense(shape: &[usize], available: usize) -> Result<Self, Error> {
        let count = check_shape(shape)?;
        if count != available {
            let cause = format!("shape {shape:?} has {count} values, but {available} were given");
            return Err(Error::InvalidArray(cause));
        }
        let (rank, shape) = (shape.len(), x_first(shape, 1));
        let strides = std::array::from_fn(|axis| shape[..axis].iter().product::<usize>() as isize);
        Ok(Self {
            rank,
            shape,
            strides,
            offset: 0,
        })
    }

    fn strided(
        offset: usize,
        shape: &[usize],
        strides: &[isize],
        available: usize,
    ) -> Result<Self, Error> {
        check_shape(shape)?;
        let reach = shape
            .iter()
            .zip(strides)
            .map(|(&n, &stride)| (n as i128 - 1) * stride as i128);
        let lowest = offset as i128 + reach.clone().filter(|&step| step < 0).sum::<i128>();
        let highest = offset as i128 + reach.filter(|&step| step > 0).sum::<i128>();
        if strides.len() != shape.len() || lowest < 0 || highest >= available as i128 {
            return Err(Error::InvalidArray(format!(
                "shape {shape:?} with strides {strides:?} from offset {offset} does not fit in \
                 {available} values"
            )));
        }
        let (rank, shape, strides) = (shape.len(), x_first(shape, 1), x_first(strides, 0));
        // The stride of an axis of length 1 can be anything, so it must not enter any arithmetic.
        let strides = std::array::from_fn(|axis| if shape[axis] > 1 { strides[axis] } else { 1 });
        Ok(Self {
            rank,
            shape,
            strides,
            offset,
        })
    }

    fn slowest_first(&self) -> Vec<usize> {
        self.shape[..self.rank].iter().rev().copied().collect()
    }

    pub(crate) fn expect_shape(&self, shape: &[usize]) -> Result<(), Error> {
        if shape.len() == self.rank && x_first(shape, 1) == self.shape {
            return Ok(());
        }
        let own = self.slowest_first();
        Err(Error::InvalidArray(format!(
            "the output has shape {own:?}, not {shape:?}"
        )))
    }

    /// Checks that, placed at `origin`, it lies within an array of `shape`.
    pub(crate) fn expect_within(&self, origin: &[usize], shape: &[usize]) -> Result<(), Error> {
        let (starts, ends) = (x_first(origin, 0), x_first(shape, 1));
        let fits = |axis: usize| starts[axis].saturating_add(self.shape[axis]) <= ends[axis];
        if [origin.len(), shape.len()] == [self.rank; 2] && (0..4).all(fits) {
            return Ok(());
        }
        let own = self.slowest_first();
        Err(Error::InvalidArray(format!(
            "a region of shape {own:?} at {origin:?} is not within {shape:?}"
        )))
    }

    /// How far apart the elements at both ends of `axis` are.
    pub(crate) fn span(&self, axis: usize) -> usize {
        (self.shape[axis] - 1) * self.strides[axis].unsigned_abs()
    }
}

/// Reverses per-axis values into ZFP's order, and fills the unused axes.
pub(crate) fn x_first<T: Copy>(per_axis: &[T], fill: T) -> [T; 4] {
    let mut reversed = per_axis.iter().rev().copied();
    std::array::from_fn(|_| reversed.next().unwrap_or(fill))
}

/// Returns the number of values.
pub(crate) fn check_shape(shape: &[usize]) -> Result<usize, Error> {
    // As many as a header can describe, which also keeps every bit position within 64 bits.
    const MOST_VALUES: u64 = 1 << 48;
    let count = shape
        .iter()
        .try_fold(1usize, |count, &length| count.checked_mul(length));
    Err(Error::InvalidArray(match count {
        _ if !(1..=4).contains(&shape.len()) => {
            format!("ZFP takes 1 to 4 dimensions, not {}", shape.len())
        }
        Some(0) => format!("shape {shape:?} is empty"),
        Some(count) if count as u64 <= MOST_VALUES => return Ok(count),
        _ => format!("shape {shape:?} has more than 2^48 values"),
    }))
}
