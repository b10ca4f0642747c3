//! One array of a file: `rows` rows of `width` components each, at any byte offset.

use std::{borrow::Cow, fmt, ops::Range, sync::Arc};

use fieldpack_array::{Array, DataType, Endian, Layout, NumberKind};
use fieldpack_dataset::{DenseFile, Field, component_dim};
use fieldpack_runtime::{FileReader, InputFile, Result, ensure, error};

const MAX_COMPONENTS: usize = 1 << 20;

/// The part of a file that holds its tables.
#[derive(Clone)]
pub(crate) struct Body {
    pub file: Arc<InputFile>,
    pub endian: Endian,
    /// From the end of the file's header to the start of its footer.
    pub bytes: Range<u64>,
}

/// An XML attribute of a table.
#[derive(Clone)]
pub(crate) struct Attribute {
    pub key: String,
    pub value: String,
}

/// The XML tag and attributes with which the footer describes a table.
#[derive(Clone)]
pub(crate) struct Label {
    pub tag: String,
    pub attributes: Vec<Attribute>,
}

impl Label {
    fn attribute(&self, key: &str) -> Option<&str> {
        let attribute = self
            .attributes
            .iter()
            .find(|attribute| attribute.key == key)?;
        Some(&attribute.value)
    }

    /// Parses one of the table's sizes, which errors call `what`.
    fn parse_count(&self, what: &str, text: Option<&str>) -> Result<usize> {
        let count = text.and_then(|text| text.trim().parse().ok());
        count.ok_or_else(|| error!(Damaged, "the footer gives {self} no valid {what}"))
    }

    fn count_attribute(&self, key: &str) -> Result<usize> {
        self.parse_count(key, self.attribute(key))
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.attribute("name").or(self.attribute("mesh")) {
            Some(name) => write!(f, "{} of {name}", self.tag),
            None => f.write_str(&self.tag),
        }
    }
}

/// An array that is known to lie within the file's [`Body`], so that no size here can overflow.
#[derive(Clone)]
pub(crate) struct Table {
    pub label: Label,
    pub rows: usize,
    /// The number of components in a row.
    pub width: usize,
    file: Arc<InputFile>,
    endian: Endian,
    offset: u64,
    element_size: usize,
}

impl Table {
    /// Checks an element of the footer, whose text `position` is the table's byte offset.
    pub(crate) fn new(label: Label, position: &str, body: &Body) -> Result<Self> {
        let offset = label.parse_count("position", Some(position))? as u64;
        let rows = label.count_attribute("arraysize")?;
        let width = label.count_attribute("vectorsize")?;
        let element_size = label.count_attribute("datasize")?;

        let byte_size = rows
            .checked_mul(width)
            .and_then(|len| len.checked_mul(element_size));
        let end = byte_size.and_then(|size| offset.checked_add(size as u64));
        let is_in_body = offset >= body.bytes.start && end.is_some_and(|end| end <= body.bytes.end);
        // The size of the file would put no limit on the number of rows that have no bytes.
        let has_empty_rows = rows > 0 && byte_size == Some(0);
        ensure!(
            is_in_body && !has_empty_rows,
            Damaged,
            "{label} does not fit in the file: \
             {rows} × {width} values of {element_size} bytes from byte {offset}"
        );
        Ok(Self {
            label,
            rows,
            width,
            file: body.file.clone(),
            endian: body.endian,
            offset,
            element_size,
        })
    }

    pub(crate) fn attribute(&self, key: &str) -> Option<&str> {
        self.label.attribute(key)
    }

    pub(crate) fn name(&self) -> Option<&str> {
        self.attribute("name")
    }

    pub(crate) fn mesh(&self) -> Option<&str> {
        self.attribute("mesh")
    }

    pub(crate) fn file(&self) -> &InputFile {
        &self.file
    }

    /// The number of elements in all rows.
    pub(crate) fn len(&self) -> usize {
        self.rows * self.width
    }

    pub(crate) fn byte_size(&self) -> u64 {
        (self.len() * self.element_size) as u64
    }

    /// The length of the component axis, which a scalar does not have.
    pub(crate) fn components(&self) -> Option<usize> {
        if self.width == 1 {
            None
        } else {
            Some(self.width)
        }
    }

    /// The type of the elements. An error means that the table can only be read as bytes.
    pub(crate) fn data_type(&self) -> Result<DataType> {
        ensure!(
            (1..=MAX_COMPONENTS).contains(&self.width),
            Unsupported,
            "{self} has {} components, outside the limits of 1 to 2^20",
            self.width
        );
        let name = self.attribute("datatype").unwrap_or_default();
        let size = self.element_size;
        let data_type = match name {
            "int" => DataType::from_kind(NumberKind::Signed, size),
            "uint" => DataType::from_kind(NumberKind::Unsigned, size),
            "float" if size == 4 => Some(DataType::F32),
            "float" if size == 8 => Some(DataType::F64),
            _ => None,
        };
        data_type.ok_or_else(|| {
            error!(
                Unsupported,
                "{self} holds {name:?} of {size} bytes, which is not supported"
            )
        })
    }

    /// Refuses a variable unless it has a row for each of `count` cells, nodes or triangles, as
    /// `item` names them in the singular.
    pub(crate) fn expect_row_for_each(&self, count: usize, item: &str) -> Result<()> {
        ensure!(
            self.rows == count,
            Damaged,
            "it has {} rows for {count} {item}s",
            self.rows
        );
        Ok(())
    }

    fn offset_of_row(&self, row: usize) -> u64 {
        self.offset + (row * self.width * self.element_size) as u64
    }

    /// The rows from `first_row` on, as an array of `shape` with any component axis after that.
    /// In the file the components vary fastest, and then the first axis of `shape`.
    pub(crate) fn dense(&self, shape: &[usize], first_row: usize) -> Result<DenseFile> {
        let mut full_shape = shape.to_vec();
        let mut slowest_to_fastest: Vec<usize> = (0..shape.len()).rev().collect();
        if let Some(components) = self.components() {
            full_shape.push(components);
            slowest_to_fastest.push(shape.len());
        }
        Ok(DenseFile {
            file: self.file.clone(),
            offset: self.offset_of_row(first_row),
            layout: Layout::dense(self.data_type()?, &full_shape, &slowest_to_fastest),
            endian: self.endian,
        })
    }

    /// The table as it is stored, as a field without a name whose first dimension is `row_dim`.
    pub(crate) fn to_field(&self, row_dim: &str) -> Result<Field> {
        let stored = self.dense(&[self.rows], 0)?;
        let shape = stored.layout.shape.clone();
        let field = Field::new("", stored.layout.data_type, &shape, stored);
        Ok(field.with_dims([row_dim.to_owned(), component_dim(self.width)]))
    }

    /// Reads rows into `array`, which keeps its memory and takes the shape `[rows, width]`.
    pub(crate) fn read_reusing(
        &self,
        reader: FileReader,
        rows: Range<usize>,
        array: &mut Array,
    ) -> Result<()> {
        ensure!(
            rows.end <= self.rows,
            Damaged,
            "{}: {self} has {} rows, and needs {}",
            self.file,
            self.rows,
            rows.end
        );
        let data_type = self.data_type()?;
        array.reuse(data_type, &[rows.len(), self.width], &[0, 1])?;
        reader.read_at(self.offset_of_row(rows.start), array.bytes_mut())?;
        self.endian.convert(data_type, array.bytes_mut());
        Ok(())
    }

    pub(crate) fn read(&self, rows: Range<usize>) -> Result<Array> {
        let mut array = Array::default();
        self.file
            .reading(|reader| self.read_reusing(reader, rows, &mut array))?;
        Ok(array)
    }

    pub(crate) fn read_all(&self) -> Result<Array> {
        self.read(0..self.rows)
    }

    /// Reads bytes as they are stored. They are counted from the table's start.
    pub(crate) fn read_bytes(&self, bytes: Range<u64>) -> Result<Vec<u8>> {
        ensure!(
            bytes.end <= self.byte_size(),
            Damaged,
            "{}: {self} has {} bytes, and needs {}",
            self.file,
            self.byte_size(),
            bytes.end
        );
        self.file
            .read_vec(self.offset + bytes.start, bytes.end - bytes.start)
    }

    /// Reads counts or IDs, whose size and sign differ between releases.
    pub(crate) fn read_integers(&self, rows: Range<usize>) -> Result<Vec<u64>> {
        let values = self.read(rows)?;
        Ok(self.as_integers(&values)?.into_owned())
    }

    pub(crate) fn read_all_integers(&self) -> Result<Vec<u64>> {
        self.read_integers(0..self.rows)
    }

    /// Reads a table that must have `COUNT` integers.
    pub(crate) fn read_exactly<const COUNT: usize>(&self) -> Result<[usize; COUNT]> {
        ensure!(
            self.len() == COUNT,
            Damaged,
            "{self} has {} numbers instead of {COUNT}",
            self.len()
        );
        let integers = self.read_all_integers()?;
        Ok(std::array::from_fn(|index| integers[index] as usize))
    }

    /// Converts rows that were read from this table, unless they are floats or any is negative.
    pub(crate) fn as_integers<'a>(&self, values: &'a Array) -> Result<Cow<'a, [u64]>> {
        let unsigned = |value: i64| u64::try_from(value).ok();
        let integers = match values.data_type() {
            DataType::U64 => Some(Cow::Borrowed(values.values())),
            DataType::I64 => values
                .values::<i64>()
                .iter()
                .copied()
                .map(unsigned)
                .collect(),
            DataType::F32 | DataType::F64 => None,
            // Narrower integers are exact as floats.
            _ => values
                .to_f64()
                .into_iter()
                .map(|value| unsigned(value as i64))
                .collect(),
        };
        integers.ok_or_else(|| {
            error!(
                Damaged,
                "{}: {self} holds something other than counts", self.file
            )
        })
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.label.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{TestFile, assert_fails};

    fn table_of<T: fieldpack_array::Element>(width: usize, values: &[T]) -> Table {
        let footer = TestFile::default()
            .table("DATA", "", width, values)
            .footer();
        footer.first("DATA").unwrap().clone()
    }

    #[test]
    fn counts_may_have_any_integer_type() {
        assert_eq!(table_of(1, &[0u8, 255]).read_exactly(), Ok([0, 255]));
        assert_eq!(
            table_of(2, &[3i32, i32::MAX]).read_exactly(),
            Ok([3, 0x7fff_ffff])
        );
        assert_eq!(
            table_of(1, &[i64::MAX]).read_exactly(),
            Ok([i64::MAX as usize])
        );
        assert_eq!(
            table_of(1, &[u64::MAX]).read_all_integers(),
            Ok(vec![u64::MAX])
        );
    }

    #[test]
    fn floats_and_negative_numbers_are_not_counts() {
        for table in [
            table_of(1, &[1f32]),
            table_of(1, &[-1i16]),
            table_of(1, &[-1i64]),
        ] {
            assert_fails(table.read_all_integers(), "something other than counts");
        }
    }

    #[test]
    fn reads_stay_within_the_table() {
        let table = table_of(2, &[1u16, 2, 3, 4, 5, 6]);
        assert_eq!(table.read_integers(1..3).unwrap(), [3, 4, 5, 6]);
        assert_eq!(table.read_bytes(2..5).unwrap(), [2, 0, 3]);
        assert_fails(table.read(2..4), "has 3 rows, and needs 4");
        assert_fails(table.read_bytes(0..13), "has 12 bytes, and needs 13");
        assert_fails(table.read_exactly::<3>(), "has 6 numbers instead of 3");
    }
}
