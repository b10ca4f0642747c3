//! NumPy's `.npy`: a header, and then the elements of one array.
//!
//! The header is a magic number, two bytes of version, the length of a text, and that text. The
//! text is a Python dictionary with the array's type, order and shape.
//!
//! NumPy refuses any other key in it, but passes over a comment. So values from a lossy store have
//! their [`Record`] after the dictionary, as `# fieldpack: JSON`.

use std::sync::Arc;

use fieldpack_array::{DataType, Endian, Layout, NumpyType, Order};
use fieldpack_dataset::{Dataset, DenseFile, Field, Record, Text};
use fieldpack_runtime::{Context, InputFile, Result, bail, ensure};
use npyz::{DType, Endianness, NpyHeader, TypeChar};

use crate::{
    Candidate, Format, LONE_ARRAY,
    common::{checked_shape, dense_field},
};

const MAGIC: &[u8] = b"\x93NUMPY";
/// The bytes before the text in version 1, where the text's length is a `u16`.
const PREFIX_SIZE_V1: usize = MAGIC.len() + 2 + size_of::<u16>();
/// The bytes before the text in later versions, where its length is a `u32`.
const PREFIX_SIZE_V2: usize = MAGIC.len() + 2 + size_of::<u32>();
/// NumPy pads a header to a multiple of this, which aligns the elements.
const HEADER_ALIGNMENT: usize = 64;
/// NumPy's own limit, which also keeps the parser's recursion shallow.
pub(crate) const MAX_HEADER_SIZE: u64 = 10_000;
/// The text of a plain array opens two brackets, and the bytes of its length may look like two
/// more. Records open more, and the parser recurses into each.
const MAX_OPENING_BRACKETS: usize = 4;
/// What comes between the dictionary and a record.
const RECORD_MARK: &str = " # fieldpack: ";

/// The `.npy` format.
pub struct Npy;

impl Format for Npy {
    fn name(&self) -> &'static str {
        "NumPy"
    }

    fn recognises(&self, candidate: &Candidate) -> bool {
        candidate.first_bytes().starts_with(MAGIC) || candidate.has_extension("npy")
    }

    fn open(&self, file: &Arc<InputFile>) -> Result<Dataset> {
        let first_bytes = file.read_vec(0, file.size().min(MAX_HEADER_SIZE))?;
        let Located { values, text } = locate_values(file, &first_bytes, file.size())?;
        let mut field = dense_field(LONE_ARRAY, values);
        if let Some(text) = text {
            field = field.as_text(text);
        }
        field.meaning.record = record_in(&first_bytes)?;
        Ok(Dataset::of(file.to_string(), self.name(), field))
    }
}

/// The array in a `.npy` file.
pub(crate) struct Located {
    pub values: DenseFile,
    /// The kind of text that the values are the codes of, if any.
    pub text: Option<Text>,
}

/// Finds the elements in `size` bytes of `.npy` that begin with `first_bytes`.
///
/// The result's offset counts from the start of those bytes, wherever they are in `file`.
pub(crate) fn locate_values(
    file: &Arc<InputFile>,
    first_bytes: &[u8],
    size: u64,
) -> Result<Located> {
    let header = Header::parse(first_bytes)?;
    let data_type = header.layout.data_type;
    let shape = &header.layout.shape;
    let needed = header.layout.byte_size() as u64;
    let present = size.saturating_sub(header.size);
    ensure!(
        present >= needed,
        Damaged,
        "the file is truncated: {data_type} {shape:?} needs {needed} bytes, and it has {present}"
    );
    ensure!(
        present == needed,
        Damaged,
        "{} bytes follow the array, as when several are saved to one file",
        present - needed
    );
    let values = DenseFile {
        file: file.clone(),
        offset: header.size,
        layout: header.layout,
        endian: header.endian,
    };
    Ok(Located {
        values,
        text: header.text,
    })
}

/// The loss that the header at the start of `first_bytes` has recorded, if any.
fn record_in(first_bytes: &[u8]) -> Result<Option<Record>> {
    const WRONG: &str = "the error bound in its .npy header is wrong";
    let header = header_bytes(first_bytes)?;
    let Some(start) = start_of_comment(header) else {
        return Ok(None);
    };
    let json = &header[start + RECORD_MARK.len()..];
    let record: Record = serde_json::from_slice(json).or_damaged(WRONG)?;
    let amounts = [
        record.abs_bound,
        record.rel_bound,
        record.floor,
        Some(record.max_error),
    ];
    let is_sound = amounts.into_iter().flatten().all(|amount| amount >= 0.0);
    ensure!(is_sound, Damaged, "{WRONG}: it is negative");
    Ok(Some(record))
}

fn start_of_comment(header: &[u8]) -> Option<usize> {
    let mut windows = header.windows(RECORD_MARK.len());
    windows.position(|window| window == RECORD_MARK.as_bytes())
}

/// `header` with spaces in place of its record, since the library's parser knows no comments.
fn without_comment(header: &[u8]) -> Vec<u8> {
    let mut plain = header.to_vec();
    if let Some(start) = start_of_comment(header) {
        let final_newline = header.len() - 1;
        plain[start..final_newline].fill(b' ');
    }
    plain
}

/// Whether the numbers in a header's shape are too large to be multiplied. The library does that
/// unchecked, which is a panic in a build that checks for overflow.
fn lengths_overflow(header: &[u8]) -> bool {
    let text = String::from_utf8_lossy(header);
    let (_, from_shape) = text.rsplit_once('(').unwrap_or_default();
    let (shape, _) = from_shape.split_once(')').unwrap_or_default();
    let mut lengths = shape
        .split(',')
        .flat_map(|digits| digits.trim().parse::<u64>());
    let product = lengths.try_fold(1_u64, |product, length| product.checked_mul(length.max(1)));
    product.is_none()
}

/// What a header says.
struct Header {
    layout: Layout,
    endian: Endian,
    text: Option<Text>,
    /// The header's own size in bytes.
    size: u64,
}

impl Header {
    fn parse(first_bytes: &[u8]) -> Result<Self> {
        const WRONG: &str = "its .npy header is wrong";
        let bytes = without_comment(header_bytes(first_bytes)?);
        let opening_brackets = bytes.iter().filter(|byte| b"([{".contains(byte)).count();
        ensure!(
            opening_brackets <= MAX_OPENING_BRACKETS,
            Unsupported,
            "it holds records, and only numbers, booleans and strings are supported"
        );
        ensure!(
            !lengths_overflow(&bytes),
            Damaged,
            "{WRONG}: its shape is above the limit of 2^60 bytes"
        );
        let header = NpyHeader::from_reader(&bytes[..]).or_damaged(WRONG)?;

        let Some(element) = Element::of(&header.dtype()) else {
            bail!(
                Unsupported,
                "it holds {}, and only numbers, booleans and strings are supported",
                header.dtype().descr()
            );
        };
        let mut lengths = header.shape().to_vec();
        lengths.extend(element.string_width);
        let shape = checked_shape(element.data_type, &lengths).or_damaged(WRONG)?;
        let order = match header.order() {
            npyz::Order::C => FileOrder::C,
            npyz::Order::Fortran => FileOrder::Fortran,
        };
        let axes = order.axes(header.shape().len(), shape.len());
        Ok(Self {
            layout: Layout::dense(element.data_type, &shape, &axes),
            endian: element.endian,
            text: element.text,
            size: bytes.len() as u64,
        })
    }
}

/// One of NumPy's types, as a field holds it.
struct Element {
    /// For text, that of its codes.
    data_type: DataType,
    endian: Endian,
    text: Option<Text>,
    /// The length of the axis that a field has for the characters of each string.
    string_width: Option<u64>,
}

impl Element {
    /// Gives `None` for a type that is not supported.
    fn of(numpy_type: &DType) -> Option<Self> {
        let DType::Plain(code) = numpy_type else {
            return None;
        };
        let width = code.size_field();
        let text = match code.type_char() {
            TypeChar::ByteStr if width == 1 => Text::Characters,
            TypeChar::ByteStr if width > 1 => Text::Bytes,
            TypeChar::UnicodeStr if width > 0 => Text::Unicode,
            _ => return DataType::from_numpy(&code.to_string()).map(Self::number),
        };
        Some(Self {
            data_type: text.data_type(),
            endian: match code.endianness() {
                Endianness::Big => Endian::Big,
                _ => Endian::Little,
            },
            text: Some(text),
            string_width: text.has_axis().then_some(width),
        })
    }

    fn number(NumpyType { data_type, endian }: NumpyType) -> Self {
        Self {
            data_type,
            endian,
            text: None,
            string_width: None,
        }
    }
}

/// The part of `first_bytes` that is the header.
fn header_bytes(first_bytes: &[u8]) -> Result<&[u8]> {
    let Some(after_magic) = first_bytes.strip_prefix(MAGIC) else {
        bail!(Damaged, "it is not a .npy file: it does not begin as one");
    };
    let header_size = match after_magic {
        [1, _minor_version, rest @ ..] => rest
            .first_chunk()
            .map(|&length| PREFIX_SIZE_V1 + usize::from(u16::from_le_bytes(length))),
        [_major_version, _minor_version, rest @ ..] => rest
            .first_chunk()
            .map(|&length| PREFIX_SIZE_V2 + u32::from_le_bytes(length) as usize),
        _ => None,
    };
    match header_size {
        Some(size) if size <= first_bytes.len() => Ok(&first_bytes[..size]),
        _ => bail!(
            Damaged,
            "its .npy header is truncated, or longer than {MAX_HEADER_SIZE} bytes"
        ),
    }
}

/// The orders of elements that a `.npy` file can have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileOrder {
    /// The last axis is the fastest.
    C,
    /// The first axis is the fastest.
    Fortran,
}

impl FileOrder {
    /// The order of a field's axes in the file. The characters of a string always lie together.
    pub fn of_axes(self, field: &Field) -> Order {
        Order::Axes(self.axes(field.outer_rank(), field.shape().len()))
    }

    /// From the slowest to the fastest, of which NumPy sees only the first `outer_rank`.
    fn axes(self, outer_rank: usize, rank: usize) -> Vec<usize> {
        let mut axes: Vec<usize> = (0..rank).collect();
        if self == Self::Fortran {
            axes[..outer_rank].reverse();
        }
        axes
    }
}

/// The header to write before an array of little-endian elements, in version 1 of the format.
pub fn header(data_type: DataType, shape: &[usize], order: FileOrder) -> Vec<u8> {
    framed(&dictionary(&data_type.to_numpy(), shape, order))
}

/// As [`header`], for a field, which may be text or have a recorded loss.
pub fn header_of(field: &Field, order: FileOrder) -> Result<Vec<u8>> {
    if let Some(text_type) = field.text_type() {
        // NumPy passes over the byte order of bytes.
        let type_code = format!("<{text_type}");
        let shape = &field.shape()[..field.outer_rank()];
        return Ok(framed(&dictionary(&type_code, shape, order)));
    }
    match field.meaning.loss() {
        Some(record) => header_with_record(field.data_type(), field.shape(), order, record),
        None => Ok(header(field.data_type(), field.shape(), order)),
    }
}

/// As [`header`], for values that have the loss in `record`.
fn header_with_record(
    data_type: DataType,
    shape: &[usize],
    order: FileOrder,
    record: &Record,
) -> Result<Vec<u8>> {
    /// The settings of a store that has grown under many bounds are cut to this many characters.
    /// They are only for people, and NumPy refuses a long header.
    const MAX_SETTINGS_LENGTH: usize = 1000;
    let shortened = |settings: &str| settings.chars().take(MAX_SETTINGS_LENGTH).collect();
    let record = Record {
        bound: shortened(&record.bound),
        source_bound: record.source_bound.as_deref().map(shortened),
        stored_bytes: 0,
        ..record.clone()
    };
    let json = serde_json::to_string(&record).or_damaged("its error bound")?;
    let dictionary = dictionary(&data_type.to_numpy(), shape, order);
    let text = format!("{dictionary}{RECORD_MARK}{json}");
    let header = framed(&text);
    ensure!(
        header.len() as u64 <= MAX_HEADER_SIZE,
        Unsupported,
        "its record of errors is too long for a .npy header: write a .raw file"
    );
    Ok(header)
}

fn dictionary(type_code: &str, shape: &[usize], order: FileOrder) -> String {
    let fortran_order = match order {
        FileOrder::C => "False",
        FileOrder::Fortran => "True",
    };
    // A comma follows every length, since a Python tuple of one needs it.
    let lengths: Vec<String> = shape.iter().map(|length| format!("{length}, ")).collect();
    let lengths = lengths.concat();
    format!("{{'descr': '{type_code}', 'fortran_order': {fortran_order}, 'shape': ({lengths}), }}")
}

/// The header that has `text`.
fn framed(text: &str) -> Vec<u8> {
    const VERSION: [u8; 2] = [1, 0];
    // The text is padded with spaces, and ends in a newline.
    let header_size = (PREFIX_SIZE_V1 + text.len() + 1).next_multiple_of(HEADER_ALIGNMENT);
    let text_size = header_size - PREFIX_SIZE_V1;
    let text = format!("{text:width$}\n", width = text_size - 1);
    let text_size = (text_size as u16).to_le_bytes();
    [MAGIC, &VERSION, &text_size, text.as_bytes()].concat()
}

#[cfg(test)]
mod tests {
    use fieldpack_runtime::ErrorKind;

    use super::*;
    use crate::testing::{TestFile, npy_of, values_of};

    /// A file in version 2 of the format.
    fn version_2(text: &str, elements: &[u8]) -> TestFile {
        let length = (text.len() as u32).to_le_bytes();
        let content = [MAGIC, &[2, 0], &length, text.as_bytes(), elements].concat();
        TestFile::new("array.npy", &content)
    }

    fn error_of(content: &[u8]) -> String {
        let file = TestFile::new("array.npy", content);
        file.open_as(&Npy).unwrap_err().to_string()
    }

    #[test]
    fn a_written_header_is_padded_and_states_its_length() {
        let header = header(DataType::F32, &[2, 3], FileOrder::Fortran);
        let text = "{'descr': '<f4', 'fortran_order': True, 'shape': (2, 3, ), }";
        assert_eq!(header[..10], *b"\x93NUMPY\x01\x00\x76\x00");
        assert_eq!(header[10..], *format!("{text:117}\n").as_bytes());
    }

    #[test]
    fn big_endian_values_in_fortran_order_are_read() {
        let text = "{'descr': '>i2', 'fortran_order': True, 'shape': (2, 2), }\n";
        let file = version_2(text, &[0, 1, 0, 2, 0, 3, 255, 254]);
        let dataset = file.open_as(&Npy).unwrap();
        assert_eq!(dataset.format, "NumPy");
        assert_eq!(values_of::<i16>(&dataset, "data"), [1, 3, 2, -2]);
    }

    #[test]
    fn a_record_comes_back_and_a_damaged_one_is_refused() {
        let record = Record {
            bound: "abs:0.1".into(),
            abs_bound: Some(0.1),
            max_error: 0.07,
            markers: vec![-999.0],
            ..Record::default()
        };
        let mut content = header_with_record(DataType::U8, &[2], FileOrder::C, &record).unwrap();
        assert!(content.len().is_multiple_of(HEADER_ALIGNMENT));
        content.extend([3, 4]);
        let dataset = TestFile::new("array.npy", &content).open_as(&Npy).unwrap();
        assert_eq!(dataset.fields[0].meaning.record, Some(record));
        assert_eq!(values_of::<u8>(&dataset, "data"), [3, 4]);

        let number = content.windows(4).position(|text| text == b"0.07").unwrap();
        for damage in [b"-0.7", b"0,07"] {
            content[number..number + 4].copy_from_slice(damage);
            assert!(error_of(&content).starts_with("the error bound in its .npy header is wrong"));
        }
    }

    #[test]
    fn a_file_is_recognised_by_its_content_or_its_name() {
        assert!(TestFile::new("array", &npy_of(&[1])).is_recognised_by(&Npy));
        assert!(TestFile::new("array.NPY", b"damaged").is_recognised_by(&Npy));
        assert!(!TestFile::new("array.bin", b"damaged").is_recognised_by(&Npy));
    }

    #[test]
    fn a_file_cut_anywhere_is_damaged() {
        let content = npy_of(&[1, 2, 3]);
        for length in 0..content.len() {
            let file = TestFile::new("array.npy", &content[..length]);
            assert_eq!(file.open_as(&Npy).unwrap_err().kind(), ErrorKind::Damaged);
        }
    }

    #[test]
    fn bytes_after_the_array_are_refused() {
        let twice = npy_of(&[1]).repeat(2);
        assert!(error_of(&twice).starts_with("132 bytes follow the array"));
    }

    #[test]
    fn a_shape_whose_product_overflows_is_refused() {
        let content = header(DataType::F32, &[1 << 40, 1 << 40, 0], FileOrder::C);
        assert!(error_of(&content).ends_with("above the limit of 2^60 bytes"));
    }

    #[test]
    fn objects_and_records_are_unsupported() {
        for descr in [
            "'|O'",
            "'<U0'",
            "[('x', '<i4')]",
            "[('x', '<i2'), ('y', '<i2')]",
        ] {
            let text = format!("{{'descr': {descr}, 'fortran_order': False, 'shape': (1,), }}\n");
            let error = version_2(&text, &[0; 4]).open_as(&Npy).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Unsupported, "{error}");
        }
    }
}
