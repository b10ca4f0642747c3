//! Arrays that are not dense.

use fastrand::Rng;

/// A place for an array in a larger buffer, with shuffled, spread and reversed axes.
pub struct Scatter {
    pub offset: usize,
    pub strides: Vec<isize>,
    /// The index in the buffer of each element, in C order.
    indices: Vec<usize>,
    buffer_length: usize,
}

impl Scatter {
    pub fn new(rng: &mut Rng, shape: &[usize]) -> Self {
        let mut fastest_first: Vec<usize> = (0..shape.len()).rev().collect();
        if rng.bool() {
            rng.shuffle(&mut fastest_first);
        }
        let mut offset = 0;
        let mut strides = vec![0; shape.len()];
        // The room that the axes so far take, which is the stride of the next.
        let mut length = rng.usize(1..3);
        for axis in fastest_first {
            strides[axis] = length as isize;
            let is_reversed = rng.u32(..4) == 0;
            if is_reversed {
                strides[axis] = -strides[axis];
                offset += length * (shape[axis] - 1);
            }
            length = length * shape[axis] + rng.usize(..3);
        }
        Self {
            offset,
            indices: indices(offset, shape, &strides),
            strides,
            buffer_length: length,
        }
    }

    /// A buffer with `values` in their places, and `fill` everywhere else.
    pub fn buffer<T: Copy>(&self, values: &[T], fill: T) -> Vec<T> {
        let mut buffer = vec![fill; self.buffer_length];
        for (&index, &value) in self.indices.iter().zip(values) {
            buffer[index] = value;
        }
        buffer
    }
}

/// The index of each element of a strided array, in C order.
pub fn indices(offset: usize, shape: &[usize], strides: &[isize]) -> Vec<usize> {
    let mut indices = vec![offset];
    for (&length, &stride) in shape.iter().zip(strides) {
        let line = |start: usize| {
            (0..length as isize).map(move |step| start.wrapping_add_signed(step * stride))
        };
        indices = indices.into_iter().flat_map(line).collect();
    }
    indices
}
