//! Bare numbers, whose layout the caller knows.

use std::sync::Arc;

use fieldpack_array::{DataType, Endian, Layout, Order, checked_len};
use fieldpack_dataset::{DenseFile, Field};
use fieldpack_runtime::{InputFile, Result, ensure};

/// The layout of a file that has nothing but an array's elements.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Raw {
    pub data_type: DataType,
    pub shape: Vec<usize>,
    pub order: Order,
    pub endian: Endian,
}

impl Raw {
    pub fn open(&self, file: Arc<InputFile>) -> Result<Field> {
        let Self {
            data_type,
            ref shape,
            ref order,
            endian,
        } = *self;
        let (needed, size) = (
            (checked_len(data_type, shape)? * data_type.size()) as u64,
            file.size(),
        );
        ensure!(
            size == needed,
            Damaged,
            "it has {size} bytes, but {data_type} of shape {shape:?} takes {needed}"
        );
        let layout = Layout::dense(data_type, shape, &order.axes(shape.len())?);
        Ok(Field::new(
            super::LONE_ARRAY,
            data_type,
            shape,
            DenseFile {
                file,
                offset: 0,
                layout,
                endian,
            },
        ))
    }
}
