//! Files of bare numbers, whose layout the user gives.

use std::sync::Arc;

use fieldpack_array::{DataType, Endian, Layout, Order, checked_len};
use fieldpack_dataset::{Dataset, DenseFile};
use fieldpack_runtime::{InputFile, Result, bail, ensure};

use crate::{Candidate, Format, LONE_ARRAY, common::dense_field};

/// The layout of a file that has nothing but an array's elements.
#[derive(Clone, Debug)]
pub struct Raw {
    /// The type of the elements.
    pub data_type: DataType,
    /// The length of each axis.
    pub shape: Vec<usize>,
    /// The order of the axes in the file.
    pub order: Order,
    /// The order of each number's bytes.
    pub endian: Endian,
}

/// The format of bare numbers. Nothing in a file marks it, so it takes every file if the user has
/// given a layout, and none otherwise.
pub struct RawFormat<'a> {
    layout: Option<&'a Raw>,
}

impl<'a> RawFormat<'a> {
    /// The format with the `layout` that the user has given, if any.
    pub fn new(layout: Option<&'a Raw>) -> Self {
        Self { layout }
    }
}

impl Format for RawFormat<'_> {
    fn name(&self) -> &'static str {
        "raw"
    }

    fn recognises(&self, _: &Candidate) -> bool {
        self.layout.is_some()
    }

    fn open(&self, file: &Arc<InputFile>) -> Result<Dataset> {
        let Some(raw) = self.layout else {
            bail!(Usage, "bare numbers need a type and a shape");
        };
        let data_type = raw.data_type;
        let shape = &raw.shape;
        let needed = (checked_len(data_type, shape)? * data_type.size()) as u64;
        let size = file.size();
        ensure!(
            size == needed,
            Damaged,
            "it has {size} bytes, but {data_type} of shape {shape:?} takes {needed}"
        );
        let values = DenseFile {
            file: file.clone(),
            offset: 0,
            layout: Layout::dense(data_type, shape, &raw.order.axes(shape.len())?),
            endian: raw.endian,
        };
        let field = dense_field(LONE_ARRAY, values);
        Ok(Dataset::of(file.to_string(), self.name(), field))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{TestFile, values_of};

    fn big_endian_in_fortran_order() -> Raw {
        Raw {
            data_type: DataType::U16,
            shape: vec![2, 3],
            order: Order::F,
            endian: Endian::Big,
        }
    }

    #[test]
    fn the_order_of_axes_and_of_bytes_is_applied() {
        let layout = big_endian_in_fortran_order();
        let file = TestFile::new("numbers", &[0, 1, 0, 2, 0, 3, 0, 4, 0, 5, 1, 0]);
        let dataset = file.open_as(&RawFormat::new(Some(&layout))).unwrap();
        assert_eq!(values_of::<u16>(&dataset, "data"), [1, 3, 5, 2, 4, 256]);
    }

    #[test]
    fn a_file_of_another_size_is_refused() {
        let layout = big_endian_in_fortran_order();
        let file = TestFile::new("numbers", &[0; 14]);
        let error = file.open_as(&RawFormat::new(Some(&layout))).unwrap_err();
        assert_eq!(
            error.to_string(),
            "it has 14 bytes, but uint16 of shape [2, 3] takes 12"
        );
    }

    #[test]
    fn files_are_recognised_only_with_a_layout() {
        let file = TestFile::new("numbers", &[0; 12]);
        assert!(file.is_recognised_by(&RawFormat::new(Some(&big_endian_in_fortran_order()))));
        assert!(!file.is_recognised_by(&RawFormat::new(None)));
    }
}
