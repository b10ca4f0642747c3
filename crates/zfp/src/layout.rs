//! Shapes and strides, and their checks.
//!
//! Callers list axes as NumPy does, with the fastest last. Inside the crate they are in ZFP's
//! order, x first, and there are always four. A slice is in the first order, and an array of four
//! in the second.

use std::array::from_fn;

use crate::Error;

/// Where an array's elements are, all known to lie in its slice. Axes past the rank have length 1.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout {
    pub rank: usize,
    pub shape: [usize; 4],
    pub strides: [isize; 4],
    /// The index in the slice of the element whose coordinates are all zero.
    pub offset: usize,
}

impl Layout {
    /// The layout of an array that fills a slice of `available` values.
    pub(crate) fn dense(shape: &[usize], available: usize) -> Result<Self, Error> {
        let count = check_shape(shape)?;
        if count != available {
            let cause = format!("shape {shape:?} has {count} values, but {available} were given");
            return Err(Error::InvalidArray(cause));
        }
        let lengths = x_first(shape, 1);
        Ok(Self {
            rank: shape.len(),
            shape: lengths,
            strides: from_fn(|axis| lengths[..axis].iter().product::<usize>() as isize),
            offset: 0,
        })
    }

    /// The layout of an array somewhere in a slice of `available` values.
    pub(crate) fn strided(
        offset: usize,
        shape: &[usize],
        strides: &[isize],
        available: usize,
    ) -> Result<Self, Error> {
        check_shape(shape)?;
        let mut lowest_index = offset as i128;
        let mut highest_index = offset as i128;
        for (&length, &stride) in shape.iter().zip(strides) {
            let reach = (length as i128 - 1) * stride as i128;
            lowest_index += reach.min(0);
            highest_index += reach.max(0);
        }
        if strides.len() != shape.len() || lowest_index < 0 || highest_index >= available as i128 {
            return Err(Error::InvalidArray(format!(
                "shape {shape:?} with strides {strides:?} from offset {offset} does not fit in \
                 {available} values"
            )));
        }
        let lengths = x_first(shape, 1);
        let strides = x_first(strides, 0);
        Ok(Self {
            rank: shape.len(),
            shape: lengths,
            // The stride of an axis of length 1 can be anything, so it must not enter any sum.
            strides: from_fn(|axis| if lengths[axis] > 1 { strides[axis] } else { 1 }),
            offset,
        })
    }

    /// The shape as callers give it.
    pub(crate) fn public_shape(&self) -> Vec<usize> {
        self.shape[..self.rank].iter().rev().copied().collect()
    }

    /// Checks that an output with this layout has `shape`.
    pub(crate) fn expect_shape(&self, shape: &[usize]) -> Result<(), Error> {
        if shape.len() == self.rank && x_first(shape, 1) == self.shape {
            return Ok(());
        }
        let actual = self.public_shape();
        Err(Error::InvalidArray(format!(
            "the output has shape {actual:?}, not {shape:?}"
        )))
    }

    /// Checks that a region with this layout, placed at `origin`, lies within an array of `shape`.
    pub(crate) fn expect_within(&self, origin: &[usize], shape: &[usize]) -> Result<(), Error> {
        let starts = x_first(origin, 0);
        let limits = x_first(shape, 1);
        let fits = |axis: usize| starts[axis].saturating_add(self.shape[axis]) <= limits[axis];
        if origin.len() == self.rank && shape.len() == self.rank && (0..4).all(fits) {
            return Ok(());
        }
        let extent = self.public_shape();
        Err(Error::InvalidArray(format!(
            "a region of shape {extent:?} at {origin:?} is not within {shape:?}"
        )))
    }

    /// How far apart in the slice the elements at both ends of `axis` are.
    pub(crate) fn span(&self, axis: usize) -> usize {
        (self.shape[axis] - 1) * self.strides[axis].unsigned_abs()
    }
}

/// Reverses a caller's values for each axis into ZFP's order, and gives the unused axes `fill`.
pub(crate) fn x_first<T: Copy>(per_axis: &[T], fill: T) -> [T; 4] {
    let mut reversed = [fill; 4];
    for (slot, &value) in reversed.iter_mut().zip(per_axis.iter().rev()) {
        *slot = value;
    }
    reversed
}

/// Checks that ZFP can store an array of `shape`, and returns its number of values.
pub(crate) fn check_shape(shape: &[usize]) -> Result<usize, Error> {
    // As many as a header can describe, which also keeps every bit position within 64 bits.
    const MAX_VALUES: u64 = 1 << 48;

    let invalid = |cause| Err(Error::InvalidArray(cause));
    if !(1..=4).contains(&shape.len()) {
        return invalid(format!("ZFP takes 1 to 4 dimensions, not {}", shape.len()));
    }
    match shape.iter().copied().try_fold(1, usize::checked_mul) {
        Some(0) => invalid(format!("shape {shape:?} is empty")),
        Some(count) if count as u64 <= MAX_VALUES => Ok(count),
        _ => invalid(format!("shape {shape:?} has more than 2^48 values")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_axis_is_x() {
        let layout = Layout::dense(&[3, 5, 7], 105).unwrap();
        assert_eq!(layout.shape, [7, 5, 3, 1]);
        assert_eq!(layout.strides[..3], [1, 7, 35]);
        assert_eq!(layout.public_shape(), [3, 5, 7]);
    }

    #[test]
    fn every_element_must_lie_in_the_slice() {
        let fits = |offset, available| Layout::strided(offset, &[3, 4], &[-10, 2], available);
        assert!(fits(20, 27).is_ok());
        assert!(fits(19, 27).is_err());
        assert!(fits(20, 26).is_err());
    }

    #[test]
    fn shapes_that_zfp_cannot_store_are_refused() {
        for shape in [
            &[][..],
            &[1; 5],
            &[4, 0],
            &[1 << 25, 1 << 24],
            &[usize::MAX, 2],
        ] {
            assert!(check_shape(shape).is_err(), "{shape:?}");
        }
        assert_eq!(check_shape(&[1 << 24, 1 << 24]), Ok(1 << 48));
    }
}
