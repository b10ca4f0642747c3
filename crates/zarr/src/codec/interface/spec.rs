//! The type and shape of the chunks that a codec works on.

use fieldpack_array::{Array, DataType, Layout};
use fieldpack_runtime::Result;

use crate::sub_byte::SubByte;

/// What all chunks of an array have in common.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ChunkSpec {
    /// The type in memory.
    pub data_type: DataType,
    /// The stored type, if that has fewer than 8 bits.
    pub sub_byte: Option<SubByte>,
    /// The length of each axis, in the array's order of axes.
    pub shape: Vec<usize>,
    /// The order in which the axes are stored, from the slowest to the fastest.
    pub axes: Vec<usize>,
}

impl ChunkSpec {
    /// Chunks in C order.
    pub(crate) fn new(data_type: DataType, sub_byte: Option<SubByte>, shape: &[usize]) -> Self {
        Self {
            data_type,
            sub_byte,
            shape: shape.to_vec(),
            axes: (0..shape.len()).collect(),
        }
    }

    /// The same chunks without their first axis, which must have length 1.
    pub(crate) fn without_first_axis(&self) -> Self {
        let later_axes = self.axes.iter().filter(|&&axis| axis > 0);
        Self {
            shape: self.shape[1..].to_vec(),
            axes: later_axes.map(|axis| axis - 1).collect(),
            ..*self
        }
    }

    /// The shape with its axes in the order in which they are stored.
    pub(crate) fn stored_shape(&self) -> Vec<usize> {
        self.axes.iter().map(|&axis| self.shape[axis]).collect()
    }

    /// The layout of a chunk whose elements are in the stored order.
    pub(crate) fn layout(&self) -> Layout {
        Layout::dense(self.data_type, &self.shape, &self.axes)
    }

    /// Gives `array` the [layout](Self::layout) of a chunk, with any values.
    pub(crate) fn lay_out(&self, array: &mut Array) -> Result<()> {
        array.reuse(self.data_type, &self.shape, &self.axes)
    }

    /// The axes that have more than one index.
    pub(crate) fn long_axes(&self) -> Vec<usize> {
        let axes = 0..self.shape.len();
        axes.filter(|&axis| self.shape[axis] > 1).collect()
    }

    pub(crate) fn element_count(&self) -> usize {
        self.shape.iter().product()
    }

    /// The size of a chunk in memory.
    pub(crate) fn byte_size(&self) -> usize {
        self.element_count() * self.data_type.size()
    }

    /// The size of an element under the `bytes` codec, which gives a sub-byte code a whole byte.
    pub(crate) fn stored_element_size(&self) -> usize {
        match self.sub_byte {
            Some(_) => 1,
            None => self.data_type.size(),
        }
    }
}
