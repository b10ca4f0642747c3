//! NumPy's `.npy`.

use std::sync::Arc;

use fieldpack_array::{DataType, Endian, Layout, Order, checked_len};
use fieldpack_dataset::{DenseFile, Field};
use fieldpack_runtime::{Context, InputFile, Result, bail, ensure};
use npyz::{DType, NpyHeader};

pub const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy's own limit, which also keeps the parser's recursion shallow.
pub(super) const LONGEST_HEADER: u64 = 10_000;

pub fn open(file: Arc<InputFile>) -> Result<Field> {
    let (size, first) = (
        file.size(),
        file.read_vec(0, file.size().min(LONGEST_HEADER))?,
    );
    let values = locate(&first, file, size)?;
    let (data_type, shape) = (values.layout.data_type, values.layout.shape.clone());
    Ok(Field::new(super::LONE_ARRAY, data_type, &shape, values))
}

/// Where the values are in `size` bytes of `.npy` that begin with `first`.
pub(super) fn locate(first: &[u8], file: Arc<InputFile>, size: u64) -> Result<DenseFile> {
    let (layout, endian, offset) = parse_header(first)?;
    let (needed, present) = (
        (layout.len() * layout.data_type.size()) as u64,
        size.saturating_sub(offset),
    );
    let (data_type, shape) = (layout.data_type, &layout.shape);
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
        file,
        offset,
        layout,
        endian,
    })
}

fn parse_header(first: &[u8]) -> Result<(Layout, Endian, u64)> {
    ensure!(
        first.starts_with(MAGIC),
        Damaged,
        "it is not a .npy file: it does not begin as one"
    );
    let stated = match first[MAGIC.len()..] {
        [1, _, a, b, ..] => 10 + u64::from(u16::from_le_bytes([a, b])),
        [_, _, a, b, c, d, ..] => 12 + u64::from(u32::from_le_bytes([a, b, c, d])),
        _ => u64::MAX,
    };
    let Some(text) = first.get(..stated as usize) else {
        bail!(
            Damaged,
            "its .npy header is truncated, or longer than {LONGEST_HEADER} bytes"
        )
    };
    let nested = text.iter().filter(|byte| b"([{".contains(byte)).count() > 4;
    ensure!(
        !nested,
        Unsupported,
        "it holds records, and only numbers and booleans are supported"
    );
    let header = NpyHeader::from_reader(text).or_damaged("its .npy header is wrong")?;
    let Some((data_type, endian)) = (if let DType::Plain(code) = header.dtype() {
        DataType::from_numpy(&code.to_string())
    } else {
        None
    }) else {
        bail!(
            Unsupported,
            "it holds {}, and only numbers and booleans are supported",
            header.dtype().descr()
        );
    };
    let shape: Vec<usize> = header
        .shape()
        .iter()
        .map(|&length| length as usize)
        .collect();
    checked_len(data_type, &shape).or_damaged("its .npy header is wrong")?;
    let order = if header.order() == npyz::Order::Fortran {
        Order::F
    } else {
        Order::C
    };
    Ok((
        Layout::dense(data_type, &shape, &order.axes(shape.len())?),
        endian,
        stated,
    ))
}

/// The header of an array of little-endian elements.
pub fn header(data_type: DataType, shape: &[usize], fortran: bool) -> Vec<u8> {
    let lengths: String = shape
        .iter()
        .flat_map(|length| [length.to_string(), ", ".into()])
        .collect();
    let order = if fortran { "True" } else { "False" };
    let text = format!(
        "{{'descr': '{}', 'fortran_order': {order}, 'shape': ({lengths}), }}",
        data_type.to_numpy()
    );
    let padded = (text.len() + 11).next_multiple_of(64) - 11;
    [
        MAGIC,
        &[1, 0],
        &(padded as u16 + 1).to_le_bytes(),
        format!("{text:padded$}\n").as_bytes(),
    ]
    .concat()
}
