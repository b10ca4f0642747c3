//! NumPy's `.npy`: a header, and then the elements of one array.
//!
//! The header is a magic number, two bytes of version, the length of a text, and that text. The
//! text is a Python dictionary with the array's type, order and shape.

use std::sync::Arc;

use fieldpack_array::{DataType, Endian, Layout, NumpyType, Order};
use fieldpack_dataset::{Dataset, DenseFile};
use fieldpack_runtime::{Context, InputFile, Result, bail, ensure};
use npyz::{DType, NpyHeader};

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
        let values = locate_values(file, &first_bytes, file.size())?;
        let field = dense_field(LONE_ARRAY, values);
        Ok(Dataset::of(file.to_string(), self.name(), field))
    }
}

/// Finds the elements in `size` bytes of `.npy` that begin with `first_bytes`.
///
/// The result's offset counts from the start of those bytes, wherever they are in `file`.
pub(crate) fn locate_values(
    file: &Arc<InputFile>,
    first_bytes: &[u8],
    size: u64,
) -> Result<DenseFile> {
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
    Ok(DenseFile {
        file: file.clone(),
        offset: header.size,
        layout: header.layout,
        endian: header.endian,
    })
}

/// What a header says.
struct Header {
    layout: Layout,
    endian: Endian,
    /// The header's own size in bytes.
    size: u64,
}

impl Header {
    fn parse(first_bytes: &[u8]) -> Result<Self> {
        const WRONG: &str = "its .npy header is wrong";
        let bytes = header_bytes(first_bytes)?;
        let opening_brackets = bytes.iter().filter(|byte| b"([{".contains(byte)).count();
        ensure!(
            opening_brackets <= MAX_OPENING_BRACKETS,
            Unsupported,
            "it holds records, and only numbers and booleans are supported"
        );
        let header = NpyHeader::from_reader(bytes).or_damaged(WRONG)?;

        let element_type = match header.dtype() {
            DType::Plain(code) => DataType::from_numpy(&code.to_string()),
            _ => None,
        };
        let Some(NumpyType { data_type, endian }) = element_type else {
            bail!(
                Unsupported,
                "it holds {}, and only numbers and booleans are supported",
                header.dtype().descr()
            );
        };
        let shape = checked_shape(data_type, header.shape()).or_damaged(WRONG)?;
        let order = match header.order() {
            npyz::Order::C => Order::C,
            npyz::Order::Fortran => Order::F,
        };
        Ok(Self {
            layout: Layout::dense(data_type, &shape, &order.axes(shape.len())?),
            endian,
            size: bytes.len() as u64,
        })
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

/// The header to write before an array of little-endian elements, in version 1 of the format.
pub fn header(data_type: DataType, shape: &[usize], order: FileOrder) -> Vec<u8> {
    const VERSION: [u8; 2] = [1, 0];
    let type_code = data_type.to_numpy();
    let fortran_order = match order {
        FileOrder::C => "False",
        FileOrder::Fortran => "True",
    };
    // A comma follows every length, since a Python tuple of one needs it.
    let lengths: Vec<String> = shape.iter().map(|length| format!("{length}, ")).collect();
    let lengths = lengths.concat();
    let text = format!(
        "{{'descr': '{type_code}', 'fortran_order': {fortran_order}, 'shape': ({lengths}), }}"
    );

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
    fn text_and_records_are_unsupported() {
        for descr in ["'<U1'", "[('x', '<i4')]", "[('x', '<i2'), ('y', '<i2')]"] {
            let text = format!("{{'descr': {descr}, 'fortran_order': False, 'shape': (1,), }}\n");
            let error = version_2(&text, &[0; 4]).open_as(&Npy).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Unsupported, "{error}");
        }
    }
}
