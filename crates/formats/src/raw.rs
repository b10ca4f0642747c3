//! Files of bare numbers, whose layout the user gives.

mod records;

use std::sync::Arc;

use fieldpack_array::{DataType, Endian, Layout, Order, checked_len};
use fieldpack_dataset::{Dataset, DenseFile, Field};
use fieldpack_runtime::{InputFile, Result, bail, ensure};

use self::records::{InRecords, Records};
use crate::{Candidate, Format, LONE_ARRAY, common::dense_field};

/// Where and how a file has an array's elements.
#[derive(Clone, Debug)]
pub struct Raw {
    /// The type of the elements.
    pub data_type: DataType,
    /// The length of each axis.
    pub shape: Vec<usize>,
    /// The order of the axes in the file. By default it is C, but F in Fortran's records.
    pub order: Option<Order>,
    /// The order of each number's bytes, and of a record's markers.
    pub endian: Endian,
    /// The number of bytes before the array: in the file, or in its first `record`.
    pub offset: u64,
    /// For a sequential unformatted file of Fortran, the record in which the array begins, counted
    /// from 0. The array may go on through later records.
    pub record: Option<u64>,
}

impl Raw {
    /// A file that has nothing but the array, in C order and little-endian.
    pub fn new(data_type: DataType, shape: &[usize]) -> Self {
        Self {
            data_type,
            shape: shape.to_vec(),
            order: None,
            endian: Endian::Little,
            offset: 0,
            record: None,
        }
    }

    fn layout(&self) -> Result<Layout> {
        checked_len(self.data_type, &self.shape)?;
        let order = match (&self.order, self.record) {
            (Some(order), _) => order,
            (None, Some(_)) => &Order::F,
            (None, None) => &Order::C,
        };
        let axes = order.axes(self.shape.len())?;
        Ok(Layout::dense(self.data_type, &self.shape, &axes))
    }

    /// What the array needs, for a message.
    fn describe(&self, layout: &Layout) -> String {
        let Self {
            data_type, shape, ..
        } = self;
        let size = layout.byte_size();
        match self.offset {
            0 => format!("{data_type} of shape {shape:?} takes {size}"),
            offset => format!("{data_type} of shape {shape:?} takes {size}, after {offset}"),
        }
    }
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
        let (field, is_all) = match raw.record {
            Some(record) => open_records(file, raw, record)?,
            None => (open_bare(file, raw)?, true),
        };
        let mut dataset = Dataset::of(file.to_string(), self.name(), field);
        if !is_all {
            let warning = format!("{file}: its other records are not read");
            dataset.warnings.push(warning);
        }
        Ok(dataset)
    }
}

/// The array must reach the end of the file, since nothing else would show a wrong shape or type.
fn open_bare(file: &Arc<InputFile>, raw: &Raw) -> Result<Field> {
    let layout = raw.layout()?;
    let size = file.size();
    if raw.offset.checked_add(layout.byte_size() as u64) != Some(size) {
        let advice = if Records::read(file, raw.endian).is_ok_and(|records| records.has_data()) {
            ": it has the markers of Fortran's records, so give --input-record"
        } else {
            ""
        };
        bail!(
            Damaged,
            "it has {size} bytes, but {}{advice}",
            raw.describe(&layout)
        );
    }
    let values = DenseFile {
        file: file.clone(),
        offset: raw.offset,
        layout,
        endian: raw.endian,
    };
    Ok(dense_field(LONE_ARRAY, values))
}

/// The array must end where a record does. Also says whether it is in every record of the file.
fn open_records(file: &Arc<InputFile>, raw: &Raw, first: u64) -> Result<(Field, bool)> {
    let layout = raw.layout()?;
    let records = Records::read(file, raw.endian)?;
    let count = records.count();
    ensure!(
        first < count,
        OutOfRange,
        "it has no record {first}, since it has {count}, counted from 0"
    );
    let record = records.data_of(first);
    let start = record.start.saturating_add(raw.offset);
    let end = start.saturating_add(layout.byte_size() as u64);
    ensure!(
        end >= record.end && records.has_end_at(end),
        Damaged,
        "its record {first} has {} bytes, but {}: its records have {}",
        record.end - record.start,
        raw.describe(&layout),
        records.describe()
    );
    let is_all = record.start == 0 && end == records.data_of(count - 1).end;
    let values = InRecords {
        file: file.clone(),
        records,
        start,
        layout,
        endian: raw.endian,
    };
    Ok((
        Field::new(LONE_ARRAY, raw.data_type, &raw.shape, values),
        is_all,
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{TestFile, values_of};

    fn big_endian_in_fortran_order() -> Raw {
        Raw {
            order: Some(Order::F),
            endian: Endian::Big,
            ..Raw::new(DataType::U16, &[2, 3])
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
