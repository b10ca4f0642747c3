//! Reads classic NetCDF. A library parses the header, and the values are plain big-endian arrays.
//!
//! A *record variable* is one whose first dimension is the file's unlimited one. Such variables
//! are interleaved: each *record* holds one index of that dimension, for each of them in turn.

use std::sync::Arc;

use fieldpack_array::{DataType, Endian, Layout, Region, ViewMut};
use fieldpack_dataset::{
    AttributeType, Attributes, Dataset, Declarations, DenseFile, Dimension, Field, Source, Text,
    number,
};
use fieldpack_runtime::{Context, InputFile, Result, bail, ensure};
use netcdf_reader::{
    NcAttrValue, NcAttribute, NcFormat, NcType, NcVariable,
    classic::{
        data::compute_record_stride,
        header::{ClassicHeader, parse_header},
    },
};
use serde_json::Value;

use crate::{
    common::{add_unreadable, checked_shape, dense_field, empty_dataset},
    netcdf_conventions::{attribute_text, default_fill, scalar_or_list},
};

const MAX_HEADER_SIZE: u64 = 256 << 20;
/// What stands for the number of records in a file that was streamed.
const UNKNOWN_RECORD_COUNT: [u8; 4] = [0xff; 4];

pub(super) fn open(file: &Arc<InputFile>, format: &'static str) -> Result<Dataset> {
    let header = read_header(file)?;
    let record_size = record_size(&header)?;

    let mut declarations = Declarations::default();
    for dimension in &header.dimensions {
        declarations.dimensions.push(Dimension {
            path: dimension.name.clone(),
            length: dimension.size as usize,
            is_unlimited: dimension.is_unlimited,
        });
    }
    let mut dataset = empty_dataset(file, format);
    dataset.attrs = attributes("", &header.global_attributes, &mut declarations);
    for variable in &header.variables {
        match stored_field(file, variable, record_size) {
            Ok(field) => dataset
                .fields
                .push(describe(field, variable, &mut declarations)),
            Err(cause) => add_unreadable(&mut dataset, &variable.name, cause),
        }
    }
    dataset.declarations = Arc::new(declarations);
    Ok(dataset)
}

/// Nothing says how long a header is, so ever more of the file is tried.
fn read_header(file: &InputFile) -> Result<ClassicHeader> {
    let longest = file.size().min(MAX_HEADER_SIZE);
    let mut length = longest.min(16 << 10);
    loop {
        let mut bytes = file.read_vec(0, length)?;
        let format = match bytes.get(3) {
            Some(1) => NcFormat::Classic,
            Some(2) => NcFormat::Offset64,
            Some(5) => NcFormat::Cdf5,
            _ => bail!(Damaged, "its NetCDF header has no known version"),
        };
        expect_short_dimension_names(&bytes, format)?;
        let header = match parse_header(&bytes, format) {
            Err(_) if length < longest => {
                length = longest.min(4 * length);
                continue;
            }
            outcome => outcome.or_damaged("its NetCDF header cannot be read")?,
        };
        if format == NcFormat::Cdf5 || bytes[4..8] != UNKNOWN_RECORD_COUNT {
            return Ok(header);
        }
        bytes[4..8].copy_from_slice(&records_in(file, &header)?.to_be_bytes());
        return parse_header(&bytes, format).or_damaged("its NetCDF header cannot be read");
    }
}

/// The library copies a dimension's name for each use of it, so a long one could make a small header
/// take all memory. What else is wrong with `header`, which may be cut short, is left to the library.
fn expect_short_dimension_names(header: &[u8], format: NcFormat) -> Result<()> {
    /// NetCDF's own limit.
    const MAX_NAME_BYTES: usize = 256;
    const WORD: usize = 4;
    let count_size = if format == NcFormat::Cdf5 {
        2 * WORD
    } else {
        WORD
    };
    let count_at = |offset: usize| {
        let digits = header.get(offset..offset + count_size)?;
        Some(
            digits
                .iter()
                .fold(0, |count, &digit| count << 8 | usize::from(digit)),
        )
    };

    // The magic number, the number of records and a tag come before the number of dimensions.
    let mut offset = WORD + count_size + WORD;
    let dimension_count = count_at(offset).unwrap_or(0);
    offset += count_size;
    for _ in 0..dimension_count {
        let Some(name_size) = count_at(offset) else {
            break;
        };
        ensure!(
            name_size <= MAX_NAME_BYTES,
            Damaged,
            "its NetCDF header gives a dimension a name of {name_size} bytes"
        );
        // The name is padded to whole words, and the dimension's length follows it.
        offset += count_size + name_size.next_multiple_of(WORD) + count_size;
    }
    Ok(())
}

fn record_size(header: &ClassicHeader) -> Result<u64> {
    compute_record_stride(&header.variables).or_damaged("its records are too large")
}

/// How many whole records the file has room for.
fn records_in(file: &InputFile, header: &ClassicHeader) -> Result<u32> {
    let record_variables = header
        .variables
        .iter()
        .filter(|variable| variable.is_record_var);
    let start = record_variables.map(|variable| variable.data_offset).min();
    let room = file.size().saturating_sub(start.unwrap_or(u64::MAX));
    Ok(room
        .checked_div(record_size(header)?)
        .unwrap_or(0)
        .min(i32::MAX as u64) as u32)
}

/// The attributes of `owner`, whose types are noted in `declarations`.
fn attributes(owner: &str, stored: &[NcAttribute], declarations: &mut Declarations) -> Attributes {
    let mut attrs = Attributes::new();
    for attribute in stored {
        let value = attribute_value(&attribute.value);
        declarations.declare_attribute(
            owner,
            &attribute.name,
            &value,
            attribute_type(&attribute.value),
        );
        attrs.insert(attribute.name.clone(), value);
    }
    attrs
}

fn attribute_type(value: &NcAttrValue) -> AttributeType {
    AttributeType::Numbers(match value {
        NcAttrValue::Bytes(_) => DataType::I8,
        NcAttrValue::Shorts(_) => DataType::I16,
        NcAttrValue::Ints(_) => DataType::I32,
        NcAttrValue::Int64s(_) => DataType::I64,
        NcAttrValue::UBytes(_) => DataType::U8,
        NcAttrValue::UShorts(_) => DataType::U16,
        NcAttrValue::UInts(_) => DataType::U32,
        NcAttrValue::UInt64s(_) => DataType::U64,
        NcAttrValue::Floats(_) => DataType::F32,
        NcAttrValue::Doubles(_) => DataType::F64,
        _ => return AttributeType::Characters,
    })
}

fn attribute_value(value: &NcAttrValue) -> Value {
    let as_floats = || value.as_f64_vec().unwrap_or_default().into_iter();
    match value {
        NcAttrValue::Chars(text) => attribute_text(text.as_bytes()).into(),
        NcAttrValue::Int64s(integers) => scalar_or_list(integers.iter().copied()),
        NcAttrValue::UInt64s(integers) => scalar_or_list(integers.iter().copied()),
        NcAttrValue::Floats(_) | NcAttrValue::Doubles(_) => scalar_or_list(as_floats().map(number)),
        // The other integers have at most 32 bits, which an `f64` holds exactly.
        _ => scalar_or_list(as_floats().map(|integer| integer as i64)),
    }
}

fn data_type(variable: &NcVariable) -> Result<DataType> {
    Ok(match variable.dtype {
        NcType::Byte => DataType::I8,
        NcType::Short => DataType::I16,
        NcType::Int => DataType::I32,
        NcType::Int64 => DataType::I64,
        NcType::UByte | NcType::Char => DataType::U8,
        NcType::UShort => DataType::U16,
        NcType::UInt => DataType::U32,
        NcType::UInt64 => DataType::U64,
        NcType::Float => DataType::F32,
        NcType::Double => DataType::F64,
        _ => bail!(Unsupported, "its type is none of classic NetCDF's"),
    })
}

/// The field of a variable, without its dimensions' names and its attributes.
fn stored_field(file: &Arc<InputFile>, variable: &NcVariable, record_size: u64) -> Result<Field> {
    let data_type = data_type(variable)?;
    let shape = checked_shape(data_type, &variable.shape()).or_damaged("its shape is wrong")?;
    let array_at_start = |shape: &[usize]| DenseFile {
        file: file.clone(),
        offset: variable.data_offset,
        layout: Layout::c_order(data_type, shape),
        endian: Endian::Big,
    };

    if !variable.is_record_var {
        let values = array_at_start(&shape);
        expect_within_file(&values)?;
        return Ok(dense_field(&variable.name, values));
    }
    let records = RecordVariable {
        first_slab: array_at_start(&shape[1..]),
        record_size,
    };
    if let Some(last_record) = shape[0].checked_sub(1) {
        expect_within_file(&records.slab(last_record))?;
    }
    Ok(Field::new(&variable.name, data_type, &shape, records))
}

fn expect_within_file(values: &DenseFile) -> Result<()> {
    let file_size = values.file.size();
    let end = values
        .offset
        .saturating_add(values.layout.byte_size() as u64);
    ensure!(
        values.layout.is_empty() || end <= file_size,
        Damaged,
        "the file is truncated: it has {file_size} bytes, and needs {end}"
    );
    Ok(())
}

/// Gives a field the dimensions' names, the attributes and the fill value of its `variable`.
fn describe(field: Field, variable: &NcVariable, declarations: &mut Declarations) -> Field {
    let mut field = field
        .with_dims(variable.dimensions.iter().map(|dimension| &dimension.name))
        .with_attrs(attributes(
            &variable.name,
            &variable.attributes,
            declarations,
        ));
    if variable.dtype == NcType::Char {
        return field.as_text(Text::Characters);
    }
    if !field.attrs().contains_key("_FillValue") {
        field.meaning.set_unwritten(default_fill(field.data_type()));
    }
    field
}

/// The values of a record variable. Its part of one record is a *slab*.
struct RecordVariable {
    first_slab: DenseFile,
    /// The bytes from one slab to the next.
    record_size: u64,
}

impl RecordVariable {
    fn slab(&self, record: usize) -> DenseFile {
        let distance = self.record_size.saturating_mul(record as u64);
        DenseFile {
            offset: self.first_slab.offset.saturating_add(distance),
            ..self.first_slab.clone()
        }
    }
}

impl Source for RecordVariable {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        let within_slab: Region = region.ranges().skip(1).collect();
        self.first_slab.file.reading(|reader| {
            for (output_index, record) in region.range(0).enumerate() {
                let mut output_slab = output.map(|layout| layout.slab(output_index));
                let slab = self.slab(record);
                slab.read_with(reader, &within_slab, &mut output_slab)?;
            }
            Ok(())
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{
        netcdf::ClassicNetCdf,
        testing::{TestFile, values_of},
    };

    // The tags of the header's lists, and the code of a type, from the specification.
    const DIMENSIONS: u32 = 10;
    const VARIABLES: u32 = 11;
    const ATTRIBUTES: u32 = 12;
    const INT: u32 = 4;
    const VALUES_OFFSET: u32 = 256;

    /// A name of one letter: its length, and the letter padded to a word.
    fn name(letter: u8) -> [u32; 2] {
        [1, u32::from_be_bytes([letter, 0, 0, 0])]
    }

    /// A file with the dimensions `t`, of three records, and `x`, of length 2. It has the attribute
    /// `n`, and the variables `f(x)`, `a(t, x)` and `b(t)`.
    fn example() -> Vec<u8> {
        let no_attributes = [0, 0];
        let header: &[&[u32]] = &[
            &[u32::from_be_bytes(*b"CDF\x01"), 3],
            &[DIMENSIONS, 2],
            &name(b't'),
            &[0],
            &name(b'x'),
            &[2],
            &[ATTRIBUTES, 1],
            &name(b'n'),
            &[INT, 1, 42],
            // Each variable has a name, a rank and its dimensions, attributes, and then a type, a
            // size and an offset.
            &[VARIABLES, 3],
            &name(b'f'),
            &[1, 1],
            &no_attributes,
            &[INT, 8, VALUES_OFFSET],
            &name(b'a'),
            &[2, 0, 1],
            &no_attributes,
            &[INT, 8, VALUES_OFFSET + 8],
            &name(b'b'),
            &[1, 0],
            &no_attributes,
            &[INT, 4, VALUES_OFFSET + 16],
        ];
        let mut words = header.concat();
        words.resize(VALUES_OFFSET as usize / 4, 0);
        words.extend([7, 8]);
        words.extend([[1, 2, 100], [3, 4, 200], [5, 6, 300]].concat());
        words.into_iter().flat_map(u32::to_be_bytes).collect()
    }

    #[test]
    fn interleaved_records_are_taken_apart() {
        let file = TestFile::new("example", &example());
        assert!(file.is_recognised_by(&ClassicNetCdf));
        let dataset = file.open_as(&ClassicNetCdf).unwrap();
        assert_eq!(dataset.attrs["n"], json!(42));
        assert_eq!(values_of::<i32>(&dataset, "f"), [7, 8]);
        assert_eq!(values_of::<i32>(&dataset, "a"), [1, 2, 3, 4, 5, 6]);
        assert_eq!(values_of::<i32>(&dataset, "b"), [100, 200, 300]);

        let field = dataset.field("a").unwrap();
        assert_eq!(field.dims(), ["t", "x"]);
        assert_eq!(field.meaning.missing_values(), [-2_147_483_647.0]);
        let corner = field.read(&Region::from_iter([1..3, 1..2])).unwrap();
        assert_eq!(corner.values::<i32>(), [4, 6]);
    }

    #[test]
    fn a_dimension_cannot_have_a_huge_name() {
        const SIZE_OF_SECOND_NAME: std::ops::Range<usize> = 28..32;
        let mut content = example();
        content[SIZE_OF_SECOND_NAME].copy_from_slice(&257u32.to_be_bytes());
        let file = TestFile::new("example", &content);
        let cause = file.open_as(&ClassicNetCdf).unwrap_err();
        assert!(cause.to_string().contains("a name of 257 bytes"), "{cause}");
    }

    #[test]
    fn no_values_come_from_beyond_a_cut() {
        let content = example();
        for length in 0..content.len() {
            let file = TestFile::new("example", &content[..length]);
            let last_variable = file
                .open_as(&ClassicNetCdf)
                .and_then(|dataset| dataset.field("b"));
            assert!(last_variable.is_err(), "cut at {length}");
        }
    }
}
